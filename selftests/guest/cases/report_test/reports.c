// SPDX-License-Identifier: GPL-2.0
/* The error queue: what it holds, how it merges, and whose calls fail. */
#include "cases/cases.h"

static void send_refused(struct end from, struct end to, int count)
{
	send_run(from, to, 0, count, 10);
	wait_resolved(from);
}

TEST(no_such_port)
{
	struct end near = near_end(), far = far_end();
	struct blocked *poller = block_in_poll(near, POLLIN);

	pass_one(near, far);
	EXPECT_TRUE(no_report(near));
	send_one(near, unbound_far_port(), 0, 100 * KIB);
	EXPECT_EQ(POLLERR, result_of(poller));
	expect_report(near, unbound_far_port(), refusal(1, 1));
	EXPECT_TRUE(no_report(near));
}

TEST(no_such_port_ipv6)
{
	struct end near = end_at(NEAR6), nobody = place(FAR6, 9);

	send_one(near, nobody, 0, 0);
	expect_report(near, nobody, refusal(0, 0));
}

TEST(refused_never_arrives)
{
	struct end near = near_end(), nobody = place(FAR, 4000);

	send_run(near, nobody, 0, 20, 1000);
	expect_reports(near, nobody, refusal(0, 19));
	pass_one(near, far_end_at(FAR, 4000));
}

TEST(reader_closes_midway)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);
	int arrived = count - unresolved_bytes(near) / 3000;

	close_end(far);
	expect_reports(near, far, refusal(arrived, count - 1));
}

TEST(repeats_merge)
{
	struct end near = near_end(), nobody = unbound_far_port();

	send_refused(near, nobody, 50);
	send_refused(near, nobody, 50);
	EXPECT_EQ(1, socket_of(near).reports);
	expect_report(near, nobody, refusal(0, 99));

	send_refused(near, nobody, 2);
	expect_report(near, nobody, refusal(100, 101));
}

TEST(one_wake_up_for_each_report)
{
	struct end near = near_end(), nobody = unbound_far_port();
	int epoll = watch_edges(near, 0);

	for (int first = 0; first < 6; first += 3) {
		send_refused(near, nobody, 1);
		EXPECT_EQ(EPOLLERR, next_edge(epoll, BACKSTOP));
		send_refused(near, nobody, 2);
		EXPECT_EQ(0, next_edge(epoll, 0));
		expect_report(near, nobody, refusal(first, first + 2));
	}
}

TEST(ranges_skip_other_destinations)
{
	struct end near = near_end(), far = far_end();
	struct end nobody[] = { place(FAR, 9), place(FAR, 10) };

	for (int i = 0; i < 5; i++) {
		send_refused(near, nobody[0], 1);
		send_refused(near, nobody[1], 1);
		pass_one(near, far);
	}
	for (int i = 0; i < 2; i++) {
		struct rdg_report every_third = refusal(i, 12 + i);

		every_third.count = 5;
		expect_report(near, nobody[i], every_third);
	}
	EXPECT_TRUE(no_report(near));
}

TEST(ranges_never_span_a_delivery)
{
	struct end near = near_end(), port = place(FAR, 4001), far;

	send_refused(near, port, 2);
	far = far_end_at(FAR, 4001);
	pass_one(near, far);
	close_end(far);
	send_refused(near, port, 2);
	expect_report(near, port, refusal(0, 1));
	expect_report(near, port, refusal(3, 4));
}

TEST_F(tuned, overflow)
{
	struct rdg_report overflow = {
		.kind = RDG_REPORT_OVERFLOW, .first = 4, .last = 9, .count = 6,
	};
	long lost = counter("reports_lost");
	struct end near = near_end();

	set_setting(SYSCTL("max_reports"), 4);
	for (int i = 0; i < 10; i++)
		send_refused(near, place(FAR, 10 + i), 1);
	EXPECT_EQ(lost + 6, counter("reports_lost"));

	for (int i = 0; i < 4; i++)
		expect_report(near, place(FAR, 10 + i), refusal(i, i));
	expect_report(near, (struct end){}, overflow);
	EXPECT_TRUE(no_report(near));

	send_one(near, unbound_far_port(), 0, 10);
	expect_report(near, unbound_far_port(), refusal(10, 10));
}

