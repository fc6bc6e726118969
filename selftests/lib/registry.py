# SPDX-License-Identifier: GPL-2.0
"""Declaring tests, and finding them."""

import fnmatch
import functools
import importlib
import inspect
from dataclasses import dataclass, replace
from typing import Callable, Sequence, TypeVar

from .cluster import Shape
from .guest import Params
from .kernel import TOP

Function = TypeVar("Function", bound=Callable[..., None])
T = TypeVar("T")

TESTS = TOP / "selftests/tests"

# Stands for the kernel that the run was given.
DEFAULT = "default"


@dataclass(frozen=True)
class Test:
    name: str
    function: Callable[..., None]
    shapes: tuple[Shape, ...] = ()
    driver: str = "rxe"
    params: Params | None = None
    debug: bool = False
    reboots: bool = False
    short: bool = False

    @property
    def title(self) -> str:
        """Its name in the results, where both forms may appear."""
        return f"{self.name} (short)" if self.short else self.name

    def matches(self, pattern: str) -> bool:
        """Whether a glob fits FILE.FUNCTION@DRIVER, or a part of it."""
        file, _, function = self.name.partition(".")
        return any(fnmatch.fnmatchcase(name, pattern)
                   for part in (self.name, file, function)
                   for name in (part, part.partition("@")[0]))

    def on(self, kernel: str) -> "Test":
        return replace(self, shapes=tuple(
            replace(shape, kernel=kernel) if shape.kernel == DEFAULT else shape
            for shape in self.shapes))


_tests: list[Test] = []


def _each(value: T | tuple[T, ...], count: int) -> tuple[T, ...]:
    values = value if isinstance(value, tuple) else (value,) * count
    if len(values) != count:
        raise ValueError(f"{value} is not one value for each of {count}")
    return values


def test(*, guests: int | None = None,
         kernels: str | tuple[str, ...] = DEFAULT,
         cpus: int | tuple[int, ...] = Shape.cpus,
         memory: int | tuple[int, ...] = Shape.memory,
         nics: int | tuple[int, ...] = Shape.nics,
         icount: bool | tuple[bool, ...] = Shape.icount,
         drivers: Sequence[str] = ("rxe",), params: Params = {},
         load: bool = True, debug: bool = False, reboots: bool = False,
         ) -> Callable[[Function], Function]:
    """Declare a test, which gets its guests as arguments."""
    def declare(function: Function) -> Function:
        count = guests or len(inspect.signature(function).parameters)
        shapes = tuple(map(Shape, _each(kernels, count), _each(cpus, count),
                           _each(memory, count), _each(nics, count),
                           _each(icount, count)))
        file = function.__module__.rpartition(".")[2].removeprefix("test_")
        for driver in drivers:
            suffix = f"@{driver}" if len(drivers) > 1 else ""
            # Debian's kernels have no siw.
            _tests.append(Test(f"{file}.{function.__name__}{suffix}", function,
                               shapes, driver, params if load else None,
                               debug or driver == "siw", reboots))
        return function
    return declare


def _failing(error: Exception) -> Callable[[], None]:
    def fail() -> None:
        raise error
    return fail


@functools.cache
def discover() -> list[Test]:
    """All tests. A file that does not load becomes one that fails."""
    for path in sorted(TESTS.glob("*/test_*.py"), key=lambda path: path.name):
        try:
            importlib.import_module(f"tests.{path.parent.name}.{path.stem}")
        except Exception as error:
            _tests.append(Test(path.stem.removeprefix("test_") + ".import",
                               _failing(error)))
    return _tests
