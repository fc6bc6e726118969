// SPDX-License-Identifier: GPL-2.0
/* rdg ping: the peer's module answers datagrams to port 0. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/obstacle.h"
#include "util/socket.h"

struct ping {
	union endpoint peer;
	const char *from;
	int lane;
	int timeout_ms;
	int fd;
	int signals;
	bool interrupted;
	__u64 sent;
	__u64 answered;
	double min_ms, max_ms, total_ms;
};

/* Wait for @fd, unless it is -1, or for SIGINT. Returns the events of @fd. */
static int ping_wait(struct ping *ping, int fd, int timeout_ms)
{
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = ping->signals, .events = POLLIN },
	};

	if (poll(fds, ARRAY_SIZE(fds), timeout_ms) < 0)
		die("poll: %m");
	ping->interrupted = fds[1].revents;
	return fds[0].revents;
}

static void ping_answered(struct ping *ping, double ms)
{
	ping->min_ms = ping->answered++ ? MIN(ping->min_ms, ms) : ms;
	ping->max_ms = MAX(ping->max_ms, ms);
	ping->total_ms += ms;
	printf("answer from %s: seq=%llu time=%.3f ms\n",
	       endpoint_text(&ping->peer), ping->sent, ms);
}

static void ping_unanswered(struct ping *ping)
{
	struct rdg_report report;
	const char *reason;

	if (socket_report(ping->fd, &report))
		reason = report_text(&report);
	else
		reason = socket_obstacle(ping->fd);
	printf("no answer from %s: seq=%llu%s\n", endpoint_text(&ping->peer),
	       ping->sent, reason ? text(": %s", reason) : "");

	/* Answers are all alike, so a late one must not reach the next ping. */
	socket_cancel_all(ping->fd);
	close(ping->fd);
	ping->fd = -1;
}

static void ping_once(struct ping *ping)
{
	__u64 start;

	if (ping->fd < 0)
		ping->fd = socket_connect(&ping->peer, ping->from, ping->lane);
	start = now_ns();
	if (send(ping->fd, NULL, 0, 0) < 0)
		socket_send_failed(&ping->peer);
	ping->sent++;

	if (ping_wait(ping, ping->fd, ping->timeout_ms ?: -1) == POLLIN &&
	    recv(ping->fd, NULL, 0, MSG_DONTWAIT) >= 0)
		ping_answered(ping, (now_ns() - start) / 1e6);
	else
		ping_unanswered(ping);
	fflush(stdout);
	text_release();
}

static int catch_interrupt(void)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	if (fd < 0)
		die("signalfd: %m");
	return fd;
}

static int ping_run(int argc, char **argv)
{
	struct ping ping = { .timeout_ms = 10000, .fd = -1 };
	int option, interval_ms = 1000;
	__u64 count = 0;

	while ((option = next_option(argc, argv))) {
		if (option == 'c')
			count = parse_number(optarg, "--count", 1, UINT32_MAX);
		else if (option == 'i')
			interval_ms = parse_seconds(optarg, "--interval");
		else if (option == 'W')
			ping.timeout_ms = parse_seconds(optarg, "--timeout");
		else if (option == 'f')
			ping.from = optarg;
		else if (option == 'l')
			ping.lane = parse_number(optarg, "--lane", 0, 255);
	}
	expect_operands(argc, 1, 1);
	ping.peer = endpoint_parse(argv[optind], PORT_FORBIDDEN);
	ping.signals = catch_interrupt();

	do {
		ping_once(&ping);
		if (ping.sent == count)
			break;
		ping_wait(&ping, -1, interval_ms);
	} while (!ping.interrupted);

	printf("%llu sent, %llu answered", ping.sent, ping.answered);
	if (ping.answered)
		printf(", min/avg/max %.3f/%.3f/%.3f ms", ping.min_ms,
		       ping.total_ms / ping.answered, ping.max_ms);
	putchar('\n');
	return ping.answered && ping.answered >= count ? EXIT_OK : EXIT_FAULT;
}

const struct command ping_command = {
	.name = "ping",
	.operands = "ADDRESS",
	.summary = "check that a peer's module answers",
	.description =
		"Time round trips to the rdg module at ADDRESS. The first includes connecting.\n"
		"Exits with 1 if there was no answer, or fewer than --count.",
	.options = {
		{ 'c', "count", "COUNT", "stop after COUNT pings" },
		{ 'i', "interval", "SECONDS", "pause between pings (1)" },
		{ 'W', "timeout", "SECONDS", "wait for each answer (10; 0 is for ever)" },
		{ 'f', "from", "ADDRESS", "the local address (by the routing table)" },
		{ 'l', "lane", "LANE", "the lane, from 0 to 255 (0)" },
	},
	.run = ping_run,
};
