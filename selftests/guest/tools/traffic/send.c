// SPDX-License-Identifier: GPL-2.0
/* Sending streams, and matching each report to the datagrams that it covers. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "traffic.h"

struct sent {
	__u32 number;
	__u32 time_ms;
	bool resolved;
};

/* Datagrams @first up to @end, which all met the same fate. */
struct verdict {
	__u32 first;
	__u32 end;
	__u32 error;
	bool may_have_arrived;
};

struct stream {
	struct stream *next;
	union endpoint to;
	struct label label;		/* of the next datagram */
	struct pace pace;
	bool blocked;
	__u32 round_end;
	__u64 round_start_us;
	__u32 oldest;		/* the first without a verdict */
	__u32 resolved;
	struct sent *sent;
	struct verdict *verdicts;
	size_t verdict_count;
};

/* The coarse clock moves with jiffies, as the kernel's deadlines do. */
static __u32 coarse_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void stream_start(struct port *port, const union endpoint *to,
		  const struct label *label, const struct pace *pace)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		err(1, "calloc");
	stream->to = *to;
	stream->label = *label;
	stream->pace = *pace;
	stream->next = port->streams;
	port->streams = stream;
}

void streams_stop(struct port *port)
{
	struct stream *stream;

	for (stream = port->streams; stream; stream = stream->next)
		stream->pace.count = stream->label.index;
}

bool streams_await_reports(const struct port *port)
{
	const struct stream *stream;

	for (stream = port->streams; stream; stream = stream->next)
		if (stream->resolved < stream->label.index)
			return true;
	return false;
}

void streams_unblock(struct port *port)
{
	struct stream *stream;

	for (stream = port->streams; stream; stream = stream->next)
		stream->blocked = false;
}

static void stream_send(struct port *port, struct stream *stream)
{
	struct label *label = &stream->label;
	size_t length = traffic_length(label);
	size_t head = length < sizeof(*label) ? 0 : sizeof(*label);
	struct sent sent = { port->next_number, coarse_ms() };
	struct iovec parts[] = {
		{ label, head },
		{ (void *)traffic_filler(label), length - head },
	};
	struct msghdr message = {
		.msg_name = &stream->to,
		.msg_namelen = endpoint_length(&stream->to),
		.msg_iov = parts,
		.msg_iovlen = 2,
	};
	ssize_t result = sendmsg(port->fd, &message, MSG_DONTWAIT);

	if (result < 0 && errno == EAGAIN) {
		stream->blocked = true;
		return;
	}
	/* Tests inject this one. Nothing was accepted, so it goes again. */
	if (result < 0 && errno == ENOMEM)
		return;
	if (result != (ssize_t)length)
		err(1, "sending %zu bytes to %s gave %zd", length,
		    endpoint_text(&stream->to), result);

	stream->sent = traffic_resize(stream->sent, label->index, sizeof(sent));
	stream->sent[label->index++] = sent;
	port->next_number++;
}

/* When the next datagram may go; never, if that is up to a report. */
static __u64 stream_due(struct stream *stream, __u64 now_us)
{
	__u32 index = stream->label.index, random;
	const struct pace *pace = &stream->pace;

	if (index == pace->count || stream->blocked)
		return TRAFFIC_NEVER;
	if (!pace->gap_us)
		return index - stream->resolved < pace->most ? 0 :
							       TRAFFIC_NEVER;
	if (index == stream->round_end) {
		if (stream->resolved < index)
			return TRAFFIC_NEVER;
		random = traffic_hash(index, stream->label.stream);
		stream->round_end += pace->fewest +
				     random % (pace->most - pace->fewest + 1);
		stream->round_start_us = now_us +
					 traffic_hash(random, 1) % pace->gap_us;
	}
	return stream->round_start_us;
}

/* Give each stream a turn, and return when the next turn is due. */
__u64 streams_send(struct port *port, __u64 now_us, bool *blocked)
{
	__u64 soonest = TRAFFIC_NEVER, due;
	struct stream *stream;
	int turn;

	*blocked = false;
	for (stream = port->streams; stream; stream = stream->next) {
		for (turn = 16; ; turn--) {
			due = stream_due(stream, now_us);
			if (due > now_us || !turn)
				break;
			stream_send(port, stream);
		}
		if (due < soonest)
			soonest = due;
		*blocked |= stream->blocked;
	}
	return soonest;
}

