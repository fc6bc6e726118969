// SPDX-License-Identifier: GPL-2.0
/*
 * Posting frames. A slot stands for one entry of the send queue, and is free
 * again only when its own completion or a later one has been polled.
 */
#include <linux/highmem.h>

#include "compat.h"
#include "rc.h"

/*
 * Longer frames always ask for a completion: they pin pages, and siw may still
 * read a long unsignalled buffer after a later one has completed.
 */
#define RDG_UNSIGNALLED_MAX 1024

/*
 * This many links can fill a device. When more have long frames to send, each
 * keeps fewer in flight, down to one. More would only wait in queues, and where
 * that wait counts towards the ack timeout, be sent twice or cost the link.
 */
#define RDG_FULL_LINKS 8

/*
 * A link that completes no long frame for this long is not using the device, so
 * it stops counting as one of those that share it.
 */
#define RDG_STALL_MS 100

static bool rdg_frame_is_long(const struct rdg_outframe *frame)
{
	return frame->len > RDG_UNSIGNALLED_MAX || frame->has_buffer;
}

static struct rdg_send_slot *rdg_send_slot(struct rdg_send_ring *ring, u32 nth)
{
	u32 i = ring->oldest + nth;

	return &ring->slots[i < ring->depth ? i : i - ring->depth];
}

static void rdg_send_set_counted(struct rdg_rc *rc, bool counted)
{
	if (rc->send.counted != counted)
		atomic_add(counted ? 1 : -1, &rc->device->bulk_links);
	rc->send.counted = counted;
}

/* The first long frame was posted, or one has completed. */
static void rdg_send_note_progress(struct rdg_rc *rc)
{
	struct rdg_send_ring *ring = &rc->send;

	rdg_send_set_counted(rc, ring->bulk);
	ring->moving = true;
	if (ring->bulk && !timer_pending(&ring->stall_timer))
		mod_timer(&ring->stall_timer, jiffies + msecs_to_jiffies(RDG_STALL_MS));
}

static void rdg_send_stall_timer(struct timer_list *timer)
{
	struct rdg_rc *rc = timer_container_of(rc, timer, send.stall_timer);
	struct rdg_send_ring *ring = &rc->send;

	spin_lock(rc->link.lock);
	if (ring->bulk && ring->moving)
		mod_timer(timer, jiffies + msecs_to_jiffies(RDG_STALL_MS));
	else
		rdg_send_set_counted(rc, false);
	ring->moving = false;
	spin_unlock(rc->link.lock);
}

/* Frees the oldest slot, and returns it. */
static struct rdg_send_slot *rdg_send_release(struct rdg_rc *rc)
{
	struct rdg_send_slot *slot = rdg_send_slot(&rc->send, 0);
	struct ib_device *ib = rc->device->ib;
	int i;

	for (i = 0; i < slot->wr.num_sge; i++) {
		struct rdg_piece *piece = &slot->frame.pieces[i];

		if (!piece->page)
			continue;
		ib_dma_unmap_page(ib, slot->sges[i].addr, piece->len, DMA_TO_DEVICE);
		if (piece->buffer)
			rdg_buffer_put(piece->buffer);
		else
			put_page(piece->page);
	}
	if (!(slot->wr.send_flags & IB_SEND_INLINE))
		ib_dma_sync_single_for_cpu(ib, slot->dma, slot->frame.staged, DMA_TO_DEVICE);

	rc->send.bulk -= rdg_frame_is_long(&slot->frame);
	rc->link.nr_batching -= slot->frame.batching;
	rc->link.in_flight--;
	rc->send.oldest = rdg_send_slot(&rc->send, 1) - rc->send.slots;
	return slot;
}

static void rdg_send_completed(struct rdg_rc *rc, const struct rdg_send_slot *last)
{
	struct rdg_link *link = &rc->link;
	struct rdg_send_slot *slot;
	u32 i;

	do {
		slot = rdg_send_release(rc);
		link->largest_completed = max(link->largest_completed, slot->frame.len);
	} while (slot != last);
	if (rdg_frame_is_long(&last->frame))
		rdg_send_note_progress(rc);

	link->largest_in_flight = 0;
	for (i = 0; i < link->in_flight; i++)
		link->largest_in_flight = max(link->largest_in_flight,
					      rdg_send_slot(&rc->send, i)->frame.len);
	rdg_count(link->rn, tx_completions);
}

