// SPDX-License-Identifier: GPL-2.0
/*
 * rdg perf check: the client's half, which sets the pace.
 *
 * It sends the sweep one datagram at a time, because datagrams that wait
 * together share frames, and their sizes would then not reach the adapter.
 * After that it keeps both directions full, and resets the link.
 */
#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#include "perf/check.h"

/* The link is reset this often, or four times in a check that is shorter. */
#define RESET_MS	1000
/* This many answers must come between two resets, so that each link works. */
#define RESET_ANSWERS	32

struct check {
	const struct perf_options *options;
	const union endpoint *server;
	int fd;
	void *buffer;
	struct check_plan plan;
	struct check_audit audit;
	struct check_outcome outcome;
	__u64 sent;
	__u64 heard_at;		/* when the answers last advanced */
	__u64 load_ends_at;	/* or 0 during the sweep */
	__u64 reset_at;		/* the next reset waits for this time */
	__u64 reset_after;	/* and for this many answers */
	bool bursting;		/* a reset follows the sends of this step */
	bool end_sent;
	bool finished;
};

static struct perf_header header_of(const struct check *check, enum perf_kind kind)
{
	return (struct perf_header){
		PERF_VERSION, kind, 0, htobe32(check->plan.seed)
	};
}

static bool is_message(const struct check *check, size_t length,
		       enum perf_kind kind, size_t size)
{
	const struct perf_header *header = check->buffer;

	return perf_kind_of(header, length) == kind && length == size &&
	       be32toh(header->run) == check->plan.seed;
}

static void send_echo(struct check *check)
{
	struct perf_header echo = header_of(check, PERF_ECHO);

	perf_send(check->fd, &echo, sizeof(echo), check->server);
}

static size_t await_answer(struct check *check)
{
	return perf_await(check->fd, check->buffer, RDG_MAX_DATAGRAM,
			  check->options->patience_ms);
}

static void expect_message(struct check *check, size_t length,
			   enum perf_kind kind, size_t size)
{
	if (!is_message(check, length, kind, size))
		die("the answer is damaged, or is not from \"rdg perf server\"");
}

static const char *refusal_text(__u32 refusal)
{
	switch (refusal) {
	case CHECK_BUSY:
		return "it is busy with other checks; try again later";
	case CHECK_SMALL_BUFFER:
		return "its send buffer is too small; start it with --buffer 2097152";
	default:
		return "it does not understand the request; run the same rdg on both hosts";
	}
}

/*
 * A server that predates the check ignores the request. An echo follows the
 * request, so such a server shows itself by answering that first.
 */
static void request_check(struct check *check)
{
	const struct check_answer *answer = check->buffer;
	struct check_request request = {
		.header = header_of(check, PERF_CHECK),
		.frame_size = htobe32(check->plan.frame_size),
	};
	size_t length;

	perf_send(check->fd, &request, sizeof(request), check->server);
	send_echo(check);
	length = await_answer(check);
	if (is_message(check, length, PERF_ECHO, sizeof(struct perf_header)))
		die("the server at %s is too old for a check; upgrade rdg there, and restart it",
		    endpoint_text(check->server));
	expect_message(check, length, PERF_CHECK_ANSWER, sizeof(*answer));
	if (answer->refusal)
		die("the server refuses the check: %s",
		    refusal_text(be32toh(answer->refusal)));
	expect_message(check, await_answer(check), PERF_ECHO,
		       sizeof(struct perf_header));
}

static void check_start(struct check *check)
{
	union endpoint local = check->options->local;

	check->fd = perf_socket(check->options, &local, 0);
	if (!check_buffer_suffices(check->fd))
		die("the send buffer is too small for the largest datagram; give --buffer 2097152");
	check->buffer = must(malloc(RDG_MAX_DATAGRAM));
	check->plan.seed = now_ns();

	/* The sweep depends on the frame size, which only a link can tell. */
	send_echo(check);
	expect_message(check, await_answer(check), PERF_ECHO,
		       sizeof(struct perf_header));
	check_link_open(&check->outcome, check->fd, check->options);
	check->plan.frame_size = MIN(MAX(check->outcome.link.frame_size,
					 CHECK_FRAME_MIN), CHECK_FRAME_MAX);
	check->audit.plan = check->plan;
	check->audit.plan.way = CHECK_TO_CLIENT;
	request_check(check);
	check->heard_at = now_ns();
}

/*
 * A lost datagram would stop the sweep for good, so each second of silence
 * lets one more go. Its arrival shows the other end what is missing.
 *
 * The load keeps half of the window for a burst just before each reset. The
 * rest may all be waiting in sockets, which would leave the link with no work.
 */
static bool window_is_open(const struct check *check, __u64 now)
{
	__u64 window = check->bursting ? CHECK_WINDOW : CHECK_WINDOW / 2;

	if (!check->load_ends_at)
		window = MIN(1 + (now - check->heard_at) / NS_PER_SECOND, window);
	return check->sent < check->audit.next + window;
}

