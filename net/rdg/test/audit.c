// SPDX-License-Identifier: GPL-2.0
/* What must hold of an engine between calls, whatever its peer has sent. */
#include "fake.h"

#define CHECK(condition) RDG_FAKE_CHECK(world, condition)

/* The totals that the flows add up to. */
struct audit_tx {
	u64 count, bytes, unacked_count, unacked_bytes, backlog;
	u64 active, parked, delayed, queued, failing, settling, interleaved;
	u64 transfers, turns, slots;
};

static u64 list_length(const struct list_head *head)
{
	const struct list_head *at;
	u64 length = 0;

	list_for_each(at, head)
		length++;
	return length;
}

static void audit_queue(struct rdg_fake_world *world, const struct rdg_tx_flow *flow,
			struct audit_tx *sum)
{
	bool sent = true;
	u64 id = 0, unsent = 0;
	struct rdg_tx_entry *entry;

	list_for_each_entry(entry, &flow->queue, in_flow) {
		sent &= entry != flow->next;
		CHECK(entry->flow == flow && entry->port == flow->port && entry->id > id);
		CHECK(sent == !list_empty(&entry->unacked));
		CHECK(rdg_tx_entry_is_exposed(entry) || !sent);
		CHECK(!sent || !entry->transfer || to_fake_transfer(entry->transfer)->complete ||
		      entry->transfer->op == RDG_OP_NONE);
		id = entry->id;

		sum->count++;
		sum->bytes += entry->len;
		sum->unacked_count += sent;
		sum->unacked_bytes += sent ? entry->len : 0;
		unsent += sent ? 0 : rdg_tx_entry_wire_len(entry);
	}
	CHECK(flow->unsent == unsent && flow->count == list_length(&flow->queue));
	CHECK(!flow->offset || (flow->next && flow->offset < flow->next->len));
}

/* The bytes of a transfer that are in chunks without a result. */
static u32 audit_chunks(const struct rdg_initiator *initiator, const struct rdg_transfer *transfer)
{
	u32 i, len = 0;

	for (i = initiator->oldest; i != initiator->end; i++)
		if (initiator->chunks[i % RDG_MAX_CHUNKS].transfer == transfer)
			len += initiator->chunks[i % RDG_MAX_CHUNKS].chunk.len;
	return len;
}

static void audit_transfers(struct rdg_fake_world *world, const struct rdg_tx *tx,
			    const struct rdg_tx_flow *flow, struct audit_tx *sum)
{
	const struct rdg_transfer *transfer, *cutting = NULL;

	list_for_each_entry(transfer, &flow->transfers, in_flow) {
		CHECK(transfer->entry->flow == flow && transfer->done < transfer->len);
		CHECK(transfer->planned == transfer->done + audit_chunks(&tx->initiator, transfer));
		CHECK(!cutting || !transfer->planned);
		CHECK(!transfer->exposed || transfer->entry->id < flow->touched_below);
		if (!cutting && transfer->planned < transfer->len)
			cutting = transfer;
		if (transfer->slot) {
			CHECK(!(sum->slots >> (transfer->slot - 1) & 1));
			sum->slots |= 1 << (transfer->slot - 1);
		}
		sum->transfers++;
	}
	CHECK(flow->cutting == cutting && (cutting || list_empty(&flow->turn)));
	sum->turns += !list_empty(&flow->turn);
}

static void audit_flow(struct rdg_fake_world *world, const struct rdg_tx *tx,
		       const struct rdg_tx_flow *flow, struct audit_tx *sum)
{
	bool work = rdg_tx_flow_can_send(flow) || flow->resume || flow->abort;
	bool active = flow->list == &tx->active;

	audit_queue(world, flow, sum);
	audit_transfers(world, tx, flow, sum);
	CHECK(active == (flow->mode == RDG_FLOW_METERED || (flow->mode == RDG_FLOW_OPEN && work)));
	CHECK(!flow->offset || (active && !flow->abort && !flow->resume));
	CHECK(!flow->interleaved || (active && flow->next));
	CHECK(flow->mode != RDG_FLOW_QUEUED || flow->next);

	sum->backlog += active ? flow->unsent : 0;
	sum->active += active;
	sum->parked += flow->mode == RDG_FLOW_PARKED;
	sum->delayed += flow->mode == RDG_FLOW_DELAYED;
	sum->queued += flow->mode == RDG_FLOW_QUEUED;
	sum->failing += flow->mode == RDG_FLOW_FAILING;
	sum->settling += flow->mode == RDG_FLOW_OPEN && !work && !flow->count;
	sum->interleaved += flow->interleaved;
}

