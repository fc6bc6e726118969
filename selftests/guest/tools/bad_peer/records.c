// SPDX-License-Identifier: GPL-2.0
/* Frames with a CHUNK or a RESULT that is wrong in one way. */
#include <endian.h>
#include <err.h>
#include <stdio.h>

#include "peer.h"

/* A sound chunk of 8 bytes, unless its data should be in the frame. No region has cookie 0. */
static struct rdg_wire_record *add_chunk(struct peer *peer, enum rdg_op op, __u64 cookie)
{
	struct {
		struct rdg_wire_chunk chunk;
		struct rdg_wire_operands operands;
	} payload = { .chunk.cookie = htobe64(cookie) };
	size_t length = op == RDG_OP_ADD ? sizeof(payload) : sizeof(payload.chunk);
	struct rdg_wire_record *record = add_bytes(peer, RDG_RECORD_CHUNK, &payload, length);

	record->code = op;
	record->size = htobe32(sizeof(__u64));
	record->id = htobe64(FIRST_ID);
	return record;
}

static struct rdg_wire_record *start_chunk(struct peer *peer, enum rdg_op op)
{
	start_frame(peer);
	return add_chunk(peer, op, 0);
}

/* It is wrong only on a link without transfers. */
void chunk_sound(struct peer *peer)
{
	start_chunk(peer, RDG_OP_READ);
}

void chunk_op(struct peer *peer)
{
	start_chunk(peer, RDG_OP_SWAP + 1);
}

void chunk_short(struct peer *peer)
{
	start_chunk(peer, RDG_OP_READ)->len = htobe16(sizeof(struct rdg_wire_chunk) - 1);
	peer->length--;
}

void chunk_empty(struct peer *peer)
{
	start_chunk(peer, RDG_OP_READ)->size = 0;
}

void chunk_huge(struct peer *peer)
{
	start_chunk(peer, RDG_OP_READ)->size = htobe32(RDG_MAX_CHUNK + 1);
}

/* On a link without keys, believing this would store what the receive buffer held before. */
void chunk_without_data(struct peer *peer)
{
	start_chunk(peer, RDG_OP_WRITE);
}

void chunk_slot(struct peer *peer)
{
	start_chunk(peer, RDG_OP_ADD)->sport = htobe16(RDG_MAX_CHUNKS);
}

void chunk_many(struct peer *peer)
{
	int i;

	start_frame(peer);
	for (i = 0; i <= RDG_MAX_CHUNKS; i++)
		add_chunk(peer, RDG_OP_READ, 0);
}

/* The region is real, so rdg tries to fetch the data, with the key 0. */
void chunk_key(struct peer *peer)
{
	unsigned long long cookie;

	if (scanf("%llu", &cookie) != 1)
		errx(2, "the input must be a cookie");
	start_frame(peer);
	add_chunk(peer, RDG_OP_WRITE, cookie);
}

void result_unasked(struct peer *peer)
{
	start_frame(peer);
	add_record(peer, RDG_RECORD_RESULT, "");
}

void result_status(struct peer *peer)
{
	await_offer(peer);
	start_frame(peer);
	add_record(peer, RDG_RECORD_RESULT, "")->code = RDG_STATUS_CONTENDED + 1;
}

/* With keys a result has no payload, so none of this may reach the initiator's memory. */
void result_data(struct peer *peer)
{
	await_offer(peer);
	start_frame(peer);
	add_record(peer, RDG_RECORD_RESULT, "xxxxxxxx");
}
