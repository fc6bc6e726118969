# SPDX-License-Identifier: GPL-2.0
"""The module's KUnit suites."""

from lib import Guest, kunit, test


@test(debug=True)
def suites(a: Guest) -> None:
    kunit(a, "rdg_test")
