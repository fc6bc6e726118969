// SPDX-License-Identifier: GPL-2.0
/* Many threads that read one socket. */
#include "cases/page_faults.c"
#include "cases/wakeups.c"

TEST_HARNESS_MAIN
