// SPDX-License-Identifier: GPL-2.0
/*
 * Join the two ends' records of each dropped link, and tell its cause from the
 * consequences: whatever ends a link at one end makes the other see a
 * disconnect, a new dial or silence.
 */
#include <errno.h>
#include <sys/param.h>

#include "snapshot/fields.h"
#include "snapshot/paths.h"
#include "why/incident.h"

/* The module's test for a black hole, which history outlasts. */
#define BLACK_HOLE_RUN	3
/* A link that dropped this shortly before such a run fell into the same hole. */
#define RUN_UP_MS	5000

bool is_completion(const struct rdg_fault *fault, __u32 status)
{
	return fault->cause == RDG_CAUSE_COMPLETION && fault->detail == status;
}

static __u64 age_of(const struct account *account)
{
	return moment_age(account->view->moment, account->drop->age_ms);
}

static bool looks_swallowed(const struct rdg_info_drop *drop)
{
	return is_completion(&drop->cause, WC_RETRY_EXC_ERR) &&
	       drop->largest_in_flight > SMALL_FRAME;
}

/* Whether @view saw a black hole, and between which ages. */
static bool black_hole_period(const struct view *view, __u64 *from, __u64 *to)
{
	bool flagged = view->info->flags & RDG_CONN_BLACK_HOLE;
	unsigned int run = 0, longest = 0;

	*from = 0;
	*to = RDG_NEVER;
	for_each(drop, &view->connection->history) {
		__u64 age = moment_age(view->moment, drop->age_ms);

		if (drop->largest_completed > SMALL_FRAME) {
			run = 0;
		} else if (looks_swallowed(drop)) {
			run++;
			longest = MAX(longest, run);
			*from = MAX(*from, age + drop->lifetime_ms + RUN_UP_MS);
			*to = age;
		}
	}
	if (flagged)
		*to = view->moment->lag_ms;
	return flagged || longest >= BLACK_HOLE_RUN;
}

/* Links die so fast in a hole that the two histories may not overlap. */
static bool in_black_hole(const struct account *account)
{
	__u64 from, to;

	for_each(view, &account->end->views)
		if (black_hole_period(view, &from, &to) &&
		    (!account->drop ||
		     (age_of(account) <= from && age_of(account) >= to)))
			return true;
	return false;
}

static bool is_last_link(const struct account *account)
{
	const struct connection *connection = end_view(account->end)->connection;

	return connection->info.state != RDG_STATE_UP &&
	       connection->history.count &&
	       connection->history.at[connection->history.count - 1].link_id ==
	       account->drop->link_id;
}

/* A peer that has lost its state cannot give its reason at the next handshake. */
static enum cause lost_peer(const struct account *account)
{
	const struct snapshot *peer = end_snapshot(account->end->other);
	const struct rdg_info_connection *info = account->view->info;

	if (account->other->fault.cause != RDG_CAUSE_NONE)
		return CAUSE_NONE;
	if (info->peer_restarts && info->peer_restart_ms <= account->drop->age_ms)
		return CAUSE_PEER_RESTARTED;
	if (!is_last_link(account))
		return CAUSE_NONE;
	if ((peer && !peer->loaded) ||
	    (info->failed_attempts &&
	     info->last_error.cause == RDG_CAUSE_NO_LISTENER))
		return CAUSE_PEER_WITHOUT_RDG;
	if (account->end->pair->restart && peer &&
	    peer->module.instance != info->peer_instance)
		return CAUSE_PEER_RESTARTED;
	return CAUSE_NONE;
}

struct verdict {
	int weight;	/* the heavier of the two ends' verdicts stands */
	enum cause cause;
	bool peers_fault;
};

/* Up to this weight, a fault may be no more than the echo of another. */
#define SYMPTOM 3
/* Up to this one, it may be how a device took a change on its host. */
#define DEVICE_SYMPTOM 4

static struct verdict judge_completion(__u32 status)
{
	switch (status) {
	case WC_WR_FLUSH_ERR:
		return (struct verdict){ 1, CAUSE_UNEXPLAINED_DROP, false };
	case WC_RETRY_EXC_ERR:
		return (struct verdict){ SYMPTOM, CAUSE_LOST_PACKETS, false };
	case WC_RNR_RETRY_EXC_ERR:
		return (struct verdict){ 5, CAUSE_STARVED_RING, true };
	default:
		return (struct verdict){ DEVICE_SYMPTOM, CAUSE_LINK_ERROR, false };
	}
}

