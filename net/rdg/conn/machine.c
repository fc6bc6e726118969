// SPDX-License-Identifier: GPL-2.0
/*
 * The connection's worker, which carries out what proto/dial.c and failover.c decide.
 *
 * A link's callbacks never change its attempt's state. They record that it is
 * routed, established or failed, and kick the worker. Each action is called with
 * the lock held, and drops it around calls that sleep.
 */
#include "internal.h"
#include "trace.h"

/* For how long a connection that is idle looks for another path. */
#define RDG_MOVE_MS 3000

static void rdg_attempt_begin(struct rdg_attempt *attempt, struct rdg_link *link,
			      unsigned int timeout_ms)
{
	attempt->link = link;
	attempt->greeted = jiffies;
	attempt->deadline = jiffies + msecs_to_jiffies(timeout_ms);
	attempt->conn->history.totals.attempts++;
}

static unsigned int rdg_attempt_timeout_ms(const struct rdg_attempt *attempt)
{
	return rdg_dial_timeout_ms(&attempt->dial, rdg_sysctl(connect_timeout_ms));
}

/* Makes the link for a dial, which rdg_attempt_resolve() then begins. */
static void rdg_attempt_dial(struct rdg_attempt *attempt, struct rdg_path *path, bool was_idle)
	__must_hold(&attempt->conn->lock)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link;

	if (path != rdg_conn_path(conn))
		attempt->dial.mtu_cap = 0;
	rdg_failover_dial(&conn->paths.failover, path, was_idle, rdg_now_ms());
	rdg_conn_list_paths(conn);
	link = rdg_conn_create_link(conn, path);

	rdg_count(conn->rn, dials);
	rdg_attempt_begin(attempt, link, rdg_attempt_timeout_ms(attempt));
	attempt->in_line = link;
	if (!path->listed)
		rdg_attempt_drop(attempt, RDG_CAUSE_NOT_ALLOWED, 0);
}

/* Begins a dial whose turn has come. One within this host needs none. Returns whether it did. */
static bool rdg_attempt_resolve(struct rdg_attempt *attempt) __must_hold(&attempt->conn->lock)
{
	unsigned int timeout_ms = rdg_attempt_timeout_ms(attempt);
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link = attempt->link;

	if (!attempt->in_line || (link->ops->needs_keepalive && !rdg_turn_take(conn)))
		return false;
	attempt->in_line = false;
	attempt->greeted = jiffies;
	rdg_turn_work(conn);
	spin_unlock_bh(&conn->lock);
	link->ops->resolve(link, timeout_ms);
	spin_lock_bh(&conn->lock);
	rdg_turn_wait(conn);
	return true;
}

static u64 rdg_fresh_session_id(void)
{
	return get_random_u64() ?: 1;
}

/*
 * Settles the terms and the session, and puts the engine on the attempt's link. Only an
 * acceptor needs @limits. With a backlog this drops the lock, but no frame can come or go
 * meanwhile, because the link gets its credits last.
 */
static void rdg_attempt_begin_session(struct rdg_attempt *attempt, const struct rdg_hello *limits)
{
	const struct rdg_link_status *status = &attempt->link->status;
	struct rdg_conn *conn = attempt->conn;
	u64 instance = conn->peering.session.peer_instance;
	enum rdg_continuity continuity;

	if (rdg_link_is_dialled(attempt->link))
		continuity = rdg_dial_join(&conn->peering, &attempt->dial, status,
					   rdg_fresh_session_id());
	else
		continuity = rdg_dial_answer(&conn->peering, &attempt->dial, limits, &status->peer,
					     rdg_fresh_session_id());
	if (continuity != RDG_SESSION_RESUMED)
		rdg_engine_forget(&conn->engine);
	rdg_conn_settle(conn);

	rdg_history_hear(conn, &status->peer);
	if (continuity == RDG_SESSION_RESTARTED) {
		/* If it still has rails, it will say so on this link. */
		if (!(attempt->link->path->rank & RDG_RANK_STAND_IN))
			rdg_peer_rails_learn(&conn->key, &(struct rdg_stand_ins){});
		rdg_history_restart(conn, instance);
		rdg_conn_tell(conn, RDG_REPORT_PEER_RESTARTED);
		rdg_conn_settle(conn);
	}
	rdg_engine_start(&conn->engine, &attempt->channel, &attempt->dial.terms, status->role);
}

