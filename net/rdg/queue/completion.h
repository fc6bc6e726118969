/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Telling a sender that its memory is its own again. That follows the release of the buffer,
 * and not the datagram's verdict, which can come while a device still has the memory.
 */
#ifndef _RDG_COMPLETION_H
#define _RDG_COMPLETION_H

#include <uapi/linux/rdg.h>

#include "buffer.h"

struct rdg_outbox;

enum rdg_tx_buffer_kind {
	RDG_TX_PAYLOAD,		/* of a zero-copy send */
	RDG_TX_TRANSFER,	/* this side's memory for a transfer; an atomic may have none */
	RDG_NR_TX_KINDS
};

/* When a released buffer is reported. */
enum rdg_tx_notify {
	RDG_NOTIFY_NEVER,
	RDG_NOTIFY_FAILURE,
	RDG_NOTIFY_ALWAYS,
};

/**
 * struct rdg_tx_buffer - memory that a datagram has pinned, and afterwards its completion
 * @buffer: the memory. The datagram has a reference until it no longer needs it.
 * @box: the sender's outbox, which lives at least until the memory is released
 * @node: in one of the lists of &struct rdg_completions
 * @ubuf: io_uring's notification, which takes the place of a completion; a reference
 * @kind: an &enum rdg_tx_buffer_kind
 * @notify: an &enum rdg_tx_notify
 * @accepted: its datagram has been queued; without that there is nothing to report
 * @numbered: @first is to be taken from &rdg_completions.next_number
 * @copied: how much of a payload had to be copied after all; under the connection's lock
 * @first: the number of a zero-copy send, or RDS's cookie for it
 * @last: the last of the numbers that have merged into this completion
 * @outcome: of a transfer; under the connection's lock until the release
 */
struct rdg_tx_buffer {
	struct rdg_buffer buffer;
	struct rdg_outbox *box;
	struct list_head node;
	struct ubuf_info *ubuf;
	u8 kind;
	u8 notify;
	bool accepted;
	bool numbered;
	u32 copied;
	u32 first;
	u32 last;
	struct rdg_completion outcome;
};

/**
 * struct rdg_completions - a socket's pinned memory; guarded by its outbox's lock
 * @pinned: the buffers that have not been released
 * @unread: of each kind, those that have, oldest first. A reader may test these for being
 *	empty without the lock.
 * @nr_pinned: how many are in @pinned
 * @nr_unread: how many are in @unread
 * @next_number: that of the next zero-copy send
 * @readable: a completion makes the socket readable, as on RDS, and is not an error
 */
struct rdg_completions {
	struct list_head pinned;
	struct list_head unread[RDG_NR_TX_KINDS];
	u32 nr_pinned;
	u32 nr_unread;
	u32 next_number;
	bool readable;
};

struct rdg_tx_buffer *rdg_tx_buffer_create(struct rdg_outbox *box, enum rdg_tx_buffer_kind kind);
struct rdg_tx_buffer *rdg_completion_take(struct rdg_outbox *box, enum rdg_tx_buffer_kind kind);
struct rdg_tx_buffer *rdg_completions_next_written(struct rdg_outbox *box, u32 *left);
void rdg_completions_discard(struct rdg_outbox *box);

/* Whether a zero-copy send was not worth its while. */
static inline bool rdg_tx_buffer_was_copied(const struct rdg_tx_buffer *txb)
{
	return txb->copied > txb->buffer.len / 2;
}

#endif /* _RDG_COMPLETION_H */
