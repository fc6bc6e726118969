// SPDX-License-Identifier: GPL-2.0
/*
 * Checking that what arrives is whole, new and in order. Whether a gap is
 * excused depends on the sender's reports, so the host judges those.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "traffic.h"

struct run {
	__u32 first;
	__u32 end;
};

/* What one port has had of one stream. A port lists the latest first. */
struct arrivals {
	struct arrivals *next;
	union endpoint from;
	struct label label;		/* of the datagram expected next */
	struct run *runs;
	size_t run_count;
};

/* Without @label, find the source's latest stream. */
static struct arrivals *arrivals_find(struct port *port,
				      const union endpoint *from,
				      const struct label *label)
{
	struct arrivals *seen;

	for (seen = port->arrivals; seen; seen = seen->next)
		if (endpoint_equal(&seen->from, from) &&
		    (!label || seen->label.stream == label->stream))
			return seen;
	if (!label)
		errx(1, "a short datagram from %s belongs to no stream",
		     endpoint_text(from));

	seen = calloc(1, sizeof(*seen));
	if (!seen)
		err(1, "calloc");
	seen->from = *from;
	seen->label = *label;
	seen->next = port->arrivals;
	port->arrivals = seen;
	return seen;
}

static void arrivals_add(struct arrivals *seen, __u32 index)
{
	if (index < seen->label.index)
		errx(1, "stream %u: %u is a duplicate or late, after %u",
		     seen->label.stream, index, seen->label.index - 1);
	if (!seen->run_count || index > seen->label.index) {
		seen->runs = traffic_resize(seen->runs, seen->run_count,
					    sizeof(*seen->runs));
		seen->runs[seen->run_count++].first = index;
	}
	seen->runs[seen->run_count - 1].end = index + 1;
	seen->label.index = index + 1;
}

static void arrivals_check(struct port *port, const union endpoint *from,
			   const char *data, size_t length)
{
	size_t head = length < sizeof(struct label) ? 0 : sizeof(struct label);
	struct arrivals *seen;
	struct label label;

	memcpy(&label, data, head);
	seen = arrivals_find(port, from, head ? &label : NULL);
	if (!head)
		label = seen->label;
	if (label.shortest != seen->label.shortest ||
	    label.longest != seen->label.longest ||
	    length != traffic_length(&label))
		errx(1, "stream %u: %u has %zu bytes, not %zu", label.stream,
		     label.index, length, traffic_length(&label));
	if (memcmp(data + head, traffic_filler(&label), length - head))
		errx(1, "stream %u: %u is corrupt", label.stream, label.index);
	arrivals_add(seen, label.index);
}

/* Check one datagram, or return false if none is waiting. */
bool arrivals_read(struct port *port)
{
	static char data[RDG_MAX_DATAGRAM + 1];
	union endpoint from = {};
	socklen_t size = sizeof(from);
	ssize_t length;

	length = recvfrom(port->fd, data, sizeof(data), MSG_DONTWAIT, &from.any,
			  &size);
	if (length < 0 && errno != EAGAIN)
		err(1, "recvfrom");
	/* After shutdown, an empty queue reads as a datagram from nobody. */
	if (length < 0 || !size)
		return false;
	if (port->loans)
		loan_check(port, data, length);
	else
		arrivals_check(port, &from, data, length);
	return true;
}

void arrivals_print(const struct port *port, bool *first)
{
	const struct arrivals *seen;
	size_t i;

	for (seen = port->arrivals; seen; seen = seen->next) {
		traffic_comma(first);
		printf("{\"stream\":%u,\"from\":\"%s\",", seen->label.stream,
		       endpoint_text(&seen->from));
		printf("\"to\":\"%s\",\"runs\":[", endpoint_text(&port->local));
		for (i = 0; i < seen->run_count; i++)
			printf("%s[%u,%u]", i ? "," : "", seen->runs[i].first,
			       seen->runs[i].end);
		printf("]}");
	}
}
