/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An owner for the protocol, with the real rdg_rcvbuf and with frames in memory.
 * It builds for KUnit and for user space, so it uses nothing of either.
 */
#ifndef _RDG_TEST_FAKE_H
#define _RDG_TEST_FAKE_H

#include <linux/stringify.h>

#include "../proto/engine.h"

/* The ports that most tests use, and how many can be bound at all. */
#define RDG_FAKE_PORTS		4
#define RDG_FAKE_MAX_PORTS	256
/* Of the payloads. It is prime, so that no misplaced piece fits by chance. */
#define RDG_FAKE_PERIOD		4093

#define RDG_NR_NOTES		(RDG_NOTE_HALT + 1)
#define RDG_NR_VERDICTS		(RDG_VERDICT_UNSUPPORTED + 1)

/* What all the hosts of one test share. */
struct rdg_fake_world {
	const char *failure;		/* the first check that failed */
	u64 random;
	u64 now;			/* only orders events */
	long objects;			/* sockets, arrivals and frames */
	u32 busy_odds;			/* 1 call in so many is refused */
	u64 notes[RDG_NR_NOTES];
	u64 verdicts[RDG_NR_VERDICTS];
	u8 pattern[2 * RDG_FAKE_PERIOD];
	u8 scratch[RDG_FAKE_PERIOD];
	u8 staging[RDG_FRAME_MAX];
};

struct rdg_fake_socket {
	struct rdg_rcvbuf rcvbuf;
	struct list_head queue;
	u32 refs;
	u32 count;			/* datagrams queued and arriving */
	u32 held;			/* their cost */
	bool closed;
};

/* A received datagram. */
struct rdg_fake_arrival {
	struct list_head node;
	u64 id;
	u64 cookie;
	u32 size;
	u32 filled;
	u16 port;
	u16 sport;
	u8 cookie_use;
	bool intact;			/* it has the payload for @sport */
};

/* Memory that a node has lent. The test keeps it for as long as the node. */
struct rdg_fake_region {
	struct rdg_fake_region *next;
	void *context;			/* the test's */
	u8 *bytes;
	u64 cookie;
	u32 len;
	u32 rights;
	bool revoked;			/* moves that have begun go on */
};

/* The ports of one address. */
struct rdg_fake_node {
	struct rdg_fake_world *world;
	struct rdg_fake_socket *sockets[RDG_FAKE_MAX_PORTS];
	u64 bound_at[RDG_FAKE_MAX_PORTS];
	struct rdg_fake_region *regions;
};

/* A datagram to send. Its source port chooses its payload. */
struct rdg_fake_dgram {
	struct rdg_tx_entry entry;
	enum rdg_verdict verdict;
	bool resolved;
};

/* A datagram's transfer. The test keeps it for as long as the link may have a key to it. */
struct rdg_fake_transfer {
	struct rdg_transfer proto;
	u8 *bytes;			/* the initiator's memory */
	bool unwanted;			/* which the program has taken back from a read */
	bool complete;
};

struct rdg_fake_offer {
	struct rdg_fake_transfer *transfer;
	u32 offset, len, tag, key;
};

struct rdg_fake_move {
	struct rdg_chunk chunk;
	struct rdg_fake_region *region;
	u32 done, tag;
};

/* What one link does with keys. Each ring is indexed by the counts that follow it. */
struct rdg_fake_device {
	struct rdg_fake_offer offers[RDG_MAX_CHUNKS];
	u32 withdrawn, keyed, offered;
	struct rdg_fake_move moves[RDG_MAX_CHUNKS];
	u32 moved, posted;
	u32 gap;			/* no key crosses a multiple of this, unless it is 0 */
	bool has_keys;
	bool full;			/* until rdg_fake_register() */
};

/* One end of a connection. The hooks may be NULL. Those for memory come after the access. */
struct rdg_fake_end {
	struct rdg_engine_owner owner;
	struct rdg_engine engine;
	struct rdg_channel channel;
	struct rdg_fake_world *world;
	struct rdg_fake_node *node;
	void (*arrived)(struct rdg_fake_end *end,
			const struct rdg_fake_arrival *arrival);
	void (*resolved)(struct rdg_fake_end *end, struct rdg_fake_dgram *out);
	void (*completed)(struct rdg_fake_end *end, struct rdg_fake_transfer *transfer);
	void (*touched)(struct rdg_fake_end *end, struct rdg_fake_region *region, u32 offset,
			u32 len);
	void (*modified)(struct rdg_fake_end *end, const struct rdg_operands *operands, u64 old);
	struct rdg_fake_device device;
	struct list_head granted;	/* receive flows that await rdg_rx_collect() */
	u16 max_pieces;
	bool starved;			/* it can make no receive flow */
};

/* Each page is allocated apart and no longer than its contents. */
struct rdg_fake_frame {
	struct list_head node;
	void *pages[RDG_FRAME_PAGES];
	struct rdg_inframe in;
	bool batching;
};

