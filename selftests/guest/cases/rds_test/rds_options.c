// SPDX-License-Identifier: GPL-2.0
/* What RDS programs ask of a socket. */
#include "cases/cases.h"

TEST(one_port_space)
{
	struct end native = bound_end(AF_RDG, place(NEAR, 0));
	struct end near = near_end(), far = far_end();

	EXPECT_EQ(-EADDRINUSE, try_bind(new_socket(AF_RDS), native));
	pass_one(native, far);
	pass_one(far, native);
	EXPECT_TRUE(socket_of(near).flags & RDG_SOCK_RDS);
	EXPECT_FALSE(socket_of(native).flags & RDG_SOCK_RDS);
}

TEST(reports_only_after_recverr)
{
	struct end near = near_end(), nobody = unbound_far_port();

	ASSERT_EQ(0, try_connect(near, nobody));
	EXPECT_EQ(0, get_option(near, SOL_RDS, RDS_RECVERR));
	send_one(near, nobody, 0, 10);
	wait_resolved(near);
	EXPECT_TRUE(no_report(near));
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_DONTWAIT));

	set_option(near, SOL_RDS, RDS_RECVERR, 1);
	EXPECT_EQ(1, get_option(near, SOL_RDS, RDS_RECVERR));
	send_one(near, nobody, 1, 10);
	expect_report(near, nobody, refusal(1, 1));
}

TEST(transport)
{
	struct end end = { .fd = new_socket(AF_RDS) };

	EXPECT_EQ(RDS_TRANS_NONE, get_option(end, SOL_RDS, SO_RDS_TRANSPORT));
	EXPECT_EQ(-EINVAL, try_set(end.fd, SOL_RDS, SO_RDS_TRANSPORT, 99));
	set_option(end, SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB);
	EXPECT_EQ(RDS_TRANS_IB, get_option(end, SOL_RDS, SO_RDS_TRANSPORT));
	EXPECT_EQ(RDS_TRANS_IB,
		  get_option(near_end(), SOL_RDS, SO_RDS_TRANSPORT));
}

TEST(transport_tcp)
{
	struct end end = place(NEAR, 0), far = far_end();
	socklen_t len = sizeof(end.addr);
	int result;

	end.fd = new_socket(AF_RDS);
	result = try_set(end.fd, SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_TCP);
	if (!read_number(SYSCTL("tcp"))) {
		EXPECT_EQ(-ENOPROTOOPT, result);
		return;
	}
	EXPECT_EQ(0, result);
	EXPECT_EQ(-EOPNOTSUPP,
		  try_set(end.fd, SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_IB));
	MUST(try_bind(end.fd, end));
	MUST(getsockname(end.fd, &end.addr.any, &len));
	EXPECT_EQ(RDS_TRANS_TCP, get_option(end, SOL_RDS, SO_RDS_TRANSPORT));
	pass_one(end, far);
}

TEST(like_rds_ping)
{
	struct end peer = ping_port();

	for (int i = 0; i < 8; i++) {
		struct end near = near_end();
		union address from;
		socklen_t len = sizeof(from.v4);

		ASSERT_EQ(0, sendto(near.fd, NULL, 0, 0, &peer.addr.any, len));
		ASSERT_EQ(POLLIN, poll_for(near, POLLIN));
		ASSERT_EQ(0, recvfrom(near.fd, NULL, 0, MSG_DONTWAIT, &from.any,
				      &len));
		EXPECT_TRUE(same_address(&peer.addr, &from));
		EXPECT_EQ(-EAGAIN, try_receive(near, MSG_DONTWAIT));
	}
}

/* Tiny buffers, and a monitor that would wait for ever after an ENOBUFS. */
TEST(like_rds_stress)
{
	const int buffer = 2174, request = 1024;
	struct end near = near_end(), far = small_far_end(buffer);
	int count;

	set_option(near, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(near, SOL_SOCKET, SO_SNDBUF, buffer);
	set_option(near, SOL_SOCKET, SO_RCVBUF, buffer);
	EXPECT_GE(get_option(near, SOL_SOCKET, SO_SNDBUF), 2 * buffer);
	EXPECT_GE(get_option(near, SOL_SOCKET, SO_RCVBUF), 2 * buffer);
	set_option(near, SOL_RDS, RDS_CONG_MONITOR, 1);

	/* A request and an answer fit at once. */
	EXPECT_EQ(request, try_send(near, far, 0, request, MSG_DONTWAIT));
	EXPECT_EQ(256, try_send(near, far, 1, 256, MSG_DONTWAIT));
	expect_one(far, near, 0, request);
	expect_one(far, near, 1, 256);

	count = stall(near, far, request);
	expect_run(far, near, 0, count, request);
	EXPECT_EQ(POLLOUT, poll_for(near, POLLIN | POLLOUT));
	pass_one(far, near);
}
