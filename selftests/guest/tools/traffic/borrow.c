// SPDX-License-Identifier: GPL-2.0
/*
 * Using a peer's region, and checking each completion. Whether a failure is excused depends on
 * what became of the lender, so the host judges those.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "traffic.h"

#define MAX_ADDS	4
/* The bytes on each side of a read's memory, which must keep their value. */
#define GUARD_BYTES	64
#define GUARD		0xa5

enum step {
	STEP_GREET,	/* read the word, until the connection is with the lender's module */
	STEP_ADD,
	STEP_WRITE,
	STEP_SWAP,
	STEP_READ,
};

struct borrower {
	union endpoint to;
	struct label label;		/* of the present round */
	__u64 cookie;
	__u32 gap_us;
	enum step step;
	__u64 due_us;			/* 0 until the pause before the step is chosen */
	__u32 sent;
	__u32 pending;
	bool stopped;
	__u32 error;			/* the one that ended it */
	__u32 doubts;			/* adds that failed, but may have begun */
	__u32 timeouts;
	__u64 bytes;
	__u64 *found;			/* by each add; there are label.index of them */
	char *memory;
};

void borrower_start(struct port *port, const union endpoint *to, const struct label *label,
		    __u64 cookie, __u32 gap_us)
{
	struct borrower *borrower = calloc(1, sizeof(*borrower));

	if (!borrower)
		err(1, "calloc");
	*borrower = (struct borrower){ *to, *label, cookie, gap_us };
	borrower->memory = malloc(label->longest + sizeof(__u64) + 2 * GUARD_BYTES);
	if (!borrower->memory)
		err(1, "malloc");
	/* The error queue then holds only completions. A lost datagram stops the rounds. */
	endpoint_option(port->fd, SOL_RDG, RDG_CONFIRM, 0);
	endpoint_option(port->fd, SOL_RDG, RDG_RECVERR, 0);
	port->borrower = borrower;
}

void borrower_stop(struct port *port)
{
	if (port->borrower)
		port->borrower->stopped = true;
}

/* Fills in what the present step asks for, and makes the memory ready. */
static void borrower_prepare(struct borrower *borrower, struct rdg_transfer_request *request)
{
	char *memory = borrower->memory + GUARD_BYTES;
	struct range range;

	switch (borrower->step) {
	case STEP_GREET:
		request->op = RDG_TRANSFER_READ;
		request->length = sizeof(__u64);
		request->address = (uintptr_t)memory;
		return;
	case STEP_ADD:
		request->op = RDG_TRANSFER_ADD;
		request->value = 1;
		return;
	case STEP_SWAP:
		request->op = RDG_TRANSFER_SWAP;
		request->compare = borrower->label.index + 1;
		return;
	case STEP_WRITE:
		range = loan_range(&borrower->label, false);
		memcpy(memory, loan_pattern(&borrower->label, true), range.length);
		request->op = RDG_TRANSFER_WRITE;
		request->flags = 0;
		break;
	default:
		range = loan_range(&borrower->label, true);
		memset(borrower->memory, GUARD, range.length + 2 * GUARD_BYTES);
		request->op = RDG_TRANSFER_READ;
	}
	request->length = range.length;
	request->offset = sizeof(struct region) + range.offset;
	request->address = (uintptr_t)memory;
}

static void borrower_request(struct port *port, struct borrower *borrower)
{
	struct rdg_transfer_request request = {
		.flags = RDG_TRANSFER_SILENT,
		.cookie = borrower->cookie,
		.token = borrower->sent++,
	};

	borrower_prepare(borrower, &request);
	transfer_send(port->fd, &borrower->to, &request, &borrower->label,
		      request.flags ? 0 : sizeof(borrower->label));
	borrower->pending++;
}

/* Takes the next step if that is due, and returns when to come again. */
__u64 borrower_send(struct port *port, __u64 now_us)
{
	struct borrower *borrower = port->borrower;
	__u32 random, count;

	if (borrower->stopped || borrower->pending)
		return TRAFFIC_NEVER;
	/* Each step has a pause before it, so that each can be the first to meet a fault. */
	random = traffic_hash(borrower->label.stream, borrower->sent);
	if (!borrower->due_us)
		borrower->due_us = now_us + random % borrower->gap_us;
	if (borrower->due_us > now_us)
		return borrower->due_us;

	borrower->due_us = 0;
	count = borrower->step == STEP_ADD ? traffic_hash(random, 0) % MAX_ADDS + 1 : 1;
	while (count--)
		borrower_request(port, borrower);
	return TRAFFIC_NEVER;
}

