// SPDX-License-Identifier: GPL-2.0
/* The one place that knows which kinds of link there are. */
#include "loop.h"
#include "rdma/rdma.h"

/**
 * rdg_link_create() - make a link of the kind that can reach a peer
 * @key: the connection that will dial with it
 *
 * Context: Process context; may sleep.
 * Return: the link, or NULL for want of memory.
 */
struct rdg_link *rdg_link_create(const struct rdg_key *key)
{
	return rdg_loop_serves(key) ? rdg_loop_create() : rdg_rdma_create();
}
