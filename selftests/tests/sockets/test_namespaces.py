# SPDX-License-Identifier: GPL-2.0
"""Network namespaces."""

from lib import Guest, test
from lib.cases import run_cases


@test()
def isolated(a: Guest, b: Guest) -> None:
    run_cases("namespace_test", a, b)
