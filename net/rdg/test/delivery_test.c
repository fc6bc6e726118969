// SPDX-License-Identifier: GPL-2.0
/* Once, or with a true verdict: across cuts, restarts and cancelling. */
#include "pair.h"

static void largest_datagram_in_largest_frames(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *out = rdg_pair_queue(pair, 1, RDG_MAX_DATAGRAM);

	rdg_pair_relink(pair, RDG_FRAME_MAX, true);
	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, pair->arrivals, 1);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(out), RDG_VERDICT_DELIVERED);
}

static void cut_after_every_frame(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	u32 cut, i;

	/* The three datagrams take four frames. */
	for (cut = 0; cut <= 4; cut++) {
		rdg_pair_queue(pair, 1, 0);
		rdg_pair_queue(pair, 1, 3000);
		rdg_pair_queue(pair, 2, 10);
		for (i = 0; i < cut; i++)
			rdg_pair_send(pair);
		KUNIT_EXPECT_EQ(test, rdg_fake_due(&pair->a, false), cut < 4);

		rdg_pair_relink(pair, RDG_FRAME_MIN, true);
		rdg_pair_settle(pair);
		KUNIT_EXPECT_EQ(test, pair->arrivals, pair->queued);
		KUNIT_EXPECT_EQ(test, pair->world.verdicts[RDG_VERDICT_DELIVERED], pair->queued);
		rdg_pair_relink(pair, RDG_FRAME_MIN, true);
	}
}

static void mark_outlives_link_and_socket(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *out = rdg_pair_queue(pair, 1, 10);

	rdg_pair_send(pair);
	rdg_fake_unbind(&pair->b_node, 1);
	rdg_pair_relink(pair, RDG_FRAME_MIN, true);
	rdg_pair_settle(pair);

	KUNIT_EXPECT_EQ(test, pair->arrivals, 1);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(out), RDG_VERDICT_DELIVERED);
	KUNIT_EXPECT_EQ(test, pair->world.notes[RDG_NOTE_DUPLICATE], 1);
	KUNIT_EXPECT_EQ(test, pair->world.notes[RDG_NOTE_RETRANSMIT], 1);
	KUNIT_EXPECT_EQ(test, pair->world.notes[RDG_NOTE_RETRANSMIT_BYTES], 10);
}

static void floor_clears_marks(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 1, 10);
	rdg_pair_settle(pair);
	KUNIT_EXPECT_FALSE(test, RB_EMPTY_ROOT(&pair->b.engine.rx.flows));
	pair->a.channel.probe = true;
	rdg_pair_send(pair);
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&pair->b.engine.rx.flows));
	KUNIT_EXPECT_TRUE(test, RB_EMPTY_ROOT(&pair->a.engine.tx.flows));
}

static void new_session_fails_only_what_may_have_arrived(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *whole = rdg_pair_queue(pair, 1, 10);
	struct rdg_fake_dgram *begun = rdg_pair_queue(pair, 1, 2000);
	struct rdg_fake_dgram *unsent = rdg_pair_queue(pair, 1, 10);

	rdg_pair_send(pair);
	rdg_pair_relink(pair, RDG_FRAME_MIN, false);
	rdg_pair_settle(pair);

	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(whole), RDG_VERDICT_RESET);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(begun), RDG_VERDICT_DELIVERED);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(unsent), RDG_VERDICT_DELIVERED);
	KUNIT_EXPECT_EQ(test, pair->arrivals, 3);
}

static void cancelling_halfway_frees_the_room(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *out = rdg_pair_queue(pair, 1, 2000);
	struct rdg_rcvbuf *rcvbuf = &pair->b_node.sockets[1]->rcvbuf;

	rdg_pair_send(pair);
	KUNIT_EXPECT_EQ(test, rcvbuf->used, rdg_cost(2000));
	rdg_tx_resolve(&pair->a.engine.tx, &out->entry, RDG_VERDICT_CANCELLED);
	KUNIT_EXPECT_FALSE(test, out->entry.exposed);
	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, rcvbuf->used, 0);
	KUNIT_EXPECT_EQ(test, pair->arrivals, 0);
}

static void ack_wraps_around(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;
	struct rdg_fake_dgram *before = rdg_pair_queue(pair, 1, 10);
	struct rdg_fake_frame *ack;
	struct rdg_fake_dgram *after;

	pair->a.engine.tx.sent = U32_MAX - 1;
	pair->a.engine.tx.acked = U32_MAX - 1;
	pair->b.engine.rx.seen = U32_MAX - 1;
	pair->b.engine.rx.acked = U32_MAX - 1;

	rdg_pair_send(pair);
	ack = rdg_fake_output(&pair->b);
	after = rdg_pair_queue(pair, 1, 10);
	rdg_pair_send(pair);
	rdg_pair_deliver(pair, &pair->a, ack);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(before), RDG_VERDICT_DELIVERED);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(after), RDG_PAIR_PENDING);
	rdg_pair_answer(pair);
	KUNIT_EXPECT_EQ(test, rdg_pair_verdict(after), RDG_VERDICT_DELIVERED);
}

static void replay_starts_with_the_oldest(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	rdg_pair_queue(pair, 3, 10);
	rdg_pair_queue(pair, 1, 10);
	rdg_fake_frame_free(&pair->world, rdg_fake_output(&pair->a));
	rdg_pair_relink(pair, RDG_FRAME_MIN, true);
	rdg_pair_settle(pair);
	KUNIT_EXPECT_EQ(test, pair->last_arrival, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(largest_datagram_in_largest_frames),
	KUNIT_CASE(cut_after_every_frame),
	KUNIT_CASE(mark_outlives_link_and_socket),
	KUNIT_CASE(floor_clears_marks),
	KUNIT_CASE(new_session_fails_only_what_may_have_arrived),
	KUNIT_CASE(cancelling_halfway_frees_the_room),
	KUNIT_CASE(ack_wraps_around),
	KUNIT_CASE(replay_starts_with_the_oldest),
	{}
};

static struct kunit_suite delivery_suite = {
	.name = "rdg_delivery",
	.init = rdg_pair_init,
	.exit = rdg_pair_exit,
	.test_cases = cases,
};

kunit_test_suite(delivery_suite);
