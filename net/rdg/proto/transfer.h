/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One-sided transfers. The initiator cuts a transfer into chunks, and the target, which has
 * the region, carries out each one and returns its result. The transfer's datagram is sent
 * only after the last result. So a chunk that is repeated on a new link cannot land on
 * memory that the region's owner has been told about.
 */
#ifndef _RDG_PROTO_TRANSFER_H
#define _RDG_PROTO_TRANSFER_H

#include <linux/list.h>
#include <uapi/linux/rdg.h>

#include "owner.h"

struct rdg_tx;
struct rdg_tx_flow;

/**
 * struct rdg_transfer - the cookie that a datagram carries, and what to do with its region
 * @cookie: names the region
 * @offset: where in the region. The sum with @len must not wrap.
 * @operands: for an atomic operation
 * @len: how many bytes, at least 1; 8 for an atomic operation
 * @op: an &enum rdg_op. With %RDG_OP_NONE the datagram only hands the cookie over.
 * @silent: the datagram is not sent, and counts as delivered when the transfer ends
 * @exposed: some of it may have been carried out
 * @repeated: that was so when a link ended, so a later refusal proves nothing
 * @slot: one more than the index of the slot that it holds, or 0
 * @planned: how much has been cut into chunks
 * @done: how much of that has been carried out
 * @result: the value that an atomic operation found
 * @in_flow: in &rdg_tx_flow.transfers, until it ends
 * @entry: its datagram
 *
 * The owner sets the members up to @silent, and zeroes the rest.
 */
struct rdg_transfer {
	u64 cookie;
	u64 offset;
	struct rdg_operands operands;
	u32 len;
	u8 op;
	bool silent;
	bool exposed;
	bool repeated;
	u8 slot;
	u32 planned;
	u32 done;
	u64 result;
	struct list_head in_flow;
	struct rdg_tx_entry *entry;
};

/**
 * struct rdg_tx_chunk - a chunk that waits to be sent, or for its result
 * @chunk: what the target is asked
 * @transfer: what it is part of, or NULL if that has been given up
 * @offered: the link has an offer for it, to be withdrawn after the result
 * @ready: it needs no key, or has it
 */
struct rdg_tx_chunk {
	struct rdg_chunk chunk;
	struct rdg_transfer *transfer;
	bool offered;
	bool ready;
};

/**
 * struct rdg_initiator - this side's transfers
 * @flows: those that have a chunk to cut, in turn
 * @chunks: a ring, indexed by the next three modulo its size
 * @oldest: the first chunk without a result
 * @unsent: the first that has not been sent
 * @end: the next to be cut
 * @audited: what @oldest was at the last rdg_initiator_is_ignored()
 * @suspect: that chunk had been given up by then
 * @slots: a bit for each slot that an atomic operation holds, even between links
 * @count: transfers that have not ended
 * @features: those of the link
 * @frame_size: the link's; 0 without one
 */
struct rdg_initiator {
	struct list_head flows;
	struct rdg_tx_chunk chunks[RDG_MAX_CHUNKS];
	u32 oldest;
	u32 unsent;
	u32 end;
	u32 audited;
	bool suspect;
	unsigned long slots;
	u64 count;
	u32 features;
	u32 frame_size;
};

/**
 * struct rdg_rx_chunk - a chunk of the peer's that is owed a result
 * @chunk: what was asked
 * @value: for the result of an atomic operation
 * @status: an &enum rdg_status
 * @ready: the result can be sent
 */
struct rdg_rx_chunk {
	struct rdg_chunk chunk;
	u64 value;
	u8 status;
	bool ready;
};

/**
 * struct rdg_target - the peer's transfers
 * @owner: who runs it
 * @chunks: a ring, indexed by the next three modulo its size
 * @oldest: the first chunk whose result has not been sent
 * @unstarted: the first that the link may yet have to be given
 * @end: the next to arrive
 * @features: those of the link
 * @frame_size: the link's
 * @slots: the latest atomic operation in each. Like marks, these outlive the link.
 * @slots.id: its datagram, or 0
 * @slots.value: what it found
 */
