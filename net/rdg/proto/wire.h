/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The wire format, which Documentation/protocol.rst explains. Everything is
 * big-endian. Reserved fields and unknown flags are sent as 0 and ignored.
 */
#ifndef _RDG_PROTO_WIRE_H
#define _RDG_PROTO_WIRE_H

#include <linux/types.h>

#define RDG_MAGIC		0x52444721	/* "RDG!" */
#define RDG_PROTOCOL_MIN	1
#define RDG_PROTOCOL_MAX	1

#define RDG_FEATURE_TRANSFERS	0x4	/* CHUNK and RESULT records */
#define RDG_FEATURE_KEYS	0x8	/* whose data moves by RDMA READ and WRITE */
/* Those of every link. */
#define RDG_FEATURES		RDG_FEATURE_TRANSFERS

/* These say what kind of request it is, so they are never in an acceptance. */
#define RDG_FEATURE_STAND_IN	0x1	/* for the connection that the tokens name */
#define RDG_FEATURE_PROBE	0x2	/* wants only to be rejected */

/*
 * With RDG_FEATURE_STAND_IN, frame_size counts in this unit. A host that does not know
 * the feature then finds it too small, and rejects the request.
 */
#define RDG_STAND_IN_UNIT	256

/* A host's addresses that can stand in for each other. */
#define RDG_MAX_RAILS		4
/* Folds an IPv6 address into a token. */
#define RDG_TOKEN_FACTOR	0x9e3779b1U

#define RDG_FRAME_MIN		1024
#define RDG_FRAME_MAX		65536
#define RDG_DEPTH_MIN		4
#define RDG_DEPTH_MAX		1024

/*
 * The private data of a request, an acceptance or a rejection. A request has
 * room for 56 bytes. The fields up to @reject keep their place in every
 * version, so that any two versions can tell each other why they disagree.
 */
struct rdg_wire_hello {
	__be32 magic;
	__u8 version_min;
	__u8 version_max;
	__u8 lane;
	__u8 reject;		/* enum rdg_reject */
	__be32 features;
	__be32 frame_size;
	__be16 depth;
	__be16 mtu;		/* in bytes; 0 if the transport has none */
	__be32 attempt;		/* the number of the sender's latest dial */
	__be64 instance;	/* random for each load of the module; not 0 */
	__be64 session;		/* names the id space; 0 in a first request */
	__be32 last_link;	/* the sender's latest dropped link, */
	__be16 last_cause;	/* its enum rdg_cause */
	__be16 last_detail;	/* and the cause's detail */
	__be32 from_token;	/* with RDG_FEATURE_STAND_IN, the connection's */
	__be32 to_token;	/* addresses: the dialler's and the acceptor's */
} __packed;

#define RDG_HELLO_STABLE	8

#define RDG_FRAME_ACK_NOW	0x01
#define RDG_FRAME_BACKLOG	0x02	/* the sender has more than this frame holds */

/* With less room than this left, a frame ends rather than split a datagram. */
#define RDG_SPLIT_MIN		256

/*
 * The most records that may await their ack. This bounds what one ack, one
 * refusal or one lost link can make a sender do at once.
 */
#define RDG_MAX_UNACKED		8192

/* A frame is one send: this header, then records up to its end. */
struct rdg_wire_frame {
	__u8 flags;
	__u8 reserved;
	__be16 credits;		/* receives posted since the last frame */
	__be32 ack;		/* DATA and MORE records seen on this link */
	__be64 floor;		/* the sender's lowest unresolved id */
} __packed;

enum rdg_record_type {
	/* From the sender of datagrams. */
	RDG_RECORD_DATA		= 1,	/* port, sport, id, size, payload */
	RDG_RECORD_MORE		= 2,	/* port, payload */
	RDG_RECORD_ABORT	= 3,	/* port */
	RDG_RECORD_RESUME	= 4,	/* port */
	RDG_RECORD_YIELD	= 5,	/* port, size: cost of the next, or 0 */
	RDG_RECORD_REWIND	= 6,
	/* From their receiver. */
	RDG_RECORD_REFUSE	= 16,	/* port, id, code */
	RDG_RECORD_GRANT	= 17,	/* port, size: or 0 for no limit */
	RDG_RECORD_HALT		= 18,
	/* From either. */
	RDG_RECORD_BYE		= 32,
	RDG_RECORD_CHUNK	= 33,	/* code: rdg_op; size; an atomic's sport: slot, and id */
	RDG_RECORD_RESULT	= 34,	/* code: rdg_status; id: an atomic's old value; payload */
	/* A type with this bit is skipped where it is unknown. */
	RDG_RECORD_OPTIONAL	= 0x80,
	RDG_RECORD_RAILS	= 0x81,	/* code: 1 if it has rails; payload: their addresses */
	RDG_RECORD_COOKIE	= 0x82,	/* code: rdg_cookie_use; id: the cookie */
};

enum rdg_refusal {
	RDG_REFUSE_NONE		= 0,
	RDG_REFUSE_FULL		= 1,
	RDG_REFUSE_UNBOUND	= 2,
	RDG_REFUSE_BUSY		= 3,
};

/* Followed by @len bytes of payload, without padding. */
struct rdg_wire_record {
	__u8 type;
	__u8 code;
	__be16 len;
	__be16 port;		/* always the datagrams' destination port */
	__be16 sport;
	__be32 size;
	__be64 id;
} __packed;

/* Why the datagram that the next record ends carries a cookie. */
enum rdg_cookie_use {
	RDG_COOKIE_NONE		= 0,
	RDG_COOKIE_GIVEN	= 1,	/* the sender's, for the receiving program */
	RDG_COOKIE_USED		= 2,	/* the receiver's, for the datagram's transfer */
};

/* The most chunks that may await their result, and the number of slots. A power of 2. */
#define RDG_MAX_CHUNKS		8
/* The longest chunk, with RDG_FEATURE_KEYS. */
#define RDG_MAX_CHUNK		262144

/* Reading and writing are the initiator's words. */
enum rdg_op {
	RDG_OP_NONE		= 0,
	RDG_OP_READ		= 1,
	RDG_OP_WRITE		= 2,
	RDG_OP_ADD		= 3,
	RDG_OP_SWAP		= 4,
};

enum rdg_status {
	RDG_STATUS_DONE		= 0,
	RDG_STATUS_NO_REGION	= 1,
	RDG_STATUS_RANGE	= 2,	/* or an atomic's alignment */
	RDG_STATUS_RIGHTS	= 3,
	RDG_STATUS_CONTENDED	= 4,	/* the value kept changing under an atomic */
};

/* Begins a CHUNK's payload. Operands follow, or a write's data if the link has no keys. */
struct rdg_wire_chunk {
	__be64 cookie;
	__be64 offset;		/* in the region */
	__be32 rest;		/* the bytes of the transfer after this chunk */
	__be32 key;		/* with RDG_FEATURE_KEYS, the initiator's memory */
	__be64 address;
} __packed;

struct rdg_wire_operands {
	__be64 value;		/* to add, or to swap in */
	__be64 mask;		/* the bits that pass no carry on, or that are swapped */
	__be64 compare;
	__be64 compare_mask;	/* the bits that must be equal */
} __packed;

#endif /* _RDG_PROTO_WIRE_H */
