// SPDX-License-Identifier: GPL-2.0
/* What programs written for RDS need from AF_RDS. */
#include "cases/cases.h"

TEST_HARNESS_MAIN
