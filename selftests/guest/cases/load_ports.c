// SPDX-License-Identifier: GPL-2.0
/* Very many ports and sockets, under the stopwatch. */
#include "cases/cases.h"
#include "common/load.h"
#include "common/stopwatch.h"

#define FIRST_PORT	1024
#define FEW_PORTS	2000
#define MANY_PORTS	20000
#define MOST_PORTS	60000
#define WATCHERS	10000

static bool offer_byte(struct end from, struct end host, int index)
{
	long sent = try_send(from, with_port(host, FIRST_PORT + index), 0, 1,
			     MSG_DONTWAIT);

	return sent != -EAGAIN && MUST(sent);
}

/*
 * Offer each port a byte twice, with a buffer that just holds the first round.
 * Returns how many were taken.
 */
static int offer_twice(struct end from, struct end host, int ports)
{
	/* No socket holds more than four times what it asks for. */
	int buffer = ports * BYTE_COST / 4, second = 0;

	set_option(from, SOL_SOCKET, SO_SNDBUFFORCE, buffer);
	for (int i = 0; i < ports; i++) {
		while (!offer_byte(from, host, i)) {
			buffer += ports * BYTE_COST / 400;
			set_option(from, SOL_SOCKET, SO_SNDBUFFORCE, buffer);
		}
	}
	for (int i = 0; i < ports; i++)
		second += offer_byte(from, host, i);
	if (second > ports / 100)
		give_up("%d of %d ports took a second byte", second, ports);
	return ports + second;
}

static void expire_ports(int ports)
{
	long before = counter("tx_failed_deadline");
	struct end near = near_end();
	int accepted;

	/* Long enough for both rounds. */
	set_option(near, SOL_RDG, RDG_DEADLINE, ports / 5);
	accepted = offer_twice(near, silent_host(0), ports);
	wait_resolved(near);
	close_end(near);
	if (counter("tx_failed_deadline") != before + accepted)
		give_up("not all datagrams expired");
}

/* Both phases have the same number of datagrams. */
TEST(expiry)
{
	start_stopwatch();
	for (int i = 0; i < MANY_PORTS / FEW_PORTS; i++)
		expire_ports(FEW_PORTS);
	stop_stopwatch("expiry_10x2000");

	start_stopwatch();
	expire_ports(MANY_PORTS);
	stop_stopwatch("expiry_20000");
}

TEST(healed_cut)
{
	struct end near = near_end();
	int accepted;

	ask_host("cut");
	accepted = offer_twice(near, place(FAR, 0), MOST_PORTS);
	ASSERT_EQ(0, counter("links_up"));

	start_stopwatch();
	ask_host("heal");
	wait_resolved(near);
	stop_stopwatch("healed_cut");
	EXPECT_EQ(accepted, counter("tx_failed_refused"));
}

/* Give each of @count new local sockets more than it has room for. */
static void stall_ports(struct end from, int *fds, int count)
{
	long before = counter("rx_refused_full");

	for (int i = 0; i < count; i++) {
		struct end to = with_port(from, FIRST_PORT + i);

		to.fd = MUST(socket(family(), SOCK_SEQPACKET, 0));
		MUST(try_bind(to.fd, to));
		set_option(to, SOL_SOCKET, SO_RCVBUF, 0);
		send_one(from, to, 0, get_option(to, SOL_SOCKET, SO_RCVBUF) / 2);
		send_one(from, to, 1, 1);
		fds[i] = to.fd;
	}
	WAIT_UNTIL(counter("rx_refused_full") >= before + count);
}

/* Close a few of those, each once the one before has had its effect. */
static void time_closes(struct end from, int *fds, const char *name)
{
	start_stopwatch();
	for (int i = 0; i < FEW_PORTS; i++) {
		close(fds[i]);
		if (next_report(from).body.error != ECONNREFUSED)
			give_up("a closed port did not refuse");
	}
	stop_stopwatch(name);
}

TEST(stalled_ports)
{
	struct end near = bound_end(family(), place(NEAR, FIRST_PORT - 1));
	struct rdg_reset_request reset = { .size = sizeof(reset) };
	struct in6_addr peer = mapped(near);
	static int fds[MOST_PORTS];
	struct snapshot snapshot;

	allow_files(MOST_PORTS + 100);
	set_option(near, SOL_SOCKET, SO_SNDBUFFORCE, HUGE_BUFFER);
	stall_ports(near, fds, FEW_PORTS);
	time_closes(near, fds, "closes_of_2000");
	stall_ports(near, fds, MOST_PORTS);

	start_stopwatch();
	snapshot = take_snapshot(RDG_INFO_ALL);
	stop_stopwatch("info");
	EXPECT_EQ(MOST_PORTS, count_records(snapshot, RDG_INFO_TYPE_STALL));
	time_closes(near, fds, "closes_of_60000");

	start_stopwatch();
	ASSERT_EQ(0, try_cancel(near, NULL));
	memcpy(reset.peer, &peer, sizeof(peer));
	ASSERT_EQ(1, ioctl(near.fd, RDG_IOC_RESET, &reset));
	WAIT_UNTIL(counter("links_dropped"));
	stop_stopwatch("cancel_and_reset");
}

static void send_in_turn(struct end *ends)
{
	struct end dead = silent_host(0);

	for (int i = 0; i < WATCHERS; i++)
		send_one(ends[i], dead, 0, 1);
}

/* The first round makes whatever a socket needs only once. */
static void time_sends(struct end *ends, const char *name)
{
	send_in_turn(ends);
	start_stopwatch();
	send_in_turn(ends);
	stop_stopwatch(name);
}

TEST(watchers)
{
	static struct end ends[WATCHERS];

	allow_files(WATCHERS + 100);
	write_number(SYSCTL("unreachable_ms"), 3600000);
	for (int i = 0; i < WATCHERS; i++)
		ends[i] = near_end();
	time_sends(ends, "plain_sends");
	for (int i = 0; i < WATCHERS; i++)
		set_option(ends[i], SOL_RDG, RDG_PEER_EVENTS, 1);
	time_sends(ends, "watched_sends");
	ASSERT_TRUE(no_report(ends[0]));

	start_stopwatch();
	write_number(SYSCTL("unreachable_ms"), 0);
	for (int i = 0; i < WATCHERS; i++)
		ASSERT_EQ(RDG_REPORT_PEER_UNREACHABLE,
			  next_report(ends[i]).body.kind);
	stop_stopwatch("peer_event");
}

TEST_HARNESS_MAIN
