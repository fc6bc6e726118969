/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdg

#if !defined(_RDG_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RDG_TRACE_H

#include <linux/tracepoint.h>

#include "addr.h"
#include "proto/credit.h"
#include "proto/owner.h"
#include "proto/state.h"

/* perf reads the formats, so it needs the values of the names in them. */
TRACE_DEFINE_ENUM(RDG_STATE_IDLE);
TRACE_DEFINE_ENUM(RDG_STATE_RESOLVING);
TRACE_DEFINE_ENUM(RDG_STATE_CONNECTING);
TRACE_DEFINE_ENUM(RDG_STATE_ACCEPTING);
TRACE_DEFINE_ENUM(RDG_STATE_UP);
TRACE_DEFINE_ENUM(RDG_STATE_DRAINING);
TRACE_DEFINE_ENUM(RDG_STATE_BACKOFF);
TRACE_DEFINE_ENUM(RDG_EVENT_DEMAND);
TRACE_DEFINE_ENUM(RDG_EVENT_QUIET);
TRACE_DEFINE_ENUM(RDG_EVENT_ROUTED);
TRACE_DEFINE_ENUM(RDG_EVENT_ESTABLISHED);
TRACE_DEFINE_ENUM(RDG_EVENT_REQUEST);
TRACE_DEFINE_ENUM(RDG_EVENT_RIVAL);
TRACE_DEFINE_ENUM(RDG_EVENT_FAILED);
TRACE_DEFINE_ENUM(RDG_EVENT_DRAINED);
TRACE_DEFINE_ENUM(RDG_EVENT_TIMER);
TRACE_DEFINE_ENUM(RDG_NOTE_REFUSED_FULL);
TRACE_DEFINE_ENUM(RDG_NOTE_REFUSED_UNBOUND);
TRACE_DEFINE_ENUM(RDG_NOTE_REFUSED_BUSY);
TRACE_DEFINE_ENUM(RDG_VERDICT_REFUSED);
TRACE_DEFINE_ENUM(RDG_VERDICT_RESET);
TRACE_DEFINE_ENUM(RDG_VERDICT_EXPIRED);
TRACE_DEFINE_ENUM(RDG_VERDICT_CANCELLED);
TRACE_DEFINE_ENUM(RDG_VERDICT_EVICTED);
TRACE_DEFINE_ENUM(RDG_VERDICT_NO_REGION);
TRACE_DEFINE_ENUM(RDG_VERDICT_RANGE);
TRACE_DEFINE_ENUM(RDG_VERDICT_RIGHTS);
TRACE_DEFINE_ENUM(RDG_VERDICT_CONTENDED);
TRACE_DEFINE_ENUM(RDG_VERDICT_UNSUPPORTED);

#define rdg_show_state(state)						\
	__print_symbolic(state,						\
			 { RDG_STATE_IDLE, "idle" },			\
			 { RDG_STATE_RESOLVING, "resolving" },		\
			 { RDG_STATE_CONNECTING, "connecting" },	\
			 { RDG_STATE_ACCEPTING, "accepting" },		\
			 { RDG_STATE_UP, "up" },			\
			 { RDG_STATE_DRAINING, "draining" },		\
			 { RDG_STATE_BACKOFF, "backoff" })

#define rdg_show_event(event)						\
	__print_symbolic(event,						\
			 { RDG_EVENT_DEMAND, "demand" },		\
			 { RDG_EVENT_QUIET, "quiet" },			\
			 { RDG_EVENT_ROUTED, "routed" },		\
			 { RDG_EVENT_ESTABLISHED, "established" },	\
			 { RDG_EVENT_REQUEST, "request" },		\
			 { RDG_EVENT_RIVAL, "rival" },			\
			 { RDG_EVENT_FAILED, "failed" },		\
			 { RDG_EVENT_DRAINED, "drained" },		\
			 { RDG_EVENT_TIMER, "timer" })

#define rdg_show_refusal(note)						\
	__print_symbolic(note,						\
			 { RDG_NOTE_REFUSED_FULL, "full" },		\
			 { RDG_NOTE_REFUSED_UNBOUND, "unbound" },	\
			 { RDG_NOTE_REFUSED_BUSY, "busy" })

#define rdg_show_verdict(verdict)					\
	__print_symbolic(verdict,					\
			 { RDG_VERDICT_REFUSED, "refused" },		\
			 { RDG_VERDICT_RESET, "reset" },		\
			 { RDG_VERDICT_EXPIRED, "expired" },		\
			 { RDG_VERDICT_CANCELLED, "cancelled" },	\
			 { RDG_VERDICT_EVICTED, "evicted" },		\
			 { RDG_VERDICT_NO_REGION, "no_region" },	\
			 { RDG_VERDICT_RANGE, "range" },		\
			 { RDG_VERDICT_RIGHTS, "rights" },		\
			 { RDG_VERDICT_CONTENDED, "contended" },	\
			 { RDG_VERDICT_UNSUPPORTED, "unsupported" })

