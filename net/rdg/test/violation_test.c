// SPDX-License-Identifier: GPL-2.0
/* Each way for a peer to break the protocol, and some that only come close. */
#include "pair.h"

#define RECORD(name, ...)	{ .type = RDG_RECORD_##name, __VA_ARGS__ }
#define DATA(p, i, s, l) \
	RECORD(DATA, .port = p, .sport = U16_MAX, .id = i, .size = s, .len = l)
#define REFUSE(p, i, why)	RECORD(REFUSE, .port = p, .id = i, .code = why)

/* Port 1 is bound and roomy, port 2 takes one datagram, port 9 is unbound. */
struct offence {
	const char *name;
	enum rdg_violation violation;
	/* The victim takes these, and answers them, before the offence. */
	struct rdg_record prelude[2];
	struct rdg_record records[3];
};

#define FULL { DATA(2, 1, 0, 0), DATA(2, 2, 0, 0) }

static const struct offence against_receiver[] = {
	{ "unknown type", RDG_VIOLATION_TYPE, {}, { { .type = 7 } } },
	{ "optional type", RDG_VIOLATION_NONE, {}, { { .type = 0x87, .len = 5 } } },
	{ "largest datagram", RDG_VIOLATION_NONE, {}, { DATA(1, 1, RDG_MAX_DATAGRAM, 1) } },
	{ "too large", RDG_VIOLATION_LENGTH, {}, { DATA(1, 1, RDG_MAX_DATAGRAM + 1, 1) } },
	{ "payload beyond size", RDG_VIOLATION_LENGTH, {}, { DATA(1, 1, 4, 5) } },
	{ "id below floor", RDG_VIOLATION_ID, {}, { DATA(1, 0, 0, 0) } },
	{ "last id", RDG_VIOLATION_ID, {}, { DATA(1, U64_MAX, 0, 0) } },
	{ "MORE beyond size", RDG_VIOLATION_LENGTH, { DATA(1, 1, 4, 1) },
	  { RECORD(MORE, .port = 1, .len = 4) } },
	{ "empty MORE", RDG_VIOLATION_LENGTH, { DATA(1, 1, 4, 1) },
	  { RECORD(MORE, .port = 1) } },
	{ "MORE for a new port", RDG_VIOLATION_SEQUENCE, {},
	  { RECORD(MORE, .port = 1, .len = 1) } },
	{ "MORE after the end", RDG_VIOLATION_SEQUENCE, { DATA(1, 1, 1, 1) },
	  { RECORD(MORE, .port = 1, .len = 1) } },
	{ "ABORT after the end", RDG_VIOLATION_SEQUENCE, { DATA(1, 1, 1, 1) },
	  { RECORD(ABORT, .port = 1) } },
	{ "DATA before the end", RDG_VIOLATION_SEQUENCE, { DATA(1, 1, 4, 1) },
	  { DATA(1, 2, 0, 0) } },
	{ "RESUME unrefused", RDG_VIOLATION_SEQUENCE, { DATA(1, 1, 0, 0) },
	  { RECORD(RESUME, .port = 1) } },
	{ "RESUME before REFUSE", RDG_VIOLATION_SEQUENCE, {},
	  { DATA(9, 1, 0, 0), RECORD(RESUME, .port = 9) } },
	{ "RESUME after REFUSE", RDG_VIOLATION_NONE, { DATA(9, 1, 0, 0) },
	  { RECORD(RESUME, .port = 9) } },
	{ "RESUME before GRANT", RDG_VIOLATION_SEQUENCE, FULL, { RECORD(RESUME, .port = 2) } },
	{ "YIELD ungranted", RDG_VIOLATION_SEQUENCE, { DATA(1, 1, 0, 0) },
	  { RECORD(YIELD, .port = 1) } },
	{ "REWIND unhalted", RDG_VIOLATION_SEQUENCE, {}, { RECORD(REWIND) } },
};