struct rdg_target {
	struct rdg_engine_owner *owner;
	struct rdg_rx_chunk chunks[RDG_MAX_CHUNKS];
	u32 oldest;
	u32 unstarted;
	u32 end;
	u32 features;
	u32 frame_size;
	struct {
		u64 id;
		u64 value;
	} slots[RDG_MAX_CHUNKS];
};

/* transfer.c */
void rdg_transfer_add(struct rdg_tx *tx, struct rdg_tx_entry *entry);
void rdg_transfer_remove(struct rdg_tx *tx, struct rdg_transfer *transfer);
void rdg_transfers_advance(struct rdg_tx_flow *flow);
void rdg_transfers_update(struct rdg_tx *tx, struct rdg_tx_flow *flow);

/* initiator.c */
bool rdg_initiator_tidy(struct rdg_tx *tx);
void rdg_initiator_offered(struct rdg_tx *tx, u32 tag, u32 key, u64 address);
void rdg_initiator_pack(struct rdg_tx *tx, struct rdg_outframe *frame);
enum rdg_violation rdg_initiator_input(struct rdg_tx *tx, const struct rdg_record *record,
				       const struct rdg_inframe *frame, u32 payload);
bool rdg_initiator_is_ignored(struct rdg_initiator *initiator);
void rdg_initiator_stop(struct rdg_tx *tx);

/* target.c */
enum rdg_violation rdg_target_input(struct rdg_target *target, const struct rdg_record *record,
				    const struct rdg_inframe *frame, u32 payload);
bool rdg_target_tidy(struct rdg_target *target);
void rdg_target_moved(struct rdg_target *target, u32 tag);
void rdg_target_pack(struct rdg_target *target, struct rdg_outframe *frame);
void rdg_target_stop(struct rdg_target *target);
bool rdg_operands_apply(const struct rdg_operands *operands, enum rdg_op op, u64 old, u64 *new);

/* Whether a queued datagram must still wait for it. */
static inline bool rdg_transfer_is_pending(const struct rdg_transfer *transfer)
{
	return !list_empty(&transfer->in_flow);
}

static inline bool rdg_initiator_due(const struct rdg_initiator *initiator)
{
	return initiator->unsent != initiator->end &&
	       initiator->chunks[initiator->unsent % RDG_MAX_CHUNKS].ready;
}

static inline bool rdg_target_due(const struct rdg_target *target)
{
	return target->oldest != target->unstarted &&
	       target->chunks[target->oldest % RDG_MAX_CHUNKS].ready;
}

/* The longest read or write in one chunk. Without keys, its data must fit in a frame. */
static inline u32 rdg_chunk_max_len(u32 features, u32 frame_size)
{
	if (features & RDG_FEATURE_KEYS)
		return RDG_MAX_CHUNK;
	return frame_size - RDG_HEADER_LEN - RDG_RECORD_LEN - RDG_CHUNK_LEN;
}

/* What follows a chunk in its record: its operands, its data, or nothing. */
static inline u32 rdg_chunk_tail_len(const struct rdg_chunk *chunk, u32 features)
{
	if (rdg_op_is_atomic(chunk->op))
		return sizeof(struct rdg_wire_operands);
	return chunk->op == RDG_OP_WRITE && !(features & RDG_FEATURE_KEYS) ? chunk->len : 0;
}

/* The payload of a chunk's result, unless that is a refusal. */
static inline u32 rdg_result_len(const struct rdg_chunk *chunk, u32 features)
{
	return chunk->op == RDG_OP_READ && !(features & RDG_FEATURE_KEYS) ? chunk->len : 0;
}

#endif /* _RDG_PROTO_TRANSFER_H */
