/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Link credits. One credit is one posted receive, and every frame spends one.
 * The caller serialises all calls.
 *
 * A link may put off posting receives again, to batch them or for want of
 * memory, but only fewer than half of them. A peer that is down to its last
 * credit is then owed at least half, so rdg_credits_due() sends it a frame.
 * Half is at least 2 and a frame uses only one credit, so frames that only
 * return credits cannot keep each other going on an idle link.
 */
#ifndef _RDG_PROTO_CREDIT_H
#define _RDG_PROTO_CREDIT_H

#include <linux/types.h>

enum rdg_role {
	RDG_ROLE_DIALLER,
	RDG_ROLE_ACCEPTOR,
	RDG_ROLE_SELF,		/* the link returns our frames to us */
};

/**
 * struct rdg_credits - both directions of one link
 * @depth: the agreed number of receives on each side
 * @ours: frames that we may send
 * @theirs: frames that the peer may send, or has on their way
 * @owed: receives posted that the peer has not been told of
 * @spent: frames that we have sent, modulo 2^32
 */
struct rdg_credits {
	u32 depth;
	u32 ours;
	u32 theirs;
	u32 owed;
	u32 spent;
};

/*
 * The acceptor gets its credits from the dialler's first frame. So the dialler
 * speaks first, as iWARP requires, and hears nothing before it knows the terms.
 */
static inline void rdg_credits_start(struct rdg_credits *credits, u32 depth, enum rdg_role role)
{
	credits->depth = depth;
	credits->ours = role == RDG_ROLE_ACCEPTOR ? 0 : depth;
	credits->owed = role == RDG_ROLE_DIALLER ? depth : 0;
	credits->theirs = depth - credits->owed;
}

/*
 * Whether a frame may be sent. The last credit is kept for a frame that returns
 * some, or both sides could reach zero with no way to return any.
 */
static inline bool rdg_credits_allow(const struct rdg_credits *credits)
{
	return credits->ours > 1 || (credits->ours && credits->owed);
}

/* Whether so many credits are owed that a frame should go just to return them. */
static inline bool rdg_credits_due(const struct rdg_credits *credits)
{
	return credits->owed >= credits->depth / 2;
}

/* Pays for a frame, and returns the credits that it is to carry. */
static inline u32 rdg_credits_spend(struct rdg_credits *credits)
{
	u32 returned = credits->owed;

	credits->ours--;
	credits->spent++;
	credits->theirs += returned;
	credits->owed = 0;
	return returned;
}

/* Accounts for a frame that arrived. Returns false if it is impossible. */
static inline bool rdg_credits_receive(struct rdg_credits *credits, u32 returned)
{
	if (!credits->theirs || returned > credits->depth - credits->ours)
		return false;
	credits->theirs--;
	credits->ours += returned;
	return true;
}

/*
 * Whether the peer has acted on a frame of ours, where @spent is the value of
 * @credits->spent just after that frame was sent. The peer takes frames in
 * order, and returns the credit for each only after it has acted on it.
 */
static inline bool rdg_credits_confirm(const struct rdg_credits *credits, u32 spent)
{
	return credits->spent - spent >= credits->depth - credits->ours;
}

/* Records that the link has posted @count receives again, which the peer is now owed. */
static inline void rdg_credits_repost(struct rdg_credits *credits, u32 count)
{
	credits->owed += count;
}

#endif /* _RDG_PROTO_CREDIT_H */
