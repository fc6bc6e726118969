/* SPDX-License-Identifier: GPL-2.0 */
/* io_uring, without liburing so that the 32-bit build needs no library. */
#ifndef COMMON_RING_H
#define COMMON_RING_H

#include <linux/io_uring.h>

#include "ends.h"

/* It takes one request at a time, and has room for that request's completions. */
struct ring {
	int fd;
	struct io_uring_params params;
	char *queues;
	struct io_uring_sqe *request;
};

struct ring_completion {
	int res;
	unsigned int flags;
};

struct ring open_ring(void);
void submit_request(struct ring *ring, struct io_uring_sqe request);
void submit(struct ring *ring, int opcode, struct end end, void *what, int len);
bool completed(struct ring *ring);
/* Waits for the next completion, and takes it. */
struct ring_completion complete(struct ring *ring);

#endif /* COMMON_RING_H */
