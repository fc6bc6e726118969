// SPDX-License-Identifier: GPL-2.0
/* Filling frames from the flows, by deficit round-robin. */
#include "rcvbuf.h"
#include "tx.h"

/* A frame being filled. */
struct rdg_pack {
	struct rdg_tx *tx;
	struct rdg_outframe *frame;
	u32 size;
	bool urgent;
};

/* Whether a flow that is queued for a long datagram can begin it. */
static bool rdg_tx_can_interleave(const struct rdg_tx *tx)
{
	return !list_empty(&tx->queued) && tx->interleaved < RDG_MAX_INTERLEAVED;
}

static bool rdg_tx_window_is_full(const struct rdg_tx *tx)
{
	return tx->sent - tx->acked >= RDG_MAX_UNACKED;
}

/*
 * Whether the flows want a frame now. While @batching, they wait until they can
 * fill one, unless that would hold back the end of a datagram already begun.
 */
bool rdg_tx_due(const struct rdg_tx *tx, u32 frame_size, bool batching)
{
	if (tx->halted || tx->sweep || rdg_tx_window_is_full(tx))
		return false;
	if (tx->rewind || rdg_tx_can_interleave(tx))
		return true;
	if (list_empty(&tx->active))
		return false;
	return !batching || tx->backlog >= frame_size - RDG_HEADER_LEN ||
	       list_first_entry(&tx->active, struct rdg_tx_flow, node)->offset;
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
static void rdg_pack_yield(struct rdg_pack *pack, struct rdg_tx_flow *flow)
{
	u32 need = rdg_tx_flow_can_send(flow) ? rdg_cost(flow->next->len) : 0;

	rdg_pack_control(pack, RDG_RECORD_YIELD, flow->port, need);
	flow->mode = need ? RDG_FLOW_PARKED : RDG_FLOW_OPEN;
}

static void rdg_pack_begin(struct rdg_pack *pack, struct rdg_tx_flow *flow,
			   struct rdg_record *record)
{
	struct rdg_engine_owner *owner = pack->tx->owner;
	struct rdg_tx_entry *entry = flow->next;

	record->type = RDG_RECORD_DATA;
	record->sport = entry->sport;
	record->size = entry->len;
	record->id = entry->id;

	if (entry->horizon)
		owner->ops->note(owner, RDG_NOTE_RETRANSMIT, 1);
	entry->horizon = pack->tx->next_id;
	if (flow->mode == RDG_FLOW_METERED)
		flow->budget -= rdg_cost(entry->len);
}

static void rdg_pack_end(struct rdg_pack *pack, struct rdg_tx_flow *flow)
{
	struct rdg_tx_entry *entry = flow->next;
	struct rdg_tx *tx = pack->tx;

	entry->seq = tx->sent;
	flow->exposed_below = max(flow->exposed_below, entry->id + 1);
	pack->urgent |= entry->urgent;
	list_add_tail(&entry->unacked, &tx->unacked);
	tx->unacked_count++;
	tx->unacked_bytes += entry->len;
	rdg_tx_flow_advance(tx, flow);
}

/* It goes just before the datagram's last record, so that the receiver need not keep it. */
static void rdg_pack_cookie(struct rdg_pack *pack, const struct rdg_transfer *transfer)
{
	rdg_record_encode(pack->frame, &(struct rdg_record){
		.type = RDG_RECORD_COOKIE,
		.code = transfer->op == RDG_OP_NONE ? RDG_COOKIE_GIVEN : RDG_COOKIE_USED,
		.id = transfer->cookie,
	});
}

static bool rdg_pack_data(struct rdg_pack *pack, struct rdg_tx_flow *flow)
{
	struct rdg_record record = { .type = RDG_RECORD_MORE, .port = flow->port };
	struct rdg_engine_owner *owner = pack->tx->owner;
	struct rdg_tx_entry *entry = flow->next;
	int cookie_len = rdg_tx_entry_cookie_len(entry);
	int room = rdg_pack_room(pack) - RDG_RECORD_LEN;
	int len = entry->len - flow->offset;

	/* The peer's hoarding check also knows this threshold, so a cookie must not raise it. */
	if ((len + cookie_len > room && room < RDG_SPLIT_MIN) || rdg_tx_window_is_full(pack->tx))
		return false;
	len = min(len, room - cookie_len);

	if (!flow->offset)
		rdg_pack_begin(pack, flow, &record);
	if (unlikely(entry->transfer) && flow->offset + len == entry->len)
		rdg_pack_cookie(pack, entry->transfer);
	record.len = len;
	rdg_record_encode(pack->frame, &record);
	if (len)
		owner->ops->fill(owner, pack->frame, entry, flow->offset, len);
	pack->frame->has_data = true;
	flow->last_seq = ++pack->tx->sent;
	/* Ask for acks often enough that the window never waits for a delayed one. */
	pack->urgent |= !(pack->tx->sent % (RDG_MAX_UNACKED / 4));
	flow->deficit -= RDG_RECORD_LEN + len;

	if (flow->offset < entry->sent)
		owner->ops->note(owner, RDG_NOTE_RETRANSMIT_BYTES,
				min_t(u32, len, entry->sent - flow->offset));
	flow->offset += len;
	entry->sent = max(entry->sent, flow->offset);
	if (flow->offset == entry->len)
		rdg_pack_end(pack, flow);
	return true;
}

static bool rdg_pack_is_long(const struct rdg_pack *pack, const struct rdg_tx_entry *entry)
{
	return rdg_tx_entry_wire_len(entry) > pack->size - RDG_HEADER_LEN;
}

static void rdg_tx_flow_interleave(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	flow->mode = RDG_FLOW_OPEN;
	flow->interleaved = true;
	tx->interleaved++;
}

/* Adds an active flow's next record. Returns false if the frame is full. */
static bool rdg_pack_record(struct rdg_pack *pack, struct rdg_tx_flow *flow)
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
		   (!rdg_tx_flow_can_send(flow) || rdg_cost(flow->next->len) > flow->budget)) {
		rdg_pack_yield(pack, flow);
	} else if (flow->mode == RDG_FLOW_OPEN && !flow->interleaved &&
		   rdg_pack_is_long(pack, flow->next)) {
		if (pack->tx->interleaved < RDG_MAX_INTERLEAVED && list_empty(&pack->tx->queued))
			rdg_tx_flow_interleave(pack->tx, flow);
		else
			flow->mode = RDG_FLOW_QUEUED;
	} else {
		return rdg_pack_data(pack, flow);
	}
	return true;
}

