# SPDX-License-Identifier: GPL-2.0
"""The tests, in a folder for each subject. The runner finds */test_*.py."""
