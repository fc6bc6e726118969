// SPDX-License-Identifier: GPL-2.0
/* Faults of a whole host: it restarted, or ran out of memory. */
#include "why/finding.h"

static struct finding *blame_restart(struct diagnosis *diagnosis,
				     const struct end *end)
{
	end->pair->restart = blame(diagnosis, CAUSE_PEER_RESTARTED, end);
	return end->pair->restart;
}

static void restart_seen_in_handshake(struct diagnosis *diagnosis,
				      const struct end *witness)
{
	for_each(view, &witness->views) {
		const struct rdg_info_connection *info = view->info;
		struct finding *finding;

		if (!info->peer_restarts)
			continue;
		finding = blame_restart(diagnosis, witness->other);
		finding_date(finding, view->moment, info->peer_restart_ms, false);
		evidence(finding, "%s met a new instance of rdg there %s (%s so far).",
			 witness->name, when(view->moment, info->peer_restart_ms),
			 count_text(info->peer_restarts, "restart"));
		return;
	}
}

static void restart_seen_in_snapshots(struct diagnosis *diagnosis,
				      const struct end *end)
{
	for_each(view, &end->views) {
		const struct moment *latest = view->moment->machine->latest;
		const struct snapshot *now = &latest->snapshot;
		struct finding *finding;

		if (!now->loaded || same_instance(&view->moment->snapshot, now))
			continue;
		finding = blame_restart(diagnosis, end);
		finding_date(finding, latest, now->module.uptime_ms, false);
		evidence(finding,
			 "%s's connection to %s in %s belongs to an instance of rdg that was replaced %s.",
			 end->name, end->other->name, moment_text(view->moment),
			 ago_text(now->module.uptime_ms));
		return;
	}
}

/* @witness lost its link, and has not made another that would have told it. */
static void restart_not_yet_seen(struct diagnosis *diagnosis,
				 const struct end *witness)
{
	const struct snapshot *peer = end_snapshot(witness->other);
	const struct view *view = end_view(witness);
	struct finding *finding;

	if (!view || !peer || !peer->loaded || !view->info->peer_instance ||
	    view->info->peer_instance == peer->module.instance)
		return;
	if (view->info->state == RDG_STATE_UP || witness->pair->restart ||
	    !view->info->drops) {
		note(diagnosis,
		     "%s last spoke to another instance of rdg than the one in %s: rdg restarted between the two.",
		     witness->name, moment_text(witness->other->machine->latest));
		return;
	}
	finding = blame_restart(diagnosis, witness->other);
	finding_date(finding, witness->other->machine->latest,
		     peer->module.uptime_ms, false);
	evidence(finding, "%s last spoke to instance %016llx, but %s shows %016llx, loaded %s.",
		 witness->name, view->info->peer_instance,
		 moment_text(witness->other->machine->latest),
		 peer->module.instance, ago_text(peer->module.uptime_ms));
}

void find_restarts(struct diagnosis *diagnosis, struct pair *pair)
{
	if (pair->local || pair->owners)
		return;
	for_both(end, pair->ends) {
		restart_seen_in_handshake(diagnosis, end);
		restart_seen_in_snapshots(diagnosis, end);
	}
	for_both(end, pair->ends)
		restart_not_yet_seen(diagnosis, end);
}

static void report_starvation(struct diagnosis *diagnosis, const struct end *end,
			      const struct view *view)
{
	struct finding *finding = blame(diagnosis, CAUSE_STARVED_RING, end);
	const struct rdg_info_connection *info = view->info;
	bool present = info->flags & RDG_CONN_STARVED;

	finding_date(finding, view->moment, info->starvation_ms, present);
	evidence(finding, "%s for receiving from %s failed on %s, the last %s.",
		 count_text(info->starvations, "allocation"), end->other->name,
		 end->name, when(view->moment, info->starvation_ms));
	if (present)
		evidence(finding, "Its ring was still waiting for memory%s.",
			 where(view->moment));
	posted_now(finding, end);
}

void find_starvation(struct diagnosis *diagnosis, struct pair *pair)
{
	for_both(end, pair->ends) {
		for_each(view, &end->views) {
			if (view->info->starvations) {
				report_starvation(diagnosis, end, view);
				break;
			}
		}
	}
}
