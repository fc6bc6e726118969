// SPDX-License-Identifier: GPL-2.0
/* A receiver that cannot take a datagram: REFUSE, GRANT and HALT. */
#include "pair.h"

/* Port 1 takes two of these five datagrams, and the rest wait. */
static struct rdg_pair *overfilled(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_fake_resize(&pair->b_node, 1, 2 * rdg_cost(100));
	while (pair->queued < 5)
		rdg_pair_queue(pair, 1, 100);
	rdg_pair_settle(pair);
	KUNIT_ASSERT_EQ(test, pair->arrivals, 2);
	KUNIT_ASSERT_EQ(test, pair->a.engine.tx.count, 3);
	return pair;
}

static void full_port_delays_no_other(struct kunit *test)
{
	struct rdg_pair *pair = overfilled(test);
	struct rdg_fake_dgram *other = rdg_pair_queue(pair, 2, 5000);

	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(other), RDG_VERDICT_DELIVERED);
	KUNIT_EXPECT_FALSE(test, rdg_tx_entry_is_exposed(&pair->outs[4].entry));
}

static void slow_reader_causes_one_refusal(struct kunit *test)
{
	struct rdg_pair *pair = overfilled(test);

	while (rdg_fake_read(&pair->b_node, 1, 1))
		rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, pair->world.verdicts[RDG_VERDICT_DELIVERED], 5);
	KUNIT_EXPECT_EQ(test, pair->world.notes[RDG_NOTE_REFUSED_FULL], 1);
	KUNIT_EXPECT_EQ(test, pair->world.notes[RDG_NOTE_GRANT], 3);
	KUNIT_EXPECT_EQ(test, pair->b_node.sockets[1]->rcvbuf.used, 0);
}

static void closing_a_full_socket_fails_the_waiting(struct kunit *test)
{
	struct rdg_pair *pair = overfilled(test);

	rdg_fake_unbind(&pair->b_node, 1);
	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, pair->world.verdicts[RDG_VERDICT_REFUSED], 3);
}

static void unbound_spares_later_datagrams(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *first = rdg_pair_queue(pair, 1, 2000);
	struct rdg_fake_dgram *second = rdg_pair_queue(pair, 1, 10);
	struct rdg_fake_dgram *later;

	rdg_fake_unbind(&pair->b_node, 1);
	rdg_pair_send(pair);
	rdg_fake_bind(&pair->b_node, 1, RDG_PAIR_ROOMY);
	later = rdg_pair_queue(pair, 1, 10);
	rdg_pair_settle(pair);

	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(first), RDG_VERDICT_REFUSED);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(second), RDG_VERDICT_REFUSED);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(later), RDG_VERDICT_DELIVERED);
	KUNIT_EXPECT_EQ(test, pair->arrivals, 1);
}

static void expect_delivery_after_retry(struct kunit *test, struct rdg_fake_dgram *out)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(out), RDG_PAIR_PENDING);
	KUNIT_EXPECT_TRUE(test, rdg_tx_needs_retry(&pair->a.engine.tx));
	rdg_tx_retry(&pair->a.engine.tx);
	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(out), RDG_VERDICT_DELIVERED);
	KUNIT_EXPECT_FALSE(test, rdg_tx_needs_retry(&pair->a.engine.tx));
}

static void busy_waits_for_a_retry(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *out = rdg_pair_queue(pair, 1, 2000);

	rdg_pair_send(pair);
	pair->world.busy_odds = 1;
	rdg_pair_send(pair);
	pair->world.busy_odds = 0;
	expect_delivery_after_retry(test, out);
}

static void halt_waits_for_a_retry(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *out = rdg_pair_queue(pair, 1, 10);

	pair->b.starved = true;
	rdg_pair_send(pair);
	pair->b.starved = false;
	expect_delivery_after_retry(test, out);
}

static void ack_never_overtakes_a_refusal(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	/* Twice the refusals that fit in a frame. */
	while (pair->queued < 100)
		rdg_pair_queue(pair, RDG_FAKE_MAX_PORTS + pair->queued, 0);
	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, pair->world.verdicts[RDG_VERDICT_REFUSED], 100);
}

/* All of them arrive before the receiver can answer any. */
static void burst_beyond_the_latches_ends(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_relink(pair, RDG_FRAME_MAX, true);
	while (pair->queued < RDG_MAX_LATCHES + 100)
		rdg_pair_queue(pair, RDG_FAKE_MAX_PORTS + pair->queued, 0);
	expect_delivery_after_retry(test, rdg_pair_queue(pair, 1, 10));
	KUNIT_EXPECT_EQ(test, pair->world.notes[RDG_NOTE_HALT], 1);
	KUNIT_EXPECT_EQ(test, pair->world.verdicts[RDG_VERDICT_REFUSED], RDG_MAX_LATCHES + 100);
}

static void refusal_without_an_ack_leaves_no_flow(struct kunit *test)
{
	struct rdg_record refuse = {
		.type = RDG_RECORD_REFUSE, .code = RDG_REFUSE_UNBOUND, .port = 9, .id = 1
	};
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 9, 0);
	rdg_pair_send(pair);
	KUNIT_ASSERT_EQ(test, rdg_pair_forge(&pair->a, &refuse, 1), RDG_VIOLATION_NONE);
	rdg_fake_tidy(&pair->a);
	rdg_fake_frame_free(&pair->world, rdg_fake_output(&pair->a));
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&pair->a.engine.tx.flows));
}

static void unfinished_datagram_is_hoarding(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_rx *rx = &pair->b.engine.rx;

	rdg_pair_queue(pair, 1, 5000);
	rdg_pair_send(pair);
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(rx));
	rdg_pair_send(pair);
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(rx));
	KUNIT_EXPECT_TRUE(test, rdg_rx_is_hoarding(rx));
}

static void unused_grant_is_hoarding(struct kunit *test)
{
	struct rdg_pair *pair = overfilled(test);
	struct rdg_rx *rx = &pair->b.engine.rx;

	/* Waiting is not. */
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(rx));
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(rx));
	rdg_fake_read(&pair->b_node, 1, 2);
	rdg_pair_answer(pair);
	KUNIT_EXPECT_FALSE(test, rdg_rx_is_hoarding(rx));
	KUNIT_EXPECT_TRUE(test, rdg_rx_is_hoarding(rx));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(full_port_delays_no_other),
	KUNIT_CASE(slow_reader_causes_one_refusal),
	KUNIT_CASE(closing_a_full_socket_fails_the_waiting),
	KUNIT_CASE(unbound_spares_later_datagrams),
	KUNIT_CASE(busy_waits_for_a_retry),
	KUNIT_CASE(halt_waits_for_a_retry),
	KUNIT_CASE(ack_never_overtakes_a_refusal),
	KUNIT_CASE(burst_beyond_the_latches_ends),
	KUNIT_CASE(refusal_without_an_ack_leaves_no_flow),
	KUNIT_CASE(unfinished_datagram_is_hoarding),
	KUNIT_CASE(unused_grant_is_hoarding),
	{}
};

static struct kunit_suite refusal_suite = {
	.name = "rdg_refusal",
	.init = rdg_pair_init,
	.exit = rdg_pair_exit,
	.test_cases = cases,
};

kunit_test_suite(refusal_suite);
