// SPDX-License-Identifier: GPL-2.0
/* The protocol's calls to its owner, each checked against what owner.h promises. */
#include "fake.h"

static void fake_fill(struct rdg_engine_owner *owner, struct rdg_outframe *frame,
		      const struct rdg_tx_entry *out, u32 offset, u32 len)
{
	struct rdg_fake_world *world = to_fake_end(owner)->world;

	RDG_FAKE_CHECK(world, len && offset + len <= out->len);
	while (len) {
		const u8 *from = rdg_fake_payload(world, out->sport, offset);
		u32 n = min_t(u32, len, RDG_FAKE_PERIOD);
		/* The protocol never looks into a page, so the pattern can be one. */
		struct rdg_piece piece = { (void *)world->pattern, NULL, from - world->pattern, n };

		if (n < 300 || !rdg_outframe_attach(frame, piece))
			memcpy(rdg_outframe_stage(frame, n), from, n);
		offset += n;
		len -= n;
	}
}

static void fake_resolve(struct rdg_engine_owner *owner, struct rdg_tx_entry *resolved,
			 enum rdg_verdict verdict)
{
	struct rdg_fake_dgram *out = container_of(resolved, struct rdg_fake_dgram, entry);
	struct rdg_fake_end *end = to_fake_end(owner);

	RDG_FAKE_CHECK(end->world, !out->resolved);
	out->resolved = true;
	out->verdict = verdict;
	end->world->verdicts[verdict]++;
	if (end->resolved)
		end->resolved(end, out);
}

static void fake_leave(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow)
{
	struct rdg_fake_socket *socket = flow->sock;

	RDG_FAKE_CHECK(to_fake_end(owner)->world, !flow->dgram);
	rdg_rcvbuf_leave(&socket->rcvbuf, &flow->waiter);
	list_del_init(&flow->granted);
}

static void fake_release(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow)
{
	struct rdg_fake_world *world = to_fake_end(owner)->world;

	RDG_FAKE_CHECK(world, !flow->dgram && !flow->waiter.need);
	RDG_FAKE_CHECK(world, list_empty(&flow->granted));
	rdg_fake_socket_put(world, flow->sock);
}

/* A receive flow's socket may have been closed, and its port bound again. */
static struct rdg_fake_socket *fake_lookup(struct rdg_fake_end *end,
					   struct rdg_rx_flow *flow)
{
	struct rdg_fake_socket *socket;

	socket = flow->port < RDG_FAKE_MAX_PORTS ? end->node->sockets[flow->port] : NULL;
	if (!socket || socket == flow->sock)
		return socket;
	if (flow->sock) {
		fake_leave(&end->owner, flow);
		fake_release(&end->owner, flow);
	}
	socket->refs++;
	flow->sock = socket;
	return socket;
}

static enum rdg_refusal fake_trouble(struct rdg_fake_world *world,
				     const struct rdg_fake_socket *socket)
{
	if (!socket || socket->closed)
		return RDG_REFUSE_UNBOUND;
	return rdg_fake_one_in(world, world->busy_odds) ?
	       RDG_REFUSE_BUSY : RDG_REFUSE_NONE;
}

static enum rdg_refusal fake_admit(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow,
				   u16 sport, u32 size)
{
	struct rdg_fake_socket *socket = fake_lookup(to_fake_end(owner), flow);
	struct rdg_fake_world *world = to_fake_end(owner)->world;
	enum rdg_refusal refusal = fake_trouble(world, socket);
	struct rdg_fake_arrival *arrival;

	RDG_FAKE_CHECK(world, !flow->dgram && size <= RDG_MAX_DATAGRAM);
	if (refusal)
		return refusal;
	if (!rdg_rcvbuf_admit(&socket->rcvbuf, &flow->waiter, rdg_cost(size))) {
		rdg_rcvbuf_wait(&socket->rcvbuf, &flow->waiter, rdg_cost(size));
		return RDG_REFUSE_FULL;
	}

	socket->count++;
	socket->held += rdg_cost(size);
	RDG_FAKE_CHECK(world, socket->held <= socket->rcvbuf.limit || socket->count == 1);

	arrival = rdg_fake_alloc(world, sizeof(*arrival));
	*arrival = (struct rdg_fake_arrival){
		.id = flow->id, .size = size, .port = flow->port, .sport = sport,
		.intact = true,
	};
	INIT_LIST_HEAD(&arrival->node);
	flow->dgram = arrival;
	return RDG_REFUSE_NONE;
}

static enum rdg_refusal fake_append(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow,
				    struct rdg_inframe *frame, u32 offset, u32 len)
{
	struct rdg_fake_world *world = to_fake_end(owner)->world;
	struct rdg_fake_arrival *arrival = flow->dgram;

	RDG_FAKE_CHECK(world, offset + len <= frame->len);
	RDG_FAKE_CHECK(world, arrival->filled + len <= arrival->size);
	while (len) {
		const u8 *wanted = rdg_fake_payload(world, arrival->sport, arrival->filled);
		u32 n = min_t(u32, len, RDG_FAKE_PERIOD);

		rdg_inframe_read(frame, offset, world->scratch, n);
		arrival->intact &= !memcmp(world->scratch, wanted, n);
		arrival->filled += n;
		offset += n;
		len -= n;
	}
	return fake_trouble(world, flow->sock);
}

