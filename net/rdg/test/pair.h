/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture: two ends of a connection, whose frames the test moves one by one. */
#ifndef _RDG_TEST_PAIR_H
#define _RDG_TEST_PAIR_H

#include <kunit/test.h>

#include "fake.h"

#define RDG_PAIR_DEPTH	8
/* Enough to go past the limits of latches and of unacknowledged records. */
#define RDG_PAIR_OUTS	(RDG_MAX_UNACKED + 1024)
#define RDG_PAIR_ROOMY	(2 * RDG_MAX_DATAGRAM)

/*
 * Datagrams go from @a to @b, which has every port bound. Both start with a
 * link of the smallest frames and with all their credits.
 */
struct rdg_pair {
	struct kunit *test;
	struct rdg_fake_world world;
	struct rdg_fake_node a_node, b_node;
	struct rdg_fake_end a, b;
	struct rdg_fake_dgram outs[RDG_PAIR_OUTS];
	u32 features;			/* of the next link */
	u32 queued;
	u32 arrivals;
	u16 last_arrival;		/* its index in @outs */
};

int rdg_pair_init(struct kunit *test);
void rdg_pair_exit(struct kunit *test);
void rdg_pair_relink(struct rdg_pair *pair, u32 frame_size, bool resumed);
struct rdg_fake_dgram *rdg_pair_queue(struct rdg_pair *pair, u16 port, u32 len);
struct rdg_fake_dgram *rdg_pair_queue_with(struct rdg_pair *pair, u16 port, u32 len,
					   struct rdg_fake_transfer *transfer);
void rdg_pair_deliver(struct rdg_pair *pair, struct rdg_fake_end *to,
		      struct rdg_fake_frame *frame);
void rdg_pair_send(struct rdg_pair *pair);
void rdg_pair_answer(struct rdg_pair *pair);
void rdg_pair_settle(struct rdg_pair *pair);
enum rdg_violation rdg_pair_forge(struct rdg_fake_end *to, const struct rdg_record *records,
				  u32 count);

/* The verdict, or RDG_PAIR_PENDING. */
#define RDG_PAIR_PENDING (-1)

static inline int rdg_pair_verdict(const struct rdg_fake_dgram *out)
{
	return out->resolved ? (int)out->verdict : RDG_PAIR_PENDING;
}

#endif /* _RDG_TEST_PAIR_H */
