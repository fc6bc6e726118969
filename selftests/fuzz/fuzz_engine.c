// SPDX-License-Identifier: GPL-2.0
/*
 * One engine, whose peer sends anything at all, between things that happen on
 * its own host. Numbers in frames are mostly relative to the engine's state, so
 * that a mutation leaves the rest of the story valid.
 */
#include <stdio.h>

#include "input.h"
#include "test/fake.h"

#define MAX_OUTS	64
#define MAX_RECORDS	8
#define CHECK(condition) RDG_FAKE_CHECK(&world, condition)

static struct rdg_fake_world world;
static struct rdg_fake_node node;
static struct rdg_fake_end end;
static struct rdg_fake_dgram outs[MAX_OUTS];
static u32 nr_outs;
static u64 last_id[RDG_FAKE_PORTS];

static struct rdg_engine *const engine = &end.engine;

/* One more than can be bound. */
static u16 take_port(struct input *input)
{
	return take(input, 1) % (RDG_FAKE_PORTS + 1);
}

static void queue(u16 port, u32 len)
{
	if (nr_outs < MAX_OUTS && !rdg_fake_queue(&end, &outs[nr_outs], port, 0, len))
		outs[nr_outs++].entry.urgent = len % 2;
}

static void arrived(struct rdg_fake_end *unused, const struct rdg_fake_arrival *arrival)
{
	CHECK(arrival->id > last_id[arrival->port]);
	last_id[arrival->port] = arrival->id;
	/* As a ping is answered. */
	if (!arrival->port)
		queue(arrival->sport % RDG_FAKE_PORTS, 0);
}

static void resolved(struct rdg_fake_end *unused, struct rdg_fake_dgram *out)
{
	if (out->verdict == RDG_VERDICT_DELIVERED)
		CHECK(out->entry.exposed && out->entry.sent == out->entry.len);
	if (out->verdict == RDG_VERDICT_REFUSED)
		CHECK(!out->entry.exposed);
}

static void relink(u8 choice)
{
	struct rdg_hello terms = {
		.frame_size = RDG_FRAME_MIN << (choice & 3) * 2,
		.depth = RDG_DEPTH_MIN << (choice >> 2 & 3),
	};
	bool resumed = !(choice & 0x10);

	rdg_fake_stop(&end);
	rdg_fake_start(&end, &terms, RDG_ROLE_SELF - (choice >> 5) % 3, resumed);
	if (!resumed)
		memset(last_id, 0, sizeof(last_id));
}

static void feed(struct rdg_fake_frame *frame)
{
	struct rdg_rx_flow *flow;

	if (rdg_fake_input(&end, frame))
		relink(0);
	else
		rdg_credits_repost(&end.channel.credits, 1);

	/* A peer that has admitted to seeing an ack cannot rely on the mark any more. */
	list_for_each_entry(flow, &engine->rx.marks.obsolete, node)
		last_id[flow->port] = 0;
}

static void take_record(struct input *input, struct rdg_record *record, u64 floor)
{
	static const u8 types[] = {
		RDG_RECORD_DATA, RDG_RECORD_MORE, RDG_RECORD_ABORT, RDG_RECORD_RESUME,
		RDG_RECORD_YIELD, RDG_RECORD_REWIND, RDG_RECORD_REFUSE, RDG_RECORD_GRANT,
		RDG_RECORD_HALT, RDG_RECORD_BYE, RDG_RECORD_OPTIONAL, 0,
	};

	*record = (struct rdg_record){ .type = types[take(input, 1) % sizeof(types)] };
	record->port = take_port(input);

	switch (record->type) {
	case RDG_RECORD_DATA:
		record->id = floor + take_small(input);
		record->sport = record->id;
		record->len = take_small(input);
		record->size = record->len + take_small(input);
		break;
	case RDG_RECORD_REFUSE:
		record->code = (take(input, 1) + 1) % 5;
		record->id = rdg_tx_floor(&engine->tx) + take_small(input);
		break;
	case RDG_RECORD_YIELD:
	case RDG_RECORD_GRANT:
		record->size = take_small(input);
		break;
	default:
		record->len = take_small(input);
	}
}

