// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../proto/credit.h"
#include "../proto/wire.h"

struct side {
	struct rdg_credits credits;
	u32 held;
};

static void start(struct side *dialler, struct side *acceptor, u32 depth)
{
	*dialler = (struct side){};
	*acceptor = (struct side){};
	rdg_credits_start(&dialler->credits, depth, RDG_ROLE_DIALLER);
	rdg_credits_start(&acceptor->credits, depth, RDG_ROLE_ACCEPTOR);
}

/* The receiver posts again only what would make half of its ring held back. */
static void move_frame(struct kunit *test, struct side *from, struct side *to)
{
	KUNIT_ASSERT_TRUE(test, rdg_credits_allow(&from->credits));
	KUNIT_ASSERT_TRUE(test, rdg_credits_receive(&to->credits,
						    rdg_credits_spend(&from->credits)));
	if (2 * (to->held + 1) < to->credits.depth)
		to->held++;
	else
		rdg_credits_repost(&to->credits, 1);
}

static bool move_if_due(struct kunit *test, struct side *from, struct side *to)
{
	if (!rdg_credits_due(&from->credits) || !rdg_credits_allow(&from->credits))
		return false;
	move_frame(test, from, to);
	return true;
}

static void dialler_speaks_first(struct kunit *test)
{
	struct side dialler, acceptor;

	start(&dialler, &acceptor, 8);
	KUNIT_EXPECT_FALSE(test, rdg_credits_allow(&acceptor.credits));
	KUNIT_EXPECT_FALSE(test, rdg_credits_receive(&dialler.credits, 0));
	KUNIT_EXPECT_TRUE(test, move_if_due(test, &dialler, &acceptor));
	KUNIT_EXPECT_EQ(test, acceptor.credits.ours, 8);
	KUNIT_EXPECT_EQ(test, dialler.credits.ours, 7);
}

static void last_credit_only_returns_credits(struct kunit *test)
{
	struct rdg_credits credits;
	u32 sent;

	rdg_credits_start(&credits, 4, RDG_ROLE_SELF);
	for (sent = 0; sent < 9 && rdg_credits_allow(&credits); sent++)
		KUNIT_EXPECT_EQ(test, rdg_credits_spend(&credits), 0);
	KUNIT_EXPECT_EQ(test, sent, 3);

	KUNIT_EXPECT_TRUE(test, rdg_credits_receive(&credits, 0));
	rdg_credits_repost(&credits, 1);
	KUNIT_EXPECT_TRUE(test, rdg_credits_allow(&credits));
	KUNIT_EXPECT_EQ(test, rdg_credits_spend(&credits), 1);
	rdg_credits_repost(&credits, 1);
	KUNIT_EXPECT_FALSE(test, rdg_credits_allow(&credits));
}

static void no_more_come_back_than_were_spent(struct kunit *test)
{
	struct rdg_credits credits;

	rdg_credits_start(&credits, 4, RDG_ROLE_SELF);
	rdg_credits_spend(&credits);
	KUNIT_EXPECT_FALSE(test, rdg_credits_receive(&credits, 2));
	KUNIT_EXPECT_TRUE(test, rdg_credits_receive(&credits, 1));
}

static void stream_neither_stalls_nor_echoes(struct kunit *test)
{
	struct side a, b;
	u32 depth, round, echoes;

	for (depth = RDG_DEPTH_MIN; depth <= 17; depth++) {
		start(&a, &b, depth);
		for (round = 0; round < 20; round++) {
			do
				move_frame(test, &a, &b);
			while (rdg_credits_allow(&a.credits));

			echoes = 0;
			while (move_if_due(test, &b, &a) || move_if_due(test, &a, &b))
				KUNIT_ASSERT_LE_MSG(test, ++echoes, 3, "depth %u", depth);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(dialler_speaks_first),
	KUNIT_CASE(last_credit_only_returns_credits),
	KUNIT_CASE(no_more_come_back_than_were_spent),
	KUNIT_CASE(stream_neither_stalls_nor_echoes),
	{}
};

static struct kunit_suite credit_suite = {
	.name = "rdg_credit",
	.test_cases = cases,
};

kunit_test_suite(credit_suite);
