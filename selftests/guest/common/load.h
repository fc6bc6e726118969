/* SPDX-License-Identifier: GPL-2.0 */
/* Large backlogs, and what load_peer and the cases that use it agree on. */
#ifndef COMMON_LOAD_H
#define COMMON_LOAD_H

#include "ends.h"

#define BACKLOG		300000
#define BYTE_COST	(1 + RDG_DATAGRAM_OVERHEAD)
/* A buffer that holds a backlog. */
#define HUGE_BUFFER	(64 * MIB)

#define PEER_PORT	4000
#define SPRAY_LEN	40000

/* A request, and its reply. */
struct request {
	/* The server's grants and refusals for want of room, a moment ago. */
	__u64 holdups;
	char padding[56];
};

/* Send one-byte datagrams until EAGAIN, or @most. Returns how many. */
int send_bytes(struct end from, struct end to, int most);
/* Enlarge @from's buffer, and send BACKLOG one-byte datagrams. */
void send_backlog(struct end from, struct end to);

#endif /* COMMON_LOAD_H */
