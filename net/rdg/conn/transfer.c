// SPDX-License-Identifier: GPL-2.0
/*
 * The engine's callbacks for transfers. They join it to this side's buffers, to the regions
 * that the peer names, and to a link that can make keys.
 */
#include <linux/highmem.h>

#include "internal.h"
#include "queue/region.h"

/* The program can keep changing a value, and the lock must not wait for it to stop. */
#define RDG_MODIFY_TRIES 64

static struct rdg_buffer *rdg_transfer_buffer(struct rdg_transfer *transfer)
{
	return &to_tx_transfer(transfer)->local->buffer;
}

/* The link, if it can take another offer or move. */
static struct rdg_link *rdg_conn_link_with_room(struct rdg_conn *conn)
{
	struct rdg_link *link = conn->attempt.link;

	return rdg_attempt_is_up(&conn->attempt) && link->ops->can_access(link) ? link : NULL;
}

static void rdg_conn_count_copy(struct rdg_conn *conn, u32 len)
{
	conn->owner.effort += len / RDG_EFFORT_BYTES;
	rdg_count_add(conn->rn, transfer_copied_bytes, len);
}

int rdg_conn_op_offer(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      u32 *len, u32 tag)
{
	struct rdg_link *link = rdg_conn_link_with_room(to_conn(owner));
	struct rdg_buffer *buffer = rdg_transfer_buffer(transfer);

	if (!link)
		return -EAGAIN;
	if (!rdg_buffer_begin_access(buffer))
		return -EKEYREVOKED;
	*len = rdg_buffer_gapless_len(buffer, offset, *len);
	link->ops->access(link, &(struct rdg_access){
		.buffer = buffer,
		.offset = offset,
		.len = *len,
		.tag = tag,
		.is_offer = true,
		.inbound = transfer->op == RDG_OP_READ,
	});
	return 0;
}

void rdg_conn_op_withdraw(struct rdg_engine_owner *owner)
{
	struct rdg_link *link = to_conn(owner)->attempt.link;

	link->ops->withdraw(link);
}

/* Only memory that is written to is ever revoked, so this needs no access. */
void rdg_conn_op_load(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      void *to, u32 len)
{
	rdg_buffer_read(rdg_transfer_buffer(transfer), offset, to, len);
	rdg_conn_count_copy(to_conn(owner), len);
}

void rdg_conn_op_store(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		       const struct rdg_inframe *frame, u32 payload, u32 len)
{
	struct rdg_buffer *buffer = rdg_transfer_buffer(transfer);

	if (!rdg_buffer_begin_access(buffer))
		return;
	rdg_buffer_write_frame(buffer, offset, frame, payload, len);
	rdg_buffer_end_access(buffer);
	rdg_conn_count_copy(to_conn(owner), len);
}

void rdg_conn_op_complete(struct rdg_engine_owner *owner, struct rdg_transfer *transfer)
{
	struct rdg_buffer *buffer = rdg_transfer_buffer(transfer);
	struct rdg_conn *conn = to_conn(owner);

	if (rdg_op_is_atomic(transfer->op) && buffer->dirty && rdg_buffer_begin_access(buffer)) {
		rdg_buffer_write(buffer, 0, &transfer->result, sizeof(transfer->result));
		rdg_buffer_end_access(buffer);
	}
	rdg_count(conn->rn, tx_transfers);
	rdg_count_add(conn->rn, tx_transfer_bytes, transfer->len);
	conn->history.totals.transfers++;
	rdg_tx_transfer_end(to_tx_transfer(transfer), 0);
}

static enum rdg_status rdg_conn_open_region(struct rdg_conn *conn, const struct rdg_chunk *chunk,
					    struct rdg_buffer **buffer)
{
	enum rdg_status status = rdg_region_begin_access(conn->key.net, chunk, buffer);

	conn->usage.used_at = jiffies;
	if (status) {
		rdg_count(conn->rn, rx_chunks_refused);
		return status;
	}
	rdg_count(conn->rn, rx_chunks);
	rdg_count_add(conn->rn, rx_chunk_bytes, chunk->len);
	conn->history.totals.served_bytes += chunk->len;
	return RDG_STATUS_DONE;
}

enum rdg_status rdg_conn_op_put(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				const struct rdg_inframe *frame, u32 payload)
{
	struct rdg_buffer *buffer;
	enum rdg_status status = rdg_conn_open_region(to_conn(owner), chunk, &buffer);

	if (status)
		return status;
	rdg_buffer_write_frame(buffer, chunk->offset, frame, payload, chunk->len);
	rdg_buffer_end_access(buffer);
	rdg_conn_count_copy(to_conn(owner), chunk->len);
	return RDG_STATUS_DONE;
}

enum rdg_status rdg_conn_op_get(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				void *to)
{
	struct rdg_buffer *buffer;
	enum rdg_status status = rdg_conn_open_region(to_conn(owner), chunk, &buffer);

	if (status)
		return status;
	rdg_buffer_read(buffer, chunk->offset, to, chunk->len);
	rdg_buffer_end_access(buffer);
	rdg_conn_count_copy(to_conn(owner), chunk->len);
	return RDG_STATUS_DONE;
}

static bool rdg_word_modify(atomic64_t *word, enum rdg_op op, const struct rdg_operands *operands,
			    u64 *old)
{
	unsigned int tries;
	u64 new;

	if (op == RDG_OP_ADD && !operands->mask) {
		*old = atomic64_fetch_add(operands->value, word);
		return true;
	}
	*old = atomic64_read_acquire(word);
	for (tries = 0; tries < RDG_MODIFY_TRIES; tries++)
		if (!rdg_operands_apply(operands, op, *old, &new) ||
		    atomic64_try_cmpxchg(word, (s64 *)old, new))
			return true;
	return false;
}

enum rdg_status rdg_conn_op_modify(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				   const struct rdg_operands *operands, u64 *old)
{
	struct rdg_buffer *buffer;
	enum rdg_status status = rdg_conn_open_region(to_conn(owner), chunk, &buffer);
	struct bio_vec part;
	atomic64_t *word;

	if (status)
		return status;
	part = rdg_span_part(rdg_buffer_find(buffer, chunk->offset), chunk->offset, chunk->len);
	word = bvec_kmap_local(&part);
	if (!rdg_word_modify(word, chunk->op, operands, old))
		status = RDG_STATUS_CONTENDED;
	kunmap_local(word);
	flush_dcache_page(part.bv_page);
	rdg_buffer_end_access(buffer);
	return status;
}

int rdg_conn_op_move(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk, u32 tag)
{
	struct rdg_link *link = rdg_conn_link_with_room(to_conn(owner));
	struct rdg_access access = {
		.offset = chunk->offset,
		.address = chunk->address,
		.len = chunk->len,
		.key = chunk->key,
		.tag = tag,
		.inbound = chunk->op == RDG_OP_WRITE,
	};
	enum rdg_status status;

	if (!link)
		return -EAGAIN;
	status = rdg_conn_open_region(to_conn(owner), chunk, &access.buffer);
	if (!status)
		link->ops->access(link, &access);
	return status;
}
