// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "case.h"
#include "stopwatch.h"

#define PERIOD_MS	5

static pthread_t watcher;
static atomic_bool running;
static long longest, started;
static int uptime = -1;

/* In steps of 10 ms. */
static long idle_ms(void)
{
	long seconds, hundredths;
	char text[64] = "";

	MUST(pread(uptime, text, sizeof(text) - 1, 0));
	if (sscanf(text, "%*s %ld.%ld", &seconds, &hundredths) != 2)
		give_up("/proc/uptime has %s", text);
	return seconds * 1000 + hundredths * 10;
}

static long busy_ms(void)
{
	return now_ms() - idle_ms();
}

/*
 * A busy host wakes an idle guest late, so a late turn counts only as far as the
 * guest has worked since the last.
 */
static void *watch(void *unused)
{
	const char *hopeless = getenv("HOPELESS_MS");
	long then = now_ms(), idle_then = idle_ms();

	while (running) {
		long elapsed, idle;

		usleep(PERIOD_MS * 1000);
		elapsed = now_ms() - then;
		idle = idle_ms() - idle_then;
		longest = MAX(longest, elapsed - MAX(idle, PERIOD_MS));
		then += elapsed;
		idle_then += idle;
		if (hopeless && longest > atol(hopeless))
			give_up("the real-time thread waited %ld ms", longest);
	}
	return NULL;
}

void start_stopwatch(void)
{
	struct sched_param priority = { .sched_priority = 50 };
	pthread_attr_t attributes;

	if (uptime < 0) {
		if (sysconf(_SC_NPROCESSORS_ONLN) != 1)
			give_up("the stopwatch needs a guest with one CPU");
		uptime = MUST(open("/proc/uptime", O_RDONLY));
	}
	longest = 0;
	running = true;
	pthread_attr_init(&attributes);
	pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
	pthread_attr_setschedparam(&attributes, &priority);
	errno = pthread_create(&watcher, &attributes, watch, NULL);
	if (errno)
		give_up("starting a real-time thread: %m");
	pthread_attr_destroy(&attributes);
	started = busy_ms();
}

void stop_stopwatch(const char *name)
{
	long busy = busy_ms() - started;

	running = false;
	pthread_join(watcher, NULL);
	print_figure(name, "wait_ms", longest);
	print_figure(name, "busy_ms", MAX(busy, 0));
}

void print_figure(const char *name, const char *unit, long value)
{
	dprintf(STDOUT_FILENO, "# figure: %s %s %ld\n", name, unit, value);
}
