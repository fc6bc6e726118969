// SPDX-License-Identifier: GPL-2.0
/* rdg perf: sockets of either family, used only in ways that both allow. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <linux/rds.h>

#include "perf/perf.h"

/* RDS's own buffers are too small for a large datagram. These are rdg's. */
#define RDS_SNDBUF	(2 << 20)
#define RDS_RCVBUF	(4 << 20)

static int open_family(const struct perf_options *options)
{
	int fd;

	if (!options->rds)
		return socket_open();
	fd = socket(AF_RDS, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		die("cannot open an RDS socket: %m; load rds_rdma, or rdg with rds_compat=1");
	return fd;
}

static void set_buffer(int fd, int option, int forced, int size)
{
	socklen_t length = sizeof(size);
	int doubled = 0;

	if (setsockopt(fd, SOL_SOCKET, forced, &size, length))
		setsockopt(fd, SOL_SOCKET, option, &size, length);
	getsockopt(fd, SOL_SOCKET, option, &doubled, &length);
	if (doubled / 2 < size)
		die("a buffer of %d bytes needs CAP_NET_ADMIN, or a larger net.core.%cmem_max",
		    size, option == SO_SNDBUF ? 'w' : 'r');
}

int perf_socket(const struct perf_options *options, union endpoint *local,
		int lane)
{
	/* A stream ends when its process does, without filling the next run. */
	struct linger discard = { .l_onoff = 1 };
	int fd = open_family(options);
	__u8 tos = lane;

	socket_bind_to(fd, local);
	if (setsockopt(fd, SOL_SOCKET, SO_LINGER, &discard, sizeof(discard)))
		die("cannot set SO_LINGER: %m");
	if (options->buffer || options->rds) {
		set_buffer(fd, SO_SNDBUF, SO_SNDBUFFORCE,
			   options->buffer ?: RDS_SNDBUF);
		set_buffer(fd, SO_RCVBUF, SO_RCVBUFFORCE,
			   options->buffer ?: RDS_RCVBUF);
	}
	if (lane && !options->rds)
		socket_set(fd, RDG_LANE, lane);
	else if (lane && ioctl(fd, SIOCRDSSETTOS, &tos))
		die("cannot set the type of service to %d: %m", lane);
	return fd;
}

void perf_open_idle(const struct perf_options *options)
{
	for (unsigned int i = 0; i < options->idle; i++) {
		union endpoint local = options->local;

		endpoint_set_port(&local, 0);
		socket_bind_to(open_family(options), &local);
	}
}

void perf_last_words(void)
{
	static pthread_mutex_t speaking = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&speaking);
}

/* It blocks, so RDS waits for a congested port instead of giving ENOBUFS. */
void perf_send(int fd, const void *data, size_t size, const union endpoint *to)
{
	while (sendto(fd, data, size, 0, &to->any, endpoint_size(to)) < 0) {
		if (errno == EINTR)
			continue;
		perf_last_words();
		socket_send_failed(to);
	}
}

/* A client that has gone is no reason to stop. */
void perf_answer(int fd, const void *data, size_t size, const union endpoint *to)
{
	if (sendto(fd, data, size, 0, &to->any, endpoint_size(to)) < 0)
		perror("rdg: cannot answer a client");
}

/* Receives a server's answer, and returns its length. */
size_t perf_await(int fd, void *data, size_t size, int timeout_ms)
{
	__u64 now, deadline = now_ns() + timeout_ms * NS_PER_MS;
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	struct rdg_report report;
	ssize_t length;

	/* RDS can report POLLIN with nothing to read. */
	while ((length = recv(fd, data, size, MSG_DONTWAIT)) < 0) {
		now = now_ns();
		if (errno == EAGAIN && now < deadline &&
		    !(wanted.revents & POLLERR)) {
			poll(&wanted, 1, (deadline - now) / NS_PER_MS + 1);
			continue;
		}
		perf_last_words();
		if (errno != EAGAIN)
			die("cannot receive: %m");
		if (wanted.revents & POLLERR && socket_report(fd, &report))
			die("%s; is \"rdg perf server\" running there?",
			    report_text(&report));
		die("no answer; is \"rdg perf server\" running there? See \"rdg why\"");
	}
	return length;
}

pthread_t perf_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, run, argument);

	if (error) {
		perf_last_words();
		die("cannot start a thread: %s", strerror(error));
	}
	return thread;
}

/* Untouched memory would all be one page, and cheap to copy. */
void *perf_pages(size_t size)
{
	void *pages;

	if (posix_memalign(&pages, sysconf(_SC_PAGESIZE), size))
		pages = NULL;
	return memset(must(pages), 0x5a, size);
}

void perf_sleep_until(__u64 ns)
{
	struct timespec when = { ns / NS_PER_SECOND, ns % NS_PER_SECOND };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &when, NULL) == EINTR)
		;
}
