// SPDX-License-Identifier: GPL-2.0
/* A link's queue pair and completion queue, and their errors. */
#include "rc.h"
#include "sysctl.h"
#include "trace.h"

/* ib_drain_qp() posts one more request on each queue. */
#define RDG_DRAIN_SLOTS 1

static u32 rdg_qp_send_depth(const struct ib_device_attr *attr)
{
	return min_t(int, rdg_sysctl(send_depth), attr->max_qp_wr - RDG_DRAIN_SLOTS);
}

/*
 * Lowers @hello to what the device and the path allow. A receive is made of
 * single pages, so that refilling needs no larger allocation, and the number of
 * entries that the device can scatter to therefore limits the frame size.
 */
void rdg_qp_limit(struct rdg_link *link, struct rdg_hello *hello)
{
	struct rdma_cm_id *id = to_rc(link)->id;
	const struct ib_device_attr *attr = &id->device->attrs;
	struct ib_port_attr port;
	int mtu = 0;

	hello->frame_size = min_t(u64, hello->frame_size,
				  (u64)attr->max_recv_sge * PAGE_SIZE);
	hello->depth = min_t(int, hello->depth, attr->max_qp_wr - RDG_DRAIN_SLOTS);

	if (rdma_cap_ib_cm(id->device, id->port_num)) {
		mtu = ib_mtu_enum_to_int(id->route.path_rec->mtu);
		if (!ib_query_port(id->device, id->port_num, &port))
			mtu = min(mtu, ib_mtu_enum_to_int(port.active_mtu));
	}
	hello->mtu = clamp_t(int, mtu, 0, hello->mtu);
}

/*
 * What a flushed work request means. On iWARP a peer that disconnects stops our
 * queue pair; on other transports only our own side does.
 */
static enum rdg_cause rdg_qp_flush_cause(const struct rdg_rc *rc)
{
	return rc->iwarp ? RDG_CAUSE_DISCONNECTED : RDG_CAUSE_QP_STOPPED;
}

/* Returns whether the completion is a success on a working link. */
bool rdg_qp_completed(struct rdg_rc *rc, const struct ib_wc *wc, bool send)
{
	struct rdg_link *link = &rc->link;

	trace_rdg_completion(link->place.qp_num, send, wc->status, wc->vendor_err);
	if (unlikely(wc->status == IB_WC_WR_FLUSH_ERR)) {
		/* rdma_cm stops a rejected queue pair first, and says why afterwards. */
		if (link->status.established)
			rdg_link_fail_locked(link, rdg_qp_flush_cause(rc), 0, 0);
		link->flushes++;
	} else if (unlikely(wc->status != IB_WC_SUCCESS)) {
		rdg_link_fail_locked(link, RDG_CAUSE_COMPLETION, wc->status, wc->vendor_err);
	}
	return wc->status == IB_WC_SUCCESS && !rdg_link_has_failed(link);
}

void rdg_qp_post_failed(struct rdg_rc *rc, int err)
{
	if (err == -ENOTCONN)
		rdg_link_fail_locked(&rc->link, RDG_CAUSE_DISCONNECTED, 0, 0);
	else
		rdg_link_fail_locked(&rc->link, RDG_CAUSE_LOCAL_ERROR, -err, 0);
}

static void rdg_qp_event_work(struct work_struct *work)
{
	struct rdg_rc *rc = container_of(work, struct rdg_rc, qp_event_work);

	rdg_link_fail(&rc->link, RDG_CAUSE_QP_EVENT, atomic_read(&rc->qp_event) - 1, 0);
}

static void rdg_qp_event(struct ib_event *event, void *context)
{
	struct rdg_rc *rc = context;

	switch (event->event) {
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		if (!atomic_cmpxchg(&rc->qp_event, 0, event->event + 1))
			queue_work(rdg_rdma_wq, &rc->qp_event_work);
		break;
	default:
		break;
	}
}

