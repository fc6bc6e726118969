// SPDX-License-Identifier: GPL-2.0
/* An application is told what became of its datagrams and its peers. */
#include "cases/reports.c"
#include "cases/deadlines.c"
#include "cases/outages.c"

TEST_HARNESS_MAIN