static void rdg_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdg_rc *rc = cq->cq_context;
	struct rdg_link *link = &rc->link;

	spin_lock_bh(link->lock);
	if (rdg_qp_completed(rc, wc, true)) {
		rdg_send_completed(rc, container_of(wc->wr_cqe, struct rdg_send_slot, cqe));
		link->events->ready(link);
	}
	spin_unlock_bh(link->lock);
}

struct rdg_outframe *rdg_send_get_frame(struct rdg_link *link)
{
	struct rdg_rc *rc = to_rc(link);
	struct rdg_send_ring *ring = &rc->send;

	lockdep_assert_held(link->lock);
	if (link->in_flight == ring->depth)
		return NULL;
	/*
	 * Keep to this link's share of the device. A long frame is in flight and
	 * always has a completion, so ready() will make the owner ask again.
	 */
	if (ring->bulk &&
	    ring->bulk * atomic_read(&rc->device->bulk_links) >= RDG_FULL_LINKS * ring->depth)
		return NULL;
	return &rdg_send_slot(ring, link->in_flight)->frame;
}

/* Maps a piece of a datagram's page. Returns false if the device has no room for it. */
static bool rdg_send_map_page(struct ib_device *ib, struct rdg_piece *piece, struct ib_sge *sge)
{
	sge->addr = ib_dma_map_page(ib, piece->page, piece->offset, piece->len, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ib, sge->addr))
		return false;
	/* The datagram can be cancelled while the device still reads it. */
	if (piece->buffer)
		rdg_buffer_get(piece->buffer);
	else
		get_page(piece->page);
	return true;
}

/* The slot's buffer is always mapped and holds a whole frame, so this cannot fail. */
static void rdg_send_copy_piece(struct rdg_outframe *frame, struct rdg_piece *piece)
{
	void *from = kmap_local_page(piece->page);

	memcpy(frame->buf + frame->staged, from + piece->offset, piece->len);
	kunmap_local(from);
	piece->page = NULL;
	piece->offset = frame->staged;
	frame->staged += piece->len;
}

static void rdg_send_map(struct rdg_rc *rc, struct rdg_send_slot *slot)
{
	struct rdg_outframe *frame = &slot->frame;
	struct ib_device *ib = rc->device->ib;
	int i;

	for (i = 0; i < frame->nr_pieces; i++) {
		struct rdg_piece *piece = &frame->pieces[i];
		struct ib_sge *sge = &slot->sges[i];

		if (piece->page && !rdg_send_map_page(ib, piece, sge)) {
			rdg_count_add(rc->link.rn, tx_copied_bytes, piece->len);
			rdg_send_copy_piece(frame, piece);
		}
		if (!piece->page)
			sge->addr = slot->dma + piece->offset;
		sge->length = piece->len;
	}
	slot->wr.num_sge = frame->nr_pieces;
	ib_dma_sync_single_for_device(ib, slot->dma, frame->staged, DMA_TO_DEVICE);
}

