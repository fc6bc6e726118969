// SPDX-License-Identifier: GPL-2.0
/* The queue towards one port, which exists only while it has business. */
#include <linux/slab.h>

#include "search.h"
#include "tx.h"

static int rdg_flow_cmp(const void *port, const struct rb_node *node)
{
	return (int)*(const u32 *)port - rb_entry(node, struct rdg_flow, node)->port;
}

static bool rdg_flow_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct rdg_flow, node)->port < rb_entry(b, struct rdg_flow, node)->port;
}

struct rdg_flow *rdg_flow_find(const struct rdg_tx *tx, u16 port)
{
	struct rb_node *node = rb_find(&(u32){ port }, &tx->flows, rdg_flow_cmp);

	return node ? rb_entry(node, struct rdg_flow, node) : NULL;
}

/* The flow with the lowest port that is at least @port, or NULL. */
struct rdg_flow *rdg_flow_from(const struct rdg_tx *tx, u32 port)
{
	struct rb_node *node = rdg_rb_lower_bound(&port, &tx->flows, rdg_flow_cmp);

	return node ? rb_entry(node, struct rdg_flow, node) : NULL;
}

/* Finds or makes a flow. The caller must go on to rdg_flow_update(). */
struct rdg_flow *rdg_flow_get(struct rdg_tx *tx, u16 port)
{
	struct rdg_flow *flow = rdg_flow_find(tx, port);

	if (flow)
		return flow;
	flow = tx->spare ?: kmalloc(sizeof(*flow), GFP_ATOMIC | __GFP_NOWARN);
	if (!flow)
		return NULL;
	tx->spare = NULL;

	*flow = (struct rdg_flow){ .port = port };
	INIT_LIST_HEAD(&flow->link);
	INIT_LIST_HEAD(&flow->queue);
	rb_add(&flow->node, &tx->flows, rdg_flow_less);
	tx->nr_flows++;
	return flow;
}

static void rdg_flow_free(struct rdg_tx *tx, struct rdg_flow *flow)
{
	rb_erase(&flow->node, &tx->flows);
	tx->nr_flows--;
	if (tx->spare)
		kfree(flow);
	else
		tx->spare = flow;
}

/* The list that a flow belongs in, or NULL if it only waits for acks, or is done. */
static struct list_head *rdg_flow_list(struct rdg_tx *tx, const struct rdg_flow *flow)
{
	switch (flow->mode) {
	case RDG_FLOW_METERED:
		return &tx->active;
	case RDG_FLOW_PARKED:
		return &tx->parked;
	case RDG_FLOW_DELAYED:
		return &tx->delayed;
	case RDG_FLOW_QUEUED:
		return &tx->queued;
	case RDG_FLOW_FAILING:
		return &tx->failing;
	}
	if (flow->next || flow->resume || flow->abort)
		return &tx->active;
	return !flow->count && flow->last_seq > tx->acked ? &tx->settling : NULL;
}

/* Files a flow where its state now belongs, which may be to free it. */
void rdg_flow_update(struct rdg_tx *tx, struct rdg_flow *flow)
{
	struct list_head *list = rdg_flow_list(tx, flow);

	tx->backlog -= flow->counted;
	flow->counted = list == &tx->active ? flow->unsent : 0;
	tx->backlog += flow->counted;

	if (list != flow->list) {
		list_del_init(&flow->link);
		if (list)
			list_add_tail(&flow->link, list);
		flow->list = list;
		flow->deficit = 0;
	}
	if (!list && !flow->count)
		rdg_flow_free(tx, flow);
}

/* The flow is no longer in the middle of a datagram, nor waiting to begin one. */
static void rdg_flow_end_datagram(struct rdg_tx *tx, struct rdg_flow *flow)
{
	tx->interleaved -= flow->interleaved;
	flow->interleaved = false;
	flow->offset = 0;
	if (flow->mode == RDG_FLOW_QUEUED)
		flow->mode = RDG_FLOW_OPEN;
}

/* Moves @flow->next on, past a datagram that has been sent or is going away. */
void rdg_flow_advance(struct rdg_tx *tx, struct rdg_flow *flow)
{
	struct rdg_out *out = flow->next;

	rdg_flow_end_datagram(tx, flow);
	flow->unsent -= rdg_out_wire_len(out);
	flow->next = list_is_last(&out->in_flow, &flow->queue) ?
		     NULL : list_next_entry(out, in_flow);
}

static void rdg_out_unwait(struct rdg_tx *tx, struct rdg_out *out)
{
	list_del_init(&out->unacked);
	tx->unacked_count--;
	tx->unacked_bytes -= out->len;
}

/* Makes the datagrams from @id on unsent again; the peer holds no part of them. */
void rdg_flow_take_back(struct rdg_tx *tx, struct rdg_flow *flow, u64 id)
{
	struct list_head *at = flow->next ? &flow->next->in_flow : &flow->queue;

	for (at = at->prev; at != &flow->queue; at = at->prev) {
		struct rdg_out *out = list_entry(at, struct rdg_out, in_flow);

		if (out->id < id)
			break;
		rdg_out_unwait(tx, out);
		flow->unsent += rdg_out_wire_len(out);
		flow->next = out;
		tx->host->effort++;
	}
	rdg_flow_end_datagram(tx, flow);
	flow->abort = false;
}

/* Hands a datagram back. The caller must go on to rdg_flow_update(). */
void rdg_flow_resolve(struct rdg_tx *tx, struct rdg_out *out, enum rdg_verdict verdict)
{
	struct rdg_flow *flow = out->flow;

	if (!list_empty(&out->unacked)) {
		rdg_out_unwait(tx, out);
	} else if (out == flow->next) {
		if (flow->offset)
			flow->abort = true;
		rdg_flow_advance(tx, flow);
	} else {
		flow->unsent -= rdg_out_wire_len(out);
	}
	if (out == tx->bookmark)
		tx->bookmark = rdg_out_next(tx, out);
	if (verdict == RDG_VERDICT_DELIVERED)
		flow->pause = 0;
	out->exposed = rdg_out_is_exposed(out);
	list_del(&out->in_flow);
	list_del(&out->order);
	flow->count--;
	tx->count--;
	tx->bytes -= out->len;
	tx->host->effort++;
	tx->host->ops->resolve(tx->host, out, verdict);
}
