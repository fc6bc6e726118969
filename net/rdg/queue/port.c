// SPDX-License-Identifier: GPL-2.0
/* Bound ports and their receive queues. */
#include <linux/rhashtable.h>
#include <net/sock.h>

#include "params.h"
#include "port.h"
#include "proto/rx.h"

#define RDG_EPHEMERAL_FIRST	32768
#define RDG_EPHEMERAL_COUNT	32768

static struct rhashtable rdg_ports;

static const struct rhashtable_params rdg_port_params = {
	.head_offset = offsetof(struct rdg_port, node),
	.key_offset = offsetof(struct rdg_port, key),
	.key_len = sizeof(struct rdg_port_key),
	.automatic_shrinking = true,
};

/**
 * rdg_ports_init() - create the table of bound ports
 *
 * Context: Process context. May sleep.
 * Return: 0 or a negative errno.
 */
int rdg_ports_init(void)
{
	return rhashtable_init(&rdg_ports, &rdg_port_params);
}

/**
 * rdg_ports_exit() - undo rdg_ports_init()
 *
 * Context: Process context, when no socket is left.
 */
void rdg_ports_exit(void)
{
	rhashtable_destroy(&rdg_ports);
}

/**
 * rdg_port_create() - make the receiving side of a new socket
 * @sk: the socket
 * @user: the user, or NULL for one without limits
 *
 * Context: Process context. May sleep.
 * Return: an unbound port, to be passed to rdg_port_close(), or NULL.
 */
struct rdg_port *rdg_port_create(struct sock *sk, struct rdg_user *user)
{
	struct rdg_port *port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);

	if (!port)
		return NULL;
	refcount_set(&port->references, 1);
	spin_lock_init(&port->lock);
	port->sk = sk;
	rdg_rcvbuf_init(&port->rcvbuf, 0);
	port->queue_end = &port->queue;
	INIT_LIST_HEAD(&port->regions);
	rdg_account_open(&port->account, user, RDG_RECEIVING);
	if (rdg_cgroup_account_open(&port->cgroup, sk)) {
		rdg_port_put(port);
		return NULL;
	}
	return port;
}

static int rdg_port_insert(struct rdg_port *port, u32 number)
{
	int err;

	port->key.number = number;
	err = rhashtable_lookup_insert_fast(&rdg_ports, &port->node, rdg_port_params);
	if (!err)
		return 0;
	port->key.number = 0;
	return err == -EEXIST ? -EADDRINUSE : -ENOMEM;
}

/**
 * rdg_port_bind() - give a port its address, so that connections can find it
 * @port: an unbound port
 * @key: the address. If its number is 0, a free ephemeral one is chosen.
 *
 * Context: Process context, under the socket lock. May sleep.
 * Return: 0, -EADDRINUSE or -ENOMEM.
 */
int rdg_port_bind(struct rdg_port *port, const struct rdg_port_key *key)
{
	u32 i, start = get_random_u32();
	int err = -EADDRINUSE;

	port->key = *key;
	if (key->number)
		return rdg_port_insert(port, key->number);

	for (i = 0; i < RDG_EPHEMERAL_COUNT && err == -EADDRINUSE; i++) {
		err = rdg_port_insert(port, RDG_EPHEMERAL_FIRST +
					    (start + i) % RDG_EPHEMERAL_COUNT);
		cond_resched();
	}
	return err;
}

/**
 * rdg_port_get() - look up a bound port
 * @key: the address and number
 *
 * Context: Process or softirq context.
 * Return: the port, with a reference for rdg_port_put(), or NULL. Its socket may
 * close at any time.
 */
struct rdg_port *rdg_port_get(const struct rdg_port_key *key)
{
	struct rdg_port *port;

	rcu_read_lock();
	port = rhashtable_lookup(&rdg_ports, key, rdg_port_params);
	if (port && !refcount_inc_not_zero(&port->references))
		port = NULL;
	rcu_read_unlock();
	return port;
}

/**
 * rdg_port_put() - drop a reference to a port, and free it with the last
 * @port: the port
 *
 * Context: Process or softirq context, without the port's lock.
 */
void rdg_port_put(struct rdg_port *port)
{
	if (!refcount_dec_and_test(&port->references))
		return;
	rdg_account_close(&port->account);
	kfree_rcu(port, rcu);
}

/*
 * Returns whether the socket takes datagrams, and if so updates the limit from
 * SO_RCVBUF. The limit is half of sk_rcvbuf, since the other half allows for the
 * overhead of allocations.
 */
static bool rdg_port_is_open(struct rdg_port *port)
{
	lockdep_assert_held(&port->lock);
	if (port->sk)
		port->rcvbuf.limit = READ_ONCE(port->sk->sk_rcvbuf) / 2;
	return port->sk;
}

