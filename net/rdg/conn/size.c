// SPDX-License-Identifier: GPL-2.0
/*
 * Replacing a light link when the connection gets busy, and a full one when it has gone quiet.
 * The link is closed like an idle one, and whoever has something to send then dials. Each host
 * sizes its own offer or answer, so the one that made a link light is the one that replaces it.
 */
#include "internal.h"

/*
 * Whether the connection has more to carry than a light link should. A backlog counts before any
 * of it has moved, but a dial that will probably go unanswered is to stay cheap.
 */
bool rdg_conn_is_busy(const struct rdg_conn *conn)
{
	return !rdg_path_is_down(rdg_conn_path(conn)) &&
	       (rdg_demand_is_high(&conn->demand, rdg_now_ms()) ||
		conn->engine.tx.bytes >= RDG_BUSY_BYTES);
}

/* Closes a link that is up, if its rings no longer suit. The caller must then pump. */
bool rdg_attempt_check_size(struct rdg_attempt *attempt)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_link *link = attempt->link;
	bool busy = rdg_conn_is_busy(conn);

	lockdep_assert_held(&conn->lock);
	if (attempt->closing || !link->ops->wrong_size)
		return false;
	/* Whatever a link was made full for gets time to show itself. */
	if (!busy && time_before64(get_jiffies_64(),
				   attempt->since + msecs_to_jiffies(RDG_BUSY_HOLD_MS)))
		return false;
	if (!link->ops->wrong_size(link, busy))
		return false;

	rdg_count_at(conn->rn, busy ? rdg_counter_links_grown : rdg_counter_links_shrunk, 1);
	rdg_attempt_close(attempt);
	return true;
}

/* Counts bytes that went in a long frame or by a key. The caller must then pump. */
void rdg_attempt_note_load(struct rdg_attempt *attempt, u32 bytes)
{
	lockdep_assert_held(&attempt->conn->lock);
	if (rdg_demand_add(&attempt->conn->demand, bytes, rdg_now_ms()) &&
	    rdg_attempt_is_up(attempt))
		rdg_attempt_check_size(attempt);
}
