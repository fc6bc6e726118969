// SPDX-License-Identifier: GPL-2.0
/* Getting a program's memory away from the links that are using it. */
#include "internal.h"

static int rdg_conn_let_go(struct rdg_conn *conn, void *buffer)
{
	struct rdg_link *link = conn->attempt.link;

	if (link && link->keys && link->ops->involves(link, buffer))
		rdg_attempt_drop(&conn->attempt, RDG_CAUSE_REVOKED, 0);
	return 0;
}

/**
 * rdg_conns_revoke() - wait until nothing can touch a buffer any more
 * @net: the namespace of its socket
 * @buffer: the buffer, with a reference
 * @deadline: until when, in jiffies, chunks that are under way may go on
 *
 * A device cannot be asked to give up one request, so a link that is not done by @deadline is
 * dropped. Draining it needs nothing from the peer.
 *
 * Context: Process context. May take the table's mutex, and connections' locks. May sleep.
 */
void rdg_conns_revoke(struct net *net, struct rdg_buffer *buffer, unsigned long deadline)
{
	if (rdg_buffer_revoke(buffer) ||
	    rdg_buffer_await_idle(buffer, max_t(long, deadline - jiffies, 0)))
		return;
	rdg_conns_walk(net, rdg_conn_let_go, buffer);
	rdg_buffer_await_idle(buffer, MAX_SCHEDULE_TIMEOUT);
}
