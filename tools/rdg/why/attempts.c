// SPDX-License-Identifier: GPL-2.0
/* Findings from failed attempts to connect. */
#include <errno.h>
#include <sys/param.h>

#include "snapshot/fields.h"
#include "snapshot/network.h"
#include "snapshot/paths.h"
#include "why/finding.h"

/* Fewer timeouts in a row than this are only a slow handshake. */
#define PERSISTENT 3

/* RDMA_CM_EVENT_REJECTED, and its status IB_CM_REJ_TIMEOUT */
#define CM_EVENT_REJECTED	8
#define CM_REJECT_TIMEOUT	4

struct verdict {
	enum cause cause;
	const struct end *culprit;	/* NULL if the cause is the pair's root */
};

/* A failed attempt. @path is NULL unless the connection has several. */
struct attempt {
	const struct view *view;
	const struct rdg_fault *fault;
	const struct rdg_info_path *path;
};

static bool is_tcp(const struct attempt *attempt)
{
	return attempt->path && path_is_tcp(attempt->path);
}

static __u64 age_of(const struct attempt *attempt)
{
	const struct rdg_info_path *path = attempt->path;
	__u64 age_ms = attempt->view->info->last_error_ms;

	return path ? MIN(age_ms, MIN(path->tried_ms, path->health_ms)) : age_ms;
}

static bool is_failing(const struct view *view)
{
	return view->info->state != RDG_STATE_UP &&
	       (view->info->failed_attempts || has_only_dead_paths(view->connection));
}

static bool is_persistent(const struct view *view)
{
	return is_failing(view) && (view->info->failed_attempts >= PERSISTENT ||
				    view->info->flags & RDG_CONN_UNREACHABLE ||
				    view->info->state == RDG_STATE_IDLE);
}

/* Unanswered here; or at the dialler, which then gave up or dialled again. */
static bool is_silence(const struct rdg_fault *fault)
{
	return fault->cause == RDG_CAUSE_CONNECT_TIMEOUT ||
	       fault->cause == RDG_CAUSE_CONNECT_RESET ||
	       fault->cause == RDG_CAUSE_NO_ROUTE ||
	       fault->cause == RDG_CAUSE_REPLACED ||
	       fault->cause == RDG_CAUSE_SILENT ||
	       (fault->cause == RDG_CAUSE_CM_EVENT &&
		fault->detail == CM_EVENT_REJECTED &&
		fault->extra == CM_REJECT_TIMEOUT);
}

/* Whether the device that @end last used is missing from its latest snapshot. */
static bool lost_its_device(const struct end *end)
{
	for_each(view, &end->views)
		if (*view->info->device && !(view->info->flags & RDG_CONN_TCP))
			return !snapshot_port(end_snapshot(end), view->info->device,
					      view->info->device_port);
	return false;
}

static struct verdict without_device(const struct end *end)
{
	const struct finding *drop = end->pair->last_drop;

	if (drop && (drop->cause == CAUSE_DEVICE_REMOVED ||
		     drop->cause == CAUSE_ADDRESS_MOVED))
		return (struct verdict){ drop->cause, end };
	if (lost_its_device(end))
		return (struct verdict){ CAUSE_DEVICE_REMOVED, end };
	return (struct verdict){ CAUSE_NO_DEVICE, end };
}

static bool has_no_device(const struct end *end)
{
	const struct view *view = end_view(end);

	if (view && is_failing(view) &&
	    view->info->last_error.cause == RDG_CAUSE_NO_DEVICE)
		return true;
	return end->machine &&
	       (lacks_device(end_snapshot(end), end->ip) || lost_its_device(end));
}

/* Whether the peer came back as a new instance after @attempt. */
static bool met_restart(const struct end *end, const struct attempt *attempt)
{
	const struct view *latest = end_view(end);

	return latest->info->peer_restarts &&
	       moment_age(latest->moment, latest->info->peer_restart_ms) <=
	       moment_age(attempt->view->moment, age_of(attempt));
}

