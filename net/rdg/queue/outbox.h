/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_OUTBOX_H
#define _RDG_OUTBOX_H

#include <linux/seqlock.h>

#include "pollout.h"
#include "quota.h"
#include "report.h"

struct rdg_conn;

/**
 * struct rdg_peer - a host that a socket sends to
 * @node: in &rdg_outbox.peers
 * @box: the socket's outbox
 * @addr: the host's address
 * @share: its share of the send buffer
 * @nr_dests: the destinations that refer to it
 * @watched: the connection to it, while the socket wants its events. Changing
 *	this takes both the connection's lock and the outbox's.
 * @in_box: in &rdg_outbox.watches while it is @watched
 * @in_conn: among that connection's watches, whose lock guards this
 *
 * It lives while it has destinations or is watched.
 */
struct rdg_peer {
	struct rb_node node;
	struct rdg_outbox *box;
	struct in6_addr addr;
	struct rdg_host_share share;
	u32 nr_dests;
	struct rdg_conn *watched;
	struct list_head in_box;
	struct list_head in_conn;
};

/**
 * struct rdg_dest - an address and port that a socket sends to
 * @node: in &rdg_outbox.dests
 * @box: the socket's outbox
 * @dgrams: its unresolved datagrams, until they are orphans; guarded by their
 *	connection's lock
 * @cancelled: the datagrams that a cancellation in progress has yet to resolve;
 *	guarded like @dgrams
 * @notice: the unread report that its next outcome may merge into
 * @to: the destination
 * @unurged: the cost sent since a datagram last asked for a prompt ack
 * @next_index: the &rdg_tx_dgram.index of its next datagram
 * @share: its share of the send buffer
 *
 * It is freed once it holds no room in the send buffer, has no @notice, and is not
 * the outbox's &rdg_outbox.recent.
 */
struct rdg_dest {
	struct rb_node node;
	struct rdg_outbox *box;
	struct list_head dgrams;
	struct list_head cancelled;
	struct rdg_notice *notice;
	struct rdg_endpoint to;
	u32 unurged;
	u32 next_index;
	struct rdg_port_share share;
};

/**
 * struct rdg_outbox - the sending side of a socket
 * @lock: guards all here, and the destinations and notices
 * @sk: the socket, or NULL once it has closed. The outbox then lives until its
 *	last datagram is resolved and its last buffer released, and keeps
 *	neither namespace nor module.
 * @rn: where to count
 * @account: pays for datagrams, destinations and notices
 * @sndbuf: who holds how much of the buffer
 * @pollout: whether it is writable
 * @reports: its error queue
 * @completions: the memory that its datagrams have pinned
 * @cache: resolved datagrams, so that a busy socket need not allocate
 * @peers: by address
 * @dests: by address and port
 * @recent: the destination of the latest send
 * @watches: the peers that it wants events about
 * @count: unresolved datagrams
 * @bytes: their payload
 * @next_number: the &rdg_tx_dgram.number of the next datagram
 * @peer: the default destination, if @connected
 * @peer_changes: lets a send read those two without the lock
 * @deadline_ms: %RDG_DEADLINE
 * @connected: @peer is set
 * @confirm: %RDG_CONFIRM
 * @peer_events: %RDG_PEER_EVENTS
 */
struct rdg_outbox {
	spinlock_t lock; /* nests inside a connection's */
	struct sock *sk;
	struct rdg_net *rn;
	struct rdg_account account;
	struct rdg_sndbuf sndbuf;
	struct rdg_pollout pollout;
	struct rdg_reports reports;
	struct rdg_completions completions;
	struct rdg_tx_cache cache;
	struct rb_root peers;
	struct rb_root dests;
	struct rdg_dest *recent;
	struct list_head watches;
	u64 count;
	u64 bytes;
	u64 next_number;
	struct rdg_endpoint peer;
	seqcount_spinlock_t peer_changes;
	u32 deadline_ms;
	bool connected;
	bool confirm;
	bool peer_events;
};

static inline struct rdg_peer *rdg_dest_peer(const struct rdg_dest *dest)
{
	return container_of(dest->share.host, struct rdg_peer, share);
}

/* dest.c */
struct rdg_peer *rdg_peer_find(struct rdg_outbox *box, const struct in6_addr *addr);
void rdg_peer_tidy(struct rdg_peer *peer);
struct rdg_dest *rdg_dest_find(struct rdg_outbox *box, const struct rdg_endpoint *to);
struct rdg_dest *rdg_dest_create(struct rdg_outbox *box, const struct rdg_endpoint *to);
u32 rdg_orphan_charge(const struct rdg_tx_dgram *dgram);
void rdg_dest_tidy(struct rdg_dest *dest);
bool rdg_outbox_next_dest(struct rdg_outbox *box, struct rdg_endpoint *cursor);
struct rdg_dest *rdg_outbox_find_pending(struct rdg_outbox *box, const struct rdg_endpoint *to);

/* outbox.c */
struct rdg_outbox *rdg_outbox_create(struct sock *sk, struct rdg_user *user);
void rdg_outbox_unlock(struct rdg_outbox *box) __releases(&box->lock);
void rdg_outbox_close(struct rdg_outbox *box);
void rdg_outbox_connect(struct rdg_outbox *box, const struct rdg_endpoint *peer);
bool rdg_outbox_get_peer(struct rdg_outbox *box, struct rdg_endpoint *peer);
bool rdg_outbox_is_writable(struct rdg_outbox *box);
bool rdg_outbox_linger(struct rdg_outbox *box);
struct rdg_dest *rdg_outbox_reserve(struct rdg_outbox *box, const struct rdg_endpoint *to, u32 len,
				    struct rdg_tx_dgram **cached);
void rdg_dest_unreserve(struct rdg_dest *dest, u32 len);
void rdg_dest_accept(struct rdg_dest *dest, struct rdg_tx_dgram *dgram);
void rdg_dest_resolve(struct rdg_tx_dgram *const *dgrams, u32 count, enum rdg_verdict verdict);

#endif /* _RDG_OUTBOX_H */
