// SPDX-License-Identifier: GPL-2.0
/* The state for one local port, which exists only while it matters. */
#include <linux/slab.h>

#include "rx.h"

static int rdg_inlet_cmp(const void *port, const struct rb_node *node)
{
	return *(const u16 *)port - rb_entry(node, struct rdg_inlet, node)->port;
}

static bool rdg_inlet_less(struct rb_node *a, const struct rb_node *b)
{
	return rdg_inlet_cmp(&rb_entry(a, struct rdg_inlet, node)->port, b) < 0;
}

struct rdg_inlet *rdg_inlet_find(const struct rdg_rx *rx, u16 port)
{
	struct rb_node *node = rb_find(&port, &rx->inlets, rdg_inlet_cmp);

	return node ? rb_entry(node, struct rdg_inlet, node) : NULL;
}

/* The caller must go on to rdg_inlet_update(). */
struct rdg_inlet *rdg_inlet_create(struct rdg_rx *rx, u16 port)
{
	struct rdg_inlet *inlet = kzalloc(sizeof(*inlet), GFP_ATOMIC | __GFP_NOWARN);

	if (!inlet)
		return NULL;
	inlet->port = port;
	INIT_LIST_HEAD(&inlet->link);
	INIT_LIST_HEAD(&inlet->control);
	INIT_LIST_HEAD(&inlet->ticket.node);
	inlet->ticket.wake = rx->host->ops->wake;
	inlet->ticket.owner = rx->host;
	rb_add(&inlet->node, &rx->inlets, rdg_inlet_less);
	return inlet;
}

/* Drops the part of a datagram that has arrived. */
void rdg_inlet_abandon(struct rdg_rx *rx, struct rdg_inlet *inlet)
{
	if (inlet->dgram)
		rx->host->ops->discard(rx->host, inlet);
	inlet->missing = 0;
}

/* Lets go of the socket, and of any grant or place in line there. */
void rdg_inlet_unclaim(struct rdg_rx *rx, struct rdg_inlet *inlet)
{
	if (inlet->sink)
		rx->host->ops->leave(rx->host, inlet);
	inlet->claim = RDG_CLAIM_NONE;
}

/* Files an inlet where its state now belongs, which may be to free it. */
void rdg_inlet_update(struct rdg_rx *rx, struct rdg_inlet *inlet)
{
	bool owes = inlet->refuse_due || inlet->grant_due;

	if (!owes)
		list_del_init(&inlet->control);
	else if (list_empty(&inlet->control))
		list_add_tail(&inlet->control, &rx->control);

	if (inlet->claim == RDG_CLAIM_WAITING) {
		list_move_tail(&inlet->link, &rx->waiting);
	} else if (owes || inlet->claim || inlet->latch || inlet->missing) {
		list_del_init(&inlet->link);
	} else if (inlet->mark >= rx->floor) {
		list_move_tail(&inlet->link, &rx->resting);
	} else {
		rdg_inlet_unclaim(rx, inlet);
		list_del(&inlet->link);
		rb_erase(&inlet->node, &rx->inlets);
		kfree(inlet);
	}
}

/* Leaves only the marks. */
void rdg_inlets_clear(struct rdg_rx *rx)
{
	struct rb_node *node, *next;

	for (node = rb_first(&rx->inlets); node; node = next) {
		struct rdg_inlet *inlet = rb_entry(node, struct rdg_inlet, node);

		next = rb_next(node);
		rdg_inlet_abandon(rx, inlet);
		rdg_inlet_unclaim(rx, inlet);
		inlet->latch = RDG_REFUSE_NONE;
		inlet->refuse_due = false;
		inlet->grant_due = false;
		rdg_inlet_update(rx, inlet);
	}
	rx->latches = 0;
}

/* Forgets marks that the floor has passed; nothing below it is sent again. */
void rdg_inlets_prune(struct rdg_rx *rx)
{
	struct rdg_inlet *inlet, *next;

	list_for_each_entry_safe(inlet, next, &rx->resting, link) {
		if (inlet->mark >= rx->floor)
			break;
		rdg_inlet_update(rx, inlet);
	}
}
