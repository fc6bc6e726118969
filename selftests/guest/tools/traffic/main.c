// SPDX-License-Identifier: GPL-2.0
/* Send and check streams of datagrams, and transfers, as lib/traffic.py directs. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "traffic.h"

#define MAX_PORTS	8192
#define MAX_WORDS	12

static struct port ports[MAX_PORTS];
static unsigned int port_count;
static int control_fd;
/* When the present wait for a datagram began, and the longest one that has ended. */
static __u64 waiting_since_us, longest_wait_us;

static __u64 clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static void end_wait(void)
{
	__u64 now = clock_us();

	if (now - waiting_since_us > longest_wait_us)
		longest_wait_us = now - waiting_since_us;
	waiting_since_us = now;
}

static __u32 decimal(const char *word)
{
	char *end;
	__u32 value = strtoul(word, &end, 10);

	if (*end)
		errx(2, "%s is not a number", word);
	return value;
}

static struct port *port_at(const char *word)
{
	if (decimal(word) >= port_count || ports[decimal(word)].fd < 0)
		errx(2, "there is no socket %s", word);
	return &ports[decimal(word)];
}

static void do_bind(char **words)
{
	struct port *port = &ports[port_count];

	if (port_count == MAX_PORTS)
		errx(2, "too many sockets");
	port->local = endpoint_parse(words[0], words[1]);
	/* Set up before it is bound, for a peer may be sending already. */
	port->fd = endpoint_socket();
	if (decimal(words[2]))
		endpoint_option(port->fd, SOL_SOCKET, SO_RCVBUFFORCE,
				decimal(words[2]));
	port->deadline_ms = decimal(words[3]);
	endpoint_option(port->fd, SOL_RDG, RDG_DEADLINE, port->deadline_ms);
	endpoint_option(port->fd, SOL_RDG, RDG_CONFIRM, 1);
	if (bind(port->fd, &port->local.any, endpoint_length(&port->local)))
		err(1, "bind to %s", endpoint_text(&port->local));
	printf("%u", port_count++);
}

static void do_send(char **words)
{
	union endpoint to = endpoint_parse(words[1], words[2]);
	struct label label = {
		decimal(words[3]), 0, decimal(words[4]), decimal(words[5]),
	};
	struct pace pace = {
		decimal(words[6]), decimal(words[7]), decimal(words[8]),
		decimal(words[9]),
	};

	if (label.shortest > label.longest || !pace.fewest ||
	    pace.fewest > pace.most)
		errx(2, "a range is empty");
	stream_start(port_at(words[0]), &to, &label, &pace);
}

static void do_lend(char **words)
{
	printf("%llu", loan_start(port_at(words[0]), decimal(words[1]), decimal(words[2])));
}

static void do_revoke(char **words)
{
	printf("%llu", loan_revoke(port_at(words[0]), decimal(words[1])));
}

static void do_borrow(char **words)
{
	struct label label = { .stream = decimal(words[3]), .longest = decimal(words[4]) };
	union endpoint to = endpoint_parse(words[1], words[2]);

	if (!decimal(words[6]))
		errx(2, "a borrower needs a gap");
	borrower_start(port_at(words[0]), &to, &label, strtoull(words[5], NULL, 10),
		       decimal(words[6]));
}

static void do_borrowed(char **words)
{
	borrower_print(port_at(words[0]), decimal(words[1]));
}

static void do_pause(char **words)
{
	port_at(words[0])->paused = decimal(words[1]);
}

static void do_watch(char **words)
{
	struct port *port = port_at(words[0]);

	endpoint_option(port->fd, SOL_RDG, RDG_PEER_EVENTS, 1);
	port->watching = true;
}

static void do_events(char **words)
{
	struct port *port = port_at(words[0]);

	streams_read_reports(port);
	printf("%u", port->peer_events);
}

static void do_stall(char **words)
{
	end_wait();
	printf("%llu", longest_wait_us);
	longest_wait_us = 0;
}

/* Its streams end here, and the ledger keeps their last account. */
static void do_close(char **words)
{
	struct port *port = port_at(words[0]);
	int unresolved;

	streams_stop(port);
	streams_read_reports(port);
	if (ioctl(port->fd, SIOCOUTQ, &unresolved) || close(port->fd))
		err(1, "closing %s", endpoint_text(&port->local));
	port->fd = -1;
	printf("%d", unresolved);
}

