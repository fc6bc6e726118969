/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A link carries frames, in order, until its first failure. It is never
 * repaired: its owner drains and destroys it, and makes another.
 */
#ifndef _RDG_LINK_H
#define _RDG_LINK_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "addr.h"
#include "netns.h"
#include "proto/dial.h"

/* The shortest retransmission timeout of Linux's TCP, which iWARP adapters resemble. */
#define RDG_TCP_RESEND_MS 200

struct rdg_attempt;
struct rdg_link;
struct rdg_path;

/**
 * struct rdg_diagnosis - a fault that only its kind of link understands
 * @words: for the log, or NULL if it is not such a fault
 * @packets_lost: the device gave up resending
 * @no_receive: the peer had no receive posted
 * @may_be_close: the device also reports this when the peer has merely closed the link
 */
struct rdg_diagnosis {
	const char *words;
	bool packets_lost;
	bool no_receive;
	bool may_be_close;
};

/**
 * struct rdg_access - what a device is to do with one chunk of a transfer
 * @buffer: the memory. The link calls rdg_buffer_end_access() when the device is done with it.
 * @offset: where the chunk begins in @buffer
 * @address: for a move, where it begins under the peer's key
 * @len: its length; at most %RDG_MAX_CHUNK, and without gaps
 * @key: for a move, the peer's key
 * @tag: comes back in &rdg_link_events.offered or &rdg_link_events.moved
 * @is_offer: the peer gets a key, and makes the move. Otherwise this side makes it.
 * @inbound: the data comes into @buffer
 */
struct rdg_access {
	struct rdg_buffer *buffer;
	u64 offset;
	u64 address;
	u32 len;
	u32 key;
	u32 tag;
	bool is_offer;
	bool inbound;
};

/**
 * struct rdg_link_ops - what a link does for its owner
 * @resolve: start finding a route; in time it sets &rdg_link_status.routed, or fails
 * @limit: fit a hello's frame size, depth, MTU and features to the device, the path, the
 *	memory that is left and &rdg_link.busy
 * @connect: post receives and dial, on a link that is routed; sets
 *	&rdg_link_status.established when the peer has accepted. An offer with
 *	%RDG_FEATURE_PROBE will be rejected, so it gets as little as the transport
 *	allows, and its sizes and MTU mean nothing.
 * @accept: post receives and accept the link's request; sets
 *	&rdg_link_status.established when the handshake is over
 * @reject: answer the link's request with a refusal; only @destroy may follow
 * @confirm: end the handshake of an accepted link that has been started
 * @drain: stop a failed link, and wait for its work requests. Until @destroy it
 *	may still take the owner's lock, to update its status.
 * @lingers: optional; whether a drained link should not be destroyed yet, which can
 *	be so for minutes. It may be called with the lock held, so it must not sleep.
 * @destroy: free a link that is drained, or was never connected or accepted
 * @push: optional; see @claim. It is the one call that can run beside the others.
 * @diagnose: optional; explain the link's fault
 * @poll: fail the link if its path has gone, or else update &rdg_link.path_mtu.
 *	Called at least once a second while it is up, and when the network changes.
 * @inspect: optional; say what is wrong with this host's end of the path of a link
 *	that was up with the given MTU, and has just failed. A device seldom tells.
 * @wrong_size: optional; whether a link that was made now would have rings that suit better.
 *	@busy is as &rdg_link.busy. If so, the owner must close this one.
 * @start: the terms are settled and the link is in use
 * @resume: hand over the frames that were held back, until the owner sets
 *	&rdg_link.paused again
 * @get_frame: return a frame to fill, or NULL if there is no room. In that case
 *	the link calls ready() when it is worth asking again.
 * @send: take the frame from @get_frame, now filled; it may wait for @flush
 * @flush: post the frames taken since the last @flush, of which there must be at
 *	least one
 * @claim: optional; asks a link that cannot transmit under the lock whether the
 *	calling task may do that for it. If so, the task must call @push once it has
 *	unlocked, and @drain waits for that.
 * @can_access: whether there is room for @access. If not, the link calls ready() when there
 *	is. A link needs these four only if it offers %RDG_FEATURE_KEYS.
 * @access: begin an access, after those that were begun before; @drain ends them all
 * @withdraw: end the oldest offer, whose key the owner has been told
 * @involves: whether any access is to a given buffer
 * @transport: an &enum rdg_transport
 * @needs_keepalive: the peer can die or misbehave without the link noticing
 * @acks_are_free: a frame costs so little that no ack should wait for one
 *
 * Those from @diagnose on are called with the link's lock held. The others may
 * sleep, are called by one thread at a time, and report trouble through
 * rdg_link_fail().
 */
