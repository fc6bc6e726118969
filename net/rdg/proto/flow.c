// SPDX-License-Identifier: GPL-2.0
/* The queue towards one port, which exists only while it has business. */
#include <linux/slab.h>

#include "tx.h"

static int rdg_flow_cmp(const void *port, const struct rb_node *node)
{
	return *(const u16 *)port - rb_entry(node, struct rdg_flow, node)->port;
}

static bool rdg_flow_less(struct rb_node *a, const struct rb_node *b)
{
	return rdg_flow_cmp(&rb_entry(a, struct rdg_flow, node)->port, b) < 0;
}

struct rdg_flow *rdg_flow_find(const struct rdg_tx *tx, u16 port)
{
	struct rb_node *node = rb_find(&port, &tx->flows, rdg_flow_cmp);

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

static bool rdg_flow_has_work(const struct rdg_flow *flow)
{
	if (flow->mode == RDG_FLOW_OPEN)
		return flow->next || flow->resume || flow->abort;
	return flow->mode == RDG_FLOW_METERED;
}

/* Files a flow where its state now belongs, which may be to free it. */
void rdg_flow_update(struct rdg_tx *tx, struct rdg_flow *flow)
{
	bool was_active = flow->active;

	flow->active = rdg_flow_has_work(flow);
	tx->backlog -= flow->counted;
	flow->counted = flow->active ? flow->unsent : 0;
	tx->backlog += flow->counted;
	if (flow->active && was_active)
		return;

	list_del_init(&flow->link);
	if (flow->active) {
		flow->deficit = 0;
		list_add_tail(&flow->link, &tx->active);
	} else if (flow->mode == RDG_FLOW_PARKED) {
		list_add_tail(&flow->link, &tx->parked);
	} else if (flow->mode == RDG_FLOW_DELAYED) {
		list_add_tail(&flow->link, &tx->delayed);
	} else if (!flow->count) {
		if (flow->last_seq > tx->acked)
			list_add_tail(&flow->link, &tx->settling);
		else
			rdg_flow_free(tx, flow);
	}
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
	}
	flow->offset = 0;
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
		rdg_flow_advance(flow);
	} else {
		flow->unsent -= rdg_out_wire_len(out);
	}
	list_del(&out->in_flow);
	list_del(&out->order);
	flow->count--;
	tx->count--;
	tx->bytes -= out->len;
	tx->host->ops->resolve(tx->host, out, verdict);
}
