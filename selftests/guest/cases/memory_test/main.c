// SPDX-License-Identifier: GPL-2.0
/* What sockets cost. The figures hold only on a kernel without KASAN. */
#include "cases/cases.h"

TEST_HARNESS_MAIN