static struct verdict judge(const struct rdg_fault *fault)
{
	switch (fault->cause) {
	case RDG_CAUSE_NONE:
		return (struct verdict){ 0, CAUSE_NONE, false };
	case RDG_CAUSE_KEEPALIVE:
	case RDG_CAUSE_SILENT:
		return (struct verdict){ 2, CAUSE_LOST_PACKETS, false };
	case RDG_CAUSE_NO_ROUTE:
		if (fault->detail == ENETUNREACH)
			return (struct verdict){ 6, CAUSE_NO_ROUTE, false };
		return (struct verdict){ 2, CAUSE_LOST_PACKETS, false };
	case RDG_CAUSE_COMPLETION:
		return judge_completion(fault->detail);
	case RDG_CAUSE_TCP_ERROR:
		if (fault->detail == ETIMEDOUT)
			return (struct verdict){ SYMPTOM, CAUSE_LOST_PACKETS, false };
		return (struct verdict){ DEVICE_SYMPTOM, CAUSE_TCP_ERROR, false };
	case RDG_CAUSE_QP_EVENT:
	case RDG_CAUSE_CM_EVENT:
	case RDG_CAUSE_LOCAL_ERROR:
	case RDG_CAUSE_QP_STOPPED:
		return (struct verdict){ DEVICE_SYMPTOM, CAUSE_LINK_ERROR, false };
	/* A fault on the peer's host weighs more, since that is why the transfer was stuck. */
	case RDG_CAUSE_REVOKED:
		return (struct verdict){ 5, CAUSE_MEMORY_REVOKED, false };
	case RDG_CAUSE_IDLE:
	case RDG_CAUSE_SHUTDOWN:
	case RDG_CAUSE_BETTER_PATH:
		return (struct verdict){ 6, CAUSE_NONE, false };
	case RDG_CAUSE_PROTOCOL:
		return (struct verdict){ 7, CAUSE_PROTOCOL_ERROR, true };
	case RDG_CAUSE_RESET:
		return (struct verdict){ 7, CAUSE_OPERATOR_RESET, false };
	case RDG_CAUSE_NOT_ALLOWED:
		return (struct verdict){ 7, CAUSE_PATH_NOT_ALLOWED, false };
	case RDG_CAUSE_ADDRESS_MOVED:
		return (struct verdict){ 7, CAUSE_ADDRESS_MOVED, false };
	case RDG_CAUSE_PORT_DOWN:
		return (struct verdict){ 7, CAUSE_PORT_DOWN, false };
	case RDG_CAUSE_MTU_CHANGED:
		return (struct verdict){ 6, CAUSE_MTU_CHANGED, false };
	case RDG_CAUSE_NEIGHBOUR_CHANGED:
		return (struct verdict){ 6, CAUSE_PATH_CHANGED, false };
	case RDG_CAUSE_DEVICE_REMOVED:
		return (struct verdict){ 8, CAUSE_DEVICE_REMOVED, false };
	default:
		return (struct verdict){ 1, CAUSE_UNEXPLAINED_DROP, false };
	}
}

/* One end can count a link as up that the other gave up in mid-handshake. */
static bool was_half_open(const struct account *account)
{
	const struct view *peer = end_view(account->end->other);

	return peer && account->other->fault.cause == RDG_CAUSE_NONE &&
	       !is_last_link(account) && peer->info->state == RDG_STATE_UP &&
	       peer->info->link_id != account->drop->link_id;
}

static void look_behind_symptom(struct incident *incident)
{
	for_both(account, incident->accounts) {
		enum cause cause = account->drop ? lost_peer(account) : CAUSE_NONE;

		if (cause) {
			incident->cause = cause;
			incident->culprit = account->end->other;
			return;
		}
	}
	for_both(account, incident->accounts) {
		if (!incident->tcp && in_black_hole(account)) {
			incident->cause = CAUSE_BLACK_HOLE;
			return;
		}
	}
	if (incident->cause == CAUSE_UNEXPLAINED_DROP && incident->first->drop &&
	    was_half_open(incident->first))
		incident->cause = CAUSE_NONE;
}

/* The headers of a RoCE packet that carries data, over IPv4. */
#define ROCE_HEADERS 44

/* The end's own cause, unless that is only how its device took a change on the host. */
static struct rdg_fault own_fault(const struct account *account)
{
	const struct rdg_info_drop *drop = account->drop;
	const struct port *port = snapshot_port(&account->view->moment->snapshot, drop->device,
						account->view->info->device_port);

