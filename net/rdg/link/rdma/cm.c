// SPDX-License-Identifier: GPL-2.0
/* Making and ending an RDMA link through the connection manager. */
#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cm.h>

#include "params.h"
#include "rc.h"
#include "sysctl.h"

/* rdma_cm splits this into ten tries, and a busy subnet manager needs time for each. */
#define RDG_PATH_QUERY_MS	10000
/* A neighbour that answered this recently is not the reason for a peer's silence. */
#define RDG_NEIGHBOUR_GRACE	(2 * HZ)
/*
 * The queue pair that a probe claims to have. A peer that has a connection with that
 * number on our adapter ends it as stale, so this is the connection manager's own.
 */
#define RDG_PROBE_QP_NUM	1

static void rdg_cm_fail_errno(struct rdg_link *link, int err)
{
	enum rdg_cause cause;

	switch (err) {
	case -ENODEV:
	case -EADDRNOTAVAIL:
		cause = RDG_CAUSE_NO_DEVICE;
		break;
	case -ENETUNREACH:
	case -EHOSTUNREACH:
		cause = RDG_CAUSE_NO_ROUTE;
		break;
	case -ETIMEDOUT:
		cause = RDG_CAUSE_CONNECT_TIMEOUT;
		break;
	case -ECONNREFUSED:
		cause = RDG_CAUSE_NO_LISTENER;
		break;
	case -ECONNRESET:
		cause = RDG_CAUSE_CONNECT_RESET;
		break;
	default:
		cause = RDG_CAUSE_LOCAL_ERROR;
	}
	rdg_link_fail(link, cause, -err, 0);
}

static bool rdg_cm_take_hello(struct rdg_link *link, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	bool valid;

	spin_lock_bh(link->lock);
	valid = rdg_hello_decode(&link->status.peer, param->private_data, param->private_data_len);
	spin_unlock_bh(link->lock);
	return valid;
}

/*
 * The status is a reason on InfiniBand and RoCE, but an errno on iWARP. There,
 * ECONNRESET can mean a closed port, a firewall or, on irdma, a timeout.
 *
 * All probes claim the same queue pair, so one is called stale while the peer's
 * listener is still answering another. That too shows that the path works.
 */
static void rdg_cm_rejected(struct rdg_link *link, const struct rdma_cm_event *event)
{
	if (rdg_link_is_dialled(link) && rdg_cm_take_hello(link, event) && link->status.peer.reject)
		rdg_link_fail(link, RDG_CAUSE_REJECTED_BY_PEER, link->status.peer.reject,
			      rdg_hello_versions(&link->status.peer));
	else if (to_rc(link)->probe && event->status == IB_CM_REJ_STALE_CONN)
		rdg_link_fail(link, RDG_CAUSE_REJECTED_BY_PEER, RDG_REJECT_PROBE, 0);
	else if (event->status == IB_CM_REJ_INVALID_SERVICE_ID ||
		 event->status == -ECONNREFUSED)
		rdg_link_fail(link, RDG_CAUSE_NO_LISTENER, 0, 0);
	else if (event->status == -ECONNRESET)
		rdg_link_fail(link, RDG_CAUSE_CONNECT_RESET, 0, 0);
	else
		rdg_link_fail(link, RDG_CAUSE_CM_EVENT, event->event, event->status);
}

/* qedr reports a timeout as EBUSY, and cxgb4 a missing neighbour as EHOSTUNREACH. */
static void rdg_cm_connect_error(struct rdg_rc *rc, const struct rdma_cm_event *event)
{
	if (rc->iwarp && event->status == -EBUSY)
		rdg_link_fail(&rc->link, RDG_CAUSE_CONNECT_TIMEOUT, 0, 0);
	else if (rc->iwarp && event->status == -EHOSTUNREACH)
		rdg_link_fail(&rc->link, RDG_CAUSE_NO_ROUTE, EHOSTUNREACH, 0);
	else
		rdg_link_fail(&rc->link, RDG_CAUSE_CM_EVENT, event->event, event->status);
}

