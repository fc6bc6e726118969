/* SPDX-License-Identifier: GPL-2.0 */
/* The sending half of a connection: datagrams from acceptance to verdict. */
#ifndef _RDG_PROTO_TX_H
#define _RDG_PROTO_TX_H

#include <linux/list.h>
#include <linux/rbtree.h>
#include <uapi/linux/rdg.h>

#include "transfer.h"

/*
 * The most datagrams longer than a frame that are sent side by side without a
 * grant. Each holds room in its socket until it is whole, so with no limit a
 * crowd of flows would reserve much and deliver nothing for a long time.
 */
#define RDG_MAX_INTERLEAVED 64

/**
 * struct rdg_tx_entry - an unresolved datagram, embedded in the owner's own
 * @order: in &rdg_tx.order
 * @in_flow: in &rdg_tx_flow.queue
 * @unacked: in &rdg_tx.unacked, once its last byte has gone on this link
 * @flow: its flow
 * @transfer: its cookie and what goes with that, or NULL; set by the owner
 * @id: its id
 * @horizon: &rdg_tx.next_id when its latest DATA record was sent; 0 before the first
 * @seq: &rdg_tx.sent after its last record, so an ack of that many covers it
 * @len: its length; set by the owner
 * @sent: the most bytes of it that were ever sent
 * @port: its destination; set by the owner
 * @sport: its source; set by the owner
 * @exposed: it may have been delivered; set when it is resolved
 * @urgent: the peer should acknowledge it at once; set by the owner
 */
struct rdg_tx_entry {
	struct list_head order;
	struct list_head in_flow;
	struct list_head unacked;
	struct rdg_tx_flow *flow;
	struct rdg_transfer *transfer;
	u64 id;
	u64 horizon;
	u32 seq;
	u32 len;
	u32 sent;
	u16 port;
	u16 sport;
	bool exposed;
	bool urgent;
};

enum rdg_tx_flow_mode {
	RDG_FLOW_OPEN,		/* sends freely */
	RDG_FLOW_PARKED,	/* waits for a GRANT */
	RDG_FLOW_METERED,	/* sends what was granted, then YIELD */
	RDG_FLOW_DELAYED,	/* waits for rdg_tx_retry() */
	RDG_FLOW_QUEUED,	/* waits to be one of RDG_MAX_INTERLEAVED */
	RDG_FLOW_FAILING,	/* waits for rdg_tx_tidy() to fail its datagrams */
};

/* What rdg_tx_tidy() is doing to one flow after another. */
enum rdg_sweep {
	RDG_SWEEP_NONE,
	RDG_SWEEP_REWIND,	/* making it send again from its first datagram */
	RDG_SWEEP_RESET,	/* failing what may have arrived */
	RDG_SWEEP_EXPIRE,	/* failing everything */
};

/**
 * struct rdg_tx_flow - the datagrams for one port
 * @by_port: in &rdg_tx.flows
 * @node: in one of the lists of &struct rdg_tx, or in none
 * @list: that list, with &rdg_tx.delayed standing for &rdg_tx.retrying too
 * @queue: its datagrams in id order: first those sent, then from @next the rest
 * @next: the datagram to send next, or NULL
 * @transfers: its pending transfers, in id order
 * @cutting: the first of them that is not yet all in chunks, or NULL
 * @turn: in &rdg_initiator.flows, while that one may be cut
 * @unsent: the wire bytes from @next on
 * @counted: its share of &rdg_tx.backlog
 * @last_seq: &rdg_tx.sent after its latest record. Until that is acknowledged or
 *	refused a REFUSE may come, so the flow stays even if it is empty.
 * @exposed_below: the datagrams with lower ids may have been delivered
 * @touched_below: the transfers of those with lower ids may have been carried out
 * @fail_below: in %RDG_FLOW_FAILING, those from @next on with lower ids get @verdict
 * @count: how many datagrams are in @queue
 * @offset: how much of @next has been sent
 * @budget: what is left of the grant
 * @deficit: what is left of its turn
 * @port: the destination
 * @mode: an &enum rdg_tx_flow_mode
 * @verdict: see @fail_below
 * @pause: how many retries it sits out when it is delayed
 * @paused: how many it has sat out
 * @interleaved: it counts in &rdg_tx.interleaved, for @next
 * @resume: it owes a RESUME
 * @abort: it owes an ABORT
 */
