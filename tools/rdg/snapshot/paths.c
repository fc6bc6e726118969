// SPDX-License-Identifier: GPL-2.0
/* A connection's paths and its moves between them: looking up, and words. */
#include <string.h>

#include "snapshot/paths.h"
#include "util/names.h"

bool has_choice(const struct connection *connection)
{
	return connection->paths.count > 1;
}

bool has_only_dead_paths(const struct connection *connection)
{
	for_each(path, &connection->paths)
		if (!path_is_down(path))
			return false;
	return has_choice(connection);
}

bool has_tcp_path(const struct connection *connection)
{
	for_each(path, &connection->paths)
		if (path_is_tcp(path))
			return true;
	return false;
}

const struct rdg_info_path *current_path(const struct connection *connection)
{
	for_each(path, &connection->paths)
		if (path->flags & RDG_PATH_CURRENT)
			return path;
	return NULL;
}

const struct rdg_info_path *find_path(const struct connection *connection,
				      const struct rdg_path_name *name)
{
	for_each(path, &connection->paths)
		if (same_path(&path->name, name))
			return path;
	return NULL;
}

const struct rdg_info_move *last_move(const struct connection *connection)
{
	size_t count = connection->moves.count;

	return count ? &connection->moves.at[count - 1] : NULL;
}

bool same_path(const struct rdg_path_name *a, const struct rdg_path_name *b)
{
	return a->transport == b->transport && ip_equal(a->local, b->local) &&
	       ip_equal(a->peer, b->peer);
}

bool path_is_tcp(const struct rdg_info_path *path)
{
	return path->name.transport == RDG_TRANSPORT_TCP;
}

static int rank_of(const struct rdg_info_path *path)
{
	return 2 * path_is_tcp(path) + !!(path->flags & RDG_PATH_STAND_IN);
}

bool path_is_better(const struct rdg_info_path *path, const struct rdg_info_path *other)
{
	return other && rank_of(path) < rank_of(other);
}

bool path_is_down(const struct rdg_info_path *path)
{
	return path->health == RDG_PATH_SILENT || path->health == RDG_PATH_FAILED;
}

bool path_fails_with(const struct rdg_info_path *path, enum rdg_cause cause)
{
	return path->health == RDG_PATH_FAILED && path->fault.cause == cause;
}

bool path_refuses_tcp(const struct rdg_info_path *path)
{
	return path_is_tcp(path) && path_fails_with(path, RDG_CAUSE_NO_LISTENER);
}

bool drop_is_tcp(const struct rdg_info_drop *drop)
{
	return !strcmp(drop->device, "tcp");
}

const char *path_fault_text(const struct rdg_path_name *name,
			    const struct rdg_fault *fault)
{
	if (fault->cause != RDG_CAUSE_NO_LISTENER)
		return fault_text(fault);
	return name->transport == RDG_TRANSPORT_TCP ? "the peer refuses TCP" :
	       "nothing listens for RDMA at the peer";
}

const char *health_text(const struct connection *connection,
			const struct rdg_info_path *path)
{
	const struct rdg_info_path *current = current_path(connection);
	bool up = connection->info.state == RDG_STATE_UP;
	const char *words = name_of(&health_names, path->health);

	if (up && path == current)
		return path_is_down(path) ? text("in use, but %s", words) : "in use";
	if (path->health == RDG_PATH_UNTRIED)
		return words;
	if (path->health_ms != RDG_NEVER)
		words = text("%s for %s", words, duration_text(path->health_ms));
	/* Of the ways to be silent, only a missing neighbour says more. */
	if ((path->health == RDG_PATH_FAILED && path->fault.cause) ||
	    (path->health == RDG_PATH_SILENT && path->fault.cause == RDG_CAUSE_NO_ROUTE))
		return text("%s (%s)", words, path_fault_text(&path->name, &path->fault));
	if (up && path->health == RDG_PATH_GOOD && path_is_better(path, current))
		return text("%s, of the %s that traffic waits before it returns", words,
			    duration_text(path->hold_ms));
	return words;
}

const struct rdg_fault *move_cause(const struct rdg_info_move *move)
{
	switch (move->cause.cause) {
	case RDG_CAUSE_NONE:
	case RDG_CAUSE_DISCONNECTED:
	case RDG_CAUSE_REPLACED:
		if (move->peer_cause.cause &&
		    move->peer_cause.cause != RDG_CAUSE_DISCONNECTED &&
		    move->peer_cause.cause != RDG_CAUSE_REPLACED)
			return &move->peer_cause;
	}
	return &move->cause;
}

const char *move_cause_text(const struct rdg_info_move *move)
{
	const struct rdg_fault *fault = move_cause(move);

	if (fault == &move->peer_cause)
		return text("at the peer, %s", fault_text(fault));
	return fault->cause ? path_fault_text(&move->from, fault) : "the peer chose it";
}

const char *move_text(const struct rdg_info_move *move)
{
	return text("from %s to %s after %s: %s", path_text(&move->from),
		    path_text(&move->to), duration_text(move->gap_ms),
		    move_cause_text(move));
}
