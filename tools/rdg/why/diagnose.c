// SPDX-License-Identifier: GPL-2.0
/* Running the detectors, and making one finding of those that have one cause. */
#include <string.h>

#include "why/finding.h"

/* Losses that ended this far apart are not one outage. */
#define OUTAGE_MS 60000

static void list_missing(struct diagnosis *diagnosis)
{
	for_each(pair, &diagnosis->scene.pairs)
		for_both(end, pair->ends)
			if (!end->machine)
				*append(&diagnosis->missing) = ip_text(end->ip);
	sort_unique(&diagnosis->missing);
}

static struct finding *loss_of(struct diagnosis *diagnosis, const struct pair *pair)
{
	struct finding *loss;

	if (!(pair->causes & CAUSE_BIT(CAUSE_LOST_PACKETS)))
		return NULL;
	loss = finding_of(diagnosis, CAUSE_LOST_PACKETS, pair_key(pair));
	return loss && !loss->merged ? loss : NULL;
}

static bool has_host(const struct pair *pair, const struct end *host)
{
	return !pair->local && (same_end_host(&pair->ends[0], host) ||
				same_end_host(&pair->ends[1], host));
}

static bool is_working(const struct pair *pair)
{
	for_both(end, pair->ends)
		if (end_view(end) && end_view(end)->info->state != RDG_STATE_UP)
			return false;
	return true;
}

static bool in_outage(const struct finding *loss, const struct finding *first)
{
	return loss && llabs((__s64)(loss->age_ms - first->age_ms)) <= OUTAGE_MS;
}

/* Whether @suspect lost several peers at about the time of @first, and kept none. */
static bool is_common_end(struct diagnosis *diagnosis, const struct end *suspect,
			  const struct finding *first)
{
	bool several = false;

	for_each(pair, &diagnosis->scene.pairs) {
		const struct finding *loss;

		if (!has_host(pair, suspect))
			continue;
		/* Another lane of the same two hosts may not have noticed. */
		loss = finding_of(diagnosis, CAUSE_LOST_PACKETS, pair_key(pair));
		if (in_outage(loss, first))
			several |= loss != first && !loss->merged && !loss->title;
		else if (is_working(pair))
			return false;
	}
	return several;
}

static void blame_common_end(struct diagnosis *diagnosis, const struct end *suspect)
{
	struct finding *first = loss_of(diagnosis, suspect->pair);
	size_t peers = 1;

	if (!first || first->title || !is_common_end(diagnosis, suspect, first))
		return;
	for_each(pair, &diagnosis->scene.pairs) {
		struct finding *loss = has_host(pair, suspect) ? loss_of(diagnosis, pair) : NULL;

		if (loss == first || !in_outage(loss, first) || loss->title)
			continue;
		finding_merge(first, loss);
		peers++;
	}
	retitle(first, "Lost packets or a dead host: %s, with all of %zu peers",
		end_text(suspect), peers);
	first->next = text("that host first: whether it is running, its cable and its switch port. Then %s",
			   finding_advice(first));
}

/* A host that left no snapshot is the likelier one to be dead, so those go first. */
static void find_dead_hosts(struct diagnosis *diagnosis)
{
	for (int known = 0; known < 2; known++)
		for_each(pair, &diagnosis->scene.pairs)
			for_both(end, pair->ends)
				if (!!end->machine == known)
					blame_common_end(diagnosis, end);
}

static void note_doubtful_order(struct diagnosis *diagnosis, const struct machine *machine)
{
	for (const struct moment *at = machine->latest; at->earlier; at = at->earlier)
		if (!order_is_certain(&at->earlier->snapshot, &at->snapshot))
			note(diagnosis,
			     "rdg cannot tell for sure that %s was taken before %s: only %s's clock says so, and that can be set back.",
			     moment_text(at->earlier), moment_text(at), machine->name);
}

void diagnose(struct diagnosis *diagnosis)
{
	scene_arrange(&diagnosis->scene);
	for_each(machine, &diagnosis->scene.machines) {
		if (!machine->latest->snapshot.loaded)
			note(diagnosis, "rdg is not loaded on %s.", machine->name);
		note_doubtful_order(diagnosis, machine);
		find_host_faults(diagnosis, machine);
		find_idle_readers(diagnosis, machine);
	}
	/* What one pair learns here about a host can explain another's symptoms. */
	for_each(pair, &diagnosis->scene.pairs) {
		find_root(diagnosis, pair);
		find_restarts(diagnosis, pair);
	}
	for_each(pair, &diagnosis->scene.pairs) {
		find_starvation(diagnosis, pair);
		find_drops(diagnosis, pair);
		find_failed_attempts(diagnosis, pair);
		find_degradation(diagnosis, pair);
		find_unbound_ports(diagnosis, pair);
		find_stalls(diagnosis, pair);
		find_path_faults(diagnosis, pair);
	}
	find_dead_hosts(diagnosis);
	list_missing(diagnosis);
}
