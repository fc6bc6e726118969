// SPDX-License-Identifier: GPL-2.0
/* The state for one local port, which exists only while it matters. */
#include <linux/slab.h>

#include "rx.h"
#include "search.h"

static int rdg_inlet_cmp(const void *port, const struct rb_node *node)
{
	return (int)*(const u32 *)port - rb_entry(node, struct rdg_inlet, node)->port;
}

static bool rdg_inlet_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct rdg_inlet, node)->port <
	       rb_entry(b, struct rdg_inlet, node)->port;
}

struct rdg_inlet *rdg_inlet_find(const struct rdg_rx *rx, u16 port)
{
	struct rb_node *node = rb_find(&(u32){ port }, &rx->inlets, rdg_inlet_cmp);

	return node ? rb_entry(node, struct rdg_inlet, node) : NULL;
}

/* The caller must go on to rdg_inlet_update(). */
struct rdg_inlet *rdg_inlet_create(struct rdg_rx *rx, u16 port)
{
	struct rdg_inlet *inlet = kzalloc(sizeof(*inlet), GFP_ATOMIC | __GFP_NOWARN);

	if (!inlet)
		return NULL;
	inlet->port = port;
	inlet->period = rx->period;
	INIT_LIST_HEAD(&inlet->link);
	INIT_LIST_HEAD(&inlet->control);
	INIT_LIST_HEAD(&inlet->granted);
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

/* Gives up any grant, or place in line. */
void rdg_inlet_unclaim(struct rdg_rx *rx, struct rdg_inlet *inlet)
{
	if (inlet->claim)
		rx->host->ops->leave(rx->host, inlet);
	inlet->claim = RDG_CLAIM_NONE;
}

static void rdg_inlet_free(struct rdg_rx *rx, struct rdg_inlet *inlet)
{
	if (inlet->sink)
		rx->host->ops->release(rx->host, inlet);
	list_del(&inlet->link);
	rb_erase(&inlet->node, &rx->inlets);
	kfree(inlet);
}

/* Something has happened for the port, perhaps the arrival of so many @bytes. */
void rdg_inlet_note_progress(struct rdg_rx *rx, struct rdg_inlet *inlet, u32 bytes)
{
	if (inlet->period != rx->period)
		inlet->bytes = 0;
	inlet->period = rx->period;
	inlet->bytes += bytes;
	rx->conduct.lapped |= inlet->bytes > rx->conduct.round;
}

/* Notes an inlet's progress, and files it where it now belongs, which may be to free it. */
void rdg_inlet_update(struct rdg_rx *rx, struct rdg_inlet *inlet)
{
	bool owes = inlet->refuse_due || inlet->grant_due;

	rdg_inlet_note_progress(rx, inlet, 0);
	if (!owes)
		list_del_init(&inlet->control);
	else if (list_empty(&inlet->control))
		list_add_tail(&inlet->control, &rx->control);

	if (inlet->claim == RDG_CLAIM_WAITING)
		list_move_tail(&inlet->link, &rx->waiting);
	else if (!owes && (inlet->claim || inlet->dgram))
		list_move_tail(&inlet->link, &rx->holding);
	else if (owes || inlet->latch || inlet->missing)
		list_del_init(&inlet->link);
	else if (inlet->mark < rx->floor)
		rdg_inlet_free(rx, inlet);
	else if (inlet->caught_up)
		list_move_tail(&inlet->link, &rx->marks.unacked);
	else
		list_move_tail(&inlet->link, &rx->marks.old);
}

/* Has rdg_rx_tidy() reduce every inlet to its mark. */
void rdg_inlets_clear(struct rdg_rx *rx)
{
	rx->clearing = true;
	rx->clear_port = 0;
}

static void rdg_inlets_clear_one(struct rdg_rx *rx)
{
	struct rb_node *node = rdg_rb_lower_bound(&rx->clear_port, &rx->inlets, rdg_inlet_cmp);
	struct rdg_inlet *inlet;

	if (!node) {
		rx->clearing = false;
		return;
	}
	inlet = rb_entry(node, struct rdg_inlet, node);
	rx->clear_port = inlet->port + 1;

	rdg_inlet_abandon(rx, inlet);
	rdg_inlet_unclaim(rx, inlet);
	if (inlet->latch && inlet->latch != RDG_REFUSE_FULL)
		rx->latches--;
	inlet->latch = RDG_REFUSE_NONE;
	inlet->refuse_due = false;
	inlet->grant_due = false;
	inlet->caught_up = false;
	rdg_inlet_update(rx, inlet);
}

/* A frame has been sent. If it acknowledges everything, it may be the one to wait for. */
void rdg_marks_note_frame(struct rdg_rx *rx, const struct rdg_credits *credits)
{
	struct rdg_marks *marks = &rx->marks;

	if (!list_empty(&marks->acked) || rdg_rx_owes_ack(rx))
		return;
	list_splice_init(&marks->unacked, &marks->acked);
	marks->ack_frame = credits->spent;
}

/* Credits have come back, perhaps for that frame. */
void rdg_marks_confirm(struct rdg_rx *rx, const struct rdg_credits *credits)
{
	if (rdg_credits_confirm(credits, rx->marks.ack_frame))
		list_splice_tail_init(&rx->marks.acked, &rx->marks.obsolete);
}

/* The peer's ids start afresh. No link is up, so every mark is an old one. */
void rdg_marks_forget(struct rdg_rx *rx)
{
	list_splice_tail_init(&rx->marks.old, &rx->marks.obsolete);
	rx->floor = 1;
}

/* Frees the first of @marks if it is below @floor. */
static bool rdg_marks_prune(struct rdg_rx *rx, struct list_head *marks, u64 floor)
{
	struct rdg_inlet *inlet = list_first_entry_or_null(marks, struct rdg_inlet, link);

	if (!inlet || inlet->mark >= floor)
		return false;
	rdg_inlet_free(rx, inlet);
	return true;
}

/* Takes one step of the work that grows with the ports, or returns false if there is none. */
bool rdg_rx_tidy(struct rdg_rx *rx)
{
	struct rdg_marks *marks = &rx->marks;

	if (rdg_marks_prune(rx, &marks->obsolete, U64_MAX))
		return true;
	/* Before a HALT, the REFUSEs that are owed must go out; see rdg_rx_halt(). */
	if (rx->clearing && (!rx->halt_due || list_empty(&rx->control))) {
		rdg_inlets_clear_one(rx);
		return true;
	}
	return rdg_marks_prune(rx, &marks->acked, rx->floor) ||
	       rdg_marks_prune(rx, &marks->unacked, rx->floor) ||
	       rdg_marks_prune(rx, &marks->old, rx->floor);
}
