// SPDX-License-Identifier: GPL-2.0
/* Arranging for a connection's work to run. Anything in conn/ may do that. */
#include "internal.h"

struct workqueue_struct *rdg_slow_wq;
struct workqueue_struct *rdg_prompt_wq;

/* Makes sure that rdg_conn_check_times() runs no later than @when, in jiffies. */
void rdg_conn_tick_by(struct rdg_conn *conn, unsigned long when)
{
	unsigned long now = jiffies;

	lockdep_assert_held(&conn->lock);
	if (conn->dead || (conn->clock.ticking && time_before_eq(conn->clock.tick_at, when)))
		return;
	conn->clock.ticking = true;
	conn->clock.tick_at = when;
	mod_delayed_work(rdg_prompt_wq, &conn->clock.tick, time_after(when, now) ? when - now : 0);
}
