/* SPDX-License-Identifier: GPL-2.0 */
/* A queue pair to rdg's listener, on user-space verbs. */
#ifndef RAW_LINK_H
#define RAW_LINK_H

#include <rdma/rdma_cma.h>

#include "endpoint.h"

/* The kernel's headers would supply __packed. */
#pragma pack(push, 1)
#define __packed
#include "../../../net/rdg/proto/wire.h"
#pragma pack(pop)

#define RAW_DEPTH	16
#define RAW_FRAME	4096

struct raw_link {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct rdg_wire_hello answer;
	bool needs_nudge;		/* on iWARP, until a frame has come */
	char memory[2 * RAW_FRAME];	/* for raw_link_move() */
	char outgoing[RAW_FRAME];
	char incoming[RAW_DEPTH][RAW_FRAME];
};

/* Returns NULL if rdg rejects @hello, having printed its reason. */
struct raw_link *raw_link_dial(union endpoint local, union endpoint peer,
			       struct rdg_wire_hello hello);
/* Returns false once the link has failed. */
bool raw_link_send(struct raw_link *link, size_t length);
/* Returns the frame's length, or 0 once the link has failed. */
size_t raw_link_receive(struct raw_link *link, char frame[RAW_FRAME]);
/* An RDMA WRITE from the start of the link's memory, or a READ to there. */
enum ibv_wc_status raw_link_move(struct raw_link *link, bool write, __u32 key, __u64 address,
				 size_t length);
void raw_link_await_drop(struct raw_link *link);

#endif