static bool rdg_port_charge(struct rdg_port *port, u32 bytes, enum rdg_charge kind)
{
	if (rdg_account_charge(&port->account, bytes))
		return false;
	if (rdg_cgroup_account_raise(&port->cgroup, port->account.used, kind))
		return true;
	rdg_account_uncharge(&port->account, bytes);
	return false;
}

static void rdg_port_uncharge(struct rdg_port *port, u32 bytes)
{
	rdg_account_uncharge(&port->account, bytes);
	rdg_cgroup_account_lower(&port->cgroup, port->account.used);
}

static u32 rdg_rx_flow_charge(void)
{
	return kmalloc_size_roundup(sizeof(struct rdg_rx_flow));
}

/**
 * rdg_port_attach() - charge a port for a connection's receive flow
 * @port: the port
 *
 * The charge lasts until rdg_port_detach(), which may be long after the socket has
 * closed.
 *
 * Context: Bottom halves are off. Takes the port's lock.
 * Return: %RDG_REFUSE_NONE, %RDG_REFUSE_UNBOUND if the socket takes no more
 * datagrams, or %RDG_REFUSE_BUSY at the limit of its user or cgroup.
 */
enum rdg_refusal rdg_port_attach(struct rdg_port *port)
{
	enum rdg_refusal refusal = RDG_REFUSE_NONE;

	spin_lock(&port->lock);
	if (!port->sk)
		refusal = RDG_REFUSE_UNBOUND;
	else if (!rdg_port_charge(port, rdg_rx_flow_charge(), RDG_CHARGE_FLOW))
		refusal = RDG_REFUSE_BUSY;
	spin_unlock(&port->lock);
	return refusal;
}

/**
 * rdg_port_detach() - undo rdg_port_attach()
 * @port: the port
 *
 * Context: Bottom halves are off. Takes the port's lock.
 */
void rdg_port_detach(struct rdg_port *port)
{
	spin_lock(&port->lock);
	rdg_port_uncharge(port, rdg_rx_flow_charge());
	spin_unlock(&port->lock);
}

/**
 * rdg_port_admit() - reserve room for a datagram that begins to arrive
 * @port: the port
 * @waiter: the connection's waiter for this port
 * @len: the datagram's length
 *
 * On success the caller must go on to rdg_port_deliver() or rdg_port_unadmit().
 *
 * Context: Bottom halves are off. Takes the port's lock.
 * Return: %RDG_REFUSE_NONE; %RDG_REFUSE_FULL, with @waiter put in line; or another
 * refusal as for rdg_port_attach().
 */
enum rdg_refusal rdg_port_admit(struct rdg_port *port, struct rdg_rcvbuf_waiter *waiter, u32 len)
{
	enum rdg_refusal refusal = RDG_REFUSE_NONE;
	u32 cost = rdg_cost(len);
	enum rdg_charge kind;

	spin_lock(&port->lock);
	kind = rdg_rcvbuf_filled(&port->rcvbuf) ? RDG_CHARGE_BACKLOG : RDG_CHARGE_FIRST;
	if (!rdg_port_is_open(port)) {
		refusal = RDG_REFUSE_UNBOUND;
	} else if (!rdg_rcvbuf_admit(&port->rcvbuf, waiter, cost)) {
		rdg_rcvbuf_wait(&port->rcvbuf, waiter, cost);
		refusal = RDG_REFUSE_FULL;
	} else if (!rdg_port_charge(port, rdg_rx_dgram_max_truesize(len), kind)) {
		rdg_rcvbuf_release(&port->rcvbuf, cost);
		refusal = RDG_REFUSE_BUSY;
	}
	spin_unlock(&port->lock);
	return refusal;
}

static void rdg_port_release(struct rdg_port *port, u32 len, u32 charge)
{
	rdg_port_is_open(port);
	rdg_port_uncharge(port, charge);
	rdg_rcvbuf_release(&port->rcvbuf, rdg_cost(len));
}

/**
 * rdg_port_unadmit() - give back the room of a datagram that will not be delivered
 * @port: the port
 * @len: the length that was admitted
 *
 * Context: Bottom halves are off. Takes the port's lock.
 */
void rdg_port_unadmit(struct rdg_port *port, u32 len)
{
	spin_lock(&port->lock);
	rdg_port_release(port, len, rdg_rx_dgram_max_truesize(len));
	spin_unlock(&port->lock);
}

/* Queues @dgram before the one that @at points to. */
static void rdg_port_enqueue(struct rdg_port *port, struct rdg_rx_dgram *dgram,
			     struct rdg_rx_dgram **at)
{
	if (!port->count++)
		port->unread_since = jiffies;
	port->bytes += dgram->len;
	dgram->next = *at;
	WRITE_ONCE(*at, dgram);
	if (!dgram->next)
		port->queue_end = &dgram->next;
}

