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
/* Two chunks in the smallest frames. */
#define RDG_SIM_SLATE		1200
#define RDG_SIM_ARENA		(2 << 20)
/*
 * The initiator's memory is painted with the payload for its serial number. A private region
 * has that for one of these plus the serial number.
 */
#define RDG_SIM_LENT		RDG_SIM_DATAGRAMS
#define RDG_SIM_REUSED		(2 * RDG_SIM_DATAGRAMS)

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
	/* Transfers that were completed. */
	RDG_SIM_KEYED_READ,
	RDG_SIM_KEYED_WRITE,
	RDG_SIM_FRAMED_READ,
	RDG_SIM_FRAMED_WRITE,
	RDG_SIM_BOTH_WAYS,	/* partly with keys, and partly in frames */
	RDG_SIM_ADDED,
	RDG_SIM_SWAPPED,
	RDG_SIM_NOT_SWAPPED,
	RDG_SIM_SILENT,
	RDG_SIM_READ_REPEATED,	/* some of it was carried out twice */
	RDG_SIM_WRITE_REPEATED,
	RDG_SIM_ATOMIC_REPEATED, /* its result came on a later link than its effect */
	RDG_SIM_READ_BACK,	/* a read of what its own flow had written */
	RDG_SIM_UNWANTED,	/* a read was cut short, as its memory had been taken back */
	/* Transfers that failed. */
	RDG_SIM_NOT_BEGUN,
	RDG_SIM_MAY_HAVE_BEGUN,
	RDG_SIM_LATE_EFFECT,	/* some of it was carried out after its verdict */
	RDG_SIM_CANCELLED_MIDWAY,
	RDG_SIM_EXPIRED_MIDWAY,
	RDG_SIM_REVOKED_MIDWAY,
	RDG_SIM_RESET_MIDWAY,
	/* The rest about transfers. */
	RDG_SIM_COOKIE_GIVEN,
	RDG_SIM_REUSE,		/* an owner reused its region when the datagram came */
	RDG_SIM_MOVED_MIDWAY,	/* one that had begun went on over another path */
	RDG_SIM_KEY_WITHDRAWN,
	RDG_SIM_KEY_LOST,	/* with its link */
	RDG_SIM_MOVE_TORN,	/* a link ended in the middle of a chunk's data */
	RDG_SIM_NO_ROOM,	/* for an offer or a move */
	RDG_SIM_ALL_CHUNKS,	/* no more could be in flight */
	RDG_SIM_ALL_SLOTS,	/* every one was held when a link ended */
	RDG_SIM_NR_EVENTS
};

struct rdg_sim_node {
	struct rdg_fake_node fake;
	struct rdg_hello limits;
	bool stalled[RDG_FAKE_PORTS];
	struct rdg_fake_region region;	/* of @words */
	u64 words[2];			/* one that all add to, and one that all swap */
	u64 true_words[2];
};

/* A region that all the transfers of one flow may use. Each covers the whole of it. */
struct rdg_sim_slate {
	struct rdg_fake_region region;
	u32 written;			/* 1 + the serial number of the last complete write */
	u32 smudged;			/* likewise for one that failed, but may have begun */
	u8 bytes[RDG_SIM_SLATE];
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
	u32 completed[RDG_FAKE_PORTS];	/* likewise, of its own transfers */
	struct rdg_sim_slate slates[RDG_FAKE_PORTS];	/* lent by the peer */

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
	u64 dropped_at;			/* when it last lost a link */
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

/* A read or a write uses either @slate or its private @region. */
struct rdg_sim_transfer {
	struct rdg_fake_transfer fake;
	struct rdg_fake_region region;
	struct rdg_sim_slate *slate;
	enum rdg_verdict flaw;		/* why the target must refuse it, or 0 */
	u32 carried;			/* bytes so far, with repetitions; 0 with @slate */
	u64 found;			/* by an atomic operation, */
	u64 found_on;			/* on this link */
	bool with_keys, in_frames;	/* how those bytes went */
};

/* Its serial number, which travels as its source port, is its index. */
struct rdg_sim_datagram {
	struct rdg_fake_dgram fake;
	struct rdg_sim_transfer transfer;
	struct rdg_sim_end *from;
	u64 accepted_at;
	bool arrived;
};

/* One step in so many has each fault; none has it if that is 0. */
struct rdg_sim_odds {
	u32 cut, rebind, stall, cancel, restart, starve, path, revoke;
	u32 transfer;			/* and one datagram in so many has this */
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
	u8 usual_op;			/* of half of the transfers */
	u32 arena_used;
	u8 arena[RDG_SIM_ARENA];	/* for transfers and their private regions */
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

/* sim_transfer.c */
void rdg_sim_transfers_init(struct rdg_sim *sim);
struct rdg_fake_transfer *rdg_sim_plan(struct rdg_sim_datagram *datagram, u16 port);
void rdg_sim_revoke(struct rdg_sim_end *end);
bool rdg_sim_is_midway(const struct rdg_sim_end *end);

/* sim_memory.c */
void rdg_sim_memory_watch(struct rdg_sim_end *end);
void rdg_sim_memory_arrived(struct rdg_sim_datagram *datagram,
			    const struct rdg_fake_arrival *arrival);
void rdg_sim_memory_resolved(struct rdg_sim_datagram *datagram);
void rdg_sim_memory_finish(const struct rdg_sim_datagram *datagram);

/* sim_link.c */
void rdg_sim_link_start(struct rdg_sim_end *end, const struct rdg_hello *terms,
			enum rdg_role role, enum rdg_continuity continuity);
void rdg_sim_link_drop(struct rdg_sim_end *end);
bool rdg_sim_link_transmit(struct rdg_sim_end *end);
bool rdg_sim_link_receive(struct rdg_sim_end *end);
bool rdg_sim_link_complete(struct rdg_sim_end *end);
bool rdg_sim_link_access(struct rdg_sim_end *end);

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