/*
 * Records rdma_cm's events in the link's status, for the owner to act on. It
 * always returns 0, because anything else would destroy the id, and only the
 * owner may do that.
 */
int rdg_cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdg_rc *rc = id->context;
	struct rdg_link *link = &rc->link;
	int err;

	if (event->event != RDMA_CM_EVENT_ADDR_CHANGE &&
	    event->event != RDMA_CM_EVENT_DEVICE_REMOVAL)
		WRITE_ONCE(rc->awaits_reply, false);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		rdg_route_set_class(rc);
		err = rdma_resolve_route(id, RDG_PATH_QUERY_MS);
		if (err)
			rdg_link_fail(link, RDG_CAUSE_NO_ROUTE, -err, 0);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		rdg_link_reach(link, &link->status.routed);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		WRITE_ONCE(rc->connected, true);
		if (rc->probe || (rdg_link_is_dialled(link) && !rdg_cm_take_hello(link, event)))
			rdg_link_fail(link, RDG_CAUSE_REJECTED_HERE, RDG_REJECT_MALFORMED, 0);
		else
			rdg_link_reach(link, &link->status.established);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		/* The peer has accepted a probe. Destroying the id rejects that in turn. */
		rdg_link_fail(link, RDG_CAUSE_REJECTED_HERE, RDG_REJECT_MALFORMED, 0);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		rdg_link_fail(link, RDG_CAUSE_NO_ROUTE, -event->status, 0);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		/* On a working link this is about its neighbour, which route.c follows. */
		if (!READ_ONCE(link->status.established))
			rdg_link_fail(link, RDG_CAUSE_CONNECT_TIMEOUT, 0, 0);
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		rdg_cm_connect_error(rc, event);
		break;
	case RDMA_CM_EVENT_REJECTED:
		rdg_cm_rejected(link, event);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		rdg_link_fail(link, RDG_CAUSE_DISCONNECTED, 0, 0);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		rdg_link_fail(link, RDG_CAUSE_DEVICE_REMOVED, 0, 0);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		rdg_link_fail(link, RDG_CAUSE_ADDRESS_MOVED, 0, 0);
		break;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	default:
		rdg_link_fail(link, RDG_CAUSE_CM_EVENT, event->event, event->status);
	}
	return 0;
}

/* Finds the device for the local address, and fails the link if its port is down. */
static bool rdg_cm_bind(struct rdg_rc *rc, union rdg_sockaddr *from)
{
	struct rdg_link *link = &rc->link;
	struct rdma_cm_id *id;
	bool usable;
	int err;

	rdg_rc_enter_net(rc);
	id = rdg_lease_create_id(rc->rdma, rdg_cm_handler, rc);
	err = PTR_ERR_OR_ZERO(id);
	if (!err) {
		rc->id = id;
		err = rdma_bind_addr(id, &from->sa);
	}
	/* rdma_cm binds a loopback address to no device. */
	if (err || !id->device || !rdg_device_works_in(id, link->route.net)) {
		rdg_cm_fail_errno(link, err ?: -ENODEV);
		return false;
	}

	spin_lock_bh(link->lock);
	rdg_route_init(rc);
	rdg_route_poll(link);
	usable = !rdg_link_has_failed(link);
	spin_unlock_bh(link->lock);
	return usable;
}

static void rdg_cm_resolve(struct rdg_link *link, unsigned int timeout_ms)
{
	const struct rdg_key *key = &link->route;
	struct rdg_endpoint peer = { .addr = key->peer, .port = rdg_service_port };
	struct rdg_endpoint local = { .addr = key->local };
	int family = rdg_addr_family(&key->local);
	union rdg_sockaddr from, to;
	int err;

	rdg_addr_build(&from, family, &local, key->scope);
	rdg_addr_build(&to, family, &peer, key->scope);
	if (!rdg_cm_bind(to_rc(link), &from))
		return;
	err = rdg_route_resolve(to_rc(link), &from.sa, &to.sa, timeout_ms);
	if (err)
		rdg_cm_fail_errno(link, err);
}

