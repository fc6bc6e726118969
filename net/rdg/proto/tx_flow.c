// SPDX-License-Identifier: GPL-2.0
/*
 * Send flows. A port has one only while datagrams are queued for it, or a
 * record about it is owed or expected. The owner serialises all calls on an
 * engine, and none of them sleeps.
 */
#include <linux/slab.h>

#include "search.h"
#include "tx.h"

static int rdg_tx_flow_cmp(const void *port, const struct rb_node *node)
{
	return (int)*(const u32 *)port - rb_entry(node, struct rdg_tx_flow, by_port)->port;
}

static bool rdg_tx_flow_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct rdg_tx_flow, by_port)->port <
	       rb_entry(b, struct rdg_tx_flow, by_port)->port;
}

/**
 * rdg_tx_flow_find() - look up the flow to a port
 * @tx: the sending half
 * @port: the destination port
 *
 * Return: the flow, or NULL. Any call that changes @tx may free it.
 */
struct rdg_tx_flow *rdg_tx_flow_find(const struct rdg_tx *tx, u16 port)
{
	struct rb_node *node = rb_find(&(u32){ port }, &tx->flows, rdg_tx_flow_cmp);

	return rb_entry_safe(node, struct rdg_tx_flow, by_port);
}

/**
 * rdg_tx_flow_from() - find the next flow in a walk by port
 * @tx: the sending half
 * @port: the lowest port of interest, which may be beyond the last
 *
 * Return: the first flow whose port is at least @port, or NULL. Any call that
 *	changes @tx may free it.
 */
struct rdg_tx_flow *rdg_tx_flow_from(const struct rdg_tx *tx, u32 port)
{
	struct rb_node *node = rdg_rb_lower_bound(&port, &tx->flows, rdg_tx_flow_cmp);

	return rb_entry_safe(node, struct rdg_tx_flow, by_port);
}

/* Finds or makes a flow. The caller must go on to rdg_tx_flow_update(). */
struct rdg_tx_flow *rdg_tx_flow_get(struct rdg_tx *tx, u16 port)
{
	struct rdg_tx_flow *flow = rdg_tx_flow_find(tx, port);

	if (flow)
		return flow;
	flow = tx->spare ?: kmalloc(sizeof(*flow), GFP_ATOMIC | __GFP_NOWARN);
	if (!flow)
		return NULL;
	tx->spare = NULL;

	*flow = (struct rdg_tx_flow){ .port = port };
	INIT_LIST_HEAD(&flow->node);
	INIT_LIST_HEAD(&flow->queue);
	INIT_LIST_HEAD(&flow->transfers);
	INIT_LIST_HEAD(&flow->turn);
	rb_add(&flow->by_port, &tx->flows, rdg_tx_flow_less);
	tx->nr_flows++;
	return flow;
}

static void rdg_tx_flow_free(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	rb_erase(&flow->by_port, &tx->flows);
	tx->nr_flows--;
	if (tx->spare)
		kfree(flow);
	else
		tx->spare = flow;
}

/* The list that a flow belongs in, or NULL if it waits for acks or a transfer, or is done. */
static struct list_head *rdg_tx_flow_list(struct rdg_tx *tx, const struct rdg_tx_flow *flow)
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
	if (rdg_tx_flow_can_send(flow) || flow->resume || flow->abort)
		return &tx->active;
	return !flow->count && flow->last_seq > tx->acked ? &tx->settling : NULL;
}

/*
 * Moves a flow to the list that suits its state. This frees a flow that has
 * nothing left to send or wait for, so the caller must not use it again.
 */
void rdg_tx_flow_update(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	struct list_head *list = rdg_tx_flow_list(tx, flow);

	tx->backlog -= flow->counted;
	flow->counted = list == &tx->active ? flow->unsent : 0;
	tx->backlog += flow->counted;

	if (list != flow->list) {
		list_del_init(&flow->node);
		if (list)
			list_add_tail(&flow->node, list);
		flow->list = list;
		flow->deficit = 0;
	}
	if (!list && !flow->count)
		rdg_tx_flow_free(tx, flow);
}

/* The flow is no longer in the middle of a datagram, nor waiting to begin one. */
static void rdg_tx_flow_end_datagram(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	tx->interleaved -= flow->interleaved;
	flow->interleaved = false;
	flow->offset = 0;
	if (flow->mode == RDG_FLOW_QUEUED)
		flow->mode = RDG_FLOW_OPEN;
}

/* Moves @flow->next on, past a datagram that has been sent or is going away. */
void rdg_tx_flow_advance(struct rdg_tx *tx, struct rdg_tx_flow *flow)
{
	struct rdg_tx_entry *entry = flow->next;

	rdg_tx_flow_end_datagram(tx, flow);
	flow->unsent -= rdg_tx_entry_wire_len(entry);
	flow->next = list_is_last(&entry->in_flow, &flow->queue) ?
		     NULL : list_next_entry(entry, in_flow);
}

static void rdg_tx_entry_unwait(struct rdg_tx *tx, struct rdg_tx_entry *entry)
{
	list_del_init(&entry->unacked);
	tx->unacked_count--;
	tx->unacked_bytes -= entry->len;
}

/* Makes the datagrams from @id on unsent again; the peer holds no part of them. */
void rdg_tx_flow_take_back(struct rdg_tx *tx, struct rdg_tx_flow *flow, u64 id)
{
	struct list_head *at = flow->next ? &flow->next->in_flow : &flow->queue;

	for (at = at->prev; at != &flow->queue; at = at->prev) {
		struct rdg_tx_entry *entry = list_entry(at, struct rdg_tx_entry, in_flow);

		if (entry->id < id)
			break;
		rdg_tx_entry_unwait(tx, entry);
		flow->unsent += rdg_tx_entry_wire_len(entry);
		flow->next = entry;
		tx->owner->effort++;
	}
	rdg_tx_flow_end_datagram(tx, flow);
	flow->abort = false;
}

/* Hands a datagram back. The caller must go on to rdg_tx_flow_update(). */
void rdg_tx_flow_resolve(struct rdg_tx *tx, struct rdg_tx_entry *entry, enum rdg_verdict verdict)
{
	struct rdg_tx_flow *flow = entry->flow;

	if (rdg_tx_entry_awaits_ack(entry)) {
		rdg_tx_entry_unwait(tx, entry);
	} else if (entry == flow->next) {
		if (flow->offset)
			flow->abort = true;
		rdg_tx_flow_advance(tx, flow);
	} else {
		flow->unsent -= rdg_tx_entry_wire_len(entry);
	}
	if (unlikely(entry->transfer) && rdg_transfer_is_pending(entry->transfer))
		rdg_transfer_remove(tx, entry->transfer);
	if (entry == tx->bookmark)
		tx->bookmark = rdg_tx_entry_next(tx, entry);
	if (verdict == RDG_VERDICT_DELIVERED)
		flow->pause = 0;
	entry->exposed = rdg_tx_entry_is_exposed(entry);
	list_del(&entry->in_flow);
	list_del(&entry->order);
	flow->count--;
	tx->count--;
	tx->bytes -= entry->len;
	tx->owner->effort++;
	tx->owner->ops->resolve(tx->owner, entry, verdict);
}
