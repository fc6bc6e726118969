// SPDX-License-Identifier: GPL-2.0
/* rdg diff: what changed on a host between two snapshots. */
#include <stdio.h>
#include <string.h>

#include "commands/commands.h"
#include "snapshot/fields.h"
#include "snapshot/network.h"
#include "snapshot/paths.h"

#define NOT_KNOWN "not known"

/* A heading that is printed only once something comes under it. */
static const char *pending_heading;
static bool changed;

static void heading(const char *title)
{
	pending_heading = title;
}

static __printf(1, 2) void change(const char *format, ...)
{
	va_list args;

	if (pending_heading)
		printf("\n%s\n", pending_heading);
	pending_heading = NULL;
	changed = true;
	va_start(args, format);
	printf("  %s\n", vtext(format, args));
	va_end(args);
}

static void diff_total(const char *name, __u64 old, __u64 new)
{
	if (old != new)
		change("%-24s %llu -> %llu (%s)", name, old, new, new > old ?
		       text("+%llu", new - old) : "started again");
}

static void diff_level(const char *name, __u64 old, __u64 new)
{
	if (old != new)
		change("%-24s %llu -> %llu", name, old, new);
}

/* @compare gets those that both have. The rest have no difference to show. */
static void diff_values(const struct values *before, const struct values *after,
			void (*compare)(const char *name, __u64 old, __u64 new))
{
	for_each(new, after) {
		const struct value *old = values_find(before, new->name);

		if (old)
			compare(escaped(new->name), old->value, new->value);
		else
			change("%-24s %s -> %llu", escaped(new->name), NOT_KNOWN,
			       new->value);
	}
	for_each(old, before)
		if (!values_find(after, old->name))
			change("%-24s %llu -> %s", escaped(old->name), old->value,
			       NOT_KNOWN);
}

/* Ages and measurements are left out: they always change. */
static void diff_record(const struct field *fields, const void *old,
			const void *new)
{
	for (const struct field *field = fields; field->name; field++) {
		bool had = field_known(fields, field, old);
		bool has = field_known(fields, field, new);

		if (field->kind == FIELD_AGE || field->measured)
			continue;
		if (had == has &&
		    !memcmp(field_at(field, old), field_at(field, new), field->size))
			continue;
		if (had && has && field->kind == FIELD_TOTAL)
			diff_total(field->name, field_get(field, old),
				   field_get(field, new));
		else
			change("%-24s %s -> %s", field->name,
			       had ? field_text(field, old) : NOT_KNOWN,
			       has ? field_text(field, new) : NOT_KNOWN);
	}
}

static void show_new_totals(const struct field *fields, const void *new)
{
	for (const struct field *field = fields; field->name; field++)
		if (field->kind == FIELD_TOTAL && field_known(fields, field, new))
			diff_total(field->name, 0, field_get(field, new));
}

static bool has_drop(const struct connection *connection, __u32 link_id)
{
	for_each(drop, &connection->history)
		if (drop->link_id == link_id)
			return true;
	return false;
}

static void diff_paths(const struct connection *old, const struct connection *new)
{
	if (old && !old->knows_paths)
		old = NULL;
	if (!new->knows_paths || !(has_choice(new) || (old && has_choice(old))))
		return;
	for_each(path, &new->paths) {
		const struct rdg_info_path *was = old ? find_path(old, &path->name) : NULL;
		const char *name = path_text(&path->name);

		if (!was)
			change("%spath %s: %s", old ? "new " : "", name, health_text(new, path));
		else if (was->health != path->health)
			change("path %s: was %s, now %s", name,
			       name_of(&health_names, was->health), health_text(new, path));
		if (was && was->hold_ms != path->hold_ms)
			change("path %s: hold %s -> %s", name, duration_text(was->hold_ms),
			       duration_text(path->hold_ms));
	}
	if (old)
		for_each(path, &old->paths)
			if (!find_path(new, &path->name))
				change("path %s is gone", path_text(&path->name));
}

/* Moves have no ids, but the total tells how many of the latest are new. */
static void diff_moves(const struct connection *old, const struct connection *new)
{
	__u64 fresh = new->info.moves;
	size_t left = new->moves.count;

	if (old && old->knows_paths && old->info.moves <= fresh)
		fresh -= old->info.moves;
	for_each(move, &new->moves)
		if (left-- <= fresh)
			change("moved %s %s", ago_text(move->age_ms), move_text(move));
}

