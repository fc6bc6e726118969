// SPDX-License-Identifier: GPL-2.0
/* An address that has been on several hosts. To its peers, each change looks like a restart. */
#include <netinet/in.h>

#include "snapshot/network.h"
#include "why/finding.h"

/* Hosts that were both running for this long cannot be one before and after a restart. */
#define OVERLAP_MS 1000

/* A cold standby may have the address ready, on an interface that is down. */
static bool answers_for(const struct snapshot *snapshot, const __u8 *ip)
{
	return snapshot_has_address(snapshot, ip) &&
	       !broken_under(snapshot, interface_with(snapshot, ip));
}

/* Another machine than @end's whose latest snapshot has the address, or NULL. */
static const struct machine *other_owner(const struct diagnosis *diagnosis, const struct end *end)
{
	/* Such an address need only be unique on its own link. */
	if (IN6_IS_ADDR_LINKLOCAL((const struct in6_addr *)end->ip))
		return NULL;
	for_each(machine, &diagnosis->scene.machines)
		if (machine != end->machine && answers_for(&machine->latest->snapshot, end->ip))
			return machine;
	return NULL;
}

static struct finding *blame_duplicate(struct diagnosis *diagnosis, const struct end *end,
				       const struct machine *rival)
{
	struct finding *finding = blame(diagnosis, CAUSE_DUPLICATE_ADDRESS, end);

	retitle(finding, "Both %s and %s have the address %s", end->machine->name, rival->name,
		ip_text(end->ip));
	*append(&finding->hosts) = rival->name;
	finding_date(finding, rival->latest, 0, true);
	interface_evidence(finding, end->machine->name, end->machine->latest, end->ip);
	interface_evidence(finding, rival->name, rival->latest, end->ip);
	evidence(finding, "It is in both %s and %s. If it moved between the two, take them again.",
		 moment_text(end->machine->latest), moment_text(rival->latest));
	return finding;
}

/* @from is NULL if there is no snapshot of the host that had the address. */
static struct finding *blame_move(struct diagnosis *diagnosis, const struct end *end,
				  const struct machine *from, const struct machine *to)
{
	struct finding *finding = blame(diagnosis, CAUSE_ADDRESS_MOVED, end);

	retitle(finding, "The address %s moved from %s to %s", ip_text(end->ip),
		from ? from->name : "another host", to->name);
	*append(&finding->hosts) = to->name;
	if (from) {
		*append(&finding->hosts) = from->name;
		evidence(finding, "%s has a connection from that address, but no longer has it.",
			 from->name);
	}
	interface_evidence(finding, to->name, to->latest, end->ip);
	return finding;
}

/* Whether the rdg that @end's peer took for a restart was running beside the one before. */
static bool ran_beside_its_predecessor(const struct end *end)
{
	const struct view *own = end_view(end), *witness = end_view(end->other);
	const struct rdg_info_drop *last = NULL;

	if (!own || !witness || !witness->info->peer_restarts ||
	    own->info->state != RDG_STATE_UP || witness->info->state != RDG_STATE_UP ||
	    own->info->link_id != witness->info->link_id)
		return false;
	for_each(drop, &witness->connection->history)
		if (drop->age_ms >= witness->info->peer_restart_ms)
			last = drop;
	/* Each host counts back from the start of the link that they share. */
	return last && own->moment->snapshot.module.uptime_ms + witness->info->state_ms >
		       last->age_ms + last->lifetime_ms + own->info->state_ms + OVERLAP_MS;
}

/* Without the owners' snapshots, the peer can still tell that they took turns. */
static struct finding *check_returns(struct diagnosis *diagnosis, const struct end *end)
{
	const struct view *witness = end_view(end->other);
	struct finding *finding;

	if (!witness || !witness->info->peer_returns)
		return NULL;
	finding = blame(diagnosis, witness->info->peer_returns > 1 ? CAUSE_DUPLICATE_ADDRESS :
			CAUSE_ADDRESS_MOVED, end);
	evidence(finding,
		 "%s met two instances of rdg there in turn (%s to the one before), which no restart can cause.",
		 end->other->name, count_text(witness->info->peer_returns, "return"));
	return finding;
}

struct finding *find_owners(struct diagnosis *diagnosis, const struct end *end)
{
	const struct machine *rival = other_owner(diagnosis, end);
	const struct view *witness = end_view(end->other);
	struct finding *finding;

	if (rival && answers_for(end_snapshot(end), end->ip))
		finding = blame_duplicate(diagnosis, end, rival);
	else if (rival)
		finding = blame_move(diagnosis, end, end->machine, rival);
	else if (witness && witness->info->peer_returns > 1)
		finding = check_returns(diagnosis, end);
	else if (end->former)
		finding = blame_move(diagnosis, end, end->former->moment->machine, end->machine);
	else if (ran_beside_its_predecessor(end))
		finding = blame_move(diagnosis, end, NULL, end->machine);
	else
		finding = check_returns(diagnosis, end);
	if (!finding)
		return NULL;

	if (witness && witness->info->peer_restarts) {
		finding_date(finding, witness->moment, witness->info->peer_restart_ms, false);
		evidence(finding, "%s took that for %s of its peer, the last %s.", end->other->name,
			 count_text(witness->info->peer_restarts, "restart"),
			 when(witness->moment, witness->info->peer_restart_ms));
	}
	/* The peer has not found the new owner yet. */
	if (rival && witness && witness->info->state != RDG_STATE_UP &&
	    witness->info->failed_attempts)
		finding_date(finding, witness->moment, 0, true);
	return finding;
}
