/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When a socket is writable. POLLOUT is one bit for all destinations, so "there is
 * room for somebody" would make a program spin while the destination that it wants
 * is full. Instead a refused send clears POLLOUT, and room for a destination that
 * was refused sets it again. The outbox's lock guards this state.
 */
#ifndef _RDG_POLLOUT_H
#define _RDG_POLLOUT_H

#include "addr.h"
#include "sndbuf.h"

/**
 * struct rdg_pollout - what a socket's pollers and blocked senders know
 * @refused_at: sk_sndbuf when a send was refused, or 0 once POLLOUT is set again.
 *	Changing SO_SNDBUF makes the two differ, which also sets it.
 * @news: an &enum rdg_relief that the program has not learnt of yet. Say that A
 *	gets room, and a send to B is refused before the program polls. Clearing
 *	POLLOUT for B would hide the room for A, so a refusal does not while there
 *	is news.
 * @news_of: the destination, for %RDG_RELIEF_ONE
 * @lingering: close() is waiting for the last datagram
 */
struct rdg_pollout {
	u32 refused_at;
	u8 news;
	struct rdg_endpoint news_of;
	bool lingering;
};

/* A send to @to learns whether there is room, so news about @to alone is used up. */
static inline void rdg_pollout_try(struct rdg_pollout *pollout, const struct rdg_endpoint *to)
{
	if (pollout->news == RDG_RELIEF_ONE && !rdg_endpoint_cmp(to, &pollout->news_of))
		pollout->news = RDG_RELIEF_NONE;
}

static inline void rdg_pollout_refuse(struct rdg_pollout *pollout, u32 sndbuf)
{
	if (!pollout->news)
		pollout->refused_at = sndbuf;
}

/* Notes that @to has room again or, if @to is NULL, that several destinations may have. */
static inline void rdg_pollout_relieve(struct rdg_pollout *pollout, const struct rdg_endpoint *to)
{
	pollout->news = to && !pollout->news ? RDG_RELIEF_ONE : RDG_RELIEF_MANY;
	if (to)
		pollout->news_of = *to;
}

/* Returns whether POLLOUT is set. A poll that finds it set has heard the news. */
static inline bool rdg_pollout_poll(struct rdg_pollout *pollout, u32 sndbuf)
{
	if (pollout->refused_at == sndbuf)
		return false;
	pollout->news = RDG_RELIEF_NONE;
	return true;
}

#endif /* _RDG_POLLOUT_H */
