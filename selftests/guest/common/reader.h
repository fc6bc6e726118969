/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that each make one call of recv(), and buffers that stop them. */
#ifndef COMMON_READER_H
#define COMMON_READER_H

#include <pthread.h>
#include <stdatomic.h>

#include "ends.h"

struct reader {
	struct end end;
	void *buffer;
	int len;
	int flags;
	pthread_t thread;
	atomic_int tid;
	atomic_bool done;
	long result;
};

/* Returns once the call sleeps or has returned. A NULL @buffer gets a new one. */
struct reader *start_reader(struct end at, void *buffer, int len, int flags);
/* Wait until the call sleeps or has returned, and tell whether it sleeps. */
bool reader_sleeps(struct reader *reader);
/* Wait for the call to return, and give its value or minus errno. */
long reader_result(struct reader *reader);
bool reader_got(struct reader *reader, int number);

/* How often a thread has gone to sleep. Preemption does not count. */
long sleeps_of(pid_t tid);

/* A buffer whose last byte faults until the case settles the fault. */
struct page_trap {
	int fd;
	void *buffer;
	void *page;
};

struct page_trap new_trap(int len);
bool trap_has_caught(struct page_trap trap);
/* Let the copy go on, or have it fail with EFAULT. */
void trap_release(struct page_trap trap);
void trap_fail(struct page_trap trap);

#endif /* COMMON_READER_H */
