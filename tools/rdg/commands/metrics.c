// SPDX-License-Identifier: GPL-2.0
/* rdg metrics: Prometheus's text format. */
#include <stdio.h>
#include <string.h>

#include "commands/commands.h"
#include "snapshot/fields.h"
#include "snapshot/paths.h"
#include "util/socket.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/* A connection, a path or a socket. */
struct series {
	const void *record;
	const char *labels;
	bool no_link;
};

struct series_list {
	struct series *at;
	size_t count;
};

/* After escaped(), only @special characters are left to guard. */
static const char *guarded(const char *raw, const char *special)
{
	const char *safe = escaped(raw);
	char *copy = text("%s%s", safe, safe), *end = copy;

	for (; *safe; safe++) {
		if (strchr(special, *safe))
			*end++ = '\\';
		*end++ = *safe;
	}
	*end = '\0';
	return copy;
}

static const char *label(const char *raw)
{
	return guarded(raw, "\\\"");
}

/* The same link-local address can be in use on several interfaces. */
static const char *address_label(const __u8 *ip, __u32 scope_id)
{
	return scope_id ? text("%s%%%u", ip_text(ip), scope_id) : ip_text(ip);
}

static void declare(const char *name, bool counter, const char *help)
{
	printf("# HELP %s %s\n# TYPE %s %s\n", name, guarded(help, "\\"), name,
	       counter ? "counter" : "gauge");
}

static void print_field(const char *prefix, const struct field *fields,
			const struct field *field, const struct series_list *list)
{
	const char *name = text("%s%s", prefix, field->name);
	size_t stem = strlen(name) - strlen("_ms");
	int places = !strcmp(name + stem, "_ms") ? 3 : !strcmp(name + stem, "_us") ? 6 : 0;

	if (places)
		name = text("%.*s_seconds", (int)stem, name);
	if (field->kind == FIELD_TOTAL)
		name = text("%s_total", name);
	declare(name, field->kind == FIELD_TOTAL, field->metric);

	for_each(series, list) {
		__u64 value = field_get(field, series->record);

		if (!field_known(fields, field, series->record) ||
		    (field->of_link && series->no_link) || (field->measured && !value))
			continue;
		if (!places)
			printf("%s{%s} %llu\n", name, series->labels, value);
		else if (value != RDG_NEVER)
			printf("%s{%s} %.*f\n", name, series->labels, places,
			       value / (places == 3 ? 1e3 : 1e6));
	}
}

static void print_fields(const char *prefix, const struct field *fields,
			 const struct series_list *list)
{
	for (const struct field *field = fields; field->name; field++)
		if (field->metric && list->count)
			print_field(prefix, fields, field, list);
}

static bool is_up(const struct connection *connection)
{
	return connection->info.state == RDG_STATE_UP;
}

static bool is_unreachable(const struct connection *connection)
{
	return connection->info.flags & RDG_CONN_UNREACHABLE;
}

static bool is_black_hole(const struct connection *connection)
{
	return connection->info.flags & RDG_CONN_BLACK_HOLE;
}

static bool is_stalled(const struct connection *connection)
{
	return connection->stalls.count;
}

static bool is_on_tcp(const struct connection *connection)
{
	return is_up(connection) && connection->info.flags & RDG_CONN_TCP;
}

static bool is_on_fallback(const struct connection *connection)
{
	return is_up(connection) && connection->info.flags & RDG_CONN_FALLBACK;
}

static bool has_keys(const struct connection *connection)
{
	return connection->info.link_flags & RDG_LINK_KEYS;
}

static void print_condition(const char *name, const char *help,
			    bool (*holds)(const struct connection *connection),
			    const struct series_list *list)
{
	if (list->count)
		declare(name, false, help);
	for_each(series, list)
		printf("%s{%s} %d\n", name, series->labels, holds(series->record));
}

/* A path that has not been tried is neither good nor bad, so it has no sample. */
static void print_health(const struct series_list *paths)
{
	if (paths->count)
		declare("rdg_path_good", false, "Whether the peer answered its latest try");
	for_each(series, paths) {
		const struct rdg_info_path *path = series->record;

		if (path->health == RDG_PATH_GOOD || path_is_down(path))
			printf("rdg_path_good{%s} %d\n", series->labels, !path_is_down(path));
	}
}

static const char *path_labels(const char *connection, const struct rdg_path_name *name)
{
	return text("%s,transport=\"%s\",path_local=\"%s\",path_peer=\"%s\"", connection,
		    name_of(&transport_names, name->transport), ip_text(name->local),
		    ip_text(name->peer));
}

static void print_paths(const struct series_list *connections)
{
	struct series_list list = {};

	for_each(series, connections) {
		const struct connection *connection = series->record;

		if (!has_choice(connection))
			continue;
		for_each(path, &connection->paths) {
			*append(&list) = (struct series){
				.record = path,
				.labels = path_labels(series->labels, &path->name),
			};
		}
	}
	print_health(&list);
	print_fields("rdg_path_", path_fields, &list);
	free(list.at);
}

