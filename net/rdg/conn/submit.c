// SPDX-License-Identifier: GPL-2.0
/* Putting datagrams on a connection, and taking them off before their time. */
#include "internal.h"

static int rdg_conn_queue(struct rdg_conn *conn, void *arg)
{
	struct rdg_tx_dgram *dgram = arg;
	struct rdg_outbox *box = dgram->dest->box;
	u32 deadline_ms = READ_ONCE(box->deadline_ms);
	int err;

	if (unlikely(conn->attempt.dial.state == RDG_STATE_IDLE)) {
		err = rdg_conn_activate(conn, box->account.user, false);
		if (err)
			return err;
		rdg_conn_kick(conn);
	}
	rdg_conn_bill(conn, box->account.user);
	rdg_conn_watch(conn, rdg_dest_peer(dgram->dest));

	err = rdg_tx_queue(&conn->engine.tx, &dgram->entry);
	if (err)
		return err;
	dgram->queued = jiffies;
	rdg_dest_accept(dgram->dest, dgram);
	if (deadline_ms)
		rdg_conn_set_expiry(conn, dgram, deadline_ms);
	rdg_conn_pump(conn);
	return 0;
}

/* On success the connection owns @dgram, and the room reserved for it. */
int rdg_conn_send(const struct rdg_key *key, struct rdg_tx_dgram *dgram)
{
	return rdg_conn_with_new(key, dgram->dest->box->account.user, rdg_conn_queue, dgram);
}

/* One socket's datagrams for one destination. */
struct rdg_selection {
	struct rdg_outbox *box;
	struct rdg_endpoint to;
	bool begun;
};

/* The latest go first. Whatever is sent between the steps then leaves no gap. */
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
		rdg_tx_resolve(&conn->engine.tx, &dgram->entry, RDG_VERDICT_CANCELLED);
	}
	return -EAGAIN;
}

void rdg_conn_cancel(const struct rdg_key *key, struct rdg_outbox *box, u16 port)
{
	struct rdg_selection selection = { box, { key->peer, port } };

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

/* The socket is closing: its datagrams go on, but not for ever. */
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

/*
 * Brings the host's orphans back under their limit, after a socket has closed. The
 * connection that has most pays, so a dead peer costs the live ones nothing. Its
 * oldest go first, because those are the ones that are stuck.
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
