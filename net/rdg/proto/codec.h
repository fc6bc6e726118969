/* SPDX-License-Identifier: GPL-2.0 */
/* The structures of wire.h in host byte order, and their conversions. */
#ifndef _RDG_PROTO_CODEC_H
#define _RDG_PROTO_CODEC_H

#include "frame.h"

struct rdg_hello {
	u8 version_min;
	u8 version_max;
	u8 lane;
	u8 reject;
	u32 features;
	u32 frame_size;
	u16 depth;
	u16 mtu;
	u32 attempt;
	u64 instance;
	u64 session;
	u32 last_link;
	u16 last_cause;
	u16 last_detail;
	u32 from_token;
	u32 to_token;
};

struct rdg_header {
	u8 flags;
	u16 credits;
	u32 ack;
	u64 floor;
};

struct rdg_record {
	u8 type;
	u8 code;
	u16 len;
	u16 port;
	u16 sport;
	u32 size;
	u64 id;
};

/* What a RAILS record says: whether its sender's address is on a rail, and the others. */
struct rdg_rails_record {
	u8 addrs[RDG_MAX_RAILS - 1][16];
	u8 count;
	bool on_rail;
};

/* A CHUNK record, without what follows its &struct rdg_wire_chunk. */
struct rdg_chunk {
	u64 cookie;
	u64 offset;
	u64 address;
	u64 id;
	u32 len;
	u32 rest;
	u32 key;
	u16 slot;
	u8 op;
};

struct rdg_operands {
	u64 value;
	u64 mask;
	u64 compare;
	u64 compare_mask;
};

static inline bool rdg_op_is_atomic(enum rdg_op op)
{
	return op == RDG_OP_ADD || op == RDG_OP_SWAP;
}

#define RDG_HEADER_LEN	((u32)sizeof(struct rdg_wire_frame))
#define RDG_RECORD_LEN	((u32)sizeof(struct rdg_wire_record))
#define RDG_CHUNK_LEN	((u32)sizeof(struct rdg_wire_chunk))

void rdg_hello_encode(struct rdg_wire_hello *wire, const struct rdg_hello *hello);
bool rdg_hello_decode(struct rdg_hello *hello, const void *data, size_t len);
void rdg_header_encode(struct rdg_wire_frame *wire, const struct rdg_header *header);
bool rdg_header_decode(struct rdg_header *header, const struct rdg_inframe *frame);
void rdg_record_encode(struct rdg_outframe *frame, const struct rdg_record *record);
bool rdg_record_decode(struct rdg_record *record, const struct rdg_inframe *frame, u32 offset);
void rdg_rails_encode(struct rdg_outframe *frame, const struct rdg_rails_record *rails);
void rdg_rails_decode(struct rdg_rails_record *rails, const struct rdg_record *record,
		      const struct rdg_inframe *frame, u32 payload);
void rdg_chunk_encode(struct rdg_outframe *frame, const struct rdg_chunk *chunk, u32 tail);
bool rdg_chunk_decode(struct rdg_chunk *chunk, const struct rdg_record *record,
		      const struct rdg_inframe *frame, u32 payload);
void rdg_operands_encode(struct rdg_outframe *frame, const struct rdg_operands *operands);
void rdg_operands_decode(struct rdg_operands *operands, const struct rdg_inframe *frame, u32 at);

#endif /* _RDG_PROTO_CODEC_H */
