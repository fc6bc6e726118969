// SPDX-License-Identifier: GPL-2.0
/*
 * The engine's callbacks, which join it to the outboxes that datagrams come from
 * and the ports that they go to. A receive flow's @sock is a reference to a port,
 * which it keeps until the flow is freed or another socket binds that port number.
 * The flow for port 0 has no @sock, because its datagrams are pings, whose payload
 * is ignored.
 */
#include "internal.h"
#include "queue/region.h"
#include "trace.h"

static void rdg_conn_op_fill(struct rdg_engine_owner *owner, struct rdg_outframe *frame,
			     const struct rdg_tx_entry *entry, u32 offset, u32 len)
{
	u32 copied = rdg_tx_dgram_fill(to_tx_dgram(entry), frame, offset, len);

	rdg_count_add(to_conn(owner)->rn, tx_copied_bytes, copied);
}

static void rdg_conn_op_resolve(struct rdg_engine_owner *owner, struct rdg_tx_entry *entry,
				enum rdg_verdict verdict)
{
	struct rdg_conn *conn = to_conn(owner);
	struct rdg_history *history = &conn->history;
	struct rdg_tx_dgram *dgram = to_tx_dgram(entry);

	conn->usage.used_at = jiffies;
	if (verdict == RDG_VERDICT_DELIVERED) {
		history->totals.sent_datagrams++;
		history->totals.sent_bytes += entry->len;
	} else if (verdict == RDG_VERDICT_REFUSED && dgram->dest) {
		rdg_tally_add(&history->unbound_sent);
		history->totals.unbound_sent_port = entry->port;
	}

	if (verdict != RDG_VERDICT_DELIVERED && dgram->dest)
		trace_rdg_failure(conn->name, entry->sport, entry->port, entry->len, verdict);

	rdg_conn_clear_expiry(conn, dgram);
	if (dgram->orphan)
		conn->orphan_bytes -= rdg_orphan_charge(dgram);
	if (!dgram->dest) {
		conn->pongs--;
		rdg_tx_dgram_free(dgram);
	} else if (verdict == RDG_VERDICT_DELIVERED && !entry->transfer) {
		rdg_conn_batch_acked(conn, dgram);
	} else {
		rdg_conn_flush_batches(conn);
		rdg_dest_resolve(&dgram, 1, verdict);
	}
}

static void rdg_conn_op_leave(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow)
{
	struct rdg_conn *conn = to_conn(owner);

	/* Leave the port first, so that no new grant can put the flow back on the list. */
	rdg_port_leave(flow->sock, &flow->waiter);
	spin_lock(&conn->granted_lock);
	list_del_init(&flow->granted);
	spin_unlock(&conn->granted_lock);
}

static void rdg_conn_op_release(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow)
{
	rdg_conn_flush_batches(to_conn(owner));
	rdg_port_detach(flow->sock);
	rdg_port_put(flow->sock);
}

/* Points @flow->sock at the socket that is now bound to the flow's port number. */
static enum rdg_refusal rdg_rx_flow_attach(struct rdg_conn *conn, struct rdg_rx_flow *flow)
{
	struct rdg_port_key key = {
		.net = conn->key.net,
		.addr = *conn->attempt.link->destination,
		.scope = conn->key.scope,
		.number = flow->port,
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
	if (flow->sock) {
		rdg_conn_op_leave(&conn->owner, flow);
		rdg_conn_op_release(&conn->owner, flow);
	}
	flow->sock = port;
	return RDG_REFUSE_NONE;
}

static enum rdg_refusal rdg_rx_flow_reserve(struct rdg_conn *conn, struct rdg_rx_flow *flow,
					    u32 size)
{
	enum rdg_refusal refusal;

	if (flow->sock) {
		refusal = rdg_port_admit(flow->sock, &flow->waiter, size);
		/* If that socket has closed, another may have the port by now. */
		if (refusal != RDG_REFUSE_UNBOUND)
			return refusal;
	}
	return rdg_rx_flow_attach(conn, flow) ?: rdg_port_admit(flow->sock, &flow->waiter, size);
}

static enum rdg_refusal rdg_conn_op_admit(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow,
					  u16 sport, u32 size)
{
	struct rdg_conn *conn = to_conn(owner);
	enum rdg_refusal refusal;
	struct rdg_rx_dgram *dgram;
	struct rdg_port *port;

	conn->usage.used_at = jiffies;
	if (!flow->port) {
		conn->ping_port = sport;
		flow->dgram = &conn->ping_port;
		return RDG_REFUSE_NONE;
	}

	refusal = rdg_rx_flow_reserve(conn, flow, size);
	if (refusal == RDG_REFUSE_UNBOUND && sport) {
		rdg_tally_add(&conn->history.unbound_received);
		conn->history.totals.unbound_received_port = flow->port;
	}
	if (refusal)
		return refusal;
	port = flow->sock;
	rdg_conn_bill(conn, port->account.user);

	dgram = rdg_rx_dgram_alloc(size);
	if (!dgram) {
		rdg_port_unadmit(port, size);
		rdg_history_starved(conn);
		return RDG_REFUSE_BUSY;
	}
	rdg_count(conn->rn, allocations);
	dgram->from = *conn->attempt.link->source;
	dgram->sport = sport;
	dgram->lane = conn->key.lane;
	flow->dgram = dgram;
	return RDG_REFUSE_NONE;
}

static enum rdg_refusal rdg_conn_op_append(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow,
					   struct rdg_inframe *frame, u32 offset, u32 len)
{
	struct rdg_conn *conn = to_conn(owner);

