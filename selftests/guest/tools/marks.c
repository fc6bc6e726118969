// SPDX-License-Identifier: GPL-2.0
/*
 * usage: marks send FROM TO | marks receive AT
 *
 * The two ends of a load that leaves a receiver many marks: the sender keeps a
 * datagram stuck on each lane, so that its floor cannot pass them.
 *
 * Each end prints "done" when it is ready, and after each line "FIRST COUNT"
 * of its input. The receiver closes its ports and binds those instead; the
 * sender sends to them on every lane, and waits for the acks.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/ends.h"

#define LANES		32
#define MAX_PORTS	500
#define FULL_PORT	4000
#define FULL_LEN	(16 * KIB)
#define USER		1000

static bool next_ports(int *first, int *count)
{
	char line[32], *rest;

	dprintf(STDOUT_FILENO, "done\n");
	if (!fgets(line, sizeof(line), stdin))
		return false;
	*first = strtol(line, &rest, 10);
	*count = atoi(rest);
	if (*count > MAX_PORTS)
		give_up("too many ports");
	return true;
}

static void receive_at(const char *host)
{
	struct end ends[MAX_PORTS];
	int first, count, bound = 0;

	become(USER);
	set_option(bound_end(AF_RDG, place(host, FULL_PORT)), SOL_SOCKET,
		   SO_RCVBUF, FULL_LEN / 4);
	while (next_ports(&first, &count)) {
		while (bound)
			close_end(ends[--bound]);
		for (; bound < count; bound++)
			ends[bound] = bound_end(AF_RDG, place(host, first + bound));
	}
}

static void send_from(const char *host, struct end full)
{
	struct end ends[LANES];
	int first, count;

	for (int lane = 0; lane < LANES; lane++) {
		ends[lane] = bound_end(AF_RDG, place(host, 0));
		set_option(ends[lane], SOL_RDG, RDG_LANE, lane);
	}
	send_one(ends[0], full, 0, FULL_LEN);
	wait_resolved(ends[0]);
	for (int lane = 0; lane < LANES; lane++)
		send_one(ends[lane], full, 0, FULL_LEN);

	while (next_ports(&first, &count)) {
		for (int lane = 0; lane < LANES; lane++)
			for (int port = first; port < first + count; port++)
				send_one(ends[lane], with_port(full, port), 0, 1);
		for (int lane = 0; lane < LANES; lane++)
			WAIT_UNTIL(unresolved_bytes(ends[lane]) == FULL_LEN);
	}
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "receive"))
		receive_at(argv[2]);
	else if (argc == 4 && !strcmp(argv[1], "send"))
		send_from(argv[2], place(argv[3], FULL_PORT));
	else
		give_up("usage: marks send FROM TO | marks receive AT");
	return 0;
}
