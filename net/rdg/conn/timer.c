// SPDX-License-Identifier: GPL-2.0
/* Everything that a connection does because time has passed. */
#include "internal.h"

/* How soon a link that is up notices new settings, or a change of route, which no event tells. */
#define RDG_POLL_MS 1000
/* How long a new link waits for a first frame before it sends another. */
#define RDG_NUDGE_MS 250

/* Returns whether @when has come. If not, it makes sure that the tick runs by then. */
static bool rdg_conn_due(struct rdg_conn *conn, unsigned long when)
{
	if (time_after_eq(jiffies, when))
		return true;
	rdg_conn_tick_by(conn, when);
	return false;
}

static void rdg_attempt_probe(struct rdg_attempt *attempt)
{
	attempt->channel.probe = true;
	rdg_conn_pump(attempt->conn);
}

/* A link notices a dead peer only when it has something to send. */
static void rdg_attempt_check_peer(struct rdg_attempt *attempt)
{
	unsigned long interval = rdg_sysctl_jiffies(keepalive_ms);
	unsigned long timeout = rdg_sysctl_jiffies(peer_timeout_ms);
	struct rdg_conn *conn = attempt->conn;

	if (rdg_conn_due(conn, attempt->audit_at)) {
		bool hoards = rdg_rx_is_hoarding(&conn->engine.rx);
		bool ignores = rdg_initiator_is_ignored(&conn->engine.tx.initiator);

		attempt->audit_at = jiffies + timeout;
		/* A silent peer is left to the keepalive, if there is one. */
		if ((hoards || ignores) && time_before(jiffies, attempt->heard + timeout)) {
			rdg_count(conn->rn, protocol_errors);
			rdg_attempt_drop(attempt, RDG_CAUSE_PROTOCOL, RDG_VIOLATION_HOARDING);
		} else if (ignores && !interval) {
			rdg_attempt_drop(attempt, RDG_CAUSE_KEEPALIVE, 0);
		}
	}

	if (!interval || !rdg_conn_due(conn, attempt->heard + min(interval, timeout / 2)))
		return;
	if (!time_after(attempt->probed, attempt->heard)) {
		attempt->probed = jiffies;
		rdg_count(conn->rn, keepalives);
		rdg_attempt_probe(attempt);
	}
	/* However late the probe was, the peer gets time to answer it. */
	if (rdg_conn_due(conn, attempt->heard + timeout) &&
	    rdg_conn_due(conn, attempt->probed + timeout / 2))
		rdg_attempt_drop(attempt, RDG_CAUSE_KEEPALIVE, 0);
}

/*
 * Asks a guarded link's peer for a frame after half its time to answer, if datagrams are
 * waiting. If that or a keepalive is still unanswered after the other half, the worker
 * looks for another path.
 */
void rdg_attempt_check_silence(struct rdg_attempt *attempt)
{
	struct rdg_conn *conn = attempt->conn;
	unsigned long half, since = attempt->heard;
	u32 patience_ms;

	lockdep_assert_held(&conn->lock);
	if (!rdg_attempt_is_up(attempt) || !rdg_attempt_is_guarded(attempt))
		return;
	patience_ms = rdg_path_patience_ms(rdg_conn_path(conn), rdg_sysctl(failover_ms));
	half = msecs_to_jiffies(patience_ms / 2);
	if (!time_after(attempt->probed, attempt->heard)) {
		if (time_after(attempt->busy_since, since))
			since = attempt->busy_since;
		if (!conn->engine.tx.count || !rdg_conn_due(conn, since + half))
			return;
		attempt->probed = jiffies;
		rdg_attempt_probe(attempt);
	}
	if (!conn->paths.failover.trouble_at && rdg_conn_due(conn, attempt->probed + half))
		rdg_conn_kick(conn);
}

/* Has the worker look at the paths again when the failover has asked for that. */
void rdg_conn_check_failover(struct rdg_conn *conn)
{
	u64 now = rdg_now_ms(), wake_at = conn->paths.failover.wake_at;

	lockdep_assert_held(&conn->lock);
	if (now >= wake_at)
		rdg_conn_kick(conn);
	else if (wake_at != U64_MAX)
		rdg_conn_tick_by(conn, jiffies + msecs_to_jiffies(wake_at - now));
}

static void rdg_attempt_check_idle(struct rdg_attempt *attempt)
{
	unsigned long timeout = rdg_sysctl_jiffies(idle_timeout_ms);
	struct rdg_conn *conn = attempt->conn;

	if (attempt->closing) {
		if (rdg_conn_due(conn, attempt->deadline))
			rdg_attempt_drop(attempt, RDG_CAUSE_IDLE, 0);
	} else if (rdg_conn_is_wanted(conn) || !list_empty(&conn->engine.rx.waiting)) {
		conn->usage.used_at = jiffies;
	} else if (timeout && rdg_conn_due(conn, conn->usage.used_at + timeout)) {
		rdg_attempt_close(attempt);
		rdg_conn_pump(conn);
	}
}

