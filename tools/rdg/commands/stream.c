// SPDX-License-Identifier: GPL-2.0
/* rdg send and rdg recv: a stream of datagrams that ends with an empty one. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/obstacle.h"
#include "util/socket.h"

/* How long a sender waits before it looks for the reason. */
#define PATIENCE_MS 3000

struct sender {
	union endpoint peer;
	int fd;
	bool warned;
	bool delivered;
};

static char buffer[RDG_MAX_DATAGRAM];

/* A failure leaves a hole in the stream, so it ends the program. */
static void sender_read_reports(struct sender *sender)
{
	struct rdg_report report;
	bool failed = false;

	while (socket_report(sender->fd, &report)) {
		if (report.kind == RDG_REPORT_DELIVERED) {
			sender->delivered = true;
			continue;
		}
		socket_cancel_all(sender->fd);
		failed = true;
		complain("%s to %s: %s", report.count == 1 ?
			 text("datagram %llu", report.first) :
			 text("datagrams %llu to %llu", report.first, report.last),
			 endpoint_text(&sender->peer), report_text(&report));
	}
	if (failed)
		exit(EXIT_FAULT);
}

static void sender_explain_wait(struct sender *sender)
{
	const char *obstacle = socket_obstacle(sender->fd);

	if (obstacle && !sender->warned)
		complain("still trying to reach %s: %s",
			 endpoint_text(&sender->peer), obstacle);
	sender->warned = obstacle;
	text_release();
}

/* Wait a while for @events on @fd, or for a report. True if @fd is ready. */
static bool sender_wait(struct sender *sender, int fd, short events)
{
	struct pollfd fds[] = {
		{ .fd = fd, .events = events },
		{ .fd = sender->fd },
	};
	int ready = poll(fds, ARRAY_SIZE(fds), PATIENCE_MS);

	if (ready < 0)
		die("poll: %m");
	if (!ready)
		sender_explain_wait(sender);
	if (fds[1].revents)
		sender_read_reports(sender);
	return fds[0].revents;
}

static size_t sender_read(struct sender *sender, size_t size)
{
	ssize_t length;

	while (!sender_wait(sender, STDIN_FILENO, POLLIN))
		;
	length = read(STDIN_FILENO, buffer, size);
	if (length < 0)
		die("cannot read standard input: %m");
	return length;
}

static void sender_send(struct sender *sender, size_t length)
{
	while (send(sender->fd, buffer, length, MSG_DONTWAIT) < 0) {
		int error = errno;

		if (error == EAGAIN) {
			sender_wait(sender, sender->fd, POLLOUT);
			continue;
		}
		/* The error may be an earlier datagram's. */
		sender_read_reports(sender);
		errno = error;
		socket_send_failed(&sender->peer);
	}
}

static int send_run(int argc, char **argv)
{
	int option, lane = 0, deadline_ms = 0;
	struct sender sender = {};
	size_t length, size = 65536;
	const char *from = NULL;

	while ((option = next_option(argc, argv))) {
		if (option == 's')
			size = parse_number(optarg, "--size", 1, sizeof(buffer));
		else if (option == 'd')
			deadline_ms = parse_seconds(optarg, "--deadline");
		else if (option == 'f')
			from = optarg;
		else if (option == 'l')
			lane = parse_number(optarg, "--lane", 0, 255);
	}
	expect_operands(argc, 1, 1);
	sender.peer = endpoint_parse(argv[optind], PORT_REQUIRED);
	sender.fd = socket_connect(&sender.peer, from, lane);
	if (deadline_ms)
		socket_set(sender.fd, RDG_DEADLINE, deadline_ms);

	while ((length = sender_read(&sender, size)))
		sender_send(&sender, length);

	/* Delivery is in order, so one confirmation covers the whole stream. */
	socket_set(sender.fd, RDG_CONFIRM, 1);
	sender_send(&sender, 0);
	while (!sender.delivered)
		sender_wait(&sender, -1, 0);
	return EXIT_OK;
}

const struct command send_command = {
	.name = "send",
	.operands = "ADDRESS:PORT",
	.summary = "send standard input to a port",
	.description =
		"Send standard input as datagrams, then an empty one, and wait until the peer\n"
		"has them all. Exits with 1 as soon as one fails.",
	.options = {
		{ 's', "size", "BYTES", "the largest datagram (65536)" },
		{ 'd', "deadline", "SECONDS", "give up on a datagram after this long (never)" },
		{ 'f', "from", "ADDRESS[:PORT]", "the local address (by the routing table)" },
		{ 'l', "lane", "LANE", "the lane, from 0 to 255 (0)" },
	},
	.run = send_run,
};

static int recv_run(int argc, char **argv)
{
	bool keep_going = false;
	union endpoint local;
	ssize_t length;
	int fd;

	while (next_option(argc, argv))
		keep_going = true;
	expect_operands(argc, 1, 1);
	local = endpoint_parse(argv[optind], PORT_REQUIRED);
	fd = socket_bind(&local);
	fprintf(stderr, "listening on %s\n", endpoint_text(&local));

	setvbuf(stdout, NULL, _IONBF, 0);
	do {
		length = recv(fd, buffer, sizeof(buffer), 0);
		if (length < 0)
			die("cannot receive: %m");
		if (fwrite(buffer, 1, length, stdout) != (size_t)length)
			die("cannot write to standard output: %m");
	} while (length || keep_going);
	return EXIT_OK;
}

const struct command recv_command = {
	.name = "recv",
	.operands = "ADDRESS:PORT",
	.summary = "copy what reaches a port to standard output",
	.description =
		"Bind to a local ADDRESS and PORT, and copy datagrams to standard output until\n"
		"an empty one arrives. Port 0 picks a free port.",
	.options = {
		{ 'k', "keep-going", NULL, "do not stop at an empty datagram" },
	},
	.run = recv_run,
};
