# SPDX-License-Identifier: GPL-2.0
"""Guests on one network."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from . import watch
from .guest import Guest, Params
from .kernel import get_kernel
from .network import Network
from .qemu import Machine
from .watch import Failure, parallel
from .workspace import Workspace

KMEMLEAK = "/sys/kernel/debug/kmemleak"
# kmemleak reports no object younger than this many seconds.
KMEMLEAK_MIN_AGE = 5


@dataclass(frozen=True, order=True)
class Shape:
    """A guest's hardware and kernel. Memory is in MiB.

    With icount, the clock of a busy guest counts its instructions, however
    slow the host is. That of an idle one still follows the host's.
    """
    kernel: str
    cpus: int = 1
    memory: int = 1024
    nics: int = 1
    icount: bool = False


class Cluster:
    def __init__(self, workspace: Workspace, shapes: Sequence[Shape]) -> None:
        machines = [Machine(get_kernel(s.kernel), s.cpus, s.memory, s.nics,
                            s.icount) for s in shapes]
        self._workspace = workspace
        self._network = Network(sum(shape.nics for shape in shapes))
        ends = iter(self._network.ends)
        self.guests = [
            Guest(index, machine, [next(ends) for _ in range(machine.nics)],
                  workspace) for index, machine in enumerate(machines)]

    def prepare(self, title: str, driver: str = "rxe",
                params: Params | None = {}) -> list[Guest]:
        """Boot guests that are down, and load rdg unless params is None."""
        if params is not None:
            for guest in self.guests:
                self._workspace.build_module(guest.machine.kernel)
        parallel(lambda guest: guest.prepare(title, driver, params),
                 self.guests)
        return self.guests

    def clean(self) -> None:
        parallel(Guest.clean, self.guests)

    def debug_guests(self) -> list[Guest]:
        return [guest for guest in self.guests
                if guest.running and guest.machine.kernel.debug]

    def check_leaks(self) -> None:
        """Fail if kmemleak finds anything, after clean()."""
        old_enough = time.monotonic() + KMEMLEAK_MIN_AGE

        def scan(guest: Guest) -> None:
            # A leak is an object that two scans find unchanged and unused.
            guest.write(KMEMLEAK, "scan")
            time.sleep(max(0, old_enough - time.monotonic()))
            guest.write(KMEMLEAK, "scan")
            if guest.read(KMEMLEAK):
                # rdg mostly returns to its old address, naming the frames.
                guest.run(f"insmod {guest.modules}/rdg.ko", check=False)
                raise Failure(f"{guest.name} leaked:\n"
                              + guest.read(KMEMLEAK)[:8000])

        parallel(scan, self.debug_guests())

    def save_coverage(self) -> None:
        """Copy each guest's .gcda files to a new directory in gcov/KERNEL."""
        for guest in self.debug_guests():
            root = (self._workspace.directory / "gcov"
                    / guest.machine.kernel.name)
            root.mkdir(parents=True, exist_ok=True)
            target = Path(tempfile.mkdtemp(prefix=f"{guest.name}-", dir=root))
            found = guest.run("find /sys/kernel/debug/gcov -name '*.gcda'")
            for path in found.stdout.splitlines():
                copy = target / path.rpartition(
                    f"/{guest.machine.kernel.name}/")[2].lstrip("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(guest.read_bytes(path))

    def kill(self) -> None:
        """Stop all guests, and forget what went wrong in them."""
        for guest in self.guests:
            guest.kill()
        watch.clear_alarms()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        for guest in self.guests:
            guest.close()
        self._network.close()