/* It has sent id 1 to port 1, and has id 2 queued for it and id 3 for port 2. */
static const struct offence against_sender[] = {
	{ "no reason", RDG_VIOLATION_TYPE, {}, { REFUSE(1, 1, 0) } },
	{ "unknown reason", RDG_VIOLATION_TYPE, {}, { REFUSE(1, 1, 4) } },
	{ "REFUSE of no flow", RDG_VIOLATION_SEQUENCE, {}, { REFUSE(3, 1, 1) } },
	{ "REFUSE of a silent flow", RDG_VIOLATION_SEQUENCE, {}, { REFUSE(2, 3, 1) } },
	{ "REFUSE of the unsent", RDG_VIOLATION_ID, {}, { REFUSE(1, 3, 1) } },
	{ "REFUSE of the future", RDG_VIOLATION_ID, {}, { REFUSE(1, 4, 1) } },
	{ "REFUSE twice", RDG_VIOLATION_SEQUENCE, {}, { REFUSE(1, 1, 1), REFUSE(1, 1, 1) } },
	{ "GRANT of no flow", RDG_VIOLATION_SEQUENCE, {}, { RECORD(GRANT, .port = 3) } },
	{ "GRANT unasked", RDG_VIOLATION_SEQUENCE, {}, { RECORD(GRANT, .port = 1) } },
	{ "GRANT once", RDG_VIOLATION_NONE, {}, { REFUSE(1, 1, 1), RECORD(GRANT, .port = 1) } },
	{ "GRANT twice", RDG_VIOLATION_SEQUENCE, {},
	  { REFUSE(1, 1, 1), RECORD(GRANT, .port = 1), RECORD(GRANT, .port = 1) } },
	{ "HALT twice", RDG_VIOLATION_SEQUENCE, {}, { RECORD(HALT), RECORD(HALT) } },
};

