// SPDX-License-Identifier: GPL-2.0
/*
 * The device's access to programs' memory. Each chunk is mapped for as long as it takes. An offer
 * registers it, in the link's own protection domain, and so gives the peer a key to exactly those
 * bytes. A move is an RDMA READ or WRITE with such a key of the peer's.
 *
 * A worker sets them up: that can sleep, and takes too long for the link's lock.
 */
#include <linux/dma-map-ops.h>

#include "rc.h"

/* How soon to try again when there was no memory for a registration or a mapping. */
#define RDG_ACCESS_RETRY_MS 20

/* The address of a chunk's first page under its key. Some drivers give 0 a meaning. */
#define RDG_ACCESS_BASE BIT_ULL(32)

static enum dma_data_direction rdg_mr_direction(const struct rdg_mr *mr)
{
	return mr->access.inbound ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

static void rdg_mr_unmap(struct rdg_rc *rc, struct rdg_mr *mr)
{
	if (mr->nr_mapped)
		ib_dma_unmap_sg(rc->device->ib, mr->sg, mr->nr_mapped, rdg_mr_direction(mr));
	mr->nr_mapped = 0;
}

/* The device is done with the memory. */
static void rdg_mr_release(struct rdg_rc *rc, struct rdg_mr *mr)
{
	lockdep_assert_held(rc->link.lock);
	rdg_mr_unmap(rc, mr);
	rdg_buffer_end_access(mr->access.buffer);
	mr->access.buffer = NULL;
	rc->link.keys--;
	/* First in line, so that a light load allocates few. */
	list_move(&mr->node, &rc->mrs.free);
}

/* Only an access's last request asks for a completion. The others come here if they fail. */
static void rdg_mr_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdg_mr *mr = container_of(wc->wr_cqe, struct rdg_mr, cqe);
	struct rdg_rc *rc = cq->cq_context;
	struct rdg_link *link = &rc->link;

	spin_lock_bh(link->lock);
	if (rdg_qp_completed(rc, wc, true)) {
		rdg_mr_release(rc, mr);
		if (!mr->access.is_offer)
			link->largest_completed = max(link->largest_completed, mr->access.len);
		if (!mr->access.is_offer && mr->access.inbound)
			link->events->moved(link, mr->access.tag);
		link->events->ready(link);
	}
	spin_unlock_bh(link->lock);
}

/* The most pieces that one request of a move can have. */
static u32 rdg_move_max_sges(const struct rdg_rc *rc)
{
	return min_t(u32, rc->send.max_sges, rc->device->ib->attrs.max_sge_rd);
}

/*
 * A move needs no registration if a few requests can name all its pages. That spares the device
 * an invalidation, for which it may wait until it is idle. On iWARP a READ always needs one.
 */
static bool rdg_mr_is_needed(const struct rdg_rc *rc, const struct rdg_mr *mr)
{
	return mr->access.is_offer || rc->iwarp ||
	       rdg_move_max_sges(rc) * RDG_ACCESS_REQUESTS < RDG_CHUNK_PAGES;
}

static int rdg_mr_alloc(struct rdg_rc *rc, struct rdg_mr *mr)
{
	struct ib_mr *ib;

	mr->sg = mr->sg ?: kmalloc_array(RDG_CHUNK_PAGES, sizeof(*mr->sg), GFP_KERNEL);
	if (!mr->sg)
		return -ENOMEM;
	if (!rdg_mr_is_needed(rc, mr))
		return 0;
	ib = mr->ib ?: ib_alloc_mr(rc->pd, IB_MR_TYPE_MEM_REG, RDG_CHUNK_PAGES);
	if (IS_ERR(ib))
		return PTR_ERR(ib);
	mr->ib = ib;
	return 0;
}

