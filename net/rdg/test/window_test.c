// SPDX-License-Identifier: GPL-2.0
/* The window on paths of different lengths, and when a connection counts as busy. */
#include <kunit/test.h>
#include <linux/math64.h>

#include "proto/demand.h"
#include "proto/window.h"

#define SMALLEST	6
#define LARGEST		48
#define SECOND_US	1000000

/* A sender that always has frames, on a path that takes @frame_us for each and then @delay_us. */
struct wire {
	struct rdg_window window;
	u32 frame_us;
	u32 delay_us;
	u64 now_us;
	u64 free_at_us;
	u64 done_at_us[LARGEST];
	u64 timed_at_us;
	u32 timed;
	u32 posted;
	u32 completed;
	u32 largest;
	bool alone;
};

static struct wire *new_path(struct kunit *test, u32 frame_us, u32 delay_us)
{
	struct wire *path = kunit_kzalloc(test, sizeof(*path), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, path);
	*path = (struct wire){ .frame_us = frame_us, .delay_us = delay_us };
	rdg_window_init(&path->window, SMALLEST, LARGEST);
	return path;
}

static void post(struct wire *path)
{
	path->free_at_us = max(path->free_at_us, path->now_us) + path->frame_us;
	path->done_at_us[path->posted++ % LARGEST] = path->free_at_us + path->delay_us;
	if (rdg_window_posted(&path->window, path->posted - path->completed, false,
			      div_u64(path->now_us, 1000))) {
		path->timed = path->posted;
		path->timed_at_us = path->now_us;
	}
}

/* Returns the percentage of the time for which the path was in use, and sets @path->largest. */
static u32 run(struct wire *path, u32 us)
{
	u64 end = path->now_us + us;
	u32 before = path->completed;

	path->largest = 0;
	while (path->now_us < end) {
		while (path->posted - path->completed < path->window.size)
			post(path);
		path->now_us = max(path->now_us, path->done_at_us[path->completed++ % LARGEST]);
		if (path->completed == path->timed)
			rdg_window_completed(&path->window, path->now_us - path->timed_at_us,
					     !path->alone, div_u64(path->now_us, 1000));
		path->largest = max(path->largest, path->window.size);
	}
	return div_u64(100ULL * (path->completed - before) * path->frame_us, us);
}

static void stays_small_on_a_short_path(struct kunit *test)
{
	struct wire *path = new_path(test, 500, 700);

	KUNIT_EXPECT_GE(test, run(path, 30 * SECOND_US), 99);
	KUNIT_EXPECT_EQ(test, path->largest, SMALLEST);
}

static void keeps_a_reserve_only_alone(struct kunit *test)
{
	struct wire *path = new_path(test, 500, 700);

	path->alone = true;
	run(path, SECOND_US / 10);
	KUNIT_EXPECT_EQ(test, path->window.size, 3 * SMALLEST);
	path->alone = false;
	run(path, SECOND_US / 10);
	KUNIT_EXPECT_EQ(test, path->window.size, SMALLEST);
}

/* 100 Gb/s with a round trip of 40 us, and 10 Gb/s with 0.4 ms. Each holds about 16 frames. */
static void fills_a_fast_or_long_path(struct kunit *test)
{
	struct wire *fast = new_path(test, 3, 40), *far = new_path(test, 26, 400);

	KUNIT_EXPECT_GE(test, run(fast, SECOND_US / 10), 99);
	KUNIT_EXPECT_EQ(test, fast->largest, 2 * (3 + 40) / 3);
	KUNIT_EXPECT_GE(test, run(far, 5 * SECOND_US), 99);
	KUNIT_EXPECT_EQ(test, far->largest, 2 * (26 + 400) / 26);
}

static void keeps_to_its_limit(struct kunit *test)
{
	struct wire *path = new_path(test, 26, 20000);

	/* The limit allows 6.2%, and the probes must cost little of that. */
	KUNIT_EXPECT_EQ(test, run(path, 60 * SECOND_US), 6);
	KUNIT_EXPECT_EQ(test, path->largest, LARGEST);
}

static void follows_a_change_of_route(struct kunit *test)
{
	struct wire *path = new_path(test, 500, 700);

	run(path, SECOND_US);
	path->delay_us = 8000;
	run(path, 4 * SECOND_US);
	KUNIT_EXPECT_GE(test, run(path, 10 * SECOND_US), 97);
	path->delay_us = 700;
	run(path, 3 * SECOND_US);
	run(path, 10 * SECOND_US);
	KUNIT_EXPECT_EQ(test, path->largest, SMALLEST);
}

static void ignores_one_slow_probe(struct kunit *test)
{
	struct wire *path = new_path(test, 500, 700);

	run(path, SECOND_US / 2);
	while (!path->window.probing)
		run(path, 1);
	path->delay_us = 50000;
	while (path->window.probing)
		run(path, 1);
	path->delay_us = 700;
	run(path, 20 * SECOND_US);
	KUNIT_EXPECT_EQ(test, path->largest, SMALLEST);
}

static void times_nothing_without_need(struct kunit *test)
{
	struct rdg_window window;

	rdg_window_init(&window, SMALLEST, LARGEST);
	KUNIT_EXPECT_FALSE(test, rdg_window_posted(&window, SMALLEST - 1, false, 1));
	KUNIT_EXPECT_EQ(test, window.size, SMALLEST);
	rdg_window_init(&window, SMALLEST, SMALLEST);
	KUNIT_EXPECT_FALSE(test, rdg_window_posted(&window, SMALLEST, true, 1));
	KUNIT_EXPECT_EQ(test, window.size, SMALLEST);
}

static void only_a_burst_is_demand(struct kunit *test)
{
	struct rdg_demand demand = {};
	u64 now;

	for (now = 1; now < 60000; now += 100)
		KUNIT_ASSERT_FALSE(test, rdg_demand_add(&demand, RDG_LIGHT_FRAME, now));
	KUNIT_EXPECT_FALSE(test, rdg_demand_is_high(&demand, now));
	KUNIT_EXPECT_TRUE(test, rdg_demand_add(&demand, RDG_BUSY_BYTES, now));
	KUNIT_EXPECT_TRUE(test, rdg_demand_is_high(&demand, now + RDG_BUSY_HOLD_MS - 1));
	KUNIT_EXPECT_FALSE(test, rdg_demand_is_high(&demand, now + RDG_BUSY_HOLD_MS));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(stays_small_on_a_short_path),
	KUNIT_CASE(keeps_a_reserve_only_alone),
	KUNIT_CASE(fills_a_fast_or_long_path),
	KUNIT_CASE(keeps_to_its_limit),
	KUNIT_CASE(follows_a_change_of_route),
	KUNIT_CASE(ignores_one_slow_probe),
	KUNIT_CASE(times_nothing_without_need),
	KUNIT_CASE(only_a_burst_is_demand),
	{}
};

static struct kunit_suite window_suite = {
	.name = "rdg_window",
	.test_cases = cases,
};

kunit_test_suite(window_suite);
