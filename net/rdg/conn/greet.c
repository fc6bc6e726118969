// SPDX-License-Identifier: GPL-2.0
/* A connection's part in the handshake, and the requests that peers make. */
#include "internal.h"
#include "params.h"

/* The worker takes them at once, unless it is tearing down a link. */
#define RDG_MAX_REQUESTS 4

/* What this host can do on @link. Called without the lock; may sleep. */
void rdg_hello_init(struct rdg_hello *hello, struct rdg_link *link, u8 lane)
{
	*hello = (struct rdg_hello){
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
		.lane = lane,
		.features = RDG_FEATURES,
		.frame_size = rdg_sysctl(frame_size),
		.depth = rdg_sysctl(ring_depth),
		.mtu = U16_MAX,
		.instance = rdg_instance,
	};
	link->ops->limit(link, hello);
}

/* Prepares the dialler's hello in conn->terms. */
void rdg_conn_offer(struct rdg_conn *conn, const struct rdg_hello *limits)
{
	conn->terms = *limits;
	if (conn->mtu_cap)
		conn->terms.mtu = min(conn->terms.mtu, conn->mtu_cap);
	conn->terms.attempt = ++conn->attempt;
	conn->terms.session = conn->session.id;
	conn->link_id = conn->attempt;
	rdg_history_tell(conn, &conn->terms);
}

/* Drops the lock meanwhile, if there is a backlog. No frame can come or go before it ends. */
static void rdg_conn_begin_session(struct rdg_conn *conn, enum rdg_role role,
				   enum rdg_continuity continuity)
{
	if (continuity != RDG_SESSION_RESUMED)
		rdg_engine_forget(&conn->engine);
	rdg_conn_settle(conn);

	if (role != RDG_ROLE_SELF)
		rdg_history_hear(conn, &conn->link->peer);
	if (role != RDG_ROLE_SELF && continuity == RDG_SESSION_RESTARTED) {
		rdg_tally_add(&conn->history.restarts);
		rdg_count(conn->rn, peer_restarts);
		rdg_conn_tell(conn, RDG_REPORT_PEER_RESTARTED);
		rdg_conn_settle(conn);
	}
	rdg_engine_start(&conn->engine, &conn->terms, role);
}

static enum rdg_continuity rdg_conn_accept_session(struct rdg_conn *conn)
{
	return rdg_session_accept(&conn->session, &conn->link->peer, get_random_u64() ?: 1);
}

/* Prepares the acceptor's hello in conn->terms. Frames may follow it at once. */
void rdg_conn_answer(struct rdg_conn *conn, const struct rdg_hello *limits)
{
	const struct rdg_hello *request = &conn->link->peer;

	conn->terms = *limits;
	rdg_handshake_settle(&conn->terms, request);
	rdg_conn_begin_session(conn, RDG_ROLE_ACCEPTOR, rdg_conn_accept_session(conn));

	/* This tells the peer that a dial of ours which crossed its own has lost. */
	conn->terms.attempt = conn->attempt;
	conn->terms.session = conn->session.id;
	conn->link_id = request->attempt;
	rdg_history_tell(conn, &conn->terms);
}

/* The dialler takes the terms of an acceptance that has been checked. */
void rdg_conn_join(struct rdg_conn *conn)
{
	conn->terms = conn->link->peer;
	if (conn->link->local)
		rdg_conn_begin_session(conn, RDG_ROLE_SELF, rdg_conn_accept_session(conn));
	else
		rdg_conn_begin_session(conn, RDG_ROLE_DIALLER,
				       rdg_session_join(&conn->session, &conn->terms));
}

struct rdg_request {
	struct rdg_link *link;
	enum rdg_reject reject;
};

static bool rdg_conn_has_room_for_request(struct rdg_conn *conn)
{
	unsigned int count = 0;
	struct rdg_link *link;

	list_for_each_entry(link, &conn->requests, node)
		count++;
	return count < RDG_MAX_REQUESTS;
}

/* Holds a request for the worker, or records why it is refused. */
static int rdg_conn_hold(struct rdg_conn *conn, void *arg)
{
	struct rdg_request *request = arg;
	struct rdg_link *link = request->link;

	if (!request->reject && !rdg_conn_has_room_for_request(conn))
		request->reject = RDG_REJECT_RESOURCES;
	if (!request->reject && rdg_conn_activate(conn, NULL, true))
		request->reject = RDG_REJECT_LIMIT;

	if (request->reject) {
		struct rdg_fault fault = {
			.cause = RDG_CAUSE_REJECTED_HERE,
			.detail = request->reject,
			.extra = rdg_hello_versions(&link->peer),
		};

		rdg_history_attempt_failed(conn, &fault);
		return 0;
	}
	rdg_conn_adopt(conn, link);
	list_add_tail(&link->node, &conn->requests);
	rdg_conn_kick(conn);
	return 0;
}

/* A request that is refused here leaves any working link alone. */
bool rdg_conn_request(struct rdg_link *link, const struct rdg_key *key,
		      struct rdg_hello *refusal)
{
	struct rdg_request request = { .link = link };
	struct rdg_hello limits;
	int err = 0;

	rdg_hello_init(&limits, link, key->lane);
	request.reject = rdg_handshake_check(&limits, &link->peer);
	if (request.reject != RDG_REJECT_MTU)
		err = rdg_conn_with_new(key, NULL, rdg_conn_hold, &request);
	if (err && !request.reject)
		request.reject = err == -ENOSPC ? RDG_REJECT_LIMIT : RDG_REJECT_RESOURCES;
	if (request.reject == RDG_REJECT_LIMIT)
		rdg_count(rdg_net(key->net), limit_hits);

	refusal->reject = request.reject;
	refusal->mtu = limits.mtu;
	return !request.reject;
}
