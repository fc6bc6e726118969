/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A seeded simulation of three hosts. The second has a connection to each of
 * the others and one to itself, so three engines share each of its sockets.
 * A seed gives the same run in KUnit and in user space.
 */
#ifndef _RDG_TEST_SIM_H
#define _RDG_TEST_SIM_H

#include "../proto/dial.h"
#include "../proto/failover.h"
#include "fake.h"

#define RDG_SIM_NODES		3
#define RDG_SIM_ENDS		5
#define RDG_SIM_DATAGRAMS	300
/* Handshake messages that can be on their way to one end. */
#define RDG_SIM_MESSAGES	6
/* Paths are numbered: each rail over RDMA, and then each over TCP. */
#define RDG_SIM_RAILS		3
#define RDG_SIM_PATHS		(2 * RDG_SIM_RAILS)

/* What runs came across, besides the notes and verdicts of their world. */
enum rdg_sim_event {
	RDG_SIM_FRAME,
	RDG_SIM_FRAME_LOST,
	RDG_SIM_BATCHED,	/* batching held data back */
	RDG_SIM_LAST_CREDIT,
	RDG_SIM_RESUMED,
	RDG_SIM_RESTARTED,
	RDG_SIM_REPLY_LOST,
	RDG_SIM_STALE,
	RDG_SIM_MTU,
	RDG_SIM_CROSSED,	/* a request lost to a dial from the lower address */
	RDG_SIM_GAVE_WAY,	/* a dial was given up for a request */
	RDG_SIM_SUPERSEDED,	/* a request was declined for a later one */
	RDG_SIM_ABORT,		/* a datagram ended while it was half sent */
	RDG_SIM_BYPASS,		/* all was resolved but for a stalled port */
	RDG_SIM_TIDIED,
	RDG_SIM_CONFIRMED,	/* a mark went before the floor had passed it */
	RDG_SIM_MOVED,		/* a link came up on another path than the last */
	RDG_SIM_CROSSED_PATHS,	/* a request met a dial on another path */
	RDG_SIM_ONE_WAY,	/* a path was left that was cut in one direction */
	RDG_SIM_RETURN,		/* a link was given up for a better path */
	RDG_SIM_REDIAL,		/* or for a new one on a path that had healed */
	RDG_SIM_RESTART_MOVING,	/* an end restarted while it or its peer was between paths */
	RDG_SIM_NR_EVENTS
};

struct rdg_sim_node {
	struct rdg_fake_node fake;
	struct rdg_hello limits;
	bool stalled[RDG_FAKE_PORTS];
};

/* A request on its way, or the answer to one. */
struct rdg_sim_message {
	struct rdg_wire_hello wire;
	u64 link;			/* 0 if there is none */
	u32 path;
	bool request;
};

/* One end's view of a link. */
struct rdg_sim_link {
	struct rdg_link_status status;
	u64 id;				/* the time of its dial */
	u32 path;
};

/* The probes of one path. */
struct rdg_sim_probe {
	u64 began;			/* that of the one that is out, or 0 */
	bool lost;			/* the one before was */
	bool answered;			/* any ever was */
};

struct rdg_sim_end {
	struct rdg_fake_end fake;
	struct rdg_sim *sim;
	struct rdg_sim_node *node;
	struct rdg_sim_end *peer;
	u32 arrived[RDG_FAKE_PORTS];	/* 1 + the last serial number */

	struct rdg_peering peering;
	struct rdg_dial dial;
	struct rdg_sim_link *attempt;
	struct rdg_sim_message messages[RDG_SIM_MESSAGES];	/* on their way here */
	struct rdg_failover failover;
	struct rdg_sim_probe probes[RDG_SIM_PATHS];
	bool cut[RDG_SIM_PATHS];	/* nothing reaches this end there */
	u64 waiting_since;		/* for the peer, on @attempt */
	u64 started_session;		/* that of the engine's datagrams */
	u64 lost_at;			/* when it last lost its state */
	bool watched;
	bool backoff_over;
	bool dying;

