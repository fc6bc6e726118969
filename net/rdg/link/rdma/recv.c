// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping receives posted.
 *
 * Datagrams borrow the pages of a frame, and the slot gets others: pages lent
 * earlier that have been read since, or else fresh ones. If that fails, the slot
 * waits for a worker and nothing more is lent, so the ring is never short of
 * more than one slot for want of memory.
 */
#include "rc.h"

#define RDG_RECV_BATCH_MAX	8
#define RDG_REFILL_DELAY_MS	20

static struct rdg_recv_page rdg_slot_page(const struct rdg_recv_slot *slot, u32 i)
{
	return (struct rdg_recv_page){ slot->pages[i], slot->sges[i].addr };
}

/* Moves a lent page from its slot to the cache. Returns whether the cache replaced it. */
static bool rdg_recv_lend(struct rdg_rc *rc, struct rdg_recv_slot *slot, u32 i)
{
	struct rdg_recv_page back = rdg_rx_page_cache_exchange(rc, rdg_slot_page(slot, i));

	slot->pages[i] = back.address;
	slot->sges[i].addr = back.dma;
	return back.address;
}

/* Gives a slot the pages that it lacks. */
static bool rdg_recv_fill(struct rdg_rc *rc, struct rdg_recv_slot *slot, gfp_t gfp)
{
	struct ib_device *ib = rc->device->ib;
	struct page *page;
	u64 dma;
	u32 i;

	for (i = 0; i < rc->recv.nr_pages; i++) {
		if (slot->pages[i])
			continue;
		page = alloc_pages_node(ibdev_to_node(ib), gfp | __GFP_NOWARN, 0);
		if (!page)
			return false;
		dma = ib_dma_map_page(ib, page, 0, rc->recv.page_len, DMA_FROM_DEVICE);
		if (ib_dma_mapping_error(ib, dma)) {
			put_page(page);
			return false;
		}
		slot->pages[i] = page_address(page);
		slot->sges[i] = (struct ib_sge){
			.addr = dma,
			.length = rc->recv.page_len,
			.lkey = rc->pd->local_dma_lkey,
		};
	}
	return true;
}

static void rdg_recv_chain(struct rdg_recv_ring *ring, struct rdg_recv_slot *slot)
{
	slot->wr.next = ring->pending;
	ring->pending = &slot->wr;
	ring->nr_pending++;
}

/* Returns how many receives it posted. */
static u32 rdg_recv_post(struct rdg_rc *rc)
{
	struct rdg_recv_ring *ring = &rc->recv;
	u32 count = ring->nr_pending;
	int err;

	lockdep_assert_held(rc->link.lock);
	if (rdg_link_has_failed(&rc->link))
		return 0;

	err = ib_post_recv(rc->qp, ring->pending, NULL);
	ring->pending = NULL;
	ring->nr_pending = 0;
	if (err) {
		rdg_qp_post_failed(rc, err);
		return 0;
	}
	rc->link.posted += count;
	rdg_count(rc->link.rn, rx_posts);
	return count;
}

static void rdg_recv_repost(struct rdg_rc *rc, struct rdg_recv_slot *slot)
{
	rdg_recv_chain(&rc->recv, slot);
	if (rc->recv.nr_pending >= rc->recv.batch)
		rc->link.reposted += rdg_recv_post(rc);
}

void rdg_recv_refill(struct work_struct *work)
{
	struct rdg_rc *rc = container_of(work, struct rdg_rc, recv.refill.work);
	bool filled = rdg_recv_fill(rc, rc->recv.hungry, GFP_KERNEL);
	struct rdg_link *link = &rc->link;

	spin_lock_bh(link->lock);
	if (filled) {
		link->starved = false;
		rdg_recv_repost(rc, rc->recv.hungry);
		link->events->ready(link);
	} else if (!rdg_link_has_failed(link)) {
		link->events->starved(link);
		queue_delayed_work(rdg_rdma_wq, &rc->recv.refill,
				   msecs_to_jiffies(RDG_REFILL_DELAY_MS));
	}
	spin_unlock_bh(link->lock);
}

/* How much of its @nth page a frame of @len bytes fills. */
static u32 rdg_recv_filled(u32 len, u32 nth)
{
	return min_t(u32, len - nth * PAGE_SIZE, PAGE_SIZE);
}