	/* An interface that is set down loses its addresses' GIDs, and may lose those first. */
	if (drop->cause.cause == RDG_CAUSE_ADDRESS_MOVED &&
	    drop->local_fault.cause == RDG_CAUSE_PORT_DOWN)
		return drop->local_fault;
	if (judge(&drop->cause).weight > DEVICE_SYMPTOM)
		return drop->cause;
	if (drop->local_fault.cause)
		return drop->local_fault;
	/* An older module records nothing of the kind, but the MTU may still be too low. */
	if (!member_known(drop_fields, "local_fault", drop) && port && port->mtu &&
	    port->mtu < drop->mtu + ROCE_HEADERS)
		return (struct rdg_fault){ RDG_CAUSE_MTU_CHANGED };
	return drop->cause;
}

/* After a while in a black hole, the module replaces a link to try the full MTU again. */
static bool is_mtu_trial(const struct incident *incident)
{
	const struct account *account = incident->first;
	__u64 from, to;

	if (incident->cause != CAUSE_MTU_CHANGED || !account->drop ||
	    account->fault.detail <= account->drop->mtu)
		return false;
	return black_hole_period(account->view, &from, &to);
}

static void classify(struct incident *incident)
{
	struct account *accounts = incident->accounts;
	struct verdict verdict;

	for (int side = 0; side < 2; side++) {
		accounts[side].other = &accounts[!side];
		if (accounts[side].drop)
			accounts[side].fault = own_fault(&accounts[side]);
		else
			accounts[side].fault = accounts[!side].drop->peer_cause;
	}
	incident->first = &accounts[judge(&accounts[1].fault).weight >
				    judge(&accounts[0].fault).weight];
	verdict = judge(&incident->first->fault);
	incident->cause = verdict.cause;
	incident->culprit = verdict.peers_fault ? incident->first->other->end
						: incident->first->end;
	if (incident->tcp && incident->cause == CAUSE_LINK_ERROR)
		incident->cause = CAUSE_TCP_ERROR;
	/* If each end saw the other close, then something in between reset them. */
	if (incident->tcp && accounts[0].fault.cause == RDG_CAUSE_DISCONNECTED &&
	    accounts[1].fault.cause == RDG_CAUSE_DISCONNECTED)
		incident->cause = CAUSE_TCP_ERROR;
	else if (verdict.weight <= SYMPTOM)
		look_behind_symptom(incident);
	else if (is_mtu_trial(incident))
		incident->cause = CAUSE_NONE;
}

/* A link's records together, the latest snapshot's first. */
static int compare_accounts(const void *left, const void *right)
{
	const struct account *a = left, *b = right;

	return compare_numbers(a->drop->link_id, b->drop->link_id) ?:
	       compare_numbers(a->view->moment->lag_ms, b->view->moment->lag_ms);
}

/* Where no one host saw both, this mixes clocks; it only orders the report. */
static int compare_incidents(const void *left, const void *right)
{
	const struct account *a = ((const struct incident *)left)->accounts;
	const struct account *b = ((const struct incident *)right)->accounts;

	for (int side = 0; side < 2; side++)
		if (a[side].drop && b[side].drop)
			return compare_numbers(age_of(&a[side]), age_of(&b[side]));
	return compare_numbers(age_of(&a[!a->drop]), age_of(&b[!b->drop]));
}

struct incidents incidents_of(const struct pair *pair)
{
	DECLARE_VECTOR(records, struct account) = {};
	struct incidents incidents = {};
	struct incident *incident = NULL;

	for (int side = 0; side < 2; side++)
		for_each(view, &pair->ends[side].views)
			for_each(drop, &view->connection->history) {
				struct account *record = append(&records);

				record->end = &pair->ends[side];
				record->view = view;
				record->drop = drop;
			}
	sort(&records, compare_accounts);

	for_each(record, &records) {
		struct account *account;

		if (!incident || incident->link_id != record->drop->link_id) {
			incident = append(&incidents);
			incident->link_id = record->drop->link_id;
			incident->tcp = drop_is_tcp(record->drop);
			incident->accounts[0].end = &pair->ends[0];
			incident->accounts[1].end = &pair->ends[1];
		}
		account = &incident->accounts[record->end - pair->ends];
		if (!account->drop)
			*account = *record;
	}
	free(records.at);

	sort(&incidents, compare_incidents);
	for_each(each, &incidents)
		classify(each);
	return incidents;
}