/* Silence or a closed port, for which the peer's own snapshot may account. */
static struct verdict judge_absence(const struct end *end, const struct attempt *attempt)
{
	const struct view *view = attempt->view;
	const struct snapshot *peer = end_snapshot(end->other);
	const struct finding *drop = end->pair->last_drop;
	bool refused = !is_silence(attempt->fault);

	if (met_restart(end, attempt))
		return (struct verdict){};
	if (is_failing(view) && peer && !peer->loaded)
		return (struct verdict){ CAUSE_PEER_WITHOUT_RDG, end->other };
	if (is_failing(view) && !is_tcp(attempt) && has_no_device(end->other))
		return without_device(end->other);
	/* A host that is coming or going passes through both. */
	if (drop && (drop->cause == CAUSE_DEVICE_REMOVED ||
		     drop->cause == CAUSE_ADDRESS_MOVED ||
		     drop->cause == CAUSE_PEER_RESTARTED) &&
	    (!is_failing(view) || view != end_view(end)))
		return (struct verdict){};
	if (refused && is_tcp(attempt))
		return (struct verdict){ CAUSE_TCP_REFUSED, end->other };
	if (refused)
		return (struct verdict){ CAUSE_PEER_WITHOUT_RDG, end->other };
	if (!is_persistent(view) ||
	    (drop && (drop->cause == CAUSE_BLACK_HOLE || drop->cause == CAUSE_PORT_DOWN)))
		return (struct verdict){};
	return (struct verdict){ CAUSE_LOST_PACKETS, end };
}

static struct verdict judge_rejection(const struct end *rejecter, __u32 reason)
{
	switch (reason) {
	case RDG_REJECT_VERSION:
		return (struct verdict){ CAUSE_VERSION_MISMATCH, rejecter };
	case RDG_REJECT_MALFORMED:
		return (struct verdict){ CAUSE_PROTOCOL_ERROR, rejecter->other };
	case RDG_REJECT_RAIL:
		return (struct verdict){ CAUSE_UNKNOWN_RAIL, rejecter };
	case RDG_REJECT_LIMIT:
	case RDG_REJECT_RESOURCES:
		/* A module on its way out rejects for resources too. */
		if (rejecter->pair->causes)
			return (struct verdict){};
		return (struct verdict){ CAUSE_OUT_OF_RESOURCES, rejecter };
	default:
		return (struct verdict){};
	}
}

/* A rejection shows that the peer was reached, and so has a cause of its own. */
static bool follows_root(const struct end *end, const struct attempt *attempt)
{
	const struct finding *root = end->pair->root;
	__u32 cause = attempt->fault->cause;

	if (!root || !cause || cause == RDG_CAUSE_REJECTED_BY_PEER ||
	    cause == RDG_CAUSE_REJECTED_HERE || (is_tcp(attempt) && cause == RDG_CAUSE_NO_LISTENER))
		return false;
	/* A move of an address is dated by its effects, so it may go on while it seems over. */
	if (root->ongoing || root == end->pair->owners)
		return finding_covers(root, moment_age(attempt->view->moment, age_of(attempt)));
	return !is_failing(attempt->view) || attempt->view->moment != end->machine->latest;
}

static struct verdict judge(const struct end *end, const struct attempt *attempt)
{
	const struct rdg_fault *fault = attempt->fault;

	if (follows_root(end, attempt))
		return (struct verdict){ end->pair->root->cause };
	if (fault->cause == RDG_CAUSE_NO_ROUTE && fault->detail == ENETUNREACH &&
	    (is_failing(attempt->view) || !end->pair->last_drop))
		return (struct verdict){ CAUSE_NO_ROUTE, end };
	if (is_silence(fault) || fault->cause == RDG_CAUSE_NO_LISTENER)
		return judge_absence(end, attempt);

