// SPDX-License-Identifier: GPL-2.0
/*
 * What the rings of all links may take together: of the host's memory, and of its bounce
 * buffers. Light rings are capped by the number of connections, so they take nothing of the first.
 */
#include "rc.h"
#include "sysctl.h"

#define RDG_PROMISE_LIFE HZ

static u64 rdg_budget_used[RDG_NR_BUDGETS];
/* The links that have a share of RDG_BUDGET_RINGS. */
static unsigned int rdg_nr_full_links;
/*
 * What light links have counted on when they closed to grow, and their successors have yet to
 * take. Otherwise room for one would have many close. It lapses, since there may be no successor.
 */
static u64 rdg_promised;
static unsigned long rdg_promised_until;
/* Guards all these. It is a leaf, and may be taken under a link's lock. */
static DEFINE_SPINLOCK(rdg_budget_lock);

static s64 rdg_budget_size(enum rdg_budget budget)
{
	return (s64)SZ_1K * (budget == RDG_BUDGET_RINGS ? rdg_sysctl(max_ring_kbytes) :
							  rdg_sysctl(max_bounce_kbytes));
}

static s64 rdg_budget_of_others(const struct rdg_rc *rc, enum rdg_budget budget)
{
	lockdep_assert_held(&rdg_budget_lock);
	return rdg_budget_used[budget] - rc->shares[budget];
}

static bool rdg_budget_fits(const struct rdg_rc *rc, enum rdg_budget budget, u64 bytes)
{
	return rdg_budget_of_others(rc, budget) + bytes <= rdg_budget_size(budget);
}

static void rdg_budget_record(struct rdg_rc *rc, enum rdg_budget budget, u32 bytes)
{
	if (budget == RDG_BUDGET_RINGS)
		rdg_nr_full_links += !!bytes - !!rc->shares[budget];
	rdg_budget_used[budget] = rdg_budget_of_others(rc, budget) + bytes;
	rc->shares[budget] = bytes;
}

/* Changes a link's share. Returns false, and changes nothing, if it would grow too large. */
bool rdg_budget_set(struct rdg_rc *rc, enum rdg_budget budget, u32 bytes)
{
	bool fits;

	spin_lock_bh(&rdg_budget_lock);
	fits = bytes <= rc->shares[budget] || rdg_budget_fits(rc, budget, bytes);
	if (fits)
		rdg_budget_record(rc, budget, bytes);
	spin_unlock_bh(&rdg_budget_lock);
	return fits;
}

/* The first few links are full even if they are quiet, so that a small cluster never waits. */
static bool rdg_budget_allows_full(const struct rdg_rc *rc, bool busy)
{
	unsigned int others = rdg_nr_full_links - !!rc->shares[RDG_BUDGET_RINGS];

	return (busy || others < rdg_sysctl(full_links)) &&
	       rdg_budget_fits(rc, RDG_BUDGET_RINGS, rc->full_bytes);
}

/* Takes @rc->full_bytes for a new link, if it should have full rings. Returns whether it did. */
bool rdg_budget_take_full(struct rdg_rc *rc, bool busy)
{
	bool full;

	spin_lock_bh(&rdg_budget_lock);
	full = rdg_budget_allows_full(rc, busy);
	if (busy)
		rdg_promised -= min_t(u64, rdg_promised, rc->full_bytes);
	rdg_budget_record(rc, RDG_BUDGET_RINGS, full ? rc->full_bytes : 0);
	spin_unlock_bh(&rdg_budget_lock);
	return full;
}

static bool rdg_budget_promise(const struct rdg_rc *rc)
{
	if (time_after(jiffies, rdg_promised_until))
		rdg_promised = 0;
	if (!rdg_budget_fits(rc, RDG_BUDGET_RINGS, rdg_promised + rc->full_bytes))
		return false;
	rdg_promised += rc->full_bytes;
	rdg_promised_until = jiffies + RDG_PROMISE_LIFE;
	return true;
}

/* See &rdg_link_ops.wrong_size. A light link grows only for need, and a full one only shrinks. */
bool rdg_budget_wrong_size(struct rdg_link *link, bool busy)
{
	struct rdg_rc *rc = to_rc(link);
	bool wrong;

	lockdep_assert_held(link->lock);
	if (busy ? !link->light : !rc->shares[RDG_BUDGET_RINGS])
		return false;
	spin_lock(&rdg_budget_lock);
	wrong = busy ? rdg_budget_promise(rc) : !rdg_budget_allows_full(rc, false);
	spin_unlock(&rdg_budget_lock);
	return wrong;
}

/*
 * A link may have a quarter of what is left of the first half of the bounce buffers. So the first
 * few are full, later ones ever smaller, and the second half serves as many light links as it
 * can. Takes @bytes if that is within this share, and returns whether it did.
 */
bool rdg_budget_take_bounce(struct rdg_rc *rc, u32 bytes)
{
	bool fair;

	spin_lock_bh(&rdg_budget_lock);
	fair = 4LL * bytes + rdg_budget_of_others(rc, RDG_BUDGET_BOUNCE) <=
	       rdg_budget_size(RDG_BUDGET_BOUNCE) / 2;
	if (fair)
		rdg_budget_record(rc, RDG_BUDGET_BOUNCE, bytes);
	spin_unlock_bh(&rdg_budget_lock);
	return fair;
}

/* The link has freed its rings, or never had any. */
void rdg_budget_release(struct rdg_rc *rc)
{
	rdg_budget_set(rc, RDG_BUDGET_RINGS, 0);
	rdg_budget_set(rc, RDG_BUDGET_BOUNCE, 0);
}
