// SPDX-License-Identifier: GPL-2.0
/* What the meter makes of frames and clocks. */
#include <kunit/test.h>

#include "proto/meter.h"

#define RESEND_MS 100

/* One end of a link, with a clock that only the test moves. */
struct bench {
	struct rdg_meter meter;
	u64 now_ms;
	u64 sent;
};

static struct bench *bench_open(struct kunit *test)
{
	struct bench *bench = kunit_kzalloc(test, sizeof(*bench), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, bench);
	bench->now_ms = 1000000;
	rdg_meter_start(&bench->meter, RESEND_MS);
	return bench;
}

/* With no @records, this is a keepalive. */
static void transmit(struct bench *bench, u32 records, u32 load)
{
	bench->sent += records;
	rdg_meter_sent(&bench->meter, bench->now_ms);
	if (rdg_meter_wants_sample(&bench->meter, bench->now_ms))
		rdg_meter_begin_sample(&bench->meter, bench->sent, load, bench->now_ms * 1000);
}

static void hear(struct bench *bench, u32 after_ms, u64 acked, bool asks)
{
	bench->now_ms += after_ms;
	if (rdg_meter_heard(&bench->meter, bench->sent, acked, asks, bench->now_ms))
		rdg_meter_end_sample(&bench->meter, bench->now_ms * 1000, bench->now_ms);
}

static void exchange(struct bench *bench, u32 ms, u32 load)
{
	transmit(bench, 1, load);
	hear(bench, ms, bench->sent, false);
}

static void round_trips_are_smoothed(struct kunit *test)
{
	struct bench *bench = bench_open(test);
	const struct rdg_round_trips *trips = &bench->meter.round_trips;

	exchange(bench, 8, 0);
	KUNIT_EXPECT_EQ(test, trips->smoothed_us, 8000);
	exchange(bench, 16, 0);
	KUNIT_EXPECT_EQ(test, trips->smoothed_us, 9000);
	KUNIT_EXPECT_EQ(test, rdg_meter_best_recent(&bench->meter).us, 0);
	exchange(bench, 9, 500);
	KUNIT_EXPECT_EQ(test, rdg_meter_best_recent(&bench->meter).us, 8000);
	exchange(bench, 12, 0);
	KUNIT_EXPECT_EQ(test, rdg_meter_best_recent(&bench->meter).us, 9000);
	KUNIT_EXPECT_EQ(test, rdg_meter_best_recent(&bench->meter).load, 500);

	rdg_meter_start(&bench->meter, RESEND_MS);
	KUNIT_EXPECT_EQ(test, trips->count, 4);
	KUNIT_EXPECT_EQ(test, trips->worst_us, 16000);
	KUNIT_EXPECT_EQ(test, trips->smoothed_us, 0);
	KUNIT_EXPECT_EQ(test, rdg_meter_best_recent(&bench->meter).us, 0);
}

static void only_an_answer_ends_a_round_trip(struct kunit *test)
{
	struct bench *bench = bench_open(test);
	const struct rdg_round_trips *trips = &bench->meter.round_trips;

	transmit(bench, 2, 0);
	hear(bench, 1, 0, false);
	hear(bench, 1, 1, false);
	KUNIT_EXPECT_EQ(test, trips->count, 0);
	hear(bench, 1, 2, true);
	KUNIT_EXPECT_EQ(test, trips->worst_us, 3000);

	transmit(bench, 0, 0);
	hear(bench, 1, 2, true);
	KUNIT_EXPECT_EQ(test, trips->count, 1);
	hear(bench, 6, 2, false);
	KUNIT_EXPECT_EQ(test, trips->worst_us, 7000);
}

static void a_pause_in_acks_is_a_wait(struct kunit *test)
{
	struct bench *bench = bench_open(test);
	const struct rdg_waits *waits = &bench->meter.waits;
	u64 acked;

	/* Neither idleness nor a long queue that keeps moving is one. */
	hear(bench, 10 * RESEND_MS, 0, false);
	transmit(bench, 20, 0);
	for (acked = 1; acked < 20; acked++)
		hear(bench, RESEND_MS - 1, acked, false);
	KUNIT_EXPECT_EQ(test, waits->count, 0);

	/* The peer's own traffic does not hide one. */
	hear(bench, RESEND_MS / 2, 19, false);
	hear(bench, RESEND_MS / 2, 20, false);
	KUNIT_EXPECT_EQ(test, waits->count, 1);
	KUNIT_EXPECT_EQ(test, waits->total_ms, RESEND_MS);
}

static void a_long_path_does_not_wait(struct kunit *test)
{
	struct bench *bench = bench_open(test);
	int i;

	for (i = 0; i < 10; i++)
		exchange(bench, 3 * RESEND_MS, 0);
	KUNIT_EXPECT_EQ(test, bench->meter.waits.count, RDG_RECENT_SAMPLES);
	exchange(bench, 4 * RESEND_MS, 0);
	KUNIT_EXPECT_EQ(test, bench->meter.waits.count, RDG_RECENT_SAMPLES + 1);
}

static void waits_come_in_spells(struct kunit *test)
{
	struct bench *bench = bench_open(test);
	const struct rdg_waits *waits = &bench->meter.waits;
	u64 began = bench->now_ms;

	exchange(bench, RESEND_MS, 0);
	bench->now_ms += RDG_SPELL_GAP_MS - 1;
	exchange(bench, 2 * RESEND_MS, 0);
	KUNIT_EXPECT_EQ(test, waits->spell_count, 2);
	KUNIT_EXPECT_EQ(test, waits->spell_total_ms, 3 * RESEND_MS);
	KUNIT_EXPECT_EQ(test, waits->spell_at_ms, began);

	bench->now_ms += RDG_SPELL_GAP_MS;
	exchange(bench, RESEND_MS, 0);
	KUNIT_EXPECT_EQ(test, waits->spell_count, 1);
	KUNIT_EXPECT_EQ(test, waits->count, 3);
}

static void a_local_link_is_not_measured(struct kunit *test)
{
	struct bench *bench = bench_open(test);

	rdg_meter_start(&bench->meter, 0);
	exchange(bench, 10 * RESEND_MS, 0);
	KUNIT_EXPECT_EQ(test, bench->meter.round_trips.count, 0);
	KUNIT_EXPECT_EQ(test, bench->meter.waits.count, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(round_trips_are_smoothed),
	KUNIT_CASE(only_an_answer_ends_a_round_trip),
	KUNIT_CASE(a_pause_in_acks_is_a_wait),
	KUNIT_CASE(a_long_path_does_not_wait),
	KUNIT_CASE(waits_come_in_spells),
	KUNIT_CASE(a_local_link_is_not_measured),
	{}
};

static struct kunit_suite meter_suite = {
	.name = "rdg_meter",
	.test_cases = cases,
};

kunit_test_suite(meter_suite);
