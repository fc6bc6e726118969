// SPDX-License-Identifier: GPL-2.0
/* The wildcard listeners, which follow devices as they come and go. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ipv6.h>

#include "params.h"
#include "rc.h"

/* iw_cm allocates this many work items in advance, for each device. */
#define RDG_BACKLOG 128

static struct rdma_cm_id *rdg_listeners[2];
static rdg_request_fn rdg_request;

/*
 * Fills in the addresses of @key from a request, and returns whether they are
 * possible. Both come from the peer, so neither can be trusted.
 */
static bool rdg_listen_key(struct rdma_cm_id *id, struct rdg_key *key)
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

static bool rdg_listen_offer(struct rdma_cm_id *id, const struct rdma_conn_param *param,
			     struct rdg_hello *refusal)
{
	struct rdg_hello request;
	struct rdg_key key;
	struct rdg_rc *rc;

	refusal->reject = RDG_REJECT_MALFORMED;
	if (!rdg_hello_decode(&request, param->private_data, param->private_data_len) ||
	    !rdg_listen_key(id, &key))
		return false;
	key.lane = request.lane;

	refusal->reject = RDG_REJECT_RESOURCES;
	rc = rdg_rc_alloc(RDG_ROLE_ACCEPTOR);
	if (!rc)
		return false;
	rc->id = id;
	rc->link.status.peer = request;

	/* rdma_cm delivers no other event for this id until this handler has returned. */
	id->context = rc;
	id->event_handler = rdg_cm_handler;
	if (rdg_request(&rc->link, &key, refusal))
		return true;
	kfree(rc);
	return false;
}

/* For a request, @id is a new one, which a nonzero result destroys. */
static int rdg_listen_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdg_hello refusal = {
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
	};

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST ||
	    rdg_listen_offer(id, &event->param.conn, &refusal))
		return 0;

	if (refusal.reject != RDG_REJECT_MTU)
		rdg_count(rdg_net(&init_net), requests_rejected);
	rdg_cm_reject(id, &refusal);
	return -ECONNREFUSED;
}

static int rdg_listen_on(struct rdma_cm_id **listener, int family)
{
	struct rdg_endpoint any = { .port = rdg_service_port };
	union rdg_sockaddr name;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(&init_net, rdg_listen_handler, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	*listener = id;

	rdg_addr_build(&name, family, &any, 0);
	err = rdma_set_afonly(id, 1);
	if (!err)
		err = rdma_bind_addr(id, &name.sa);
	if (!err)
		err = rdma_listen(id, RDG_BACKLOG);
	return err;
}

/**
 * rdg_rdma_listen() - take requests on the service port, on every device
 * @request: called for each well-formed request, possibly before this returns
 *
 * It listens on IPv4, and on IPv6 if that is enabled.
 *
 * Context: Process context; may sleep.
 * Return: 0, or a negative errno with nothing left to undo: -EADDRINUSE if the
 *	port is taken, or -EINVAL if it is 0.
 */
int rdg_rdma_listen(rdg_request_fn request)
{
	int err = -EINVAL;

	rdg_request = request;
	if (rdg_service_port)
		err = rdg_listen_on(&rdg_listeners[0], AF_INET);
	if (!err && ipv6_mod_enabled())
		err = rdg_listen_on(&rdg_listeners[1], AF_INET6);
	if (err == -EADDRINUSE || err == -EINVAL)
		pr_err("cannot listen on RDMA port %u (%pe): free it, or give all hosts another with port=N\n",
		       rdg_service_port, ERR_PTR(err));
	if (err)
		rdg_rdma_unlisten();
	return err;
}

/**
 * rdg_rdma_unlisten() - undo rdg_rdma_listen()
 *
 * When this returns, the request callback is not running and will not be called
 * again. Links that it has taken are not affected.
 *
 * Context: Process context; may sleep. The caller must hold no lock that the
 *	callback takes.
 */
void rdg_rdma_unlisten(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rdg_listeners); i++)
		if (rdg_listeners[i])
			rdma_destroy_id(rdg_listeners[i]);
}
