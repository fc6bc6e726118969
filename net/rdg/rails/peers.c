// SPDX-License-Identifier: GPL-2.0
/*
 * The rails of peers: those that they have told, and those that net.rdg.peer_rails
 * states. They are kept by address, so that a connection in a new lane can use them
 * while the first rail is dead.
 *
 * The functions for the setting may sleep, and their caller serialises them.
 */
#include <linux/hashtable.h>
#include <linux/inet.h>
#include <linux/jhash.h>

#include "internal.h"
#include "params.h"
#include "sysctl.h"

/* A peer can choose addresses that have the same token, so only this many are learnt. */
#define RDG_MAX_NAMESAKES 4

/**
 * struct rdg_peer_rails - what may stand in for one address of a peer
 * @node: in the table, by namespace and token
 * @list: in its namespace's list if it is @stated, or else in rdg_learnt
 * @net: the namespace
 * @addr: the address
 * @others: its stand-ins
 * @stated: the administrator has said so, which counts for more than the peer's word
 */
struct rdg_peer_rails {
	struct hlist_node node;
	struct list_head list;
	struct net *net;
	struct in6_addr addr;
	struct rdg_stand_ins others;
	bool stated;
};

static DEFINE_HASHTABLE(rdg_peers, 10);
/* Least recently used first, and no longer than max_connections. */
static LIST_HEAD(rdg_learnt);
static unsigned int rdg_nr_learnt;
/* Guards the three above, and each namespace's stated entries. */
static DEFINE_SPINLOCK(rdg_peers_lock);

static u32 rdg_peers_hash(const struct net *net, u32 token)
{
	return jhash_1word(token, net_hash_mix(net));
}

#define rdg_for_each_namesake(peer, net, token) \
	hash_for_each_possible(rdg_peers, peer, node, rdg_peers_hash(net, token))

static struct rdg_peer_rails *rdg_peers_find(const struct net *net, const struct in6_addr *addr,
					     bool stated)
{
	struct rdg_peer_rails *peer;

	rdg_for_each_namesake(peer, net, rdg_addr_token(addr))
		if (net_eq(peer->net, net) && peer->stated == stated &&
		    ipv6_addr_equal(&peer->addr, addr))
			return peer;
	return NULL;
}

static void rdg_peers_insert(struct rdg_peer_rails *peer)
{
	hash_add(rdg_peers, &peer->node, rdg_peers_hash(peer->net, rdg_addr_token(&peer->addr)));
}

static void rdg_peers_delete(struct rdg_peer_rails *peer)
{
	rdg_nr_learnt -= !peer->stated;
	hash_del(&peer->node);
	list_del(&peer->list);
	kfree(peer);
}

/*
 * A peer can choose an IPv6 address that has another's token, and name the other's rails as
 * its own. So what was learnt is not used while a token is ambiguous.
 */
static bool rdg_peers_can_trust(const struct rdg_peer_rails *peer)
{
	u32 token = rdg_addr_token(&peer->addr);
	const struct rdg_peer_rails *other;

	if (peer->stated)
		return true;
	rdg_for_each_namesake(other, peer->net, token)
		if (net_eq(other->net, peer->net) && rdg_addr_token(&other->addr) == token &&
		    !ipv6_addr_equal(&other->addr, &peer->addr))
			return false;
	return true;
}

/* Finds the stand-ins for the peer's address of @key. */
void rdg_peer_rails_get(const struct rdg_key *key, struct rdg_stand_ins *others)
{
	struct rdg_peer_rails *peer;

	spin_lock_bh(&rdg_peers_lock);
	peer = rdg_peers_find(key->net, &key->peer, true) ?:
	       rdg_peers_find(key->net, &key->peer, false);
	*others = peer && rdg_peers_can_trust(peer) ? peer->others : (struct rdg_stand_ins){};
	if (peer && !peer->stated)
		list_move_tail(&peer->list, &rdg_learnt);
	spin_unlock_bh(&rdg_peers_lock);
}

/* Finds an address with @token for which the peer's address of @route may stand in. */
bool rdg_peer_rails_find_token(const struct rdg_key *route, u32 token, struct in6_addr *addr)
{
	struct rdg_peer_rails *peer;

	spin_lock_bh(&rdg_peers_lock);
	rdg_for_each_namesake(peer, route->net, token) {
		if (net_eq(peer->net, route->net) && rdg_addr_token(&peer->addr) == token &&
		    rdg_stand_ins_have(&peer->others, &route->peer) && rdg_peers_can_trust(peer)) {
			*addr = peer->addr;
			break;
		}
	}
	spin_unlock_bh(&rdg_peers_lock);
	return peer;
}

static bool rdg_stand_in_suits(const struct in6_addr *addr, const struct in6_addr *other)
{
	return rdg_addr_suits_rail(addr) && rdg_addr_suits_rail(other) &&
	       rdg_addr_family(addr) == rdg_addr_family(other) &&
	       rdg_addr_token(addr) != rdg_addr_token(other);
}

static struct rdg_peer_rails *rdg_peers_add_learnt(const struct rdg_key *key)
{
	u32 token = rdg_addr_token(&key->peer);
	struct rdg_peer_rails *peer;
	unsigned int namesakes = 0;

	rdg_for_each_namesake(peer, key->net, token)
		if (rdg_addr_token(&peer->addr) == token && net_eq(peer->net, key->net) &&
		    ++namesakes == RDG_MAX_NAMESAKES)
			return NULL;
	peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return NULL;
	if (rdg_nr_learnt >= rdg_sysctl(max_connections))
		rdg_peers_delete(list_first_entry(&rdg_learnt, struct rdg_peer_rails, list));

