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
	char outgoing[RAW_FRAME];
	char incoming[RAW_DEPTH][RAW_FRAME];
};

/* Returns NULL if rdg rejects @hello, having printed its reason. */
struct raw_link *raw_link_dial(union endpoint local, union endpoint peer,
			       struct rdg_wire_hello hello);
/* These two return false once the link has failed. */
bool raw_link_send(struct raw_link *link, size_t length);
bool raw_link_receive(struct raw_link *link, struct rdg_wire_frame *header);
void raw_link_await_drop(struct raw_link *link);

#endif
