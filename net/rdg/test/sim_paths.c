// SPDX-License-Identifier: GPL-2.0
/*
 * The simulation's paths and probes. A path can be cut in either direction, and the
 * decisions about it are those of proto/failover.c.
 */
#include "sim.h"

#define RDG_SIM_FAILOVER_MS	120
#define RDG_SIM_RETRY_MS	1000

static struct rdg_path_name path_name(u32 number)
{
	return (struct rdg_path_name){
		.local = { number % RDG_SIM_RAILS },
		.transport = number < RDG_SIM_RAILS ? RDG_TRANSPORT_RDMA : RDG_TRANSPORT_TCP,
	};
}

/* A path has the same number at both ends. */
u32 rdg_sim_path_number(const struct rdg_path *path)
{
	return path->name.local[0] + (path->name.transport == RDG_TRANSPORT_TCP) * RDG_SIM_RAILS;
}

struct rdg_path *rdg_sim_path(struct rdg_sim_end *end, u32 number)
{
	struct rdg_path_name name = path_name(number);

	return rdg_failover_add(&end->failover, &name);
}

static bool path_exists(const struct rdg_sim_end *end, u32 number)
{
	return !number || (end->peer != end && number % RDG_SIM_RAILS < end->sim->rails &&
			   (number < RDG_SIM_RAILS || end->sim->tcp));
}

bool rdg_sim_path_works(const struct rdg_sim_end *end, u32 number)
{
	return !end->cut[number] && !end->peer->cut[number];
}

void rdg_sim_paths_init(struct rdg_sim_end *end)
{
	struct rdg_path_name own = path_name(0);
	u32 i;

	memset(&end->failover, 0, sizeof(end->failover));
	memset(end->probes, 0, sizeof(end->probes));
	rdg_failover_init(&end->failover, &own);
	for (i = 1; i < RDG_SIM_PATHS; i++)
		if (path_exists(end, i))
			rdg_sim_path(end, i);
}

/* Cuts or heals a path towards @end, and often the other way too. */
void rdg_sim_paths_fault(struct rdg_sim_end *end)
{
	struct rdg_fake_world *world = &end->sim->world;
	u32 number = rdg_fake_one_in(world, 2) ? rdg_sim_path_number(end->failover.active) :
						 rdg_fake_below(world, RDG_SIM_PATHS);

	if (end->peer == end)
		return;
	end->cut[number] = !end->cut[number];
	if (rdg_fake_one_in(world, 2))
		end->peer->cut[number] = end->cut[number];
}

/* Makes sure that one path, chosen at random, works both ways. */
void rdg_sim_paths_heal_one(struct rdg_sim_end *end)
{
	u32 number;

	do
		number = rdg_fake_below(&end->sim->world, RDG_SIM_PATHS);
	while (!path_exists(end, number));
	end->cut[number] = false;
	end->peer->cut[number] = false;
}

/* Like the module's timer, this asks for a frame when a link has been silent. */
static void paths_watch_link(struct rdg_sim_end *end)
{
	struct rdg_sim *sim = end->sim;

	if (end->dial.state != RDG_STATE_UP)
		return;
	if (!rdg_sim_is_sound(end))
		end->waiting_since = end->waiting_since ?: sim->clock;
	else if (sim->calm || rdg_fake_one_in(&sim->world, 4))
		end->waiting_since = 0;
}

void rdg_sim_paths_review(struct rdg_sim_end *end, bool wanted, struct rdg_failover_facts *facts)
{
	bool backs_off = end->failover.active->rank & RDG_RANK_TCP;
	bool guarded = backs_off || rdg_failover_has_choice(&end->failover);

	paths_watch_link(end);
	*facts = (struct rdg_failover_facts){
		.now = end->sim->clock,
		.failover_ms = RDG_SIM_FAILOVER_MS,
		.pace_ms = RDG_SIM_FAILOVER_MS,
		.retry_ms = RDG_SIM_RETRY_MS,
		.state = end->dial.state,
		.wanted = wanted,
		.backs_off = backs_off,
	};
	if (end->attempt && end->peer != end && (guarded || end->dial.state != RDG_STATE_UP))
		facts->waiting_since = end->waiting_since;
	rdg_failover_review(&end->failover, facts);
}

