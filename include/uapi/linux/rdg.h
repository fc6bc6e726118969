/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * rdg: reliable datagrams over RDMA. See rdg(7).
 *
 * Every structure has the same layout for 32- and 64-bit callers, and only
 * ever grows at its end. Enumerations only gain values.
 */
#ifndef _UAPI_LINUX_RDG_H
#define _UAPI_LINUX_RDG_H

#include <linux/types.h>

/* The default; /sys/module/rdg/parameters/family holds the number in use. */
#define AF_RDG			18
#define PF_RDG			AF_RDG

#define RDG_MAX_DATAGRAM	(1 << 20)
#define RDG_MAX_TRANSFER	(64 << 20)
#define RDG_MAX_REGION		(256ULL << 30)

/* What a datagram costs in a socket buffer beyond its length. */
#define RDG_DATAGRAM_OVERHEAD	64

/* Socket options. */
#define SOL_RDG			0x7264

#define RDG_CANCEL_SENT_TO	1	/* set: a sockaddr, or nothing for all */
#define RDG_RECVERR		2	/* int: report failures; on for SOCK_SEQPACKET */
#define RDG_DEADLINE		3	/* int: milliseconds, 0 for none */
#define RDG_CONFIRM		4	/* int: report deliveries too */
#define RDG_PEER_EVENTS		5	/* int: report on the peers sent to */
#define RDG_LANE		6	/* int: 0 to 255, until the first send */
#define RDG_NEXT_NUMBER		7	/* get, __u64: the next datagram's number */
#define RDG_ZEROCOPY		8	/* int: SO_ZEROCOPY, on any kernel */
#define RDG_EVICT		9	/* set: a sockaddr; cancel for its host, and unwatch it */
#define RDG_RECVINSTANCE	10	/* int: add RDG_CMSG_INSTANCE to peer events */
#define RDG_INSTANCE		11	/* get, __u64: this host's instance */

/* Control messages at level SOL_RDG. */
#define RDG_CMSG_REPORT		1	/* from MSG_ERRQUEUE: struct rdg_report */
#define RDG_CMSG_TRANSFER	2	/* to sendmsg(): struct rdg_transfer_request */
#define RDG_CMSG_COMPLETION	3	/* from MSG_ERRQUEUE: struct rdg_completion */
#define RDG_CMSG_INSTANCE	4	/* after a peer event's report: struct rdg_instance */

enum rdg_report_kind {
	RDG_REPORT_FAILED		= 1,
	RDG_REPORT_DELIVERED		= 2,
	RDG_REPORT_PEER_UNREACHABLE	= 3,
	RDG_REPORT_PEER_BACK		= 4,
	RDG_REPORT_PEER_RESTARTED	= 5,
	RDG_REPORT_OVERFLOW		= 6,
};

/* Without this flag, a failed datagram has not arrived and never will. */
#define RDG_REPORT_MAY_HAVE_ARRIVED	0x1

/**
 * struct rdg_report - what became of datagrams, or of a peer
 * @kind: an &enum rdg_report_kind
 * @flags: %RDG_REPORT_MAY_HAVE_ARRIVED
 * @error: 0, or for a failure ECONNREFUSED, ECONNRESET, ETIMEDOUT or, after %RDG_EVICT,
 *	ECANCELED. A datagram with a transfer can also fail as &struct rdg_completion says.
 * @first: the number of the first datagram
 * @last: the number of the last datagram
 * @count: how many datagrams
 *
 * A socket numbers the datagrams that sendmsg() accepts, from 0. A report
 * covers those from @first to @last that went to the destination in msg_name.
 * A peer event has port 0 and covers none. An overflow has no address: @count
 * datagrams and events went unreported, the datagrams from @first to @last.
 */
struct rdg_report {
	__u16 kind;
	__u16 flags;
	__u32 error;
	__aligned_u64 first;
	__aligned_u64 last;
	__aligned_u64 count;
};

/**
 * struct rdg_instance - which incarnation of a host a peer event is about
 * @latest: the one that last answered, or 0 if none has
 * @former: for %RDG_REPORT_PEER_RESTARTED, the one that is gone; otherwise 0
 *
 * An instance is a random number that a host takes each time it loads the module.
 */
