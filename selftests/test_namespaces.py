# SPDX-License-Identifier: GPL-2.0
"""Network namespaces."""

from cases import run_cases
from lib import Guest, test


@test()
def isolated(a: Guest, b: Guest) -> None:
    run_cases("namespace_test", a, b)
