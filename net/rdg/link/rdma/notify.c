// SPDX-License-Identifier: GPL-2.0
/*
 * Hearing of changes to interfaces, addresses, routes and neighbours.
 *
 * An event only says that it is time to look again: the listeners then compare
 * themselves with their namespace's addresses, and each link with its route. So events
 * can be merged, and neither their order nor their context matters. Those of a
 * namespace that makes no use of rdg are ignored.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/netevent.h>

#include "rc.h"

/* Changes come in bursts, and each look visits every connection. */
#define RDG_SETTLE_MS 10
/* Any host on any of our networks can cause news of neighbours, at any rate. */
#define RDG_NEIGHBOUR_MS 200

/* Devices report events at any time; this keeps them out unless the module is listening. */
static DEFINE_SPINLOCK(rdg_notify_lock);
static bool rdg_notify_open;
static atomic_t rdg_notify_hopeful;
/* The &enum rdg_listen_news that the namespaces have not been told yet. */
static atomic_t rdg_device_news;

static void rdg_notify_work_fn(struct work_struct *work)
{
	rdg_link_user->network_changed(atomic_xchg(&rdg_notify_hopeful, false));
}

static DECLARE_DELAYED_WORK(rdg_notify_work, rdg_notify_work_fn);

static void rdg_device_news_work_fn(struct work_struct *work)
{
	rdg_leases_tell(atomic_xchg(&rdg_device_news, 0));
}

static DECLARE_WORK(rdg_device_news_work, rdg_device_news_work_fn);

static void rdg_neighbour_work_fn(struct work_struct *work)
{
	rdg_notify(0, false);
}

static DECLARE_DELAYED_WORK(rdg_neighbour_work, rdg_neighbour_work_fn);

/**
 * rdg_notify() - say that something has changed
 * @news: of RDMA devices, for the listeners; or 0 if it concerns only links
 * @hopeful: a dial that has been failing might succeed now
 *
 * Context: Any.
 */
void rdg_notify(enum rdg_listen_news news, bool hopeful)
{
	unsigned long flags;

	spin_lock_irqsave(&rdg_notify_lock, flags);
	if (rdg_notify_open) {
		if (news) {
			atomic_or(news, &rdg_device_news);
			queue_work(rdg_rdma_wq, &rdg_device_news_work);
		}
		if (hopeful)
			atomic_set(&rdg_notify_hopeful, true);
		queue_delayed_work(rdg_rdma_wq, &rdg_notify_work, msecs_to_jiffies(RDG_SETTLE_MS));
	}
	spin_unlock_irqrestore(&rdg_notify_lock, flags);
}

static void rdg_notify_set_open(bool open)
{
	spin_lock_irq(&rdg_notify_lock);
	rdg_notify_open = open;
	spin_unlock_irq(&rdg_notify_lock);
}

/*
 * The state of an interface's namespace, or NULL if its events do not matter. The caller
 * is in an RCU section, for which a namespace that it finds alive waits before it exits.
 */
static struct rdg_rdma_net *rdg_notify_net(const struct net_device *dev)
{
	struct net *net = dev_net(dev);
	struct rdg_net *rn = check_net(net) ? rdg_net(net) : NULL;

	return rn && rn->rdma && rdg_lease_is_active(rn->rdma) ? rn->rdma : NULL;
}

/* An IPoIB interface changes its device, in a bond, without an event for any GID. */
static void rdg_notify_interface(struct net_device *dev, bool hopeful)
{
	struct rdg_rdma_net *rdma;

	/* Pairs with rdg_lease_set(). */
	smp_mb();
	rcu_read_lock();
	rdma = rdg_notify_net(dev);
	if (rdma) {
		rdg_listen_update(rdma, dev->type == ARPHRD_INFINIBAND ? RDG_NEWS_DEVICES :
									 RDG_NEWS_ADDRESSES);
		rdg_notify(0, hopeful && netif_carrier_ok(dev));
	}
	rcu_read_unlock();
}

