# SPDX-License-Identifier: GPL-2.0
"""Strict mode, in which rxe and siw behave like adapters.

net/rdg/test/strict/ is the other end.
"""

import functools
import re
from typing import Callable

from .guest import Guest
from .registry import test
from .watch import Failure, parallel

STATE = "/sys/kernel/debug/rdg_strict"
DMA_API = "/sys/kernel/debug/dma-api"

# The software drivers on which each profile makes sense.
PROFILES = {
    "mlx5": ("rxe",),
    "irdma": ("siw",),
    "bnxt_re": ("rxe",),
    "qedr": ("rxe", "siw"),
    "erdma": ("siw",),
    "confidential": ("rxe",),
}

Pair = Callable[[Guest, Guest], None]


def profile_of(guest: Guest) -> str:
    return guest.read("/sys/module/rdg/parameters/strict")


def get(guest: Guest, name: str) -> int:
    return int(guest.read(f"{STATE}/{name}"))


def switch(guest: Guest, name: str, on: bool = True) -> None:
    guest.write(f"{STATE}/{name}", int(on))


def violations(guest: Guest) -> set[str]:
    return set(re.findall("rdg: strict: (.*)", guest.log()))


def unload_cleanly(guest: Guest) -> None:
    """Fail unless rdg did real DMA, and neither checker found fault."""
    if not get(guest, "maps"):
        raise Failure(f"{guest.name} mapped nothing")
    guest.clean()
    if found := violations(guest):
        raise Failure(f"{guest.name}: " + "; ".join(found))
    if (guest.read(f"{DMA_API}/disabled"),
            guest.read(f"{DMA_API}/error_count")) != ("N", "0"):
        raise Failure(f"{guest.name}'s DMA checker is off, or found errors")


def strict_test(profile: str, *drivers: str,
                name: str = "") -> Callable[[Pair], Pair]:
    """Declare a test of two guests that must end without a violation."""
    def declare(function: Pair) -> Pair:
        @functools.wraps(function)
        def checked(a: Guest, b: Guest) -> None:
            function(a, b)
            parallel(unload_cleanly, (a, b))

        checked.__name__ = name or function.__name__
        test(drivers=drivers or PROFILES[profile], debug=True,
             params={"strict": profile})(checked)
        return function
    return declare


def in_each_profile(function: Pair) -> Pair:
    """Declare the tests PROFILE_FUNCTION."""
    for profile in PROFILES:
        strict_test(profile, name=f"{profile}_{function.__name__}")(function)
    return function
