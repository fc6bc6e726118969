// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <err.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "raw_link.h"

#define RESOLVE_MS	60000
#define NUDGE_MS	250

/* Returns the event's type, and keeps any hello that came with it. */
static enum rdma_cm_event_type next_event(struct raw_link *link)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;
	size_t length;

	if (rdma_get_cm_event(link->events, &event))
		err(1, "rdma_get_cm_event");
	type = event->event;
	length = event->param.conn.private_data_len;
	if (length > sizeof(link->answer))
		length = sizeof(link->answer);
	if (length)
		memcpy(&link->answer, event->param.conn.private_data, length);
	rdma_ack_cm_event(event);
	return type;
}

static void expect_event(struct raw_link *link, enum rdma_cm_event_type wanted)
{
	enum rdma_cm_event_type type = next_event(link);

	if (type != wanted)
		errx(1, "%s instead of %s", rdma_event_str(type),
		     rdma_event_str(wanted));
}

static void resolve(struct raw_link *link, union endpoint *local,
		    union endpoint *peer)
{
	link->events = rdma_create_event_channel();
	if (!link->events ||
	    rdma_create_id(link->events, &link->id, NULL, RDMA_PS_TCP) ||
	    rdma_resolve_addr(link->id, &local->any, &peer->any, RESOLVE_MS))
		err(1, "resolving %s", endpoint_text(peer));
	expect_event(link, RDMA_CM_EVENT_ADDR_RESOLVED);
	if (rdma_resolve_route(link->id, RESOLVE_MS))
		err(1, "rdma_resolve_route");
	expect_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static void post_receive(struct raw_link *link, char *buffer)
{
	if (rdma_post_recv(link->id, buffer, buffer, RAW_FRAME, link->mr))
		err(1, "rdma_post_recv");
}

static void create_queue_pair(struct raw_link *link)
{
	struct ibv_qp_init_attr attributes = {
		.cap = { 1, RAW_DEPTH, 1, 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	int i;

	if (rdma_create_qp(link->id, NULL, &attributes))
		err(1, "rdma_create_qp");
	/* On iWARP the answer to a READ is a write by the peer. */
	link->mr = rdma_reg_write(link->id, link, sizeof(*link));
	if (!link->mr)
		err(1, "rdma_reg_write");
	for (i = 0; i < RAW_DEPTH; i++)
		post_receive(link, link->incoming[i]);
}

static unsigned int path_mtu(struct rdma_cm_id *id)
{
	struct ibv_port_attr port;

	if (id->verbs->device->transport_type != IBV_TRANSPORT_IB)
		return 0;
	if (ibv_query_port(id->verbs, id->port_num, &port))
		errx(1, "cannot query the port");
	return 128 << port.active_mtu;
}

static void destroy(struct raw_link *link)
{
	rdma_destroy_qp(link->id);
	rdma_dereg_mr(link->mr);
	rdma_destroy_id(link->id);
	rdma_destroy_event_channel(link->events);
	free(link);
}

struct raw_link *raw_link_dial(union endpoint local, union endpoint peer,
			       struct rdg_wire_hello hello)
{
	struct raw_link *link = calloc(1, sizeof(*link));
	struct rdma_conn_param terms = {
		.private_data = &hello,
		.private_data_len = sizeof(hello),
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 6,
	};
	enum rdma_cm_event_type type;

	if (!link)
		err(1, "calloc");
	resolve(link, &local, &peer);
	create_queue_pair(link);
	link->needs_nudge = link->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
	hello.mtu = htobe16(path_mtu(link->id));
	if (rdma_connect(link->id, &terms))
		err(1, "rdma_connect");

	type = next_event(link);
	if (be32toh(link->answer.magic) != RDG_MAGIC)
		errx(1, "%s, and no answer from rdg", rdma_event_str(type));
	if (type == RDMA_CM_EVENT_ESTABLISHED)
		return link;
	printf("rejected: reason %u, versions %u to %u\n", link->answer.reject,
	       link->answer.version_min, link->answer.version_max);
	destroy(link);
	return NULL;
}

/*
 * rdg's disconnect does not flush this queue pair, so watch for both.
 *
 * siw can overlook a link's first frame until more data comes. rdg's dialler then sends a poke.
 * This sends an empty WRITE instead, which leaves the credits as the test expects them.
 */
static bool await_completion(struct raw_link *link, struct ibv_cq *cq,
			     struct ibv_wc *completion)
{
	struct pollfd fds[] = {
		{ .fd = cq->channel->fd, .events = POLLIN },
		{ .fd = link->events->fd, .events = POLLIN },
	};
	bool nudging = link->needs_nudge && cq == link->id->recv_cq;
	void *context;
	int ready;

	for (;;) {
		if (ibv_req_notify_cq(cq, 0))
			errx(1, "cannot arm the completion queue");
		if (ibv_poll_cq(cq, 1, completion) == 1)
			return completion->status == IBV_WC_SUCCESS;
		ready = poll(fds, 2, nudging ? NUDGE_MS : -1);
		if (ready < 0)
			err(1, "poll");
		if (!ready) {
			if (rdma_post_write(link->id, NULL, link->memory, 0, link->mr, 0, 0, 0) ||
			    !await_completion(link, link->id->send_cq, completion))
				return false;
			continue;
		}
		if (!fds[0].revents)
			return false;
		if (ibv_get_cq_event(cq->channel, &cq, &context))
			err(1, "ibv_get_cq_event");
		ibv_ack_cq_events(cq, 1);
	}
}

bool raw_link_send(struct raw_link *link, size_t length)
{
	struct ibv_wc completion;

	return !rdma_post_send(link->id, NULL, link->outgoing, length, link->mr,
			       0) &&
	       await_completion(link, link->id->send_cq, &completion);
}

size_t raw_link_receive(struct raw_link *link, char frame[RAW_FRAME])
{
	struct ibv_wc completion;
	char *buffer;

	if (!await_completion(link, link->id->recv_cq, &completion))
		return 0;
	link->needs_nudge = false;
	buffer = (char *)(uintptr_t)completion.wr_id;
	memcpy(frame, buffer, completion.byte_len);
	post_receive(link, buffer);
	return completion.byte_len;
}

/* This waits for its completion even after a disconnect, since the status tells why that came. */
enum ibv_wc_status raw_link_move(struct raw_link *link, bool write, __u32 key, __u64 address,
				 size_t length)
{
	typeof(rdma_post_read) *post = write ? rdma_post_write : rdma_post_read;
	struct ibv_wc completion;

	if (post(link->id, NULL, link->memory, length, link->mr, 0, address, key) ||
	    rdma_get_send_comp(link->id, &completion) != 1)
		err(1, "an RDMA %s", write ? "WRITE" : "READ");
	return completion.status;
}

void raw_link_await_drop(struct raw_link *link)
{
	expect_event(link, RDMA_CM_EVENT_DISCONNECTED);
	rdma_disconnect(link->id);
}
