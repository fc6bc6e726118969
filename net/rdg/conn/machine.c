// SPDX-License-Identifier: GPL-2.0
/*
 * Running the state machine of proto/state.c.
 *
 * Callbacks only leave facts in a link or the connection, and kick the worker,
 * which reads the next event off them. An event therefore cannot be lost, nor
 * outlive the link that it is about.
 *
 * Actions are called with the lock held, and drop it around calls that sleep.
 */
#include "internal.h"
#include "proto/state.h"
#include "rdma/rdma.h"
#include "trace.h"

/* A link that lasted less than this does not end a run of failures. */
#define RDG_STABLE_MS 250

/* Ends the link or attempt, if there is one that has not failed already. */
void rdg_conn_drop(struct rdg_conn *conn, enum rdg_cause cause, u32 detail)
{
	if (conn->link && !rdg_link_has_failed(conn->link))
		rdg_link_fail_locked(conn->link, cause, detail, 0);
}

static void rdg_conn_begin_attempt(struct rdg_conn *conn, struct rdg_link *link,
				   unsigned int timeout_ms)
{
	conn->link = link;
	conn->deadline = jiffies + msecs_to_jiffies(timeout_ms);
	conn->history.attempts++;
}

static unsigned int rdg_conn_attempt_ms(const struct rdg_conn *conn)
{
	return rdg_attempt_ms(conn->failures, rdg_sysctl(connect_timeout_ms));
}

static void rdg_conn_dial(struct rdg_conn *conn) __must_hold(&conn->lock)
{
	unsigned int timeout_ms = rdg_conn_attempt_ms(conn);
	const struct rdg_key *key = &conn->key;
	struct rdg_link *link;

	spin_unlock_bh(&conn->lock);
	if (!net_eq(key->net, &init_net) || rdg_addr_is_local(key->net, &key->peer, key->scope))
		link = rdg_loop_create();
	else
		link = rdg_rdma_create();
	spin_lock_bh(&conn->lock);

	rdg_count(conn->rn, dials);
	rdg_conn_begin_attempt(conn, link, timeout_ms);
	if (!link)
		return;
	rdg_conn_adopt(conn, link);
	spin_unlock_bh(&conn->lock);
	link->ops->resolve(link, key, timeout_ms);
	spin_lock_bh(&conn->lock);
}

/* Sends our half of the handshake: an offer on our own link, else the terms. */
static void rdg_conn_greet(struct rdg_conn *conn) __must_hold(&conn->lock)
{
	struct rdg_link *link = conn->link;
	struct rdg_hello hello;

	spin_unlock_bh(&conn->lock);
	rdg_hello_init(&hello, link, conn->key.lane);
	spin_lock_bh(&conn->lock);

	if (link->dialled)
		rdg_conn_offer(conn, &hello);
	else
		rdg_conn_answer(conn, &hello);
	if (rdg_link_has_failed(link))
		return;

	spin_unlock_bh(&conn->lock);
	if (link->dialled)
		link->ops->connect(link, &conn->terms);
	else
		link->ops->accept(link, &conn->terms);
	spin_lock_bh(&conn->lock);
}

static void rdg_conn_connect(struct rdg_conn *conn)
{
	/* The time that it takes to set up the rings is not the peer's. */
	conn->deadline = jiffies + MAX_JIFFY_OFFSET;
	rdg_conn_greet(conn);
	conn->deadline = jiffies + msecs_to_jiffies(rdg_conn_attempt_ms(conn));
}

static struct rdg_link *rdg_conn_take_request(struct rdg_conn *conn)
{
	struct rdg_link *link = list_first_entry(&conn->requests, struct rdg_link, node);

	list_del(&link->node);
	return link;
}

/* The dialler gives up first, and its next request ends this attempt. */
static void rdg_conn_accept(struct rdg_conn *conn)
{
	rdg_count(conn->rn, accepts);
	rdg_conn_begin_attempt(conn, rdg_conn_take_request(conn),
			       8 * rdg_sysctl(connect_timeout_ms));
	rdg_conn_greet(conn);
}

static void rdg_conn_decline(struct rdg_conn *conn, enum rdg_reject reason)
	__must_hold(&conn->lock)
{
	struct rdg_link *link = rdg_conn_take_request(conn);
	struct rdg_hello refusal = {
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
		.reject = reason,
	};

	rdg_count(conn->rn, dials_crossed);
	spin_unlock_bh(&conn->lock);
	link->ops->reject(link, &refusal);
	link->ops->destroy(link);
	spin_lock_bh(&conn->lock);
}

