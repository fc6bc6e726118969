// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../proto/gate.h"

struct fixture {
	struct rdg_gate gate;
	struct rdg_ticket first, second;
	u32 wakes;
};

static void wake(struct rdg_ticket *ticket)
{
	((struct fixture *)ticket->owner)->wakes++;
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

static void nobody_passes_a_waiter_for_the_reader(struct kunit *test)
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
	KUNIT_EXPECT_EQ(test, f->first.grant, 500);
	KUNIT_EXPECT_EQ(test, f->second.grant, 250);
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
	KUNIT_EXPECT_EQ(test, f->second.grant, 125);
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

#define CROWD 64

/* Fills the buffer, puts a crowd in line, and empties it. Each collects its grant. */
static struct rdg_ticket *crowd(struct kunit *test, u32 limit, u32 need)
{
	struct rdg_ticket *tickets = kunit_kcalloc(test, CROWD, sizeof(*tickets), GFP_KERNEL);
	struct fixture *f = test->priv;
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, tickets);
	f->gate.limit = limit;
	KUNIT_ASSERT_TRUE(test, rdg_gate_admit(&f->gate, &f->first, limit));
	for (i = 0; i < CROWD; i++) {
		tickets[i] = (struct rdg_ticket){ .wake = wake, .owner = f };
		rdg_gate_wait(&f->gate, &tickets[i], need);
	}
	rdg_gate_release(&f->gate, limit);
	KUNIT_EXPECT_LT(test, f->wakes, CROWD);
	for (i = 0; i < f->wakes; i++)
		rdg_gate_serve(&f->gate);
	return tickets;
}

static void empty_buffer_serves_the_whole_line(struct kunit *test)
{
	struct fixture *f = test->priv;

	crowd(test, 1 << 20, 128);
	KUNIT_EXPECT_EQ(test, f->wakes, CROWD);
	KUNIT_EXPECT_TRUE(test, rdg_gate_admit(&f->gate, &f->first, 128));
}

/* The buffer is too small for everybody's credit, but not for their datagrams. */
static void few_pass_a_line_that_waits_for_credit(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 passed = 0;

	crowd(test, 4096, 128);
	KUNIT_ASSERT_GT(test, f->gate.nr_waiters, 0);
	while (rdg_gate_admit(&f->gate, &f->first, 128))
		passed++;
	KUNIT_EXPECT_GT(test, passed, 0);
	KUNIT_EXPECT_LE(test, passed * 128, 4096 / 4);
}

static void nobody_passes_a_waiter_that_needs_it_all(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_TRUE(test, rdg_gate_admit(&f->gate, &f->first, 100));
	rdg_gate_wait(&f->gate, &f->first, 950);
	KUNIT_EXPECT_FALSE(test, rdg_gate_admit(&f->gate, &f->second, 64));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(admits_up_to_the_limit),
	KUNIT_CASE(oversized_datagram_is_admitted_alone),
	KUNIT_CASE(oversized_grant_is_not_for_many),
	KUNIT_CASE(grants_at_a_quarter_free),
	KUNIT_CASE(nobody_passes_a_waiter_for_the_reader),
	KUNIT_CASE(waiters_share),
	KUNIT_CASE(credit_is_reserved_until_given_back),
	KUNIT_CASE(limit_may_change),
	KUNIT_CASE(closing_lets_the_waiters_go),
	KUNIT_CASE(empty_buffer_serves_the_whole_line),
	KUNIT_CASE(few_pass_a_line_that_waits_for_credit),
	KUNIT_CASE(nobody_passes_a_waiter_that_needs_it_all),
	{}
};

static struct kunit_suite gate_suite = {
	.name = "rdg_gate",
	.init = gate_test_init,
	.test_cases = cases,
};

kunit_test_suite(gate_suite);
