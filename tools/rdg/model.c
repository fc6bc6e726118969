// SPDX-License-Identifier: GPL-2.0
/* Finding things in a snapshot. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot.h"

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

void snapshot_sort(struct snapshot *snapshot)
{
	if (snapshot->connections.count)
		qsort(snapshot->connections.at, snapshot->connections.count,
		      sizeof(struct connection), compare_connections);
	if (snapshot->sockets.count)
		qsort(snapshot->sockets.at, snapshot->sockets.count,
		      sizeof(struct rdg_info_socket), compare_sockets);
}

const struct connection *snapshot_connection(const struct snapshot *snapshot,
					     const __u8 *local,
					     const __u8 *peer, int lane)
{
	struct connection key = { .info.lane = lane };

	if (!snapshot->connections.count)
		return NULL;
	memcpy(key.info.local, local, IP_SIZE);
	memcpy(key.info.peer, peer, IP_SIZE);
	return bsearch(&key, snapshot->connections.at,
		       snapshot->connections.count, sizeof(key),
		       compare_connections);
}

const struct rdg_info_socket *snapshot_socket(const struct snapshot *snapshot,
					      const __u8 *local,
					      unsigned int port)
{
	struct rdg_info_socket key = { .port = port };

	if (!snapshot->sockets.count)
		return NULL;
	memcpy(key.local, local, IP_SIZE);
	return bsearch(&key, snapshot->sockets.at, snapshot->sockets.count,
		       sizeof(key), compare_sockets);
}

void snapshot_free(struct snapshot *snapshot)
{
	for_each(connection, &snapshot->connections) {
		free(connection->history.at);
		free(connection->stalls.at);
	}
	for_each(port, &snapshot->ports)
		free(port->counters.at);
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

const char *process_text(const struct rdg_info_socket *socket)
{
	if (!socket->pid)
		return escaped(socket->command);
	return text("%s (pid %u)", escaped(socket->command), socket->pid);
}
