/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the module every address is IPv6, with IPv4 in its mapped form. */
#ifndef _RDG_ADDR_H
#define _RDG_ADDR_H

#include <linux/in.h>
#include <net/ipv6.h>

struct rdg_endpoint {
	struct in6_addr addr;
	u16 port;
};

/* Names a connection. It is hashed whole, so it has no padding. */
struct rdg_key {
	struct net *net;
	struct in6_addr local;
	struct in6_addr peer;
	u32 scope;		/* the interface, for link-local addresses */
	u32 lane;
};

union rdg_sockaddr {
	struct sockaddr sa;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Holds any "local -> peer lane N". */
#define RDG_NAME_LEN 96

static inline int rdg_endpoint_cmp(const struct rdg_endpoint *a, const struct rdg_endpoint *b)
{
	if (ipv6_addr_equal(&a->addr, &b->addr))
		return a->port - b->port;
	return ipv6_addr_cmp(&a->addr, &b->addr);
}

static inline int rdg_addr_family(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(addr) ? AF_INET : AF_INET6;
}

static inline bool rdg_addr_needs_scope(const struct in6_addr *addr)
{
	return (addr->s6_addr32[0] & htonl(0xffc00000)) == htonl(0xfe800000);
}

bool rdg_addr_is_unicast(const struct in6_addr *addr);
bool rdg_addr_is_local(struct net *net, const struct in6_addr *addr, u32 scope);
int rdg_addr_parse(const void *name, int len, struct rdg_endpoint *to, u32 *scope);
int rdg_addr_build(void *name, int family, const struct rdg_endpoint *from, u32 scope);
void rdg_key_name(char name[RDG_NAME_LEN], const struct rdg_key *key);

#endif /* _RDG_ADDR_H */