	peer->net = key->net;
	peer->addr = key->peer;
	rdg_peers_insert(peer);
	list_add_tail(&peer->list, &rdg_learnt);
	rdg_nr_learnt++;
	return peer;
}

/**
 * rdg_peer_rails_learn() - record what a peer has said about its rails
 * @key: the connection on which it did
 * @told: the stand-ins for its address, unchecked; they replace earlier ones
 *
 * For want of memory they may not be recorded, but the peer repeats them now and then.
 *
 * Context: Process or softirq context.
 */
void rdg_peer_rails_learn(const struct rdg_key *key, const struct rdg_stand_ins *told)
{
	struct rdg_stand_ins others = { .on_rail = told->on_rail };
	struct rdg_peer_rails *peer;
	unsigned int i;

	for (i = 0; i < told->count; i++)
		if (rdg_stand_in_suits(&key->peer, &told->addrs[i]) &&
		    !rdg_stand_ins_have(&others, &told->addrs[i]))
			others.addrs[others.count++] = told->addrs[i];

	spin_lock_bh(&rdg_peers_lock);
	peer = rdg_peers_find(key->net, &key->peer, false);
	if (!peer && others.on_rail)
		peer = rdg_peers_add_learnt(key);
	if (peer && others.on_rail)
		peer->others = others;
	else if (peer)
		rdg_peers_delete(peer);
	spin_unlock_bh(&rdg_peers_lock);
}

static bool rdg_peers_parse_addr(const char *word, struct in6_addr *addr)
{
	const char *end;
	__be32 v4;

	if (!in4_pton(word, -1, (u8 *)&v4, -1, &end))
		return in6_pton(word, -1, addr->s6_addr, -1, &end) && !*end;
	ipv6_addr_set_v4mapped(v4, addr);
	return !*end;
}

/* Reads the addresses of one peer, and adds an entry for each of them to @entries. */
static int rdg_peers_parse_group(struct net *net, char *group, struct list_head *entries)
{
	struct in6_addr addrs[RDG_MAX_RAILS];
	unsigned int i, j, count = 0;
	struct rdg_peer_rails *peer;
	char *word;

	while ((word = strsep(&group, ",")))
		if (count == RDG_MAX_RAILS || !rdg_peers_parse_addr(word, &addrs[count++]))
			return -EINVAL;
	if (count < 2)
		return -EINVAL;

	for (i = 0; i < count; i++) {
		list_for_each_entry(peer, entries, list)
			if (ipv6_addr_equal(&peer->addr, &addrs[i]))
				return -EINVAL;
		peer = kmalloc(sizeof(*peer), GFP_KERNEL_ACCOUNT);
		if (!peer)
			return -ENOMEM;
		*peer = (struct rdg_peer_rails){ .net = net, .addr = addrs[i], .stated = true };
		peer->others.on_rail = true;
		list_add_tail(&peer->list, entries);

		for (j = 0; j < count; j++) {
			if (j == i)
				continue;
			if (!rdg_stand_in_suits(&addrs[i], &addrs[j]))
				return -EINVAL;
			peer->others.addrs[peer->others.count++] = addrs[j];
		}
	}
	return 0;
}

/* Frees a list of stated entries, which may be in the table. */
static void rdg_peers_delete_stated(struct list_head *entries)
{
	struct rdg_peer_rails *peer, *next;

	list_for_each_entry_safe(peer, next, entries, list) {
		spin_lock_bh(&rdg_peers_lock);
		rdg_peers_delete(peer);
		spin_unlock_bh(&rdg_peers_lock);
		cond_resched();
	}
}

/* Takes the new value of net.rdg.peer_rails, or returns an error and changes nothing. */
int rdg_peer_rails_set(struct net *net, char *text)
{
	struct rdg_rails_net *rails = rdg_net(net)->rails;
	char *group, *copy = kstrdup(strim(text), GFP_KERNEL_ACCOUNT);
	int err = copy ? 0 : -ENOMEM;
	struct rdg_peer_rails *peer;
	LIST_HEAD(entries);

	while (!err && (group = strsep(&text, RDG_RAILS_BLANKS))) {
		if (*group)
			err = rdg_peers_parse_group(net, group, &entries);
		cond_resched();
	}

	/* The new entries go in before the old ones go, so that no link finds its rail missing. */
	if (!err) {
		list_for_each_entry(peer, &entries, list) {
			spin_lock_bh(&rdg_peers_lock);
			rdg_peers_insert(peer);
			spin_unlock_bh(&rdg_peers_lock);
		}
		rdg_peers_delete_stated(&rails->stated);
		list_splice_init(&entries, &rails->stated);
		swap(rails->stated_text, copy);
	}
	rdg_peers_delete_stated(&entries);
	kfree(copy);
	return err;
}

void rdg_peer_rails_show(struct net *net, char *text, size_t size)
{
	strscpy(text, rdg_net(net)->rails->stated_text ?: "", size);
}

/* Forgets all that is known in a namespace that is going. May sleep. */
void rdg_peer_rails_flush(struct net *net)
{
	struct rdg_rails_net *rails = rdg_net(net)->rails;
	struct rdg_peer_rails *peer;
	struct hlist_node *next;
	unsigned int i;

	rdg_peers_delete_stated(&rails->stated);
	kfree(rails->stated_text);
	for (i = 0; i < HASH_SIZE(rdg_peers); i++) {
		spin_lock_bh(&rdg_peers_lock);
		hlist_for_each_entry_safe(peer, next, &rdg_peers[i], node)
			if (net_eq(peer->net, net))
				rdg_peers_delete(peer);
		spin_unlock_bh(&rdg_peers_lock);
	}
}
