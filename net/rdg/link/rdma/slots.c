// SPDX-License-Identifier: GPL-2.0
/*
 * The slots that frames are built in. A link always has enough for its smallest window. A worker
 * makes more, within the budget, when the window has grown, and frees those that went unused.
 */
#include "rc.h"

#define RDG_TRIM_PERIOD HZ

static struct rdg_send_slot *rdg_slot_create(struct rdg_rc *rc)
{
	struct ib_device *ib = rc->device->ib;
	u32 i, size = rc->send.buf_size;
	struct rdg_send_slot *slot;

	slot = kzalloc_node(sizeof(*slot), GFP_KERNEL, ibdev_to_node(ib));
	if (!slot)
		return NULL;
	slot->frame.buf = kmalloc_node(size, GFP_KERNEL | __GFP_NOWARN, ibdev_to_node(ib));
	if (!slot->frame.buf)
		goto free;
	slot->dma = ib_dma_map_single(ib, slot->frame.buf, size, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ib, slot->dma))
		goto free;
	ib_dma_sync_single_for_cpu(ib, slot->dma, size, DMA_TO_DEVICE);

	slot->frame.max_pieces = rc->send.max_sges;
	slot->frame.takes_buffers = true;
	slot->wr.wr_cqe = &slot->cqe;
	slot->wr.sg_list = slot->sges;
	slot->wr.opcode = IB_WR_SEND;
	for (i = 0; i < rc->send.max_sges; i++)
		slot->sges[i].lkey = rc->pd->local_dma_lkey;
	return slot;

free:
	kfree(slot->frame.buf);
	kfree(slot);
	return NULL;
}

static void rdg_slots_destroy(struct rdg_rc *rc, struct list_head *slots)
{
	struct rdg_send_slot *slot, *next;

	list_for_each_entry_safe(slot, next, slots, node) {
		ib_dma_unmap_single(rc->device->ib, slot->dma, rc->send.buf_size, DMA_TO_DEVICE);
		kfree(slot->frame.buf);
		kfree(slot);
	}
}

/* Changes the link's share of the budget by that of @count slots. */
static bool rdg_slots_charge(struct rdg_rc *rc, int count)
{
	return rdg_budget_set(rc, RDG_BUDGET_RINGS,
			      rc->shares[RDG_BUDGET_RINGS] + count * rc->send.buf_size);
}

/* Adds a slot, and drops the lock for that. Returns false if there is no memory for one. */
static bool rdg_slots_grow(struct rdg_rc *rc) __must_hold(rc->link.lock)
{
	struct rdg_send_slot *slot;

	if (!rdg_slots_charge(rc, 1))
		return false;
	spin_unlock_bh(rc->link.lock);
	slot = rdg_slot_create(rc);
	cond_resched();
	spin_lock_bh(rc->link.lock);
	if (!slot) {
		rdg_slots_charge(rc, -1);
		return false;
	}
	list_add(&slot->node, &rc->send.free);
	rc->send.nr_slots++;
	return true;
}

/* Moves the slots that a whole period has not needed to @unused. */
static void rdg_slots_trim(struct rdg_rc *rc, struct list_head *unused)
{
	struct rdg_send_ring *ring = &rc->send;
	int count = 0;

	for (; ring->nr_slots > max(ring->peak, ring->window.min); ring->nr_slots--, count++)
		list_move(ring->free.prev, unused);
	rdg_slots_charge(rc, -count);
	ring->peak = rc->link.in_flight;
}

static void rdg_slots_resize(struct work_struct *work)
{
	struct rdg_rc *rc = container_of(work, struct rdg_rc, send.resize.work);
	struct rdg_send_ring *ring = &rc->send;
	struct rdg_link *link = &rc->link;
	LIST_HEAD(unused);

	spin_lock_bh(link->lock);
	if (time_after_eq(jiffies, ring->trim_at)) {
		ring->trim_at = jiffies + RDG_TRIM_PERIOD;
		rdg_slots_trim(rc, &unused);
	}
	/* The window of a link that has gone quiet stays as it was, but needs no slots. */
	while (!rdg_link_has_failed(link) && ring->nr_slots < ring->wanted && rdg_slots_grow(rc))
		link->events->ready(link);
	if (ring->nr_slots < ring->wanted)
		ring->ask_at = jiffies + RDG_TRIM_PERIOD;
	ring->wanted = 0;
	if (!rdg_link_has_failed(link) && ring->nr_slots > ring->window.min)
		queue_delayed_work(rdg_rdma_wq, &ring->resize, RDG_TRIM_PERIOD);
	spin_unlock_bh(link->lock);
	rdg_slots_destroy(rc, &unused);
}

/* Has slots made for the whole window. If the budget lacks room, the link does with fewer. */
void rdg_slots_ask(struct rdg_rc *rc)
{
	lockdep_assert_held(rc->link.lock);
	if (time_before(jiffies, rc->send.ask_at))
		return;
	rc->send.wanted = rc->send.window.size;
	mod_delayed_work(rdg_rdma_wq, &rc->send.resize, 0);
}

void rdg_slots_init(struct rdg_rc *rc)
{
	INIT_LIST_HEAD(&rc->send.busy);
	INIT_LIST_HEAD(&rc->send.free);
	INIT_DELAYED_WORK(&rc->send.resize, rdg_slots_resize);
	rc->send.trim_at = jiffies;
	rc->send.ask_at = jiffies;
}

int rdg_slots_open(struct rdg_rc *rc)
{
	struct rdg_send_ring *ring = &rc->send;
	struct rdg_send_slot *slot;

	for (; ring->nr_slots < ring->window.min; ring->nr_slots++) {
		slot = rdg_slot_create(rc);
		if (!slot)
			return -ENOMEM;
		list_add(&slot->node, &ring->free);
	}
	return 0;
}

/* No slot is in use, and the worker has been stopped if it ever ran. */
void rdg_slots_close(struct rdg_rc *rc)
{
	rdg_slots_destroy(rc, &rc->send.free);
}
