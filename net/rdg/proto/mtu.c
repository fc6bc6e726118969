// SPDX-License-Identifier: GPL-2.0
/* Choosing a link's MTU; see mtu.h. */
#include <linux/minmax.h>

#include "mtu.h"

/* The MTU that fits plain Ethernet. A frame this long proves nothing about larger ones. */
#define RDG_MTU_SAFE	1024
#define RDG_MTU_MIN	256
/* Fewer links than this can be lost by chance, in a cut. */
#define RDG_MTU_STRIKES	3

/* The MTU to offer or accept, where @path is the most that this host's stack allows. */
u16 rdg_mtu_limit(const struct rdg_mtu *mtu, u16 path)
{
	return mtu->cap ? min(path, mtu->cap) : path;
}

/**
 * rdg_mtu_is_outdated() - decide whether to replace a link for its MTU
 * @mtu: the connection
 * @path: the most that this host's stack allows now
 * @in_use: the link's MTU
 *
 * Each side watches its own limit, so a link grows again when the side that held
 * it down has more room, and the peer need not be asked.
 *
 * Return: true if our limit is below @in_use, or has risen from it.
 */
bool rdg_mtu_is_outdated(const struct rdg_mtu *mtu, u16 path, u16 in_use)
{
	u16 limit = rdg_mtu_limit(mtu, path);

	return in_use && (limit < in_use || (limit > in_use && mtu->offered == in_use));
}

/**
 * rdg_mtu_end_link() - learn from the end of a link that was up
 * @mtu: the connection
 * @link: what became of its frames
 *
 * A link in a black hole may end for another cause, if the peer notices first.
 * Therefore only a long frame that got through resets the strikes.
 *
 * Return: true if this has set or lowered @mtu->cap.
 */
bool rdg_mtu_end_link(struct rdg_mtu *mtu, const struct rdg_mtu_evidence *link)
{
	bool on_trial = mtu->last_cap && link->mtu > mtu->last_cap;

	if (link->largest_completed > RDG_MTU_SAFE) {
		mtu->strikes = 0;
		if (on_trial)
			mtu->last_cap = 0;
		return false;
	}
	if (!link->mtu || link->largest_lost <= RDG_MTU_SAFE ||
	    (!on_trial && ++mtu->strikes < RDG_MTU_STRIKES))
		return false;

	mtu->cap = on_trial ? mtu->last_cap : clamp(link->mtu / 2, RDG_MTU_MIN, RDG_MTU_SAFE);
	mtu->last_cap = 0;
	mtu->strikes = 0;
	return true;
}

/* Lets larger packets be tried again. If they still vanish, one link is enough to tell. */
void rdg_mtu_lift_cap(struct rdg_mtu *mtu)
{
	if (mtu->cap)
		mtu->last_cap = mtu->cap;
	mtu->cap = 0;
}
