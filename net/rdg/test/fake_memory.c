// SPDX-License-Identifier: GPL-2.0
/* The memory at both ends of a transfer, and the calls in which a host's CPU touches it. */
#include "fake.h"

/* Fills memory with the payload of @sport. */
void rdg_fake_paint(const struct rdg_fake_world *world, u8 *bytes, u32 len, u16 sport)
{
	u32 at;

	for (at = 0; at < len; at += RDG_FAKE_PERIOD)
		memcpy(bytes + at, rdg_fake_payload(world, sport, at),
		       min_t(u32, len - at, RDG_FAKE_PERIOD));
}

/* Whether the bytes from @at up to @end are as rdg_fake_paint() left them. */
bool rdg_fake_is_painted(const struct rdg_fake_world *world, const u8 *bytes, u32 at, u32 end,
			 u16 sport)
{
	for (; at < end; at += RDG_FAKE_PERIOD)
		if (memcmp(bytes + at, rdg_fake_payload(world, sport, at),
			   min_t(u32, end - at, RDG_FAKE_PERIOD)))
			return false;
	return true;
}

void rdg_fake_lend(struct rdg_fake_node *node, struct rdg_fake_region *region)
{
	region->next = node->regions;
	node->regions = region;
}

/* Decides whether a chunk may be carried out, and finds its region. */
enum rdg_status rdg_fake_open(struct rdg_fake_end *end, const struct rdg_chunk *chunk,
			      struct rdg_fake_region **found)
{
	struct rdg_fake_region *region = end->node->regions;

	RDG_FAKE_CHECK(end->world, chunk->len && chunk->op >= RDG_OP_READ);
	RDG_FAKE_CHECK(end->world, chunk->op <= RDG_OP_SWAP);
	while (region && region->cookie != chunk->cookie)
		region = region->next;
	*found = region;

	if (!region || region->revoked)
		return RDG_STATUS_NO_REGION;
	if (rdg_fake_rights(chunk->op) & ~region->rights)
		return RDG_STATUS_RIGHTS;
	if (chunk->offset > region->len ||
	    (u64)chunk->len + chunk->rest > region->len - chunk->offset ||
	    (rdg_op_is_atomic(chunk->op) && chunk->offset % sizeof(u64)))
		return RDG_STATUS_RANGE;
	return RDG_STATUS_DONE;
}

/* Part of a pending transfer's own memory, or NULL if the protocol has no business there. */
u8 *rdg_fake_local(struct rdg_fake_end *end, struct rdg_transfer *proto, u32 offset, u32 len)
{
	struct rdg_fake_transfer *transfer = to_fake_transfer(proto);

	RDG_FAKE_CHECK(end->world, rdg_transfer_is_pending(proto) && !transfer->complete);
	if (!RDG_FAKE_CHECK(end->world, len && (u64)offset + len <= proto->len))
		return NULL;
	return transfer->bytes + offset;
}

void rdg_fake_op_load(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      void *to, u32 len)
{
	const u8 *from = rdg_fake_local(to_fake_end(owner), transfer, offset, len);

	if (from && RDG_FAKE_CHECK(to_fake_end(owner)->world, transfer->op == RDG_OP_WRITE))
		memcpy(to, from, len);
}

void rdg_fake_op_store(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		       const struct rdg_inframe *frame, u32 payload, u32 len)
{
	struct rdg_fake_end *end = to_fake_end(owner);
	u8 *to = rdg_fake_local(end, transfer, offset, len);

	RDG_FAKE_CHECK(end->world, transfer->op == RDG_OP_READ && payload + len <= frame->len);
	if (to && !to_fake_transfer(transfer)->unwanted)
		rdg_inframe_read(frame, payload, to, len);
}

void rdg_fake_op_complete(struct rdg_engine_owner *owner, struct rdg_transfer *proto)
{
	struct rdg_fake_transfer *transfer = to_fake_transfer(proto);
	struct rdg_fake_end *end = to_fake_end(owner);

	RDG_FAKE_CHECK(end->world, !transfer->complete && proto->exposed);
	transfer->complete = true;
	if (end->completed)
		end->completed(end, transfer);
}

enum rdg_status rdg_fake_op_put(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				const struct rdg_inframe *frame, u32 payload)
{
	struct rdg_fake_end *end = to_fake_end(owner);
	struct rdg_fake_region *region;
	enum rdg_status status = rdg_fake_open(end, chunk, &region);

	RDG_FAKE_CHECK(end->world, chunk->op == RDG_OP_WRITE && payload + chunk->len <= frame->len);
	if (status)
		return status;
	rdg_inframe_read(frame, payload, region->bytes + chunk->offset, chunk->len);
	if (end->touched)
		end->touched(end, region, chunk->offset, chunk->len);
	return RDG_STATUS_DONE;
}

enum rdg_status rdg_fake_op_get(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				void *to)
{
	struct rdg_fake_end *end = to_fake_end(owner);
	struct rdg_fake_region *region;
	enum rdg_status status = rdg_fake_open(end, chunk, &region);

	RDG_FAKE_CHECK(end->world, chunk->op == RDG_OP_READ);
	RDG_FAKE_CHECK(end->world,
		       (u8 *)to - end->world->staging + chunk->len <= end->channel.frame_size);
	if (status)
		return status;
	memcpy(to, region->bytes + chunk->offset, chunk->len);
	if (end->touched)
		end->touched(end, region, chunk->offset, chunk->len);
	return RDG_STATUS_DONE;
}

enum rdg_status rdg_fake_op_modify(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				   const struct rdg_operands *operands, u64 *old)
{
	struct rdg_fake_end *end = to_fake_end(owner);
	struct rdg_fake_region *region;
	enum rdg_status status = rdg_fake_open(end, chunk, &region);
	u64 new;

	if (status || !RDG_FAKE_CHECK(end->world, chunk->len == sizeof(new)))
		return status;
	if (chunk->op == RDG_OP_SWAP && rdg_fake_one_in(end->world, end->world->busy_odds))
		return RDG_STATUS_CONTENDED;

	memcpy(old, region->bytes + chunk->offset, sizeof(*old));
	if (rdg_operands_apply(operands, chunk->op, *old, &new))
		memcpy(region->bytes + chunk->offset, &new, sizeof(new));
	if (end->modified)
		end->modified(end, operands, *old);
	return RDG_STATUS_DONE;
}
