// SPDX-License-Identifier: GPL-2.0
/* Sharing a send buffer, and telling those who were refused when they have room. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../queue/sndbuf.h"

#define SIZE	1000
#define HOSTS	4
#define PORTS	8

struct fixture {
	struct rdg_sndbuf buf;
	struct rdg_host_share hosts[HOSTS];
	struct rdg_port_share ports[HOSTS][PORTS];
	bool refused[HOSTS][PORTS];
};

static int sndbuf_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	u32 host, port;

	if (!f)
		return -ENOMEM;
	f->buf.pool = 2 * SIZE;
	for (host = 0; host < HOSTS; host++) {
		rdg_host_share_init(&f->hosts[host]);
		for (port = 0; port < PORTS; port++)
			rdg_port_share_init(&f->ports[host][port], &f->hosts[host]);
	}
	test->priv = f;
	return 0;
}

static bool offer(struct fixture *f, struct rdg_port_share *port, u32 cost)
{
	if (!rdg_sndbuf_has_room(&f->buf, port->host, port))
		return false;
	rdg_sndbuf_take(&f->buf, port, cost);
	return true;
}

/* Returns what the port holds once it is refused. */
static u64 fill(struct fixture *f, u32 host, u32 port, u32 cost)
{
	while (offer(f, &f->ports[host][port], cost))
		;
	return f->ports[host][port].used;
}

static void each_stalled_port_leaves_half(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_EXPECT_EQ(test, fill(f, 0, 0, 10), SIZE);
	KUNIT_EXPECT_EQ(test, fill(f, 0, 1, 10), SIZE / 2);
}

static void ports_of_one_host_leave_room_for_another(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 port;

	for (port = 0; port < PORTS; port++)
		fill(f, 0, port, SIZE / 2);
	KUNIT_EXPECT_EQ(test, f->hosts[0].used, 2 * SIZE);
	KUNIT_EXPECT_EQ(test, fill(f, 1, 0, 10), SIZE / 2);
}

static void total_is_bounded(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 host, port;

	for (host = 0; host < HOSTS; host++)
		for (port = 0; port < PORTS; port++)
			fill(f, host, port, SIZE);
	KUNIT_EXPECT_EQ(test, f->buf.used, 4 * SIZE);
}

/* The rules again, from the totals and without any ranks. */
static bool has_room(const struct fixture *f, const struct rdg_port_share *port)
{
	u64 felt = 0;
	u32 i;

	for (i = 0; i < HOSTS; i++)
		felt += &f->hosts[i] == port->host ? f->hosts[i].used :
						     min_t(u64, f->hosts[i].used, SIZE);
	if (!port->used)
		return f->buf.used + port->host->used < 4 * SIZE;
	return port->used + felt < 2 * SIZE && f->buf.used < 4 * SIZE;
}

/* Like a program that waits for POLLOUT, and then tries all that was refused. */
static void review(struct kunit *test, bool woken)
{
	struct fixture *f = test->priv;
	u32 i;

	for (i = 0; i < HOSTS * PORTS; i++) {
		struct rdg_port_share *port = &f->ports[i / PORTS][i % PORTS];
		bool *refused = &f->refused[i / PORTS][i % PORTS];

		if (*refused && woken)
			*refused = !rdg_sndbuf_has_room(&f->buf, port->host, port);
		KUNIT_ASSERT_FALSE(test, *refused && has_room(f, port));
	}
}

static void no_room_goes_unannounced(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 i, reliefs[RDG_RELIEF_MANY + 1] = {};
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (i = 0; i < 10000; i++) {
		u32 host = prandom_u32_state(&random) % HOSTS;
		u32 index = prandom_u32_state(&random) % (1 + i / 500 % PORTS);
		u32 cost = 1 + prandom_u32_state(&random) % (SIZE / 2);
		struct rdg_port_share *relieved, *port = &f->ports[host][index];
		enum rdg_relief relief;

		if (port->used && prandom_u32_state(&random) % 2) {
			relief = rdg_sndbuf_give(&f->buf, port, min_t(u64, cost, port->used),
						 &relieved);
			reliefs[relief]++;
			review(test, relief);
		} else {
			bool expected = has_room(f, port);

			KUNIT_ASSERT_EQ(test, offer(f, port, cost), expected);
			f->refused[host][index] = !expected;
		}
	}
	KUNIT_EXPECT_GT(test, reliefs[RDG_RELIEF_ONE], 0);
	KUNIT_EXPECT_GT(test, reliefs[RDG_RELIEF_MANY], 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_stalled_port_leaves_half),
	KUNIT_CASE(ports_of_one_host_leave_room_for_another),
	KUNIT_CASE(total_is_bounded),
	KUNIT_CASE(no_room_goes_unannounced),
	{}
};

static struct kunit_suite sndbuf_suite = {
	.name = "rdg_sndbuf",
	.init = sndbuf_test_init,
	.test_cases = cases,
};

kunit_test_suite(sndbuf_suite);
