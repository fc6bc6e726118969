// SPDX-License-Identifier: GPL-2.0
/*
 * Posting frames. A slot stands for one entry of the send queue, and is free
 * again only when its own completion or a later one has been polled.
 */
#include <linux/highmem.h>

#include "compat.h"
#include "rc.h"

/* Longer frames pin pages, so their completion must not wait for later sends. */
#define RDG_UNSIGNALLED_MAX 1024

/*
 * A link that completes no long frame for this long is not using the device, so
 * it stops counting as one of those that share it.
 */
#define RDG_STALL_MS 100

static bool rdg_frame_is_long(const struct rdg_outframe *frame)
{
	return frame->len > RDG_UNSIGNALLED_MAX || frame->has_buffer;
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
	struct rdg_send_slot *slot = list_first_entry(&rc->send.busy, struct rdg_send_slot, node);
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
	list_move(&slot->node, &rc->send.free);
	return slot;
}

/* A long frame has been taken, and the window may want to know how long it is under way. */
static void rdg_send_time(struct rdg_rc *rc, struct rdg_send_slot *slot)
{
	struct rdg_send_ring *ring = &rc->send;

	if (!rdg_window_posted(&ring->window, ring->bulk, list_empty(&ring->free), rdg_now_ms()))
		return;
	ring->timed = slot;
	ring->timed_at = ktime_get();
}

static void rdg_send_end_timing(struct rdg_rc *rc)
{
	struct rdg_send_ring *ring = &rc->send;
	s64 us = ktime_us_delta(ktime_get(), ring->timed_at);

	ring->timed = NULL;
	rdg_window_completed(&ring->window, min_t(s64, us, U32_MAX),
			     time_before64(get_jiffies_64(), rc->link.shared_until), rdg_now_ms());
	rc->link.window = ring->window.size;
	if (ring->window.size > ring->nr_slots)
		rdg_slots_ask(rc);
}

/* In a stream the first frame is as long as any, which ends the search. */
static void rdg_send_find_largest(struct rdg_rc *rc)
{
	u32 before = rc->link.largest_in_flight, largest = 0;
	struct rdg_send_slot *slot;

	list_for_each_entry(slot, &rc->send.busy, node) {
		largest = max(largest, slot->frame.len);
		if (largest == before)
			break;
	}
	rc->link.largest_in_flight = largest;
}

static void rdg_send_completed(struct rdg_rc *rc, const struct rdg_send_slot *last)
{
	struct rdg_link *link = &rc->link;
	struct rdg_send_slot *slot;
	u32 bulk = rc->send.bulk;

	do {
		slot = rdg_send_release(rc);
		link->largest_completed = max(link->largest_completed, slot->frame.len);
	} while (slot != last);
	if (rc->send.bulk != bulk)
		rdg_send_note_progress(rc);
	if (last == rc->send.timed)
		rdg_send_end_timing(rc);
	rdg_send_find_largest(rc);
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
	/*
	 * Keep to the window, and to this link's share of the device. A long frame is in
	 * flight and a completion will follow it, so ready() will make the owner ask again.
	 */
	if (list_empty(&ring->free) || ring->bulk >= ring->window.size ||
	    ring->bulk * atomic_read(&rc->device->bulk_links) >= RDG_FULL_LINKS * ring->window.min)
		return NULL;
	return &list_first_entry(&ring->free, struct rdg_send_slot, node)->frame;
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

/*
 * One completion stands for all the sends before it. With one for each half of the window, a
 * stream posts and is interrupted once for several frames, while the other half keeps the path
 * busy. But siw may still read a long unsignalled buffer after a later one has completed.
 */
static bool rdg_send_needs_signal(struct rdg_rc *rc, const struct rdg_send_slot *slot)
{
	struct rdg_send_ring *ring = &rc->send;
	u32 window = ring->owes_signal ? ring->window.size : ring->window.min;

	return ++ring->unsignalled >= window / 2 || slot == ring->timed ||
	       (rc->iwarp && rdg_frame_is_long(&slot->frame));
}

static void rdg_send_signal(struct rdg_send_ring *ring, struct rdg_send_slot *slot)
{
	slot->wr.send_flags |= IB_SEND_SIGNALED;
	ring->unsignalled = 0;
	ring->owes_signal = false;
}

void rdg_send_frame(struct rdg_link *link, struct rdg_outframe *frame)
{
	struct rdg_send_slot *slot = container_of(frame, struct rdg_send_slot, frame);
	struct rdg_rc *rc = to_rc(link);
	struct rdg_send_ring *ring = &rc->send;

	lockdep_assert_held(link->lock);
	list_move_tail(&slot->node, &ring->busy);
	ring->peak = max(ring->peak, ++link->in_flight);
	link->nr_batching += frame->batching;
	link->largest_in_flight = max(link->largest_in_flight, frame->len);
	if (rdg_frame_is_long(frame)) {
		if (!ring->bulk++)
			rdg_send_note_progress(rc);
		rdg_send_time(rc, slot);
	}

	slot->cqe.done = rdg_send_done;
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

	ring->owes_signal |= frame->batching || rdg_frame_is_long(frame);
	if (rdg_send_needs_signal(rc, slot))
		rdg_send_signal(ring, slot);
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

	if (ring->owes_signal)
		rdg_send_signal(ring, list_last_entry(&ring->busy, struct rdg_send_slot, node));
	err = ib_post_send(rc->qp, ring->chain, NULL);
	ring->chain_end = &ring->chain;
	if (err)
		rdg_qp_post_failed(rc, err);
	else
		rdg_count(link->rn, tx_posts);
}

void rdg_send_init(struct rdg_rc *rc)
{
	timer_setup(&rc->send.stall_timer, rdg_send_stall_timer, 0);
	rc->send.chain_end = &rc->send.chain;
	rdg_slots_init(rc);
}

/* The queue pair has stopped, so whatever did not complete can be let go. */
void rdg_send_drain(struct rdg_rc *rc)
{
	cancel_delayed_work_sync(&rc->send.resize);
	spin_lock_bh(rc->link.lock);
	while (rc->link.in_flight)
		rdg_send_release(rc);
	spin_unlock_bh(rc->link.lock);
}

/* A queue pair that has had sends has been drained. */
void rdg_send_close(struct rdg_rc *rc)
{
	timer_delete_sync(&rc->send.stall_timer);
	rdg_send_set_counted(rc, false);
	rdg_slots_close(rc);
}