/* The flow whose turn it is, or NULL. */
static struct rdg_tx_flow *rdg_tx_next_flow(struct rdg_tx *tx)
{
	if (rdg_tx_can_interleave(tx)) {
		struct rdg_tx_flow *flow = list_first_entry(&tx->queued, struct rdg_tx_flow, node);

		rdg_tx_flow_interleave(tx, flow);
		rdg_tx_flow_update(tx, flow);
	}
	return list_first_entry_or_null(&tx->active, struct rdg_tx_flow, node);
}

/*
 * A flow's turn lasts for a frame's worth of bytes. It is extended to finish a
 * short datagram, so that only long ones stay partly sent between turns.
 */
static bool rdg_pack_turn_is_over(const struct rdg_pack *pack, const struct rdg_tx_flow *flow)
{
	return flow->deficit <= 0 && (!flow->offset || rdg_pack_is_long(pack, flow->next));
}

static void rdg_pack_flows(struct rdg_pack *pack)
{
	/*
	 * A step that only queues a flow adds no bytes, so the room alone would not
	 * bound the number of steps.
	 */
	u32 steps = pack->size / RDG_RECORD_LEN;
	struct rdg_tx *tx = pack->tx;
	struct rdg_tx_flow *flow;

	while (steps-- && (flow = rdg_tx_next_flow(tx))) {
		if (rdg_pack_turn_is_over(pack, flow))
			flow->deficit += pack->size - RDG_HEADER_LEN;
		if (!rdg_pack_record(pack, flow))
			break;
		if (rdg_pack_turn_is_over(pack, flow))
			list_move_tail(&flow->node, &tx->active);
		rdg_tx_flow_update(tx, flow);
		tx->owner->effort++;
	}
}

/* Fills what is left of a frame. Returns the flags that its header needs for that. */
u8 rdg_tx_pack(struct rdg_tx *tx, struct rdg_outframe *frame, u32 frame_size)
{
	struct rdg_pack pack = { .tx = tx, .frame = frame, .size = frame_size };

	if (tx->halted || tx->sweep || rdg_pack_room(&pack) < RDG_RECORD_LEN)
		return 0;
	if (tx->rewind) {
		rdg_pack_control(&pack, RDG_RECORD_REWIND, 0, 0);
		tx->rewind = false;
	}

	rdg_pack_flows(&pack);
	return (pack.urgent ? RDG_FRAME_ACK_NOW : 0) |
	       (list_empty(&tx->active) ? 0 : RDG_FRAME_BACKLOG);
}
