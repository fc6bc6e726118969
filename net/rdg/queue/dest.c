// SPDX-License-Identifier: GPL-2.0
/* An outbox's records of the hosts and ports that it sends to. */
#include <linux/slab.h>

#include "outbox.h"
#include "proto/search.h"

/* A destination also pays for the flow that its connection keeps for the port. */
static u32 rdg_dest_charge(void)
{
	return kmalloc_size_roundup(sizeof(struct rdg_dest)) +
	       kmalloc_size_roundup(sizeof(struct rdg_tx_flow));
}

static u32 rdg_peer_charge(void)
{
	return kmalloc_size_roundup(sizeof(struct rdg_peer));
}

/**
 * rdg_orphan_charge() - estimate the memory that an orphan keeps in use
 * @dgram: the datagram
 *
 * The last orphan for a destination also stands for that destination, its peer and
 * its outbox.
 *
 * Context: Any context.
 * Return: the size in bytes.
 */
u32 rdg_orphan_charge(const struct rdg_tx_dgram *dgram)
{
	u32 socket = kmalloc_size_roundup(sizeof(struct rdg_outbox)) + rdg_peer_charge();

	return rdg_tx_dgram_truesize(dgram->entry.len) +
	       (dgram->last_orphan ? socket + rdg_dest_charge() : 0);
}

static int rdg_peer_cmp(const void *addr, const struct rb_node *node)
{
	return ipv6_addr_cmp(addr, &rb_entry(node, struct rdg_peer, node)->addr);
}

static bool rdg_peer_less(struct rb_node *a, const struct rb_node *b)
{
	return rdg_peer_cmp(&rb_entry(a, struct rdg_peer, node)->addr, b) < 0;
}

struct rdg_peer *rdg_peer_find(struct rdg_outbox *box, const struct in6_addr *addr)
{
	lockdep_assert_held(&box->lock);
	return rb_entry_safe(rb_find(addr, &box->peers, rdg_peer_cmp), struct rdg_peer, node);
}

/**
 * rdg_peer_tidy() - free a peer if it has no destinations and is not watched
 * @peer: the peer, which the caller must not use again
 *
 * Context: The caller holds the outbox's lock.
 */
void rdg_peer_tidy(struct rdg_peer *peer)
{
	lockdep_assert_held(&peer->box->lock);
	if (peer->nr_dests || peer->watched)
		return;
	rb_erase(&peer->node, &peer->box->peers);
	rdg_account_uncharge(&peer->box->account, rdg_peer_charge());
	kfree(peer);
}

static int rdg_dest_cmp(const void *to, const struct rb_node *node)
{
	return rdg_endpoint_cmp(to, &rb_entry(node, struct rdg_dest, node)->to);
}

static bool rdg_dest_less(struct rb_node *a, const struct rb_node *b)
{
	return rdg_dest_cmp(&rb_entry(a, struct rdg_dest, node)->to, b) < 0;
}

struct rdg_dest *rdg_dest_find(struct rdg_outbox *box, const struct rdg_endpoint *to)
{
	lockdep_assert_held(&box->lock);
	if (box->recent && !rdg_endpoint_cmp(to, &box->recent->to))
		return box->recent;
	return rb_entry_safe(rb_find(to, &box->dests, rdg_dest_cmp), struct rdg_dest, node);
}

/*
 * Adds @dest to the outbox. If its host has no record yet, this takes *@fresh for
 * one, or returns -ENOENT if that is NULL.
 */
static int rdg_dest_insert(struct rdg_outbox *box, struct rdg_dest *dest, struct rdg_peer **fresh)
{
	struct rdg_peer *peer = rdg_peer_find(box, &dest->to.addr);

	if (!peer && !*fresh)
		return -ENOENT;
	if (rdg_account_charge(&box->account, rdg_dest_charge() + (peer ? 0 : rdg_peer_charge())))
		return -EDQUOT;

	if (!peer) {
		swap(peer, *fresh);
		peer->box = box;
		peer->addr = dest->to.addr;
		rdg_host_share_init(&peer->share);
		rb_add(&peer->node, &box->peers, rdg_peer_less);
	}
	peer->nr_dests++;
	dest->box = box;
	INIT_LIST_HEAD(&dest->dgrams);
	INIT_LIST_HEAD(&dest->cancelled);
	rdg_port_share_init(&dest->share, &peer->share);
	rb_add(&dest->node, &box->dests, rdg_dest_less);
	return 0;
}

