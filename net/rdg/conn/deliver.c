// SPDX-License-Identifier: GPL-2.0
/*
 * The protocol's host: its datagrams come from outboxes and go to ports.
 *
 * An inlet's sink is a reference to a port, kept for as long as the inlet or until
 * another socket has the port. Port 0 has none: its datagrams are pings, and their
 * payload is ignored.
 */
#include "internal.h"
#include "queue/port.h"

static void rdg_host_fill(struct rdg_host *host, struct rdg_outframe *frame,
			  const struct rdg_out *out, u32 offset, u32 len)
{
	u32 copied = rdg_msg_fill(to_msg(out), frame, offset, len);

	rdg_count_add(to_conn(host)->rn, tx_copied_bytes, copied);
}

static void rdg_host_resolve(struct rdg_host *host, struct rdg_out *out,
			     enum rdg_verdict verdict)
{
	struct rdg_conn *conn = to_conn(host);
	struct rdg_history *history = &conn->history;
	struct rdg_msg *msg = to_msg(out);

	conn->usage.used_at = jiffies;
	if (verdict == RDG_VERDICT_DELIVERED) {
		history->sent_datagrams++;
		history->sent_bytes += out->len;
	} else if (verdict == RDG_VERDICT_REFUSED && msg->dest) {
		rdg_tally_add(&history->unbound_sent);
		history->unbound_sent_port = out->port;
	}

	rdg_conn_clear_expiry(conn, msg);
	if (msg->orphan)
		conn->orphan_bytes -= rdg_orphan_charge(msg);
	if (msg->dest) {
		rdg_dest_resolve(msg, verdict);
	} else {
		conn->pongs--;
		rdg_msg_free(msg);
	}
}

static void rdg_host_leave(struct rdg_host *host, struct rdg_inlet *inlet)
{
	struct rdg_conn *conn = to_conn(host);

	/* After this, no grant can come. */
	rdg_port_leave(inlet->sink, &inlet->ticket);
	spin_lock(&conn->granted_lock);
	list_del_init(&inlet->granted);
	spin_unlock(&conn->granted_lock);
}

static void rdg_host_release(struct rdg_host *host, struct rdg_inlet *inlet)
{
	rdg_port_detach(inlet->sink);
	rdg_port_put(inlet->sink);
}

/* Makes the socket that has the inlet's port its sink. */
static enum rdg_refusal rdg_inlet_attach(struct rdg_conn *conn, struct rdg_inlet *inlet)
{
	struct rdg_port_key key = {
		.net = conn->key.net,
		.addr = *conn->attempt.link->destination,
		.scope = conn->key.scope,
		.number = inlet->port,
	};
	struct rdg_port *port = rdg_port_get(&key);
	enum rdg_refusal refusal;

	if (!port)
		return RDG_REFUSE_UNBOUND;
	refusal = rdg_port_attach(port);
	if (refusal) {
		rdg_port_put(port);
		return refusal;
	}
	if (inlet->sink) {
		rdg_host_leave(&conn->host, inlet);
		rdg_host_release(&conn->host, inlet);
	}
	inlet->sink = port;
	return RDG_REFUSE_NONE;
}

static enum rdg_refusal rdg_host_reserve(struct rdg_conn *conn, struct rdg_inlet *inlet,
					 u32 size)
{
	enum rdg_refusal refusal;

	if (inlet->sink) {
		refusal = rdg_port_admit(inlet->sink, &inlet->ticket, size);
		/* If that socket has closed, another may have the port by now. */
		if (refusal != RDG_REFUSE_UNBOUND)
			return refusal;
	}
	return rdg_inlet_attach(conn, inlet) ?: rdg_port_admit(inlet->sink, &inlet->ticket, size);
}

static enum rdg_refusal rdg_host_admit(struct rdg_host *host, struct rdg_inlet *inlet,
				       u16 sport, u32 size)
{
	struct rdg_conn *conn = to_conn(host);
	enum rdg_refusal refusal;
	struct rdg_dgram *dgram;
	struct rdg_port *port;

	conn->usage.used_at = jiffies;
	if (!inlet->port) {
		conn->ping_port = sport;
		inlet->dgram = &conn->ping_port;
		return RDG_REFUSE_NONE;
	}

	refusal = rdg_host_reserve(conn, inlet, size);
	if (refusal == RDG_REFUSE_UNBOUND && sport) {
		rdg_tally_add(&conn->history.unbound_received);
		conn->history.unbound_received_port = inlet->port;
	}
	if (refusal)
		return refusal;
	port = inlet->sink;
	rdg_conn_bill(conn, port->account.user);

	dgram = rdg_dgram_alloc(size);
	if (!dgram) {
		rdg_port_unadmit(port, size);
		rdg_history_starved(conn);
		return RDG_REFUSE_BUSY;
	}
	rdg_count(conn->rn, allocations);
	dgram->from = *conn->attempt.link->source;
	dgram->sport = sport;
	dgram->lane = conn->key.lane;
	inlet->dgram = dgram;
	return RDG_REFUSE_NONE;
}

