// SPDX-License-Identifier: GPL-2.0
/* Putting datagrams on a connection, and taking them off before their time. */
#include "internal.h"

static int rdg_conn_queue(struct rdg_conn *conn, void *arg)
{
	struct rdg_msg *msg = arg;
	struct rdg_outbox *box = msg->dest->box;
	u32 deadline_ms = READ_ONCE(box->deadline_ms);
	int err;

	if (unlikely(conn->state == RDG_STATE_IDLE)) {
		err = rdg_conn_activate(conn, box->account.user, false);
		if (err)
			return err;
		rdg_conn_kick(conn);
	}
	if (READ_ONCE(box->peer_events)) {
		err = rdg_conn_watch(conn, box);
		if (err)
			return err;
	}

	err = rdg_tx_queue(&conn->engine.tx, &msg->out);
	if (err)
		return err;
	msg->queued = jiffies;
	rdg_dest_accept(msg->dest, msg);
	if (deadline_ms)
		rdg_conn_set_expiry(conn, msg, deadline_ms);
	rdg_conn_pump(conn);
	return 0;
}

/* On success the connection owns @msg, and the room reserved for it. */
int rdg_conn_send(const struct rdg_key *key, struct rdg_msg *msg)
{
	return rdg_conn_with_new(key, msg->dest->box->account.user, rdg_conn_queue, msg);
}

/* One socket's datagrams for one port, and what to do with each. */
struct rdg_selection {
	struct rdg_outbox *box;
	u16 port;
	void (*apply)(struct rdg_conn *conn, struct rdg_msg *msg);
};

static int rdg_conn_select(struct rdg_conn *conn, void *arg)
{
	const struct rdg_selection *selection = arg;
	struct rdg_endpoint to = { .addr = conn->key.peer, .port = selection->port };
	struct rdg_msg *msg, *next;

	/* The list's head may be freed with its last datagram. */
	for (msg = rdg_outbox_first_msg(selection->box, &to); msg; msg = next) {
		next = list_is_last(&msg->in_dest, &msg->dest->msgs) ?
		       NULL : list_next_entry(msg, in_dest);
		selection->apply(conn, msg);
	}
	rdg_conn_pump(conn);
	return 0;
}

static void rdg_msg_cancel(struct rdg_conn *conn, struct rdg_msg *msg)
{
	rdg_tx_resolve(&conn->engine.tx, &msg->out, RDG_VERDICT_CANCELLED);
}

void rdg_conn_cancel(const struct rdg_key *key, struct rdg_outbox *box, u16 port)
{
	struct rdg_selection selection = { box, port, rdg_msg_cancel };

	rdg_conn_with(key, rdg_conn_select, &selection);
}

static void rdg_msg_orphan(struct rdg_conn *conn, struct rdg_msg *msg)
{
	rdg_conn_set_expiry(conn, msg, rdg_sysctl(orphan_timeout_ms));
}

/* The socket is closing: its datagrams go on, but not for ever. */
void rdg_conn_orphan(const struct rdg_key *key, struct rdg_outbox *box, u16 port)
{
	struct rdg_selection selection = { box, port, rdg_msg_orphan };

	rdg_conn_with(key, rdg_conn_select, &selection);
}
