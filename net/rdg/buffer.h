/* SPDX-License-Identifier: GPL-2.0 */
/* A program's memory, pinned so that rdg and its devices can use it without the program. */
#ifndef _RDG_BUFFER_H
#define _RDG_BUFFER_H

#include <linux/bvec.h>
#include <linux/refcount.h>
#include <linux/skbuff.h>
#include <linux/uio.h>
#include <linux/workqueue.h>

#include "proto/frame.h"

/* A buffer's bytes from @start, up to the next span's, are in @page from @offset. */
struct rdg_span {
	struct page *page;
	u64 start:44;
	u64 offset:20;
};

/**
 * struct rdg_buffer - pinned memory, embedded in whatever it is for
 * @references: when the last goes, a worker unpins the memory and calls @release
 * @accesses: how many there are now, by the CPU or a device; each has a reference
 * @revoked: no new access may begin
 * @pinned: its pages have pins, and not just references
 * @dirty: they may be written to
 * @nr_spans: how many @spans have a page. One more marks the end.
 * @spans: NULL while it has no memory
 * @len: its length
 * @charge: against RLIMIT_MEMLOCK
 * @release: called in process context; frees the structure around it
 * @work: for that
 *
 * A buffer that can be revoked is touched only between rdg_buffer_begin_access() and
 * rdg_buffer_end_access(). For the others a reference is enough.
 */
struct rdg_buffer {
	refcount_t references;
	atomic_t accesses;
	bool revoked;
	bool pinned;
	bool dirty;
	u32 nr_spans;
	struct rdg_span *spans;
	u64 len;
	struct mmpin charge;
	void (*release)(struct rdg_buffer *buffer);
	struct work_struct work;
};

int rdg_buffers_init(void);
void rdg_buffers_exit(void);

void rdg_buffer_init(struct rdg_buffer *buffer, void (*release)(struct rdg_buffer *buffer));
int rdg_buffer_pin(struct rdg_buffer *buffer, const struct iovec *iov, u32 count, bool writable);
int rdg_buffer_take_pages(struct rdg_buffer *buffer, struct iov_iter *from, u32 len, bool charge);
void rdg_buffer_unpin(struct rdg_buffer *buffer);
void rdg_buffer_put(struct rdg_buffer *buffer);

bool rdg_buffer_begin_access(struct rdg_buffer *buffer);
void rdg_buffer_end_access(struct rdg_buffer *buffer);
bool rdg_buffer_revoke(struct rdg_buffer *buffer);
bool rdg_buffer_await_idle(struct rdg_buffer *buffer, long timeout);

const struct rdg_span *rdg_buffer_find(const struct rdg_buffer *buffer, u64 offset);
u32 rdg_buffer_gapless_len(const struct rdg_buffer *buffer, u64 offset, u32 len);
void rdg_buffer_read(const struct rdg_buffer *buffer, u64 offset, void *to, u32 len);
void rdg_buffer_write(struct rdg_buffer *buffer, u64 offset, const void *from, u32 len);
void rdg_buffer_write_frame(struct rdg_buffer *buffer, u64 offset, const struct rdg_inframe *frame,
			    u32 at, u32 len);

static inline void rdg_buffer_get(struct rdg_buffer *buffer)
{
	refcount_inc(&buffer->references);
}

/* As much of a buffer's @len bytes from @offset as lies in @span, which holds the first. */
static inline struct bio_vec rdg_span_part(const struct rdg_span *span, u64 offset, u32 len)
{
	return (struct bio_vec){
		.bv_page = span->page,
		.bv_offset = span->offset + (offset - span->start),
		.bv_len = min_t(u64, len, span[1].start - offset),
	};
}

#endif /* _RDG_BUFFER_H */
