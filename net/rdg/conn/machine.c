// SPDX-License-Identifier: GPL-2.0
/*
 * The connection's worker, which carries out what proto/dial.c decides.
 *
 * A link's callbacks never change its attempt's state. They record that it is
 * routed, established or failed, and kick the worker. Each action is called with
 * the lock held, and drops it around calls that sleep.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "internal.h"
#include "trace.h"

/* What this host can do on @link. Called without the lock; may sleep. */
void rdg_hello_init(struct rdg_hello *hello, struct rdg_link *link, u8 lane)
{
	*hello = (struct rdg_hello){
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
		.lane = lane,
		.features = RDG_FEATURES,
		.frame_size = rdg_sysctl(frame_size),
		.depth = rdg_sysctl(ring_depth),
		.instance = rdg_instance,
	};
	link->ops->limit(link, hello);
}

static void rdg_attempt_begin(struct rdg_attempt *attempt, struct rdg_link *link,
			      unsigned int timeout_ms)
{
	attempt->link = link;
	attempt->deadline = jiffies + msecs_to_jiffies(timeout_ms);
	attempt->conn->history.totals.attempts++;
}

static unsigned int rdg_attempt_timeout_ms(const struct rdg_attempt *attempt)
{
	return rdg_dial_timeout_ms(&attempt->dial, rdg_sysctl(connect_timeout_ms));
}

static void rdg_attempt_dial(struct rdg_attempt *attempt) __must_hold(&attempt->conn->lock)
{
	unsigned int timeout_ms = rdg_attempt_timeout_ms(attempt);
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link;

	spin_unlock_bh(&conn->lock);
	link = rdg_link_create(&conn->key);
	spin_lock_bh(&conn->lock);

	rdg_count(conn->rn, dials);
	rdg_attempt_begin(attempt, link, timeout_ms);
	if (!link)
		return;
	rdg_attempt_adopt(attempt, link);
	spin_unlock_bh(&conn->lock);
	link->ops->resolve(link, timeout_ms);
	spin_lock_bh(&conn->lock);
}

/*
 * Puts the engine on the attempt's link. With a backlog this drops the lock, but no
 * frame can come or go meanwhile, because the link gets its credits last.
 */
static void rdg_attempt_begin_session(struct rdg_attempt *attempt, enum rdg_continuity continuity)
{
	const struct rdg_link_status *status = &attempt->link->status;
	struct rdg_conn *conn = attempt->conn;

	if (continuity != RDG_SESSION_RESUMED)
		rdg_engine_forget(&conn->engine);
	rdg_conn_settle(conn);

	rdg_history_hear(conn, &status->peer);
	if (continuity == RDG_SESSION_RESTARTED) {
		rdg_tally_add(&conn->history.restarts);
		rdg_count(conn->rn, peer_restarts);
		rdg_conn_tell(conn, RDG_REPORT_PEER_RESTARTED);
		rdg_conn_settle(conn);
	}
	rdg_engine_start(&conn->engine, &attempt->channel, &attempt->dial.terms, status->role);
}

static u64 rdg_fresh_session_id(void)
{
	return get_random_u64() ?: 1;
}

/* Sends our half of the handshake: an offer on our own link, or else the terms. */
static void rdg_attempt_greet(struct rdg_attempt *attempt) __must_hold(&attempt->conn->lock)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_dial *dial = &attempt->dial;
	struct rdg_link *link = attempt->link;
	bool dialled = rdg_link_is_dialled(link);
	struct rdg_hello limits;

	spin_unlock_bh(&conn->lock);
	rdg_hello_init(&limits, link, conn->key.lane);
	spin_lock_bh(&conn->lock);

	limits.mtu = rdg_mtu_limit(&attempt->mtu, limits.mtu);
	attempt->mtu.offered = limits.mtu;
	/* An acceptor must be ready for frames as soon as it has answered. */
	if (dialled)
		rdg_dial_offer(&conn->peering, dial, &limits);
	else
		rdg_attempt_begin_session(attempt, rdg_dial_answer(&conn->peering, dial, &limits,
								   &link->status.peer,
								   rdg_fresh_session_id()));
	rdg_history_tell(conn, &dial->terms);
	if (rdg_link_has_failed(link))
		return;

	spin_unlock_bh(&conn->lock);
	if (dialled)
		link->ops->connect(link, &dial->terms);
	else
		link->ops->accept(link, &dial->terms);
	spin_lock_bh(&conn->lock);
}

