/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_RX_DGRAM_H
#define _RDG_RX_DGRAM_H

#include <linux/in6.h>
#include <linux/ktime.h>
#include <linux/refcount.h>
#include <linux/uio.h>

#include "netns.h"
#include "proto/frame.h"

/**
 * struct rdg_rx_dgram - a datagram that has arrived, or is arriving
 * @next: in its port's queue
 * @arrival: when it was queued, if the socket wanted to know; otherwise 0
 * @references: the queue's or its reader's, and those of readers that peek
 * @number: counts the datagrams of its port, so that it can be put back in order
 * @from: the sender's address
 * @len: its length
 * @surplus: the bytes by which entries of @data are longer than a page
 * @filled: while it is arriving, how much of it has
 * @own_tail: while it is arriving, its last page is its own and can be added to
 * @cookie: afterwards, the cookie that its sender has given with it, or 0
 * @sport: the sender's port
 * @nr_vecs: entries of @data in use, each with a reference to its page
 * @max_vecs: entries of @data; 0 if that is the payload itself
 * @lane: the lane that it came by
 * @data: a short payload, or else an array of struct bio_vec
 *
 * It must not outgrow %RDG_DATAGRAM_OVERHEAD, or a socket could hold more than its buffer.
 */
struct rdg_rx_dgram {
	struct rdg_rx_dgram *next;
	ktime_t arrival;
	refcount_t references;
	u32 number;
	struct in6_addr from;
	u32 len;
	u32 surplus;
	union {
		struct {
			u32 filled;
			bool own_tail;
		};
		u64 cookie;
	};
	u16 sport;
	u16 nr_vecs;
	u16 max_vecs;
	u8 lane;
	u8 data[] __aligned(sizeof(void *));
};

u32 rdg_rx_dgram_max_truesize(u32 len);
u32 rdg_rx_dgram_truesize(const struct rdg_rx_dgram *dgram);
struct rdg_rx_dgram *rdg_rx_dgram_alloc(u32 len);
void rdg_rx_dgram_free(struct rdg_rx_dgram *dgram);
bool rdg_rx_dgram_append(struct rdg_net *rn, struct rdg_rx_dgram *dgram, struct rdg_inframe *frame,
			 u32 offset, u32 len);
bool rdg_rx_dgram_copy_out(const struct rdg_rx_dgram *dgram, struct iov_iter *to, u32 len);

#endif /* _RDG_RX_DGRAM_H */
