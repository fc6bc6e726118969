// SPDX-License-Identifier: GPL-2.0
/* Outgoing payloads: copied once from the user, and posted from there. */
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "msg.h"

#define RDG_MSG_SHORT	(PAGE_SIZE / 2)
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

static int rdg_msg_read_pages(struct rdg_net *rn, struct rdg_msg *msg, struct iov_iter *from)
{
	u32 i, n, left;

	for (i = 0, left = msg->out.len; left; i++, left -= n) {
		struct page *page = rdg_msg_alloc_page(msg, i, left);

		if (!page)
			return -ENOMEM;
		rdg_msg_pages(msg)[i] = page;
		n = min_t(u32, left, page_size(page));
		if (!copy_from_iter_full(page_address(page), n, from))
			return -EFAULT;
		cond_resched();
	}
	rdg_count_add(rn, allocations, i);
	return 0;
}

struct rdg_msg *rdg_msg_create(struct rdg_net *rn, struct iov_iter *from, u32 len)
{
	bool paged = len > RDG_MSG_SHORT;
	size_t size = paged ? DIV_ROUND_UP(len, PAGE_SIZE) * sizeof(struct page *) : len;
	struct rdg_msg *msg;
	int err;

	msg = kmalloc(struct_size(msg, data, size), GFP_KERNEL_ACCOUNT);
	if (!msg)
		return ERR_PTR(-ENOMEM);
	memset(msg, 0, sizeof(*msg));
	msg->out.len = len;
	rdg_count(rn, allocations);

	if (paged) {
		memset(msg->data, 0, size);
		err = rdg_msg_read_pages(rn, msg, from);
	} else {
		err = copy_from_iter_full(msg->data, len, from) ? 0 : -EFAULT;
	}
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

	if (msg->out.len > RDG_MSG_SHORT)
		for (i = 0; i < DIV_ROUND_UP(msg->out.len, PAGE_SIZE) && pages[i]; i++)
			put_page(pages[i]);
	kfree(msg);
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
