// SPDX-License-Identifier: GPL-2.0
/*
 * What the host's network stack knows about a link's route: the interface that
 * carries its address, the way to the peer, and the next hop.
 *
 * A queue pair keeps the MTU and the addresses that it was connected with, and an
 * adapter just resends into the void when they stop being right. So they are
 * compared with the stack's now and then, and whenever notify.c hears of a change.
 */
#include <linux/inetdevice.h>
#include <linux/ratelimit.h>
#include <net/inet_ecn.h>
#include <net/ip6_route.h>
#include <net/neighbour.h>
#include <net/netevent.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "lanes.h"
#include "rc.h"

/* Beyond the stack's own, a neighbour gets one solicitation in this time, and all get ten. */
#define RDG_SOLICIT_GAP		(HZ / 20)
#define RDG_SOLICIT_BURST	10

static struct ratelimit_state rdg_solicit_limit =
	RATELIMIT_STATE_INIT_FLAGS(rdg_solicit_limit, RDG_SOLICIT_GAP, RDG_SOLICIT_BURST,
				   RATELIMIT_MSG_ON_RELEASE);

/* Remembers what the link's id is bound to. Nothing else here may be called before. */
void rdg_route_init(struct rdg_rc *rc)
{
	rc->bound.ifindex = rc->id->route.addr.dev_addr.bound_dev_if;
	rc->iwarp = rdma_protocol_iwarp(rc->id->device, rc->id->port_num);
	rc->link.backs_off = rc->iwarp;
}

static bool rdg_route_is_roce(const struct rdg_rc *rc)
{
	return rdma_protocol_roce(rc->id->device, rc->id->port_num);
}

/* Returns a reference to a route by interface @oif, or by any if that is 0; or NULL. */
static struct dst_entry *rdg_route_find(const struct rdg_key *key, int oif)
{
	struct flowi6 flow = { .flowi6_oif = oif, .daddr = key->peer, .saddr = key->local };
	struct dst_entry *dst;

	if (rdg_addr_family(&key->peer) == AF_INET) {
		struct flowi4 flow4 = {
			.flowi4_oif = oif,
			.daddr = key->peer.s6_addr32[3],
			.saddr = key->local.s6_addr32[3],
		};
		struct rtable *route = ip_route_output_key(key->net, &flow4);

		return IS_ERR(route) ? NULL : &route->dst;
	}
	if (!IS_ENABLED(CONFIG_IPV6))
		return NULL;
	dst = ip6_route_output(key->net, NULL, &flow);
	if (!dst->error)
		return dst;
	dst_release(dst);
	return NULL;
}

/* The route that the device uses. Where IPv4 has none, it takes the peer for a neighbour. */
static struct dst_entry *rdg_route_lookup(const struct rdg_rc *rc)
{
	return rdg_route_find(&rc->link.route, rc->bound.ifindex);
}

/* The peer's address, as neighbour tables have it. */
static const void *rdg_route_peer(const struct rdg_rc *rc)
{
	const struct in6_addr *peer = &rc->link.route.peer;

	return &peer->s6_addr32[rdg_addr_family(peer) == AF_INET ? 3 : 0];
}

/* Returns a reference to the neighbour that the route leads to, or NULL. */
static struct neighbour *rdg_route_next_hop(const struct rdg_rc *rc)
{
	struct dst_entry *route = rdg_route_lookup(rc);
	struct neighbour *hop;

	if (!route)
		return NULL;
	hop = dst_neigh_lookup(route, rdg_route_peer(rc));
	dst_release(route);
	return hop;
}

static bool rdg_hop_is_known(const struct neighbour *hop)
{
	return READ_ONCE(hop->nud_state) & NUD_VALID;
}

/*
 * The stack repeats an unanswered solicitation only once a second, which would delay
 * the end of a cut by as much. So send another, without counting it among the stack's.
 */
static void rdg_hop_solicit(struct neighbour *hop)
{
	bool due;

	write_lock_bh(&hop->lock);
	due = hop->nud_state == NUD_INCOMPLETE && hop->ops->solicit &&
	      time_after_eq(jiffies, hop->updated + RDG_SOLICIT_GAP) &&
	      __ratelimit(&rdg_solicit_limit);
	if (due)
		hop->updated = jiffies;
	write_unlock(&hop->lock);
	if (due)
		hop->ops->solicit(hop, NULL);
	local_bh_enable();
}

/*
 * Like rdma_resolve_addr(). That asks for the next hop before it listens for the answer,
 * and after a very prompt one would wait out its whole timeout. So repeat such an answer.
 */
int rdg_route_resolve(struct rdg_rc *rc, struct sockaddr *from, struct sockaddr *to,
		      unsigned int timeout_ms)
{
	struct neighbour *hop = rdg_route_next_hop(rc);
	bool asking = hop && !rdg_hop_is_known(hop);
	int err;

	if (asking)
		rdg_hop_solicit(hop);
	err = rdma_resolve_addr(rc->id, from, to, timeout_ms);
	if (asking && rdg_hop_is_known(hop))
		call_netevent_notifiers(NETEVENT_NEIGH_UPDATE, hop);
	if (hop)
		neigh_release(hop);
	return err;
}