static void borrower_check_read(struct borrower *borrower)
{
	struct range range = loan_range(&borrower->label, true);
	const char *memory = borrower->memory + GUARD_BYTES;
	char guard[GUARD_BYTES];

	memset(guard, GUARD, sizeof(guard));
	if (memcmp(memory, loan_pattern(&borrower->label, false) + range.offset, range.length))
		errx(1, "region %u: read %u, of %u bytes at %u, is corrupt", borrower->label.stream,
		     borrower->label.index, range.length, range.offset);
	if (memcmp(borrower->memory, guard, GUARD_BYTES) ||
	    memcmp(memory + range.length, guard, GUARD_BYTES))
		errx(1, "region %u: read %u went beyond its %u bytes", borrower->label.stream,
		     borrower->label.index, range.length);
	borrower->bytes += range.length;
}

static void borrower_succeed(struct borrower *borrower, __u64 value)
{
	struct label *label = &borrower->label;

	switch (borrower->step) {
	case STEP_GREET:
		borrower->step = label->longest ? STEP_WRITE : STEP_ADD;
		break;
	case STEP_ADD:
		borrower->found = traffic_resize(borrower->found, label->index, sizeof(value));
		borrower->found[label->index++] = value;
		break;
	case STEP_WRITE:
		borrower->bytes += loan_range(label, false).length;
		borrower->step = STEP_SWAP;
		break;
	case STEP_SWAP:
		/* With 0 the lender has yet to check. A swap that ran twice would stay there. */
		if (!value)
			break;
		if (value != ++label->index)
			errx(1, "region %u: a swap found %llu, not %u", label->stream, value,
			     label->index);
		borrower->step = STEP_READ;
		break;
	case STEP_READ:
		borrower_check_read(borrower);
		borrower->step = STEP_WRITE;
	}
}

static void borrower_fail(struct port *port, const struct rdg_completion *completion)
{
	struct borrower *borrower = port->borrower;

	if (borrower->step == STEP_ADD && completion->flags & RDG_COMPLETION_MAY_HAVE_BEGUN)
		borrower->doubts++;
	if (completion->error == ETIMEDOUT && port->deadline_ms && !borrower->label.longest) {
		borrower->timeouts++;
		return;
	}
	/* The greeting may have gone out on a link to the lender's previous module. */
	if (completion->error == ECONNRESET && borrower->step == STEP_GREET)
		return;
	borrower->error = borrower->error ?: completion->error;
	borrower->stopped = true;
}

void borrower_read_completions(struct port *port)
{
	struct borrower *borrower = port->borrower;
	union transfer_entry entry;
	int type;

	while ((type = transfer_take(port->fd, &entry))) {
		if (type != RDG_CMSG_COMPLETION || !borrower->pending ||
		    entry.completion.token >= borrower->sent)
			errx(1, "region %u: a completion was not expected", borrower->label.stream);
		borrower->pending--;
		if (entry.completion.error)
			borrower_fail(port, &entry.completion);
		else
			borrower_succeed(borrower, entry.completion.value);
	}
}

void borrower_print(const struct port *port, bool in_full)
{
	const struct borrower *borrower = port->borrower;
	bool first = true;
	__u32 i;

	if (!borrower)
		errx(2, "that socket borrows nothing");
	printf("{\"rounds\":%u,\"pending\":%u,\"error\":%u,", borrower->label.index,
	       borrower->pending, borrower->error);
	printf("\"doubts\":%u,\"timeouts\":%u,\"moved\":%llu,\"found\":[", borrower->doubts,
	       borrower->timeouts, borrower->bytes);
	for (i = 0; in_full && borrower->found && i < borrower->label.index; i++) {
		traffic_comma(&first);
		printf("%llu", borrower->found[i]);
	}
	printf("]}");
}
