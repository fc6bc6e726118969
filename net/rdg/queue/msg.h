/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_MSG_H
#define _RDG_MSG_H

#include <linux/uio.h>

#include "netns.h"
#include "proto/tx.h"

/* A longer payload has pages of its own. */
#define RDG_MSG_SHORT (PAGE_SIZE / 2)

/**
 * struct rdg_msg - a datagram on its way out
 * @out: the protocol's part
 * @dest: where its sender accounts for it; NULL for the answer to a ping
 * @in_dest: in a list of @dest, or among its connection's orphans, and
 *	afterwards perhaps in &rdg_spares.msgs
 * @by_expiry: in its connection's tree of deadlines, if it is @mortal
 * @number: its number on its socket
 * @index: its number among those for @dest
 * @queued: when it was accepted, in jiffies
 * @expires: when it is given up, in jiffies, if it is @mortal
 * @nr_large: how many of its pages, the first ones, are large
 * @mortal: it has a deadline
 * @orphan: its socket has closed
 * @last_orphan: it is the last orphan for @dest, and so stands for what they all keep
 * @confirm: its delivery is to be reported
 * @data: a short payload, or else pointers to its pages. It does not change
 *	until the datagram is resolved.
 */
struct rdg_msg {
	struct rdg_out out;
	struct rdg_dest *dest;
	struct list_head in_dest;
	struct rb_node by_expiry;
	u64 number;
	u32 index;
	u32 queued;
	u32 expires;
	u8 nr_large;
	bool mortal:1;
	bool orphan:1;
	bool last_orphan:1;
	bool confirm:1;
	u8 data[] __aligned(sizeof(void *));
};

/**
 * struct rdg_spares - resolved datagrams, whose pages can carry new ones
 * @msgs: latest first
 * @bytes: the sum of their lengths; may be read without the owner's lock
 */
struct rdg_spares {
	struct list_head msgs;
	u64 bytes;
};

static inline struct rdg_msg *to_msg(const struct rdg_out *out)
{
	return container_of(out, struct rdg_msg, out);
}

static inline u64 rdg_msg_age_ms(const struct rdg_msg *msg)
{
	return jiffies64_to_msecs((u32)jiffies - msg->queued);
}

u32 rdg_msg_truesize(u32 len);
struct rdg_msg *rdg_msg_create(struct rdg_net *rn, struct iov_iter *from, u32 len,
			       struct rdg_msg *spare);
void rdg_msg_free(struct rdg_msg *msg);
u32 rdg_msg_fill(const struct rdg_msg *msg, struct rdg_outframe *frame, u32 offset, u32 len);

void rdg_spares_add(struct rdg_spares *spares, struct rdg_msg *msg);
struct rdg_msg *rdg_spares_take(struct rdg_spares *spares, u32 len);
void rdg_spares_trim(struct rdg_spares *spares, u64 bytes);

#endif /* _RDG_MSG_H */
