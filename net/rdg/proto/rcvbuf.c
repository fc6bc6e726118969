// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "rcvbuf.h"

/* Waiters served in one call. Each serves more when it collects its grant. */
#define RDG_GRANT_BATCH 16

void rdg_rcvbuf_init(struct rdg_rcvbuf *rcvbuf, u32 limit)
{
	*rcvbuf = (struct rdg_rcvbuf){ .limit = limit };
	INIT_LIST_HEAD(&rcvbuf->waiters);
}

static u32 rdg_rcvbuf_room(const struct rdg_rcvbuf *rcvbuf)
{
	return rcvbuf->limit - min(rcvbuf->limit, rcvbuf->used);
}

/* A datagram that is larger than the buffer fits when it is alone. */
static bool rdg_rcvbuf_fits(const struct rdg_rcvbuf *rcvbuf, u32 cost)
{
	return !rcvbuf->used || cost <= rdg_rcvbuf_room(rcvbuf);
}

static struct rdg_rcvbuf_waiter *rdg_rcvbuf_first(const struct rdg_rcvbuf *rcvbuf)
{
	return list_first_entry(&rcvbuf->waiters, struct rdg_rcvbuf_waiter, node);
}

/*
 * Returns what to grant the first waiter, or 0 if it must go on waiting.
 *
 * Granting at a quarter free leaves the reader three quarters to work on during
 * the round trip. The room is divided among all who claim it, so an empty buffer
 * serves the whole line at once. Nobody is offered more than half, so that a peer
 * which dies holding a grant does not shut out the others until its link drops.
 */
static u32 rdg_rcvbuf_offer(const struct rdg_rcvbuf *rcvbuf)
{
	u32 share = min(rdg_rcvbuf_room(rcvbuf) / rcvbuf->nr_claims, rcvbuf->limit / 2);
	u32 need = rdg_rcvbuf_first(rcvbuf)->need;

	return rdg_rcvbuf_fits(rcvbuf, max(need, rcvbuf->limit / 4)) ? max(need, share) : 0;
}

/* Grants room to the first few waiters, as far as there is any. */
void rdg_rcvbuf_serve(struct rdg_rcvbuf *rcvbuf)
{
	u32 i;

	for (i = 0; i < RDG_GRANT_BATCH && rcvbuf->nr_waiters; i++) {
		struct rdg_rcvbuf_waiter *waiter = rdg_rcvbuf_first(rcvbuf);

		if (!rcvbuf->closed) {
			waiter->credit = rdg_rcvbuf_offer(rcvbuf);
			if (!waiter->credit)
				return;
			rcvbuf->credit += waiter->credit;
			rcvbuf->used += waiter->credit;
		}
		list_del_init(&waiter->node);
		rcvbuf->nr_waiters--;
		WRITE_ONCE(waiter->grant, waiter->credit ?: RDG_GRANT_OPEN);
		waiter->wake(waiter);
	}
}

/*
 * While the reader keeps up, the line waits only for credit to come back. If
 * every newcomer had to join it then, it would never clear. Those who pass it
 * fill a quarter of the buffer at most, and the first waiter must fit in the rest.
 */
static bool rdg_rcvbuf_may_pass(const struct rdg_rcvbuf *rcvbuf, u32 cost)
{
	u32 quarter = rcvbuf->limit / 4;

	return !rcvbuf->nr_waiters || (rdg_rcvbuf_filled(rcvbuf) + cost <= quarter &&
				     rdg_rcvbuf_first(rcvbuf)->need <= rcvbuf->limit - quarter);
}

/* Reserves @cost, until rdg_rcvbuf_release(). */
bool rdg_rcvbuf_admit(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter, u32 cost)
{
	/* Credit beyond the limit is for one large datagram, not many small. */
	if (waiter->credit >= cost &&
	    (rcvbuf->used <= rcvbuf->limit || rcvbuf->used == waiter->credit)) {
		waiter->credit -= cost;
		rcvbuf->credit -= cost;
		return true;
	}
	if (!rdg_rcvbuf_may_pass(rcvbuf, cost) || !rdg_rcvbuf_fits(rcvbuf, cost))
		return false;
	rcvbuf->used += cost;
	return true;
}

static void rdg_rcvbuf_forget(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter)
{
	if (!waiter->need)
		return;
	if (!waiter->grant) {
		list_del_init(&waiter->node);
		rcvbuf->nr_waiters--;
	}
	rcvbuf->nr_claims--;
	rcvbuf->credit -= waiter->credit;
	rcvbuf->used -= waiter->credit;
	waiter->credit = 0;
	waiter->need = 0;
	WRITE_ONCE(waiter->grant, 0);
}

/* Gives back any credit and goes to the end of the line. */
void rdg_rcvbuf_wait(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter, u32 cost)
{
	rdg_rcvbuf_forget(rcvbuf, waiter);
	waiter->need = cost;
	list_add_tail(&waiter->node, &rcvbuf->waiters);
	rcvbuf->nr_waiters++;
	rcvbuf->nr_claims++;
	rdg_rcvbuf_serve(rcvbuf);
}

/* Gives back any credit and place in the line. */
void rdg_rcvbuf_leave(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter)
{
	rdg_rcvbuf_forget(rcvbuf, waiter);
	rdg_rcvbuf_serve(rcvbuf);
}

void rdg_rcvbuf_release(struct rdg_rcvbuf *rcvbuf, u32 cost)
{
	rcvbuf->used -= cost;
	rdg_rcvbuf_serve(rcvbuf);
}

/* Lets the waiters go. Afterwards nobody may be admitted, or begin to wait. */
void rdg_rcvbuf_close(struct rdg_rcvbuf *rcvbuf)
{
	rcvbuf->closed = true;
	rdg_rcvbuf_serve(rcvbuf);
}
