// SPDX-License-Identifier: GPL-2.0
/*
 * Regions. A peer holds no lasting key to one: each access is checked here, and then made by
 * this host's CPU or by its own side of a link.
 */
#include <linux/random.h>
#include <linux/rhashtable.h>

#include "region.h"

static const struct rhashtable_params rdg_region_params = {
	.head_offset = offsetof(struct rdg_region, node),
	.key_offset = offsetof(struct rdg_region, cookie),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

/* Those of all namespaces. */
static struct rhashtable rdg_regions;

int rdg_regions_init(void)
{
	return rhashtable_init(&rdg_regions, &rdg_region_params);
}

void rdg_regions_exit(void)
{
	rhashtable_destroy(&rdg_regions);
}

static void rdg_region_release(struct rdg_buffer *buffer)
{
	struct rdg_region *region = container_of(buffer, struct rdg_region, buffer);

	rdg_port_put(region->port);
	kfree_rcu(region, rcu);
}

/*
 * Memory that is only to be read is still pinned for writing if it can be. Otherwise the
 * program's next write could move it to another page, and peers would go on reading the old one.
 */
static int rdg_region_pin(struct rdg_region *region, u64 address, u64 len)
{
	struct iovec iov = { u64_to_user_ptr(address), len };
	int err;

	if (address != (unsigned long)address || len != (size_t)len)
		return -EFAULT;
	err = rdg_buffer_pin(&region->buffer, &iov, 1, true);
	if (region->rights & RDG_LEND_WRITE)
		return err;
	region->buffer.dirty = false;
	return err == -EFAULT ? rdg_buffer_pin(&region->buffer, &iov, 1, false) : err;
}

/* The port's lock is held throughout, so that a region in the table is also in its list. */
static int rdg_region_insert(struct rdg_region *region, u64 *cookie)
{
	struct rdg_port *port = region->port;
	int err;

	spin_lock_bh(&port->lock);
	do {
		region->cookie = get_random_u64() ?: 1;
		err = rhashtable_lookup_insert_fast(&rdg_regions, &region->node, rdg_region_params);
	} while (err == -EEXIST);
	if (!err) {
		*cookie = region->cookie;
		list_add_tail(&region->in_port, &port->regions);
		port->nr_regions++;
		port->region_bytes += region->buffer.len;
	}
	spin_unlock_bh(&port->lock);
	return err ? -ENOMEM : 0;
}

/**
 * rdg_region_create() - lend a range of the calling process's memory
 * @port: the port of a bound socket
 * @address: where the range begins
 * @len: its length
 * @rights: %RDG_LEND_READ, %RDG_LEND_WRITE or both
 * @once: see &rdg_region.once
 * @cookie: gets its cookie
 *
 * Context: Process context. Takes the port's lock. May sleep.
 * Return: 0; -EINVAL for an empty or wrapping range, or other rights; -EMSGSIZE; or an error of
 * rdg_buffer_pin().
 */
int rdg_region_create(struct rdg_port *port, u64 address, u64 len, u32 rights, bool once,
		      u64 *cookie)
{
	struct rdg_region *region;
	int err;

	if (address + len <= address || !rights || rights & ~(RDG_LEND_READ | RDG_LEND_WRITE))
		return -EINVAL;
	if (len > RDG_MAX_REGION)
		return -EMSGSIZE;
	region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);
	if (!region)
		return -ENOMEM;
	refcount_inc(&port->references);
	region->port = port;
	region->rights = rights;
	region->once = once;
	rdg_buffer_init(&region->buffer, rdg_region_release);

	err = rdg_region_pin(region, address, len) ?: rdg_region_insert(region, cookie);
	if (err)
		rdg_buffer_put(&region->buffer);
	return err;
}

static void rdg_region_remove(struct rdg_region *region)
{
	struct rdg_port *port = region->port;

	lockdep_assert_held(&port->lock);
	rhashtable_remove_fast(&rdg_regions, &region->node, rdg_region_params);
	list_del_init(&region->in_port);
	port->nr_regions--;
	port->region_bytes -= region->buffer.len;
	rdg_buffer_revoke(&region->buffer);
}

/* One of the port's own regions, or NULL. The port's lock keeps it from being removed. */
static struct rdg_region *rdg_region_find_own(struct rdg_port *port, u64 cookie)
{
	struct rdg_region *region;

	lockdep_assert_held(&port->lock);
	rcu_read_lock();
	region = rhashtable_lookup(&rdg_regions, &cookie, rdg_region_params);
	if (region && region->port != port)
		region = NULL;
	rcu_read_unlock();
	return region;
}

