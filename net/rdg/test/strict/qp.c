// SPDX-License-Identifier: GPL-2.0
/*
 * An adapter's queue pair. rxe frees a slot of the send queue as soon as its request
 * is done; mlx5 and most others only when a completion at or after it has been polled.
 * rxe also flushes a queue pair that was never connected, and qedr does not.
 */
#include "strict.h"

#include <linux/xarray.h>

/* Stands in for a send's own &ib_cqe, to see its completion being polled. */
struct rdg_strict_send {
	struct ib_cqe cqe;
	struct ib_cqe *original;
	struct rdg_strict_qp *sqp;
	u64 count;	/* of sends up to and including this one */
};

/* Indexed by the address of each one's &struct ib_qp. */
static DEFINE_XARRAY(rdg_strict_qps);

/* NULL unless strict mode is on. */
struct rdg_strict_qp *rdg_strict_qp(const struct ib_qp *qp)
{
	return xa_load(&rdg_strict_qps, (unsigned long)qp);
}

static void rdg_strict_qp_free(struct rdg_strict_qp *sqp)
{
	if (sqp)
		kvfree(sqp->sends);
	kfree(sqp);
}

static int rdg_strict_check_caps(const struct ib_device_attr *limits, const struct ib_qp_cap *cap)
{
	if (cap->max_inline_data > rdg_strict_profile->max_inline) {
		atomic_inc(&rdg_strict.inline_refusals);
		return -EINVAL;
	}
	if (cap->max_send_sge > limits->max_send_sge || cap->max_recv_sge > limits->max_recv_sge ||
	    max(cap->max_send_wr, cap->max_recv_wr) > limits->max_qp_wr) {
		rdg_strict_violation("a queue pair beyond the device's limits");
		return -EINVAL;
	}
	return 0;
}

int rdg_strict_create_qp(struct rdma_cm_id *id, struct ib_pd *pd, struct ib_qp_init_attr *attr)
{
	struct rdg_strict_qp *sqp;
	int err;

	if (!rdg_strict_profile)
		return rdma_create_qp(id, pd, attr);
	err = rdg_strict_check_caps(&id->device->attrs, &attr->cap);
	if (err)
		return err;

	sqp = kzalloc(sizeof(*sqp), GFP_KERNEL);
	if (!sqp)
		return -ENOMEM;
	sqp->cap = attr->cap;
	sqp->dma_lkey = pd->local_dma_lkey;
	sqp->sends = kvcalloc(sqp->cap.max_send_wr, sizeof(*sqp->sends), GFP_KERNEL);
	err = sqp->sends ? rdma_create_qp(id, pd, attr) : -ENOMEM;
	if (err)
		goto free;
	err = xa_insert(&rdg_strict_qps, (unsigned long)id->qp, sqp, GFP_KERNEL);
	if (err)
		goto destroy;

	sqp->cap.max_inline_data = min(rdg_strict_profile->granted_inline ?:
				       sqp->cap.max_inline_data, attr->cap.max_inline_data);
	attr->cap = sqp->cap;
	return 0;

destroy:
	rdma_destroy_qp(id);
free:
	rdg_strict_qp_free(sqp);
	return err;
}

int rdg_strict_destroy_qp(struct ib_qp *qp)
{
	struct rdg_strict_qp *sqp = xa_erase(&rdg_strict_qps, (unsigned long)qp);
	int err = ib_destroy_qp(qp);

	rdg_strict_qp_free(sqp);
	return err;
}

static bool rdg_strict_sq_is_full(const struct rdg_strict_qp *sqp)
{
	return sqp->posted - READ_ONCE(sqp->reclaimed) >= sqp->cap.max_send_wr;
}

void rdg_strict_drain_qp(struct ib_qp *qp)
{
	struct rdg_strict_qp *sqp = rdg_strict_qp(qp);

	if (sqp && !READ_ONCE(sqp->connected))
		rdg_strict_violation("drain of a queue pair that never connected");
	if (sqp && rdg_strict_sq_is_full(sqp))
		rdg_strict_violation("drain of a full send queue");
	ib_drain_qp(qp);
}