struct rdg_instance {
	__aligned_u64 latest;
	__aligned_u64 former;
};

#define RDG_IOC_LEND		0x89EC	/* struct rdg_lend_request */
#define RDG_IOC_REVOKE		0x89ED	/* __u64: a cookie */

/* What peers may do to a region. An atomic operation needs both. */
#define RDG_LEND_READ		0x1
#define RDG_LEND_WRITE		0x2

/**
 * struct rdg_lend_request - make a range of memory a region, until it is revoked
 * @size: the size of this structure
 * @rights: RDG_LEND_* bits
 * @address: where the range begins
 * @length: its length
 * @cookie: set on success; it names the region, and is not 0
 */
struct rdg_lend_request {
	__u32 size;
	__u32 rights;
	__aligned_u64 address;
	__aligned_u64 length;
	__aligned_u64 cookie;
};

#define RDG_TRANSFER_READ	1
#define RDG_TRANSFER_WRITE	2
#define RDG_TRANSFER_ADD	3	/* fetch and add, on an aligned __u64 */
#define RDG_TRANSFER_SWAP	4	/* compare and swap, likewise */

/* The datagram, which must be empty, is not delivered. */
#define RDG_TRANSFER_SILENT	0x1

/**
 * struct rdg_transfer_request - use a region of the destination's host, before the datagram
 * @op: one of RDG_TRANSFER_READ to RDG_TRANSFER_SWAP
 * @flags: %RDG_TRANSFER_SILENT
 * @length: how many bytes to read or write; otherwise 0
 * @address: this program's memory for them; otherwise 0
 * @cookie: the region's
 * @offset: where in the region
 * @value: what to add, or to swap in
 * @compare: what must be there for a swap
 * @token: comes back in the completion
 */
struct rdg_transfer_request {
	__u16 op;
	__u16 flags;
	__u32 length;
	__aligned_u64 address;
	__aligned_u64 cookie;
	__aligned_u64 offset;
	__aligned_u64 value;
	__aligned_u64 compare;
	__aligned_u64 token;
};

/* Without this flag, a failed transfer has touched neither side's memory. */
#define RDG_COMPLETION_MAY_HAVE_BEGUN	0x1

/**
 * struct rdg_completion - a transfer has ended, and its memory is the program's again
 * @token: from its request
 * @value: what an atomic operation found
 * @error: 0; ENOENT for a wrong cookie; ERANGE for a wrong range or alignment; EACCES for
 *	a missing right; EBUSY if the value never held still for a swap; EOPNOTSUPP if the
 *	peer knows no transfers; ECANCELED; or the error with which its datagram failed
 * @flags: %RDG_COMPLETION_MAY_HAVE_BEGUN
 */
struct rdg_completion {
	__aligned_u64 token;
	__aligned_u64 value;
	__u32 error;
	__u32 flags;
};

/* These work on any rdg socket, bound or not, within its network namespace. */
#define RDG_IOC_INFO		0x89EA	/* struct rdg_info_request */
#define RDG_IOC_RESET		0x89EB	/* struct rdg_reset_request */

#define RDG_INFO_COUNTERS	0x1
#define RDG_INFO_CONNECTIONS	0x2	/* with their drops, stalls, paths and moves */
#define RDG_INFO_SOCKETS	0x4
#define RDG_INFO_ALL		0x7
/*
 * After the socket's own network namespace, give the same records for each of the others,
 * from a module record on. This needs CAP_NET_ADMIN in the initial user namespace.
 */
#define RDG_INFO_NAMESPACES	0x100

/**
 * struct rdg_info_request - ask for a snapshot
 * @size: the size of this structure
 * @what: RDG_INFO_* bits
 * @buffer: where to store the records
 * @length: the room in @buffer. On success, the bytes stored; with ENOSPC,
 *	the bytes needed.
 */
struct rdg_info_request {
	__u32 size;
	__u32 what;
	__aligned_u64 buffer;
	__aligned_u64 length;
};

/**
 * struct rdg_reset_request - drop every link to a peer; needs CAP_NET_ADMIN
 * @size: the size of this structure
 * @flags: 0
 * @peer: an IPv6 or IPv4-mapped address
 *
 * The ioctl returns how many links it dropped, and ENOENT if there is no
 * connection to @peer.
 */
