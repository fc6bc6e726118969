/* SPDX-License-Identifier: GPL-2.0 */
/* What a snapshot says of the host's own network. An older one knows none of it. */
#ifndef RDG_NETWORK_H
#define RDG_NETWORK_H

#include "snapshot/snapshot.h"

/* These return NULL if there is no such thing, or if that is not known. */
const struct interface *interface_named(const struct snapshot *snapshot, const char *name);
const struct interface *interface_with(const struct snapshot *snapshot, const __u8 *ip);
const struct route *snapshot_route(const struct snapshot *snapshot, const __u8 *local,
				   const __u8 *peer);
/* The RDMA port that serves @interface, directly or through those below it. */
const struct port *port_under(const struct snapshot *snapshot, const struct interface *interface);

/* The lowest interface that traffic is known to pass, from @interface down. */
const struct interface *carrier_of(const struct snapshot *snapshot,
				   const struct interface *interface);
/* The lowest one that keeps @interface from working, or NULL if it works. */
const struct interface *broken_under(const struct snapshot *snapshot,
				     const struct interface *interface);

/* Unlike snapshot_has_address(), this counts those of the loopback interface. */
bool snapshot_owns(const struct snapshot *snapshot, const __u8 *ip);
/* Whether it is certain that @local has no RDMA device, or no route to @peer. */
bool lacks_device(const struct snapshot *snapshot, const __u8 *local);
bool lacks_route(const struct snapshot *snapshot, const __u8 *local, const __u8 *peer);

/* "bond0.7 (up, MTU 1500), on bond0 (up, MTU 9000), on eth1 (up, MTU 9000)". */
const char *stack_text(const struct snapshot *snapshot, const struct interface *interface);
/* "leaves by eth0, and 198.18.0.2 does not answer ARP or neighbour solicitations". */
const char *route_text(const struct route *route);

int compare_routes(const void *left, const void *right);

#endif /* RDG_NETWORK_H */
