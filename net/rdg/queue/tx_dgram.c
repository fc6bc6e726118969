// SPDX-License-Identifier: GPL-2.0
/* Outgoing payloads: copied once from the user or not at all, and posted from there. */
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "proto/rcvbuf.h"
#include "tx_dgram.h"

#define RDG_LARGE_ORDER	get_order(SZ_32K)
#define RDG_LARGE_SIZE	(PAGE_SIZE << RDG_LARGE_ORDER)

/* Below this, copying is cheaper than mapping and gathering. */
#define RDG_ATTACH_MIN	512

/* A few frames' worth, and few enough to free under a lock. */
#define RDG_MAX_CACHED_SHORTS 2048

static struct page **rdg_tx_dgram_pages(const struct rdg_tx_dgram *dgram)
{
	return (struct page **)dgram->data;
}

/* Tries for a large page without reclaiming, and falls back to a single page. */
static struct page *rdg_tx_dgram_alloc_page(struct rdg_tx_dgram *dgram, u32 index, u32 left)
{
	struct page *page;

	if (index == dgram->nr_large && left >= RDG_LARGE_SIZE) {
		page = alloc_pages((GFP_KERNEL_ACCOUNT & ~__GFP_DIRECT_RECLAIM) |
				   __GFP_COMP | __GFP_NOWARN | __GFP_NORETRY,
				   RDG_LARGE_ORDER);
		if (page) {
			dgram->nr_large++;
			return page;
		}
	}
	return alloc_page(GFP_KERNEL_ACCOUNT);
}

/* How many pages of the smallest size hold a payload. */
static u32 rdg_tx_dgram_span(u32 len)
{
	return len > RDG_DGRAM_SHORT ? DIV_ROUND_UP(len, PAGE_SIZE) : 0;
}

static int rdg_tx_dgram_read_pages(struct rdg_net *rn, struct rdg_tx_dgram *dgram,
				   struct iov_iter *from)
{
	struct page **pages = rdg_tx_dgram_pages(dgram);
	u32 i, n, left;

	for (i = 0, left = dgram->entry.len; left; i++, left -= n) {
		if (!pages[i]) {
			pages[i] = rdg_tx_dgram_alloc_page(dgram, i, left);
			if (!pages[i])
				return -ENOMEM;
			rdg_count(rn, allocations);
		}
		n = min_t(u32, left, page_size(pages[i]));
		if (!copy_from_iter_full(page_address(pages[i]), n, from))
			return -EFAULT;
		cond_resched();
	}
	return 0;
}

/* Short payloads are rounded up, so that a cached datagram suits more than one length. */
static size_t rdg_tx_dgram_size(u32 len)
{
	return sizeof(struct rdg_tx_dgram) +
	       (rdg_tx_dgram_span(len) * sizeof(struct page *) ?: ALIGN(len, 32));
}

/* The memory that a datagram of @len bytes takes. */
u32 rdg_tx_dgram_truesize(u32 len)
{
	return kmalloc_size_roundup(rdg_tx_dgram_size(len)) + rdg_tx_dgram_span(len) * PAGE_SIZE;
}

static struct rdg_tx_dgram *rdg_tx_dgram_alloc(struct rdg_net *rn, u32 len)
{
	size_t pointers = rdg_tx_dgram_span(len) * sizeof(struct page *);
	struct rdg_tx_dgram *dgram = kmalloc(rdg_tx_dgram_size(len), GFP_KERNEL_ACCOUNT);

	if (!dgram)
		return NULL;
	memset(dgram, 0, struct_size(dgram, data, pointers));
	rdg_count(rn, allocations);
	return dgram;
}

/**
 * rdg_tx_dgram_create() - make an outgoing datagram from a sender's buffer
 * @rn: where to count
 * @from: the payload
 * @len: the datagram's length
 * @cached: NULL, or what rdg_outbox_reserve() gave for @len. It is used up even on failure.
 *
 * Context: Process context. May sleep.
 * Return: the datagram, or an error pointer: -ENOMEM or -EFAULT.
 */
struct rdg_tx_dgram *rdg_tx_dgram_create(struct rdg_net *rn, struct iov_iter *from, u32 len,
					 struct rdg_tx_dgram *cached)
{
	struct rdg_tx_dgram *dgram = cached ?: rdg_tx_dgram_alloc(rn, len);
	int err;

