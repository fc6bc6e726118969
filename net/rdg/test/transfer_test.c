// SPDX-License-Identifier: GPL-2.0
/* Transfers: their records, their arithmetic, and what the simulation's honest peers never do. */
#include "pair.h"

#define FRAMES		RDG_FEATURE_TRANSFERS
#define KEYS		(RDG_FEATURE_TRANSFERS | RDG_FEATURE_KEYS)
#define IN_FRAME	(RDG_FRAME_MIN - RDG_HEADER_LEN - RDG_RECORD_LEN - RDG_CHUNK_LEN)
#define OPERANDS	sizeof(struct rdg_wire_operands)

static void relink(struct rdg_pair *pair, u32 features)
{
	pair->features = features;
	rdg_pair_relink(pair, RDG_FRAME_MIN, true);
}

/* The fixture's exit still uses the transfer, so KUnit frees that afterwards. */
static struct rdg_fake_dgram *begin(struct rdg_pair *pair, enum rdg_op op, u32 len)
{
	struct rdg_fake_transfer *transfer;
	struct rdg_fake_dgram *out;

	transfer = kunit_kzalloc(pair->test, sizeof(*transfer) + len, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(pair->test, transfer);
	transfer->proto.op = op;
	transfer->proto.len = len;
	transfer->bytes = (u8 *)(transfer + 1);
	out = rdg_pair_queue_with(pair, 1, 0, transfer);
	rdg_fake_tidy(&pair->a);
	return out;
}

/* The bytes here are the wire format. If they change, older peers break. */
static void chunk_encodes_and_decodes(struct kunit *test)
{
	static const struct rdg_chunk chunk = {
		.op = RDG_OP_SWAP, .slot = 0x7172, .len = 0x73747576, .id = 0x7778797a7b7c7d7e,
		.cookie = 0x0001020304050607, .offset = 0x08090a0b0c0d0e0f, .rest = 0x10111213,
		.key = 0x14151617, .address = 0x18191a1b1c1d1e1f,
	};
	static const struct rdg_operands operands = {
		.value = 0x2021222324252627, .mask = 0x28292a2b2c2d2e2f,
		.compare = 0x3031323334353637, .compare_mask = 0x38393a3b3c3d3e3f,
	};
	static const u8 record_bytes[20] = {
		33, 4, 0, 64, 0, 0, 0x71, 0x72, 0x73, 0x74, 0x75, 0x76,
		0x77, 0x78, 0x79, 0x7a, 0x7b, 0x7c, 0x7d, 0x7e,
	};
	struct rdg_pair *pair = test->priv;
	void *page = pair->world.staging;
	struct rdg_inframe in = { .pages = &page, .len = 20 + 64 };
	struct rdg_outframe out = { .buf = page };
	struct rdg_operands got_operands;
	struct rdg_record record;
	struct rdg_chunk got;
	u32 i;

	rdg_outframe_reset(&out);
	rdg_chunk_encode(&out, &chunk, OPERANDS);
	rdg_operands_encode(&out, &operands);
	KUNIT_ASSERT_EQ(test, out.len, in.len);
	for (i = 0; i < out.len; i++)
		KUNIT_EXPECT_EQ(test, out.buf[i], i < 20 ? record_bytes[i] : i - 20);

	KUNIT_ASSERT_TRUE(test, rdg_record_decode(&record, &in, 0));
	KUNIT_ASSERT_TRUE(test, rdg_chunk_decode(&got, &record, &in, 20));
	KUNIT_EXPECT_EQ(test, memcmp(&got, &chunk, offsetofend(struct rdg_chunk, op)), 0);
	rdg_operands_decode(&got_operands, &in, 20 + 32);
	KUNIT_EXPECT_EQ(test, memcmp(&got_operands, &operands, sizeof(operands)), 0);
}

static void operands_apply(struct kunit *test)
{
	static const struct {
		enum rdg_op op;
		u64 old;
		struct rdg_operands operands;
		u64 wanted;
	} sums[] = {
		{ RDG_OP_ADD, 0xffffffff, { 1 }, 0x100000000 },
		{ RDG_OP_ADD, 5, { -7ULL }, -2ULL },
		{ RDG_OP_ADD, U64_MAX, { 2 }, 1 },
		/* Each masked bit is the top of a field, which wraps by itself. */
		{ RDG_OP_ADD, 0x01ff, { 0x0101, 0x8080 }, 0x0200 },
		{ RDG_OP_ADD, 0x807f, { 0x8001, 0x8080 }, 0x0080 },
		{ RDG_OP_ADD, 0x0c, { 0x0a, U64_MAX }, 0x06 },
		{ RDG_OP_SWAP, 3, { 9, U64_MAX, 3, U64_MAX }, 9 },
		{ RDG_OP_SWAP, 3, { 9, U64_MAX, 3 | 1ULL << 63, U64_MAX }, 3 },
		{ RDG_OP_SWAP, 0x1234, { 0xabcd, 0xff00, 0x7734, 0x00ff }, 0xab34 },
		{ RDG_OP_SWAP, 0x1234, { 0xabcd, 0xff00, 0x1235, 0x00ff }, 0x1234 },
		{ RDG_OP_SWAP, 3, { 9, U64_MAX, 4, 0 }, 9 },
	};
	u64 new;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(sums); i++) {
		if (!rdg_operands_apply(&sums[i].operands, sums[i].op, sums[i].old, &new))
			new = sums[i].old;
		KUNIT_EXPECT_EQ_MSG(test, new, sums[i].wanted, "row %u", i);
	}
}

