/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection joins two addresses in one lane, for all their sockets. It owns
 * reliability and history, and outlives the links that carry it.
 *
 * Locks, outermost first: the table's mutex or a namespace's, a socket's lock,
 * a connection's, a port's or an outbox's. Never two connections.
 *
 * Connections have no reference count. Only one that is not active can be
 * evicted, and it is freed through RCU; so it is safe to use under the table's
 * mutex, under RCU with a check of @dead, and from whatever keeps it active.
 */
#ifndef _RDG_CONN_H
#define _RDG_CONN_H

#include <linux/rhashtable-types.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

#include "link/link.h"
#include "params.h"
#include "proto/demand.h"
#include "proto/engine.h"
#include "proto/failover.h"
#include "proto/meter.h"
#include "queue/outbox.h"
#include "queue/port.h"

#define RDG_HISTORY 8

/* How often something has happened, and when it last did. */
struct rdg_tally {
	u64 count;
	u64 when;
};

/* The age in @info is filled in when it is read. */
struct rdg_drop {
	struct rdg_info_drop info;
	u64 when;
};

/* Likewise. */
struct rdg_move {
	struct rdg_info_move info;
	u64 when;
};

/**
 * struct rdg_history - what a connection keeps only for the operator
 * @totals: the members of the connection's info record that accumulate, or that
 *	describe a past event. rdg_conn_describe() copies this and adds the rest.
 * @drops: a ring of the latest links that ended
 * @nr_drops: how many entries were ever added to @drops
 * @dropping: the latest link to end, recorded at the first sign of its failure
 * @moves: a ring of the latest changes of path; @totals counts them all
 * @place: where the latest link ran
 * @last_error_at: when an attempt to connect last failed
 * @heard_at: when the peer was last heard
 * @links: how many links have been up
 * @former_instance: the peer's before the latest of @restarts
 * @restarts: handshakes that found the peer restarted
 * @starvations: failed allocations for receiving
 * @unbound_sent: datagrams that the peer refused because their port was unbound
 * @unbound_received: datagrams that this host refused for that reason
 * @announced: the kernel's log says that the link is down
 *
 * Times are in jiffies_64, and 0 means never.
 */
struct rdg_history {
	struct rdg_info_connection totals;
	struct rdg_drop drops[RDG_HISTORY];
	u64 nr_drops;
	struct rdg_drop dropping;
	struct rdg_move moves[RDG_HISTORY];
	struct rdg_link_place place;
	u64 last_error_at;
	u64 heard_at;
	u64 links;
	u64 former_instance;
	struct rdg_tally restarts;
	struct rdg_tally starvations;
	struct rdg_tally unbound_sent;
	struct rdg_tally unbound_received;
	bool announced;
};

enum rdg_turn_state {
	RDG_TURN_NONE,
	RDG_TURN_WAITING,
	RDG_TURN_GRANTED,	/* but the worker has yet to take it */
	RDG_TURN_HELD,
	RDG_TURN_OVERRUN,	/* the dial goes on without it */
};

/**
 * struct rdg_turn - a dial's place among those of the host; see turns.c
 * @node: in line, while it is waiting
 * @began: when it was taken
 * @ends: when it passes on, even if the dial is not over
 * @state: where it is
 * @doubtful: its path is down
 */
struct rdg_turn {
	struct list_head node;
	unsigned long began;
	unsigned long ends;
	enum rdg_turn_state state;
	bool doubtful;
};

/**
 * struct rdg_attempt - all that belongs to one link, from its dial or request to its end
 * @conn: the connection that it is for
 * @link: the link, or NULL between links; only the connection's worker sets it
 * @dial: its state and terms; only the worker changes them
 * @channel: its credits, and the frames that it owes
 * @turn: its leave to dial
 * @since: when it entered its state, in jiffies_64
 * @deadline: of the handshake, the backoff or the wait after BYE
 * @heard: when a frame last came
 * @probed: when the peer was last asked for a frame
 * @busy_since: when the connection last went from no unresolved datagram to one
 * @retell_at: when to tell the peer our rails again
 * @poll_at: when next to look at its path and the settings
 * @audit_at: when next to look for hoarding
 * @greeted: when our half of the handshake was sent, or until then when the dial began
 * @capped: when a path's MTU was last capped
 * @lingering: earlier links and probes that are still being destroyed, on all paths
 * @in_line: it has a link to dial with, but is waiting for its @turn
 * @closing: it has sent BYE, or still owes it in @channel
 * @ack_timer: sends an ack that found no frame to ride on
 *
 * The structure is reused for the next link, so that the count of failed dials carries over.
 */
