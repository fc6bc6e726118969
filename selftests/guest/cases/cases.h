/* SPDX-License-Identifier: GPL-2.0 */
/* What all files of cases include. */
#ifndef CASES_CASES_H
#define CASES_CASES_H

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "cases/harness.h"
#include "common/blocked.h"
#include "common/info.h"

#include <linux/rds.h>
#include <linux/sockios.h>

/* Longer than the backstop, which tells where a case was waiting. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	(2 * BACKSTOP)

#define NEAR	from_environment("NEAR")
#define NEAR6	from_environment("NEAR6")
#define FAR	from_environment("FAR")
#define FAR6	from_environment("FAR6")

/* An address that is never mapped. */
#define BAD_POINTER	((void *)4096)

#define USER		1000
#define OTHER_USER	1001

#define SMALL_BUFFER	(16 * KIB)

/* For cases that change settings or ask for faults, however they end. */
FIXTURE(tuned) {};

/* Every file of a program defines these. */
#pragma weak tuned_setup
#pragma weak tuned_teardown

FIXTURE_SETUP(tuned)
{
}

FIXTURE_TEARDOWN_PARENT(tuned)
{
	restore_settings();
	ask_host("heal");
}

static inline int watch_edges(struct end end, int events)
{
	struct epoll_event event = { .events = events | EPOLLET };
	int epoll = MUST(epoll_create1(0));

	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, end.fd, &event));
	return epoll;
}

static inline int next_edge(int epoll, int seconds)
{
	struct epoll_event event = {};

	MUST(epoll_wait(epoll, &event, 1, seconds * 1000));
	return event.events;
}

static inline struct end small_near_end(void)
{
	struct end end = near_end();

	set_option(end, SOL_SOCKET, SO_SNDBUF, SMALL_BUFFER);
	return end;
}

/* A lane that no other case uses gives a case a connection of its own. */
static inline struct end end_in_lane(int lane)
{
	struct end end = near_end();

	set_option(end, SOL_RDG, RDG_LANE, lane);
	return end;
}

/* Cancel what went to @to, or everything if it is NULL. */
static inline int try_cancel(struct end end, const struct end *to)
{
	bool rds = family() == AF_RDS;

	return outcome(setsockopt(end.fd, rds ? SOL_RDS : SOL_RDG,
				  rds ? RDS_CANCEL_SENT_TO : RDG_CANCEL_SENT_TO,
				  to ? &to->addr : NULL,
				  to ? length_of(*to) : 0));
}

static inline struct rdg_report failure(int error, int flags, int first,
					int last)
{
	return (struct rdg_report){
		.kind = RDG_REPORT_FAILED, .flags = flags, .error = error,
		.first = first, .last = last, .count = last - first + 1,
	};
}

static inline struct rdg_report refusal(int first, int last)
{
	return failure(ECONNREFUSED, 0, first, last);
}

static inline bool no_report(struct end end)
{
	struct report report;

	return !(poll_now(end, 0) & POLLERR) &&
	       try_report(end, &report) == -EAGAIN;
}

static inline void allow_files(int count)
{
	struct rlimit limit = { count, count };

	MUST(setrlimit(RLIMIT_NOFILE, &limit));
}

#endif /* CASES_CASES_H */