/* Each call wakes one reader, and a reader that has been woken leaves the wait queue. */
static void rdg_port_wake(struct sock *sk, u32 count)
{
	do
		sk->sk_data_ready(sk);
	while (--count && wq_has_sleeper(sk_sleep(sk)));
}

/**
 * rdg_port_deliver() - queue datagrams, and wake a reader for each
 * @port: the port, which has been found open since bottom halves went off
 * @dgrams: datagrams that were admitted, and are complete. A reader may free them at once.
 * @count: how many; from 1 to %RDG_BATCH
 *
 * If the socket has closed meanwhile, they go the way of its other unread datagrams.
 *
 * Context: Bottom halves are off. Takes the port's lock.
 */
void rdg_port_deliver(struct rdg_port *port, struct rdg_rx_dgram *const *dgrams, u32 count)
{
	struct rdg_rx_dgram *dgram;
	ktime_t arrival = 0;
	u32 i;

	spin_lock(&port->lock);
	if (port->sk && sock_flag(port->sk, SOCK_RCVTSTAMP))
		arrival = ktime_get_real();
	for (i = 0; i < count; i++) {
		dgram = dgrams[i];
		if (unlikely(port->closed)) {
			rdg_port_release(port, dgram->len, rdg_rx_dgram_max_truesize(dgram->len));
			rdg_rx_dgram_free(dgram);
			continue;
		}
		if (dgram->nr_vecs < dgram->max_vecs)
			rdg_port_uncharge(port, rdg_rx_dgram_max_truesize(dgram->len) -
						rdg_rx_dgram_truesize(dgram));
		dgram->number = port->next_number++;
		dgram->arrival = arrival;
		rdg_port_enqueue(port, dgram, port->queue_end);
	}
	if (port->sk)
		rdg_port_wake(port->sk, count);
	spin_unlock(&port->lock);
}

/**
 * rdg_port_wait() - put a connection in line for room
 * @port: the port
 * @waiter: the connection's waiter for this port
 * @cost: the room that its next datagram needs
 *
 * Any unused grant of @waiter is given back first. Its wake() is called when it is
 * granted room, which may be before this returns.
 *
 * Context: Bottom halves are off. Takes the port's lock.
 * Return: false if the socket takes no more datagrams.
 */
bool rdg_port_wait(struct rdg_port *port, struct rdg_rcvbuf_waiter *waiter, u32 cost)
{
	bool open;

	spin_lock(&port->lock);
	open = rdg_port_is_open(port);
	if (open)
		rdg_rcvbuf_wait(&port->rcvbuf, waiter, cost);
	spin_unlock(&port->lock);
	return open;
}

/**
 * rdg_port_serve() - grant room to further waiters
 * @port: the port
 *
 * The receive buffer serves only a few waiters in one call. Every waiter that is
 * woken calls this, so that the rest of the line is served too.
 *
 * Context: Bottom halves are off. Takes the port's lock.
 */
void rdg_port_serve(struct rdg_port *port)
{
	spin_lock(&port->lock);
	rdg_rcvbuf_serve(&port->rcvbuf);
	spin_unlock(&port->lock);
}

/**
 * rdg_port_leave() - take a waiter out of line, and give back its unused grant
 * @port: the port
 * @waiter: the connection's waiter for this port
 *
 * The waiter's wake() is not called after this returns.
 *
 * Context: Bottom halves are off. Takes the port's lock.
 */
void rdg_port_leave(struct rdg_port *port, struct rdg_rcvbuf_waiter *waiter)
{
	spin_lock(&port->lock);
	rdg_rcvbuf_leave(&port->rcvbuf, waiter);
	spin_unlock(&port->lock);
}

/**
 * rdg_port_take() - get the first datagram, to copy it with no lock held
 * @port: the port
 * @peek: leave it queued as well
 *
 * A copy can fault and take any time, so readers must not queue behind each other.
 *
 * Context: Process context.
 * Return: NULL, or a datagram to pass to rdg_port_consume() or, if it was taken
 * without @peek, rdg_port_put_back(). It keeps its room until then.
 */
struct rdg_rx_dgram *rdg_port_take(struct rdg_port *port, bool peek)
{
	struct rdg_rx_dgram *dgram;

	spin_lock_bh(&port->lock);
	dgram = port->queue;
	if (dgram && peek) {
		refcount_inc(&dgram->references);
	} else if (dgram) {
		if (dgram == port->bookmark)
			port->bookmark = dgram->next;
		WRITE_ONCE(port->queue, dgram->next);
		if (!dgram->next)
			port->queue_end = &port->queue;
		port->count--;
		port->bytes -= dgram->len;
		port->unread_since = jiffies;
	}
	spin_unlock_bh(&port->lock);
	return dgram;
}

