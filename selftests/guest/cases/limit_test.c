// SPDX-License-Identifier: GPL-2.0
/*
 * A user meets a cap and a clear error, while others carry on. Each case has
 * its own user, because what an earlier one held is given back only gradually.
 */
#include <sys/stat.h>

#include "cases/cases.h"

#define CHUNK		(64 * KIB)
#define CGROUPS		"/sys/fs/cgroup"
#define CGROUP		CGROUPS "/limit_test"

/* Another user can still make a socket and a connection, and use them. */
static void others_carry_on(int lane)
{
	struct end far = far_end(), near;
	uid_t user = getuid();

	become(OTHER_USER);
	near = end_in_lane(lane);
	send_one(near, far, 0, CHUNK);
	echo(far, 1);
	expect_one(near, far, 0, CHUNK);
	close_end(near);
	become(user);
}

/* Lowers a cap so that it is quick to reach, unless DEFAULT_CAPS is set. */
static int use_cap(const char *path, int lowered)
{
	if (!getenv("DEFAULT_CAPS"))
		set_setting(path, lowered);
	return read_number(path);
}

static int connections(void)
{
	struct snapshot snapshot = take_snapshot(RDG_INFO_CONNECTIONS);
	int count = count_records(snapshot, RDG_INFO_TYPE_CONNECTION);

	free(snapshot.data);
	return count;
}

TEST(privileged_ports)
{
	int fd;

	EXPECT_EQ(0, try_bind(new_socket(family()), place(NEAR, 80)));
	become(USER);
	fd = new_socket(family());
	EXPECT_EQ(-EACCES, try_bind(fd, place(NEAR, 81)));
	EXPECT_EQ(-EACCES, try_bind(fd, place(NEAR6, 1023)));
	EXPECT_EQ(0, try_bind(fd, place(NEAR, 1024)));
}

TEST_F(tuned, cap_host_connections)
{
	struct end near = near_end(), far = far_end();
	int limit, host = 0;
	long sent;

	pass_one(near, far);
	limit = connections() + 4;
	set_setting(SYSCTL("max_connections"), limit);
	do
		sent = try_send(near, silent_host(host++), 0, 1, 0);
	while (sent == 1 && host <= limit);
	EXPECT_EQ(-ENOSPC, sent);
	EXPECT_EQ(limit, connections());
	pass_one(near, far);

	/* Idle records make way. */
	ASSERT_EQ(0, try_cancel(near, NULL));
	WAIT_UNTIL(try_send(near, silent_host(host), 0, 1, 0) == 1);
	EXPECT_LE(connections(), limit);
}

TEST_F(tuned, cap_user_sockets)
{
	long hits = counter("limit_hits");
	int cap = use_cap(SYSCTL("max_user_sockets"), 100);
	int fd = -1;

	allow_files(2 * cap + 100);
	become(2001);
	for (int i = 0; i < cap; i++)
		fd = new_socket(family());
	EXPECT_EQ(-EDQUOT, outcome(socket(family(), SOCK_SEQPACKET, 0)));
	others_carry_on(1);
	close(fd);
	WAIT_UNTIL(socket(family(), SOCK_SEQPACKET, 0) >= 0);

	become(0);
	EXPECT_GT(counter("limit_hits"), hits);
	for (int i = 0; i <= cap; i++)
		new_socket(family());
}

TEST_F(tuned, cap_user_connections)
{
	int cap = use_cap(SYSCTL("max_user_connections"), 16);
	int before = connections();
	struct end near;

	become(2002);
	near = near_end();
	for (int host = 0; host < 65000; host++) {
		struct end to = silent_host(100 + host);

		ASSERT_EQ(host < cap ? 1 : -EDQUOT,
			  outcome(sendto(near.fd, "x", 1, 0, &to.addr.any,
					 length_of(to))));
	}
	EXPECT_LE(connections(), before + cap);
	EXPECT_EQ(-EDQUOT, try_send(near_end(), silent_host(99), 0, 1, 0));
	EXPECT_EQ(1, try_send(near, silent_host(100), 0, 1, 0));
	others_carry_on(2);

	ASSERT_EQ(0, try_cancel(near, NULL));
	WAIT_UNTIL(try_send(near, silent_host(99), 0, 1, 0) == 1);
}

TEST_F(tuned, cap_user_orphans)
{
	int cap = use_cap(SYSCTL("max_user_kbytes"), MIB / KIB) / (CHUNK / KIB);
	struct end far = small_far_end(4 * KIB), sender[2 * cap];
	int count = 0;
	long sent;

	set_setting(SYSCTL("orphan_timeout_ms"), 3600000);
	become(2003);
	do {
		sender[count] = near_end();
		set_linger(sender[count], false, 0);
		sent = try_send(sender[count], far, count, CHUNK, 0);
		close_end(sender[count]);
	} while (sent == CHUNK && ++count < 2 * cap);
	ASSERT_EQ(-EDQUOT, sent);
	/* The far end has taken one. */
	EXPECT_LE(count, cap + 1);
	EXPECT_GE(count, cap / 2);
	others_carry_on(0);

	for (int i = 0; i < count; i++)
		expect_one(far, sender[i], i, CHUNK);
	sender[0] = near_end();
	WAIT_UNTIL(try_send(sender[0], far, 0, MIB / 2, 0) == MIB / 2);
}

TEST_F(tuned, cap_user_unread)
{
	long refusals = counter("rx_refused_busy");
	struct end far = far_end(), near;

	set_setting(SYSCTL("max_user_kbytes"), 512);
	become(2004);
	near = near_end();
	send_run(far, near, 0, 16, CHUNK);
	WAIT_UNTIL(counter("rx_refused_busy") > refusals);
	EXPECT_LE(socket_of(near).recv_bytes, 512 * KIB);
	others_carry_on(0);
	expect_run(near, far, 0, 16, CHUNK);
}

FIXTURE(cgroup) {};

FIXTURE_SETUP(cgroup)
{
	write_text(CGROUPS "/cgroup.subtree_control", "+memory");
	MUST(mkdir(CGROUP, 0755));
	write_number(CGROUP "/cgroup.procs", 0);
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	MUST(rmdir(CGROUP));
}

/* This includes the process's own pages, and charges that CPUs hold back. */
static long charged(void)
{
	return read_number(CGROUP "/memory.current");
}

#define LOAD	(2 * MIB)
#define SLACK	(LOAD / 3)

TEST_F(cgroup, pays_for_sending)
{
	static const int lengths[] = { 1000, CHUNK };
	struct end near = near_end();

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		long before = charged();

		fill(near, silent_host(0), lengths[i]);
		EXPECT_GE(charged(), before + LOAD - SLACK);
		ASSERT_EQ(0, try_cancel(near, NULL));
		WAIT_UNTIL(charged() < before + SLACK);
	}
}

TEST_F(cgroup, pays_for_receiving)
{
	static const int lengths[] = { 1000, CHUNK };
	struct end near = near_end(), far = far_end();

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		int count = LOAD / lengths[i];
		long before = charged();

		send_run(far, near, 0, count, lengths[i]);
		WAIT_UNTIL(socket_of(near).recv_datagrams == count);
		EXPECT_GE(charged(), before + LOAD - SLACK);
		expect_run(near, far, 0, count, lengths[i]);
		WAIT_UNTIL(charged() < before + SLACK);
	}
}

TEST_HARNESS_MAIN
