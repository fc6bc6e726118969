// SPDX-License-Identifier: GPL-2.0
/* An rdg socket is an ordinary socket, in either family and on any link. */
#include "cases/cases.h"

TEST_HARNESS_MAIN
