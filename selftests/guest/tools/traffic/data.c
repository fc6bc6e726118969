// SPDX-License-Identifier: GPL-2.0
/* What the sender and the receiver of a stream both compute. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "traffic.h"

#define FILLER_OFFSETS	16384

__u32 traffic_hash(__u32 a, __u32 b)
{
	__u64 x = ((__u64)a << 32 | b) + 1;
	int round;

	for (round = 0; round < 3; round++) {
		x *= 0x9e3779b97f4a7c15ULL;
		x ^= x >> 29;
	}
	return x >> 16;
}

/* Each order of magnitude is about as likely as any other. */
size_t traffic_length(const struct label *label)
{
	__u32 span = label->longest - label->shortest;
	__u32 random = traffic_hash(label->stream, label->index);
	size_t length = label->shortest;

	if (span) {
		span >>= random % (32 - __builtin_clz(span));
		length += traffic_hash(random, 0) % (span + 1);
	}
	if (!label->index && length < sizeof(*label))
		return sizeof(*label);
	return length;
}

/* A slice of one random pool, which costs an emulated guest next to nothing. */
const void *traffic_filler(const struct label *label)
{
	static __u32 pool[(RDG_MAX_DATAGRAM + FILLER_OFFSETS) / 4 + 1];
	static size_t filled;

	if (label->longest > RDG_MAX_DATAGRAM)
		errx(1, "stream %u has datagrams of %u bytes", label->stream,
		     label->longest);
	for (; filled * 4 < label->longest + FILLER_OFFSETS; filled++)
		pool[filled] = traffic_hash(0, filled);
	return (char *)pool +
	       traffic_hash(~label->stream, label->index) % FILLER_OFFSETS;
}

/* Make room for element @count of an array that grows by one at a time. */
void *traffic_resize(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	array = reallocarray(array, count ? 2 * count : 1, size);
	if (!array)
		err(1, "realloc");
	return array;
}

void traffic_comma(bool *first)
{
	if (!*first)
		putchar(',');
	*first = false;
}
