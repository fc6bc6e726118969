// SPDX-License-Identifier: GPL-2.0
/* What a reader's cgroup is charged, and what its limit does to senders. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cases/cases.h"
#include "common/memory.h"

#define CGROUPS		"/sys/fs/cgroup"
#define PARENT		CGROUPS "/memory_test"
#define CGROUP		PARENT "/reader"

#define LIMIT		(32 * MIB)
#define CHUNK		(64 * KIB)
#define MAX_SOCKETS	40
/* As many chunks as a socket can send without waiting. */
#define CHUNKS		32
#define FIRST_PORT	6000

FIXTURE(cgroup) {};

FIXTURE_SETUP(cgroup)
{
	write_text(CGROUPS "/cgroup.subtree_control", "+memory");
	MUST(mkdir(PARENT, 0755));
	write_text(PARENT "/cgroup.subtree_control", "+memory");
	MUST(mkdir(CGROUP, 0755));
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	write_number(PARENT "/cgroup.kill", 1);
	WAIT_UNTIL(!rmdir(CGROUP));
	MUST(rmdir(PARENT));
}

/* A socket belongs to the cgroup in which it is made. */
static void join_cgroup(void)
{
	write_number(CGROUP "/cgroup.procs", 0);
}

static long charged(void)
{
	return read_number(PARENT "/memory.current");
}

static long most_charged(void)
{
	return read_number(PARENT "/memory.peak");
}

static struct end reader_port(int index)
{
	return place(NEAR, FIRST_PORT + index);
}

/* The sockets share one limit, so waiting for one alone could be for ever. */
static void stop_then_read(const struct end *senders, int sockets)
{
	struct pollfd fds[MAX_SOCKETS];
	struct end ends[MAX_SOCKETS];
	int next[MAX_SOCKETS] = {};

	join_cgroup();
	for (int i = 0; i < sockets; i++) {
		ends[i] = bound_end(family(), reader_port(i));
		fds[i] = (struct pollfd){ ends[i].fd, POLLIN };
	}
	raise(SIGSTOP);

	for (int left = sockets * CHUNKS; left;) {
		if (!MUST(poll(fds, sockets, BACKSTOP * 1000)))
			give_up("%d datagrams never came", left);
		for (int i = 0; i < sockets; i++) {
			if (!fds[i].revents)
				continue;
			expect_one(ends[i], senders[i], next[i]++, CHUNK);
			left--;
		}
	}
}

/* Returns once all senders could have tried again, and none has got further. */
static void wait_held_back(int senders, long limit)
{
	long arrived, refusals;

	do {
		arrived = counter("rx_datagrams");
		refusals = counter("rx_refused_busy");
		WAIT_UNTIL(most_charged() > limit ||
			   counter("rx_refused_busy") > refusals + senders);
		if (most_charged() > limit)
			give_up("%ld KiB are charged, of %ld", most_charged() / KIB,
				limit / KIB);
	} while (counter("rx_datagrams") > arrived);
}

static void overload_stopped_reader(int sockets, long limit)
{
	struct end senders[MAX_SOCKETS];
	pid_t reader;
	int status;

	for (int i = 0; i < sockets; i++)
		senders[i] = far_end();
	reader = MUST(fork());
	if (!reader) {
		stop_then_read(senders, sockets);
		_exit(0);
	}
	MUST(waitpid(reader, &status, WUNTRACED));
	if (!WIFSTOPPED(status))
		give_up("the reader did not stop");

	for (int i = 0; i < sockets; i++)
		send_run(senders[i], reader_port(i), 0, CHUNKS, CHUNK);
	wait_held_back(sockets, limit);
	if (charged() < limit / 2)
		give_up("senders are held back at %ld KiB", charged() / KIB);
	pass_one(senders[0], near_end());

	MUST(kill(reader, SIGCONT));
	MUST(waitpid(reader, &status, 0));
	if (status)
		give_up("the reader ended with status %#x", status);
}

TEST_F(cgroup, stopped_reader)
{
	write_number(CGROUP "/memory.max", LIMIT);
	overload_stopped_reader(MAX_SOCKETS, LIMIT);
	EXPECT_LE(most_charged(), LIMIT);
	EXPECT_EQ(0, read_field(PARENT "/memory.events", "oom "));
}

