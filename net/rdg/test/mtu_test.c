// SPDX-License-Identifier: GPL-2.0
/* When a link's MTU is lowered, and when it grows again. */
#include <kunit/test.h>

#include "proto/mtu.h"

static bool lose(struct rdg_mtu *mtu, u16 in_use)
{
	return rdg_mtu_end_link(mtu, &(struct rdg_mtu_evidence){ in_use, 100, 8000 });
}

static bool work(struct rdg_mtu *mtu, u16 in_use)
{
	return rdg_mtu_end_link(mtu, &(struct rdg_mtu_evidence){ in_use, 8000, 8000 });
}

static void fall_into_hole(struct kunit *test, struct rdg_mtu *mtu, u16 in_use)
{
	KUNIT_EXPECT_FALSE(test, lose(mtu, in_use));
	KUNIT_EXPECT_FALSE(test, lose(mtu, in_use));
	KUNIT_EXPECT_TRUE(test, lose(mtu, in_use));
}

static void only_the_narrower_side_replaces_a_link(struct kunit *test)
{
	struct rdg_mtu narrow = { .offered = 1024 }, wide = { .offered = 4096 };

	KUNIT_EXPECT_FALSE(test, rdg_mtu_is_outdated(&narrow, 1024, 1024));
	KUNIT_EXPECT_FALSE(test, rdg_mtu_is_outdated(&wide, 4096, 1024));
	KUNIT_EXPECT_FALSE(test, rdg_mtu_is_outdated(&wide, 2048, 1024));
	KUNIT_EXPECT_TRUE(test, rdg_mtu_is_outdated(&narrow, 4096, 1024));
	KUNIT_EXPECT_TRUE(test, rdg_mtu_is_outdated(&wide, 512, 1024));
	KUNIT_EXPECT_FALSE(test, rdg_mtu_is_outdated(&wide, 4096, 0));
}

static void black_holes_step_down_to_the_smallest(struct kunit *test)
{
	static const u16 steps[] = { 4096, 1024, 512, 256, 256 };
	struct rdg_mtu mtu = {};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(steps); i++) {
		KUNIT_EXPECT_EQ(test, rdg_mtu_limit(&mtu, 4096), steps[i]);
		fall_into_hole(test, &mtu, steps[i]);
	}
}

static void cuts_are_no_black_hole(struct kunit *test)
{
	struct rdg_mtu_evidence only_short = { 4096, 0, 1024 };
	struct rdg_mtu mtu = {};
	unsigned int i;

	for (i = 0; i < 10; i++) {
		KUNIT_EXPECT_FALSE(test, lose(&mtu, 4096));
		KUNIT_EXPECT_FALSE(test, rdg_mtu_end_link(&mtu, &only_short));
		KUNIT_EXPECT_FALSE(test, lose(&mtu, 4096));
		KUNIT_EXPECT_FALSE(test, work(&mtu, 4096));
	}
	KUNIT_EXPECT_EQ(test, rdg_mtu_limit(&mtu, 4096), 4096);
}

static void a_trial_costs_one_link(struct kunit *test)
{
	struct rdg_mtu mtu = {};

	fall_into_hole(test, &mtu, 4096);
	mtu.offered = 1024;
	KUNIT_EXPECT_FALSE(test, rdg_mtu_is_outdated(&mtu, 4096, 1024));

	rdg_mtu_lift_cap(&mtu);
	KUNIT_EXPECT_TRUE(test, rdg_mtu_is_outdated(&mtu, 4096, 1024));
	work(&mtu, 1024);
	KUNIT_EXPECT_TRUE(test, lose(&mtu, 4096));
	KUNIT_EXPECT_EQ(test, rdg_mtu_limit(&mtu, 4096), 1024);

	/* Once the larger MTU has worked, it takes three again. */
	rdg_mtu_lift_cap(&mtu);
	work(&mtu, 4096);
	fall_into_hole(test, &mtu, 4096);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_the_narrower_side_replaces_a_link),
	KUNIT_CASE(black_holes_step_down_to_the_smallest),
	KUNIT_CASE(cuts_are_no_black_hole),
	KUNIT_CASE(a_trial_costs_one_link),
	{}
};

static struct kunit_suite mtu_suite = {
	.name = "rdg_mtu",
	.test_cases = cases,
};

kunit_test_suite(mtu_suite);
