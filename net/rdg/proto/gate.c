// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "gate.h"

/* Waiters served in one call. Each serves more when it collects its grant. */
#define RDG_GRANT_BATCH 16

void rdg_gate_init(struct rdg_gate *gate, u32 limit)
{
	*gate = (struct rdg_gate){ .limit = limit };
	INIT_LIST_HEAD(&gate->waiters);
}

static u32 rdg_gate_room(const struct rdg_gate *gate)
{
	return gate->limit - min(gate->limit, gate->used);
}

/* A datagram that is larger than the buffer fits when it is alone. */
static bool rdg_gate_fits(const struct rdg_gate *gate, u32 cost)
{
	return !gate->used || cost <= rdg_gate_room(gate);
}

static struct rdg_ticket *rdg_gate_first(const struct rdg_gate *gate)
{
	return list_first_entry(&gate->waiters, struct rdg_ticket, node);
}

/*
 * Returns what to grant the first waiter, or 0 if it must go on waiting.
 *
 * Granting at a quarter free leaves the reader three quarters to work on during
 * the round trip. The room is divided among all who claim it, so an empty buffer
 * serves the whole line at once. Nobody is offered more than half, so that a peer
 * which dies holding a grant does not shut out the others until its link drops.
 */
static u32 rdg_gate_offer(const struct rdg_gate *gate)
{
	u32 share = min(rdg_gate_room(gate) / gate->nr_claims, gate->limit / 2);
	u32 need = rdg_gate_first(gate)->need;

	return rdg_gate_fits(gate, max(need, gate->limit / 4)) ? max(need, share) : 0;
}

/* Grants room to the first few waiters, as far as there is any. */
void rdg_gate_serve(struct rdg_gate *gate)
{
	u32 i;

	for (i = 0; i < RDG_GRANT_BATCH && gate->nr_waiters; i++) {
		struct rdg_ticket *ticket = rdg_gate_first(gate);

		if (!gate->closed) {
			ticket->credit = rdg_gate_offer(gate);
			if (!ticket->credit)
				return;
			gate->credit += ticket->credit;
			gate->used += ticket->credit;
		}
		list_del_init(&ticket->node);
		gate->nr_waiters--;
		WRITE_ONCE(ticket->grant, ticket->credit ?: RDG_GRANT_OPEN);
		ticket->wake(ticket);
	}
}

/*
 * While the reader keeps up, the line waits only for credit to come back. If
 * every newcomer had to join it then, it would never clear. Those who pass it
 * fill a quarter of the buffer at most, and the first waiter must fit in the rest.
 */
static bool rdg_gate_may_pass(const struct rdg_gate *gate, u32 cost)
{
	u32 quarter = gate->limit / 4;

	return !gate->nr_waiters || (rdg_gate_filled(gate) + cost <= quarter &&
				     rdg_gate_first(gate)->need <= gate->limit - quarter);
}

/* Reserves @cost, until rdg_gate_release(). */
bool rdg_gate_admit(struct rdg_gate *gate, struct rdg_ticket *ticket, u32 cost)
{
	/* Credit beyond the limit is for one large datagram, not many small. */
	if (ticket->credit >= cost &&
	    (gate->used <= gate->limit || gate->used == ticket->credit)) {
		ticket->credit -= cost;
		gate->credit -= cost;
		return true;
	}
	if (!rdg_gate_may_pass(gate, cost) || !rdg_gate_fits(gate, cost))
		return false;
	gate->used += cost;
	return true;
}

static void rdg_gate_forget(struct rdg_gate *gate, struct rdg_ticket *ticket)
{
	if (!ticket->need)
		return;
	if (!ticket->grant) {
		list_del_init(&ticket->node);
		gate->nr_waiters--;
	}
	gate->nr_claims--;
	gate->credit -= ticket->credit;
	gate->used -= ticket->credit;
	ticket->credit = 0;
	ticket->need = 0;
	WRITE_ONCE(ticket->grant, 0);
}

/* Gives back any credit and goes to the end of the line. */
void rdg_gate_wait(struct rdg_gate *gate, struct rdg_ticket *ticket, u32 cost)
{
	rdg_gate_forget(gate, ticket);
	ticket->need = cost;
	list_add_tail(&ticket->node, &gate->waiters);
	gate->nr_waiters++;
	gate->nr_claims++;
	rdg_gate_serve(gate);
}

/* Gives back any credit and place in the line. */
void rdg_gate_leave(struct rdg_gate *gate, struct rdg_ticket *ticket)
{
	rdg_gate_forget(gate, ticket);
	rdg_gate_serve(gate);
}

void rdg_gate_release(struct rdg_gate *gate, u32 cost)
{
	gate->used -= cost;
	rdg_gate_serve(gate);
}

/* Lets the waiters go. Afterwards nobody may be admitted, or begin to wait. */
void rdg_gate_close(struct rdg_gate *gate)
{
	gate->closed = true;
	rdg_gate_serve(gate);
}
