// SPDX-License-Identifier: GPL-2.0
/* Putting datagrams on a connection, and taking them off before their time. */
#include "internal.h"

/* A scan visits every datagram, so deadlines are gathered into steps this long. */
#define RDG_EXPIRY_STEP_MS 20

static unsigned long rdg_msg_expiry(const struct rdg_msg *msg)
{
	unsigned long now = jiffies;

	return now + (s32)(msg->expires - (u32)now);
}

static void rdg_conn_expire_by(struct rdg_conn *conn, unsigned long when)
{
	if (conn->expiring && time_before_eq(conn->expire_at, when))
		return;
	conn->expiring = true;
	conn->expire_at = when;
	rdg_conn_tick_by(conn, when);
}

void rdg_conn_mind_expiry(struct rdg_conn *conn, const struct rdg_msg *msg)
{
	rdg_conn_expire_by(conn, rdg_msg_expiry(msg));
}

void rdg_conn_expire(struct rdg_conn *conn)
{
	unsigned long soonest = jiffies + msecs_to_jiffies(RDG_EXPIRY_STEP_MS);
	struct rdg_tx *tx = &conn->engine.tx;
	struct rdg_out *out, *next;

	conn->expiring = false;
	list_for_each_entry_safe(out, next, &tx->order, order) {
		unsigned long when = rdg_msg_expiry(to_msg(out));

		if (!to_msg(out)->mortal)
			continue;
		if (time_after_eq(jiffies, when))
			rdg_tx_resolve(tx, out, RDG_VERDICT_EXPIRED);
		else
			rdg_conn_expire_by(conn, time_after(when, soonest) ? when : soonest);
	}
	rdg_conn_pump(conn);
}

static int rdg_conn_queue(struct rdg_conn *conn, void *arg)
{
	struct rdg_msg *msg = arg;
	struct rdg_outbox *box = msg->dest->box;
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
	if (msg->mortal)
		rdg_conn_mind_expiry(conn, msg);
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
	struct rdg_flow *flow = rdg_flow_find(&conn->engine.tx, selection->port);
	struct list_head *at;
	u32 left;

	if (!flow)
		return 0;
	/* By count, since the flow may be freed with its last datagram. */
	for (at = flow->queue.next, left = flow->count; left; left--) {
		struct rdg_msg *msg = list_entry(at, struct rdg_msg, out.in_flow);

		at = at->next;
		if (msg->dest && msg->dest->box == selection->box)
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
	rdg_msg_limit(msg, rdg_sysctl_jiffies(orphan_timeout_ms));
	rdg_conn_mind_expiry(conn, msg);
}

/* The socket is closing: its datagrams go on, but not for ever. */
void rdg_conn_orphan(const struct rdg_key *key, struct rdg_outbox *box, u16 port)
{
	struct rdg_selection selection = { box, port, rdg_msg_orphan };

	rdg_conn_with(key, rdg_conn_select, &selection);
}
