/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sharing a send buffer among hosts, and each host's share among its ports. This
 * is arithmetic only; the caller owns the structures and serialises the calls.
 */
#ifndef _RDG_SNDBUF_H
#define _RDG_SNDBUF_H

#include <linux/rbtree.h>

/* A place in a tree of those who were refused. The lowest @key gets room first. */
struct rdg_rank {
	struct rb_node node;
	u64 key;
};

/**
 * struct rdg_host_share - what all ports of one host hold
 * @used: the sum of their costs
 * @weight: how much of that counts against other hosts: at most the buffer's size
 * @refused: its refused ports, by what each holds
 * @by_port: in &rdg_sndbuf.by_port while there are any
 * @by_total: in &rdg_sndbuf.by_total if a port was refused although it held nothing
 */
struct rdg_host_share {
	u64 used;
	u64 weight;
	struct rb_root_cached refused;
	struct rdg_rank by_port;
	struct rdg_rank by_total;
};

/**
 * struct rdg_port_share - what one destination holds
 * @host: its host's share
 * @used: the cost of its unresolved datagrams, and of sends under way
 * @rank: in &rdg_host_share.refused
 */
struct rdg_port_share {
	struct rdg_host_share *host;
	u64 used;
	struct rdg_rank rank;
};

/**
 * struct rdg_sndbuf - a send buffer's accounts
 * @pool: sk_sndbuf, which is twice the buffer's size. The owner may change it.
 * @used: the sum of the hosts' @used
 * @weight: the sum of their @weight
 * @by_port: hosts with a refused port, the nearest to having room first
 * @by_total: hosts that are full, likewise
 * @crowded: a send was refused because the whole buffer is full
 */
struct rdg_sndbuf {
	u64 pool;
	u64 used;
	u64 weight;
	struct rb_root_cached by_port;
	struct rb_root_cached by_total;
	bool crowded;
};

/* Who has room again after being refused. */
enum rdg_relief {
	RDG_RELIEF_NONE,
	RDG_RELIEF_ONE,		/* one known port */
	RDG_RELIEF_MANY,	/* several, or unknown ones */
};

void rdg_host_share_init(struct rdg_host_share *host);
void rdg_port_share_init(struct rdg_port_share *port, struct rdg_host_share *host);
bool rdg_sndbuf_has_room(struct rdg_sndbuf *buf, struct rdg_host_share *host,
			 struct rdg_port_share *port);
u64 rdg_sndbuf_free(const struct rdg_sndbuf *buf, const struct rdg_host_share *host);
void rdg_sndbuf_take(struct rdg_sndbuf *buf, struct rdg_port_share *port, u32 cost);
enum rdg_relief rdg_sndbuf_give(struct rdg_sndbuf *buf, struct rdg_port_share *port, u32 cost,
				struct rdg_port_share **relieved);

#endif /* _RDG_SNDBUF_H */
