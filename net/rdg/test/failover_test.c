// SPDX-License-Identifier: GPL-2.0
/* The times of proto/failover.c. The simulation checks that its decisions are safe. */
#include <kunit/test.h>

#include "../proto/failover.h"

#define FAILOVER_MS	120
#define TICK_MS		10

/* One end of a connection with a busy link. Whatever can be answered is, in one tick. */
struct rig {
	struct rdg_failover fo;
	struct rdg_failover_facts facts;
	struct rdg_path *own, *rail, *tcp;
	bool cut[RDG_MAX_PATHS];
	unsigned int moves;
	unsigned int probes;
};

static bool *cut_of(struct rig *rig, const struct rdg_path *path)
{
	return &rig->cut[path - rig->fo.paths];
}

static void rig_link_up(struct rig *rig, struct rdg_path *path)
{
	rig->moves += path != rig->fo.active;
	rdg_failover_dial(&rig->fo, path, false, rig->facts.now);
	rdg_failover_link_up(&rig->fo, TICK_MS, rig->facts.now);
	rig->facts.state = RDG_STATE_UP;
	rig->facts.waiting_since = 0;
}

static void rig_link_down(struct rig *rig, enum rdg_cause cause, bool packets_lost)
{
	rdg_failover_link_ended(&rig->fo, &(struct rdg_fault){ cause }, true, packets_lost,
				rig->facts.now);
	rig->facts.state = RDG_STATE_BACKOFF;
	rig->facts.waiting_since = 0;
}

static void rig_tick(struct rig *rig)
{
	static const struct rdg_fault answer = { RDG_CAUSE_REJECTED_BY_PEER, RDG_REJECT_PROBE };
	struct rdg_failover_facts *facts = &rig->facts;
	struct rdg_path *path;
	enum rdg_cause cause;

	facts->now += TICK_MS;
	if (!*cut_of(rig, rig->fo.active) || facts->state != RDG_STATE_UP)
		facts->waiting_since = 0;
	else if (!facts->waiting_since)
		facts->waiting_since = facts->now;
	rdg_failover_review(&rig->fo, facts);

	if (facts->state == RDG_STATE_UP) {
		cause = rdg_failover_verdict(&rig->fo, facts);
		if (cause) {
			rig_link_down(rig, cause, false);
			return;
		}
	} else {
		path = rdg_failover_choose(&rig->fo, facts, true);
		if (path && !*cut_of(rig, path)) {
			rig_link_up(rig, path);
			return;
		}
	}
	while ((path = rdg_failover_next_probe(&rig->fo, facts))) {
		rig->probes++;
		if (!*cut_of(rig, path))
			rdg_failover_probe_ended(path, &answer, facts->now, facts->now, false);
	}
}

static void rig_run(struct rig *rig, u32 ms)
{
	for (; ms >= TICK_MS; ms -= TICK_MS)
		rig_tick(rig);
}

/* Returns how long it takes until the link is on @path, or ten minutes. */
static u32 rig_time_to(struct rig *rig, const struct rdg_path *path)
{
	u32 ms;

	for (ms = 0; ms < 600000; ms += TICK_MS) {
		if (rig->fo.active == path && rig->facts.state == RDG_STATE_UP)
			break;
		rig_tick(rig);
	}
	return ms;
}

static int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	struct rdg_path_name name = { .transport = RDG_TRANSPORT_RDMA };

	if (!rig)
		return -ENOMEM;
	rig->facts = (struct rdg_failover_facts){
		.now = 1000000, .failover_ms = FAILOVER_MS, .pace_ms = FAILOVER_MS,
		.retry_ms = 1000, .wanted = true,
	};
	rdg_failover_init(&rig->fo, &name);
	rig->own = rig->fo.active;
	rig->tcp = rdg_failover_add(&rig->fo,
				    &(struct rdg_path_name){ .transport = RDG_TRANSPORT_TCP });
	name.peer[0] = 1;
	rig->rail = rdg_failover_add(&rig->fo, &name);
	rig_link_up(rig, rig->own);
	rig_run(rig, 1000);
	test->priv = rig;
	return 0;
}

