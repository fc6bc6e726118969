/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_TX_DGRAM_H
#define _RDG_TX_DGRAM_H

#include <linux/uio.h>

#include "completion.h"
#include "netns.h"
#include "params.h"
#include "proto/tx.h"

/**
 * struct rdg_tx_dgram - a datagram on its way out
 * @entry: the protocol's part
 * @dest: where its sender accounts for it; NULL for the answer to a ping
 * @in_dest: in a list of @dest, or among its connection's orphans, and
 *	afterwards perhaps in a &struct rdg_tx_cache
 * @by_expiry: in its connection's tree of deadlines, if @has_deadline
 * @number: its number on its socket
 * @index: its number among those for @dest
 * @queued: when it was accepted, in jiffies
 * @expires: when it is given up, by rdg_expiry_now(), if @has_deadline
 * @nr_large: how many of its pages, the first ones, are large
 * @has_deadline: @expires is set
 * @orphan: its socket has closed
 * @last_orphan: it is the last orphan for @dest; see rdg_orphan_charge()
 * @confirm: its delivery is to be reported
 * @zerocopy: its payload is still in the sender's memory
 * @data: a short payload, pointers to a longer one's pages, or with @zerocopy a pointer to
 *	a &struct rdg_tx_buffer. It does not change until the datagram is resolved.
 */
struct rdg_tx_dgram {
	struct rdg_tx_entry entry;
	struct rdg_dest *dest;
	struct list_head in_dest;
	struct rb_node by_expiry;
	u64 number;
	u32 index;
	u32 queued;
	u32 expires;
	u8 nr_large;
	bool has_deadline:1;
	bool orphan:1;
	bool last_orphan:1;
	bool confirm:1;
	bool zerocopy:1;
	u8 data[] __aligned(sizeof(void *));
};

/**
 * struct rdg_tx_transfer - a datagram's cookie or transfer
 * @proto: the protocol's part
 * @local: this side's memory for it and its completion, until it has ended; a reference
 */
struct rdg_tx_transfer {
	struct rdg_transfer proto;
	struct rdg_tx_buffer *local;
};

/**
 * struct rdg_tx_cache - resolved datagrams, whose memory can carry new ones
 * @shorts: those without pages, latest first
 * @paged: the others, likewise
 * @nr_shorts: how many are in @shorts
 * @bytes: what they all cost in a send buffer
 */
struct rdg_tx_cache {
	struct list_head shorts;
	struct list_head paged;
	u32 nr_shorts;
	u64 bytes;
};

static inline struct rdg_tx_dgram *to_tx_dgram(const struct rdg_tx_entry *entry)
{
	return container_of(entry, struct rdg_tx_dgram, entry);
}

static inline struct rdg_tx_transfer *to_tx_transfer(const struct rdg_transfer *transfer)
{
	return container_of(transfer, struct rdg_tx_transfer, proto);
}

static inline struct rdg_tx_transfer *rdg_tx_dgram_transfer(const struct rdg_tx_dgram *dgram)
{
	return dgram->entry.transfer ? to_tx_transfer(dgram->entry.transfer) : NULL;
}

static inline struct rdg_tx_buffer *rdg_tx_dgram_zerocopy(const struct rdg_tx_dgram *dgram)
{
	return dgram->zerocopy ? *(struct rdg_tx_buffer **)dgram->data : NULL;
}

static inline u64 rdg_tx_dgram_age_ms(const struct rdg_tx_dgram *dgram)
{
	return jiffies64_to_msecs((u32)jiffies - dgram->queued);
}

u32 rdg_tx_dgram_truesize(u32 len);
struct rdg_tx_dgram *rdg_tx_dgram_create(struct rdg_net *rn, struct iov_iter *from, u32 len,
					 struct rdg_tx_dgram *cached);
struct rdg_tx_dgram *rdg_tx_dgram_wrap(struct rdg_net *rn, struct rdg_tx_buffer *payload);
void rdg_tx_dgram_end_transfer(struct rdg_tx_dgram *dgram, int error);
void rdg_tx_dgram_free(struct rdg_tx_dgram *dgram);
u32 rdg_tx_dgram_fill(const struct rdg_tx_dgram *dgram, struct rdg_outframe *frame, u32 offset,
		      u32 len);

void rdg_tx_transfer_end(struct rdg_tx_transfer *transfer, int error);
void rdg_tx_transfer_free(struct rdg_tx_transfer *transfer);

void rdg_tx_cache_add(struct rdg_tx_cache *cache, struct rdg_tx_dgram *dgram);
struct rdg_tx_dgram *rdg_tx_cache_take(struct rdg_tx_cache *cache, u32 len);
void rdg_tx_cache_trim(struct rdg_tx_cache *cache, u64 bytes);

#endif /* _RDG_TX_DGRAM_H */
