// SPDX-License-Identifier: GPL-2.0
/* What all kinds of link share. */
#include "link.h"

const struct rdg_link_user *rdg_link_user __ro_after_init;

/*
 * Whether @cause should replace @earlier. A flush or a disconnection can be
 * seen before the error that caused it, and that error tells the operator more.
 */
static bool rdg_cause_explains(enum rdg_cause cause, enum rdg_cause earlier)
{
	if (earlier != RDG_CAUSE_DISCONNECTED && earlier != RDG_CAUSE_QP_STOPPED)
		return false;
	return cause == RDG_CAUSE_COMPLETION || cause == RDG_CAUSE_QP_EVENT ||
	       cause == RDG_CAUSE_DEVICE_REMOVED || cause == RDG_CAUSE_CM_EVENT;
}

/**
 * rdg_link_fail_locked() - mark a link as failed
 * @link: the link, which may have failed already
 * @cause: why; not %RDG_CAUSE_NONE
 * @detail: as &enum rdg_cause defines it for @cause
 * @extra: likewise
 *
 * The first failure calls the owner's failed(), and the link then sends and
 * hands over no more frames. A later failure only replaces the recorded cause,
 * and only if it explains that cause.
 *
 * Context: The caller holds @link->lock.
 */
void rdg_link_fail_locked(struct rdg_link *link, enum rdg_cause cause, u32 detail,
			  u32 extra)
{
	bool first = !rdg_link_has_failed(link);

	lockdep_assert_held(link->lock);
	if (first || rdg_cause_explains(cause, link->status.fault.cause))
		link->status.fault = (struct rdg_fault){
			.cause = cause, .detail = detail, .extra = extra
		};
	if (first)
		link->events->failed(link);
}

/* As rdg_link_fail_locked(), for a caller that does not hold the link's lock. */
void rdg_link_fail(struct rdg_link *link, enum rdg_cause cause, u32 detail, u32 extra)
{
	spin_lock_bh(link->lock);
	rdg_link_fail_locked(link, cause, detail, extra);
	spin_unlock_bh(link->lock);
}

/*
 * Sets @milestone, which is the routed or established of the link's status, and
 * tells the owner. Takes the link's lock.
 */
void rdg_link_reach(struct rdg_link *link, bool *milestone)
{
	spin_lock_bh(link->lock);
	*milestone = true;
	link->events->progress(link);
	spin_unlock_bh(link->lock);
}

/* On RDMA both addresses of a request are the peer's own claim. */
static bool rdg_route_is_possible(const struct rdg_key *route)
{
	return rdg_addr_family(&route->local) == rdg_addr_family(&route->peer) &&
	       rdg_addr_needs_scope(&route->local) == rdg_addr_needs_scope(&route->peer) &&
	       rdg_addr_is_unicast(&route->peer) &&
	       rdg_addr_is_local(route->net, &route->local, route->scope) &&
	       !rdg_addr_is_local(route->net, &route->peer, route->scope);
}

/**
 * rdg_link_offer() - find an owner for a link that a listener has made of a request
 * @link: with its route, and the peer's hello in its status, both unchecked. It has
 *	no lock and no events yet. The owner sets those, and may then use the link
 *	from another thread before this returns.
 * @refusal: filled in if the result is false
 *
 * Context: Process context; may sleep.
 * Return: true if the link now has an owner. Otherwise the caller must send @refusal
 *	and free the link.
 */
bool rdg_link_offer(struct rdg_link *link, struct rdg_hello *refusal)
{
	struct rdg_net *rn = rdg_net(link->route.net);

	*refusal = (struct rdg_hello){
		.version_min = RDG_PROTOCOL_MIN,
		.version_max = RDG_PROTOCOL_MAX,
		.reject = RDG_REJECT_MALFORMED,
	};
	link->route.lane = link->status.peer.lane;
	if (rdg_route_is_possible(&link->route) && rdg_link_user->request(link, refusal))
		return true;

	if (refusal->reject == RDG_REJECT_PROBE)
		rdg_count(rn, path_probes_answered);
	else if (refusal->reject != RDG_REJECT_MTU)
		rdg_count(rn, requests_rejected);
	return false;
}
