// SPDX-License-Identifier: GPL-2.0
/* Lending regions, and checking what their borrowers write. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "traffic.h"

struct loan {
	struct loan *next;
	struct label label;		/* of the round whose write is expected */
	__u64 cookie;
	struct region *region;
};

/* The range of @label's write, or with @reading of the read that follows it. */
struct range loan_range(const struct label *label, bool reading)
{
	struct label draw = { label->stream, 2 * label->index + reading + 1, 1, label->longest };
	struct range range = { .length = traffic_length(&draw) };

	range.offset = traffic_hash(draw.index, ~draw.stream) % (draw.longest - range.length + 1);
	return range;
}

/* What a region's data holds before @label's write, or with @written what that brings. */
const char *loan_pattern(const struct label *label, bool written)
{
	struct label draw = { label->stream, 2 * label->index + written, 1, label->longest };

	return traffic_filler(&draw);
}

/* Returns the cookie. */
__u64 loan_start(struct port *port, __u32 id, __u32 size)
{
	struct loan *loan = calloc(1, sizeof(*loan));
	struct rdg_lend_request request = {
		.size = sizeof(request),
		.rights = RDG_LEND_READ | RDG_LEND_WRITE,
		.length = sizeof(struct region) + size,
	};

	if (!loan)
		err(1, "calloc");
	loan->label = (struct label){ .stream = id, .longest = size };
	loan->region = calloc(1, request.length);
	if (!loan->region)
		err(1, "calloc");
	memcpy(loan->region->data, loan_pattern(&loan->label, false), size);
	request.address = (uintptr_t)loan->region;
	if (ioctl(port->fd, RDG_IOC_LEND, &request))
		err(1, "RDG_IOC_LEND");
	loan->cookie = request.cookie;
	loan->next = port->loans;
	port->loans = loan;
	return loan->cookie;
}

static struct loan *loan_find(const struct port *port, __u32 id)
{
	struct loan *loan;

	for (loan = port->loans; loan; loan = loan->next)
		if (loan->label.stream == id)
			return loan;
	errx(1, "there is no region %u here", id);
}

/* Returns the last value of its word. The memory stays, for datagrams that are yet to be read. */
__u64 loan_revoke(struct port *port, __u32 id)
{
	struct loan *loan = loan_find(port, id);

	if (ioctl(port->fd, RDG_IOC_REVOKE, &loan->cookie))
		err(1, "RDG_IOC_REVOKE");
	return atomic_load(&loan->region->word);
}

/* Takes the datagram of a write, which must have changed its range and nothing else. */
void loan_check(struct port *port, const char *data, size_t length)
{
	const char *old, *actual;
	struct label label;
	struct range range;
	struct loan *loan;
	size_t end;

	if (length != sizeof(label))
		errx(1, "a lender has had a datagram of %zu bytes", length);
	memcpy(&label, data, length);
	loan = loan_find(port, label.stream);
	if (label.index != loan->label.index)
		errx(1, "region %u: write %u came in place of %u", label.stream, label.index,
		     loan->label.index);

	actual = loan->region->data;
	old = loan_pattern(&loan->label, false);
	range = loan_range(&loan->label, false);
	end = range.offset + range.length;
	if (memcmp(actual + range.offset, loan_pattern(&loan->label, true), range.length))
		errx(1, "region %u: write %u, of %u bytes at %u, is corrupt or incomplete",
		     label.stream, label.index, range.length, range.offset);
	if (memcmp(actual, old, range.offset) ||
	    memcmp(actual + end, old + end, loan->label.longest - end))
		errx(1, "region %u: something changed outside write %u, of %u bytes at %u",
		     label.stream, label.index, range.length, range.offset);

	/* If a replay of the write landed after this, the read or the next check would see it. */
	loan->label.index++;
	memcpy(loan->region->data, loan_pattern(&loan->label, false), loan->label.longest);
	if (atomic_exchange(&loan->region->word, loan->label.index))
		errx(1, "region %u: the swap before write %u changed nothing", label.stream,
		     label.index);
}
