// SPDX-License-Identifier: GPL-2.0
/* Deciding about paths; see failover.h. */
#include <linux/errno.h>
#include <linux/kernel.h>

#include "failover.h"

/* A better path must work this long before traffic returns, doubled for each strike. */
#define RDG_HOLD_MS		4000
#define RDG_MAX_STRIKES		6
/* Having to leave a path within this long of returning to it is a strike. */
#define RDG_FLAP_MS		60000
/* A peer cannot make us ever more patient by answering ever later. */
#define RDG_MAX_ROUND_TRIP_MS	5000

/* The time between probes of another path, while the link works. */
#define RDG_WATCH_MS		500	/* it is on hold, or may only have lost a packet */
#define RDG_REPAIR_MS		1000	/* it is better, and down */
#define RDG_LONG_REPAIR_MS	4000	/* the same, after RDG_LONG_MISSES */
#define RDG_STANDBY_MS		10000	/* it is no better */
#define RDG_SURE_MISSES		3
#define RDG_LONG_MISSES		60

/* A silent path is still dialled this often, in case something drops only probes. */
#define RDG_BLIND_DIAL_MS	5000

/* Sets up @fo, which is all zeros, with the connection's own addresses over RDMA. */
void rdg_failover_init(struct rdg_failover *fo, const struct rdg_path_name *own)
{
	fo->active = fo->paths;
	fo->active->name = *own;
	fo->active->listed = true;
	fo->wake_at = U64_MAX;
}

/* Returns the path with this name, listed or not, or NULL. */
struct rdg_path *rdg_failover_find(struct rdg_failover *fo, const struct rdg_path_name *name)
{
	struct rdg_path *path;

	rdg_for_each_path(path, fo)
		if (!memcmp(&path->name, name, sizeof(*name)))
			return path;
	return NULL;
}

/* A place that is not listed, or else that of the worst path that can be spared. */
static struct rdg_path *rdg_failover_make_room(struct rdg_failover *fo)
{
	struct rdg_path *path, *worst = NULL;

	rdg_for_each_path(path, fo) {
		if (path == fo->paths || path == fo->active || path == fo->carrier ||
		    path == fo->next || path == fo->returning_to)
			continue;
		if (!path->listed)
			return path;
		if (!worst || path->rank >= worst->rank)
			worst = path;
	}
	return worst;
}

/* Lists a path, and returns it. What was known about it is kept. This cannot fail. */
struct rdg_path *rdg_failover_add(struct rdg_failover *fo, const struct rdg_path_name *name)
{
	struct rdg_path *path = rdg_failover_find(fo, name);
	const struct rdg_path_name *own = &fo->paths->name;

	if (!path) {
		path = rdg_failover_make_room(fo);
		/* A peer that keeps naming new rails gets no more probes for that. */
		*path = (struct rdg_path){
			.name = *name, .asked_at = path->asked_at, .lingering = path->lingering
		};
		if (memcmp(name, own, offsetof(struct rdg_path_name, transport)))
			path->rank |= RDG_RANK_STAND_IN;
		if (name->transport == RDG_TRANSPORT_TCP)
			path->rank |= RDG_RANK_TCP;
	}
	path->listed = true;
	return path;
}

/* Whether there is any path but the active one. */
bool rdg_failover_has_choice(const struct rdg_failover *fo)
{
	const struct rdg_path *path;

	rdg_for_each_path(path, fo)
		if (path->listed && path != fo->active)
			return true;
	return false;
}

/* How long the peer gets to answer on @path. */
u32 rdg_path_patience_ms(const struct rdg_path *path, u32 failover_ms)
{
	return max(failover_ms, path->round_trip_ms + path->round_trip_ms / 2);
}

u32 rdg_path_hold_ms(const struct rdg_path *path)
{
	return RDG_HOLD_MS << path->strikes;
}

static void rdg_path_set_health(struct rdg_path *path, enum rdg_path_health health, u64 now)
{
	if (path->health != health)
		path->since = now;
	path->health = health;
	path->pending_since = 0;
	if (rdg_path_is_down(path)) {
		path->answered_at = 0;
		path->healed = false;
	} else {
		path->misses = 0;
	}
}

