// SPDX-License-Identifier: GPL-2.0
/* Pinning a program's memory, copying to and from it, and knowing when it is left alone. */
#include <linux/bsearch.h>
#include <linux/highmem.h>
#include <linux/wait_bit.h>

#include "buffer.h"

/* Pages to get in one call. */
#define RDG_PIN_BATCH 32

/* Unpinning can sleep, and takes time in proportion to the buffer. */
static struct workqueue_struct *rdg_buffer_wq;

int rdg_buffers_init(void)
{
	rdg_buffer_wq = alloc_workqueue("rdg_buffer", WQ_UNBOUND, 0);
	return rdg_buffer_wq ? 0 : -ENOMEM;
}

/* No buffer has a reference any more. This waits until all are released. */
void rdg_buffers_exit(void)
{
	destroy_workqueue(rdg_buffer_wq);
}

/**
 * rdg_buffer_unpin() - give a buffer's memory back, if it has any
 * @buffer: a buffer that nobody else uses, or that is revoked and idle
 *
 * Context: Process context. May sleep.
 */
void rdg_buffer_unpin(struct rdg_buffer *buffer)
{
	u32 i;

	for (i = 0; i < buffer->nr_spans; i++) {
		if (buffer->pinned)
			unpin_user_pages_dirty_lock(&buffer->spans[i].page, 1, buffer->dirty);
		else
			put_page(buffer->spans[i].page);
		if (!(~i % RDG_PIN_BATCH))
			cond_resched();
	}
	kvfree(buffer->spans);
	mm_unaccount_pinned_pages(&buffer->charge);
	buffer->charge = (struct mmpin){};
	buffer->spans = NULL;
	buffer->nr_spans = 0;
}

static void rdg_buffer_work(struct work_struct *work)
{
	struct rdg_buffer *buffer = container_of(work, struct rdg_buffer, work);

	rdg_buffer_unpin(buffer);
	buffer->release(buffer);
}

/* Sets up an empty buffer, with one reference. */
void rdg_buffer_init(struct rdg_buffer *buffer, void (*release)(struct rdg_buffer *buffer))
{
	*buffer = (struct rdg_buffer){ .references = REFCOUNT_INIT(1), .release = release };
	INIT_WORK(&buffer->work, rdg_buffer_work);
}

/* Any context. */
void rdg_buffer_put(struct rdg_buffer *buffer)
{
	if (refcount_dec_and_test(&buffer->references))
		queue_work(rdg_buffer_wq, &buffer->work);
}

