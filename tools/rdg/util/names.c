// SPDX-License-Identifier: GPL-2.0
/* Names for the module's numbers, and words for its faults. */
#include <stdlib.h>
#include <string.h>

#include "util/address.h"
#include "util/names.h"

#define NAMES(...) {							\
	.at = (const char *const [])__VA_ARGS__,			\
	.count = ARRAY_SIZE(((const char *const [])__VA_ARGS__)),	\
}

/* The lists that are not static are part of the snapshot format. */
const struct names state_names = NAMES({
	[RDG_STATE_IDLE]		= "idle",
	[RDG_STATE_RESOLVING]		= "resolving",
	[RDG_STATE_CONNECTING]		= "connecting",
	[RDG_STATE_ACCEPTING]		= "accepting",
	[RDG_STATE_UP]			= "up",
	[RDG_STATE_DRAINING]		= "draining",
	[RDG_STATE_BACKOFF]		= "backoff",
});

const struct names cause_names = NAMES({
	[RDG_CAUSE_NONE]		= "none",
	[RDG_CAUSE_COMPLETION]		= "completion",
	[RDG_CAUSE_QP_EVENT]		= "qp_event",
	[RDG_CAUSE_DISCONNECTED]	= "disconnected",
	[RDG_CAUSE_KEEPALIVE]		= "keepalive",
	[RDG_CAUSE_PROTOCOL]		= "protocol",
	[RDG_CAUSE_RESET]		= "reset",
	[RDG_CAUSE_IDLE]		= "idle",
	[RDG_CAUSE_REPLACED]		= "replaced",
	[RDG_CAUSE_DEVICE_REMOVED]	= "device_removed",
	[RDG_CAUSE_ADDRESS_MOVED]	= "address_moved",
	[RDG_CAUSE_SHUTDOWN]		= "shutdown",
	[RDG_CAUSE_NO_DEVICE]		= "no_device",
	[RDG_CAUSE_NO_ROUTE]		= "no_route",
	[RDG_CAUSE_CONNECT_TIMEOUT]	= "connect_timeout",
	[RDG_CAUSE_NO_LISTENER]		= "no_listener",
	[RDG_CAUSE_REJECTED_BY_PEER]	= "rejected_by_peer",
	[RDG_CAUSE_REJECTED_HERE]	= "rejected_here",
	[RDG_CAUSE_CM_EVENT]		= "cm_event",
	[RDG_CAUSE_LOCAL_ERROR]		= "local_error",
	[RDG_CAUSE_QP_STOPPED]		= "qp_stopped",
	[RDG_CAUSE_CONNECT_RESET]	= "connect_reset",
	[RDG_CAUSE_PORT_DOWN]		= "port_down",
	[RDG_CAUSE_MTU_CHANGED]		= "mtu_changed",
	[RDG_CAUSE_NEIGHBOUR_CHANGED]	= "neighbour_changed",
	[RDG_CAUSE_SILENT]		= "silent",
	[RDG_CAUSE_BETTER_PATH]		= "better_path",
	[RDG_CAUSE_NOT_ALLOWED]		= "not_allowed",
	[RDG_CAUSE_TCP_ERROR]		= "tcp_error",
	[RDG_CAUSE_REVOKED]		= "revoked",
});

const struct names stall_names = NAMES({
	[RDG_STALL_FULL]		= "full",
	[RDG_STALL_BUSY]		= "busy",
});

const struct names transport_names = NAMES({
	[RDG_TRANSPORT_RDMA]		= "rdma",
	[RDG_TRANSPORT_TCP]		= "tcp",
});

const struct names health_names = NAMES({
	[RDG_PATH_UNTRIED]		= "untried",
	[RDG_PATH_GOOD]			= "good",
	[RDG_PATH_SILENT]		= "silent",
	[RDG_PATH_FAILED]		= "failed",
});

const struct names module_flag_names = NAMES({ "tcp", "rails", "isolated" });

const struct names connection_flag_names = NAMES({
	"local", "dialled", "unreachable", "black_hole", "starved", "tcp", "fallback",
});

