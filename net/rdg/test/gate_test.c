// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../proto/gate.h"

struct fixture {
	struct rdg_gate gate;
	struct rdg_ticket first, second;
	u32 wakes;
};

static void wake(void *owner)
{
	((struct fixture *)owner)->wakes++;
}

static int gate_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	rdg_gate_init(&f->gate, 1000);
	f->first = (struct rdg_ticket){ .wake = wake, .owner = f };
	f->second = f->first;
	INIT_LIST_HEAD(&f->first.node);
	INIT_LIST_HEAD(&f->second.node);
	test->priv = f;
	return 0;
}

/* A full buffer, for which the first ticket waits. */
static struct fixture *full(struct kunit *test, u32 need)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_TRUE(test, rdg_gate_admit(&f->gate, &f->first, 1000));
	rdg_gate_wait(&f->gate, &f->first, need);
	KUNIT_ASSERT_EQ(test, f->wakes, 0);
	return f;
}

static void admits_up_to_the_limit(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_EXPECT_TRUE(test, rdg_gate_admit(&f->gate, &f->first, 900));
	KUNIT_EXPECT_FALSE(test, rdg_gate_admit(&f->gate, &f->second, 101));
	KUNIT_EXPECT_TRUE(test, rdg_gate_admit(&f->gate, &f->second, 100));
	KUNIT_EXPECT_FALSE(test, rdg_gate_admit(&f->gate, &f->first, rdg_cost(0)));
}

static void oversized_datagram_is_admitted_alone(struct kunit *test)
{
	struct fixture *f = full(test, 5000);

	rdg_gate_release(&f->gate, 999);
	KUNIT_EXPECT_EQ(test, f->first.grant, 0);
	rdg_gate_release(&f->gate, 1);
	KUNIT_EXPECT_EQ(test, f->first.grant, 5000);
	KUNIT_EXPECT_TRUE(test, rdg_gate_admit(&f->gate, &f->first, 5000));
	KUNIT_EXPECT_FALSE(test, rdg_gate_admit(&f->gate, &f->second, 64));
}

static void oversized_grant_is_not_for_many(struct kunit *test)
{
	struct fixture *f = full(test, 5000);

	rdg_gate_release(&f->gate, 1000);
	KUNIT_EXPECT_TRUE(test, rdg_gate_admit(&f->gate, &f->first, 600));
	KUNIT_EXPECT_FALSE(test, rdg_gate_admit(&f->gate, &f->first, 600));
}

static void grants_at_a_quarter_free(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	rdg_gate_release(&f->gate, 249);
	KUNIT_EXPECT_EQ(test, f->wakes, 0);
	rdg_gate_release(&f->gate, 1);
	KUNIT_EXPECT_EQ(test, f->wakes, 1);
	KUNIT_EXPECT_EQ(test, f->first.grant, 250);
}

static void nobody_passes_a_waiter(struct kunit *test)
{
	struct fixture *f = full(test, 800);

	rdg_gate_release(&f->gate, 700);
	KUNIT_EXPECT_FALSE(test, rdg_gate_admit(&f->gate, &f->second, 64));
	rdg_gate_wait(&f->gate, &f->second, 64);
	KUNIT_EXPECT_EQ(test, f->wakes, 0);
	rdg_gate_leave(&f->gate, &f->first);
	KUNIT_EXPECT_EQ(test, f->first.grant, 0);
	KUNIT_EXPECT_EQ(test, f->second.grant, 500);
}

static void waiters_share(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	rdg_gate_wait(&f->gate, &f->second, 64);
	rdg_gate_release(&f->gate, 1000);
	KUNIT_EXPECT_EQ(test, f->first.grant, 250);
	KUNIT_EXPECT_EQ(test, f->second.grant, 500);
}

static void credit_is_reserved_until_given_back(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	rdg_gate_release(&f->gate, 300);
	KUNIT_EXPECT_FALSE(test, rdg_gate_admit(&f->gate, &f->second, 64));
	rdg_gate_wait(&f->gate, &f->second, 64);
	KUNIT_EXPECT_TRUE(test, rdg_gate_admit(&f->gate, &f->first, 50));

	rdg_gate_wait(&f->gate, &f->first, 260);
	KUNIT_EXPECT_EQ(test, f->first.grant, 0);
	KUNIT_EXPECT_EQ(test, f->second.grant, 250);
	rdg_gate_leave(&f->gate, &f->first);
	rdg_gate_leave(&f->gate, &f->second);
	KUNIT_EXPECT_EQ(test, f->gate.used, 750);
}

static void limit_may_change(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	f->gate.limit = 400;
	rdg_gate_release(&f->gate, 500);
	KUNIT_EXPECT_EQ(test, f->first.grant, 0);
	f->gate.limit = 4000;
	rdg_gate_release(&f->gate, 0);
	KUNIT_EXPECT_EQ(test, f->first.grant, 2000);
}

static void closing_lets_the_waiters_go(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	rdg_gate_wait(&f->gate, &f->second, 64);
	rdg_gate_close(&f->gate);
	KUNIT_EXPECT_EQ(test, f->wakes, 2);
	KUNIT_EXPECT_EQ(test, f->first.grant, RDG_GRANT_OPEN);
	KUNIT_EXPECT_EQ(test, f->second.grant, RDG_GRANT_OPEN);
	rdg_gate_leave(&f->gate, &f->first);
	KUNIT_EXPECT_EQ(test, f->gate.used, 1000);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(admits_up_to_the_limit),
	KUNIT_CASE(oversized_datagram_is_admitted_alone),
	KUNIT_CASE(oversized_grant_is_not_for_many),
	KUNIT_CASE(grants_at_a_quarter_free),
	KUNIT_CASE(nobody_passes_a_waiter),
	KUNIT_CASE(waiters_share),
	KUNIT_CASE(credit_is_reserved_until_given_back),
	KUNIT_CASE(limit_may_change),
	KUNIT_CASE(closing_lets_the_waiters_go),
	{}
};

static struct kunit_suite gate_suite = {
	.name = "rdg_gate",
	.init = gate_test_init,
	.test_cases = cases,
};

kunit_test_suite(gate_suite);
