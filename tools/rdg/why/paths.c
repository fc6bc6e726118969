// SPDX-License-Identifier: GPL-2.0
/*
 * Findings about a connection that has several paths and a link on one of them.
 * attempts.c judges those that have no link.
 */
#include <string.h>

#include "snapshot/fields.h"
#include "snapshot/paths.h"
#include "why/finding.h"

/* A path's hold doubles from 4 s. This one has failed soon after two returns. */
#define FLAPPING_HOLD_MS 16000
/* A path that misses a probe gets more at once, and has missed several by then. */
#define SURELY_SILENT_MS 2000

/* The end's connection, if it had a link and a choice in the latest snapshot. */
static const struct view *working_view(const struct end *end)
{
	const struct view *view = end_view(end);

	if (view && view->moment == end->machine->latest &&
	    view->info->state == RDG_STATE_UP && has_choice(view->connection))
		return view;
	return NULL;
}

static void tell_path(struct finding *finding, const struct end *end,
		      const struct view *view, const struct rdg_info_path *path)
{
	evidence(finding, "%s's path %s: %s.", end->name, path_text(&path->name),
		 health_text(view->connection, path));
}

void paths_evidence(struct finding *finding, const struct end *end,
		    const struct view *view)
{
	for_each(path, &view->connection->paths)
		tell_path(finding, end, view, path);
}

/* The same path as the other end sees it, or NULL. */
static const struct rdg_info_path *mirror_of(const struct end *end,
					     const struct rdg_info_path *path)
{
	struct rdg_path_name name = { .transport = path->name.transport };
	const struct view *view = end_view(end->other);

	memcpy(name.local, path->name.peer, IP_SIZE);
	memcpy(name.peer, path->name.local, IP_SIZE);
	return view ? find_path(view->connection, &name) : NULL;
}

static bool ever_worked(const struct end *end, const struct rdg_info_path *path)
{
	for_each(view, &end->views) {
		const struct rdg_info_path *then = find_path(view->connection, &path->name);

		if (then && then->health == RDG_PATH_GOOD)
			return true;
		for_each(move, &view->connection->moves)
			if (same_path(&move->to, &path->name))
				return true;
	}
	return false;
}

/* Whether @end has no RDMA device for any path, and no sign that it had one. */
static bool never_had_device(const struct end *end)
{
	const struct view *view = end_view(end);
	bool known = end->machine && !end_snapshot(end)->ports.count;

	if (end->pair->causes & CAUSE_BIT(CAUSE_DEVICE_REMOVED))
		return false;
	if (!view)
		return known;
	for_each(path, &view->connection->paths) {
		if (path_is_tcp(path))
			continue;
		if (ever_worked(end, path))
			return false;
		if (path_fails_with(path, RDG_CAUSE_NO_DEVICE))
			known = true;
		else if (end_snapshot(end)->ports.count)
			return false;
	}
	return known;
}

/* Returns whether the want of a device is all that keeps the pair on TCP. */
static bool report_tcp_only(struct diagnosis *diagnosis, const struct end *witness)
{
	const struct view *view = working_view(witness);
	bool found = false;

	if (!(view->info->flags & RDG_CONN_TCP))
		return false;
	for_both(end, witness->pair->ends) {
		struct finding *finding;

		if (!never_had_device(end))
			continue;
		finding = blame(diagnosis, CAUSE_TCP_ONLY, end);
		finding_date(finding, view->moment, 0, true);
		evidence(finding, "Its link with %s%s has been up over TCP for %s.",
			 end_text(end->other),
			 end->pair->lane ? text(" on lane %u", end->pair->lane) : "",
			 duration_text(view->info->state_ms));
		found = true;
	}
	return found;
}

static void tell_fallback(struct finding *finding, const struct end *end,
			  const struct view *view, bool first)
{
	const struct rdg_info_path *current = current_path(view->connection);
	const struct rdg_info_move *move = last_move(view->connection);

	if (first && current)
		evidence(finding, "%s has been using %s for %s.", end->name,
			 path_text(&current->name),
			 duration_text(move ? move->age_ms : view->info->state_ms));
	/* The second end is quoted only where it knows something else. */
	for_each(path, &view->connection->paths) {
		const struct rdg_info_path *mirror = mirror_of(end, path);

		if (path == current)
			continue;
		if (first || (path->health == RDG_PATH_FAILED &&
			      !(mirror && path_fails_with(mirror, path->fault.cause))))
			tell_path(finding, end, view, path);
	}
}

static struct finding *report_fallback(struct diagnosis *diagnosis,
				       const struct end *witness)
{
	struct finding *finding = blame(diagnosis, CAUSE_FALLBACK, witness);
	const struct view *other = working_view(witness->other);

	finding_date(finding, working_view(witness)->moment, 0, true);
	tell_fallback(finding, witness, working_view(witness), true);
	if (other)
		tell_fallback(finding, witness->other, other, false);
	return finding;
}

static const struct end *rail_rejecter(const struct end *end,
				       const struct rdg_info_path *path)
{
	if (path->fault.detail != RDG_REJECT_RAIL)
		return NULL;
	if (path_fails_with(path, RDG_CAUSE_REJECTED_BY_PEER))
		return end->other;
	return path_fails_with(path, RDG_CAUSE_REJECTED_HERE) ? end : NULL;
}

