// SPDX-License-Identifier: GPL-2.0
/*
 * What a sender is told when the peer goes quiet or restarts. The host turns
 * keepalives off, so that a muted link lasts until a case sends on it.
 */
#include "cases/cases.h"

static void expect_event(struct end at, int kind)
{
	expect_report(at, ping_port(), (struct rdg_report){ .kind = kind });
}

static struct end watcher_in_lane(int lane)
{
	struct end watcher = end_in_lane(lane);

	set_option(watcher, SOL_RDG, RDG_PEER_EVENTS, 1);
	send_one(watcher, ping_port(), 0, 0);
	expect_one(watcher, ping_port(), 0, 0);
	return watcher;
}

/* Deliver datagram 0, and then lose all that the peer says. */
static void mute_after_one(struct end near, struct end far)
{
	pass_one(near, far);
	wait_resolved(near);
	ask_host("mute_far");
}

static void wait_down(struct end near, struct end far, int lane)
{
	ask_host("end_muted_link");
	WAIT_UNTIL(connection_of(near, far, lane).state != RDG_STATE_UP);
}

TEST_F(tuned, deadline_may_have_arrived)
{
	struct end near = end_in_lane(1), far = far_end();

	mute_after_one(near, far);
	set_option(near, SOL_RDG, RDG_DEADLINE, 500);
	send_one(near, far, 1, 100);
	expect_one(far, near, 1, 100);
	wait_down(near, far, 1);
	send_one(near, far, 2, 100);
	expect_report(near, far,
		      failure(ETIMEDOUT, RDG_REPORT_MAY_HAVE_ARRIVED, 1, 1));
	expect_report(near, far, failure(ETIMEDOUT, 0, 2, 2));

	set_option(near, SOL_RDG, RDG_DEADLINE, 0);
	ask_host("heal");
	pass_one(near, far);
}

TEST_F(tuned, peer_restarted)
{
	struct end near = end_in_lane(2), far = far_end(), watcher;
	long before = counter("tx_failed_reset");

	set_setting(SYSCTL("unreachable_ms"), 10 * BACKSTOP * 1000);
	watcher = watcher_in_lane(2);
	ASSERT_EQ(0, try_connect(near, far));
	mute_after_one(near, far);
	/* Only one: further ones could wait for its completion. */
	send_one(near, far, 1, 100);
	expect_one(far, near, 1, 100);
	wait_down(near, far, 2);
	send_run(near, far, 2, 2, 100);

	close_end(far);
	ask_host("reload_far");
	far = far_end_at(FAR, port_of(far));
	ask_host("heal");

	/* What was transmitted is never replayed, and the rest goes on. */
	expect_run(far, near, 2, 2, 100);
	wait_resolved(near);
	EXPECT_EQ(ECONNRESET, get_option(near, SOL_SOCKET, SO_ERROR));
	expect_report(near, far,
		      failure(ECONNRESET, RDG_REPORT_MAY_HAVE_ARRIVED, 1, 1));
	EXPECT_TRUE(no_report(near));
	EXPECT_EQ(before + 1, counter("tx_failed_reset"));
	expect_event(watcher, RDG_REPORT_PEER_RESTARTED);
	EXPECT_TRUE(no_report(watcher));
}

TEST_F(tuned, idle_peer_unreachable_and_back)
{
	struct end plain = end_in_lane(3), far = far_end(), watcher;
	long probes = counter("keepalives");

	set_setting(SYSCTL("keepalive_ms"), 200);
	watcher = watcher_in_lane(3);
	pass_one(plain, far);
	set_setting(SYSCTL("unreachable_ms"), 500);
	WAIT_UNTIL(counter("keepalives") > probes + 1);
	EXPECT_TRUE(no_report(watcher));

	ask_host("mute_far");
	expect_event(watcher, RDG_REPORT_PEER_UNREACHABLE);
	EXPECT_TRUE(connection_of(watcher, far, 3).flags &
		    RDG_CONN_UNREACHABLE);

	/* With nothing to send, only the watcher keeps the dialling up. */
	ask_host("heal");
	expect_event(watcher, RDG_REPORT_PEER_BACK);
	pass_one(plain, far);
	EXPECT_TRUE(no_report(watcher));
	EXPECT_TRUE(no_report(plain));
}

TEST_F(tuned, never_reachable)
{
	struct rdg_report event = { .kind = RDG_REPORT_PEER_UNREACHABLE };
	struct end silent = silent_host(4);

	set_setting(SYSCTL("unreachable_ms"), 200);
	/* The second learns what is already known. */
	for (int i = 0; i < 2; i++) {
		struct end watcher = near_end();

		set_option(watcher, SOL_RDG, RDG_PEER_EVENTS, 1);
		send_one(watcher, silent, 0, 7);
		expect_report(watcher, with_port(silent, 0), event);
		EXPECT_EQ(7, unresolved_bytes(watcher));
	}
}

TEST_F(tuned, old_outage_is_no_event)
{
	struct end near = near_end(), silent = silent_host(5);

	set_setting(SYSCTL("unreachable_ms"), 100);
	send_one(near, silent, 0, 7);
	WAIT_UNTIL(connection_of(near, silent, 0).flags & RDG_CONN_UNREACHABLE);
	ASSERT_EQ(0, try_cancel(near, NULL));
	WAIT_UNTIL(connection_of(near, silent, 0).state == RDG_STATE_IDLE);

	set_setting(SYSCTL("unreachable_ms"), 10 * BACKSTOP * 1000);
	set_option(near, SOL_RDG, RDG_PEER_EVENTS, 1);
	send_one(near, silent, 1, 7);
	EXPECT_TRUE(no_report(near));
}

/* Closing an idle link is no event, and a watched link is not idle. */
TEST_F(tuned, idleness_is_no_restart)
{
	struct end near = end_in_lane(5), far = far_end(), watcher;

	set_setting(SYSCTL("idle_timeout_ms"), 200);
	watcher = watcher_in_lane(4);
	pass_one(near, far);
	WAIT_UNTIL(connection_of(near, far, 5).state == RDG_STATE_IDLE);
	EXPECT_EQ(RDG_STATE_UP, connection_of(watcher, far, 4).state);

	set_option(near, SOL_RDG, RDG_PEER_EVENTS, 1);
	pass_one(near, far);
	wait_resolved(near);
	EXPECT_TRUE(no_report(near));
	EXPECT_TRUE(no_report(watcher));

	set_option(watcher, SOL_RDG, RDG_PEER_EVENTS, 0);
	WAIT_UNTIL(connection_of(watcher, far, 4).state == RDG_STATE_IDLE);
}