TEST(turned_off_but_counted)
{
	long before = counter("tx_failed_refused");
	struct end near = near_end();

	set_option(near, SOL_RDG, RDG_RECVERR, 0);
	ASSERT_EQ(0, try_connect(near, unbound_far_port()));
	send_refused(near, unbound_far_port(), 3);
	EXPECT_TRUE(no_report(near));
	EXPECT_EQ(0, get_option(near, SOL_SOCKET, SO_ERROR));
	EXPECT_EQ(before + 3, counter("tx_failed_refused"));
}

TEST(confirmations)
{
	struct rdg_report delivered = { .kind = RDG_REPORT_DELIVERED };
	struct end near = near_end(), far = small_far_end(4 * KIB);

	pass_one(near, far);
	set_option(near, SOL_RDG, RDG_CONFIRM, 1);
	send_run(near, far, 1, 5, 3000);
	set_option(near, SOL_RDG, RDG_CONFIRM, 0);
	send_one(near, far, 6, 3000);

	/* The far end has room for one, and only that is confirmed. */
	WAIT_UNTIL(unresolved_bytes(near) == 5 * 3000);
	delivered.first = 1;
	delivered.last = 1;
	expect_reports(near, far, delivered);
	EXPECT_TRUE(no_report(near));

	expect_run(far, near, 1, 6, 3000);
	wait_resolved(near);
	delivered.first = 2;
	delivered.last = 5;
	delivered.count = 4;
	expect_report(near, far, delivered);
	EXPECT_TRUE(no_report(near));
}

/* A socket that is connected to a port which has just refused a datagram. */
static struct end refused_end(void)
{
	struct end near = near_end();

	MUST(try_connect(near, unbound_far_port()));
	send_refused(near, unbound_far_port(), 1);
	return near;
}

TEST(connected_error_once)
{
	struct end near = refused_end();

	EXPECT_EQ(ECONNREFUSED, get_option(near, SOL_SOCKET, SO_ERROR));
	EXPECT_EQ(0, get_option(near, SOL_SOCKET, SO_ERROR));
	expect_report(near, unbound_far_port(), refusal(0, 0));

	near = refused_end();
	EXPECT_EQ(-ECONNREFUSED, try_receive(near, MSG_DONTWAIT));
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_DONTWAIT));

	near = refused_end();
	EXPECT_EQ(-ECONNREFUSED, outcome(send(near.fd, "x", 1, 0)));
	EXPECT_EQ(1, send(near.fd, "x", 1, 0));
}

TEST(connected_error_goes_with_reports)
{
	struct end near = refused_end();

	expect_report(near, unbound_far_port(), refusal(0, 0));
	EXPECT_TRUE(no_report(near));
	EXPECT_EQ(0, get_option(near, SOL_SOCKET, SO_ERROR));
}

TEST(connected_error_wakes_receiver)
{
	struct end near = near_end();
	struct blocked *receiver;

	ASSERT_EQ(0, try_connect(near, unbound_far_port()));
	receiver = block_in_receive(near);
	send_one(near, unbound_far_port(), 0, 10);
	EXPECT_EQ(-ECONNREFUSED, result_of(receiver));
}

TEST(failure_spares_other_peers)
{
	struct end far = far_end(), near = refused_end();

	pass_one(near, far);
	EXPECT_EQ(ECONNREFUSED, get_option(near, SOL_SOCKET, SO_ERROR));

	/* Nor does it follow the socket to its next peer. */
	near = refused_end();
	ASSERT_EQ(0, try_connect(near, far));
	pass_one(near, far);
	pass_one(far, near);

	send_refused(near, unbound_far_port(), 1);
	EXPECT_EQ(0, get_option(near, SOL_SOCKET, SO_ERROR));
	pass_one(near, far);
	pass_one(far, near);
}

TEST(unconnected_calls_never_fail)
{
	struct end near = near_end(), far = far_end();

	send_refused(near, unbound_far_port(), 1);
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_DONTWAIT));
	EXPECT_EQ(0, get_option(near, SOL_SOCKET, SO_ERROR));
	pass_one(near, far);
	pass_one(far, near);
	EXPECT_EQ(10, try_send(near, unbound_far_port(), 0, 10, 0));
	EXPECT_EQ(POLLERR, poll_now(near, 0));
}
