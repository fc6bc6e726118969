// SPDX-License-Identifier: GPL-2.0
/* Many senders on a slow path, whose traffic must neither stop nor stay slow. */
#include "cases/cases.h"
#include "common/load.h"
#include "common/stopwatch.h"

#define LANES		64
#define BURST_LEN	(64 * KIB)
/* In this many replies the server's count of holdups is renewed many times. */
#define WINDOW		(10 * LANES)
#define WINDOWS		5

static struct end peer_port(int index)
{
	return place(FAR, PEER_PORT + index);
}

/* Each of SOCKETS sockets sends one long datagram to a port of its own. */
TEST_F_TIMEOUT(tuned, spray, 10 * BACKSTOP)
{
	int count = atoi(from_environment("SOCKETS"));
	long start, delivered = 0;
	char request[32];

	allow_files(count + 100);
	ask_host("delay 50");
	snprintf(request, sizeof(request), "start_peer sink %d", count);
	ask_host(request);

	start = now_ms();
	for (int i = 0; i < count; i++)
		send_one(bound_end(family(), place(NEAR, PEER_PORT + i)),
			 peer_port(i), i, SPRAY_LEN);
	while (delivered < count) {
		WAIT_UNTIL(counter("tx_delivered") > delivered ||
			   counter("links_dropped"));
		delivered = counter("tx_delivered");
		if (counter("links_dropped"))
			give_up("the link dropped after %ld datagrams; the peer saw %ld violations",
				delivered, ask_host("far_counter protocol_errors"));
	}
	print_figure("spray", "total_ms", now_ms() - start);
	ask_host("await_peer");
}

/* Each has a connection of its own, and one request outstanding. */
struct clients {
	struct end ends[LANES];
	struct pollfd polls[LANES];
	struct end server;
	long replies;
	__u64 holdups;
};

static void send_request(struct clients *clients, int lane)
{
	send_one(clients->ends[lane], clients->server, 0, sizeof(struct request));
}

static void take_reply(struct clients *clients, int lane)
{
	struct request reply;

	MUST(recv(clients->ends[lane].fd, &reply, sizeof(reply), 0));
	clients->replies++;
	if (reply.holdups > clients->holdups)
		clients->holdups = reply.holdups;
}

static void start_requests(struct clients *clients)
{
	for (int lane = 0; lane < LANES; lane++)
		send_request(clients, lane);
}

static void finish_requests(struct clients *clients)
{
	for (int lane = 0; lane < LANES; lane++)
		take_reply(clients, lane);
}

/* Follow each reply that has come with another request. */
static void go_on(struct clients *clients)
{
	if (!MUST(poll(clients->polls, LANES, BACKSTOP * 1000)))
		give_up("no reply came");
	for (int lane = 0; lane < LANES; lane++) {
		if (!clients->polls[lane].revents)
			continue;
		take_reply(clients, lane);
		send_request(clients, lane);
	}
}

/* Returns how many holdups the server counted meanwhile. */
static long run_window(struct clients *clients)
{
	long end = clients->replies + WINDOW, before = clients->holdups;

	while (clients->replies < end)
		go_on(clients);
	return clients->holdups - before;
}

static void print_rate(struct clients *clients, const char *name, int ms)
{
	long start = now_ms(), before = clients->replies;

	while (now_ms() - start < ms)
		go_on(clients);
	print_figure(name, "per_second",
		     (clients->replies - before) * 1000 / (now_ms() - start));
}

static void open_clients(struct clients *clients)
{
	ask_host("delay 5");
	ask_host("start_peer serve");
	*clients = (struct clients){ .server = peer_port(0) };
	for (int lane = 0; lane < LANES; lane++) {
		clients->ends[lane] = end_in_lane(lane);
		clients->polls[lane].fd = clients->ends[lane].fd;
		clients->polls[lane].events = POLLIN;
		send_request(clients, lane);
		take_reply(clients, lane);
	}
	start_requests(clients);
}

static int stalls(void)
{
	struct snapshot snapshot = take_snapshot(RDG_INFO_CONNECTIONS);
	int count = count_records(snapshot, RDG_INFO_TYPE_STALL);

	free(snapshot.data);
	return count;
}

/* Fill the server's buffer, and put every client in line behind that. */
static void burst(struct clients *clients)
{
	struct end burster = end_in_lane(LANES);

	finish_requests(clients);
	ask_host("stop_peer");
	set_option(burster, SOL_SOCKET, SO_SNDBUF, 2 * BURST_LEN);
	stall(burster, clients->server, BURST_LEN);
	start_requests(clients);
	WAIT_UNTIL(stalls() == LANES + 1);
	ask_host("continue_peer");
}

TEST(line_clears)
{
	struct clients clients;
	long holdups;

	open_clients(&clients);
	ASSERT_EQ(0, run_window(&clients));
	burst(&clients);
	holdups = run_window(&clients);
	ASSERT_GE(holdups, LANES);
	for (int i = 1; i < WINDOWS && holdups; i++)
		holdups = run_window(&clients);
	EXPECT_EQ(0, holdups)
		TH_LOG("The last %d requests still met refusals and grants", WINDOW);
}

TEST(rate_recovers)
{
	struct clients clients;

	open_clients(&clients);
	run_window(&clients);
	print_rate(&clients, "before_burst", 2000);
	burst(&clients);
	print_rate(&clients, "first_second_after", 1000);
	print_rate(&clients, "next_second", 1000);
}

TEST_HARNESS_MAIN
