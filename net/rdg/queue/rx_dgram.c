// SPDX-License-Identifier: GPL-2.0
/*
 * Incoming payloads. Short ones are copied, so that they pin no frame. Long ones
 * borrow the frames' pages, but however a peer cuts them up, never more than
 * one for each RDG_DGRAM_SHORT bytes: with 4 KiB pages, twice their length. A
 * stretch of a larger page counts as one page, or as its length if that is more.
 */
#include <linux/bvec.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "params.h"
#include "rx_dgram.h"

/* How much of a borrowed page a datagram can expect to fill, with frames of the usual size. */
#define RDG_RX_DGRAM_PIECE	min_t(u32, PAGE_SIZE, SZ_32K)
#define RDG_RX_DGRAM_GFP	(GFP_ATOMIC | __GFP_NOWARN | __GFP_NOMEMALLOC)

static_assert(sizeof(struct rdg_rx_dgram) <= RDG_DATAGRAM_OVERHEAD);

static struct bio_vec *rdg_rx_dgram_vecs(const struct rdg_rx_dgram *dgram)
{
	return (struct bio_vec *)dgram->data;
}

/* The most pages that a datagram of @len bytes may hold. */
static u32 rdg_rx_dgram_max_vecs(u32 len)
{
	u32 pieces = DIV_ROUND_UP(len, RDG_RX_DGRAM_PIECE);

	if (len <= RDG_DGRAM_SHORT)
		return 0;
	return min_t(u32, pieces + pieces / 4 + 2, len / RDG_DGRAM_SHORT);
}

static size_t rdg_rx_dgram_size(u32 len)
{
	return sizeof(struct rdg_rx_dgram) +
	       (rdg_rx_dgram_max_vecs(len) * sizeof(struct bio_vec) ?: len);
}

/* The most memory that a datagram of @len bytes can come to take. */
u32 rdg_rx_dgram_max_truesize(u32 len)
{
	return kmalloc_size_roundup(rdg_rx_dgram_size(len)) +
	       rdg_rx_dgram_max_vecs(len) * PAGE_SIZE;
}

/* The memory that it takes now. A page that two datagrams share counts for both. */
u32 rdg_rx_dgram_truesize(const struct rdg_rx_dgram *dgram)
{
	return kmalloc_size_roundup(rdg_rx_dgram_size(dgram->len)) + dgram->nr_vecs * PAGE_SIZE +
	       dgram->surplus;
}

/**
 * rdg_rx_dgram_alloc() - allocate an empty incoming datagram
 * @len: the length that it will have
 *
 * Context: Process or softirq context. Does not sleep.
 * Return: the datagram, or NULL.
 */
struct rdg_rx_dgram *rdg_rx_dgram_alloc(u32 len)
{
	struct rdg_rx_dgram *dgram = kmalloc(rdg_rx_dgram_size(len), RDG_RX_DGRAM_GFP);

	if (dgram)
		*dgram = (struct rdg_rx_dgram){
			.references = REFCOUNT_INIT(1),
			.len = len,
			.max_vecs = rdg_rx_dgram_max_vecs(len),
		};
	return dgram;
}

/**
 * rdg_rx_dgram_free() - free a datagram, and release its pages
 * @dgram: a datagram that is on no queue
 *
 * Context: Process or softirq context.
 */
void rdg_rx_dgram_free(struct rdg_rx_dgram *dgram)
{
	u32 i;

	for (i = 0; i < dgram->nr_vecs; i++)
		put_page(rdg_rx_dgram_vecs(dgram)[i].bv_page);
	kfree(dgram);
}

static struct bio_vec *rdg_rx_dgram_add(struct rdg_rx_dgram *dgram, struct page *page, u32 offset,
					u32 len)
{
	struct bio_vec *vec = &rdg_rx_dgram_vecs(dgram)[dgram->nr_vecs++];

	*vec = (struct bio_vec){ .bv_page = page, .bv_offset = offset, .bv_len = len };
	return vec;
}

/* Whether it can borrow that much more, and still copy all of the payload that is to come. */
static bool rdg_rx_dgram_can_hold(const struct rdg_rx_dgram *dgram, u32 bytes)
{
	u32 to_come = DIV_ROUND_UP(dgram->len - dgram->filled, PAGE_SIZE);

	return (dgram->nr_vecs + to_come) * PAGE_SIZE + dgram->surplus + bytes <=
	       dgram->max_vecs * PAGE_SIZE;
}

