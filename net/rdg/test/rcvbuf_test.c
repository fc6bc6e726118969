// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../proto/rcvbuf.h"

struct fixture {
	struct rdg_rcvbuf rcvbuf;
	struct rdg_rcvbuf_waiter first, second;
	u32 wakes;
};

static void wake(struct rdg_rcvbuf_waiter *waiter)
{
	((struct fixture *)waiter->owner)->wakes++;
}

static int rcvbuf_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	rdg_rcvbuf_init(&f->rcvbuf, 1000);
	f->first = (struct rdg_rcvbuf_waiter){ .wake = wake, .owner = f };
	f->second = f->first;
	INIT_LIST_HEAD(&f->first.node);
	INIT_LIST_HEAD(&f->second.node);
	test->priv = f;
	return 0;
}

/* A full buffer, with the first waiter in line. */
static struct fixture *full(struct kunit *test, u32 need)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 1000));
	rdg_rcvbuf_wait(&f->rcvbuf, &f->first, need);
	KUNIT_ASSERT_EQ(test, f->wakes, 0);
	return f;
}

static void admits_up_to_the_limit(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_EXPECT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 900));
	KUNIT_EXPECT_FALSE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->second, 101));
	KUNIT_EXPECT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->second, 100));
	KUNIT_EXPECT_FALSE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, rdg_cost(0)));
}

static void oversized_datagram_is_admitted_alone(struct kunit *test)
{
	struct fixture *f = full(test, 5000);

	rdg_rcvbuf_release(&f->rcvbuf, 999);
	KUNIT_EXPECT_EQ(test, f->first.grant, 0);
	rdg_rcvbuf_release(&f->rcvbuf, 1);
	KUNIT_EXPECT_EQ(test, f->first.grant, 5000);
	KUNIT_EXPECT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 5000));
	KUNIT_EXPECT_FALSE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->second, 64));
}

static void oversized_grant_is_not_for_many(struct kunit *test)
{
	struct fixture *f = full(test, 5000);

	rdg_rcvbuf_release(&f->rcvbuf, 1000);
	KUNIT_EXPECT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 600));
	KUNIT_EXPECT_FALSE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 600));
}

static void grants_at_a_quarter_free(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	rdg_rcvbuf_release(&f->rcvbuf, 249);
	KUNIT_EXPECT_EQ(test, f->wakes, 0);
	rdg_rcvbuf_release(&f->rcvbuf, 1);
	KUNIT_EXPECT_EQ(test, f->wakes, 1);
	KUNIT_EXPECT_EQ(test, f->first.grant, 250);
}

static void nobody_passes_a_waiter_for_the_reader(struct kunit *test)
{
	struct fixture *f = full(test, 800);

	rdg_rcvbuf_release(&f->rcvbuf, 700);
	KUNIT_EXPECT_FALSE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->second, 64));
	rdg_rcvbuf_wait(&f->rcvbuf, &f->second, 64);
	KUNIT_EXPECT_EQ(test, f->wakes, 0);
	rdg_rcvbuf_leave(&f->rcvbuf, &f->first);
	KUNIT_EXPECT_EQ(test, f->first.grant, 0);
	KUNIT_EXPECT_EQ(test, f->second.grant, 500);
}

static void waiters_share(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	rdg_rcvbuf_wait(&f->rcvbuf, &f->second, 64);
	rdg_rcvbuf_release(&f->rcvbuf, 1000);
	KUNIT_EXPECT_EQ(test, f->first.grant, 500);
	KUNIT_EXPECT_EQ(test, f->second.grant, 250);
}