/* Allocates with the outbox's lock dropped, so that the sender's cgroup can reclaim memory. */
static void *rdg_outbox_alloc(struct rdg_outbox *box, size_t size) __must_hold(&box->lock)
{
	void *object;

	spin_unlock_bh(&box->lock);
	object = kzalloc(size, GFP_KERNEL_ACCOUNT);
	spin_lock_bh(&box->lock);
	return object;
}

/**
 * rdg_dest_create() - make a destination that rdg_dest_find() did not find
 * @box: the outbox
 * @to: the address and port
 *
 * Context: Process context, with the outbox's lock held. It drops the lock and
 * takes it again, so another sender may make the destination first.
 * Return: the destination, which the caller must use or pass to rdg_dest_tidy()
 * before it unlocks, or an error.
 */
struct rdg_dest *rdg_dest_create(struct rdg_outbox *box, const struct rdg_endpoint *to)
	__must_hold(&box->lock)
{
	struct rdg_dest *dest, *fresh = rdg_outbox_alloc(box, sizeof(*fresh));
	struct rdg_peer *peer = NULL;
	int err = fresh ? 0 : -ENOMEM;

	while (!err && !(dest = rdg_dest_find(box, to))) {
		fresh->to = *to;
		err = rdg_dest_insert(box, fresh, &peer);
		if (!err) {
			fresh = NULL;
		} else if (err == -ENOENT) {
			peer = rdg_outbox_alloc(box, sizeof(*peer));
			err = peer ? 0 : -ENOMEM;
		}
	}
	kfree(peer);
	kfree(fresh);
	return err ? ERR_PTR(err) : dest;
}

/* Frees a destination that nothing needs any more. */
void rdg_dest_tidy(struct rdg_dest *dest)
{
	struct rdg_peer *peer = rdg_dest_peer(dest);

	lockdep_assert_held(&dest->box->lock);
	if (dest->share.used || dest->notice || dest == dest->box->recent)
		return;
	rb_erase(&dest->node, &dest->box->dests);
	rdg_account_uncharge(&dest->box->account, rdg_dest_charge());
	kfree(dest);
	peer->nr_dests--;
	rdg_peer_tidy(peer);
}

/**
 * rdg_outbox_next_dest() - step through an outbox's destinations
 * @box: the outbox
 * @cursor: starts as zeros, and gets the next address and port. It stays valid
 *	while destinations come and go.
 *
 * Context: Process context. Takes the outbox's lock.
 * Return: false after the last destination.
 */
bool rdg_outbox_next_dest(struct rdg_outbox *box, struct rdg_endpoint *cursor)
{
	struct rb_node *node;

	spin_lock_bh(&box->lock);
	node = rdg_rb_lower_bound(cursor, &box->dests, rdg_dest_cmp);
	if (node && !rdg_dest_cmp(cursor, node))
		node = rb_next(node);
	if (node)
		*cursor = rb_entry(node, struct rdg_dest, node)->to;
	spin_unlock_bh(&box->lock);
	return node;
}

/**
 * rdg_outbox_find_pending() - look up a destination that has datagrams
 * @box: the outbox
 * @to: the address and port
 *
 * Context: The caller holds the lock of the connection to @to, which guards the
 * destination's lists of datagrams. Takes the outbox's lock.
 * Return: the destination, or NULL if both of its lists are empty. Its datagrams
 * keep it alive, so it is valid until the caller resolves one of them or unlocks.
 */
struct rdg_dest *rdg_outbox_find_pending(struct rdg_outbox *box, const struct rdg_endpoint *to)
{
	struct rdg_dest *dest;

	spin_lock(&box->lock);
	dest = rdg_dest_find(box, to);
	if (dest && list_empty(&dest->dgrams) && list_empty(&dest->cancelled))
		dest = NULL;
	spin_unlock(&box->lock);
	return dest;
}