static void rdg_path_miss(struct rdg_path *path, enum rdg_path_health health, u64 now)
{
	if (path->pending_since && path->misses < RDG_LONG_MISSES)
		path->misses++;
	rdg_path_set_health(path, health, now);
}

/* Returns whether @when has come. If not, it makes sure that the caller is back by then. */
static bool rdg_failover_due(struct rdg_failover *fo, const struct rdg_failover_facts *facts,
			     u64 when)
{
	if (facts->now >= when)
		return true;
	fo->wake_at = min(fo->wake_at, when);
	return false;
}

static bool rdg_failover_is_overdue(struct rdg_failover *fo, const struct rdg_failover_facts *facts)
{
	u32 patience = rdg_path_patience_ms(fo->active, facts->failover_ms);

	/* A link has been silent for the first half already when it asks for a frame. */
	if (facts->state == RDG_STATE_UP)
		patience /= 2;
	return facts->waiting_since && rdg_failover_due(fo, facts, facts->waiting_since + patience);
}

/**
 * rdg_failover_review() - draw the conclusions that follow from the passing of time
 * @fo: the connection
 * @facts: the situation, which must be the same in the questions that follow
 *
 * Trouble begins when the active path has failed or is overdue. Only the answers to
 * probes that come after that count as evidence that a path works.
 */
void rdg_failover_review(struct rdg_failover *fo, const struct rdg_failover_facts *facts)
{
	struct rdg_path *path;
	bool trouble, changed;

	fo->wake_at = U64_MAX;
	fo->overdue = rdg_failover_is_overdue(fo, facts);
	trouble = fo->overdue || (fo->failed && facts->wanted);
	changed = trouble != !!fo->trouble_at;
	if (changed)
		fo->trouble_at = trouble ? facts->now : 0;
	if (facts->state == RDG_STATE_UP && !trouble)
		rdg_path_set_health(fo->active, RDG_PATH_GOOD, facts->now);

	rdg_for_each_path(path, fo) {
		u32 patience = rdg_path_patience_ms(path, facts->failover_ms);

		if (changed) {
			path->answered_at = 0;
			path->healed = false;
			path->pending_since = 0;
			if (trouble)
				path->asked_at = 0;
		}
		if (!trouble)
			patience = max(patience, (u32)RDG_WATCH_MS);
		if (path->pending_since &&
		    rdg_failover_due(fo, facts, path->pending_since + patience))
			rdg_path_miss(path, RDG_PATH_SILENT, facts->now);
	}
}

/*
 * Orders the paths that might be dialled. One that has lately failed comes after all
 * others, since it may pass probes and lose data.
 */
static unsigned int rdg_path_order(const struct rdg_path *path, u64 now)
{
	bool distrusted = path->failed_at && now < path->failed_at + rdg_path_hold_ms(path);

	return 2 * (path->rank + distrusted * RDG_NR_RANKS) + !path->answered_at;
}

/* In trouble, the best path that has answered or still has time to; or NULL. */
static struct rdg_path *rdg_failover_best(struct rdg_failover *fo, u64 now)
{
	struct rdg_path *path, *best = NULL;

	rdg_for_each_path(path, fo)
		if (path->listed && !rdg_path_is_down(path) &&
		    (!best || rdg_path_order(path, now) < rdg_path_order(best, now)))
			best = path;
	return best;
}

/*
 * When a whole host has been held up, its answers come all at once and in any order. So
 * one answer counts against a silence only if that goes on for a little longer.
 */
static bool rdg_failover_has_evidence(struct rdg_failover *fo,
				      const struct rdg_failover_facts *facts,
				      const struct rdg_path *path)
{
	return path && path->answered_at &&
	       rdg_failover_due(fo, facts, path->answered_at + facts->failover_ms / 4);
}

