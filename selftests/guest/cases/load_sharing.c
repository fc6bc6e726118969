// SPDX-License-Identifier: GPL-2.0
/* What one host, link or user has taken must not be missed by the others. */
#include "cases/cases.h"

#define DEAD_PORTS	12
#define DEAD_LINKS	48
#define LONG		(64 * KIB)
#define FIRST_PAYER	3000
#define FIRST_KEEPER	3100

static struct end dead_port(int index)
{
	return with_port(silent_host(0), 5000 + index);
}

/* Offer 1 MiB to each port of a dead host. Returns how many were taken. */
static int fill_dead_host(struct end from)
{
	int taken = 0;

	for (int i = 0; i < DEAD_PORTS; i++) {
		long sent = try_send(from, dead_port(i), i, MIB, MSG_DONTWAIT);

		if (sent == MIB && taken == i)
			taken++;
		else if (sent != -EAGAIN)
			give_up("sending to port %d gave %ld", i, sent);
	}
	return taken;
}

TEST(dead_host_leaves_room)
{
	struct end near = near_end(), far = small_far_end(4 * KIB);
	int taken = fill_dead_host(near), count;

	ASSERT_GE(taken, 2);
	ASSERT_LT(taken, DEAD_PORTS);
	ASSERT_EQ(1000, try_send(near, far, 0, 1000, MSG_DONTWAIT));
	expect_one(far, near, 0, 1000);

	/* Hardly any of these are resolved before the far end reads. */
	count = stall(near, far, 1000);
	EXPECT_GE(count, 100);
	expect_run(far, near, 0, count, 1000);
	EXPECT_GE(unresolved_bytes(near), taken * MIB);
}

TEST(full_host_wakes_writer)
{
	struct end near = near_end();
	int taken = fill_dead_host(near);
	struct blocked *writer;

	/* The option reads as twice what was set, which is one host's share. */
	ASSERT_LE((taken - 1) * MIB, get_option(near, SOL_SOCKET, SO_SNDBUF));
	ASSERT_GE(taken, 2);
	writer = block_in_poll(near, POLLOUT);

	/* The refused ports have nothing queued, so only others can make room. */
	for (int i = 0; i < 2; i++) {
		struct end port = dead_port(i);

		ASSERT_EQ(0, try_cancel(near, &port));
	}
	EXPECT_EQ(POLLOUT, result_of(writer));
	EXPECT_EQ(MIB, try_send(near, dead_port(taken), 0, MIB, MSG_DONTWAIT));
}

/* Stream until @enough frames are in flight, and return the most that were. */
static int most_in_flight(struct end near, struct end far, int enough)
{
	int most = 0;

	for (int round = 0; round < 10 && most < enough; round++) {
		int frames;

		send_run(near, far, 0, 8, LONG);
		frames = connection_of(near, far, 0).sends_in_flight;
		if (frames > most)
			most = frames;
		expect_run(far, near, 0, 8, LONG);
		wait_resolved(near);
	}
	return most;
}

TEST(dead_links)
{
	int depth = read_number(SYSCTL("send_depth"));
	struct end near = near_end(), far = far_end(), dead, ends[DEAD_LINKS];

	ask_host("add_alias");
	dead = far_end_at(from_environment("ALIAS"), 0);
	ask_host("delay 50");
	for (int lane = 0; lane < DEAD_LINKS; lane++) {
		ends[lane] = end_in_lane(lane);
		send_one(ends[lane], dead, 0, 1);
	}
	for (int lane = 0; lane < DEAD_LINKS; lane++)
		wait_resolved(ends[lane]);
	pass_one(near, far);
	ASSERT_EQ(depth, most_in_flight(near, far, depth));

	ask_host("cut_alias");
	for (int lane = 0; lane < DEAD_LINKS; lane++)
		send_one(ends[lane], dead, 1, LONG);
	WAIT_UNTIL(connection_of(near, dead, DEAD_LINKS - 1).oldest_ms > 1000);
	EXPECT_EQ(depth, most_in_flight(near, far, depth));

	for (int lane = 0; lane < DEAD_LINKS; lane++) {
		struct rdg_info_connection conn = connection_of(near, dead, lane);

		ASSERT_EQ(RDG_STATE_UP, conn.state);
		ASSERT_GT(conn.sends_in_flight, 0);
	}
}

/* Ways to keep a connection active, and their lanes. Far ends send in lane 0. */
enum { RECEIVING, SENDING, WATCHING, STUCK, WAYS };

static struct end end_of_user(uid_t uid, int lane)
{
	struct end end;

	become(uid);
	end = end_in_lane(lane);
	become(0);
	return end;
}

/* With a cap of one, whether @end's user pays for no connection. */
static bool can_connect(struct end end, int host)
{
	long sent = try_send(end, silent_host(host), 0, 1, 0);

	return sent != -EDQUOT && MUST(sent);
}

/* Returns a bit for each payer that is still charged. */
static int still_charged(struct end *payers)
{
	int ways = 0;

	for (int way = 0; way < WAYS; way++)
		ways |= !can_connect(payers[way], 0) << way;
	return ways;
}

TEST(charge_follows_use)
{
	struct end far = far_end(), unread = small_far_end(4 * KIB);
	struct end payers[WAYS], keepers[WAYS];
	long start;
	int ways;

	for (int way = 0; way < WAYS; way++) {
		payers[way] = end_of_user(FIRST_PAYER + way, way);
		keepers[way] = end_of_user(FIRST_KEEPER + way, way);
		pass_one(payers[way], far);
		ASSERT_FALSE(can_connect(payers[way], 0));
	}

	set_option(keepers[WATCHING], SOL_RDG, RDG_PEER_EVENTS, 1);
	pass_one(keepers[WATCHING], far);
	stall(keepers[STUCK], unread, LONG);
	start = now_ms();
	do {
		pass_one(far, keepers[RECEIVING]);
		pass_one(keepers[SENDING], far);
		ways = still_charged(payers);
	} while (ways && now_ms() - start < BACKSTOP * 1000);
	ASSERT_EQ(0, ways);

	/* No connection went idle, and somebody pays for each. */
	EXPECT_EQ(0, counter("links_idled"));
	for (int way = 0; way < WAYS; way++) {
		EXPECT_FALSE(can_connect(keepers[way], 1))
			TH_LOG("The keeper in lane %d is not charged", way);
	}
}

static void use_and_leave(int lane, struct end far)
{
	struct end near = end_in_lane(lane);

	pass_one(near, far);
	WAIT_UNTIL(connection_of(near, far, lane).state == RDG_STATE_IDLE);
}

TEST(eviction_follows_use)
{
	struct end near = near_end(), far = far_end();
	struct snapshot snapshot;

	write_number(SYSCTL("max_connections"), 3);
	write_number(SYSCTL("idle_timeout_ms"), 100);
	for (int lane = 0; lane < 3; lane++)
		use_and_leave(lane, far);
	use_and_leave(0, far);
	pass_one(end_in_lane(3), far);

	snapshot = take_snapshot(RDG_INFO_CONNECTIONS);
	for (int lane = 0; lane < 4; lane++) {
		EXPECT_EQ(lane != 1, !!find_connection(snapshot, near, far, lane))
			TH_LOG("In lane %d", lane);
	}
}

TEST_HARNESS_MAIN