static int rdg_mr_map(struct rdg_rc *rc, struct rdg_mr *mr)
{
	const struct rdg_access *access = &mr->access;
	const struct rdg_span *span = rdg_buffer_find(access->buffer, access->offset);
	struct bio_vec part;
	int count = 0;
	u32 n;

	sg_init_table(mr->sg, RDG_CHUNK_PAGES);
	for (n = 0; n < access->len; n += part.bv_len) {
		part = rdg_span_part(span++, access->offset + n, access->len - n);
		sg_set_page(&mr->sg[count++], part.bv_page, part.bv_len, part.bv_offset);
	}
	sg_mark_end(&mr->sg[count - 1]);

	mr->nr_pieces = ib_dma_map_sg(rc->device->ib, mr->sg, count, rdg_mr_direction(mr));
	if (!mr->nr_pieces)
		return -ENOMEM;
	mr->nr_mapped = count;
	if (!rdg_mr_is_needed(rc, mr))
		return 0;
	if (ib_map_mr_sg(mr->ib, mr->sg, mr->nr_pieces, NULL, PAGE_SIZE) != mr->nr_pieces)
		return -EINVAL;
	/*
	 * A DMA address is none of the peer's business. One that stays off the wire is left
	 * alone, because rdmavt checks local keys against the address that it has just seen.
	 */
	if (access->is_offer || (rc->iwarp && access->inbound))
		mr->ib->iova = RDG_ACCESS_BASE + offset_in_page(mr->ib->iova);
	return 0;
}

static int rdg_mr_rights(const struct rdg_rc *rc, const struct rdg_access *access)
{
	if (!access->inbound)
		return access->is_offer ? IB_ACCESS_REMOTE_READ : 0;
	/* On iWARP the answer to a READ is a write by the peer. */
	return IB_ACCESS_LOCAL_WRITE | (access->is_offer || rc->iwarp ? IB_ACCESS_REMOTE_WRITE : 0);
}

static void rdg_mr_post(struct rdg_rc *rc, const struct ib_send_wr *wr)
{
	int err = ib_post_send(rc->qp, wr, NULL);

	if (err)
		rdg_qp_post_failed(rc, err);
}

static struct ib_send_wr rdg_mr_invalidation(struct rdg_mr *mr)
{
	return (struct ib_send_wr){
		.wr_cqe = &mr->cqe,
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = mr->ib->rkey,
	};
}

static struct ib_rdma_wr rdg_move_request(struct rdg_mr *mr, struct ib_sge *sges)
{
	return (struct ib_rdma_wr){
		.wr = { .wr_cqe = &mr->cqe, .sg_list = sges,
			.opcode = mr->access.inbound ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE },
		.remote_addr = mr->access.address,
		.rkey = mr->access.key,
	};
}

/* Posts a move that has no registration. */
static void rdg_move_start(struct rdg_rc *rc, struct rdg_mr *mr)
{
	struct ib_sge sges[RDG_FRAME_PIECES];
	struct ib_rdma_wr move = rdg_move_request(mr, sges);
	struct scatterlist *sg;
	u32 i, len = 0;

	for_each_sg(mr->sg, sg, mr->nr_pieces, i) {
		sges[move.wr.num_sge++] = (struct ib_sge){
			sg_dma_address(sg), sg_dma_len(sg), rc->pd->local_dma_lkey
		};
		len += sg_dma_len(sg);
		if (i == mr->nr_pieces - 1)
			move.wr.send_flags = IB_SEND_SIGNALED;
		else if (move.wr.num_sge < rdg_move_max_sges(rc))
			continue;
		if (!rdg_link_has_failed(&rc->link))
			rdg_mr_post(rc, &move.wr);
		move.remote_addr = mr->access.address + len;
		move.wr.num_sge = 0;
	}
}

/*
 * Registers the mapped memory under a new key, and for a move posts the READ or WRITE. A key
 * that the peer cannot use stays valid until the next access, which saves a completion.
 */