static int rdg_cm_dial_thread(void *data)
{
	struct rdg_rc *rc = data;
	int err;

	/* Set first, because the reply can come before rdma_connect() returns. */
	WRITE_ONCE(rc->awaits_reply, true);
	err = rdma_connect(rc->id, &rc->param);
	if (err) {
		WRITE_ONCE(rc->awaits_reply, false);
		rdg_cm_fail_errno(&rc->link, err);
	}
	return 0;
}

/* siw blocks in TCP's connect for minutes, but kthread_stop() interrupts that. */
static int rdg_cm_dial(struct rdg_rc *rc)
{
	struct task_struct *thread;

	if (!rc->iwarp)
		return rdma_connect(rc->id, &rc->param);

	/* siw accepts before it watches its socket, and can overlook a frame in between. */
	rc->link.needs_nudge = true;
	thread = kthread_create(rdg_cm_dial_thread, rc, "rdg_dial");
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	rc->dialler = get_task_struct(thread);
	wake_up_process(thread);
	return 0;
}

/*
 * An adapter may take 4.096 us << local_ca_ack_delay to acknowledge a packet, and
 * the peer's is probably of the same kind as ours. A shorter timeout would resend
 * needlessly, so only an administrator can choose one.
 */
static u8 rdg_cm_ack_timeout(const struct rdg_rc *rc)
{
	int timeout = rdg_sysctl(ack_timeout);

	if (rdg_sysctl_was_set(ack_timeout))
		return timeout;
	return clamp(rc->id->device->attrs.local_ca_ack_delay + 1, timeout, RDG_ACK_TIMEOUT_MAX);
}

/* Sets up the queue pair, with its receives posted, and then sends @hello. */
static int rdg_cm_greet(struct rdg_rc *rc, const struct rdg_hello *hello)
{
	u8 ack_timeout = rdg_cm_ack_timeout(rc);
	int err;

	rc->link.resend_ms = rc->iwarp ? RDG_TCP_RESEND_MS :
			     DIV_ROUND_UP_ULL(4096ULL << ack_timeout, NSEC_PER_MSEC);
	rc->max_reads = hello->features & RDG_FEATURE_KEYS ? rdg_access_depth(rc) : 0;
	rdg_hello_encode(&rc->hello, hello);
	/* Credits rule out a missing receive; retries would only hide a bug. */
	rc->param = (struct rdma_conn_param){
		.private_data = &rc->hello,
		.private_data_len = sizeof(rc->hello),
		.responder_resources = rc->max_reads,
		.initiator_depth = rc->max_reads,
		.retry_count = rdg_sysctl(retry_count),
		.rnr_retry_count = 0,
		.qp_num = RDG_PROBE_QP_NUM,	/* unless the id has a queue pair */
	};

	err = rdma_set_ack_timeout(rc->id, ack_timeout);
	if (!err)
		err = rc->probe ? rdg_qp_open_probe(rc) : rdg_qp_open(rc, hello);
	if (err)
		return err;
	if (rdg_link_is_dialled(&rc->link))
		return rdg_cm_dial(rc);

	rdma_lock_handler(rc->id);
	err = rdma_accept(rc->id, &rc->param);
	/* On iWARP that has only begun the transition. */
	if (!err && !rc->iwarp)
		WRITE_ONCE(rc->connected, true);
	rdma_unlock_handler(rc->id);
	return err;
}

static void rdg_cm_connect(struct rdg_link *link, const struct rdg_hello *offer)
{
	struct rdg_rc *rc = to_rc(link);
	int err;

	rc->probe = offer->features & RDG_FEATURE_PROBE;
	if (offer->mtu && !rc->probe)
		rdg_route_set_mtu(rc, offer->mtu);
	err = rdg_cm_greet(rc, offer);
	if (err)
		rdg_cm_fail_errno(link, err);
}

void rdg_cm_reject(struct rdma_cm_id *id, const struct rdg_hello *refusal)
{
	struct rdg_wire_hello wire;

	rdg_hello_encode(&wire, refusal);
	rdma_reject(id, &wire, sizeof(wire), IB_CM_REJ_CONSUMER_DEFINED);
}

