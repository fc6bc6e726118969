// SPDX-License-Identifier: GPL-2.0
/* A run of the simulation: hosts, traffic and faults, all drawn from its seed. */
#include "sim.h"

#define RDG_SIM_SPELLS	3
#define RDG_SIM_STEPS	700

static u32 sim_below(struct rdg_sim *sim, u32 limit)
{
	return rdg_fake_below(&sim->world, limit);
}

/* From smaller than an empty datagram to roomy. */
static u32 sim_buffer(struct rdg_sim *sim)
{
	return 1 + sim_below(sim, sim->frame_size / 4 << sim_below(sim, 7));
}

static void sim_node_boot(struct rdg_sim *sim, struct rdg_sim_node *node)
{
	struct rdg_hello *limits = &node->limits;
	u16 port;

	limits->version_min = RDG_PROTOCOL_MIN;
	limits->version_max = RDG_PROTOCOL_MAX;
	limits->instance = ++sim->world.now;
	limits->frame_size = sim->frame_size;
	if (sim->frame_size < RDG_FRAME_MAX / 2 && sim_below(sim, 2))
		limits->frame_size += sim_below(sim, sim->frame_size);
	limits->depth = RDG_DEPTH_MIN;
	if (sim_below(sim, 2))
		limits->depth += sim_below(sim, 12);
	limits->mtu = 256 << sim_below(sim, 5);
	limits->features = sim_below(sim, 12) ? RDG_FEATURE_TRANSFERS | RDG_FEATURE_KEYS : 0;

	node->fake.world = &sim->world;
	for (port = 0; port < RDG_FAKE_PORTS; port++)
		rdg_fake_bind(&node->fake, port, sim_buffer(sim));
}

static void sim_end_boot(struct rdg_sim_end *end)
{
	rdg_fake_end_init(&end->fake, &end->node->fake);
	rdg_sim_watch(end);
	rdg_sim_memory_watch(end);
	end->peering = (struct rdg_peering){
		.last_dial = sim_below(end->sim, U32_MAX),
		.peer_is_lower = end->peer < end,
	};
	INIT_LIST_HEAD(&end->peering.requests);
	end->dial = (struct rdg_dial){};
	rdg_sim_paths_init(end);
	end->dying = false;
	end->lost_at = ++end->sim->world.now;
}

static void sim_end_destroy(struct rdg_sim_end *end)
{
	end->dying = true;
	while (rdg_sim_work(end))
		;
	RDG_SIM_CHECK(end->sim, end->dial.state == RDG_STATE_IDLE);
	rdg_fake_end_destroy(&end->fake);
}

static void sim_init(struct rdg_sim *sim, u64 seed)
{
	static const u8 nodes[RDG_SIM_ENDS] = { 0, 1, 2, 1, 1 };
	static const u8 peers[RDG_SIM_ENDS] = { 1, 0, 3, 2, 4 };
	u32 i;

	memset(sim, 0, offsetof(struct rdg_sim, arena));
	rdg_fake_world_init(&sim->world, seed);
	sim->clock = 1;
	sim->rails = 1 + sim_below(sim, RDG_SIM_RAILS);
	sim->tcp = sim_below(sim, 2);
	sim->frame_size = RDG_FRAME_MIN;
	if (!sim_below(sim, 8))
		sim->frame_size <<= sim_below(sim, 7);

	for (i = 0; i < RDG_SIM_NODES; i++)
		sim_node_boot(sim, &sim->nodes[i]);
	for (i = 0; i < RDG_SIM_ENDS; i++) {
		struct rdg_sim_end *end = &sim->ends[i];

		end->sim = sim;
		end->node = &sim->nodes[nodes[i]];
		end->peer = &sim->ends[peers[i]];
		INIT_LIST_HEAD(&end->inbox);
		sim_end_boot(end);
	}
	rdg_sim_transfers_init(sim);
}

static bool sim_is_moving(const struct rdg_sim_end *end)
{
	const struct rdg_failover *fo = &end->failover;

	return fo->carrier && (fo->next || fo->active != fo->carrier);
}

