// SPDX-License-Identifier: GPL-2.0
/* Blocking, timeouts, signals, poll and back-pressure. */
#include "cases/cases.h"

#define TIMEOUT_MS	200
/* Timeouts count in ticks, of which the first may be nearly over. */
#define TICK_MS		10

TEST(poll_level)
{
	struct end near = near_end(), far = far_end();
	struct blocked *poller = block_in_poll(near, POLLIN);

	send_one(far, near, 0, 10);
	EXPECT_EQ(POLLIN, result_of(poller));
	EXPECT_EQ(POLLIN | POLLOUT, poll_now(near, POLLIN | POLLOUT));
	EXPECT_EQ(10, try_receive(near, MSG_PEEK));
	EXPECT_EQ(POLLIN, poll_now(near, POLLIN));
	expect_one(near, far, 0, 10);
	EXPECT_EQ(POLLOUT, poll_now(near, POLLIN | POLLOUT));
}

TEST(epoll_edge)
{
	struct end near = near_end(), far = far_end();
	int epoll = watch_edges(near, EPOLLIN);

	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(0, next_edge(epoll, 0));
		send_one(far, near, i, 10);
		ASSERT_EQ(EPOLLIN, next_edge(epoll, BACKSTOP));
	}
	expect_run(near, far, 0, 3, 10);
}

TEST(epoll_edge_out)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int epoll = watch_edges(near, EPOLLOUT);

	EXPECT_EQ(EPOLLOUT, next_edge(epoll, 0));
	for (int round = 0; round < 2; round++) {
		int count = stall(near, far, 3000);

		EXPECT_EQ(0, next_edge(epoll, 0));
		expect_run(far, near, 0, count, 3000);
		ASSERT_EQ(EPOLLOUT, next_edge(epoll, BACKSTOP));
		wait_resolved(near);
	}
}

TEST(recv_timeout)
{
	struct end near = near_end();
	long start = now_ms();

	set_timeout(near.fd, SO_RCVTIMEO, TIMEOUT_MS);
	EXPECT_EQ(-EAGAIN, try_receive(near, 0));
	EXPECT_GE(now_ms() - start, TIMEOUT_MS - TICK_MS);
}

static bool send_times_out(struct end from, struct end to, int len)
{
	long start = now_ms();

	set_timeout(from.fd, SO_SNDTIMEO, TIMEOUT_MS);
	return try_send(from, to, -1, len, 0) == -EAGAIN &&
	       now_ms() - start >= TIMEOUT_MS - TICK_MS;
}

TEST(send_timeout)
{
	struct end near = small_near_end();

	fill(near, silent_host(0), 3000);
	EXPECT_TRUE(send_times_out(near, silent_host(0), 3000));
}

TEST(send_timeout_stalled)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);

	EXPECT_TRUE(send_times_out(near, far, 3000));
	expect_run(far, near, 0, count, 3000);
	wait_resolved(near);
	pass_one(near, far);
}

TEST(slow_reader)
{
	struct end near = small_near_end(), slow = small_far_end(SMALL_BUFFER);
	struct end other = far_end();
	int count = stall(near, slow, 1000);
	struct blocked *sender;

	/* The two buffers, and one datagram of overshoot. */
	EXPECT_LE(count, 2 * SMALL_BUFFER / (1000 + RDG_DATAGRAM_OVERHEAD) + 1);
	sender = block_in_send(near, slow, count, 1000);

	pass_one(near_end(), other);
	send_run(near, other, 0, 50, 1000);
	expect_run(other, near, 0, 50, 1000);

	expect_run(slow, near, 0, count + 1, 1000);
	EXPECT_EQ(1000, result_of(sender));
}

TEST(pollin_honest)
{
	struct end idle = near_end(), near = small_near_end();
	struct end far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);

	EXPECT_EQ(0, poll_now(near, POLLIN));
	expect_run(far, near, 0, count, 3000);
	wait_resolved(near);
	EXPECT_EQ(0, poll_now(near, POLLIN));
	EXPECT_EQ(0, poll_now(idle, POLLIN));
	EXPECT_EQ(0, poll_now(near_end(), POLLIN));
}

