// SPDX-License-Identifier: GPL-2.0
/*
 * Deciding about dials and requests. The caller serialises all calls for one
 * connection, and none of them sleeps.
 */
#include <linux/log2.h>

#include "dial.h"

/* Requests pile up only while the worker is busy, as when it drains a link. */
#define RDG_MAX_REQUESTS	4
/* A link that lasted less than this does not end a run of failures. */
#define RDG_STABLE_MS		250
/* A peer cannot stretch our timeouts for ever by answering ever later. */
#define RDG_MAX_HANDSHAKE_MS	5000U

/**
 * rdg_dial_hold() - keep a peer's request until rdg_dial_decide() answers it
 * @peering: the connection
 * @request: a link whose hello has passed rdg_handshake_check()
 *
 * Return: false if too many are waiting, in which case the caller must refuse it.
 */
bool rdg_dial_hold(struct rdg_peering *peering, struct rdg_link_status *request)
{
	unsigned int count = 0;
	struct list_head *node;

	list_for_each(node, &peering->requests)
		if (++count == RDG_MAX_REQUESTS)
			return false;
	list_add_tail(&request->node, &peering->requests);
	return true;
}

/* Returns RDG_NR_EVENTS if the link has nothing to report. */
static enum rdg_event rdg_dial_link_event(const struct rdg_dial *dial,
					  const struct rdg_dial_facts *facts,
					  struct rdg_fault *fault)
{
	const struct rdg_link_status *link = facts->link;
	enum rdg_reject reject = RDG_REJECT_NONE;

	if (dial->state == RDG_STATE_DRAINING)
		return RDG_EVENT_DRAINED;
	if (!link)
		return dial->state == RDG_STATE_RESOLVING ? RDG_EVENT_FAILED : RDG_NR_EVENTS;
	if (facts->dying || link->fault.cause) {
		fault->cause = RDG_CAUSE_SHUTDOWN;
		return RDG_EVENT_FAILED;
	}
	if (!link->established || dial->state == RDG_STATE_UP)
		return RDG_NR_EVENTS;

	if (link->role == RDG_ROLE_DIALLER)
		reject = rdg_handshake_check_reply(&dial->terms, &link->peer);
	if (!reject)
		return RDG_EVENT_ESTABLISHED;
	*fault = (struct rdg_fault){
		RDG_CAUSE_REJECTED_HERE, reject, rdg_hello_versions(&link->peer)
	};
	return RDG_EVENT_FAILED;
}

/*
 * Returns the event for the oldest request, or RDG_NR_EVENTS if it is to be
 * declined as stale: a newer one is waiting, it has failed, the peer has given
 * it up, or the connection is being destroyed.
 */
static enum rdg_event rdg_dial_request_event(const struct rdg_peering *peering, bool dying)
{
	const struct rdg_link_status *request;

	request = list_first_entry(&peering->requests, struct rdg_link_status, node);
	if (dying || !list_is_singular(&peering->requests) || request->fault.cause ||
	    rdg_session_is_stale(&peering->session, &request->peer))
		return RDG_NR_EVENTS;
	return peering->peer_is_lower ? RDG_EVENT_REQUEST : RDG_EVENT_RIVAL;
}

/* Why a link ends that the oldest request replaces. Going back to a better path is no fault. */
static enum rdg_cause rdg_dial_replacement(const struct rdg_peering *peering,
					   const struct rdg_dial *dial)
{
	const struct rdg_link_status *request;

	request = list_first_entry(&peering->requests, struct rdg_link_status, node);
	if (dial->state == RDG_STATE_UP && request->peer.last_link == dial->link_id &&
	    request->peer.last_cause == RDG_CAUSE_BETTER_PATH)
		return RDG_CAUSE_BETTER_PATH;
	return RDG_CAUSE_REPLACED;
}

static enum rdg_event rdg_dial_own_event(enum rdg_state state, const struct rdg_dial_facts *facts)
{
	if (state == RDG_STATE_RESOLVING && facts->link->routed)
		return RDG_EVENT_ROUTED;
	if (state == RDG_STATE_IDLE && facts->wanted)
		return RDG_EVENT_DEMAND;
	if (facts->lingering >= RDG_MAX_LINGERING)
		return RDG_NR_EVENTS;
	if (state == RDG_STATE_BACKOFF && !facts->wanted)
		return RDG_EVENT_QUIET;
	if (state == RDG_STATE_BACKOFF && facts->may_dial)
		return RDG_EVENT_TIMER;
	return RDG_NR_EVENTS;
}

/**
 * rdg_dial_decide() - find the next thing for an attempt to do
 * @peering: the connection
 * @dial: the attempt
 * @facts: the rest of the situation
 * @decision: filled in
 *
 * Events are read off the present facts and not from a queue, so none can be lost
 * or outlive the link that it is about. The caller enters the decision's state,
 * takes its action, and asks again.
 *
 * Return: false if there is nothing to do until a fact changes.
 */
