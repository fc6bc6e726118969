// SPDX-License-Identifier: GPL-2.0
/* A peer's request for a link, from a listener to the connection that will own it. */
#include "rc.h"

/*
 * Fills in the addresses of @key from a request, and returns whether they are
 * possible. Both come from the peer, so neither can be trusted.
 */
static bool rdg_request_key(struct rdma_cm_id *id, struct rdg_key *key)
{
	struct rdma_addr *addr = &id->route.addr;
	struct rdg_endpoint local, peer;
	u32 scope;

	if (rdg_addr_parse(&addr->src_addr, sizeof(addr->src_addr), &local, &scope) < 0 ||
	    rdg_addr_parse(&addr->dst_addr, sizeof(addr->dst_addr), &peer, &scope) < 0)
		return false;

	key->net = &init_net;
	key->local = local.addr;
	key->peer = peer.addr;
	key->scope = rdg_addr_needs_scope(&local.addr) ? addr->dev_addr.bound_dev_if : 0;

	return rdg_addr_family(&key->local) == rdg_addr_family(&key->peer) &&
	       rdg_addr_needs_scope(&key->local) == rdg_addr_needs_scope(&key->peer) &&
	       rdg_addr_is_unicast(&key->peer) &&
	       rdg_addr_is_local(key->net, &key->local, key->scope) &&
	       !rdg_addr_is_local(key->net, &key->peer, key->scope);
}

static bool rdg_request_offer(struct rdma_cm_id *id, const struct rdma_conn_param *param,
			      struct rdg_hello *refusal)
{
	struct rdg_hello request;
	struct rdg_key key;
	struct rdg_rc *rc;

	refusal->reject = RDG_REJECT_MALFORMED;
	if (!rdg_hello_decode(&request, param->private_data, param->private_data_len) ||
	    !rdg_request_key(id, &key))
		return false;
	key.lane = request.lane;

	refusal->reject = RDG_REJECT_RESOURCES;
	rc = rdg_rc_alloc(RDG_ROLE_ACCEPTOR);
	if (!rc)
		return false;
	rc->id = id;
	rc->link.status.peer = request;
	rdg_path_init(rc, &key);

	/* rdma_cm delivers no other event for this id until this handler has returned. */
	id->context = rc;
	id->event_handler = rdg_cm_handler;
	if (rdg_rdma_user->request(&rc->link, &key, refusal))
		return true;
	rdg_rc_free(rc);
	return false;
}

/* @id is a new one, which a nonzero result destroys. */
int rdg_request_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdg_hello refusal = {
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
	};

	if (rdg_request_offer(id, &event->param.conn, &refusal))
		return 0;

	if (refusal.reject != RDG_REJECT_MTU)
		rdg_count(rdg_net(&init_net), requests_rejected);
	rdg_cm_reject(id, &refusal);
	return -ECONNREFUSED;
}
