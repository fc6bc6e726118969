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
struct rdg_transfer;
struct rdg_tx_entry;
struct rdg_rcvbuf_waiter;

enum rdg_verdict {
	RDG_VERDICT_DELIVERED,
	RDG_VERDICT_REFUSED,	/* its port was unbound */
	RDG_VERDICT_RESET,	/* the peer lost its state */
	RDG_VERDICT_EXPIRED,
	RDG_VERDICT_CANCELLED,
	RDG_VERDICT_EVICTED,	/* cancelled, by a program that wants a report */
	/* Its transfer was refused, with the like-named &enum rdg_status. */
	RDG_VERDICT_NO_REGION,
	RDG_VERDICT_RANGE,
	RDG_VERDICT_RIGHTS,
	RDG_VERDICT_CONTENDED,
	RDG_VERDICT_UNSUPPORTED,	/* the peer knows no transfers */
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
 * @offer: have the link make a key for *@len bytes of a transfer's memory, from @offset. It
 *	may lower *@len. Returns 0, after which the owner calls rdg_initiator_offered();
 *	-EAGAIN if the link has no room yet; or -EKEYREVOKED if nobody wants the data of a
 *	read any more.
 * @withdraw: invalidate the oldest offer's key
 * @load: copy part of a write's data to @to
 * @store: copy part of a read's data out of a frame
 * @complete: all of a transfer has been carried out. Its datagram is still unresolved.
 * @put: copy a chunk's data from a frame to its region
 * @get: copy a chunk's data from its region to @to
 * @modify: carry out an atomic operation, and give the value that it found
 * @move: have the link move a chunk between its region and the peer's key. Returns
 *	-EAGAIN if it has no room yet, or else an &enum rdg_status. After %RDG_STATUS_DONE
 *	the owner calls rdg_target_moved() once a frame cannot overtake the data.
 *
 * The last four check the cookie, the rights, and the range up to the end of the transfer.
 * Between rdg_engine_stop() and rdg_engine_start(), the owner must wait until the old link
 * has no offer or move left, so that nothing of it can land after its repetition.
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

	int (*offer)(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		     u32 *len, u32 tag);
	void (*withdraw)(struct rdg_engine_owner *owner);
	void (*load)(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		     void *to, u32 len);
	void (*store)(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      const struct rdg_inframe *frame, u32 payload, u32 len);
	void (*complete)(struct rdg_engine_owner *owner, struct rdg_transfer *transfer);

	enum rdg_status (*put)(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
			       const struct rdg_inframe *frame, u32 payload);
	enum rdg_status (*get)(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
			       void *to);
	enum rdg_status (*modify)(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				  const struct rdg_operands *operands, u64 *old);
	int (*move)(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk, u32 tag);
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
