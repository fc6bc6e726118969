// SPDX-License-Identifier: GPL-2.0
/*
 * A reader that keeps stalling, and a writer that only free space can wake: it
 * asks for no confirmations and has no timeout.
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/endpoint.h"

/* Each buffer holds one datagram, so one refusal also stops the writer. */
#define BUFFER		4096

struct datagram {
	__u32 index;
	char filler[BUFFER];
};

struct search {
	__u16 port;
	bool stalled;
};

static void find_waiter(const void *record, void *context)
{
	const struct rdg_info_socket *sock = record;
	struct search *search = context;

	if (sock->port == search->port && sock->waiters && sock->recv_datagrams)
		search->stalled = true;
}

static void await_stall(int fd, const union endpoint *local)
{
	struct search search = { .port = ntohs(local->v4.sin_port) };
	struct pollfd readable = { .fd = fd, .events = POLLIN };

	if (poll(&readable, 1, -1) < 0)
		err(1, "poll");
	for (;;) {
		endpoint_info(fd, RDG_INFO_SOCKETS, RDG_INFO_TYPE_SOCKET,
			      find_waiter, &search);
		if (search.stalled)
			return;
		/* No event tells a reader that it has turned a sender away. */
		usleep(3000);
	}
}

static void drain(int fd, __u32 *index)
{
	struct datagram datagram;
	ssize_t length;

	while ((length = recv(fd, &datagram, sizeof(datagram),
			      MSG_DONTWAIT | MSG_TRUNC)) >= 0) {
		if (length != sizeof(datagram) || datagram.index != *index)
			errx(1, "expected %u, and got %zd bytes of %u", *index,
			     length, datagram.index);
		++*index;
	}
	if (errno != EAGAIN)
		err(1, "recv");
}

static void run_reader(int fd, const union endpoint *local)
{
	__u32 index = 0;
	char line[32];
	int stalls;

	endpoint_option(fd, SOL_SOCKET, SO_RCVBUF, BUFFER);
	puts("listening");
	while (fgets(line, sizeof(line), stdin)) {
		await_stall(fd, local);
		for (stalls = atoi(line); stalls > 0; stalls--) {
			drain(fd, &index);
			await_stall(fd, local);
		}
		printf("stalled after %u\n", index);
	}
}

static void run_writer(int fd, const union endpoint *peer, bool polling)
{
	struct pollfd writable = { .fd = fd, .events = POLLOUT };
	struct datagram datagram = {};
	bool woken = false;

	endpoint_option(fd, SOL_SOCKET, SO_SNDBUF, sizeof(datagram));
	if (connect(fd, &peer->any, endpoint_length(peer)))
		err(1, "connect");
	printf("writing as %d\n", getpid());
	for (;;) {
		if (send(fd, &datagram, sizeof(datagram),
			 polling ? MSG_DONTWAIT : 0) >= 0) {
			datagram.index++;
			woken = false;
			continue;
		}
		if (errno == ECONNREFUSED)
			break;
		if (errno != EAGAIN || !polling)
			err(1, "send");
		if (woken)
			errx(1, "poll gave %#x, but there is no room for %u",
			     writable.revents, datagram.index);
		if (poll(&writable, 1, -1) < 0)
			err(1, "poll");
		woken = true;
	}
	printf("refused after %u\n", datagram.index);
}

int main(int argc, char **argv)
{
	union endpoint local, peer;

	setlinebuf(stdout);
	if (argc == 4 && !strcmp(argv[1], "read")) {
		local = endpoint_parse(argv[2], argv[3]);
		run_reader(endpoint_bind(&local), &local);
		return 0;
	}
	if (argc == 5 &&
	    (!strcmp(argv[1], "block") || !strcmp(argv[1], "poll"))) {
		local = endpoint_parse(argv[2], "0");
		peer = endpoint_parse(argv[3], argv[4]);
		run_writer(endpoint_bind(&local), &peer, *argv[1] == 'p');
		return 0;
	}
	puts("usage: wakeup read ADDRESS PORT\n"
	     "         for each number read, drain that many stalls\n"
	     "       wakeup block|poll ADDRESS PEER PORT\n"
	     "         send until the reader has closed");
	return argc == 2 && !strcmp(argv[1], "--help") ? 0 : 2;
}
