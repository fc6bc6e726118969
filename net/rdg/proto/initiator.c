// SPDX-License-Identifier: GPL-2.0
/*
 * Cutting this side's transfers into chunks, and taking their results. The owner serialises
 * all calls on an engine, and none of them sleeps.
 */
#include <linux/bitops.h>
#include <linux/errno.h>

#include "tx.h"

static struct rdg_tx_chunk *rdg_initiator_chunk(struct rdg_initiator *initiator, u32 index)
{
	return &initiator->chunks[index % RDG_MAX_CHUNKS];
}

/* An atomic operation keeps its slot until it ends, so that the target can tell a repetition. */
static bool rdg_initiator_take_slot(struct rdg_initiator *initiator, struct rdg_transfer *transfer)
{
	u32 slot = ffz(initiator->slots);

	if (!transfer->slot && slot < RDG_MAX_CHUNKS) {
		__set_bit(slot, &initiator->slots);
		transfer->slot = slot + 1;
	}
	return transfer->slot;
}

/* Cuts the flow's next chunk. Returns false if the link has no room for its offer. */
static bool rdg_initiator_cut(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	struct rdg_initiator *initiator = &tx->initiator;
	struct rdg_transfer *transfer = flow->cutting;
	u32 left = transfer->len - transfer->planned;
	u32 len = min(left, rdg_chunk_max_len(initiator->features, initiator->frame_size));
	struct rdg_tx_chunk next = { .chunk.op = transfer->op, .transfer = transfer };

	if (initiator->features & RDG_FEATURE_KEYS && !rdg_op_is_atomic(transfer->op)) {
		int err = tx->owner->ops->offer(tx->owner, transfer, transfer->planned, &len,
						initiator->end % RDG_MAX_CHUNKS);

		if (err == -EAGAIN)
			return false;
		if (err)
			next.chunk.op = RDG_OP_NONE;
		next.offered = !err;
	}
	next.ready = !next.offered;
	next.chunk.cookie = transfer->cookie;
	next.chunk.offset = transfer->offset + transfer->planned;
	next.chunk.len = len;
	next.chunk.rest = left - len;
	*rdg_initiator_chunk(initiator, initiator->end++) = next;

	transfer->planned += len;
	if (transfer->planned == transfer->len)
		rdg_transfers_advance(flow);
	return true;
}

/*
 * Takes one step, or returns false if there is none to take. A flow that finds no slot loses
 * its turn. That cannot go on for ever: while the ring has room, the holder of some slot is
 * waiting to be repeated.
 */
bool rdg_initiator_tidy(struct rdg_tx *tx)
{
	struct rdg_initiator *initiator = &tx->initiator;
	struct rdg_transfer *transfer;
	struct rdg_tx_flow *flow;

	if (list_empty(&initiator->flows) || !initiator->frame_size ||
	    initiator->end - initiator->oldest == RDG_MAX_CHUNKS)
		return false;
	flow = list_first_entry(&initiator->flows, struct rdg_tx_flow, turn);
	transfer = flow->cutting;

	if (!(initiator->features & RDG_FEATURE_TRANSFERS)) {
		rdg_tx_resolve(tx, transfer->entry, RDG_VERDICT_UNSUPPORTED);
		return true;
	}
	if ((!rdg_op_is_atomic(transfer->op) || rdg_initiator_take_slot(initiator, transfer)) &&
	    !rdg_initiator_cut(tx, flow))
		return false;
	list_del_init(&flow->turn);
	rdg_transfers_update(tx, flow);
	return true;
}

/**
 * rdg_initiator_offered() - give a chunk the key that the link has made for it
 * @tx: the sending half
 * @tag: as the owner's offer() was given it, on this link
 * @key: the remote key
 * @address: where the chunk's memory begins under that key
 */
void rdg_initiator_offered(struct rdg_tx *tx, u32 tag, u32 key, u64 address)
{
	struct rdg_tx_chunk *out = &tx->initiator.chunks[tag];

	out->chunk.key = key;
	out->chunk.address = address;
	out->ready = true;
}

/* How far into its transfer a chunk begins. */
static u32 rdg_tx_chunk_start(const struct rdg_tx_chunk *out)
{
	return out->chunk.offset - out->transfer->offset;
}

/* Returns false if the frame has no room for it. */
static bool rdg_initiator_pack_one(struct rdg_tx *tx, struct rdg_tx_chunk *out,
				   struct rdg_outframe *frame)
{
	struct rdg_transfer *transfer = out->transfer;
	struct rdg_chunk *chunk = &out->chunk;
	struct rdg_tx_flow *flow;
	u32 tail;

	/*
	 * It still goes, so that results and offers stay in step. The peer must not learn its
	 * key, because the program may have been told that the transfer never began.
	 */
	if (!transfer)
		*chunk = (struct rdg_chunk){ .op = RDG_OP_NONE, .len = chunk->len };
	tail = rdg_chunk_tail_len(chunk, tx->initiator.features);
	if (tx->initiator.frame_size - frame->len < RDG_RECORD_LEN + RDG_CHUNK_LEN + tail)
		return false;

