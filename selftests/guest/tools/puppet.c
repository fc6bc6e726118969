// SPDX-License-Identifier: GPL-2.0
/*
 * Holds the far ends of test cases that run in another guest, and sends and
 * receives as they order over TCP. It listens at the address in FAR. A
 * datagram that is not as expected ends the connection, and so the case.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/puppet.h"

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

static struct end obey(const struct puppet_order *order, int *next_port)
{
	struct end end = order->end;

	end.far = false;
	switch (order->verb) {
	case PUPPET_OPEN:
		end = open_end(order, next_port);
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
	default:
		give_up("unknown verb %d", order->verb);
	}
	end.far = true;
	return end;
}

static void serve(int control, int next_port)
{
	struct puppet_order order;

	while (recv(control, &order, sizeof(order), MSG_WAITALL) ==
	       sizeof(order)) {
		struct end answer = obey(&order, &next_port);

		MUST(write(control, &answer, sizeof(answer)));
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
