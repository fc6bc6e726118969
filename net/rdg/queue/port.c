// SPDX-License-Identifier: GPL-2.0
/* Bound ports and their receive queues. */
#include <linux/rhashtable.h>
#include <net/sock.h>

#include "port.h"

#define RDG_EPHEMERAL_FIRST	32768
#define RDG_EPHEMERAL_COUNT	32768

static struct rhashtable rdg_ports;

static const struct rhashtable_params rdg_port_params = {
	.head_offset = offsetof(struct rdg_port, node),
	.key_offset = offsetof(struct rdg_port, key),
	.key_len = sizeof(struct rdg_port_key),
	.automatic_shrinking = true,
};

int rdg_ports_init(void)
{
	return rhashtable_init(&rdg_ports, &rdg_port_params);
}

void rdg_ports_exit(void)
{
	rhashtable_destroy(&rdg_ports);
}

struct rdg_port *rdg_port_create(struct sock *sk, struct rdg_user *user)
{
	struct rdg_port *port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);

	if (!port)
		return NULL;
	refcount_set(&port->references, 1);
	spin_lock_init(&port->lock);
	port->sk = sk;
	rdg_gate_init(&port->gate, 0);
	rdg_account_open(&port->account, user, sk);
	INIT_LIST_HEAD(&port->queue);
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

/* Number 0 picks a free one. */
int rdg_port_bind(struct rdg_port *port, const struct rdg_port_key *key)
{
	u32 i, start = get_random_u16();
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

void rdg_port_put(struct rdg_port *port)
{
	if (!refcount_dec_and_test(&port->references))
		return;
	rdg_account_close(&port->account);
	kfree_rcu(port, rcu);
}

/* Follows SO_RCVBUF, whose other half is for what allocations round up. */
static bool rdg_port_is_open(struct rdg_port *port)
{
	lockdep_assert_held(&port->lock);
	if (port->sk)
		port->gate.limit = READ_ONCE(port->sk->sk_rcvbuf) / 2;
	return port->sk;
}

/* Reserves room for a datagram. If there is none, @ticket is put in line. */
enum rdg_refusal rdg_port_admit(struct rdg_port *port, struct rdg_ticket *ticket, u32 len)
{
	enum rdg_refusal refusal = RDG_REFUSE_NONE;
	u32 cost = rdg_cost(len);

	spin_lock(&port->lock);
	if (!rdg_port_is_open(port)) {
		refusal = RDG_REFUSE_UNBOUND;
	} else if (!rdg_gate_admit(&port->gate, ticket, cost)) {
		rdg_gate_wait(&port->gate, ticket, cost);
		refusal = RDG_REFUSE_FULL;
	} else if (rdg_account_charge(&port->account, cost)) {
		rdg_gate_release(&port->gate, cost);
		refusal = RDG_REFUSE_BUSY;
	}
	spin_unlock(&port->lock);
	return refusal;
}

static void rdg_port_release(struct rdg_port *port, u32 len)
{
	rdg_port_is_open(port);
	rdg_account_uncharge(&port->account, rdg_cost(len));
	rdg_gate_release(&port->gate, rdg_cost(len));
}

/* Gives back the room of a datagram that will not be delivered. */
void rdg_port_unadmit(struct rdg_port *port, u32 len)
{
	spin_lock(&port->lock);
	rdg_port_release(port, len);
	spin_unlock(&port->lock);
}

/* Takes an admitted datagram, unless the socket has closed meanwhile. */
bool rdg_port_deliver(struct rdg_port *port, struct rdg_dgram *dgram)
{
	struct sock *sk;

	spin_lock(&port->lock);
	sk = port->sk;
	if (sk) {
		if (!port->count++)
			port->unread_since = jiffies;
		port->bytes += dgram->len;
		list_add_tail(&dgram->node, &port->queue);
		sk->sk_data_ready(sk);
	}
	spin_unlock(&port->lock);
	return sk;
}

bool rdg_port_wait(struct rdg_port *port, struct rdg_ticket *ticket, u32 cost)
{
	bool open;

	spin_lock(&port->lock);
	open = rdg_port_is_open(port);
	if (open)
		rdg_gate_wait(&port->gate, ticket, cost);
	spin_unlock(&port->lock);
	return open;
}

void rdg_port_leave(struct rdg_port *port, struct rdg_ticket *ticket)
{
	spin_lock(&port->lock);
	rdg_gate_leave(&port->gate, ticket);
	spin_unlock(&port->lock);
}

/* The datagram stays valid for as long as the caller is the only reader. */
struct rdg_dgram *rdg_port_peek(struct rdg_port *port)
{
	struct rdg_dgram *dgram;

	spin_lock_bh(&port->lock);
	dgram = list_first_entry_or_null(&port->queue, struct rdg_dgram, node);
	spin_unlock_bh(&port->lock);
	return dgram;
}

void rdg_port_consume(struct rdg_port *port, struct rdg_dgram *dgram)
{
	spin_lock_bh(&port->lock);
	list_del(&dgram->node);
	port->count--;
	port->bytes -= dgram->len;
	port->unread_since = jiffies;
	rdg_port_release(port, dgram->len);
	spin_unlock_bh(&port->lock);
	rdg_dgram_free(dgram);
}

u32 rdg_port_next_len(struct rdg_port *port)
{
	u32 len = 0;

	spin_lock_bh(&port->lock);
	if (port->count)
		len = list_first_entry(&port->queue, struct rdg_dgram, node)->len;
	spin_unlock_bh(&port->lock);
	return len;
}

/* From now on senders find the port unbound. What is queued stays. */
void rdg_port_shutdown(struct rdg_port *port)
{
	spin_lock_bh(&port->lock);
	port->sk = NULL;
	rdg_gate_close(&port->gate);
	spin_unlock_bh(&port->lock);
}

void rdg_port_close(struct rdg_port *port)
{
	struct rdg_dgram *dgram;

	if (port->key.number)
		rhashtable_remove_fast(&rdg_ports, &port->node, rdg_port_params);
	rdg_port_shutdown(port);
	while ((dgram = rdg_port_peek(port))) {
		rdg_port_consume(port, dgram);
		cond_resched();
	}

	spin_lock_bh(&port->lock);
	rdg_account_orphan(&port->account);
	spin_unlock_bh(&port->lock);
	rdg_port_put(port);
}
