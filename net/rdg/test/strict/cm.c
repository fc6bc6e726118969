// SPDX-License-Identifier: GPL-2.0
/*
 * An adapter's way of making connections. siw's dial blocks, returns its error and can
 * be interrupted. An iWARP adapter's returns at once, and ends with an event.
 */
#include "strict.h"

#include <linux/delay.h>

static bool rdg_strict_refuses(const struct rdma_cm_id *id)
{
	return rdg_strict_profile && rdg_strict_profile->refuses_ipv6 &&
	       id->route.addr.src_addr.ss_family == AF_INET6 &&
	       (!id->device || rdma_protocol_iwarp(id->device, id->port_num));
}

int rdg_strict_listen(struct rdma_cm_id *id, int backlog)
{
	if (!rdg_strict_refuses(id))
		return rdma_listen(id, backlog);
	if (!id->device)
		rdg_strict_violation("a wildcard listener that keeps the device out");
	return -EAFNOSUPPORT;
}

static void rdg_strict_connected(struct ib_qp *qp, struct rdg_strict_qp *sqp)
{
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr = {};

	WRITE_ONCE(sqp->connected, true);
	if (!ib_query_qp(qp, &attr, IB_QP_TIMEOUT, &init_attr))
		atomic_set(&rdg_strict.ack_timeout, attr.timeout);
}

static int rdg_strict_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdg_strict_qp *sqp = rdg_strict_qp(id->qp);

	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		rdg_strict_connected(id->qp, sqp);
	return sqp->handler(id, event);
}

/* Puts strict mode between the id and rdg's handler, if it is on. */
static struct rdg_strict_qp *rdg_strict_watch(struct rdma_cm_id *id)
{
	struct rdg_strict_qp *sqp = rdg_strict_qp(id->qp);

	if (sqp) {
		sqp->handler = id->event_handler;
		id->event_handler = rdg_strict_handler;
	}
	return sqp;
}

static int rdg_strict_tell(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status)
{
	struct rdma_cm_event event = { .event = type, .status = status };

	rdma_lock_handler(id);
	id->event_handler(id, &event);
	rdma_unlock_handler(id);
	return 0;
}

static void rdg_strict_dial_on(struct work_struct *work)
{
	struct rdg_strict_qp *sqp = container_of(work, struct rdg_strict_qp, dial_work);

	atomic_inc(&rdg_strict.held_dials);
	while (READ_ONCE(rdg_strict.hold_dials))
		msleep(20);
	atomic_dec(&rdg_strict.held_dials);
	rdg_strict_tell(sqp->held, RDMA_CM_EVENT_REJECTED, rdg_strict_profile->refused);
}

int rdg_strict_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	const struct rdg_strict_profile *profile = rdg_strict_profile;
	struct rdg_strict_qp *sqp;
	int err;

	if (rdg_strict_refuses(id))
		return -EAFNOSUPPORT;
	rdma_lock_handler(id);
	sqp = rdg_strict_watch(id);
	rdma_unlock_handler(id);

	err = rdma_connect(id, param);
	if (!sqp || !err || !rdma_protocol_iwarp(id->device, id->port_num))
		return err;
	if (err == -ECONNREFUSED && profile->refused)
		return rdg_strict_tell(id, RDMA_CM_EVENT_REJECTED, profile->refused);
	if (err == -ETIMEDOUT && profile->timed_out)
		return rdg_strict_tell(id, RDMA_CM_EVENT_CONNECT_ERROR, profile->timed_out);
	if (!profile->dials_on || !signal_pending(current))
		return err;
	sqp->held = id;
	INIT_WORK(&sqp->dial_work, rdg_strict_dial_on);
	queue_work(system_long_wq, &sqp->dial_work);
	return 0;
}

/* The caller holds the handler's lock. */
int rdg_strict_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	struct rdg_strict_qp *sqp = rdg_strict_watch(id);
	int err = rdma_accept(id, param);

	if (sqp && !err)
		rdg_strict_connected(id->qp, sqp);
	return err;
}

void rdg_strict_destroy_id(struct rdma_cm_id *id)
{
	struct rdg_strict_qp *sqp = rdg_strict_qp(id->qp);

	if (sqp && sqp->held)
		flush_work(&sqp->dial_work);
	rdma_destroy_id(id);
}
