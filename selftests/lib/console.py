# SPDX-License-Identifier: GPL-2.0
"""A guest's serial console: logged, and watched for kernel warnings."""

import re
import socket
from pathlib import Path

from . import watch

TROUBLE = re.compile("|".join((
    r"\bWARNING:", r"\bBUG\b", r"\bKASAN:", r"\bUBSAN:", r"\bOops\b",
    r"\bODEBUG:", r"Kernel panic", r"general protection fault",
    r"\bINFO: (task|rcu|trying|possible)", r"\[ cut here \]",
    r"page allocation failure", r"invoked oom-killer",
    r"unregister_netdevice: waiting", r"Kernel memory leak detector disabled",
)))


class Console:
    def __init__(self, name: str, channel: socket.socket, log: Path) -> None:
        self.lines: list[str] = []
        self._name = name
        self._channel = channel
        self._log = log
        self._trouble: int | None = None
        self._reader = watch.background(self._read)

    def _read(self) -> None:
        with self._channel, self._log.open("a", buffering=1) as log:
            for raw in self._channel.makefile("rb"):
                line = raw.decode(errors="replace").rstrip()
                print(line, file=log)
                with watch.changed:
                    if self._trouble is None and TROUBLE.search(line):
                        self._trouble = len(self.lines)
                        watch.alarm(f"{self._name}'s kernel: {line}")
                    self.lines.append(line)
                    watch.changed.notify_all()

    def join(self) -> None:
        """Wait for the last lines of a guest that has stopped."""
        self._reader.join()

    def report(self) -> list[str]:
        """The start of the first warning, if there was one."""
        if self._trouble is None:
            return []
        return self.lines[self._trouble:self._trouble + 80]
