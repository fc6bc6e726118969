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
/* More than fits in RDG_MAX_CHUNKS of the smallest frames. */
#define MAX_TRANSFER	10000
#define NR_REGIONS	3
#define CHECK(condition) RDG_FAKE_CHECK(&world, condition)

static struct rdg_fake_world world;
static struct rdg_fake_node node;
static struct rdg_fake_end end;
static struct rdg_fake_dgram outs[MAX_OUTS];
static struct rdg_fake_transfer transfers[MAX_OUTS];
static u32 nr_outs;
static u32 features;
static u64 last_id[RDG_FAKE_PORTS];

/* Each is an object by itself, so that ASan guards its edges. */
static u8 local[MAX_TRANSFER], readable[3000], writable[100], both[2000];
static struct rdg_fake_region regions[NR_REGIONS] = {
	{ .cookie = 0, .bytes = both, .len = sizeof(both),
	  .rights = RDG_LEND_READ | RDG_LEND_WRITE },
	{ .cookie = 1, .bytes = readable, .len = sizeof(readable), .rights = RDG_LEND_READ },
	{ .cookie = 2, .bytes = writable, .len = sizeof(writable), .rights = RDG_LEND_WRITE },
};

static struct rdg_engine *const engine = &end.engine;

/* One more than can be bound. */
static u16 take_port(struct input *input)
{
	return take(input, 1) % (RDG_FAKE_PORTS + 1);
}

static void queue(u16 port, u32 len, struct rdg_fake_transfer *transfer)
{
	if (nr_outs < MAX_OUTS && !rdg_fake_queue(&end, &outs[nr_outs], port, 0, len, transfer))
		outs[nr_outs++].entry.urgent = len % 2;
}

static void queue_transfer(u16 port, struct input *input)
{
	struct rdg_fake_transfer *transfer = &transfers[nr_outs];
	struct rdg_transfer *proto = &transfer->proto;
	u8 choice = take(input, 1);

	if (nr_outs == MAX_OUTS)
		return;
	*transfer = (struct rdg_fake_transfer){ .proto.op = choice % 8 % (RDG_OP_SWAP + 1) };
	proto->len = rdg_op_is_atomic(proto->op) ? sizeof(u64) :
						   1 + take_small(input) * 41 % MAX_TRANSFER;
	proto->silent = proto->op != RDG_OP_NONE && choice & 0x08;
	transfer->unwanted = proto->op == RDG_OP_READ && choice & 0x10;
	transfer->bytes = local + MAX_TRANSFER - proto->len;
	queue(port, proto->silent ? 0 : choice / 32 * 330, transfer);
}

static void arrived(struct rdg_fake_end *unused, const struct rdg_fake_arrival *arrival)
{
	CHECK(arrival->id > last_id[arrival->port]);
	last_id[arrival->port] = arrival->id;
	/* As a ping is answered. */
	if (!arrival->port)
		queue(arrival->sport % RDG_FAKE_PORTS, 0, NULL);
}

static void resolved(struct rdg_fake_end *unused, struct rdg_fake_dgram *out)
{
	struct rdg_transfer *transfer = out->entry.transfer;

	if (transfer && transfer->op != RDG_OP_NONE && !to_fake_transfer(transfer)->complete)
		CHECK(out->verdict != RDG_VERDICT_DELIVERED && !out->entry.horizon);
	else
		CHECK(out->verdict < RDG_VERDICT_NO_REGION);
	if (out->verdict == RDG_VERDICT_DELIVERED && !(transfer && transfer->silent))
		CHECK(out->entry.exposed && out->entry.sent == out->entry.len);
	if (out->verdict == RDG_VERDICT_REFUSED)
		CHECK(!out->entry.exposed);
}