	if (!dgram)
		return ERR_PTR(-ENOMEM);
	dgram->entry.len = len;

	if (len > RDG_DGRAM_SHORT)
		err = rdg_tx_dgram_read_pages(rn, dgram, from);
	else
		err = copy_from_iter_full(dgram->data, len, from) ? 0 : -EFAULT;
	if (err) {
		rdg_tx_dgram_free(dgram);
		return ERR_PTR(err);
	}
	return dgram;
}

/* Like rdg_tx_dgram_create(), for a zero-copy send. On success it takes over @payload. */
struct rdg_tx_dgram *rdg_tx_dgram_wrap(struct rdg_net *rn, struct rdg_tx_buffer *payload)
{
	struct rdg_tx_dgram *dgram = rdg_tx_dgram_alloc(rn, sizeof(payload));

	if (!dgram)
		return ERR_PTR(-ENOMEM);
	dgram->entry.len = payload->buffer.len;
	dgram->zerocopy = true;
	*(struct rdg_tx_buffer **)dgram->data = payload;
	return dgram;
}

/* Sets the outcome, unless it has one. The completion follows when no device has the memory. */
void rdg_tx_transfer_end(struct rdg_tx_transfer *transfer, int error)
{
	struct rdg_tx_buffer *local = transfer->local;

	if (!local)
		return;
	local->outcome.value = transfer->proto.result;
	local->outcome.error = error;
	if (error && transfer->proto.exposed)
		local->outcome.flags = RDG_COMPLETION_MAY_HAVE_BEGUN;
	transfer->local = NULL;
	rdg_buffer_put(&local->buffer);
}

/* Frees a transfer that was never queued, or does nothing for NULL. */
void rdg_tx_transfer_free(struct rdg_tx_transfer *transfer)
{
	if (transfer)
		rdg_tx_transfer_end(transfer, 0);
	kfree(transfer);
}

/* Frees a resolved datagram's transfer. If that was still pending, it fails with @error. */
void rdg_tx_dgram_end_transfer(struct rdg_tx_dgram *dgram, int error)
{
	struct rdg_tx_transfer *transfer = rdg_tx_dgram_transfer(dgram);

	rdg_tx_transfer_end(transfer, error);
	kfree(transfer);
	dgram->entry.transfer = NULL;
}

/**
 * rdg_tx_dgram_free() - free an outgoing datagram
 * @dgram: a datagram that is on no list; its transfer, if any, is left to the caller
 *
 * Frames in flight have their own references to its pages.
 *
 * Context: Process or softirq context.
 */
void rdg_tx_dgram_free(struct rdg_tx_dgram *dgram)
{
	struct page **pages = rdg_tx_dgram_pages(dgram);
	u32 i;

	if (unlikely(dgram->zerocopy))
		rdg_buffer_put(&rdg_tx_dgram_zerocopy(dgram)->buffer);
	else
		for (i = 0; i < rdg_tx_dgram_span(dgram->entry.len) && pages[i]; i++)
			put_page(pages[i]);
	kfree(dgram);
}

/*
 * Whether a frame still refers to the datagram's pages. That can be so after it is
 * resolved, because the peer's ack may come before the send completes.
 */
static bool rdg_tx_dgram_is_in_flight(const struct rdg_tx_dgram *dgram)
{
	struct page **pages = rdg_tx_dgram_pages(dgram);
	u32 i;

	for (i = 0; i < rdg_tx_dgram_span(dgram->entry.len) && pages[i]; i++)
		if (page_ref_count(pages[i]) != 1)
			return true;
	return false;
}

static struct list_head *rdg_tx_cache_list(struct rdg_tx_cache *cache, u32 len)
{
	return len > RDG_DGRAM_SHORT ? &cache->paged : &cache->shorts;
}

/* Keeps or frees a resolved datagram. */
void rdg_tx_cache_add(struct rdg_tx_cache *cache, struct rdg_tx_dgram *dgram)
{
	bool is_short = dgram->entry.len <= RDG_DGRAM_SHORT;

	if (dgram->zerocopy || (is_short && cache->nr_shorts == RDG_MAX_CACHED_SHORTS)) {
		rdg_tx_dgram_free(dgram);
		return;
	}
	cache->nr_shorts += is_short;
	list_add(&dgram->in_dest, rdg_tx_cache_list(cache, dgram->entry.len));
	cache->bytes += rdg_cost(dgram->entry.len);
}

