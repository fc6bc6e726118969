// SPDX-License-Identifier: GPL-2.0
/* The simulation's worker: like the module's, it does what dial.c and failover.c say. */
#include "sim.h"

static struct rdg_sim_link *to_sim_link(struct rdg_link_status *status)
{
	return container_of(status, struct rdg_sim_link, status);
}

/* Ends the link or the handshake, unless it has failed already. */
void rdg_sim_fail(struct rdg_sim_end *end, enum rdg_cause cause)
{
	if (end->attempt && !end->attempt->status.fault.cause)
		end->attempt->status.fault.cause = cause;
}

bool rdg_sim_is_sound(const struct rdg_sim_end *end)
{
	return rdg_sim_is_up(end) && rdg_sim_is_up(end->peer) && end->link == end->peer->link &&
	       rdg_sim_path_works(end, end->attempt->path);
}

static void act_dial(struct rdg_sim_end *end, struct rdg_path *path, bool was_idle)
{
	struct rdg_fake_world *world = &end->sim->world;

	end->attempt = rdg_fake_alloc(world, sizeof(*end->attempt));
	end->attempt->id = ++world->now;
	end->attempt->path = rdg_sim_path_number(path);
	rdg_failover_dial(&end->failover, path, was_idle, end->sim->clock);
	end->attempt->status.role = end->peer == end ? RDG_ROLE_SELF : RDG_ROLE_DIALLER;
}

/* Only RDMA between two hosts has keys, and some devices cannot make them. */
static struct rdg_hello limits_for(struct rdg_sim_end *end, const struct rdg_sim_link *link)
{
	struct rdg_hello limits = end->node->limits;

	if (end->peer == end || link->path >= RDG_SIM_RAILS || rdg_fake_one_in(&end->sim->world, 8))
		limits.features &= ~RDG_FEATURE_KEYS;
	return limits;
}

static void act_connect(struct rdg_sim_end *end)
{
	struct rdg_sim_link *link = end->attempt;
	struct rdg_hello limits = limits_for(end, link);

	rdg_dial_offer(&end->peering, &end->dial, &limits);
	if (end->peer != end) {
		rdg_sim_post(end->peer, link, &end->dial.terms, true);
		return;
	}
	link->status.peer = end->dial.terms;
	link->status.established = true;
}

static void act_accept(struct rdg_sim_end *end)
{
	struct rdg_sim_link *link = to_sim_link(rdg_dial_take_request(&end->peering));
	struct rdg_fake_world *world = &end->sim->world;
	struct rdg_hello limits = limits_for(end, link);
	enum rdg_continuity continuity;

	/* A request from the peer's earlier life cannot be told from another restart. */
	if (link->id < end->peer->lost_at)
		end->peer->lost_at = ++world->now;

	end->attempt = link;
	rdg_failover_accept(&end->failover, rdg_sim_path(end, link->path), end->sim->clock);
	continuity = rdg_dial_answer(&end->peering, &end->dial, &limits, &link->status.peer,
				     ++world->now);
	rdg_sim_link_start(end, &end->dial.terms, RDG_ROLE_ACCEPTOR, continuity);
	rdg_sim_post(end->peer, link, &end->dial.terms, false);
}

static void act_decline(struct rdg_sim_end *end, enum rdg_reject reject)
{
	struct rdg_sim_link *link = to_sim_link(rdg_dial_take_request(&end->peering));
	const struct rdg_sim_link *theirs = end->peer->attempt;
	struct rdg_hello refusal = { .reject = reject };
	struct rdg_sim *sim = end->sim;

	if (reject == RDG_REJECT_CROSSED) {
		RDG_SIM_CHECK(sim, end < end->peer);
		sim->events[RDG_SIM_CROSSED]++;
	} else if (!list_empty(&end->peering.requests)) {
		sim->events[RDG_SIM_SUPERSEDED]++;
	} else if (!end->dying) {
		RDG_SIM_CHECK(sim, !theirs || theirs->id != link->id);
		sim->events[RDG_SIM_STALE]++;
	}
	rdg_sim_post(end->peer, link, &refusal, false);
	rdg_fake_free(&sim->world, link);
}

