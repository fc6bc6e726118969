// SPDX-License-Identifier: GPL-2.0
/*
 * rdg perf latency and stream. Each socket has a thread that blocks, and goes
 * through the servers in turn. Streams are counted where they are read.
 */
#include <endian.h>
#include <errno.h>
#include <sys/param.h>
#include <time.h>

#include "perf/perf.h"

struct sender {
	const struct perf_options *options;
	const struct perf_sizes *sizes;
	struct perf_header *buffer;
	struct perf_histogram *trips;
	const __u64 *cookies;		/* of each server's region */
	struct perf_window window;
	pthread_barrier_t *start;
	pthread_t thread;
	int fd;
};

struct crew {
	struct sender *at;
	size_t count;
	__u32 largest;
	__u64 *cookies;
	pthread_barrier_t start;
};

static int client_socket(const struct perf_options *options, int lane)
{
	union endpoint local = options->local;

	return perf_socket(options, &local, lane);
}

static union endpoint stream_port(const union endpoint *server)
{
	union endpoint port = *server;

	endpoint_set_port(&port, endpoint_port(server) + 1);
	return port;
}

static void expect_answer(int fd, void *answer, size_t size,
			  enum perf_kind kind, int timeout_ms)
{
	const struct perf_header *header = answer;

	if (perf_await(fd, answer, size, timeout_ms) == size &&
	    header->version == PERF_VERSION && header->kind == kind)
		return;
	perf_last_words();
	die("the answer is not from this version of \"rdg perf server\"");
}

/* Connecting is not to be measured, so each socket first hears every server. */
static void sender_greet(struct sender *sender)
{
	struct perf_header hello = { PERF_VERSION, PERF_ECHO };

	for_each(server, &sender->options->peers) {
		perf_send(sender->fd, &hello, sizeof(hello), server);
		expect_answer(sender->fd, &hello, sizeof(hello), PERF_ECHO,
			      PERF_PATIENCE_MS);
	}
}

/* Returns with every connection up, and the threads waiting for crew_go(). */
static struct crew *crew_create(const struct perf_options *options,
				const struct perf_sizes *sizes, size_t count,
				void *(*run)(void *))
{
	struct crew *crew = must(calloc(1, sizeof(*crew)));

	for_each(size, sizes)
		crew->largest = MAX(crew->largest, *size);
	crew->cookies = must(calloc(options->peers.count, sizeof(*crew->cookies)));
	pthread_barrier_init(&crew->start, NULL, count + 1);
	while (crew->count < count) {
		size_t index = crew->count;
		struct sender *sender = append(crew);

		sender->options = options;
		sender->sizes = sizes;
		sender->start = &crew->start;
		sender->fd = client_socket(options, index % options->lanes);
		sender->cookies = crew->cookies;
		perf_window_open(&sender->window, sender->fd, crew->largest);
		if (options->zerocopy)
			socket_set(sender->fd, RDG_ZEROCOPY, 1);
		sender->buffer = perf_pages(crew->largest);
		*sender->buffer = (struct perf_header){
			.version = PERF_VERSION, .sender = htobe16(index)
		};
		sender_greet(sender);
	}
	for_each(sender, crew)
		sender->thread = perf_thread(run, sender);
	return crew;
}

static void crew_go(struct crew *crew, enum perf_kind kind, __be32 run)
{
	for_each(sender, crew) {
		sender->buffer->kind = kind;
		sender->buffer->run = run;
	}
	pthread_barrier_wait(&crew->start);
}

/* Nobody looks at the data, so all that is under way can share one buffer. */
static void send_one(struct sender *sender, struct perf_header header, size_t size, size_t server)
{
	const struct perf_options *options = sender->options;
	union endpoint to = stream_port(&options->peers.at[server]);

	if (options->transfer) {
		struct perf_moved notice = { header, htobe32(size) };
		struct rdg_transfer_request request = {
			.op = options->transfer,
			.length = size,
			.address = (uintptr_t)sender->buffer,
			.cookie = sender->cookies[server],
		};

		perf_send_transfer(&sender->window, &request, &notice, &to);
	} else if (options->zerocopy) {
		perf_send_zerocopy(&sender->window, sender->buffer, size, &to);
	} else {
		perf_send(sender->fd, sender->buffer, size, &to);
	}
}

/* Runs until the program exits. */
static void *send_stream(void *argument)
{
	struct sender *sender = argument;
	struct perf_header header;

	pthread_barrier_wait(sender->start);
	/* A read overwrites the one in the buffer. */
	header = *sender->buffer;
	for (size_t turn = 0;; turn++) {
		size_t size = sender->sizes->at[turn % sender->sizes->count];

		for (size_t i = 0; i < sender->options->peers.count; i++)
			send_one(sender, header, size, i);
	}
	return NULL;
}

