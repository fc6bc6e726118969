// SPDX-License-Identifier: GPL-2.0
/* What programs written for RDS need from AF_RDS. */
#include "cases/rds_options.c"
#include "cases/rds_tables.c"
#include "cases/lanes.c"

TEST_HARNESS_MAIN
