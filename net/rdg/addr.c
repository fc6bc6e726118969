// SPDX-License-Identifier: GPL-2.0
#include <net/addrconf.h>
#include <net/route.h>

#include "addr.h"

/**
 * rdg_addr_is_unicast() - tell whether an address can name one host
 * @addr: the address
 *
 * Context: Any context.
 * Return: false for a wildcard, multicast or limited broadcast address.
 */
bool rdg_addr_is_unicast(const struct in6_addr *addr)
{
	__be32 v4 = addr->s6_addr32[3];

	if (ipv6_addr_v4mapped(addr))
		return v4 && !ipv4_is_multicast(v4) && !ipv4_is_lbcast(v4);
	return !ipv6_addr_any(addr) && !ipv6_addr_is_multicast(addr);
}

/**
 * rdg_addr_is_local() - tell whether an address belongs to a namespace
 * @net: the namespace
 * @addr: the address
 * @scope: the interface that must have an IPv6 address, or 0 for any
 *
 * Context: Process or softirq context.
 * Return: whether it does.
 */
bool rdg_addr_is_local(struct net *net, const struct in6_addr *addr, u32 scope)
{
	struct net_device *dev = NULL;
	bool local = false;

	if (ipv6_addr_v4mapped(addr))
		return inet_addr_type(net, addr->s6_addr32[3]) == RTN_LOCAL;
	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return false;

	rcu_read_lock();
	if (scope)
		dev = dev_get_by_index_rcu(net, scope);
	if (dev || !scope)
		local = ipv6_chk_addr(net, addr, dev, 0);
	rcu_read_unlock();
	return local;
}

/**
 * rdg_addr_parse() - read an IPv4 or IPv6 socket address
 * @name: the socket address, in kernel memory
 * @len: its length
 * @to: gets the address and port
 * @scope: gets the interface of a link-local address, or else 0
 *
 * Context: Any context.
 * Return: the family of @name, -EINVAL if it is too short, or -EAFNOSUPPORT.
 */
int rdg_addr_parse(const void *name, int len, struct rdg_endpoint *to, u32 *scope)
{
	const union rdg_sockaddr *from = name;

	if (len < (int)sizeof(sa_family_t))
		return -EINVAL;

	switch (from->sa.sa_family) {
	case AF_INET:
		if (len < sizeof(from->v4))
			return -EINVAL;
		ipv6_addr_set_v4mapped(from->v4.sin_addr.s_addr, &to->addr);
		to->port = ntohs(from->v4.sin_port);
		*scope = 0;
		return AF_INET;
	case AF_INET6:
		if (len < sizeof(from->v6))
			return -EINVAL;
		to->addr = from->v6.sin6_addr;
		to->port = ntohs(from->v6.sin6_port);
		*scope = rdg_addr_needs_scope(&to->addr) ? from->v6.sin6_scope_id : 0;
		return AF_INET6;
	default:
		return -EAFNOSUPPORT;
	}
}

/**
 * rdg_addr_build() - write a socket address
 * @name: room for a &union rdg_sockaddr
 * @family: %AF_INET or %AF_INET6
 * @from: the address and port
 * @scope: the interface, for %AF_INET6
 *
 * Context: Any context.
 * Return: its length.
 */
int rdg_addr_build(void *name, int family, const struct rdg_endpoint *from, u32 scope)
{
	union rdg_sockaddr *to = name;

	if (family == AF_INET) {
		to->v4 = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = htons(from->port),
			.sin_addr.s_addr = from->addr.s6_addr32[3],
		};
		return sizeof(to->v4);
	}
	to->v6 = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = htons(from->port),
		.sin6_addr = from->addr,
		.sin6_scope_id = scope,
	};
	return sizeof(to->v6);
}

/**
 * rdg_key_name() - format a connection's name, for the log and tracepoints
 * @name: gets the name
 * @key: the connection's key
 *
 * Context: Any context.
 */
void rdg_key_name(char name[RDG_NAME_LEN], const struct rdg_key *key)
{
	if (ipv6_addr_v4mapped(&key->local))
		snprintf(name, RDG_NAME_LEN, "%pI4 -> %pI4 lane %u",
			 &key->local.s6_addr32[3], &key->peer.s6_addr32[3], key->lane);
	else
		snprintf(name, RDG_NAME_LEN, "%pI6c -> %pI6c lane %u",
			 &key->local, &key->peer, key->lane);
}
