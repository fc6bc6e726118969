/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The decisions about paths: when to probe them, when to leave one, which to dial, and
 * when to come back. dial.h then makes the link, on whichever path is chosen here.
 *
 * A probe is a request that the peer always rejects. It shows that a path works in both
 * directions, and changes nothing at either end. So a connection needs only one link,
 * and gives it up only when it knows of a path that works.
 *
 * The caller calls rdg_failover_review() whenever a fact has changed or @wake_at has
 * come, and then asks its questions. It serialises all calls, and none of them sleeps.
 * Times are in milliseconds, on a clock that is never 0.
 */
#ifndef _RDG_PROTO_FAILOVER_H
#define _RDG_PROTO_FAILOVER_H

#include <uapi/linux/rdg.h>

#include "codec.h"
#include "mtu.h"

#define RDG_MAX_PATHS		(2 * RDG_MAX_RAILS)

/* The bits of a path's rank. The lower rank is preferred, and both ends agree on it. */
#define RDG_RANK_STAND_IN	0x1
#define RDG_RANK_TCP		0x2
#define RDG_NR_RANKS		4

/**
 * struct rdg_path - a way to the peer, and what is known about it
 * @name: its transport and addresses
 * @fault: the latest of a link or a probe
 * @mtu: what its links have learnt about the size of packets
 * @since: when @health last changed, or traffic last left it
 * @asked_at: when its latest probe began
 * @pending_since: when the first probe began that is neither answered nor missed, or 0
 * @answered_at: since when it has answered probes in the present trouble, or 0
 * @failed_at: when a link or a dial last failed on it
 * @round_trip_ms: of its probes
 * @lingering: for the caller; links that are still being destroyed
 * @rank: RDG_RANK_* bits
 * @health: an &enum rdg_path_health
 * @misses: probes in a row that got no good answer in time
 * @strikes: returns to it in a row that did not last
 * @listed: it may be used. Otherwise its place may be given to another path.
 * @refused: the failure at @failed_at came at once, so a new dial must back off
 * @healed: it has lost a probe and answered a later one, in the present trouble
 */
struct rdg_path {
	struct rdg_path_name name;
	struct rdg_fault fault;
	struct rdg_mtu mtu;
	u64 since;
	u64 asked_at;
	u64 pending_since;
	u64 answered_at;
	u64 failed_at;
	u32 round_trip_ms;
	unsigned int lingering;
	u8 rank;
	u8 health;
	u8 misses;
	u8 strikes;
	bool listed;
	bool refused;
	bool healed;
};

/**
 * struct rdg_failover - all the paths of a connection
 * @paths: the first is RDMA between its own addresses, and is always listed
 * @active: the path of the link, or of the latest attempt to make one
 * @carrier: the path of the latest link that was up, or NULL
 * @next: the path for which the link was given up, until that is dialled
 * @returning_to: likewise if it is a better one, and until some link is up
 * @arrived_at: when traffic came to @carrier
 * @trouble_at: since when the connection has been looking for a path that works, or 0
 * @wake_at: when time alone may change an answer
 * @overdue: the link or the dial has waited too long for the peer
 * @failed: @active has failed, and has not been dialled on a probe's evidence since
 * @returned: traffic came to @carrier from a worse path
 * @redialled: a dial was given up for another on the same path, which must not be
 */
struct rdg_failover {
	struct rdg_path paths[RDG_MAX_PATHS];
	struct rdg_path *active;
	struct rdg_path *carrier;
	struct rdg_path *next;
	struct rdg_path *returning_to;
	u64 arrived_at;
	u64 trouble_at;
	u64 wake_at;
	bool overdue;
	bool failed;
	bool returned;
	bool redialled;
};

/**
 * struct rdg_failover_facts - what only the caller knows
 * @now: the time
 * @waiting_since: when the link last asked for a frame and has had none since, or when
 *	the present step of the handshake began; or 0
 * @failover_ms: the least time that the peer gets to answer
 * @pace_ms: the time between probes of a path that stays silent
 * @retry_ms: the same for a path that fails at once
 * @crowd_ms: the least that either is for a path that has missed several probes, so that many
 *	connections in trouble probe no faster than a few
 * @share_ms: on a fallback, the least time between probes of a better path that is down.
 *	One that is on hold gets two in that time.
 * @state: the attempt's
 * @wanted: the connection has a reason to dial
 * @backs_off: the link is slow to go on after a cut
 */
struct rdg_failover_facts {
	u64 now;
	u64 waiting_since;
	u32 failover_ms;
	u32 pace_ms;
	u32 retry_ms;
	u32 crowd_ms;
	u32 share_ms;
	enum rdg_state state;
	bool wanted;
	bool backs_off;
};

#define rdg_for_each_path(path, fo) \
	for (path = (fo)->paths; path < (fo)->paths + RDG_MAX_PATHS; path++)

static inline bool rdg_path_is_down(const struct rdg_path *path)
{
	return path->health == RDG_PATH_SILENT || path->health == RDG_PATH_FAILED;
}

/* Which paths there are. */
void rdg_failover_init(struct rdg_failover *fo, const struct rdg_path_name *own);
struct rdg_path *rdg_failover_find(struct rdg_failover *fo, const struct rdg_path_name *name);
struct rdg_path *rdg_failover_add(struct rdg_failover *fo, const struct rdg_path_name *name);
bool rdg_failover_has_choice(const struct rdg_failover *fo);
u32 rdg_path_patience_ms(const struct rdg_path *path, u32 failover_ms);
u32 rdg_path_hold_ms(const struct rdg_path *path);

/* Questions. */
void rdg_failover_review(struct rdg_failover *fo, const struct rdg_failover_facts *facts);
enum rdg_cause rdg_failover_verdict(struct rdg_failover *fo,
				    const struct rdg_failover_facts *facts);
struct rdg_path *rdg_failover_choose(struct rdg_failover *fo,
				     const struct rdg_failover_facts *facts, bool backoff_over);
struct rdg_path *rdg_failover_next_probe(struct rdg_failover *fo,
					 const struct rdg_failover_facts *facts);

/* News. */
void rdg_probe_offer(struct rdg_hello *hello);
bool rdg_failover_probe_ended(struct rdg_path *path, const struct rdg_fault *fault, u64 began,
			      u64 now, bool overtook);
void rdg_failover_dial(struct rdg_failover *fo, struct rdg_path *path, bool was_idle, u64 now);
void rdg_failover_accept(struct rdg_failover *fo, struct rdg_path *path, u64 now);
void rdg_failover_link_up(struct rdg_failover *fo, u32 handshake_ms, u64 now);
bool rdg_failover_link_ended(struct rdg_failover *fo, const struct rdg_fault *fault, bool was_up,
			     bool packets_lost, u64 now);
bool rdg_failover_hope(struct rdg_failover *fo);

#endif /* _RDG_PROTO_FAILOVER_H */
