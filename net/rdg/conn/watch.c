// SPDX-License-Identifier: GPL-2.0
/* Sockets that want to hear about a peer. A watched connection stays active. */
#include "internal.h"

/* Each link is guarded by the lock of what it leads to. */
struct rdg_watch {
	struct list_head in_conn;
	struct list_head in_box;
	struct rdg_conn *conn;
	struct rdg_outbox *box;
};

int rdg_conn_watch(struct rdg_conn *conn, struct rdg_outbox *box)
{
	struct rdg_watch *watch;
	bool wanted;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(watch, &conn->watches, in_conn) {
		if (watch->box == box) {
			/* Busy sockets are found first. */
			list_move(&watch->in_conn, &conn->watches);
			return 0;
		}
	}

	watch = kmalloc(sizeof(*watch), GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN);
	if (!watch)
		return -ENOMEM;
	watch->conn = conn;
	watch->box = box;

	spin_lock(&box->lock);
	wanted = box->peer_events;
	if (wanted) {
		list_add(&watch->in_box, &box->watches);
		list_add(&watch->in_conn, &conn->watches);
	}
	spin_unlock(&box->lock);

	if (!wanted)
		kfree(watch);
	else if (conn->unreachable)
		rdg_report_peer(box, &conn->key.peer, RDG_REPORT_PEER_UNREACHABLE);
	return 0;
}

/* Turns the socket's events off. Called under its socket lock, or on close. */
void rdg_conn_unwatch_all(struct rdg_outbox *box)
{
	struct rdg_watch *watch, *next;
	LIST_HEAD(watches);

	spin_lock_bh(&box->lock);
	WRITE_ONCE(box->peer_events, false);
	list_splice_init(&box->watches, &watches);
	spin_unlock_bh(&box->lock);

	list_for_each_entry_safe(watch, next, &watches, in_box) {
		spin_lock_bh(&watch->conn->lock);
		list_del(&watch->in_conn);
		spin_unlock_bh(&watch->conn->lock);
		kfree(watch);
	}
}

void rdg_conn_tell(struct rdg_conn *conn, enum rdg_report_kind kind)
{
	struct rdg_watch *watch;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(watch, &conn->watches, in_conn)
		rdg_report_peer(watch->box, &conn->key.peer, kind);
}