/* Either its whole host restarts, or only this connection is forgotten. */
static void sim_restart(struct rdg_sim *sim, struct rdg_sim_end *victim)
{
	bool whole = sim_below(sim, 2);
	u32 i;

	sim->events[RDG_SIM_RESTART_MOVING] += sim_is_moving(victim) || sim_is_moving(victim->peer);
	if (whole) {
		rdg_fake_unbind_all(&victim->node->fake);
		sim_node_boot(sim, victim->node);
	}
	for (i = 0; i < RDG_SIM_ENDS; i++) {
		struct rdg_sim_end *end = &sim->ends[i];

		if (whole ? end->node == victim->node : end == victim) {
			sim_end_destroy(end);
			sim_end_boot(end);
		}
	}
}

static void sim_rebind(struct rdg_sim *sim, struct rdg_fake_node *node, u16 port)
{
	if (!sim_below(sim, 4)) {
		rdg_fake_resize(node, port, sim_buffer(sim));
		return;
	}
	rdg_fake_unbind(node, port);
	if (sim_below(sim, 3))
		rdg_fake_bind(node, port, sim_buffer(sim));
}

static void sim_fault(struct rdg_sim *sim, struct rdg_sim_end *end)
{
	struct rdg_fake_world *world = &sim->world;
	u16 port = sim_below(sim, RDG_FAKE_PORTS);

	if (rdg_fake_one_in(world, sim->odds.cut))
		rdg_sim_fail(end, RDG_CAUSE_COMPLETION);
	if (rdg_fake_one_in(world, sim->odds.path))
		rdg_sim_paths_fault(end);
	if (rdg_fake_one_in(world, sim->odds.rebind))
		sim_rebind(sim, &end->node->fake, port);
	if (rdg_fake_one_in(world, sim->odds.stall))
		end->node->stalled[port] = !end->node->stalled[port];
	if (rdg_fake_one_in(world, sim->odds.cancel))
		rdg_sim_cancel(end);
	if (rdg_fake_one_in(world, sim->odds.revoke))
		rdg_sim_revoke(end);
	if (rdg_fake_one_in(world, sim->odds.restart))
		sim_restart(sim, end);
}

/* Things come in bursts, so that rings and buffers both fill and run empty. */
static void sim_act(struct rdg_sim *sim, struct rdg_sim_end *end)
{
	struct rdg_engine *engine = &end->fake.engine;
	u16 port = sim_below(sim, RDG_FAKE_PORTS);
	u32 burst = 1 + sim_below(sim, 4);

	/* Work that was put off is done soon, but other things come between its steps. */
	while (sim_below(sim, 4) && rdg_engine_tidy(engine))
		sim->events[RDG_SIM_TIDIED]++;
	while (sim_below(sim, 2) && rdg_sim_link_access(end))
		;

	switch (sim_below(sim, 24)) {
	case 0:
		while (burst--)
			rdg_sim_send(end);
		break;
	case 1 ... 6:
		while (burst--)
			rdg_sim_link_transmit(end);
		break;
	case 7 ... 11:
		while (burst--)
			rdg_sim_link_receive(end);
		break;
	case 12 ... 14:
		if (!end->node->stalled[port])
			rdg_fake_read(&end->node->fake, port, burst);
		break;
	case 15 ... 16:
		rdg_fake_collect(&end->fake);
		rdg_sim_link_complete(end);
		break;
	case 17:
		end->fake.channel.ack_now |= rdg_rx_owes_ack(&engine->rx);
		end->fake.channel.probe |= rdg_sim_is_up(end) && burst == 1;
		break;
	case 18:
		if (rdg_tx_needs_retry(&engine->tx))
			rdg_tx_retry(&engine->tx);
		break;
	default:
		while (burst--)
			rdg_sim_dial(end);
	}
}

/* A fault that is always there would hide those bugs that it happens to cure. */
static u32 sim_odds(struct rdg_sim *sim, u32 shortest)
{
	return sim_below(sim, 3) ? shortest << sim_below(sim, 4) : 0;
}

