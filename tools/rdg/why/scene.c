// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/param.h>

#include "why/scene.h"

static struct machine *find_machine(struct scene *scene,
				    const struct snapshot *snapshot)
{
	for_each(machine, &scene->machines)
		for (struct moment *old = machine->latest; old; old = old->earlier)
			if (same_host(&old->snapshot, snapshot))
				return machine;
	return append(&scene->machines);
}

static void insert_moment(struct machine *machine, struct moment *moment)
{
	struct moment **at = &machine->latest;

	while (*at && elapsed_ms(&(*at)->snapshot, &moment->snapshot) < 0)
		at = &(*at)->earlier;
	moment->earlier = *at;
	*at = moment;
}

static void finish_machine(struct machine *machine)
{
	machine->name = escaped(machine->latest->snapshot.host.name);
	for (struct moment *at = machine->latest; at; at = at->earlier) {
		at->machine = machine;
		machine->earliest = at;
		if (at->earlier)
			at->earlier->lag_ms = at->lag_ms +
				MAX(elapsed_ms(&at->earlier->snapshot, &at->snapshot), 0);
	}
}

/* The order of the files must not show in the result. */
static int compare_moments(const void *left, const void *right)
{
	const struct snapshot *a = &((const struct moment *)left)->snapshot;
	const struct snapshot *b = &((const struct moment *)right)->snapshot;

	return strcmp(a->host.name, b->host.name) ?:
	       strcmp(a->host.time, b->host.time) ?: strcmp(a->file, b->file);
}

static void arrange_machines(struct scene *scene)
{
	sort(&scene->moments, compare_moments);
	for_each(moment, &scene->moments)
		insert_moment(find_machine(scene, &moment->snapshot), moment);
	for_each(machine, &scene->machines)
		finish_machine(machine);
	for_each(a, &scene->machines)
		for_each(b, &scene->machines)
			a->name_is_shared |= a != b && !strcmp(a->name, b->name);
}

/* The lower address is end 0. */
static int side_of(const struct view *view)
{
	return memcmp(view->info->local, view->info->peer, IP_SIZE) > 0;
}

static const __u8 *address_of(const struct view *view, int side)
{
	return side == side_of(view) ? view->info->local : view->info->peer;
}

/* Every machine has its own 127.0.0.1. */
static uintptr_t realm_of(const struct view *view)
{
	return view->info->flags & RDG_CONN_LOCAL ?
	       (uintptr_t)view->moment->machine : 0;
}

static int compare_pairs(const struct view *a, const struct view *b)
{
	return memcmp(address_of(a, 0), address_of(b, 0), IP_SIZE) ?:
	       memcmp(address_of(a, 1), address_of(b, 1), IP_SIZE) ?:
	       a->info->lane - b->info->lane ?:
	       compare_numbers(realm_of(a), realm_of(b));
}

static bool has_lost_address(const struct view *view)
{
	return !snapshot_has_address(&view->moment->machine->latest->snapshot, view->info->local);
}

/* If several machines have had an address, one that still has it comes first. */
static int compare_views(const void *left, const void *right)
{
	const struct view *a = left, *b = right;

	return compare_pairs(a, b) ?: side_of(a) - side_of(b) ?:
	       has_lost_address(a) - has_lost_address(b) ?:
	       compare_numbers((uintptr_t)a->moment->machine, (uintptr_t)b->moment->machine) ?:
	       compare_numbers(a->moment->lag_ms, b->moment->lag_ms);
}

static const struct machine *find_owner(const struct scene *scene, const __u8 *ip)
{
	for_each(machine, &scene->machines)
		if (snapshot_has_address(&machine->latest->snapshot, ip))
			return machine;
	for_each(moment, &scene->moments)
		if (snapshot_has_address(&moment->snapshot, ip))
			return moment->machine;
	return NULL;
}

static void finish_end(const struct scene *scene, struct pair *pair, int side)
{
	struct end *end = &pair->ends[side];

	end->pair = pair;
	end->other = &pair->ends[!side];
	if (end->views.count)
		end->machine = end->views.at->moment->machine;
	else if (pair->local)
		end->machine = end->other->views.at->moment->machine;
	else
		end->machine = find_owner(scene, end->ip);

	if (end->machine && *end->machine->name && !end->machine->name_is_shared)
		end->name = end->machine->name;
	else
		end->name = ip_text(end->ip);
}

/* Once the views are sorted, each end's are a slice of them. */
static void arrange_pairs(struct scene *scene)
{
	struct pair *pair = NULL;

	sort(&scene->views, compare_views);
	for_each(view, &scene->views) {
		struct end *end;

		if (!pair || compare_pairs(view - 1, view)) {
			pair = append(&scene->pairs);
			pair->lane = view->info->lane;
			pair->local = realm_of(view);
			pair->ends[0].ip = address_of(view, 0);
			pair->ends[1].ip = address_of(view, 1);
		}
		end = &pair->ends[side_of(view)];
		if (!end->views.count)
			end->views.at = view;
		if (view->moment->machine == end->views.at->moment->machine)
			end->views.count++;
		else if (!end->former && has_lost_address(view))
			end->former = view;
	}
	for_each(each, &scene->pairs) {
		finish_end(scene, each, 0);
		finish_end(scene, each, 1);
	}
}

void scene_arrange(struct scene *scene)
{
	arrange_machines(scene);
	for_each(moment, &scene->moments) {
		for_each(connection, &moment->snapshot.connections) {
			struct view *view = append(&scene->views);

			view->moment = moment;
			view->connection = connection;
			view->info = &connection->info;
		}
	}
	arrange_pairs(scene);
}

const char *end_text(const struct end *end)
{
	const char *address = ip_text(end->ip);

	return strcmp(end->name, address) ? text("%s (%s)", end->name, address)
					  : address;
}

const char *pair_text(const struct pair *pair, bool with_lane)
{
	return text("%s and %s%s", end_text(&pair->ends[0]),
		    end_text(&pair->ends[1]),
		    with_lane && pair->lane ? text(" on lane %u", pair->lane) : "");
}

const char *machine_key(const struct machine *machine)
{
	return text("%p", machine);
}

const char *end_host_key(const struct end *end)
{
	return end->machine ? machine_key(end->machine) : ip_text(end->ip);
}

const char *pair_key(const struct pair *pair)
{
	const char *a = end_host_key(&pair->ends[0]), *b = end_host_key(&pair->ends[1]);

	return strcmp(a, b) < 0 ? text("%s %s", a, b) : text("%s %s", b, a);
}

bool same_end_host(const struct end *a, const struct end *b)
{
	return a->machine == b->machine && (a->machine || ip_equal(a->ip, b->ip));
}

const char *moment_text(const struct moment *moment)
{
	return moment->snapshot.file ?: "this host";
}

const struct view *end_view(const struct end *end)
{
	return end->views.at;
}

const struct snapshot *end_snapshot(const struct end *end)
{
	return end->machine ? &end->machine->latest->snapshot : NULL;
}

__u64 moment_age(const struct moment *moment, __u64 age_ms)
{
	return age_ms == RDG_NEVER ? RDG_NEVER : age_ms + moment->lag_ms;
}