#define RDG_FAKE_CHECK(world, condition)				\
	rdg_fake_check(world, condition,				\
		       __FILE__ ":" __stringify(__LINE__) ": " #condition)

static inline bool rdg_fake_check(struct rdg_fake_world *world, bool holds,
				  const char *what)
{
	if (!holds && !world->failure)
		world->failure = what;
	return holds;
}

static inline const u8 *rdg_fake_payload(const struct rdg_fake_world *world,
					 u16 sport, u32 offset)
{
	return world->pattern + (sport * 131 + offset) % RDG_FAKE_PERIOD;
}

static inline struct rdg_fake_end *to_fake_end(struct rdg_engine_owner *owner)
{
	return container_of(owner, struct rdg_fake_end, owner);
}

static inline struct rdg_fake_transfer *to_fake_transfer(struct rdg_transfer *proto)
{
	return container_of(proto, struct rdg_fake_transfer, proto);
}

/* The rights that an operation needs. */
static inline u32 rdg_fake_rights(enum rdg_op op)
{
	return (op == RDG_OP_WRITE ? 0 : RDG_LEND_READ) | (op == RDG_OP_READ ? 0 : RDG_LEND_WRITE);
}

/* fake_world.c */
void rdg_fake_world_init(struct rdg_fake_world *world, u64 seed);
u32 rdg_fake_below(struct rdg_fake_world *world, u32 limit);
bool rdg_fake_one_in(struct rdg_fake_world *world, u32 odds);
void *rdg_fake_alloc(struct rdg_fake_world *world, size_t size);
void rdg_fake_free(struct rdg_fake_world *world, void *object);

/* fake_socket.c */
void rdg_fake_bind(struct rdg_fake_node *node, u16 port, u32 limit);
void rdg_fake_unbind(struct rdg_fake_node *node, u16 port);
void rdg_fake_unbind_all(struct rdg_fake_node *node);
void rdg_fake_resize(struct rdg_fake_node *node, u16 port, u32 limit);
u32 rdg_fake_read(struct rdg_fake_node *node, u16 port, u32 most);
void rdg_fake_socket_put(struct rdg_fake_world *world, struct rdg_fake_socket *socket);
void rdg_fake_arrival_free(struct rdg_fake_world *world, struct rdg_fake_socket *socket,
			   struct rdg_fake_arrival *arrival);

/* fake_owner.c */
void rdg_fake_end_init(struct rdg_fake_end *end, struct rdg_fake_node *node);
void rdg_fake_end_destroy(struct rdg_fake_end *end);
int rdg_fake_queue(struct rdg_fake_end *end, struct rdg_fake_dgram *out, u16 port,
		   u16 sport, u32 len, struct rdg_fake_transfer *transfer);
bool rdg_fake_collect(struct rdg_fake_end *end);
bool rdg_fake_tidy(struct rdg_fake_end *end);
void rdg_fake_start(struct rdg_fake_end *end, const struct rdg_hello *terms, enum rdg_role role,
		    bool resumed);

static inline bool rdg_fake_due(const struct rdg_fake_end *end, bool batching)
{
	return rdg_engine_due(&end->engine, &end->channel, batching);
}

/* The link's keys and moves end with it. */
static inline void rdg_fake_stop(struct rdg_fake_end *end)
{
	rdg_engine_stop(&end->engine, &end->channel);
	memset(&end->device, 0, sizeof(end->device));
}

/* fake_memory.c */
void rdg_fake_paint(const struct rdg_fake_world *world, u8 *bytes, u32 len, u16 sport);
bool rdg_fake_is_painted(const struct rdg_fake_world *world, const u8 *bytes, u32 at, u32 end,
			 u16 sport);
void rdg_fake_lend(struct rdg_fake_node *node, struct rdg_fake_region *region);
enum rdg_status rdg_fake_open(struct rdg_fake_end *end, const struct rdg_chunk *chunk,
			      struct rdg_fake_region **found);
u8 *rdg_fake_local(struct rdg_fake_end *end, struct rdg_transfer *proto, u32 offset, u32 len);
void rdg_fake_op_load(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      void *to, u32 len);
void rdg_fake_op_store(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		       const struct rdg_inframe *frame, u32 payload, u32 len);
void rdg_fake_op_complete(struct rdg_engine_owner *owner, struct rdg_transfer *proto);
enum rdg_status rdg_fake_op_put(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				const struct rdg_inframe *frame, u32 payload);
enum rdg_status rdg_fake_op_get(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				void *to);
enum rdg_status rdg_fake_op_modify(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk,
				   const struct rdg_operands *operands, u64 *old);

/* fake_device.c */
int rdg_fake_op_offer(struct rdg_engine_owner *owner, struct rdg_transfer *transfer, u32 offset,
		      u32 *len, u32 tag);
void rdg_fake_op_withdraw(struct rdg_engine_owner *owner);
int rdg_fake_op_move(struct rdg_engine_owner *owner, const struct rdg_chunk *chunk, u32 tag);
bool rdg_fake_register(struct rdg_fake_end *end);
bool rdg_fake_move(struct rdg_fake_end *end, struct rdg_fake_end *peer, u32 most);

/* fake_frame.c */
void rdg_fake_frame_write(struct rdg_fake_frame *frame, u32 at, const void *from, u32 len);
struct rdg_fake_frame *rdg_fake_frame_copy(struct rdg_fake_world *world,
					   const void *data, u32 len);
struct rdg_fake_frame *rdg_fake_frame_craft(struct rdg_fake_world *world,
					    const struct rdg_header *header,
					    const struct rdg_record *records, u32 count);
void rdg_fake_frame_free(struct rdg_fake_world *world, struct rdg_fake_frame *frame);
struct rdg_fake_frame *rdg_fake_output(struct rdg_fake_end *end);
enum rdg_violation rdg_fake_input(struct rdg_fake_end *end, struct rdg_fake_frame *frame);

/* audit.c */
void rdg_fake_audit(struct rdg_fake_end *end);

#endif /* _RDG_TEST_FAKE_H */