/*
 * On RoCE, the largest RDMA MTU whose packets fit both the interface and the
 * route. The port's own figure would ignore VLANs and routers, and asking for it
 * takes the RTNL in several drivers.
 */
static u16 rdg_route_roce_mtu(const struct net_device *dev, const struct dst_entry *route)
{
	unsigned int bytes = READ_ONCE(dev->mtu);

	if (route)
		bytes = min(bytes, dst_mtu(route));
	return ib_mtu_enum_to_int(iboe_get_mtu(bytes) ?: IB_MTU_256);
}

/* The largest MTU that a routed link can have from this side; 0 on iWARP. */
u16 rdg_route_mtu(const struct rdg_rc *rc)
{
	struct dst_entry *route;
	struct net_device *dev;
	u16 mtu;

	if (rc->iwarp)
		return 0;
	/* On InfiniBand the subnet manager has worked this out for the whole path. */
	mtu = max(ib_mtu_enum_to_int(rc->bound.routed_mtu ?: rc->id->route.path_rec->mtu), 0);
	if (!rdg_route_is_roce(rc))
		return mtu;

	route = rdg_route_lookup(rc);
	rcu_read_lock();
	dev = dev_get_by_index_rcu(rc->link.route.net, rc->bound.ifindex);
	if (dev)
		mtu = rdg_route_roce_mtu(dev, route);
	rcu_read_unlock();
	dst_release(route);
	return mtu;
}

/* Chooses the MTU of both queue pairs, before a dial. */
void rdg_route_set_mtu(struct rdg_rc *rc, u16 mtu)
{
	struct sa_path_rec *record = rc->id->route.path_rec;

	rc->bound.routed_mtu = record->mtu;
	record->mtu = ib_mtu_int_to_enum(mtu);
}

static bool rdg_route_port_is_down(const struct rdg_rc *rc)
{
	const struct rdma_cm_id *id = rc->id;
	enum ib_port_state state;
	struct net_device *dev;
	bool down;

	/* IPoIB can lose its carrier over a multicast group while queue pairs work on. */
	if (rdma_protocol_ib(id->device, id->port_num))
		return !ib_get_cached_port_state(id->device, id->port_num, &state) &&
		       state < IB_PORT_ACTIVE;

	rcu_read_lock();
	dev = dev_get_by_index_rcu(rc->link.route.net, rc->bound.ifindex);
	down = dev && !(netif_running(dev) && netif_carrier_ok(dev));
	rcu_read_unlock();
	return down;
}

/* Whether the device still has the GID that a bound id was given. */
bool rdg_route_has_gid(const struct rdma_cm_id *id)
{
	const struct ib_gid_attr *ours = id->route.addr.dev_addr.sgid_attr;
	const struct ib_gid_attr *now;

	if (!ours || !rdma_protocol_roce(id->device, id->port_num))
		return true;
	now = rdma_get_gid_attr(id->device, id->port_num, ours->index);
	if (IS_ERR(now))
		return false;
	rdma_put_gid_attr(now);
	return now == ours;
}

/*
 * Why this host's end of the route cannot be used, or RDG_CAUSE_NONE. On RoCE an
 * address is a GID, which also goes when the interface or its MAC address does.
 */
static enum rdg_cause rdg_route_local_fault(const struct rdg_rc *rc)
{
	const struct rdg_key *key = &rc->link.route;

	if (!rdg_lease_is_open(rc->rdma))
		return RDG_CAUSE_SHUTDOWN;
	if (rdg_route_is_roce(rc) ? !rdg_route_has_gid(rc->id) :
				   !rdg_addr_is_local(key->net, &key->local, key->scope))
		return RDG_CAUSE_ADDRESS_MOVED;
	return rdg_route_port_is_down(rc) ? RDG_CAUSE_PORT_DOWN : RDG_CAUSE_NONE;
}

/* The first call that finds the next hop's address takes it for the queue pair's. */
static bool rdg_route_next_hop_changed(struct rdg_rc *rc)
{
	struct neighbour *hop = rdg_route_next_hop(rc);
	char ha[MAX_ADDR_LEN] = {};
	bool changed = false;

	if (!hop)
		return false;
	if (rdg_hop_is_known(hop)) {
		neigh_ha_snapshot(ha, hop, hop->dev);
		changed = rc->bound.knows_next_hop && memcmp(ha, rc->bound.next_hop_ha, sizeof(ha));
		memcpy(rc->bound.next_hop_ha, ha, sizeof(ha));
		rc->bound.knows_next_hop = true;
	}
	neigh_release(hop);
	return changed;
}

