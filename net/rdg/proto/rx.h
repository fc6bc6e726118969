/* SPDX-License-Identifier: GPL-2.0 */
/* The receiving half of a connection: marks, latches and grants. */
#ifndef _RDG_PROTO_RX_H
#define _RDG_PROTO_RX_H

#include <linux/rbtree.h>

#include "gate.h"
#include "host.h"

/* Ports that a peer may keep latched without filling a socket's buffer. */
#define RDG_MAX_LATCHES 4096

enum rdg_claim {
	RDG_CLAIM_NONE,
	RDG_CLAIM_WAITING,	/* its ticket is in line */
	RDG_CLAIM_GRANTED,	/* the peer has a grant, and owes a YIELD */
};

/**
 * struct rdg_inlet - what a connection knows about one local port
 * @node: in &rdg_rx.inlets
 * @link: in &rdg_rx.waiting, in &rdg_rx.resting, or in neither
 * @control: in &rdg_rx.control while it owes a REFUSE or a GRANT
 * @ticket: its claim on the socket's buffer
 * @sink: the host's: the socket
 * @dgram: the host's: the datagram that is arriving, unless it is a duplicate
 * @mark: the last id delivered. This alone outlives the link.
 * @id: the id of the datagram that is arriving, or that was refused
 * @missing: how many bytes of it are still to come
 * @grant: the size for the GRANT
 * @port: the port
 * @latch: an &enum rdg_refusal: why all is discarded until RESUME
 * @claim: an &enum rdg_claim
 * @refuse_due: it owes a REFUSE
 * @grant_due: it owes a GRANT
 * @progress: something has happened since rdg_rx_is_hoarding()
 */
struct rdg_inlet {
	struct rb_node node;
	struct list_head link;
	struct list_head control;
	struct rdg_ticket ticket;
	void *sink;
	void *dgram;
	u64 mark;
	u64 id;
	u32 missing;
	u32 grant;
	u16 port;
	u8 latch;
	u8 claim;
	bool refuse_due;
	bool grant_due;
	bool progress;
};

/**
 * struct rdg_rx - the receiving half
 * @host: who runs it
 * @inlets: every inlet, by port
 * @waiting: inlets that wait for a grant
 * @resting: inlets that hold only a mark, least recently used first
 * @control: inlets that owe a record
 * @floor: the peer's lowest unresolved id
 * @seen: DATA and MORE records seen on this link
 * @acked: the last ack sent
 * @latches: inlets that count towards %RDG_MAX_LATCHES
 * @halted: all is discarded until REWIND
 * @halt_due: a HALT is owed
 */
struct rdg_rx {
	struct rdg_host *host;
	struct rb_root inlets;
	struct list_head waiting;
	struct list_head resting;
	struct list_head control;
	u64 floor;
	u32 seen;
	u32 acked;
	u32 latches;
	bool halted;
	bool halt_due;
};

/* inlet.c */
struct rdg_inlet *rdg_inlet_find(const struct rdg_rx *rx, u16 port);
struct rdg_inlet *rdg_inlet_create(struct rdg_rx *rx, u16 port);
void rdg_inlet_update(struct rdg_rx *rx, struct rdg_inlet *inlet);
void rdg_inlet_abandon(struct rdg_rx *rx, struct rdg_inlet *inlet);
void rdg_inlet_unclaim(struct rdg_rx *rx, struct rdg_inlet *inlet);
void rdg_inlets_clear(struct rdg_rx *rx);
void rdg_inlets_prune(struct rdg_rx *rx);

/* rx.c */
void rdg_rx_init(struct rdg_rx *rx, struct rdg_host *host);
enum rdg_violation rdg_rx_input(struct rdg_rx *rx, const struct rdg_record *record,
				struct rdg_inframe *frame, u32 payload);
u32 rdg_rx_pack(struct rdg_rx *rx, struct rdg_outframe *frame, u32 frame_size);
void rdg_rx_collect(struct rdg_rx *rx);
bool rdg_rx_is_hoarding(struct rdg_rx *rx);
void rdg_rx_stop(struct rdg_rx *rx);
void rdg_rx_forget(struct rdg_rx *rx);

/* Whether there are records that should not wait. */
static inline bool rdg_rx_due(const struct rdg_rx *rx)
{
	return rx->halt_due || !list_empty(&rx->control);
}

static inline bool rdg_rx_owes_ack(const struct rdg_rx *rx)
{
	return rx->seen != rx->acked;
}

#endif /* _RDG_PROTO_RX_H */
