// SPDX-License-Identifier: GPL-2.0
/*
 * The simulation's connection manager and timers. Handshake messages may cross,
 * come late or be lost. Like a link's callbacks, this only records facts.
 */
#include "sim.h"

#define RDG_SIM_TICK_MS		20
/* After this, a dial times out, and a device gives up a link that is cut. */
#define RDG_SIM_DIAL_MS		750
#define RDG_SIM_LINK_MS		2000
/* With any path that works, even crossed dials and unequal MTUs are settled within this. */
#define RDG_SIM_CONNECT_MS	5000
/* And a better path is found, beyond its hold time. */
#define RDG_SIM_RETURN_MS	6000
/* Without time passing, the two ends come to rest within so many steps. */
#define RDG_SIM_MAX_STEPS	400

/* If too many are on their way, one of them is lost. */
void rdg_sim_post(struct rdg_sim_end *to, const struct rdg_sim_link *link,
		  const struct rdg_hello *hello, bool request)
{
	struct rdg_sim_message *message = to->messages;

	while (message->link && message < &to->messages[RDG_SIM_MESSAGES - 1])
		message++;
	rdg_hello_encode(&message->wire, hello);
	message->link = link->id;
	message->path = link->path;
	message->request = request;
}

static void cm_request(struct rdg_sim_end *end, u64 id, u32 path, const struct rdg_hello *request)
{
	struct rdg_hello refusal = { .mtu = end->node->limits.mtu };
	struct rdg_sim *sim = end->sim;
	struct rdg_sim_link *link;

	link = rdg_fake_alloc(&sim->world, sizeof(*link));
	link->id = id;
	link->path = path;
	link->status.peer = *request;
	link->status.role = RDG_ROLE_ACCEPTOR;

	refusal.reject = rdg_handshake_check(&end->node->limits, request);
	if (refusal.reject) {
		RDG_SIM_CHECK(sim, refusal.reject == RDG_REJECT_MTU);
		sim->events[RDG_SIM_MTU]++;
	} else {
		if (rdg_dial_hold(&end->peering, &link->status))
			return;
		refusal.reject = RDG_REJECT_RESOURCES;
	}
	rdg_sim_post(end->peer, link, &refusal, false);
	rdg_fake_free(&sim->world, link);
}

static void cm_answer(struct rdg_sim_end *end, u64 id, const struct rdg_hello *answer)
{
	struct rdg_sim_link *link = end->attempt;

	if (!link || link->id != id || link->status.fault.cause) {
		end->sim->events[RDG_SIM_REPLY_LOST]++;
		return;
	}
	link->status.peer = *answer;
	if (answer->reject)
		link->status.fault =
			(struct rdg_fault){ RDG_CAUSE_REJECTED_BY_PEER, answer->reject };
	else
		link->status.established = true;
}

/* Delivers or loses any one of the messages on their way. False if there is none. */
static bool cm_deliver(struct rdg_sim_end *end)
{
	struct rdg_sim *sim = end->sim;
	u32 i, first = rdg_fake_below(&sim->world, RDG_SIM_MESSAGES);
	struct rdg_sim_message *message;
	struct rdg_hello hello;
	u64 id = 0;

	for (i = 0; i < RDG_SIM_MESSAGES && !id; i++) {
		message = &end->messages[(first + i) % RDG_SIM_MESSAGES];
		id = message->link;
	}
	if (!id)
		return false;
	message->link = 0;
	if (end->cut[message->path] || (!sim->calm && rdg_fake_one_in(&sim->world, 8)))
		return true;

	RDG_SIM_CHECK(sim, rdg_hello_decode(&hello, &message->wire, sizeof(message->wire)));
	if (message->request)
		cm_request(end, id, message->path, &hello);
	else
		cm_answer(end, id, &hello);
	return true;
}

/* Finds the route, or brings the dialler's last word. False if neither is awaited. */
static bool cm_progress(struct rdg_sim_end *end)
{
	enum rdg_state state = end->dial.state;
	struct rdg_link_status *status;

	if (!end->attempt)
		return false;
	status = &end->attempt->status;
	if (state == RDG_STATE_RESOLVING && !status->routed)
		status->routed = true;
	else if (state == RDG_STATE_ACCEPTING && !status->established &&
		 end->peer->link == end->link && !end->cut[end->attempt->path])
		status->established = true;
	else
		return false;
	return true;
}

static void cm_time_out(struct rdg_sim_end *end)
{
	if (!rdg_sim_is_sound(end))
		rdg_sim_fail(end, RDG_CAUSE_CONNECT_TIMEOUT);
}

/* Lets one thing happen to a handshake. The worker usually follows at once. */
void rdg_sim_dial(struct rdg_sim_end *end)
{
	struct rdg_fake_world *world = &end->sim->world;

	end->sim->clock += rdg_fake_below(world, rdg_fake_one_in(world, 40) ? 3000 : 30);
	if (rdg_fake_one_in(world, 2))
		rdg_sim_probes_move(end);
	if (rdg_fake_one_in(world, 12))
		cm_time_out(end);
	else if (rdg_fake_one_in(world, 3) || !cm_deliver(end))
		end->backoff_over |= !cm_progress(end);
	while (!rdg_fake_one_in(world, 6) && rdg_sim_work(end))
		;
}

static bool cm_move(struct rdg_sim_end *end)
{
	return rdg_sim_work(end) || cm_deliver(end) || cm_progress(end) || rdg_sim_probes_move(end);
}

static void cm_run_timers(struct rdg_sim_end *end)
{
	u32 limit = end->dial.state == RDG_STATE_UP ? RDG_SIM_LINK_MS : RDG_SIM_DIAL_MS;

	if (end->waiting_since && end->sim->clock >= end->waiting_since + limit)
		cm_time_out(end);
	end->backoff_over = true;
}

/*
 * Lets both ends work, with nothing lost but on paths that are cut, until they have a
 * link of at most @rank. Time passes only when all else has stopped.
 */
static void cm_run(struct rdg_sim_end *end, u8 rank, u32 tick_ms, u32 limit_ms)
{
	struct rdg_sim *sim = end->sim;
	u64 deadline = sim->clock + limit_ms;
	u32 steps = 0;

	while (RDG_SIM_CHECK(sim, steps++ < RDG_SIM_MAX_STEPS)) {
		bool moved = cm_move(end);

		if (cm_move(end->peer) || moved)
			continue;
		if ((rdg_sim_is_sound(end) && end->failover.active->rank <= rank) ||
		    !RDG_SIM_CHECK(sim, sim->clock < deadline))
			break;
		sim->clock += tick_ms;
		steps = 0;
		cm_run_timers(end);
		cm_run_timers(end->peer);
	}
}

/* One path that works must be enough. A sound link stays, so that a deadlock on it shows. */
void rdg_sim_connect(struct rdg_sim_end *end)
{
	if (!rdg_sim_is_sound(end))
		rdg_sim_paths_heal_one(end);
	cm_run(end, RDG_NR_RANKS, RDG_SIM_TICK_MS, RDG_SIM_CONNECT_MS);
}

/* Once every path has healed, a connected pair must go back to the best one. */
void rdg_sim_return(struct rdg_sim_end *end)
{
	u32 hold_ms = min(rdg_path_hold_ms(end->failover.paths),
			  rdg_path_hold_ms(end->peer->failover.paths));

	memset(end->cut, 0, sizeof(end->cut));
	memset(end->peer->cut, 0, sizeof(end->cut));
	cm_run(end, 0, 10 * RDG_SIM_TICK_MS, hold_ms + RDG_SIM_RETURN_MS);
}
