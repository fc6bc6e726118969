// SPDX-License-Identifier: GPL-2.0
/* A datagram to port 0 is answered by an empty one from there. */
#include "internal.h"
#include "queue/port.h"

#define RDG_MAX_PONGS		1024
#define RDG_PONG_LIFETIME_MS	10000

/*
 * Flows need a limit of their own, since a peer can keep one parked after its
 * answer has expired.
 */
#define RDG_MAX_PONG_FLOWS	4096

static void rdg_ping_no_wake(struct rdg_rcvbuf_waiter *waiter)
{
}

/*
 * Answers a ping that a local socket sent over a loop link. An answer queued on
 * this connection would travel the same way as the ping, so it goes straight to the
 * pinger's port.
 */
static bool rdg_ping_answer_here(struct rdg_conn *conn)
{
	struct rdg_rcvbuf_waiter waiter = {
		.node = LIST_HEAD_INIT(waiter.node),
		.wake = rdg_ping_no_wake,
	};
	struct rdg_port_key key = {
		.net = conn->key.net,
		.addr = conn->key.local,
		.scope = conn->key.scope,
		.number = conn->ping_port,
	};
	struct rdg_port *port = rdg_port_get(&key);
	struct rdg_rx_dgram *dgram;
	bool answered = false;

	if (!port)
		return false;
	dgram = rdg_rx_dgram_alloc(0);
	if (dgram && !rdg_port_admit(port, &waiter, 0)) {
		dgram->from = conn->key.peer;
		dgram->lane = conn->key.lane;
		rdg_conn_flush_batches(conn);
		rdg_port_deliver(port, &dgram, 1);
		answered = true;
	}
	if (dgram && !answered)
		rdg_rx_dgram_free(dgram);
	rdg_port_leave(port, &waiter);
	rdg_port_put(port);
	return answered;
}

/* A pinger that does not read its answers may fill only half of RDG_MAX_PONGS. */
static bool rdg_ping_may_answer(struct rdg_conn *conn)
{
	struct rdg_tx_flow *flow = rdg_tx_flow_find(&conn->engine.tx, conn->ping_port);
	bool stalled = flow && flow->mode != RDG_FLOW_OPEN && flow->mode != RDG_FLOW_QUEUED;

	if (!flow && conn->engine.tx.nr_flows >= RDG_MAX_PONG_FLOWS)
		return false;
	return conn->pongs < (stalled ? RDG_MAX_PONGS / 2 : RDG_MAX_PONGS);
}

static bool rdg_ping_queue_answer(struct rdg_conn *conn)
{
	struct rdg_tx_dgram *dgram = kzalloc(sizeof(*dgram), GFP_ATOMIC | __GFP_NOWARN);

	if (!dgram)
		return false;
	dgram->entry.port = conn->ping_port;
	dgram->queued = jiffies;
	if (rdg_tx_queue(&conn->engine.tx, &dgram->entry)) {
		rdg_tx_dgram_free(dgram);
		return false;
	}
	conn->pongs++;
	rdg_conn_set_expiry(conn, dgram, RDG_PONG_LIFETIME_MS);
	return true;
}

/*
 * Answers the ping that has just arrived. One from port 0 is itself an answer, and
 * gets none, or two hosts would answer each other for ever.
 */
enum rdg_refusal rdg_conn_answer_ping(struct rdg_conn *conn)
{
	bool answered;

	lockdep_assert_held(&conn->lock);
	if (ipv6_addr_equal(conn->attempt.link->source, &conn->key.local)) {
		answered = rdg_ping_answer_here(conn);
	} else {
		answered = conn->ping_port && rdg_ping_may_answer(conn);
		if (answered && !rdg_ping_queue_answer(conn)) {
			rdg_history_starved(conn);
			return RDG_REFUSE_BUSY;
		}
	}

	if (answered)
		rdg_count(conn->rn, pings_answered);
	else
		rdg_count(conn->rn, pings_dropped);
	return RDG_REFUSE_NONE;
}