static void rdg_strict_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdg_strict_send *send = container_of(wc->wr_cqe, struct rdg_strict_send, cqe);

	wc->wr_cqe = send->original;
	WRITE_ONCE(send->sqp->reclaimed, send->count);
	wc->wr_cqe->done(cq, wc);
}

static void rdg_strict_check_send(struct rdg_strict_qp *sqp, const struct ib_send_wr *wr)
{
	u32 len = 0;
	int i;

	if (wr->num_sge > sqp->cap.max_send_sge)
		rdg_strict_violation("a send of %d entries", wr->num_sge);
	for (i = 0; i < wr->num_sge; i++) {
		len += wr->sg_list[i].length;
		/* Any other key names a registration, which the driver checks. */
		if (wr->sg_list[i].lkey == sqp->dma_lkey && !(wr->send_flags & IB_SEND_INLINE))
			rdg_strict_check_sge(&wr->sg_list[i], wr->opcode == IB_WR_RDMA_READ ?
					     DMA_FROM_DEVICE : DMA_TO_DEVICE);
	}
	if (wr->send_flags & IB_SEND_INLINE &&
	    (len > sqp->cap.max_inline_data || rdg_strict_profile->breaks_inline))
		rdg_strict_violation("an inline send of %u bytes", len);

	/* One slot is for the drain. */
	sqp->unsignalled = wr->send_flags & IB_SEND_SIGNALED ? 0 : sqp->unsignalled + 1;
	if (sqp->unsignalled >= sqp->cap.max_send_wr - 1)
		rdg_strict_violation("a send queue full of requests that ask for no completion");
}

union rdg_strict_wr {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_reg_wr reg;
};

static union rdg_strict_wr rdg_strict_copy_wr(const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_LOCAL_INV:
		return (union rdg_strict_wr){ .wr = *wr };
	case IB_WR_REG_MR:
		return (union rdg_strict_wr){ .reg = *reg_wr(wr) };
	default:
		return (union rdg_strict_wr){ .rdma = *rdma_wr(wr) };
	}
}

static int rdg_strict_post_one(struct ib_qp *qp, struct rdg_strict_qp *sqp,
			       const struct ib_send_wr *original)
{
	union rdg_strict_wr copy = rdg_strict_copy_wr(original);
	struct ib_send_wr *wr = &copy.wr;
	struct rdg_strict_send *send;
	u32 slot;

	if (READ_ONCE(rdg_strict.omit_signal))
		wr->send_flags &= ~IB_SEND_SIGNALED;
	if (rdg_strict_sq_is_full(sqp)) {
		rdg_strict_violation("post to a full send queue");
		return -ENOMEM;
	}
	rdg_strict_check_send(sqp, wr);

	div_u64_rem(sqp->posted++, sqp->cap.max_send_wr, &slot);
	send = &sqp->sends[slot];
	*send = (struct rdg_strict_send){ { rdg_strict_send_done }, wr->wr_cqe, sqp, sqp->posted };
	wr->wr_cqe = &send->cqe;
	wr->next = NULL;
	return ib_post_send(qp, wr, NULL);
}

/* rdg posts under its link's lock. */
int rdg_strict_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad)
{
	struct rdg_strict_qp *sqp = rdg_strict_qp(qp);
	int err = 0;

	if (!sqp)
		return ib_post_send(qp, wr, bad);
	for (; wr && !err; wr = wr->next) {
		err = rdg_strict_post_one(qp, sqp, wr);
		/* On iWARP this can be the first sign, since events come through a worker. */
		if (!err)
			WRITE_ONCE(sqp->connected, true);
		else if (bad)
			*bad = wr;
	}
	return err;
}

int rdg_strict_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	struct rdg_strict_qp *sqp = rdg_strict_qp(qp);
	const struct ib_recv_wr *each;
	int i;

	for (each = wr; sqp && each; each = each->next) {
		if (each->num_sge > sqp->cap.max_recv_sge)
			rdg_strict_violation("a receive of %d entries", each->num_sge);
		for (i = 0; i < each->num_sge; i++)
			rdg_strict_check_sge(&each->sg_list[i], DMA_FROM_DEVICE);
	}
	return ib_post_recv(qp, wr, bad);
}
