// SPDX-License-Identifier: GPL-2.0
/* Verdicts: what acks, refusals and lost links mean for queued datagrams. */
#include <linux/errno.h>
#include <linux/slab.h>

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
}

/* Every flow has gone. */
void rdg_tx_destroy(struct rdg_tx *tx)
{
	kfree(tx->spare);
	tx->spare = NULL;
}

/* Takes a datagram, which comes back through the owner's resolve(). */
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
	rdg_tx_flow_update(tx, flow);
	return 0;
}

/* Ends a datagram, in whatever state it is. No other datagram is affected. */
void rdg_tx_resolve(struct rdg_tx *tx, struct rdg_tx_entry *entry, enum rdg_verdict verdict)
{
	struct rdg_tx_flow *flow = entry->flow;

	rdg_tx_flow_resolve(tx, entry, verdict);
	rdg_tx_flow_update(tx, flow);
}

/* Must follow the records of its frame: it means "delivered, unless refused". */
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
	/* Roughly in order, and the ack of everything clears them all. */
	list_for_each_entry_safe(flow, next_flow, &tx->settling, node) {
		if (flow->last_seq > tx->acked)
			break;
		rdg_tx_flow_update(tx, flow);
	}
}

/*
 * The port was unbound at some moment after datagram @id was sent, which is a
 * true reason to fail those that were accepted by then. Later ones try for
 * themselves, since their sender may have seen the port being bound.
 */
static void rdg_tx_flow_fail_unbound(struct rdg_tx_flow *flow, u64 id)
{
	if (flow->next && flow->next->id == id)
		rdg_tx_flow_fail(flow, flow->next->horizon, RDG_VERDICT_REFUSED);
	else
		flow->mode = RDG_FLOW_OPEN;
}

static enum rdg_violation rdg_tx_refused(struct rdg_tx *tx,
					 const struct rdg_record *record)
{
	struct rdg_tx_flow *flow = rdg_tx_flow_find(tx, record->port);

	if (record->code < RDG_REFUSE_FULL || record->code > RDG_REFUSE_BUSY)
		return RDG_VIOLATION_TYPE;
	if (!flow || flow->last_seq <= tx->acked)
		return RDG_VIOLATION_SEQUENCE;
	if (record->id >= tx->next_id || (flow->next && record->id > flow->next->id))
		return RDG_VIOLATION_ID;

	/* A duplicate is never refused, so no earlier link delivered these. */
	rdg_tx_flow_take_back(tx, flow, record->id);
	flow->exposed_below = min(flow->exposed_below, record->id);

	/*
	 * No other REFUSE can come for what the flow has sent, so it need not stay
	 * for the ack. If it did, a peer that refuses and never acknowledges would
	 * leave us with a flow for every port.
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

static enum rdg_violation rdg_tx_granted(struct rdg_tx *tx,
					 const struct rdg_record *record)
{
	struct rdg_tx_flow *flow = rdg_tx_flow_find(tx, record->port);

	if (!flow || flow->mode != RDG_FLOW_PARKED)
		return RDG_VIOLATION_SEQUENCE;
	flow->mode = record->size ? RDG_FLOW_METERED : RDG_FLOW_OPEN;
	flow->budget = record->size;
	rdg_tx_flow_update(tx, flow);
	return RDG_VIOLATION_NONE;
}

/* Everything unacknowledged is to return to its flow, and every flow to open. */
static void rdg_tx_rewind(struct rdg_tx *tx)
{
	tx->sent = tx->acked;
	rdg_tx_sweep(tx, RDG_SWEEP_REWIND);
}

/* Takes a REFUSE, GRANT or HALT record, and the @ack of its frame. */
enum rdg_violation rdg_tx_input(struct rdg_tx *tx, const struct rdg_record *record,
				u32 ack)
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

/* Tries again what the peer was too busy for. */
void rdg_tx_retry(struct rdg_tx *tx)
{
	tx->halted = false;
	list_splice_tail_init(&tx->delayed, &tx->retrying);
}

/* The link has gone. */
void rdg_tx_stop(struct rdg_tx *tx)
{
	tx->acked = 0;
	tx->halted = false;
	tx->rewind = false;
	rdg_tx_rewind(tx);
}
