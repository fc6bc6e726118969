// SPDX-License-Identifier: GPL-2.0
/*
 * What acks, refusals and lost links mean for queued datagrams. The owner
 * serialises all calls on an engine, and none of them sleeps.
 */
#include <linux/errno.h>

#include "tx.h"

void rdg_tx_init(struct rdg_tx *tx, struct rdg_engine_owner *owner)
{
	*tx = (struct rdg_tx){ .owner = owner, .flows = RB_ROOT, .next_id = 1 };
	INIT_LIST_HEAD(&tx->order);
	INIT_LIST_HEAD(&tx->unacked);
	INIT_LIST_HEAD(&tx->active);
	INIT_LIST_HEAD(&tx->parked);
	INIT_LIST_HEAD(&tx->delayed);
	INIT_LIST_HEAD(&tx->retrying);
	INIT_LIST_HEAD(&tx->queued);
	INIT_LIST_HEAD(&tx->failing);
	INIT_LIST_HEAD(&tx->settling);
	INIT_LIST_HEAD(&tx->initiator.flows);
}

/**
 * rdg_tx_queue() - give a datagram its id, and queue it for sending
 * @tx: the sending half, with or without a link
 * @entry: the datagram, with the members that the owner sets filled in
 *
 * On success @entry must stay valid until it comes back, exactly once, through
 * the owner's resolve(). Nothing is sent until the owner asks for a frame.
 *
 * Return: 0, or -ENOMEM if there is no memory for a flow to the port.
 */
int rdg_tx_queue(struct rdg_tx *tx, struct rdg_tx_entry *entry)
{
	struct rdg_tx_flow *flow = rdg_tx_flow_get(tx, entry->port);

	if (!flow)
		return -ENOMEM;

	entry->flow = flow;
	entry->id = tx->next_id++;
	entry->horizon = 0;
	entry->sent = 0;
	INIT_LIST_HEAD(&entry->unacked);
	list_add_tail(&entry->order, &tx->order);
	list_add_tail(&entry->in_flow, &flow->queue);
	tx->count++;
	tx->bytes += entry->len;

	flow->count++;
	flow->unsent += rdg_tx_entry_wire_len(entry);
	if (!flow->next)
		flow->next = entry;
	if (unlikely(entry->transfer))
		rdg_transfer_add(tx, entry);
	rdg_tx_flow_update(tx, flow);
	return 0;
}

/**
 * rdg_tx_resolve() - end a datagram now, however much of it has been sent
 * @tx: the sending half
 * @entry: a datagram that is queued on @tx
 * @verdict: what to tell the owner's resolve(), which is called before this returns
 *
 * No other datagram is affected. If this one is partly sent, an ABORT becomes
 * due.
 */
void rdg_tx_resolve(struct rdg_tx *tx, struct rdg_tx_entry *entry, enum rdg_verdict verdict)
{
	struct rdg_tx_flow *flow = entry->flow;

	rdg_tx_flow_resolve(tx, entry, verdict);
	rdg_tx_flow_update(tx, flow);
}

/*
 * Resolves as delivered the datagrams that @ack covers. An ack also counts the
 * records that were refused, so the REFUSEs of its frame must be handled first.
 */
void rdg_tx_ack(struct rdg_tx *tx, u32 ack)
{
	u32 gain = ack - (u32)tx->acked;
	struct rdg_tx_flow *flow, *next_flow;
	struct rdg_tx_entry *entry, *next;

	if (!gain)
		return;
	tx->acked += gain;

	list_for_each_entry_safe(entry, next, &tx->unacked, unacked) {
		if ((s32)(entry->seq - ack) > 0)
			break;
		rdg_tx_resolve(tx, entry, RDG_VERDICT_DELIVERED);
	}
	/*
	 * Free the empty flows that waited for this ack. The list is only roughly
	 * in order, so one may be missed, but an ack of everything frees them all.
	 */
	list_for_each_entry_safe(flow, next_flow, &tx->settling, node) {
		if (flow->last_seq > tx->acked)
			break;
		rdg_tx_flow_update(tx, flow);
	}
}

/*
 * The port was unbound at some moment after datagram @id was sent, so it is
 * right to fail every datagram that was already queued when @id was sent. Later
 * ones get their own try, since their program may have seen the port being
 * bound.
 */
