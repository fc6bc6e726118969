// SPDX-License-Identifier: GPL-2.0
/* Ending things: close, shutdown and cancel. */
#include "cases/cases.h"

#define BACKLOG		1500
#define BACKLOG_LEN	100

/* Queue far more than the far end can take before it reads. */
static struct end send_backlog(struct end near)
{
	struct end far = small_far_end(2 * SMALL_BUFFER);

	send_run(near, far, 0, BACKLOG, BACKLOG_LEN);
	if (unresolved_bytes(near) < BACKLOG * BACKLOG_LEN / 2)
		give_up("the backlog is not queued");
	return far;
}

TEST(close_after_send)
{
	struct end near = near_end(), far = send_backlog(near);

	set_linger(near, false, 0);
	close_end(near);
	/* The port is free though its datagrams go on. */
	near = bound_end(family(), near);
	expect_run(far, near, 0, BACKLOG, BACKLOG_LEN);
	pass_one(near, far);
}

TEST(close_lingers)
{
	struct end near = near_end(), far = send_backlog(near);
	struct blocked *closer;

	set_linger(near, true, BACKSTOP);
	closer = block_in_close(near);
	expect_run(far, near, 0, BACKLOG, BACKLOG_LEN);
	EXPECT_EQ(0, result_of(closer));
}

TEST(linger_runs_out)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);
	long start = now_ms();

	set_linger(near, true, 1);
	close_end(near);
	EXPECT_GE(now_ms() - start, 900);
	expect_run(far, near, 0, count, 3000);
}

TEST(linger_zero_discards)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);
	int arrived = count - unresolved_bytes(near) / 3000;

	set_linger(near, true, 0);
	close_end(near);
	expect_run(far, near, 0, arrived, 3000);
	pass_one(near_end(), far);
}

TEST(closing_reader_frees_sender)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	struct blocked *sender;

	sender = block_in_send(near, far, stall(near, far, 3000), 3000);
	close_end(far);
	EXPECT_EQ(3000, result_of(sender));
	wait_resolved(near);
	pass_one(near, far_end_at(FAR, port_of(far)));
}

TEST(cancel)
{
	struct end near = near_end(), target = silent_host(0);

	send_run(near, target, 0, 3, 1000);
	send_one(near, with_port(target, 4001), 0, 100);
	send_one(near, silent_host(1), 0, 10);
	ASSERT_EQ(0, try_cancel(near, &target));
	EXPECT_EQ(110, unresolved_bytes(near));
	EXPECT_EQ(0, try_cancel(near, &target));
	EXPECT_TRUE(no_report(near));
	pass_one(near, far_end());
}

TEST(cancel_all)
{
	struct end near = near_end(), other = near_end();

	send_run(near, silent_host(0), 0, 3, 1000);
	send_run(near, silent_host(1), 0, 3, 100 * KIB);
	send_one(other, silent_host(0), 0, 10);
	ASSERT_EQ(0, try_cancel(near, NULL));
	EXPECT_EQ(0, unresolved_bytes(near));
	EXPECT_EQ(10, unresolved_bytes(other));
	pass_one(near, far_end());
}

TEST(cancel_stalled)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);
	int arrived = count - unresolved_bytes(near) / 3000;
	struct blocked *sender = block_in_send(near, far, count, 3000);

	ASSERT_EQ(0, try_cancel(near, &far));
	EXPECT_EQ(3000, result_of(sender));
	expect_run(far, near, 0, arrived, 3000);
	expect_one(far, near, count, 3000);
}

/* What was on its way may arrive, but only whole. */
TEST(cancel_in_flight)
{
	struct end near = near_end(), far = far_end(), next = far_end();

	pass_one(near, far);
	send_run(near, far, 0, 2, MIB / 2);
	ASSERT_EQ(0, try_cancel(near, &far));
	send_one(near, next, 2, 100 * KIB);
	expect_one(next, near, 2, 100 * KIB);
	wait_resolved(near);
}

TEST(shutdown_write)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);
	struct blocked *sender = block_in_send(near, far, count, 3000);

	/* A SIGPIPE would end the case. */
	signal(SIGPIPE, SIG_DFL);
	ASSERT_EQ(0, shutdown(near.fd, SHUT_WR));
	EXPECT_EQ(-EPIPE, result_of(sender));
	EXPECT_EQ(-EPIPE, try_send(near, far, 0, 1, 0));
	expect_run(far, near, 0, count, 3000);
	pass_one(far, near);
}

TEST(shutdown_read)
{
	struct end near = near_end(), sender = near_end(), far = far_end();
	union address source;
	socklen_t len = sizeof(source);

	send_run(far, near, 0, 2, 10);
	WAIT_UNTIL(socket_of(near).recv_datagrams == 2);
	ASSERT_EQ(0, shutdown(near.fd, SHUT_RD));

	set_option(sender, SOL_RDG, RDG_RECVERR, 1);
	send_one(sender, near, 0, 10);
	expect_report(sender, near, refusal(0, 0));

	expect_run(near, far, 0, 2, 10);
	EXPECT_EQ(0, recvfrom(near.fd, NULL, 0, 0, &source.any, &len));
	EXPECT_EQ(0, len);
	EXPECT_EQ(POLLIN | POLLRDHUP, poll_now(near, POLLIN | POLLRDHUP));
	pass_one(near, far);
}

TEST(shutdown_wakes)
{
	struct end near = near_end();
	struct blocked *receiver = block_in_receive(near);
	struct blocked *poller = block_in_poll(near, POLLRDHUP);

	ASSERT_EQ(0, shutdown(near.fd, SHUT_RDWR));
	EXPECT_EQ(0, result_of(receiver));
	EXPECT_EQ(POLLRDHUP | POLLHUP, result_of(poller));
}
