// SPDX-License-Identifier: GPL-2.0
/*
 * Three rules share out a send buffer, whose pool is twice its size:
 *
 * - A port may add a datagram while it holds less than what is free of the pool.
 *   Alone it gets the size, and each stalled port leaves room for the next. What
 *   another host holds counts for the size at most, however many ports it has.
 * - A port that holds nothing may add a datagram while its host holds less than
 *   what is free of twice the pool. So the ports of one host stop at the pool.
 * - Nobody may add anything once twice the pool is in use.
 *
 * Whoever is refused is ranked by how far it is from having room, so that giving
 * room back takes no search.
 */
#include <linux/minmax.h>

#include "sndbuf.h"

static bool rdg_rank_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct rdg_rank, node)->key < rb_entry(b, struct rdg_rank, node)->key;
}

static bool rdg_rank_is_set(const struct rdg_rank *rank)
{
	return !RB_EMPTY_NODE(&rank->node);
}

static void rdg_rank_clear(struct rdg_rank *rank, struct rb_root_cached *tree)
{
	if (!rdg_rank_is_set(rank))
		return;
	rb_erase_cached(&rank->node, tree);
	RB_CLEAR_NODE(&rank->node);
}

static void rdg_rank_set(struct rdg_rank *rank, struct rb_root_cached *tree, u64 key)
{
	rdg_rank_clear(rank, tree);
	rank->key = key;
	rb_add_cached(&rank->node, tree, rdg_rank_less);
}

static struct rdg_rank *rdg_rank_first(const struct rb_root_cached *tree)
{
	return rb_entry_safe(rb_first_cached(tree), struct rdg_rank, node);
}

void rdg_host_share_init(struct rdg_host_share *host)
{
	*host = (struct rdg_host_share){};
	RB_CLEAR_NODE(&host->by_port.node);
	RB_CLEAR_NODE(&host->by_total.node);
}

/* A share that holds nothing is in no tree, so it needs no undoing. */
void rdg_port_share_init(struct rdg_port_share *port, struct rdg_host_share *host)
{
	*port = (struct rdg_port_share){ .host = host };
	RB_CLEAR_NODE(&port->rank.node);
}

/* What is free of the pool, for the ports of @host. */
u64 rdg_sndbuf_free(const struct rdg_sndbuf *buf, const struct rdg_host_share *host)
{
	return buf->pool - min(buf->pool, buf->weight - host->weight + host->used);
}

static bool rdg_sndbuf_fits(const struct rdg_sndbuf *buf, u64 held)
{
	return buf->used + held < 2 * buf->pool;
}

/* Brings a host's weight and ranks up to date. */
static void rdg_sndbuf_rerank(struct rdg_sndbuf *buf, struct rdg_host_share *host)
{
	struct rdg_rank *least = rdg_rank_first(&host->refused);

	buf->weight -= host->weight;
	host->weight = min(host->used, buf->pool / 2);
	buf->weight += host->weight;

	/* That port has room once this key and the buffer's weight are below the pool. */
	if (least)
		rdg_rank_set(&host->by_port, &buf->by_port, least->key + host->used - host->weight);
	else
		rdg_rank_clear(&host->by_port, &buf->by_port);
	if (rdg_rank_is_set(&host->by_total))
		rdg_rank_set(&host->by_total, &buf->by_total, host->used);
}

/**
 * rdg_sndbuf_has_room() - tell whether a port may add a datagram
 * @buf: the buffer
 * @host: the share of the port's host, or NULL if it has none
 * @port: the port's share, or NULL if it has none
 *
 * Context: The caller serialises all calls on @buf.
 * Return: whether it may. If not, rdg_sndbuf_give() will say when that changes.
 */
bool rdg_sndbuf_has_room(struct rdg_sndbuf *buf, struct rdg_host_share *host,
			 struct rdg_port_share *port)
{
	bool holds = port && port->used;

