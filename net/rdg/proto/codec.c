// SPDX-License-Identifier: GPL-2.0
/* Encoding and decoding. These functions keep no state and never sleep. */
#include <asm/byteorder.h>

#include "codec.h"

static u32 rdg_frame_size_unit(u32 features)
{
	return features & RDG_FEATURE_STAND_IN ? RDG_STAND_IN_UNIT : 1;
}

/**
 * rdg_hello_encode() - put a handshake message into its wire format
 * @wire: filled in completely
 * @hello: the request, acceptance or rejection
 */
void rdg_hello_encode(struct rdg_wire_hello *wire, const struct rdg_hello *hello)
{
	*wire = (struct rdg_wire_hello){
		.magic = cpu_to_be32(RDG_MAGIC),
		.version_min = hello->version_min,
		.version_max = hello->version_max,
		.lane = hello->lane,
		.reject = hello->reject,
		.features = cpu_to_be32(hello->features),
		.frame_size = cpu_to_be32(hello->frame_size / rdg_frame_size_unit(hello->features)),
		.depth = cpu_to_be16(hello->depth),
		.mtu = cpu_to_be16(hello->mtu),
		.attempt = cpu_to_be32(hello->attempt),
		.instance = cpu_to_be64(hello->instance),
		.session = cpu_to_be64(hello->session),
		.last_link = cpu_to_be32(hello->last_link),
		.last_cause = cpu_to_be16(hello->last_cause),
		.last_detail = cpu_to_be16(hello->last_detail),
		.from_token = cpu_to_be32(hello->from_token),
		.to_token = cpu_to_be32(hello->to_token),
	};
}

/**
 * rdg_hello_decode() - read a handshake message
 * @hello: filled in on success; its values are still unchecked
 * @data: the private data that the peer sent, or NULL
 * @len: the length of @data
 *
 * InfiniBand pads private data with zeros and iWARP does not, so fields beyond
 * @len are read as zero.
 *
 * Return: false if @data is not from any version of rdg.
 */
bool rdg_hello_decode(struct rdg_hello *hello, const void *data, size_t len)
{
	struct rdg_wire_hello wire = {};

	if (!data || len < RDG_HELLO_STABLE)
		return false;
	memcpy(&wire, data, min(len, sizeof(wire)));
	if (wire.magic != cpu_to_be32(RDG_MAGIC))
		return false;

	*hello = (struct rdg_hello){
		.version_min = wire.version_min,
		.version_max = wire.version_max,
		.lane = wire.lane,
		.reject = wire.reject,
		.features = be32_to_cpu(wire.features),
		.frame_size = be32_to_cpu(wire.frame_size),
		.depth = be16_to_cpu(wire.depth),
		.mtu = be16_to_cpu(wire.mtu),
		.attempt = be32_to_cpu(wire.attempt),
		.instance = be64_to_cpu(wire.instance),
		.session = be64_to_cpu(wire.session),
		.last_link = be32_to_cpu(wire.last_link),
		.last_cause = be16_to_cpu(wire.last_cause),
		.last_detail = be16_to_cpu(wire.last_detail),
		.from_token = be32_to_cpu(wire.from_token),
		.to_token = be32_to_cpu(wire.to_token),
	};
	hello->frame_size = min_t(u64, U32_MAX,
				  (u64)hello->frame_size * rdg_frame_size_unit(hello->features));
	return true;
}

void rdg_header_encode(struct rdg_wire_frame *wire, const struct rdg_header *header)
{
	*wire = (struct rdg_wire_frame){
		.flags = header->flags,
		.credits = cpu_to_be16(header->credits),
		.ack = cpu_to_be32(header->ack),
		.floor = cpu_to_be64(header->floor),
	};
}

bool rdg_header_decode(struct rdg_header *header, const struct rdg_inframe *frame)
{
	struct rdg_wire_frame wire;

	if (frame->len < sizeof(wire))
		return false;
	rdg_inframe_read(frame, 0, &wire, sizeof(wire));

	*header = (struct rdg_header){
		.flags = wire.flags,
		.credits = be16_to_cpu(wire.credits),
		.ack = be32_to_cpu(wire.ack),
		.floor = be64_to_cpu(wire.floor),
	};
	return true;
}

/* The caller has checked that the record fits, and appends the payload itself. */
void rdg_record_encode(struct rdg_outframe *frame, const struct rdg_record *record)
{
	struct rdg_wire_record *wire = rdg_outframe_stage(frame, sizeof(*wire));

	*wire = (struct rdg_wire_record){
		.type = record->type,
		.code = record->code,
		.len = cpu_to_be16(record->len),
		.port = cpu_to_be16(record->port),
		.sport = cpu_to_be16(record->sport),
		.size = cpu_to_be32(record->size),
		.id = cpu_to_be64(record->id),
	};
}

