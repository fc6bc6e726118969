/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the protocol needs from whoever runs it: a connection, or a test.
 *
 * The protocol has no locks, clock, sockets or verbs. Its owner serialises all
 * calls, in atomic context, and is called back from within them.
 *
 * No call does work in proportion to a backlog. Such work is left for
 * rdg_engine_tidy(), which the owner calls at its own pace.
 */
#ifndef _RDG_PROTO_OWNER_H
#define _RDG_PROTO_OWNER_H

#include "codec.h"

struct rdg_engine_owner;
struct rdg_rx_flow;
struct rdg_tx_entry;
struct rdg_rcvbuf_waiter;

enum rdg_verdict {
	RDG_VERDICT_DELIVERED,
	RDG_VERDICT_REFUSED,	/* its port was unbound */
	RDG_VERDICT_RESET,	/* the peer lost its state */
	RDG_VERDICT_EXPIRED,
	RDG_VERDICT_CANCELLED,
};

enum rdg_note {
	RDG_NOTE_RETRANSMIT,
	RDG_NOTE_RETRANSMIT_BYTES,	/* the value is how many */
	RDG_NOTE_DUPLICATE,
	RDG_NOTE_REFUSED_FULL,		/* the value is the port */
	RDG_NOTE_REFUSED_UNBOUND,	/* likewise */
	RDG_NOTE_REFUSED_BUSY,		/* likewise */
	RDG_NOTE_GRANT,
	RDG_NOTE_HALT,
};

/**
 * struct rdg_engine_ops - the protocol's calls to its owner
 * @fill: append @len bytes of a datagram, from @offset, to a frame
 * @resolve: the protocol is done with a datagram
 * @admit: reserve room for a datagram and set the flow's @dgram. With
 *	%RDG_REFUSE_FULL the flow's waiter has been put in line.
 * @append: add part of a frame to the flow's @dgram
 * @deliver: queue the flow's @dgram on its socket and clear it. It may call
 *	rdg_tx_queue().
 * @discard: free the flow's @dgram, with its room, and clear it
 * @wait: put the flow's waiter in line; false if there is no socket
 * @leave: take the flow's waiter out of the line, and give back its credit
 * @release: the flow is being freed, so let go of its @sock. It has no claim on
 *	that socket's buffer any more.
 * @wake: a receive flow's waiter has been granted room, so the owner must call
 *	rdg_rx_collect() for that flow soon. Unlike the others, this is called by
 *	whoever serves the receive buffer; see &struct rdg_rcvbuf_waiter.
 * @note: something worth counting happened
 */
struct rdg_engine_ops {
	void (*fill)(struct rdg_engine_owner *owner, struct rdg_outframe *frame,
		     const struct rdg_tx_entry *entry, u32 offset, u32 len);
	void (*resolve)(struct rdg_engine_owner *owner, struct rdg_tx_entry *entry,
			enum rdg_verdict verdict);
	enum rdg_refusal (*admit)(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow,
				  u16 sport, u32 size);
	enum rdg_refusal (*append)(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow,
				   struct rdg_inframe *frame, u32 offset, u32 len);
	enum rdg_refusal (*deliver)(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow);
	void (*discard)(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow);
	bool (*wait)(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow, u32 cost);
	void (*leave)(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow);
	void (*release)(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow);
	void (*wake)(struct rdg_rcvbuf_waiter *waiter);
	void (*note)(struct rdg_engine_owner *owner, enum rdg_note note, u32 value);
};

/**
 * struct rdg_engine_owner - embedded in the owner's own structure
 * @ops: its callbacks
 * @effort: grows by one for each record, datagram or port that the protocol
 *	handles. The owner resets it, and uses it to decide when to take a break.
 */
struct rdg_engine_owner {
	const struct rdg_engine_ops *ops;
	u32 effort;
};

#endif /* _RDG_PROTO_OWNER_H */