	switch (fault->cause) {
	case RDG_CAUSE_NONE:
		return (struct verdict){};
	case RDG_CAUSE_REJECTED_BY_PEER:
		return judge_rejection(end->other, fault->detail);
	case RDG_CAUSE_REJECTED_HERE:
		return judge_rejection(end, fault->detail);
	case RDG_CAUSE_NO_DEVICE:
		return without_device(end);
	case RDG_CAUSE_DEVICE_REMOVED:
		return (struct verdict){ CAUSE_DEVICE_REMOVED, end };
	case RDG_CAUSE_PORT_DOWN:
		return (struct verdict){ CAUSE_PORT_DOWN, end };
	default:
		if (!is_persistent(attempt->view) || end->pair->causes)
			return (struct verdict){};
		return (struct verdict){ is_tcp(attempt) ? CAUSE_TCP_ERROR : CAUSE_LINK_ERROR,
					 end };
	}
}

static void tell_tcp_refusal(struct finding *finding, const struct end *end,
			     const struct view *view)
{
	const struct rdg_info_module *own = &view->moment->snapshot.module;
	const struct snapshot *theirs = end_snapshot(end->other);
	const char *name = end->other->name;

	if (!theirs || !theirs->loaded)
		return;
	if (!member_known(module_fields, "tcp_port", &theirs->module))
		evidence(finding,
			 "The rdg on %s (%s), or the program that took its snapshot, is too old for TCP.",
			 name, escaped(theirs->module.version));
	else if (!(theirs->module.flags & RDG_MODULE_TCP))
		evidence(finding, "On %s, net.rdg.tcp is 0.", name);
	else if (theirs->module.tcp_port != own->tcp_port)
		evidence(finding, "%s dials TCP port %u, but %s listens on %u.", end->name,
			 own->tcp_port, name, theirs->module.tcp_port);
	else
		evidence(finding, "%s allows TCP on port %u, so something else refused.",
			 name, own->tcp_port);
}

static void tell_culprit(struct finding *finding, const struct end *end,
			 const struct view *view, const struct end *culprit)
{
	const struct rdg_info_module *own = &view->moment->snapshot.module;
	const struct snapshot *theirs = end_snapshot(culprit);

	if (finding->cause == CAUSE_VERSION_MISMATCH)
		evidence(finding, "%s runs rdg %s, which speaks %s.", end->name,
			 escaped(own->version),
			 versions_text(own->protocol_min, own->protocol_max));
	if (finding->cause == CAUSE_UNKNOWN_RAIL)
		rails_evidence(finding, end->pair);
	if (finding->cause == CAUSE_TCP_REFUSED)
		tell_tcp_refusal(finding, end, view);
	if (finding->cause == CAUSE_LOST_PACKETS || finding->cause == CAUSE_NO_ROUTE)
		route_evidence(finding, end, view->moment);
	if (finding->cause == CAUSE_NO_DEVICE && culprit->machine)
		interface_evidence(finding, culprit->name, culprit->machine->latest, culprit->ip);
	if (finding->cause == CAUSE_LOST_PACKETS && !end->pair->last_drop &&
	    finding->over_rdma)
		port_evidence(finding, end, view);
	if (finding->cause == CAUSE_LOST_PACKETS && !end->other->machine &&
	    !has_choice(view->connection) &&
	    view->info->last_error.cause == RDG_CAUSE_CONNECT_RESET)
		evidence(finding, "A reset would mean that %s has no rdg; its snapshot would tell.",
			 end->other->name);
	if (culprit == end || !theirs || (theirs->loaded && !finding->over_rdma))
		return;

	if (!theirs->loaded)
		evidence(finding, "%s shows that the module is not loaded.",
			 moment_text(culprit->machine->latest));
	else if (!theirs->ports.count)
		evidence(finding, "%s shows no RDMA device.",
			 moment_text(culprit->machine->latest));
}