const struct names link_flag_names = NAMES({ "keys", "light" });

const struct names socket_flag_names = NAMES({ "bound", "connected", "rds", "dgram" });

/* enum ibv_wc_status */
static const struct names completion_names = NAMES({
	"SUCCESS", "LOC_LEN_ERR", "LOC_QP_OP_ERR", "LOC_EEC_OP_ERR",
	"LOC_PROT_ERR", "WR_FLUSH_ERR", "MW_BIND_ERR", "BAD_RESP_ERR",
	"LOC_ACCESS_ERR", "REM_INV_REQ_ERR", "REM_ACCESS_ERR", "REM_OP_ERR",
	"RETRY_EXC_ERR", "RNR_RETRY_EXC_ERR", "LOC_RDD_VIOL_ERR",
	"REM_INV_RD_REQ_ERR", "REM_ABORT_ERR", "INV_EECN_ERR",
	"INV_EEC_STATE_ERR", "FATAL_ERR", "RESP_TIMEOUT_ERR", "GENERAL_ERR",
});

/* enum ibv_event_type */
static const struct names qp_event_names = NAMES({
	"CQ_ERR", "QP_FATAL", "QP_REQ_ERR", "QP_ACCESS_ERR", "COMM_EST",
	"SQ_DRAINED", "PATH_MIG", "PATH_MIG_ERR", "DEVICE_FATAL",
});

/* enum rdma_cm_event_type */
static const struct names cm_event_names = NAMES({
	"ADDR_RESOLVED", "ADDR_ERROR", "ROUTE_RESOLVED", "ROUTE_ERROR",
	"CONNECT_REQUEST", "CONNECT_RESPONSE", "CONNECT_ERROR", "UNREACHABLE",
	"REJECTED", "ESTABLISHED", "DISCONNECTED", "DEVICE_REMOVAL",
	"MULTICAST_JOIN", "MULTICAST_ERROR", "ADDR_CHANGE", "TIMEWAIT_EXIT",
});

static const struct names reject_words = NAMES({
	[RDG_REJECT_NONE]		= "no reason given",
	[RDG_REJECT_VERSION]		= "no protocol version in common",
	[RDG_REJECT_MALFORMED]		= "a malformed handshake",
	[RDG_REJECT_MTU]		= "a smaller MTU is needed",
	[RDG_REJECT_CROSSED]		= "the dials crossed",
	[RDG_REJECT_STALE]		= "a stale attempt",
	[RDG_REJECT_LIMIT]		= "too many connections",
	[RDG_REJECT_RESOURCES]		= "out of memory, or shutting down",
	[RDG_REJECT_PROBE]		= "it was only a probe",
	[RDG_REJECT_RAIL]		= "an address is not a known rail",
});

static const struct names violation_words = NAMES({
	[RDG_VIOLATION_LENGTH]		= "an impossible length",
	[RDG_VIOLATION_TYPE]		= "an unknown record",
	[RDG_VIOLATION_CREDITS]		= "impossible credits",
	[RDG_VIOLATION_ACK]		= "an ack of something never sent",
	[RDG_VIOLATION_ID]		= "an id that went backwards",
	[RDG_VIOLATION_SEQUENCE]	= "a record out of turn",
	[RDG_VIOLATION_HOARDING]	= "an unfinished datagram or chunk, or an unused grant",
});

