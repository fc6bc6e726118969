// SPDX-License-Identifier: GPL-2.0
/*
 * A link that makes keys, and moves data with the peer's. It does both in order, and only
 * when the test says so.
 */
#include <linux/errno.h>

#include "fake.h"

/* The address of a transfer's first byte under any key. */
#define RDG_FAKE_BASE 0x123456789aULL

static bool device_has_room(struct rdg_fake_end *end)
{
	RDG_FAKE_CHECK(end->world, end->device.has_keys);
	end->device.full |= rdg_fake_one_in(end->world, end->world->busy_odds);
	return !end->device.full;
}

int rdg_fake_op_offer(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      u32 *len, u32 tag)
{
	struct rdg_fake_end *end = to_fake_end(owner);
	struct rdg_fake_device *device = &end->device;

	RDG_FAKE_CHECK(end->world, *len <= RDG_MAX_CHUNK && !rdg_op_is_atomic(transfer->op));
	if (!rdg_fake_local(end, transfer, offset, *len) || !device_has_room(end) ||
	    !RDG_FAKE_CHECK(end->world, device->offered - device->withdrawn < RDG_MAX_CHUNKS))
		return -EAGAIN;
	if (to_fake_transfer(transfer)->unwanted)
		return -EKEYREVOKED;

	if (device->gap)
		*len = min(*len, device->gap - offset % device->gap);
	device->offers[device->offered++ % RDG_MAX_CHUNKS] = (struct rdg_fake_offer){
		.transfer = to_fake_transfer(transfer), .offset = offset, .len = *len, .tag = tag,
	};
	return 0;
}

void rdg_fake_op_withdraw(struct rdg_engine_owner *owner)
{
	struct rdg_fake_end *end = to_fake_end(owner);

	if (RDG_FAKE_CHECK(end->world, end->device.withdrawn != end->device.keyed))
		end->device.withdrawn++;
}

int rdg_fake_op_move(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk, u32 tag)
{
	struct rdg_fake_end *end = to_fake_end(owner);
	struct rdg_fake_device *device = &end->device;
	struct rdg_fake_move move = { .chunk = *chunk, .tag = tag };
	enum rdg_status status;

	RDG_FAKE_CHECK(end->world, chunk->len <= RDG_MAX_CHUNK && !rdg_op_is_atomic(chunk->op));
	if (!device_has_room(end) ||
	    !RDG_FAKE_CHECK(end->world, device->posted - device->moved < RDG_MAX_CHUNKS))
		return -EAGAIN;
	status = rdg_fake_open(end, chunk, &move.region);
	if (!status)
		device->moves[device->posted++ % RDG_MAX_CHUNKS] = move;
	return status;
}

/* Makes room, or else the key for the next offer. Returns false if neither is needed. */
bool rdg_fake_register(struct rdg_fake_end *end)
{
	struct rdg_fake_device *device = &end->device;
	struct rdg_fake_offer *offer = &device->offers[device->keyed % RDG_MAX_CHUNKS];

	if (device->full) {
		device->full = false;
		return true;
	}
	if (device->keyed == device->offered)
		return false;
	device->keyed++;
	/* No two keys in a world are alike, so one from another link opens nothing. */
	offer->key = ++end->world->now;
	rdg_initiator_offered(&end->engine.tx, offer->tag, offer->key,
			      RDG_FAKE_BASE + offer->offset);
	return true;
}

/* The memory that a chunk's key opens, or NULL if that key is not valid for just this use. */
static u8 *device_look_up(struct rdg_fake_end *end, const struct rdg_chunk *chunk)
{
	struct rdg_fake_device *device = &end->device;
	u32 i;

	for (i = device->withdrawn; i != device->keyed; i++) {
		const struct rdg_fake_offer *offer = &device->offers[i % RDG_MAX_CHUNKS];

		if (offer->key == chunk->key && offer->transfer->proto.op == chunk->op &&
		    offer->len == chunk->len && RDG_FAKE_BASE + offer->offset == chunk->address)
			return offer->transfer->bytes + offer->offset;
	}
	return NULL;
}

static void device_copy(struct rdg_fake_end *end, struct rdg_fake_end *peer,
			const struct rdg_fake_move *move, u32 len)
{
	u8 *theirs = device_look_up(peer, &move->chunk);
	u32 offset = move->chunk.offset + move->done;

	if (!RDG_FAKE_CHECK(end->world, theirs))
		return;
	if (move->chunk.op == RDG_OP_WRITE)
		memcpy(move->region->bytes + offset, theirs + move->done, len);
	else
		memcpy(theirs + move->done, move->region->bytes + offset, len);
	if (end->touched)
		end->touched(end, move->region, offset, len);
}

/*
 * Carries the oldest move on by at most @most bytes. Without a @peer, no data goes with that.
 * Returns false if there is none.
 */
bool rdg_fake_move(struct rdg_fake_end *end, struct rdg_fake_end *peer, u32 most)
{
	struct rdg_fake_device *device = &end->device;
	struct rdg_fake_move *move = &device->moves[device->moved % RDG_MAX_CHUNKS];
	u32 len = min(most, move->chunk.len - move->done);

	if (device->moved == device->posted)
		return false;
	if (peer)
		device_copy(end, peer, move, len);
	move->done += len;
	if (move->done == move->chunk.len) {
		device->moved++;
		rdg_target_moved(&end->engine.target, move->tag);
	}
	return true;
}
