// SPDX-License-Identifier: GPL-2.0
/* Findings from dropped links: the latest of each cause in full. */
#include <sys/param.h>

#include "why/incident.h"

/* The end's view of a link that it still takes to be up, or NULL. */
static const struct view *still_up(const struct end *end, __u32 link_id)
{
	const struct view *view = end_view(end);

	if (view && view->info->state == RDG_STATE_UP &&
	    view->info->link_id == link_id)
		return view;
	return NULL;
}

static void tell_account(struct finding *finding, const struct incident *incident,
			 const struct account *account)
{
	const struct rdg_info_drop *drop = account->drop;
	const char *name = account->end->name;

	if (drop && drop->cause.cause != account->fault.cause)
		evidence(finding, "%s, %s: %s; the link ended with \"%s\".", name,
			 when(account->view->moment, drop->age_ms), fault_text(&account->fault),
			 fault_text(&drop->cause));
	else if (drop && incident->tcp)
		evidence(finding, "%s, %s: %s, over TCP.", name,
			 when(account->view->moment, drop->age_ms),
			 fault_text(&account->fault));
	else if (drop)
		evidence(finding, "%s, %s: %s, on %s QP %u, with %s in flight.",
			 name, when(account->view->moment, drop->age_ms),
			 fault_text(&account->fault), escaped(drop->device),
			 drop->qp_num, count_text(drop->sends_in_flight, "frame"));
	else if (account->fault.cause)
		evidence(finding, "%s, by its own word at the next handshake: %s.",
			 name, fault_text(&account->fault));
	else if (still_up(account->end, incident->link_id))
		evidence(finding, "%s had not noticed the drop at the time of %s.",
			 name, moment_text(end_view(account->end)->moment));
}

static void tell_buffers(struct finding *finding, const struct incident *incident)
{
	const struct account *sender = incident->first, *receiver = sender->other;
	const struct rdg_info_drop *drop = receiver->drop;

	if (is_completion(&sender->fault, WC_RNR_RETRY_EXC_ERR))
		posted(finding, POSTED_NO, "%s's adapter answered \"receiver not ready\".",
		       receiver->end->name);
	else if (drop)
		posted(finding, drop->recv_posted ? POSTED_YES : POSTED_NO,
		       "%s had %u of %u receives posted when the link dropped, and never fewer than %u.",
		       receiver->end->name, drop->recv_posted, drop->ring_depth,
		       drop->recv_posted_min);
	else if (still_up(receiver->end, incident->link_id))
		posted_now(finding, receiver->end);
	else if (sender->drop && sender->drop->send_credits)
		posted(finding, POSTED_YES,
		       "%s held %s when the link dropped, and each stands for a receive that %s had posted.",
		       sender->end->name,
		       count_text(sender->drop->send_credits, "unused credit"),
		       receiver->end->name);
	else
		posted(finding, POSTED_UNKNOWN, "There is no record of that link from %s.",
		       receiver->end->name);
}

static void tell_loss(struct finding *finding, const struct incident *incident)
{
	unsigned int flushes = 0;

	if (is_completion(&incident->first->fault, WC_RETRY_EXC_ERR))
		evidence(finding,
			 "Status 12 means that no reply came at all. A receiver without buffers replies, which ends in status 13.");
	if (incident->first->fault.cause == RDG_CAUSE_SILENT)
		evidence(finding,
			 "%s answered a probe, so it was running, and rdg replaced the link early. net.rdg.failover_ms sets how early.",
			 incident->first->other->end->name);
	for_both(account, incident->accounts)
		flushes += account->drop ? account->drop->flushes : 0;
	if (flushes && !incident->tcp)
		evidence(finding, "The %s (status 5) came after the drop, and did not cause it.",
			 count_text(flushes, "flush error"));
}

static void tell_black_hole(struct finding *finding, const struct account *sender)
{
	const struct rdg_info_drop *drop = sender->drop;

	if (drop && drop->largest_in_flight > SMALL_FRAME &&
	    drop->largest_completed <= SMALL_FRAME)
		evidence(finding,
			 "On that link, with RDMA MTU %u, a frame of %u bytes never got through, nor did any above %u.",
			 drop->mtu, drop->largest_in_flight, SMALL_FRAME);
}

static void tell_mtu(struct finding *finding, const struct account *account)
{
	const struct end *end = account->end;

	if (account->drop)
		evidence(finding, "That link had an RDMA MTU of %u.", account->drop->mtu);
	if (!end->machine)
		return;
	interface_evidence(finding, end->name, end->machine->latest, end->ip);
	if (!route_evidence(finding, end, end->machine->latest) && end_view(end))
		port_evidence(finding, end, end_view(end));
}