struct rdg_link_ops {
	void (*resolve)(struct rdg_link *link, unsigned int timeout_ms);
	void (*limit)(struct rdg_link *link, struct rdg_hello *hello);
	void (*connect)(struct rdg_link *link, const struct rdg_hello *offer);
	void (*accept)(struct rdg_link *link, const struct rdg_hello *terms);
	void (*reject)(struct rdg_link *link, const struct rdg_hello *refusal);
	void (*confirm)(struct rdg_link *link);
	void (*drain)(struct rdg_link *link);
	bool (*lingers)(const struct rdg_link *link);
	void (*destroy)(struct rdg_link *link);
	void (*push)(struct rdg_link *link);
	struct rdg_diagnosis (*diagnose)(const struct rdg_link *link);
	void (*poll)(struct rdg_link *link);
	struct rdg_fault (*inspect)(const struct rdg_link *link, u16 mtu);
	bool (*wrong_size)(struct rdg_link *link, bool busy);
	void (*start)(struct rdg_link *link, const struct rdg_hello *terms);
	void (*resume)(struct rdg_link *link);
	struct rdg_outframe *(*get_frame)(struct rdg_link *link);
	void (*send)(struct rdg_link *link, struct rdg_outframe *frame);
	void (*flush)(struct rdg_link *link);
	bool (*claim)(struct rdg_link *link);
	bool (*can_access)(struct rdg_link *link);
	void (*access)(struct rdg_link *link, const struct rdg_access *access);
	void (*withdraw)(struct rdg_link *link);
	bool (*involves)(struct rdg_link *link, const struct rdg_buffer *buffer);
	u8 transport;
	bool needs_keepalive;
	bool acks_are_free;
};

/**
 * struct rdg_link_events - what a link tells its owner, with its lock held
 * @progress: it has become routed or established
 * @failed: it has failed for the first time. Its counts of receives and sends
 *	are still as they were at that moment.
 * @receive: a frame has arrived. It is valid only during the call, except for
 *	the pages that the owner marks as lent.
 * @ready: it may take frames again, or has posted receives
 * @starved: it could not allocate a receive buffer, or what an access needs
 * @offered: an offer has its key, which any later frame can carry; @ready follows
 * @moved: a move is so far along that a later frame cannot overtake it; @ready follows
 */
struct rdg_link_events {
	void (*progress)(struct rdg_link *link);
	void (*failed)(struct rdg_link *link);
	void (*receive)(struct rdg_link *link, struct rdg_inframe *frame);
	void (*ready)(struct rdg_link *link);
	void (*starved)(struct rdg_link *link);
	void (*offered)(struct rdg_link *link, u32 tag, u32 key, u64 address);
	void (*moved)(struct rdg_link *link, u32 tag);
};

/* Where a link runs, for the operator. */
struct rdg_link_place {
	char device[64];
	u8 local_gid[16];
	u8 peer_gid[16];
	u32 flags;		/* RDG_CONN_LOCAL or RDG_CONN_TCP */
	u32 qp_num;
	u16 send_depth;
	u8 send_sges;
	u8 service_level;
	u8 port;
};

