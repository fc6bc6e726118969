// SPDX-License-Identifier: GPL-2.0
/* Which user is charged for an active connection, and which idle one to evict first. */
#include "internal.h"

/* How long a user stays charged for a connection that only others use. */
#define RDG_BILLING_PERIOD HZ

static atomic_t rdg_nr_incoming;

/*
 * Connections that are not active, longest idle first. A stranger has never had a
 * session with another host, so evicting it loses nothing that a peer relies on.
 */
static LIST_HEAD(rdg_idle_strangers);
static LIST_HEAD(rdg_idle_known);
/* Guards both. Nests inside a connection's lock. */
static DEFINE_SPINLOCK(rdg_idle_lock);

/* Puts a connection on the idle list that suits it, or on none if it is active or dead. */
void rdg_conn_file(struct rdg_conn *conn)
{
	const struct rdg_session *session = &conn->peering.session;
	bool known = session->id && session->peer_instance != rdg_instance;

	lockdep_assert_held(&conn->lock);
	spin_lock(&rdg_idle_lock);
	list_del_init(&conn->usage.node);
	if (!conn->usage.active && !conn->dead)
		list_add_tail(&conn->usage.node, known ? &rdg_idle_known : &rdg_idle_strangers);
	spin_unlock(&rdg_idle_lock);
}

/*
 * Returns the best connection to evict, or NULL. The caller holds the
 * table's mutex, which keeps it from being freed but not from becoming active.
 */
struct rdg_conn *rdg_conns_first_idle(void)
{
	struct rdg_conn *conn;

	spin_lock_bh(&rdg_idle_lock);
	conn = list_first_entry_or_null(&rdg_idle_strangers, struct rdg_conn, usage.node) ?:
	       list_first_entry_or_null(&rdg_idle_known, struct rdg_conn, usage.node);
	spin_unlock_bh(&rdg_idle_lock);
	return conn;
}

/* Any user can make namespaces that dial each other, so those get only the first half. */
static int rdg_max_incoming(const struct net *net)
{
	return rdg_sysctl(max_incoming) / (net->user_ns == &init_user_ns ? 1 : 2);
}

static int rdg_conn_charge(struct rdg_conn *conn, struct rdg_user *user, bool incoming)
{
	if (!incoming) {
		if (!rdg_user_add_connection(user, false))
			return -EDQUOT;
	} else if (atomic_inc_return(&rdg_nr_incoming) > rdg_max_incoming(conn->key.net)) {
		atomic_dec(&rdg_nr_incoming);
		return -ENOSPC;
	}
	conn->usage.user = user;
	conn->usage.incoming = incoming;
	conn->usage.active = true;
	conn->usage.billed_at = jiffies;
	rdg_conn_file(conn);
	return 0;
}

/*
 * Makes a connection active, and counts it against @user's limit or, if @incoming,
 * against the host's. The caller must then kick the worker, which deactivates it
 * when it is idle.
 */
int rdg_conn_activate(struct rdg_conn *conn, struct rdg_user *user, bool incoming)
{
	int err;

	lockdep_assert_held(&conn->lock);
	err = conn->usage.active ? 0 : rdg_conn_charge(conn, user, incoming);
	/* An idle connection is in no outage, even while links that linger keep it active. */
	if (!err && conn->attempt.dial.state == RDG_STATE_IDLE) {
		conn->watchers.down_since = jiffies;
		conn->watchers.unreachable = false;
	}
	return err;
}

/*
 * Notes that @user is using an active connection. The charge for the connection
 * moves to @user if the present payer has not used it for RDG_BILLING_PERIOD.
 */
void rdg_conn_bill(struct rdg_conn *conn, struct rdg_user *user)
{
	lockdep_assert_held(&conn->lock);
	if (unlikely(user != conn->usage.user)) {
		if (conn->usage.incoming ||
		    time_before(jiffies, conn->usage.billed_at + RDG_BILLING_PERIOD))
			return;
		rdg_user_add_connection(user, true);
		rdg_user_remove_connection(conn->usage.user);
		conn->usage.user = user;
	}
	conn->usage.billed_at = jiffies;
}

void rdg_conn_deactivate(struct rdg_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (!conn->usage.active)
		return;

	if (conn->usage.incoming)
		atomic_dec(&rdg_nr_incoming);
	rdg_user_remove_connection(conn->usage.user);
	conn->usage.user = NULL;
	conn->usage.active = false;
	rdg_conn_file(conn);
}
