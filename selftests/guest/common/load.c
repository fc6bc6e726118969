// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "load.h"

#define BATCH	256

int send_bytes(struct end from, struct end to, int most)
{
	struct iovec byte = { "x", 1 };
	struct mmsghdr batch[BATCH];
	int count = 0;

	for (int i = 0; i < BATCH; i++)
		batch[i].msg_hdr = (struct msghdr){
			.msg_name = &to.addr, .msg_namelen = length_of(to),
			.msg_iov = &byte, .msg_iovlen = 1,
		};
	while (count < most) {
		int sent = sendmmsg(from.fd, batch, MIN(BATCH, most - count),
				    MSG_DONTWAIT);

		if (sent < 0 && errno == EAGAIN)
			break;
		count += MUST(sent);
	}
	return count;
}

void send_backlog(struct end from, struct end to)
{
	int count;

	set_option(from, SOL_SOCKET, SO_SNDBUFFORCE, HUGE_BUFFER);
	count = send_bytes(from, to, BACKLOG);
	if (count != BACKLOG)
		give_up("the buffer took only %d datagrams", count);
}
