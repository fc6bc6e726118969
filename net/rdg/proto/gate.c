// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "export.h"
#include "gate.h"

void rdg_gate_init(struct rdg_gate *gate, u32 limit)
{
	INIT_LIST_HEAD(&gate->waiters);
	gate->limit = limit;
	gate->used = 0;
}

RDG_EXPORT_FOR_KUNIT(rdg_gate_init);

static u32 rdg_gate_room(const struct rdg_gate *gate)
{
	return gate->limit - min(gate->limit, gate->used);
}

/* A datagram that is larger than the buffer fits when it is alone. */
static bool rdg_gate_fits(const struct rdg_gate *gate, u32 cost)
{
	return !gate->used || cost <= rdg_gate_room(gate);
}

static void rdg_ticket_grant(struct rdg_ticket *ticket, u32 grant)
{
	list_del_init(&ticket->node);
	WRITE_ONCE(ticket->grant, grant);
	ticket->wake(ticket->owner);
}

/*
 * Granting at a quarter free leaves the reader three quarters to work on during
 * the round trip. Nobody is offered more than half, so that a peer which dies
 * holding a grant does not shut out the others until its link drops.
 */
static void rdg_gate_serve(struct rdg_gate *gate)
{
	while (!list_empty(&gate->waiters)) {
		struct rdg_ticket *ticket;
		u32 share = gate->limit / 4;

		ticket = list_first_entry(&gate->waiters, struct rdg_ticket, node);
		if (!rdg_gate_fits(gate, max(ticket->need, share)))
			return;
		if (list_is_singular(&gate->waiters))
			share = min(rdg_gate_room(gate), gate->limit / 2);
		ticket->credit = max(ticket->need, share);
		gate->used += ticket->credit;
		rdg_ticket_grant(ticket, ticket->credit);
	}
}

/* Reserves @cost, until rdg_gate_release(). Nobody passes a waiter. */
bool rdg_gate_admit(struct rdg_gate *gate, struct rdg_ticket *ticket, u32 cost)
{
	/* Credit beyond the limit is for one large datagram, not many small. */
	if (ticket->credit >= cost &&
	    (gate->used <= gate->limit || gate->used == ticket->credit)) {
		ticket->credit -= cost;
		return true;
	}
	if (!list_empty(&gate->waiters) || !rdg_gate_fits(gate, cost))
		return false;
	gate->used += cost;
	return true;
}

RDG_EXPORT_FOR_KUNIT(rdg_gate_admit);

static void rdg_gate_forget(struct rdg_gate *gate, struct rdg_ticket *ticket)
{
	list_del_init(&ticket->node);
	gate->used -= ticket->credit;
	ticket->credit = 0;
	WRITE_ONCE(ticket->grant, 0);
}

/* Gives back any credit and goes to the end of the line. */
void rdg_gate_wait(struct rdg_gate *gate, struct rdg_ticket *ticket, u32 cost)
{
	rdg_gate_forget(gate, ticket);
	ticket->need = cost;
	list_add_tail(&ticket->node, &gate->waiters);
	rdg_gate_serve(gate);
}

RDG_EXPORT_FOR_KUNIT(rdg_gate_wait);

/* Gives back any credit and place in the line. */
void rdg_gate_leave(struct rdg_gate *gate, struct rdg_ticket *ticket)
{
	rdg_gate_forget(gate, ticket);
	rdg_gate_serve(gate);
}

RDG_EXPORT_FOR_KUNIT(rdg_gate_leave);

void rdg_gate_release(struct rdg_gate *gate, u32 cost)
{
	gate->used -= cost;
	rdg_gate_serve(gate);
}

RDG_EXPORT_FOR_KUNIT(rdg_gate_release);

/* Lets the waiters go. Afterwards only leaving and releasing are allowed. */
void rdg_gate_close(struct rdg_gate *gate)
{
	struct rdg_ticket *ticket, *next;

	list_for_each_entry_safe(ticket, next, &gate->waiters, node)
		rdg_ticket_grant(ticket, RDG_GRANT_OPEN);
}

RDG_EXPORT_FOR_KUNIT(rdg_gate_close);
