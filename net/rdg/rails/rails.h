/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which addresses may stand in for each other, on this host and on its peers.
 *
 * A rail is an interface that net.rdg.rails names. What a peer says about its rails is
 * believed only for the address that said it, so no host can make itself a stand-in
 * for another. The locks in here nest inside a connection's.
 */
#ifndef _RDG_RAILS_H
#define _RDG_RAILS_H

#include "addr.h"
#include "compat.h"
#include "netns.h"
#include "proto/wire.h"

/* The addresses that may stand in for one other, which is @on_rail if there are any. */
struct rdg_stand_ins {
	struct in6_addr addrs[RDG_MAX_RAILS - 1];
	u32 count;
	bool on_rail;
};

/* own.c */
int rdg_rails_net_init(struct net *net);
void rdg_rails_net_exit(struct net *net);
int rdg_rails_set(struct net *net, char *text);
void rdg_rails_show(struct net *net, char *text, size_t size);
bool rdg_rails_are_set(struct net *net);
bool rdg_rails_own(struct net *net, const struct in6_addr *addr, struct rdg_stand_ins *others);

/* peers.c */
int rdg_peer_rails_set(struct net *net, char *text);
void rdg_peer_rails_show(struct net *net, char *text, size_t size);
void rdg_peer_rails_learn(const struct rdg_key *key, const struct rdg_stand_ins *told);
void rdg_peer_rails_flush(struct net *net);

/* pairs.c */
unsigned int rdg_rails_pair(const struct rdg_key *key, struct rdg_path_name *names);
bool rdg_rails_allow(const struct rdg_key *key, const struct rdg_key *route);
bool rdg_rails_resolve(const struct rdg_key *route, u32 from_token, u32 to_token,
		       struct rdg_key *key);

/*
 * A request has room for 4 bytes about each of its connection's addresses. They only
 * select among addresses that the acceptor knows, so they need not be hard to forge.
 */
static inline u32 rdg_addr_token(const struct in6_addr *addr)
{
	u32 i, token = 0;

	for (i = ipv6_addr_v4mapped(addr) ? 3 : 0; i < 4; i++)
		token = token * RDG_TOKEN_FACTOR + be32_to_cpu(addr->s6_addr32[i]);
	return token;
}

#endif /* _RDG_RAILS_H */
