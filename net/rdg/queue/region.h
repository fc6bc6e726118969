/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that a socket lends to whoever knows its cookie. */
#ifndef _RDG_REGION_H
#define _RDG_REGION_H

#include "buffer.h"
#include "port.h"
#include "proto/codec.h"

/**
 * struct rdg_region - a lent range
 * @node: in the table of regions
 * @cookie: its name there; random and not 0
 * @port: the receiving side of its socket; a reference
 * @in_port: in &rdg_port.regions. Whoever takes it off gets the first reference to @buffer.
 * @rights: %RDG_LEND_READ and %RDG_LEND_WRITE
 * @once: it ends when the datagram of a transfer that used it arrives
 * @buffer: the memory, whose references are also the region's
 * @rcu: lookups take no lock
 */
struct rdg_region {
	struct rhash_head node;
	u64 cookie;
	struct rdg_port *port;
	struct list_head in_port;
	u8 rights;
	bool once;
	struct rdg_buffer buffer;
	struct rcu_head rcu;
};

int rdg_regions_init(void);
void rdg_regions_exit(void);

/* For the socket. */
int rdg_region_create(struct rdg_port *port, u64 address, u64 len, u32 rights, bool once,
		      u64 *cookie);
bool rdg_region_is_own(struct rdg_port *port, u64 cookie);
struct rdg_region *rdg_region_take(struct rdg_port *port, u64 cookie);
struct rdg_region *rdg_region_take_any(struct rdg_port *port);

/* For connections, with bottom halves off. */
enum rdg_status rdg_region_begin_access(struct net *net, const struct rdg_chunk *chunk,
					struct rdg_buffer **buffer);
bool rdg_region_note_use(struct net *net, u64 cookie);

#endif /* _RDG_REGION_H */