/* Returns 0, -ENOBUFS at RLIMIT_MEMLOCK, or -ENOMEM. */
static int rdg_buffer_reserve(struct rdg_buffer *buffer, size_t pages, bool charge)
{
	int err = charge ? mm_account_pinned_pages(&buffer->charge, pages << PAGE_SHIFT) : 0;

	if (err)
		return err;
	buffer->len = 0;
	buffer->spans = kvmalloc_array(pages + 1, sizeof(*buffer->spans),
				       GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return buffer->spans ? 0 : -ENOMEM;
}

/* Appends @len bytes that begin at @offset in the first of @pages. */
static void rdg_buffer_append(struct rdg_buffer *buffer, struct page **pages, u32 offset, u32 len)
{
	u32 n;

	for (; len; pages++, offset = 0, len -= n) {
		n = min_t(u32, len, PAGE_SIZE - offset);
		buffer->spans[buffer->nr_spans++] =
			(struct rdg_span){ *pages, buffer->len, offset };
		buffer->len += n;
	}
	buffer->spans[buffer->nr_spans] = (struct rdg_span){ .start = buffer->len };
	cond_resched();
}

static size_t rdg_pages_spanned(unsigned long address, size_t len)
{
	return DIV_ROUND_UP(offset_in_page(address) + len, PAGE_SIZE);
}

static int rdg_buffer_pin_range(struct rdg_buffer *buffer, unsigned long address, size_t left,
				unsigned int gup_flags)
{
	struct page *pages[RDG_PIN_BATCH];
	u32 len;
	int n;

	for (; left; address += len, left -= len) {
		n = min_t(size_t, rdg_pages_spanned(address, left), RDG_PIN_BATCH);
		n = pin_user_pages_fast(address & PAGE_MASK, n, gup_flags, pages);
		if (n <= 0)
			return n ?: -EFAULT;
		len = min_t(size_t, left, n * PAGE_SIZE - offset_in_page(address));
		rdg_buffer_append(buffer, pages, offset_in_page(address), len);
	}
	return 0;
}

/**
 * rdg_buffer_pin() - fill an empty buffer with ranges of the calling process
 * @buffer: the buffer
 * @iov: the ranges. The caller has limited the sum of their lengths.
 * @count: how many
 * @writable: they will be written to
 *
 * The pins count as long-term ones, since a peer can make any transfer last.
 *
 * Context: Process context. May sleep.
 * Return: 0, or with the buffer still empty -EFAULT, -EOPNOTSUPP for DAX, or -ENOMEM, also at
 * RLIMIT_MEMLOCK.
 */
int rdg_buffer_pin(struct rdg_buffer *buffer, const struct iovec *iov, u32 count, bool writable)
{
	unsigned int gup_flags = FOLL_LONGTERM | (writable ? FOLL_WRITE : 0);
	size_t pages = 0;
	int err;
	u32 i;

	for (i = 0; i < count; i++) {
		if (!access_ok(iov[i].iov_base, iov[i].iov_len))
			return -EFAULT;
		pages += rdg_pages_spanned((unsigned long)iov[i].iov_base, iov[i].iov_len);
	}
	buffer->pinned = true;
	err = rdg_buffer_reserve(buffer, pages, true) ? -ENOMEM : 0;
	for (i = 0; i < count && !err; i++)
		err = rdg_buffer_pin_range(buffer, (unsigned long)iov[i].iov_base, iov[i].iov_len,
					   gup_flags);
	if (err)
		rdg_buffer_unpin(buffer);
	buffer->dirty = !err && writable;
	return err;
}

/**
 * rdg_buffer_take_pages() - fill an empty buffer with the pages of a payload, for reading
 * @buffer: the buffer
 * @from: the payload, which may also be one that io_uring has pinned
 * @len: its length, which is not 0
 * @charge: count it against RLIMIT_MEMLOCK
 *
 * Context: Process context. May sleep.
 * Return: 0, or with the buffer still empty -EFAULT, -ENOMEM, or -ENOBUFS at RLIMIT_MEMLOCK.
 */
int rdg_buffer_take_pages(struct rdg_buffer *buffer, struct iov_iter *from, u32 len, bool charge)
{
	u32 room = iov_iter_npages(from, INT_MAX);
	int err = rdg_buffer_reserve(buffer, room, charge);
	struct page *pages[RDG_PIN_BATCH];
	size_t offset;
	ssize_t n;

	while (!err && buffer->len < len) {
		n = iov_iter_get_pages2(from, pages, len - buffer->len,
					min_t(u32, room - buffer->nr_spans, RDG_PIN_BATCH),
					&offset);
		if (n > 0)
			rdg_buffer_append(buffer, pages, offset, n);
		else
			err = n ?: -EFAULT;
	}
	if (err)
		rdg_buffer_unpin(buffer);
	return err;
}

/**
 * rdg_buffer_begin_access() - get the right to touch a buffer
 * @buffer: a buffer whose structure the caller keeps from being freed, if only by RCU
 *
 * Context: Any context.
 * Return: false if it has been revoked. Otherwise rdg_buffer_end_access() must follow.
 */
bool rdg_buffer_begin_access(struct rdg_buffer *buffer)
{
	if (READ_ONCE(buffer->revoked) || !refcount_inc_not_zero(&buffer->references))
		return false;
	atomic_inc(&buffer->accesses);
	/* Either this sees the flag, or rdg_buffer_revoke() sees the access. */
	smp_mb__after_atomic();
	if (likely(!READ_ONCE(buffer->revoked)))
		return true;
	rdg_buffer_end_access(buffer);
	return false;
}

void rdg_buffer_end_access(struct rdg_buffer *buffer)
{
	if (atomic_dec_and_test(&buffer->accesses) && READ_ONCE(buffer->revoked))
		wake_up_var(&buffer->accesses);
	rdg_buffer_put(buffer);
}

/* Lets no more accesses begin. Returns whether the last has ended. Any context. */
bool rdg_buffer_revoke(struct rdg_buffer *buffer)
{
	/* Pairs with rdg_buffer_begin_access() and rdg_buffer_end_access(). */
	smp_store_mb(buffer->revoked, true);
	return !atomic_read_acquire(&buffer->accesses);
}

/* Sleeps until a revoked buffer's last access has ended. Returns false at the timeout. */
bool rdg_buffer_await_idle(struct rdg_buffer *buffer, long timeout)
{
	return wait_var_event_timeout(&buffer->accesses, !atomic_read_acquire(&buffer->accesses),
				      timeout);
}

static int rdg_span_cmp(const void *key, const void *element)
{
	const struct rdg_span *span = element;
	u64 offset = *(const u64 *)key;

	return offset < span->start ? -1 : offset >= span[1].start;
}

/* The span that holds a byte, which the caller has checked to be within the buffer. */
const struct rdg_span *rdg_buffer_find(const struct rdg_buffer *buffer, u64 offset)
{
	return __inline_bsearch(&offset, buffer->spans, buffer->nr_spans, sizeof(*buffer->spans),
				rdg_span_cmp);
}

/* How many of @len bytes from @offset one key can cover: only their ends may be inside pages. */
u32 rdg_buffer_gapless_len(const struct rdg_buffer *buffer, u64 offset, u32 len)
{
	const struct rdg_span *span = rdg_buffer_find(buffer, offset);
	struct bio_vec part;
	u32 n = 0;

	do {
		part = rdg_span_part(span++, offset + n, len - n);
		n += part.bv_len;
	} while (n < len && part.bv_offset + part.bv_len == PAGE_SIZE && !span->offset);
	return n;
}

void rdg_buffer_read(const struct rdg_buffer *buffer, u64 offset, void *to, u32 len)
{
	const struct rdg_span *span = rdg_buffer_find(buffer, offset);
	struct bio_vec part;
	u32 n;

	for (n = 0; n < len; n += part.bv_len) {
		part = rdg_span_part(span++, offset + n, len - n);
		memcpy_from_bvec(to + n, &part);
	}
}

void rdg_buffer_write(struct rdg_buffer *buffer, u64 offset, const void *from, u32 len)
{
	const struct rdg_span *span = rdg_buffer_find(buffer, offset);
	struct bio_vec part;
	u32 n;

	for (n = 0; n < len; n += part.bv_len) {
		part = rdg_span_part(span++, offset + n, len - n);
		memcpy_to_bvec(&part, from + n);
	}
}

/* Copies @len bytes from @at in a received frame. */
void rdg_buffer_write_frame(struct rdg_buffer *buffer, u64 offset, const struct rdg_inframe *frame,
			    u32 at, u32 len)
{
	const struct rdg_span *span = rdg_buffer_find(buffer, offset);
	struct bio_vec part;
	void *to;
	u32 n;

	for (n = 0; n < len; n += part.bv_len) {
		part = rdg_span_part(span++, offset + n, len - n);
		to = bvec_kmap_local(&part);
		rdg_inframe_read(frame, at + n, to, part.bv_len);
		kunmap_local(to);
		flush_dcache_page(part.bv_page);
	}
}
