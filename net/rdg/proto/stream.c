// SPDX-License-Identifier: GPL-2.0
/*
 * The parser tells its caller where the next bytes belong, so they are copied once, and
 * it never asks for a byte of the next message. The caller serialises all calls on a
 * stream, and none of them sleeps.
 */
#include <asm/byteorder.h>

#include "stream.h"

/**
 * rdg_stream_expect_hello() - begin a stream, whose first message is a hello
 * @stream: the stream
 * @buffer: points to the address of %RDG_STREAM_HELLO_MAX bytes
 */
void rdg_stream_expect_hello(struct rdg_stream *stream, void *const *buffer)
{
	*stream = (struct rdg_stream){
		.pages = buffer, .min = RDG_HELLO_STABLE, .max = RDG_STREAM_HELLO_MAX
	};
}

/**
 * rdg_stream_expect_frame() - go on to the next message, which is a frame
 * @stream: the stream
 * @pages: the address of each PAGE_SIZE bytes of room for it
 * @frame_size: how much room that is
 */
void rdg_stream_expect_frame(struct rdg_stream *stream, void *const *pages, u32 frame_size)
{
	*stream = (struct rdg_stream){ .pages = pages, .min = RDG_HEADER_LEN, .max = frame_size };
}

/**
 * rdg_stream_room() - find where the stream's next bytes belong
 * @stream: the stream
 * @at: gets the place, unless the result is 0
 *
 * Return: how many bytes may be put there; 0 if the message is whole or the stream broken.
 */
u32 rdg_stream_room(struct rdg_stream *stream, void **at)
{
	u32 in_page = stream->filled % PAGE_SIZE;

	switch (stream->state) {
	case RDG_STREAM_PREFIX:
		*at = (u8 *)&stream->prefix + stream->filled;
		return RDG_PREFIX_LEN - stream->filled;
	case RDG_STREAM_BODY:
		*at = stream->pages[stream->filled / PAGE_SIZE] + in_page;
		return min_t(u32, stream->len - stream->filled, PAGE_SIZE - in_page);
	default:
		return 0;
	}
}

/**
 * rdg_stream_advance() - take bytes that the caller has put in their place
 * @stream: the stream
 * @len: how many; at most what rdg_stream_room() allowed. A caller that keeps bytes of
 *	the body in a place of its own may take up to all that it still lacks.
 */
void rdg_stream_advance(struct rdg_stream *stream, u32 len)
{
	stream->filled += len;
	if (stream->state == RDG_STREAM_BODY && stream->filled == stream->len) {
		stream->state = RDG_STREAM_WHOLE;
	} else if (stream->state == RDG_STREAM_PREFIX && stream->filled == RDG_PREFIX_LEN) {
		stream->len = be32_to_cpu(stream->prefix);
		stream->filled = 0;
		stream->state = stream->len < stream->min || stream->len > stream->max ?
				RDG_STREAM_BROKEN : RDG_STREAM_BODY;
	}
}

/* Writes what goes before a message of @len bytes. @at need not be aligned. */
void rdg_stream_put_prefix(void *at, u32 len)
{
	__be32 prefix = cpu_to_be32(len);

	memcpy(at, &prefix, sizeof(prefix));
}
