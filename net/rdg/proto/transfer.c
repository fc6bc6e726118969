// SPDX-License-Identifier: GPL-2.0
/* The order of a flow's transfers. */
#include <linux/bitops.h>

#include "tx.h"

/*
 * Whether a transfer may begin before an earlier one has ended. After a lost result both are
 * repeated, and a read must not then see a write that came after it.
 */
static bool rdg_transfer_may_overlap(const struct rdg_transfer *a, const struct rdg_transfer *b)
{
	return a->op == b->op || (rdg_op_is_atomic(a->op) && rdg_op_is_atomic(b->op));
}

/* Gives the flow its turns for as long as it has a chunk to cut. */
void rdg_transfers_update(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	const struct rdg_transfer *first =
		list_first_entry_or_null(&flow->transfers, struct rdg_transfer, in_flow);

	if (!flow->cutting || !rdg_transfer_may_overlap(first, flow->cutting))
		list_del_init(&flow->turn);
	else if (list_empty(&flow->turn))
		list_add_tail(&flow->turn, &tx->initiator.flows);
}

/* Moves @flow->cutting on. The caller must go on to rdg_transfers_update(). */
void rdg_transfers_advance(struct rdg_tx_flow *flow)
{
	flow->cutting = list_is_last(&flow->cutting->in_flow, &flow->transfers) ?
			NULL : list_next_entry(flow->cutting, in_flow);
}

/* Takes on the transfer of a datagram that has just joined its flow. */
void rdg_transfer_add(struct rdg_tx *tx, struct rdg_tx_entry *entry)
{
	struct rdg_transfer *transfer = entry->transfer;
	struct rdg_tx_flow *flow = entry->flow;

	transfer->entry = entry;
	INIT_LIST_HEAD(&transfer->in_flow);
	if (transfer->op == RDG_OP_NONE)
		return;

	list_add_tail(&transfer->in_flow, &flow->transfers);
	tx->initiator.count++;
	if (!flow->cutting)
		flow->cutting = transfer;
	rdg_transfers_update(tx, flow);
}

/*
 * Ends a pending transfer, whether or not it is complete. Its chunks keep their places, because
 * the target may be using their keys.
 */
void rdg_transfer_remove(struct rdg_tx *tx, struct rdg_transfer *transfer)
{
	struct rdg_initiator *initiator = &tx->initiator;
	struct rdg_tx_flow *flow = transfer->entry->flow;
	u32 i;

	for (i = 0; i < RDG_MAX_CHUNKS; i++)
		if (initiator->chunks[i].transfer == transfer)
			initiator->chunks[i].transfer = NULL;
	if (transfer->slot)
		__clear_bit(transfer->slot - 1, &initiator->slots);
	if (flow->cutting == transfer)
		rdg_transfers_advance(flow);
	list_del_init(&transfer->in_flow);
	initiator->count--;
	rdg_transfers_update(tx, flow);
}
