// SPDX-License-Identifier: GPL-2.0
/*
 * A frame can deliver or acknowledge hundreds of datagrams. Those that follow each other for one
 * socket are handed to it together, with one hold of its lock and one wake-up. A batch never
 * outlives the frame, so nothing else that happens to a connection can find one.
 */
#include "internal.h"

static void rdg_conn_flush_arrived(struct rdg_conn *conn)
{
	struct rdg_batches *batches = &conn->batches;

	if (batches->nr_arrived)
		rdg_port_deliver(batches->port, batches->arrived, batches->nr_arrived);
	batches->nr_arrived = 0;
}

static void rdg_conn_flush_acked(struct rdg_conn *conn)
{
	struct rdg_batches *batches = &conn->batches;

	if (batches->nr_acked)
		rdg_dest_resolve(batches->acked, batches->nr_acked, RDG_VERDICT_DELIVERED);
	batches->nr_acked = 0;
}

/* Adds a complete datagram for a port that is open, and that a flow has a reference to. */
void rdg_conn_batch_arrived(struct rdg_conn *conn, struct rdg_port *port,
			    struct rdg_rx_dgram *dgram)
{
	struct rdg_batches *batches = &conn->batches;

	lockdep_assert_held(&conn->lock);
	if (batches->port != port || batches->nr_arrived == RDG_BATCH)
		rdg_conn_flush_arrived(conn);
	batches->port = port;
	batches->arrived[batches->nr_arrived++] = dgram;
}

/* Adds a socket's datagram that has been delivered. */
void rdg_conn_batch_acked(struct rdg_conn *conn, struct rdg_tx_dgram *dgram)
{
	struct rdg_batches *batches = &conn->batches;

	lockdep_assert_held(&conn->lock);
	if (batches->nr_acked &&
	    (batches->acked[0]->dest != dgram->dest || batches->nr_acked == RDG_BATCH))
		rdg_conn_flush_acked(conn);
	batches->acked[batches->nr_acked++] = dgram;
}

/* The frame is over, or something is about to happen that must not overtake the batches. */
void rdg_conn_flush_batches(struct rdg_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	/* A program that is woken by a reply then finds its request resolved. */
	rdg_conn_flush_acked(conn);
	rdg_conn_flush_arrived(conn);
}
