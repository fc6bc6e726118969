# SPDX-License-Identifier: GPL-2.0
"""Programs in a guest that print TAP. Each case becomes a result of ours."""

import fnmatch
import re
import shlex
from dataclasses import dataclass, field
from typing import Callable

from .guest import Guest
from .report import note, report
from .watch import TIMEOUT, Failure

RESULT = re.compile(r"(not )?ok \d+ ?(?:- )?([^#]*)(#.*)?")
SKIPPED = re.compile(r"#\s*(SKIP|TODO|XFAIL)", re.IGNORECASE)
REQUEST = re.compile(r"# host: (.*)")
KUNIT = "/sys/kernel/debug/kunit"


@dataclass
class Parser:
    """Reads one level of TAP. Other lines explain the next result."""
    plan: int | None = None
    seen: int = 0
    log: list[str] = field(default_factory=list)

    def feed(self, line: str, prefix: str = "", wanted: bool = True) -> None:
        if plan := re.match(r"1\.\.(\d+)", line):
            self.plan = int(plan[1])
        elif result := RESULT.fullmatch(line):
            self.seen += 1
            ok = not result[1] and not SKIPPED.match(result[3] or "")
            name = prefix + result[2].strip()
            if wanted or is_selected(name):
                if not ok:
                    note("\n".join([*self.log[-60:], line]))
                report.add_case(name, ok)
            self.log.clear()
        else:
            self.log.append(line)

    def finish(self, source: str) -> None:
        if not self.seen or self.seen != self.plan:
            raise Failure("\n".join([
                f"{source} planned {self.plan} cases and ran {self.seen}",
                *self.log[-60:]]))


def is_selected(name: str) -> bool:
    """Whether SUITE.CASE, or either part of it, was asked for."""
    return any(fnmatch.fnmatchcase(part, pattern) for pattern in report.cases
               for part in (name, *name.split(".")))


def _follow(guest: Guest, command: str, timeout: float, wanted: bool,
            answer: Callable[[str], int] | None = None) -> None:
    process = guest.spawn(f"{{ {command}\n}} 2>&1")
    if not answer:
        process.close_stdin()
    parser = Parser()
    failed_before = len(report.failed)
    for line in process.lines(timeout):
        parser.feed(line, wanted=wanted)
        if answer and (request := REQUEST.fullmatch(line)):
            process.send(f"{answer(request[1])}\n")
    parser.finish(command)
    if process.status and len(report.failed) == failed_before:
        raise Failure(process.describe())


def run_tap(guest: Guest, command: str, timeout: float = TIMEOUT) -> None:
    """Run any TAP program. timeout limits its silences."""
    _follow(guest, command, timeout, not report.cases)


def kselftest(guest: Guest, command: str, timeout: float = TIMEOUT,
              answer: Callable[[str], int] | None = None) -> None:
    """Run a kselftest_harness.h program, or only its selected cases.

    answer serves the program's calls of ask_host().
    """
    options = [f"-{option} {shlex.quote(case)}" for case in report.cases
               for option in "rtfv"]
    _follow(guest, " ".join([command, *options]), timeout, True, answer)


def kunit(guest: Guest, module: str, timeout: float = 5 * TIMEOUT) -> None:
    """Load a KUnit module, which runs its suites."""
    guest.run(f"insmod {guest.modules}/{module}.ko", timeout=timeout)
    suites = guest.run(f"ls {KUNIT}").stdout.split()
    if not suites:
        raise Failure(f"{module} has no suites")
    for suite in suites:
        parser = Parser()
        # A suite's cases are indented once, and their parameters twice.
        for line in guest.read(f"{KUNIT}/{suite}/results").splitlines():
            if line.startswith("    "):
                parser.feed(line[4:], f"{suite}.", not report.cases)
        parser.finish(suite)