/* Takes a reference to the page of one of the frame's extents, instead of copying. */
static bool rdg_rx_dgram_share(struct rdg_rx_dgram *dgram, const void *data, u32 len)
{
	u32 size = max_t(u32, len, PAGE_SIZE);

	if (len < RDG_EXTENT_MIN || !rdg_rx_dgram_can_hold(dgram, size) ||
	    page_size(virt_to_head_page(data)) > RDG_EXTENT_PIN_FACTOR * size)
		return false;
	get_page(virt_to_page(data));
	rdg_rx_dgram_add(dgram, virt_to_page(data), offset_in_page(data), len);
	dgram->surplus += size - PAGE_SIZE;
	dgram->own_tail = false;
	return true;
}

/* Takes references to the frame's own pages, instead of copying. */
static bool rdg_rx_dgram_borrow(struct rdg_rx_dgram *dgram, struct rdg_inframe *frame, u32 offset,
				u32 len)
{
	u32 n, i = offset / PAGE_SIZE, last = (offset + len - 1) / PAGE_SIZE;

	if (!frame->may_lend || !rdg_rx_dgram_can_hold(dgram, (last - i + 1) * PAGE_SIZE))
		return false;

	for (; len; i++, offset += n, len -= n) {
		struct page *page = virt_to_page(frame->pages[i]);

		n = min_t(u32, len, PAGE_SIZE - offset_in_page(offset));
		get_page(page);
		rdg_rx_dgram_add(dgram, page, offset_in_page(offset), n);
		frame->lent |= BIT(i);
	}
	frame->longest_borrower = max(frame->longest_borrower, dgram->len);
	dgram->own_tail = false;
	return true;
}

static bool rdg_rx_dgram_copy_in(struct rdg_net *rn, struct rdg_rx_dgram *dgram,
				 const struct rdg_inframe *frame, u32 offset, u32 len)
{
	struct bio_vec *vec = NULL;
	struct page *page;
	u32 n;

	if (dgram->own_tail)
		vec = &rdg_rx_dgram_vecs(dgram)[dgram->nr_vecs - 1];
	for (; len; offset += n, len -= n) {
		if (!vec || vec->bv_len == PAGE_SIZE) {
			page = alloc_page(RDG_RX_DGRAM_GFP);
			if (!page)
				return false;
			rdg_count(rn, allocations);
			vec = rdg_rx_dgram_add(dgram, page, 0, 0);
			dgram->own_tail = true;
		}
		n = min_t(u32, len, PAGE_SIZE - vec->bv_len);
		rdg_inframe_read(frame, offset, page_address(vec->bv_page) + vec->bv_len, n);
		vec->bv_len += n;
	}
	return true;
}

/**
 * rdg_rx_dgram_append() - add part of a frame to a datagram's payload
 * @rn: where to count
 * @dgram: the datagram
 * @frame: the frame
 * @offset: where the bytes start in @frame
 * @len: how many; not 0, and no more than the datagram lacks
 *
 * The bytes are copied, or else the datagram takes references to their pages, and marks
 * those that are the frame's own in @frame->lent.
 *
 * Context: Under the lock of the connection that is receiving @dgram.
 * Return: false if memory ran out. The caller must then discard the datagram.
 */
bool rdg_rx_dgram_append(struct rdg_net *rn, struct rdg_rx_dgram *dgram, struct rdg_inframe *frame,
			 u32 offset, u32 len)
{
	const void *extent;
	u32 n;

	if (!dgram->max_vecs) {
		rdg_inframe_read(frame, offset, dgram->data + dgram->filled, len);
		dgram->filled += len;
		rdg_count_add(rn, rx_copied_bytes, len);
		return true;
	}

	for (; len; offset += n, len -= n) {
		n = len;
		extent = rdg_inframe_find(frame, offset, &n);
		dgram->filled += n;
		if (extent ? rdg_rx_dgram_share(dgram, extent, n) :
			     rdg_rx_dgram_borrow(dgram, frame, offset, n))
			continue;
		if (!rdg_rx_dgram_copy_in(rn, dgram, frame, offset, n))
			return false;
		rdg_count_add(rn, rx_copied_bytes, n);
	}
	return true;
}

/**
 * rdg_rx_dgram_copy_out() - copy the start of a datagram's payload to a reader
 * @dgram: the datagram
 * @to: the reader's buffer
 * @len: how many bytes; at most the datagram's length
 *
 * Context: Process context. May sleep.
 * Return: false on a fault.
 */
bool rdg_rx_dgram_copy_out(const struct rdg_rx_dgram *dgram, struct iov_iter *to, u32 len)
{
	const struct bio_vec *vec = rdg_rx_dgram_vecs(dgram);
	u32 n;

	if (!dgram->max_vecs)
		return copy_to_iter(dgram->data, len, to) == len;

	for (; len; vec++, len -= n) {
		n = min(len, vec->bv_len);
		if (copy_to_iter(page_address(vec->bv_page) + vec->bv_offset, n, to) != n)
			return false;
		cond_resched();
	}
	return true;
}
