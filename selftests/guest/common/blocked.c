// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "blocked.h"

static void *run(void *argument)
{
	struct blocked *blocked = argument;

	blocked->tid = gettid();
	blocked->result = blocked->call(blocked);
	blocked->done = true;
	return NULL;
}

static bool asleep(struct blocked *blocked)
{
	char path[64], status[256] = "";
	int fd;

	if (blocked->done)
		give_up("a call returned %ld instead of blocking",
			blocked->result);
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", blocked->tid);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return false;
	if (read(fd, status, sizeof(status) - 1) < 0)
		status[0] = 0;
	close(fd);
	return strstr(status, ") S ");
}

void wait_asleep(struct blocked *blocked)
{
	WAIT_UNTIL(asleep(blocked));
}

static struct blocked *start(struct blocked template)
{
	struct blocked *blocked = malloc(sizeof(*blocked));

	*blocked = template;
	errno = pthread_create(&blocked->thread, NULL, run, blocked);
	if (errno)
		give_up("pthread_create: %m");
	wait_asleep(blocked);
	return blocked;
}

long result_of(struct blocked *blocked)
{
	long start = now_ms();
	long result;

	pthread_join(blocked->thread, NULL);
	/* A call may succeed at its timeout, which hides a lost wake-up. */
	if (now_ms() - start > BACKSTOP * 1000 / 2)
		give_up("a blocked call was not woken");
	result = blocked->result;
	free(blocked);
	return result;
}

static long call_send(struct blocked *b)
{
	return try_send(b->end, b->to, b->number, b->len, 0);
}

struct blocked *block_in_send(struct end from, struct end to, int number,
			      int len)
{
	return start((struct blocked){
		.call = call_send, .end = from, .to = to,
		.number = number, .len = len,
	});
}

static long call_receive(struct blocked *b)
{
	return try_receive(b->end, 0);
}

struct blocked *block_in_receive(struct end at)
{
	return start((struct blocked){ .call = call_receive, .end = at });
}

static long call_poll(struct blocked *b)
{
	return poll_for(b->end, b->events);
}

struct blocked *block_in_poll(struct end end, int events)
{
	return start((struct blocked){
		.call = call_poll, .end = end, .events = events,
	});
}

static long call_close(struct blocked *b)
{
	return outcome(close(b->end.fd));
}

struct blocked *block_in_close(struct end end)
{
	return start((struct blocked){ .call = call_close, .end = end });
}