/**
 * struct rdg_link - the part of a link that its owner sees
 * @ops: its kind
 * @route: its namespace, its lane and the addresses that it runs between, which
 *	need not be the connection's. It is set before the link has an owner.
 * @events: set by the owner, with the next six, before anything can happen
 * @owner: for @events; a link does not look into it
 * @path: likewise
 * @lock: the owner's; guards everything below, and the link's rings
 * @rn: where to count
 * @source: the address that arriving datagrams come from: the connection's peer,
 *	or on a loop link its local address
 * @destination: the address that they are for, which is the connection's other one
 * @status: how far it has come
 * @place: filled in when it connects or accepts
 * @shared_until: set by the owner. Until then, in jiffies_64, one flow may wait for another.
 * @posted: receives posted
 * @posted_min: the lowest that @posted has been
 * @reposted: receives posted again, until the owner takes them as credits
 * @in_flight: sends not known to have completed
 * @window: the most long frames that it keeps in flight, or 0 if its transport sees to that
 * @nr_batching: those of them that have &rdg_outframe.batching set
 * @largest_in_flight: the longest of them
 * @largest_completed: the longest that has completed
 * @flushes: work requests that were flushed
 * @keys: accesses that have not ended
 * @resend_ms: how long it waits before it resends a lost packet, once it is up; 0 if
 *	it can lose none
 * @path_mtu: the largest MTU that this host would give a new link, once it is up
 * @busy: set by an owner that has more to carry than a light link should
 * @light: &rdg_link_ops.limit has made it small, to save memory
 * @needs_nudge: the peer may overlook our first frames until another comes
 * @backs_off: it resends ever more rarely during a cut, and so is slow to go on after it
 * @starved: a receive is waiting for memory
 * @paused: set by an owner that needs a break. Frames that arrive are held back.
 * @drained: for the owner, which notes that &rdg_link_ops.drain has returned
 * @reap_work: for the owner, to drain and destroy the link without waiting for that
 */
struct rdg_link {
	const struct rdg_link_ops *ops;
	struct rdg_key route;
	const struct rdg_link_events *events;
	struct rdg_attempt *owner;
	struct rdg_path *path;
	spinlock_t *lock; /* taken with bottom halves off */
	struct rdg_net *rn;
	const struct in6_addr *source;
	const struct in6_addr *destination;
	struct rdg_link_status status;
	struct rdg_link_place place;
	u64 shared_until;
	u32 posted;
	u32 posted_min;
	u32 reposted;
	u32 in_flight;
	u32 window;
	u32 nr_batching;
	u32 largest_in_flight;
	u32 largest_completed;
	u32 flushes;
	u32 keys;
	u32 resend_ms;
	u16 path_mtu;
	bool busy;
	bool light;
	bool needs_nudge;
	bool backs_off;
	bool starved;
	bool paused;
	bool drained;
	struct delayed_work reap_work;
};

/**
 * struct rdg_link_user - who is told about the network; all of these may sleep
 * @request: see rdg_link_offer()
 * @network_changed: links should be polled. If @hopeful, something has come back
 *	or appeared, and dials that were failing are worth repeating at once.
 * @has_backlog: whether any datagram of a namespace is unresolved
 */
struct rdg_link_user {
	bool (*request)(struct rdg_link *link, struct rdg_hello *refusal);
	void (*network_changed)(bool hopeful);
	bool (*has_backlog)(struct net *net);
};

/* Set before any kind of link is initialised. */
extern const struct rdg_link_user *rdg_link_user;

/* The coarse clock of proto/, which is never 0. */
static inline u64 rdg_now_ms(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}

static inline bool rdg_link_has_failed(const struct rdg_link *link)
{
	return link->status.fault.cause != RDG_CAUSE_NONE;
}

/* Whether it began here, and not as a peer's request. */
static inline bool rdg_link_is_dialled(const struct rdg_link *link)
{
	return link->status.role != RDG_ROLE_ACCEPTOR;
}

/* link.c */
void rdg_link_fail_locked(struct rdg_link *link, enum rdg_cause cause, u32 detail,
			  u32 extra);
void rdg_link_fail(struct rdg_link *link, enum rdg_cause cause, u32 detail, u32 extra);
void rdg_link_reach(struct rdg_link *link, bool *milestone);
bool rdg_link_offer(struct rdg_link *link, struct rdg_hello *refusal);

/* kinds.c */
struct rdg_link *rdg_link_create(const struct rdg_key *route, enum rdg_transport transport);
bool rdg_links_can_leave(struct net *net);
void rdg_links_hold(struct net *net);
void rdg_links_release(struct net *net);

#endif /* _RDG_LINK_H */
