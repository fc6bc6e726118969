// SPDX-License-Identifier: GPL-2.0
/* An application is told what became of its datagrams and its peers. */
#include "cases/cases.h"

TEST_HARNESS_MAIN
