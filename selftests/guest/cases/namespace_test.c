// SPDX-License-Identifier: GPL-2.0
/* A network namespace has its own ports, connections and counters. */
#include <net/if.h>
#include <sched.h>

#include "cases/cases.h"
#include "common/transfers.h"

static int this_namespace(void)
{
	return MUST(open("/proc/self/ns/net", O_RDONLY));
}

/* Bring lo up, with the address that the initial namespace uses for RDMA. */
static void set_up_addresses(void)
{
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	struct ifreq alias = { .ifr_name = "lo:1" };
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));

	MUST(ioctl(fd, SIOCSIFFLAGS, &up));
	alias.ifr_addr = place(NEAR, 0).addr.any;
	MUST(ioctl(fd, SIOCSIFADDR, &alias));
	/* A wider prefix on lo would make the neighbours local too. */
	alias.ifr_netmask = place("255.255.255.255", 0).addr.any;
	MUST(ioctl(fd, SIOCSIFNETMASK, &alias));
	close(fd);
}

static void enter_new_namespace(void)
{
	MUST(unshare(CLONE_NEWNET));
	set_up_addresses();
}

TEST(addresses_are_its_own)
{
	MUST(unshare(CLONE_NEWNET));
	EXPECT_EQ(-EADDRNOTAVAIL, try_bind(new_socket(family()),
					   place(NEAR, 0)));
}

TEST(ports_are_its_own)
{
	struct end outer = near_end(), outer_only = near_end();
	struct end far = far_end(), inner, sender;

	enter_new_namespace();
	inner = bound_end(family(), outer);
	sender = end_at("127.0.0.1");
	pass_one(sender, inner);
	pass_one(far, outer);
	EXPECT_EQ(-EAGAIN, try_receive(inner, MSG_DONTWAIT));

	send_one(sender, outer_only, 0, 10);
	expect_report(sender, outer_only, refusal(1, 1));
	pass_one(far, outer_only);
}

TEST(regions_are_its_own)
{
	struct end outer = near_end(), inner;
	struct area region = new_area(outer, 100, 0), source = new_area(outer, 100, 0);
	__u64 cookie = lend(outer, region, BOTH_RIGHTS);

	enter_new_namespace();
	inner = bound_end(family(), outer);
	start_transfer(inner, inner, writing(source, cookie, 0), 0, 10);
	expect_completion(inner, 0, ENOENT, 0);
	EXPECT_EQ(-ENOENT, try_revoke(inner, cookie));
	expect_blank(region);

	paint(source, 1);
	transfer(outer, outer, writing(source, cookie, 0));
	expect_only_pattern(region, 1);
}

TEST(snapshots_are_its_own)
{
	struct end outer = near_end(), far = far_end(), inner;
	struct rdg_reset_request reset = { .size = sizeof(reset) };
	struct in6_addr peer = mapped(far);
	int initial = this_namespace();
	struct snapshot snapshot;
	long sent;

	pass_one(outer, far);
	sent = counter("tx_datagrams");
	enter_new_namespace();
	EXPECT_EQ(0, counter("tx_datagrams"));
	EXPECT_EQ(0, counter("links_up"));

	inner = end_at("127.0.0.9");
	pass_one(inner, inner);
	EXPECT_EQ(1, counter("tx_datagrams"));
	snapshot = take_snapshot(RDG_INFO_ALL);
	EXPECT_EQ(1, count_records(snapshot, RDG_INFO_TYPE_CONNECTION));
	/* The other is the one that asked. */
	EXPECT_EQ(2, count_records(snapshot, RDG_INFO_TYPE_SOCKET));

	memcpy(reset.peer, &peer, sizeof(peer));
	EXPECT_EQ(-ENOENT, outcome(ioctl(inner.fd, RDG_IOC_RESET, &reset)));
	EXPECT_EQ(-ENOENT, outcome(access(SYSCTL("max_connections"), F_OK)));

	MUST(setns(initial, CLONE_NEWNET));
	EXPECT_EQ(sent, counter("tx_datagrams"));
	snapshot = take_snapshot(RDG_INFO_ALL);
	EXPECT_EQ(NULL, find_connection(snapshot, inner, inner, 0));
	EXPECT_EQ(2, count_records(snapshot, RDG_INFO_TYPE_SOCKET));
}

