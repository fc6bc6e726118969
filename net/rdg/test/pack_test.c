// SPDX-License-Identifier: GPL-2.0
/* When a frame is sent, and what goes into it. */
#include "pair.h"

static bool send_starts_batch(struct rdg_pair *pair)
{
	struct rdg_fake_frame *frame = rdg_fake_output(&pair->a);
	bool batching = frame->batching;

	rdg_pair_deliver(pair, &pair->b, frame);
	return batching;
}

static void only_a_busy_link_batches(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 1, 10);
	KUNIT_EXPECT_FALSE(test, send_starts_batch(pair));
	rdg_pair_queue(pair, 1, 10);
	KUNIT_EXPECT_TRUE(test, send_starts_batch(pair));
	rdg_pair_answer(pair);
	rdg_pair_queue(pair, 1, 10);
	KUNIT_EXPECT_FALSE(test, send_starts_batch(pair));
}

static void batch_waits_for_a_full_frame(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	/* With their records, 36 of these fill a frame exactly. */
	while (pair->queued < 36) {
		KUNIT_EXPECT_FALSE(test, rdg_fake_due(&pair->a, true));
		rdg_pair_queue(pair, pair->queued % 2, 8);
	}
	KUNIT_EXPECT_TRUE(test, rdg_fake_due(&pair->a, true));
	rdg_pair_send(pair);
	KUNIT_EXPECT_EQ(test, pair->arrivals, 36);
}

static void batch_holds_back_no_tail(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 1, RDG_FRAME_MIN);
	rdg_pair_send(pair);
	KUNIT_EXPECT_TRUE(test, rdg_fake_due(&pair->a, true));
}

static void small_datagram_passes_a_large_one(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 1, 100000);
	rdg_pair_queue(pair, 2, 10);
	rdg_pair_send(pair);
	rdg_pair_send(pair);
	KUNIT_EXPECT_EQ(test, pair->arrivals, 1);
	KUNIT_EXPECT_EQ(test, pair->last_arrival, 1);
}

static void ack_waits_unless_it_is_urgent(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 1, 10);
	rdg_pair_send(pair);
	KUNIT_EXPECT_TRUE(test, rdg_rx_owes_ack(&pair->b.engine.rx));
	KUNIT_EXPECT_FALSE(test, rdg_fake_due(&pair->b, false));
	rdg_pair_queue(pair, 1, 10)->entry.urgent = true;
	rdg_pair_send(pair);
	KUNIT_EXPECT_TRUE(test, rdg_fake_due(&pair->b, true));
}

static void probe_is_answered_once(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	pair->a.channel.probe = true;
	rdg_pair_send(pair);
	KUNIT_EXPECT_TRUE(test, rdg_fake_due(&pair->b, false));
	rdg_pair_answer(pair);
	KUNIT_EXPECT_FALSE(test, rdg_fake_due(&pair->a, false));
	KUNIT_EXPECT_FALSE(test, rdg_fake_due(&pair->b, false));
}

static void bye_lasts_as_long_as_the_link(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	pair->a.channel.bye = true;
	rdg_pair_send(pair);
	KUNIT_EXPECT_TRUE(test, pair->b.channel.peer_bye);
	KUNIT_EXPECT_FALSE(test, rdg_fake_due(&pair->a, false));
	rdg_pair_relink(pair, RDG_FRAME_MIN, true);
	KUNIT_EXPECT_FALSE(test, pair->b.channel.peer_bye);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_a_busy_link_batches),
	KUNIT_CASE(batch_waits_for_a_full_frame),
	KUNIT_CASE(batch_holds_back_no_tail),
	KUNIT_CASE(small_datagram_passes_a_large_one),
	KUNIT_CASE(ack_waits_unless_it_is_urgent),
	KUNIT_CASE(probe_is_answered_once),
	KUNIT_CASE(bye_lasts_as_long_as_the_link),
	{}
};

static struct kunit_suite pack_suite = {
	.name = "rdg_pack",
	.init = rdg_pair_init,
	.exit = rdg_pair_exit,
	.test_cases = cases,
};

kunit_test_suite(pack_suite);