static void print_last_moves(const struct series_list *connections)
{
	const char *name = "rdg_connection_last_move_seconds";
	bool declared = false;

	for_each(series, connections) {
		const struct rdg_info_move *move = last_move(series->record);

		if (!move || move->age_ms == RDG_NEVER)
			continue;
		if (!declared)
			declare(name, false, "Time since the latest change of path");
		declared = true;
		printf("%s{%s,cause=\"%s\"} %.3f\n", name, series->labels,
		       name_of(&cause_names, move_cause(move)->cause), move->age_ms / 1e3);
	}
}

/* The connections of an older module or file have none of these. */
static void print_path_use(const struct series_list *connections)
{
	struct series_list list = {};

	for_each(series, connections)
		if (((const struct connection *)series->record)->knows_paths)
			*append(&list) = *series;
	print_condition("rdg_connection_tcp", "Whether a link is up over TCP",
			is_on_tcp, &list);
	print_condition("rdg_connection_fallback",
			"Whether a link is up on another path than the best",
			is_on_fallback, &list);
	print_last_moves(&list);
	print_paths(&list);
	free(list.at);
}

/* An older module or file lacks the member, and that does not mean "no". */
static void print_key_use(const struct series_list *connections)
{
	struct series_list list = {};

	for_each(series, connections)
		if (member_known(connection_fields, "link_flags", series->record))
			*append(&list) = *series;
	print_condition("rdg_connection_has_keys",
			"Whether a link is up that moves transfers by RDMA READ and WRITE",
			has_keys, &list);
	free(list.at);
}

static void print_connections(const struct snapshot *snapshot)
{
	struct series_list list = {};

	for_each(connection, &snapshot->connections) {
		const struct rdg_info_connection *info = &connection->info;

		*append(&list) = (struct series){
			.record = connection,
			.no_link = !is_up(connection),
			.labels = text("local=\"%s\",peer=\"%s\",lane=\"%u\"",
				       address_label(info->local, info->scope_id),
				       ip_text(info->peer), info->lane),
		};
	}
	print_condition("rdg_connection_up", "Whether a link is up", is_up, &list);
	print_condition("rdg_connection_unreachable",
			"Whether a link has been wanted for unreachable_ms",
			is_unreachable, &list);
	print_condition("rdg_connection_black_hole",
			"Whether the path drops large packets", is_black_hole,
			&list);
	print_condition("rdg_connection_stalled",
			"Whether datagrams wait for a port at the peer",
			is_stalled, &list);
	print_fields("rdg_connection_", connection_fields, &list);
	print_path_use(&list);
	print_key_use(&list);
	free(list.at);
}

static void print_sockets(const struct snapshot *snapshot)
{
	struct series_list list = {};

	for_each(socket, &snapshot->sockets) {
		if (!(socket->flags & RDG_SOCK_BOUND))
			continue;
		*append(&list) = (struct series){
			.record = socket,
			.labels = text("local=\"%s\",port=\"%u\",command=\"%s\"",
				       address_label(socket->local, socket->scope_id),
				       socket->port, label(socket->command)),
		};
	}
	print_fields("rdg_socket_", socket_fields, &list);
	free(list.at);
}

static void print_module(const struct snapshot *snapshot)
{
	declare("rdg_module_info", false, "The module's version");
	printf("rdg_module_info{version=\"%s\"} 1\n",
	       label(snapshot->module.version));
	declare("rdg_uptime_seconds", false, "Time since the module was loaded");
	printf("rdg_uptime_seconds %.3f\n", snapshot->module.uptime_ms / 1e3);

	for_each(counter, &snapshot->counters) {
		const char *name = text("rdg_%s_total", counter->name);

		if (name[strspn(name, NAME_CHARACTERS)])
			continue;
		declare(name, true, *counter->meaning ? counter->meaning :
			"A counter of a later release");
		printf("%s %llu\n", name, counter->value);
	}
}

static int metrics_run(int argc, char **argv)
{
	struct snapshot snapshot = {};

	next_option(argc, argv);
	expect_operands(argc, 0, 1);
	if (optind < argc)
		snapshot_read(&snapshot, argv[optind]);
	else if (module_loaded())
		snapshot_query(&snapshot, socket_open(), RDG_INFO_ALL);

	declare("rdg_loaded", false, "Whether the module is loaded");
	printf("rdg_loaded %d\n", snapshot.loaded);
	if (snapshot.loaded)
		print_module(&snapshot);
	print_connections(&snapshot);
	print_sockets(&snapshot);
	snapshot_free(&snapshot);
	return EXIT_OK;
}

const struct command metrics_command = {
	.name = "metrics",
	.operands = "[FILE]",
	.summary = "print metrics for Prometheus",
	.description =
		"Print the counters, connections, paths and bound sockets of this host, or of a\n"
		"snapshot, for node_exporter's textfile collector. Without the module, the only\n"
		"metric is \"rdg_loaded 0\".",
	.run = metrics_run,
};