static void sim_spell(struct rdg_sim *sim)
{
	/* Most steps go to a few ends, where they make for longer stories. */
	u32 i, busiest = sim_below(sim, RDG_SIM_ENDS);

	for (i = 0; i < RDG_SIM_ENDS; i++)
		sim->ends[i].watched = sim_below(sim, 2);
	sim->odds.cut = sim_odds(sim, 40);
	sim->odds.path = sim_odds(sim, 30);
	sim->odds.rebind = sim_odds(sim, 15);
	sim->odds.stall = sim_odds(sim, 30);
	sim->odds.cancel = sim_odds(sim, 8);
	sim->odds.restart = sim_odds(sim, 200);
	sim->odds.starve = sim_odds(sim, 4);
	sim->odds.revoke = sim_odds(sim, 20);
	sim->odds.transfer = sim_below(sim, 4);
	sim->usual_op = RDG_OP_READ + sim_below(sim, RDG_OP_SWAP);
	sim->world.busy_odds = sim_odds(sim, 8);

	for (i = 0; i < RDG_SIM_STEPS && !sim->world.failure; i++) {
		struct rdg_sim_end *end;

		end = &sim->ends[sim_below(sim, 2) ? busiest : sim_below(sim, RDG_SIM_ENDS)];
		if (sim_below(sim, 2))
			end = end->peer;
		sim_fault(sim, end);
		sim_act(sim, end);
		if (i % 8 == 0)
			rdg_fake_audit(&end->fake);
	}
}

static void sim_finish(struct rdg_sim *sim)
{
	u32 i;

	rdg_sim_settle(sim);
	for (i = 0; i < RDG_SIM_NODES; i++)
		memset(sim->nodes[i].stalled, 0, sizeof(sim->nodes[i].stalled));
	sim->calm = true;
	for (i = 0; i < RDG_SIM_ENDS; i++)
		rdg_sim_return(&sim->ends[i]);
	rdg_sim_settle(sim);
	for (i = 0; i < sim->accepted; i++) {
		RDG_SIM_CHECK(sim, sim->datagrams[i].fake.resolved);
		rdg_sim_memory_finish(&sim->datagrams[i]);
	}

	for (i = 0; i < RDG_SIM_ENDS; i++)
		sim_end_destroy(&sim->ends[i]);
	for (i = 0; i < RDG_SIM_NODES; i++)
		rdg_fake_unbind_all(&sim->nodes[i].fake);
	RDG_SIM_CHECK(sim, !sim->world.objects);
}

static void sim_add(u64 *totals, const u64 *counts, u32 number)
{
	while (number--)
		totals[number] += counts[number];
}

/* Returns the first check that failed, or NULL. @sim is only room to work in. */
const char *rdg_sim_run(struct rdg_sim *sim, u64 seed, struct rdg_sim_totals *totals)
{
	u32 i;

	sim_init(sim, seed);
	for (i = 0; i < RDG_SIM_SPELLS; i++) {
		if (sim_below(sim, 2))
			rdg_sim_settle(sim);
		sim_spell(sim);
	}
	sim_finish(sim);

	sim_add(totals->notes, sim->world.notes, RDG_NR_NOTES);
	sim_add(totals->verdicts, sim->world.verdicts, RDG_NR_VERDICTS);
	sim_add(totals->events, sim->events, RDG_SIM_NR_EVENTS);
	return sim->world.failure;
}

static bool sim_has_zero(const u64 *counts, u32 number)
{
	while (number--)
		if (!counts[number])
			return true;
	return false;
}

/* Runs prove nothing about what never happened in them. Returns NULL if all did. */
const char *rdg_sim_missed(const struct rdg_sim_totals *totals)
{
	if (sim_has_zero(totals->notes, RDG_NR_NOTES))
		return "some enum rdg_note never occurred";
	if (sim_has_zero(totals->verdicts, RDG_NR_VERDICTS))
		return "some enum rdg_verdict never occurred";
	if (sim_has_zero(totals->events, RDG_SIM_NR_EVENTS))
		return "some enum rdg_sim_event never occurred";
	return NULL;
}
