# SPDX-License-Identifier: GPL-2.0
"""How much memory a guest has left."""

import re

from .guest import Guest

KIB = 1024
MIB = 1024 * KIB
PAGE = 4 * KIB


def available(guest: Guest) -> int:
    """In bytes. MemAvailable leaves out the free pages on per-CPU lists."""
    def listed() -> int:
        return sum(map(int, re.findall(r"^\s+count: +(\d+)$",
                                       guest.read("/proc/zoneinfo"), re.M)))

    def measure() -> int:
        guest.write("/proc/sys/vm/stat_refresh", 1)
        kib, = re.findall(r"MemAvailable: +(\d+)", guest.read("/proc/meminfo"))
        return int(kib) * KIB + listed() * PAGE

    # Pages may move between the two files as they are read.
    return sorted(measure() for _ in range(3))[1]
