// SPDX-License-Identifier: GPL-2.0
/* Datagrams' deadlines: a socket's own, an orphan's, or that of a ping's answer. */
#include "internal.h"

/* Datagrams to give up in one hold of the lock. */
#define RDG_EXPIRY_BUDGET 1024

/*
 * The monotonic clock, in jiffies. The jiffies counter itself falls behind while a virtual
 * machine's ticks are held up, and a deadline that was counted from it would come early.
 */
static u32 rdg_expiry_now(void)
{
	return nsecs_to_jiffies(ktime_get_ns());
}

static struct rdg_tx_dgram *rdg_tx_dgram_of(const struct rb_node *node)
{
	return rb_entry(node, struct rdg_tx_dgram, by_expiry);
}

/* Equal deadlines keep their order, so that the reports merge. */
static bool rdg_tx_dgram_expires_before(struct rb_node *a, const struct rb_node *b)
{
	return time_before32(rdg_tx_dgram_of(a)->expires, rdg_tx_dgram_of(b)->expires);
}

void rdg_conn_clear_expiry(struct rdg_conn *conn, struct rdg_tx_dgram *dgram)
{
	lockdep_assert_held(&conn->lock);
	if (dgram->has_deadline)
		rb_erase_cached(&dgram->by_expiry, &conn->deadlines);
}

/* Makes a datagram expire after @ms, rounded up, unless it has an earlier deadline. */
void rdg_conn_set_expiry(struct rdg_conn *conn, struct rdg_tx_dgram *dgram, unsigned int ms)
{
	u32 left = min_t(unsigned long, msecs_to_jiffies(ms) + 1, S32_MAX / 2);
	u32 when = rdg_expiry_now() + left;

	lockdep_assert_held(&conn->lock);
	if (dgram->has_deadline && !time_before32(when, dgram->expires))
		return;
	rdg_conn_clear_expiry(conn, dgram);
	dgram->expires = when;
	dgram->has_deadline = true;
	rb_add_cached(&dgram->by_expiry, &conn->deadlines, rdg_tx_dgram_expires_before);
	rdg_conn_tick_by(conn, jiffies + left);
}

/*
 * Fails the datagrams whose deadline has passed, and sets the tick for the next
 * deadline. Returns whether it failed any.
 */
bool rdg_conn_expire(struct rdg_conn *conn)
{
	u32 now = rdg_expiry_now();
	unsigned int count = 0;
	struct rb_node *node;

	lockdep_assert_held(&conn->lock);
	while ((node = rb_first_cached(&conn->deadlines))) {
		s32 left = rdg_tx_dgram_of(node)->expires - now;

		if (left > 0 || count == RDG_EXPIRY_BUDGET) {
			rdg_conn_tick_by(conn, jiffies + left);
			break;
		}
		rdg_tx_resolve(&conn->engine.tx, &rdg_tx_dgram_of(node)->entry,
			       RDG_VERDICT_EXPIRED);
		count++;
	}
	return count;
}
