/* SPDX-License-Identifier: GPL-2.0 */
/* System calls that are left asleep in a thread, for a case to wake. */
#ifndef COMMON_BLOCKED_H
#define COMMON_BLOCKED_H

#include <pthread.h>
#include <stdatomic.h>

#include "ends.h"

struct blocked {
	long (*call)(struct blocked *blocked);
	struct end end;
	struct end to;
	int number;
	int len;
	int events;
	pthread_t thread;
	atomic_int tid;
	atomic_bool done;
	long result;
};

/* These return once the call sleeps, and fail the case if it does not. */
struct blocked *block_in_send(struct end from, struct end to, int number,
			      int len);
struct blocked *block_in_receive(struct end at);
struct blocked *block_in_poll(struct end end, int events);
struct blocked *block_in_close(struct end end);

void wait_asleep(struct blocked *blocked);
/* Wait for the call to return, and give its value or minus errno. */
long result_of(struct blocked *blocked);

#endif /* COMMON_BLOCKED_H */
