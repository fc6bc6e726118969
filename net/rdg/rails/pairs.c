// SPDX-License-Identifier: GPL-2.0
/* Matching this host's rails with a peer's. All of it works in softirq context too. */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "internal.h"

static bool rdg_rail_shares_subnet(struct net_device *dev, const struct in6_addr *peer)
{
	struct in_device *in4 = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (!ipv6_addr_v4mapped(peer))
		return IS_ENABLED(CONFIG_IPV6) && ipv6_chk_prefix(peer, dev);
	if (!in4)
		return false;
	/* Secondary addresses come last, and add no subnet. */
	in_dev_for_each_ifa_rcu(ifa, in4) {
		if (ifa->ifa_flags & IFA_F_SECONDARY)
			break;
		if (inet_ifa_match(peer->s6_addr32[3], ifa))
			return true;
	}
	return false;
}

static bool rdg_rail_has_route(struct net_device *dev, const struct in6_addr *local,
			       const struct in6_addr *peer)
{
	struct dst_entry *dst = NULL;
	bool found;

	if (ipv6_addr_v4mapped(peer)) {
		struct flowi4 flow = { .daddr = peer->s6_addr32[3], .saddr = local->s6_addr32[3] };
		struct rtable *route = ip_route_output_key(dev_net(dev), &flow);

		dst = IS_ERR(route) ? NULL : &route->dst;
	} else if (IS_ENABLED(CONFIG_IPV6)) {
		dst = ip6_route_output(dev_net(dev), NULL,
				       &(struct flowi6){ .daddr = *peer, .saddr = *local });
	}
	found = dst && !dst->error && dst->dev == dev;
	dst_release(dst);
	return found;
}

/*
 * How well two addresses go together: 2 on one subnet, 1 by a route, or else 0. A default
 * route reaches anything, so it counts for less.
 */
static int rdg_rails_fit(struct net *net, const struct in6_addr *local, const struct in6_addr *peer)
{
	struct net_device *dev;
	int fit = 0;

	rcu_read_lock();
	dev = rdg_addr_interface(net, local);
	if (dev && !rdg_addr_is_local(net, peer, 0))
		fit = rdg_rail_shares_subnet(dev, peer) ? 2 : rdg_rail_has_route(dev, local, peer);
	rcu_read_unlock();
	return fit;
}

/* One host's addresses for a connection: its own, and then the stand-ins. */
struct rdg_side {
	const struct in6_addr *own;
	struct rdg_stand_ins others;
	bool paired[RDG_MAX_RAILS];
};

static const struct in6_addr *rdg_side_addr(const struct rdg_side *side, unsigned int i)
{
	return i ? &side->others.addrs[i - 1] : side->own;
}

/* Takes the pair that fits best and shares least with those taken. False if none adds a rail. */
static bool rdg_rails_take_pair(struct rdg_side *ours, struct rdg_side *theirs,
				u8 fit[RDG_MAX_RAILS][RDG_MAX_RAILS], struct rdg_path_name *name)
{
	unsigned int i, j, best_i = 0, best_j = 0, best = 0;

	for (i = 0; i <= ours->others.count; i++) {
		for (j = 0; j <= theirs->others.count; j++) {
			unsigned int fresh = !ours->paired[i] + !theirs->paired[j];
			unsigned int score = fit[i][j] && fresh ? 2 * fit[i][j] + fresh : 0;

			if (score > best) {
				best = score;
				best_i = i;
				best_j = j;
			}
		}
	}
	if (!best)
		return false;
	ours->paired[best_i] = true;
	theirs->paired[best_j] = true;
	memcpy(name->local, rdg_side_addr(ours, best_i), sizeof(name->local));
	memcpy(name->peer, rdg_side_addr(theirs, best_j), sizeof(name->peer));
	return true;
}

/**
 * rdg_rails_pair() - find the pairs of addresses that can stand in for a connection's
 * @key: the connection
 * @names: gets the addresses of up to %RDG_MAX_RAILS - 1 pairs
 *
 * If one host has more rails than the other, an address is in several pairs.
 *
 * Return: how many pairs there are.
 */
unsigned int rdg_rails_pair(const struct rdg_key *key, struct rdg_path_name *names)
{
	struct rdg_side ours = { &key->local, .paired = { true } };
	struct rdg_side theirs = { &key->peer, .paired = { true } };
	u8 fit[RDG_MAX_RAILS][RDG_MAX_RAILS] = {};
	unsigned int i, j, count = 0;

	if (!rdg_rails_own(key->net, &key->local, &ours.others))
		return 0;
	rdg_peer_rails_get(key, &theirs.others);
	if (!theirs.others.on_rail)
		return 0;

	for (i = 0; i <= ours.others.count; i++)
		for (j = !i; j <= theirs.others.count; j++)
			fit[i][j] = rdg_rails_fit(key->net, rdg_side_addr(&ours, i),
						  rdg_side_addr(&theirs, j));
	while (count < RDG_MAX_RAILS - 1 && rdg_rails_take_pair(&ours, &theirs, fit, &names[count]))
		count++;
	return count;
}

/**
 * rdg_rails_allow() - decide whether other addresses may stand in for a connection's
 * @key: the connection
 * @route: the other addresses
 *
 * The peer may pair its rails with ours differently, so any pair is allowed.
 *
 * Return: whether they may.
 */
bool rdg_rails_allow(const struct rdg_key *key, const struct rdg_key *route)
{
	struct rdg_stand_ins theirs;

	if (!rdg_rails_own(key->net, &key->local, NULL) ||
	    !rdg_rails_own(key->net, &route->local, NULL))
		return false;
	rdg_peer_rails_get(key, &theirs);
	return ipv6_addr_equal(&route->peer, &key->peer) ||
	       rdg_stand_ins_have(&theirs, &route->peer);
}

/**
 * rdg_rails_resolve() - find the connection that a request wants to stand in for
 * @route: where the request came
 * @from_token: its claim about the peer's address
 * @to_token: its claim about ours
 * @key: gets the connection's key
 *
 * Return: false if the claim is not borne out by what this host knows.
 */
bool rdg_rails_resolve(const struct rdg_key *route, u32 from_token, u32 to_token,
		       struct rdg_key *key)
{
	*key = *route;
	if (rdg_addr_token(&route->peer) != from_token &&
	    !rdg_peer_rails_find_token(route, from_token, &key->peer))
		return false;
	return rdg_rails_find_token(key->net, rdg_addr_family(&key->peer), to_token, &key->local) &&
	       rdg_rails_allow(key, route) && !rdg_addr_is_local(key->net, &key->peer, 0);
}