static void rdg_recv_frame(struct rdg_rc *rc, struct rdg_recv_slot *slot, u32 len)
{
	u32 i, used = min_t(u32, DIV_ROUND_UP(len, PAGE_SIZE), rc->recv.nr_pages);
	struct ib_device *ib = rc->device->ib;
	struct rdg_link *link = &rc->link;
	struct rdg_inframe frame = {
		.pages = slot->pages,
		.len = len,
		.may_lend = !link->starved,
	};
	u32 missing = 0;

	for (i = 0; i < used; i++)
		ib_dma_sync_single_for_cpu(ib, slot->sges[i].addr, rdg_recv_filled(len, i),
					   DMA_FROM_DEVICE);
	link->events->receive(link, &frame);
	rdg_rx_page_cache_adapt(rc, frame.longest_borrower);
	for (i = 0; i < used; i++) {
		if (!(frame.lent & BIT(i)))
			ib_dma_sync_single_for_device(ib, slot->sges[i].addr,
						      rdg_recv_filled(len, i), DMA_FROM_DEVICE);
		else if (!rdg_recv_lend(rc, slot, i))
			missing++;
	}

	if (missing) {
		rdg_count_add(link->rn, allocations, missing);
		if (!rdg_recv_fill(rc, slot, GFP_ATOMIC | __GFP_NOMEMALLOC)) {
			link->starved = true;
			link->events->starved(link);
			rc->recv.hungry = slot;
			queue_delayed_work(rdg_rdma_wq, &rc->recv.refill, 0);
			return;
		}
	}
	rdg_recv_repost(rc, slot);
}

/*
 * Hands the frames that have arrived to the owner, until it pauses the link.
 * One poll can bring hundreds of frames, each with a thousand datagrams, which
 * is too much for one go. Frames that wait keep their slots, so the peer soon
 * runs out of credits and stops.
 */
void rdg_recv_resume(struct rdg_link *link)
{
	struct rdg_rc *rc = to_rc(link);
	struct rdg_recv_slot *slot;

	lockdep_assert_held(link->lock);
	while (!list_empty(&rc->recv.arrived) && !link->paused && !rdg_link_has_failed(link)) {
		slot = list_first_entry(&rc->recv.arrived, struct rdg_recv_slot, node);
		list_del(&slot->node);
		rdg_recv_frame(rc, slot, slot->len);
		link->events->ready(link);
	}
}

static void rdg_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdg_recv_slot *slot = container_of(wc->wr_cqe, struct rdg_recv_slot, cqe);
	struct rdg_rc *rc = cq->cq_context;
	struct rdg_link *link = &rc->link;

	spin_lock_bh(link->lock);
	if (rdg_qp_completed(rc, wc, false)) {
		link->posted--;
		link->posted_min = min(link->posted_min, link->posted);
		slot->len = wc->byte_len;
		list_add_tail(&slot->node, &rc->recv.arrived);
		rdg_recv_resume(link);
	}
	spin_unlock_bh(link->lock);
}

/* Fewer than half of the agreed receives may wait to be posted; see proto/credit.h. */
void rdg_recv_set_depth(struct rdg_rc *rc, u32 depth)
{
	rc->recv.batch = min_t(u32, depth / 4, RDG_RECV_BATCH_MAX);
}

int rdg_recv_open(struct rdg_rc *rc)
{
	struct rdg_recv_ring *ring = &rc->recv;
	u32 i, posted;

	INIT_LIST_HEAD(&ring->arrived);
	ring->slots = kvzalloc_node(array_size(ring->depth, sizeof(*ring->slots)),
				    GFP_KERNEL, ibdev_to_node(rc->device->ib));
	if (!ring->slots)
		return -ENOMEM;

	for (i = 0; i < ring->depth; i++) {
		struct rdg_recv_slot *slot = &ring->slots[i];

		slot->cqe.done = rdg_recv_done;
		slot->wr.wr_cqe = &slot->cqe;
		slot->wr.sg_list = slot->sges;
		slot->wr.num_sge = ring->nr_pages;
		if (!rdg_recv_fill(rc, slot, GFP_KERNEL))
			return -ENOMEM;
		rdg_recv_chain(ring, slot);
	}
	rdg_recv_set_depth(rc, ring->depth);

	spin_lock_bh(rc->link.lock);
	posted = rdg_recv_post(rc);
	rc->link.posted_min = posted;
	spin_unlock_bh(rc->link.lock);
	return posted ? 0 : -ECANCELED;
}

void rdg_recv_close(struct rdg_rc *rc)
{
	struct rdg_recv_ring *ring = &rc->recv;
	u32 i, j;

	if (!ring->slots)
		return;
	for (i = 0; i < ring->depth; i++)
		for (j = 0; j < ring->nr_pages; j++)
			if (ring->slots[i].pages[j])
				rdg_recv_page_drop(rc, rdg_slot_page(&ring->slots[i], j));
	kvfree(ring->slots);
}