struct rdg_reset_request {
	__u32 size;
	__u32 flags;
	__u8 peer[16];
};

enum rdg_info_type {
	RDG_INFO_TYPE_MODULE		= 1,	/* always the first */
	RDG_INFO_TYPE_COUNTER		= 2,
	RDG_INFO_TYPE_CONNECTION	= 3,
	RDG_INFO_TYPE_DROP		= 4,	/* of the preceding connection */
	RDG_INFO_TYPE_STALL		= 5,	/* of the preceding connection */
	RDG_INFO_TYPE_SOCKET		= 6,
	RDG_INFO_TYPE_PATH		= 7,	/* of the preceding connection */
	RDG_INFO_TYPE_MOVE		= 8,	/* of the preceding connection */
};

/*
 * Starts each record. @length includes it and is a multiple of 8. Skip unknown
 * types and the unknown tail of a long record; what a short one lacks is not
 * known. In records, addresses are IPv6 or IPv4-mapped, numbers are in host
 * order, text ends in NUL, and times are ages in milliseconds.
 */
struct rdg_info_header {
	__u32 type;
	__u32 length;
};

/* The age of something that has not happened. */
#define RDG_NEVER		(~(__u64)0)

/* What the namespace allows. */
#define RDG_MODULE_TCP		0x1	/* net.rdg.tcp */
#define RDG_MODULE_RAILS	0x2	/* net.rdg.rails is not empty */
#define RDG_MODULE_ISOLATED	0x4	/* no TCP, and no address has had an RDMA device */

struct rdg_info_module {
	struct rdg_info_header header;
	__aligned_u64 instance;		/* random; new after a reload */
	__aligned_u64 uptime_ms;
	__u16 protocol_min;
	__u16 protocol_max;
	__u16 family;
	__u16 service_port;
	char version[16];
	__u32 flags;
	__u16 tcp_port;
	__u16 reserved;
	__aligned_u64 netns;		/* the inode of the network namespace */
};

struct rdg_info_counter {
	struct rdg_info_header header;
	__aligned_u64 value;
	char name[32];
	char meaning[96];
};

enum rdg_state {
	RDG_STATE_IDLE		= 0,
	RDG_STATE_RESOLVING	= 1,
	RDG_STATE_CONNECTING	= 2,
	RDG_STATE_ACCEPTING	= 3,
	RDG_STATE_UP		= 4,
	RDG_STATE_DRAINING	= 5,
	RDG_STATE_BACKOFF	= 6,
};

/* Why a link dropped or an attempt failed, and what detail and extra hold. */
enum rdg_cause {
	RDG_CAUSE_NONE			= 0,
	RDG_CAUSE_COMPLETION		= 1,	/* ibv_wc_status, vendor code */
	RDG_CAUSE_QP_EVENT		= 2,	/* ibv_event_type */
	RDG_CAUSE_DISCONNECTED		= 3,	/* the peer or its TCP closed */
	RDG_CAUSE_KEEPALIVE		= 4,	/* silent for peer_timeout_ms */
	RDG_CAUSE_PROTOCOL		= 5,	/* rdg_violation */
	RDG_CAUSE_RESET			= 6,	/* by an operator */
	RDG_CAUSE_IDLE			= 7,
	RDG_CAUSE_REPLACED		= 8,	/* the peer dialled again */
	RDG_CAUSE_DEVICE_REMOVED	= 9,
	RDG_CAUSE_ADDRESS_MOVED		= 10,
	RDG_CAUSE_SHUTDOWN		= 11,	/* of the module or namespace */
	RDG_CAUSE_NO_DEVICE		= 12,	/* for the local address; errno */
	RDG_CAUSE_NO_ROUTE		= 13,	/* or no neighbour; errno */
	RDG_CAUSE_CONNECT_TIMEOUT	= 14,
	RDG_CAUSE_NO_LISTENER		= 15,	/* the peer does not run rdg */
	RDG_CAUSE_REJECTED_BY_PEER	= 16,	/* rdg_reject, peer's versions */
	RDG_CAUSE_REJECTED_HERE		= 17,	/* rdg_reject, peer's versions */
	RDG_CAUSE_CM_EVENT		= 18,	/* rdma_cm_event_type, status */
	RDG_CAUSE_LOCAL_ERROR		= 19,	/* errno */
	RDG_CAUSE_QP_STOPPED		= 20,	/* here, with no reason given */
	RDG_CAUSE_CONNECT_RESET		= 21,	/* TCP, iWARP: reset, or timed out */
	RDG_CAUSE_PORT_DOWN		= 22,	/* or its interface, on this host */
	RDG_CAUSE_MTU_CHANGED		= 23,	/* this host's new RDMA MTU */
	RDG_CAUSE_NEIGHBOUR_CHANGED	= 24,	/* the next hop's hardware address */
	RDG_CAUSE_SILENT		= 25,	/* but a probe was answered; for how many ms */
	RDG_CAUSE_BETTER_PATH		= 26,	/* no fault: a preferred path works */
	RDG_CAUSE_NOT_ALLOWED		= 27,	/* net.rdg.tcp or net.rdg.rails changed */
	RDG_CAUSE_TCP_ERROR		= 28,	/* errno */
	RDG_CAUSE_REVOKED		= 29,	/* a program took back memory that it was using */
};

