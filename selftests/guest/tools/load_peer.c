// SPDX-License-Identifier: GPL-2.0
/*
 * usage: load_peer flood | serve | sink COUNT
 *
 * The far side of loads that are too heavy for the puppet. It prints "ready"
 * once its sockets are bound, or its backlog is queued.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/info.h"
#include "common/load.h"

#define REQUESTS_PER_LOOK	64

static struct end own_port(int index)
{
	return bound_end(family(),
			 place(from_environment("FAR"), PEER_PORT + index));
}

static void announce(void)
{
	dprintf(STDOUT_FILENO, "ready\n");
}

/* Queue a backlog for the near guest. */
static void flood(void)
{
	send_backlog(own_port(0), place(from_environment("NEAR"), PEER_PORT));
	announce();
	pause();
}

/* Answer requests, and discard whatever is longer. */
static void serve(void)
{
	struct end end = own_port(0);
	long holdups = 0;

	set_timeout(end.fd, SO_RCVTIMEO, 0);
	announce();
	for (long count = 0; ; count++) {
		struct request request;
		union address from;
		socklen_t len = sizeof(from);

		if (MUST(recvfrom(end.fd, &request, sizeof(request), MSG_TRUNC,
				  &from.any, &len)) != sizeof(request))
			continue;
		if (count % REQUESTS_PER_LOOK == 0)
			holdups = counter("rx_grants") +
				  counter("rx_refused_full");
		request.holdups = holdups;
		MUST(sendto(end.fd, &request, sizeof(request), 0, &from.any,
			    len));
	}
}

/* Check the one datagram that each port gets from its like at the near guest. */
static void sink(int count)
{
	struct rlimit files = { count + 100, count + 100 };
	struct end ends[count];

	MUST(setrlimit(RLIMIT_NOFILE, &files));
	for (int i = 0; i < count; i++) {
		ends[i] = own_port(i);
		set_timeout(ends[i].fd, SO_RCVTIMEO, 0);
	}
	announce();
	for (int i = 0; i < count; i++)
		expect_one(ends[i], place(from_environment("NEAR"), PEER_PORT + i),
			   i, SPRAY_LEN);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "flood"))
		flood();
	else if (argc == 2 && !strcmp(argv[1], "serve"))
		serve();
	else if (argc == 3 && !strcmp(argv[1], "sink"))
		sink(atoi(argv[2]));
	else
		give_up("usage: load_peer flood | serve | sink COUNT");
	return 0;
}
