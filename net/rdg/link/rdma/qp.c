// SPDX-License-Identifier: GPL-2.0
/* A link's queue pair and completion queue, and their errors. */
#include "rc.h"
#include "trace.h"

/* A longer frame is cheaper for the device to fetch than for the CPU to write to it. */
#define RDG_INLINE_MAX 192

/* The tests' strict mode has its own, to pass a software device off as an adapter. */
#ifndef rdg_driver_id
#define rdg_driver_id(ib) ((ib)->ops.driver_id)
#endif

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

/* The longest inline send that the driver gets right, whatever it accepts. */
static u32 rdg_qp_inline_limit(const struct ib_device *ib)
{
	switch (rdg_driver_id(ib)) {
	case RDMA_DRIVER_BNXT_RE:
		/* It copies a kernel user's inline data to one place, and sends from another. */
		return 0;
	case RDMA_DRIVER_HNS:
		/* Longer data goes into a shared area, where its length is rounded down. */
		return 32;
	default:
		return RDG_INLINE_MAX;
	}
}

static int rdg_qp_create_with(struct rdg_rc *rc, u32 inline_size)
{
	u32 limit = rdg_qp_inline_limit(rc->device->ib);
	struct ib_qp_init_attr attr = {
		.event_handler = rdg_qp_event,
		.qp_context = rc,
		.send_cq = rc->cq,
		.recv_cq = rc->cq,
		.cap.max_send_wr = rc->send.window.max + rdg_extra_send_slots(rc),
		.cap.max_recv_wr = rc->recv.depth + RDG_DRAIN_SLOTS,
		.cap.max_send_sge = rc->send.max_sges,
		.cap.max_recv_sge = rc->recv.nr_pages,
		.cap.max_inline_data = min(inline_size, limit),
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int err = rdma_create_qp(rc->id, rc->pd, &attr);

	if (err)
		return err;
	rc->qp = rc->id->qp;
	/* The driver answers with what it has room for, which may be more or less. */
	rc->send.max_inline = min(attr.cap.max_inline_data, limit);
	return 0;
}

/*
 * Verbs has no way to ask how much can be inline, except by trying. Some drivers
 * log each refusal, so only a device's first link tries.
 */
static int rdg_qp_create(struct rdg_rc *rc)
{
	static const u32 inline_sizes[] = { 96, 48, 0 };
	struct rdg_device *device = rc->device;
	unsigned int i;
	int size, err;

	mutex_lock(&device->inline_lock);
	size = device->inline_size;
	if (size >= 0) {
		mutex_unlock(&device->inline_lock);
		return rdg_qp_create_with(rc, size);
	}
	for (i = 0; i < ARRAY_SIZE(inline_sizes); i++) {
		err = rdg_qp_create_with(rc, inline_sizes[i]);
		if (!err)
			device->inline_size = inline_sizes[i];
		if (!err || err == -ENOMEM)
			break;
	}
	mutex_unlock(&device->inline_lock);
	return err;
}

static void rdg_qp_describe(struct rdg_rc *rc)
{
	struct rdma_cm_id *id = rc->id;
	struct rdg_link_place place = {
		.qp_num = rc->qp->qp_num,
		.send_depth = rc->send.window.max,
		.send_sges = rc->send.max_sges,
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

static int rdg_qp_attach(struct rdg_rc *rc)
{
	INIT_WORK(&rc->qp_event_work, rdg_qp_event_work);
	INIT_DELAYED_WORK(&rc->recv.refill, rdg_recv_refill);
	rdg_send_init(rc);
	rdg_access_init(rc);
	return rdg_device_attach(rc);
}

static int rdg_qp_create_pd(struct rdg_rc *rc)
{
	struct ib_pd *pd = ib_alloc_pd(rc->device->ib, 0);

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	rc->pd = pd;
	return 0;
}

static int rdg_qp_create_cq(struct rdg_rc *rc)
{
	u32 entries = rc->recv.depth + RDG_DRAIN_SLOTS + rc->send.window.max +
		      rdg_extra_send_slots(rc);
	/* "Any" spreads the links over the device's completion vectors. */
	struct ib_cq *cq = ib_alloc_cq_any(rc->device->ib, rc, entries, IB_POLL_SOFTIRQ);

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	rc->cq = cq;
	return 0;
}

/*
 * Creates the queues and rings, and posts every receive. Whether or not it
 * succeeds, rdg_qp_close() undoes what it did.
 */
int rdg_qp_open(struct rdg_rc *rc, const struct rdg_hello *terms)
{
	int err = rdg_sizes_apply(rc, terms) ?: rdg_qp_attach(rc) ?: rdg_qp_create_pd(rc) ?:
		  rdg_qp_create_cq(rc) ?: rdg_qp_create(rc);

	if (err)
		return err;
	rdg_qp_describe(rc);
	return rdg_slots_open(rc) ?: rdg_rx_page_cache_open(rc) ?: rdg_recv_open(rc);
}

/*
 * Like rdg_qp_open(), for a probe. Only iWARP cannot dial without a queue pair. That
 * one has just the room to be drained, in case the peer accepts.
 */
int rdg_qp_open_probe(struct rdg_rc *rc)
{
	int err = rdg_qp_attach(rc);

	if (err || !rc->iwarp)
		return err;
	rc->send.max_sges = 1;
	rc->recv.nr_pages = 1;
	return rdg_qp_create_pd(rc) ?: rdg_qp_create_cq(rc) ?: rdg_qp_create_with(rc, 0);
}

/*
 * Waits for all work requests of a queue pair that was connected. The link must
 * have failed, so that no more are posted. Some drivers never flush one that was
 * not connected, and ib_drain_qp() would wait for ever.
 */
void rdg_qp_drain(struct rdg_rc *rc)
{
	if (!READ_ONCE(rc->connected) || rc->drained)
		return;
	ib_drain_qp(rc->qp);
	rdg_access_drain(rc);
	rdg_send_drain(rc);
	cancel_delayed_work_sync(&rc->recv.refill);
	flush_work(&rc->qp_event_work);
	rc->drained = true;
}

/*
 * Destroying an undrained queue pair can leave completions behind that point to
 * it, so the poller must never run again. ib_free_cq() would wait for ever for one that
 * was left disabled; the flag alone keeps a late interrupt from scheduling it.
 */
static void rdg_qp_destroy(struct rdg_rc *rc)
{
	rdg_qp_drain(rc);
	irq_poll_disable(&rc->cq->iop);
	ib_destroy_qp(rc->qp);
	set_bit(IRQ_POLL_F_DISABLE, &rc->cq->iop.state);
	irq_poll_enable(&rc->cq->iop);
}

void rdg_qp_close(struct rdg_rc *rc)
{
	if (!rc->device)
		return;
	if (rc->qp)
		rdg_qp_destroy(rc);
	if (rc->cq)
		ib_free_cq(rc->cq);
	cancel_delayed_work_sync(&rc->recv.refill);
	cancel_work_sync(&rc->qp_event_work);
	rdg_send_close(rc);
	rdg_recv_close(rc);
	rdg_rx_page_cache_close(rc);
	if (rc->pd)
		ib_dealloc_pd(rc->pd);
	rdg_device_detach(rc);
}