/* With these, extra is the peer's lowest version << 8 | its highest. */
enum rdg_reject {
	RDG_REJECT_NONE		= 0,
	RDG_REJECT_VERSION	= 1,	/* no protocol version in common */
	RDG_REJECT_MALFORMED	= 2,	/* not a handshake, or impossible terms */
	RDG_REJECT_MTU		= 3,	/* dial again with a smaller MTU */
	RDG_REJECT_CROSSED	= 4,	/* the other side's dial wins */
	RDG_REJECT_STALE	= 5,	/* a later attempt has been seen */
	RDG_REJECT_LIMIT	= 6,	/* too many connections */
	RDG_REJECT_RESOURCES	= 7,	/* out of memory, or shutting down */
	RDG_REJECT_PROBE	= 8,	/* no fault: the answer to a probe */
	RDG_REJECT_RAIL		= 9,	/* an address is not known to be a rail */
};

enum rdg_violation {
	RDG_VIOLATION_NONE	= 0,
	RDG_VIOLATION_LENGTH	= 1,	/* a frame, record or datagram length */
	RDG_VIOLATION_TYPE	= 2,	/* an unknown record or code */
	RDG_VIOLATION_CREDITS	= 3,
	RDG_VIOLATION_ACK	= 4,	/* of something that was not sent */
	RDG_VIOLATION_ID	= 5,	/* an id or floor that went backwards */
	RDG_VIOLATION_SEQUENCE	= 6,	/* a record out of turn */
	RDG_VIOLATION_HOARDING	= 7,	/* an unfinished datagram or chunk, or unused grant */
};

struct rdg_fault {
	__u32 cause;
	__u32 detail;
	__u32 extra;
	__u32 reserved;
};

#define RDG_CONN_LOCAL		0x1	/* delivered in software */
#define RDG_CONN_DIALLED	0x2	/* this side dialled the link */
#define RDG_CONN_UNREACHABLE	0x4	/* no link for unreachable_ms */
#define RDG_CONN_BLACK_HOLE	0x8	/* large packets vanish; the MTU is lowered */
#define RDG_CONN_STARVED	0x10	/* short of memory for receives now */
#define RDG_CONN_TCP		0x20	/* the latest link is a TCP connection */
#define RDG_CONN_FALLBACK	0x40	/* the latest link is not on the best path */

/* In link_flags, while a link is up. More may be added. */
#define RDG_LINK_KEYS		0x1	/* it moves transfers by RDMA READ and WRITE */
#define RDG_LINK_LIGHT		0x2	/* this host keeps it small while it is quiet */

/*
 * Device, queue pair and recv_posted_min are the latest link's; id and terms may be an
 * attempt's. Before the first link, recv_posted_min is the size of a full ring.
 *
 * A round trip runs from sending a frame to the peer's answer, and 0 means that there
 * has been none. A wait is a pause in the peer's acks that was long enough for the
 * adapter, or TCP, to resend. Waits that are less than 30 s apart make up a spell.
 */
