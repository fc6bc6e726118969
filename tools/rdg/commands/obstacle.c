// SPDX-License-Identifier: GPL-2.0
/* What rdg ping and rdg send say when no link comes up. */
#include <sys/socket.h>

#include "commands/obstacle.h"
#include "snapshot/paths.h"
#include "util/names.h"

/* The latest error is that of any one path, so it would mislead. */
static const char *paths_obstacle_text(const struct connection *connection)
{
	for_each(path, &connection->paths)
		if (path_refuses_tcp(path))
			return text("no RDMA link came up, and the peer refuses TCP; %s",
				    "it needs \"modprobe rdg\" and net.rdg.tcp=1");
	return text("none of %zu paths has given a link; see \"rdg why\"",
		    connection->paths.count);
}

static const char *obstacle_text(const struct connection *connection)
{
	const struct rdg_info_connection *info = &connection->info;
	const char *words = fault_text(&info->last_error);

	if (has_choice(connection))
		return paths_obstacle_text(connection);
	switch (info->last_error.cause) {
	case RDG_CAUSE_NO_DEVICE:
		return text("no RDMA device has the address %s; %s",
			    ip_text(info->local),
			    "see \"rdma link\", add a software one with \"rdma link add rxe0 type rxe netdev INTERFACE\", or set net.rdg.tcp=1 on both hosts");
	case RDG_CAUSE_NO_LISTENER:
		return text("%s; run \"modprobe rdg\" there", words);
	default:
		return text("%s; see \"rdg why\"", words);
	}
}

const char *socket_obstacle(int fd)
{
	socklen_t sizes[] = {
		sizeof(union endpoint), sizeof(union endpoint), sizeof(int)
	};
	__u8 local_ip[IP_SIZE], peer_ip[IP_SIZE];
	const struct connection *connection;
	struct snapshot snapshot = {};
	const char *obstacle = NULL;
	union endpoint local, peer;
	int lane;

	if (getsockname(fd, &local.any, &sizes[0]) ||
	    getpeername(fd, &peer.any, &sizes[1]) ||
	    getsockopt(fd, SOL_RDG, RDG_LANE, &lane, &sizes[2]))
		return NULL;
	endpoint_ip(&local, local_ip);
	endpoint_ip(&peer, peer_ip);

	snapshot_query(&snapshot, fd, RDG_INFO_CONNECTIONS);
	connection = snapshot_connection(&snapshot, local_ip, peer_ip, lane);
	if (connection && connection->info.state != RDG_STATE_UP &&
	    (connection->info.failed_attempts || has_only_dead_paths(connection)))
		obstacle = obstacle_text(connection);
	snapshot_free(&snapshot);
	return obstacle;
}
