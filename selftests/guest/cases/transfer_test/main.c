// SPDX-License-Identifier: GPL-2.0
/* Regions, transfers and zero-copy sends on a link that works, or within a host. */
#include "cases/cases.h"

TEST_HARNESS_MAIN
