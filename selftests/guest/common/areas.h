/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for transfers and zero-copy sends, in this process or in the puppet's.
 *
 * An area lies in a mapping that goes on for at least a page at both sides. Each mapping starts
 * out full of a blank byte that its neighbours in time do not have. So a transfer that is too
 * long shows, even if all that it brings along is blank.
 */
#ifndef COMMON_AREAS_H
#define COMMON_AREAS_H

#include "ends.h"

struct area {
	__aligned_u64 mapping;
	int mapping_len;
	int start;		/* in the mapping */
	int len;
	int blank;
	int far;
};

/* In the process that holds @at. It begins @skew bytes into a page. */
struct area new_area(struct end at, int len, int skew);
/* Unmaps all of its mapping. */
void free_area(struct area area);

static inline struct area slice(struct area area, int offset, int len)
{
	area.start += offset;
	area.len = len;
	return area;
}

static inline __u64 address_of(struct area area)
{
	return area.mapping + area.start;
}

/* Only for a near area. */
static inline void *bytes_in(struct area area)
{
	return (void *)(unsigned long)address_of(area);
}

/* Fills it with the contents of datagram @number. */
void paint(struct area area, int number);
void expect_pattern(struct area area, int number);
/* The same, and the rest of its mapping must be blank. */
void expect_only_pattern(struct area area, int number);

/* These two act on all of its mapping. */
void wipe(struct area area);
void expect_blank(struct area area);

/* The first 8 bytes. */
__u64 word_in(struct area area);
void set_word(struct area area, __u64 value);

#endif /* COMMON_AREAS_H */