static enum rdg_refusal fake_deliver(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow)
{
	struct rdg_fake_arrival *arrival = flow->dgram;
	struct rdg_fake_socket *socket = flow->sock;
	struct rdg_fake_end *end = to_fake_end(owner);
	enum rdg_refusal refusal = fake_trouble(end->world, socket);

	RDG_FAKE_CHECK(end->world, arrival->filled == arrival->size);
	if (refusal)
		return refusal;
	arrival->cookie = end->engine.rx.cookie;
	arrival->cookie_use = end->engine.rx.cookie_use;
	list_add_tail(&arrival->node, &socket->queue);
	flow->dgram = NULL;
	if (end->arrived)
		end->arrived(end, arrival);
	return RDG_REFUSE_NONE;
}

static void fake_discard(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow)
{
	rdg_fake_arrival_free(to_fake_end(owner)->world, flow->sock, flow->dgram);
	flow->dgram = NULL;
}

static bool fake_wait(struct rdg_engine_owner *owner, struct rdg_rx_flow *flow, u32 cost)
{
	struct rdg_fake_socket *socket = fake_lookup(to_fake_end(owner), flow);

	if (socket)
		rdg_rcvbuf_wait(&socket->rcvbuf, &flow->waiter, cost);
	return socket;
}

static void fake_wake(struct rdg_rcvbuf_waiter *waiter)
{
	struct rdg_rx_flow *flow = container_of(waiter, struct rdg_rx_flow, waiter);

	list_move_tail(&flow->granted, &to_fake_end(waiter->owner)->granted);
}

static void fake_note(struct rdg_engine_owner *owner, enum rdg_note note, u32 value)
{
	to_fake_end(owner)->world->notes[note] += note == RDG_NOTE_RETRANSMIT_BYTES ? value : 1;
}

static const struct rdg_engine_ops fake_ops = {
	.fill = fake_fill,
	.resolve = fake_resolve,
	.admit = fake_admit,
	.append = fake_append,
	.deliver = fake_deliver,
	.discard = fake_discard,
	.wait = fake_wait,
	.leave = fake_leave,
	.release = fake_release,
	.wake = fake_wake,
	.note = fake_note,
	.offer = rdg_fake_op_offer,
	.withdraw = rdg_fake_op_withdraw,
	.load = rdg_fake_op_load,
	.store = rdg_fake_op_store,
	.complete = rdg_fake_op_complete,
	.put = rdg_fake_op_put,
	.get = rdg_fake_op_get,
	.modify = rdg_fake_op_modify,
	.move = rdg_fake_op_move,
};

void rdg_fake_end_init(struct rdg_fake_end *end, struct rdg_fake_node *node)
{
	*end = (struct rdg_fake_end){
		.owner.ops = &fake_ops, .world = node->world, .node = node,
		.max_pieces = RDG_FRAME_PIECES,
	};
	INIT_LIST_HEAD(&end->granted);
	rdg_engine_init(&end->engine, &end->owner);
}

void rdg_fake_end_destroy(struct rdg_fake_end *end)
{
	struct rdg_engine *engine = &end->engine;

	rdg_fake_stop(end);
	rdg_fake_tidy(end);
	rdg_engine_abandon(engine);
	rdg_fake_tidy(end);
	rdg_engine_destroy(engine);
	RDG_FAKE_CHECK(end->world, !engine->tx.count && !engine->tx.spare);
	RDG_FAKE_CHECK(end->world, RB_EMPTY_ROOT(&engine->tx.flows));
	RDG_FAKE_CHECK(end->world, RB_EMPTY_ROOT(&engine->rx.flows));
}

int rdg_fake_queue(struct rdg_fake_end *end, struct rdg_fake_dgram *out, u16 port,
		   u16 sport, u32 len, struct rdg_fake_transfer *transfer)
{
	*out = (struct rdg_fake_dgram){ .entry = { .len = len, .port = port, .sport = sport } };
	if (transfer)
		out->entry.transfer = &transfer->proto;
	return rdg_tx_queue(&end->engine.tx, &out->entry);
}

/* Answers every wake(). Returns whether there was one. */
bool rdg_fake_collect(struct rdg_fake_end *end)
{
	bool woken = !list_empty(&end->granted);

	while (!list_empty(&end->granted)) {
		struct rdg_fake_socket *socket;
		struct rdg_rx_flow *flow;

		flow = list_first_entry(&end->granted, struct rdg_rx_flow, granted);
		socket = flow->sock;
		list_del_init(&flow->granted);
		rdg_rcvbuf_serve(&socket->rcvbuf);
		rdg_rx_collect(&end->engine.rx, flow);
	}
	return woken;
}

/* Does all the work that the engine has put off. Returns whether there was any. */
bool rdg_fake_tidy(struct rdg_fake_end *end)
{
	bool any = false;

	while (rdg_engine_tidy(&end->engine))
		any = true;
	return any;
}

/* Gives a stopped engine a new link. */
void rdg_fake_start(struct rdg_fake_end *end, const struct rdg_hello *terms, enum rdg_role role,
		    bool resumed)
{
	rdg_fake_tidy(end);
	if (!resumed)
		rdg_engine_forget(&end->engine);
	rdg_fake_tidy(end);
	rdg_engine_start(&end->engine, &end->channel, terms, role);
	end->device.has_keys = terms->features & RDG_FEATURE_KEYS;
}