/* Where a link or a dial that is in trouble should go, or NULL if it should wait. */
static struct rdg_path *rdg_failover_way_out(struct rdg_failover *fo,
					     const struct rdg_failover_facts *facts)
{
	struct rdg_path *path = fo->active;

	/*
	 * After a cut, a request is not repeated for seconds, and TCP has backed off. It is
	 * quicker to begin again. The peer may only be slow, though, so a dial does it once.
	 */
	if (rdg_path_is_down(path))
		path = rdg_failover_best(fo, facts->now);
	else if (!path->healed ||
		 (facts->state == RDG_STATE_UP ? !facts->backs_off : fo->redialled))
		return NULL;
	return rdg_failover_has_evidence(fo, facts, path) ? path : NULL;
}

static struct rdg_path *rdg_failover_way_back(struct rdg_failover *fo)
{
	struct rdg_path *path, *best = fo->active;

	/* It is the answer to a probe that ends the hold, so no timer is needed. */
	rdg_for_each_path(path, fo)
		if (path->listed && path->rank < best->rank && path->health == RDG_PATH_GOOD &&
		    !path->pending_since && path->asked_at >= path->since + rdg_path_hold_ms(path))
			best = path;
	return best == fo->active ? NULL : best;
}

/**
 * rdg_failover_verdict() - decide whether to give up a link or a handshake
 * @fo: the connection, which has one that has not failed
 * @facts: the situation
 *
 * Return: %RDG_CAUSE_NONE, or the cause with which the caller must end it.
 */
enum rdg_cause rdg_failover_verdict(struct rdg_failover *fo, const struct rdg_failover_facts *facts)
{
	if (fo->trouble_at) {
		fo->next = rdg_failover_way_out(fo, facts);
		fo->redialled |= fo->next == fo->active && facts->state != RDG_STATE_UP;
		return fo->next ? RDG_CAUSE_SILENT : RDG_CAUSE_NONE;
	}
	if (facts->state != RDG_STATE_UP)
		return RDG_CAUSE_NONE;
	fo->next = rdg_failover_way_back(fo);
	fo->returning_to = fo->next;
	return fo->next ? RDG_CAUSE_BETTER_PATH : RDG_CAUSE_NONE;
}

/**
 * rdg_failover_choose() - find the path to dial
 * @fo: the connection, which has no link
 * @facts: the situation
 * @backoff_over: the pause after the last link or dial has passed
 *
 * Return: the path to dial now, or NULL if that must wait for the pause or for a probe.
 */
struct rdg_path *rdg_failover_choose(struct rdg_failover *fo,
				     const struct rdg_failover_facts *facts, bool backoff_over)
{
	struct rdg_path *path = fo->active->listed ? fo->active : fo->paths;
	struct rdg_path *best = fo->trouble_at ? rdg_failover_best(fo, facts->now) : NULL;

	if (fo->next && fo->next->listed)
		return fo->next;
	if (facts->state == RDG_STATE_IDLE)
		return path;
	if (best)
		return best->answered_at && (backoff_over || !best->refused) ? best : NULL;
	if (fo->trouble_at && path->health == RDG_PATH_SILENT &&
	    !rdg_failover_due(fo, facts, path->failed_at + RDG_BLIND_DIAL_MS))
		return NULL;
	return backoff_over ? path : NULL;
}

/* The time from one probe of @path to the next, or 0 if it needs none. */
static u32 rdg_failover_pace_ms(const struct rdg_failover *fo,
				const struct rdg_failover_facts *facts, const struct rdg_path *path)
{
	if (fo->trouble_at) {
		/* A dial tells as much as a probe, unless it is overdue or has to wait for one. */
		if (path == fo->active && !fo->overdue &&
		    (facts->state != RDG_STATE_BACKOFF || path->health == RDG_PATH_FAILED))
			return 0;
		return max(path->health == RDG_PATH_FAILED ? facts->retry_ms : facts->pace_ms,
			   path->misses < RDG_SURE_MISSES ? 0 : facts->crowd_ms);
	}
	if (facts->state != RDG_STATE_UP || path == fo->active)
		return 0;
	if (path->rank >= fo->active->rank)
		return path->misses && path->misses < RDG_SURE_MISSES ? RDG_WATCH_MS :
									RDG_STANDBY_MS;
	if (!rdg_path_is_down(path))
		return max_t(u32, RDG_WATCH_MS, facts->share_ms / 2);
	return max_t(u32, path->misses < RDG_LONG_MISSES ? RDG_REPAIR_MS : RDG_LONG_REPAIR_MS,
		     facts->share_ms);
}