static void goes_down_the_ranks_and_back(struct kunit *test)
{
	struct rig *rig = test->priv;

	*cut_of(rig, rig->own) = true;
	KUNIT_EXPECT_LE(test, rig_time_to(rig, rig->rail), 2 * FAILOVER_MS);
	*cut_of(rig, rig->rail) = true;
	KUNIT_EXPECT_LE(test, rig_time_to(rig, rig->tcp), 2 * FAILOVER_MS);

	rig_run(rig, 300000);
	memset(rig->cut, 0, sizeof(rig->cut));
	KUNIT_EXPECT_LE(test, rig_time_to(rig, rig->own), 14000);
	KUNIT_EXPECT_LE(test, rig->moves, 4);
}

static void returns_within_ten_seconds_but_not_at_once(struct kunit *test)
{
	static const u32 outages[] = { 500, 20000, 600000 };
	struct rig *rig = test->priv;
	u32 i, ms;

	for (i = 0; i < ARRAY_SIZE(outages); i++) {
		*cut_of(rig, rig->own) = true;
		rig_run(rig, outages[i]);
		*cut_of(rig, rig->own) = false;
		ms = rig_time_to(rig, rig->own);
		KUNIT_EXPECT_GE(test, ms, 4000);
		KUNIT_EXPECT_LE(test, ms, 10000);
		rig_run(rig, 61000);
	}
}

static unsigned int moves_in_ten_minutes(struct rig *rig, u32 half_period_ms)
{
	u32 ms;

	for (ms = 0; ms < 600000; ms += half_period_ms) {
		*cut_of(rig, rig->own) = !*cut_of(rig, rig->own);
		rig_run(rig, half_period_ms);
	}
	return rig->moves;
}

static void ignores_a_path_that_flaps_fast(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, moves_in_ten_minutes(test->priv, 1500), 1);
}

/* It comes back after holds of 4, 8 and 16 s, and then no more. */
static void learns_that_a_path_flaps_slowly(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, moves_in_ten_minutes(test->priv, 20000), 7);
}

static void leaves_a_path_that_passes_probes_and_loses_data(struct kunit *test)
{
	struct rig *rig = test->priv;
	u32 hold_ms;

	for (hold_ms = 4000; hold_ms <= 256000; hold_ms *= 2) {
		rig_link_down(rig, RDG_CAUSE_COMPLETION, true);
		KUNIT_EXPECT_LE(test, rig_time_to(rig, rig->rail), FAILOVER_MS);
		KUNIT_EXPECT_EQ(test, rdg_path_hold_ms(rig->own), hold_ms);
		KUNIT_EXPECT_GE(test, rig_time_to(rig, rig->own), hold_ms - FAILOVER_MS);
	}
}

static void keeps_its_link_if_no_path_answers(struct kunit *test)
{
	struct rig *rig = test->priv;

	memset(rig->cut, true, sizeof(rig->cut));
	rig_run(rig, 5000);
	KUNIT_EXPECT_GT(test, rig->probes, 100);
	KUNIT_EXPECT_EQ(test, rig->facts.state, RDG_STATE_UP);
	KUNIT_EXPECT_EQ(test, rig->moves, 0);
}

static void finds_a_healed_path_soon(struct kunit *test)
{
	struct rig *rig = test->priv;

	memset(rig->cut, true, sizeof(rig->cut));
	rig_link_down(rig, RDG_CAUSE_COMPLETION, true);
	rig_run(rig, 100000);
	*cut_of(rig, rig->tcp) = false;
	KUNIT_EXPECT_LE(test, rig_time_to(rig, rig->tcp), FAILOVER_MS + 2 * TICK_MS);
}

static void seldom_probes_when_all_is_well(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->probes = 0;
	rig_run(rig, 100000);
	KUNIT_EXPECT_EQ(test, rig->probes, 2 * 10);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(goes_down_the_ranks_and_back),
	KUNIT_CASE(returns_within_ten_seconds_but_not_at_once),
	KUNIT_CASE(ignores_a_path_that_flaps_fast),
	KUNIT_CASE(learns_that_a_path_flaps_slowly),
	KUNIT_CASE(leaves_a_path_that_passes_probes_and_loses_data),
	KUNIT_CASE(keeps_its_link_if_no_path_answers),
	KUNIT_CASE(finds_a_healed_path_soon),
	KUNIT_CASE(seldom_probes_when_all_is_well),
	{}
};

static struct kunit_suite failover_suite = {
	.name = "rdg_failover",
	.init = rig_init,
	.test_cases = cases,
};

kunit_test_suite(failover_suite);