static void describe(const struct offence *offence, char *text)
{
	strscpy(text, offence->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(receiver, against_receiver, describe);
KUNIT_ARRAY_PARAM(sender, against_sender, describe);

static int forge(struct rdg_fake_end *victim, const struct rdg_record *records, u32 most)
{
	u32 count = 0;

	while (count < most && records[count].type)
		count++;
	return rdg_pair_forge(victim, records, count);
}

static void receiver_records(struct kunit *test)
{
	const struct offence *offence = test->param_value;
	struct rdg_pair *pair = test->priv;

	rdg_fake_resize(&pair->b_node, 2, rdg_cost(0));
	KUNIT_ASSERT_EQ(test, forge(&pair->b, offence->prelude, ARRAY_SIZE(offence->prelude)), 0);
	rdg_fake_frame_free(&pair->world, rdg_fake_output(&pair->b));
	KUNIT_EXPECT_EQ(test, forge(&pair->b, offence->records, ARRAY_SIZE(offence->records)),
			(int)offence->violation);
}

static void sender_records(struct kunit *test)
{
	const struct offence *offence = test->param_value;
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 1, 0);
	rdg_pair_send(pair);
	rdg_pair_queue(pair, 1, 0);
	rdg_pair_queue(pair, 2, 0);
	KUNIT_EXPECT_EQ(test, forge(&pair->a, offence->records, ARRAY_SIZE(offence->records)),
			(int)offence->violation);
}

static void yield_for_too_much(struct kunit *test)
{
	struct rdg_record records[] = {
		RECORD(RESUME, .port = 2),
		RECORD(YIELD, .port = 2, .size = rdg_cost(RDG_MAX_DATAGRAM) + 1),
	};
	struct rdg_pair *pair = test->priv;

	rdg_fake_resize(&pair->b_node, 2, rdg_cost(0));
	rdg_pair_queue(pair, 2, 0);
	rdg_pair_queue(pair, 2, 0);
	rdg_pair_send(pair);
	rdg_fake_read(&pair->b_node, 2, 1);
	rdg_pair_answer(pair);
	KUNIT_EXPECT_EQ(test, rdg_pair_forge(&pair->b, records, 2), RDG_VIOLATION_LENGTH);
}

static void rewind_before_halt(struct kunit *test)
{
	struct rdg_record records[] = { DATA(1, 1, 0, 0), RECORD(REWIND) };
	struct rdg_pair *pair = test->priv;

	pair->b.starved = true;
	KUNIT_EXPECT_EQ(test, rdg_pair_forge(&pair->b, records, 2), RDG_VIOLATION_SEQUENCE);
}

/* A frame with one optional record of @payload bytes, cut to @len. */
static int frame_of(struct rdg_pair *pair, u16 payload, u32 len)
{
	struct rdg_record record = RECORD(OPTIONAL, .len = payload);
	struct rdg_header header = { .floor = 1 };
	struct rdg_fake_frame *frame = rdg_fake_frame_craft(&pair->world, &header, &record, 1);

	frame->in.len = len;
	return rdg_fake_input(&pair->a, frame);
}

static void frame_lengths(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	KUNIT_EXPECT_EQ(test, frame_of(pair, 0, 16), RDG_VIOLATION_NONE);
	KUNIT_EXPECT_EQ(test, frame_of(pair, 988, 1024), RDG_VIOLATION_NONE);
	KUNIT_EXPECT_EQ(test, frame_of(pair, 989, 1025), RDG_VIOLATION_LENGTH);
	KUNIT_EXPECT_EQ(test, frame_of(pair, 0, 15), RDG_VIOLATION_LENGTH);
	KUNIT_EXPECT_EQ(test, frame_of(pair, 0, 35), RDG_VIOLATION_LENGTH);
	KUNIT_EXPECT_EQ(test, frame_of(pair, 1, 36), RDG_VIOLATION_LENGTH);
}

static int header_of(struct rdg_pair *pair, u16 credits, u32 ack, u64 floor)
{
	struct rdg_header header = {
		.flags = 0xfe, .credits = credits, .ack = ack, .floor = floor
	};

	return rdg_fake_input(&pair->a, rdg_fake_frame_craft(&pair->world, &header, NULL, 0));
}

static void headers(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 1, 0);
	rdg_pair_send(pair);
	KUNIT_EXPECT_EQ(test, header_of(pair, 2, 0, 1), RDG_VIOLATION_CREDITS);
	KUNIT_EXPECT_EQ(test, header_of(pair, 0, 2, 1), RDG_VIOLATION_ACK);
	KUNIT_EXPECT_EQ(test, header_of(pair, 1, 1, 5), RDG_VIOLATION_NONE);
	KUNIT_EXPECT_EQ(test, header_of(pair, 0, 0, 5), RDG_VIOLATION_ACK);
	KUNIT_EXPECT_EQ(test, header_of(pair, 0, 1, 4), RDG_VIOLATION_ID);
}

static void frame_without_a_credit(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	u32 i;

	for (i = 0; i < RDG_PAIR_DEPTH; i++)
		KUNIT_EXPECT_EQ(test, header_of(pair, 0, 0, 1), RDG_VIOLATION_NONE);
	KUNIT_EXPECT_EQ(test, header_of(pair, 0, 0, 1), RDG_VIOLATION_CREDITS);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(receiver_records, receiver_gen_params),
	KUNIT_CASE_PARAM(sender_records, sender_gen_params),
	KUNIT_CASE(yield_for_too_much),
	KUNIT_CASE(rewind_before_halt),
	KUNIT_CASE(frame_lengths),
	KUNIT_CASE(headers),
	KUNIT_CASE(frame_without_a_credit),
	{}
};

static struct kunit_suite violation_suite = {
	.name = "rdg_violation",
	.init = rdg_pair_init,
	.exit = rdg_pair_exit,
	.test_cases = cases,
};

kunit_test_suite(violation_suite);
