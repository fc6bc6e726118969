/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Frames in memory, as they pass between the protocol and a link. The caller
 * serialises all calls on a frame, and none of them sleeps.
 */
#ifndef _RDG_PROTO_FRAME_H
#define _RDG_PROTO_FRAME_H

#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/string.h>

#include "wire.h"

#define RDG_FRAME_PAGES		DIV_ROUND_UP(RDG_FRAME_MAX, PAGE_SIZE)
#define RDG_FRAME_PIECES	20

/* A datagram may keep a whole page for a stretch of this many bytes, but not for fewer. */
#define RDG_EXTENT_MIN		2048
/* An extent's page, which may be a large one, is at most this many times what it counts for. */
#define RDG_EXTENT_PIN_FACTOR	8

/* @len bytes of a frame, from @offset, that are still at @data in a page of the network's. */
struct rdg_extent {
	const void *data;
	u32 offset;
	u32 len;
};

/**
 * struct rdg_inframe - a received frame
 * @pages: the address of each PAGE_SIZE bytes of it, except for those in @extents
 * @extents: in order. The link has a reference to each one's page, and never writes there.
 * @nr_extents: how many there are
 * @len: its length
 * @lent: a bit for each page that a datagram now refers to. The link must not
 *	receive into those again.
 * @longest_borrower: the length of the longest of those datagrams
 * @may_lend: whether the link can replace pages
 */
struct rdg_inframe {
	void *const *pages;
	const struct rdg_extent *extents;
	u32 nr_extents;
	u32 len;
	unsigned long lent;
	u32 longest_borrower;
	bool may_lend;
};

/**
 * rdg_inframe_find() - find out where some of a received frame's bytes are
 * @frame: the frame
 * @offset: where they start
 * @len: how many; it is reduced to those that are in the same kind of place as the first
 *
 * Return: their address if they are in an extent, or NULL if they are in @frame->pages.
 */
static inline const void *rdg_inframe_find(const struct rdg_inframe *frame, u32 offset, u32 *len)
{
	u32 i;

	for (i = 0; i < frame->nr_extents; i++) {
		const struct rdg_extent *extent = &frame->extents[i];

		if (offset < extent->offset) {
			*len = min(*len, extent->offset - offset);
			break;
		}
		if (offset - extent->offset < extent->len) {
			*len = min(*len, extent->offset + extent->len - offset);
			return extent->data + (offset - extent->offset);
		}
	}
	return NULL;
}

/**
 * rdg_inframe_read() - copy bytes out of a received frame
 * @frame: the frame
 * @offset: where to start
 * @to: where to put the bytes
 * @len: how many; the caller has checked that they lie within the frame
 */
static inline void rdg_inframe_read(const struct rdg_inframe *frame, u32 offset, void *to, u32 len)
{
	while (len) {
		u32 in_page = offset % PAGE_SIZE;
		u32 n = min_t(u32, len, PAGE_SIZE - in_page);
		const void *from = rdg_inframe_find(frame, offset, &n);

		memcpy(to, from ?: frame->pages[offset / PAGE_SIZE] + in_page, n);
		offset += n;
		to += n;
		len -= n;
	}
}

struct rdg_buffer;

/*
 * A stretch of @page, or of the frame's own buffer if that is NULL. A program's page has
 * @buffer, and the link holds that in place of the page.
 */
struct rdg_piece {
	struct page *page;
	struct rdg_buffer *buffer;
	u32 offset;
	u32 len;
};

/**
 * struct rdg_outframe - a frame being built
 * @buf: the link's buffer, large enough for a whole frame
 * @staged: how much of @buf is used
 * @len: the length of all pieces
 * @nr_pieces: how many of @pieces are used
 * @max_pieces: how many the link can gather; at least 1
 * @takes_buffers: set by a link that knows when its device has finished reading a piece
 * @has_buffer: a piece has one, so the link must not put off finding that out
 * @has_data: it carries datagrams
 * @batching: the link is busy, so later datagrams wait to fill a frame until
 *	this one completes. The link must therefore ask for its completion.
 * @pieces: the frame. The link takes references to the pages if it needs them.
 */
struct rdg_outframe {
	u8 *buf;
	u32 staged;
	u32 len;
	u16 nr_pieces;
	u16 max_pieces;
	bool takes_buffers;
	bool has_buffer;
	bool has_data;
	bool batching;
	struct rdg_piece pieces[RDG_FRAME_PIECES];
};

static inline void rdg_outframe_reset(struct rdg_outframe *frame)
{
	frame->staged = 0;
	frame->len = 0;
	frame->nr_pieces = 1;
	frame->has_buffer = false;
	frame->has_data = false;
	frame->batching = false;
	frame->pieces[0] = (struct rdg_piece){};
}

/**
 * rdg_outframe_stage() - append bytes in the frame's own buffer
 * @frame: the frame being built
 * @len: how many; the caller has checked that the frame has room for them
 *
 * Return: where the caller must write the bytes. This cannot fail.
 */
static inline void *rdg_outframe_stage(struct rdg_outframe *frame, u32 len)
{
	struct rdg_piece *piece = &frame->pieces[frame->nr_pieces - 1];
	void *at = frame->buf + frame->staged;

	if (piece->page) {
		piece = &frame->pieces[frame->nr_pieces++];
		*piece = (struct rdg_piece){ .offset = frame->staged };
	}
	piece->len += len;
	frame->staged += len;
	frame->len += len;
	return at;
}

/**
 * rdg_outframe_attach() - append part of a page, without copying it
 * @frame: the frame being built
 * @piece: the part, which must stay valid until the link has taken the frame. The
 *	caller has checked that the frame has room for it.
 *
 * One piece is always left unused, so that rdg_outframe_stage() cannot fail.
 *
 * Return: false if the link cannot gather this piece, in which case the caller
 *	must stage a copy.
 */
static inline bool rdg_outframe_attach(struct rdg_outframe *frame, struct rdg_piece piece)
{
	if (frame->nr_pieces + 2 > frame->max_pieces || (piece.buffer && !frame->takes_buffers))
		return false;
	frame->pieces[frame->nr_pieces++] = piece;
	frame->len += piece.len;
	frame->has_buffer |= !!piece.buffer;
	return true;
}

#endif /* _RDG_PROTO_FRAME_H */