/**
 * rdg_failover_next_probe() - find a path that is due for a probe
 * @fo: the connection
 * @facts: the situation
 *
 * The probe counts as begun. If the caller cannot make one, it counts as missed.
 *
 * Return: the path, or NULL.
 */
struct rdg_path *rdg_failover_next_probe(struct rdg_failover *fo,
					 const struct rdg_failover_facts *facts)
{
	struct rdg_path *path;

	rdg_for_each_path(path, fo) {
		u32 pace = path->listed ? rdg_failover_pace_ms(fo, facts, path) : 0;

		if (!pace ||
		    (path->asked_at && !rdg_failover_due(fo, facts, path->asked_at + pace)))
			continue;
		path->asked_at = facts->now;
		path->pending_since = path->pending_since ?: facts->now;
		return path;
	}
	return NULL;
}

/*
 * Turns a hello with RDG_FEATURE_PROBE into one that a host which does not know the
 * feature rejects too. Where there is an MTU, that rejection leaves no trace there.
 */
void rdg_probe_offer(struct rdg_hello *hello)
{
	hello->frame_size = RDG_FRAME_MIN * RDG_STAND_IN_UNIT;
	hello->depth = hello->mtu ? RDG_DEPTH_MIN : 0;
	hello->mtu = hello->mtu ? 0xffff : 0;
}

static bool rdg_fault_is_silence(const struct rdg_fault *fault)
{
	switch (fault->cause) {
	case RDG_CAUSE_CONNECT_TIMEOUT:
	case RDG_CAUSE_KEEPALIVE:
	case RDG_CAUSE_SILENT:
		return true;
	case RDG_CAUSE_NO_ROUTE:
	case RDG_CAUSE_TCP_ERROR:
		return fault->detail == ETIMEDOUT || fault->detail == EHOSTUNREACH;
	default:
		return false;
	}
}

/* A host that does not know probes can be reached only at the connection's own address. */
static bool rdg_path_is_answered(const struct rdg_path *path, const struct rdg_fault *fault)
{
	if (fault->cause != RDG_CAUSE_REJECTED_BY_PEER)
		return false;
	return fault->detail == RDG_REJECT_PROBE ||
	       (!path->rank &&
		(fault->detail == RDG_REJECT_MTU || fault->detail == RDG_REJECT_MALFORMED));
}

/**
 * rdg_failover_probe_ended() - learn from a probe, however late
 * @path: its path
 * @fault: how it ended, which is a fault even if it was answered
 * @began: when it began
 * @now: the time
 * @overtook: an earlier probe of @path has had no answer
 *
 * Return: whether it was answered.
 */
bool rdg_failover_probe_ended(struct rdg_path *path, const struct rdg_fault *fault, u64 began,
			      u64 now, bool overtook)
{
	u32 ms = min_t(u64, now - began, RDG_MAX_ROUND_TRIP_MS);

	if (!rdg_path_is_answered(path, fault)) {
		path->fault = *fault;
		/* Its silence was counted when it became overdue. */
		if (!rdg_fault_is_silence(fault))
			rdg_path_miss(path, RDG_PATH_FAILED, now);
		return false;
	}

	/* One answer that a cut has delayed must not make the path seem slow. */
	path->round_trip_ms = min(ms, (3 * path->round_trip_ms + ms) / 4);
	rdg_path_set_health(path, RDG_PATH_GOOD, now);
	path->answered_at = path->answered_at ?: now;
	path->healed |= overtook;
	return true;
}

/* Records that the caller is dialling @path, as rdg_failover_choose() said. */
void rdg_failover_dial(struct rdg_failover *fo, struct rdg_path *path, bool was_idle, u64 now)
{
	/* What was wrong before the connection went idle may be long past. */
	if (was_idle && rdg_path_is_down(path))
		rdg_path_set_health(path, RDG_PATH_UNTRIED, now);
	fo->active = path;
	fo->next = NULL;
	fo->failed = rdg_path_is_down(path);
}

