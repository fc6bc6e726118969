# SPDX-License-Identifier: GPL-2.0
"""Run the selected tests, booting guests once for each shape."""

import argparse
import os
import subprocess
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Callable

from .cluster import Cluster, Shape
from .form import in_form
from .kernel import DEFAULT_KERNEL, get_kernel, kernel_name
from .registry import TESTS, Test, discover
from .report import note, report
from .watch import Failure
from .workspace import RELEASE, TOP, Workspace

FAST_KERNEL = "stock-6.12"


def explain(error: Exception) -> None:
    """Print a failure, with the test's own frames if the harness raised it."""
    if not isinstance(error, Failure):
        note("".join(traceback.format_exception(error)))
        return
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)
              if Path(frame.filename).parent == TOP / "selftests"
              or Path(frame.filename).is_relative_to(TESTS)]
    note("".join(traceback.format_list(frames)) + str(error))


def attempt(name: str, cluster: Cluster, step: Callable[[], None]) -> None:
    """Make a result of step. Guests boot afresh after a failure."""
    start = time.monotonic()
    count, failed = report.count, len(report.failed)
    report.test = name
    try:
        step()
    except Exception as error:
        explain(error)
        for guest in cluster.guests:
            note("\n".join(guest.diagnose()))
        report.add(name, False, time.monotonic() - start)
    else:
        if report.count == count:
            report.add(name, True, time.monotonic() - start)
        else:
            note(f"{name} took {time.monotonic() - start:.1f} s")
    if len(report.failed) > failed:
        cluster.kill()


def run_test(test: Test, cluster: Cluster) -> None:
    count = report.count
    with in_form(test.short):
        test.function(*cluster.prepare(test.title, test.driver, test.params))
    cluster.clean()
    if report.cases and report.count == count:
        raise Failure(f"no case is called {' or '.join(report.cases)}")


def selected_cases(test: Test, patterns: list[str]) -> list[str]:
    cases = [case for name, _, case in (p.partition(":") for p in patterns)
             if test.matches(name)]
    return cases if all(cases) else []


def run_group(workspace: Workspace, shapes: tuple[Shape, ...],
              tests: list[Test], patterns: list[str]) -> None:
    for name, shape in zip("abcdefgh", shapes):
        note(f"{name}: {shape.kernel}, {shape.cpus} CPU, {shape.memory} MiB, "
             f"{shape.nics} NIC")
    with Cluster(workspace, shapes) as cluster:
        for test in tests:
            report.cases = selected_cases(test, patterns)
            attempt(test.title, cluster, lambda: run_test(test, cluster))
        if os.environ.get("RDG_GCOV"):
            cluster.save_coverage()
        if cluster.debug_guests() and not os.environ.get("RDG_NO_LEAK_SCAN"):
            attempt(f"no leaks up to {tests[-1].name}", cluster,
                    cluster.check_leaks)


def listed(name: str) -> list[Test]:
    """The tests that a file in config/ names, on the default kernel."""
    lines = (TOP / "selftests/config" / name).read_text().splitlines()
    lines = [line for line in lines if line and line[0] != "#"]
    spared = select([line[1:] for line in lines if line[0] == "!"],
                    DEFAULT_KERNEL)
    return [test for test in select([line for line in lines if line[0] != "!"],
                                    DEFAULT_KERNEL) if test not in spared]


def short_forms(tests: list[Test]) -> list[Test]:
    return [replace(test, short=True) for test in tests]


def needs_a_build(test: Test, kernel: str) -> bool:
    """Whether it names a debug kernel that a run would build only for it."""
    return any(shape.kernel.startswith("debug")
               and shape.kernel not in (kernel, DEFAULT_KERNEL)
               for shape in test.shapes)


def default_run(kernel: str) -> list[Test]:
    """All tests, with the long ones on the stock kernel, short or left out."""
    extra = {test.name for test in listed("extra-tests")}
    extra |= {test.name for test in discover() if needs_a_build(test, kernel)}
    long = {test.name for test in listed("long-tests")} | extra
    usual = [test for test in select(["*"], kernel) if test.name not in long]
    moved = [test.on(FAST_KERNEL) for test in discover()
             if test.name in long - extra and not test.debug]
    moved = [test for test in moved
             if all(shape.kernel == FAST_KERNEL for shape in test.shapes)]
    short = listed("short-forms") if kernel == DEFAULT_KERNEL else []
    note(f"Of {len(long)} long and extra tests, {len(moved)} run on "
         f"{FAST_KERNEL} and {len(short)} in short form on {DEFAULT_KERNEL}; "
         "make test-all runs them all in full on the debug kernel")
    return usual + moved + short_forms(short)


def select(patterns: list[str], kernel: str) -> list[Test]:
    tests = [test.on(kernel) for test in discover()]
    names = [pattern.partition(":")[0] for pattern in patterns]
    for name in names:
        if not any(test.matches(name) for test in tests):
            raise SystemExit(f"no test is called {name}; see make list-tests")
    chosen = []
    for test in tests:
        if not any(map(test.matches, names)):
            continue
        if test.debug and any(shape.kernel.startswith("stock")
                              for shape in test.shapes):
            note(f"{test.name} is left out: it needs a debug kernel")
        else:
            chosen.append(test)
    return chosen


def run(tests: list[Test], patterns: list[str]) -> None:
    groups: dict[tuple[Shape, ...], list[Test]] = {}
    with Workspace("test") as workspace:
        # A reboot would lose the leaks and coverage of the tests before it.
        # Changing the driver costs a reset of the guests' network.
        for test in sorted(tests, key=lambda t: (not t.reboots, t.driver)):
            groups.setdefault(test.shapes, []).append(test)
            for shape in test.shapes:
                kernel = get_kernel(shape.kernel)
                if test.params is not None:
                    workspace.build_module(kernel)
        print("TAP version 13")
        note(f"console logs are in {workspace.directory}")
        if workspace.module == RELEASE:
            note("guests load the last release's module, not the tree's")
        for shapes in sorted(groups, key=lambda key: (len(key), key)):
            run_group(workspace, shapes, groups[shapes], patterns)
        report.finish()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="TEST[:CASE]",
                        help="a name or a glob; by default, what CI runs")
    parser.add_argument("--kernel", default=DEFAULT_KERNEL, type=kernel_name)
    parser.add_argument("--short", action="store_true",
                        help="run the tests in their short forms")
    parser.add_argument("--list", action="store_true", help="only name them")
    args = parser.parse_args()
    if args.short and not args.patterns:
        parser.error("--short needs the names of tests")

    patterns = args.patterns or ["*"]
    tests = (select(patterns, args.kernel) if args.patterns
             else default_run(args.kernel))
    if args.short:
        tests = short_forms(tests)
    if args.list:
        print("\n".join(test.title for test in tests))
        return 0
    try:
        run(tests, patterns)
    except subprocess.CalledProcessError as error:
        print(f"Bail out! {error.cmd[0]} failed")
        return 1
    except Failure as error:
        print(f"Bail out! {error}")
        return 1
    return 0 if report.passed and not report.failed else 1
