// SPDX-License-Identifier: GPL-2.0
/*
 * Finding, making, limiting and freeing connections.
 *
 * A connection that has gone idle stays, with its marks and history, until its
 * place is needed. To its peer, idleness therefore does not look like a restart.
 */
#include <linux/rhashtable.h>

#include "internal.h"

struct workqueue_struct *rdg_slow_wq;
struct workqueue_struct *rdg_prompt_wq;

static struct rhashtable rdg_conns;
static LIST_HEAD(rdg_conn_list);
static unsigned int rdg_nr_conns;
static LIST_HEAD(rdg_doomed);
/* Guards changes to the four above. No connection's work takes it. */
static DEFINE_MUTEX(rdg_conns_lock);
static atomic_t rdg_nr_incoming;

/* Connections that are not active, longest idle first. No peer remembers a stranger. */
static LIST_HEAD(rdg_idle_strangers);
static LIST_HEAD(rdg_idle_known);
/* Guards both. Nests inside a connection's lock. */
static DEFINE_SPINLOCK(rdg_idle_lock);

/* How long a user stays charged for a connection that only others use. */
#define RDG_BILLING_PERIOD HZ

static const struct rhashtable_params rdg_conn_params = {
	.head_offset = offsetof(struct rdg_conn, node),
	.key_offset = offsetof(struct rdg_conn, key),
	.key_len = sizeof(struct rdg_key),
	.automatic_shrinking = true,
};

static struct rdg_conn *rdg_conn_alloc(const struct rdg_key *key)
{
	struct rdg_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return NULL;
	conn->key = *key;
	conn->rn = rdg_net(key->net);
	conn->host.ops = &rdg_conn_host_ops;
	conn->attempt = get_random_u32();
	conn->since = get_jiffies_64();
	spin_lock_init(&conn->lock);
	rdg_engine_init(&conn->engine, &conn->host);
	INIT_LIST_HEAD(&conn->requests);
	spin_lock_init(&conn->granted_lock);
	INIT_LIST_HEAD(&conn->idle);
	INIT_LIST_HEAD(&conn->watches);
	INIT_LIST_HEAD(&conn->untold);
	INIT_LIST_HEAD(&conn->granted);
	INIT_LIST_HEAD(&conn->orphans);
	INIT_WORK(&conn->work, rdg_conn_work);
	INIT_WORK(&conn->io_work, rdg_conn_io_work);
	INIT_DELAYED_WORK(&conn->tick, rdg_conn_tick);
	timer_setup(&conn->ack_timer, rdg_conn_ack_timer, 0);
	rdg_key_name(conn->name, key);
	return conn;
}

/* It is dead and unlisted, so its worker brings it to rest and nothing wakes it. */
static void rdg_conn_free(struct rdg_conn *conn)
{
	flush_work(&conn->work);
	cancel_work_sync(&conn->work);
	cancel_delayed_work_sync(&conn->tick);
	timer_delete_sync(&conn->ack_timer);
	cancel_work_sync(&conn->io_work);

	spin_lock_bh(&conn->lock);
	rdg_engine_abandon(&conn->engine);
	rdg_conn_settle(conn);
	rdg_engine_destroy(&conn->engine);
	spin_unlock_bh(&conn->lock);
	kfree_rcu(conn, rcu);
}

/* Not under the mutex: rdma_cm's handlers take that, and workers wait for them. */
static void rdg_conns_reap(struct work_struct *work)
{
	struct rdg_conn *conn, *next;
	LIST_HEAD(doomed);

	mutex_lock(&rdg_conns_lock);
	list_splice_init(&rdg_doomed, &doomed);
	mutex_unlock(&rdg_conns_lock);

	list_for_each_entry_safe(conn, next, &doomed, list) {
		rdg_conn_free(conn);
		cond_resched();
	}
}

static DECLARE_WORK(rdg_reaper, rdg_conns_reap);

