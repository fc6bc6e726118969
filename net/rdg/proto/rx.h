/* SPDX-License-Identifier: GPL-2.0 */
/* The receiving half of a connection: marks, latches and grants. */
#ifndef _RDG_PROTO_RX_H
#define _RDG_PROTO_RX_H

#include <linux/rbtree.h>

#include "credit.h"
#include "owner.h"
#include "rcvbuf.h"

/*
 * The most ports latched as unbound or busy before a new port causes a HALT. No
 * socket's buffer limits those latches, so a peer could otherwise make one per
 * port.
 */
#define RDG_MAX_LATCHES 4096

enum rdg_claim {
	RDG_CLAIM_NONE,
	RDG_CLAIM_WAITING,	/* its waiter is in line */
	RDG_CLAIM_GRANTED,	/* the peer has a grant, and owes a YIELD */
};

/**
 * struct rdg_rx_flow - what a connection knows about one local port
 * @by_port: in &rdg_rx.flows
 * @node: in the list of &struct rdg_rx that suits its state, or in none
 * @control: in &rdg_rx.control while it owes a REFUSE or a GRANT
 * @granted: for the owner, to list the flows that it has to pass to rdg_rx_collect()
 * @waiter: its claim on the socket's buffer
 * @sock: set by the owner: the socket that last had the port, which is charged
 *	for the flow's memory
 * @dgram: set by the owner: the datagram that is arriving, unless it is a duplicate
 * @mark: the last id delivered. This alone outlives the link.
 * @id: the id of the datagram that is arriving, or that was refused
 * @missing: how many bytes of it are still to come
 * @grant: the size for the GRANT
 * @period: the &rdg_rx.period of its latest progress
 * @bytes: the payload that came for it in that period
 * @port: the port
 * @latch: an &enum rdg_refusal: why all is discarded until RESUME
 * @claim: an &enum rdg_claim
 * @refuse_due: it owes a REFUSE
 * @grant_due: it owes a GRANT
 * @caught_up: on this link the peer has sent the datagram at @mark, or a later one
 */
struct rdg_rx_flow {
	struct rb_node by_port;
	struct list_head node;
	struct list_head control;
	struct list_head granted;
	struct rdg_rcvbuf_waiter waiter;
	void *sock;
	void *dgram;
	u64 mark;
	u64 id;
	u32 missing;
	u32 grant;
	u32 period;
	u32 bytes;
	u16 port;
	u8 latch;
	u8 claim;
	bool refuse_due;
	bool grant_due;
	bool caught_up;
};

/**
 * struct rdg_marks - the flows that hold nothing but a mark, oldest first
 * @unacked: those whose last datagram @ack_frame does not cover
 * @acked: those whose last datagram was acknowledged by @ack_frame
 * @old: those from an earlier link, whose datagrams the peer may yet send again
 * @obsolete: those that only wait to be freed
 * @ack_frame: what &rdg_credits.spent was after the frame with that ack
 *
 * A mark matters only while the peer could send its datagram again. That ends
 * when the floor passes it, but one stuck datagram holds the floor back for all
 * ports. It also ends once the peer has acted on a frame that acknowledges it.
 */
struct rdg_marks {
	struct list_head unacked;
	struct list_head acked;
	struct list_head old;
	struct list_head obsolete;
	u32 ack_frame;
};

/**
 * struct rdg_conduct - what the peer has done in this period of the hoarding check
 * @round: the most that a peer which takes turns sends to one port while another
 *	is waiting for its own
 * @records: the DATA and MORE records that it has sent
 * @lapped: it has sent more than @round to one port
 * @had_room: its latest frame had room to spare
 * @backlog: that frame had %RDG_FRAME_BACKLOG
 */
struct rdg_conduct {
	u32 round;
	u32 records;
	bool lapped;
	bool had_room;
	bool backlog;
};

/**
 * struct rdg_rx - the receiving half
 * @owner: who runs it
 * @flows: every flow, by port
 * @waiting: flows that wait for a grant
 * @holding: flows with a partial datagram or a grant, longest without progress first
 * @control: flows that owe a record
 * @marks: flows that hold only a mark
 * @conduct: evidence for rdg_rx_is_hoarding()
 * @floor: the peer's lowest unresolved id
 * @cookie: for the owner's deliver(): the cookie that the datagram carries
 * @cookie_use: an &enum rdg_cookie_use, which says whether there is one
 * @seen: DATA and MORE records seen on this link
 * @acked: the last ack sent
 * @latches: flows that count towards %RDG_MAX_LATCHES
 * @period: counts the calls of rdg_rx_is_hoarding()
 * @clear_port: the lowest port that @clearing has not reached
 * @clearing: rdg_rx_tidy() is reducing one flow after another to its mark
 * @halted: all is discarded until REWIND
 * @halt_due: a HALT is owed, after @clearing
 */
struct rdg_rx {
	struct rdg_engine_owner *owner;
	struct rb_root flows;
	struct list_head waiting;
	struct list_head holding;
	struct list_head control;
	struct rdg_marks marks;
	struct rdg_conduct conduct;
	u64 floor;
	u64 cookie;
	u8 cookie_use;
	u32 seen;
	u32 acked;
	u32 latches;
	u32 period;
	u32 clear_port;
	bool clearing;
	bool halted;
	bool halt_due;
};

/* rx_flow.c */
struct rdg_rx_flow *rdg_rx_flow_find(const struct rdg_rx *rx, u16 port);
struct rdg_rx_flow *rdg_rx_flow_create(struct rdg_rx *rx, u16 port);
void rdg_rx_flow_note_progress(struct rdg_rx *rx, struct rdg_rx_flow *flow, u32 bytes);
void rdg_rx_flow_update(struct rdg_rx *rx, struct rdg_rx_flow *flow);
void rdg_rx_flow_abandon(struct rdg_rx *rx, struct rdg_rx_flow *flow);
void rdg_rx_flow_unclaim(struct rdg_rx *rx, struct rdg_rx_flow *flow);
void rdg_rx_flows_clear(struct rdg_rx *rx);
void rdg_marks_note_frame(struct rdg_rx *rx, const struct rdg_credits *credits);
void rdg_marks_confirm(struct rdg_rx *rx, const struct rdg_credits *credits);
void rdg_marks_forget(struct rdg_rx *rx);
bool rdg_rx_tidy(struct rdg_rx *rx);

/* rx.c */
void rdg_rx_init(struct rdg_rx *rx, struct rdg_engine_owner *owner);
enum rdg_violation rdg_rx_input(struct rdg_rx *rx, const struct rdg_record *record,
				struct rdg_inframe *frame, u32 payload);
u32 rdg_rx_pack(struct rdg_rx *rx, struct rdg_outframe *frame, u32 frame_size);
void rdg_rx_collect(struct rdg_rx *rx, struct rdg_rx_flow *flow);
bool rdg_rx_is_hoarding(struct rdg_rx *rx);
void rdg_rx_stop(struct rdg_rx *rx);

/* Whether there are records that should not wait. */
static inline bool rdg_rx_due(const struct rdg_rx *rx)
{
	return (rx->halt_due && !rx->clearing) || !list_empty(&rx->control);
}

/* Whether records have arrived that no frame has acknowledged yet. */
static inline bool rdg_rx_owes_ack(const struct rdg_rx *rx)
{
	return rx->seen != rx->acked;
}

#endif /* _RDG_PROTO_RX_H */
