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
#include "proto/engine.h"
#include "proto/handshake.h"
#include "queue/outbox.h"

#define RDG_HISTORY 8

/* Datagrams, ports or sockets to handle in one hold of a lock, in a walk of any length. */
#define RDG_STEP 256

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

/* What a connection keeps only for the operator. Times are jiffies_64. */
struct rdg_history {
	struct rdg_drop drops[RDG_HISTORY];
	u64 nr_drops;			/* ever; the latest is before this one */
	struct rdg_drop dropping;	/* the latest, from its first moment */
	struct rdg_link_place place;
	struct rdg_fault last_error;
	u64 last_error_at;
	u64 heard_at;
	u64 sent_datagrams;
	u64 sent_bytes;
	u64 received_datagrams;
	u64 received_bytes;
	u64 retransmits;
	u64 duplicates;
	u64 attempts;
	u64 links;
	u64 losses;
	u64 flushes;
	struct rdg_tally restarts;
	struct rdg_tally starvations;
	struct rdg_tally unbound_sent;
	struct rdg_tally unbound_received;
	u32 failed_attempts;		/* since a link was last up */
	u16 unbound_sent_port;
	u16 unbound_received_port;
	u8 black_holes;			/* links in a row that looked like one */
	bool dialled;
	bool local;
	bool announced;			/* the log says that the link is down */
};

/**
 * struct rdg_conn - a connection
 * @node: in the table
 * @list: in the table's list, oldest first
 * @idle: while it is not @active, in line to be evicted; see table.c
 * @key: its name there
 * @rn: where to count
 * @lock: guards all below, and its links
 * @host: how @engine calls back
 * @engine: the protocol
 * @link: the link or attempt; only @work sets it
 * @state: an &enum rdg_state; only @work sets it
 * @session: what both sides must remember for ids to stay valid
 * @terms: our offer, and then what was agreed
 * @requests: links that hold a peer's request, oldest first
 * @watches: the &struct rdg_peer of each socket that wants events about the peer
 * @untold: those of them that have yet to be given @event
 * @event: an &enum rdg_report_kind
 * @granted: inlets whose grants wait to be collected
 * @granted_lock: guards @granted, since a grant is made without @lock
 * @orphans: the datagrams of closed sockets, the latest last
 * @orphan_bytes: their memory
 * @deadlines: the datagrams that have one, soonest first
 * @user: who is charged while it is @active and not @incoming
 * @billed_at: when that user last had a use for it
 * @attempt: the number of our latest dial
 * @link_id: the number of the dial, from either side, that made the link
 * @failures: attempts and short-lived links in a row
 * @pongs: answers to pings that are queued
 * @ping_port: the source of the ping that is arriving
 * @mtu_cap: the most that the peer takes, as its refusal said; or 0
 * @since: when it entered @state, in jiffies_64
 * @down_since: when it began to want a link and have none
 * @deadline: of the attempt, the backoff or the wait after BYE
 * @heard: when a frame last came
 * @probed: when a probe was last asked for
 * @used: when it last had anything to carry
 * @audit_at: when next to look for hoarding
 * @retry_at: when to try a busy peer again, if @retrying
 * @tick_at: when @tick runs, if @ticking
 * @active: it counts against the limits
 * @incoming: a peer made it active
 * @unreachable: watchers have been told so
 * @closing: it has sent BYE
 * @retrying: see @retry_at
 * @ticking: see @tick_at
 * @dead: it has left the table
 * @work: makes the transitions, and may block for long
 * @io_work: goes on where the pump had to stop, and after a grant
 * @tick: checks the times above
 * @ack_timer: sends an ack that found no frame to ride on
 * @history: for the operator
 * @name: for the log and tracepoints
 * @rcu: lookups take no lock
 */
struct rdg_conn {
	struct rhash_head node;
	struct list_head list;
	struct list_head idle;
	struct rdg_key key;
	struct rdg_net *rn;
	spinlock_t lock; /* taken with bottom halves off */
	struct rdg_host host;
	struct rdg_engine engine;
	struct rdg_link *link;
	enum rdg_state state;
	struct rdg_session session;
	struct rdg_hello terms;
	struct list_head requests;
	struct list_head watches;
	struct list_head untold;
	u8 event;
	struct list_head granted;
	spinlock_t granted_lock; /* nests inside a port's */
	struct list_head orphans;
	u64 orphan_bytes;
	struct rb_root_cached deadlines;
	struct rdg_user *user;
	unsigned long billed_at;
	u32 attempt;
	u32 link_id;
	u32 failures;
	u32 pongs;
	u16 ping_port;
	u16 mtu_cap;
	u64 since;
	unsigned long down_since;
	unsigned long deadline;
	unsigned long heard;
	unsigned long probed;
	unsigned long used;
	unsigned long audit_at;
	unsigned long retry_at;
	unsigned long tick_at;
	bool active;
	bool incoming;
	bool unreachable;
	bool closing;
	bool retrying;
	bool ticking;
	bool dead;
	struct work_struct work;
	struct work_struct io_work;
	struct delayed_work tick;
	struct timer_list ack_timer;
	struct rdg_history history;
	char name[RDG_NAME_LEN];
	struct rcu_head rcu;
};

/* Called under the lock. A walk calls it again, after a break, while it returns -EAGAIN. */
typedef int (*rdg_conn_fn)(struct rdg_conn *conn, void *arg);

/* For the socket layer and the module. */
int rdg_conns_init(void);
void rdg_conns_exit(void);
void rdg_conns_destroy(struct net *net);
int rdg_conns_walk(struct net *net, rdg_conn_fn fn, void *arg);
int rdg_conns_reset(struct net *net, const struct in6_addr *peer);
bool rdg_conn_request(struct rdg_link *link, const struct rdg_key *key,
		      struct rdg_hello *refusal);
int rdg_conn_send(const struct rdg_key *key, struct rdg_msg *msg);
void rdg_conn_cancel(const struct rdg_key *key, struct rdg_outbox *box, u16 port);
void rdg_conn_orphan(const struct rdg_key *key, struct rdg_outbox *box, u16 port);
void rdg_conns_shed_orphans(void);
void rdg_conn_unwatch_all(struct rdg_outbox *box);
void rdg_conn_describe(const struct rdg_conn *conn, struct rdg_info_connection *info);
bool rdg_conn_describe_drop(const struct rdg_conn *conn, u32 nth, struct rdg_info_drop *info);
bool rdg_conn_describe_stall(const struct rdg_conn *conn, u32 *port, struct rdg_info_stall *info);
void rdg_conn_list_begin(struct rdg_conn *conn);
const struct rdg_out *rdg_conn_list_next(struct rdg_conn *conn);

#endif /* _RDG_CONN_H */
