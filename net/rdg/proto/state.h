/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a connection. The states are enum rdg_state. */
#ifndef _RDG_PROTO_STATE_H
#define _RDG_PROTO_STATE_H

#include <uapi/linux/rdg.h>

#define RDG_NR_STATES (RDG_STATE_BACKOFF + 1)

enum rdg_event {
	RDG_EVENT_DEMAND,	/* there is something to send, or a watcher */
	RDG_EVENT_QUIET,	/* there is neither */
	RDG_EVENT_ROUTED,
	RDG_EVENT_ESTABLISHED,	/* or the first frame arrived */
	RDG_EVENT_REQUEST,	/* from a lower address than ours */
	RDG_EVENT_RIVAL,	/* a request from a higher one */
	RDG_EVENT_FAILED,	/* any error or deadline; a reset; idleness */
	RDG_EVENT_DRAINED,
	RDG_EVENT_TIMER,
	RDG_NR_EVENTS
};

enum rdg_action {
	RDG_ACTION_IGNORE,	/* the event means nothing in this state */
	RDG_ACTION_DIAL,
	RDG_ACTION_CONNECT,
	RDG_ACTION_ACCEPT,
	RDG_ACTION_DECLINE,
	RDG_ACTION_START,
	RDG_ACTION_DRAIN,
	RDG_ACTION_WAIT,
	RDG_ACTION_REST,
};

struct rdg_transition {
	u8 action;		/* enum rdg_action */
	u8 next;		/* enum rdg_state */
};

struct rdg_transition rdg_state_step(enum rdg_state state, enum rdg_event event);
unsigned int rdg_backoff_ms(unsigned int failures, unsigned int max_ms, u32 random);
unsigned int rdg_attempt_ms(unsigned int failures, unsigned int base_ms);

#endif /* _RDG_PROTO_STATE_H */
