// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel forces an atomic charge through whatever the cgroup's limit is. It
 * makes up for that later, by reclaiming or else by killing, and a reader that is
 * killed loses datagrams which were acknowledged. So rdg looks at the limit itself,
 * and refuses datagrams while there is still room for the reader to run.
 *
 * A cgroup may also be at its limit only because of page cache, and from a module
 * the two cases look alike. Therefore rdg may always hold a small part of the
 * limit, which the kernel can be expected to reclaim.
 */
#include <linux/hashtable.h>
#include <linux/memcontrol.h>
#include <linux/sizes.h>
#include <net/sock.h>

#include "cgroup.h"

/* As fractions of the limit: the room to leave, and what rdg may hold regardless. */
#define RDG_HEADROOM_SHIFT	4
#define RDG_ALLOWANCE_SHIFT	4
#define RDG_RESERVE_SHIFT	5

/* A busy queue keeps this much more than it needs, so that it charges less often. */
#define RDG_CHARGE_SLACK	SZ_32K

/**
 * struct rdg_cgroup - what rdg holds in a memory cgroup and its descendants
 * @node: in rdg_cgroups
 * @memcg: the cgroup, which the sockets behind @references keep alive
 * @parent: the record of its parent; a reference
 * @references: from accounts and children
 * @pages: the sum of the accounts' pages
 * @reserved: the sum of their reserved pages
 */
struct rdg_cgroup {
	struct hlist_node node;
	struct mem_cgroup *memcg;
	struct rdg_cgroup *parent;
	unsigned int references;
	atomic_long_t pages;
	atomic_long_t reserved;
};

static DEFINE_HASHTABLE(rdg_cgroups, 6);
/* Guards rdg_cgroups and the records' references. Nests inside a port's lock. */
static DEFINE_SPINLOCK(rdg_cgroups_lock);

static void rdg_cgroup_put(struct rdg_cgroup *cgroup)
{
	spin_lock_bh(&rdg_cgroups_lock);
	while (cgroup && !--cgroup->references) {
		struct rdg_cgroup *parent = cgroup->parent;

		hash_del(&cgroup->node);
		kfree(cgroup);
		cgroup = parent;
	}
	spin_unlock_bh(&rdg_cgroups_lock);
}

/* Finds or makes the record of @memcg, given that of its parent. */
static struct rdg_cgroup *rdg_cgroup_get_child(struct rdg_cgroup *parent, struct mem_cgroup *memcg)
{
	struct rdg_cgroup *cgroup, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);

	spin_lock_bh(&rdg_cgroups_lock);
	hash_for_each_possible(rdg_cgroups, cgroup, node, (unsigned long)memcg)
		if (cgroup->memcg == memcg)
			break;
	if (!cgroup && fresh) {
		swap(cgroup, fresh);
		cgroup->memcg = memcg;
		cgroup->parent = parent;
		if (parent)
			parent->references++;
		hash_add(rdg_cgroups, &cgroup->node, (unsigned long)memcg);
	}
	if (cgroup)
		cgroup->references++;
	spin_unlock_bh(&rdg_cgroups_lock);
	kfree(fresh);
	return cgroup;
}

/**
 * rdg_cgroup_account_open() - begin charging a socket's cgroup, if it has one
 * @account: starts as zeros
 * @sk: the socket, which must outlive rdg_cgroup_account_close()
 *
 * Context: Process context.
 * Return: 0 or -ENOMEM.
 */
int rdg_cgroup_account_open(struct rdg_cgroup_account *account, struct sock *sk)
{
	struct cgroup *leaf = sk->sk_memcg ? sk->sk_memcg->css.cgroup : NULL;
	struct rdg_cgroup *cgroup = NULL;
	int level;

	if (!leaf)
		return 0;

	/* The root has no limit. In cgroup v1, sockets do not count towards any that kills. */
	for (level = 1; level <= leaf->level && cgroup_subsys_on_dfl(memory_cgrp_subsys); level++) {
		struct mem_cgroup *memcg = sk->sk_memcg;
		struct rdg_cgroup *parent = cgroup;

		while (memcg->css.cgroup->level > level)
			memcg = parent_mem_cgroup(memcg);
		cgroup = rdg_cgroup_get_child(parent, memcg);
		rdg_cgroup_put(parent);
		if (!cgroup)
			return -ENOMEM;
	}
	account->sk = sk;
	account->cgroup = cgroup;
	return 0;
}

static unsigned long rdg_cgroup_limit(const struct rdg_cgroup *cgroup)
{
	return min(READ_ONCE(cgroup->memcg->memory.max), READ_ONCE(cgroup->memcg->memory.high));
}

