// SPDX-License-Identifier: GPL-2.0
/*
 * Any bytes, cut up in any way, must give the messages that a reader of the whole stream
 * finds, and stay within buffers that have no byte to spare.
 */
#include <assert.h>

#include "input.h"
#include "proto/stream.h"

#define MAX_STREAM	(4 * RDG_FRAME_MAX)

/* Runs of the input, each followed by a run of filler, so that short inputs make long frames. */
static size_t take_stream(struct input *input, u8 *bytes)
{
	size_t n, len = 0;

	while (input->left) {
		for (n = take(input, 1); n && input->left && len < MAX_STREAM; n--)
			bytes[len++] = take(input, 1);
		for (n = take(input, 2); n && len < MAX_STREAM; n--, len++)
			bytes[len] = len % 251;
	}
	return len;
}

/* Feeds the parser until it or the bytes run out. Each byte of @cuts is a step's length. */
static size_t feed(struct rdg_stream *stream, struct input bytes, u64 *cuts)
{
	size_t n, taken = 0;
	void *at;

	while ((n = min_t(size_t, rdg_stream_room(stream, &at), bytes.left - taken))) {
		*cuts = *cuts << 8 | *cuts >> 56;
		if (*cuts & 0xff)
			n = min_t(size_t, n, *cuts & 0xff);
		memcpy(at, bytes.data + taken, n);
		rdg_stream_advance(stream, n);
		taken += n;
	}
	return taken;
}

/* Returns whether the next message was whole, and then takes it off @bytes. */
static bool check_message(struct rdg_stream *stream, struct input *bytes, u32 shortest,
			  u32 longest, u64 *cuts)
{
	static u8 message[RDG_FRAME_MAX];
	size_t left = bytes->left, taken = feed(stream, *bytes, cuts);
	struct rdg_inframe frame = { .pages = stream->pages };
	u8 prefix[RDG_PREFIX_LEN];
	u32 len = take(bytes, 4);

	if (left < 4) {
		assert(stream->state == RDG_STREAM_PREFIX && taken == left);
		return false;
	}
	if (len < shortest || len > longest) {
		assert(stream->state == RDG_STREAM_BROKEN && taken == 4);
		return false;
	}
	if (len > bytes->left) {
		assert(stream->state == RDG_STREAM_BODY && taken == left);
		return false;
	}
	assert(stream->state == RDG_STREAM_WHOLE && stream->len == len && taken == 4 + len);
	rdg_inframe_read(&frame, 0, message, len);
	assert(!memcmp(message, bytes->data, len));
	rdg_stream_put_prefix(prefix, len);
	assert(!memcmp(prefix, bytes->data - 4, 4));
	bytes->data += len;
	bytes->left -= len;
	return true;
}

int fuzz_one(const u8 *data, size_t size)
{
	static u8 all[MAX_STREAM];
	struct input input = { data, size }, bytes = { all };
	u32 i, frame_size = RDG_FRAME_MIN + take(&input, 2) % (RDG_FRAME_MAX - RDG_FRAME_MIN + 1);
	void *greeting = malloc(RDG_STREAM_HELLO_MAX), *pages[RDG_FRAME_PAGES] = {};
	u64 cuts = take(&input, 8);
	struct rdg_stream stream;
	bool whole;

	bytes.left = take_stream(&input, all);
	rdg_stream_expect_hello(&stream, &greeting);
	whole = check_message(&stream, &bytes, 8, 255, &cuts);
	for (i = 0; whole && i * PAGE_SIZE < frame_size; i++)
		pages[i] = malloc(min_t(size_t, PAGE_SIZE, frame_size - i * PAGE_SIZE));
	while (whole) {
		rdg_stream_expect_frame(&stream, pages, frame_size);
		whole = check_message(&stream, &bytes, 16, frame_size, &cuts);
	}

	for (i = 0; i < RDG_FRAME_PAGES; i++)
		free(pages[i]);
	free(greeting);
	return 0;
}
