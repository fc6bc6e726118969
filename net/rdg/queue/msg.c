// SPDX-License-Identifier: GPL-2.0
/* Outgoing payloads: copied once from the user, and posted from there. */
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "msg.h"

#define RDG_LARGE_ORDER	get_order(SZ_32K)
#define RDG_LARGE_SIZE	(PAGE_SIZE << RDG_LARGE_ORDER)

/* Below this, copying is cheaper than mapping and gathering. */
#define RDG_ATTACH_MIN	512

static struct page **rdg_msg_pages(const struct rdg_msg *msg)
{
	return (struct page **)msg->data;
}

/* Large pages are welcome, but not worth any reclaim. */
static struct page *rdg_msg_alloc_page(struct rdg_msg *msg, u32 index, u32 left)
{
	struct page *page;

	if (index == msg->nr_large && left >= RDG_LARGE_SIZE) {
		page = alloc_pages((GFP_KERNEL_ACCOUNT & ~__GFP_DIRECT_RECLAIM) |
				   __GFP_COMP | __GFP_NOWARN | __GFP_NORETRY,
				   RDG_LARGE_ORDER);
		if (page) {
			msg->nr_large++;
			return page;
		}
	}
	return alloc_page(GFP_KERNEL_ACCOUNT);
}

/* How many pages of the smallest size hold a payload. */
static u32 rdg_msg_span(u32 len)
{
	return len > RDG_MSG_SHORT ? DIV_ROUND_UP(len, PAGE_SIZE) : 0;
}

static int rdg_msg_read_pages(struct rdg_net *rn, struct rdg_msg *msg, struct iov_iter *from)
{
	struct page **pages = rdg_msg_pages(msg);
	u32 i, n, left;

	for (i = 0, left = msg->out.len; left; i++, left -= n) {
		if (!pages[i]) {
			pages[i] = rdg_msg_alloc_page(msg, i, left);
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

static size_t rdg_msg_size(u32 len)
{
	return sizeof(struct rdg_msg) + (rdg_msg_span(len) * sizeof(struct page *) ?: len);
}

/* The memory that a datagram of @len bytes takes. */
u32 rdg_msg_truesize(u32 len)
{
	return kmalloc_size_roundup(rdg_msg_size(len)) + rdg_msg_span(len) * PAGE_SIZE;
}

static struct rdg_msg *rdg_msg_alloc(struct rdg_net *rn, u32 len)
{
	size_t pointers = rdg_msg_span(len) * sizeof(struct page *);
	struct rdg_msg *msg = kmalloc(rdg_msg_size(len), GFP_KERNEL_ACCOUNT);

	if (!msg)
		return NULL;
	memset(msg, 0, struct_size(msg, data, pointers));
	rdg_count(rn, allocations);
	return msg;
}

/* Takes over @spare, which is NULL or what rdg_spares_take() gave for @len. */
struct rdg_msg *rdg_msg_create(struct rdg_net *rn, struct iov_iter *from, u32 len,
			       struct rdg_msg *spare)
{
	struct rdg_msg *msg = spare ?: rdg_msg_alloc(rn, len);
	int err;

	if (!msg)
		return ERR_PTR(-ENOMEM);
	msg->out.len = len;

	if (len > RDG_MSG_SHORT)
		err = rdg_msg_read_pages(rn, msg, from);
	else
		err = copy_from_iter_full(msg->data, len, from) ? 0 : -EFAULT;
	if (err) {
		rdg_msg_free(msg);
		return ERR_PTR(err);
	}
	return msg;
}

void rdg_msg_free(struct rdg_msg *msg)
{
	struct page **pages = rdg_msg_pages(msg);
	u32 i;

	for (i = 0; i < rdg_msg_span(msg->out.len) && pages[i]; i++)
		put_page(pages[i]);
	kfree(msg);
}

/* A peer's ack can come before the completions of the frames that it covers. */
static bool rdg_msg_is_in_flight(const struct rdg_msg *msg)
{
	struct page **pages = rdg_msg_pages(msg);
	u32 i;

	for (i = 0; i < rdg_msg_span(msg->out.len) && pages[i]; i++)
		if (page_ref_count(pages[i]) != 1)
			return true;
	return false;
}

/* Keeps or frees a resolved datagram. */
void rdg_spares_add(struct rdg_spares *spares, struct rdg_msg *msg)
{
	if (!rdg_msg_span(msg->out.len)) {
		rdg_msg_free(msg);
		return;
	}
	list_add(&msg->in_dest, &spares->msgs);
	WRITE_ONCE(spares->bytes, spares->bytes + msg->out.len);
}

static void rdg_spares_remove(struct rdg_spares *spares, struct rdg_msg *msg)
{
	list_del(&msg->in_dest);
	WRITE_ONCE(spares->bytes, spares->bytes - msg->out.len);
}

/* Returns the latest, with nothing but its pages left, if they are free and suit @len. */
struct rdg_msg *rdg_spares_take(struct rdg_spares *spares, u32 len)
{
	struct rdg_msg *msg = list_first_entry_or_null(&spares->msgs, struct rdg_msg, in_dest);

	if (!msg || rdg_msg_span(msg->out.len) != rdg_msg_span(len) ||
	    rdg_msg_is_in_flight(msg))
		return NULL;
	rdg_spares_remove(spares, msg);
	*msg = (struct rdg_msg){ .nr_large = msg->nr_large };
	return msg;
}

void rdg_spares_trim(struct rdg_spares *spares, u64 bytes)
{
	while (spares->bytes > bytes) {
		struct rdg_msg *msg = list_last_entry(&spares->msgs, struct rdg_msg, in_dest);

		rdg_spares_remove(spares, msg);
		rdg_msg_free(msg);
	}
}

/* Appends part of the payload to a frame. Returns how much it had to copy. */
u32 rdg_msg_fill(const struct rdg_msg *msg, struct rdg_outframe *frame, u32 offset, u32 len)
{
	u32 large = msg->nr_large * RDG_LARGE_SIZE;
	u32 n, copied = 0;

	if (msg->out.len <= RDG_MSG_SHORT) {
		memcpy(rdg_outframe_stage(frame, len), msg->data + offset, len);
		return len;
	}

	for (; len; offset += n, len -= n) {
		u32 i = offset < large ? offset / RDG_LARGE_SIZE :
					 msg->nr_large + (offset - large) / PAGE_SIZE;
		struct page *page = rdg_msg_pages(msg)[i];
		u32 at = offset & (page_size(page) - 1);

		n = min_t(u32, len, page_size(page) - at);
		if (n >= RDG_ATTACH_MIN && rdg_outframe_attach(frame, page, at, n))
			continue;
		memcpy(rdg_outframe_stage(frame, n), page_address(page) + at, n);
		copied += n;
	}
	return copied;
}
