// SPDX-License-Identifier: GPL-2.0
/*
 * Holds the far ends and areas of test cases that run in another guest, and
 * uses them as the cases order over TCP. It listens at the address in FAR. A
 * datagram or area that is not as expected ends the connection, and so the case.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/puppet.h"
#include "common/transfers.h"

/* No port is used twice, so that no case meets another's late datagrams. */
#define FIRST_PORT	10000
#define PORTS_PER_CASE	64

static struct end open_end(const struct puppet_order *order, int *next_port)
{
	struct end where = order->other, end;

	if (!port_of(where))
		where = with_port(where, (*next_port)++);
	end = bound_end(order->family, where);
	if (order->len)
		set_option(end, SOL_SOCKET, SO_RCVBUFFORCE, order->len);
	return end;
}

static void obey_on_area(struct puppet_order *order)
{
	struct area area = order->area;

	switch (order->verb) {
	case PUPPET_MAP:
		order->area = map_area(area);
		break;
	case PUPPET_UNMAP:
		free_area(area);
		break;
	case PUPPET_PAINT:
		paint(area, order->value);
		break;
	case PUPPET_EXPECT_PATTERN:
		expect_pattern(area, order->value);
		break;
	case PUPPET_EXPECT_ONLY_PATTERN:
		expect_only_pattern(area, order->value);
		break;
	case PUPPET_WIPE:
		wipe(area);
		break;
	case PUPPET_EXPECT_BLANK:
		expect_blank(area);
		break;
	case PUPPET_GET_WORD:
		order->value = word_in(area);
		break;
	case PUPPET_SET_WORD:
		set_word(area, order->value);
		break;
	}
}

static void obey(struct puppet_order *order, int *next_port)
{
	struct end end = order->end;

	switch (order->verb) {
	case PUPPET_OPEN:
		order->end = open_end(order, next_port);
		break;
	case PUPPET_CLOSE:
		close_end(end);
		break;
	case PUPPET_SEND:
		send_run(end, order->other, order->first, order->count,
			 order->len);
		break;
	case PUPPET_EXPECT:
		expect_run(end, order->other, order->first, order->count,
			   order->len);
		break;
	case PUPPET_ECHO:
		echo(end, order->count);
		break;
	case PUPPET_MAP ... PUPPET_SET_WORD:
		obey_on_area(order);
		break;
	case PUPPET_LEND:
		order->value = lend(end, order->area, order->value);
		break;
	case PUPPET_REVOKE:
		take_back(end, order->value);
		break;
	case PUPPET_TRANSFER:
		start_transfer(end, order->other, order->request, order->first, order->len);
		break;
	case PUPPET_COMPLETE:
		order->completion = next_completion(end);
		break;
	case PUPPET_RECEIVE_COOKIE:
		order->value = receive_cookie(end, order->first, order->len);
		break;
	default:
		give_up("unknown verb %d", order->verb);
	}
}

static void serve(int control, int next_port)
{
	struct puppet_order order;

	while (recv(control, &order, sizeof(order), MSG_WAITALL) ==
	       sizeof(order)) {
		order.end.far = false;
		order.area.far = false;
		obey(&order, &next_port);
		order.end.far = true;
		MUST(write(control, &order, sizeof(order)));
	}
}

int main(void)
{
	int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));

	signal(SIGCHLD, SIG_IGN);
	MUST(try_set(listener, SOL_SOCKET, SO_REUSEADDR, 1));
	MUST(try_bind(listener, place(from_environment("FAR"), PUPPET_PORT)));
	MUST(listen(listener, 8));
	dprintf(STDOUT_FILENO, "listening\n");

	for (int port = FIRST_PORT; ; port += PORTS_PER_CASE) {
		int control = MUST(accept(listener, NULL, NULL));

		if (!MUST(fork())) {
			serve(control, port);
			return 0;
		}
		close(control);
	}
}