static enum rdg_refusal rdg_host_append(struct rdg_host *host, struct rdg_inlet *inlet,
					struct rdg_inframe *frame, u32 offset, u32 len)
{
	struct rdg_conn *conn = to_conn(host);

	if (!inlet->port || rdg_dgram_append(conn->rn, inlet->dgram, frame, offset, len))
		return RDG_REFUSE_NONE;
	rdg_history_starved(conn);
	return RDG_REFUSE_BUSY;
}

static enum rdg_refusal rdg_host_deliver(struct rdg_host *host, struct rdg_inlet *inlet)
{
	struct rdg_dgram *dgram = inlet->dgram;
	struct rdg_conn *conn = to_conn(host);
	u32 len;

	if (!inlet->port) {
		inlet->dgram = NULL;
		return rdg_conn_answer_ping(conn);
	}

	/* A reader may free it as soon as it is queued. */
	len = dgram->len;
	if (!rdg_port_deliver(inlet->sink, dgram))
		return RDG_REFUSE_UNBOUND;
	inlet->dgram = NULL;
	conn->history.received_datagrams++;
	conn->history.received_bytes += len;
	rdg_count(conn->rn, rx_datagrams);
	rdg_count_add(conn->rn, rx_bytes, len);
	return RDG_REFUSE_NONE;
}

static void rdg_host_discard(struct rdg_host *host, struct rdg_inlet *inlet)
{
	struct rdg_dgram *dgram = inlet->dgram;

	inlet->dgram = NULL;
	if (!inlet->port)
		return;
	rdg_port_unadmit(inlet->sink, dgram->len);
	rdg_dgram_free(dgram);
}

static bool rdg_host_wait(struct rdg_host *host, struct rdg_inlet *inlet, u32 cost)
{
	return inlet->sink && rdg_port_wait(inlet->sink, &inlet->ticket, cost);
}

/* The ticket keeps the connection active: it leaves when the link drops. */
static void rdg_host_wake(struct rdg_ticket *ticket)
{
	struct rdg_inlet *inlet = container_of(ticket, struct rdg_inlet, ticket);
	struct rdg_conn *conn = to_conn(ticket->owner);

	spin_lock(&conn->granted_lock);
	list_move_tail(&inlet->granted, &conn->granted);
	spin_unlock(&conn->granted_lock);
	queue_work(rdg_prompt_wq, &conn->io_work);
}

/* Passes one grant on to the protocol. Returns false if there is none. */
bool rdg_conn_collect_one(struct rdg_conn *conn)
{
	struct rdg_inlet *inlet;

	lockdep_assert_held(&conn->lock);
	if (list_empty(&conn->granted))
		return false;
	spin_lock(&conn->granted_lock);
	inlet = list_first_entry(&conn->granted, struct rdg_inlet, granted);
	list_del_init(&inlet->granted);
	spin_unlock(&conn->granted_lock);

	rdg_port_serve(inlet->sink);
	rdg_rx_collect(&conn->engine.rx, inlet);
	conn->host.effort++;
	return true;
}

static void rdg_host_note(struct rdg_host *host, enum rdg_note note, u32 value)
{
	struct rdg_conn *conn = to_conn(host);

	switch (note) {
	case RDG_NOTE_RETRANSMIT:
		conn->history.retransmits++;
		rdg_count(conn->rn, tx_retransmits);
		break;
	case RDG_NOTE_RETRANSMIT_BYTES:
		rdg_count_add(conn->rn, tx_retransmit_bytes, value);
		break;
	case RDG_NOTE_DUPLICATE:
		conn->history.duplicates++;
		rdg_count(conn->rn, rx_duplicates);
		break;
	case RDG_NOTE_REFUSED_FULL:
		rdg_count(conn->rn, rx_refused_full);
		break;
	case RDG_NOTE_REFUSED_UNBOUND:
		rdg_count(conn->rn, rx_refused_unbound);
		break;
	case RDG_NOTE_REFUSED_BUSY:
		rdg_count(conn->rn, rx_refused_busy);
		break;
	case RDG_NOTE_GRANT:
		rdg_count(conn->rn, rx_grants);
		break;
	case RDG_NOTE_HALT:
		rdg_count(conn->rn, rx_rewinds);
		if (conn->engine.rx.latches < RDG_MAX_LATCHES)
			rdg_history_starved(conn);
		break;
	}
}

const struct rdg_host_ops rdg_conn_host_ops = {
	.fill = rdg_host_fill,
	.resolve = rdg_host_resolve,
	.admit = rdg_host_admit,
	.append = rdg_host_append,
	.deliver = rdg_host_deliver,
	.discard = rdg_host_discard,
	.wait = rdg_host_wait,
	.leave = rdg_host_leave,
	.release = rdg_host_release,
	.wake = rdg_host_wake,
	.note = rdg_host_note,
};
