// SPDX-License-Identifier: GPL-2.0
/*
 * Carrying out the peer's chunks, and returning their results in order. The owner serialises
 * all calls on an engine, and none of them sleeps.
 */
#include <linux/errno.h>

#include "transfer.h"

static struct rdg_rx_chunk *rdg_target_chunk(struct rdg_target *target, u32 index)
{
	return &target->chunks[index % RDG_MAX_CHUNKS];
}

/**
 * rdg_operands_apply() - work out what an atomic operation makes of a value
 * @operands: the operands
 * @op: %RDG_OP_ADD or %RDG_OP_SWAP
 * @old: the value that is there
 * @new: gets the value to put in its place
 *
 * Return: false if a comparison failed, so that the value stays.
 */
bool rdg_operands_apply(const struct rdg_operands *operands, enum rdg_op op, u64 old, u64 *new)
{
	u64 value = operands->value, mask = operands->mask;

	if (op == RDG_OP_ADD) {
		/* Add without the masked bits, so that no carry can leave them. */
		*new = ((old & ~mask) + (value & ~mask)) ^ ((old ^ value) & mask);
		return true;
	}
	*new = (old & ~mask) | (value & mask);
	return !((old ^ operands->compare) & operands->compare_mask);
}

/* An operation that comes again, because its result was lost, only gets that result again. */
static void rdg_target_modify(struct rdg_target *target, struct rdg_rx_chunk *in,
			      const struct rdg_inframe *frame, u32 payload)
{
	const struct rdg_chunk *chunk = &in->chunk;
	struct rdg_operands operands;

	if (target->slots[chunk->slot].id == chunk->id) {
		in->value = target->slots[chunk->slot].value;
		return;
	}
	rdg_operands_decode(&operands, frame, payload);
	in->status = target->owner->ops->modify(target->owner, chunk, &operands, &in->value);
	if (in->status)
		return;
	target->slots[chunk->slot].id = chunk->id;
	target->slots[chunk->slot].value = in->value;
}

static enum rdg_violation rdg_target_check(const struct rdg_target *target,
					   const struct rdg_chunk *chunk, u32 tail)
{
	if (chunk->op > RDG_OP_SWAP)
		return RDG_VIOLATION_TYPE;
	if (tail != rdg_chunk_tail_len(chunk, target->features))
		return RDG_VIOLATION_LENGTH;
	if (!rdg_op_is_atomic(chunk->op))
		return chunk->len && chunk->len <= rdg_chunk_max_len(target->features,
								     target->frame_size) ?
		       RDG_VIOLATION_NONE : RDG_VIOLATION_LENGTH;
	if (chunk->len != sizeof(u64) || chunk->rest)
		return RDG_VIOLATION_LENGTH;
	return chunk->id && chunk->slot < RDG_MAX_CHUNKS ? RDG_VIOLATION_NONE : RDG_VIOLATION_ID;
}

/* Takes a CHUNK record; its payload starts at @payload. */
enum rdg_violation rdg_target_input(struct rdg_target *target, const struct rdg_record *record,
				    const struct rdg_inframe *frame, u32 payload)
{
	struct rdg_engine_owner *owner = target->owner;
	enum rdg_violation violation;
	struct rdg_rx_chunk *in;
	struct rdg_chunk chunk;

	if (!(target->features & RDG_FEATURE_TRANSFERS))
		return RDG_VIOLATION_TYPE;
	if (target->end - target->oldest == RDG_MAX_CHUNKS)
		return RDG_VIOLATION_SEQUENCE;
	if (!rdg_chunk_decode(&chunk, record, frame, payload))
		return RDG_VIOLATION_LENGTH;
	violation = rdg_target_check(target, &chunk, record->len - RDG_CHUNK_LEN);
	if (violation)
		return violation;

	in = rdg_target_chunk(target, target->end++);
	*in = (struct rdg_rx_chunk){ .chunk = chunk, .ready = true };
	payload += RDG_CHUNK_LEN;
	if (rdg_op_is_atomic(chunk.op))
		rdg_target_modify(target, in, frame, payload);
	else if (target->features & RDG_FEATURE_KEYS)
		in->ready = chunk.op == RDG_OP_NONE;
	else if (chunk.op == RDG_OP_WRITE)
		in->status = owner->ops->put(owner, &chunk, frame, payload);
	return RDG_VIOLATION_NONE;
}

/* Gives the link the next chunk that it must move. Returns false if there is none, or no room. */
bool rdg_target_tidy(struct rdg_target *target)
{
	struct rdg_rx_chunk *in = rdg_target_chunk(target, target->unstarted);
	int status;

	if (target->unstarted == target->end)
		return false;
	if (!in->ready) {
		status = target->owner->ops->move(target->owner, &in->chunk,
						  target->unstarted % RDG_MAX_CHUNKS);
		if (status == -EAGAIN)
			return false;
		in->status = status;
		in->ready = status != RDG_STATUS_DONE;
	}
	target->unstarted++;
	return true;
}

/**
 * rdg_target_moved() - note that a chunk's result may follow its data
 * @target: the peer's transfers
 * @tag: as the owner's move() was given it, on this link
 */
void rdg_target_moved(struct rdg_target *target, u32 tag)
{
	target->chunks[tag].ready = true;
}

/* Adds the results that are ready to a frame, as far as they fit. */
void rdg_target_pack(struct rdg_target *target, struct rdg_outframe *frame)
{
	while (rdg_target_due(target)) {
		struct rdg_rx_chunk *in = rdg_target_chunk(target, target->oldest);
		struct rdg_record record = {
			.type = RDG_RECORD_RESULT,
			.code = in->status,
			.len = rdg_result_len(&in->chunk, target->features),
			.id = in->value,
		};

		if (target->frame_size - frame->len < RDG_RECORD_LEN + record.len)
			return;
		/* The data is read first, because the record before it says whether that worked. */
		if (record.len)
			record.code = target->owner->ops->get(target->owner, &in->chunk,
							      frame->buf + frame->staged +
							      RDG_RECORD_LEN);
		if (record.code)
			record.len = 0;
		rdg_record_encode(frame, &record);
		rdg_outframe_stage(frame, record.len);
		target->oldest++;
	}
}

/* The link has gone, and the peer will ask again for whatever has no result. */
void rdg_target_stop(struct rdg_target *target)
{
	target->oldest = target->end;
	target->unstarted = target->end;
	target->features = 0;
}
