// SPDX-License-Identifier: GPL-2.0
/*
 * What others ask of a connection: a peer for a new link, the operator for a reset,
 * and the network for a second look at its path.
 */
#include "internal.h"

struct rdg_request {
	struct rdg_link *link;
	struct rdg_hello limits;
	enum rdg_reject reject;
};

/* Holds a request for the worker, or records why it is refused. */
static int rdg_conn_hold(struct rdg_conn *conn, void *arg)
{
	struct rdg_request *request = arg;
	struct rdg_link *link = request->link;

	/* If requests are waiting already, it is active, so a refusal leaves nothing to undo. */
	if (!request->reject && rdg_conn_activate(conn, NULL, true))
		request->reject = RDG_REJECT_LIMIT;
	if (!request->reject && !rdg_dial_hold(&conn->peering, &link->status))
		request->reject = RDG_REJECT_RESOURCES;

	if (request->reject) {
		struct rdg_fault fault = {
			.cause = RDG_CAUSE_REJECTED_HERE,
			.detail = request->reject,
			.extra = rdg_hello_versions(&link->status.peer),
		};

		rdg_history_attempt_failed(conn, &fault);
		return 0;
	}
	rdg_attempt_adopt(&conn->attempt, link);
	rdg_conn_kick(conn);
	return 0;
}

static int rdg_conn_limit_mtu(struct rdg_conn *conn, void *arg)
{
	struct rdg_request *request = arg;
	struct rdg_path_name name;
	struct rdg_path *path;

	rdg_route_name(&name, &request->link->route, request->link->ops->transport);
	path = rdg_failover_find(&conn->paths.failover, &name);
	if (path)
		request->limits.mtu = rdg_mtu_limit(&path->mtu, request->limits.mtu);
	return 0;
}

/**
 * rdg_conn_request() - offer a peer's request for a link to its connection
 * @link: the new link, with its route, and the peer's hello in its status
 * @refusal: has this host's versions, and gets the reason for a refusal and the MTU
 *
 * The connection is created if need be, and its worker accepts or declines the
 * request later. A request that is refused here does not disturb a working link, and
 * a probe does not even look at the connection.
 *
 * Context: Process context. Takes the table's mutex, and connections' locks.
 * Return: true if the connection now owns @link. Otherwise the caller must reject
 * and destroy it.
 */
bool rdg_conn_request(struct rdg_link *link, struct rdg_hello *refusal)
{
	const struct rdg_hello *hello = &link->status.peer;
	struct rdg_request request = { .link = link };
	struct rdg_key key = link->route;
	int err = 0;

	if (hello->features & RDG_FEATURE_STAND_IN &&
	    !rdg_rails_resolve(&link->route, hello->from_token, hello->to_token, &key)) {
		refusal->reject = RDG_REJECT_RAIL;
		return false;
	}
	if (hello->features & RDG_FEATURE_PROBE) {
		refusal->reject = rdg_handshake_check(refusal, hello);
		return false;
	}

	rdg_hello_init(&request.limits, link, 0);
	rdg_conn_with(&key, rdg_conn_limit_mtu, &request);
	request.reject = rdg_handshake_check(&request.limits, hello);
	if (request.reject != RDG_REJECT_MTU)
		err = rdg_conn_with_new(&key, NULL, rdg_conn_hold, &request);
	if (err && !request.reject)
		request.reject = err == -ENOSPC ? RDG_REJECT_LIMIT : RDG_REJECT_RESOURCES;
	if (request.reject == RDG_REJECT_LIMIT)
		rdg_count(rdg_net(key.net), limit_hits);

	refusal->reject = request.reject;
	refusal->mtu = request.limits.mtu;
	return !request.reject;
}

struct rdg_reset {
	const struct in6_addr *peer;
	int dropped;
};

static int rdg_conn_reset(struct rdg_conn *conn, void *arg)
{
	struct rdg_reset *reset = arg;
	struct rdg_path *path;

	if (ipv6_addr_equal(&conn->key.peer, reset->peer)) {
		reset->dropped = max(reset->dropped, 0);
		rdg_for_each_path(path, &conn->paths.failover)
			rdg_mtu_lift_cap(&path->mtu);
		if (rdg_attempt_is_up(&conn->attempt)) {
			rdg_attempt_drop(&conn->attempt, RDG_CAUSE_RESET, 0);
			reset->dropped++;
		}
	}
	return 0;
}

/**
 * rdg_conns_reset() - drop every link to a peer, in all lanes
 * @net: the namespace
 * @peer: the peer's address
 *
 * No datagram is lost, since the connections dial again if they need to. The path
 * may have been repaired, so they then try the full MTU.
 *
 * Context: Process context. Takes the table's mutex, and connections' locks.
 * Return: how many links were dropped, or -ENOENT if there is no connection to
 * @peer.
 */
int rdg_conns_reset(struct net *net, const struct in6_addr *peer)
{
	struct rdg_reset reset = { .peer = peer, .dropped = -ENOENT };

	rdg_conns_walk(net, rdg_conn_reset, &reset);
	return reset.dropped;
}

static int rdg_conn_review(struct rdg_conn *conn, void *hopeful)
{
	struct rdg_attempt *attempt = &conn->attempt;

	rdg_attempt_check_path(attempt);
	rdg_conn_poll_probes(conn);
	if (!*(bool *)hopeful || attempt->dial.state == RDG_STATE_IDLE)
		return 0;
	if (attempt->dial.state == RDG_STATE_BACKOFF)
		attempt->deadline = jiffies;
	if (rdg_failover_hope(&conn->paths.failover) || attempt->dial.state == RDG_STATE_BACKOFF)
		rdg_conn_kick(conn);
	return 0;
}

/**
 * rdg_conns_review() - have every connection look at its paths, which may have changed
 * @hopeful: something has come back, so those that wait to dial again need not
 *
 * Context: Process context. Takes the table's mutex, and connections' locks.
 */
void rdg_conns_review(bool hopeful)
{
	rdg_conns_walk(NULL, rdg_conn_review, &hopeful);
}
