// SPDX-License-Identifier: GPL-2.0
/* What sockets cost. The figures hold only on a kernel without KASAN. */
#include "cases/cgroups.c"
#include "cases/orphans.c"
#include "cases/quotas.c"

TEST_HARNESS_MAIN