static bool paths_give_way(struct rdg_sim_end *end, const struct rdg_failover_facts *facts)
{
	struct rdg_failover *fo = &end->failover;
	enum rdg_cause cause = end->attempt ? rdg_failover_verdict(fo, facts) : RDG_CAUSE_NONE;
	u32 number = rdg_sim_path_number(fo->active);
	struct rdg_sim *sim = end->sim;

	if (!cause)
		return false;
	/* A link is only ever given up for a path that has been seen to work. */
	RDG_SIM_CHECK(sim, fo->next->health == RDG_PATH_GOOD);
	RDG_SIM_CHECK(sim, end->probes[rdg_sim_path_number(fo->next)].answered);
	sim->events[RDG_SIM_ONE_WAY] += end->cut[number] != end->peer->cut[number];
	sim->events[RDG_SIM_RETURN] += cause == RDG_CAUSE_BETTER_PATH;
	sim->events[RDG_SIM_REDIAL] += fo->next == fo->active;
	rdg_sim_fail(end, cause);
	return true;
}

/* What the worker does when the link needs nothing. Returns false if there is nothing. */
bool rdg_sim_paths_work(struct rdg_sim_end *end, const struct rdg_failover_facts *facts)
{
	struct rdg_sim_probe *probe;
	struct rdg_path *path;

	if (paths_give_way(end, facts))
		return true;
	path = end->dying ? NULL : rdg_failover_next_probe(&end->failover, facts);
	if (!path) {
		/* Otherwise the module's worker would run again at once, for ever. */
		RDG_SIM_CHECK(end->sim, end->failover.wake_at > facts->now);
		return false;
	}
	probe = &end->probes[rdg_sim_path_number(path)];
	if (!probe->began)
		probe->began = facts->now;
	return true;
}

/* The peer rejects a probe, whether or not it knows what that is. */
static struct rdg_fault probe_answer(struct rdg_sim_end *end, const struct rdg_path *path)
{
	const struct rdg_hello *limits = &end->peer->node->limits;
	struct rdg_hello hello = end->node->limits;
	struct rdg_wire_hello wire;
	enum rdg_reject reject;

	hello.features = RDG_FEATURE_PROBE |
			 (path->rank & RDG_RANK_STAND_IN ? RDG_FEATURE_STAND_IN : 0);
	rdg_probe_offer(&hello);
	rdg_hello_encode(&wire, &hello);
	if (!path->rank && rdg_fake_one_in(&end->sim->world, 4))
		wire.features = 0;
	rdg_hello_decode(&hello, &wire, sizeof(wire));
	reject = rdg_handshake_check(limits, &hello);
	RDG_SIM_CHECK(end->sim, reject);
	return (struct rdg_fault){ RDG_CAUSE_REJECTED_BY_PEER, reject };
}

/* Answers or loses the probes that are out, or some of them. False if there are none. */
bool rdg_sim_probes_move(struct rdg_sim_end *end)
{
	struct rdg_sim *sim = end->sim;
	bool moved = false;
	u32 i;

	for (i = 0; i < RDG_SIM_PATHS; i++) {
		struct rdg_sim_probe *probe = &end->probes[i];
		struct rdg_fault fault;
		struct rdg_path *path;

		if (!probe->began || (!sim->calm && rdg_fake_one_in(&sim->world, 4)))
			continue;
		if (rdg_sim_path_works(end, i)) {
			path = rdg_sim_path(end, i);
			fault = probe_answer(end, path);
			RDG_SIM_CHECK(sim, rdg_failover_probe_ended(path, &fault, probe->began,
								    sim->clock, probe->lost));
			probe->answered = true;
		}
		probe->lost = !rdg_sim_path_works(end, i);
		probe->began = 0;
		moved = true;
	}
	return moved;
}
