// SPDX-License-Identifier: GPL-2.0
/* What must hold of an engine between calls, whatever its peer has sent. */
#include "fake.h"

#define CHECK(condition) RDG_FAKE_CHECK(world, condition)

/* The totals that the flows add up to. */
struct audit_tx {
	u64 count, bytes, unacked_count, unacked_bytes, backlog;
	u64 active, parked, delayed, queued, failing, settling, interleaved;
};

static u64 list_length(const struct list_head *head)
{
	const struct list_head *at;
	u64 length = 0;

	list_for_each(at, head)
		length++;
	return length;
}

static void audit_queue(struct rdg_fake_world *world, const struct rdg_flow *flow,
			struct audit_tx *sum)
{
	bool sent = true;
	u64 id = 0, unsent = 0;
	struct rdg_out *out;

	list_for_each_entry(out, &flow->queue, in_flow) {
		sent &= out != flow->next;
		CHECK(out->flow == flow && out->port == flow->port && out->id > id);
		CHECK(sent == !list_empty(&out->unacked));
		CHECK(rdg_out_is_exposed(out) || !sent);
		id = out->id;

		sum->count++;
		sum->bytes += out->len;
		sum->unacked_count += sent;
		sum->unacked_bytes += sent ? out->len : 0;
		unsent += sent ? 0 : rdg_out_wire_len(out);
	}
	CHECK(flow->unsent == unsent && flow->count == list_length(&flow->queue));
	CHECK(!flow->offset || (flow->next && flow->offset < flow->next->len));
}

static void audit_flow(struct rdg_fake_world *world, const struct rdg_tx *tx,
		       const struct rdg_flow *flow, struct audit_tx *sum)
{
	bool work = flow->next || flow->resume || flow->abort;
	bool active = flow->list == &tx->active;

	audit_queue(world, flow, sum);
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
		audit_flow(world, tx, rb_entry(node, struct rdg_flow, node), &sum);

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
	CHECK(tx->sent - tx->acked <= RDG_MAX_UNACKED && sum.unacked_count <= RDG_MAX_UNACKED);
	CHECK(tx->acked < tx->sent || tx->sweep || (!sum.settling && !sum.unacked_count));
}

static void audit_rx(struct rdg_fake_world *world, const struct rdg_rx *rx)
{
	u64 latches = 0, control = 0, waiting = 0, holding = 0, resting = 0, bound = 0;
	const struct rdg_marks *marks = &rx->marks;
	struct rb_node *node;

	for (node = rb_first(&rx->inlets); node; node = rb_next(node)) {
		struct rdg_inlet *inlet = rb_entry(node, struct rdg_inlet, node);
		bool owes = inlet->refuse_due || inlet->grant_due;
		bool waits = inlet->claim == RDG_CLAIM_WAITING;

		CHECK(!inlet->dgram || (inlet->sink && inlet->missing));
		CHECK(!inlet->latch || !inlet->missing);
		CHECK(!inlet->mark || inlet->sink);
		CHECK(!inlet->ticket.credit || (inlet->claim && inlet->sink));
		CHECK(list_empty(&inlet->ticket.node) == (!waits || inlet->ticket.grant));

		latches += inlet->latch && inlet->latch != RDG_REFUSE_FULL;
		control += owes;
		waiting += waits;
		holding += !owes && !waits && (inlet->claim || inlet->dgram);
		bound += !!inlet->sink;
		resting += !owes && !inlet->claim && !inlet->latch && !inlet->missing;
	}
	CHECK(latches == rx->latches && latches <= RDG_MAX_LATCHES + RDG_FAKE_MAX_PORTS);
	CHECK(control == list_length(&rx->control));
	CHECK(waiting == list_length(&rx->waiting));
	CHECK(holding == list_length(&rx->holding));
	CHECK(resting == list_length(&marks->unacked) + list_length(&marks->acked) +
			 list_length(&marks->old) + list_length(&marks->obsolete));
	CHECK(resting <= bound);
}

void rdg_fake_audit(struct rdg_fake_end *end)
{
	const struct rdg_credits *credits = &end->channel.credits;
	struct rdg_fake_world *world = end->world;

	audit_tx(world, &end->engine.tx);
	audit_rx(world, &end->engine.rx);
	CHECK(credits->ours <= credits->depth);
	CHECK(credits->theirs + credits->owed <= credits->depth);
}