static void act_start(struct rdg_sim_end *end)
{
	const struct rdg_link_status *status = &end->attempt->status;
	struct rdg_failover *fo = &end->failover;
	bool moved = fo->carrier && fo->carrier != fo->active;
	enum rdg_continuity continuity;

	end->sim->events[RDG_SIM_MOVED] += moved;
	/* By now an acceptor has failed the transfers that a new session ends. */
	if (moved && status->role == RDG_ROLE_ACCEPTOR)
		end->sim->events[RDG_SIM_MOVED_MIDWAY] += rdg_sim_is_midway(end);
	rdg_failover_link_up(fo, end->sim->clock - end->waiting_since, end->sim->clock);
	if (status->role == RDG_ROLE_ACCEPTOR)
		return;
	continuity = rdg_dial_join(&end->peering, &end->dial, status, ++end->sim->world.now);
	rdg_sim_link_start(end, &end->dial.terms, status->role, continuity);
}

static void act_drain(struct rdg_sim_end *end, const struct rdg_decision *decision, bool was_up)
{
	struct rdg_link_status *status = &end->attempt->status;
	struct rdg_sim *sim = end->sim;

	if (!status->fault.cause)
		status->fault = decision->fault;
	/* Two honest hosts never have reason to refuse each other's terms. */
	RDG_SIM_CHECK(sim, status->fault.cause != RDG_CAUSE_REJECTED_HERE);
	sim->events[RDG_SIM_GAVE_WAY] += status->fault.cause == RDG_CAUSE_REPLACED && !was_up &&
					 status->role == RDG_ROLE_DIALLER;

	rdg_sim_link_drop(end);
	rdg_failover_link_ended(&end->failover, &status->fault, was_up,
				status->fault.cause == RDG_CAUSE_COMPLETION && sim->clock % 2,
				sim->clock);
	if (was_up)
		rdg_dial_end_link(&end->dial, status->fault.cause,
				  rdg_fake_below(&sim->world, 1000));
	else
		rdg_dial_end_attempt(&end->dial, status);
	rdg_fake_free(&sim->world, end->attempt);
	end->attempt = NULL;
}

/* Only a request from the peer's earlier life may replace a link that works at both ends. */
static void check_replacement(struct rdg_sim_end *end, enum rdg_event event)
{
	struct rdg_link_status *request;

	if (event != RDG_EVENT_REQUEST && event != RDG_EVENT_RIVAL)
		return;
	request = list_first_entry(&end->peering.requests, struct rdg_link_status, node);
	end->sim->events[RDG_SIM_CROSSED_PATHS] += end->dial.state == RDG_STATE_CONNECTING &&
						   end->attempt->path != to_sim_link(request)->path;
	if (rdg_sim_is_sound(end))
		RDG_SIM_CHECK(end->sim, to_sim_link(request)->id < end->peer->lost_at);
}

/* Carries out one decision. Returns false if there is none to make. */
bool rdg_sim_work(struct rdg_sim_end *end)
{
	bool wanted = end->fake.engine.tx.count || end->watched || end->sim->calm;
	enum rdg_state from = end->dial.state;
	struct rdg_dial_facts facts = {
		.link = end->attempt ? &end->attempt->status : NULL,
		.wanted = wanted && !end->dying,
		.dying = end->dying,
	};
	struct rdg_failover_facts paths;
	struct rdg_decision decision;
	struct rdg_path *path = NULL;

	rdg_sim_paths_review(end, facts.wanted, &paths);
	if (!end->attempt)
		path = rdg_failover_choose(&end->failover, &paths, end->backoff_over);
	facts.may_dial = path;
	if (!rdg_dial_decide(&end->peering, &end->dial, &facts, &decision))
		return rdg_sim_paths_work(end, &paths);
	check_replacement(end, decision.event);
	end->dial.state = decision.step.next;

	switch (decision.step.action) {
	case RDG_ACTION_DIAL:
		act_dial(end, path, from == RDG_STATE_IDLE);
		break;
	case RDG_ACTION_CONNECT:
		act_connect(end);
		break;
	case RDG_ACTION_ACCEPT:
		act_accept(end);
		break;
	case RDG_ACTION_DECLINE:
		act_decline(end, decision.reject);
		break;
	case RDG_ACTION_START:
		act_start(end);
		break;
	case RDG_ACTION_DRAIN:
		act_drain(end, &decision, from == RDG_STATE_UP);
		break;
	case RDG_ACTION_WAIT:
		end->backoff_over = false;
		break;
	}
	if (end->dial.state != from)
		end->waiting_since = end->attempt && !rdg_sim_is_up(end) ? end->sim->clock : 0;
	/* An event that changes nothing would come again, and the worker would spin. */
	return RDG_SIM_CHECK(end->sim, decision.step.action != RDG_ACTION_IGNORE);
}
