/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Admission to one socket's receive buffer, which any number of connections
 * share. The caller serialises all calls on a gate.
 */
#ifndef _RDG_PROTO_GATE_H
#define _RDG_PROTO_GATE_H

#include <linux/limits.h>
#include <linux/list.h>
#include <linux/types.h>
#include <uapi/linux/rdg.h>

/* The socket has gone, so there is nothing left to wait for. */
#define RDG_GRANT_OPEN U32_MAX

/* What both ends charge for a datagram. */
static inline u32 rdg_cost(u32 len)
{
	return len + RDG_DATAGRAM_OVERHEAD;
}

/**
 * struct rdg_ticket - one connection's claim on a gate
 * @node: its place among the waiters
 * @need: the cost of the datagram that it waited for; 0 while it has no claim
 * @credit: what is reserved for it and not yet used
 * @grant: 0 while it waits, then what it was granted. The holder may read this
 *	without the gate's lock.
 * @wake: called once @grant is set, under the gate's lock and possibly under
 *	another connection's
 * @owner: for @wake
 */
struct rdg_ticket {
	struct list_head node;
	u32 need;
	u32 credit;
	u32 grant;
	void (*wake)(struct rdg_ticket *ticket);
	void *owner;
};

/**
 * struct rdg_gate - a receive buffer's accounts
 * @waiters: tickets, first come first
 * @limit: the buffer's size, which the owner may change
 * @used: the cost of datagrams queued and arriving, and all credit
 * @credit: the sum of the tickets' credit
 * @nr_waiters: tickets in @waiters
 * @nr_claims: those, and the tickets that hold a grant
 * @closed: the socket has gone
 */
struct rdg_gate {
	struct list_head waiters;
	u32 limit;
	u32 used;
	u32 credit;
	u32 nr_waiters;
	u32 nr_claims;
	bool closed;
};

void rdg_gate_init(struct rdg_gate *gate, u32 limit);
bool rdg_gate_admit(struct rdg_gate *gate, struct rdg_ticket *ticket, u32 cost);
void rdg_gate_wait(struct rdg_gate *gate, struct rdg_ticket *ticket, u32 cost);
void rdg_gate_leave(struct rdg_gate *gate, struct rdg_ticket *ticket);
void rdg_gate_release(struct rdg_gate *gate, u32 cost);
void rdg_gate_serve(struct rdg_gate *gate);
void rdg_gate_close(struct rdg_gate *gate);

/* The cost of the datagrams that are queued or arriving. */
static inline u32 rdg_gate_filled(const struct rdg_gate *gate)
{
	return gate->used - gate->credit;
}

#endif /* _RDG_PROTO_GATE_H */