static void rdg_attempt_connect(struct rdg_attempt *attempt)
{
	/* Setting up the rings takes time, which must not count against the peer. */
	attempt->deadline = jiffies + MAX_JIFFY_OFFSET;
	rdg_attempt_greet(attempt);
	attempt->greeted = jiffies;
	attempt->deadline = jiffies + msecs_to_jiffies(rdg_attempt_timeout_ms(attempt));
}

static struct rdg_link *rdg_conn_take_request(struct rdg_conn *conn)
{
	return container_of(rdg_dial_take_request(&conn->peering), struct rdg_link, status);
}

/*
 * The deadline is longer than the dialler's, so that the dialler gives up first.
 * Its next request then replaces this attempt.
 */
static void rdg_attempt_accept(struct rdg_attempt *attempt)
{
	rdg_count(attempt->conn->rn, accepts);
	rdg_attempt_begin(attempt, rdg_conn_take_request(attempt->conn),
			  8 * rdg_sysctl(connect_timeout_ms));
	rdg_attempt_greet(attempt);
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

static void rdg_attempt_start(struct rdg_attempt *attempt) __must_hold(&attempt->conn->lock)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link = attempt->link;

	attempt->heard = jiffies;
	attempt->probed = jiffies;
	attempt->audit_at = jiffies + rdg_sysctl_jiffies(peer_timeout_ms);
	conn->usage.used_at = jiffies;
	rdg_history_link_up(conn, link);
	if (rdg_link_is_dialled(link)) {
		attempt->dial.handshake_ms = jiffies_to_msecs(jiffies - attempt->greeted);
		rdg_attempt_begin_session(attempt,
					  rdg_dial_join(&conn->peering, &attempt->dial,
							&link->status, rdg_fresh_session_id()));
	}
	if (conn->watchers.unreachable) {
		rdg_conn_settle(conn);
		rdg_conn_tell(conn, RDG_REPORT_PEER_BACK);
	}
	conn->watchers.unreachable = false;

	link->ops->start(link, &attempt->dial.terms);
	rdg_conn_pump(conn);
	if (rdg_link_is_dialled(link))
		return;

	spin_unlock_bh(&conn->lock);
	link->ops->confirm(link);
	spin_lock_bh(&conn->lock);
}

static void rdg_attempt_failed(struct rdg_attempt *attempt, const struct rdg_link_status *status)
{
	trace_rdg_drop(attempt->conn->name, false, &status->fault);
	if (rdg_dial_end_attempt(&attempt->dial, status))
		rdg_history_attempt_failed(attempt->conn, &status->fault);
}

static void rdg_attempt_look_for_black_hole(struct rdg_attempt *attempt)
{
	const struct rdg_link *link = attempt->link;
	struct rdg_mtu_evidence evidence = {
		.mtu = attempt->dial.terms.mtu,
		.largest_completed = link->largest_completed,
		.largest_lost = rdg_link_diagnose(link).packets_lost ? link->largest_in_flight : 0,
	};

	if (!rdg_mtu_end_link(&attempt->mtu, &evidence))
		return;
	attempt->capped = jiffies;
	pr_warn_ratelimited("%s: large packets vanish at MTU %u; going on with %u\n",
			    attempt->conn->name, evidence.mtu, attempt->mtu.cap);
}

static void rdg_attempt_link_down(struct rdg_attempt *attempt)
{
	struct rdg_fault *fault = &attempt->link->status.fault;
	struct rdg_conn *conn = attempt->conn;

	if (attempt->closing && fault->cause == RDG_CAUSE_DISCONNECTED)
		fault->cause = RDG_CAUSE_IDLE;
	trace_rdg_drop(conn->name, true, fault);
	rdg_history_link_down(conn, attempt->link);
	rdg_attempt_look_for_black_hole(attempt);
	rdg_dial_end_link(&attempt->dial, fault->cause, conn->history.dropping.info.lifetime_ms);
}