/**
 * rdg_port_put_back() - return a datagram that could not be copied to the queue
 * @port: the port
 * @dgram: from rdg_port_take() without peeking
 * @sk: the port's socket, on which a reader is woken
 *
 * It goes back to its place in the order of arrival. Only datagrams that other
 * readers have put back can be older, so the search is short.
 *
 * Context: Process context. Takes the port's lock.
 */
void rdg_port_put_back(struct rdg_port *port, struct rdg_rx_dgram *dgram, struct sock *sk)
{
	struct rdg_rx_dgram **at = &port->queue;

	spin_lock_bh(&port->lock);
	while (*at && (s32)((*at)->number - dgram->number) < 0)
		at = &(*at)->next;
	rdg_port_enqueue(port, dgram, at);
	rdg_port_wake(sk, 1);
	spin_unlock_bh(&port->lock);
}

/**
 * rdg_port_consume() - drop a reader's reference to a datagram
 * @port: the port
 * @dgram: from rdg_port_take()
 *
 * With the last reference the datagram is freed, and its room may go to a waiter.
 *
 * Context: Process context. Takes the port's lock.
 */
void rdg_port_consume(struct rdg_port *port, struct rdg_rx_dgram *dgram)
{
	if (!refcount_dec_and_test(&dgram->references))
		return;
	spin_lock_bh(&port->lock);
	rdg_port_release(port, dgram->len, rdg_rx_dgram_truesize(dgram));
	spin_unlock_bh(&port->lock);
	rdg_rx_dgram_free(dgram);
}

/**
 * rdg_port_list() - call a function for each unread datagram
 * @port: the port
 * @fn: called with the port's lock held
 * @arg: for @fn
 *
 * Context: Process context, under the namespace's lock, which keeps other listings
 * from moving the cursor. It takes breaks, in which datagrams may be read.
 */
void rdg_port_list(struct rdg_port *port, rdg_port_fn fn, void *arg)
{
	u32 left;

	spin_lock_bh(&port->lock);
	port->bookmark = port->queue;
	for (left = port->count; left && port->bookmark; left--) {
		fn(port, port->bookmark, arg);
		port->bookmark = port->bookmark->next;
		if (!(left % RDG_STEP)) {
			spin_unlock_bh(&port->lock);
			cond_resched();
			spin_lock_bh(&port->lock);
		}
	}
	spin_unlock_bh(&port->lock);
}

/**
 * rdg_port_next_len() - get the length of the first unread datagram
 * @port: the port
 *
 * Context: Process context. Takes the port's lock.
 * Return: the length, or 0 if the queue is empty.
 */
u32 rdg_port_next_len(struct rdg_port *port)
{
	u32 len = 0;

	spin_lock_bh(&port->lock);
	if (port->count)
		len = port->queue->len;
	spin_unlock_bh(&port->lock);
	return len;
}

static void rdg_port_stop(struct rdg_port *port, bool closed)
{
	spin_lock_bh(&port->lock);
	WRITE_ONCE(port->sk, NULL);
	port->closed = closed;
	rdg_rcvbuf_close(&port->rcvbuf);
	spin_unlock_bh(&port->lock);
}

/**
 * rdg_port_shutdown() - stop taking datagrams
 * @port: the port
 *
 * From now on senders find the port unbound, and its waiters are woken to learn
 * that. What is queued can still be read, and nothing is added once this returns.
 *
 * Context: Process context. Takes the port's lock. May sleep.
 */
void rdg_port_shutdown(struct rdg_port *port)
{
	rdg_port_stop(port, false);
	/* A connection may have found the port open, and have yet to queue its batch. */
	synchronize_net();
}

/**
 * rdg_port_close() - unbind a port, free its queue and drop the socket's reference
 * @port: the port
 *
 * Context: Process context. Takes the port's lock. May sleep.
 */
void rdg_port_close(struct rdg_port *port)
{
	struct rdg_rx_dgram *dgram;

	if (port->key.number)
		rhashtable_remove_fast(&rdg_ports, &port->node, rdg_port_params);
	rdg_port_stop(port, true);
	while ((dgram = rdg_port_take(port, false))) {
		rdg_port_consume(port, dgram);
		cond_resched();
	}

	spin_lock_bh(&port->lock);
	rdg_cgroup_account_close(&port->cgroup);
	rdg_account_close_socket(&port->account, kmalloc_size_roundup(sizeof(*port)));
	spin_unlock_bh(&port->lock);
	rdg_port_put(port);
}
