// SPDX-License-Identifier: GPL-2.0
/* Many threads that read one socket. */
#include "cases/cases.h"

TEST_HARNESS_MAIN