	u64 link;			/* the id of @attempt once the engine is on it, or 0 */
	struct list_head inbox;
	u32 posted;
	u32 held;			/* receives that wait to be posted */
	u32 post_odds;			/* of posting them before it must */
	u32 nr_batching;
};

/* Its serial number, which travels as its source port, is its index. */
struct rdg_sim_datagram {
	struct rdg_fake_dgram fake;
	struct rdg_sim_end *from;
	u64 accepted_at;
	bool arrived;
};

/* One step in so many has each fault; none has it if that is 0. */
struct rdg_sim_odds {
	u32 cut, rebind, stall, cancel, restart, starve, path;
};

struct rdg_sim {
	struct rdg_fake_world world;
	struct rdg_sim_node nodes[RDG_SIM_NODES];
	struct rdg_sim_end ends[RDG_SIM_ENDS];
	struct rdg_sim_datagram datagrams[RDG_SIM_DATAGRAMS];
	struct rdg_sim_odds odds;
	u64 events[RDG_SIM_NR_EVENTS];
	u64 clock;			/* in milliseconds */
	u32 rails;
	bool tcp;
	u32 accepted;
	u32 frame_size;			/* the scale of datagrams and buffers */
	bool calm;			/* no faults, and no new datagrams */
};

/* What a number of runs added up to. */
struct rdg_sim_totals {
	u64 notes[RDG_NR_NOTES];
	u64 verdicts[RDG_NR_VERDICTS];
	u64 events[RDG_SIM_NR_EVENTS];
};

#define RDG_SIM_CHECK(sim, condition) RDG_FAKE_CHECK(&(sim)->world, condition)

static inline bool rdg_sim_is_up(const struct rdg_sim_end *end)
{
	return end->dial.state == RDG_STATE_UP && !end->attempt->status.fault.cause;
}

/* sim.c */
const char *rdg_sim_run(struct rdg_sim *sim, u64 seed, struct rdg_sim_totals *totals);
const char *rdg_sim_missed(const struct rdg_sim_totals *totals);

/* sim_ledger.c */
void rdg_sim_watch(struct rdg_sim_end *end);
void rdg_sim_send(struct rdg_sim_end *end);
void rdg_sim_cancel(struct rdg_sim_end *end);

/* sim_link.c */
void rdg_sim_link_start(struct rdg_sim_end *end, const struct rdg_hello *terms,
			enum rdg_role role, enum rdg_continuity continuity);
void rdg_sim_link_drop(struct rdg_sim_end *end);
bool rdg_sim_link_transmit(struct rdg_sim_end *end);
bool rdg_sim_link_receive(struct rdg_sim_end *end);
bool rdg_sim_link_complete(struct rdg_sim_end *end);

/* sim_dial.c */
bool rdg_sim_work(struct rdg_sim_end *end);
void rdg_sim_fail(struct rdg_sim_end *end, enum rdg_cause cause);
bool rdg_sim_is_sound(const struct rdg_sim_end *end);

/* sim_cm.c */
void rdg_sim_post(struct rdg_sim_end *to, const struct rdg_sim_link *link,
		  const struct rdg_hello *hello, bool request);
void rdg_sim_dial(struct rdg_sim_end *end);
void rdg_sim_connect(struct rdg_sim_end *end);
void rdg_sim_return(struct rdg_sim_end *end);

/* sim_paths.c */
u32 rdg_sim_path_number(const struct rdg_path *path);
struct rdg_path *rdg_sim_path(struct rdg_sim_end *end, u32 number);
bool rdg_sim_path_works(const struct rdg_sim_end *end, u32 number);
void rdg_sim_paths_init(struct rdg_sim_end *end);
void rdg_sim_paths_fault(struct rdg_sim_end *end);
void rdg_sim_paths_heal_one(struct rdg_sim_end *end);
void rdg_sim_paths_review(struct rdg_sim_end *end, bool wanted, struct rdg_failover_facts *facts);
bool rdg_sim_paths_work(struct rdg_sim_end *end, const struct rdg_failover_facts *facts);
bool rdg_sim_probes_move(struct rdg_sim_end *end);

/* sim_settle.c */
void rdg_sim_settle(struct rdg_sim *sim);

#endif /* _RDG_TEST_SIM_H */