static void do_stop(char **words)
{
	unsigned int i;

	for (i = 0; i < port_count; i++) {
		streams_stop(&ports[i]);
		borrower_stop(&ports[i]);
	}
}

/* Whatever was acknowledged is then in the ledger, and no more will be. */
static void do_shut(char **words)
{
	struct port *port;

	for (port = ports; port < ports + port_count; port++) {
		if (port->fd < 0)
			continue;
		if (shutdown(port->fd, SHUT_RD))
			err(1, "shutdown");
		while (arrivals_read(port))
			;
		port->paused = true;
	}
}

static void do_ledger(char **words)
{
	unsigned int i;
	bool first;

	printf("{\"sent\":[");
	for (i = 0, first = true; i < port_count; i++)
		streams_print(&ports[i], &first);
	printf("],\"received\":[");
	for (i = 0, first = true; i < port_count; i++)
		arrivals_print(&ports[i], &first);
	printf("]}");
}

static void print_counter(const void *record, void *first)
{
	const struct rdg_info_counter *counter = record;

	traffic_comma(first);
	printf("\"%s\":%llu", counter->name, counter->value);
}

static void do_counters(char **words)
{
	bool first = true;

	printf("{");
	endpoint_info(control_fd, RDG_INFO_COUNTERS, RDG_INFO_TYPE_COUNTER,
		      print_counter, &first);
	printf("}");
}

struct link_listing {
	const struct rdg_info_connection *conn;
	bool first;
};

static void print_address(const char *name, const __u8 *address)
{
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)address))
		inet_ntop(AF_INET, address + 12, text, sizeof(text));
	else
		inet_ntop(AF_INET6, address, text, sizeof(text));
	printf("\"%s\":\"%s\",", name, text);
}

/* A connection's record comes before those of its paths. */
static void print_link(const void *record, void *context)
{
	const struct rdg_info_path *path = record;
	struct link_listing *listing = context;

	if (path->header.type == RDG_INFO_TYPE_CONNECTION)
		listing->conn = record;
	if (path->header.type != RDG_INFO_TYPE_PATH || !(path->flags & RDG_PATH_CURRENT) ||
	    listing->conn->state != RDG_STATE_UP)
		return;
	traffic_comma(&listing->first);
	printf("{");
	print_address("to", listing->conn->peer);
	print_address("local", path->name.local);
	printf("\"transport\":\"%s\",\"silent\":%d}",
	       path->name.transport == RDG_TRANSPORT_TCP ? "tcp" : "rdma",
	       path->health == RDG_PATH_SILENT);
}

static void do_links(char **words)
{
	struct link_listing listing = { .first = true };

	printf("[");
	endpoint_info(control_fd, RDG_INFO_CONNECTIONS, 0, print_link, &listing);
	printf("]");
}

static void do_reset(char **words)
{
	struct rdg_reset_request request = { .size = sizeof(request) };
	union endpoint peer = endpoint_parse(words[0], "0");
	int dropped;

	if (peer.any.sa_family == AF_INET) {
		memset(request.peer + 10, 0xff, 2);
		memcpy(request.peer + 12, &peer.v4.sin_addr, 4);
	} else {
		memcpy(request.peer, &peer.v6.sin6_addr, 16);
	}
	dropped = ioctl(control_fd, RDG_IOC_RESET, &request);
	if (dropped < 0 && errno != ENOENT)
		err(1, "RDG_IOC_RESET");
	printf("%d", dropped < 0 ? 0 : dropped);
}

static const struct command {
	const char *name;
	int words;
	void (*run)(char **words);
	const char *help;
} commands[] = {
	{ "bind", 4, do_bind, "ADDRESS PORT RCVBUF DEADLINE: answers SOCKET" },
	{ "send", 10, do_send,
	  "SOCKET ADDRESS PORT ID SHORTEST LONGEST COUNT FEWEST MOST GAP_US" },
	{ "lend", 3, do_lend, "SOCKET ID SIZE: answers COOKIE; a SIZE of 0 makes a counter" },
	{ "revoke", 2, do_revoke, "SOCKET ID: answers the last value of the region's word" },
	{ "borrow", 7, do_borrow, "SOCKET ADDRESS PORT ID SIZE COOKIE GAP_US" },
	{ "borrowed", 2, do_borrowed, "SOCKET 1|0: its account, with what its adds found or not" },
	{ "pause", 2, do_pause, "SOCKET 1|0: stop reading, or go on" },
	{ "watch", 1, do_watch, "SOCKET: ask for peer events" },
	{ "events", 1, do_events, "SOCKET: answers how many it has had" },
	{ "stall", 0, do_stall,
	  "the most microseconds without a datagram since the last stall command" },
	{ "close", 1, do_close, "SOCKET: answers how many bytes are orphaned" },
	{ "stop", 0, do_stop, "end every stream and borrower" },
	{ "shut", 0, do_shut, "refuse new datagrams, and read the rest" },
	{ "ledger", 0, do_ledger, "what was sent, reported and received" },
	{ "counters", 0, do_counters, "the module's counters" },
	{ "links", 0, do_links, "the path of each connection that is up" },
	{ "reset", 1, do_reset, "ADDRESS: answers how many links dropped" },
	{}
};

