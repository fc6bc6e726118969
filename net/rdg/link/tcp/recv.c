// SPDX-License-Identifier: GPL-2.0
/*
 * Reading a link's socket, in the softirq that brought the bytes.
 *
 * One frame at a time is gathered. Its long stretches stay in the packets' pages, and the
 * rest is copied into the link's own; long datagrams then borrow both kinds. The link's pages
 * are lent only when spares are in hand to replace them, so reading never waits for memory.
 * The socket's buffer stands in for a ring of receives: it holds what the peer has
 * credits for while the owner has paused the link.
 */
#include "sk.h"

/*
 * A program cannot read a datagram until it is whole, so pages come back late. A link
 * remembers more of them as it needs to, within a limit of its own and one for the host.
 */
#define RDG_LENT_STEP		(SZ_256K / PAGE_SIZE)
#define RDG_LENT_PER_LINK	(SZ_2M / PAGE_SIZE)
#define RDG_LENT_PER_HOST	(SZ_16M / PAGE_SIZE)
/* A link that lends nothing for this long forgets them all. */
#define RDG_LENT_HOLD		HZ

static atomic_t rdg_tcp_lent_total;

static void rdg_tcp_put_page(const void *address)
{
	put_page(virt_to_page(address));
}

static void *rdg_tcp_new_page(gfp_t gfp)
{
	struct page *page = alloc_page(gfp | __GFP_NOWARN);

	return page ? page_address(page) : NULL;
}

static void *rdg_tcp_lent_take_oldest(struct rdg_tcp_lent *lent)
{
	void *address = lent->pages[lent->oldest];

	lent->oldest = (lent->oldest + 1) % RDG_LENT_PER_LINK;
	lent->count--;
	return address;
}

static bool rdg_tcp_lent_grow(struct rdg_tcp_lent *lent)
{
	int total = atomic_read(&rdg_tcp_lent_total);

	do {
		if (lent->limit == RDG_LENT_PER_LINK || total >= RDG_LENT_PER_HOST)
			return false;
	} while (!atomic_try_cmpxchg(&rdg_tcp_lent_total, &total, total + RDG_LENT_STEP));
	lent->limit += RDG_LENT_STEP;
	return true;
}

/* Takes over the link's reference to a page that has just been lent. */
static void rdg_tcp_lent_add(struct rdg_tcp_lent *lent, void *address)
{
	lent->used_at = jiffies;
	if (lent->count == lent->limit && !rdg_tcp_lent_grow(lent)) {
		if (!lent->count) {
			rdg_tcp_put_page(address);
			return;
		}
		rdg_tcp_put_page(rdg_tcp_lent_take_oldest(lent));
	}
	lent->pages[(lent->oldest + lent->count++) % RDG_LENT_PER_LINK] = address;
}

/* Returns the oldest lent page if no datagram uses it any more, or else NULL. */
static void *rdg_tcp_lent_reclaim(struct rdg_tcp_lent *lent)
{
	if (!lent->count || page_ref_count(virt_to_page(lent->pages[lent->oldest])) != 1)
		return NULL;
	/* The reader's last look at the page must come before our next write to it. */
	smp_acquire__after_ctrl_dep();
	return rdg_tcp_lent_take_oldest(lent);
}

static void rdg_tcp_lent_forget(struct rdg_tcp_lent *lent)
{
	while (lent->count)
		rdg_tcp_put_page(rdg_tcp_lent_take_oldest(lent));
	atomic_sub(lent->limit, &rdg_tcp_lent_total);
	lent->limit = 0;
}

/* Gets @count spares together. The link is starved for as long as that fails. */
static void rdg_tcp_stock(struct rdg_tcp *tcp, u32 count)
{
	struct rdg_link *link = &tcp->link;
	struct rdg_tcp_rx *rx = &tcp->rx;
	void *address;

	lockdep_assert_held(link->lock);
	while (rx->nr_spares < count) {
		address = rdg_tcp_lent_reclaim(&rx->lent);
		if (!address) {
			address = rdg_tcp_new_page(GFP_ATOMIC | __GFP_NOMEMALLOC);
			if (!address)
				break;
			rdg_count(link->rn, allocations);
		}
		rx->spares[rx->nr_spares++] = address;
	}
	link->starved = rx->nr_spares < count;
	if (link->starved)
		link->events->starved(link);
}

