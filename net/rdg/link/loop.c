// SPDX-License-Identifier: GPL-2.0
/*
 * Local delivery: a link that hands each frame straight back. The connection is
 * its own peer, so back-pressure and verdicts are those of any other.
 */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "loop.h"

#define RDG_LOOP_FRAME	SZ_16K
#define RDG_LOOP_PAGES	DIV_ROUND_UP(RDG_LOOP_FRAME, PAGE_SIZE)

struct rdg_loop {
	struct rdg_link link;
	struct rdg_outframe frame;
	void *pages[RDG_LOOP_PAGES];
};

static struct rdg_loop *to_loop(struct rdg_link *link)
{
	return container_of(link, struct rdg_loop, link);
}

/* Whether the peer is in the same namespace. */
bool rdg_loop_serves(const struct rdg_key *key)
{
	return rdg_addr_is_local(key->net, &key->peer, key->scope);
}

/*
 * The frames that arrive are our own, so their datagrams come from the local
 * address and are for the peer's.
 */
static void rdg_loop_resolve(struct rdg_link *link, unsigned int timeout_ms)
{
	swap(link->source, link->destination);
	rdg_link_reach(link, &link->status.routed);
}

static void rdg_loop_poll(struct rdg_link *link)
{
	lockdep_assert_held(link->lock);
	if (!rdg_loop_serves(&link->route))
		rdg_link_fail_locked(link, RDG_CAUSE_ADDRESS_MOVED, 0, 0);
}

static void rdg_loop_limit(struct rdg_link *link, struct rdg_hello *hello)
{
	hello->frame_size = min_t(u32, hello->frame_size, RDG_LOOP_FRAME);
	hello->mtu = 0;
}

static void rdg_loop_connect(struct rdg_link *link, const struct rdg_hello *offer)
{
	spin_lock_bh(link->lock);
	link->status.peer = *offer;
	/*
	 * The peer is ourselves, so do not show our reason for the last drop as the
	 * peer's.
	 */
	link->status.peer.last_cause = RDG_CAUSE_NONE;
	link->posted = offer->depth;
	link->posted_min = offer->depth;
	spin_unlock_bh(link->lock);
	rdg_link_reach(link, &link->status.established);
}

static void rdg_loop_start(struct rdg_link *link, const struct rdg_hello *terms)
{
}

/* Serves as drain, resume and flush, since no frame is ever in flight or held back. */
static void rdg_loop_settle(struct rdg_link *link)
{
}

static void rdg_loop_destroy(struct rdg_link *link)
{
	struct rdg_loop *loop = to_loop(link);

	kfree(loop->frame.buf);
	kfree(loop);
}

static struct rdg_outframe *rdg_loop_get_frame(struct rdg_link *link)
{
	lockdep_assert_held(link->lock);
	return &to_loop(link)->frame;
}

static void rdg_loop_send(struct rdg_link *link, struct rdg_outframe *frame)
{
	struct rdg_inframe in = { .pages = to_loop(link)->pages, .len = frame->len };

	lockdep_assert_held(link->lock);
	link->events->receive(link, &in);
	link->reposted++;
}

/* A loop link only dials, so it needs no accept, reject or confirm. */
static const struct rdg_link_ops rdg_loop_ops = {
	.resolve = rdg_loop_resolve,
	.limit = rdg_loop_limit,
	.connect = rdg_loop_connect,
	.poll = rdg_loop_poll,
	.start = rdg_loop_start,
	.drain = rdg_loop_settle,
	.destroy = rdg_loop_destroy,
	.resume = rdg_loop_settle,
	.get_frame = rdg_loop_get_frame,
	.send = rdg_loop_send,
	.flush = rdg_loop_settle,
	.transport = RDG_TRANSPORT_RDMA,
	.acks_are_free = true,
};

struct rdg_link *rdg_loop_create(void)
{
	struct rdg_loop *loop = kzalloc(sizeof(*loop), GFP_KERNEL);
	unsigned int i;

	if (!loop)
		return NULL;
	loop->frame.buf = kmalloc(RDG_LOOP_FRAME, GFP_KERNEL);
	if (!loop->frame.buf) {
		kfree(loop);
		return NULL;
	}

	/* With a single piece, all of a frame is in the buffer. */
	loop->frame.max_pieces = 1;
	for (i = 0; i < RDG_LOOP_PAGES; i++)
		loop->pages[i] = loop->frame.buf + i * PAGE_SIZE;
	loop->link.ops = &rdg_loop_ops;
	loop->link.place.flags = RDG_CONN_LOCAL;
	loop->link.status.role = RDG_ROLE_SELF;
	return &loop->link;
}