static int rdg_qp_create(struct rdg_rc *rc, u32 send_sges)
{
	/* Verbs has no way to ask how much can be inline, except by trying. */
	static const u32 inline_sizes[] = { 192, 64, 0 };
	unsigned int i;
	int err;

	for (i = 0; i < ARRAY_SIZE(inline_sizes); i++) {
		struct ib_qp_init_attr attr = {
			.event_handler = rdg_qp_event,
			.qp_context = rc,
			.send_cq = rc->cq,
			.recv_cq = rc->cq,
			.cap.max_send_wr = rc->send.depth + RDG_DRAIN_SLOTS,
			.cap.max_recv_wr = rc->recv.depth + RDG_DRAIN_SLOTS,
			.cap.max_send_sge = send_sges,
			.cap.max_recv_sge = rc->recv.nr_pages,
			.cap.max_inline_data = inline_sizes[i],
			.sq_sig_type = IB_SIGNAL_REQ_WR,
			.qp_type = IB_QPT_RC,
		};

		err = rdma_create_qp(rc->id, rc->device->pd, &attr);
		if (!err) {
			rc->qp = rc->id->qp;
			rc->send.max_inline = min(inline_sizes[i], attr.cap.max_inline_data);
			break;
		}
	}
	return err;
}

static void rdg_qp_describe(struct rdg_rc *rc, u32 send_sges)
{
	struct rdma_cm_id *id = rc->id;
	struct rdg_link_place place = {
		.qp_num = rc->qp->qp_num,
		.send_depth = rc->send.depth,
		.send_sges = send_sges,
		.port = id->port_num,
	};

	strscpy(place.device, dev_name(&id->device->dev), sizeof(place.device));
	if (rdma_cap_ib_cm(id->device, id->port_num)) {
		const struct sa_path_rec *path = id->route.path_rec;

		memcpy(place.local_gid, &path->sgid, sizeof(place.local_gid));
		memcpy(place.peer_gid, &path->dgid, sizeof(place.peer_gid));
		place.service_level = path->sl;
	}
	spin_lock_bh(rc->link.lock);
	rc->link.place = place;
	spin_unlock_bh(rc->link.lock);
}

/*
 * Creates the queues and rings, and posts every receive. Whether or not it
 * succeeds, rdg_qp_close() undoes what it did.
 */
int rdg_qp_open(struct rdg_rc *rc, const struct rdg_hello *terms)
{
	struct ib_device *ib = rc->id->device;
	u32 send_sges = min_t(u32, ib->attrs.max_send_sge, RDG_FRAME_PIECES);
	struct ib_cq *cq;
	int err;

	INIT_WORK(&rc->qp_event_work, rdg_qp_event_work);
	INIT_DELAYED_WORK(&rc->recv.refill, rdg_recv_refill);
	rc->iwarp = rdma_protocol_iwarp(ib, rc->id->port_num);
	rc->recv.depth = terms->depth;
	rc->recv.nr_pages = DIV_ROUND_UP(terms->frame_size, PAGE_SIZE);
	rc->send.depth = rdg_qp_send_depth(&ib->attrs);
	rc->send.buf_size = terms->frame_size;

	err = rdg_device_attach(rc);
	if (err)
		return err;

	/* "Any" spreads the links over the device's completion vectors. */
	cq = ib_alloc_cq_any(ib, rc, rc->recv.depth + rc->send.depth + 2 * RDG_DRAIN_SLOTS,
			     IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	rc->cq = cq;

	err = rdg_qp_create(rc, send_sges);
	if (err)
		return err;
	rdg_qp_describe(rc, send_sges);
	return rdg_send_open(rc, send_sges) ?: rdg_rx_page_cache_open(rc) ?: rdg_recv_open(rc);
}

/* Waits for all work requests. The link must have failed, so that no more are posted. */
void rdg_qp_drain(struct rdg_rc *rc)
{
	ib_drain_qp(rc->qp);
	cancel_delayed_work_sync(&rc->recv.refill);
	flush_work(&rc->qp_event_work);
}

void rdg_qp_close(struct rdg_rc *rc)
{
	if (!rc->device)
		return;
	if (rc->qp)
		ib_destroy_qp(rc->qp);
	if (rc->cq)
		ib_free_cq(rc->cq);
	cancel_work_sync(&rc->qp_event_work);
	rdg_send_close(rc);
	rdg_recv_close(rc);
	rdg_rx_page_cache_close(rc);
	rdg_device_detach(rc);
}