/* Lets an idle link give its pages back, and find that memory is no longer short. */
void rdg_tcp_rx_poll(struct rdg_tcp *tcp)
{
	struct rdg_tcp_lent *lent = &tcp->rx.lent;

	lockdep_assert_held(tcp->link.lock);
	if (tcp->link.starved)
		rdg_tcp_stock(tcp, DIV_ROUND_UP(tcp->rx.frame_size, PAGE_SIZE));
	if (lent->limit && time_after(jiffies, lent->used_at + RDG_LENT_HOLD))
		rdg_tcp_lent_forget(lent);
}

static void rdg_tcp_drop_extents(struct rdg_tcp_rx *rx)
{
	while (rx->nr_extents)
		rdg_tcp_put_page(rx->extents[--rx->nr_extents].data);
}

static void rdg_tcp_take_frame(struct rdg_tcp *tcp)
{
	struct rdg_link *link = &tcp->link;
	struct rdg_tcp_rx *rx = &tcp->rx;
	struct rdg_inframe frame = {
		.pages = rx->pages,
		.extents = rx->extents,
		.nr_extents = rx->nr_extents,
		.len = rx->stream.len,
	};
	unsigned int i;

	rdg_tcp_stock(tcp, DIV_ROUND_UP(frame.len, PAGE_SIZE));
	frame.may_lend = !link->starved;
	link->posted--;
	link->posted_min = min(link->posted_min, link->posted);
	link->events->receive(link, &frame);
	rdg_tcp_drop_extents(rx);

	for_each_set_bit(i, &frame.lent, RDG_FRAME_PAGES) {
		rdg_tcp_lent_add(&rx->lent, rx->pages[i]);
		rx->pages[i] = rx->spares[--rx->nr_spares];
	}
	link->posted++;
	link->reposted++;
	rdg_tcp_tx_check_batch(tcp);
	link->events->ready(link);
}

/* The owner checks the terms. Until it has, the offer bounds the peer's frames. */
static void rdg_tcp_take_reply(struct rdg_tcp *tcp)
{
	struct rdg_link *link = &tcp->link;
	struct rdg_hello *peer = &link->status.peer;
	struct rdg_tcp_rx *rx = &tcp->rx;
	bool valid = rx->stream.state == RDG_STREAM_WHOLE &&
		     rdg_hello_decode(peer, rx->greeting.bytes, rx->stream.len);

	if (valid && peer->reject) {
		rdg_link_fail_locked(link, RDG_CAUSE_REJECTED_BY_PEER, peer->reject,
				     rdg_hello_versions(peer));
	} else if (!valid || tcp->offer.features & RDG_FEATURE_PROBE) {
		rdg_link_fail_locked(link, RDG_CAUSE_REJECTED_HERE, RDG_REJECT_MALFORMED, 0);
	} else {
		rx->frame_size = clamp_t(u32, peer->frame_size, RDG_FRAME_MIN,
					 tcp->offer.frame_size);
		link->status.established = true;
		link->events->progress(link);
	}
}

/* Acts on a stream that has no room. Returns whether it is ready for another frame. */
static bool rdg_tcp_take_message(struct rdg_tcp *tcp)
{
	struct rdg_link *link = &tcp->link;
	struct rdg_tcp_rx *rx = &tcp->rx;
	bool more = false;

	spin_lock_bh(link->lock);
	if (rdg_link_has_failed(link) || link->paused)
		goto unlock;

	if (!rx->frame_size) {
		rdg_tcp_take_reply(tcp);
	} else if (rx->stream.state == RDG_STREAM_WHOLE) {
		rdg_tcp_take_frame(tcp);
	} else {
		rdg_count(link->rn, protocol_errors);
		rdg_link_fail_locked(link, RDG_CAUSE_PROTOCOL, RDG_VIOLATION_LENGTH, 0);
	}
	more = !rdg_link_has_failed(link);
	if (more)
		rdg_stream_expect_frame(&rx->stream, rx->pages, rx->frame_size);
unlock:
	spin_unlock_bh(link->lock);
	return more;
}

/*
 * Makes an extent of the first of the @len bytes at @offset, if enough of them lie together
 * in a page that can be shared. It reduces @len to those that it has looked at.
 */
