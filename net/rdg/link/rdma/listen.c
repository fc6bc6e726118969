// SPDX-License-Identifier: GPL-2.0
/*
 * One listener for each of a namespace's addresses that has an RDMA device.
 *
 * A wildcard listener would be simpler, but rdma_cm starts it on every device, and
 * if one refuses, as erdma does for IPv6, it gives up the listener or else that
 * device, for all its users. Here a refusal costs only the address.
 */
#include <linux/hash.h>
#include <linux/inetdevice.h>
#include <linux/rhashtable.h>
#include <net/addrconf.h>

#include "params.h"
#include "rc.h"

/* iw_cm allocates this many work items in advance, for each listener. */
#define RDG_BACKLOG 128

/* The pause before a refused address is tried again doubles between these. */
#define RDG_RETRY_MIN_MS 50
#define RDG_RETRY_MAX_MS 30000

/* It is hashed up to the end of @scope, with no padding before that. */
struct rdg_local {
	struct rdg_rdma_net *rdma;
	struct in6_addr addr;
	u32 scope;
};

/**
 * struct rdg_listener - one address of a namespace
 * @node: in rdg_listener_table
 * @list: in &rdg_listeners.list
 * @local: the address
 * @id: listens there, or is NULL
 * @err: why there is no @id; -ENODEV if the address has no RDMA device
 * @interfaces: a hash of those that had the address in the last scan
 * @found_on: likewise in the current scan; 0 if that has not found the address
 * @lost: rdma_cm has said that @id's device is going, or no longer has the address
 * @rcu: for the table
 */
struct rdg_listener {
	struct rhash_head node;
	struct list_head list;
	struct rdg_local local;
	struct rdma_cm_id *id;
	int err;
	u64 interfaces;
	u64 found_on;
	bool lost;
	struct rcu_head rcu;
};

struct rdg_sighting {
	struct rdg_local local;
	int ifindex;
};

/* @count goes on past @room, to tell how much is needed. */
struct rdg_locals {
	struct rdg_rdma_net *rdma;
	struct rdg_sighting *at;
	size_t room;
	size_t count;
};

static const struct rhashtable_params rdg_listener_params = {
	.head_offset = offsetof(struct rdg_listener, node),
	.key_offset = offsetof(struct rdg_listener, local),
	.key_len = offsetofend(struct rdg_local, scope),
	.automatic_shrinking = true,
};

/* Those of all namespaces. Each is guarded by its own namespace's lock. */
static struct rhashtable rdg_listener_table;

/* Brings a namespace's listeners up to date soon. Any context. */
void rdg_listen_update(struct rdg_rdma_net *rdma, enum rdg_listen_news news)
{
	atomic_or(news, &rdma->listeners.news);
	mod_delayed_work(rdg_rdma_wq, &rdma->listeners.work, 0);
}

static void rdg_locals_add(struct rdg_locals *locals, const struct in6_addr *addr, int ifindex)
{
	if (locals->count < locals->room)
		locals->at[locals->count] = (struct rdg_sighting){
			{ locals->rdma, *addr, rdg_addr_needs_scope(addr) ? ifindex : 0 }, ifindex
		};
	locals->count++;
}

static void rdg_locals_add_interface(struct rdg_locals *locals, struct net_device *dev)
{
	struct in_device *in4 = __in_dev_get_rcu(dev);
	struct inet6_dev *in6 = __in6_dev_get(dev);
	struct inet6_ifaddr *ifa6;
	struct in_ifaddr *ifa4;
	struct in6_addr mapped;

	if (in4) {
		in_dev_for_each_ifa_rcu(ifa4, in4) {
			ipv6_addr_set_v4mapped(ifa4->ifa_local, &mapped);
			rdg_locals_add(locals, &mapped, dev->ifindex);
		}
	}
	if (in6) {
		read_lock_bh(&in6->lock);
		list_for_each_entry(ifa6, &in6->addr_list, if_list)
			rdg_locals_add(locals, &ifa6->addr, dev->ifindex);
		read_unlock_bh(&in6->lock);
	}
}

/*
 * Whether an interface could have an RDMA device: its own, or one below it. This spares
 * a namespace that has only veth all the work that concerns devices.
 */
static bool rdg_interface_may_have_device(struct net_device *dev)
{
	struct ib_device *ib;

	if (dev->flags & IFF_LOOPBACK)
		return false;
	if (net_eq(dev_net(dev), &init_net) || dev->type == ARPHRD_INFINIBAND ||
	    dev->dev.parent || !list_empty(&dev->adj_list.lower))
		return true;
	ib = ib_device_get_by_netdev(dev, RDMA_DRIVER_UNKNOWN);
	if (ib)
		ib_device_put(ib);
	return ib;
}

/* Lists the addresses that should have a listener. The caller frees @locals->at. */
static int rdg_locals_list(struct rdg_locals *locals)
{
	struct net_device *dev;

	while (rdg_lease_is_open(locals->rdma)) {
		locals->count = 0;
		rcu_read_lock();
		for_each_netdev_rcu(locals->rdma->net, dev)
			if (rdg_interface_may_have_device(dev))
				rdg_locals_add_interface(locals, dev);
		rcu_read_unlock();
		if (locals->count <= locals->room)
			return 0;

		kvfree(locals->at);
		locals->room = 2 * locals->count;
		locals->at = kvmalloc_array(locals->room, sizeof(*locals->at), GFP_KERNEL);
		if (!locals->at)
			return -ENOMEM;
	}
	locals->count = 0;
	return 0;
}

static int rdg_listener_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdg_listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return rdg_request_handler(id, event);
	/* The removal of a device waits until the work has destroyed the id. */
	WRITE_ONCE(listener->lost, true);
	rdg_listen_update(listener->local.rdma, RDG_NEWS_ADDRESSES);
	return 0;
}

/* Binds a new @id, which can be an error, to the service port at @local. Returns it likewise. */
static struct rdma_cm_id *rdg_listen_bind(struct rdma_cm_id *id, int family,
					  const struct rdg_local *local)
{
	struct rdg_endpoint endpoint = { local->addr, rdg_service_port };
	union rdg_sockaddr name;
	int err;

	if (IS_ERR(id))
		return id;
	rdg_addr_build(&name, family, &endpoint, local->scope);
	err = rdma_set_afonly(id, 1) ?: rdma_bind_addr(id, &name.sa);
	if (!err)
		return id;
	rdma_destroy_id(id);
	return ERR_PTR(err);
}

static void rdg_listener_stop(struct rdg_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
	listener->lost = false;
}

static void rdg_listen_say_port_is_taken(void)
{
	pr_err_ratelimited("another program has RDMA port %u: stop it, or give all hosts another with port=N\n",
			   rdg_service_port);
}

/* Returns 0, or an errno that is -EADDRINUSE exactly if another program has the port. */
static int rdg_listener_listen(struct rdg_listener *listener)
{
	const struct rdg_local *local = &listener->local;
	struct net *net = local->rdma->net;
	struct rdma_cm_id *id;
	int err;

	/* An IPv6 address is not yet local while it is tentative. */
	if (!rdg_addr_is_local(net, &local->addr, local->scope))
		return -EADDRNOTAVAIL;
	id = rdg_lease_create_id(local->rdma, rdg_listener_handler, listener);
	id = rdg_listen_bind(id, rdg_addr_family(&local->addr), local);
	/* rdma_cm says this both of a wildcard that has the port, and of an address that left. */
	if (id == ERR_PTR(-EADDRNOTAVAIL) && rdg_addr_is_local(net, &local->addr, local->scope))
		return -EADDRINUSE;
	if (IS_ERR(id))
		return PTR_ERR(id);

	listener->id = id;
	if (!id->device || !rdg_device_works_in(id, net))
		return -ENODEV;
	err = rdma_listen(id, RDG_BACKLOG);
	/* A VLAN has its parent's link-local address, and a driver may not tell them apart. */
	return err == -EADDRINUSE && local->scope ? -EEXIST : err;
}

static void rdg_listener_start(struct rdg_listener *listener)
{
	int err = rdg_listener_listen(listener);

	if (err == -EADDRINUSE && err != listener->err)
		rdg_listen_say_port_is_taken();
	else if (err && err != listener->err && err != -ENODEV && err != -EADDRNOTAVAIL)
		pr_info_ratelimited("cannot listen at %pI6c (%pe); other addresses are not affected\n",
				    &listener->local.addr, ERR_PTR(err));
	if (err)
		rdg_listener_stop(listener);
	else
		WRITE_ONCE(listener->local.rdma->serves, true);
	listener->err = err;
}

static int rdg_listener_add(const struct rdg_local *local, int ifindex)
{
	struct rdg_listener *listener;

	listener = rhashtable_lookup_fast(&rdg_listener_table, local, rdg_listener_params);
	if (!listener) {
		listener = kzalloc(sizeof(*listener), GFP_KERNEL);
		if (!listener)
			return -ENOMEM;
		listener->local = *local;
		if (rhashtable_insert_fast(&rdg_listener_table, &listener->node,
					   rdg_listener_params)) {
			kfree(listener);
			return -ENOMEM;
		}
		list_add_tail(&listener->list, &local->rdma->listeners.list);
	}
	listener->found_on += hash_32(ifindex, 32);
	return 0;
}

/* Makes sure that each address has a listener, and notes where it was found. */
static int rdg_listen_scan(struct rdg_rdma_net *rdma)
{
	struct rdg_locals locals = { .rdma = rdma };
	int err = rdg_locals_list(&locals);
	size_t i;

	for (i = 0; !err && i < locals.count; i++) {
		err = rdg_listener_add(&locals.at[i].local, locals.at[i].ifindex);
		cond_resched();
	}
	kvfree(locals.at);
	return err;
}

/* Returns an error if it is worth trying again later. */
static int rdg_listener_update(struct rdg_listener *listener, bool devices_changed)
{
	bool moved = listener->found_on != listener->interfaces;

	if (listener->id &&
	    (moved || READ_ONCE(listener->lost) || !rdg_route_has_gid(listener->id)))
		rdg_listener_stop(listener);
	if (!listener->found_on) {
		rhashtable_remove_fast(&rdg_listener_table, &listener->node, rdg_listener_params);
		list_del(&listener->list);
		kfree_rcu(listener, rcu);
		return 0;
	}

	/* A host can have thousands of addresses without a device, so leave those alone. */
	if (!listener->id && (listener->err != -ENODEV || moved || devices_changed))
		rdg_listener_start(listener);
	listener->interfaces = listener->found_on;
	listener->found_on = 0;
	return listener->err == -ENODEV ? 0 : listener->err;
}

/* Brings a namespace's listeners up to date now. Unless it is open, that ends them all. */
void rdg_listen_refresh(struct rdg_rdma_net *rdma, enum rdg_listen_news news)
{
	struct rdg_listeners *all = &rdma->listeners;
	struct rdg_listener *listener, *next;
	int scan_err, err;

	lockdep_assert_held(&rdma->lock);
	/* A device's event that comes during the scan may be for an address that it finds. */
	WRITE_ONCE(all->follow_devices, true);
	news |= atomic_xchg(&all->news, 0);
	scan_err = rdg_listen_scan(rdma);

	all->err = scan_err;
	list_for_each_entry_safe(listener, next, &all->list, list) {
		/* A scan that failed proves nothing about the addresses that were known. */
		if (scan_err && listener->interfaces)
			listener->found_on = listener->interfaces;
		err = rdg_listener_update(listener, news & RDG_NEWS_DEVICES);
		if (err && all->err != -EADDRINUSE)
			all->err = err;
		cond_resched();
	}
	WRITE_ONCE(all->follow_devices, !list_empty(&all->list));

	/* Nothing announces that an address has stopped being tentative, or a port is free. */
	all->retry_ms = news ? RDG_RETRY_MIN_MS :
			min_t(u32, 2 * all->retry_ms, RDG_RETRY_MAX_MS);
	if (!all->err)
		return;
	mod_delayed_work(rdg_rdma_wq, &all->work, msecs_to_jiffies(all->retry_ms));
	/* That may have put off the work for an event that has just come. */
	if (atomic_read(&all->news))
		rdg_listen_update(rdma, 0);
}

static void rdg_listen_work_fn(struct work_struct *work)
{
	struct rdg_rdma_net *rdma = container_of(work, struct rdg_rdma_net, listeners.work.work);

	mutex_lock(&rdma->lock);
	rdg_listen_refresh(rdma, 0);
	mutex_unlock(&rdma->lock);
}

void rdg_listen_net_init(struct rdg_rdma_net *rdma)
{
	INIT_LIST_HEAD(&rdma->listeners.list);
	INIT_DELAYED_WORK(&rdma->listeners.work, rdg_listen_work_fn);
}

/* A wildcard can be bound only if nobody has the port at any address. */
static int rdg_listen_check_port(int family)
{
	struct rdma_cm_id *id;

	id = rdma_create_id(&init_net, rdg_listener_handler, NULL, RDMA_PS_TCP, IB_QPT_RC);
	id = rdg_listen_bind(id, family, &(struct rdg_local){});
	if (!IS_ERR(id))
		rdma_destroy_id(id);
	else if (id == ERR_PTR(-EADDRNOTAVAIL) || id == ERR_PTR(-EADDRINUSE))
		rdg_listen_say_port_is_taken();
	return PTR_ERR_OR_ZERO(id);
}

/* Returns 0 or an errno. After a success, the caller must call rdg_listen_exit(). */
int rdg_listen_init(void)
{
	if (!rdg_service_port) {
		pr_err("cannot listen on RDMA port 0: give all hosts another with port=N\n");
		return -EINVAL;
	}
	return rdg_listen_check_port(AF_INET) ?: rdg_listen_check_port(AF_INET6) ?:
	       rhashtable_init(&rdg_listener_table, &rdg_listener_params);
}

/* Every namespace must be closed. */
void rdg_listen_exit(void)
{
	rhashtable_destroy(&rdg_listener_table);
}
