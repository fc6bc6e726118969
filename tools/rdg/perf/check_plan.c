// SPDX-License-Identifier: GPL-2.0
/*
 * rdg perf check: the size and the bytes of each datagram. Both ends must
 * compute the same, so a change here needs a new kind of request.
 *
 * The first datagrams are the sweep, which has every size at which rdg or an
 * adapter changes its method. All later ones have random sizes.
 */
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "perf/check.h"

/* A frame with one datagram in it also has a frame's and a record's header. */
#define FRAME_OVERHEAD	36
#define PAGE		4096

/* Every size below this is sent, which covers all inline limits and MTUs. */
#define SMALL_SIZES	(PAGE + 65)

/* Each kind of edge occurs this many times; see edge(). */
enum {
	PAGE_EDGES	= 15,
	FRAME_EDGES	= 3,
	LARGE_EDGES	= 4,
	EDGES		= 2 * PAGE_EDGES + FRAME_EDGES + LARGE_EDGES,
};

/* A datagram's bytes are a slice of this many random ones. */
#define POOL_SIZE	(2 * RDG_MAX_DATAGRAM)

static size_t edge(const struct check_plan *plan, unsigned int index)
{
	/* The datagram ends with a page, or its frame does, from 8 to 64 KiB. */
	if (index < 2 * PAGE_EDGES)
		return (2 + index / 2) * PAGE - (index % 2 ? 0 : FRAME_OVERHEAD);
	index -= 2 * PAGE_EDGES;

	/* It exactly fills one or more of the link's frames. */
	if (index < FRAME_EDGES)
		return (index + 1) * (plan->frame_size - FRAME_OVERHEAD);
	index -= FRAME_EDGES;

	return RDG_MAX_DATAGRAM >> (LARGE_EDGES - 1 - index);
}

/* Each edge is sent with a byte less and a byte more, but for the last. */
__u64 check_sweep_length(void)
{
	return SMALL_SIZES + 3 * EDGES - 1;
}

/*
 * Returns the @nth random number that belongs to a datagram. POSIX specifies
 * this generator exactly, so every host computes the same.
 */
static __u32 draw(const struct check_plan *plan, __u64 number, int nth)
{
	__u64 key = (2 * number + plan->way) * 0x9e3779b97f4bULL + plan->seed;
	unsigned short state[] = { key, key >> 16, key >> 32 };

	while (nth--)
		nrand48(state);
	return nrand48(state);
}

size_t check_size(const struct check_plan *plan, __u64 number)
{
	size_t limit;

	if (number < SMALL_SIZES)
		return number;
	if (number < check_sweep_length()) {
		number -= SMALL_SIZES;
		return edge(plan, number / 3) + number % 3 - 1;
	}
	/* Each power of two is as likely a limit, so small sizes are common. */
	limit = RDG_MAX_DATAGRAM >> draw(plan, number, 1) % 18;
	return draw(plan, number, 2) % (limit + 1);
}

/* Only one thread of a process takes part in checks, so this needs no lock. */
static const __u8 *pattern(const struct check_plan *plan, __u64 number)
{
	static __be32 *pool;

	if (!pool) {
		unsigned short state[] = { 'r', 'd', 'g' };

		pool = must(malloc(POOL_SIZE));
		for (size_t i = 0; i < POOL_SIZE / sizeof(*pool); i++)
			pool[i] = htobe32(jrand48(state));
	}
	return (__u8 *)pool + draw(plan, number, 3) % (POOL_SIZE - RDG_MAX_DATAGRAM);
}

static size_t label_size(size_t size)
{
	return size < sizeof(__be64) ? 0 : sizeof(__be64);
}

static size_t common_prefix(const __u8 *a, const __u8 *b, size_t length)
{
	size_t same = 0;

	if (!memcmp(a, b, length))
		return length;
	while (a[same] == b[same])
		same++;
	return same;
}

/* Returns how many bytes at the start of @data are those of datagram @number. */
size_t check_compare(const struct check_plan *plan, __u64 number,
		     const void *data, size_t length)
{
	size_t size = check_size(plan, number), skip = label_size(size), same;
	__be64 label = htobe64(number);

	length = MIN(length, size);
	same = common_prefix(data, (__u8 *)&label, MIN(length, skip));
	if (same < skip)
		return same;
	return skip + common_prefix(data + skip, pattern(plan, number),
				    length - skip);
}

/* Returns false, with errno set, if the socket does not take the datagram. */
bool check_send(int fd, const struct check_plan *plan, __u64 number,
		const union endpoint *to, int flags)
{
	size_t size = check_size(plan, number), skip = label_size(size);
	__be64 label = htobe64(number);
	struct iovec parts[] = {
		{ &label, skip },
		{ (void *)pattern(plan, number), size - skip },
	};
	struct msghdr message = {
		.msg_name = (void *)to,
		.msg_namelen = endpoint_size(to),
		.msg_iov = parts,
		.msg_iovlen = ARRAY_SIZE(parts),
	};

	while (sendmsg(fd, &message, flags) < 0)
		if (errno != EINTR)
			return false;
	return true;
}

/* A socket refuses a datagram that is larger than its send buffer. */
bool check_buffer_suffices(int fd)
{
	socklen_t length = sizeof(int);
	int doubled = 0;

	getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &doubled, &length);
	return doubled / 2 >= RDG_MAX_DATAGRAM;
}