static void rdg_tx_flow_fail_unbound(struct rdg_tx_flow *flow, u64 id)
{
	if (flow->next && flow->next->id == id)
		rdg_tx_flow_fail(flow, flow->next->horizon, RDG_VERDICT_REFUSED);
	else
		flow->mode = RDG_FLOW_OPEN;
}

static enum rdg_violation rdg_tx_refused(struct rdg_tx *tx, const struct rdg_record *record)
{
	struct rdg_tx_flow *flow = rdg_tx_flow_find(tx, record->port);

	if (record->code < RDG_REFUSE_FULL || record->code > RDG_REFUSE_BUSY)
		return RDG_VIOLATION_TYPE;
	if (!flow || flow->last_seq <= tx->acked)
		return RDG_VIOLATION_SEQUENCE;
	if (record->id >= tx->next_id || (flow->next && record->id > flow->next->id))
		return RDG_VIOLATION_ID;

	/*
	 * The peer never refuses a duplicate, so no earlier link delivered these
	 * datagrams either, and they no longer count as exposed.
	 */
	rdg_tx_flow_take_back(tx, flow, record->id);
	flow->exposed_below = min(flow->exposed_below, record->id);

	/*
	 * The peer has latched the port, so no second REFUSE can come for what the
	 * flow has sent. Clearing last_seq lets the flow be freed without waiting
	 * for an ack. Otherwise a peer that refuses and never acknowledges could
	 * make us keep a flow for every port.
	 */
	flow->last_seq = 0;
	flow->resume = true;
	if (record->code == RDG_REFUSE_FULL)
		flow->mode = RDG_FLOW_PARKED;
	else if (record->code == RDG_REFUSE_BUSY)
		flow->mode = RDG_FLOW_DELAYED;
	else
		rdg_tx_flow_fail_unbound(flow, record->id);
	rdg_tx_flow_update(tx, flow);
	return RDG_VIOLATION_NONE;
}

static enum rdg_violation rdg_tx_granted(struct rdg_tx *tx, const struct rdg_record *record)
{
	struct rdg_tx_flow *flow = rdg_tx_flow_find(tx, record->port);

	if (!flow || flow->mode != RDG_FLOW_PARKED)
		return RDG_VIOLATION_SEQUENCE;
	flow->mode = record->size ? RDG_FLOW_METERED : RDG_FLOW_OPEN;
	flow->budget = record->size;
	rdg_tx_flow_update(tx, flow);
	return RDG_VIOLATION_NONE;
}

/* Has rdg_tx_tidy() open every flow, and make its unacknowledged datagrams unsent. */
static void rdg_tx_rewind(struct rdg_tx *tx)
{
	tx->sent = tx->acked;
	rdg_tx_sweep(tx, RDG_SWEEP_REWIND);
}

/* Takes a REFUSE, GRANT or HALT record, and the @ack of its frame. */
enum rdg_violation rdg_tx_input(struct rdg_tx *tx, const struct rdg_record *record, u32 ack)
{
	if (tx->rewind)
		return RDG_VIOLATION_SEQUENCE;
	if (record->type == RDG_RECORD_REFUSE)
		return rdg_tx_refused(tx, record);
	if (record->type == RDG_RECORD_GRANT)
		return rdg_tx_granted(tx, record);

	rdg_tx_ack(tx, ack);
	rdg_tx_rewind(tx);
	tx->halted = true;
	tx->rewind = true;
	return RDG_VIOLATION_NONE;
}

/**
 * rdg_tx_retry() - try again what the peer was too busy for
 * @tx: the sending half
 *
 * The owner calls this a short while after rdg_tx_needs_retry() became true. It
 * ends the pause after a HALT, and has rdg_tx_tidy() reopen the flows that were
 * refused as busy. A flow that is refused repeatedly sits out some calls.
 */
void rdg_tx_retry(struct rdg_tx *tx)
{
	tx->halted = false;
	list_splice_tail_init(&tx->delayed, &tx->retrying);
}

/* The link has gone, so all that is unacknowledged must be sent again on the next. */
void rdg_tx_stop(struct rdg_tx *tx)
{
	tx->acked = 0;
	tx->halted = false;
	tx->rewind = false;
	rdg_tx_rewind(tx);
}