struct rdg_info_connection {
	struct rdg_info_header header;
	__u8 local[16];
	__u8 peer[16];
	__u32 scope_id;
	__u8 lane;
	__u8 state;
	__u8 protocol;
	__u8 device_port;
	char device[64];
	__u32 flags;
	__u32 link_id;			/* the same at both ends */
	__u32 qp_num;
	__u32 mtu;			/* 0 where the transport has none */
	__u32 frame_size;
	__u32 ring_depth;
	__u32 recv_posted;
	__u32 recv_posted_min;
	__u32 send_credits;		/* frames that this side may send */
	__u32 peer_credits;		/* frames that the peer may send */
	__u32 sends_in_flight;
	__u32 failed_attempts;		/* since the last link was up */
	__aligned_u64 peer_instance;	/* 0 if never connected */
	__aligned_u64 state_ms;
	__aligned_u64 last_heard_ms;
	__aligned_u64 oldest_ms;	/* of the oldest unresolved datagram */
	__aligned_u64 queued_datagrams;	/* waiting to be sent */
	__aligned_u64 queued_bytes;
	__aligned_u64 unacked_datagrams;
	__aligned_u64 unacked_bytes;
	__aligned_u64 sent_datagrams;	/* acknowledged */
	__aligned_u64 sent_bytes;
	__aligned_u64 received_datagrams;
	__aligned_u64 received_bytes;
	__aligned_u64 retransmits;
	__aligned_u64 duplicates;
	__aligned_u64 attempts;
	__aligned_u64 reconnects;
	__aligned_u64 drops;		/* of links, other than idle ones */
	__aligned_u64 flushes;
	__aligned_u64 peer_restarts;
	__aligned_u64 peer_restart_ms;
	__aligned_u64 starvations;	/* failed allocations for receives */
	__aligned_u64 starvation_ms;
	__aligned_u64 unbound_sent;	/* datagrams failed with ECONNREFUSED */
	__aligned_u64 unbound_sent_ms;
	__aligned_u64 unbound_received;	/* refusals for unbound ports here */
	__aligned_u64 unbound_received_ms;
	__u16 unbound_sent_port;	/* the latest of each */
	__u16 unbound_received_port;
	__u32 reserved;
	struct rdg_fault last_cause;	/* of the latest drop */
	struct rdg_fault last_error;	/* of the latest failed attempt */
	__aligned_u64 last_error_ms;
	__aligned_u64 moves;		/* to another path */
	__aligned_u64 peer_returns;	/* peer_restarts that met the instance before last */
	__aligned_u64 round_trips;	/* that were timed; at most four a second */
	__aligned_u64 round_trip_age_ms;
	__u32 round_trip_us;		/* smoothed, on the latest link */
	__u32 round_trip_worst_us;	/* on any link */
	__u32 round_trip_recent_us;	/* the best of the latest link's last three */
	__u32 round_trip_recent_load;	/* bytes that were in flight before that one */
	__aligned_u64 resend_waits;
	__aligned_u64 resend_wait_ms;	/* their total length */
	__aligned_u64 resend_wait_age_ms;
	__aligned_u64 spell_age_ms;	/* of the latest spell's beginning */
	__u32 spell_waits;
	__u32 spell_wait_ms;
	__aligned_u64 transfers;	/* of this side's, completed */
	__aligned_u64 pending_transfers;
	__aligned_u64 served_bytes;	/* that the peer's have read or written here */
	__u32 chunks;			/* of this side's transfers, awaiting their results */
	__u32 keys;			/* registrations in use, for either side's */
	__u32 send_window;		/* long frames allowed in flight; 0 if not on RDMA */
	__u32 link_flags;
};

enum rdg_transport {
	RDG_TRANSPORT_RDMA	= 1,	/* also local delivery, with RDG_CONN_LOCAL */
	RDG_TRANSPORT_TCP	= 2,
};

/* A way to the peer. Its addresses are the connection's own, or stand in for them. */
struct rdg_path_name {
	__u8 local[16];
	__u8 peer[16];
	__u32 transport;
	__u32 reserved;
};

