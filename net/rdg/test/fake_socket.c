// SPDX-License-Identifier: GPL-2.0
/* What a program does to a receiving socket. */
#include "fake.h"

void rdg_fake_socket_put(struct rdg_fake_world *world, struct rdg_fake_socket *socket)
{
	if (--socket->refs)
		return;
	RDG_FAKE_CHECK(world, !socket->rcvbuf.used && !socket->count);
	RDG_FAKE_CHECK(world, list_empty(&socket->rcvbuf.waiters));
	RDG_FAKE_CHECK(world, !socket->rcvbuf.nr_claims && !socket->rcvbuf.credit);
	rdg_fake_free(world, socket);
}

void rdg_fake_arrival_free(struct rdg_fake_world *world, struct rdg_fake_socket *socket,
			   struct rdg_fake_arrival *arrival)
{
	socket->count--;
	socket->held -= rdg_cost(arrival->size);
	rdg_rcvbuf_release(&socket->rcvbuf, rdg_cost(arrival->size));
	list_del(&arrival->node);
	rdg_fake_free(world, arrival);
}

/* Does nothing if the port is bound. */
void rdg_fake_bind(struct rdg_fake_node *node, u16 port, u32 limit)
{
	struct rdg_fake_socket *socket;

	if (node->sockets[port])
		return;
	socket = rdg_fake_alloc(node->world, sizeof(*socket));
	rdg_rcvbuf_init(&socket->rcvbuf, limit);
	INIT_LIST_HEAD(&socket->queue);
	socket->refs = 1;
	node->sockets[port] = socket;
	node->bound_at[port] = ++node->world->now;
}

void rdg_fake_unbind(struct rdg_fake_node *node, u16 port)
{
	struct rdg_fake_socket *socket = node->sockets[port];

	if (!socket)
		return;
	socket->closed = true;
	rdg_rcvbuf_close(&socket->rcvbuf);
	rdg_fake_read(node, port, U32_MAX);
	node->sockets[port] = NULL;
	rdg_fake_socket_put(node->world, socket);
}

void rdg_fake_unbind_all(struct rdg_fake_node *node)
{
	u16 port;

	for (port = 0; port < RDG_FAKE_MAX_PORTS; port++)
		rdg_fake_unbind(node, port);
}

void rdg_fake_resize(struct rdg_fake_node *node, u16 port, u32 limit)
{
	struct rdg_fake_socket *socket = node->sockets[port];

	if (!socket)
		return;
	socket->rcvbuf.limit = limit;
	rdg_rcvbuf_release(&socket->rcvbuf, 0);
}

/* Returns how many datagrams it took. */
u32 rdg_fake_read(struct rdg_fake_node *node, u16 port, u32 most)
{
	struct rdg_fake_socket *socket = node->sockets[port];
	u32 count;

	for (count = 0; socket && count < most && !list_empty(&socket->queue); count++)
		rdg_fake_arrival_free(node->world, socket,
				      list_first_entry(&socket->queue,
						       struct rdg_fake_arrival, node));
	return count;
}
