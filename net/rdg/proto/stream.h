/* SPDX-License-Identifier: GPL-2.0 */
/* Finding messages in a byte stream, where each follows its big-endian length. */
#ifndef _RDG_PROTO_STREAM_H
#define _RDG_PROTO_STREAM_H

#include "codec.h"

#define RDG_PREFIX_LEN		((u32)sizeof(__be32))
#define RDG_STREAM_HELLO_MAX	255

enum rdg_stream_state {
	RDG_STREAM_PREFIX,
	RDG_STREAM_BODY,
	RDG_STREAM_WHOLE,	/* until the next message is expected */
	RDG_STREAM_BROKEN,	/* the length was out of range */
};

/**
 * struct rdg_stream - the message that is arriving
 * @state: how far it has come
 * @pages: the address of each PAGE_SIZE bytes of room for it
 * @min: the shortest that it may be; not 0
 * @max: the longest
 * @prefix: its length, as it arrives
 * @len: its length, once that has arrived
 * @filled: how much has arrived of @prefix, and then of the message
 */
struct rdg_stream {
	enum rdg_stream_state state;
	void *const *pages;
	u32 min;
	u32 max;
	__be32 prefix;
	u32 len;
	u32 filled;
};

void rdg_stream_expect_hello(struct rdg_stream *stream, void *const *buffer);
void rdg_stream_expect_frame(struct rdg_stream *stream, void *const *pages, u32 frame_size);
u32 rdg_stream_room(struct rdg_stream *stream, void **at);
void rdg_stream_advance(struct rdg_stream *stream, u32 len);
void rdg_stream_put_prefix(void *at, u32 len);

#endif /* _RDG_PROTO_STREAM_H */