static void rdg_cm_accept(struct rdg_link *link, const struct rdg_hello *terms)
{
	struct rdg_hello refusal = *terms;
	struct rdg_rc *rc = to_rc(link);
	int err = rdg_cm_greet(rc, terms);

	if (!err)
		return;
	rdg_link_fail(link, RDG_CAUSE_LOCAL_ERROR, -err, 0);
	/* If rdma_accept() failed, it has rejected already and this does nothing. */
	refusal.reject = RDG_REJECT_RESOURCES;
	rdg_cm_reject(rc->id, &refusal);
}

static void rdg_cm_decline(struct rdg_link *link, const struct rdg_hello *refusal)
{
	rdg_cm_reject(to_rc(link)->id, refusal);
}

static void rdg_cm_start(struct rdg_link *link, const struct rdg_hello *terms)
{
	lockdep_assert_held(link->lock);
	/* On iWARP, a frame can establish the link before rdma_cm says so. */
	WRITE_ONCE(to_rc(link)->connected, true);
	rdg_recv_set_depth(to_rc(link), terms->depth);
	link->window = to_rc(link)->send.window.size;
}

/*
 * The handshake's last message may have been lost, and a frame have established
 * the link instead. Tell the InfiniBand connection manager, so that it stops
 * waiting.
 */
static void rdg_cm_confirm(struct rdg_link *link)
{
	struct rdg_rc *rc = to_rc(link);

	if (rdma_cap_ib_cm(rc->id->device, rc->id->port_num))
		rdma_notify(rc->id, IB_EVENT_COMM_EST);
}

/*
 * siw fails a send, and raises a fatal event, if the peer closes the link before siw has
 * finished with that send. It does so even when the whole frame has arrived.
 */
static struct rdg_diagnosis rdg_cm_diagnose(const struct rdg_link *link)
{
	const struct rdg_rc *rc = container_of(link, struct rdg_rc, link);
	const struct rdg_fault *fault = &link->status.fault;
	struct rdg_diagnosis diagnosis = {};

	if (fault->cause == RDG_CAUSE_COMPLETION) {
		diagnosis.packets_lost = fault->detail == IB_WC_RETRY_EXC_ERR;
		diagnosis.no_receive = fault->detail == IB_WC_RNR_RETRY_EXC_ERR;
		diagnosis.may_be_close = rc->iwarp && fault->detail == IB_WC_LOC_QP_OP_ERR;
		diagnosis.words = diagnosis.packets_lost ?
			"RETRY_EXC_ERR (status 12), packets were lost or the peer is down" :
			ib_wc_status_msg(fault->detail);
	} else if (fault->cause == RDG_CAUSE_QP_EVENT) {
		diagnosis.may_be_close = rc->iwarp && fault->detail == IB_EVENT_QP_FATAL;
		diagnosis.words = ib_event_msg(fault->detail);
	} else if (fault->cause == RDG_CAUSE_CM_EVENT) {
		diagnosis.words = rdma_event_msg(fault->detail);
	}
	return diagnosis;
}

/* Some failures suggest that packets are no longer going to the right place. */
static void rdg_cm_review_route(struct rdg_rc *rc)
{
	struct rdg_fault fault;
	bool packets_lost;

	spin_lock_bh(rc->link.lock);
	fault = rc->link.status.fault;
	packets_lost = rdg_cm_diagnose(&rc->link).packets_lost;
	spin_unlock_bh(rc->link.lock);

	/*
	 * rxe stops a queue pair whose packet the interface refuses, as a bond does
	 * until it notices that its port is down. Our next message would stop the queue
	 * pair of the connection manager too, unless it has to wait for the neighbour.
	 */
	if (fault.cause == RDG_CAUSE_QP_STOPPED || fault.cause == RDG_CAUSE_ADDRESS_MOVED)
		rdg_route_doubt_next_hop(rc, 0);
	else if (fault.cause == RDG_CAUSE_CONNECT_TIMEOUT || fault.cause == RDG_CAUSE_KEEPALIVE ||
		 fault.cause == RDG_CAUSE_SILENT || packets_lost)
		rdg_route_doubt_next_hop(rc, RDG_NEIGHBOUR_GRACE);
}

