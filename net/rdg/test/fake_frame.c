// SPDX-License-Identifier: GPL-2.0
/* Frames on their way: from an engine, or made up by a test. */
#include "fake.h"

static struct rdg_fake_frame *frame_alloc(struct rdg_fake_world *world, u32 len)
{
	struct rdg_fake_frame *frame = rdg_fake_alloc(world, sizeof(*frame));
	u32 at;

	frame->in = (struct rdg_inframe){ .pages = frame->pages, .len = len };
	for (at = 0; at < len; at += PAGE_SIZE)
		frame->pages[at / PAGE_SIZE] =
			rdg_fake_alloc(world, min_t(u32, len - at, PAGE_SIZE));
	return frame;
}

void rdg_fake_frame_write(struct rdg_fake_frame *frame, u32 at, const void *from, u32 len)
{
	while (len) {
		u32 n = min_t(u32, len, PAGE_SIZE - at % PAGE_SIZE);

		memcpy(frame->pages[at / PAGE_SIZE] + at % PAGE_SIZE, from, n);
		from += n;
		at += n;
		len -= n;
	}
}

void rdg_fake_frame_free(struct rdg_fake_world *world, struct rdg_fake_frame *frame)
{
	u32 i;

	for (i = 0; i < DIV_ROUND_UP(frame->in.len, PAGE_SIZE); i++)
		rdg_fake_free(world, frame->pages[i]);
	rdg_fake_free(world, frame);
}

struct rdg_fake_frame *rdg_fake_frame_copy(struct rdg_fake_world *world,
					   const void *data, u32 len)
{
	struct rdg_fake_frame *frame = frame_alloc(world, len);

	rdg_fake_frame_write(frame, 0, data, len);
	return frame;
}

/* Payloads are zeros. Records that no frame could hold are left out. */
struct rdg_fake_frame *rdg_fake_frame_craft(struct rdg_fake_world *world,
					    const struct rdg_header *header,
					    const struct rdg_record *records, u32 count)
{
	struct rdg_outframe out = { .buf = world->staging };
	u32 i;

	rdg_outframe_reset(&out);
	rdg_header_encode(rdg_outframe_stage(&out, RDG_HEADER_LEN), header);
	for (i = 0; i < count; i++) {
		if (out.len + RDG_RECORD_LEN + records[i].len > RDG_FRAME_MAX)
			break;
		rdg_record_encode(&out, &records[i]);
		memset(rdg_outframe_stage(&out, records[i].len), 0, records[i].len);
	}
	return rdg_fake_frame_copy(world, out.buf, out.len);
}

/* Gathers the engine's next frame, as a device would. */
struct rdg_fake_frame *rdg_fake_output(struct rdg_fake_end *end)
{
	struct rdg_fake_world *world = end->world;
	struct rdg_outframe out = { .buf = world->staging, .max_pieces = end->max_pieces };
	struct rdg_fake_frame *frame;
	u32 i, at = 0;

	rdg_engine_output(&end->engine, &end->channel, &out);
	RDG_FAKE_CHECK(world, out.len <= end->channel.frame_size);
	RDG_FAKE_CHECK(world, out.nr_pieces <= out.max_pieces);

	frame = frame_alloc(world, out.len);
	frame->batching = out.batching;
	for (i = 0; i < out.nr_pieces; i++) {
		const struct rdg_piece *piece = &out.pieces[i];
		const u8 *base = piece->page ? world->pattern : out.buf;

		RDG_FAKE_CHECK(world, piece->len);
		rdg_fake_frame_write(frame, at, base + piece->offset, piece->len);
		at += piece->len;
	}
	RDG_FAKE_CHECK(world, at == out.len);
	return frame;
}

/*
 * Consumes @frame. A test cannot make kmalloc() fail on every kernel, so a
 * starved end seems to be at its limit of latches, which has the same effect.
 */
enum rdg_violation rdg_fake_input(struct rdg_fake_end *end, struct rdg_fake_frame *frame)
{
	u32 bias = end->starved ? RDG_MAX_LATCHES : 0;
	enum rdg_violation violation;

	end->engine.rx.latches += bias;
	violation = rdg_engine_input(&end->engine, &end->channel, &frame->in);
	end->engine.rx.latches -= bias;
	rdg_fake_frame_free(end->world, frame);
	return violation;
}
