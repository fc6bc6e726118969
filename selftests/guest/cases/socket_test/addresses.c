// SPDX-License-Identifier: GPL-2.0
/* Making, binding and connecting sockets, and where datagrams go. */
#include "cases/cases.h"

TEST(socket_type)
{
	int dgram = outcome(socket(family(), SOCK_DGRAM, 0));

	EXPECT_TRUE(family() == AF_RDS ? dgram == -ESOCKTNOSUPPORT : dgram >= 0);
	EXPECT_EQ(-ESOCKTNOSUPPORT, outcome(socket(family(), SOCK_STREAM, 0)));
	EXPECT_EQ(-EPROTONOSUPPORT,
		  outcome(socket(family(), SOCK_SEQPACKET, 1)));
}

TEST(socket_unprivileged)
{
	struct end end = {};

	become(USER);
	end.fd = new_socket(family());
	EXPECT_EQ(family(), get_option(end, SOL_SOCKET, SO_DOMAIN));
}

TEST(no_listening)
{
	struct end near = near_end();
	int pair[2];

	EXPECT_EQ(-EOPNOTSUPP, outcome(listen(near.fd, 1)));
	EXPECT_EQ(-EOPNOTSUPP, outcome(accept(near.fd, NULL, NULL)));
	EXPECT_EQ(-EOPNOTSUPP,
		  outcome(socketpair(family(), SOCK_SEQPACKET, 0, pair)));
}

TEST(bind_wildcard)
{
	int fd = new_socket(family());

	EXPECT_EQ(-EINVAL, try_bind(fd, place("0.0.0.0", 4000)));
	EXPECT_EQ(-EINVAL, try_bind(fd, place("::", 4000)));
	EXPECT_EQ(-EINVAL, try_bind(fd, place("255.255.255.255", 4000)));
	EXPECT_EQ(-EINVAL, try_bind(fd, place("224.0.0.1", 4000)));
	EXPECT_EQ(-EINVAL, try_bind(fd, place("ff02::1", 4000)));
	EXPECT_EQ(0, try_bind(fd, place(NEAR, 4000)));
}

TEST(bind_foreign)
{
	int fd = new_socket(family());

	EXPECT_EQ(-EADDRNOTAVAIL, try_bind(fd, silent_host(0)));
	EXPECT_EQ(-EADDRNOTAVAIL, try_bind(fd, place("2001:db8::99", 4000)));
}

TEST(bind_malformed)
{
	struct end v4 = place(NEAR, 0), v6 = place(NEAR6, 0);
	int fd = new_socket(family());

	EXPECT_EQ(-EINVAL, outcome(bind(fd, &v4.addr.any, 0)));
	EXPECT_EQ(-EINVAL, outcome(bind(fd, &v4.addr.any, length_of(v4) - 1)));
	EXPECT_EQ(-EINVAL, outcome(bind(fd, &v6.addr.any, length_of(v4))));
	EXPECT_EQ(-EINVAL, try_bind(fd, place("fe80::1", 0)));
	EXPECT_EQ(-EINVAL, try_bind(fd, with_port(v4, 1)));
	v4.addr.any.sa_family = AF_UNIX;
	EXPECT_EQ(-EAFNOSUPPORT, try_bind(fd, v4));
	EXPECT_EQ(0, try_bind(fd, v6));
}

TEST(bind_in_use)
{
	struct end owner = near_end();
	int fd = new_socket(family());

	EXPECT_EQ(-EADDRINUSE, try_bind(fd, owner));
	EXPECT_EQ(0, try_bind(new_socket(family()),
			      place("127.0.0.1", port_of(owner))));
	close_end(owner);
	EXPECT_EQ(0, try_bind(fd, owner));
}

TEST(bind_reuse)
{
	for (int i = 0; i < 2; i++) {
		int fd = new_socket(family());
		int shared = try_set(fd, SOL_SOCKET, SO_REUSEPORT, 1);

		/* Newer kernels keep SO_REUSEPORT to the Internet families. */
		EXPECT_TRUE(!shared || shared == -EOPNOTSUPP);
		EXPECT_EQ(0, try_set(fd, SOL_SOCKET, SO_REUSEADDR, 1));
		EXPECT_EQ(i ? -EADDRINUSE : 0, try_bind(fd, place(NEAR, 4000)));
	}
}

TEST(bind_twice)
{
	struct end near = near_end();

	EXPECT_EQ(-EINVAL, try_bind(near.fd, place(NEAR, 4000)));
	EXPECT_EQ(-EINVAL, try_bind(near.fd, near));
	pass_one(far_end(), near);
}

TEST(bind_port_0)
{
	struct end one = near_end(), two = near_end();
	struct end expected = place(NEAR, port_of(one));

	EXPECT_GE(port_of(one), 1024);
	EXPECT_NE(port_of(one), port_of(two));
	EXPECT_TRUE(same_address(&expected.addr, &one.addr));
	pass_one(far_end(), one);
}