static void report(struct diagnosis *diagnosis, const struct end *end,
		   const struct attempt *attempt, struct verdict verdict)
{
	const struct view *view = attempt->view;
	const struct rdg_info_connection *info = view->info;
	struct finding *finding = verdict.culprit ?
		blame(diagnosis, verdict.cause, verdict.culprit) : end->pair->root;

	finding_date(finding, view->moment, age_of(attempt),
		     is_failing(view) && info->state != RDG_STATE_IDLE);
	if (attempt->path || !has_choice(view->connection))
		finding_over(finding, is_tcp(attempt));
	evidence(finding, "%s failed to connect with %s%s %s%s.", end->name,
		 end->other->name, info->failed_attempts > 1 ?
		 text(" %u times in a row, the last", info->failed_attempts) : "",
		 when(view->moment, info->failed_attempts ? info->last_error_ms : age_of(attempt)),
		 attempt->path ? "" : text(": %s", fault_text(attempt->fault)));
	if (attempt->path)
		paths_evidence(finding, end, view);
	if (verdict.culprit)
		tell_culprit(finding, end, view, verdict.culprit);
	if (end_view(end)->info->state == RDG_STATE_UP && !end->pair->last_drop)
		evidence(finding, "A link has come up since.");
}

/*
 * Each path that is down has a cause of its own, but for two. A host that allows
 * TCP needs no device, and one without rdg refuses TCP as well. Returns the
 * causes, of which it has reported those that are not in @reported.
 */
static __u64 examine_paths(struct diagnosis *diagnosis, const struct end *end,
			   const struct view *view, __u64 reported)
{
	/* A silent path's own fault may be an older one. */
	static const struct rdg_fault silence = { RDG_CAUSE_CONNECT_TIMEOUT };
	__u64 causes = 0;

	if (has_tcp_path(view->connection))
		reported |= CAUSE_BIT(CAUSE_NO_DEVICE);
	for_each(path, &view->connection->paths) {
		struct attempt attempt = { view, &path->fault, path };
		struct verdict verdict;

		if (!path_is_down(path))
			continue;
		if (path->health == RDG_PATH_SILENT)
			attempt.fault = &silence;
		verdict = judge(end, &attempt);
		if (verdict.cause == CAUSE_TCP_REFUSED && !end->other->machine &&
		    causes & CAUSE_BIT(CAUSE_PEER_WITHOUT_RDG))
			continue;
		if (!(reported & CAUSE_BIT(verdict.cause)))
			report(diagnosis, end, &attempt, verdict);
		causes |= CAUSE_BIT(verdict.cause);
	}
	return causes;
}

/* With several paths, an error may be one path's. A rejection is the host's. */
static bool speaks_for_all_paths(const struct view *view)
{
	const struct rdg_fault *fault = &view->info->last_error;

	if (!has_choice(view->connection))
		return true;
	return (fault->cause == RDG_CAUSE_REJECTED_BY_PEER ||
		fault->cause == RDG_CAUSE_REJECTED_HERE) && fault->detail != RDG_REJECT_RAIL;
}

/* Only the latest error is kept, so earlier snapshots can know of others. */
static void examine(struct diagnosis *diagnosis, const struct end *end)
{
	__u64 reported = CAUSE_BIT(CAUSE_NONE);

	for_each(view, &end->views) {
		struct attempt attempt = { view, &view->info->last_error };
		struct verdict verdict;

		if (has_choice(view->connection) && is_failing(view))
			reported |= examine_paths(diagnosis, end, view, reported);
		if (!speaks_for_all_paths(view))
			continue;
		verdict = judge(end, &attempt);
		if (!(reported & CAUSE_BIT(verdict.cause)))
			report(diagnosis, end, &attempt, verdict);
		reported |= CAUSE_BIT(verdict.cause);
	}
}

void find_failed_attempts(struct diagnosis *diagnosis, struct pair *pair)
{
	for_both(end, pair->ends)
		examine(diagnosis, end);

	for_both(end, pair->ends) {
		const struct view *view = end_view(end);

		if (pair->causes || !view || !is_silence(&view->info->last_error))
			continue;
		if (has_choice(view->connection) && !is_failing(view))
			continue;
		note(diagnosis, "An attempt by %s to connect with %s failed %s (%s), %s.",
		     end->name, end->other->name,
		     when(view->moment, view->info->last_error_ms),
		     fault_text(&view->info->last_error), is_failing(view) ?
		     "and it is trying again" : "but a later one succeeded");
	}
}
