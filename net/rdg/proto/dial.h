/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The decisions about making and replacing links: when to dial, which of two
 * crossed dials wins, which requests came too late, and what a failure means.
 *
 * Whoever runs a connection only records facts in these structures, asks
 * rdg_dial_decide() what to do, and does it. The module and the simulation
 * therefore make the same decisions. The caller serialises all calls.
 */
#ifndef _RDG_PROTO_DIAL_H
#define _RDG_PROTO_DIAL_H

#include <linux/list.h>

#include "credit.h"
#include "handshake.h"
#include "state.h"

/* Each link that lingers keeps its rings, so a path with this many is not dialled. */
#define RDG_MAX_LINGERING	2

/**
 * struct rdg_link_status - how far a link has come
 * @node: in &rdg_peering.requests, while it holds a request that has no answer
 * @peer: the peer's request, acceptance or refusal
 * @fault: the first cause of failure. Nothing is sent once it is set.
 * @role: our part in its handshake, an &enum rdg_role
 * @routed: a route has been found, so the link can connect
 * @established: the handshake is over
 */
struct rdg_link_status {
	struct list_head node;
	struct rdg_hello peer;
	struct rdg_fault fault;
	u8 role;
	bool routed;
	bool established;
};

/**
 * struct rdg_peering - what all the attempts of one connection share
 * @session: what both sides must remember for ids to stay valid
 * @requests: links that hold a peer's request, oldest first
 * @last_dial: the number of our latest dial; it starts at random
 * @peer_is_lower: the peer has the lower address, and so wins when dials cross
 */
struct rdg_peering {
	struct rdg_session session;
	struct list_head requests;
	u32 last_dial;
	bool peer_is_lower;
};

/**
 * struct rdg_dial - an attempt to have a link, and what earlier attempts taught
 * @state: where it is
 * @terms: our offer, and then what was agreed
 * @link_id: the number of the dial, from either side, that made the link
 * @failures: attempts and short-lived links in a row
 * @handshake_ms: how long the peer took to answer our latest successful dial
 * @mtu_cap: the largest MTU that the peer takes, as its rejection said; or 0
 */
struct rdg_dial {
	enum rdg_state state;
	struct rdg_hello terms;
	u32 link_id;
	u32 failures;
	u32 handshake_ms;
	u16 mtu_cap;
};

/**
 * struct rdg_dial_facts - what only the caller knows
 * @link: the attempt's link, or NULL
 * @lingering: earlier links, on the path to dial, that are still being destroyed
 * @wanted: there is something to send, or a watcher
 * @dying: the connection is being destroyed
 * @may_dial: rdg_failover_choose() has found a path to dial now
 */
struct rdg_dial_facts {
	const struct rdg_link_status *link;
	unsigned int lingering;
	bool wanted;
	bool dying;
	bool may_dial;
};

/**
 * struct rdg_decision - what to do next
 * @event: why; %RDG_NR_EVENTS if a stale request is declined, which is no event
 * @step: the action, and the state to enter before it is taken
 * @reject: with %RDG_ACTION_DECLINE, the answer to the first request
 * @fault: with %RDG_ACTION_DRAIN, the cause to give a link that has not failed yet
 */
struct rdg_decision {
	enum rdg_event event;
	struct rdg_transition step;
	enum rdg_reject reject;
	struct rdg_fault fault;
};

bool rdg_dial_hold(struct rdg_peering *peering, struct rdg_link_status *request);
bool rdg_dial_decide(const struct rdg_peering *peering, const struct rdg_dial *dial,
		     const struct rdg_dial_facts *facts, struct rdg_decision *decision);
void rdg_dial_offer(struct rdg_peering *peering, struct rdg_dial *dial,
		    const struct rdg_hello *limits);
enum rdg_continuity rdg_dial_answer(struct rdg_peering *peering, struct rdg_dial *dial,
				    const struct rdg_hello *limits,
				    const struct rdg_hello *request, u64 fresh_id);
enum rdg_continuity rdg_dial_join(struct rdg_peering *peering, struct rdg_dial *dial,
				  const struct rdg_link_status *link, u64 fresh_id);
unsigned int rdg_dial_timeout_ms(const struct rdg_dial *dial, unsigned int base_ms);
bool rdg_dial_end_attempt(struct rdg_dial *dial, const struct rdg_link_status *link);
void rdg_dial_end_link(struct rdg_dial *dial, enum rdg_cause cause, u64 lifetime_ms);

/**
 * rdg_dial_take_request() - remove the oldest request, to accept or decline it
 * @peering: the connection, for which rdg_dial_decide() has just chosen
 *	%RDG_ACTION_ACCEPT or %RDG_ACTION_DECLINE
 *
 * Return: the request, which the caller must answer.
 */
static inline struct rdg_link_status *rdg_dial_take_request(struct rdg_peering *peering)
{
	struct rdg_link_status *request;

	request = list_first_entry(&peering->requests, struct rdg_link_status, node);
	list_del(&request->node);
	return request;
}

/* A hello's range of versions, packed for &rdg_fault.extra. */
static inline u32 rdg_hello_versions(const struct rdg_hello *hello)
{
	return hello->version_min << 8 | hello->version_max;
}

#endif /* _RDG_PROTO_DIAL_H */