static void rdg_conn_start(struct rdg_conn *conn) __must_hold(&conn->lock)
{
	struct rdg_link *link = conn->link;

	conn->heard = jiffies;
	conn->probed = jiffies;
	conn->used = jiffies;
	conn->audit_at = jiffies + rdg_sysctl_jiffies(peer_timeout_ms);
	conn->mtu_cap = 0;
	rdg_history_link_up(conn);
	if (link->dialled)
		rdg_conn_join(conn);
	if (conn->unreachable) {
		rdg_conn_settle(conn);
		rdg_conn_tell(conn, RDG_REPORT_PEER_BACK);
	}
	conn->unreachable = false;

	link->ops->start(link, &conn->terms);
	rdg_conn_pump(conn);
	if (link->dialled)
		return;

	spin_unlock_bh(&conn->lock);
	link->ops->confirm(link);
	spin_lock_bh(&conn->lock);
}

/* Whether an attempt ended only because the two sides had yet to agree. */
static bool rdg_conn_haggled(struct rdg_conn *conn, const struct rdg_link *link)
{
	u16 mtu = link->peer.mtu;

	if (link->fault.cause == RDG_CAUSE_REPLACED)
		return link->dialled;
	if (link->fault.cause != RDG_CAUSE_REJECTED_BY_PEER)
		return false;
	if (link->fault.detail == RDG_REJECT_MTU && is_power_of_2(mtu) && mtu >= 256 &&
	    mtu < conn->terms.mtu) {
		conn->mtu_cap = mtu;
		return true;
	}
	return link->fault.detail == RDG_REJECT_CROSSED ||
	       link->fault.detail == RDG_REJECT_STALE;
}

static void rdg_conn_end_attempt(struct rdg_conn *conn, const struct rdg_link *link)
{
	static const struct rdg_fault no_memory = { RDG_CAUSE_LOCAL_ERROR, ENOMEM };
	const struct rdg_fault *fault = link ? &link->fault : &no_memory;

	trace_rdg_drop(conn->name, false, fault);
	conn->failures++;
	if (!link || !rdg_conn_haggled(conn, link))
		rdg_history_attempt_failed(conn, fault);
}

static void rdg_conn_end_link(struct rdg_conn *conn, struct rdg_link *link)
{
	if (conn->closing && link->fault.cause == RDG_CAUSE_DISCONNECTED)
		link->fault.cause = RDG_CAUSE_IDLE;
	trace_rdg_drop(conn->name, true, &link->fault);
	rdg_history_link_down(conn, link);

	if (link->fault.cause == RDG_CAUSE_PROTOCOL ||
	    conn->history.dropping.info.lifetime_ms < RDG_STABLE_MS)
		conn->failures = min(conn->failures + 1, 64U);
	else
		conn->failures = 0;
}

static void rdg_conn_drain(struct rdg_conn *conn, bool was_up) __must_hold(&conn->lock)
{
	struct rdg_link *link = conn->link;

	/* At once, so that no socket's buffer stays reserved for this peer. */
	rdg_engine_stop(&conn->engine);
	if (was_up)
		conn->down_since = jiffies;
	rdg_conn_settle(conn);
	if (!link) {
		rdg_conn_end_attempt(conn, NULL);
		return;
	}

	spin_unlock_bh(&conn->lock);
	link->ops->drain(link);
	spin_lock_bh(&conn->lock);

	if (was_up)
		rdg_conn_end_link(conn, link);
	else
		rdg_conn_end_attempt(conn, link);
	conn->closing = false;
	conn->link = NULL;

	spin_unlock_bh(&conn->lock);
	link->ops->destroy(link);
	spin_lock_bh(&conn->lock);
}

static void rdg_conn_wait(struct rdg_conn *conn)
{
	unsigned int ms = rdg_backoff_ms(conn->failures, rdg_sysctl(reconnect_max_ms),
					 get_random_u32());

	conn->deadline = jiffies + msecs_to_jiffies(ms);
}

static void rdg_conn_step(struct rdg_conn *conn, enum rdg_event event)
{
	struct rdg_transition step = rdg_state_step(conn->state, event);
	enum rdg_state from = conn->state;

	/* While the state is still the one that the link was in. */
	if (step.action == RDG_ACTION_DRAIN)
		rdg_conn_drop(conn, RDG_CAUSE_REPLACED, 0);

	trace_rdg_state(conn->name, from, event, step.next);
	if (step.next != from) {
		conn->state = step.next;
		conn->since = get_jiffies_64();
	}

	switch (step.action) {
	case RDG_ACTION_DIAL:
		rdg_conn_dial(conn);
		break;
	case RDG_ACTION_CONNECT:
		rdg_conn_connect(conn);
		break;
	case RDG_ACTION_ACCEPT:
		rdg_conn_accept(conn);
		break;
	case RDG_ACTION_DECLINE:
		rdg_conn_decline(conn, RDG_REJECT_CROSSED);
		break;
	case RDG_ACTION_START:
		rdg_conn_start(conn);
		break;
	case RDG_ACTION_DRAIN:
		rdg_conn_drain(conn, from == RDG_STATE_UP);
		break;
	case RDG_ACTION_WAIT:
		rdg_conn_wait(conn);
		break;
	}
}