struct rdg_tx_flow {
	struct rb_node by_port;
	struct list_head node;
	struct list_head *list;
	struct list_head queue;
	struct rdg_tx_entry *next;
	struct list_head transfers;
	struct rdg_transfer *cutting;
	struct list_head turn;
	u64 unsent;
	u64 counted;
	u64 last_seq;
	u64 exposed_below;
	u64 touched_below;
	u64 fail_below;
	u32 count;
	u32 offset;
	u32 budget;
	int deficit;
	u16 port;
	u8 mode;
	u8 verdict;
	u8 pause;
	u8 paused;
	bool interleaved;
	bool resume;
	bool abort;
};

/**
 * struct rdg_tx - the sending half
 * @owner: who runs it
 * @flows: every flow, by port
 * @spare: a flow kept for reuse, so that round trips allocate none
 * @order: every datagram, in id order
 * @unacked: datagrams sent whole on this link, in the order of their @seq
 * @active: flows with something to send, in turn
 * @parked: flows that wait for a grant
 * @delayed: flows that wait for rdg_tx_retry()
 * @retrying: delayed flows that rdg_tx_retry() has passed on to rdg_tx_tidy()
 * @queued: flows that wait to begin a long datagram, in turn
 * @failing: flows with datagrams to fail
 * @settling: empty flows that wait for an ack
 * @bookmark: for an owner that lists @order with breaks: the datagram to list next.
 *	It moves on when that is resolved, and is NULL after the last.
 * @next_id: the id of the next datagram
 * @sent: DATA and MORE records sent on this link
 * @acked: how many of them the peer has seen
 * @backlog: the wire bytes of the active flows
 * @count: datagrams in @order
 * @bytes: their payload
 * @unacked_count: datagrams in @unacked
 * @unacked_bytes: their payload
 * @nr_flows: flows in @flows
 * @interleaved: flows that count towards %RDG_MAX_INTERLEAVED
 * @sweep_port: the lowest port that @sweep has not reached
 * @sweep: an &enum rdg_sweep. No flow sends during one.
 * @halted: the peer sent HALT, so all waits for rdg_tx_retry()
 * @rewind: a REWIND is owed
 * @initiator: the transfers of its datagrams
 */
struct rdg_tx {
	struct rdg_engine_owner *owner;
	struct rb_root flows;
	struct rdg_tx_flow *spare;
	struct list_head order;
	struct list_head unacked;
	struct list_head active;
	struct list_head parked;
	struct list_head delayed;
	struct list_head retrying;
	struct list_head queued;
	struct list_head failing;
	struct list_head settling;
	struct rdg_tx_entry *bookmark;
	u64 next_id;
	u64 sent;
	u64 acked;
	u64 backlog;
	u64 count;
	u64 bytes;
	u64 unacked_count;
	u64 unacked_bytes;
	u32 nr_flows;
	u32 interleaved;
	u32 sweep_port;
	u8 sweep;
	bool halted;
	bool rewind;
	struct rdg_initiator initiator;
};

/* tx_flow.c */
struct rdg_tx_flow *rdg_tx_flow_find(const struct rdg_tx *tx, u16 port);
struct rdg_tx_flow *rdg_tx_flow_from(const struct rdg_tx *tx, u32 port);
struct rdg_tx_flow *rdg_tx_flow_get(struct rdg_tx *tx, u16 port);
void rdg_tx_flow_update(struct rdg_tx *tx, struct rdg_tx_flow *flow);
void rdg_tx_flow_advance(struct rdg_tx *tx, struct rdg_tx_flow *flow);
void rdg_tx_flow_take_back(struct rdg_tx *tx, struct rdg_tx_flow *flow, u64 id);
void rdg_tx_flow_resolve(struct rdg_tx *tx, struct rdg_tx_entry *entry, enum rdg_verdict verdict);

