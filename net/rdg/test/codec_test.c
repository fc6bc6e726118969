// SPDX-License-Identifier: GPL-2.0
/* The bytes here are the wire format. If they change, older peers break. */
#include <linux/sizes.h>

#include "pair.h"

static const struct rdg_hello hello = {
	.version_min = 1, .version_max = 2, .lane = 3, .reject = 4,
	.features = 0x05060708, .frame_size = 0x090a0b0c, .depth = 0x0d0e,
	.mtu = 0x0f10, .attempt = 0x11121314, .instance = 0x15161718191a1b1c,
	.session = 0x1d1e1f2021222324, .last_link = 0x25262728,
	.last_cause = 0x292a, .last_detail = 0x2b2c,
	.from_token = 0x2d2e2f30, .to_token = 0x31323334,
};

static const u8 hello_bytes[56] = {
	'R', 'D', 'G', '!', 0x01, 0x02, 0x03, 0x04,
	0x05, 0x06, 0x07, 0x08, 0x09, 0x0a, 0x0b, 0x0c,
	0x0d, 0x0e, 0x0f, 0x10, 0x11, 0x12, 0x13, 0x14,
	0x15, 0x16, 0x17, 0x18, 0x19, 0x1a, 0x1b, 0x1c,
	0x1d, 0x1e, 0x1f, 0x20, 0x21, 0x22, 0x23, 0x24,
	0x25, 0x26, 0x27, 0x28, 0x29, 0x2a, 0x2b, 0x2c,
	0x2d, 0x2e, 0x2f, 0x30, 0x31, 0x32, 0x33, 0x34,
};

static const struct rdg_header header = {
	.flags = 0x81, .credits = 0x0203, .ack = 0x04050607, .floor = 0x08090a0b0c0d0e0f,
};

static const struct rdg_record record = {
	.type = 0x11, .code = 0x12, .len = 2, .port = 0x1314, .sport = 0x1516,
	.size = 0x1718191a, .id = 0x1b1c1d1e1f202122,
};

static const u8 frame_bytes[16 + 20 + 2] = {
	0x81, 0x00, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07,
	0x08, 0x09, 0x0a, 0x0b, 0x0c, 0x0d, 0x0e, 0x0f,
	0x11, 0x12, 0x00, 0x02, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1a,
	0x1b, 0x1c, 0x1d, 0x1e, 0x1f, 0x20, 0x21, 0x22,
	0x00, 0x00,
};

/* KUNIT_EXPECT_MEMEQ() is too new for Linux 6.1. */
static void expect_bytes(struct kunit *test, const void *got, size_t got_len,
			 const u8 *wanted, size_t len)
{
	size_t i;

	KUNIT_ASSERT_EQ(test, got_len, len);
	for (i = 0; i < len; i++)
		KUNIT_EXPECT_EQ_MSG(test, ((const u8 *)got)[i], wanted[i], "byte %zu", i);
}

static void expect_hello(struct kunit *test, const struct rdg_hello *got, const u8 *wanted)
{
	struct rdg_wire_hello wire;

	rdg_hello_encode(&wire, got);
	expect_bytes(test, &wire, sizeof(wire), wanted, sizeof(hello_bytes));
}

static void expect_record(struct kunit *test, const struct rdg_record *got)
{
	KUNIT_EXPECT_EQ(test, got->type, record.type);
	KUNIT_EXPECT_EQ(test, got->code, record.code);
	KUNIT_EXPECT_EQ(test, got->len, record.len);
	KUNIT_EXPECT_EQ(test, got->port, record.port);
	KUNIT_EXPECT_EQ(test, got->sport, record.sport);
	KUNIT_EXPECT_EQ(test, got->size, record.size);
	KUNIT_EXPECT_EQ(test, got->id, record.id);
}

static void numbers_keep_their_meaning(struct kunit *test)
{
	static const u8 numbers[] = {
		RDG_RECORD_DATA, RDG_RECORD_MORE, RDG_RECORD_ABORT, RDG_RECORD_RESUME,
		RDG_RECORD_YIELD, RDG_RECORD_REWIND, RDG_RECORD_REFUSE, RDG_RECORD_GRANT,
		RDG_RECORD_HALT, RDG_RECORD_BYE, RDG_RECORD_OPTIONAL, RDG_REFUSE_FULL,
		RDG_REFUSE_UNBOUND, RDG_REFUSE_BUSY, RDG_FRAME_ACK_NOW,
		RDG_DATAGRAM_OVERHEAD, RDG_RECORD_RAILS, RDG_FEATURE_STAND_IN, RDG_FEATURE_PROBE,
		RDG_RECORD_CHUNK, RDG_RECORD_RESULT, RDG_RECORD_COOKIE, RDG_FEATURE_TRANSFERS,
		RDG_FEATURE_KEYS, RDG_MAX_CHUNKS, RDG_COOKIE_GIVEN, RDG_COOKIE_USED,
		RDG_OP_READ, RDG_OP_WRITE, RDG_OP_ADD, RDG_OP_SWAP,
		RDG_STATUS_NO_REGION, RDG_STATUS_RANGE, RDG_STATUS_RIGHTS, RDG_STATUS_CONTENDED,
	};
	static const u8 wanted[] = {
		1, 2, 3, 4, 5, 6, 16, 17, 18, 32, 128, 1, 2, 3, 1, 64, 129, 1, 2,
		33, 34, 130, 4, 8, 8, 1, 2, 1, 2, 3, 4, 1, 2, 3, 4,
	};

	expect_bytes(test, numbers, sizeof(numbers), wanted, sizeof(wanted));
}

