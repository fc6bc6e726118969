// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "puppet.h"

static struct puppet_order order_area(int verb, struct area area, __u64 value)
{
	return order_puppet((struct puppet_order){ .verb = verb, .area = area, .value = value });
}

static struct area whole(struct area area)
{
	return slice(area, -area.start, area.mapping_len);
}

struct area map_area(struct area area)
{
	void *mapping = mmap(NULL, area.mapping_len, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (mapping == MAP_FAILED)
		give_up("mapping %d bytes: %m", area.mapping_len);
	area.mapping = (unsigned long)mapping;
	wipe(area);
	return area;
}

struct area new_area(struct end at, int len, int skew)
{
	static int count;
	/* The top bit keeps a blank apart from the first byte of a datagram with a low number. */
	struct area area = {
		.mapping_len = skew + len + 2 * getpagesize(), .start = getpagesize() + skew,
		.len = len, .blank = 0x80 | count++ % 0x80,
	};

	area = at.far ? order_area(PUPPET_MAP, area, 0).area : map_area(area);
	area.far = at.far;
	return area;
}

void free_area(struct area area)
{
	if (area.far)
		order_area(PUPPET_UNMAP, area, 0);
	else
		MUST(munmap(bytes_in(whole(area)), area.mapping_len));
}

void paint(struct area area, int number)
{
	void *pattern;

	if (area.far) {
		order_area(PUPPET_PAINT, area, number);
		return;
	}
	pattern = make_datagram(number, area.len);
	memcpy(bytes_in(area), pattern, area.len);
	free(pattern);
}

void expect_pattern(struct area area, int number)
{
	const __u8 *got = bytes_in(area);
	__u8 *pattern;
	int i = 0;

	if (area.far) {
		order_area(PUPPET_EXPECT_PATTERN, area, number);
		return;
	}
	pattern = make_datagram(number, area.len);
	if (memcmp(got, pattern, area.len)) {
		while (i < area.len - 1 && got[i] == pattern[i])
			i++;
		give_up("byte %d of %d is %#x, not %#x as in pattern %d; a blank is %#x",
			i, area.len, got[i], pattern[i], number, area.blank);
	}
	free(pattern);
}

static void expect_blank_part(struct area area)
{
	const __u8 *got = bytes_in(area);
	int i = 0;

	if (area.far) {
		order_area(PUPPET_EXPECT_BLANK, area, 0);
		return;
	}
	if (!area.len || (got[0] == area.blank && !memcmp(got, got + 1, area.len - 1)))
		return;
	while (got[i] == area.blank)
		i++;
	give_up("byte %d of a mapping of %d is %#x, not the blank %#x",
		area.start + i, area.mapping_len, got[i], area.blank);
}

void expect_only_pattern(struct area area, int number)
{
	int end = area.start + area.len;

	if (area.far) {
		order_area(PUPPET_EXPECT_ONLY_PATTERN, area, number);
		return;
	}
	expect_pattern(area, number);
	expect_blank_part(slice(whole(area), 0, area.start));
	expect_blank_part(slice(whole(area), end, area.mapping_len - end));
}

void wipe(struct area area)
{
	if (area.far)
		order_area(PUPPET_WIPE, area, 0);
	else
		memset(bytes_in(whole(area)), area.blank, area.mapping_len);
}

void expect_blank(struct area area)
{
	expect_blank_part(whole(area));
}

__u64 word_in(struct area area)
{
	if (area.far)
		return order_area(PUPPET_GET_WORD, area, 0).value;
	return __atomic_load_n((__aligned_u64 *)bytes_in(area), __ATOMIC_SEQ_CST);
}

void set_word(struct area area, __u64 value)
{
	if (area.far)
		order_area(PUPPET_SET_WORD, area, value);
	else
		__atomic_store_n((__aligned_u64 *)bytes_in(area), value, __ATOMIC_SEQ_CST);
}