static void run_command(char *line)
{
	const struct command *command;
	char *words[MAX_WORDS];
	int count = 0;

	while (line && count < MAX_WORDS)
		words[count++] = strsep(&line, " ");
	for (command = commands; command->name; command++)
		if (!strcmp(command->name, words[0]) &&
		    command->words == count - 1)
			break;
	if (!command->name)
		errx(2, "no command is %s with %d words", words[0], count - 1);
	printf("[");
	command->run(words + 1);
	printf("]\n");
}

static void read_commands(void)
{
	static char buffer[65536];
	static size_t used;
	char *line, *end;
	ssize_t length;

	length = read(STDIN_FILENO, buffer + used, sizeof(buffer) - used);
	if (length <= 0)
		exit(!!length);
	used += length;
	for (line = buffer; (end = memchr(line, '\n', used)); line = end + 1) {
		*end = '\0';
		used -= end + 1 - line;
		run_command(line);
	}
	memmove(buffer, line, used);
	fflush(stdout);
}

static void serve(struct port *port, short events)
{
	int turn = 64;

	if (events & POLLERR && port->borrower)
		borrower_read_completions(port);
	else if (events & POLLERR)
		streams_read_reports(port);
	if (events & POLLOUT)
		streams_unblock(port);
	if (!(events & POLLIN) || !arrivals_read(port))
		return;
	end_wait();
	while (--turn && arrivals_read(port))
		;
}

/* Only a stream's own silence sets a timeout, so a lost wake-up is a hang. */
static void step(void)
{
	__u64 now = clock_us(), soonest = TRAFFIC_NEVER, due;
	static struct pollfd fds[MAX_PORTS + 1];
	struct timespec timeout = {};
	unsigned int i;
	bool blocked;

	for (i = 0; i < port_count; i++) {
		due = streams_send(&ports[i], now, &blocked);
		if (ports[i].borrower)
			due = borrower_send(&ports[i], now);
		if (due < soonest)
			soonest = due;
		fds[i].fd = ports[i].fd;
		fds[i].events = (ports[i].paused ? 0 : POLLIN) |
				(blocked ? POLLOUT : 0);
		if (!fds[i].events && !streams_await_reports(&ports[i]))
			fds[i].fd = -1;
	}
	fds[i].fd = STDIN_FILENO;
	fds[i].events = POLLIN;
	if (soonest > now) {
		timeout.tv_sec = (soonest - now) / 1000000;
		timeout.tv_nsec = (soonest - now) % 1000000 * 1000;
	}
	if (ppoll(fds, port_count + 1,
		  soonest == TRAFFIC_NEVER ? NULL : &timeout, NULL) < 0)
		err(1, "ppoll");

	for (i = 0; i < port_count; i++)
		serve(&ports[i], fds[i].revents);
	if (fds[i].revents)
		read_commands();
}

int main(int argc, char **argv)
{
	struct rlimit files = { MAX_PORTS + 16, MAX_PORTS + 16 };
	const struct command *command;

	if (argc > 1) {
		puts("usage: traffic <COMMANDS\n"
		     "Answers each line with a JSON array, until the input ends.\n"
		     "Fails at the first wrong datagram, report or transfer.");
		for (command = commands; command->name; command++)
			printf("  %-9s%s\n", command->name, command->help);
		return strcmp(argv[1], "--help") ? 2 : 0;
	}
	if (setrlimit(RLIMIT_NOFILE, &files))
		err(1, "setrlimit");
	control_fd = endpoint_socket();
	waiting_since_us = clock_us();
	for (;;)
		step();
}
