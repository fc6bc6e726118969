# SPDX-License-Identifier: GPL-2.0
"""The benchmarks. Documentation/performance.rst gives the method."""
