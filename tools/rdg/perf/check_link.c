// SPDX-License-Identifier: GPL-2.0
/* rdg perf check: watching and resetting the link that carries it. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "perf/check.h"
#include "snapshot/snapshot.h"

/* Returns false if the module has no such connection. */
static bool link_query(int fd, const __u8 *local, const __u8 *peer,
		       struct rdg_info_connection *info)
{
	const struct connection *connection;
	struct snapshot snapshot = {};
	bool found;

	snapshot_query(&snapshot, fd, RDG_INFO_CONNECTIONS);
	connection = snapshot_connection(&snapshot, local, peer, 0);
	found = connection;
	if (found)
		*info = connection->info;
	snapshot_free(&snapshot);
	return found;
}

/* No connection has the unspecified address, so asking for it drops nothing. */
static bool may_reset(int fd)
{
	struct rdg_reset_request request = { .size = sizeof(request) };

	return ioctl(fd, RDG_IOC_RESET, &request) >= 0 || errno != EPERM;
}

/* Call this once the server has answered. It exits if no adapter is involved. */
void check_link_open(struct check_outcome *outcome, int fd,
		     const struct perf_options *options)
{
	__u8 local[IP_SIZE], peer[IP_SIZE];

	endpoint_ip(&options->local, local);
	endpoint_ip(options->peers.at, peer);
	if (!link_query(fd, local, peer, &outcome->link))
		die("the connection to %s has gone; see \"rdg why\"", ip_text(peer));
	if (outcome->link.flags & RDG_CONN_LOCAL)
		die("%s is this host, so no adapter would be checked; run the server on another",
		    ip_text(peer));

	if (options->no_resets)
		outcome->may_reset = CHECK_RESETS_FORBIDDEN;
	else if (!may_reset(fd))
		outcome->may_reset = CHECK_RESETS_UNPRIVILEGED;
}

/* Brings the outcome's counts up to date, and returns whether a link is up. */
static bool link_update(struct check_outcome *outcome, int fd)
{
	const struct rdg_info_connection *start = &outcome->link;
	struct rdg_info_connection now;

	if (!link_query(fd, start->local, start->peer, &now))
		return false;
	if (now.drops >= start->drops + outcome->resets)
		outcome->other_drops = now.drops - start->drops - outcome->resets;
	if (now.retransmits >= start->retransmits)
		outcome->retransmits = now.retransmits - start->retransmits;
	return now.state == RDG_STATE_UP;
}

/*
 * Drops the link if it is up. A connection remembers only its last few links,
 * so the resets end once one has failed by itself: more of them would push
 * that record out before the user could take a snapshot.
 */
void check_link_reset(struct check_outcome *outcome, int fd)
{
	struct rdg_reset_request request = { .size = sizeof(request) };
	int dropped;

	if (!link_update(outcome, fd) || (outcome->resets && outcome->other_drops))
		return;
	memcpy(request.peer, outcome->link.peer, IP_SIZE);
	dropped = ioctl(fd, RDG_IOC_RESET, &request);
	if (dropped < 0)
		die("cannot reset the links to %s: %m", ip_text(request.peer));
	outcome->resets += dropped > 0;
}

void check_link_close(struct check_outcome *outcome, int fd)
{
	link_update(outcome, fd);
}