static void rdg_mr_start(struct rdg_rc *rc, struct rdg_mr *mr)
{
	const struct rdg_access *access = &mr->access;
	struct ib_send_wr invalidation = rdg_mr_invalidation(mr);
	u32 key = ib_inc_rkey(mr->ib->rkey);
	struct ib_sge sge = { mr->ib->iova, access->len };
	struct ib_rdma_wr move = rdg_move_request(mr, &sge);
	struct ib_reg_wr registration = {
		.wr = { .wr_cqe = &mr->cqe, .opcode = IB_WR_REG_MR,
			.next = access->is_offer ? NULL : &move.wr },
		.mr = mr->ib,
		.key = key,
		.access = rdg_mr_rights(rc, access),
	};
	/*
	 * When rxe resends, it repeats every request behind the lost one, and a repeated
	 * registration is fatal. An invalidation makes it wait until nothing is ahead.
	 */
	bool invalidate = mr->valid || rc->device->ib->ops.driver_id == RDMA_DRIVER_RXE;

	ib_update_fast_reg_key(mr->ib, key);
	sge.lkey = mr->ib->lkey;
	move.wr.num_sge = 1;
	move.wr.send_flags = IB_SEND_SIGNALED;
	mr->valid = !(registration.access & (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE));
	if (rc->iwarp && access->inbound) {
		move.wr.opcode = IB_WR_RDMA_READ_WITH_INV;
		move.wr.ex.invalidate_rkey = sge.lkey;
	}
	invalidation.next = &registration.wr;
	rdg_mr_post(rc, invalidate ? &invalidation : &registration.wr);
}

/* Frames share the send queue, so one that follows overtakes neither a key nor a WRITE. */
static void rdg_mr_announce(struct rdg_rc *rc, struct rdg_mr *mr)
{
	struct rdg_link *link = &rc->link;

	if (mr->access.is_offer) {
		list_move_tail(&mr->node, &rc->mrs.offered);
		link->events->offered(link, mr->access.tag, mr->ib->rkey, mr->ib->iova);
		return;
	}
	list_del_init(&mr->node);
	if (!mr->access.inbound)
		link->events->moved(link, mr->access.tag);
}

static void rdg_access_work(struct work_struct *work)
{
	struct rdg_rc *rc = container_of(work, struct rdg_rc, mrs.work.work);
	struct rdg_link *link = &rc->link;
	struct rdg_mr *mr;
	int err = 0;

	spin_lock_bh(link->lock);
	while (!rdg_link_has_failed(link) && !list_empty(&rc->mrs.waiting)) {
		mr = list_first_entry(&rc->mrs.waiting, struct rdg_mr, node);
		spin_unlock_bh(link->lock);
		err = rdg_mr_alloc(rc, mr) ?: rdg_mr_map(rc, mr);
		cond_resched();
		spin_lock_bh(link->lock);
		if (err || rdg_link_has_failed(link))
			break;
		if (rdg_mr_is_needed(rc, mr))
			rdg_mr_start(rc, mr);
		else
			rdg_move_start(rc, mr);
		rdg_mr_announce(rc, mr);
	}
	if (err && err != -ENOMEM)
		rdg_link_fail_locked(link, RDG_CAUSE_LOCAL_ERROR, -err, 0);
	if (!rdg_link_has_failed(link)) {
		if (err) {
			link->events->starved(link);
			queue_delayed_work(rdg_rdma_wq, &rc->mrs.work,
					   msecs_to_jiffies(RDG_ACCESS_RETRY_MS));
		}
		link->events->ready(link);
	}
	spin_unlock_bh(link->lock);
}

bool rdg_access_has_room(struct rdg_link *link)
{
	lockdep_assert_held(link->lock);
	return !list_empty(&to_rc(link)->mrs.free);
}

