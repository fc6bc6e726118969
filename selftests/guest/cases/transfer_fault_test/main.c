// SPDX-License-Identifier: GPL-2.0
/* Transfers and zero-copy sends through faults. Each fixture needs its own settings. */
#include "cases/cases.h"

TEST_HARNESS_MAIN