void rdg_send_frame(struct rdg_link *link, struct rdg_outframe *frame)
{
	struct rdg_send_slot *slot = container_of(frame, struct rdg_send_slot, frame);
	struct rdg_rc *rc = to_rc(link);
	struct rdg_send_ring *ring = &rc->send;

	lockdep_assert_held(link->lock);
	link->in_flight++;
	link->nr_batching += frame->batching;
	link->largest_in_flight = max(link->largest_in_flight, frame->len);
	if (rdg_frame_is_long(frame) && !ring->bulk++)
		rdg_send_note_progress(rc);

	slot->wr.send_flags = 0;
	if (frame->nr_pieces == 1 && frame->len <= ring->max_inline) {
		/* Inline data is read by the CPU, from a CPU address. */
		slot->sges[0].addr = (uintptr_t)frame->buf;
		slot->sges[0].length = frame->len;
		slot->wr.num_sge = 1;
		slot->wr.send_flags = IB_SEND_INLINE;
		rdg_count(link->rn, tx_inline_frames);
	} else {
		rdg_send_map(rc, slot);
	}

	if (frame->batching || rdg_frame_is_long(frame) ||
	    ++ring->unsignalled >= ring->depth / 2) {
		slot->wr.send_flags |= IB_SEND_SIGNALED;
		ring->unsignalled = 0;
	}
	slot->wr.next = NULL;
	*ring->chain_end = &slot->wr;
	ring->chain_end = &slot->wr.next;
}

void rdg_send_flush(struct rdg_link *link)
{
	struct rdg_rc *rc = to_rc(link);
	struct rdg_send_ring *ring = &rc->send;
	int err;

	lockdep_assert_held(link->lock);
	if (rdg_link_has_failed(link))
		return;

	err = ib_post_send(rc->qp, ring->chain, NULL);
	ring->chain_end = &ring->chain;
	if (err)
		rdg_qp_post_failed(rc, err);
	else
		rdg_count(link->rn, tx_posts);
}

static int rdg_send_slot_open(struct rdg_rc *rc, struct rdg_send_slot *slot)
{
	struct ib_device *ib = rc->device->ib;
	u32 i, size = rc->send.buf_size;
	u8 *buf;

	buf = kmalloc_node(size, GFP_KERNEL | __GFP_NOWARN, ibdev_to_node(ib));
	if (!buf)
		return -ENOMEM;
	slot->dma = ib_dma_map_single(ib, buf, size, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ib, slot->dma)) {
		kfree(buf);
		return -ENOMEM;
	}
	ib_dma_sync_single_for_cpu(ib, slot->dma, size, DMA_TO_DEVICE);

	slot->frame.buf = buf;
	slot->frame.max_pieces = rc->send.max_sges;
	slot->frame.takes_buffers = true;
	slot->cqe.done = rdg_send_done;
	slot->wr.wr_cqe = &slot->cqe;
	slot->wr.sg_list = slot->sges;
	slot->wr.opcode = IB_WR_SEND;
	for (i = 0; i < rc->send.max_sges; i++)
		slot->sges[i].lkey = rc->pd->local_dma_lkey;
	return 0;
}

int rdg_send_open(struct rdg_rc *rc)
{
	struct rdg_send_ring *ring = &rc->send;
	int err = 0;
	u32 i;

	timer_setup(&ring->stall_timer, rdg_send_stall_timer, 0);
	ring->chain_end = &ring->chain;
	ring->slots = kvzalloc_node(array_size(ring->depth, sizeof(*ring->slots)),
				    GFP_KERNEL, ibdev_to_node(rc->device->ib));
	if (!ring->slots)
		return -ENOMEM;
	for (i = 0; i < ring->depth && !err; i++)
		err = rdg_send_slot_open(rc, &ring->slots[i]);
	return err;
}

/* The queue pair has stopped, so whatever did not complete can be let go. */
void rdg_send_drain(struct rdg_rc *rc)
{
	spin_lock_bh(rc->link.lock);
	while (rc->link.in_flight)
		rdg_send_release(rc);
	spin_unlock_bh(rc->link.lock);
}

/* A queue pair that has had sends has been drained. */
void rdg_send_close(struct rdg_rc *rc)
{
	struct rdg_send_ring *ring = &rc->send;
	u32 i;

	if (!ring->slots)
		return;
	timer_delete_sync(&ring->stall_timer);
	rdg_send_set_counted(rc, false);
	for (i = 0; i < ring->depth && ring->slots[i].frame.buf; i++) {
		ib_dma_unmap_single(rc->device->ib, ring->slots[i].dma, ring->buf_size,
				    DMA_TO_DEVICE);
		kfree(ring->slots[i].frame.buf);
	}
	kvfree(ring->slots);
}
