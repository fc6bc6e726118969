// SPDX-License-Identifier: GPL-2.0
/* Giving up on datagrams: at their deadline, or some time after close. */
#include <sys/syscall.h>

#include "cases/cases.h"

#define DEADLINE_MS	300

TEST(deadline_unsent)
{
	struct end near = near_end(), silent = silent_host(0);
	long before = counter("tx_failed_deadline");
	long start = now_ms();

	/* It passes over an earlier datagram that has none. */
	send_one(near, silent, 0, 7);
	set_option(near, SOL_RDG, RDG_DEADLINE, DEADLINE_MS);
	send_run(near, silent, 1, 3, 1000);
	expect_reports(near, silent, failure(ETIMEDOUT, 0, 1, 3));
	EXPECT_GE(now_ms() - start, DEADLINE_MS - 10);
	EXPECT_EQ(7, unresolved_bytes(near));
	EXPECT_EQ(before + 3, counter("tx_failed_deadline"));
}

TEST(deadline_shortened)
{
	struct end near = near_end(), silent = silent_host(0);

	set_option(near, SOL_RDG, RDG_DEADLINE, 10 * BACKSTOP * 1000);
	send_one(near, silent, 0, 7);
	set_option(near, SOL_RDG, RDG_DEADLINE, DEADLINE_MS);
	send_one(near, silent, 1, 1000);
	expect_report(near, silent, failure(ETIMEDOUT, 0, 1, 1));
	EXPECT_EQ(7, unresolved_bytes(near));
}

TEST(deadline_frees_space)
{
	struct end near = small_near_end(), silent = silent_host(0);

	set_option(near, SOL_RDG, RDG_DEADLINE, DEADLINE_MS);
	send_run(near, silent, 0, 10, 3000);
	expect_reports(near, silent, failure(ETIMEDOUT, 0, 0, 9));
}

TEST(deadline_behind_stalled_reader)
{
	struct end near = small_near_end(), far = small_far_end(4 * KIB);
	int count = stall(near, far, 3000);

	set_option(near, SOL_SOCKET, SO_SNDBUF, 4 * SMALL_BUFFER);
	set_option(near, SOL_RDG, RDG_DEADLINE, DEADLINE_MS);
	send_one(near, far, count, 3000);
	expect_report(near, far, failure(ETIMEDOUT, 0, count, count));

	set_option(near, SOL_RDG, RDG_DEADLINE, 0);
	expect_run(far, near, 0, count, 3000);
	pass_one(near, far);
}

static struct end leave_orphans(struct end to, int count, int deadline_ms)
{
	struct end near = near_end();

	set_linger(near, false, 0);
	set_option(near, SOL_RDG, RDG_DEADLINE, deadline_ms);
	send_run(near, to, 0, count, 3000);
	close_end(near);
	return near;
}

TEST_F(tuned, orphans_time_out)
{
	long before = counter("tx_failed_orphaned");
	struct end open = near_end(), silent = silent_host(1);
	long start = now_ms();

	set_setting(SYSCTL("orphan_timeout_ms"), DEADLINE_MS);
	send_one(open, silent, 0, 7);
	leave_orphans(silent, 5, 0);
	WAIT_UNTIL(counter("tx_failed_orphaned") == before + 5);
	EXPECT_GE(now_ms() - start, DEADLINE_MS - 10);
	EXPECT_EQ(7, connection_of(open, silent, 0).queued_bytes);
}

TEST_F(tuned, orphans_keep_an_earlier_deadline)
{
	struct end silent = silent_host(2), near;

	set_setting(SYSCTL("orphan_timeout_ms"), 10 * BACKSTOP * 1000);
	near = leave_orphans(silent, 5, DEADLINE_MS);
	WAIT_UNTIL(!connection_of(near, silent, 0).queued_datagrams);
}

/* The port's next owner hears nothing of them. */
TEST(orphans_fail_quietly)
{
	struct end far = small_far_end(4 * KIB);
	struct end heir = bound_end(family(), leave_orphans(far, 5, 0));
	long before = counter("tx_failed_refused");

	WAIT_UNTIL(connection_of(heir, far, 0).queued_datagrams == 4);
	close_end(far);
	WAIT_UNTIL(counter("tx_failed_refused") == before + 4);
	EXPECT_TRUE(no_report(heir));
}

TEST(orphans_allow_unloading)
{
	struct end far = small_far_end(4 * KIB), silent = silent_host(3);
	struct end reader = near_end();

	leave_orphans(silent, 5, 0);
	leave_orphans(far, 5, 0);
	WAIT_UNTIL(connection_of(reader, far, 0).queued_datagrams == 4);
	ASSERT_EQ(5, connection_of(reader, silent, 0).queued_datagrams);

	EXPECT_EQ(-EWOULDBLOCK,
		  outcome(syscall(__NR_delete_module, "rdg", O_NONBLOCK)));
	close_end(reader);
	ASSERT_EQ(0, outcome(syscall(__NR_delete_module, "rdg", O_NONBLOCK)));
	ask_host("load_near");
	pass_one(near_end(), far_end());
}
