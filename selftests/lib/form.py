# SPDX-License-Identifier: GPL-2.0
"""A test's two forms: the long one, and a short one for the debug kernel."""

import contextlib
from typing import Iterator, TypeVar

T = TypeVar("T")

_short = False


def by_form(*, long: T, short: T) -> T:
    """How much the running test should do, such as its number of rounds."""
    return short if _short else long


@contextlib.contextmanager
def in_form(short: bool) -> Iterator[None]:
    global _short
    _short = short
    try:
        yield
    finally:
        _short = False