static void diff_connection(const struct connection *old,
			    const struct connection *new)
{
	heading(text("Connection %s", connection_text(&new->info)));
	if (old) {
		diff_record(connection_fields, &old->info, &new->info);
	} else {
		change("new, and %s", name_of(&state_names, new->info.state));
		show_new_totals(connection_fields, &new->info);
	}
	for_each(drop, &new->history)
		if (drop->cause.cause != RDG_CAUSE_BETTER_PATH &&
		    (!old || !has_drop(old, drop->link_id)))
			change("a link dropped %s: %s", ago_text(drop->age_ms),
			       fault_text(&drop->cause));
	diff_moves(old, new);
	diff_paths(old, new);
	for_each(stall, &new->stalls)
		change("port %u is %s, with %s waiting", stall->port,
		       name_of(&stall_names, stall->reason),
		       bytes_text(stall->queued_bytes));
	if (old && old->stalls.count && !new->stalls.count)
		change("no port holds it up any more");
}

/* Nothing in the module survives a reload, whatever its addresses. */
static const struct connection *find_connection(const struct snapshot *in,
						const struct snapshot *from,
						const struct connection *like)
{
	if (!same_instance(in, from))
		return NULL;
	return snapshot_connection(in, like->info.local, like->info.peer,
				   like->info.lane);
}

static void diff_connections(const struct snapshot *before,
			     const struct snapshot *after)
{
	heading("Connections that are gone");
	for_each(old, &before->connections)
		if (!find_connection(after, before, old))
			change("%s", connection_text(&old->info));
	for_each(new, &after->connections)
		diff_connection(find_connection(before, after, new), new);
}

static int compare_inodes(const void *left, const void *right)
{
	const struct rdg_info_socket *a = left, *b = right;

	return compare_numbers(a->inode, b->inode);
}

static const struct rdg_info_socket *find_socket(const struct snapshot *in,
						 const struct snapshot *from,
						 const struct rdg_info_socket *like)
{
	if (!same_instance(in, from))
		return NULL;
	return search(&in->sockets, like, compare_inodes);
}

static const char *socket_text(const struct snapshot *snapshot,
			       const struct rdg_info_socket *socket)
{
	return text("%s of %s", ip_port_text(socket->local, socket->port),
		    process_text(snapshot, socket));
}

/* Unbound sockets, like the one that took the snapshot, can do nothing. */
static void show_missing_sockets(const struct snapshot *from,
				 const struct snapshot *in, const char *verb)
{
	for_each(socket, &from->sockets)
		if (socket->flags & RDG_SOCK_BOUND && !find_socket(in, from, socket))
			change("%s %s", verb, socket_text(from, socket));
}

static void diff_sockets(struct snapshot *before, struct snapshot *after)
{
	sort(&before->sockets, compare_inodes);
	sort(&after->sockets, compare_inodes);

	heading("Sockets");
	show_missing_sockets(before, after, "closed");
	show_missing_sockets(after, before, "opened");
	for_each(new, &after->sockets) {
		const struct rdg_info_socket *old = find_socket(before, after, new);

		heading(text("Socket %s", socket_text(after, new)));
		if (old)
			diff_record(socket_fields, old, new);
	}
}

static void show_missing_addresses(const struct interface *from, const struct snapshot *in,
				   const char *verb)
{
	for_each(address, &from->addresses) {
		const struct interface *other = interface_with(in, address->ip);

		if (!other || strcmp(other->name, from->name))
			change("%s %s", verb, ip_text(address->ip));
	}
}

static void diff_interfaces(const struct snapshot *before, const struct snapshot *after)
{
	if (!before->knows_interfaces || !after->knows_interfaces)
		return;
	heading("Interfaces that are gone");
	for_each(old, &before->interfaces)
		if (!interface_named(after, old->name))
			change("%s", escaped(old->name));
	for_each(new, &after->interfaces) {
		const struct interface *old = interface_named(before, new->name);

		heading(text("Interface %s", escaped(new->name)));
		if (old) {
			diff_record(interface_fields, old, new);
			show_missing_addresses(old, after, "lost");
		} else {
			change("new, and %s", escaped(new->state));
		}
		show_missing_addresses(new, before, "gained");
	}
}

