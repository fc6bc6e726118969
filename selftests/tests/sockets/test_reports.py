# SPDX-License-Identifier: GPL-2.0
"""What an application is told about its datagrams and its peers."""

from lib import Guest, test
from lib.cases import run_cases, without_keepalives


@test(drivers=("rxe", "siw", "tcp"))
def told(a: Guest, b: Guest) -> None:
    without_keepalives(a, b)
    run_cases("report_test", a, b)