static void tell_incident(struct finding *finding, const struct incident *incident)
{
	tell_account(finding, incident, incident->first);
	tell_account(finding, incident, incident->first->other);
	if (!incident->tcp)
		tell_buffers(finding, incident);

	if (incident->cause == CAUSE_MTU_CHANGED)
		tell_mtu(finding, incident->first);
	if (incident->cause == CAUSE_LOST_PACKETS)
		tell_loss(finding, incident);
	else if (incident->cause == CAUSE_BLACK_HOLE)
		tell_black_hole(finding, incident->first);
	else if (incident->cause != CAUSE_LINK_ERROR &&
		 incident->cause != CAUSE_STARVED_RING)
		return;
	for_both(account, incident->accounts)
		if (!incident->tcp && end_view(account->end))
			drop_port_evidence(finding, account->end, end_view(account->end),
					   account->drop);
}

static void tell_state(struct finding *finding, const struct pair *pair)
{
	const struct view *view = end_view(&pair->ends[0]) ?:
				  end_view(&pair->ends[1]);

	for (int side = 0; side < 2; side++) {
		const struct view *each = end_view(&pair->ends[side]);

		if (!each)
			continue;
		if (finding->cause == CAUSE_BLACK_HOLE &&
		    each->info->flags & RDG_CONN_BLACK_HOLE)
			finding_date(finding, each->moment, 0, true);
		if (each->info->state != RDG_STATE_UP)
			return;
	}
	if (!finding->ongoing && view->moment == view->moment->machine->latest)
		evidence(finding, "A new link has been up for %s.",
			 duration_text(view->info->state_ms));
}

/* Dates @finding by @incident, which then needs no other. */
static void settle(struct finding *finding, struct incident *incident)
{
	for_both(account, incident->accounts)
		if (account->drop)
			finding_date(finding, account->view->moment, account->drop->age_ms, false);
	finding_over(finding, incident->tcp);
	incident->cause = CAUSE_NONE;
}

/* All the incidents that share the cause and culprit of @latest. */
static void report(struct diagnosis *diagnosis, struct pair *pair,
		   struct incidents *incidents, const struct incident *latest)
{
	struct finding *finding = blame(diagnosis, latest->cause, latest->culprit);
	size_t count = 0;

	tell_incident(finding, latest);
	for_each(incident, incidents) {
		if (incident->cause != finding->cause ||
		    blame(diagnosis, incident->cause, incident->culprit) != finding)
			continue;
		settle(finding, incident);
		count++;
	}
	if (count > 1)
		evidence(finding, "That was the latest of %zu such drops on record.",
			 count);
	if (latest == incidents->at) {
		pair->last_drop = finding;
		tell_state(finding, pair);
	}
}

/* Whether @root could have ended a link in that way. */
static bool may_follow(const struct finding *root, const struct pair *pair, enum cause cause)
{
	switch (cause) {
	case CAUSE_LOST_PACKETS:
	case CAUSE_LINK_ERROR:
	case CAUSE_TCP_ERROR:
	case CAUSE_UNEXPLAINED_DROP:
	case CAUSE_NO_ROUTE:
	case CAUSE_ADDRESS_MOVED:
	case CAUSE_PORT_DOWN:
	case CAUSE_MEMORY_REVOKED:
		return true;
	case CAUSE_PEER_RESTARTED:
	case CAUSE_PATH_CHANGED:
		return root == pair->owners;
	case CAUSE_PEER_WITHOUT_RDG:
		return root == pair->owners || root->cause == CAUSE_PORT_MISMATCH;
	default:
		return false;
	}
}

static __u64 incident_age(const struct incident *incident)
{
	__u64 age_ms = RDG_NEVER;

	for_both(account, incident->accounts)
		if (account->drop)
			age_ms = MIN(age_ms, moment_age(account->view->moment,
							account->drop->age_ms));
	return age_ms;
}

/*
 * The drops of a root's latest outage become its evidence, and no findings. An address
 * that changes hands explains all of them up to its last change.
 */
static void explain_by(struct finding *root, struct pair *pair, struct incidents *incidents)
{
	__u64 age_ms = RDG_NEVER;

	for_each(incident, incidents) {
		bool first = age_ms == RDG_NEVER;

		if (!incident->cause || !finding_covers(root, incident_age(incident)))
			continue;
		if (!may_follow(root, pair, incident->cause) ||
		    (!first && root != pair->owners && incident_age(incident) > age_ms + NEAR_MS))
			break;
		if (first) {
			tell_account(root, incident, incident->first);
			tell_account(root, incident, incident->first->other);
		}
		pair->last_drop = pair->last_drop ?: root;
		age_ms = incident_age(incident);
		settle(root, incident);
	}
}

void find_drops(struct diagnosis *diagnosis, struct pair *pair)
{
	struct incidents incidents = incidents_of(pair);

	if (pair->root)
		explain_by(pair->root, pair, &incidents);
	if (pair->owners && pair->owners != pair->root)
		explain_by(pair->owners, pair, &incidents);
	for_each(incident, &incidents)
		if (incident->cause && incident->cause != CAUSE_UNEXPLAINED_DROP)
			report(diagnosis, pair, &incidents, incident);

	/* Beside a known cause, a drop without one is most likely its echo. */
	for_each(incident, &incidents)
		if (incident->cause && !pair->causes)
			report(diagnosis, pair, &incidents, incident);
	free(incidents.at);
}
