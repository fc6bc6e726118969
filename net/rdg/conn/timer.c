// SPDX-License-Identifier: GPL-2.0
/* Everything that a connection does because time has passed. */
#include "internal.h"

/* How soon a link that is up notices new settings, or that its address has left. */
#define RDG_POLL_MS 1000
/* How long a new link waits for a first frame before it sends another. */
#define RDG_NUDGE_MS 250

void rdg_conn_tick_by(struct rdg_conn *conn, unsigned long when)
{
	unsigned long now = jiffies;

	lockdep_assert_held(&conn->lock);
	if (conn->dead || (conn->ticking && time_before_eq(conn->tick_at, when)))
		return;
	conn->ticking = true;
	conn->tick_at = when;
	mod_delayed_work(rdg_prompt_wq, &conn->tick, time_after(when, now) ? when - now : 0);
}

/* If the time has not come, arranges to be asked again when it has. */
static bool rdg_conn_due(struct rdg_conn *conn, unsigned long when)
{
	if (time_after_eq(jiffies, when))
		return true;
	rdg_conn_tick_by(conn, when);
	return false;
}

/* A queue pair notices a dead peer only when it has something to send. */
static void rdg_conn_check_peer(struct rdg_conn *conn)
{
	unsigned long interval = rdg_sysctl_jiffies(keepalive_ms);
	unsigned long timeout = rdg_sysctl_jiffies(peer_timeout_ms);

	if (rdg_conn_due(conn, conn->audit_at)) {
		conn->audit_at = jiffies + timeout;
		/* A silent peer is dead, not greedy. */
		if (rdg_rx_is_hoarding(&conn->engine.rx) &&
		    time_before(jiffies, conn->heard + timeout)) {
			rdg_count(conn->rn, protocol_errors);
			rdg_conn_drop(conn, RDG_CAUSE_PROTOCOL, RDG_VIOLATION_HOARDING);
		}
	}

	if (!interval || !rdg_conn_due(conn, conn->heard + min(interval, timeout / 2)))
		return;
	if (!time_after(conn->probed, conn->heard)) {
		conn->probed = jiffies;
		conn->engine.probe = true;
		rdg_count(conn->rn, keepalives);
		rdg_conn_pump(conn);
	}
	/* However late the probe was, the peer gets time to answer it. */
	if (rdg_conn_due(conn, conn->heard + timeout) &&
	    rdg_conn_due(conn, conn->probed + timeout / 2))
		rdg_conn_drop(conn, RDG_CAUSE_KEEPALIVE, 0);
}

static void rdg_conn_check_nudge(struct rdg_conn *conn)
{
	if (!conn->link->needs_nudge ||
	    !rdg_conn_due(conn, conn->heard + msecs_to_jiffies(RDG_NUDGE_MS)))
		return;
	conn->link->needs_nudge = false;
	conn->engine.probe = true;
	rdg_conn_pump(conn);
}

/* The peer does the closing, so that it knows why the link went. */
static void rdg_conn_check_idle(struct rdg_conn *conn)
{
	unsigned long timeout = rdg_sysctl_jiffies(idle_timeout_ms);

	if (conn->closing) {
		if (rdg_conn_due(conn, conn->deadline))
			rdg_conn_drop(conn, RDG_CAUSE_IDLE, 0);
	} else if (rdg_conn_is_wanted(conn) || !list_empty(&conn->engine.rx.waiting)) {
		conn->used = jiffies;
	} else if (timeout && rdg_conn_due(conn, conn->used + timeout)) {
		conn->closing = true;
		conn->deadline = jiffies + rdg_sysctl_jiffies(peer_timeout_ms);
		conn->engine.bye = true;
		rdg_conn_pump(conn);
	}
}

static void rdg_conn_check_link(struct rdg_conn *conn)
{
	const struct rdg_key *key = &conn->key;

	rdg_conn_check_nudge(conn);
	if (!conn->link->local)
		rdg_conn_check_peer(conn);
	else if (net_eq(key->net, &init_net) &&
		 !rdg_addr_is_local(key->net, &key->peer, key->scope))
		rdg_conn_drop(conn, RDG_CAUSE_ADDRESS_MOVED, 0);
	rdg_conn_check_idle(conn);
	rdg_conn_tick_by(conn, jiffies + msecs_to_jiffies(RDG_POLL_MS));
}

static void rdg_conn_check_attempt(struct rdg_conn *conn)
{
	struct rdg_link *link = conn->link;

	if (!link || link->established)
		return;
	if (conn->state == RDG_STATE_RESOLVING) {
		if (!link->routed && rdg_conn_due(conn, conn->deadline))
			rdg_conn_drop(conn, RDG_CAUSE_NO_ROUTE, ETIMEDOUT);
	} else if (!READ_ONCE(link->patient) && rdg_conn_due(conn, conn->deadline)) {
		rdg_conn_drop(conn, RDG_CAUSE_CONNECT_TIMEOUT, 0);
	}
}

static void rdg_conn_check_outage(struct rdg_conn *conn)
{
	if (conn->unreachable || !rdg_conn_is_wanted(conn) ||
	    !rdg_conn_due(conn, conn->down_since + rdg_sysctl_jiffies(unreachable_ms)))
		return;
	if (!list_empty(&conn->untold)) {
		rdg_conn_tick_by(conn, jiffies + 1);
		return;
	}
	conn->unreachable = true;
	rdg_conn_tell(conn, RDG_REPORT_PEER_UNREACHABLE);
	rdg_conn_pump(conn);
}

/* A datagram or a watch keeps a connection active without any call that could be billed. */
static void rdg_conn_check_user(struct rdg_conn *conn)
{
	const struct rdg_out *oldest = rdg_tx_oldest(&conn->engine.tx);
	const struct rdg_peer *watcher = rdg_conn_watcher(conn);

	if (oldest && to_msg(oldest)->dest)
		rdg_conn_bill(conn, to_msg(oldest)->dest->box->account.user);
	else if (watcher)
		rdg_conn_bill(conn, watcher->box->account.user);
}

/* Does what is due, and sets the tick for whatever comes next. */
void rdg_conn_check_times(struct rdg_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (conn->dead)
		return;

	rdg_conn_expire(conn);
	rdg_conn_check_user(conn);
	if (conn->retrying && rdg_conn_due(conn, conn->retry_at)) {
		conn->retrying = false;
		rdg_tx_retry(&conn->engine.tx);
		rdg_conn_pump(conn);
	}

	switch (conn->state) {
	case RDG_STATE_IDLE:
		return;
	case RDG_STATE_UP:
		if (rdg_conn_is_up(conn))
			rdg_conn_check_link(conn);
		return;
	case RDG_STATE_BACKOFF:
		if (rdg_conn_due(conn, conn->deadline))
			rdg_conn_kick(conn);
		break;
	case RDG_STATE_DRAINING:
		break;
	default:
		rdg_conn_check_attempt(conn);
	}
	rdg_conn_check_outage(conn);
}

void rdg_conn_tick(struct work_struct *work)
{
	struct rdg_conn *conn = container_of(work, struct rdg_conn, tick.work);

	spin_lock_bh(&conn->lock);
	conn->ticking = false;
	rdg_conn_check_times(conn);
	spin_unlock_bh(&conn->lock);
}
