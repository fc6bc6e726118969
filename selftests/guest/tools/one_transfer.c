// SPDX-License-Identifier: GPL-2.0
/*
 * Asks for one transfer, for tests in which the peer has no proper region. Its memory is an odd
 * range of the letter o, between guards of the letter g that fill up its pages.
 */
#include <err.h>
#include <poll.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/transfer_calls.h"

#define OFFSET	1001
#define LENGTH	5000

static alignas(4096) char memory[8192];

static const char *const ops[] = {
	[RDG_TRANSFER_READ] = "read",
	[RDG_TRANSFER_WRITE] = "write",
	[RDG_TRANSFER_ADD] = "add",
	[RDG_TRANSFER_SWAP] = "swap",
};

static int explain(int status)
{
	puts("usage: one_transfer read|write|add|swap ADDRESS PEER PORT\n"
	     "Prints a line of JSON once the transfer and its datagram have ended.\n"
	     "When its input ends, it prints its memory as runs of equal letters.");
	return status;
}

static void await_outcome(int fd)
{
	struct pollfd wanted = { .fd = fd };
	struct rdg_completion completion = {};
	struct rdg_report report = {};
	union transfer_entry entry;

	while (!completion.token || !report.count) {
		int type = transfer_take(fd, &entry);

		if (type == RDG_CMSG_COMPLETION)
			completion = entry.completion;
		else if (type == RDG_CMSG_REPORT)
			report = entry.report;
		else if (poll(&wanted, 1, -1) < 0)
			err(1, "poll");
	}
	printf("{\"transfer\":%u,\"may_have_begun\":%d,\"datagram\":%u,\"may_have_arrived\":%d}\n",
	       completion.error, !!(completion.flags & RDG_COMPLETION_MAY_HAVE_BEGUN), report.error,
	       !!(report.flags & RDG_REPORT_MAY_HAVE_ARRIVED));
}

static void print_memory(void)
{
	size_t start = 0, i;

	for (i = 1; i <= sizeof(memory); i++) {
		if (i < sizeof(memory) && memory[i] == memory[start])
			continue;
		printf("%s%zu%c", start ? " " : "", i - start, memory[start]);
		start = i;
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct rdg_transfer_request request = { .op = RDG_TRANSFER_READ, .cookie = 1, .token = 1 };
	union endpoint local, peer;
	int fd;

	if (argc != 5)
		return explain(argc == 2 && !strcmp(argv[1], "--help") ? 0 : 2);
	while (strcmp(ops[request.op], argv[1]))
		if (++request.op > RDG_TRANSFER_SWAP)
			return explain(2);
	if (request.op <= RDG_TRANSFER_WRITE) {
		request.address = (uintptr_t)memory + OFFSET;
		request.length = LENGTH;
	}
	memset(memory, 'g', sizeof(memory));
	memset(memory + OFFSET, 'o', LENGTH);

	setlinebuf(stdout);
	local = endpoint_parse(argv[2], "0");
	peer = endpoint_parse(argv[3], argv[4]);
	fd = endpoint_bind(&local);
	endpoint_option(fd, SOL_RDG, RDG_CONFIRM, 1);
	transfer_send(fd, &peer, &request, argv[1], strlen(argv[1]));
	await_outcome(fd);
	while (getchar() != EOF)
		;
	print_memory();
	return 0;
}