/* However short the time, a check that may reset the link does so once. */
static bool load_is_over(const struct check *check, __u64 now)
{
	return check->load_ends_at && now >= check->load_ends_at &&
	       (check->outcome.resets ||
		check->outcome.may_reset != CHECK_RESETS_ALLOWED);
}

static void schedule_reset(struct check *check, __u64 now)
{
	check->reset_at = now + MIN(check->options->time_ms / 4, RESET_MS) * NS_PER_MS;
	check->reset_after = check->audit.next + RESET_ANSWERS;
}

static bool reset_is_due(const struct check *check, __u64 now)
{
	return check->outcome.may_reset == CHECK_RESETS_ALLOWED &&
	       check->load_ends_at && now >= check->reset_at &&
	       check->audit.next >= check->reset_after;
}

static void begin_load(struct check *check, __u64 now)
{
	check->load_ends_at = now + check->options->time_ms * NS_PER_MS;
	schedule_reset(check, now);
}

static bool send_end(struct check *check)
{
	struct check_end end = {
		header_of(check, PERF_CHECK_END), htobe64(check->sent)
	};

	check->end_sent = sendto(check->fd, &end, sizeof(end), MSG_DONTWAIT,
				 &check->server->any,
				 endpoint_size(check->server)) >= 0;
	return check->end_sent;
}

/* Sends all that is due, and returns false if the socket had no room for it. */
static bool send_some(struct check *check)
{
	while (!check->end_sent) {
		__u64 now = now_ns();

		if (load_is_over(check, now)) {
			if (send_end(check))
				break;
		} else if (!window_is_open(check, now)) {
			break;
		} else if (check_send(check->fd, &check->plan, check->sent,
				      check->server, MSG_DONTWAIT)) {
			if (check->sent++ == check_sweep_length())
				begin_load(check, now);
			continue;
		}
		if (errno != EAGAIN)
			socket_send_failed(check->server);
		return false;
	}
	return true;
}

static void take_result(struct check *check)
{
	const struct check_result *result = check->buffer;
	struct check_outcome *outcome = &check->outcome;

	outcome->sent[CHECK_TO_CLIENT] = be64toh(result->sent);
	check_audit_finish(&check->audit, outcome->sent[CHECK_TO_CLIENT]);
	check_tally_decode(&outcome->tallies[CHECK_TO_SERVER], result->tally);
	check->finished = true;
}

/* Returns false if there was nothing to read. */
static bool receive_one(struct check *check)
{
	__u64 expected = check->audit.next;
	union endpoint from;
	socklen_t size = sizeof(from);
	ssize_t length = recvfrom(check->fd, check->buffer, RDG_MAX_DATAGRAM,
				  MSG_DONTWAIT, &from.any, &size);

	if (length < 0 && errno != EAGAIN)
		die("cannot receive: %m");
	if (length < 0 || !endpoint_equal(&from, check->server))
		return length >= 0;

	if (check->end_sent && is_message(check, length, PERF_CHECK_RESULT,
					  sizeof(struct check_result)))
		take_result(check);
	else
		check_audit_datagram(&check->audit, check->buffer, length);
	/* Only answers that were due count, or a babbler could hold the check. */
	if (check->audit.next > expected && expected < check->sent)
		check->heard_at = now_ns();
	return true;
}

/* Returns why the check cannot go on, or NULL. */
static const char *check_step(struct check *check)
{
	struct pollfd wanted = { .fd = check->fd, .events = POLLIN };
	int patience_ms = check->options->patience_ms;
	struct rdg_report report;

	check->bursting = reset_is_due(check, now_ns());
	if (!send_some(check))
		wanted.events |= POLLOUT;
	if (check->bursting && !check->end_sent) {
		check_link_reset(&check->outcome, check->fd);
		schedule_reset(check, now_ns());
	}
	if (!receive_one(check) && poll(&wanted, 1, 100) > 0) {
		if (wanted.revents & POLLERR && socket_report(check->fd, &report))
			return text("a datagram failed: %s", report_text(&report));
		if (wanted.revents & POLLIN)
			return NULL;
	}
	if (!check->finished && now_ns() - check->heard_at > patience_ms * NS_PER_MS)
		return text("the server did not answer for %s",
			    duration_text(patience_ms));
	return NULL;
}

/* Returns whether the check passed. It exits if the check cannot begin. */
bool perf_check(const struct perf_options *options)
{
	struct check check = { .options = options, .server = options->peers.at };
	struct check_outcome *outcome = &check.outcome;

	check_start(&check);
	check_announce(options, outcome);
	while (!check.finished && !outcome->stopped)
		outcome->stopped = check_step(&check);

	outcome->sent[CHECK_TO_SERVER] = check.sent;
	outcome->tallies[CHECK_TO_CLIENT] = check.audit.tally;
	check_link_close(outcome, check.fd);
	free(check.buffer);
	return check_report(options, outcome);
}
