// SPDX-License-Identifier: GPL-2.0
/* The one place that knows which kinds of link there are. */
#include "loop.h"
#include "rdma/rdma.h"
#include "tcp/tcp.h"

/**
 * rdg_link_create() - make a link to dial with
 * @route: where it is to run
 * @transport: over what, unless the peer is on this host
 *
 * Context: Process context; may sleep.
 * Return: the link, or NULL for want of memory.
 */
struct rdg_link *rdg_link_create(const struct rdg_key *route, enum rdg_transport transport)
{
	struct rdg_link *link;

	if (rdg_loop_serves(route))
		link = rdg_loop_create();
	else
		link = transport == RDG_TRANSPORT_TCP ? rdg_tcp_create() : rdg_rdma_create();
	if (link)
		link->route = *route;
	return link;
}

/**
 * rdg_links_can_leave() - tell whether a namespace has any way to other hosts
 * @net: the namespace. Its RDMA devices are known only once a socket has been bound.
 *
 * Context: Any context.
 * Return: false if no link could be made from it without a change of settings.
 */
bool rdg_links_can_leave(struct net *net)
{
	return READ_ONCE(rdg_net(net)->tcp) || rdg_rdma_serves(net);
}

/**
 * rdg_links_hold() - say that a socket is being bound in a namespace
 * @net: the namespace
 *
 * Some links keep their namespace from being freed, so they exist only while it has a
 * use for them. When this returns, peers can reach the namespace.
 *
 * Context: Process context; may sleep.
 */
void rdg_links_hold(struct net *net)
{
	rdg_rdma_hold(net);
}

/**
 * rdg_links_release() - undo rdg_links_hold(), once the socket's datagrams are orphans
 * @net: the namespace
 *
 * Context: Process context; may sleep.
 */
void rdg_links_release(struct net *net)
{
	rdg_rdma_release(net);
}
