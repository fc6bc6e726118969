/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_PORT_H
#define _RDG_PORT_H

#include <linux/refcount.h>
#include <linux/rhashtable-types.h>

#include "addr.h"
#include "cgroup.h"
#include "proto/rcvbuf.h"
#include "quota.h"
#include "rx_dgram.h"

/* It is hashed whole, so it has no padding. */
struct rdg_port_key {
	struct net *net;
	struct in6_addr addr;
	u32 scope;
	u32 number;
};

/**
 * struct rdg_port - the receiving side of a socket
 * @node: in the table of ports, once bound
 * @key: its name there; the number is 0 before that
 * @references: the socket's, its regions', and those of connections that deliver to it.
 *	They keep neither the socket nor the module.
 * @lock: guards all below
 * @sk: the socket, or NULL once it takes no more datagrams
 * @closed: the socket has closed, so nobody will read @queue
 * @rcvbuf: decides which datagrams are admitted, and who waits
 * @account: pays for datagrams from their admission until they are freed, and for
 *	the flows that refer to the port
 * @cgroup: charges the same to the socket's cgroup, while the socket is open
 * @queue: the first unread datagram, or NULL; may be read without the lock
 * @queue_end: where to add the next
 * @bookmark: for listing @queue with breaks, under the namespace's lock: the
 *	datagram to list next. It moves on when that is read.
 * @next_number: the &rdg_rx_dgram.number of the next datagram
 * @count: how many datagrams are in @queue
 * @bytes: their payload
 * @unread_since: the last read, or when the queue stopped being empty
 * @regions: what the socket has lent, oldest first
 * @nr_regions: how many
 * @region_bytes: their length
 * @rcu: lookups take no lock
 */
struct rdg_port {
	struct rhash_head node;
	struct rdg_port_key key;
	refcount_t references;
	spinlock_t lock; /* nests inside a connection's */
	struct sock *sk;
	bool closed;
	struct rdg_rcvbuf rcvbuf;
	struct rdg_account account;
	struct rdg_cgroup_account cgroup;
	struct rdg_rx_dgram *queue;
	struct rdg_rx_dgram **queue_end;
	struct rdg_rx_dgram *bookmark;
	u32 next_number;
	u32 count;
	u32 bytes;
	unsigned long unread_since;
	struct list_head regions;
	u32 nr_regions;
	u64 region_bytes;
	struct rcu_head rcu;
};

typedef void (*rdg_port_fn)(const struct rdg_port *port, const struct rdg_rx_dgram *dgram,
			    void *arg);

int rdg_ports_init(void);
void rdg_ports_exit(void);

/* For the socket. */
struct rdg_port *rdg_port_create(struct sock *sk, struct rdg_user *user);
int rdg_port_bind(struct rdg_port *port, const struct rdg_port_key *key);
struct rdg_rx_dgram *rdg_port_take(struct rdg_port *port, bool peek);
void rdg_port_put_back(struct rdg_port *port, struct rdg_rx_dgram *dgram, struct sock *sk);
void rdg_port_consume(struct rdg_port *port, struct rdg_rx_dgram *dgram);
void rdg_port_list(struct rdg_port *port, rdg_port_fn fn, void *arg);
u32 rdg_port_next_len(struct rdg_port *port);
void rdg_port_shutdown(struct rdg_port *port);
void rdg_port_close(struct rdg_port *port);

/* For connections, with bottom halves off. */
struct rdg_port *rdg_port_get(const struct rdg_port_key *key);
void rdg_port_put(struct rdg_port *port);
enum rdg_refusal rdg_port_attach(struct rdg_port *port);
void rdg_port_detach(struct rdg_port *port);
enum rdg_refusal rdg_port_admit(struct rdg_port *port, struct rdg_rcvbuf_waiter *waiter, u32 len);
void rdg_port_unadmit(struct rdg_port *port, u32 len);
void rdg_port_deliver(struct rdg_port *port, struct rdg_rx_dgram *const *dgrams, u32 count);
bool rdg_port_wait(struct rdg_port *port, struct rdg_rcvbuf_waiter *waiter, u32 cost);
void rdg_port_serve(struct rdg_port *port);
void rdg_port_leave(struct rdg_port *port, struct rdg_rcvbuf_waiter *waiter);

static inline bool rdg_port_takes_datagrams(const struct rdg_port *port)
{
	return READ_ONCE(port->sk);
}

static inline bool rdg_port_is_readable(const struct rdg_port *port)
{
	return READ_ONCE(port->queue);
}

#endif /* _RDG_PORT_H */