bool rdg_region_is_own(struct rdg_port *port, u64 cookie)
{
	bool own;

	spin_lock_bh(&port->lock);
	own = rdg_region_find_own(port, cookie);
	spin_unlock_bh(&port->lock);
	return own;
}

/**
 * rdg_region_take() - end the lending of one of a socket's regions
 * @port: the socket's port
 * @cookie: the region's
 *
 * Context: Process or softirq context. Takes the port's lock.
 * Return: NULL, or the region with a reference to its buffer. That is revoked, but accesses
 * that have begun may go on.
 */
struct rdg_region *rdg_region_take(struct rdg_port *port, u64 cookie)
{
	struct rdg_region *region;

	spin_lock_bh(&port->lock);
	region = rdg_region_find_own(port, cookie);
	if (region)
		rdg_region_remove(region);
	spin_unlock_bh(&port->lock);
	return region;
}

/* Like rdg_region_take(), for whichever is the oldest. */
struct rdg_region *rdg_region_take_any(struct rdg_port *port)
{
	struct rdg_region *region;

	spin_lock_bh(&port->lock);
	region = list_first_entry_or_null(&port->regions, struct rdg_region, in_port);
	if (region)
		rdg_region_remove(region);
	spin_unlock_bh(&port->lock);
	return region;
}

/* Ports are freed through RCU too, so the region's is safe to look at. */
static struct rdg_region *rdg_region_find(struct net *net, u64 cookie)
{
	struct rdg_region *region = rhashtable_lookup(&rdg_regions, &cookie, rdg_region_params);

	return region && net_eq(region->port->key.net, net) ? region : NULL;
}

static enum rdg_status rdg_region_check(const struct rdg_region *region,
					const struct rdg_chunk *chunk)
{
	const struct rdg_buffer *buffer = &region->buffer;
	u32 needed = (chunk->op != RDG_OP_WRITE ? RDG_LEND_READ : 0) |
		     (chunk->op != RDG_OP_READ ? RDG_LEND_WRITE : 0);

	if (needed & ~region->rights)
		return RDG_STATUS_RIGHTS;
	if (chunk->offset > buffer->len ||
	    (u64)chunk->len + chunk->rest > buffer->len - chunk->offset)
		return RDG_STATUS_RANGE;
	if (rdg_op_is_atomic(chunk->op) &&
	    !IS_ALIGNED(buffer->spans->offset + chunk->offset, sizeof(u64)))
		return RDG_STATUS_RANGE;
	return RDG_STATUS_DONE;
}

/**
 * rdg_region_begin_access() - decide whether a peer's chunk may be carried out
 * @net: the namespace of the peer's connection
 * @chunk: the chunk, which is not trusted
 * @buffer: with %RDG_STATUS_DONE, gets the memory, for rdg_buffer_end_access()
 *
 * Context: Any context.
 * Return: the status for the chunk's result.
 */
enum rdg_status rdg_region_begin_access(struct net *net, const struct rdg_chunk *chunk,
					struct rdg_buffer **buffer)
{
	struct rdg_region *region;
	enum rdg_status status;

	rcu_read_lock();
	region = rdg_region_find(net, chunk->cookie);
	if (region && !rdg_buffer_begin_access(&region->buffer))
		region = NULL;
	rcu_read_unlock();
	if (!region)
		return RDG_STATUS_NO_REGION;

	*buffer = &region->buffer;
	status = rdg_region_check(region, chunk);
	if (status)
		rdg_buffer_end_access(*buffer);
	return status;
}

/**
 * rdg_region_note_use() - act on a datagram whose transfer has used a region
 * @net: the namespace that it has arrived in
 * @cookie: the region's, which is not trusted
 *
 * Context: Bottom halves are off. Takes the lock of the region's port.
 * Return: false if the datagram must wait. It tells the program that a region for one use is
 * its own again, and some access to that has yet to end.
 */
bool rdg_region_note_use(struct net *net, u64 cookie)
{
	struct rdg_region *region, *taken = NULL;
	bool idle = true;

	rcu_read_lock();
	region = rdg_region_find(net, cookie);
	if (region && region->once) {
		idle = rdg_buffer_revoke(&region->buffer);
		if (idle)
			taken = rdg_region_take(region->port, cookie);
	}
	rcu_read_unlock();
	if (taken)
		rdg_buffer_put(&taken->buffer);
	return idle;
}
