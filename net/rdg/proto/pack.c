// SPDX-License-Identifier: GPL-2.0
/* Filling frames from the flows, by deficit round-robin. */
#include "gate.h"
#include "tx.h"

/* With less room than this left, a frame ends rather than split a datagram. */
#define RDG_SPLIT_MIN 256

/* A frame being filled. */
struct rdg_pack {
	struct rdg_tx *tx;
	struct rdg_outframe *frame;
	u32 size;
	bool urgent;
};

/*
 * Whether the flows want a frame now. While the link is @plugged they wait for
 * a full one, unless that would hold back the end of a datagram already begun.
 */
bool rdg_tx_due(const struct rdg_tx *tx, u32 frame_size, bool plugged)
{
	if (tx->halted)
		return false;
	if (tx->rewind)
		return true;
	if (list_empty(&tx->active))
		return false;
	return !plugged || tx->backlog >= frame_size - RDG_HEADER_LEN ||
	       list_first_entry(&tx->active, struct rdg_flow, link)->offset;
}

static u32 rdg_pack_room(const struct rdg_pack *pack)
{
	return pack->size - pack->frame->len;
}

static void rdg_pack_control(struct rdg_pack *pack, u8 type, u16 port, u32 size)
{
	struct rdg_record record = { .type = type, .port = port, .size = size };

	rdg_record_encode(pack->frame, &record);
}

/* The grant is used up: give back the rest, and ask for more if need be. */
static void rdg_pack_yield(struct rdg_pack *pack, struct rdg_flow *flow)
{
	u32 need = flow->next ? rdg_cost(flow->next->len) : 0;

	rdg_pack_control(pack, RDG_RECORD_YIELD, flow->port, need);
	flow->mode = need ? RDG_FLOW_PARKED : RDG_FLOW_OPEN;
}

static void rdg_pack_begin(struct rdg_pack *pack, struct rdg_flow *flow,
			   struct rdg_record *record)
{
	struct rdg_host *host = pack->tx->host;
	struct rdg_out *out = flow->next;

	record->type = RDG_RECORD_DATA;
	record->sport = out->sport;
	record->size = out->len;
	record->id = out->id;

	if (out->horizon)
		host->ops->note(host, RDG_NOTE_RETRANSMIT, 1);
	out->horizon = pack->tx->next_id;
	if (flow->mode == RDG_FLOW_METERED)
		flow->budget -= rdg_cost(out->len);
}

static void rdg_pack_end(struct rdg_pack *pack, struct rdg_flow *flow)
{
	struct rdg_out *out = flow->next;
	struct rdg_tx *tx = pack->tx;

	out->seq = tx->sent;
	out->exposed = true;
	pack->urgent |= out->urgent;
	list_add_tail(&out->unacked, &tx->unacked);
	tx->unacked_count++;
	tx->unacked_bytes += out->len;
	rdg_flow_advance(flow);
}

static bool rdg_pack_data(struct rdg_pack *pack, struct rdg_flow *flow)
{
	struct rdg_record record = { .type = RDG_RECORD_MORE, .port = flow->port };
	u32 room = rdg_pack_room(pack) - RDG_RECORD_LEN;
	struct rdg_host *host = pack->tx->host;
	struct rdg_out *out = flow->next;
	u32 len = out->len - flow->offset;

	if (len > room && room < RDG_SPLIT_MIN)
		return false;
	len = min(len, room);

	if (!flow->offset)
		rdg_pack_begin(pack, flow, &record);
	record.len = len;
	rdg_record_encode(pack->frame, &record);
	if (len)
		host->ops->fill(host, pack->frame, out, flow->offset, len);
	pack->frame->has_data = true;
	flow->last_seq = ++pack->tx->sent;
	flow->deficit -= RDG_RECORD_LEN + len;

	if (flow->offset < out->sent)
		host->ops->note(host, RDG_NOTE_RETRANSMIT_BYTES,
				min(len, out->sent - flow->offset));
	flow->offset += len;
	out->sent = max(out->sent, flow->offset);
	if (flow->offset == out->len)
		rdg_pack_end(pack, flow);
	return true;
}

/* Adds an active flow's next record. Returns false if the frame is full. */
static bool rdg_pack_record(struct rdg_pack *pack, struct rdg_flow *flow)
{
	if (rdg_pack_room(pack) < RDG_RECORD_LEN)
		return false;

	if (flow->abort) {
		rdg_pack_control(pack, RDG_RECORD_ABORT, flow->port, 0);
		flow->abort = false;
	} else if (flow->resume) {
		rdg_pack_control(pack, RDG_RECORD_RESUME, flow->port, 0);
		flow->resume = false;
	} else if (flow->mode == RDG_FLOW_METERED && !flow->offset &&
		   (!flow->next || rdg_cost(flow->next->len) > flow->budget)) {
		rdg_pack_yield(pack, flow);
	} else {
		return rdg_pack_data(pack, flow);
	}
	return true;
}

/* Fills what is left of a frame. Returns whether it is worth an ack at once. */
bool rdg_tx_pack(struct rdg_tx *tx, struct rdg_outframe *frame, u32 frame_size)
{
	struct rdg_pack pack = { .tx = tx, .frame = frame, .size = frame_size };

	if (tx->halted || rdg_pack_room(&pack) < RDG_RECORD_LEN)
		return false;
	if (tx->rewind) {
		rdg_pack_control(&pack, RDG_RECORD_REWIND, 0, 0);
		tx->rewind = false;
	}

	while (!list_empty(&tx->active)) {
		struct rdg_flow *flow;

		flow = list_first_entry(&tx->active, struct rdg_flow, link);
		if (flow->deficit <= 0)
			flow->deficit += frame_size - RDG_HEADER_LEN;
		if (!rdg_pack_record(&pack, flow))
			break;
		if (flow->deficit <= 0)
			list_move_tail(&flow->link, &tx->active);
		rdg_flow_update(tx, flow);
	}
	return pack.urgent;
}
