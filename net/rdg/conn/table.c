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
	INIT_LIST_HEAD(&conn->watches);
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
	cancel_work_sync(&conn->io_work);
	timer_delete_sync(&conn->ack_timer);

	spin_lock_bh(&conn->lock);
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

	list_for_each_entry_safe(conn, next, &doomed, list)
		rdg_conn_free(conn);
}

static DECLARE_WORK(rdg_reaper, rdg_conns_reap);

static void rdg_conn_unlist(struct rdg_conn *conn)
{
	lockdep_assert_held(&rdg_conns_lock);
	rhashtable_remove_fast(&rdg_conns, &conn->node, rdg_conn_params);
	list_move_tail(&conn->list, &rdg_doomed);
	rdg_nr_conns--;
	queue_work(rdg_prompt_wq, &rdg_reaper);
}

/* Takes the oldest idle one; with @strangers, only one that no peer remembers. */
static bool rdg_conns_evict(bool strangers)
{
	struct rdg_conn *conn;

	list_for_each_entry(conn, &rdg_conn_list, list) {
		spin_lock_bh(&conn->lock);
		conn->dead = !conn->active &&
			     (!strangers || !conn->session.id || conn->history.local);
		spin_unlock_bh(&conn->lock);
		if (conn->dead) {
			rdg_conn_unlist(conn);
			return true;
		}
	}
	return false;
}

static int rdg_conn_create(const struct rdg_key *key)
{
	struct rdg_conn *conn;

	lockdep_assert_held(&rdg_conns_lock);
	if (rhashtable_lookup_fast(&rdg_conns, key, rdg_conn_params))
		return 0;
	while (rdg_nr_conns >= rdg_sysctl(max_connections))
		if (!rdg_conns_evict(true) && !rdg_conns_evict(false))
			return -ENOSPC;

	conn = rdg_conn_alloc(key);
	if (!conn)
		return -ENOMEM;
	if (rhashtable_insert_fast(&rdg_conns, &conn->node, rdg_conn_params)) {
		kfree(conn);
		return -ENOMEM;
	}
	list_add_tail(&conn->list, &rdg_conn_list);
	rdg_nr_conns++;
	return 0;
}

/* Returns what @fn does, or -ENOENT. */
int rdg_conn_with(const struct rdg_key *key, rdg_conn_fn fn, void *arg)
{
	struct rdg_conn *conn;
	int err = -ENOENT;

	rcu_read_lock();
	conn = rhashtable_lookup(&rdg_conns, key, rdg_conn_params);
	if (conn) {
		spin_lock_bh(&conn->lock);
		if (!conn->dead)
			err = fn(conn, arg);
		spin_unlock_bh(&conn->lock);
	}
	rcu_read_unlock();
	return err;
}

/* The same, but makes the connection for @user if need be. May sleep. */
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
		if (!rdg_user_add_connection(user))
			return -EDQUOT;
	} else if (atomic_inc_return(&rdg_nr_incoming) > rdg_sysctl(max_incoming)) {
		atomic_dec(&rdg_nr_incoming);
		return -ENOSPC;
	}
	conn->user = user;
	conn->incoming = incoming;
	conn->active = true;
	conn->down_since = jiffies;
	conn->unreachable = false;
	return 0;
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
}

/* Calls @fn, under its lock, for each connection of @net, until one fails. */
int rdg_conns_walk(struct net *net, rdg_conn_fn fn, void *arg)
{
	struct rdg_conn *conn;
	int err = 0;

	mutex_lock(&rdg_conns_lock);
	list_for_each_entry(conn, &rdg_conn_list, list) {
		if (!net_eq(conn->key.net, net))
			continue;
		spin_lock_bh(&conn->lock);
		err = fn(conn, arg);
		spin_unlock_bh(&conn->lock);
		if (err)
			break;
		cond_resched();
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
		if (!net_eq(conn->key.net, net))
			continue;
		spin_lock_bh(&conn->lock);
		conn->dead = true;
		rdg_conn_kick(conn);
		spin_unlock_bh(&conn->lock);
		rdg_conn_unlist(conn);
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