/* Sends our half of the handshake: an offer on our own link, or else the terms. */
static void rdg_attempt_greet(struct rdg_attempt *attempt) __must_hold(&attempt->conn->lock)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_dial *dial = &attempt->dial;
	struct rdg_link *link = attempt->link;
	bool dialled = rdg_link_is_dialled(link);
	struct rdg_hello limits;

	link->busy = rdg_conn_is_busy(conn);
	spin_unlock_bh(&conn->lock);
	rdg_hello_init(&limits, link, 0);
	spin_lock_bh(&conn->lock);

	limits.mtu = rdg_mtu_limit(&link->path->mtu, limits.mtu);
	link->path->mtu.offered = limits.mtu;
	/* An acceptor must be ready for frames as soon as it has answered. */
	if (dialled)
		rdg_dial_offer(&conn->peering, dial, &limits);
	else
		rdg_attempt_begin_session(attempt, &limits);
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
	rdg_turn_work(attempt->conn);
	rdg_attempt_greet(attempt);
	rdg_turn_wait(attempt->conn);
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
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link = rdg_conn_take_request(conn);
	struct rdg_failover *fo = &conn->paths.failover;
	struct rdg_path_name name;

	rdg_route_name(&name, &link->route, link->ops->transport);
	link->path = rdg_failover_add(fo, &name);
	rdg_failover_accept(fo, link->path, rdg_now_ms());
	rdg_count(conn->rn, accepts);
	rdg_attempt_begin(attempt, link, 8 * rdg_sysctl(connect_timeout_ms));
	rdg_conn_list_paths(conn);
	rdg_attempt_greet(attempt);
	attempt->greeted = jiffies;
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
	unsigned int handshake_ms = jiffies_to_msecs(jiffies - attempt->greeted);
	struct rdg_link *link = attempt->link;

	rdg_turn_end(conn, true);
	attempt->heard = jiffies;
	attempt->probed = jiffies;
	attempt->busy_since = jiffies;
	attempt->poll_at = jiffies;
	attempt->retell_at = jiffies;
	attempt->audit_at = jiffies + rdg_sysctl_jiffies(peer_timeout_ms);
	conn->usage.used_at = jiffies;
	conn->paths.moving_until = 0;
	rdg_attempt_start_meter(attempt);
	rdg_history_link_up(conn, link);
	rdg_history_note_move(conn, link);
	rdg_failover_link_up(&conn->paths.failover, handshake_ms, rdg_now_ms());
	if (rdg_link_is_dialled(link)) {
		attempt->dial.handshake_ms = handshake_ms;
		rdg_attempt_begin_session(attempt, NULL);
	}
	if (conn->watchers.unreachable) {
		rdg_conn_settle(conn);
		rdg_conn_tell(conn, RDG_REPORT_PEER_BACK);
	}
	conn->watchers.unreachable = false;

	link->ops->start(link, &attempt->dial.terms);
	rdg_attempt_tell_rails(attempt);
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
	rdg_failover_link_ended(&attempt->conn->paths.failover, &status->fault, false, false,
				rdg_now_ms());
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

	if (!rdg_mtu_end_link(&link->path->mtu, &evidence))
		return;
	attempt->capped = jiffies;
	pr_warn_ratelimited("%s: large packets vanish at MTU %u; going on with %u\n",
			    attempt->conn->name, evidence.mtu, link->path->mtu.cap);
}

