// SPDX-License-Identifier: GPL-2.0
/*
 * Sharing a receive buffer among connections. The caller serialises all calls
 * on one buffer, and none of them sleeps. A call that serves the line runs the
 * wake() of each waiter that gets a grant.
 */
#include <linux/minmax.h>

#include "rcvbuf.h"

/*
 * The most waiters served in one call. The owner of each calls
 * rdg_rcvbuf_serve() when it collects the grant, so the rest of the line
 * follows.
 */
#define RDG_GRANT_BATCH 16

/**
 * rdg_rcvbuf_init() - set up an empty receive buffer
 * @rcvbuf: the buffer
 * @limit: its size, in the units of rdg_cost()
 */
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

/**
 * rdg_rcvbuf_serve() - grant room to the first waiters, as far as there is any
 * @rcvbuf: the buffer
 *
 * One call serves at most %RDG_GRANT_BATCH waiters, so the owner of a waiter
 * must call this again when it collects a grant.
 */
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
 * Whether a datagram without a grant may go ahead of the waiters.
 *
 * While the reader keeps up, the waiters wait only for other grants to come
 * back, and the line would never clear if every newcomer had to join it. To
 * keep the first waiter from starving, a datagram may pass only if datagrams
 * then fill at most a quarter of the buffer, and that waiter fits in the rest.
 */
static bool rdg_rcvbuf_may_pass(const struct rdg_rcvbuf *rcvbuf, u32 cost)
{
	u32 quarter = rcvbuf->limit / 4;

	return !rcvbuf->nr_waiters || (rdg_rcvbuf_filled(rcvbuf) + cost <= quarter &&
				     rdg_rcvbuf_first(rcvbuf)->need <= rcvbuf->limit - quarter);
}

/**
 * rdg_rcvbuf_admit() - reserve room for a datagram
 * @rcvbuf: a buffer that is not closed
 * @waiter: the sending connection's claim, whose credit is used if it suffices
 * @cost: rdg_cost() of the datagram
 *
 * Return: true if @cost is reserved, until rdg_rcvbuf_release(). Otherwise
 *	nothing has changed, and the caller may use rdg_rcvbuf_wait().
 */
bool rdg_rcvbuf_admit(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter, u32 cost)
{
	/*
	 * A grant exceeds the limit only to let one large datagram into an empty
	 * buffer. The peer must not use it to overfill the buffer with small ones.
	 */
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

/**
 * rdg_rcvbuf_wait() - put a waiter at the end of the line, and serve the line
 * @rcvbuf: a buffer that is not closed
 * @waiter: the waiter, which first gives up any credit or place that it has
 * @cost: rdg_cost() of the datagram that it waits to send
 *
 * The waiter may be granted room, and woken, before this returns.
 */
void rdg_rcvbuf_wait(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter, u32 cost)
{
	rdg_rcvbuf_forget(rcvbuf, waiter);
	waiter->need = cost;
	list_add_tail(&waiter->node, &rcvbuf->waiters);
	rcvbuf->nr_waiters++;
	rcvbuf->nr_claims++;
	rdg_rcvbuf_serve(rcvbuf);
}

/**
 * rdg_rcvbuf_leave() - give up a waiter's credit or place, and serve the line
 * @rcvbuf: the buffer
 * @waiter: the waiter, which need not have a claim. It is not woken afterwards.
 */
void rdg_rcvbuf_leave(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter)
{
	rdg_rcvbuf_forget(rcvbuf, waiter);
	rdg_rcvbuf_serve(rcvbuf);
}

/**
 * rdg_rcvbuf_release() - give back a datagram's room, and serve the line
 * @rcvbuf: the buffer
 * @cost: what rdg_rcvbuf_admit() reserved for the datagram
 */
void rdg_rcvbuf_release(struct rdg_rcvbuf *rcvbuf, u32 cost)
{
	rcvbuf->used -= cost;
	rdg_rcvbuf_serve(rcvbuf);
}

/**
 * rdg_rcvbuf_close() - let the waiters go, because the socket has gone
 * @rcvbuf: the buffer
 *
 * Each waiter is granted %RDG_GRANT_OPEN, now or by a later rdg_rcvbuf_serve().
 * The caller must not admit a datagram or add a waiter afterwards.
 */
void rdg_rcvbuf_close(struct rdg_rcvbuf *rcvbuf)
{
	rcvbuf->closed = true;
	rdg_rcvbuf_serve(rcvbuf);
}
