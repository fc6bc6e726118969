// SPDX-License-Identifier: GPL-2.0
/* Finding things in a snapshot. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "snapshot/network.h"

static int compare_connections(const void *left, const void *right)
{
	const struct connection *a = left, *b = right;

	return memcmp(a->info.local, b->info.local, IP_SIZE) ?:
	       memcmp(a->info.peer, b->info.peer, IP_SIZE) ?:
	       a->info.lane - b->info.lane;
}

static int compare_sockets(const void *left, const void *right)
{
	const struct rdg_info_socket *a = left, *b = right;

	return memcmp(a->local, b->local, IP_SIZE) ?: a->port - b->port;
}

static int compare_addresses(const void *left, const void *right)
{
	return memcmp(left, right, IP_SIZE);
}

int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	return compare_numbers(a->inode, b->inode);
}

void snapshot_sort(struct snapshot *snapshot)
{
	sort(&snapshot->connections, compare_connections);
	sort(&snapshot->sockets, compare_sockets);
	sort(&snapshot->addresses, compare_addresses);
	sort(&snapshot->holders, compare_holders);
	sort(&snapshot->routes, compare_routes);
}

const struct connection *snapshot_connection(const struct snapshot *snapshot,
					     const __u8 *local,
					     const __u8 *peer, int lane)
{
	struct connection key = { .info.lane = lane };

	memcpy(key.info.local, local, IP_SIZE);
	memcpy(key.info.peer, peer, IP_SIZE);
	return search(&snapshot->connections, &key, compare_connections);
}

const struct rdg_info_socket *snapshot_socket(const struct snapshot *snapshot,
					      const __u8 *local,
					      unsigned int port)
{
	struct rdg_info_socket key = { .port = port };

	memcpy(key.local, local, IP_SIZE);
	return search(&snapshot->sockets, &key, compare_sockets);
}

const struct port *snapshot_port(const struct snapshot *snapshot,
				 const char *device, unsigned int number)
{
	for_each(port, &snapshot->ports)
		if (!strcmp(port->device, device) && port->port == number)
			return port;
	return NULL;
}

const struct holder *snapshot_holder(const struct snapshot *snapshot,
				     const struct rdg_info_socket *socket)
{
	return search(&snapshot->holders, &(struct holder){ .inode = socket->inode },
		      compare_holders);
}

bool snapshot_has_address(const struct snapshot *snapshot, const __u8 *ip)
{
	return search(&snapshot->addresses, ip, compare_addresses);
}

bool same_instance(const struct snapshot *a, const struct snapshot *b)
{
	return a->loaded && b->loaded &&
	       a->module.instance == b->module.instance;
}

static bool same_boot(const struct snapshot *a, const struct snapshot *b)
{
	return *a->host.boot_id && !strcmp(a->host.boot_id, b->host.boot_id);
}

/*
 * Each network namespace counts as a host. Different hosts can all be "localhost", have
 * some bridge's default address, and as clones of one virtual machine even share a boot.
 * So it takes the name and most of the addresses.
 */
bool same_host(const struct snapshot *a, const struct snapshot *b)
{
	size_t most = MAX(a->addresses.count, b->addresses.count), shared = 0;

	if ((same_instance(a, b) || same_boot(a, b)) && a->host.netns && b->host.netns &&
	    a->host.netns != b->host.netns)
		return false;
	if (same_instance(a, b))
		return true;
	for_each(address, &a->addresses)
		shared += snapshot_has_address(b, address->ip);
	return !strcmp(a->host.name, b->host.name) &&
	       (2 * shared > most || !most);
}

bool order_is_certain(const struct snapshot *a, const struct snapshot *b)
{
	return same_instance(a, b) || same_boot(a, b);
}

static __s64 wall_clock_ms(const struct snapshot *snapshot)
{
	struct tm time = {};

	strptime(snapshot->host.time, SNAPSHOT_TIME, &time);
	return timegm(&time) * 1000LL;
}

/* The wall clock can be set, so it is the last resort. */
__s64 elapsed_ms(const struct snapshot *from, const struct snapshot *to)
{
	if (same_instance(from, to))
		return to->module.uptime_ms - from->module.uptime_ms;
	if (same_boot(from, to))
		return to->host.boot_ms - from->host.boot_ms;
	return wall_clock_ms(to) - wall_clock_ms(from);
}

void connection_free(struct connection *connection)
{
	free(connection->history.at);
	free(connection->stalls.at);
	free(connection->paths.at);
	free(connection->moves.at);
}

void snapshot_free(struct snapshot *snapshot)
{
	for_each(connection, &snapshot->connections)
		connection_free(connection);
	for_each(port, &snapshot->ports) {
		free(port->counters.at);
		free(port->device_counters.at);
	}
	for_each(interface, &snapshot->interfaces)
		free(interface->addresses.at);
	free(snapshot->holders.at);
	free(snapshot->interfaces.at);
	free(snapshot->routes.at);
	free(snapshot->networks.at);
	free(snapshot->counters.at);
	free(snapshot->connections.at);
	free(snapshot->sockets.at);
	free(snapshot->addresses.at);
	free(snapshot->settings.at);
	free(snapshot->ports.at);
	memset(snapshot, 0, sizeof(*snapshot));
}

void values_add(struct values *values, const char *name, const char *meaning,
		__u64 value)
{
	struct value *new = append(values);

	snprintf(new->name, sizeof(new->name), "%s", name);
	snprintf(new->meaning, sizeof(new->meaning), "%s", meaning);
	new->value = value;
}

const struct value *values_find(const struct values *values, const char *name)
{
	for_each(value, values)
		if (!strcmp(value->name, name))
			return value;
	return NULL;
}

const char *connection_text(const struct rdg_info_connection *info)
{
	return text("%s -> %s lane %u", ip_text(info->local),
		    ip_text(info->peer), info->lane);
}

const char *process_text(const struct snapshot *snapshot, const struct rdg_info_socket *socket)
{
	const struct holder *holder = snapshot_holder(snapshot, socket);

	if (holder && holder->pid != socket->pid)
		return text("%s (pid %u, from %s)", escaped(holder->command), holder->pid,
			    escaped(socket->command));
	/* The module names a process only to its own user and to root. */
	if (!socket->pid && !*socket->command)
		return "another user's process";
	if (!socket->pid)
		return escaped(socket->command);
	return text("%s (pid %u)", escaped(socket->command), socket->pid);
}

bool process_is_stopped(const struct snapshot *snapshot, const struct rdg_info_socket *socket)
{
	const struct holder *holder = snapshot_holder(snapshot, socket);

	return holder && !strcasecmp(holder->state, "T");
}