struct rdg_attempt {
	struct rdg_conn *conn;
	struct rdg_link *link;
	struct rdg_dial dial;
	struct rdg_channel channel;
	struct rdg_turn turn;
	u64 since;
	unsigned long deadline;
	unsigned long heard;
	unsigned long probed;
	unsigned long busy_since;
	unsigned long retell_at;
	unsigned long poll_at;
	unsigned long audit_at;
	unsigned long greeted;
	unsigned long capped;
	unsigned int lingering;
	bool in_line;
	bool closing;
	struct timer_list ack_timer;
};

/**
 * struct rdg_probe - a probe that is out; times are as rdg_now_ms() gives them
 * @link: its link, or NULL if there is none
 * @began: when it began
 * @sent: when it was sent, or 0
 * @elders: how many older ones of its path have timed out in a row, up to 2
 */
struct rdg_probe {
	struct rdg_link *link;
	u64 began;
	u64 sent;
	u8 elders;
};

/**
 * struct rdg_paths - a connection's ways to its peer
 * @failover: which they are, and what is known of them
 * @probes: those that are out on each; only the worker changes them
 * @moving_until: until then it wants a link even if it is idle, as rdg_now_ms() has it
 * @hash: of the list of paths, to tell whether that is @outdated
 * @outdated: the worker must list them again
 * @has_choice: there is more than one
 * @on_fallback: it is counted among the connections that are up on another than the best
 * @told_rails: the peer has been told of rails, and must hear if there are none now
 */
struct rdg_paths {
	struct rdg_failover failover;
	struct rdg_probe probes[RDG_MAX_PATHS][2];
	u64 moving_until;
	u32 hash;
	bool outdated;
	bool has_choice;
	bool on_fallback;
	bool told_rails;
};

/**
 * struct rdg_usage - whether a connection is in use, and who pays for that
 * @node: while it is not @active, in line to be evicted
 * @user: who is charged while it is @active and not @incoming
 * @billed_at: when that user last had a use for it
 * @used_at: when it last had anything to carry
 * @active: it counts against the limits, and cannot be evicted
 * @incoming: a peer made it active
 */
struct rdg_usage {
	struct list_head node;
	struct rdg_user *user;
	unsigned long billed_at;
	unsigned long used_at;
	bool active;
	bool incoming;
};

/**
 * struct rdg_watchers - the sockets that want events about the peer
 * @told: the &struct rdg_peer of each socket that has had every event
 * @untold: those of the sockets that have yet to be given @event
 * @down_since: when the connection began to want a link and have none
 * @instance: the incarnation that @event is about
 * @event: an &enum rdg_report_kind
 * @unreachable: the peer has been reported so
 */
struct rdg_watchers {
	struct list_head told;
	struct list_head untold;
	unsigned long down_since;
	struct rdg_instance instance;
	u8 event;
	bool unreachable;
};

/**
 * struct rdg_clock - the one timer behind all of a connection's timeouts
 * @tick: calls rdg_conn_check_times()
 * @tick_at: when it runs, if @ticking
 * @retry_at: when to try a busy peer again, if @retrying
 * @ticking: @tick is queued
 * @retrying: a retry is planned
 */
struct rdg_clock {
	struct delayed_work tick;
	unsigned long tick_at;
	unsigned long retry_at;
	bool ticking;
	bool retrying;
};

/**
 * struct rdg_batches - what a frame has for sockets, while it is being handled
 * @port: where @arrived are going
 * @nr_arrived: how many there are
 * @nr_acked: how many are in @acked
 * @arrived: complete datagrams
 * @acked: delivered datagrams of one destination
 */
struct rdg_batches {
	struct rdg_port *port;
	u32 nr_arrived;
	u32 nr_acked;
	struct rdg_rx_dgram *arrived[RDG_BATCH];
	struct rdg_tx_dgram *acked[RDG_BATCH];
};

