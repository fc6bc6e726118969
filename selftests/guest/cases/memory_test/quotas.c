// SPDX-License-Identifier: GPL-2.0
/* A user's quota pays for what its sockets hold, not for how many they are. */
#include "cases/cases.h"

/* At 16 KiB each, these would use up the default quota of a 1 GiB host. */
#define CROWD		3870
#define CROWD_LEN	24

/* Each case has its own user, because orphans outlive a case. */
static void become_crowded(uid_t user)
{
	if (read_number(SYSCTL("max_user_kbytes")) > 16 * CROWD + 1024)
		give_up("the guest has too much memory for this case");
	allow_files(CROWD + 100);
	become(user);
}

/* Fails as soon as the datagram is refused, for it would be retried for ever. */
static void pass_unrefused(struct end from, struct end to, int len)
{
	long refusals = counter("rx_refused_busy");

	send_one(from, to, 0, len);
	WAIT_UNTIL(poll_now(to, POLLIN) || counter("rx_refused_busy") > refusals);
	if (counter("rx_refused_busy") > refusals)
		give_up("%d bytes were refused for want of quota", len);
	expect_one(to, from, 0, len);
}

static void exchange_large_datagrams(void)
{
	struct end near = near_end(), far = far_end();

	for (int i = 0; i < 2; i++)
		send_one(near, far, i, RDG_MAX_DATAGRAM);
	expect_run(far, near, 0, 2, RDG_MAX_DATAGRAM);
	pass_unrefused(far, near, RDG_MAX_DATAGRAM);
}

TEST(quota_after_sending)
{
	struct end sink = near_end();

	become_crowded(2101);
	for (int i = 0; i < CROWD; i++) {
		struct end end = near_end();

		send_one(end, sink, i, CROWD_LEN);
		expect_one(sink, end, i, CROWD_LEN);
	}
	exchange_large_datagrams();
}

TEST(quota_after_receiving)
{
	struct end source = near_end();
	static struct end ends[CROWD];

	become_crowded(2102);
	for (int i = 0; i < CROWD; i++) {
		ends[i] = near_end();
		send_one(source, ends[i], i, CROWD_LEN);
	}
	WAIT_UNTIL(!unresolved_bytes(source) || counter("rx_refused_busy"));
	ASSERT_EQ(0, counter("rx_refused_busy"));
	for (int i = 0; i < CROWD; i++)
		expect_one(ends[i], source, i, CROWD_LEN);
	exchange_large_datagrams();
}

TEST_F(tuned, quota_after_closing)
{
	long given_up = counter("tx_failed_orphaned");

	set_setting(SYSCTL("orphan_timeout_ms"), 3600000);
	become_crowded(2103);
	for (int i = 0; i < CROWD; i++) {
		struct end end = near_end();

		set_linger(end, false, 0);
		send_one(end, silent_host(0), i, CROWD_LEN);
		close_end(end);
	}
	exchange_large_datagrams();
	EXPECT_EQ(CROWD,
		  connection_of(near_end(), silent_host(0), 0).queued_datagrams);
	EXPECT_EQ(given_up, counter("tx_failed_orphaned"));
}
