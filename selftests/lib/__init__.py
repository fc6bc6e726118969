# SPDX-License-Identifier: GPL-2.0
"""The test harness. Documentation/testing.rst describes what is here."""

from .agent import Process
from .cluster import Cluster, Shape
from .faults import (cut, drop, dropped, heal, netem, set_mtu, severed,
                     unplugged)
from .form import by_form
from .guest import Guest
from .registry import test
from .report import note
from .suites import kselftest, kunit, run_tap
from .watch import Failure, parallel, wait_for
from .workspace import TOP, Workspace

__all__ = [
    "Cluster", "Failure", "Guest", "Process", "Shape", "TOP", "Workspace",
    "by_form", "cut", "drop", "dropped", "heal", "kselftest", "kunit", "netem",
    "note", "parallel", "run_tap", "set_mtu", "severed", "test", "unplugged",
    "wait_for",
]