/**
 * struct rdg_conn - a connection
 * @node: in the table
 * @rcu: lookups take no lock
 * @list: in the list of all connections
 * @key: its name in the table
 * @name: for the log and tracepoints
 * @rn: where to count
 * @lock: guards all below, and its links
 * @dead: it has left the table
 * @owner: how @engine calls back
 * @engine: its flows and marks
 * @batches: empty between frames
 * @peering: its session, and the peer's requests
 * @attempt: the link that carries it, or the attempt to make one
 * @paths: where that can be
 * @usage: who keeps it active
 * @watchers: who wants its events
 * @deadlines: the datagrams that have one, soonest first
 * @orphans: the datagrams of closed sockets, oldest first
 * @orphan_bytes: their memory
 * @granted: flows whose grants wait to be collected
 * @granted_lock: guards @granted, since a grant is made without @lock
 * @pongs: answers to pings that are queued
 * @ping_port: the source of the ping that is arriving
 * @work: makes the transitions, and may block for long
 * @io_work: goes on where the pump had to stop, and after a grant
 * @clock: its timeouts
 * @meter: how well its path works
 * @demand: whether a light link is enough
 * @history: for the operator
 */
struct rdg_conn {
	struct rhash_head node;
	struct rcu_head rcu;
	struct list_head list;
	struct rdg_key key;
	char name[RDG_NAME_LEN];
	struct rdg_net *rn;
	/* Every lookup reads what is above, and every datagram writes what is below. */
	spinlock_t lock ____cacheline_aligned_in_smp; /* taken with bottom halves off */
	bool dead;
	struct rdg_engine_owner owner;
	struct rdg_engine engine;
	struct rdg_batches batches;
	struct rdg_peering peering;
	struct rdg_attempt attempt;
	struct rdg_paths paths;
	struct rdg_usage usage;
	struct rdg_watchers watchers;
	struct rb_root_cached deadlines;
	struct list_head orphans;
	u64 orphan_bytes;
	struct list_head granted;
	spinlock_t granted_lock; /* nests inside a port's */
	u32 pongs;
	u16 ping_port;
	struct work_struct work;
	struct work_struct io_work;
	struct rdg_clock clock;
	struct rdg_meter meter;
	struct rdg_demand demand;
	struct rdg_history history;
};

/*
 * Called with the connection's lock held. Returning -EAGAIN asks for another call
 * after a break.
 */
typedef int (*rdg_conn_fn)(struct rdg_conn *conn, void *arg);

/* For the socket layer and the module. */
int rdg_conns_init(void);
void rdg_conns_exit(void);
void rdg_conns_destroy(struct net *net);
int rdg_conns_walk(struct net *net, rdg_conn_fn fn, void *arg);
int rdg_conns_reset(struct net *net, const struct in6_addr *peer);
void rdg_conns_review(bool hopeful);
bool rdg_conns_have_backlog(struct net *net);
bool rdg_conn_request(struct rdg_link *link, struct rdg_hello *refusal);
int rdg_conn_send(const struct rdg_key *key, struct rdg_tx_dgram *dgram);
void rdg_conn_cancel(const struct rdg_key *key, struct rdg_outbox *box, u16 port);
void rdg_conn_evict(const struct rdg_key *key, struct rdg_outbox *box, u16 port);
void rdg_conn_orphan(const struct rdg_key *key, struct rdg_outbox *box, u16 port);
void rdg_conns_revoke(struct net *net, struct rdg_buffer *buffer, unsigned long deadline);
void rdg_conns_shed_orphans(void);
void rdg_conn_unwatch(struct rdg_outbox *box, const struct in6_addr *addr);
void rdg_conn_unwatch_all(struct rdg_outbox *box);
void rdg_conn_describe(const struct rdg_conn *conn, struct rdg_info_connection *info);
bool rdg_conn_describe_drop(const struct rdg_conn *conn, u32 nth, struct rdg_info_drop *info);
bool rdg_conn_describe_stall(const struct rdg_conn *conn, u32 *port, struct rdg_info_stall *info);
bool rdg_conn_describe_path(const struct rdg_conn *conn, u32 nth, struct rdg_info_path *info);
bool rdg_conn_describe_move(const struct rdg_conn *conn, u32 nth, struct rdg_info_move *info);
u64 rdg_conn_next_id(const struct rdg_conn *conn);
const struct rdg_tx_entry *rdg_conn_next_unresolved(struct rdg_conn *conn, bool first);

#endif /* _RDG_CONN_H */