/* Fails the link if its route has gone or its namespace has closed, or updates its path_mtu. */
void rdg_route_poll(struct rdg_link *link)
{
	struct rdg_rc *rc = to_rc(link);
	enum rdg_cause cause;

	lockdep_assert_held(link->lock);
	if (!rc->bound.ifindex)
		return;

	cause = rdg_route_local_fault(rc);
	/* An iWARP device's TCP follows neighbours and MTUs by itself. */
	if (!cause && link->status.established && !rc->iwarp) {
		link->path_mtu = rdg_route_mtu(rc);
		if (rdg_route_next_hop_changed(rc))
			cause = RDG_CAUSE_NEIGHBOUR_CHANGED;
	}
	if (cause)
		rdg_link_fail_locked(link, cause, 0, 0);
}

/* A device can trip over a change before its event has made anybody call rdg_route_poll(). */
struct rdg_fault rdg_route_inspect(const struct rdg_link *link, u16 mtu)
{
	const struct rdg_rc *rc = container_of(link, struct rdg_rc, link);
	const struct rdg_key *key = &link->route;
	u16 path_mtu;

	lockdep_assert_held(link->lock);
	if (rdg_route_port_is_down(rc))
		return (struct rdg_fault){ RDG_CAUSE_PORT_DOWN };
	if (!rdg_addr_is_local(key->net, &key->local, key->scope))
		return (struct rdg_fault){ RDG_CAUSE_ADDRESS_MOVED };
	/* InfiniBand needs the IP route only to find the peer, not to reach it. */
	if (!rdma_protocol_ib(rc->id->device, rc->id->port_num)) {
		struct dst_entry *route = rdg_route_find(key, key->scope);

		dst_release(route);
		if (!route)
			return (struct rdg_fault){ RDG_CAUSE_NO_ROUTE, ENETUNREACH };
	}
	path_mtu = rdg_route_mtu(rc);
	if (path_mtu < mtu)
		return (struct rdg_fault){ RDG_CAUSE_MTU_CHANGED, path_mtu };
	return (struct rdg_fault){};
}

/*
 * Whether a message of the connection manager would be posted, and then find no
 * route. An adapter would only lose it, but rxe would stop the queue pair that all such
 * messages share, until the device is made again.
 */
bool rdg_route_is_dead_end(const struct rdg_rc *rc)
{
	struct dst_entry *route;

	if (rc->id->device->ops.driver_id != RDMA_DRIVER_RXE || !rdg_route_has_gid(rc->id))
		return false;
	route = rdg_route_lookup(rc);
	dst_release(route);
	return !route;
}

/**
 * rdg_route_doubt_next_hop() - have the stack look for a failed link's next hop again
 * @rc: the link
 * @grace: leave it alone if it has answered within this many jiffies
 *
 * RDMA bypasses the stack, which would otherwise go on trusting an address that no
 * longer answers for up to a minute. The stack's question also tells the neighbour
 * our own address, which may be new. Other packets wait until the answer comes. A
 * peer's silence says little about a router, so with a @grace that is only probed, and
 * its traffic goes on. Static entries are not affected.
 */
void rdg_route_doubt_next_hop(struct rdg_rc *rc, unsigned long grace)
{
	struct neighbour *hop = rc->bound.ifindex ? rdg_route_next_hop(rc) : NULL;
	bool is_router;

	if (!hop)
		return;
	is_router = memcmp(hop->primary_key, rdg_route_peer(rc), hop->tbl->key_len);
	if (rdg_hop_is_known(hop) && time_after_eq(jiffies, READ_ONCE(hop->confirmed) + grace))
		neigh_update(hop, NULL, is_router && grace ? NUD_PROBE : NUD_FAILED,
			     NEIGH_UPDATE_F_OVERRIDE, 0);
	neigh_event_send(hop, NULL);
	neigh_release(hop);
}

/*
 * Asks for the lane's class of service, before the route is resolved. Any value,
 * even 0, overrides the administrator's default_roce_tos, so a lane that has no
 * class asks for nothing.
 */
void rdg_route_set_class(struct rdg_rc *rc)
{
	struct sockaddr_in6 *source = (struct sockaddr_in6 *)&rc->id->route.addr.src_addr;
	bool infiniband = rdma_protocol_ib(rc->id->device, rc->id->port_num);
	u8 lane = rc->link.route.lane;
	int tos = rdg_lane_tos(lane);

	if (tos < 0) {
		/* InfiniBand's QoS class is a plain number, without ECN bits. */
		tos = infiniband ? lane : lane & ~INET_ECN_MASK;
		if (!tos)
			return;
	}
	rdma_set_service_type(rc->id, tos);
	/* For IPv6, rdma_cm's path query takes the class from the source address. */
	if (infiniband && source->sin6_family == AF_INET6)
		source->sin6_flowinfo = ip6_make_flowinfo(tos, 0);
}
