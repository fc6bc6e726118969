// SPDX-License-Identifier: GPL-2.0
/*
 * rdg perf server: one thread echoes and serves checks, and one reads and
 * counts streams. The second also lends the region for a stream of transfers.
 */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "perf/check.h"

/* A slow reader sleeps in steps of this, and makes up for at most ten. */
#define PACE_STEP_NS	(2 * NS_PER_MS)

struct port {
	int fd;
	struct perf_header *buffer;
	union endpoint from;
	void *region;
	__u64 cookie;
};

/*
 * A count starts and ends at an arrival, so that it holds whole intervals
 * however few the datagrams.
 */
struct run {
	bool active;
	__be32 id;
	union endpoint client;
	__u64 start_at;
	__u64 length_ns;
	__u64 started;
	__u64 pace_ns;
	__u64 next_read;
	__u64 datagrams;
	__u64 bytes[PERF_MAX_SOCKETS];
};

static void port_open(struct port *port, const struct perf_options *options,
		      unsigned int number)
{
	struct timeval patience = { .tv_sec = PERF_PATIENCE_MS / 1000 };
	union endpoint local = options->local;

	endpoint_set_port(&local, number);
	port->fd = perf_socket(options, &local, 0);
	port->buffer = must(malloc(RDG_MAX_DATAGRAM));
	if (setsockopt(port->fd, SOL_SOCKET, SO_SNDTIMEO, &patience,
		       sizeof(patience)))
		die("cannot set SO_SNDTIMEO: %m");
	if (!options->rds)
		socket_set(port->fd, RDG_RECVERR, 0);
}

/* Returns the length of the next datagram, which may be from anyone. */
static size_t port_read(struct port *port)
{
	for (;;) {
		socklen_t size = sizeof(port->from);
		ssize_t length = recvfrom(port->fd, port->buffer,
					  RDG_MAX_DATAGRAM, 0, &port->from.any,
					  &size);

		if (length >= 0)
			return length;
		if (errno != EINTR) {
			perf_last_words();
			die("cannot receive: %m");
		}
	}
}

static void *echo(void *argument)
{
	struct port *port = argument;

	for (;;) {
		size_t length = port_read(port);

		if (perf_kind_of(port->buffer, length) == PERF_ECHO)
			perf_answer(port->fd, port->buffer, length, &port->from);
		else
			check_serve(port->fd, port->buffer, length, &port->from);
	}
	return NULL;
}

/* A client goes on until it has every server's result, so a region lasts until the next run. */
static void port_revoke(struct port *port)
{
	if (port->cookie && ioctl(port->fd, RDG_IOC_REVOKE, &port->cookie)) {
		perf_last_words();
		die("cannot revoke a region: %m");
	}
	free(port->region);
	port->region = NULL;
	port->cookie = 0;
}

/* If this fails, the port is left without a cookie. */
static void port_lend(struct port *port, size_t size)
{
	struct rdg_lend_request request = {
		.size = sizeof(request),
		.rights = RDG_LEND_READ | RDG_LEND_WRITE,
		.length = size,
	};

	if (size > RDG_MAX_TRANSFER) {
		complain("a client asked for a region of %zu bytes, which is too many", size);
		return;
	}
	port->region = perf_pages(size);
	request.address = (uintptr_t)port->region;
	if (ioctl(port->fd, RDG_IOC_LEND, &request))
		complain("cannot lend %zu bytes: %m; %s", size,
			 errno == ENOMEM ? "see \"ulimit -l\"" : "that needs a newer rdg module");
	port->cookie = request.cookie;
}

static void run_answer_start(struct run *run, struct port *port, size_t region_size)
{
	struct perf_ready ready = { .header = { PERF_VERSION, PERF_READY, 0, run->id } };

	ready.cookie = htobe64(port->cookie);
	perf_answer(port->fd, &ready, region_size ? sizeof(ready) : sizeof(ready.header),
		    &run->client);
}

static void run_start(struct run *run, struct port *port)
{
	struct perf_start *start = (struct perf_start *)port->buffer;
	__u64 warm_up = MIN(be32toh(start->warm_up_ms), PERF_MAX_MS) * NS_PER_MS;
	__u32 rate = be32toh(start->read_rate);
	__u32 region_size = be32toh(start->region_size);
	__u64 now;

	port_revoke(port);
	if (region_size)
		port_lend(port, region_size);
	now = now_ns();
	*run = (struct run){
		.active = true,
		.id = start->header.run,
		.client = port->from,
		.start_at = now + warm_up,
		.length_ns = MIN(be32toh(start->time_ms), PERF_MAX_MS) * NS_PER_MS,
		.pace_ns = rate ? NS_PER_SECOND / rate : 0,
		/* A slow reader starts late, so that its buffer is full. */
		.next_read = now + warm_up / 2,
	};
	run_answer_start(run, port, region_size);
}

static void run_finish(struct run *run, struct port *port, __u64 now)
{
	struct perf_result result = {
		.header = { PERF_VERSION, PERF_RESULT, 0, run->id },
		.ns = htobe64(now - run->started),
		.datagrams = htobe64(run->datagrams),
	};

	for (size_t i = 0; i < PERF_MAX_SOCKETS; i++)
		result.bytes[i] = htobe64(run->bytes[i]);
	perf_answer(port->fd, &result, sizeof(result), &run->client);
	run->active = false;
}

static void run_pace(struct run *run, __u64 now)
{
	run->next_read = MAX(run->next_read + run->pace_ns,
			     now - 10 * PACE_STEP_NS);
	if (run->next_read > now + PACE_STEP_NS)
		perf_sleep_until(run->next_read);
}

static void run_count(struct run *run, struct port *port, size_t length)
{
	__u64 now = now_ns();

	if (run->started) {
		run->datagrams++;
		run->bytes[be16toh(port->buffer->sender) % PERF_MAX_SOCKETS] += length;
		if (now - run->started >= run->length_ns)
			run_finish(run, port, now);
	} else if (now >= run->start_at) {
		run->started = now;
	}
	if (run->active && run->pace_ns)
		run_pace(run, now);
}

void perf_serve(const struct perf_options *options)
{
	unsigned int number = endpoint_port(&options->local);
	struct port echoes = {}, streams = {};
	struct run run = {};

	port_open(&echoes, options, number);
	port_open(&streams, options, number + 1);
	fprintf(stderr, "listening on %s\n", endpoint_text(&options->local));
	perf_thread(echo, &echoes);

	for (;;) {
		size_t length = port_read(&streams);
		enum perf_kind kind = perf_kind_of(streams.buffer, length);
		const struct perf_moved *moved = (void *)streams.buffer;

		if (kind == PERF_START && length >= sizeof(struct perf_start))
			run_start(&run, &streams);
		else if (!run.active || streams.buffer->run != run.id)
			continue;
		else if (kind == PERF_DATA)
			run_count(&run, &streams, length);
		else if (kind == PERF_MOVED && length >= sizeof(*moved))
			run_count(&run, &streams, be32toh(moved->size));
	}
}
