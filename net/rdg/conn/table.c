// SPDX-License-Identifier: GPL-2.0
/*
 * Finding, making and freeing connections.
 *
 * A connection that has gone idle stays, with its marks and history, until its
 * place is needed. To its peer, idleness therefore does not look like a restart.
 */
#include <linux/rhashtable.h>

#include "internal.h"

static struct rhashtable rdg_conns;
static LIST_HEAD(rdg_conn_list);
static unsigned int rdg_nr_conns;
static LIST_HEAD(rdg_doomed);
/* Guards changes to the four above. No connection's work takes it. */
static DEFINE_MUTEX(rdg_conns_lock);

static const struct rhashtable_params rdg_conn_params = {
	.head_offset = offsetof(struct rdg_conn, node),
	.key_offset = offsetof(struct rdg_conn, key),
	.key_len = sizeof(struct rdg_key),
	.automatic_shrinking = true,
};

static struct rdg_conn *rdg_conn_alloc(const struct rdg_key *key)
{
	struct rdg_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	struct rdg_path_name own;

	if (!conn)
		return NULL;
	conn->key = *key;
	conn->rn = rdg_net(key->net);
	conn->owner.ops = &rdg_conn_engine_ops;
	conn->peering.last_dial = get_random_u32();
	conn->peering.peer_is_lower = ipv6_addr_cmp(&key->peer, &key->local) < 0;
	conn->attempt.conn = conn;
	conn->attempt.since = get_jiffies_64();
	rdg_route_name(&own, key, RDG_TRANSPORT_RDMA);
	rdg_failover_init(&conn->paths.failover, &own);
	spin_lock_init(&conn->lock);
	rdg_engine_init(&conn->engine, &conn->owner);
	INIT_LIST_HEAD(&conn->peering.requests);
	spin_lock_init(&conn->granted_lock);
	INIT_LIST_HEAD(&conn->usage.node);
	INIT_LIST_HEAD(&conn->watchers.told);
	INIT_LIST_HEAD(&conn->watchers.untold);
	INIT_LIST_HEAD(&conn->granted);
	INIT_LIST_HEAD(&conn->orphans);
	INIT_WORK(&conn->work, rdg_conn_work);
	INIT_WORK(&conn->io_work, rdg_conn_io_work);
	INIT_DELAYED_WORK(&conn->clock.tick, rdg_conn_tick);
	timer_setup(&conn->attempt.ack_timer, rdg_attempt_ack_timer, 0);
	rdg_key_name(conn->name, key);
	return conn;
}

/*
 * The connection is dead and out of the table, so its worker ends any link, and
 * nothing can queue its work again afterwards.
 */
static void rdg_conn_free(struct rdg_conn *conn)
{
	rdg_conn_await_links(conn);
	cancel_work_sync(&conn->work);
	cancel_delayed_work_sync(&conn->clock.tick);
	timer_delete_sync(&conn->attempt.ack_timer);
	cancel_work_sync(&conn->io_work);

	spin_lock_bh(&conn->lock);
	rdg_engine_abandon(&conn->engine);
	rdg_conn_settle(conn);
	rdg_engine_destroy(&conn->engine);
	spin_unlock_bh(&conn->lock);
	kfree_rcu(conn, rcu);
}

/*
 * Frees the removed connections. That waits for their workers, which wait for
 * rdma_cm's handlers, which take the table's mutex. So it must be done without the
 * mutex.
 */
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

/* Takes a connection out of the table. An active one stays, unless @by_force is set. */
static void rdg_conn_remove(struct rdg_conn *conn, bool by_force)
{
	lockdep_assert_held(&rdg_conns_lock);
	spin_lock_bh(&conn->lock);
	conn->dead = by_force || !conn->usage.active;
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

/*
 * Calls @fn under the connection's lock. The calling task can be preempted after it
 * unlocks, so @fn gets a fresh allowance of effort and does not use up that of the
 * softirq.
 */
static int rdg_conn_call(struct rdg_conn *conn, rdg_conn_fn fn, void *arg)
{
	int err = -ENOENT;
	u32 effort;

	spin_lock_bh(&conn->lock);
	effort = conn->owner.effort;
	conn->owner.effort = 0;
	if (!conn->dead)
		err = fn(conn, arg);
	conn->owner.effort = effort;
	spin_unlock_bh(&conn->lock);
	return err;
}

/* Calls @fn for the connection with @key. Returns its result, or -ENOENT if there is none. */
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
int rdg_conn_with_new(const struct rdg_key *key, struct rdg_user *user, rdg_conn_fn fn, void *arg)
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

/**
 * rdg_conns_walk() - call a function for each connection
 * @net: the namespace, or NULL for all of them
 * @fn: called with the connection's lock held
 * @arg: passed to @fn
 *
 * If @fn returns -EAGAIN, the walk drops the connection's lock, takes a break and
 * calls it again for the same connection. Any other error ends the walk.
 *
 * Context: Process context. Takes the table's mutex, and connections' locks.
 * Return: 0, or the error from @fn.
 */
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

/**
 * rdg_conns_destroy() - free all of a namespace's connections
 * @net: a namespace that has no socket or listener left
 *
 * Their links drain in parallel, and their orphans are dropped. The connections are
 * gone when this returns.
 *
 * Context: Process context. Takes the table's mutex, and connections' locks.
 */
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

/**
 * rdg_conns_init() - create the table of connections, and their workqueues
 *
 * Context: Process context. May sleep.
 * Return: 0 or -ENOMEM.
 */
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

/**
 * rdg_conns_exit() - undo rdg_conns_init()
 *
 * Context: Process context, after rdg_conns_destroy() for every namespace.
 */
void rdg_conns_exit(void)
{
	rhashtable_destroy(&rdg_conns);
	destroy_workqueue(rdg_prompt_wq);
	destroy_workqueue(rdg_slow_wq);
}
