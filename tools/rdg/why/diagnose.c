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

/* The pair's lost packets, unless they have been put down to one host already. */
static struct finding *loss_of(const struct pair *pair)
{
	return pair->loss && !pair->loss->merged && !pair->loss->title ? pair->loss : NULL;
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

/*
 * Whether @suspect lost several peers at about the time of @first, and kept none. Without
 * its own word for a link, a few peers may only have yet to notice.
 */
static bool is_common_end(const struct scene *scene, const struct end *suspect,
			  const struct finding *first)
{
	size_t lost = 0, kept = 0;
	bool several = false;

	for_each(pair, &scene->pairs) {
		if (!has_host(pair, suspect))
			continue;
		if (in_outage(pair->loss, first)) {
			several |= loss_of(pair) && pair->loss != first;
			lost++;
		} else if (is_working(pair)) {
			kept++;
		}
	}
	return several && (suspect->machine ? !kept : 2 * kept < lost);
}

static void blame_common_end(const struct scene *scene, const struct end *suspect)
{
	struct finding *first = loss_of(suspect->pair);
	size_t peers = 1;

	if (!first || !is_common_end(scene, suspect, first))
		return;
	for_each(pair, &scene->pairs) {
		struct finding *loss = has_host(pair, suspect) ? loss_of(pair) : NULL;

		if (loss == first || !in_outage(loss, first))
			continue;
		finding_merge(first, loss);
		peers++;
	}
	retitle(first, "%s %s and %zu peers", suspect->machine ? "Lost packets between" :
		"A dead host, or lost packets between", end_text(suspect), peers);
	first->next = text("that host first: %sits cable and its switch port. Then %s",
			   suspect->machine ? "" : "whether it is running, ",
			   finding_advice(first));
}

/* A host that left no snapshot is the likelier one to be dead, so those go first. */
static void find_dead_hosts(struct diagnosis *diagnosis)
{
	for_each(pair, &diagnosis->scene.pairs)
		pair->loss = finding_of(diagnosis, CAUSE_LOST_PACKETS, pair_key(pair));
	for (int known = 0; known < 2; known++)
		for_each(pair, &diagnosis->scene.pairs)
			for_both(end, pair->ends)
				if (!!end->machine == known)
					blame_common_end(&diagnosis->scene, end);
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
		note_refused_transfers(diagnosis, machine);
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
