// SPDX-License-Identifier: GPL-2.0
/* Sockets that want to hear about a peer. A watched connection stays active. */
#include "internal.h"

/* Waking a socket costs as much as several datagrams. */
#define RDG_TELL_EFFORT 4

/* The incarnation that an event is about, if it is raised now. */
static struct rdg_instance rdg_conn_instance(const struct rdg_conn *conn, enum rdg_report_kind kind)
{
	return (struct rdg_instance){
		.latest = conn->peering.session.peer_instance,
		.former = kind == RDG_REPORT_PEER_RESTARTED ? conn->history.former_instance : 0,
	};
}

/*
 * Makes a sending socket a watcher, if it wants peer events and is not one yet.
 * @peer is that socket's record of this connection's peer.
 */
void rdg_conn_watch(struct rdg_conn *conn, struct rdg_peer *peer)
{
	struct rdg_outbox *box = peer->box;

	lockdep_assert_held(&conn->lock);
	if (!READ_ONCE(box->peer_events) || peer->watched)
		return;

	spin_lock(&box->lock);
	if (box->peer_events) {
		peer->watched = conn;
		list_add(&peer->in_box, &box->watches);
		list_add(&peer->in_conn, &conn->watchers.told);
	}
	spin_unlock(&box->lock);

	if (peer->watched && conn->watchers.unreachable)
		rdg_report_peer(box, &conn->key.peer, RDG_REPORT_PEER_UNREACHABLE,
				rdg_conn_instance(conn, RDG_REPORT_PEER_UNREACHABLE));
}

/* Ends a watch that the caller has taken off its outbox's list. This may free @peer. */
static void rdg_peer_unwatch(struct rdg_peer *peer)
{
	struct rdg_conn *conn = peer->watched;
	struct rdg_outbox *box = peer->box;

	spin_lock_bh(&conn->lock);
	list_del(&peer->in_conn);
	spin_lock(&box->lock);
	peer->watched = NULL;
	rdg_peer_tidy(peer);
	spin_unlock(&box->lock);
	spin_unlock_bh(&conn->lock);
}

/**
 * rdg_conn_unwatch() - end a socket's watch of one host, if it has one
 * @box: the socket's outbox
 * @addr: the host's address
 *
 * Context: Process context, under the socket lock, so that nobody else ends the watch.
 * Takes the connection's lock, and the outbox's.
 */
void rdg_conn_unwatch(struct rdg_outbox *box, const struct in6_addr *addr)
{
	struct rdg_peer *peer;
	bool watched;

	spin_lock_bh(&box->lock);
	peer = rdg_peer_find(box, addr);
	watched = peer && peer->watched;
	if (watched)
		list_del(&peer->in_box);
	spin_unlock_bh(&box->lock);
	if (watched)
		rdg_peer_unwatch(peer);
}

/**
 * rdg_conn_unwatch_all() - turn a socket's peer events off, and end its watches
 * @box: the socket's outbox
 *
 * Context: Process context, under the socket lock or while the socket closes. Takes
 * the lock of each watched connection, and the outbox's.
 */
void rdg_conn_unwatch_all(struct rdg_outbox *box)
{
	struct rdg_peer *peer, *next;
	LIST_HEAD(watches);

	spin_lock_bh(&box->lock);
	WRITE_ONCE(box->peer_events, false);
	list_splice_init(&box->watches, &watches);
	spin_unlock_bh(&box->lock);

	list_for_each_entry_safe(peer, next, &watches, in_box) {
		rdg_peer_unwatch(peer);
		cond_resched();
	}
}

/*
 * Raises an event, which rdg_conn_tell_one() then takes to each watcher. The last
 * event must have reached them all, as it has after rdg_conn_settle().
 */
void rdg_conn_tell(struct rdg_conn *conn, enum rdg_report_kind kind)
{
	lockdep_assert_held(&conn->lock);
	conn->watchers.event = kind;
	conn->watchers.instance = rdg_conn_instance(conn, kind);
	list_splice_init(&conn->watchers.told, &conn->watchers.untold);
}

/* Reports the current event to one more watcher. Returns false if all have had it. */
bool rdg_conn_tell_one(struct rdg_conn *conn)
{
	struct rdg_peer *peer =
		list_first_entry_or_null(&conn->watchers.untold, struct rdg_peer, in_conn);

	lockdep_assert_held(&conn->lock);
	if (!peer)
		return false;
	list_move_tail(&peer->in_conn, &conn->watchers.told);
	rdg_report_peer(peer->box, &conn->key.peer, conn->watchers.event, conn->watchers.instance);
	conn->owner.effort += RDG_TELL_EFFORT;
	return true;
}
