// SPDX-License-Identifier: GPL-2.0
/* The protocol's calls to its host, each checked against what host.h promises. */
#include "fake.h"

static struct rdg_fake_end *to_end(struct rdg_host *host)
{
	return container_of(host, struct rdg_fake_end, host);
}

static void fake_fill(struct rdg_host *host, struct rdg_outframe *frame,
		      const struct rdg_out *out, u32 offset, u32 len)
{
	struct rdg_fake_world *world = to_end(host)->world;

	RDG_FAKE_CHECK(world, len && offset + len <= out->len);
	while (len) {
		const u8 *from = rdg_fake_payload(world, out->sport, offset);
		u32 n = min_t(u32, len, RDG_FAKE_PERIOD);

		/* The protocol never looks into a page, so the pattern can be one. */
		if (n < 300 || !rdg_outframe_attach(frame, (void *)world->pattern,
						    from - world->pattern, n))
			memcpy(rdg_outframe_stage(frame, n), from, n);
		offset += n;
		len -= n;
	}
}

static void fake_resolve(struct rdg_host *host, struct rdg_out *resolved,
			 enum rdg_verdict verdict)
{
	struct rdg_fake_out *out = container_of(resolved, struct rdg_fake_out, out);
	struct rdg_fake_end *end = to_end(host);

	RDG_FAKE_CHECK(end->world, !out->resolved);
	out->resolved = true;
	out->verdict = verdict;
	end->world->verdicts[verdict]++;
	if (end->resolved)
		end->resolved(end, out);
}

static void fake_leave(struct rdg_host *host, struct rdg_inlet *inlet)
{
	struct rdg_fake_socket *socket = inlet->sink;

	RDG_FAKE_CHECK(to_end(host)->world, !inlet->dgram);
	rdg_gate_leave(&socket->gate, &inlet->ticket);
	list_del_init(&inlet->granted);
}

static void fake_release(struct rdg_host *host, struct rdg_inlet *inlet)
{
	struct rdg_fake_world *world = to_end(host)->world;

	RDG_FAKE_CHECK(world, !inlet->dgram && !inlet->ticket.need);
	RDG_FAKE_CHECK(world, list_empty(&inlet->granted));
	rdg_fake_socket_put(world, inlet->sink);
}

/* An inlet's socket may have been closed, and its port bound again. */
static struct rdg_fake_socket *fake_lookup(struct rdg_fake_end *end,
					   struct rdg_inlet *inlet)
{
	struct rdg_fake_socket *socket;

	socket = inlet->port < RDG_FAKE_MAX_PORTS ? end->node->sockets[inlet->port] : NULL;
	if (!socket || socket == inlet->sink)
		return socket;
	if (inlet->sink) {
		fake_leave(&end->host, inlet);
		fake_release(&end->host, inlet);
	}
	socket->refs++;
	inlet->sink = socket;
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

static enum rdg_refusal fake_admit(struct rdg_host *host, struct rdg_inlet *inlet,
				   u16 sport, u32 size)
{
	struct rdg_fake_socket *socket = fake_lookup(to_end(host), inlet);
	struct rdg_fake_world *world = to_end(host)->world;
	enum rdg_refusal refusal = fake_trouble(world, socket);
	struct rdg_fake_arrival *arrival;

	RDG_FAKE_CHECK(world, !inlet->dgram && size <= RDG_MAX_DATAGRAM);
	if (refusal)
		return refusal;
	if (!rdg_gate_admit(&socket->gate, &inlet->ticket, rdg_cost(size))) {
		rdg_gate_wait(&socket->gate, &inlet->ticket, rdg_cost(size));
		return RDG_REFUSE_FULL;
	}

	socket->count++;
	socket->held += rdg_cost(size);
	RDG_FAKE_CHECK(world, socket->held <= socket->gate.limit || socket->count == 1);

	arrival = rdg_fake_alloc(world, sizeof(*arrival));
	*arrival = (struct rdg_fake_arrival){
		.id = inlet->id, .size = size, .port = inlet->port, .sport = sport,
		.intact = true,
	};
	INIT_LIST_HEAD(&arrival->node);
	inlet->dgram = arrival;
	return RDG_REFUSE_NONE;
}

static enum rdg_refusal fake_append(struct rdg_host *host, struct rdg_inlet *inlet,
				    struct rdg_inframe *frame, u32 offset, u32 len)
{
	struct rdg_fake_world *world = to_end(host)->world;
	struct rdg_fake_arrival *arrival = inlet->dgram;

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
	return fake_trouble(world, inlet->sink);
}

static enum rdg_refusal fake_deliver(struct rdg_host *host, struct rdg_inlet *inlet)
{
	struct rdg_fake_arrival *arrival = inlet->dgram;
	struct rdg_fake_socket *socket = inlet->sink;
	struct rdg_fake_end *end = to_end(host);
	enum rdg_refusal refusal = fake_trouble(end->world, socket);

	RDG_FAKE_CHECK(end->world, arrival->filled == arrival->size);
	if (refusal)
		return refusal;
	list_add_tail(&arrival->node, &socket->queue);
	inlet->dgram = NULL;
	if (end->arrived)
		end->arrived(end, arrival);
	return RDG_REFUSE_NONE;
}

static void fake_discard(struct rdg_host *host, struct rdg_inlet *inlet)
{
	rdg_fake_arrival_free(to_end(host)->world, inlet->sink, inlet->dgram);
	inlet->dgram = NULL;
}

static bool fake_wait(struct rdg_host *host, struct rdg_inlet *inlet, u32 cost)
{
	struct rdg_fake_socket *socket = fake_lookup(to_end(host), inlet);

	if (socket)
		rdg_gate_wait(&socket->gate, &inlet->ticket, cost);
	return socket;
}

static void fake_wake(struct rdg_ticket *ticket)
{
	struct rdg_inlet *inlet = container_of(ticket, struct rdg_inlet, ticket);

	list_move_tail(&inlet->granted, &to_end(ticket->owner)->granted);
}

static void fake_note(struct rdg_host *host, enum rdg_note note, u32 value)
{
	to_end(host)->world->notes[note] += note == RDG_NOTE_RETRANSMIT_BYTES ? value : 1;
}

static const struct rdg_host_ops fake_ops = {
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
};

void rdg_fake_end_init(struct rdg_fake_end *end, struct rdg_fake_node *node)
{
	*end = (struct rdg_fake_end){
		.host.ops = &fake_ops, .world = node->world, .node = node,
		.max_pieces = RDG_FRAME_PIECES,
	};
	INIT_LIST_HEAD(&end->granted);
	rdg_engine_init(&end->engine, &end->host);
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
	RDG_FAKE_CHECK(end->world, RB_EMPTY_ROOT(&engine->rx.inlets));
}

int rdg_fake_queue(struct rdg_fake_end *end, struct rdg_fake_out *out, u16 port,
		   u16 sport, u32 len)
{
	*out = (struct rdg_fake_out){ .out = { .len = len, .port = port, .sport = sport } };
	return rdg_tx_queue(&end->engine.tx, &out->out);
}

/* Answers every wake(). Returns whether there was one. */
bool rdg_fake_collect(struct rdg_fake_end *end)
{
	bool woken = !list_empty(&end->granted);

	while (!list_empty(&end->granted)) {
		struct rdg_fake_socket *socket;
		struct rdg_inlet *inlet;

		inlet = list_first_entry(&end->granted, struct rdg_inlet, granted);
		socket = inlet->sink;
		list_del_init(&inlet->granted);
		rdg_gate_serve(&socket->gate);
		rdg_rx_collect(&end->engine.rx, inlet);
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
}