TEST(pollout_honest)
{
	struct end near = small_near_end(), silent = silent_host(0);

	EXPECT_EQ(POLLOUT, poll_now(near, POLLOUT));
	EXPECT_EQ(6, fill(near, silent, 3000));
	EXPECT_EQ(0, poll_now(near, POLLOUT));
	ASSERT_EQ(0, try_cancel(near, &silent));
	EXPECT_EQ(POLLOUT, poll_now(near, POLLOUT));
}

TEST(pollout_after_another_send)
{
	struct end near = small_near_end(), far = far_end();

	fill(near, silent_host(0), 3000);
	EXPECT_EQ(0, poll_now(near, POLLOUT));
	pass_one(near, far);
	EXPECT_EQ(POLLOUT, poll_now(near, POLLOUT));
	EXPECT_EQ(0, fill(near, silent_host(0), 3000));
	EXPECT_EQ(0, poll_now(near, POLLOUT));
}

/* Room for a destination that was not refused would make a poller spin. */
TEST(pollout_ignores_other_destinations)
{
	struct end near = small_near_end(), far = small_far_end(4 * KIB);

	send_run(near, far, 0, 2, 3000);
	WAIT_UNTIL(unresolved_bytes(near) == 3000);
	/* These overshoot by more than the far end will free. */
	send_one(near, silent_host(0), 0, 10000);
	EXPECT_EQ(1, fill(near, silent_host(0), 10000));
	expect_run(far, near, 0, 2, 3000);
	WAIT_UNTIL(unresolved_bytes(near) == 20000);
	EXPECT_EQ(0, poll_now(near, POLLOUT));
}

TEST(pollout_for_any_refused_destination)
{
	struct end near = small_near_end(), far = small_far_end(4 * KIB);
	struct blocked *poller;
	int count;

	/* The destination that gets room is not the one refused last. */
	fill(near, silent_host(0), 3000);
	count = stall(near, far, 3000);
	EXPECT_EQ(0, fill(near, silent_host(0), 3000));
	poller = block_in_poll(near, POLLOUT);
	expect_run(far, near, 0, count, 3000);
	EXPECT_EQ(POLLOUT, result_of(poller));
}

TEST(pollout_survives_a_later_refusal)
{
	struct end near = small_near_end(), relieved = silent_host(1);

	fill(near, silent_host(0), 3000);
	fill(near, relieved, 3000);
	ASSERT_EQ(0, try_cancel(near, &relieved));
	EXPECT_EQ(0, fill(near, silent_host(0), 3000));
	EXPECT_EQ(POLLOUT, poll_now(near, POLLOUT));
	/* Once the room has been seen, a refusal counts again. */
	EXPECT_EQ(0, fill(near, silent_host(0), 3000));
	EXPECT_EQ(0, poll_now(near, POLLOUT));
}

TEST(room_from_another_destination)
{
	struct end near = small_near_end(), hog = silent_host(1);
	struct end silent = silent_host(0);
	struct blocked *sender;

	send_one(near, hog, 0, 15000);
	sender = block_in_send(near, silent, fill(near, silent, 3000), 3000);
	ASSERT_EQ(0, try_cancel(near, &hog));
	EXPECT_EQ(3000, result_of(sender));
}

/* Neither the refused destination's progress nor the other's is enough alone. */
TEST(room_in_two_steps)
{
	struct end near = small_near_end(), far = small_far_end(4 * KIB);
	struct end hog = silent_host(0);

	send_one(near, hog, 0, 4000);
	send_run(near, far, 0, 5, 3000);
	WAIT_UNTIL(unresolved_bytes(near) == 16000);
	send_one(near, far, 5, 10000);
	EXPECT_EQ(0, fill(near, far, 3000));

	expect_run(far, near, 0, 2, 3000);
	WAIT_UNTIL(unresolved_bytes(near) == 20000);
	EXPECT_EQ(0, poll_now(near, POLLOUT));
	ASSERT_EQ(0, try_cancel(near, &hog));
	EXPECT_EQ(POLLOUT, poll_now(near, POLLOUT));
}

