// SPDX-License-Identifier: GPL-2.0
/* All that can happen to a long backlog, under the stopwatch. */
#include <limits.h>
#include <net/if.h>
#include <sched.h>
#include <sys/syscall.h>

#include "cases/cases.h"
#include "common/load.h"
#include "common/puppet.h"
#include "common/stopwatch.h"

#define SENDERS		20
/* More one-byte datagrams than a small receive buffer holds. */
#define FEW		1000
/* The send table may stop at this many for a connection. */
#define LISTED		65536

static struct end unread_end(struct end where)
{
	struct end end = bound_end(family(), where);

	set_option(end, SOL_SOCKET, SO_RCVBUF, SMALL_BUFFER);
	return end;
}

/* Returns how many entries an rds-info table has. */
static int list_table(int table)
{
	socklen_t len = 2 * BACKLOG * sizeof(struct rds_info_message);
	int fd = new_socket(AF_RDS);
	void *data = malloc(len);
	int size = MUST(getsockopt(fd, SOL_RDS, table, data, &len));

	free(data);
	close(fd);
	return len / size;
}

/* Let a closed socket leave a whole backlog behind. */
static void allow_orphans(void)
{
	const char *cap = SYSCTL("max_orphan_kbytes");

	/* Older modules have no cap. */
	if (!access(cap, F_OK))
		write_number(cap, INT_MAX);
}

static long queued(struct end from, struct end to)
{
	return connection_of(from, to, 0).queued_datagrams;
}

/* Let in what has been waiting for room at @end. */
static void take_flood(struct end end, const char *name)
{
	WAIT_UNTIL(socket_of(end).waiters);
	if (counter("rx_datagrams") > FEW)
		give_up("the backlog did not wait");

	start_stopwatch();
	set_option(end, SOL_SOCKET, SO_RCVBUFFORCE, HUGE_BUFFER);
	MUST(try_receive(end, 0));
	WAIT_UNTIL(counter("rx_datagrams") == BACKLOG);
	stop_stopwatch(name);
}

TEST(reader_closes)
{
	struct end reader = unread_end(place(NEAR, 0)), senders[SENDERS];
	long total = 0;

	for (int i = 0; i < SENDERS; i++) {
		senders[i] = near_end();
		total += send_bytes(senders[i], reader, BACKLOG);
	}
	ASSERT_GT(total, 2 * BACKLOG);

	start_stopwatch();
	close_end(reader);
	for (int i = 0; i < SENDERS; i++)
		wait_resolved(senders[i]);
	stop_stopwatch("reader_closes");
	EXPECT_GT(counter("tx_failed_refused"), total - FEW);
}

TEST(cancelled)
{
	struct end near = near_end(), dead = silent_host(0);

	send_backlog(near, dead);
	start_stopwatch();
	ASSERT_EQ(0, try_cancel(near, &dead));
	wait_resolved(near);
	stop_stopwatch("cancel");
	EXPECT_EQ(BACKLOG, counter("tx_cancelled"));
}

TEST(abandoned)
{
	struct end near = near_end(), dead = silent_host(0);

	allow_orphans();
	set_linger(near, false, 0);
	send_backlog(near, dead);

	start_stopwatch();
	EXPECT_GE(list_table(RDS_INFO_SEND_MESSAGES), LISTED);
	stop_stopwatch("send_table");

	start_stopwatch();
	close_end(near);
	stop_stopwatch("orphan");
	ASSERT_EQ(BACKLOG, queued(near, dead));

	start_stopwatch();
	WAIT_UNTIL(!syscall(SYS_delete_module, "rdg", O_NONBLOCK));
	stop_stopwatch("rmmod");
}

TEST(namespace_deleted)
{
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int initial = MUST(open("/proc/self/ns/net", O_RDONLY));
	struct end near, reader;
	int fd;

	allow_orphans();
	MUST(unshare(CLONE_NEWNET));
	fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
	MUST(ioctl(fd, SIOCSIFFLAGS, &up));
	close(fd);

	/* Both sockets must close, so the orphans may be refused before the end. */
	near = end_at("127.0.0.1");
	reader = unread_end(place("127.0.0.1", 0));
	set_linger(near, false, 0);
	send_backlog(near, reader);
	close_end(near);
	ASSERT_GT(queued(near, reader), BACKLOG - FEW);
	MUST(setns(initial, CLONE_NEWNET));

	start_stopwatch();
	close_end(reader);
	/* There is room for one, so making the next proves that it is gone. */
	WAIT_UNTIL(!unshare(CLONE_NEWNET));
	stop_stopwatch("namespace");
}

TEST(local_flood)
{
	struct end reader = unread_end(place(NEAR, 0));

	send_backlog(near_end(), reader);
	take_flood(reader, "local_flood");

	start_stopwatch();
	EXPECT_GE(list_table(RDS_INFO_RECV_MESSAGES), LISTED);
	stop_stopwatch("receive_table");

	ASSERT_EQ(BACKLOG - 1, socket_of(reader).recv_datagrams);
	start_stopwatch();
	close_end(reader);
	stop_stopwatch("close_unread");
}

TEST(remote_flood)
{
	struct end reader = unread_end(place(NEAR, PEER_PORT));

	ask_host("start_peer flood");
	take_flood(reader, "remote_flood");
}

TEST(new_session)
{
	struct end near = near_end(), far = far_end();

	pass_one(near, far);
	wait_resolved(near);
	close_end(far);
	ask_host("unload_far");
	send_backlog(near, far);
	ask_host("cut");
	ask_host("load_far");
	/* A small buffer keeps a flood out of the figures. */
	order_puppet((struct puppet_order){
		.verb = PUPPET_OPEN, .family = family(), .other = far,
		.len = SMALL_BUFFER,
	});
	ASSERT_EQ(0, counter("peer_restarts"));
	ASSERT_GT(queued(near, far), BACKLOG - FEW);

	start_stopwatch();
	ask_host("heal");
	WAIT_UNTIL(counter("tx_delivered") > 1);
	stop_stopwatch("new_session");
	EXPECT_EQ(1, counter("peer_restarts"));
}

TEST_HARNESS_MAIN
