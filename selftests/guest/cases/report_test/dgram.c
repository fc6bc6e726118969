// SPDX-License-Identifier: GPL-2.0
/* A SOCK_DGRAM socket is told about failures as a UDP socket would be. */
#include "cases/cases.h"

TEST(dgram_is_quiet_until_asked)
{
	struct end near = dgram_end(), far = far_end(), nobody = unbound_far_port();

	EXPECT_EQ(SOCK_DGRAM, get_option(near, SOL_SOCKET, SO_TYPE));
	EXPECT_EQ(RDG_SOCK_BOUND | RDG_SOCK_DGRAM, socket_of(near).flags);
	pass_one(near, far);
	pass_one(far, near);
	send_one(near, nobody, 0, 10);
	wait_resolved(near);
	EXPECT_EQ(1, socket_of(near).failures);
	EXPECT_TRUE(no_report(near));

	set_option(near, SOL_RDG, RDG_RECVERR, 1);
	send_one(near, nobody, 0, 10);
	expect_report(near, nobody, refusal(2, 2));
}

TEST(dgram_connected_gets_each_error_once)
{
	struct end near = dgram_end(), nobody = unbound_far_port();

	ASSERT_EQ(0, try_connect(near, nobody));
	send_one(near, nobody, 0, 10);
	EXPECT_EQ(-ECONNREFUSED, try_receive(near, 0));
	EXPECT_TRUE(no_report(near));

	send_one(near, nobody, 0, 10);
	EXPECT_TRUE(poll_for(near, 0) & POLLERR);
	EXPECT_EQ(-ECONNREFUSED, try_send(near, nobody, 0, 10, 0));
	EXPECT_TRUE(no_report(near));

	send_one(near, with_port(nobody, port_of(nobody) + 1), 0, 10);
	wait_resolved(near);
	EXPECT_TRUE(no_report(near));
}

TEST(dgram_error_outlasts_other_reports)
{
	struct end near = dgram_end(), far = far_end(), nobody = unbound_far_port();

	set_option(near, SOL_RDG, RDG_CONFIRM, 1);
	ASSERT_EQ(0, try_connect(near, nobody));
	pass_one(near, far);
	send_one(near, nobody, 0, 10);
	wait_resolved(near);
	EXPECT_EQ(RDG_REPORT_DELIVERED, next_report(near).body.kind);
	EXPECT_EQ(ECONNREFUSED, get_option(near, SOL_SOCKET, SO_ERROR));
}

TEST(dgram_pollerr_is_never_alone)
{
	struct end near = dgram_end(), silent = silent_host(6);

	set_option(near, SOL_RDG, RDG_RECVERR, 1);
	set_option(near, SOL_SOCKET, SO_SNDBUF, SMALL_BUFFER);
	send_one(near, unbound_far_port(), 0, 10);
	wait_resolved(near);
	fill(near, silent, 1000);
	EXPECT_EQ(POLLERR | POLLOUT, poll_now(near, POLLIN | POLLOUT));
	next_report(near);
	EXPECT_EQ(0, poll_now(near, POLLIN | POLLOUT));
}