	if (!flow->port || rdg_rx_dgram_append(conn->rn, flow->dgram, frame, offset, len))
		return RDG_REFUSE_NONE;
	rdg_history_starved(conn);
	return RDG_REFUSE_BUSY;
}

static enum rdg_refusal rdg_conn_op_deliver(struct rdg_engine_owner *owner,
					    struct rdg_rx_flow *flow)
{
	struct rdg_rx_dgram *dgram = flow->dgram;
	struct rdg_conn *conn = to_conn(owner);
	const struct rdg_rx *rx = &conn->engine.rx;

	if (!flow->port) {
		flow->dgram = NULL;
		return rdg_conn_answer_ping(conn);
	}

	if (unlikely(rx->cookie_use == RDG_COOKIE_USED) &&
	    !rdg_region_note_use(conn->key.net, rx->cookie))
		return RDG_REFUSE_BUSY;
	dgram->cookie = rx->cookie_use == RDG_COOKIE_GIVEN ? rx->cookie : 0;

	if (!rdg_port_takes_datagrams(flow->sock))
		return RDG_REFUSE_UNBOUND;
	flow->dgram = NULL;
	conn->history.totals.received_datagrams++;
	conn->history.totals.received_bytes += dgram->len;
	rdg_count(conn->rn, rx_datagrams);
	rdg_count_add(conn->rn, rx_bytes, dgram->len);
	rdg_conn_batch_arrived(conn, flow->sock, dgram);
	return RDG_REFUSE_NONE;
}

static void rdg_conn_op_discard(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow)
{
	struct rdg_rx_dgram *dgram = flow->dgram;

	flow->dgram = NULL;
	if (!flow->port)
		return;
	rdg_port_unadmit(flow->sock, dgram->len);
	rdg_rx_dgram_free(dgram);
}

static bool rdg_conn_op_wait(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow, u32 cost)
{
	return flow->sock && rdg_port_wait(flow->sock, &flow->waiter, cost);
}

/*
 * Called under the port's lock, without the connection's. The connection cannot be
 * freed meanwhile, because its waiters leave their ports before it becomes idle.
 */
static void rdg_conn_op_wake(struct rdg_rcvbuf_waiter *waiter)
{
	struct rdg_rx_flow *flow = container_of(waiter, struct rdg_rx_flow, waiter);
	struct rdg_conn *conn = to_conn(waiter->owner);

	spin_lock(&conn->granted_lock);
	list_move_tail(&flow->granted, &conn->granted);
	spin_unlock(&conn->granted_lock);
	queue_work(rdg_prompt_wq, &conn->io_work);
}

/* Passes one grant on to the protocol. Returns false if there is none. */
bool rdg_conn_collect_one(struct rdg_conn *conn)
{
	struct rdg_rx_flow *flow;

	lockdep_assert_held(&conn->lock);
	if (list_empty(&conn->granted))
		return false;
	spin_lock(&conn->granted_lock);
	flow = list_first_entry(&conn->granted, struct rdg_rx_flow, granted);
	list_del_init(&flow->granted);
	spin_unlock(&conn->granted_lock);

	rdg_port_serve(flow->sock);
	rdg_rx_collect(&conn->engine.rx, flow);
	conn->owner.effort++;
	return true;
}

static void rdg_conn_op_note(struct rdg_engine_owner *owner, enum rdg_note note, u32 value)
{
	static const u8 counters[] = {
		[RDG_NOTE_RETRANSMIT] = rdg_counter_tx_retransmits,
		[RDG_NOTE_RETRANSMIT_BYTES] = rdg_counter_tx_retransmit_bytes,
		[RDG_NOTE_DUPLICATE] = rdg_counter_rx_duplicates,
		[RDG_NOTE_REFUSED_FULL] = rdg_counter_rx_refused_full,
		[RDG_NOTE_REFUSED_UNBOUND] = rdg_counter_rx_refused_unbound,
		[RDG_NOTE_REFUSED_BUSY] = rdg_counter_rx_refused_busy,
		[RDG_NOTE_GRANT] = rdg_counter_rx_grants,
		[RDG_NOTE_HALT] = rdg_counter_rx_rewinds,
	};
	struct rdg_conn *conn = to_conn(owner);

	rdg_count_at(conn->rn, counters[note], note == RDG_NOTE_RETRANSMIT_BYTES ? value : 1);
	if (note == RDG_NOTE_RETRANSMIT)
		conn->history.totals.retransmits++;
	else if (note == RDG_NOTE_DUPLICATE)
		conn->history.totals.duplicates++;
	else if (note >= RDG_NOTE_REFUSED_FULL && note <= RDG_NOTE_REFUSED_BUSY)
		trace_rdg_refusal(conn->name, value, note);
	else if (note == RDG_NOTE_HALT && conn->engine.rx.latches < RDG_MAX_LATCHES)
		rdg_history_starved(conn);
}

const struct rdg_engine_ops rdg_conn_engine_ops = {
	.fill = rdg_conn_op_fill,
	.resolve = rdg_conn_op_resolve,
	.admit = rdg_conn_op_admit,
	.append = rdg_conn_op_append,
	.deliver = rdg_conn_op_deliver,
	.discard = rdg_conn_op_discard,
	.wait = rdg_conn_op_wait,
	.leave = rdg_conn_op_leave,
	.release = rdg_conn_op_release,
	.wake = rdg_conn_op_wake,
	.note = rdg_conn_op_note,
	.offer = rdg_conn_op_offer,
	.withdraw = rdg_conn_op_withdraw,
	.load = rdg_conn_op_load,
	.store = rdg_conn_op_store,
	.complete = rdg_conn_op_complete,
	.put = rdg_conn_op_put,
	.get = rdg_conn_op_get,
	.modify = rdg_conn_op_modify,
	.move = rdg_conn_op_move,
};
