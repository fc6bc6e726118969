// SPDX-License-Identifier: GPL-2.0
/*
 * Receive pages that datagrams have borrowed. A link remembers those that it
 * lent last, still mapped, and receives into them again once they have been
 * read. That saves allocating, clearing and mapping a page for each one lent.
 */
#include <linux/sizes.h>

#include "rc.h"

/* A link may always cache one lent page for every so many pages of its ring. */
#define RDG_PAGES_PER_CACHED	5

/*
 * A program cannot read a datagram until it is whole, so the pages of long ones
 * come back late. While those keep arriving, the cache grows by enough to hold
 * a few of them and a burst that fills half the ring, within a limit for the
 * link and one for the device.
 */
#define RDG_EXTRA_DATAGRAMS	4
#define RDG_EXTRA_HOLD		HZ
#define RDG_EXTRA_PER_LINK	(SZ_2M / PAGE_SIZE)
#define RDG_EXTRA_PER_DEVICE	(SZ_8M / PAGE_SIZE)

void rdg_recv_page_drop(struct rdg_rc *rc, struct rdg_recv_page page)
{
	ib_dma_unmap_page(rc->device->ib, page.dma, rc->recv.page_len, DMA_FROM_DEVICE);
	put_page(virt_to_page(page.address));
}

static struct rdg_recv_page *rdg_rx_page_cache_at(struct rdg_rx_page_cache *cache, u32 nth)
{
	u32 size = cache->base + cache->max_extra;
	u32 i = cache->oldest + nth;

	return &cache->pages[i < size ? i : i - size];
}

static struct rdg_recv_page rdg_rx_page_cache_take_oldest(struct rdg_rx_page_cache *cache)
{
	struct rdg_recv_page page = *rdg_rx_page_cache_at(cache, 0);

	cache->oldest = rdg_rx_page_cache_at(cache, 1) - cache->pages;
	cache->count--;
	return page;
}

static void rdg_rx_page_cache_trim(struct rdg_rc *rc, u32 keep)
{
	while (rc->page_cache.count > keep)
		rdg_recv_page_drop(rc, rdg_rx_page_cache_take_oldest(&rc->page_cache));
}

/*
 * Caches a page that has just been lent. Returns the oldest cached page if no
 * datagram uses it any more, and otherwise one whose address is NULL.
 */
struct rdg_recv_page rdg_rx_page_cache_exchange(struct rdg_rc *rc, struct rdg_recv_page lent)
{
	struct rdg_rx_page_cache *cache = &rc->page_cache;
	struct rdg_recv_page back = {};

	/*
	 * If only our reference is left, the datagrams have finished with the page.
	 * They never write to it, so it can go straight back to the device.
	 */
	if (cache->count &&
	    page_ref_count(virt_to_page(rdg_rx_page_cache_at(cache, 0)->address)) == 1) {
		back = rdg_rx_page_cache_take_oldest(cache);
		ib_dma_sync_single_for_device(rc->device->ib, back.dma, rc->recv.page_len,
					      DMA_FROM_DEVICE);
	}
	rdg_rx_page_cache_trim(rc, cache->base + cache->extra - 1);
	*rdg_rx_page_cache_at(cache, cache->count++) = lent;
	return back;
}

static void rdg_rx_page_cache_set_extra(struct rdg_rc *rc, u32 extra)
{
	atomic_t *total = &rc->device->extra_cached;
	int change = extra - rc->page_cache.extra;
	int old = atomic_read(total);

	do {
		if (old + change > RDG_EXTRA_PER_DEVICE)
			return;
	} while (!atomic_try_cmpxchg(total, &old, old + change));

	rc->page_cache.extra = extra;
	rdg_rx_page_cache_trim(rc, rc->page_cache.base + extra);
}

/* Called for each frame, with the length of the longest datagram that borrows from it. */
void rdg_rx_page_cache_adapt(struct rdg_rc *rc, u32 longest)
{
	struct rdg_rx_page_cache *cache = &rc->page_cache;
	u32 burst = longest ? rc->recv.depth * rc->recv.nr_pages / 2 : 0;
	u32 extra = min_t(u32, longest / PAGE_SIZE * RDG_EXTRA_DATAGRAMS + burst, cache->max_extra);

	if (extra < cache->extra && time_before(jiffies, cache->hold_until))
		return;
	cache->hold_until = jiffies + RDG_EXTRA_HOLD;
	if (extra != cache->extra)
		rdg_rx_page_cache_set_extra(rc, extra);
}

/* How many pages a link may always cache. */
u32 rdg_rx_page_cache_base(u32 ring_pages)
{
	return DIV_ROUND_UP(ring_pages, RDG_PAGES_PER_CACHED);
}

int rdg_rx_page_cache_open(struct rdg_rc *rc)
{
	struct rdg_rx_page_cache *cache = &rc->page_cache;

	cache->base = rdg_rx_page_cache_base(rc->recv.depth * rc->recv.nr_pages);
	/* A light link is to stay small, and bounce buffers are too scarce to be kept for speed. */
	if (rc->shares[RDG_BUDGET_RINGS] && !rc->shares[RDG_BUDGET_BOUNCE])
		cache->max_extra = RDG_EXTRA_PER_LINK;
	cache->pages = kvmalloc_node(array_size(cache->base + cache->max_extra,
						sizeof(*cache->pages)),
				     GFP_KERNEL, ibdev_to_node(rc->device->ib));
	return cache->pages ? 0 : -ENOMEM;
}

void rdg_rx_page_cache_close(struct rdg_rc *rc)
{
	rdg_rx_page_cache_trim(rc, 0);
	rdg_rx_page_cache_set_extra(rc, 0);
	kvfree(rc->page_cache.pages);
}