static void rdg_attempt_link_down(struct rdg_attempt *attempt)
{
	struct rdg_fault *fault = &attempt->link->status.fault;
	struct rdg_conn *conn = attempt->conn;

	/*
	 * The peer answers a BYE by closing the link. Its next request can overtake that news,
	 * and some devices report the news as an error.
	 */
	if (attempt->closing &&
	    (fault->cause == RDG_CAUSE_DISCONNECTED || fault->cause == RDG_CAUSE_REPLACED ||
	     rdg_link_diagnose(attempt->link).may_be_close))
		*fault = (struct rdg_fault){ RDG_CAUSE_IDLE };
	trace_rdg_drop(conn->name, true, fault);
	rdg_history_link_down(conn, attempt->link);
	rdg_attempt_look_for_black_hole(attempt);
	if (rdg_failover_link_ended(&conn->paths.failover, fault, true,
				    rdg_link_diagnose(attempt->link).packets_lost, rdg_now_ms()))
		conn->paths.moving_until = rdg_now_ms() + RDG_MOVE_MS;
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

	attempt->in_line = false;
	rdg_turn_end(conn, false);
	/* A BYE that was never sent cannot be why the link ended. */
	if (attempt->channel.bye)
		attempt->closing = false;
	/* Before the slow part, so that no socket's buffer stays reserved for this peer. */
	rdg_engine_stop(&conn->engine, &attempt->channel);
	if (was_up)
		conn->watchers.down_since = jiffies;
	rdg_conn_settle(conn);
	if (!link) {
		rdg_attempt_failed(attempt, &no_memory);
		return;
	}

	rdg_attempt_drain_link(attempt, was_up);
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

/* @path is the one to dial, if that is the action. */
static void rdg_attempt_act(struct rdg_attempt *attempt, const struct rdg_decision *decision,
			    struct rdg_path *path)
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
		rdg_attempt_dial(attempt, path, from == RDG_STATE_IDLE);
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

/* Takes the next step in making or ending the link. Returns false if there is none. */
static bool rdg_attempt_step(struct rdg_attempt *attempt, const struct rdg_failover_facts *paths)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_dial_facts facts = {
		.link = attempt->link ? &attempt->link->status : NULL,
		.wanted = paths->wanted,
		.dying = conn->dead,
	};
	struct rdg_decision decision;
	struct rdg_path *path = NULL;

	if (!attempt->link)
		path = rdg_failover_choose(&conn->paths.failover, paths,
					   time_after_eq(jiffies, attempt->deadline));
	facts.may_dial = path;
	facts.lingering = path ? path->lingering : 0;
	if (!rdg_dial_decide(&conn->peering, &attempt->dial, &facts, &decision))
		return false;
	rdg_attempt_act(attempt, &decision, path);
	return true;
}

/* Gives up a link or a handshake, if the failover has found a better way. */
static bool rdg_attempt_give_way(struct rdg_attempt *attempt,
				 const struct rdg_failover_facts *paths)
{
	unsigned long since = attempt->dial.state == RDG_STATE_UP ? attempt->heard :
								    attempt->greeted;
	enum rdg_cause cause;

	if (!attempt->link)
		return false;
	cause = rdg_failover_verdict(&attempt->conn->paths.failover, paths);
	if (cause)
		rdg_attempt_drop(attempt, cause, cause == RDG_CAUSE_SILENT ?
				 min(jiffies_to_msecs(jiffies - since), (unsigned int)U16_MAX) : 0);
	return cause;
}

/* The link comes first, so that nothing is decided about one that has failed already. */
static bool rdg_conn_step(struct rdg_conn *conn)
{
	struct rdg_failover_facts paths;

	if (conn->paths.outdated || conn->attempt.dial.state == RDG_STATE_IDLE)
		rdg_conn_list_paths(conn);
	rdg_conn_collect_probes(conn);
	rdg_conn_review_paths(conn, &paths);
	return rdg_attempt_step(&conn->attempt, &paths) || rdg_attempt_resolve(&conn->attempt) ||
	       rdg_attempt_give_way(&conn->attempt, &paths) || rdg_conn_probe(conn, &paths);
}

void rdg_conn_work(struct work_struct *work)
{
	struct rdg_conn *conn = container_of(work, struct rdg_conn, work);

	spin_lock_bh(&conn->lock);
	/* The next step may block, and the clocks must run meanwhile. */
	while (rdg_conn_step(conn))
		rdg_conn_check_times(conn);
	rdg_conn_check_failover(conn);
	if (conn->attempt.dial.state == RDG_STATE_IDLE && !conn->attempt.lingering)
		rdg_conn_deactivate(conn);
	spin_unlock_bh(&conn->lock);
}
