/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the bad_peer program. */
#ifndef BAD_PEER_H
#define BAD_PEER_H

#include "common/raw_link.h"

#define FIRST_ID	100

/* A chunk of one of rdg's transfers, and the key that came with it. */
struct offer {
	enum rdg_op op;
	__u32 key;
	__u32 length;
	__u64 address;
};

struct peer {
	union endpoint local;
	union endpoint remote;
	const char *mode;
	__u16 port;
	struct rdg_wire_hello hello;
	struct raw_link *link;
	unsigned int reposted;
	__u64 next_id;
	size_t length;			/* of the frame being built */
	__u32 seen;			/* rdg's DATA records */
	__u32 acked;			/* this side's */
	struct offer offer;		/* the latest, until it is taken */
};

typedef void (*deed)(struct peer *peer);

/* peer.c. Those that return a bool give false once the link has failed. */
struct rdg_wire_frame *start_frame(struct peer *peer);
struct rdg_wire_record *add_bytes(struct peer *peer, __u8 type, const void *data, size_t length);
struct rdg_wire_record *add_record(struct peer *peer, __u8 type, const char *text);
bool send_frame(struct peer *peer);
bool receive_frame(struct peer *peer);
bool await_ack(struct peer *peer, __u32 records);
bool send_datagram(struct peer *peer, const char *text);
bool dial(struct peer *peer);
void await_drop(struct peer *peer);
void await_end_of_input(void);

/* records.c. Each builds a frame that rdg must not accept. */
void chunk_sound(struct peer *peer);
void chunk_op(struct peer *peer);
void chunk_short(struct peer *peer);
void chunk_empty(struct peer *peer);
void chunk_huge(struct peer *peer);
void chunk_without_data(struct peer *peer);
void chunk_slot(struct peer *peer);
void chunk_many(struct peer *peer);
void chunk_key(struct peer *peer);
void result_unasked(struct peer *peer);
void result_status(struct peer *peer);
void result_data(struct peer *peer);

/* keys.c */
struct offer await_offer(struct peer *peer);
void key_proper(struct peer *peer);
void key_stale(struct peer *peer);
void key_replaced(struct peer *peer);
void key_foreign(struct peer *peer);
void key_before(struct peer *peer);
void key_after(struct peer *peer);
void key_reversed(struct peer *peer);

#endif