static int rdg_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	switch (event) {
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGEADDR:
	case NETDEV_CHANGEMTU:
	case NETDEV_BONDING_FAILOVER:
	case NETDEV_UNREGISTER:
		rdg_notify_interface(netdev_notifier_info_to_dev(info), true);
	}
	return NOTIFY_DONE;
}

static int rdg_inet_event(struct notifier_block *block, unsigned long event, void *info)
{
	rdg_notify_interface(((struct in_ifaddr *)info)->ifa_dev->dev, event == NETDEV_UP);
	return NOTIFY_DONE;
}

static int rdg_inet6_event(struct notifier_block *block, unsigned long event, void *info)
{
	rdg_notify_interface(((struct inet6_ifaddr *)info)->idev->dev, event == NETDEV_UP);
	return NOTIFY_DONE;
}

/* Failed dials cause these events themselves, so they must not hasten the next one. */
static int rdg_neighbour_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct neighbour *neighbour = info;
	struct rdg_rdma_net *rdma;

	if (event != NETEVENT_NEIGH_UPDATE || !(READ_ONCE(neighbour->nud_state) & NUD_VALID))
		return NOTIFY_DONE;
	rcu_read_lock();
	rdma = rdg_notify_net(neighbour->dev);
	if (rdma && atomic_read(&rdma->links))
		queue_delayed_work(rdg_rdma_wq, &rdg_neighbour_work,
				   msecs_to_jiffies(RDG_NEIGHBOUR_MS));
	rcu_read_unlock();
	return NOTIFY_DONE;
}

static struct {
	int (*add)(struct notifier_block *block);
	int (*remove)(struct notifier_block *block);
	struct notifier_block block;
} rdg_notifiers[] = {
	{ register_netdevice_notifier, unregister_netdevice_notifier, { rdg_netdev_event } },
	{ register_inetaddr_notifier, unregister_inetaddr_notifier, { rdg_inet_event } },
	{ register_inet6addr_notifier, unregister_inet6addr_notifier, { rdg_inet6_event } },
	{ register_netevent_notifier, unregister_netevent_notifier, { rdg_neighbour_event } },
};

static void rdg_notify_unwind(unsigned int registered)
{
	while (registered--)
		rdg_notifiers[registered].remove(&rdg_notifiers[registered].block);
	rdg_notify_set_open(false);
	cancel_delayed_work_sync(&rdg_neighbour_work);
	cancel_delayed_work_sync(&rdg_notify_work);
	cancel_work_sync(&rdg_device_news_work);
	rdg_leases_stop();
	rdg_listen_exit();
}

/**
 * rdg_rdma_listen() - take requests on the service port, and follow the network
 *
 * The initial namespace must have had rdg_rdma_net_init(). The functions of
 * &rdg_link_user may be called before this returns.
 *
 * Context: Process context; may sleep.
 * Return: 0, or a negative errno with nothing left to undo: -EADDRNOTAVAIL or
 *	-EADDRINUSE if the port is taken, or -EINVAL if it is 0.
 */
int rdg_rdma_listen(void)
{
	int err = rdg_listen_init();
	unsigned int i;

	if (err)
		return err;
	rdg_notify_set_open(true);
	for (i = 0; i < ARRAY_SIZE(rdg_notifiers); i++) {
		err = rdg_notifiers[i].add(&rdg_notifiers[i].block);
		if (err)
			break;
	}
	if (!err)
		err = rdg_leases_start();
	if (err)
		rdg_notify_unwind(i);
	return err;
}

/**
 * rdg_rdma_unlisten() - undo rdg_rdma_listen()
 *
 * When this returns, RDMA is closed in every namespace, and neither calls nor will
 * call &rdg_link_user. Links fail when they are next polled.
 *
 * Context: Process context; may sleep. The caller must hold no lock that
 *	&rdg_link_user takes.
 */
void rdg_rdma_unlisten(void)
{
	rdg_notify_unwind(ARRAY_SIZE(rdg_notifiers));
}
