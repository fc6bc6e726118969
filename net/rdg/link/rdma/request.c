// SPDX-License-Identifier: GPL-2.0
/* A peer's request for a link, from a listener to the connection that will own it. */
#include "rc.h"

/* Fills in a link's route from its request, whose addresses are the peer's own claim. */
static bool rdg_request_route(const struct rdma_cm_id *id, struct rdg_key *route)
{
	const struct rdma_addr *addr = &id->route.addr;
	struct rdg_endpoint local, peer;
	u32 scope;

	if (rdg_addr_parse(&addr->src_addr, sizeof(addr->src_addr), &local, &scope) < 0 ||
	    rdg_addr_parse(&addr->dst_addr, sizeof(addr->dst_addr), &peer, &scope) < 0)
		return false;

	route->net = addr->dev_addr.net;
	route->local = local.addr;
	route->peer = peer.addr;
	route->scope = rdg_addr_needs_scope(&local.addr) ? addr->dev_addr.bound_dev_if : 0;
	return true;
}

/* Makes a link of a request. Returns NULL, and sets the reason in @refusal, if it cannot. */
static struct rdg_rc *rdg_request_link(struct rdma_cm_id *id, const struct rdma_conn_param *param,
				       struct rdg_hello *refusal)
{
	struct rdg_hello request;
	struct rdg_key route = {};
	struct rdg_rc *rc;

	refusal->reject = RDG_REJECT_MALFORMED;
	if (!rdg_hello_decode(&request, param->private_data, param->private_data_len) ||
	    !rdg_request_route(id, &route))
		return NULL;

	refusal->reject = RDG_REJECT_RESOURCES;
	rc = rdg_rc_alloc(RDG_ROLE_ACCEPTOR);
	if (!rc)
		return NULL;
	rc->id = id;
	rc->max_reads = min3(rc->max_reads, param->responder_resources, param->initiator_depth);
	rc->link.route = route;
	rc->link.status.peer = request;
	rdg_rc_enter_net(rc);
	rdg_route_init(rc);

	/* rdma_cm delivers no other event for this id until the handler has returned. */
	id->context = rc;
	id->event_handler = rdg_cm_handler;
	return rc;
}

/* @id is a new one, in its listener's namespace, and a nonzero result destroys it. */
int rdg_request_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdg_hello refusal = {
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
	};
	struct rdg_rc *rc = rdg_request_link(id, &event->param.conn, &refusal);

	if (rc && rdg_link_offer(&rc->link, &refusal))
		return 0;
	if (rc)
		rdg_rc_free(rc);
	else
		rdg_count(rdg_net(id->route.addr.dev_addr.net), requests_rejected);
	rdg_cm_reject(id, &refusal);
	return -ECONNREFUSED;
}
