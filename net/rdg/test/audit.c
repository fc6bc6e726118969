// SPDX-License-Identifier: GPL-2.0
/* What must hold of an engine between calls, whatever its peer has sent. */
#include "fake.h"

#define CHECK(condition) RDG_FAKE_CHECK(world, condition)

/* The totals that the flows add up to. */
struct audit_tx {
	u64 count, bytes, unacked_count, unacked_bytes, backlog;
	u64 active, parked, delayed, settling;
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
	bool sent = true, exposed = true;
	u64 id = 0, unsent = 0;
	struct rdg_out *out;

	list_for_each_entry(out, &flow->queue, in_flow) {
		sent &= out != flow->next;
		CHECK(out->flow == flow && out->port == flow->port && out->id > id);
		CHECK(sent == !list_empty(&out->unacked));
		CHECK(out->exposed ? exposed : !sent);
		exposed = out->exposed;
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

static void audit_flow(struct rdg_fake_world *world, const struct rdg_flow *flow,
		       struct audit_tx *sum)
{
	bool work = flow->next || flow->resume || flow->abort;

	audit_queue(world, flow, sum);
	CHECK(flow->active == (flow->mode == RDG_FLOW_METERED ||
			       (flow->mode == RDG_FLOW_OPEN && work)));
	CHECK(!flow->offset || (flow->active && !flow->abort && !flow->resume));

	sum->backlog += flow->active ? flow->unsent : 0;
	sum->active += flow->active;
	sum->parked += flow->mode == RDG_FLOW_PARKED;
	sum->delayed += flow->mode == RDG_FLOW_DELAYED;
	sum->settling += flow->mode == RDG_FLOW_OPEN && !work && !flow->count;
}

static void audit_tx(struct rdg_fake_world *world, const struct rdg_tx *tx)
{
	struct audit_tx sum = {};
	struct rb_node *node;

	for (node = rb_first(&tx->flows); node; node = rb_next(node))
		audit_flow(world, rb_entry(node, struct rdg_flow, node), &sum);

	CHECK(sum.count == tx->count && sum.bytes == tx->bytes);
	CHECK(sum.count == list_length(&tx->order));
	CHECK(sum.unacked_count == tx->unacked_count);
	CHECK(sum.unacked_count == list_length(&tx->unacked));
	CHECK(sum.unacked_bytes == tx->unacked_bytes);
	CHECK(sum.backlog == tx->backlog);
	CHECK(sum.active == list_length(&tx->active));
	CHECK(sum.parked == list_length(&tx->parked));
	CHECK(sum.delayed == list_length(&tx->delayed));
	CHECK(sum.settling == list_length(&tx->settling));
	CHECK(tx->acked <= tx->sent);
	CHECK(tx->acked < tx->sent || (!sum.settling && !sum.unacked_count));
}

static void audit_rx(struct rdg_fake_world *world, const struct rdg_rx *rx)
{
	u64 latches = 0, control = 0, waiting = 0, resting = 0;
	struct rb_node *node;

	for (node = rb_first(&rx->inlets); node; node = rb_next(node)) {
		struct rdg_inlet *inlet = rb_entry(node, struct rdg_inlet, node);
		bool owes = inlet->refuse_due || inlet->grant_due;
		bool waits = inlet->claim == RDG_CLAIM_WAITING;

		CHECK(!inlet->dgram || (inlet->sink && inlet->missing));
		CHECK(!inlet->latch || !inlet->missing);
		CHECK(!inlet->ticket.credit || (inlet->claim && inlet->sink));
		CHECK(list_empty(&inlet->ticket.node) == (!waits || inlet->ticket.grant));

		latches += inlet->latch && inlet->latch != RDG_REFUSE_FULL;
		control += owes;
		waiting += waits;
		resting += !owes && !inlet->claim && !inlet->latch && !inlet->missing;
	}
	CHECK(latches == rx->latches && latches <= RDG_MAX_LATCHES + RDG_FAKE_PORTS);
	CHECK(control == list_length(&rx->control));
	CHECK(waiting == list_length(&rx->waiting));
	CHECK(resting == list_length(&rx->resting) && resting <= RDG_FAKE_PORTS);
}

void rdg_fake_audit(struct rdg_fake_end *end)
{
	const struct rdg_credits *credits = &end->engine.credits;
	struct rdg_fake_world *world = end->world;

	audit_tx(world, &end->engine.tx);
	audit_rx(world, &end->engine.rx);
	CHECK(credits->ours <= credits->depth);
	CHECK(credits->theirs + credits->owed <= credits->depth);
}
