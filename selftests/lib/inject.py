# SPDX-License-Identifier: GPL-2.0
"""Failing the allocations that rdg makes, and nobody else's."""

import weakref

from .guest import Guest
from .qemu import Qemu

# On x86-64, 6.1 cannot filter injected faults by caller.
KERNEL = "debug-6.12"

# The kernel counts the candidates for "interval" from boot, and never shows or
# resets that count.
_counts: weakref.WeakKeyDictionary[Qemu, dict[str, int]] = (
    weakref.WeakKeyDictionary())


def module_text(guest: Guest) -> range:
    modules = {fields[0]: (int(fields[5], 16), int(fields[1]))
               for line in guest.read("/proc/modules").splitlines()
               for fields in [line.split()]}
    start, size = modules["rdg"]
    # The size includes data, which may lie beyond another module's code.
    return range(start, min([start + size] + [
        other for other, _ in modules.values() if other > start]))


class Injector:
    """One of failslab and fail_page_alloc.

    depth is how many stack frames to search for rdg, about four of which are
    the allocator's own.
    """

    def __init__(self, guest: Guest, kind: str, depth: int) -> None:
        self._guest = guest
        self._kind = kind
        self._directory = f"/sys/kernel/debug/{kind}"
        text = module_text(guest)
        settings = {"require-start": hex(text.start),
                    "require-end": hex(text.stop), "stacktrace-depth": depth,
                    "verbose": 0, "ignore-gfp-wait": "N", "times": 0,
                    "interval": 1}
        if kind == "fail_page_alloc":
            settings |= {"min-order": 0, "ignore-gfp-highmem": "N"}
        self._set(**settings, probability=100)

    def _set(self, **settings: object) -> None:
        for name, value in settings.items():
            self._guest.set(f"{self._directory}/{name}", value)

    def fail_next(self, times: int) -> None:
        """Until they have fired, the info ioctl would be among them."""
        self._set(interval=1, times=times)

    def fail_all(self) -> None:
        self.fail_next(-1)

    def stop(self) -> None:
        self.fail_next(0)

    def fail_nth(self, n: int) -> None:
        """Fail one allocation, which must happen before the next call."""
        counts = _counts.setdefault(self._guest.qemu, {})
        interval = counts.get(self._kind, 0) + n
        if interval > 1:
            counts[self._kind] = interval
        self._set(interval=interval, times=1)

    @property
    def fired(self) -> bool:
        return self._guest.read(f"{self._directory}/times") == "0"


def page_injector(guest: Guest) -> Injector:
    """For pages that rdg asks for itself.

    A deeper search would also fail a slab that happens to need a new page, and
    with it a socket that the test opens meanwhile.
    """
    return Injector(guest, "fail_page_alloc", 5)
