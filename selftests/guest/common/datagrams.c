// SPDX-License-Identifier: GPL-2.0
/* Numbered datagrams between ends, near or far. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "info.h"
#include "puppet.h"

/* More than any buffer in the tests can take. */
#define MAX_FILL	20000

/* Each case is a process, and so gets a connection and far ends of its own. */
struct puppet_order order_puppet(struct puppet_order order)
{
	static int control = -1;
	struct puppet_order answer;

	if (control < 0) {
		struct end puppet = place(from_environment("FAR"), PUPPET_PORT);

		control = MUST(socket(AF_INET, SOCK_STREAM, 0));
		MUST(connect(control, &puppet.addr.any, length_of(puppet)));
	}
	MUST(write(control, &order, sizeof(order)));
	if (recv(control, &answer, sizeof(answer), MSG_WAITALL) !=
	    sizeof(answer))
		give_up("the puppet failed at verb %d, datagram %d",
			order.verb, order.first);
	return answer;
}

static int length_for(int number, int len)
{
	return len == VARIED ? number * 2654435761u % 3001 : len;
}

/* The first word is the number, and no two words are alike. */
void *make_datagram(int number, int len)
{
	__u32 *words = malloc(len + sizeof(*words));

	if (!words)
		give_up("out of memory");
	for (__u32 i = 0; i <= len / sizeof(*words); i++)
		words[i] = number ^ i * 2654435761u;
	return words;
}

bool is_datagram(const void *data, int number, int len)
{
	void *expected = make_datagram(number, len);
	bool same = !memcmp(data, expected, len);

	free(expected);
	return same;
}

long try_send(struct end from, struct end to, int number, int len, int flags)
{
	void *data = make_datagram(number, len);
	long sent;

	sent = outcome(sendto(from.fd, data, len, flags, &to.addr.any,
			      length_of(to)));
	free(data);
	return sent;
}

long try_receive(struct end at, int flags)
{
	return outcome(recv(at.fd, NULL, 0, flags | MSG_TRUNC));
}

static void receive_checked(struct end at, struct end from, int number, int len)
{
	int *data = calloc(1, len + sizeof(*data));
	struct end source = {};
	socklen_t source_len = sizeof(source.addr);
	long got;

	got = recvfrom(at.fd, data, len + 1, 0, &source.addr.any, &source_len);
	if (got < 0)
		give_up("receiving datagram %d: %m", number);
	if (got != len || !is_datagram(data, number, len))
		give_up("expected datagram %d of %d bytes, got %d of %ld",
			number, len, data[0], got);
	if (source_len != length_of(from) ||
	    !same_address(&source.addr, &from.addr))
		give_up("datagram %d has the wrong source (port %d, length %d)",
			number, port_of(source), source_len);
	free(data);
}

static void order_run(int verb, struct end end, struct end other, int first,
		      int count, int len)
{
	order_puppet((struct puppet_order){
		.verb = verb, .end = end, .other = other,
		.first = first, .count = count, .len = len,
	});
}

void send_run(struct end from, struct end to, int first, int count, int len)
{
	if (from.far) {
		order_run(PUPPET_SEND, from, to, first, count, len);
		return;
	}
	for (int number = first; number < first + count; number++) {
		int size = length_for(number, len);
		long sent = try_send(from, to, number, size, 0);

		if (sent != size)
			give_up("sending datagram %d of %d bytes gave %ld",
				number, size, sent);
	}
}

void expect_run(struct end at, struct end from, int first, int count, int len)
{
	if (at.far) {
		order_run(PUPPET_EXPECT, at, from, first, count, len);
		return;
	}
	for (int number = first; number < first + count; number++)
		receive_checked(at, from, number, length_for(number, len));
}

void echo(struct end at, int count)
{
	char data[64 * KIB];

	if (at.far) {
		order_run(PUPPET_ECHO, at, at, 0, count, 0);
		return;
	}
	while (count--) {
		union address from;
		socklen_t len = sizeof(from);
		long got;

		got = MUST(recvfrom(at.fd, data, sizeof(data), 0, &from.any,
				    &len));
		MUST(sendto(at.fd, data, got, 0, &from.any, len));
	}
}

void pass_one(struct end from, struct end to)
{
	send_one(from, to, 424242, 42);
	expect_one(to, from, 424242, 42);
}

static int fill_from(struct end from, struct end to, int number, int len)
{
	for (; number < MAX_FILL; number++) {
		long sent = try_send(from, to, number, len, MSG_DONTWAIT);

		if (sent == -EAGAIN)
			return number;
		if (sent != len)
			give_up("filling with datagram %d gave %ld", number,
				sent);
	}
	give_up("%d datagrams did not fill the buffer", number);
}

int fill(struct end from, struct end to, int len)
{
	return fill_from(from, to, 0, len);
}

/* Whether all that is outstanding towards @to's host is parked for its port. */
static bool parked(struct end from, struct end to)
{
	int lane = get_option(from, SOL_RDG, RDG_LANE);
	struct snapshot snapshot = take_snapshot(RDG_INFO_CONNECTIONS);
	const struct rdg_info_connection *conn;
	bool found;

	conn = find_connection(snapshot, from, to, lane);
	found = conn && !conn->unacked_datagrams &&
		find_stall(snapshot, conn, port_of(to));
	free(snapshot.data);
	return found;
}

int stall(struct end from, struct end to, int len)
{
	long since = now_ms();
	int count = 0;

	for (;;) {
		bool was_parked = parked(from, to);

		count = fill_from(from, to, count, len);
		if (was_parked)
			return count;
		keep_waiting(since, __FILE__, __LINE__);
	}
}