static void relink(u8 choice)
{
	struct rdg_hello terms = {
		.features = features,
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

/* Its lengths are right, unless the input asks for others. */
static void take_chunk(struct input *input, struct rdg_record *record, struct rdg_wire_chunk *wire)
{
	u8 choice = take(input, 1);
	struct rdg_chunk chunk = { .op = choice % 8 };

	chunk.len = rdg_op_is_atomic(chunk.op) && !(choice & 0x08) ? 8 : 1 + take_small(input);
	record->code = chunk.op;
	record->size = chunk.len;
	record->len = choice & 0x10 ? take_small(input) :
				      RDG_CHUNK_LEN + rdg_chunk_tail_len(&chunk, features);
	if (rdg_op_is_atomic(chunk.op)) {
		record->id = 1 + take_small(input);
		record->sport = take_small(input);
	}
	wire->cookie = cpu_to_be64(choice >> 6);
	wire->offset = cpu_to_be64(take_small(input));
	wire->rest = cpu_to_be32(choice & 0x20 ? take_small(input) : 0);
}

/* Likewise, for the chunk that is @nth in line for its result. */
static void take_result(struct input *input, struct rdg_record *record, u32 nth)
{
	const struct rdg_initiator *initiator = &engine->tx.initiator;
	u32 index = (initiator->oldest + nth) % RDG_MAX_CHUNKS;
	u8 choice = take(input, 1);

	record->code = choice & 0x08 ? choice % 8 : RDG_STATUS_DONE;
	if (choice & 0x10)
		record->len = take_small(input);
	else if (!record->code)
		record->len = rdg_result_len(&initiator->chunks[index].chunk, features);
}

static void take_record(struct input *input, struct rdg_record *record, u64 floor)
{
	static const u8 types[] = {
		RDG_RECORD_DATA, RDG_RECORD_MORE, RDG_RECORD_ABORT, RDG_RECORD_RESUME,
		RDG_RECORD_YIELD, RDG_RECORD_REWIND, RDG_RECORD_REFUSE, RDG_RECORD_GRANT,
		RDG_RECORD_HALT, RDG_RECORD_BYE, RDG_RECORD_OPTIONAL, 0,
		RDG_RECORD_CHUNK, RDG_RECORD_RESULT, RDG_RECORD_COOKIE,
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
	case RDG_RECORD_COOKIE:
		record->code = take(input, 1);
		break;
	case RDG_RECORD_CHUNK:
	case RDG_RECORD_RESULT:
		break;
	default:
		record->len = take_small(input);
	}
}

/* Puts each chunk at the start of its record's payload, as far as that has room. */
static void write_chunks(struct rdg_fake_frame *frame, const struct rdg_wire_chunk *chunks)
{
	struct rdg_record record;
	u32 at = RDG_HEADER_LEN;

	for (; rdg_record_decode(&record, &frame->in, at); at += record.len, chunks++) {
		at += RDG_RECORD_LEN;
		if (record.type == RDG_RECORD_CHUNK)
			rdg_fake_frame_write(frame, at, chunks,
					     min_t(u32, record.len, RDG_CHUNK_LEN));
	}
}

static void feed_records(struct input *input)
{
	struct rdg_header header = { .ack = engine->tx.acked, .floor = engine->rx.floor };
	struct rdg_wire_chunk chunks[MAX_RECORDS] = {};
	struct rdg_record records[MAX_RECORDS];
	struct rdg_fake_frame *frame;
	u8 shape = take(input, 1);
	u32 i, results = 0, count = shape % MAX_RECORDS;

	header.flags = shape >> 7;
	header.credits = shape & 0x08 ? take_small(input) :
			 end.channel.credits.depth - end.channel.credits.ours;
	if (shape & 0x10)
		header.ack = engine->tx.sent - take_small(input);
	if (shape & 0x20)
		header.floor += take_small(input);
	for (i = 0; i < count; i++) {
		take_record(input, &records[i], header.floor);
		if (records[i].type == RDG_RECORD_CHUNK)
			take_chunk(input, &records[i], &chunks[i]);
		if (records[i].type == RDG_RECORD_RESULT)
			take_result(input, &records[i], results++);
	}
	frame = rdg_fake_frame_craft(&world, &header, records, count);
	write_chunks(frame, chunks);
	feed(frame);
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
	if (choice & 0x20 && rdg_initiator_is_ignored(&engine->tx.initiator))
		relink(0);
	end.channel.ack_now |= choice & 0x04 && rdg_rx_owes_ack(&engine->rx);
	end.channel.probe |= choice & 0x08;
	end.channel.bye |= choice & 0x10;
}

static void work(u32 steps, bool with_device)
{
	while (steps--) {
		rdg_engine_tidy(engine);
		if (with_device && !rdg_fake_register(&end))
			rdg_fake_move(&end, NULL, U32_MAX);
	}
	rdg_fake_collect(&end);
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
		work(choice / 32 * 2, choice % 16 != 5);
		transmit(choice & 0x10);
		break;
	case 8:
		queue(choice / 16 % RDG_FAKE_PORTS, take_small(input) % 70000, NULL);
		break;
	case 9:
		queue_transfer(choice / 16 % RDG_FAKE_PORTS, input);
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
		features = (choice & 0x10 ? RDG_FEATURE_KEYS : 0) |
			   (choice / 32 == 7 ? 0 : RDG_FEATURE_TRANSFERS);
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
	features = RDG_FEATURE_TRANSFERS;
	memset(both, 0, sizeof(both));

	node.world = &world;
	node.regions = NULL;
	for (i = 0; i < NR_REGIONS; i++)
		rdg_fake_lend(&node, &regions[i]);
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
