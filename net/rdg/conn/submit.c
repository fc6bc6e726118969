// SPDX-License-Identifier: GPL-2.0
/* Queueing datagrams on a connection, and cancelling, orphaning and shedding them. */
#include "internal.h"

/* For how long a link keeps its queue short, once flows have had to share it. */
#define RDG_SHARED_HOLD (10 * HZ)

/* @claimed is a link that waits for the sending task to push its frames, or NULL. */
struct rdg_submission {
	struct rdg_tx_dgram *dgram;
	struct rdg_link *claimed;
};

static int rdg_conn_queue(struct rdg_conn *conn, void *arg)
{
	struct rdg_attempt *attempt = &conn->attempt;
	struct rdg_submission *submission = arg;
	struct rdg_tx_dgram *dgram = submission->dgram;
	struct rdg_outbox *box = dgram->dest->box;
	struct rdg_link *link = attempt->link;
	struct rdg_tx *tx = &conn->engine.tx;
	u32 deadline_ms = READ_ONCE(box->deadline_ms);
	int err;

	if (unlikely(attempt->dial.state == RDG_STATE_IDLE)) {
		err = rdg_conn_activate(conn, box->account.user, false);
		if (err)
			return err;
		rdg_conn_kick(conn);
	}
	rdg_conn_bill(conn, box->account.user);
	rdg_conn_watch(conn, rdg_dest_peer(dgram->dest));

	err = rdg_tx_queue(tx, &dgram->entry);
	if (err)
		return err;
	dgram->queued = jiffies;
	rdg_dest_accept(dgram->dest, dgram);
	if (deadline_ms)
		rdg_conn_set_expiry(conn, dgram, deadline_ms);
	if (tx->count == 1) {
		attempt->busy_since = jiffies;
		rdg_attempt_check_silence(attempt);
	}
	if (!rdg_attempt_is_up(attempt)) {
		rdg_conn_pump(conn);
		return 0;
	}

	if (tx->nr_flows > 1 && tx->bytes >= RDG_BUSY_BYTES)
		link->shared_until = get_jiffies_64() + RDG_SHARED_HOLD;
	/* In a stream most datagrams only join a batch, and nothing else has changed. */
	if (link->nr_batching && !dgram->entry.transfer &&
	    !rdg_tx_due(tx, attempt->channel.frame_size, true))
		return 0;
	if (link->ops->claim && link->ops->claim(link))
		submission->claimed = link;
	rdg_conn_pump(conn);
	return 0;
}

/**
 * rdg_conn_send() - queue a datagram on its connection, and send what is due
 * @key: the connection's key
 * @dgram: a datagram with its destination and ports set
 *
 * The connection is created and dialled if need be. On success it owns @dgram and
 * the room reserved for it, until it calls rdg_dest_resolve().
 *
 * Context: Process context. Takes the table's mutex, and connections' locks.
 * Return: 0, -EDQUOT at the user's limit on connections, -ENOSPC at the host's, or
 * -ENOMEM. After an error the caller still owns @dgram.
 */
int rdg_conn_send(const struct rdg_key *key, struct rdg_tx_dgram *dgram)
{
	struct rdg_submission submission = { dgram };
	int err;

	err = rdg_conn_with_new(key, dgram->dest->box->account.user, rdg_conn_queue, &submission);
	if (submission.claimed)
		submission.claimed->ops->push(submission.claimed);
	return err;
}

/* One socket's datagrams for one destination, and the @verdict for cancelling them. */
struct rdg_selection {
	struct rdg_outbox *box;
	struct rdg_endpoint to;
	enum rdg_verdict verdict;
	bool begun;
};

/*
 * Cancels the newest datagrams first. Frames may be sent between two steps, and
 * this way the peer never gets a datagram whose predecessor was cancelled.
 */
static int rdg_conn_cancel_some(struct rdg_conn *conn, void *arg)
{
	struct rdg_selection *selection = arg;
	struct rdg_tx_dgram *dgram;
	unsigned int i;

	for (i = 0; i < RDG_STEP; i++) {
		struct rdg_dest *dest = rdg_outbox_find_pending(selection->box, &selection->to);

		/* Datagrams that are sent from now on are not part of this cancellation. */
		if (dest && !selection->begun)
			list_splice_tail_init(&dest->dgrams, &dest->cancelled);
		selection->begun = true;
		if (!dest || list_empty(&dest->cancelled)) {
			rdg_conn_pump(conn);
			return 0;
		}
		dgram = list_last_entry(&dest->cancelled, struct rdg_tx_dgram, in_dest);
		rdg_tx_resolve(&conn->engine.tx, &dgram->entry, selection->verdict);
	}
	return -EAGAIN;
}

/**
 * rdg_conn_cancel() - cancel a socket's datagrams for one destination
 * @key: the connection's key
 * @box: the socket's outbox
 * @port: the destination port
 *
 * A datagram that was already sent may still arrive. Those that the socket sends
 * during the call may be left alone.
 *
 * Context: Process context. Takes the connection's lock, and may sleep between
 * holds of it.
 */
