// SPDX-License-Identifier: GPL-2.0
/* Long backlogs and many ports: no long steps, no false hoarding, no stale marks. */
#include "pair.h"

#define BACKLOG		5000
#define MANY_PORTS	200
/* More than a frame holds. */
#define LONG		3000

static void bind_many(struct rdg_pair *pair)
{
	u16 port;

	for (port = 0; port < MANY_PORTS; port++)
		rdg_fake_bind(&pair->b_node, port, RDG_PAIR_ROOMY);
}

static void queue_backlog(struct rdg_pair *pair, u16 port, u32 count)
{
	while (count--)
		rdg_pair_queue(pair, port, 1);
}

/* Tidies, and expects no step to end more than one datagram. Returns how many ended. */
static u64 tidy_in_short_steps(struct rdg_pair *pair)
{
	struct rdg_engine *engine = &pair->a.engine;
	u64 first = engine->tx.count, before = first;

	while (rdg_engine_tidy(engine)) {
		KUNIT_ASSERT_LE(pair->test, before - engine->tx.count, 1);
		before = engine->tx.count;
	}
	return first - before;
}

/* Moves a's frames to b and gives a the credits back, but never an ack. */
static void send_unacknowledged(struct rdg_pair *pair)
{
	while (rdg_fake_due(&pair->a, false)) {
		rdg_fake_frame_free(&pair->world, rdg_fake_output(&pair->a));
		pair->a.channel.credits.ours++;
	}
}

static void refusal_fails_a_backlog_in_steps(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	queue_backlog(pair, RDG_FAKE_PORTS, BACKLOG);
	rdg_pair_send(pair);
	KUNIT_ASSERT_EQ(test, rdg_fake_input(&pair->a, rdg_fake_output(&pair->b)), 0);
	KUNIT_EXPECT_EQ(test, tidy_in_short_steps(pair), BACKLOG);
	KUNIT_EXPECT_EQ(test, pair->world.verdicts[RDG_VERDICT_REFUSED], BACKLOG);
}

static void other_ports_go_on_while_a_backlog_fails(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	queue_backlog(pair, RDG_FAKE_PORTS, BACKLOG);
	rdg_pair_send(pair);
	KUNIT_ASSERT_EQ(test, rdg_fake_input(&pair->a, rdg_fake_output(&pair->b)), 0);
	rdg_pair_queue(pair, 1, 10);
	rdg_pair_send(pair);
	KUNIT_EXPECT_EQ(test, pair->arrivals, 1);
	KUNIT_EXPECT_EQ(test, pair->world.verdicts[RDG_VERDICT_REFUSED], 0);
}

static void new_session_fails_a_backlog_in_steps(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	queue_backlog(pair, 1, BACKLOG);
	send_unacknowledged(pair);
	rdg_fake_stop(&pair->a);
	KUNIT_EXPECT_EQ(test, tidy_in_short_steps(pair), 0);
	rdg_engine_forget(&pair->a.engine);
	KUNIT_EXPECT_EQ(test, tidy_in_short_steps(pair), BACKLOG);
	KUNIT_EXPECT_EQ(test, pair->world.verdicts[RDG_VERDICT_RESET], BACKLOG);
}

static void destruction_takes_steps(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	while (pair->queued < BACKLOG)
		rdg_pair_queue(pair, pair->queued % 1000, 1);
	rdg_fake_stop(&pair->a);
	rdg_fake_tidy(&pair->a);
	rdg_engine_abandon(&pair->a.engine);
	KUNIT_EXPECT_EQ(test, tidy_in_short_steps(pair), BACKLOG);
}

static void withheld_acks_stop_the_sender(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	queue_backlog(pair, 1, RDG_PAIR_OUTS);
	send_unacknowledged(pair);
	KUNIT_EXPECT_EQ(test, pair->a.engine.tx.unacked_count, RDG_MAX_UNACKED);
}

static void busy_port_is_tried_less_and_less(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *out = rdg_pair_queue(pair, 1, 10);
	u32 i;

	pair->world.busy_odds = 1;
	for (i = 0; i < 64; i++) {
		rdg_pair_settle(pair);
		rdg_tx_retry(&pair->a.engine.tx);
	}
	KUNIT_EXPECT_EQ(test, pair->world.notes[RDG_NOTE_REFUSED_BUSY], 8);

	pair->world.busy_odds = 0;
	for (i = 0; i < 16; i++) {
		rdg_pair_settle(pair);
		rdg_tx_retry(&pair->a.engine.tx);
	}
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(out), RDG_VERDICT_DELIVERED);
}

static void send_frames(struct rdg_pair *pair, u32 count)
{
	while (count-- && rdg_fake_due(&pair->a, false)) {
		rdg_pair_send(pair);
		rdg_pair_answer(pair);
	}
}

static u32 partial_datagrams(struct rdg_pair *pair)
{
	struct rdg_rx_flow *flow;
	u32 count = 0;

	list_for_each_entry(flow, &pair->b.engine.rx.holding, node)
		count++;
	return count;
}

static void long_datagrams_take_turns_in_groups(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *small;

	bind_many(pair);
	while (pair->queued < MANY_PORTS - 1)
		rdg_pair_queue(pair, pair->queued, LONG);
	small = rdg_pair_queue(pair, MANY_PORTS - 1, 10);

	send_frames(pair, RDG_MAX_INTERLEAVED + 4);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(small), RDG_VERDICT_DELIVERED);
	while (pair->a.engine.tx.count) {
		KUNIT_ASSERT_LE(test, partial_datagrams(pair), RDG_MAX_INTERLEAVED);
		KUNIT_ASSERT_FALSE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
		KUNIT_ASSERT_TRUE(test, rdg_fake_due(&pair->a, false));
		send_frames(pair, 3);
	}
	KUNIT_EXPECT_EQ(test, pair->arrivals, MANY_PORTS);
}

