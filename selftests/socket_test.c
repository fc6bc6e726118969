// SPDX-License-Identifier: GPL-2.0
/* An rdg socket is an ordinary socket, in either family and on any link. */
#include "cases/addresses.c"
#include "cases/datagrams.c"
#include "cases/waiting.c"
#include "cases/closing.c"
#include "cases/arguments.c"
#include "cases/uring.c"

TEST_HARNESS_MAIN