/* Ends a link or a handshake whose path has gone, and a link whose MTU no longer suits. */
void rdg_attempt_check_path(struct rdg_attempt *attempt)
{
	const struct rdg_mtu *mtu = &rdg_conn_path(attempt->conn)->mtu;
	struct rdg_link *link = attempt->link;

	lockdep_assert_held(&attempt->conn->lock);
	rdg_conn_check_paths(attempt->conn);
	if (!link || rdg_link_has_failed(link))
		return;
	link->ops->poll(link);
	if (!rdg_attempt_is_up(attempt))
		return;
	if (rdg_mtu_is_outdated(mtu, link->path_mtu, attempt->dial.terms.mtu))
		rdg_attempt_drop(attempt, RDG_CAUSE_MTU_CHANGED,
				 rdg_mtu_limit(mtu, link->path_mtu));
	else
		rdg_attempt_tell_rails(attempt);
}

static void rdg_attempt_check_link(struct rdg_attempt *attempt)
{
	struct rdg_link *link = attempt->link;

	if (link->needs_nudge &&
	    rdg_conn_due(attempt->conn, attempt->heard + msecs_to_jiffies(RDG_NUDGE_MS))) {
		link->needs_nudge = false;
		rdg_attempt_probe(attempt);
	}
	if (link->ops->needs_keepalive)
		rdg_attempt_check_peer(attempt);
	rdg_attempt_check_silence(attempt);
	if (rdg_conn_due(attempt->conn, attempt->poll_at)) {
		attempt->poll_at = jiffies + msecs_to_jiffies(RDG_POLL_MS);
		rdg_conn_tick_by(attempt->conn, attempt->poll_at);
		rdg_attempt_check_path(attempt);
		if (rdg_attempt_is_up(attempt) && rdg_attempt_check_size(attempt))
			rdg_conn_pump(attempt->conn);
	}
	rdg_attempt_check_idle(attempt);
}

static void rdg_attempt_check_times(struct rdg_attempt *attempt)
{
	struct rdg_mtu *mtu = &rdg_conn_path(attempt->conn)->mtu;

	if (mtu->cap &&
	    rdg_conn_due(attempt->conn, attempt->capped + rdg_sysctl_jiffies(mtu_retry_ms)))
		rdg_mtu_lift_cap(mtu);

	switch (attempt->dial.state) {
	case RDG_STATE_IDLE:
	case RDG_STATE_RESOLVING:	/* the link keeps its own time */
	case RDG_STATE_DRAINING:
		break;
	case RDG_STATE_UP:
		if (rdg_attempt_is_up(attempt))
			rdg_attempt_check_link(attempt);
		break;
	case RDG_STATE_BACKOFF:
		if (rdg_conn_due(attempt->conn, attempt->deadline))
			rdg_conn_kick(attempt->conn);
		break;
	default:
		if (attempt->link && !attempt->link->status.established &&
		    rdg_conn_due(attempt->conn, attempt->deadline))
			rdg_attempt_drop(attempt, RDG_CAUSE_CONNECT_TIMEOUT, 0);
	}
}

static void rdg_conn_check_outage(struct rdg_conn *conn)
{
	if (conn->watchers.unreachable || !rdg_conn_is_wanted(conn) ||
	    !rdg_conn_due(conn, conn->watchers.down_since + rdg_sysctl_jiffies(unreachable_ms)))
		return;
	if (!list_empty(&conn->watchers.untold)) {
		rdg_conn_tick_by(conn, jiffies + 1);
		return;
	}
	conn->watchers.unreachable = true;
	rdg_conn_tell(conn, RDG_REPORT_PEER_UNREACHABLE);
	rdg_conn_pump(conn);
}

/*
 * A queued datagram or a watch keeps a connection active even if its socket makes
 * no more calls, so its user is billed from here.
 */
static void rdg_conn_check_user(struct rdg_conn *conn)
{
	const struct rdg_tx_entry *oldest = rdg_tx_oldest(&conn->engine.tx);
	const struct rdg_peer *watcher = rdg_conn_watcher(conn);

	if (oldest && to_tx_dgram(oldest)->dest)
		rdg_conn_bill(conn, to_tx_dgram(oldest)->dest->box->account.user);
	else if (watcher)
		rdg_conn_bill(conn, watcher->box->account.user);
}

/* Does what is due, and sets the tick for whatever comes next. */
void rdg_conn_check_times(struct rdg_conn *conn)
{
	enum rdg_state state = conn->attempt.dial.state;

	lockdep_assert_held(&conn->lock);
	if (conn->dead)
		return;

	if (rdg_conn_expire(conn))
		rdg_conn_pump(conn);
	rdg_conn_check_user(conn);
	if (conn->clock.retrying && rdg_conn_due(conn, conn->clock.retry_at)) {
		conn->clock.retrying = false;
		rdg_tx_retry(&conn->engine.tx);
		rdg_conn_pump(conn);
	}

	rdg_turn_check(conn);
	rdg_attempt_check_times(&conn->attempt);
	rdg_conn_check_failover(conn);
	if (state != RDG_STATE_IDLE && state != RDG_STATE_UP)
		rdg_conn_check_outage(conn);
}

void rdg_conn_tick(struct work_struct *work)
{
	struct rdg_conn *conn = container_of(work, struct rdg_conn, clock.tick.work);

	spin_lock_bh(&conn->lock);
	conn->clock.ticking = false;
	rdg_conn_check_times(conn);
	spin_unlock_bh(&conn->lock);
}
