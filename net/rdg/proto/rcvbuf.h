/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Admission to one socket's receive buffer, which any number of connections
 * share. The caller serialises all calls on a receive buffer.
 */
#ifndef _RDG_PROTO_RCVBUF_H
#define _RDG_PROTO_RCVBUF_H

#include <linux/limits.h>
#include <linux/list.h>
#include <uapi/linux/rdg.h>

/* The grant of a closed socket: the peer may send freely, and finds the port unbound. */
#define RDG_GRANT_OPEN U32_MAX

/* The room that a datagram of @len bytes takes in a send or receive buffer. */
static inline u32 rdg_cost(u32 len)
{
	return len + RDG_DATAGRAM_OVERHEAD;
}

/**
 * struct rdg_rcvbuf_waiter - one connection's claim on a receive buffer
 * @node: its place among the waiters
 * @need: the cost of the datagram that it waited for; 0 while it has no claim
 * @credit: what is reserved for it and not yet used
 * @grant: 0 while it waits, then what it was granted. The holder may read this
 *	without the receive buffer's lock.
 * @wake: called once @grant is set, under the receive buffer's lock and possibly
 *	under the lock of any connection
 * @owner: for @wake
 */
struct rdg_rcvbuf_waiter {
	struct list_head node;
	u32 need;
	u32 credit;
	u32 grant;
	void (*wake)(struct rdg_rcvbuf_waiter *waiter);
	void *owner;
};

/**
 * struct rdg_rcvbuf - a receive buffer's accounts
 * @waiters: the line of those that wait for a grant, oldest first
 * @limit: the buffer's size, which its socket may change
 * @used: the cost of datagrams queued and arriving, and all credit
 * @credit: the sum of the waiters' credit
 * @nr_waiters: the length of that line
 * @nr_claims: the waiters in line, plus those that hold a grant
 * @closed: the socket has gone
 */
struct rdg_rcvbuf {
	struct list_head waiters;
	u32 limit;
	u32 used;
	u32 credit;
	u32 nr_waiters;
	u32 nr_claims;
	bool closed;
};

void rdg_rcvbuf_init(struct rdg_rcvbuf *rcvbuf, u32 limit);
bool rdg_rcvbuf_admit(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter, u32 cost);
void rdg_rcvbuf_wait(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter, u32 cost);
void rdg_rcvbuf_leave(struct rdg_rcvbuf *rcvbuf, struct rdg_rcvbuf_waiter *waiter);
void rdg_rcvbuf_release(struct rdg_rcvbuf *rcvbuf, u32 cost);
void rdg_rcvbuf_serve(struct rdg_rcvbuf *rcvbuf);
void rdg_rcvbuf_close(struct rdg_rcvbuf *rcvbuf);

/* The cost of the datagrams that are queued or arriving. */
static inline u32 rdg_rcvbuf_filled(const struct rdg_rcvbuf *rcvbuf)
{
	return rcvbuf->used - rcvbuf->credit;
}

#endif /* _RDG_PROTO_RCVBUF_H */