void rdg_access_add(struct rdg_link *link, const struct rdg_access *access)
{
	struct rdg_mr_pool *mrs = &to_rc(link)->mrs;
	struct rdg_mr *mr = list_first_entry(&mrs->free, struct rdg_mr, node);

	lockdep_assert_held(link->lock);
	mr->access = *access;
	link->keys++;
	list_move_tail(&mr->node, &mrs->waiting);
	queue_delayed_work(rdg_rdma_wq, &mrs->work, 0);
}

void rdg_access_withdraw(struct rdg_link *link)
{
	struct rdg_rc *rc = to_rc(link);
	struct rdg_mr *mr = list_first_entry(&rc->mrs.offered, struct rdg_mr, node);
	struct ib_send_wr invalidation = rdg_mr_invalidation(mr);

	lockdep_assert_held(link->lock);
	list_del_init(&mr->node);
	invalidation.send_flags = IB_SEND_SIGNALED;
	if (!rdg_link_has_failed(link))
		rdg_mr_post(rc, &invalidation);
}

bool rdg_access_involves(struct rdg_link *link, const struct rdg_buffer *buffer)
{
	unsigned int i;

	lockdep_assert_held(link->lock);
	for (i = 0; i < RDG_MRS; i++)
		if (to_rc(link)->mrs.all[i].access.buffer == buffer)
			return true;
	return false;
}

void rdg_access_init(struct rdg_rc *rc)
{
	struct rdg_mr_pool *mrs = &rc->mrs;
	unsigned int i;

	INIT_DELAYED_WORK(&mrs->work, rdg_access_work);
	INIT_LIST_HEAD(&mrs->free);
	INIT_LIST_HEAD(&mrs->waiting);
	INIT_LIST_HEAD(&mrs->offered);
	for (i = 0; i < RDG_MRS; i++) {
		mrs->all[i].cqe.done = rdg_mr_done;
		list_add_tail(&mrs->all[i].node, &mrs->free);
	}
}

/*
 * Ends every access of a link that has failed, and whose queue pair is drained. Keys outlive a
 * queue pair, so they are destroyed before their memory is let go.
 */
void rdg_access_drain(struct rdg_rc *rc)
{
	struct rdg_link *link = &rc->link;
	struct rdg_mr *mr;

	cancel_delayed_work_sync(&rc->mrs.work);
	for (mr = rc->mrs.all; mr < rc->mrs.all + RDG_MRS; mr++) {
		if (mr->ib)
			ib_dereg_mr(mr->ib);
		spin_lock_bh(link->lock);
		if (mr->access.buffer) {
			/* A move that was posted may have vanished in an MTU black hole. */
			if (!mr->access.is_offer && list_empty(&mr->node))
				link->largest_in_flight = max(link->largest_in_flight,
							      mr->access.len);
			rdg_mr_release(rc, mr);
		}
		spin_unlock_bh(link->lock);
		kfree(mr->sg);
	}
}

/*
 * How many READs the device can have under way in each direction, or 0 if the link should move
 * chunks in frames. Bounce buffers would not line up as the pages of a key must. Two chunks can
 * share a cache line, which only a coherent device may write to. The newer hns adapters claim to
 * register memory but cannot invalidate a key.
 */
u8 rdg_access_depth(const struct rdg_rc *rc)
{
	struct ib_device *ib = rc->id->device;
	const struct ib_device_attr *attrs = &ib->attrs;

	if (!(attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) || rdg_device_bounces(ib) ||
	    (!ib_uses_virt_dma(ib) && !dev_is_dma_coherent(ib->dma_device)) ||
	    ib->ops.driver_id == RDMA_DRIVER_HNS ||
	    attrs->max_fast_reg_page_list_len < RDG_CHUNK_PAGES ||
	    attrs->max_qp_wr < 2 * RDG_ACCESS_SLOTS ||
	    (rc->iwarp && !rdma_cap_read_inv(ib, rc->id->port_num)))
		return 0;
	return min3(attrs->max_qp_rd_atom, attrs->max_qp_init_rd_atom, (int)rc->max_reads);
}
