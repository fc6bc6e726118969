/* SPDX-License-Identifier: GPL-2.0 */
/* Private to rails/. */
#ifndef _RDG_RAILS_INTERNAL_H
#define _RDG_RAILS_INTERNAL_H

#include <linux/netdevice.h>

#include "rails.h"

/* How many of its addresses a namespace remembers, in case their interface goes. */
#define RDG_RAILS_SEEN 16

/* What may separate the items of a setting. */
#define RDG_RAILS_BLANKS " \t\r\n"

/* An address, its rail, and until when it counts as there if it is missing, in jiffies_64. */
struct rdg_seen_addr {
	struct in6_addr addr;
	u64 excused_until;
	unsigned int rail;
};

/* The setting net.rdg.rails, and the addresses last seen on its interfaces. */
struct rdg_own_rails {
	char names[RDG_MAX_RAILS][IFNAMSIZ];
	unsigned int count;
	struct rdg_seen_addr seen[RDG_RAILS_SEEN];
	unsigned int nr_seen;
};

/**
 * struct rdg_rails_net - the rails of a namespace
 * @lock: guards @own
 * @own: its interfaces
 * @stated: the entries that net.rdg.peer_rails has made; see peers.c
 * @stated_text: that setting, or NULL; guarded like the settings' functions
 */
struct rdg_rails_net {
	spinlock_t lock; /* taken with bottom halves off */
	struct rdg_own_rails own;
	struct list_head stated;
	char *stated_text;
};

/* own.c */
struct net_device *rdg_addr_interface(struct net *net, const struct in6_addr *addr);
bool rdg_rails_find_token(struct net *net, int family, u32 token, struct in6_addr *addr);

/* peers.c */
void rdg_peer_rails_get(const struct rdg_key *key, struct rdg_stand_ins *others);
bool rdg_peer_rails_find_token(const struct rdg_key *route, u32 token, struct in6_addr *addr);

static inline bool rdg_stand_ins_have(const struct rdg_stand_ins *set, const struct in6_addr *addr)
{
	unsigned int i;

	for (i = 0; i < set->count; i++)
		if (ipv6_addr_equal(&set->addrs[i], addr))
			return true;
	return false;
}

/* Whether an address can have, or be, a stand-in. */
static inline bool rdg_addr_suits_rail(const struct in6_addr *addr)
{
	return rdg_addr_is_unicast(addr) && !rdg_addr_needs_scope(addr) &&
	       !ipv6_addr_loopback(addr) && !ipv6_addr_v4mapped_loopback(addr);
}

#endif /* _RDG_RAILS_INTERNAL_H */
