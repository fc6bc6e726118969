// SPDX-License-Identifier: GPL-2.0
/* Finding interfaces and routes in a snapshot. */
#include <string.h>

#include "snapshot/network.h"

/* The kernel's MAX_NEST_DEV. It also ends a circle in an edited file. */
#define MAX_NESTING 8

const struct interface *interface_named(const struct snapshot *snapshot, const char *name)
{
	for_each(interface, &snapshot->interfaces)
		if (*name && !strcmp(interface->name, name))
			return interface;
	return NULL;
}

const struct interface *interface_with(const struct snapshot *snapshot, const __u8 *ip)
{
	for_each(interface, &snapshot->interfaces)
		for_each(address, &interface->addresses)
			if (ip_equal(address->ip, ip))
				return interface;
	return NULL;
}

int compare_routes(const void *left, const void *right)
{
	const struct route *a = left, *b = right;

	return memcmp(a->local, b->local, IP_SIZE) ?: memcmp(a->peer, b->peer, IP_SIZE);
}

const struct route *snapshot_route(const struct snapshot *snapshot, const __u8 *local,
				   const __u8 *peer)
{
	struct route key = {};

	memcpy(key.local, local, IP_SIZE);
	memcpy(key.peer, peer, IP_SIZE);
	return search(&snapshot->routes, &key, compare_routes);
}

/* An interface and those below it, from the top. */
struct stack {
	const struct interface *at[MAX_NESTING];
	size_t count;
};

static struct stack stack_of(const struct snapshot *snapshot, const struct interface *top)
{
	struct stack stack = {};

	for (; top && stack.count < MAX_NESTING; top = interface_named(snapshot, top->lower))
		stack.at[stack.count++] = top;
	return stack;
}

const struct interface *carrier_of(const struct snapshot *snapshot,
				   const struct interface *interface)
{
	struct stack stack = stack_of(snapshot, interface);

	return stack.at[stack.count - 1];
}

const struct interface *broken_under(const struct snapshot *snapshot,
				     const struct interface *interface)
{
	struct stack stack = stack_of(snapshot, interface);
	const struct interface *broken = NULL;

	for (size_t i = 0; i < stack.count; i++)
		if (strcmp(stack.at[i]->state, "up"))
			broken = stack.at[i];
	return broken;
}

const struct port *port_under(const struct snapshot *snapshot, const struct interface *interface)
{
	struct stack stack = stack_of(snapshot, interface);

	for (size_t i = 0; i < stack.count; i++)
		for_each(port, &snapshot->ports)
			if (!strcmp(port->interface, stack.at[i]->name))
				return port;
	/* A bond that uses all of its members names none as its lower. */
	for_each(port, &snapshot->ports) {
		const struct interface *member = interface_named(snapshot, port->interface);

		if (member && stack.count &&
		    !strcmp(member->master, stack.at[stack.count - 1]->name))
			return port;
	}
	return NULL;
}

bool snapshot_owns(const struct snapshot *snapshot, const __u8 *ip)
{
	return snapshot_has_address(snapshot, ip) || interface_with(snapshot, ip);
}

bool lacks_device(const struct snapshot *snapshot, const __u8 *local)
{
	const struct interface *interface = interface_with(snapshot, local);

	/* The interface of such a port is in another namespace, or was not found. */
	for_each(port, &snapshot->ports)
		if (!interface_named(snapshot, port->interface))
			return false;
	return !snapshot->ports.count || (interface && !port_under(snapshot, interface));
}

static bool network_has(const struct network *network, const __u8 *ip)
{
	unsigned int bits = network->length + (ip_is_v4(network->address) ? 96 : 0);

	if (ip_is_v4(network->address) != ip_is_v4(ip))
		return false;
	for (unsigned int bit = 0; bit < bits && bit < 8 * IP_SIZE; bit++)
		if ((network->address[bit / 8] ^ ip[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return true;
}

bool lacks_route(const struct snapshot *snapshot, const __u8 *local, const __u8 *peer)
{
	const struct route *route = snapshot_route(snapshot, local, peer);

	if (route)
		return route->error;
	/* A host that cannot answer a request may never hear of the connection. */
	for_each(network, &snapshot->networks)
		if (network_has(network, peer))
			return false;
	return snapshot->knows_networks;
}

static const char *interface_text(const struct interface *interface)
{
	return text("%s (%s, MTU %u)", escaped(interface->name),
		    strcmp(interface->state, "no_carrier") ? escaped(interface->state) :
		    "no carrier", interface->mtu);
}

const char *stack_text(const struct snapshot *snapshot, const struct interface *interface)
{
	const struct interface *carrier = carrier_of(snapshot, interface);
	struct stack stack = stack_of(snapshot, interface);
	const char *words = NULL, *joint = ", made of ";

	for (size_t i = 0; i < stack.count; i++)
		words = words ? text("%s, on %s", words, interface_text(stack.at[i])) :
				interface_text(stack.at[i]);
	if (strcmp(carrier->kind, "bond"))
		return words;
	for_each(member, &snapshot->interfaces) {
		if (strcmp(member->master, carrier->name))
			continue;
		words = text("%s%s%s", words, joint, interface_text(member));
		joint = " and ";
	}
	return words;
}

const char *route_text(const struct route *route)
{
	const char *hop = ip_text(route->next_hop), *words;

	if (route->error)
		return text("cannot be found: %s", strerror(route->error));
	words = text("leaves by %s%s", escaped(route->interface),
		     route->mtu ? text(" with MTU %u", route->mtu) : "");
	if (!ip_equal(route->next_hop, route->peer))
		hop = text("the router %s", hop);
	if (*route->hardware_address)
		return text("%s, for %s at %s (%s)", words, hop,
			    escaped(route->hardware_address), escaped(route->neighbour));
	if (*route->neighbour)
		return text("%s, and %s does not answer %s", words, hop,
			    ip_is_v4(route->next_hop) ? "ARP" : "neighbour solicitations");
	return text("%s, for %s", words, hop);
}