static void audit_tx(struct rdg_fake_world *world, const struct rdg_tx *tx)
{
	struct audit_tx sum = {};
	struct rb_node *node;

	for (node = rb_first(&tx->flows); node; node = rb_next(node))
		audit_flow(world, tx, rb_entry(node, struct rdg_tx_flow, by_port), &sum);

	CHECK(sum.count == tx->count && sum.bytes == tx->bytes);
	CHECK(sum.count == list_length(&tx->order));
	CHECK(sum.unacked_count == tx->unacked_count);
	CHECK(sum.unacked_count == list_length(&tx->unacked));
	CHECK(sum.unacked_bytes == tx->unacked_bytes);
	CHECK(sum.backlog == tx->backlog);
	CHECK(sum.active == list_length(&tx->active));
	CHECK(sum.parked == list_length(&tx->parked));
	CHECK(sum.delayed == list_length(&tx->delayed) + list_length(&tx->retrying));
	CHECK(sum.queued == list_length(&tx->queued));
	CHECK(sum.failing == list_length(&tx->failing));
	CHECK(sum.interleaved == tx->interleaved && sum.interleaved <= RDG_MAX_INTERLEAVED);
	CHECK(sum.settling == list_length(&tx->settling));
	CHECK(sum.transfers == tx->initiator.count && sum.slots == tx->initiator.slots);
	CHECK(sum.turns == list_length(&tx->initiator.flows));
	CHECK(tx->sent - tx->acked <= RDG_MAX_UNACKED && sum.unacked_count <= RDG_MAX_UNACKED);
	CHECK(tx->acked < tx->sent || tx->sweep || (!sum.settling && !sum.unacked_count));
}

static void audit_rx(struct rdg_fake_world *world, const struct rdg_rx *rx)
{
	u64 latches = 0, control = 0, waiting = 0, holding = 0, resting = 0, bound = 0;
	const struct rdg_marks *marks = &rx->marks;
	struct rb_node *node;

	for (node = rb_first(&rx->flows); node; node = rb_next(node)) {
		struct rdg_rx_flow *flow = rb_entry(node, struct rdg_rx_flow, by_port);
		bool owes = flow->refuse_due || flow->grant_due;
		bool waits = flow->claim == RDG_CLAIM_WAITING;

		CHECK(!flow->dgram || (flow->sock && flow->missing));
		CHECK(!flow->latch || !flow->missing);
		CHECK(!flow->mark || flow->sock);
		CHECK(!flow->waiter.credit || (flow->claim && flow->sock));
		CHECK(list_empty(&flow->waiter.node) == (!waits || flow->waiter.grant));

		latches += flow->latch && flow->latch != RDG_REFUSE_FULL;
		control += owes;
		waiting += waits;
		holding += !owes && !waits && (flow->claim || flow->dgram);
		bound += !!flow->sock;
		resting += !owes && !flow->claim && !flow->latch && !flow->missing;
	}
	CHECK(latches == rx->latches && latches <= RDG_MAX_LATCHES + RDG_FAKE_MAX_PORTS);
	CHECK(control == list_length(&rx->control));
	CHECK(waiting == list_length(&rx->waiting));
	CHECK(holding == list_length(&rx->holding));
	CHECK(resting == list_length(&marks->unacked) + list_length(&marks->acked) +
			 list_length(&marks->old) + list_length(&marks->obsolete));
	CHECK(resting <= bound);
}

/* The link has an offer for each chunk that needs one, and no other. */
static void audit_keys(struct rdg_fake_world *world, const struct rdg_fake_end *end)
{
	const struct rdg_initiator *initiator = &end->engine.tx.initiator;
	const struct rdg_target *target = &end->engine.target;
	const struct rdg_fake_device *device = &end->device;
	u32 i, offers = 0, moves = 0;

	CHECK(initiator->end - initiator->oldest <= RDG_MAX_CHUNKS);
	CHECK(target->end - target->oldest <= RDG_MAX_CHUNKS);
	for (i = initiator->oldest; i != initiator->end; i++)
		offers += initiator->chunks[i % RDG_MAX_CHUNKS].offered;
	for (i = target->oldest; i != target->unstarted; i++)
		moves += !target->chunks[i % RDG_MAX_CHUNKS].ready;
	CHECK(offers == device->offered - device->withdrawn);
	CHECK(moves == device->posted - device->moved);
}

void rdg_fake_audit(struct rdg_fake_end *end)
{
	const struct rdg_credits *credits = &end->channel.credits;
	struct rdg_fake_world *world = end->world;

	audit_tx(world, &end->engine.tx);
	audit_rx(world, &end->engine.rx);
	audit_keys(world, end);
	CHECK(credits->ours <= credits->depth);
	CHECK(credits->theirs + credits->owed <= credits->depth);
}