static void rdg_attempt_drain(struct rdg_attempt *attempt, bool was_up)
	__must_hold(&attempt->conn->lock)
{
	static const struct rdg_link_status no_memory = {
		.fault = { RDG_CAUSE_LOCAL_ERROR, ENOMEM }
	};
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link = attempt->link;

	/* Before the slow part, so that no socket's buffer stays reserved for this peer. */
	rdg_engine_stop(&conn->engine, &attempt->channel);
	if (was_up)
		conn->watchers.down_since = jiffies;
	rdg_conn_settle(conn);
	if (!link) {
		rdg_attempt_failed(attempt, &no_memory);
		return;
	}

	spin_unlock_bh(&conn->lock);
	link->ops->drain(link);
	spin_lock_bh(&conn->lock);

	if (was_up)
		rdg_attempt_link_down(attempt);
	else
		rdg_attempt_failed(attempt, &link->status);
	attempt->closing = false;
	rdg_attempt_discard_link(attempt);
}

static void rdg_attempt_wait(struct rdg_attempt *attempt)
{
	unsigned int ms = rdg_backoff_ms(attempt->dial.failures, rdg_sysctl(reconnect_max_ms),
					 get_random_u32());

	attempt->deadline = jiffies + msecs_to_jiffies(ms);
}

static void rdg_attempt_act(struct rdg_attempt *attempt, const struct rdg_decision *decision)
{
	const struct rdg_fault *fault = &decision->fault;
	struct rdg_transition step = decision->step;
	enum rdg_state from = attempt->dial.state;
	struct rdg_link *link = attempt->link;

	/* Before the state changes, because the history records only a link that is up. */
	if (step.action == RDG_ACTION_DRAIN && link && !rdg_link_has_failed(link))
		rdg_link_fail_locked(link, fault->cause, fault->detail, fault->extra);

	if (decision->event != RDG_NR_EVENTS)
		trace_rdg_state(attempt->conn->name, from, decision->event, step.next);
	if (step.next != from) {
		attempt->dial.state = step.next;
		attempt->since = get_jiffies_64();
	}

	switch (step.action) {
	case RDG_ACTION_DIAL:
		rdg_attempt_dial(attempt);
		break;
	case RDG_ACTION_CONNECT:
		rdg_attempt_connect(attempt);
		break;
	case RDG_ACTION_ACCEPT:
		rdg_attempt_accept(attempt);
		break;
	case RDG_ACTION_DECLINE:
		rdg_conn_decline(attempt->conn, decision->reject);
		break;
	case RDG_ACTION_START:
		rdg_attempt_start(attempt);
		break;
	case RDG_ACTION_DRAIN:
		rdg_attempt_drain(attempt, from == RDG_STATE_UP);
		break;
	case RDG_ACTION_WAIT:
		rdg_attempt_wait(attempt);
		break;
	}
}

static bool rdg_attempt_decide(struct rdg_attempt *attempt, struct rdg_decision *decision)
{
	struct rdg_dial_facts facts = {
		.link = attempt->link ? &attempt->link->status : NULL,
		.lingering = attempt->lingering,
		.wanted = rdg_conn_is_wanted(attempt->conn),
		.dying = attempt->conn->dead,
		.backoff_over = time_after_eq(jiffies, attempt->deadline),
	};

	return rdg_dial_decide(&attempt->conn->peering, &attempt->dial, &facts, decision);
}

void rdg_conn_work(struct work_struct *work)
{
	struct rdg_conn *conn = container_of(work, struct rdg_conn, work);
	struct rdg_decision decision;

	spin_lock_bh(&conn->lock);
	while (rdg_attempt_decide(&conn->attempt, &decision)) {
		rdg_attempt_act(&conn->attempt, &decision);
		/* The next action may block, and the clocks must run meanwhile. */
		rdg_conn_check_times(conn);
	}
	if (conn->attempt.dial.state == RDG_STATE_IDLE && !conn->attempt.lingering)
		rdg_conn_deactivate(conn);
	spin_unlock_bh(&conn->lock);
}