/* tx.c */
void rdg_tx_init(struct rdg_tx *tx, struct rdg_engine_owner *owner);
int rdg_tx_queue(struct rdg_tx *tx, struct rdg_tx_entry *entry);
void rdg_tx_resolve(struct rdg_tx *tx, struct rdg_tx_entry *entry, enum rdg_verdict verdict);
void rdg_tx_ack(struct rdg_tx *tx, u32 ack);
enum rdg_violation rdg_tx_input(struct rdg_tx *tx, const struct rdg_record *record, u32 ack);
void rdg_tx_retry(struct rdg_tx *tx);
void rdg_tx_stop(struct rdg_tx *tx);

/* sweep.c */
void rdg_tx_flow_fail(struct rdg_tx_flow *flow, u64 below, enum rdg_verdict verdict);
void rdg_tx_sweep(struct rdg_tx *tx, enum rdg_sweep sweep);
bool rdg_tx_tidy(struct rdg_tx *tx);

/* pack.c */
bool rdg_tx_due(const struct rdg_tx *tx, u32 frame_size, bool batching);
u8 rdg_tx_pack(struct rdg_tx *tx, struct rdg_outframe *frame, u32 frame_size);

/* The unresolved datagram with the lowest id, or NULL. */
static inline struct rdg_tx_entry *rdg_tx_oldest(const struct rdg_tx *tx)
{
	return tx->count ? list_first_entry(&tx->order, struct rdg_tx_entry, order) : NULL;
}

static inline u64 rdg_tx_floor(const struct rdg_tx *tx)
{
	const struct rdg_tx_entry *oldest = rdg_tx_oldest(tx);

	return oldest ? oldest->id : tx->next_id;
}

/* Whether @ack lies between the last one and what has been sent. */
static inline bool rdg_tx_ack_is_sound(const struct rdg_tx *tx, u32 ack)
{
	return ack - (u32)tx->acked <= tx->sent - tx->acked;
}

/* Whether the owner is to call rdg_tx_retry() after a pause. */
static inline bool rdg_tx_needs_retry(const struct rdg_tx *tx)
{
	return tx->halted || !list_empty(&tx->delayed);
}

/* The length of the record that carries a datagram's cookie, or 0. */
static inline u32 rdg_tx_entry_cookie_len(const struct rdg_tx_entry *entry)
{
	return entry->transfer ? RDG_RECORD_LEN : 0;
}

/* What a datagram adds to a frame, if it is not split. */
static inline u32 rdg_tx_entry_wire_len(const struct rdg_tx_entry *entry)
{
	return rdg_tx_entry_cookie_len(entry) + RDG_RECORD_LEN + entry->len;
}

/* Whether the flow has a datagram to send, and that is not waiting for its transfer. */
static inline bool rdg_tx_flow_can_send(const struct rdg_tx_flow *flow)
{
	return flow->next &&
	       !(flow->next->transfer && rdg_transfer_is_pending(flow->next->transfer));
}

/* Whether all of an unresolved datagram has been sent on this link. */
static inline bool rdg_tx_entry_awaits_ack(const struct rdg_tx_entry *entry)
{
	return !list_empty(&entry->unacked);
}

/* Whether an unresolved datagram may have been delivered. */
static inline bool rdg_tx_entry_is_exposed(const struct rdg_tx_entry *entry)
{
	return entry->id < entry->flow->exposed_below;
}

/* The next in id order, or NULL. */
static inline struct rdg_tx_entry *rdg_tx_entry_next(const struct rdg_tx *tx,
						     struct rdg_tx_entry *entry)
{
	return list_is_last(&entry->order, &tx->order) ? NULL : list_next_entry(entry, order);
}

#endif /* _RDG_PROTO_TX_H */