static void credit_is_reserved_until_given_back(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	rdg_rcvbuf_release(&f->rcvbuf, 300);
	KUNIT_EXPECT_FALSE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->second, 64));
	rdg_rcvbuf_wait(&f->rcvbuf, &f->second, 64);
	KUNIT_EXPECT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 50));

	rdg_rcvbuf_wait(&f->rcvbuf, &f->first, 260);
	KUNIT_EXPECT_EQ(test, f->first.grant, 0);
	KUNIT_EXPECT_EQ(test, f->second.grant, 125);
	rdg_rcvbuf_leave(&f->rcvbuf, &f->first);
	rdg_rcvbuf_leave(&f->rcvbuf, &f->second);
	KUNIT_EXPECT_EQ(test, f->rcvbuf.used, 750);
}

static void limit_may_change(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	f->rcvbuf.limit = 400;
	rdg_rcvbuf_release(&f->rcvbuf, 500);
	KUNIT_EXPECT_EQ(test, f->first.grant, 0);
	f->rcvbuf.limit = 4000;
	rdg_rcvbuf_release(&f->rcvbuf, 0);
	KUNIT_EXPECT_EQ(test, f->first.grant, 2000);
}

static void closing_lets_the_waiters_go(struct kunit *test)
{
	struct fixture *f = full(test, 64);

	rdg_rcvbuf_wait(&f->rcvbuf, &f->second, 64);
	rdg_rcvbuf_close(&f->rcvbuf);
	KUNIT_EXPECT_EQ(test, f->wakes, 2);
	KUNIT_EXPECT_EQ(test, f->first.grant, RDG_GRANT_OPEN);
	KUNIT_EXPECT_EQ(test, f->second.grant, RDG_GRANT_OPEN);
	rdg_rcvbuf_leave(&f->rcvbuf, &f->first);
	KUNIT_EXPECT_EQ(test, f->rcvbuf.used, 1000);
}

#define CROWD 64

/* Fills the buffer, puts a crowd in line, and empties it. Each collects its grant. */
static struct rdg_rcvbuf_waiter *crowd(struct kunit *test, u32 limit, u32 need)
{
	struct rdg_rcvbuf_waiter *waiters =
		kunit_kcalloc(test, CROWD, sizeof(*waiters), GFP_KERNEL);
	struct fixture *f = test->priv;
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, waiters);
	f->rcvbuf.limit = limit;
	KUNIT_ASSERT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, limit));
	for (i = 0; i < CROWD; i++) {
		waiters[i] = (struct rdg_rcvbuf_waiter){ .wake = wake, .owner = f };
		rdg_rcvbuf_wait(&f->rcvbuf, &waiters[i], need);
	}
	rdg_rcvbuf_release(&f->rcvbuf, limit);
	KUNIT_EXPECT_LT(test, f->wakes, CROWD);
	for (i = 0; i < f->wakes; i++)
		rdg_rcvbuf_serve(&f->rcvbuf);
	return waiters;
}

static void empty_buffer_serves_the_whole_line(struct kunit *test)
{
	struct fixture *f = test->priv;

	crowd(test, 1 << 20, 128);
	KUNIT_EXPECT_EQ(test, f->wakes, CROWD);
	KUNIT_EXPECT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 128));
}

/* The buffer is too small for everybody's credit, but not for their datagrams. */
static void few_pass_a_line_that_waits_for_credit(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 passed = 0;

	crowd(test, 4096, 128);
	KUNIT_ASSERT_GT(test, f->rcvbuf.nr_waiters, 0);
	while (rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 128))
		passed++;
	KUNIT_EXPECT_GT(test, passed, 0);
	KUNIT_EXPECT_LE(test, passed * 128, 4096 / 4);
}

static void nobody_passes_a_waiter_that_needs_it_all(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_TRUE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->first, 100));
	rdg_rcvbuf_wait(&f->rcvbuf, &f->first, 950);
	KUNIT_EXPECT_FALSE(test, rdg_rcvbuf_admit(&f->rcvbuf, &f->second, 64));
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

static struct kunit_suite rcvbuf_suite = {
	.name = "rdg_rcvbuf",
	.init = rcvbuf_test_init,
	.test_cases = cases,
};

kunit_test_suite(rcvbuf_suite);