static void diff_ports(const struct snapshot *before, const struct snapshot *after)
{
	heading("RDMA ports that are gone");
	for_each(old, &before->ports)
		if (!snapshot_port(after, old->device, old->port))
			change("%s/%u", escaped(old->device), old->port);
	for_each(new, &after->ports) {
		const struct port *old = snapshot_port(before, new->device, new->port);

		heading(text("RDMA port %s/%u", escaped(new->device), new->port));
		if (!old) {
			change("new, and %s", escaped(new->state));
			continue;
		}
		diff_record(port_fields, old, new);
		diff_values(&old->counters, &new->counters, diff_total);
		heading(text("The whole device of RDMA port %s/%u",
			     escaped(new->device), new->port));
		diff_values(&old->device_counters, &new->device_counters, diff_total);
	}
}

static void diff_module(const struct snapshot *before, const struct snapshot *after)
{
	heading("Module");
	if (before->loaded != after->loaded) {
		change("rdg was %s in between", after->loaded ? "loaded" : "unloaded");
	} else if (after->loaded && !same_instance(before, after)) {
		change("rdg was reloaded or the host restarted %s; counts start from zero",
		       ago_text(after->module.uptime_ms));
		diff_record(module_fields, &before->module, &after->module);
	}
	if (strcmp(before->host.kernel, after->host.kernel))
		change("%-24s %s -> %s", "kernel", escaped(before->host.kernel),
		       escaped(after->host.kernel));
}

static void diff_settings(const struct snapshot *before, const struct snapshot *after)
{
	heading("Settings");
	/* There are none without the module, or in another network namespace. */
	if (before->settings.count && after->settings.count)
		diff_values(&before->settings, &after->settings, diff_level);
	if (member_known(host_fields, "rails", &before->host) &&
	    member_known(host_fields, "rails", &after->host) &&
	    strcmp(before->host.rails, after->host.rails))
		change("%-24s \"%s\" -> \"%s\"", "rails", escaped(before->host.rails),
		       escaped(after->host.rails));
}

static void diff_counters(const struct snapshot *before, const struct snapshot *after)
{
	heading("Counters");
	if (same_instance(before, after)) {
		diff_values(&before->counters, &after->counters, diff_total);
		return;
	}
	/* Every counter was zero when the module was loaded. */
	for_each(new, &after->counters)
		diff_total(escaped(new->name), 0, new->value);
}

static void diff(struct snapshot *before, struct snapshot *after)
{
	printf("%s, from %s to %s (%s)\n", escaped(after->host.name),
	       escaped(before->host.time), escaped(after->host.time),
	       duration_text(llabs(elapsed_ms(before, after))));
	if (!order_is_certain(before, after))
		puts("Nothing but the host's clock tells which of the two is the earlier.");
	diff_module(before, after);
	diff_settings(before, after);
	diff_counters(before, after);
	diff_connections(before, after);
	diff_sockets(before, after);
	diff_interfaces(before, after);
	diff_ports(before, after);
	if (!changed)
		puts("Nothing changed.");
}

static int diff_run(int argc, char **argv)
{
	struct snapshot before = {}, after = {};

	next_option(argc, argv);
	expect_operands(argc, 2, 2);
	snapshot_read(&before, argv[optind]);
	snapshot_read(&after, argv[optind + 1]);
	if (!same_host(&before, &after))
		die("%s and %s are of different hosts; \"rdg why\" pairs those",
		    before.file, after.file);
	if (order_is_certain(&before, &after) && elapsed_ms(&before, &after) < 0)
		die("%s was taken after %s; give the earlier one first",
		    before.file, after.file);
	diff(&before, &after);
	snapshot_free(&before);
	snapshot_free(&after);
	return EXIT_OK;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "BEFORE AFTER",
	.summary = "show what changed between two snapshots of a host",
	.description =
		"Compare two files from \"rdg snapshot\"; \"-\" is standard input. After a reload,\n"
		"counts are taken from zero.",
	.run = diff_run,
};