	if (rdg_op_is_atomic(chunk->op)) {
		chunk->id = transfer->entry->id;
		chunk->slot = transfer->slot - 1;
	}
	rdg_chunk_encode(frame, chunk, tail);
	if (rdg_op_is_atomic(chunk->op))
		rdg_operands_encode(frame, &transfer->operands);
	else if (tail)
		tx->owner->ops->load(tx->owner, transfer, rdg_tx_chunk_start(out),
				     rdg_outframe_stage(frame, tail), tail);
	if (!transfer)
		return true;

	transfer->exposed = true;
	flow = transfer->entry->flow;
	flow->touched_below = max(flow->touched_below, transfer->entry->id + 1);
	return true;
}

/* Adds the chunks that are ready to a frame, as far as they fit. */
void rdg_initiator_pack(struct rdg_tx *tx, struct rdg_outframe *frame)
{
	struct rdg_initiator *initiator = &tx->initiator;

	while (rdg_initiator_due(initiator) &&
	       rdg_initiator_pack_one(tx, rdg_initiator_chunk(initiator, initiator->unsent), frame))
		initiator->unsent++;
}

static void rdg_transfer_fail(struct rdg_tx *tx, struct rdg_transfer *transfer, u8 status)
{
	static const enum rdg_verdict verdicts[] = {
		[RDG_STATUS_NO_REGION] = RDG_VERDICT_NO_REGION,
		[RDG_STATUS_RANGE] = RDG_VERDICT_RANGE,
		[RDG_STATUS_RIGHTS] = RDG_VERDICT_RIGHTS,
		[RDG_STATUS_CONTENDED] = RDG_VERDICT_CONTENDED,
	};

	/* Every chunk names the end of the range, so those that follow are refused as well. */
	transfer->exposed = transfer->done || transfer->repeated;
	rdg_tx_resolve(tx, transfer->entry, verdicts[status]);
}

static void rdg_transfer_complete(struct rdg_tx *tx, struct rdg_transfer *transfer)
{
	struct rdg_tx_entry *entry = transfer->entry;

	rdg_transfer_remove(tx, transfer);
	tx->owner->ops->complete(tx->owner, transfer);
	if (transfer->silent)
		rdg_tx_resolve(tx, entry, RDG_VERDICT_DELIVERED);
	else
		rdg_tx_flow_update(tx, entry->flow);
}

/* Takes a RESULT record; its payload starts at @payload. */
enum rdg_violation rdg_initiator_input(struct rdg_tx *tx, const struct rdg_record *record,
				       const struct rdg_inframe *frame, u32 payload)
{
	struct rdg_initiator *initiator = &tx->initiator;
	struct rdg_tx_chunk *out = rdg_initiator_chunk(initiator, initiator->oldest);
	struct rdg_transfer *transfer = out->transfer;
	struct rdg_engine_owner *owner = tx->owner;

	if (initiator->oldest == initiator->unsent)
		return RDG_VIOLATION_SEQUENCE;
	if (record->code > RDG_STATUS_CONTENDED)
		return RDG_VIOLATION_TYPE;
	if (record->len != (record->code ? 0 : rdg_result_len(&out->chunk, initiator->features)))
		return RDG_VIOLATION_LENGTH;

	initiator->oldest++;
	if (out->offered)
		owner->ops->withdraw(owner);
	if (!transfer)
		return RDG_VIOLATION_NONE;
	if (record->code) {
		rdg_transfer_fail(tx, transfer, record->code);
		return RDG_VIOLATION_NONE;
	}

	if (record->len)
		owner->ops->store(owner, transfer, rdg_tx_chunk_start(out), frame, payload,
				  record->len);
	if (rdg_op_is_atomic(transfer->op))
		transfer->result = record->id;
	transfer->done += out->chunk.len;
	if (transfer->done == transfer->len)
		rdg_transfer_complete(tx, transfer);
	return RDG_VIOLATION_NONE;
}

/**
 * rdg_initiator_is_ignored() - check whether the peer sits on a chunk that was given up
 * @initiator: this side's transfers
 *
 * Such a chunk keeps a program's memory pinned, and nothing but its result or the end of the
 * link can release that. Each call ends one period of observation and begins the next.
 *
 * Return: true if one was the oldest for the whole period.
 */
bool rdg_initiator_is_ignored(struct rdg_initiator *initiator)
{
	bool ignored = initiator->suspect && initiator->audited == initiator->oldest;

	initiator->audited = initiator->oldest;
	initiator->suspect = initiator->oldest != initiator->end &&
			     !rdg_initiator_chunk(initiator, initiator->oldest)->transfer;
	return ignored;
}

/* The link has gone with its offers, so the chunks that have no result must be cut again. */
void rdg_initiator_stop(struct rdg_tx *tx)
{
	struct rdg_initiator *initiator = &tx->initiator;

	/* Backwards, so that each flow is left at its earliest. */
	while (initiator->end != initiator->oldest) {
		struct rdg_transfer *transfer =
			rdg_initiator_chunk(initiator, --initiator->end)->transfer;

		if (!transfer)
			continue;
		transfer->planned = transfer->done;
		transfer->repeated = transfer->exposed;
		transfer->entry->flow->cutting = transfer;
		rdg_transfers_update(tx, transfer->entry->flow);
	}
	initiator->unsent = initiator->end;
	initiator->suspect = false;
	initiator->frame_size = 0;
}
