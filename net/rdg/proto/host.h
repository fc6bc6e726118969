/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the protocol needs from whoever runs it: a connection, or a test.
 *
 * The protocol has no locks, clock, sockets or verbs. Its host serialises all
 * calls, in atomic context, and is called back from within them.
 *
 * No call does work in proportion to a backlog. Whatever would is left for
 * rdg_engine_tidy(), which the host calls at its own pace.
 */
#ifndef _RDG_PROTO_HOST_H
#define _RDG_PROTO_HOST_H

#include "codec.h"

struct rdg_host;
struct rdg_inlet;
struct rdg_out;
struct rdg_ticket;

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
 * struct rdg_host_ops - the protocol's calls to its host
 * @fill: append @len bytes of a datagram, from @offset, to a frame
 * @resolve: the protocol is done with a datagram
 * @admit: reserve room for a datagram and set the inlet's @dgram. With
 *	%RDG_REFUSE_FULL the inlet's ticket has been put in line.
 * @append: add part of a frame to the inlet's @dgram
 * @deliver: queue the inlet's @dgram on its socket and clear it. It may call
 *	rdg_tx_queue().
 * @discard: free the inlet's @dgram, with its room, and clear it
 * @wait: put the inlet's ticket in line; false if there is no socket
 * @leave: take the inlet's ticket out of the line, and give back its credit
 * @release: the inlet, which has a @sink and no claim on it, is being freed
 * @wake: an inlet's ticket was granted; see &struct rdg_ticket for the context.
 *	The host is to call rdg_rx_collect() for that inlet soon.
 * @note: something worth counting happened
 */
struct rdg_host_ops {
	void (*fill)(struct rdg_host *host, struct rdg_outframe *frame,
		     const struct rdg_out *out, u32 offset, u32 len);
	void (*resolve)(struct rdg_host *host, struct rdg_out *out,
			enum rdg_verdict verdict);
	enum rdg_refusal (*admit)(struct rdg_host *host, struct rdg_inlet *inlet,
				  u16 sport, u32 size);
	enum rdg_refusal (*append)(struct rdg_host *host, struct rdg_inlet *inlet,
				   struct rdg_inframe *frame, u32 offset, u32 len);
	enum rdg_refusal (*deliver)(struct rdg_host *host, struct rdg_inlet *inlet);
	void (*discard)(struct rdg_host *host, struct rdg_inlet *inlet);
	bool (*wait)(struct rdg_host *host, struct rdg_inlet *inlet, u32 cost);
	void (*leave)(struct rdg_host *host, struct rdg_inlet *inlet);
	void (*release)(struct rdg_host *host, struct rdg_inlet *inlet);
	void (*wake)(struct rdg_ticket *ticket);
	void (*note)(struct rdg_host *host, enum rdg_note note, u32 value);
};

/**
 * struct rdg_host - embedded in the host's own structure
 * @ops: its callbacks
 * @effort: grows by one for each record, datagram or port that the protocol
 *	handles. The host resets it, and uses it to decide when to take a break.
 */
struct rdg_host {
	const struct rdg_host_ops *ops;
	u32 effort;
};

#endif /* _RDG_PROTO_HOST_H */