/* Returns false unless the record and its payload lie within the frame. */
bool rdg_record_decode(struct rdg_record *record, const struct rdg_inframe *frame, u32 offset)
{
	struct rdg_wire_record wire;

	if (offset > frame->len || frame->len - offset < sizeof(wire))
		return false;
	rdg_inframe_read(frame, offset, &wire, sizeof(wire));

	*record = (struct rdg_record){
		.type = wire.type,
		.code = wire.code,
		.len = be16_to_cpu(wire.len),
		.port = be16_to_cpu(wire.port),
		.sport = be16_to_cpu(wire.sport),
		.size = be32_to_cpu(wire.size),
		.id = be64_to_cpu(wire.id),
	};
	return record->len <= frame->len - offset - sizeof(wire);
}

/* The caller has checked that the record fits. */
void rdg_rails_encode(struct rdg_outframe *frame, const struct rdg_rails_record *rails)
{
	u16 len = rails->count * sizeof(*rails->addrs);

	rdg_record_encode(frame, &(struct rdg_record){
		.type = RDG_RECORD_RAILS, .code = rails->on_rail, .len = len
	});
	memcpy(rdg_outframe_stage(frame, len), rails->addrs, len);
}

/* Reads as many whole addresses as there is room for, from @payload in @frame. */
void rdg_rails_decode(struct rdg_rails_record *rails, const struct rdg_record *record,
		      const struct rdg_inframe *frame, u32 payload)
{
	*rails = (struct rdg_rails_record){ .on_rail = record->code };
	rails->count = min_t(u32, record->len, sizeof(rails->addrs)) / sizeof(*rails->addrs);
	rdg_inframe_read(frame, payload, rails->addrs, rails->count * sizeof(*rails->addrs));
}

/* The caller has checked that the record fits, and appends the @tail bytes that end it. */
void rdg_chunk_encode(struct rdg_outframe *frame, const struct rdg_chunk *chunk, u32 tail)
{
	struct rdg_wire_chunk *wire;

	rdg_record_encode(frame, &(struct rdg_record){
		.type = RDG_RECORD_CHUNK,
		.code = chunk->op,
		.len = sizeof(*wire) + tail,
		.sport = chunk->slot,
		.size = chunk->len,
		.id = chunk->id,
	});
	wire = rdg_outframe_stage(frame, sizeof(*wire));
	*wire = (struct rdg_wire_chunk){
		.cookie = cpu_to_be64(chunk->cookie),
		.offset = cpu_to_be64(chunk->offset),
		.rest = cpu_to_be32(chunk->rest),
		.key = cpu_to_be32(chunk->key),
		.address = cpu_to_be64(chunk->address),
	};
}

/* Returns false if the record is too short. The values are still unchecked. */
bool rdg_chunk_decode(struct rdg_chunk *chunk, const struct rdg_record *record,
		      const struct rdg_inframe *frame, u32 payload)
{
	struct rdg_wire_chunk wire;

	if (record->len < sizeof(wire))
		return false;
	rdg_inframe_read(frame, payload, &wire, sizeof(wire));

	*chunk = (struct rdg_chunk){
		.cookie = be64_to_cpu(wire.cookie),
		.offset = be64_to_cpu(wire.offset),
		.address = be64_to_cpu(wire.address),
		.id = record->id,
		.len = record->size,
		.rest = be32_to_cpu(wire.rest),
		.key = be32_to_cpu(wire.key),
		.slot = record->sport,
		.op = record->code,
	};
	return true;
}

void rdg_operands_encode(struct rdg_outframe *frame, const struct rdg_operands *operands)
{
	struct rdg_wire_operands *wire = rdg_outframe_stage(frame, sizeof(*wire));

	*wire = (struct rdg_wire_operands){
		.value = cpu_to_be64(operands->value),
		.mask = cpu_to_be64(operands->mask),
		.compare = cpu_to_be64(operands->compare),
		.compare_mask = cpu_to_be64(operands->compare_mask),
	};
}

/* The caller has checked that they lie within the frame. */
void rdg_operands_decode(struct rdg_operands *operands, const struct rdg_inframe *frame, u32 at)
{
	struct rdg_wire_operands wire;

	rdg_inframe_read(frame, at, &wire, sizeof(wire));
	*operands = (struct rdg_operands){
		.value = be64_to_cpu(wire.value),
		.mask = be64_to_cpu(wire.mask),
		.compare = be64_to_cpu(wire.compare),
		.compare_mask = be64_to_cpu(wire.compare_mask),
	};
}
