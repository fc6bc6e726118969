// SPDX-License-Identifier: GPL-2.0
/*
 * Destroying links that have been drained. One may have to linger for minutes, as when
 * its driver cannot cancel a dial, and meanwhile the connection must be free to make
 * another. There can be hundreds, so they are polled, and none holds a worker.
 */
#include <linux/wait_bit.h>

#include "internal.h"

#define RDG_REAP_POLL (HZ / 4)

static bool rdg_link_lingers(const struct rdg_link *link)
{
	return link->ops->lingers && link->ops->lingers(link);
}

static void rdg_link_reap(struct work_struct *work)
{
	struct rdg_link *link = container_of(work, struct rdg_link, reap_work.work);
	struct rdg_attempt *attempt = link->owner;
	struct rdg_conn *conn = attempt->conn;

	if (rdg_link_lingers(link)) {
		queue_delayed_work(rdg_slow_wq, &link->reap_work, RDG_REAP_POLL);
		return;
	}
	link->ops->destroy(link);

	spin_lock_bh(&conn->lock);
	WRITE_ONCE(attempt->lingering, attempt->lingering - 1);
	rdg_conn_kick(conn);
	/* Orders the store before the look for waiters. */
	smp_mb();
	wake_up_var(&attempt->lingering);
	spin_unlock_bh(&conn->lock);
}

/* Takes the attempt's drained link away, and destroys it. This may drop the lock. */
void rdg_attempt_discard_link(struct rdg_attempt *attempt) __must_hold(&attempt->conn->lock)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link = attempt->link;

	lockdep_assert_held(&conn->lock);
	attempt->link = NULL;
	if (rdg_link_lingers(link)) {
		WRITE_ONCE(attempt->lingering, attempt->lingering + 1);
		INIT_DELAYED_WORK(&link->reap_work, rdg_link_reap);
		queue_delayed_work(rdg_slow_wq, &link->reap_work, RDG_REAP_POLL);
		return;
	}
	spin_unlock_bh(&conn->lock);
	link->ops->destroy(link);
	spin_lock_bh(&conn->lock);
}

/* Waits, without the lock, until a dead connection's links are gone and its worker has seen it. */
void rdg_conn_await_links(struct rdg_conn *conn)
{
	flush_work(&conn->work);
	while (READ_ONCE(conn->attempt.lingering))
		wait_var_event_timeout(&conn->attempt.lingering,
				       !READ_ONCE(conn->attempt.lingering), HZ);
	/* The last of them may not have kicked the worker yet, but then it holds the lock. */
	spin_lock_bh(&conn->lock);
	spin_unlock_bh(&conn->lock);
	flush_work(&conn->work);
}