static void rdg_tx_cache_remove(struct rdg_tx_cache *cache, struct rdg_tx_dgram *dgram)
{
	list_del(&dgram->in_dest);
	cache->nr_shorts -= dgram->entry.len <= RDG_DGRAM_SHORT;
	cache->bytes -= rdg_cost(dgram->entry.len);
}

/*
 * Returns the newest cached datagram of @len's kind, cleared except for its pages, if it has
 * the right size and no frame refers to it. Otherwise returns NULL.
 */
struct rdg_tx_dgram *rdg_tx_cache_take(struct rdg_tx_cache *cache, u32 len)
{
	struct rdg_tx_dgram *dgram = list_first_entry_or_null(rdg_tx_cache_list(cache, len),
							      struct rdg_tx_dgram, in_dest);

	if (!dgram || rdg_tx_dgram_size(dgram->entry.len) != rdg_tx_dgram_size(len) ||
	    rdg_tx_dgram_is_in_flight(dgram))
		return NULL;
	rdg_tx_cache_remove(cache, dgram);
	*dgram = (struct rdg_tx_dgram){ .entry.len = len, .nr_large = dgram->nr_large };
	return dgram;
}

/* Short datagrams go first, since they are the cheaper to make again. */
void rdg_tx_cache_trim(struct rdg_tx_cache *cache, u64 bytes)
{
	while (cache->bytes > bytes) {
		struct list_head *list = cache->nr_shorts ? &cache->shorts : &cache->paged;
		struct rdg_tx_dgram *dgram = list_last_entry(list, struct rdg_tx_dgram, in_dest);

		rdg_tx_cache_remove(cache, dgram);
		rdg_tx_dgram_free(dgram);
	}
}

static u32 rdg_tx_buffer_fill(struct rdg_tx_buffer *payload, struct rdg_outframe *frame,
			      u32 offset, u32 len)
{
	struct rdg_buffer *buffer = &payload->buffer;
	const struct rdg_span *span = rdg_buffer_find(buffer, offset);
	struct rdg_piece piece;
	struct bio_vec part;
	u32 copied = 0;

	for (; len; offset += part.bv_len, len -= part.bv_len) {
		part = rdg_span_part(span++, offset, len);
		piece = (struct rdg_piece){ part.bv_page, buffer, part.bv_offset, part.bv_len };
		if (piece.len >= RDG_ATTACH_MIN && rdg_outframe_attach(frame, piece))
			continue;
		memcpy_from_bvec(rdg_outframe_stage(frame, part.bv_len), &part);
		copied += part.bv_len;
	}
	payload->copied = min_t(u32, payload->copied + copied, buffer->len);
	return copied;
}

/**
 * rdg_tx_dgram_fill() - append part of a datagram's payload to a frame
 * @dgram: the datagram
 * @frame: a frame with room for @len more bytes
 * @offset: where to start in the payload
 * @len: how many bytes
 *
 * Long pieces are attached by reference if the frame can take them. The rest is
 * copied.
 *
 * Context: Under the lock of the datagram's connection.
 * Return: how many bytes were copied.
 */
u32 rdg_tx_dgram_fill(const struct rdg_tx_dgram *dgram, struct rdg_outframe *frame, u32 offset,
		      u32 len)
{
	u32 large = dgram->nr_large * RDG_LARGE_SIZE;
	u32 n, copied = 0;

	if (unlikely(dgram->zerocopy))
		return rdg_tx_buffer_fill(rdg_tx_dgram_zerocopy(dgram), frame, offset, len);
	if (dgram->entry.len <= RDG_DGRAM_SHORT) {
		memcpy(rdg_outframe_stage(frame, len), dgram->data + offset, len);
		return len;
	}

	for (; len; offset += n, len -= n) {
		u32 i = offset < large ? offset / RDG_LARGE_SIZE :
					 dgram->nr_large + (offset - large) / PAGE_SIZE;
		struct page *page = rdg_tx_dgram_pages(dgram)[i];
		u32 at = offset & (page_size(page) - 1);

		n = min_t(u32, len, page_size(page) - at);
		if (n >= RDG_ATTACH_MIN &&
		    rdg_outframe_attach(frame, (struct rdg_piece){ page, NULL, at, n }))
			continue;
		memcpy(rdg_outframe_stage(frame, n), page_address(page) + at, n);
		copied += n;
	}
	return copied;
}