/*
 * Destroying an id waits for a dial that is out, and sends a disconnect request or a
 * rejection. There is no putting that off once the device or the module is going, or
 * the namespace must be let go.
 */
static bool rdg_cm_lingers(const struct rdg_link *link)
{
	const struct rdg_rc *rc = container_of(link, struct rdg_rc, link);

	return rc->device && !READ_ONCE(rc->device->removed) && rdg_lease_is_open(rc->rdma) &&
	       (READ_ONCE(rc->awaits_reply) || rdg_route_is_dead_end(rc));
}

static void rdg_cm_drain(struct rdg_link *link)
{
	struct rdg_rc *rc = to_rc(link);

	if (rc->dialler) {
		kthread_stop(rc->dialler);
		put_task_struct(rc->dialler);
	}
	rdg_cm_review_route(rc);
	if (READ_ONCE(rc->connected) && !rdg_cm_lingers(link))
		rdma_disconnect(rc->id);
	rdg_qp_drain(rc);
}

/* The id is destroyed first, because on iWARP it holds a reference to the queue pair. */
static void rdg_cm_destroy(struct rdg_link *link)
{
	struct rdg_rc *rc = to_rc(link);

	if (rc->id) {
		/*
		 * rdma_cm waits only for the mutex that its report of an address holds. The
		 * worker that made the report can still be unlocking it when the id is freed.
		 */
		rdma_addr_cancel(&rc->id->route.addr.dev_addr);
		rdma_destroy_id(rc->id);
	}
	rdg_qp_close(rc);
	rdg_rc_free(rc);
}

static const struct rdg_link_ops rdg_rc_ops = {
	.resolve = rdg_cm_resolve,
	.limit = rdg_sizes_limit,
	.connect = rdg_cm_connect,
	.accept = rdg_cm_accept,
	.reject = rdg_cm_decline,
	.confirm = rdg_cm_confirm,
	.start = rdg_cm_start,
	.drain = rdg_cm_drain,
	.lingers = rdg_cm_lingers,
	.destroy = rdg_cm_destroy,
	.diagnose = rdg_cm_diagnose,
	.poll = rdg_route_poll,
	.inspect = rdg_route_inspect,
	.wrong_size = rdg_budget_wrong_size,
	.resume = rdg_recv_resume,
	.get_frame = rdg_send_get_frame,
	.send = rdg_send_frame,
	.flush = rdg_send_flush,
	.can_access = rdg_access_has_room,
	.access = rdg_access_add,
	.withdraw = rdg_access_withdraw,
	.involves = rdg_access_involves,
	.transport = RDG_TRANSPORT_RDMA,
	.needs_keepalive = true,
};

struct rdg_rc *rdg_rc_alloc(enum rdg_role role)
{
	struct rdg_rc *rc = kzalloc(sizeof(*rc), GFP_KERNEL);

	if (rc) {
		rc->link.ops = &rdg_rc_ops;
		rc->link.status.role = role;
		rc->max_reads = RDG_MAX_CHUNKS;
	}
	return rc;
}

/* Counts the link among those that keep the namespace of its route alive. */
void rdg_rc_enter_net(struct rdg_rc *rc)
{
	rc->rdma = rdg_net(rc->link.route.net)->rdma;
	atomic_inc(&rc->rdma->links);
}

void rdg_rc_free(struct rdg_rc *rc)
{
	if (rc->rdma)
		atomic_dec(&rc->rdma->links);
	rdg_budget_release(rc);
	kfree(rc);
}

struct rdg_link *rdg_rdma_create(void)
{
	struct rdg_rc *rc = rdg_rc_alloc(RDG_ROLE_DIALLER);

	return rc ? &rc->link : NULL;
}