static void round_trip(struct sender *sender, size_t size,
		       const union endpoint *server)
{
	ssize_t length;

	perf_send(sender->fd, sender->buffer, size, server);
	do
		length = recv(sender->fd, sender->buffer, size, MSG_TRUNC);
	while (length < 0 && errno == EINTR);
	if (length == (ssize_t)size)
		return;
	perf_last_words();
	if (length < 0)
		die("cannot receive: %m");
	die("sent %zu bytes, and %zd came back", size, length);
}

/* Counts the trips that end after the warm-up, and so at least one. */
static void *time_trips(void *argument)
{
	struct sender *sender = argument;
	const struct perf_options *options = sender->options;
	__u64 before, now, start, end;

	sender->trips = must(calloc(1, sizeof(*sender->trips)));
	pthread_barrier_wait(sender->start);
	now = now_ns();
	start = now + options->warm_up_ms * NS_PER_MS;
	end = start + options->time_ms * NS_PER_MS;

	for (size_t turn = 0; now < end; turn++) {
		size_t size = sender->sizes->at[turn % sender->sizes->count];

		for_each(server, &options->peers) {
			before = now;
			round_trip(sender, size, server);
			now = now_ns();
			if (now >= start)
				perf_record(sender->trips, now - before);
		}
	}
	return NULL;
}

static __u64 expect_cookie(int fd, const union endpoint *server)
{
	struct perf_ready ready;
	size_t length = perf_await(fd, &ready, sizeof(ready), PERF_PATIENCE_MS);

	if (perf_kind_of(&ready.header, length) != PERF_READY || length != sizeof(ready))
		die("the server at %s is too old for --one-sided", endpoint_text(server));
	if (!ready.cookie)
		die("the server at %s cannot lend its memory; see its output",
		    endpoint_text(server));
	return be64toh(ready.cookie);
}

/* Returns the socket on which the servers will give their results. */
static int stream_start(const struct perf_options *options, struct crew *crew)
{
	struct perf_start start = {
		.header = { PERF_VERSION, PERF_START, 0, (__be32)now_ns() },
		.warm_up_ms = htobe32(options->warm_up_ms),
		.time_ms = htobe32(options->time_ms),
		.read_rate = htobe32(options->read_rate),
		.region_size = htobe32(options->transfer ? crew->largest : 0),
	};
	int fd = client_socket(options, 0);
	struct perf_header ready;

	for_each(server, &options->peers) {
		union endpoint to = stream_port(server);

		perf_send(fd, &start, sizeof(start), &to);
		if (options->transfer)
			crew->cookies[server - options->peers.at] = expect_cookie(fd, server);
		else
			expect_answer(fd, &ready, sizeof(ready), PERF_READY, PERF_PATIENCE_MS);
	}
	crew_go(crew, options->transfer ? PERF_MOVED : PERF_DATA, start.header.run);
	return fd;
}

static int patience_ms(const struct perf_options *options)
{
	return options->warm_up_ms + options->time_ms + PERF_PATIENCE_MS;
}

static void stream_collect(const struct perf_options *options, int fd,
			   struct perf_stream *stream)
{
	struct perf_result result;

	for (size_t i = 0; i < options->peers.count; i++) {
		double seconds;

		expect_answer(fd, &result, sizeof(result), PERF_RESULT,
			      patience_ms(options));
		seconds = (double)MAX(be64toh(result.ns), 1) / NS_PER_SECOND;
		stream->datagrams += be64toh(result.datagrams);
		stream->datagram_rate += be64toh(result.datagrams) / seconds;
		for (size_t j = 0; j < stream->senders; j++)
			stream->byte_rates[j] += be64toh(result.bytes[j]) / seconds;
	}
}

void perf_stream(const struct perf_options *options)
{
	struct perf_stream stream = { .senders = options->sockets };
	struct crew *crew = crew_create(options, &options->sizes, stream.senders, send_stream);

	stream_collect(options, stream_start(options, crew), &stream);
	for_each(sender, crew) {
		/* In this order, a sender that goes on cannot make the first the larger. */
		stream.copied += sender->window.copied;
		stream.completed += sender->window.completed;
	}
	perf_last_words();
	perf_report(options, NULL, &stream);
}

void perf_latency(const struct perf_options *options)
{
	struct crew *crew = crew_create(options, &options->sizes,
					options->sockets, time_trips);
	struct perf_stream stream = { .senders = 1 };
	static struct perf_histogram trips;
	struct timespec deadline;
	int fd = -1;

	if (options->background.count)
		fd = stream_start(options, crew_create(options, &options->background,
						       stream.senders, send_stream));
	crew_go(crew, PERF_ECHO, 0);

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += patience_ms(options) / 1000;
	for_each(sender, crew) {
		if (pthread_timedjoin_np(sender->thread, NULL, &deadline)) {
			perf_last_words();
			die("a server stopped answering; see \"rdg why\"");
		}
		perf_merge(&trips, sender->trips);
	}
	if (fd >= 0)
		stream_collect(options, fd, &stream);
	perf_last_words();
	perf_report(options, &trips, fd >= 0 ? &stream : NULL);
}