/* Gives b a frame with the first or the next @len bytes of a datagram of 1 MiB. */
static void forge_part(struct rdg_pair *pair, u16 port, bool first, u16 len)
{
	struct rdg_record record = {
		.type = first ? RDG_RECORD_DATA : RDG_RECORD_MORE,
		.len = len, .port = port, .sport = U16_MAX,
		.size = RDG_MAX_DATAGRAM, .id = port + 1,
	};

	KUNIT_ASSERT_EQ(pair->test, rdg_pair_forge(&pair->b, &record, 1), RDG_VIOLATION_NONE);
	pair->b.channel.credits.theirs++;
}

#define FULL_PART (RDG_FRAME_MIN - RDG_HEADER_LEN - RDG_RECORD_LEN)

/* Release 0.1.0 begins a datagram for every port, and a round may outlast many checks. */
static void slow_round_is_not_hoarding(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	u32 i;

	bind_many(pair);
	for (i = 0; i < 2 * MANY_PORTS; i++) {
		forge_part(pair, i % MANY_PORTS, i < MANY_PORTS, FULL_PART);
		KUNIT_ASSERT_FALSE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
	}
}

static void passing_over_a_port_with_room_to_spare_is_hoarding(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	forge_part(pair, 1, true, FULL_PART);
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
	forge_part(pair, 2, true, 10);
	KUNIT_EXPECT_TRUE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
}

static void serving_only_another_port_is_hoarding(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	u32 i;

	forge_part(pair, 1, true, FULL_PART);
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
	for (i = 0; i < 3 * RDG_PAIR_DEPTH; i++)
		forge_part(pair, 2, !i, FULL_PART);
	KUNIT_EXPECT_TRUE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
}

static void earlier_streaming_is_not_held_against_a_peer(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	u32 i;

	for (i = 0; i < 3 * RDG_PAIR_DEPTH; i++)
		forge_part(pair, 2, !i, FULL_PART);
	forge_part(pair, 1, true, FULL_PART);
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
	forge_part(pair, 2, false, FULL_PART);
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
}

static void feigned_backlog_is_no_excuse(struct kunit *test)
{
	struct rdg_record record = { .type = RDG_RECORD_DATA, .port = 2, .id = 9 };
	struct rdg_header header = { .flags = RDG_FRAME_BACKLOG, .floor = 1 };
	struct rdg_pair *pair = test->priv;

	forge_part(pair, 1, true, FULL_PART);
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
	rdg_pair_deliver(pair, &pair->b, rdg_fake_frame_craft(&pair->world, &header, &record, 1));
	KUNIT_EXPECT_TRUE(test, rdg_rx_is_hoarding(&pair->b.engine.rx));
}

/* Leaves a datagram parked for port 0, which holds the floor back. */
static void hold_the_floor(struct rdg_pair *pair)
{
	rdg_fake_resize(&pair->b_node, 0, 1);
	queue_backlog(pair, 0, 2);
	rdg_pair_settle(pair);
	KUNIT_ASSERT_EQ(pair->test, pair->a.engine.tx.count, 1);
}

static void stuck_datagram_keeps_no_other_marks(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	u16 port;

	bind_many(pair);
	hold_the_floor(pair);
	for (port = 1; port < MANY_PORTS; port++) {
		rdg_pair_queue(pair, port, 1);
		rdg_pair_settle(pair);
		KUNIT_ASSERT_NOT_NULL(test, rdg_rx_flow_find(&pair->b.engine.rx, port));
		if (port > 2)
			KUNIT_ASSERT_NULL(test, rdg_rx_flow_find(&pair->b.engine.rx, port - 2));
	}
}

static void mark_stays_while_its_ack_may_be_lost(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *out;

	hold_the_floor(pair);
	out = rdg_pair_queue(pair, 1, 1);
	rdg_pair_send(pair);
	rdg_fake_frame_free(&pair->world, rdg_fake_output(&pair->b));
	pair->a.channel.probe = true;
	rdg_pair_send(pair);

	rdg_pair_relink(pair, RDG_FRAME_MIN, true);
	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(out), RDG_VERDICT_DELIVERED);
	KUNIT_EXPECT_EQ(test, pair->world.notes[RDG_NOTE_DUPLICATE], 1);
	KUNIT_EXPECT_EQ(test, pair->arrivals, 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(refusal_fails_a_backlog_in_steps),
	KUNIT_CASE(other_ports_go_on_while_a_backlog_fails),
	KUNIT_CASE(new_session_fails_a_backlog_in_steps),
	KUNIT_CASE(destruction_takes_steps),
	KUNIT_CASE(withheld_acks_stop_the_sender),
	KUNIT_CASE(busy_port_is_tried_less_and_less),
	KUNIT_CASE(long_datagrams_take_turns_in_groups),
	KUNIT_CASE(slow_round_is_not_hoarding),
	KUNIT_CASE(passing_over_a_port_with_room_to_spare_is_hoarding),
	KUNIT_CASE(serving_only_another_port_is_hoarding),
	KUNIT_CASE(earlier_streaming_is_not_held_against_a_peer),
	KUNIT_CASE(feigned_backlog_is_no_excuse),
	KUNIT_CASE(stuck_datagram_keeps_no_other_marks),
	KUNIT_CASE(mark_stays_while_its_ack_may_be_lost),
	{}
};

static struct kunit_suite load_suite = {
	.name = "rdg_load",
	.init = rdg_pair_init,
	.exit = rdg_pair_exit,
	.test_cases = cases,
};

kunit_test_suite(load_suite);
