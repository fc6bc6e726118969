// SPDX-License-Identifier: GPL-2.0
/* Fetch-and-add and compare-and-swap. */
#include "cases/cases.h"
#include "common/transfers.h"

TEST(add_and_swap)
{
	const __u64 big = 0xfedcba9876543210;
	struct end near = near_end(), far = far_end();
	/* It is the address that must be aligned, and not the offset. */
	struct area region = new_area(far, 29, 3), word = slice(region, 13, 8);
	__u64 cookie = lend(far, region, BOTH_RIGHTS), pattern;

	set_word(word, big);
	EXPECT_EQ(big, transfer(near, far, adding(0x1ffffffff, cookie, 13)));
	EXPECT_EQ(big + 0x1ffffffff, transfer(near, far, adding(-0x1ffffffffLL, cookie, 13)));
	EXPECT_EQ(big, transfer(near, far, swapping(big ^ 1ULL << 63, 7, cookie, 13)));
	EXPECT_EQ(big, word_in(word));

	memcpy(&pattern, make_datagram(1, sizeof(pattern)), sizeof(pattern));
	start_transfer(near, far, swapping(big, pattern, cookie, 13), 0, 10);
	expect_one(far, near, 0, 10);
	expect_only_pattern(word, 1);
	EXPECT_EQ(big, expect_completion(near, 0, 0, 0));
}

/* There are more flows than slots in which the owner's host remembers results. */
TEST(every_addition_counts_once)
{
	const int flows = 10, each = 12;
	struct end near = near_end(), ports[flows];
	struct end owner = far_end();
	struct area word = new_area(owner, 8, 0);
	__u64 cookie = lend(owner, word, BOTH_RIGHTS), values[flows * each];
	bool seen[flows * each];

	set_word(word, 0);
	for (int i = 0; i < flows; i++)
		ports[i] = with_port(owner, port_of(owner) + i);
	for (int i = 0; i < flows * each; i++)
		start_transfer(near, ports[i % flows], adding(1, cookie, 0), i, SILENT);
	expect_successes(near, 0, flows * each, values);

	memset(seen, 0, sizeof(seen));
	for (int i = 0; i < flows * each; i++) {
		ASSERT_LT(values[i], flows * each);
		EXPECT_FALSE(seen[values[i]]);
		seen[values[i]] = true;
		if (i >= flows)
			EXPECT_GT(values[i], values[i - flows]);
	}
	EXPECT_EQ(flows * each, word_in(word));
}

struct adder {
	__aligned_u64 *word;
	atomic_bool stop;
	__u64 count;
};

static void *keep_adding(void *argument)
{
	struct adder *adder = argument;

	for (; !adder->stop; adder->count++)
		__atomic_fetch_add(adder->word, 1, __ATOMIC_RELAXED);
	return NULL;
}

TEST(atomic_against_the_owner)
{
	const __u64 step = 1ULL << 48;
	const int count = 20;
	struct end near = near_end(), far = far_end();
	struct area word = new_area(near, 8, 0);
	struct adder adder = { bytes_in(word) };
	__u64 cookie = lend(near, word, BOTH_RIGHTS);
	pthread_t thread;

	set_word(word, 0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_adding, &adder));
	WAIT_UNTIL(word_in(word));
	for (int i = 0; i < count; i++)
		EXPECT_EQ(i, transfer(far, near, adding(step, cookie, 0)) / step);
	adder.stop = true;
	pthread_join(thread, NULL);
	EXPECT_EQ(count * step + adder.count, word_in(word));
}
