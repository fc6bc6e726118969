// SPDX-License-Identifier: GPL-2.0
/*
 * Receive flows. A port has one only while there is something to remember: a
 * mark, a latch, a claim on its buffer or a partial datagram.
 */
#include <linux/slab.h>

#include "rx.h"
#include "search.h"

static int rdg_rx_flow_cmp(const void *port, const struct rb_node *node)
{
	return (int)*(const u32 *)port - rb_entry(node, struct rdg_rx_flow, by_port)->port;
}

static bool rdg_rx_flow_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct rdg_rx_flow, by_port)->port <
	       rb_entry(b, struct rdg_rx_flow, by_port)->port;
}

struct rdg_rx_flow *rdg_rx_flow_find(const struct rdg_rx *rx, u16 port)
{
	struct rb_node *node = rb_find(&(u32){ port }, &rx->flows, rdg_rx_flow_cmp);

	return rb_entry_safe(node, struct rdg_rx_flow, by_port);
}

/* The caller must go on to rdg_rx_flow_update(). */
struct rdg_rx_flow *rdg_rx_flow_create(struct rdg_rx *rx, u16 port)
{
	struct rdg_rx_flow *flow = kzalloc(sizeof(*flow), GFP_ATOMIC | __GFP_NOWARN);

	if (!flow)
		return NULL;
	flow->port = port;
	flow->period = rx->period;
	INIT_LIST_HEAD(&flow->node);
	INIT_LIST_HEAD(&flow->control);
	INIT_LIST_HEAD(&flow->granted);
	INIT_LIST_HEAD(&flow->waiter.node);
	flow->waiter.wake = rx->owner->ops->wake;
	flow->waiter.owner = rx->owner;
	rb_add(&flow->by_port, &rx->flows, rdg_rx_flow_less);
	return flow;
}

/* Drops the part of a datagram that has arrived. */
void rdg_rx_flow_abandon(struct rdg_rx *rx, struct rdg_rx_flow *flow)
{
	if (flow->dgram)
		rx->owner->ops->discard(rx->owner, flow);
	flow->missing = 0;
}

/* Gives up any grant, or place in line. */
void rdg_rx_flow_unclaim(struct rdg_rx *rx, struct rdg_rx_flow *flow)
{
	if (flow->claim)
		rx->owner->ops->leave(rx->owner, flow);
	flow->claim = RDG_CLAIM_NONE;
}

static void rdg_rx_flow_free(struct rdg_rx *rx, struct rdg_rx_flow *flow)
{
	if (flow->sock)
		rx->owner->ops->release(rx->owner, flow);
	list_del(&flow->node);
	rb_erase(&flow->by_port, &rx->flows);
	kfree(flow);
}

/* Records for the hoarding check that the port made progress, with @bytes of payload. */
void rdg_rx_flow_note_progress(struct rdg_rx *rx, struct rdg_rx_flow *flow, u32 bytes)
{
	if (flow->period != rx->period)
		flow->bytes = 0;
	flow->period = rx->period;
	flow->bytes += bytes;
	rx->conduct.lapped |= flow->bytes > rx->conduct.round;
}

/*
 * Notes progress, and moves the flow to the lists that suit its state. This
 * frees a flow that has nothing left to remember, so the caller must not use it
 * again.
 */
void rdg_rx_flow_update(struct rdg_rx *rx, struct rdg_rx_flow *flow)
{
	bool owes = flow->refuse_due || flow->grant_due;

	rdg_rx_flow_note_progress(rx, flow, 0);
	if (!owes)
		list_del_init(&flow->control);
	else if (list_empty(&flow->control))
		list_add_tail(&flow->control, &rx->control);

	if (flow->claim == RDG_CLAIM_WAITING)
		list_move_tail(&flow->node, &rx->waiting);
	else if (!owes && (flow->claim || flow->dgram))
		list_move_tail(&flow->node, &rx->holding);
	else if (owes || flow->latch || flow->missing)
		list_del_init(&flow->node);
	else if (flow->mark < rx->floor)
		rdg_rx_flow_free(rx, flow);
	else if (flow->caught_up)
		list_move_tail(&flow->node, &rx->marks.unacked);
	else
		list_move_tail(&flow->node, &rx->marks.old);
}

/* Has rdg_rx_tidy() reduce every flow to its mark. */
void rdg_rx_flows_clear(struct rdg_rx *rx)
{
	rx->clearing = true;
	rx->clear_port = 0;
}

static void rdg_rx_flows_clear_one(struct rdg_rx *rx)
{
	struct rb_node *node = rdg_rb_lower_bound(&rx->clear_port, &rx->flows, rdg_rx_flow_cmp);
	struct rdg_rx_flow *flow = rb_entry_safe(node, struct rdg_rx_flow, by_port);

	if (!flow) {
		rx->clearing = false;
		return;
	}
	rx->clear_port = flow->port + 1;

	rdg_rx_flow_abandon(rx, flow);
	rdg_rx_flow_unclaim(rx, flow);
	if (flow->latch && flow->latch != RDG_REFUSE_FULL)
		rx->latches--;
	flow->latch = RDG_REFUSE_NONE;
	flow->refuse_due = false;
	flow->grant_due = false;
	flow->caught_up = false;
	rdg_rx_flow_update(rx, flow);
}

/*
 * Called for each frame sent. If the frame acknowledges everything, and no
 * earlier one is being waited for, its credit will show that the peer has seen
 * the ack for the present marks.
 */
void rdg_marks_note_frame(struct rdg_rx *rx, const struct rdg_credits *credits)
{
	struct rdg_marks *marks = &rx->marks;

	if (!list_empty(&marks->acked) || rdg_rx_owes_ack(rx))
		return;
	list_splice_init(&marks->unacked, &marks->acked);
	marks->ack_frame = credits->spent;
}

/* Makes the acknowledged marks obsolete once the credit for their ack's frame is back. */
void rdg_marks_confirm(struct rdg_rx *rx, const struct rdg_credits *credits)
{
	if (rdg_credits_confirm(credits, rx->marks.ack_frame))
		list_splice_tail_init(&rx->marks.acked, &rx->marks.obsolete);
}

/* Drops all marks, for a new session. There is no link, so all are in the old list. */
void rdg_marks_forget(struct rdg_rx *rx)
{
	list_splice_tail_init(&rx->marks.old, &rx->marks.obsolete);
	rx->floor = 1;
}

/* Frees the first of @marks if it is below @floor. */
static bool rdg_marks_prune(struct rdg_rx *rx, struct list_head *marks, u64 floor)
{
	struct rdg_rx_flow *flow = list_first_entry_or_null(marks, struct rdg_rx_flow, node);

	if (!flow || flow->mark >= floor)
		return false;
	rdg_rx_flow_free(rx, flow);
	return true;
}

/* Frees or clears one flow. Returns false if there is nothing to do. */
bool rdg_rx_tidy(struct rdg_rx *rx)
{
	struct rdg_marks *marks = &rx->marks;

	if (rdg_marks_prune(rx, &marks->obsolete, U64_MAX))
		return true;
	/* Before a HALT, the REFUSEs that are owed must go out; see rdg_rx_halt(). */
	if (rx->clearing && (!rx->halt_due || list_empty(&rx->control))) {
		rdg_rx_flows_clear_one(rx);
		return true;
	}
	return rdg_marks_prune(rx, &marks->acked, rx->floor) ||
	       rdg_marks_prune(rx, &marks->unacked, rx->floor) ||
	       rdg_marks_prune(rx, &marks->old, rx->floor);
}