static void stream_judge(struct stream *stream, __u32 index,
			 const struct rdg_report *report)
{
	struct verdict *last, verdict = {
		index, index + 1, report->error,
		report->flags & RDG_REPORT_MAY_HAVE_ARRIVED,
	};

	stream->sent[index].resolved = true;
	stream->resolved++;
	if (stream->verdict_count) {
		last = &stream->verdicts[stream->verdict_count - 1];
		if (last->end == index && last->error == verdict.error &&
		    last->may_have_arrived == verdict.may_have_arrived) {
			last->end++;
			return;
		}
	}
	stream->verdicts = traffic_resize(stream->verdicts,
					  stream->verdict_count,
					  sizeof(verdict));
	stream->verdicts[stream->verdict_count++] = verdict;
}

/* Returns how many datagrams without a verdict the report gave one. */
static __u64 stream_report(const struct port *port, struct stream *stream,
			   const struct rdg_report *report)
{
	__u32 before = stream->resolved, index, age;
	const struct sent *sent;

	for (index = stream->oldest; index < stream->label.index; index++) {
		sent = &stream->sent[index];
		if (sent->number > report->last)
			break;
		if (sent->number < report->first || sent->resolved)
			continue;
		age = coarse_ms() - sent->time_ms;
		/* A tick may fall between the two clocks' readings. */
		if (report->error == ETIMEDOUT &&
		    (!port->deadline_ms || age + 20 < port->deadline_ms))
			errx(1, "stream %u: %u timed out after %u ms of %u",
			     stream->label.stream, index, age,
			     port->deadline_ms);
		stream_judge(stream, index, report);
	}
	while (stream->oldest < stream->label.index &&
	       stream->sent[stream->oldest].resolved)
		stream->oldest++;
	return stream->resolved - before;
}

static bool is_peer_event(const struct rdg_report *report)
{
	return report->kind == RDG_REPORT_PEER_UNREACHABLE ||
	       report->kind == RDG_REPORT_PEER_BACK ||
	       report->kind == RDG_REPORT_PEER_RESTARTED;
}

static void port_report(struct port *port, const union endpoint *to,
			struct rdg_report *report)
{
	bool overflow = report->kind == RDG_REPORT_OVERFLOW;
	struct stream *stream;
	__u64 covered = 0;

	if (port->watching && is_peer_event(report)) {
		port->peer_events++;
		return;
	}
	if (overflow)
		report->error = EOVERFLOW;
	else if (report->kind != (report->error ? RDG_REPORT_FAILED :
						  RDG_REPORT_DELIVERED))
		errx(1, "a report has kind %u and error %u", report->kind,
		     report->error);
	for (stream = port->streams; stream; stream = stream->next)
		if (overflow || endpoint_equal(&stream->to, to))
			covered += stream_report(port, stream, report);
	if (covered != report->count)
		errx(1, "%s: a report counts %llu from %llu to %llu, not %llu",
		     overflow ? "overflow" : endpoint_text(to), report->count,
		     report->first, report->last, covered);
}

void streams_read_reports(struct port *port)
{
	struct rdg_report report;
	union {
		char bytes[CMSG_SPACE(sizeof(report))];
		struct cmsghdr header;
	} control;
	union endpoint to;

	for (;;) {
		struct msghdr message = {
			.msg_name = &to,
			.msg_namelen = sizeof(to),
			.msg_control = &control,
			.msg_controllen = sizeof(control),
		};

		if (recvmsg(port->fd, &message, MSG_ERRQUEUE) < 0)
			break;
		if (!CMSG_FIRSTHDR(&message) ||
		    control.header.cmsg_level != SOL_RDG ||
		    control.header.cmsg_type != RDG_CMSG_REPORT)
			errx(1, "the error queue holds something else");
		memcpy(&report, CMSG_DATA(&control.header), sizeof(report));
		port_report(port, &to, &report);
	}
	if (errno != EAGAIN)
		err(1, "reading a report");
}

void streams_print(const struct port *port, bool *first)
{
	const struct verdict *verdict;
	const struct stream *stream;
	size_t i;

	for (stream = port->streams; stream; stream = stream->next) {
		traffic_comma(first);
		printf("{\"stream\":%u,\"accepted\":%u,\"ended\":%d,",
		       stream->label.stream, stream->label.index,
		       stream->label.index == stream->pace.count);
		printf("\"oldest\":%u,\"blocked\":%d,\"verdicts\":[",
		       stream->oldest, stream->blocked);
		for (i = 0; i < stream->verdict_count; i++) {
			verdict = &stream->verdicts[i];
			printf("%s[%u,%u,%u,%d]", i ? "," : "", verdict->first,
			       verdict->end, verdict->error,
			       verdict->may_have_arrived);
		}
		printf("]}");
	}
}
