# SPDX-License-Identifier: GPL-2.0
"""Many readers of one socket: who is woken, and who waits for whom."""

from lib import Guest, test
from lib.cases import run_cases


@test(drivers=("rxe", "tcp"))
def shared_socket(a: Guest, b: Guest) -> None:
    run_cases("reader_test", a, b)