void rails_evidence(struct finding *finding, const struct pair *pair)
{
	for_both(end, pair->ends) {
		const struct snapshot *snapshot = end_snapshot(end);

		if (snapshot && member_known(host_fields, "rails", &snapshot->host))
			evidence(finding, "On %s, net.rdg.rails is \"%s\".", end->name,
				 escaped(snapshot->host.rails));
	}
}

static void report_unknown_rails(struct diagnosis *diagnosis, const struct end *end,
				 const struct view *view)
{
	for_each(path, &view->connection->paths) {
		const struct end *rejecter = rail_rejecter(end, path);
		struct finding *finding;

		if (!rejecter)
			continue;
		finding = blame(diagnosis, CAUSE_UNKNOWN_RAIL, rejecter);
		finding_date(finding, view->moment, 0, true);
		tell_path(finding, end, view, path);
		rails_evidence(finding, end->pair);
	}
}

/* Where TCP is allowed, a rail may be meant for that alone. */
static bool is_rail_without_rdma(const struct end *end, const struct rdg_info_path *path)
{
	const struct rdg_info_path *mirror = mirror_of(end, path);

	return has_tcp_path(end_view(end)->connection) && !ever_worked(end, path) &&
	       (path_fails_with(path, RDG_CAUSE_NO_DEVICE) ||
		(mirror && path_fails_with(mirror, RDG_CAUSE_NO_DEVICE)));
}

static void report_standbys(struct diagnosis *diagnosis, const struct end *end,
			    const struct view *view)
{
	const struct rdg_info_path *current = current_path(view->connection);

	for_each(path, &view->connection->paths) {
		struct finding *finding;

		if (path == current || path_is_better(path, current) || !path_is_down(path) ||
		    rail_rejecter(end, path))
			continue;
		if (path->health == RDG_PATH_SILENT && path->health_ms < SURELY_SILENT_MS)
			continue;
		if (path_refuses_tcp(path)) {
			note(diagnosis, "%s refuses TCP, so that is no standby for %s.",
			     end_text(end->other), end->name);
		} else if (is_rail_without_rdma(end, path)) {
			note(diagnosis, "%s's path %s is no standby: one end has no RDMA device.",
			     end->name, path_text(&path->name));
		} else {
			finding = blame(diagnosis, CAUSE_STANDBY_DOWN, end);
			finding_date(finding, view->moment, 0, true);
			finding_over(finding, path_is_tcp(path));
			tell_path(finding, end, view, path);
			interface_evidence(finding, end->name, view->moment, path->name.local);
			if (end->other->machine)
				interface_evidence(finding, end->other->name,
						   end->other->machine->latest, path->name.peer);
		}
	}
}

static struct finding *report_flapping(struct diagnosis *diagnosis, const struct end *end,
				       const struct view *view)
{
	const struct rdg_info_path *current = current_path(view->connection);
	const struct rdg_info_move *move = last_move(view->connection);
	struct finding *finding = NULL;

	for_each(path, &view->connection->paths) {
		if (path->hold_ms < FLAPPING_HOLD_MS || !move)
			continue;
		finding = blame(diagnosis, CAUSE_FLAPPING_PATH, end);
		finding_date(finding, view->moment, move->age_ms, path_is_better(path, current));
		finding_over(finding, path_is_tcp(path));
		evidence(finding, "%s now returns to %s only once it has been good for %s.",
			 end->name, path_text(&path->name), duration_text(path->hold_ms));
	}
	return finding;
}

/* The latest first, as evidence for @finding, or without one as notes. */
static void tell_moves(struct diagnosis *diagnosis, const struct end *end,
		       struct finding *finding)
{
	const struct view *view = end_view(end);
	size_t count = view->connection->moves.count;

	for (size_t i = count; i-- > 0;) {
		const struct rdg_info_move *move = &view->connection->moves.at[i];
		const char *words = text("%s, %s, moved %s.", end->name,
					 when(view->moment, move->age_ms), move_text(move));

		if (finding)
			evidence(finding, "%s", words);
		else
			note(diagnosis, "%s", words);
	}
	if (finding && view->info->moves > count)
		evidence(finding, "It has moved %llu times in all.", view->info->moves);
}

void find_path_faults(struct diagnosis *diagnosis, struct pair *pair)
{
	struct finding *fallback = NULL, *flapping = NULL;
	bool tcp_only = false;

	for_both(end, pair->ends) {
		const struct view *view = working_view(end);

		if (!view || !(view->info->flags & RDG_CONN_FALLBACK))
			continue;
		tcp_only = report_tcp_only(diagnosis, end);
		if (!tcp_only)
			fallback = report_fallback(diagnosis, end);
		break;
	}
	for_both(end, pair->ends) {
		const struct view *view = working_view(end);

		if (!view)
			continue;
		report_unknown_rails(diagnosis, end, view);
		flapping = report_flapping(diagnosis, end, view) ?: flapping;
		/* A fallback's evidence has the health of every path already. */
		if (!fallback)
			report_standbys(diagnosis, end, view);
	}
	/* The drop that led to the fallback is its cause, and so goes before it. */
	if (fallback && pair->last_drop)
		pair->last_drop->lingers = true;
	/* Both ends make the same moves, so one end's list will do. */
	for_both(end, pair->ends) {
		const struct view *view = end_view(end);

		if (!view || view->connection->moves.count <= tcp_only)
			continue;
		tell_moves(diagnosis, end, flapping ?: fallback ?: pair->last_drop);
		break;
	}
}
