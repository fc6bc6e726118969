// SPDX-License-Identifier: GPL-2.0
/* rdg info: choose, filter and repeat. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/show.h"
#include "snapshot/encode.h"
#include "util/names.h"
#include "util/socket.h"

enum topic { CONNECTIONS, HISTORY, MOVES, SOCKETS, COUNTERS, EVERYTHING };

static const char *const topic_names[] = {
	[CONNECTIONS]	= "connections",
	[HISTORY]	= "history",
	[MOVES]		= "moves",
	[SOCKETS]	= "sockets",
	[COUNTERS]	= "counters",
};

static const unsigned int topic_needs[] = {
	[CONNECTIONS]	= RDG_INFO_CONNECTIONS,
	[HISTORY]	= RDG_INFO_CONNECTIONS,
	[MOVES]		= RDG_INFO_CONNECTIONS,
	[SOCKETS]	= RDG_INFO_SOCKETS,
	[COUNTERS]	= RDG_INFO_COUNTERS,
	[EVERYTHING]	= RDG_INFO_ALL,
};

struct request {
	enum topic topic;
	const char *file;
	bool json;
	bool watch;
	int interval_ms;
	__u64 count;
	bool by_peer;
	__u8 peer[IP_SIZE];
	unsigned int port;
};

/* Connections carry all ports, so they match those that they had trouble with. */
static bool wants_connection(const struct request *request,
			     const struct connection *connection)
{
	const struct rdg_info_connection *info = &connection->info;

	if (request->by_peer && !ip_equal(info->peer, request->peer))
		return false;
	for_each(stall, &connection->stalls)
		if (stall->port == request->port)
			return true;
	return !request->port || info->unbound_sent_port == request->port ||
	       info->unbound_received_port == request->port;
}

static bool wants_socket(const struct request *request,
			 const struct rdg_info_socket *socket)
{
	if (request->by_peer && !ip_equal(socket->peer, request->peer))
		return false;
	return !request->port || socket->port == request->port ||
	       socket->peer_port == request->port;
}

static void filter(struct snapshot *snapshot, const struct request *request)
{
	size_t connections = 0, sockets = 0;

	for_each(connection, &snapshot->connections) {
		if (wants_connection(request, connection))
			snapshot->connections.at[connections++] = *connection;
		else
			connection_free(connection);
	}
	for_each(socket, &snapshot->sockets)
		if (wants_socket(request, socket))
			snapshot->sockets.at[sockets++] = *socket;
	snapshot->connections.count = connections;
	snapshot->sockets.count = sockets;
}

static void take(struct snapshot *snapshot, const struct request *request)
{
	if (request->file) {
		snapshot_read(snapshot, request->file);
		if (!snapshot->loaded)
			die("%s: rdg was not loaded on that host", snapshot->file);
	} else {
		/* An open socket would stop rmmod for as long as we watch. */
		int fd = socket_open();

		snapshot_query(snapshot, fd, topic_needs[request->topic]);
		close(fd);
	}
	filter(snapshot, request);
}

static void show_topic(enum topic topic, const struct snapshot *now,
		       const struct snapshot *before, bool alone)
{
	if (topic == CONNECTIONS)
		show_connections(now, before);
	else if (topic == HISTORY)
		show_history(now);
	else if (topic == MOVES)
		show_moves(now);
	else if (topic == SOCKETS)
		show_sockets(now);
	else
		show_counters(now, before, alone);
}

static bool has_moves(const struct snapshot *snapshot)
{
	for_each(connection, &snapshot->connections)
		if (connection->moves.count)
			return true;
	return false;
}

static void show(const struct request *request, const struct snapshot *now,
		 const struct snapshot *before)
{
	const struct rdg_info_module *module = &now->module;

	if (request->topic != EVERYTHING) {
		show_topic(request->topic, now, before, true);
		return;
	}
	printf("rdg %s, protocol %s, instance %016llx, loaded %s\n",
	       escaped(module->version),
	       versions_text(module->protocol_min, module->protocol_max),
	       module->instance, ago_text(module->uptime_ms));
	for (enum topic topic = 0; topic < EVERYTHING; topic++) {
		/* Counters are the whole host's, so no filter fits them. */
		if (topic == COUNTERS && (request->by_peer || request->port))
			continue;
		if (topic == MOVES && !has_moves(now))
			continue;
		putchar('\n');
		show_topic(topic, now, before, false);
	}
}

static void report(const struct request *request)
{
	struct snapshot before = {};

	for (__u64 round = 1; ; round++) {
		struct snapshot now = {};

		take(&now, request);
		if (request->json) {
			print_json(encode_info(&now, topic_needs[request->topic]),
				   request->watch);
		} else {
			if (request->watch && isatty(STDOUT_FILENO))
				fputs("\033[H\033[J", stdout);
			else if (round > 1)
				putchar('\n');
			show(request, &now,
			     same_instance(&before, &now) ? &before : NULL);
		}
		snapshot_free(&before);
		before = now;
		text_release();
		if (!request->watch || round == request->count || fflush(stdout))
			break;
		poll(NULL, 0, request->interval_ms);
	}
	snapshot_free(&before);
}

static int info_run(int argc, char **argv)
{
	struct request request = { .topic = EVERYTHING, .interval_ms = 1000 };
	union endpoint peer;
	int option;

	while ((option = next_option(argc, argv))) {
		if (option == 'j') {
			request.json = true;
		} else if (option == 'f') {
			request.file = optarg;
		} else if (option == 'p') {
			peer = endpoint_parse(optarg, PORT_FORBIDDEN);
			endpoint_ip(&peer, request.peer);
			request.by_peer = true;
		} else if (option == 'P') {
			request.port = parse_number(optarg, "--port", 1, 65535);
		} else if (option == 'i') {
			request.interval_ms = parse_seconds(optarg, "--interval");
		} else if (option == 'c') {
			request.count = parse_number(optarg, "--count", 1,
						     UINT32_MAX);
		}
		request.watch |= option == 'w' || option == 'i' || option == 'c';
	}
	expect_operands(argc, 0, 1);
	if (optind < argc)
		request.topic = parse_keyword(argv[optind], "table", topic_names,
					      ARRAY_SIZE(topic_names));
	if (request.topic == COUNTERS && (request.by_peer || request.port))
		usage_error("counters are the whole host's, and have no peer or port");
	if (request.file && request.watch)
		usage_error("a file cannot be watched");
	report(&request);
	return EXIT_OK;
}

const struct command info_command = {
	.name = "info",
	.operands = "[connections|history|moves|sockets|counters]",
	.summary = "show connections, paths, dropped links, sockets and counters",
	.description =
		"Show one table, or all of them without the counters that are zero.",
	.options = {
		{ 'p', "peer", "ADDRESS", "only what is connected to ADDRESS" },
		{ 'P', "port", "PORT", "only its sockets, and connections it held up" },
		{ 'j', "json", NULL, "print JSON; with --watch, a line each time" },
		{ 'w', "watch", NULL, "repeat, with rates" },
		{ 'i', "interval", "SECONDS", "watch at this pace (1)" },
		{ 'c', "count", "COUNT", "watch this many times" },
		{ 'f', "file", "FILE", "show a snapshot instead of this host" },
	},
	.run = info_run,
};