enum rdg_path_health {
	RDG_PATH_UNTRIED	= 0,
	RDG_PATH_GOOD		= 1,	/* the peer answered the latest try */
	RDG_PATH_SILENT		= 2,	/* nothing came back */
	RDG_PATH_FAILED		= 3,	/* an error or a refusal did */
};

#define RDG_PATH_CURRENT	0x1	/* has the link, or had or is dialling the latest */
#define RDG_PATH_STAND_IN	0x2	/* an address is another rail's */

/* One of a connection's paths, best first. There is always at least one. */
struct rdg_info_path {
	struct rdg_info_header header;
	struct rdg_path_name name;
	__u32 flags;
	__u32 health;
	__u32 round_trip_ms;		/* of its probes */
	__u32 hold_ms;			/* it must be good this long for traffic to return */
	__aligned_u64 health_ms;	/* since its health changed */
	__aligned_u64 tried_ms;		/* since the latest probe */
	struct rdg_fault fault;		/* its latest, even if it is good now */
};

/* A change of path. Oldest first. The first link is one too, if it is on a fallback. */
struct rdg_info_move {
	struct rdg_info_header header;
	__aligned_u64 age_ms;
	__aligned_u64 gap_ms;		/* for which the connection had no link */
	struct rdg_path_name from;
	struct rdg_path_name to;
	struct rdg_fault cause;		/* why this host left the path */
	struct rdg_fault peer_cause;	/* why the peer did, if it said */
};

/* A link that was up, as it was when it dropped. Oldest first. */
struct rdg_info_drop {
	struct rdg_info_header header;
	__aligned_u64 age_ms;
	__aligned_u64 lifetime_ms;
	struct rdg_fault cause;
	struct rdg_fault peer_cause;	/* known after the next handshake */
	char device[64];
	__u32 link_id;
	__u32 qp_num;
	__u32 mtu;
	__u32 ring_depth;
	__u32 recv_posted;
	__u32 recv_posted_min;
	__u32 send_credits;
	__u32 peer_credits;
	__u32 sends_in_flight;
	__u32 largest_in_flight;	/* frame lengths */
	__u32 largest_completed;
	__u32 flushes;
	__aligned_u64 unacked_datagrams;
	__aligned_u64 unacked_bytes;
	struct rdg_fault local_fault;	/* what was wrong with this host's route then */
};

enum rdg_stall_reason {
	RDG_STALL_FULL	= 1,	/* the destination socket's buffer */
	RDG_STALL_BUSY	= 2,	/* the peer's memory, or its user's quota */
};

/* A port at the peer that datagrams are waiting for. */
struct rdg_info_stall {
	struct rdg_info_header header;
	__u16 port;
	__u16 reason;
	__u32 reserved;
	__aligned_u64 queued_bytes;
	__aligned_u64 oldest_ms;
};

#define RDG_SOCK_BOUND		0x1
#define RDG_SOCK_CONNECTED	0x2
#define RDG_SOCK_RDS		0x4
#define RDG_SOCK_DGRAM		0x8

/*
 * The pid and command are those of the process that bound it, or else made it.
 * Only its own user and holders of CAP_NET_ADMIN are shown them.
 */
struct rdg_info_socket {
	struct rdg_info_header header;
	__u8 local[16];
	__u8 peer[16];
	__u32 scope_id;
	__u16 port;
	__u16 peer_port;
	__u32 flags;
	__u32 lane;
	__u32 uid;
	__u32 pid;			/* 0 if outside the caller's namespace */
	char command[16];
	__aligned_u64 inode;
	__u32 sndbuf;			/* as getsockopt() gives them */
	__u32 rcvbuf;
	__u32 waiters;			/* connections waiting for room */
	__u32 reports;			/* unread */
	__aligned_u64 send_datagrams;	/* unresolved */
	__aligned_u64 send_bytes;
	__aligned_u64 recv_datagrams;	/* unread */
	__aligned_u64 recv_bytes;
	__aligned_u64 unread_ms;	/* with data waiting and no read */
	__aligned_u64 failures;
	__aligned_u64 region_bytes;
	__u32 regions;
	__u32 pinned_sends;		/* zero-copy sends and transfers, not yet completed */
	__u32 completions;		/* unread */
	__u32 reserved;
};

#endif /* _UAPI_LINUX_RDG_H */
