// SPDX-License-Identifier: GPL-2.0
/* Finding hellos and frames in a byte stream. */
#include <kunit/test.h>

#include "proto/stream.h"

#define LONGEST		(2 * PAGE_SIZE + 100)
#define NR_PAGES	DIV_ROUND_UP(LONGEST, PAGE_SIZE)

/* Offers @len bytes, at most @step at a time. Returns how many the parser took. */
static u32 feed(struct rdg_stream *stream, const u8 *bytes, u32 len, u32 step)
{
	u32 n, taken = 0;
	void *at;

	while ((n = min3(rdg_stream_room(stream, &at), len - taken, step))) {
		memcpy(at, bytes + taken, n);
		rdg_stream_advance(stream, n);
		taken += n;
	}
	return taken;
}

static enum rdg_stream_state announce(struct rdg_stream stream, u32 len)
{
	u8 prefix[RDG_PREFIX_LEN];

	rdg_stream_put_prefix(prefix, len);
	feed(&stream, prefix, sizeof(prefix), 1);
	return stream.state;
}

static void *allocate(struct kunit *test, size_t size)
{
	void *memory = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memory;
}

static void the_prefix_is_big_endian(struct kunit *test)
{
	u8 bytes[1 + RDG_PREFIX_LEN] = {};

	rdg_stream_put_prefix(bytes + 1, 0x01020304);
	KUNIT_EXPECT_EQ(test, memcmp(bytes, "\0\1\2\3\4", sizeof(bytes)), 0);
}

static void lengths_have_bounds(struct kunit *test)
{
	struct rdg_stream hello, frame;

	rdg_stream_expect_hello(&hello, NULL);
	KUNIT_EXPECT_EQ(test, announce(hello, 0), RDG_STREAM_BROKEN);
	KUNIT_EXPECT_EQ(test, announce(hello, 7), RDG_STREAM_BROKEN);
	KUNIT_EXPECT_EQ(test, announce(hello, 256), RDG_STREAM_BROKEN);

	rdg_stream_expect_frame(&frame, NULL, 1024);
	KUNIT_EXPECT_EQ(test, announce(frame, 15), RDG_STREAM_BROKEN);
	KUNIT_EXPECT_EQ(test, announce(frame, 1025), RDG_STREAM_BROKEN);
	KUNIT_EXPECT_EQ(test, announce(frame, U32_MAX), RDG_STREAM_BROKEN);
}

static void a_broken_stream_takes_nothing_more(struct kunit *test)
{
	static const u8 request[] = "GET / HTTP/1.1\r\n";
	struct rdg_stream stream;

	rdg_stream_expect_hello(&stream, NULL);
	KUNIT_EXPECT_EQ(test, feed(&stream, request, sizeof(request), U32_MAX), RDG_PREFIX_LEN);
	KUNIT_EXPECT_EQ(test, stream.state, RDG_STREAM_BROKEN);
}

/* Feeds a message of @len bytes with others after it, and checks where each byte went. */
static void check_message(struct kunit *test, struct rdg_stream *stream, u8 *bytes, u32 len,
			  u32 step)
{
	struct rdg_inframe frame = { .pages = stream->pages, .len = len };
	u8 *body = bytes + RDG_PREFIX_LEN;
	u32 i;
	u8 byte;

	rdg_stream_put_prefix(bytes, len);
	for (i = 0; i < len; i++)
		body[i] = (i + len + step) % 251;

	KUNIT_ASSERT_EQ(test, feed(stream, bytes, RDG_PREFIX_LEN + len - 1, step),
			RDG_PREFIX_LEN + len - 1);
	KUNIT_ASSERT_EQ(test, stream->state, RDG_STREAM_BODY);
	KUNIT_ASSERT_EQ(test, feed(stream, body + len - 1, 10, step), 1);
	KUNIT_ASSERT_EQ(test, stream->state, RDG_STREAM_WHOLE);
	KUNIT_ASSERT_EQ(test, stream->len, len);
	for (i = 0; i < len; i++) {
		rdg_inframe_read(&frame, i, &byte, 1);
		KUNIT_ASSERT_EQ(test, byte, body[i]);
	}
}

static void messages_arrive_whole_however_they_are_cut(struct kunit *test)
{
	static const u32 frames[] = { 16, PAGE_SIZE - 1, PAGE_SIZE, PAGE_SIZE + 1, LONGEST };
	static const u32 steps[] = { 1, 3, 1448, U32_MAX };
	u8 *bytes = allocate(test, RDG_PREFIX_LEN + LONGEST + 10);
	void *greeting = allocate(test, RDG_STREAM_HELLO_MAX);
	struct rdg_stream stream;
	void *pages[NR_PAGES];
	unsigned int i, j;

	/* The last is no longer than it must be, so that KASAN sees a byte too many. */
	for (i = 0; i < NR_PAGES; i++)
		pages[i] = allocate(test, min_t(size_t, PAGE_SIZE, LONGEST - i * PAGE_SIZE));

	for (i = 0; i < ARRAY_SIZE(steps); i++) {
		rdg_stream_expect_hello(&stream, &greeting);
		check_message(test, &stream, bytes, 8, steps[i]);
		rdg_stream_expect_hello(&stream, &greeting);
		check_message(test, &stream, bytes, 255, steps[i]);
		for (j = 0; j < ARRAY_SIZE(frames); j++) {
			rdg_stream_expect_frame(&stream, pages, LONGEST);
			check_message(test, &stream, bytes, frames[j], steps[i]);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_prefix_is_big_endian),
	KUNIT_CASE(lengths_have_bounds),
	KUNIT_CASE(a_broken_stream_takes_nothing_more),
	KUNIT_CASE(messages_arrive_whole_however_they_are_cut),
	{}
};

static struct kunit_suite stream_suite = {
	.name = "rdg_stream",
	.test_cases = cases,
};

kunit_test_suite(stream_suite);
