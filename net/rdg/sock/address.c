// SPDX-License-Identifier: GPL-2.0
/* A socket's own address, and which peers it can have. */
#include "sock.h"

/* RDS keeps this port for itself, so none of its programs expects to get it. */
#define RDG_RESERVED_PORT 1

static int rdg_bind_check(struct net *net, const struct rdg_port_key *key)
{
	if (!rdg_addr_is_unicast(&key->addr) || key->number == RDG_RESERVED_PORT ||
	    (rdg_addr_needs_scope(&key->addr) && !key->scope))
		return -EINVAL;
	if (!rdg_addr_is_local(net, &key->addr, key->scope))
		return -EADDRNOTAVAIL;
	if (key->number && key->number < PROT_SOCK &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return -EACCES;
	return 0;
}

int rdg_bind(struct socket *sock, struct sockaddr_unsized *name, int len)
{
	struct rdg_port_key key = { .net = sock_net(sock->sk) };
	struct rdg_sock *rs = rdg_sk(sock->sk);
	struct rdg_endpoint local;
	int family, err;

	family = rdg_addr_parse(name, len, &local, &key.scope);
	if (family < 0)
		return family;
	key.addr = local.addr;
	key.number = local.port;

	lock_sock(&rs->sk);
	err = rs->bound ? -EINVAL : rdg_bind_check(key.net, &key);
	if (!err)
		err = rdg_port_bind(rs->port, &key);
	if (!err) {
		/* After the port, so that a peer that has been waiting is not refused. */
		rdg_links_hold(key.net);
		rs->local.addr = key.addr;
		rs->local.port = rs->port->key.number;
		rs->scope = key.scope;
		WRITE_ONCE(rs->name_family, family);
		/* Pairs with rdg_sock_is_bound(). */
		smp_store_release(&rs->bound, true);
	}
	release_sock(&rs->sk);

	if (!err)
		rdg_sock_set_owner(rs);
	return err;
}

/* Returns the family of @name, or an error. */
int rdg_sock_parse_peer(const struct rdg_sock *rs, const void *name, int len,
			struct rdg_endpoint *peer)
{
	u32 scope;
	int family = rdg_addr_parse(name, len, peer, &scope);

	if (family < 0)
		return family;
	if (!rdg_addr_is_unicast(&peer->addr) ||
	    (scope && rdg_sock_is_bound(rs) && scope != rs->scope))
		return -EINVAL;
	return family;
}

/* Whether a bound socket can reach @peer at all. */
int rdg_sock_check_peer(const struct rdg_sock *rs, const struct rdg_endpoint *peer)
{
	const struct in6_addr *local = &rs->local.addr;
	struct net *net = sock_net(&rs->sk);
	bool loopback;

	if (rdg_addr_family(local) != rdg_addr_family(&peer->addr))
		return -EAFNOSUPPORT;
	if (rdg_addr_needs_scope(local) != rdg_addr_needs_scope(&peer->addr))
		return -EINVAL;
	loopback = ipv6_addr_loopback(local) || ipv6_addr_v4mapped_loopback(local);
	if ((!loopback && rdg_links_can_leave(net)) ||
	    rdg_addr_is_local(net, &peer->addr, rs->scope))
		return 0;
	if (!loopback)
		rdg_count(rdg_net(net), tx_isolated);
	return -ENETUNREACH;
}

void rdg_sock_key(const struct rdg_sock *rs, const struct rdg_endpoint *peer, struct rdg_key *key)
{
	key->net = sock_net(&rs->sk);
	key->local = rs->local.addr;
	key->peer = peer->addr;
	key->scope = rs->scope;
	key->lane = READ_ONCE(rs->lane);
}

int rdg_connect(struct socket *sock, struct sockaddr_unsized *name, int len, int flags)
{
	struct rdg_sock *rs = rdg_sk(sock->sk);
	struct rdg_endpoint peer;
	int family, err = 0;

	if (len >= (int)sizeof(sa_family_t) && name->sa_family == AF_UNSPEC) {
		rdg_outbox_connect(rs->outbox, NULL);
		return 0;
	}

	lock_sock(&rs->sk);
	family = rdg_sock_parse_peer(rs, name, len, &peer);
	if (family < 0)
		err = family;
	else if (rs->bound)
		err = rdg_sock_check_peer(rs, &peer);
	else
		WRITE_ONCE(rs->name_family, family);
	if (!err)
		rdg_outbox_connect(rs->outbox, &peer);
	release_sock(&rs->sk);
	return err;
}

int rdg_getname(struct socket *sock, struct sockaddr *name, int peer)
{
	struct rdg_sock *rs = rdg_sk(sock->sk);
	bool bound = rdg_sock_is_bound(rs);
	int family = READ_ONCE(rs->name_family);
	struct rdg_endpoint endpoint = {};

	if (peer) {
		if (!rdg_outbox_get_peer(rs->outbox, &endpoint))
			return -ENOTCONN;
		if (!ipv6_addr_v4mapped(&endpoint.addr))
			family = AF_INET6;
	} else if (bound) {
		endpoint = rs->local;
	}
	return rdg_addr_build(name, family, &endpoint, bound ? rs->scope : 0);
}