#define CHUNK(op, n, tail, ...) \
	{ .type = RDG_RECORD_CHUNK, .code = RDG_OP_##op, .size = n, \
	  .len = RDG_CHUNK_LEN + (tail), __VA_ARGS__ }
#define RESULT(status, n) { .type = RDG_RECORD_RESULT, .code = RDG_STATUS_##status, .len = n }

/* The victim has sent a chunk of 10 bytes for @sent, unless that is %RDG_OP_NONE. */
static const struct offence {
	const char *name;
	enum rdg_violation violation;
	u32 features;
	struct rdg_record record;
	enum rdg_op sent;
	u32 rest;
} offences[] = {
	{ "CHUNK unagreed", RDG_VIOLATION_TYPE, 0, CHUNK(READ, 1, 0) },
	{ "CHUNK cut short", RDG_VIOLATION_LENGTH, FRAMES, CHUNK(READ, 1, -1) },
	{ "unknown operation", RDG_VIOLATION_TYPE, FRAMES, CHUNK(SWAP + 1, 1, 0) },
	{ "empty read", RDG_VIOLATION_LENGTH, FRAMES, CHUNK(READ, 0, 0) },
	{ "read with data", RDG_VIOLATION_LENGTH, FRAMES, CHUNK(READ, 1, 1) },
	{ "longest in a frame", RDG_VIOLATION_NONE, FRAMES, CHUNK(READ, IN_FRAME, 0) },
	{ "too long for a frame", RDG_VIOLATION_LENGTH, FRAMES, CHUNK(READ, IN_FRAME + 1, 0) },
	{ "longest with a key", RDG_VIOLATION_NONE, KEYS, CHUNK(WRITE, RDG_MAX_CHUNK, 0) },
	{ "too long for a key", RDG_VIOLATION_LENGTH, KEYS, CHUNK(WRITE, RDG_MAX_CHUNK + 1, 0) },
	{ "write short of data", RDG_VIOLATION_LENGTH, FRAMES, CHUNK(WRITE, 5, 4) },
	{ "write with key and data", RDG_VIOLATION_LENGTH, KEYS, CHUNK(WRITE, 5, 5) },
	{ "last slot", RDG_VIOLATION_NONE, KEYS, CHUNK(ADD, 8, OPERANDS, .id = 1, .sport = 7) },
	{ "no such slot", RDG_VIOLATION_ID, KEYS, CHUNK(ADD, 8, OPERANDS, .id = 1, .sport = 8) },
	{ "atomic without id", RDG_VIOLATION_ID, KEYS, CHUNK(SWAP, 8, OPERANDS) },
	{ "atomic without operands", RDG_VIOLATION_LENGTH, KEYS, CHUNK(ADD, 8, 0, .id = 1) },
	{ "narrow atomic", RDG_VIOLATION_LENGTH, KEYS, CHUNK(ADD, 4, OPERANDS, .id = 1) },
	{ "atomic with a rest", RDG_VIOLATION_LENGTH, KEYS, CHUNK(ADD, 8, OPERANDS, .id = 1),
	  .rest = 1 },
	{ "RESULT unasked", RDG_VIOLATION_SEQUENCE, FRAMES, RESULT(DONE, 0) },
	{ "unknown status", RDG_VIOLATION_TYPE, FRAMES, RESULT(CONTENDED + 1, 0), RDG_OP_WRITE },
	{ "data as asked", RDG_VIOLATION_NONE, FRAMES, RESULT(DONE, 10), RDG_OP_READ },
	{ "too little data", RDG_VIOLATION_LENGTH, FRAMES, RESULT(DONE, 9), RDG_OP_READ },
	{ "too much data", RDG_VIOLATION_LENGTH, FRAMES, RESULT(DONE, 11), RDG_OP_READ },
	{ "refusal with data", RDG_VIOLATION_LENGTH, FRAMES, RESULT(RANGE, 10), RDG_OP_READ },
	{ "data for a write", RDG_VIOLATION_LENGTH, FRAMES, RESULT(DONE, 10), RDG_OP_WRITE },
	{ "data despite a key", RDG_VIOLATION_LENGTH, KEYS, RESULT(DONE, 10), RDG_OP_READ },
	{ "COOKIE unagreed", RDG_VIOLATION_NONE, 0, { .type = RDG_RECORD_COOKIE, .code = 9 } },
};