/*
 * A backlog stops at twice the headroom and half the allowance of the other kinds,
 * so that sockets which are not being read leave something for those which are.
 * A first datagram may be larger than the allowance, or it could never be admitted.
 */
static bool rdg_cgroup_has_room(const struct rdg_cgroup *cgroup, unsigned long pages,
				enum rdg_charge kind)
{
	unsigned long limit = rdg_cgroup_limit(cgroup);
	unsigned long held = atomic_long_read(&cgroup->pages);
	unsigned long headroom = limit >> RDG_HEADROOM_SHIFT;
	unsigned long allowance = limit >> RDG_ALLOWANCE_SHIFT;

	if (kind == RDG_CHARGE_BACKLOG) {
		headroom *= 2;
		allowance /= 2;
	}
	return page_counter_read(&cgroup->memcg->memory) + pages <= limit - headroom ||
	       held + (kind == RDG_CHARGE_FIRST ? 0 : pages) <= allowance;
}

/*
 * Unread sockets may have taken more than the allowance while there was room, and
 * page cache the rest since. A reserve then keeps the other sockets going. There is
 * none once most of the cgroup is rdg's, because none of that can be reclaimed.
 */
static bool rdg_cgroup_has_reserve(const struct rdg_cgroup *cgroup, enum rdg_charge kind)
{
	unsigned long limit = rdg_cgroup_limit(cgroup);

	return kind != RDG_CHARGE_BACKLOG && atomic_long_read(&cgroup->pages) <= limit / 2 &&
	       atomic_long_read(&cgroup->reserved) <= limit >> RDG_RESERVE_SHIFT;
}

static void rdg_cgroup_account_add(struct rdg_cgroup_account *account, long pages, long reserved)
{
	struct rdg_cgroup *cgroup;

	for (cgroup = account->cgroup; cgroup; cgroup = cgroup->parent) {
		atomic_long_add(pages, &cgroup->pages);
		if (reserved)
			atomic_long_add(reserved, &cgroup->reserved);
	}
	account->pages += pages;
	account->reserved += reserved;
}

/**
 * rdg_cgroup_account_raise() - charge the cgroup for a queue that is growing
 * @account: the account
 * @to: the queue's new size in bytes
 * @kind: what is being added
 *
 * Context: The caller holds the lock of the account's queue.
 * Return: false if the cgroup or an ancestor is too near its limit. Nothing is
 * charged then.
 */
bool rdg_cgroup_account_raise(struct rdg_cgroup_account *account, u64 to, enum rdg_charge kind)
{
	struct sock *sk = account->sk;
	struct rdg_cgroup *cgroup;
	unsigned long pages, reserved = 0;

	if (!sk || PFN_UP(to) <= account->pages)
		return true;
	if (kind == RDG_CHARGE_BACKLOG)
		to += min_t(u64, to, RDG_CHARGE_SLACK) / 2;
	pages = PFN_UP(to) - account->pages;

	for (cgroup = account->cgroup; cgroup; cgroup = cgroup->parent) {
		if (rdg_cgroup_has_room(cgroup, pages, kind))
			continue;
		if (!rdg_cgroup_has_reserve(cgroup, kind))
			return false;
		reserved = pages;
	}
	if (!__sk_mem_schedule(sk, pages * PAGE_SIZE, SK_MEM_RECV))
		return false;
	/* That left the charge in sk_forward_alloc, where others could reclaim it. */
	sk_mem_charge(sk, pages * PAGE_SIZE);
	rdg_cgroup_account_add(account, pages, reserved);
	return true;
}

/**
 * rdg_cgroup_account_lower() - uncharge the cgroup for a queue that has shrunk
 * @account: the account
 * @to: the queue's new size in bytes
 *
 * A queue that is not empty keeps some slack, so that it charges less often.
 *
 * Context: The caller holds the lock of the account's queue.
 */
void rdg_cgroup_account_lower(struct rdg_cgroup_account *account, u64 to)
{
	long excess = account->pages - PFN_UP(to + min_t(u64, to, RDG_CHARGE_SLACK));

	if (excess <= 0)
		return;
	sk_mem_charge(account->sk, -(int)(excess * PAGE_SIZE));
	__sk_mem_reclaim(account->sk, excess * PAGE_SIZE);
	rdg_cgroup_account_add(account, -excess, -min_t(long, excess, account->reserved));
}

/**
 * rdg_cgroup_account_close() - stop charging, because the socket is closing
 * @account: the account
 *
 * Datagrams that are still arriving go uncharged, but are soon discarded.
 *
 * Context: The caller holds the lock of the account's queue.
 */
void rdg_cgroup_account_close(struct rdg_cgroup_account *account)
{
	rdg_cgroup_account_lower(account, 0);
	rdg_cgroup_put(account->cgroup);
	*account = (struct rdg_cgroup_account){};
}