/* Puts a connection where its state says, among those that can be evicted or not. */
static void rdg_conn_file(struct rdg_conn *conn)
{
	bool known = conn->session.id && !conn->history.local;

	lockdep_assert_held(&conn->lock);
	spin_lock(&rdg_idle_lock);
	list_del_init(&conn->idle);
	if (!conn->active && !conn->dead)
		list_add_tail(&conn->idle, known ? &rdg_idle_known : &rdg_idle_strangers);
	spin_unlock(&rdg_idle_lock);
}

/* Takes a connection out of the table, if it is not active or else @by_force. */
static void rdg_conn_remove(struct rdg_conn *conn, bool by_force)
{
	lockdep_assert_held(&rdg_conns_lock);
	spin_lock_bh(&conn->lock);
	conn->dead = by_force || !conn->active;
	if (conn->dead) {
		rdg_conn_file(conn);
		rdg_conn_kick(conn);
	}
	spin_unlock_bh(&conn->lock);
	if (!conn->dead)
		return;

	rhashtable_remove_fast(&rdg_conns, &conn->node, rdg_conn_params);
	list_move_tail(&conn->list, &rdg_doomed);
	rdg_nr_conns--;
	queue_work(rdg_prompt_wq, &rdg_reaper);
}

/* The connection that would be missed least, or NULL. It may wake at any moment. */
static struct rdg_conn *rdg_conns_first_idle(void)
{
	struct rdg_conn *conn;

	lockdep_assert_held(&rdg_conns_lock);
	spin_lock_bh(&rdg_idle_lock);
	conn = list_first_entry_or_null(&rdg_idle_strangers, struct rdg_conn, idle) ?:
	       list_first_entry_or_null(&rdg_idle_known, struct rdg_conn, idle);
	spin_unlock_bh(&rdg_idle_lock);
	return conn;
}

static int rdg_conn_create(const struct rdg_key *key)
{
	struct rdg_conn *conn;

	lockdep_assert_held(&rdg_conns_lock);
	if (rhashtable_lookup_fast(&rdg_conns, key, rdg_conn_params))
		return 0;
	while (rdg_nr_conns >= rdg_sysctl(max_connections)) {
		conn = rdg_conns_first_idle();
		if (!conn)
			return -ENOSPC;
		rdg_conn_remove(conn, false);
		cond_resched();
	}

	conn = rdg_conn_alloc(key);
	if (!conn)
		return -ENOMEM;
	if (rhashtable_insert_fast(&rdg_conns, &conn->node, rdg_conn_params)) {
		kfree(conn);
		return -ENOMEM;
	}
	list_add_tail(&conn->list, &rdg_conn_list);
	rdg_nr_conns++;

	spin_lock_bh(&conn->lock);
	rdg_conn_file(conn);
	spin_unlock_bh(&conn->lock);
	return 0;
}

/* A task can be preempted when it unlocks, so each hold has an allowance of its own. */
static int rdg_conn_call(struct rdg_conn *conn, rdg_conn_fn fn, void *arg)
{
	int err = -ENOENT;
	u32 effort;

	spin_lock_bh(&conn->lock);
	effort = conn->host.effort;
	conn->host.effort = 0;
	if (!conn->dead)
		err = fn(conn, arg);
	conn->host.effort = effort;
	spin_unlock_bh(&conn->lock);
	return err;
}

/* Returns what @fn does, or -ENOENT. */
int rdg_conn_with(const struct rdg_key *key, rdg_conn_fn fn, void *arg)
{
	struct rdg_conn *conn;
	int err = -ENOENT;

	rcu_read_lock();
	conn = rhashtable_lookup(&rdg_conns, key, rdg_conn_params);
	if (conn)
		err = rdg_conn_call(conn, fn, arg);
	rcu_read_unlock();
	return err;
}

/* Calls @fn until it returns anything but -EAGAIN. May sleep. */
void rdg_conn_in_steps(const struct rdg_key *key, rdg_conn_fn fn, void *arg)
{
	while (rdg_conn_with(key, fn, arg) == -EAGAIN)
		cond_resched();
}