/* Returns RDG_NR_EVENTS if the link has nothing to report. */
static enum rdg_event rdg_conn_link_event(struct rdg_conn *conn)
{
	struct rdg_link *link = conn->link;
	enum rdg_reject reject;

	if (conn->state == RDG_STATE_DRAINING)
		return RDG_EVENT_DRAINED;
	if (!link)
		return conn->state == RDG_STATE_RESOLVING ? RDG_EVENT_FAILED : RDG_NR_EVENTS;
	if (conn->dead)
		rdg_conn_drop(conn, RDG_CAUSE_SHUTDOWN, 0);
	if (rdg_link_has_failed(link))
		return RDG_EVENT_FAILED;
	if (!link->established || conn->state == RDG_STATE_UP)
		return RDG_NR_EVENTS;
	if (!link->dialled || link->local)
		return RDG_EVENT_ESTABLISHED;

	reject = rdg_handshake_check_reply(&conn->terms, &link->peer);
	if (!reject)
		return RDG_EVENT_ESTABLISHED;
	rdg_link_fail_locked(link, RDG_CAUSE_REJECTED_HERE, reject,
			     rdg_hello_versions(&link->peer));
	return RDG_EVENT_FAILED;
}

/* Only the newest request counts, and not if the peer has moved on from it. */
static bool rdg_conn_request_is_void(struct rdg_conn *conn)
{
	struct rdg_link *link = list_first_entry(&conn->requests, struct rdg_link, node);

	return conn->dead || !list_is_singular(&conn->requests) ||
	       rdg_link_has_failed(link) || rdg_session_is_stale(&conn->session, &link->peer);
}

static enum rdg_event rdg_conn_next_event(struct rdg_conn *conn)
{
	enum rdg_event event;

	for (;;) {
		/* First, since an acceptance tells which requests are stale. */
		event = rdg_conn_link_event(conn);
		if (event != RDG_NR_EVENTS)
			return event;
		if (list_empty(&conn->requests))
			break;
		if (!rdg_conn_request_is_void(conn))
			return ipv6_addr_cmp(&conn->key.peer, &conn->key.local) < 0 ?
			       RDG_EVENT_REQUEST : RDG_EVENT_RIVAL;
		rdg_conn_decline(conn, RDG_REJECT_STALE);
	}

	if (conn->state == RDG_STATE_RESOLVING && conn->link->routed)
		return RDG_EVENT_ROUTED;
	if (conn->state == RDG_STATE_IDLE && rdg_conn_is_wanted(conn))
		return RDG_EVENT_DEMAND;
	if (conn->state == RDG_STATE_BACKOFF && !rdg_conn_is_wanted(conn))
		return RDG_EVENT_QUIET;
	if (conn->state == RDG_STATE_BACKOFF && time_after_eq(jiffies, conn->deadline))
		return RDG_EVENT_TIMER;
	return RDG_NR_EVENTS;
}

void rdg_conn_work(struct work_struct *work)
{
	struct rdg_conn *conn = container_of(work, struct rdg_conn, work);
	enum rdg_event event;

	spin_lock_bh(&conn->lock);
	while ((event = rdg_conn_next_event(conn)) != RDG_NR_EVENTS) {
		rdg_conn_step(conn, event);
		/* The next action may block, and the clocks must run meanwhile. */
		rdg_conn_check_times(conn);
	}
	if (conn->state == RDG_STATE_IDLE)
		rdg_conn_deactivate(conn);
	spin_unlock_bh(&conn->lock);
}

struct rdg_reset {
	const struct in6_addr *peer;
	int dropped;
};

static int rdg_conn_reset(struct rdg_conn *conn, void *arg)
{
	struct rdg_reset *reset = arg;

	if (ipv6_addr_equal(&conn->key.peer, reset->peer)) {
		reset->dropped = max(reset->dropped, 0);
		if (rdg_conn_is_up(conn)) {
			rdg_conn_drop(conn, RDG_CAUSE_RESET, 0);
			reset->dropped++;
		}
	}
	return 0;
}

/* Returns how many links to @peer it dropped, or -ENOENT. */
int rdg_conns_reset(struct net *net, const struct in6_addr *peer)
{
	struct rdg_reset reset = { .peer = peer, .dropped = -ENOENT };

	rdg_conns_walk(net, rdg_conn_reset, &reset);
	return reset.dropped;
}