TEST_F(cgroup, limit_of_ancestor)
{
	write_number(PARENT "/memory.max", LIMIT / 4);
	overload_stopped_reader(6, LIMIT / 4);
	EXPECT_LE(most_charged(), LIMIT / 4);
	EXPECT_EQ(0, read_field(PARENT "/memory.events", "oom "));
}

/* A RAM disk that was never written costs nothing but page cache to read. */
static void fill_page_cache(void)
{
	/* It stays open, because the last close would drop its cache. */
	int disk = MUST(open("/dev/ram0", O_RDONLY));
	static char data[CHUNK];

	while (!read_field(CGROUP "/memory.events", "max "))
		if (!MUST(read(disk, data, sizeof(data))))
			give_up("the RAM disk is too small");
}

TEST_F(cgroup, full_of_page_cache)
{
	static const int lengths[] = { 1, CHUNK, RDG_MAX_DATAGRAM };
	struct end far = far_end(), near;

	write_number(CGROUP "/memory.max", LIMIT);
	join_cgroup();
	near = near_end();
	fill_page_cache();
	ASSERT_GT(read_field(CGROUP "/memory.stat", "file "), LIMIT / 8 * 7);

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		send_run(far, near, 0, 2, lengths[i]);
		expect_run(near, far, 0, 2, lengths[i]);
	}
	EXPECT_EQ(0, read_field(PARENT "/memory.events", "oom "));
}

TEST_F(cgroup, page_cache_and_unread_sockets)
{
	struct end far = far_end(), near, unread[2];

	write_number(CGROUP "/memory.max", LIMIT);
	join_cgroup();
	near = near_end();
	for (int i = 0; i < ARRAY_SIZE(unread); i++) {
		unread[i] = near_end();
		send_run(far, unread[i], 0, CHUNKS, CHUNK);
		WAIT_UNTIL(socket_of(unread[i]).recv_datagrams == CHUNKS);
	}
	fill_page_cache();
	ASSERT_GT(charged(), LIMIT / 16 * 15);

	send_run(far, near, 0, 2 * CHUNKS, 1000);
	expect_run(near, far, 0, 2 * CHUNKS, 1000);
	for (int i = 0; i < ARRAY_SIZE(unread); i++)
		expect_run(unread[i], far, 0, CHUNKS, CHUNK);
	EXPECT_EQ(0, read_field(PARENT "/memory.events", "oom "));
}

TEST_F(cgroup, nearly_full_of_own_memory)
{
	struct end far = far_end(), near;

	write_number(CGROUP "/memory.max", LIMIT);
	join_cgroup();
	near = near_end();
	ASSERT_NE(MAP_FAILED,
		  mmap(NULL, LIMIT / 8 * 7, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
	ASSERT_GT(charged(), LIMIT / 8 * 7);

	send_run(far, near, 0, CHUNKS, CHUNK);
	expect_run(near, far, 0, CHUNKS, CHUNK);
	EXPECT_EQ(0, read_field(PARENT "/memory.events", "oom "));
}

/* Charges that CPUs hold back, and the allocators' own caches. */
#define NOISE	(768 * KIB)

/* Rounding up nearly doubles the cost of the second and the third. */
TEST_F(cgroup, pays_true_sizes)
{
	static const struct {
		int len;
		int count;
	} loads[] = { { 1, 60000 }, { 1000, 3000 }, { 2049, 1900 } };
	struct end far = far_end(), near;

	join_cgroup();
	near = near_end();
	pass_one(far, near);

	for (int i = 0; i < ARRAY_SIZE(loads); i++) {
		int len = loads[i].len, count = loads[i].count;
		long memory = kernel_memory(), before = charged(), paid, cost;

		/* In parts, lest the sender's copies count on a local link. */
		for (int part = 1; part <= 20; part++) {
			send_run(far, near, (part - 1) * count / 20, count / 20, len);
			WAIT_UNTIL(socket_of(near).recv_datagrams == part * count / 20);
		}
		paid = charged() - before;
		cost = settled_growth(memory, paid + NOISE);
		TH_LOG("%d of %d B: %ld KiB allocated, %ld charged", count, len,
		       cost / KIB, paid / KIB);
		ASSERT_LT(cost, paid + NOISE);
		EXPECT_LT(paid, count * 2 * (len + RDG_DATAGRAM_OVERHEAD) + NOISE);

		expect_run(near, far, 0, count, len);
		WAIT_UNTIL(charged() < before + NOISE);
	}
}
