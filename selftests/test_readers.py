# SPDX-License-Identifier: GPL-2.0
"""Many readers of one socket: who is woken, and who waits for whom."""

from cases import run_cases
from lib import Guest, test


@test()
def shared_socket(a: Guest, b: Guest) -> None:
    run_cases("reader_test", a, b)