TRACE_EVENT(rdg_state,
	    TP_PROTO(const char *conn, u8 from, u8 event, u8 to),
	    TP_ARGS(conn, from, event, to),
	    TP_STRUCT__entry(__array(char, conn, RDG_NAME_LEN)
			     __field(u8, from)
			     __field(u8, event)
			     __field(u8, to)),
	    TP_fast_assign(memcpy(__entry->conn, conn, RDG_NAME_LEN);
			   __entry->from = from;
			   __entry->event = event;
			   __entry->to = to;),
	    TP_printk("%s: from=%s event=%s to=%s", __entry->conn,
		      rdg_show_state(__entry->from), rdg_show_event(__entry->event),
		      rdg_show_state(__entry->to))
);

/* The figures are those after the frame was built or processed. */
TRACE_EVENT(rdg_frame,
	    TP_PROTO(const char *conn, bool sent, u32 len, const struct rdg_credits *credits,
		     u32 unacked),
	    TP_ARGS(conn, sent, len, credits, unacked),
	    TP_STRUCT__entry(__array(char, conn, RDG_NAME_LEN)
			     __field(bool, sent)
			     __field(u32, len)
			     __field(u32, credits)
			     __field(u32, peer_credits)
			     __field(u32, unacked)),
	    TP_fast_assign(memcpy(__entry->conn, conn, RDG_NAME_LEN);
			   __entry->sent = sent;
			   __entry->len = len;
			   __entry->credits = credits->ours;
			   __entry->peer_credits = credits->theirs;
			   __entry->unacked = unacked;),
	    TP_printk("%s: %s len=%u credits=%u peer_credits=%u unacked=%u",
		      __entry->conn, __entry->sent ? "sent" : "received", __entry->len,
		      __entry->credits, __entry->peer_credits, __entry->unacked)
);

TRACE_EVENT(rdg_completion,
	    TP_PROTO(u32 qp_num, bool send, u32 status, u32 vendor),
	    TP_ARGS(qp_num, send, status, vendor),
	    TP_STRUCT__entry(__field(u32, qp_num)
			     __field(bool, send)
			     __field(u32, status)
			     __field(u32, vendor)),
	    TP_fast_assign(__entry->qp_num = qp_num;
			   __entry->send = send;
			   __entry->status = status;
			   __entry->vendor = status ? vendor : 0;),
	    TP_printk("qp=%u %s status=%u vendor=0x%x", __entry->qp_num,
		      __entry->send ? "send" : "receive", __entry->status,
		      __entry->vendor)
);

/* The end of a link, or of an attempt to make one. */
TRACE_EVENT(rdg_drop,
	    TP_PROTO(const char *conn, bool was_up, const struct rdg_fault *fault),
	    TP_ARGS(conn, was_up, fault),
	    TP_STRUCT__entry(__array(char, conn, RDG_NAME_LEN)
			     __field(bool, was_up)
			     __field(u32, cause)
			     __field(u32, detail)
			     __field(u32, extra)),
	    TP_fast_assign(memcpy(__entry->conn, conn, RDG_NAME_LEN);
			   __entry->was_up = was_up;
			   __entry->cause = fault->cause;
			   __entry->detail = fault->detail;
			   __entry->extra = fault->extra;),
	    TP_printk("%s: %s cause=%u detail=%u extra=0x%x", __entry->conn,
		      __entry->was_up ? "link" : "attempt", __entry->cause,
		      __entry->detail, __entry->extra)
);

/* This host has refused the peer's datagrams for one of its ports. */
TRACE_EVENT(rdg_refusal,
	    TP_PROTO(const char *conn, u16 port, u8 reason),
	    TP_ARGS(conn, port, reason),
	    TP_STRUCT__entry(__array(char, conn, RDG_NAME_LEN)
			     __field(u16, port)
			     __field(u8, reason)),
	    TP_fast_assign(memcpy(__entry->conn, conn, RDG_NAME_LEN);
			   __entry->port = port;
			   __entry->reason = reason;),
	    TP_printk("%s: port=%u reason=%s", __entry->conn, __entry->port,
		      rdg_show_refusal(__entry->reason))
);

/* A datagram from this host has ended in another way than by its delivery. */
TRACE_EVENT(rdg_failure,
	    TP_PROTO(const char *conn, u16 sport, u16 port, u32 len, u8 reason),
	    TP_ARGS(conn, sport, port, len, reason),
	    TP_STRUCT__entry(__array(char, conn, RDG_NAME_LEN)
			     __field(u16, sport)
			     __field(u16, port)
			     __field(u32, len)
			     __field(u8, reason)),
	    TP_fast_assign(memcpy(__entry->conn, conn, RDG_NAME_LEN);
			   __entry->sport = sport;
			   __entry->port = port;
			   __entry->len = len;
			   __entry->reason = reason;),
	    TP_printk("%s: sport=%u port=%u len=%u reason=%s", __entry->conn, __entry->sport,
		      __entry->port, __entry->len, rdg_show_verdict(__entry->reason))
);

#endif /* _RDG_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
