// SPDX-License-Identifier: GPL-2.0
/* rdg info: choose, filter and repeat. */
#include <glob.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/show.h"
#include "snapshot/encode.h"
#include "snapshot/survey.h"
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
	bool all_namespaces;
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

/* Returns a bit for each topic that has lost rows. */
static unsigned int filter(struct snapshot *snapshot, const struct request *request)
{
	size_t connections = 0, sockets = 0;
	unsigned int filtered = 0;

	for_each(connection, &snapshot->connections) {
		if (wants_connection(request, connection)) {
			snapshot->connections.at[connections++] = *connection;
			continue;
		}
		filtered |= 1 << CONNECTIONS | !!connection->history.count << HISTORY |
			    !!connection->moves.count << MOVES;
		connection_free(connection);
	}
	for_each(socket, &snapshot->sockets) {
		if (wants_socket(request, socket))
			snapshot->sockets.at[sockets++] = *socket;
		else if (is_shown(snapshot, socket))
			filtered |= 1 << SOCKETS;
	}
	snapshot->connections.count = connections;
	snapshot->sockets.count = sockets;
	return filtered;
}

static struct snapshots take(const struct request *request)
{
	unsigned int what = topic_needs[request->topic];
	struct snapshots all = {};
	int fd;

	if (request->file) {
		snapshot_read(append(&all), request->file);
		if (!all.at->loaded)
			die("%s: rdg was not loaded on that host", all.at->file);
		return all;
	}
	/* An open socket would stop rmmod for as long as we watch. */
	fd = socket_open();
	if (request->all_namespaces)
		all = snapshot_query_all(fd, what);
	else
		snapshot_query(append(&all), fd, what);
	close(fd);
	for_each(snapshot, &all)
		survey_holders(snapshot);
	return all;
}

static void show_topic(enum topic topic, const struct snapshot *now,
		       const struct snapshot *before, bool alone, unsigned int filtered)
{
	filtered &= 1 << topic;
	if (topic == CONNECTIONS)
		show_connections(now, before, filtered);
	else if (topic == HISTORY)
		show_history(now, filtered);
	else if (topic == MOVES)
		show_moves(now, filtered);
	else if (topic == SOCKETS)
		show_sockets(now, filtered);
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

static void show_namespace(const struct request *request, struct snapshot *now,
			   const struct snapshot *before)
{
	unsigned int filtered = filter(now, request);

	if (request->topic != EVERYTHING) {
		show_topic(request->topic, now, before, true, filtered);
		return;
	}
	for (enum topic topic = 0; topic < EVERYTHING; topic++) {
		/* Counters are the whole host's, so no filter fits them. */
		if (topic == COUNTERS && (request->by_peer || request->port))
			continue;
		if (topic == MOVES && !has_moves(now))
			continue;
		putchar('\n');
		show_topic(topic, now, before, false, filtered);
	}
}

/* As "lsns" has it, and with its name if "ip netns" has given it one. */
static const char *namespace_text(__u64 inode)
{
	const char *words = text("%llu", inode);
	glob_t names = {};
	struct stat file;

	glob("/run/netns/*", 0, NULL, &names);
	for (size_t i = 0; i < names.gl_pathc; i++)
		if (!stat(names.gl_pathv[i], &file) && file.st_ino == inode)
			words = text("%s (%s)", words, escaped(basename(names.gl_pathv[i])));
	globfree(&names);
	return words;
}

static const struct snapshot *find_earlier(const struct snapshots *before,
					   const struct snapshot *now)
{
	for_each(snapshot, before)
		if (same_instance(snapshot, now) && snapshot->module.netns == now->module.netns)
			return snapshot;
	return NULL;
}

static void show(const struct request *request, const struct snapshots *now,
		 const struct snapshots *before)
{
	const struct rdg_info_module *module = &now->at->module;
	size_t unused = 0;

	if (request->topic == EVERYTHING)
		printf("rdg %s, protocol %s, instance %016llx, loaded %s\n",
		       escaped(module->version),
		       versions_text(module->protocol_min, module->protocol_max),
		       module->instance, ago_text(module->uptime_ms));
	for_each(snapshot, now) {
		bool own = snapshot == now->at;

		if (!own && request->topic != COUNTERS &&
		    !snapshot->connections.count && !snapshot->sockets.count) {
			unused++;
			continue;
		}
		if (request->all_namespaces)
			printf("%sNetwork namespace %s%s:\n",
			       own && request->topic != EVERYTHING ? "" : "\n",
			       namespace_text(snapshot->module.netns), own ? ", this one" : "");
		show_namespace(request, snapshot, find_earlier(before, snapshot));
	}
	if (unused)
		printf("\nThere is nothing in %s.\n", count_text(unused, "other namespace"));
}

static json_object *encode(const struct request *request, const struct snapshots *all)
{
	unsigned int what = topic_needs[request->topic];
	json_object *root, *array;

	for_each(snapshot, all)
		filter(snapshot, request);
	if (!request->all_namespaces)
		return encode_info(all->at, what);
	root = new_object();
	array = put_array(root, "namespaces");
	for_each(snapshot, all)
		push(array, encode_info(snapshot, what));
	return root;
}

static void free_all(struct snapshots *all)
{
	for_each(snapshot, all)
		snapshot_free(snapshot);
	free(all->at);
}

static void report(const struct request *request)
{
	struct snapshots before = {};

	for (__u64 round = 1; ; round++) {
		struct snapshots now = take(request);

		if (request->json) {
			print_json(encode(request, &now), request->watch);
		} else {
			if (request->watch && isatty(STDOUT_FILENO))
				fputs("\033[H\033[J", stdout);
			else if (round > 1)
				putchar('\n');
			show(request, &now, &before);
		}
		free_all(&before);
		before = now;
		text_release();
		if (!request->watch || round == request->count || fflush(stdout))
			break;
		poll(NULL, 0, request->interval_ms);
	}
	free_all(&before);
}

static int info_run(int argc, char **argv)
{
	struct request request = { .topic = EVERYTHING, .interval_ms = 1000 };
	union endpoint peer;
	int option;

	while ((option = next_option(argc, argv))) {
		if (option == 'j') {
			request.json = true;
		} else if (option == 'A') {
			request.all_namespaces = true;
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
	if (request.file && request.all_namespaces)
		usage_error("a file has only one namespace");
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
		{ 'A', "all-namespaces", NULL, "show every network namespace" },
		{ 'j', "json", NULL, "print JSON; with --watch, a line each time" },
		{ 'w', "watch", NULL, "repeat, with rates" },
		{ 'i', "interval", "SECONDS", "watch at this pace (1)" },
		{ 'c', "count", "COUNT", "watch this many times" },
		{ 'f', "file", "FILE", "show a snapshot instead of this host" },
	},
	.run = info_run,
};
