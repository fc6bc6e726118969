# SPDX-License-Identifier: GPL-2.0
"""The run's results, printed as TAP."""

from dataclasses import dataclass, field


def note(text: object) -> None:
    """Print a comment among the results."""
    for line in str(text).splitlines():
        print(f"# {line}", flush=True)


@dataclass
class Report:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    # The running test, and the cases that were asked of it; none means all.
    test: str = ""
    cases: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        return self.passed + len(self.failed)

    def add(self, name: str, ok: bool, seconds: float | None = None) -> None:
        if ok:
            self.passed += 1
        else:
            self.failed.append(name)
        time = "" if seconds is None else f" # {seconds:.1f} s"
        print(f"{'ok' if ok else 'not ok'} {self.count} {name}{time}",
              flush=True)

    def add_case(self, case: str, ok: bool) -> None:
        self.add(f"{self.test}:{case}", ok)

    def finish(self) -> None:
        print(f"1..{self.count}")
        for name in self.failed:
            note(f"failed: {name}")
        print(f"{self.passed} passed, {len(self.failed)} failed")


report = Report()