TEST(only_local_delivery)
{
	struct end outer = near_end(), far = far_end(), one, two;
	int count;

	enter_new_namespace();
	one = small_near_end();
	EXPECT_EQ(-ENETUNREACH, try_send(one, far, 0, 10, 0));
	/* A socket stays in the namespace that made it. */
	pass_one(outer, far);

	two = near_end();
	set_option(two, SOL_SOCKET, SO_RCVBUF, SMALL_BUFFER);
	count = stall(one, two, 3000);
	expect_run(two, one, 0, count, 3000);
	pass_one(end_at("::1"), end_at("::1"));
}

TEST_F(tuned, tcp_is_its_own_and_inherited)
{
	int initial = this_namespace(), older;
	struct end far = far_end(), inner;

	EXPECT_EQ(0, read_number(SYSCTL("tcp")));
	enter_new_namespace();
	older = this_namespace();
	inner = near_end();
	EXPECT_EQ(0, read_number(SYSCTL("tcp")));

	MUST(setns(initial, CLONE_NEWNET));
	set_setting(SYSCTL("tcp"), 1);
	EXPECT_EQ(-ENETUNREACH, try_send(inner, far, 0, 10, 0));
	enter_new_namespace();
	EXPECT_EQ(1, read_number(SYSCTL("tcp")));
	/* There is no route, but one may come. */
	EXPECT_EQ(10, try_send(near_end(), far, 0, 10, 0));
	EXPECT_EQ(-ENETUNREACH, try_send(end_at("127.0.0.1"), far, 0, 10, 0));

	/* It comes from the creator's namespace, and not from the initial one. */
	MUST(setns(older, CLONE_NEWNET));
	EXPECT_EQ(0, read_number(SYSCTL("tcp")));
	enter_new_namespace();
	EXPECT_EQ(0, read_number(SYSCTL("tcp")));
}

TEST(tcp_needs_the_real_administrator)
{
	int fd;

	become(USER);
	MUST(unshare(CLONE_NEWUSER | CLONE_NEWNET));
	fd = open(SYSCTL("tcp"), O_WRONLY);
	EXPECT_TRUE(fd < 0 || write(fd, "1", 1) < 0);
	EXPECT_TRUE(errno == EPERM || errno == EACCES);
	EXPECT_EQ(0, read_number(SYSCTL("tcp")));
}

/* With room for one namespace, making the next proves that the last is gone. */
static void replace_namespace(int initial)
{
	MUST(setns(initial, CLONE_NEWNET));
	WAIT_UNTIL(!unshare(CLONE_NEWNET));
	set_up_addresses();
}

TEST_F(tuned, deleted_at_any_time)
{
	int initial = this_namespace();

	set_setting("/proc/sys/user/max_net_namespaces", 1);
	set_setting(SYSCTL("orphan_timeout_ms"), 10 * BACKSTOP * 1000);
	for (int round = 0; round < 4; round++) {
		struct end from, to;

		replace_namespace(initial);
		from = near_end();
		to = near_end();
		set_linger(from, false, 0);
		set_option(from, SOL_RDG, RDG_PEER_EVENTS, 1);
		set_option(from, SOL_RDG, RDG_CONFIRM, 1);
		set_option(to, SOL_SOCKET, SO_RCVBUF, SMALL_BUFFER);

		/* Orphans that are parked, or else still on their way. */
		send_run(from, to, 0, 20, 10000);
		if (round & 1)
			stall(from, to, 100 * KIB);
		close_end(round & 2 ? from : to);
		close_end(round & 2 ? to : from);
	}
	replace_namespace(initial);
	MUST(setns(initial, CLONE_NEWNET));
	pass_one(near_end(), far_end());
}

TEST(sockets_outlast_the_last_process)
{
	int initial = this_namespace();
	struct end one, two;

	enter_new_namespace();
	one = near_end();
	two = near_end();
	MUST(setns(initial, CLONE_NEWNET));
	pass_one(one, two);
}

TEST_F(tuned, no_way_around_the_caps)
{
	set_setting(SYSCTL("max_user_sockets"), 10);
	become(USER);
	for (int i = 0; i < 5; i++)
		new_socket(family());

	MUST(unshare(CLONE_NEWUSER | CLONE_NEWNET));
	set_up_addresses();
	/* Its owner may use low ports there, but is still the same user. */
	EXPECT_EQ(0, try_bind(new_socket(family()), place(NEAR, 80)));
	for (int i = 0; i < 4; i++)
		new_socket(family());
	EXPECT_EQ(-EDQUOT, outcome(socket(family(), SOCK_SEQPACKET, 0)));
}

TEST_HARNESS_MAIN