static bool rdg_tcp_keep_bytes(struct rdg_tcp_rx *rx, struct sk_buff *skb, u32 offset, u32 *len)
{
	const struct rdg_stream *stream = &rx->stream;
	struct skb_seq_state state;
	const u8 *data;
	bool keep;
	u32 n;

	if (stream->state != RDG_STREAM_BODY || !rx->frame_size || *len < RDG_EXTENT_MIN)
		return false;
	skb_prepare_seq_read(skb, offset, offset + *len, &state);
	n = min3(skb_seq_read(0, &data, &state), *len, stream->len - stream->filled);
	/* A linear part may be in the slab, and high memory has no lasting address. */
	keep = n >= RDG_EXTENT_MIN && virt_addr_valid(data) &&
	       (state.frag_data || !skb_head_is_locked(state.cur_skb));
	/* Nobody is charged for an unfinished frame, and a local peer can splice huge pages. */
	keep = keep && page_size(virt_to_head_page(data)) <=
		       RDG_EXTENT_PIN_FACTOR * max_t(u32, n, PAGE_SIZE);
	skb_abort_seq_read(&state);
	if (n)
		*len = n;
	if (!keep)
		return false;

	get_page(virt_to_page(data));
	rx->extents[rx->nr_extents++] = (struct rdg_extent){ data, stream->filled, n };
	return true;
}

/* For tcp_read_sock(). Returns how many of the @len bytes at @offset it has taken. */
static int rdg_tcp_take_bytes(read_descriptor_t *desc, struct sk_buff *skb, unsigned int offset,
			      size_t len)
{
	struct rdg_tcp *tcp = desc->arg.data;
	struct rdg_stream *stream = &tcp->rx.stream;
	u32 n, taken = 0;
	void *at;

	while (desc->count && taken < len) {
		n = len - taken;
		if (!rdg_tcp_keep_bytes(&tcp->rx, skb, offset + taken, &n)) {
			n = min(n, rdg_stream_room(stream, &at));
			if (skb_copy_bits(skb, offset + taken, at, n)) {
				rdg_tcp_fail(tcp, -EFAULT);
				desc->count = 0;
				break;
			}
		}
		rdg_stream_advance(stream, n);
		taken += n;
		if (stream->state >= RDG_STREAM_WHOLE && !rdg_tcp_take_message(tcp))
			desc->count = 0;
	}
	return taken;
}

/*
 * Hands over what has arrived, until the owner pauses the link. A whole frame may then
 * stay in the pages, and goes first next time. The socket is locked, so its receive
 * buffer bounds one call.
 */
void rdg_tcp_data_ready(struct sock *sk)
{
	struct rdg_tcp *tcp = sk->sk_user_data;
	read_descriptor_t desc = { .arg.data = tcp, .count = 1 };

	if (tcp->rx.stream.state < RDG_STREAM_WHOLE || rdg_tcp_take_message(tcp))
		tcp_read_sock(sk, &desc, rdg_tcp_take_bytes);
}

/* On failure, rdg_tcp_rx_close() frees what this has allocated. */
int rdg_tcp_rx_open(struct rdg_tcp *tcp, u32 frame_size)
{
	struct rdg_tcp_rx *rx = &tcp->rx;
	u32 i;

	for (i = 0; i < DIV_ROUND_UP(frame_size, PAGE_SIZE); i++) {
		rx->pages[i] = rdg_tcp_new_page(GFP_KERNEL);
		if (!rx->pages[i])
			return -ENOMEM;
	}
	rx->lent.pages = kmalloc_array(RDG_LENT_PER_LINK, sizeof(*rx->lent.pages), GFP_KERNEL);
	return rx->lent.pages ? 0 : -ENOMEM;
}

void rdg_tcp_rx_close(struct rdg_tcp *tcp)
{
	struct rdg_tcp_rx *rx = &tcp->rx;
	u32 i;

	for (i = 0; i < RDG_FRAME_PAGES && rx->pages[i]; i++)
		rdg_tcp_put_page(rx->pages[i]);
	for (i = 0; i < rx->nr_spares; i++)
		rdg_tcp_put_page(rx->spares[i]);
	rdg_tcp_drop_extents(rx);
	rdg_tcp_lent_forget(&rx->lent);
	kfree(rx->lent.pages);
}
