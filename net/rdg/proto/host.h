/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the protocol needs from whoever runs it: a connection, or a test.
 *
 * The protocol has no locks, clock, sockets or verbs. Its host serialises all
 * calls, in atomic context, and is called back from within them.
 */
#ifndef _RDG_PROTO_HOST_H
#define _RDG_PROTO_HOST_H

#include "codec.h"

struct rdg_host;
struct rdg_inlet;
struct rdg_out;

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
 * @leave: give up the inlet's ticket and clear its @sink, which is set
 * @wake: a ticket was granted; see &struct rdg_ticket for the context. The
 *	argument is the host, which is to call rdg_rx_collect() soon.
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
	void (*wake)(void *host);
	void (*note)(struct rdg_host *host, enum rdg_note note, u32 value);
};

/* Embedded in the host's own structure. */
struct rdg_host {
	const struct rdg_host_ops *ops;
};

#endif /* _RDG_PROTO_HOST_H */
