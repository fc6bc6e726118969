// SPDX-License-Identifier: GPL-2.0
/* The state table and its timeouts. These functions keep no state and never sleep. */
#include <linux/minmax.h>

#include "state.h"

/*
 * If a request arrives while there is a link, that link is drained and the
 * request is held until BACKOFF, which accepts it at once. The exception is a
 * request from a higher address while our own request is out: ours wins.
 */
static const struct rdg_transition transitions[RDG_NR_STATES][RDG_NR_EVENTS] = {
	[RDG_STATE_IDLE] = {
		[RDG_EVENT_DEMAND]	= { RDG_ACTION_DIAL,	RDG_STATE_RESOLVING },
		[RDG_EVENT_REQUEST]	= { RDG_ACTION_ACCEPT,	RDG_STATE_ACCEPTING },
		[RDG_EVENT_RIVAL]	= { RDG_ACTION_ACCEPT,	RDG_STATE_ACCEPTING },
	},
	[RDG_STATE_RESOLVING] = {
		[RDG_EVENT_ROUTED]	= { RDG_ACTION_CONNECT,	RDG_STATE_CONNECTING },
		[RDG_EVENT_REQUEST]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
		[RDG_EVENT_RIVAL]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
		[RDG_EVENT_FAILED]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
	},
	[RDG_STATE_CONNECTING] = {
		[RDG_EVENT_ESTABLISHED]	= { RDG_ACTION_START,	RDG_STATE_UP },
		[RDG_EVENT_REQUEST]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
		[RDG_EVENT_RIVAL]	= { RDG_ACTION_DECLINE,	RDG_STATE_CONNECTING },
		[RDG_EVENT_FAILED]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
	},
	[RDG_STATE_ACCEPTING] = {
		[RDG_EVENT_ESTABLISHED]	= { RDG_ACTION_START,	RDG_STATE_UP },
		[RDG_EVENT_REQUEST]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
		[RDG_EVENT_RIVAL]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
		[RDG_EVENT_FAILED]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
	},
	[RDG_STATE_UP] = {
		[RDG_EVENT_REQUEST]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
		[RDG_EVENT_RIVAL]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
		[RDG_EVENT_FAILED]	= { RDG_ACTION_DRAIN,	RDG_STATE_DRAINING },
	},
	[RDG_STATE_DRAINING] = {
		[RDG_EVENT_DRAINED]	= { RDG_ACTION_WAIT,	RDG_STATE_BACKOFF },
	},
	[RDG_STATE_BACKOFF] = {
		[RDG_EVENT_QUIET]	= { RDG_ACTION_REST,	RDG_STATE_IDLE },
		[RDG_EVENT_REQUEST]	= { RDG_ACTION_ACCEPT,	RDG_STATE_ACCEPTING },
		[RDG_EVENT_RIVAL]	= { RDG_ACTION_ACCEPT,	RDG_STATE_ACCEPTING },
		[RDG_EVENT_TIMER]	= { RDG_ACTION_DIAL,	RDG_STATE_RESOLVING },
	},
};

struct rdg_transition rdg_state_step(enum rdg_state state, enum rdg_event event)
{
	struct rdg_transition step = transitions[state][event];

	if (step.action == RDG_ACTION_IGNORE)
		step.next = state;
	return step;
}

/**
 * rdg_backoff_ms() - choose the pause before the next dial
 * @failures: attempts and short-lived links in a row
 * @max_ms: the longest pause
 * @random: any random number
 *
 * Return: milliseconds, from 50 to 100% of a pause that starts at 10 and doubles
 *	with every second failure up to @max_ms.
 */
unsigned int rdg_backoff_ms(unsigned int failures, unsigned int max_ms, u32 random)
{
	unsigned int ms = min(10U << min(failures / 2, 16U), max_ms);

	return ms - random % (ms / 2 + 1);
}

/**
 * rdg_attempt_ms() - choose the timeout for a step of a dial
 * @failures: attempts and short-lived links in a row
 * @base_ms: the usual timeout
 *
 * Short attempts notice a healed path soon. An occasional long one gets through
 * to a peer that is merely too slow for them.
 *
 * Return: @base_ms; but twice that after the fourth failure, and four times that
 *	after every fourth from then on.
 */
unsigned int rdg_attempt_ms(unsigned int failures, unsigned int base_ms)
{
	return failures && failures % 4 == 0 ? min(failures / 2, 4U) * base_ms : base_ms;
}