/* Records that the caller is accepting a request on @path. */
void rdg_failover_accept(struct rdg_failover *fo, struct rdg_path *path, u64 now)
{
	rdg_path_set_health(path, RDG_PATH_GOOD, now);
	rdg_failover_dial(fo, path, false, now);
}

static void rdg_path_strike(struct rdg_path *path)
{
	path->strikes = min(path->strikes + 1, RDG_MAX_STRIKES);
}

/*
 * Records that the link on the active path is up. Strikes follow from the moves alone,
 * so both ends count them, whichever of the two saw the fault.
 */
void rdg_failover_link_up(struct rdg_failover *fo, u32 handshake_ms, u64 now)
{
	struct rdg_path *path, *from = fo->carrier, *to = fo->active;
	/* The ends may see paths recover in different orders, so any step up is a success. */
	bool rose = from && from->rank > to->rank;

	if (!rose && fo->returning_to && fo->returning_to->rank < to->rank)
		rdg_path_strike(fo->returning_to);
	if (from && from->rank < to->rank) {
		if (fo->returned && now < fo->arrived_at + RDG_FLAP_MS)
			rdg_path_strike(from);
		else
			from->strikes = 0;
	}
	/* The peer may have passed over a path for a fault that this end has yet to see. */
	if (!rose && (from != to || fo->returning_to))
		rdg_for_each_path(path, fo)
			if (path->rank < to->rank && path->health == RDG_PATH_GOOD)
				path->since = now;
	if (from != to) {
		fo->returned = rose;
		fo->arrived_at = now;
	}

	rdg_path_set_health(to, RDG_PATH_GOOD, now);
	to->round_trip_ms = min(to->round_trip_ms, handshake_ms);
	to->refused = false;
	fo->carrier = to;
	fo->returning_to = NULL;
	fo->failed = false;
	fo->redialled = false;
}

/* Whether a link or a dial that ended so tells nothing bad about its path. */
static bool rdg_fault_spares_path(const struct rdg_fault *fault, bool was_up)
{
	switch (fault->cause) {
	case RDG_CAUSE_IDLE:
	case RDG_CAUSE_RESET:
	case RDG_CAUSE_REPLACED:
	case RDG_CAUSE_PROTOCOL:
	case RDG_CAUSE_SHUTDOWN:
	case RDG_CAUSE_BETTER_PATH:
	case RDG_CAUSE_MTU_CHANGED:
	case RDG_CAUSE_NEIGHBOUR_CHANGED:
		return true;
	case RDG_CAUSE_DISCONNECTED:
		return was_up;
	case RDG_CAUSE_REJECTED_BY_PEER:
		return fault->detail == RDG_REJECT_CROSSED || fault->detail == RDG_REJECT_STALE ||
		       fault->detail == RDG_REJECT_MTU;
	default:
		return false;
	}
}

/**
 * rdg_failover_link_ended() - learn from the end of a link or a handshake
 * @fo: the connection
 * @fault: why it ended
 * @was_up: it was a link
 * @packets_lost: its device gave up resending
 * @now: the time
 *
 * Return: whether it ended for the sake of its path or of another one, so that even a
 *	connection with nothing to send should make a new link.
 */
bool rdg_failover_link_ended(struct rdg_failover *fo, const struct rdg_fault *fault, bool was_up,
			     bool packets_lost, u64 now)
{
	struct rdg_path *path = fo->active;

	if (fo->next == path || rdg_fault_spares_path(fault, was_up))
		return fo->next;

	path->fault = *fault;
	path->failed_at = now;
	path->refused = !packets_lost && !rdg_fault_is_silence(fault);
	rdg_path_set_health(path, path->refused ? RDG_PATH_FAILED : RDG_PATH_SILENT, now);
	fo->failed = true;
	return rdg_failover_has_choice(fo);
}

/* Something on this host has come back. Returns whether that has made a probe due. */
bool rdg_failover_hope(struct rdg_failover *fo)
{
	struct rdg_path *path;
	bool due = false;

	rdg_for_each_path(path, fo) {
		if (path->listed && rdg_path_is_down(path) && !path->pending_since) {
			path->asked_at = 0;
			due = true;
		}
	}
	return due;
}