static void hello_encodes(struct kunit *test)
{
	expect_hello(test, &hello, hello_bytes);
}

static void hello_of_any_length_decodes(struct kunit *test)
{
	u8 data[64], wanted[sizeof(hello_bytes)];
	struct rdg_hello got;
	size_t len;

	memset(data, 0xff, sizeof(data));
	memcpy(data, hello_bytes, sizeof(hello_bytes));
	for (len = 8; len <= sizeof(data); len++) {
		memset(wanted, 0, sizeof(wanted));
		memcpy(wanted, data, min(len, sizeof(wanted)));
		KUNIT_ASSERT_TRUE(test, rdg_hello_decode(&got, data, len));
		expect_hello(test, &got, wanted);
	}
}

/* A host that ignores the feature must not take the request for its own addresses. */
static void stand_in_is_malformed_without_its_feature(struct kunit *test)
{
	struct rdg_hello got = { .features = RDG_FEATURE_STAND_IN, .frame_size = RDG_FRAME_MAX };
	struct rdg_wire_hello wire;

	rdg_hello_encode(&wire, &got);
	KUNIT_EXPECT_LT(test, be32_to_cpu(wire.frame_size), RDG_FRAME_MIN);
	KUNIT_ASSERT_TRUE(test, rdg_hello_decode(&got, &wire, sizeof(wire)));
	KUNIT_EXPECT_EQ(test, got.frame_size, RDG_FRAME_MAX);
}

static void foreign_data_is_no_hello(struct kunit *test)
{
	struct rdg_hello got;

	KUNIT_EXPECT_FALSE(test, rdg_hello_decode(&got, NULL, 56));
	KUNIT_EXPECT_FALSE(test, rdg_hello_decode(&got, hello_bytes, 7));
	KUNIT_EXPECT_FALSE(test, rdg_hello_decode(&got, "RDG?\1\1\0\0", 8));
}

static void frame_encodes(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_frame *frame;

	frame = rdg_fake_frame_craft(&pair->world, &header, &record, 1);
	expect_bytes(test, frame->pages[0], frame->in.len, frame_bytes, sizeof(frame_bytes));
	rdg_fake_frame_free(&pair->world, frame);
}

static void frame_decodes_unless_cut_short(struct kunit *test)
{
	void *page = (void *)frame_bytes;
	struct rdg_inframe frame = { .pages = &page };
	struct rdg_header got_header = {};
	struct rdg_record got = {};

	for (frame.len = 0; frame.len <= sizeof(frame_bytes); frame.len++) {
		KUNIT_EXPECT_EQ(test, rdg_header_decode(&got_header, &frame), frame.len >= 16);
		KUNIT_EXPECT_EQ(test, rdg_record_decode(&got, &frame, 16), frame.len == 38);
		KUNIT_EXPECT_FALSE(test, rdg_record_decode(&got, &frame, U32_MAX));
	}
	KUNIT_EXPECT_EQ(test, got_header.flags, header.flags);
	KUNIT_EXPECT_EQ(test, got_header.credits, header.credits);
	KUNIT_EXPECT_EQ(test, got_header.ack, header.ack);
	KUNIT_EXPECT_EQ(test, got_header.floor, header.floor);
	expect_record(test, &got);
}

static void record_decodes_across_pages(struct kunit *test)
{
	struct rdg_record records[2] = { {}, record }, got;
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_frame *frame;
	u32 at;

	/* With larger pages, no record can straddle two. */
	for (at = SZ_4K - RDG_RECORD_LEN; at <= SZ_4K; at++) {
		records[0].len = at - RDG_HEADER_LEN - RDG_RECORD_LEN;
		frame = rdg_fake_frame_craft(&pair->world, &header, records, 2);
		KUNIT_EXPECT_TRUE(test, rdg_record_decode(&got, &frame->in, at));
		expect_record(test, &got);
		rdg_fake_frame_free(&pair->world, frame);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(numbers_keep_their_meaning),
	KUNIT_CASE(hello_encodes),
	KUNIT_CASE(hello_of_any_length_decodes),
	KUNIT_CASE(stand_in_is_malformed_without_its_feature),
	KUNIT_CASE(foreign_data_is_no_hello),
	KUNIT_CASE(frame_encodes),
	KUNIT_CASE(frame_decodes_unless_cut_short),
	KUNIT_CASE(record_decodes_across_pages),
	{}
};

static struct kunit_suite codec_suite = {
	.name = "rdg_codec",
	.init = rdg_pair_init,
	.exit = rdg_pair_exit,
	.test_cases = cases,
};

kunit_test_suite(codec_suite);
