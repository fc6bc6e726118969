// SPDX-License-Identifier: GPL-2.0
/*
 * When a network namespace may use RDMA.
 *
 * Every rdma_cm id holds a reference to its namespace, and nothing says that those
 * have become the only ones. So a namespace other than the initial one has ids only
 * while a socket is bound there, which keeps it alive anyway, and briefly afterwards.
 * Orphans get further turns, with a rest before each in which it has no id at all. A
 * namespace that has been deleted is freed in the first rest.
 */
#include "rc.h"

/* Long enough for the last acks to leave, or for a dial and some deliveries. */
#define RDG_TURN	(2 * HZ)
#define RDG_REST	HZ

static LIST_HEAD(rdg_rdma_nets);
/* Guards rdg_rdma_nets. A namespace's lock nests inside it. */
static DEFINE_MUTEX(rdg_rdma_nets_lock);

static void rdg_lease_set(struct rdg_rdma_net *rdma, enum rdg_lease lease)
{
	lockdep_assert_held(&rdma->lock);
	WRITE_ONCE(rdma->lease, lease);
	/* An event that does not see the new lease is for a change that the listeners will. */
	smp_mb();
	rdg_listen_refresh(rdma, RDG_NEWS_DEVICES);
}

static void rdg_lease_open(struct rdg_rdma_net *rdma)
{
	bool has_orphans = rdma->lease == RDG_LEASE_RESTING;

	rdg_lease_set(rdma, RDG_LEASE_OPEN);
	if (has_orphans && rdma->serves)
		rdg_notify(0, true);
}

/* Whether peers have acknowledged any datagram since the last call. */
static bool rdg_lease_made_progress(struct rdg_rdma_net *rdma)
{
	struct rdg_info_counter delivered = {};
	u64 before = rdma->delivered;

	rdg_counter_read(rdg_net(rdma->net), rdg_counter_tx_delivered, &delivered);
	rdma->delivered = delivered.value;
	return delivered.value != before;
}

/* Goes on from a turn or a rest that is over. Returns the length of the next, or 0. */
static unsigned long rdg_lease_advance(struct rdg_rdma_net *rdma)
{
	if (rdma->lease == RDG_LEASE_OPEN) {
		if (rdg_lease_made_progress(rdma) && rdg_link_user->has_backlog(rdma->net))
			return RDG_TURN;
		rdg_lease_set(rdma, RDG_LEASE_RESTING);
	} else if (!atomic_read(&rdma->links)) {
		if (!rdg_link_user->has_backlog(rdma->net)) {
			rdg_lease_set(rdma, RDG_LEASE_UNUSED);
			return 0;
		}
		rdg_lease_open(rdma);
		return RDG_TURN;
	}

	/* Each link fails when it is polled, and the rest lasts until the last has gone. */
	if (atomic_read(&rdma->links))
		rdg_notify(0, false);
	return RDG_REST;
}

static void rdg_lease_work_fn(struct work_struct *work)
{
	struct rdg_rdma_net *rdma = container_of(work, struct rdg_rdma_net, lease_work.work);
	unsigned long delay = 0;

	mutex_lock(&rdma->lock);
	/* If the work is pending again, a socket has come and gone while it waited. */
	if (!rdma->sockets && rdg_lease_is_active(rdma) && !delayed_work_pending(&rdma->lease_work))
		delay = rdg_lease_advance(rdma);
	if (delay)
		queue_delayed_work(rdg_rdma_wq, &rdma->lease_work, delay);
	mutex_unlock(&rdma->lock);
}

/**
 * rdg_rdma_hold() - keep RDMA open in a namespace, for a socket that is bound there
 * @net: the namespace
 *
 * When this returns, each of its addresses that has an RDMA device has a listener.
 *
 * Context: Process context; may sleep.
 */
void rdg_rdma_hold(struct net *net)
{
	struct rdg_rdma_net *rdma = rdg_net(net)->rdma;

	if (net_eq(net, &init_net))
		return;
	mutex_lock(&rdma->lock);
	rdma->sockets++;
	if (rdma->lease != RDG_LEASE_OPEN)
		rdg_lease_open(rdma);
	else if (atomic_read(&rdma->listeners.news))
		rdg_listen_refresh(rdma, 0);
	mutex_unlock(&rdma->lock);
}

/**
 * rdg_rdma_release() - undo rdg_rdma_hold()
 * @net: the namespace
 *
 * Context: Process context; may sleep.
 */
void rdg_rdma_release(struct net *net)
{
	struct rdg_rdma_net *rdma = rdg_net(net)->rdma;

	if (net_eq(net, &init_net))
		return;
	mutex_lock(&rdma->lock);
	if (!--rdma->sockets) {
		rdg_lease_made_progress(rdma);
		mod_delayed_work(rdg_rdma_wq, &rdma->lease_work, RDG_TURN);
	}
	mutex_unlock(&rdma->lock);
}