static void describe(const struct offence *offence, char *text)
{
	strscpy(text, offence->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(offence, offences, describe);

static void records(struct kunit *test)
{
	const struct offence *offence = test->param_value;
	struct rdg_wire_chunk wire = { .rest = cpu_to_be32(offence->rest) };
	struct rdg_header header = { .floor = 1 };
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_frame *frame;

	relink(pair, offence->features);
	if (offence->sent) {
		begin(pair, offence->sent, 10);
		rdg_fake_register(&pair->a);
		rdg_pair_send(pair);
	}
	frame = rdg_fake_frame_craft(&pair->world, &header, &offence->record, 1);
	if (offence->rest)
		rdg_fake_frame_write(frame, RDG_HEADER_LEN + RDG_RECORD_LEN, &wire, sizeof(wire));
	KUNIT_EXPECT_EQ(test, rdg_fake_input(&pair->a, frame), offence->violation);
}

static void one_chunk_too_many(struct kunit *test)
{
	struct rdg_record chunks[RDG_MAX_CHUNKS];
	struct rdg_pair *pair = test->priv;
	u32 i;

	for (i = 0; i < RDG_MAX_CHUNKS; i++)
		chunks[i] = (struct rdg_record)CHUNK(READ, 1, 0);
	relink(pair, FRAMES);
	KUNIT_EXPECT_EQ(test, rdg_pair_forge(&pair->b, chunks, i), RDG_VIOLATION_NONE);
	KUNIT_EXPECT_EQ(test, rdg_pair_forge(&pair->b, chunks, 1), RDG_VIOLATION_SEQUENCE);
}

/* It would withdraw an offer whose key the link is still making. */
static void result_before_its_chunk(struct kunit *test)
{
	struct rdg_record result = RESULT(DONE, 0);
	struct rdg_pair *pair = test->priv;

	relink(pair, KEYS);
	begin(pair, RDG_OP_WRITE, 10);
	KUNIT_ASSERT_EQ(test, pair->a.device.offered, 1);
	KUNIT_EXPECT_EQ(test, rdg_pair_forge(&pair->a, &result, 1), RDG_VIOLATION_SEQUENCE);
}

/* Its program is told that nothing has touched its memory, so the peer must get no way to. */
static void cancelled_chunk_keeps_its_key_secret(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	const struct rdg_chunk *got = &pair->b.engine.target.chunks[0].chunk;
	struct rdg_fake_dgram *out;

	relink(pair, KEYS);
	out = begin(pair, RDG_OP_READ, 10);
	rdg_tx_resolve(&pair->a.engine.tx, &out->entry, RDG_VERDICT_CANCELLED);
	KUNIT_ASSERT_TRUE(test, rdg_fake_register(&pair->a));
	rdg_pair_settle(pair);

	KUNIT_EXPECT_FALSE(test, out->entry.transfer->exposed);
	KUNIT_EXPECT_EQ(test, got->len, 10);
	KUNIT_EXPECT_EQ(test, got->op, RDG_OP_NONE);
	KUNIT_EXPECT_EQ(test, got->key, 0);
	KUNIT_EXPECT_EQ(test, pair->a.device.withdrawn, 1);
}

static void only_a_chunk_that_was_given_up_can_be_ignored(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_initiator *initiator = &pair->a.engine.tx.initiator;
	struct rdg_fake_dgram *out;

	relink(pair, FRAMES);
	out = begin(pair, RDG_OP_READ, 10);
	rdg_pair_send(pair);
	KUNIT_EXPECT_FALSE(test, rdg_initiator_is_ignored(initiator));
	KUNIT_EXPECT_FALSE(test, rdg_initiator_is_ignored(initiator));

	rdg_tx_resolve(&pair->a.engine.tx, &out->entry, RDG_VERDICT_CANCELLED);
	KUNIT_EXPECT_FALSE(test, rdg_initiator_is_ignored(initiator));
	KUNIT_EXPECT_TRUE(test, rdg_initiator_is_ignored(initiator));
	rdg_pair_answer(pair);
	KUNIT_EXPECT_FALSE(test, rdg_initiator_is_ignored(initiator));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(chunk_encodes_and_decodes),
	KUNIT_CASE(operands_apply),
	KUNIT_CASE_PARAM(records, offence_gen_params),
	KUNIT_CASE(one_chunk_too_many),
	KUNIT_CASE(result_before_its_chunk),
	KUNIT_CASE(cancelled_chunk_keeps_its_key_secret),
	KUNIT_CASE(only_a_chunk_that_was_given_up_can_be_ignored),
	{}
};

static struct kunit_suite transfer_suite = {
	.name = "rdg_transfer",
	.init = rdg_pair_init,
	.exit = rdg_pair_exit,
	.test_cases = cases,
};

kunit_test_suite(transfer_suite);
