# SPDX-License-Identifier: GPL-2.0
"""Waiting, in a way that any guest's crash or kernel warning interrupts."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Iterable, TypeVar

T = TypeVar("T")
U = TypeVar("U")

# Seconds. Only a backstop: a passing test never waits this long.
TIMEOUT = float(os.environ.get("RDG_TIMEOUT") or 180)

# Guards, and announces changes to, all that reader threads collect.
changed = threading.Condition()
_alarms: list[str] = []


class Failure(Exception):
    """Something that fails the running test."""


class Timeout(Failure):
    """A backstop was reached."""


def alarm(reason: str) -> None:
    """Fail every wait from now until clear_alarms()."""
    with changed:
        _alarms.append(reason)
        changed.notify_all()


def clear_alarms() -> None:
    with changed:
        _alarms.clear()


def check_alarms() -> None:
    if _alarms:
        raise Failure(_alarms[0])


def wait_event(probe: Callable[[], T | None], what: str, timeout: float) -> T:
    """Return probe()'s first true value, trying it at each change."""
    with changed:
        changed.wait_for(lambda: _alarms or probe(), timeout)
        check_alarms()
        value = probe()
    if not value:
        raise Timeout(f"waited {timeout:g} s for {what}")
    return value


def wait_for(probe: Callable[[], T | None], what: str = "a condition",
             timeout: float = TIMEOUT) -> T:
    """Return probe()'s first true value, for state that must be polled."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        check_alarms()
        if time.monotonic() > deadline:
            raise Timeout(f"waited {timeout:g} s for {what}")
        time.sleep(0.1)
    return value


def parallel(function: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """Call function on all items at once, and return the results."""
    pool = ThreadPoolExecutor(max_workers=64)
    try:
        return list(pool.map(function, items))
    finally:
        # After a failure the others end when their guests are stopped.
        pool.shutdown(wait=False)


def background(function: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread
