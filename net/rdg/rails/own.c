// SPDX-License-Identifier: GPL-2.0
/*
 * This host's rails. Interfaces are looked up by name each time, so they can come, go and
 * change their addresses with no bookkeeping here.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "internal.h"

/* An interface that is back gets this long to have its addresses again, and to verify them. */
#define RDG_READDRESS_TIME (10 * HZ)

int rdg_rails_net_init(struct net *net)
{
	struct rdg_rails_net *rails = kzalloc(sizeof(*rails), GFP_KERNEL_ACCOUNT);

	if (!rails)
		return -ENOMEM;
	spin_lock_init(&rails->lock);
	INIT_LIST_HEAD(&rails->stated);
	rdg_net(net)->rails = rails;
	return 0;
}

/* The namespace has no connections or settings any more. */
void rdg_rails_net_exit(struct net *net)
{
	rdg_peer_rails_flush(net);
	kfree(rdg_net(net)->rails);
}

/* Returns the place of @name in the setting, or -ENOENT. */
static int rdg_rails_index(const struct rdg_own_rails *own, const char *name)
{
	unsigned int i;

	for (i = 0; i < own->count; i++)
		if (!strncmp(own->names[i], name, IFNAMSIZ))
			return i;
	return -ENOENT;
}

/* Takes the new value of net.rdg.rails, or returns -EINVAL and changes nothing. */
int rdg_rails_set(struct net *net, char *text)
{
	struct rdg_rails_net *rails = rdg_net(net)->rails;
	struct rdg_own_rails own = {};
	char *name;

	while ((name = strsep(&text, RDG_RAILS_BLANKS ","))) {
		if (!*name)
			continue;
		/* sysctl.conf has no quoting, and quotes would silently match no interface. */
		if (own.count == RDG_MAX_RAILS || !dev_valid_name(name) || strpbrk(name, "\"'") ||
		    rdg_rails_index(&own, name) >= 0)
			return -EINVAL;
		strscpy(own.names[own.count++], name, IFNAMSIZ);
	}

	spin_lock_bh(&rails->lock);
	if (memcmp(own.names, rails->own.names, sizeof(own.names)))
		rails->own = own;
	spin_unlock_bh(&rails->lock);
	return 0;
}

void rdg_rails_show(struct net *net, char *text, size_t size)
{
	struct rdg_rails_net *rails = rdg_net(net)->rails;
	unsigned int i, len = 0;

	spin_lock_bh(&rails->lock);
	for (i = 0; i < rails->own.count; i++)
		len += scnprintf(text + len, size - len, "%s%s", i ? " " : "", rails->own.names[i]);
	spin_unlock_bh(&rails->lock);
}

bool rdg_rails_are_set(struct net *net)
{
	/* The answer may be outdated as soon as it is given, with or without the lock. */
	return data_race(rdg_net(net)->rails->own.count);
}

/* The interface that has @addr, or NULL. The caller is in an RCU read-side section. */
struct net_device *rdg_addr_interface(struct net *net, const struct in6_addr *addr)
{
	if (ipv6_addr_v4mapped(addr))
		return __ip_dev_find(net, addr->s6_addr32[3], false);
	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return NULL;
	return ipv6_dev_find(net, addr, NULL);
}

static bool rdg_rail_first_ipv4(struct net_device *dev, struct in6_addr *addr)
{
	struct in_device *in4 = __in_dev_get_rcu(dev);
	struct in_ifaddr *ifa = in4 ? rcu_dereference(in4->ifa_list) : NULL;

	if (ifa)
		ipv6_addr_set_v4mapped(ifa->ifa_local, addr);
	return ifa && rdg_addr_suits_rail(addr);
}

/* Finds the oldest lasting address of @dev or, with @token, the one that has that. */
static bool rdg_rail_find_ipv6(struct net_device *dev, const u32 *token, struct in6_addr *addr)
{
	struct inet6_dev *in6 = __in6_dev_get(dev);
	struct inet6_ifaddr *ifa;
	bool found = false;

	if (!in6)
		return false;
	read_lock_bh(&in6->lock);
	list_for_each_entry_reverse(ifa, &in6->addr_list, if_list) {
		found = rdg_addr_suits_rail(&ifa->addr) &&
			(token ? rdg_addr_token(&ifa->addr) == *token :
				 !(ifa->flags & (IFA_F_TEMPORARY | IFA_F_TENTATIVE)));
		if (found) {
			*addr = ifa->addr;
			break;
		}
	}
	read_unlock_bh(&in6->lock);
	return found;
}

/*
 * An address that has gone with its interface, or with the carrier, still belongs to that
 * rail. One that was taken off a working interface does not, because it may be moving to
 * another host.
 */
static bool rdg_rails_excuse(struct net *net, const struct rdg_own_rails *own,
			     struct rdg_seen_addr *seen)
{
	struct net_device *dev = dev_get_by_name_rcu(net, own->names[seen->rail]);

	if (!dev || !netif_running(dev) || !netif_carrier_ok(dev))
		seen->excused_until = get_jiffies_64() + RDG_READDRESS_TIME;
	return time_before64(get_jiffies_64(), seen->excused_until);
}

/* Returns the rail that @addr belongs to, or -ENOENT. */
static int rdg_rails_rail_of(struct net *net, struct rdg_own_rails *own,
			     const struct in6_addr *addr)
{
	struct net_device *dev = rdg_addr_interface(net, addr);
	int rail = dev ? rdg_rails_index(own, dev->name) : -ENOENT;
	struct rdg_seen_addr *seen = NULL;
	unsigned int i;

	for (i = 0; i < RDG_RAILS_SEEN; i++)
		if (ipv6_addr_equal(&own->seen[i].addr, addr))
			seen = &own->seen[i];
	if (rail >= 0) {
		seen = seen ?: &own->seen[own->nr_seen++ % RDG_RAILS_SEEN];
		*seen = (struct rdg_seen_addr){ .addr = *addr, .rail = rail };
	} else if (seen && !dev && rdg_rails_excuse(net, own, seen)) {
		rail = seen->rail;
	} else if (seen) {
		*seen = (struct rdg_seen_addr){};
	}
	return rail;
}

static void rdg_rails_list_others(struct net *net, const struct rdg_own_rails *own, int but,
				  int family, struct rdg_stand_ins *others)
{
	unsigned int i;

	others->on_rail = true;
	for (i = 0; i < own->count; i++) {
		struct net_device *dev = i == but ? NULL : dev_get_by_name_rcu(net, own->names[i]);
		struct in6_addr addr;

		if (dev && (family == AF_INET ? rdg_rail_first_ipv4(dev, &addr) :
						rdg_rail_find_ipv6(dev, NULL, &addr)))
			others->addrs[others->count++] = addr;
	}
}

/**
 * rdg_rails_own() - find the stand-ins for one of this host's addresses
 * @net: its namespace
 * @addr: the address
 * @others: if not NULL, gets one address of each other rail, and zeros after them
 *
 * Context: Process or softirq context.
 * Return: whether @addr belongs to a rail.
 */
bool rdg_rails_own(struct net *net, const struct in6_addr *addr, struct rdg_stand_ins *others)
{
	struct rdg_rails_net *rails = rdg_net(net)->rails;
	int rail;

	if (others)
		*others = (struct rdg_stand_ins){};
	if (!rdg_rails_are_set(net) || !rdg_addr_suits_rail(addr))
		return false;

	rcu_read_lock();
	spin_lock_bh(&rails->lock);
	rail = rdg_rails_rail_of(net, &rails->own, addr);
	if (rail >= 0 && others)
		rdg_rails_list_others(net, &rails->own, rail, rdg_addr_family(addr), others);
	spin_unlock_bh(&rails->lock);
	rcu_read_unlock();
	return rail >= 0;
}

/* Finds the address that a peer means by @token. It may not belong to a rail. */
bool rdg_rails_find_token(struct net *net, int family, u32 token, struct in6_addr *addr)
{
	struct rdg_rails_net *rails = rdg_net(net)->rails;
	const struct rdg_own_rails *own = &rails->own;
	bool found = false;
	unsigned int i;

	if (family == AF_INET) {
		ipv6_addr_set_v4mapped(cpu_to_be32(token), addr);
		return true;
	}

	rcu_read_lock();
	spin_lock_bh(&rails->lock);
	for (i = 0; i < RDG_RAILS_SEEN && !found; i++) {
		*addr = own->seen[i].addr;
		found = rdg_addr_family(addr) == family && rdg_addr_token(addr) == token;
	}
	for (i = 0; i < own->count && !found; i++) {
		struct net_device *dev = dev_get_by_name_rcu(net, own->names[i]);

		found = dev && rdg_rail_find_ipv6(dev, &token, addr);
	}
	spin_unlock_bh(&rails->lock);
	rcu_read_unlock();
	return found;
}