static const struct names cause_words = NAMES({
	[RDG_CAUSE_NONE]		= "none",
	[RDG_CAUSE_DISCONNECTED]	= "the peer disconnected",
	[RDG_CAUSE_KEEPALIVE]		= "the peer fell silent",
	[RDG_CAUSE_RESET]		= "reset by an operator",
	[RDG_CAUSE_IDLE]		= "closed while idle",
	[RDG_CAUSE_REPLACED]		= "the peer dialled again",
	[RDG_CAUSE_DEVICE_REMOVED]	= "the RDMA device was removed",
	[RDG_CAUSE_ADDRESS_MOVED]	= "the local address moved",
	[RDG_CAUSE_SHUTDOWN]		= "rdg was shut down",
	[RDG_CAUSE_NO_DEVICE]		= "no RDMA device has the local address",
	[RDG_CAUSE_NO_ROUTE]		= "no route or neighbour for the peer",
	[RDG_CAUSE_CONNECT_TIMEOUT]	= "the handshake timed out",
	[RDG_CAUSE_NO_LISTENER]		= "the peer does not run rdg",
	[RDG_CAUSE_QP_STOPPED]		= "its device stopped the queue pair, and gave no reason",
	[RDG_CAUSE_CONNECT_RESET]	= "the TCP connection was reset, or timed out",
	[RDG_CAUSE_PORT_DOWN]		= "the local port or interface is down",
	[RDG_CAUSE_NEIGHBOUR_CHANGED]	= "the next hop's hardware address changed",
	[RDG_CAUSE_BETTER_PATH]		= "a better path works",
	[RDG_CAUSE_NOT_ALLOWED]		= "the settings no longer allow the path",
	[RDG_CAUSE_REVOKED]		= "a program took back memory that a transfer was using",
});

static const char *lookup(const struct names *names, __u64 value)
{
	return value < names->count ? names->at[value] : NULL;
}

const char *name_of(const struct names *names, __u64 value)
{
	if (value == NAME_UNKNOWN)
		return "unknown";
	return lookup(names, value) ?: text("%llu", value);
}

__u64 name_value(const struct names *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (names->at[i] && !strcmp(names->at[i], name))
			return i;
	return NAME_UNKNOWN;
}

const char *path_text(const struct rdg_path_name *name)
{
	const char *transport = name->transport == RDG_TRANSPORT_RDMA ? "RDMA" :
				name->transport == RDG_TRANSPORT_TCP ? "TCP" :
				name_of(&transport_names, name->transport);

	return text("%s %s -> %s", transport, ip_text(name->local),
		    ip_text(name->peer));
}

const char *versions_text(unsigned int lowest, unsigned int highest)
{
	if (lowest == highest)
		return text("version %u", lowest);
	return text("versions %u to %u", lowest, highest);
}

static const char *reject_text(const struct rdg_fault *fault)
{
	const char *words = name_of(&reject_words, fault->detail);

	if (fault->detail != RDG_REJECT_VERSION)
		return words;
	return text("%s (the peer speaks %s)", words,
		    versions_text(fault->extra >> 8, fault->extra & 0xff));
}

const char *fault_text(const struct rdg_fault *fault)
{
	__u32 detail = fault->detail;

	switch (fault->cause) {
	case RDG_CAUSE_COMPLETION:
		return text("%s (status %u%s)",
			    lookup(&completion_names, detail) ?: "an error",
			    detail, fault->extra ?
			    text(", vendor code %#x", fault->extra) : "");
	case RDG_CAUSE_QP_EVENT:
		return text("queue pair event %s",
			    name_of(&qp_event_names, detail));
	case RDG_CAUSE_PROTOCOL:
		return text("the peer broke the protocol: %s",
			    name_of(&violation_words, detail));
	case RDG_CAUSE_REJECTED_BY_PEER:
		return text("rejected by the peer: %s", reject_text(fault));
	case RDG_CAUSE_REJECTED_HERE:
		return text("rejected the peer: %s", reject_text(fault));
	case RDG_CAUSE_CM_EVENT:
		return text("connection manager event %s (status %d)",
			    name_of(&cm_event_names, detail), (int)fault->extra);
	case RDG_CAUSE_MTU_CHANGED:
		return detail ? text("the path's RDMA MTU changed to %u", detail) :
				"the path's MTU changed";
	case RDG_CAUSE_LOCAL_ERROR:
		return text("a local error: %s", strerror(detail));
	case RDG_CAUSE_SILENT:
		return detail ? text("the path was silent for %s", duration_text(detail)) :
				"the path was silent";
	case RDG_CAUSE_TCP_ERROR:
		return text("a TCP error: %s", strerror(detail));
	default:
		return lookup(&cause_words, fault->cause) ?:
		       "a cause that this program does not know";
	}
}
