// SPDX-License-Identifier: GPL-2.0
/*
 * Draining and destroying links without waiting for that. One may have to linger for
 * minutes, as when its driver cannot cancel a dial, and meanwhile the connection must be
 * free to make another. There can be hundreds, so they are polled, and none holds a worker.
 */
#include <linux/wait_bit.h>

#include "internal.h"

#define RDG_REAP_POLL (HZ / 4)
/* How long a move to another path waits for a drain, which completes the link's history. */
#define RDG_DRAIN_WAIT_MS 20
/*
 * A link that was given up for another stays open this long. The peer then hears of the
 * new one first, and does not answer the end of the old one with a dial of its own.
 */
#define RDG_RETIRE_DELAY HZ

static bool rdg_link_lingers(const struct rdg_link *link)
{
	return link->ops->lingers && link->ops->lingers(link);
}

/* Returns false if the connection's worker still has the link, and so will requeue the work. */
static bool rdg_link_drain(struct rdg_link *link)
{
	struct rdg_conn *conn = link->owner->conn;
	bool discarded;

	link->ops->drain(link);
	spin_lock_bh(&conn->lock);
	WRITE_ONCE(link->drained, true);
	discarded = link != link->owner->link;
	/* Orders the store before the look for waiters. */
	smp_mb();
	wake_up_var(&link->drained);
	spin_unlock_bh(&conn->lock);
	return discarded;
}

static void rdg_link_reap_work(struct work_struct *work)
{
	struct rdg_link *link = container_of(work, struct rdg_link, reap_work.work);
	struct rdg_attempt *attempt = link->owner;
	struct rdg_conn *conn = attempt->conn;
	struct rdg_path *path = link->path;

	if (!link->drained && !rdg_link_drain(link))
		return;
	if (rdg_link_lingers(link)) {
		queue_delayed_work(rdg_slow_wq, &link->reap_work, RDG_REAP_POLL);
		return;
	}
	link->ops->destroy(link);

	spin_lock_bh(&conn->lock);
	path->lingering--;
	WRITE_ONCE(attempt->lingering, attempt->lingering - 1);
	rdg_conn_kick(conn);
	/* Orders the store before the look for waiters. */
	smp_mb();
	wake_up_var(&attempt->lingering);
	spin_unlock_bh(&conn->lock);
}

static void rdg_link_count_lingering(struct rdg_link *link)
{
	link->path->lingering++;
	WRITE_ONCE(link->owner->lingering, link->owner->lingering + 1);
}

static void rdg_link_queue_reap(struct rdg_link *link, unsigned long delay)
{
	INIT_DELAYED_WORK(&link->reap_work, rdg_link_reap_work);
	queue_delayed_work(rdg_slow_wq, &link->reap_work, delay);
}

/* Drains and destroys a failed probe in the background. */
void rdg_link_reap(struct rdg_link *link)
{
	lockdep_assert_held(link->lock);
	rdg_link_count_lingering(link);
	rdg_link_queue_reap(link, 0);
}

/*
 * Drains the attempt's failed link, and drops the lock for that. If there is another way
 * to go on, a device that is slow to drain must not hold that up, so the drain may not
 * be over when this returns. The exception is a link that can still reach a program's
 * memory: the next link will repeat its chunks, and nothing may land after those.
 * rdg_attempt_discard_link() must follow.
 */
void rdg_attempt_drain_link(struct rdg_attempt *attempt, bool was_up)
	__must_hold(&attempt->conn->lock)
{
	struct rdg_paths *paths = &attempt->conn->paths;
	struct rdg_link *link = attempt->link;
	bool hurry = paths->has_choice && !link->keys;

	lockdep_assert_held(link->lock);
	if (was_up && paths->failover.next && !link->keys) {
		rdg_link_queue_reap(link, RDG_RETIRE_DELAY);
		return;
	}
	if (hurry)
		rdg_link_queue_reap(link, 0);
	else
		INIT_DELAYED_WORK(&link->reap_work, rdg_link_reap_work);

	spin_unlock_bh(&attempt->conn->lock);
	if (hurry)
		wait_var_event_timeout(&link->drained, READ_ONCE(link->drained),
				       msecs_to_jiffies(RDG_DRAIN_WAIT_MS));
	else
		rdg_link_drain(link);
	spin_lock_bh(&attempt->conn->lock);
}

/* Takes the attempt's link away, and sees to its destruction. This may drop the lock. */
void rdg_attempt_discard_link(struct rdg_attempt *attempt) __must_hold(&attempt->conn->lock)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link = attempt->link;

	lockdep_assert_held(&conn->lock);
	attempt->link = NULL;
	if (!link->drained || conn->paths.has_choice || rdg_link_lingers(link)) {
		rdg_link_count_lingering(link);
		if (link->drained)
			queue_delayed_work(rdg_slow_wq, &link->reap_work, 0);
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