TEST(send_unaddressed)
{
	struct end unbound = { .fd = new_socket(family()) };

	EXPECT_EQ(-ENOTCONN, try_send(unbound, ping_port(), 0, 1, 0));
	EXPECT_EQ(-ENOTCONN, outcome(send(near_end().fd, "x", 1, 0)));
}

TEST(receive_unbound)
{
	struct end unbound = { .fd = new_socket(family()) };

	EXPECT_EQ(-EAGAIN, try_receive(unbound, MSG_DONTWAIT));
}

TEST(ping)
{
	struct end near = near_end();

	send_run(near, ping_port(), 0, 3, 0);
	expect_run(near, ping_port(), 0, 3, 0);
	pass_one(far_end(), near);
}

TEST(ping_with_payload)
{
	struct end near = near_end();

	send_one(near, ping_port(), 0, 100);
	send_one(near, ping_port(), 1, 100 * KIB);
	expect_run(near, ping_port(), 0, 2, 0);
	wait_resolved(near);
}

TEST(connected)
{
	struct end near = near_end(), far = far_end();
	union address peer;
	socklen_t len = sizeof(peer);

	EXPECT_EQ(-ENOTCONN, outcome(getpeername(near.fd, &peer.any, &len)));
	ASSERT_EQ(0, try_connect(near, far));
	ASSERT_EQ(0, getpeername(near.fd, &peer.any, &len));
	EXPECT_EQ(length_of(far), len);
	EXPECT_TRUE(same_address(&far.addr, &peer));
	ASSERT_EQ(100, send(near.fd, make_datagram(0, 100), 100, 0));
	expect_one(far, near, 0, 100);
}

TEST(connected_talks_to_others)
{
	struct end near = near_end(), other = far_end();

	ASSERT_EQ(0, try_connect(near, far_end()));
	pass_one(other, near);
	pass_one(near, other);
}

TEST(disconnected)
{
	struct end near = near_end(), far = far_end();
	struct sockaddr none = { .sa_family = AF_UNSPEC };
	socklen_t len = sizeof(none);

	ASSERT_EQ(0, try_connect(near, far));
	ASSERT_EQ(0, connect(near.fd, &none, len));
	EXPECT_EQ(-ENOTCONN, outcome(getpeername(near.fd, &none, &len)));
	EXPECT_EQ(-ENOTCONN, outcome(send(near.fd, "x", 1, 0)));
	pass_one(near, far);
}

TEST(source_address)
{
	struct end near[] = { near_end(), near_end() };
	struct end far[] = { far_end(), far_end() };

	for (int i = 0; i < 4; i++) {
		pass_one(near[i / 2], far[i % 2]);
		pass_one(far[i % 2], near[i / 2]);
	}
}

TEST(own_address)
{
	struct end one = near_end(), two = near_end();

	pass_one(one, two);
	pass_one(one, one);
	EXPECT_TRUE(connection_of(one, two, 0).flags & RDG_CONN_LOCAL);
}

TEST(loopback)
{
	struct end one = end_at("127.0.0.1"), near = near_end();

	pass_one(one, end_at("127.0.0.1"));
	pass_one(end_at("::1"), end_at("::1"));
	pass_one(near, one);
	pass_one(one, near);
	EXPECT_EQ(-ENETUNREACH, try_send(one, silent_host(0), 0, 1, 0));
}

TEST(ipv6)
{
	struct end near = end_at(NEAR6), far = far_end_at(FAR6, 0);

	ASSERT_EQ(AF_INET6, near.addr.any.sa_family);
	pass_one(near, far);
	send_one(far, near, 0, 100 * KIB);
	expect_one(near, far, 0, 100 * KIB);
	EXPECT_EQ(-EAFNOSUPPORT, try_send(near, ping_port(), 0, 1, 0));
}

TEST(unprivileged)
{
	struct end far = far_end(), near;

	become(USER);
	near = near_end();
	pass_one(near, far);
	pass_one(far, near);
}

TEST(unbound_port)
{
	struct end near = small_near_end();
	long before = counter("tx_failed_refused");

	/* Far more than the buffer holds, so its space must return. */
	send_run(near, unbound_far_port(), 0, 30, 3000);
	wait_resolved(near);
	EXPECT_EQ(before + 30, counter("tx_failed_refused"));
	EXPECT_EQ(family() == AF_RDS, no_report(near));
	pass_one(near, far_end());
}

/* The other cases test what their variant claims to. */
TEST(expected_device)
{
	struct end near = near_end(), far = far_end();
	const char *device = from_environment("DEVICE");
	struct rdg_info_connection conn;

	pass_one(near, far);
	conn = connection_of(near, far, 0);
	EXPECT_EQ(!*device, !!(conn.flags & RDG_CONN_LOCAL));
	EXPECT_STREQ(device, conn.device);
}