	if (holds && port->used >= rdg_sndbuf_free(buf, host)) {
		rdg_rank_set(&port->rank, &host->refused, port->used);
		rdg_sndbuf_rerank(buf, host);
	} else if (!holds && host && host->used && !rdg_sndbuf_fits(buf, host->used)) {
		rdg_rank_set(&host->by_total, &buf->by_total, host->used);
	} else if (!rdg_sndbuf_fits(buf, 0)) {
		buf->crowded = true;
	} else {
		return true;
	}
	return false;
}

/* Adds @cost to a port that has room. */
void rdg_sndbuf_take(struct rdg_sndbuf *buf, struct rdg_port_share *port, u32 cost)
{
	port->used += cost;
	port->host->used += cost;
	buf->used += cost;
	rdg_rank_clear(&port->rank, &port->host->refused);
	rdg_sndbuf_rerank(buf, port->host);
}

/* Takes the first refused port out of the ranks if it has room, and returns it. */
static struct rdg_port_share *rdg_sndbuf_relieve_port(struct rdg_sndbuf *buf)
{
	struct rdg_rank *rank = rdg_rank_first(&buf->by_port);
	struct rdg_host_share *host;

	if (!rank || rank->key + buf->weight >= buf->pool)
		return NULL;
	host = container_of(rank, struct rdg_host_share, by_port);
	rank = rdg_rank_first(&host->refused);
	rdg_rank_clear(rank, &host->refused);
	rdg_sndbuf_rerank(buf, host);
	return container_of(rank, struct rdg_port_share, rank);
}

/* Returns whether a host that was full, or a buffer that was, has room again. */
static bool rdg_sndbuf_relieve_hosts(struct rdg_sndbuf *buf)
{
	struct rdg_rank *rank = rdg_rank_first(&buf->by_total);
	bool relief = false;

	if (rank && rdg_sndbuf_fits(buf, rank->key)) {
		rdg_rank_clear(rank, &buf->by_total);
		relief = true;
	}
	if (buf->crowded && rdg_sndbuf_fits(buf, 0)) {
		buf->crowded = false;
		relief = true;
	}
	return relief;
}

/**
 * rdg_sndbuf_give() - give room back
 * @buf: the buffer
 * @port: who held it
 * @cost: how much
 * @relieved: set to the port that has room, with %RDG_RELIEF_ONE
 *
 * If many have room, a few are taken out of the ranks and the rest stay for later
 * calls. The caller then wakes everybody anyway.
 *
 * Context: The caller serialises all calls on @buf.
 * Return: which of those who were refused have room now.
 */
enum rdg_relief rdg_sndbuf_give(struct rdg_sndbuf *buf, struct rdg_port_share *port, u32 cost,
				struct rdg_port_share **relieved)
{
	struct rdg_host_share *host = port->host;
	bool refused = rdg_rank_is_set(&port->rank);
	bool hosts;

	port->used -= cost;
	host->used -= cost;
	buf->used -= cost;

	/*
	 * An empty share may be freed, so it cannot stay in a tree. If it was refused, its
	 * host waits in its place, or for an empty host the whole buffer.
	 */
	if (refused && port->used)
		rdg_rank_set(&port->rank, &host->refused, port->used);
	else
		rdg_rank_clear(&port->rank, &host->refused);
	if (!host->used && rdg_rank_is_set(&host->by_total)) {
		rdg_rank_clear(&host->by_total, &buf->by_total);
		buf->crowded = true;
	}
	rdg_sndbuf_rerank(buf, host);

	hosts = rdg_sndbuf_relieve_hosts(buf);
	if (refused && !port->used && rdg_sndbuf_has_room(buf, host, port))
		*relieved = port;
	else
		*relieved = rdg_sndbuf_relieve_port(buf);
	if (!*relieved)
		return hosts ? RDG_RELIEF_MANY : RDG_RELIEF_NONE;
	return rdg_sndbuf_relieve_port(buf) || hosts ? RDG_RELIEF_MANY : RDG_RELIEF_ONE;
}