void rdg_conn_cancel(const struct rdg_key *key, struct rdg_outbox *box, u16 port)
{
	struct rdg_selection selection = { box, { key->peer, port }, RDG_VERDICT_CANCELLED };

	rdg_conn_in_steps(key, rdg_conn_cancel_some, &selection);
}

/**
 * rdg_conn_evict() - like rdg_conn_cancel(), but the datagrams are reported
 * @key: the connection's key
 * @box: the socket's outbox
 * @port: the destination port
 *
 * Context: As for rdg_conn_cancel().
 */
void rdg_conn_evict(const struct rdg_key *key, struct rdg_outbox *box, u16 port)
{
	struct rdg_selection selection = { box, { key->peer, port }, RDG_VERDICT_EVICTED };

	rdg_conn_in_steps(key, rdg_conn_cancel_some, &selection);
}

static int rdg_conn_orphan_some(struct rdg_conn *conn, void *arg)
{
	struct rdg_selection *selection = arg;
	struct rdg_tx_dgram *dgram;
	unsigned int i;

	for (i = 0; i < RDG_STEP; i++) {
		struct rdg_dest *dest = rdg_outbox_find_pending(selection->box, &selection->to);

		if (!dest || list_empty(&dest->dgrams))
			return 0;
		dgram = list_first_entry(&dest->dgrams, struct rdg_tx_dgram, in_dest);
		dgram->orphan = true;
		dgram->last_orphan = list_is_singular(&dest->dgrams);
		list_move_tail(&dgram->in_dest, &conn->orphans);
		conn->orphan_bytes += rdg_orphan_charge(dgram);
		rdg_conn_set_expiry(conn, dgram, rdg_sysctl(orphan_timeout_ms));
	}
	return -EAGAIN;
}

/**
 * rdg_conn_orphan() - hand a closing socket's datagrams over to their connection
 * @key: the connection's key
 * @box: the outbox of a socket that can send no more
 * @port: the destination port
 *
 * The connection goes on sending them, for orphan_timeout_ms at most.
 *
 * Context: Process context. Takes the connection's lock, and may sleep between
 * holds of it.
 */
void rdg_conn_orphan(const struct rdg_key *key, struct rdg_outbox *box, u16 port)
{
	struct rdg_selection selection = { box, { key->peer, port } };

	rdg_conn_in_steps(key, rdg_conn_orphan_some, &selection);
}

/* The connection with the most orphans so far. */
struct rdg_most_orphans {
	struct rdg_key key;
	u64 bytes;
};

static int rdg_conn_compare_orphans(struct rdg_conn *conn, void *arg)
{
	struct rdg_most_orphans *most = arg;

	if (conn->orphan_bytes > most->bytes)
		*most = (struct rdg_most_orphans){ conn->key, conn->orphan_bytes };
	return 0;
}

static int rdg_conn_shed_some(struct rdg_conn *conn, void *unused)
{
	struct rdg_tx_dgram *dgram;
	unsigned int i;

	for (i = 0; i < RDG_STEP; i++) {
		if (list_empty(&conn->orphans) || !rdg_orphans_exceed_limit()) {
			rdg_conn_pump(conn);
			return 0;
		}
		dgram = list_first_entry(&conn->orphans, struct rdg_tx_dgram, in_dest);
		rdg_tx_resolve(&conn->engine.tx, &dgram->entry, RDG_VERDICT_EXPIRED);
		rdg_count(conn->rn, tx_orphans_shed);
	}
	return -EAGAIN;
}

/**
 * rdg_conns_shed_orphans() - bring the host's orphans back under their limit
 *
 * This is called after a socket has closed. It takes from the connection with the
 * most orphans, so that a dead peer does not cost live ones theirs. It drops the
 * oldest first, because those are the ones that are stuck.
 *
 * Context: Process context. Takes the table's mutex, and connections' locks.
 */
void rdg_conns_shed_orphans(void)
{
	while (rdg_orphans_exceed_limit()) {
		struct rdg_most_orphans most = {};

		rdg_conns_walk(NULL, rdg_conn_compare_orphans, &most);
		if (!most.bytes)
			break;
		rdg_conn_in_steps(&most.key, rdg_conn_shed_some, NULL);
	}
}

static int rdg_conn_check_backlog(struct rdg_conn *conn, void *unused)
{
	return conn->engine.tx.count ? -EBUSY : 0;
}

/**
 * rdg_conns_have_backlog() - tell whether any datagram of a namespace is unresolved
 * @net: the namespace
 *
 * Context: Process context. Takes the table's mutex, and connections' locks.
 * Return: whether one is.
 */
bool rdg_conns_have_backlog(struct net *net)
{
	return rdg_conns_walk(net, rdg_conn_check_backlog, NULL);
}