/**
 * rdg_rdma_serves() - tell whether RDMA is worth trying from a namespace
 * @net: the namespace
 *
 * The answer is the same for all its addresses, and never goes back to false. So the loss of
 * a device or an address makes datagrams wait, as it does in the initial namespace.
 *
 * Context: Any context.
 * Return: true in the initial namespace, and in any that has had a listener.
 */
bool rdg_rdma_serves(struct net *net)
{
	return net_eq(net, &init_net) || READ_ONCE(rdg_net(net)->rdma->serves);
}

/* Like rdma_create_id(), but gives -ENODEV unless the namespace is open and alive. */
struct rdma_cm_id *rdg_lease_create_id(struct rdg_rdma_net *rdma, rdma_cm_event_handler handler,
				       void *context)
{
	struct rdma_cm_id *id;

	if (!rdg_lease_is_open(rdma) || !maybe_get_net(rdma->net))
		return ERR_PTR(-ENODEV);
	id = rdma_create_id(rdma->net, handler, context, RDMA_PS_TCP, IB_QPT_RC);
	put_net(rdma->net);
	return id;
}

/* Tells the open namespaces that may be concerned about a change in some RDMA device. */
void rdg_leases_tell(enum rdg_listen_news news)
{
	struct rdg_rdma_net *rdma;

	mutex_lock(&rdg_rdma_nets_lock);
	list_for_each_entry(rdma, &rdg_rdma_nets, node) {
		if (rdg_lease_is_open(rdma) &&
		    (news & RDG_NEWS_NEW_DEVICE || READ_ONCE(rdma->listeners.follow_devices)))
			rdg_listen_update(rdma, RDG_NEWS_DEVICES);
	}
	mutex_unlock(&rdg_rdma_nets_lock);
}

/* Opens the initial namespace for good. Returns -EADDRINUSE if siw finds its port taken, or 0. */
int rdg_leases_start(void)
{
	struct rdg_rdma_net *rdma = rdg_net(&init_net)->rdma;
	int err;

	mutex_lock(&rdma->lock);
	rdg_lease_open(rdma);
	err = rdma->listeners.err;
	mutex_unlock(&rdma->lock);
	return err == -EADDRINUSE ? err : 0;
}

/* No event may reach the namespace any more, except from its own listeners. */
static void rdg_lease_stop(struct rdg_rdma_net *rdma)
{
	lockdep_assert_held(&rdg_rdma_nets_lock);
	list_del_init(&rdma->node);
	mutex_lock(&rdma->lock);
	rdg_lease_set(rdma, RDG_LEASE_UNUSED);
	mutex_unlock(&rdma->lock);
	cancel_delayed_work_sync(&rdma->lease_work);
	cancel_delayed_work_sync(&rdma->listeners.work);
}

/* Closes every namespace. There is no socket, so none can be opened again. */
void rdg_leases_stop(void)
{
	struct rdg_rdma_net *rdma, *next;

	mutex_lock(&rdg_rdma_nets_lock);
	list_for_each_entry_safe(rdma, next, &rdg_rdma_nets, node) {
		rdg_lease_stop(rdma);
		cond_resched();
	}
	mutex_unlock(&rdg_rdma_nets_lock);
}

/**
 * rdg_rdma_net_init() - prepare a namespace for RDMA links
 * @net: the namespace
 *
 * Context: Process context; may sleep.
 * Return: 0 or -ENOMEM.
 */
int rdg_rdma_net_init(struct net *net)
{
	struct rdg_rdma_net *rdma = kzalloc(sizeof(*rdma), GFP_KERNEL);

	if (!rdma)
		return -ENOMEM;
	rdma->net = net;
	mutex_init(&rdma->lock);
	INIT_DELAYED_WORK(&rdma->lease_work, rdg_lease_work_fn);
	rdg_listen_net_init(rdma);
	rdg_net(net)->rdma = rdma;

	mutex_lock(&rdg_rdma_nets_lock);
	list_add_tail(&rdma->node, &rdg_rdma_nets);
	mutex_unlock(&rdg_rdma_nets_lock);
	return 0;
}

/**
 * rdg_rdma_net_stop() - close a namespace for good
 * @net: a namespace that is dying, or any after rdg_rdma_unlisten()
 *
 * When this returns, it offers no more requests and asks no more about its backlog.
 *
 * Context: Process context; may sleep. The caller must hold no lock that
 *	&rdg_link_user takes.
 */
void rdg_rdma_net_stop(struct net *net)
{
	mutex_lock(&rdg_rdma_nets_lock);
	rdg_lease_stop(rdg_net(net)->rdma);
	mutex_unlock(&rdg_rdma_nets_lock);
}

/**
 * rdg_rdma_net_exit() - undo rdg_rdma_net_init()
 * @net: a namespace that has no RDMA link left
 *
 * Context: Process context; may sleep.
 */
void rdg_rdma_net_exit(struct net *net)
{
	struct rdg_net *rn = rdg_net(net);

	/* A namespace whose creation failed has not been stopped. */
	rdg_rdma_net_stop(net);
	kfree(rn->rdma);
	rn->rdma = NULL;
}
