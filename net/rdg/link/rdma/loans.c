// SPDX-License-Identifier: GPL-2.0
/*
 * Receive pages that datagrams have borrowed. A link remembers those that it
 * lent last, still mapped, and receives into them again once they have been
 * read. That saves allocating, clearing and mapping a page for each one lent.
 */
#include <linux/sizes.h>

#include "rc.h"

/* Every link remembers one loan for this many of its ring's pages. */
#define RDG_PAGES_PER_LOAN	5

/*
 * No page is read before its datagram is whole, so long datagrams need more:
 * a few datagrams' worth, for as long as they keep coming.
 */
#define RDG_EXTRA_DATAGRAMS	4
#define RDG_EXTRA_HOLD		HZ
#define RDG_EXTRA_PER_LINK	(SZ_2M / PAGE_SIZE)
#define RDG_EXTRA_PER_DEVICE	(SZ_8M / PAGE_SIZE)

void rdg_recv_page_drop(struct rdg_rc *rc, struct rdg_recv_page page)
{
	ib_dma_unmap_page(rc->device->ib, page.dma, PAGE_SIZE, DMA_FROM_DEVICE);
	put_page(virt_to_page(page.address));
}

static struct rdg_recv_page *rdg_loan(struct rdg_loans *loans, u32 nth)
{
	u32 size = loans->base + RDG_EXTRA_PER_LINK;
	u32 i = loans->oldest + nth;

	return &loans->pages[i < size ? i : i - size];
}

static struct rdg_recv_page rdg_loans_take_oldest(struct rdg_loans *loans)
{
	struct rdg_recv_page page = *rdg_loan(loans, 0);

	loans->oldest = rdg_loan(loans, 1) - loans->pages;
	loans->count--;
	return page;
}

static void rdg_loans_write_off(struct rdg_rc *rc, u32 keep)
{
	while (rc->loans.count > keep)
		rdg_recv_page_drop(rc, rdg_loans_take_oldest(&rc->loans));
}

/* Takes a page that has been lent. Returns one to receive into, or an empty one. */
struct rdg_recv_page rdg_loans_exchange(struct rdg_rc *rc, struct rdg_recv_page lent)
{
	struct rdg_loans *loans = &rc->loans;
	struct rdg_recv_page back = {};

	/* Borrowers only read, and are done with that when they let go. */
	if (loans->count && page_ref_count(virt_to_page(rdg_loan(loans, 0)->address)) == 1) {
		back = rdg_loans_take_oldest(loans);
		ib_dma_sync_single_for_device(rc->device->ib, back.dma, PAGE_SIZE,
					      DMA_FROM_DEVICE);
	}
	rdg_loans_write_off(rc, loans->base + loans->extra - 1);
	*rdg_loan(loans, loans->count++) = lent;
	return back;
}

static void rdg_loans_set_extra(struct rdg_rc *rc, u32 extra)
{
	atomic_t *total = &rc->device->extra_loans;
	int change = extra - rc->loans.extra;
	int old = atomic_read(total);

	do {
		if (old + change > RDG_EXTRA_PER_DEVICE)
			return;
	} while (!atomic_try_cmpxchg(total, &old, old + change));

	rc->loans.extra = extra;
	rdg_loans_write_off(rc, rc->loans.base + extra);
}

/* Called for each frame, with the length of the longest datagram that borrows from it. */
void rdg_loans_adapt(struct rdg_rc *rc, u32 longest)
{
	u32 extra = min_t(u32, longest / PAGE_SIZE * RDG_EXTRA_DATAGRAMS, RDG_EXTRA_PER_LINK);
	struct rdg_loans *loans = &rc->loans;

	if (extra < loans->extra && time_before(jiffies, loans->hold_until))
		return;
	loans->hold_until = jiffies + RDG_EXTRA_HOLD;
	if (extra != loans->extra)
		rdg_loans_set_extra(rc, extra);
}

int rdg_loans_open(struct rdg_rc *rc)
{
	struct rdg_loans *loans = &rc->loans;

	loans->base = DIV_ROUND_UP(rc->recv.depth * rc->recv.nr_pages, RDG_PAGES_PER_LOAN);
	loans->pages = kvmalloc_node(array_size(loans->base + RDG_EXTRA_PER_LINK,
						sizeof(*loans->pages)),
				     GFP_KERNEL, ibdev_to_node(rc->device->ib));
	return loans->pages ? 0 : -ENOMEM;
}

void rdg_loans_close(struct rdg_rc *rc)
{
	rdg_loans_write_off(rc, 0);
	rdg_loans_set_extra(rc, 0);
	kvfree(rc->loans.pages);
}