static void feed_records(struct input *input)
{
	struct rdg_header header = { .ack = engine->tx.acked, .floor = engine->rx.floor };
	struct rdg_record records[MAX_RECORDS];
	u8 shape = take(input, 1);
	u32 i, count = shape % MAX_RECORDS;

	header.flags = shape >> 7;
	header.credits = shape & 0x08 ? take_small(input) :
			 end.channel.credits.depth - end.channel.credits.ours;
	if (shape & 0x10)
		header.ack = engine->tx.sent - take_small(input);
	if (shape & 0x20)
		header.floor += take_small(input);
	for (i = 0; i < count; i++)
		take_record(input, &records[i], header.floor);
	feed(rdg_fake_frame_craft(&world, &header, records, count));
}

static void feed_bytes(struct input *input)
{
	size_t len = take(input, 1);

	len = min(len, input->left);
	feed(rdg_fake_frame_copy(&world, input->data, len));
	input->data += len;
	input->left -= len;
}

/* Whatever came in, what goes out is well formed. */
static void transmit(bool batching)
{
	struct rdg_fake_frame *frame;
	struct rdg_record record;
	u32 at;

	if (!rdg_fake_due(&end, batching))
		return;
	frame = rdg_fake_output(&end);
	for (at = RDG_HEADER_LEN; at < frame->in.len; at += RDG_RECORD_LEN + record.len)
		if (!CHECK(rdg_record_decode(&record, &frame->in, at)))
			break;
	rdg_fake_frame_free(&world, frame);
}

static void on_socket(struct input *input)
{
	u8 choice = take(input, 1);
	u16 port = choice % RDG_FAKE_PORTS;

	switch (choice / RDG_FAKE_PORTS % 4) {
	case 0:
		rdg_fake_read(&node, port, 1 + choice / 16);
		break;
	case 1:
		rdg_fake_unbind(&node, port);
		break;
	case 2:
		rdg_fake_bind(&node, port, take_small(input));
		break;
	default:
		rdg_fake_resize(&node, port, take_small(input));
	}
}

static void on_timer(u8 choice)
{
	if (choice & 0x01 && rdg_tx_needs_retry(&engine->tx))
		rdg_tx_retry(&engine->tx);
	if (choice & 0x02 && rdg_rx_is_hoarding(&engine->rx))
		relink(0);
	end.channel.ack_now |= choice & 0x04 && rdg_rx_owes_ack(&engine->rx);
	end.channel.probe |= choice & 0x08;
	end.channel.bye |= choice & 0x10;
}

static void step(struct input *input)
{
	u8 choice = take(input, 1);
	u32 index;

	switch (choice % 16) {
	case 0 ... 4:
		feed_records(input);
		break;
	case 5 ... 7:
		for (index = 0; index < choice / 32 * 2; index++)
			rdg_engine_tidy(engine);
		rdg_fake_collect(&end);
		transmit(choice & 0x10);
		break;
	case 8 ... 9:
		queue(choice / 16 % RDG_FAKE_PORTS, take_small(input) % 70000);
		break;
	case 10:
		index = take(input, 1);
		if (index < nr_outs && !outs[index].resolved)
			rdg_tx_resolve(&engine->tx, &outs[index].entry, RDG_VERDICT_CANCELLED);
		break;
	case 11:
		on_socket(input);
		break;
	case 12:
		on_timer(take(input, 1));
		break;
	case 13:
		relink(take(input, 1));
		break;
	case 14:
		shim_failures = take(input, 1);
		world.busy_odds = choice / 16 % 4;
		end.max_pieces = 1 + choice / 64 * 2;
		break;
	default:
		feed_bytes(input);
	}
}

int fuzz_one(const u8 *data, size_t size)
{
	struct input input = { data, size };
	u32 i;

	/* After the first time, only the generator needs a reset. */
	if (!node.world)
		rdg_fake_world_init(&world, 0);
	world.random = 0;
	world.busy_odds = 0;
	shim_failures = 0;
	nr_outs = 0;

	node.world = &world;
	for (i = 0; i < RDG_FAKE_PORTS; i++)
		rdg_fake_bind(&node, i, 64 << 3 * i);
	rdg_fake_end_init(&end, &node);
	end.arrived = arrived;
	end.resolved = resolved;
	relink(0x10);

	while (input.left && !world.failure) {
		step(&input);
		rdg_fake_audit(&end);
	}

	rdg_fake_end_destroy(&end);
	rdg_fake_unbind_all(&node);
	for (i = 0; i < nr_outs; i++)
		CHECK(outs[i].resolved);
	CHECK(!world.objects);
	if (world.failure) {
		fprintf(stderr, "%s\n", world.failure);
		abort();
	}
	return 0;
}