/* Like rdg_conn_with(), but makes the connection for @user if need be. May sleep. */
int rdg_conn_with_new(const struct rdg_key *key, struct rdg_user *user, rdg_conn_fn fn,
		      void *arg)
{
	int err = rdg_conn_with(key, fn, arg);

	if (likely(err != -ENOENT))
		return err;
	if (!rdg_user_may_connect(user))
		return -EDQUOT;

	mutex_lock(&rdg_conns_lock);
	err = rdg_conn_create(key) ?: rdg_conn_with(key, fn, arg);
	mutex_unlock(&rdg_conns_lock);
	return err;
}

/* Charges it to whoever wakes it. The caller must go on to kick it. */
int rdg_conn_activate(struct rdg_conn *conn, struct rdg_user *user, bool incoming)
{
	lockdep_assert_held(&conn->lock);
	if (conn->active)
		return 0;

	if (!incoming) {
		if (!rdg_user_add_connection(user, false))
			return -EDQUOT;
	} else if (atomic_inc_return(&rdg_nr_incoming) > rdg_sysctl(max_incoming)) {
		atomic_dec(&rdg_nr_incoming);
		return -ENOSPC;
	}
	conn->user = user;
	conn->incoming = incoming;
	conn->active = true;
	conn->down_since = jiffies;
	conn->billed_at = jiffies;
	conn->unreachable = false;
	rdg_conn_file(conn);
	return 0;
}

/* @user has a use for an active connection, and pays for it if its payer has none. */
void rdg_conn_bill(struct rdg_conn *conn, struct rdg_user *user)
{
	lockdep_assert_held(&conn->lock);
	if (unlikely(user != conn->user)) {
		if (conn->incoming || time_before(jiffies, conn->billed_at + RDG_BILLING_PERIOD))
			return;
		rdg_user_add_connection(user, true);
		rdg_user_remove_connection(conn->user);
		conn->user = user;
	}
	conn->billed_at = jiffies;
}

void rdg_conn_deactivate(struct rdg_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (!conn->active)
		return;

	if (conn->incoming)
		atomic_dec(&rdg_nr_incoming);
	rdg_user_remove_connection(conn->user);
	conn->user = NULL;
	conn->active = false;
	rdg_conn_file(conn);
}

/* Calls @fn for each connection of @net, or with NULL of the host, until one fails. */
int rdg_conns_walk(struct net *net, rdg_conn_fn fn, void *arg)
{
	struct rdg_conn *conn;
	int err = 0;

	mutex_lock(&rdg_conns_lock);
	list_for_each_entry(conn, &rdg_conn_list, list) {
		if (net && !net_eq(conn->key.net, net))
			continue;
		do {
			err = rdg_conn_call(conn, fn, arg);
			cond_resched();
		} while (err == -EAGAIN);
		if (err)
			break;
	}
	mutex_unlock(&rdg_conns_lock);
	return err;
}

/* The namespace has no socket or listener left. Links drain side by side. */
void rdg_conns_destroy(struct net *net)
{
	struct rdg_conn *conn, *next;

	mutex_lock(&rdg_conns_lock);
	list_for_each_entry_safe(conn, next, &rdg_conn_list, list) {
		if (net_eq(conn->key.net, net))
			rdg_conn_remove(conn, true);
		cond_resched();
	}
	mutex_unlock(&rdg_conns_lock);
	flush_work(&rdg_reaper);
}

int rdg_conns_init(void)
{
	rdg_slow_wq = alloc_workqueue("rdg_conn", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (!rdg_slow_wq)
		return -ENOMEM;
	rdg_prompt_wq = alloc_workqueue("rdg_io", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!rdg_prompt_wq)
		goto destroy_slow;
	if (rhashtable_init(&rdg_conns, &rdg_conn_params))
		goto destroy_prompt;
	return 0;

destroy_prompt:
	destroy_workqueue(rdg_prompt_wq);
destroy_slow:
	destroy_workqueue(rdg_slow_wq);
	return -ENOMEM;
}

void rdg_conns_exit(void)
{
	rhashtable_destroy(&rdg_conns);
	destroy_workqueue(rdg_prompt_wq);
	destroy_workqueue(rdg_slow_wq);
}