bool rdg_dial_decide(const struct rdg_peering *peering, const struct rdg_dial *dial,
		     const struct rdg_dial_facts *facts, struct rdg_decision *decision)
{
	enum rdg_event event;

	decision->fault = (struct rdg_fault){ RDG_CAUSE_REPLACED };
	/* The link comes first, because an acceptance tells which requests are stale. */
	event = rdg_dial_link_event(dial, facts, &decision->fault);
	if (event == RDG_NR_EVENTS && !list_empty(&peering->requests)) {
		event = rdg_dial_request_event(peering, facts->dying);
		decision->fault.cause = rdg_dial_replacement(peering, dial);
	} else if (event == RDG_NR_EVENTS) {
		event = rdg_dial_own_event(dial->state, facts);
	}

	decision->event = event;
	if (event == RDG_NR_EVENTS) {
		decision->step = (struct rdg_transition){ RDG_ACTION_DECLINE, dial->state };
		decision->reject = RDG_REJECT_STALE;
		return !list_empty(&peering->requests);
	}
	decision->step = rdg_state_step(dial->state, event);
	decision->reject = RDG_REJECT_CROSSED;
	return true;
}

/* The timeout for each step of the next dial, which allows for a path known to be slow. */
unsigned int rdg_dial_timeout_ms(const struct rdg_dial *dial, unsigned int base_ms)
{
	unsigned int known_ms = 2 * min(dial->handshake_ms, RDG_MAX_HANDSHAKE_MS);

	return max(rdg_attempt_ms(dial->failures, base_ms), known_ms);
}

/**
 * rdg_dial_offer() - prepare the hello of a new dial in @dial->terms
 * @peering: the connection
 * @dial: the attempt
 * @limits: what this host can do on the link
 */
void rdg_dial_offer(struct rdg_peering *peering, struct rdg_dial *dial,
		    const struct rdg_hello *limits)
{
	dial->terms = *limits;
	if (dial->mtu_cap)
		dial->terms.mtu = min(dial->terms.mtu, dial->mtu_cap);
	dial->terms.attempt = ++peering->last_dial;
	dial->terms.session = peering->session.id;
	dial->link_id = peering->last_dial;
}

/**
 * rdg_dial_answer() - prepare the acceptance of a request in @dial->terms
 * @peering: the connection, which enters the agreed session
 * @dial: the attempt
 * @limits: what this host can do on the link
 * @request: the peer's hello
 * @fresh_id: names the session if it is new; random, and not 0
 *
 * Return: whether the marks and the datagrams' ids still hold.
 */
enum rdg_continuity rdg_dial_answer(struct rdg_peering *peering, struct rdg_dial *dial,
				    const struct rdg_hello *limits,
				    const struct rdg_hello *request, u64 fresh_id)
{
	enum rdg_continuity continuity = rdg_session_accept(&peering->session, request, fresh_id);

	dial->terms = *limits;
	rdg_handshake_settle(&dial->terms, request);
	/*
	 * The peer learns that we have given up this dial, and rejects it if it
	 * comes late.
	 */
	dial->terms.attempt = peering->last_dial;
	dial->terms.session = peering->session.id;
	dial->link_id = request->attempt;
	return continuity;
}

/**
 * rdg_dial_join() - take the terms of the acceptance that our dial has received
 * @peering: the connection, which enters the agreed session
 * @dial: the attempt
 * @link: its link, which is established
 * @fresh_id: as for rdg_dial_answer(); used only by a link to ourselves, which
 *	has no acceptor to choose the session
 *
 * Return: whether the marks and the datagrams' ids still hold.
 */
enum rdg_continuity rdg_dial_join(struct rdg_peering *peering, struct rdg_dial *dial,
				  const struct rdg_link_status *link, u64 fresh_id)
{
	dial->terms = link->peer;
	if (link->role == RDG_ROLE_DIALLER)
		return rdg_session_join(&peering->session, &link->peer);
	/*
	 * This link leads to ourselves. If the last instance was a different one,
	 * the peer's address has moved to this host, which is not a restart.
	 */
	return rdg_session_accept(&peering->session, &link->peer, fresh_id) == RDG_SESSION_RESUMED ?
	       RDG_SESSION_RESUMED : RDG_SESSION_NEW;
}

/**
 * rdg_dial_end_attempt() - learn from a link that failed before it was up
 * @dial: the attempt
 * @link: its link
 *
 * Return: whether the failure is an error. It is not one if the two sides only had
 * yet to agree on the MTU, or on whose dial counts.
 */
bool rdg_dial_end_attempt(struct rdg_dial *dial, const struct rdg_link_status *link)
{
	const struct rdg_fault *fault = &link->fault;
	u16 mtu = link->peer.mtu;

	dial->failures++;
	if (fault->cause == RDG_CAUSE_REPLACED)
		return link->role == RDG_ROLE_ACCEPTOR;
	if (fault->cause != RDG_CAUSE_REJECTED_BY_PEER)
		return true;
	if (fault->detail == RDG_REJECT_MTU && is_power_of_2(mtu) && mtu >= 256 &&
	    mtu < dial->terms.mtu) {
		dial->mtu_cap = mtu;
		return false;
	}
	return fault->detail != RDG_REJECT_CROSSED && fault->detail != RDG_REJECT_STALE;
}

/**
 * rdg_dial_end_link() - learn from the end of a link that was up
 * @dial: the attempt
 * @cause: why it ended
 * @lifetime_ms: for how long it was up
 */
void rdg_dial_end_link(struct rdg_dial *dial, enum rdg_cause cause, u64 lifetime_ms)
{
	dial->mtu_cap = 0;
	if (cause == RDG_CAUSE_PROTOCOL || lifetime_ms < RDG_STABLE_MS)
		dial->failures = min(dial->failures + 1, 64U);
	else
		dial->failures = 0;
}