TEST(dead_peers_leave_room)
{
	struct end near = small_near_end(), far = far_end();

	for (int i = 0; i < 8; i++)
		ASSERT_GT(fill(near, silent_host(i), 3000), 0);
	send_run(near, far, 0, 20, 3000);
	expect_run(far, near, 0, 20, 3000);
}

TEST(send_buffer_has_a_hard_total)
{
	struct end near = small_near_end();
	int total = 2 * get_option(near, SOL_SOCKET, SO_SNDBUF);
	int port = 4000;

	while (port < 4100 && fill(near, with_port(silent_host(0), port), 3000))
		port++;
	EXPECT_LE(unresolved_bytes(near), total + 3000);
	EXPECT_EQ(0, poll_now(near, POLLOUT));
}

TEST(dontwait)
{
	struct end near = small_near_end();

	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_DONTWAIT));
	EXPECT_GT(fill(near, silent_host(0), 3000), 0);

	/* Without timeouts, only the flag can end these calls. */
	set_timeout(near.fd, SO_RCVTIMEO, 0);
	set_timeout(near.fd, SO_SNDTIMEO, 0);
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_DONTWAIT));
	EXPECT_EQ(0, fill(near, silent_host(0), 3000));
	ASSERT_EQ(0, fcntl(near.fd, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EAGAIN, try_receive(near, 0));
	EXPECT_EQ(-EAGAIN, try_send(near, silent_host(0), 0, 3000, 0));
}

static atomic_int signals;

static void count_signal(int number)
{
	signals++;
}

static struct blocked *interrupt(struct blocked *blocked, int flags)
{
	struct sigaction how = { .sa_handler = count_signal, .sa_flags = flags };
	int before = signals;

	MUST(sigaction(SIGUSR1, &how, NULL));
	pthread_kill(blocked->thread, SIGUSR1);
	WAIT_UNTIL(signals > before);
	return blocked;
}

TEST(interrupted)
{
	struct end near = small_near_end(), silent = silent_host(0);
	int count = fill(near, silent, 3000);
	struct blocked *call;

	call = block_in_receive(near);
	EXPECT_EQ(-EINTR, result_of(interrupt(call, 0)));
	call = block_in_send(near, silent, count, 3000);
	EXPECT_EQ(-EINTR, result_of(interrupt(call, 0)));
	EXPECT_EQ(count * 3000, unresolved_bytes(near));
}

TEST(restarted)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);
	struct blocked *receiver, *sender;

	/* Calls with a timeout are never restarted. */
	set_timeout(near.fd, SO_RCVTIMEO, 0);
	set_timeout(near.fd, SO_SNDTIMEO, 0);
	receiver = interrupt(block_in_receive(near), SA_RESTART);
	sender = interrupt(block_in_send(near, far, count, 3000), SA_RESTART);
	send_one(far, near, 0, 10);
	expect_run(far, near, 0, count + 1, 3000);
	EXPECT_EQ(10, result_of(receiver));
	EXPECT_EQ(3000, result_of(sender));
	pass_one(near, far);
}

TEST(larger_send_buffer_wakes)
{
	struct end near = small_near_end(), silent = silent_host(0);
	struct blocked *sender;

	sender = block_in_send(near, silent, fill(near, silent, 3000), 3000);
	set_option(near, SOL_SOCKET, SO_SNDBUF, 4 * SMALL_BUFFER);
	EXPECT_EQ(3000, result_of(sender));
}

TEST(zero_length_bounded)
{
	EXPECT_EQ(SMALL_BUFFER / RDG_DATAGRAM_OVERHEAD,
		  fill(small_near_end(), silent_host(0), 0));
}

TEST(zero_length_bounded_at_receiver)
{
	struct end near = near_end(), far = far_end();
	long refusals = counter("rx_refused_full");

	set_option(near, SOL_SOCKET, SO_RCVBUF, 4 * KIB);
	send_run(far, near, 0, 200, 0);
	WAIT_UNTIL(counter("rx_refused_full") > refusals);
	EXPECT_EQ(4 * KIB / RDG_DATAGRAM_OVERHEAD,
		  socket_of(near).recv_datagrams);
	expect_run(near, far, 0, 200, 0);
	pass_one(far, near);
}
