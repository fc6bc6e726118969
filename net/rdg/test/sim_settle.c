// SPDX-License-Identifier: GPL-2.0
/* Once the faults stop, everything must come to rest, and in the right place. */
#include "sim.h"

/* Far more than all the datagrams need, even a frame and a grant at a time. */
#define RDG_SIM_MAX_ROUNDS (50 * RDG_SIM_DATAGRAMS)

/* Whatever happens without a timer. */
static bool settle_move(struct rdg_sim *sim)
{
	bool moved = false;
	u32 i, port;

	for (i = 0; i < RDG_SIM_ENDS; i++) {
		struct rdg_sim_end *end = &sim->ends[i];

		moved |= rdg_sim_link_receive(end);
		moved |= rdg_fake_tidy(&end->fake);
		moved |= rdg_fake_collect(&end->fake);
		moved |= rdg_sim_link_access(end);
		moved |= rdg_sim_link_transmit(end);
		moved |= rdg_sim_link_complete(end);
	}
	for (i = 0; i < RDG_SIM_NODES; i++)
		for (port = 0; port < RDG_FAKE_PORTS; port++)
			if (!sim->nodes[i].stalled[port])
				moved |= rdg_fake_read(&sim->nodes[i].fake, port, 1);
	return moved;
}

static bool settle_timers(struct rdg_sim *sim)
{
	bool fired = false;
	u32 i;

	for (i = 0; i < RDG_SIM_ENDS; i++) {
		struct rdg_engine *engine = &sim->ends[i].fake.engine;

		if (rdg_rx_owes_ack(&engine->rx)) {
			sim->ends[i].fake.channel.ack_now = true;
			fired = true;
		}
		if (rdg_tx_needs_retry(&engine->tx)) {
			rdg_tx_retry(&engine->tx);
			fired = true;
		}
	}
	return fired;
}

static void settle_check_end(struct rdg_sim_end *end)
{
	struct rdg_engine *engine = &end->fake.engine;
	struct rdg_sim_node *target = end->peer->node;
	struct rdg_sim *sim = end->sim;
	struct rdg_tx_entry *entry;

	rdg_fake_audit(&end->fake);
	list_for_each_entry(entry, &engine->tx.order, order) {
		struct rdg_fake_socket *socket = target->fake.sockets[entry->port];

		RDG_SIM_CHECK(sim, target->stalled[entry->port] && socket && socket->count);
		RDG_SIM_CHECK(sim, entry->flow->mode == RDG_FLOW_PARKED);
	}
	sim->events[RDG_SIM_BYPASS] += !!engine->tx.count;

	/* A stalled reader holds up no transfer, and every key has been withdrawn. */
	RDG_SIM_CHECK(sim, !engine->tx.initiator.count);
	RDG_SIM_CHECK(sim, engine->tx.initiator.oldest == engine->tx.initiator.end);
	RDG_SIM_CHECK(sim, end->fake.device.withdrawn == end->fake.device.offered);
	RDG_SIM_CHECK(sim, !rdg_initiator_is_ignored(&engine->tx.initiator));

	RDG_SIM_CHECK(sim, rdg_credits_allow(&end->fake.channel.credits));
	RDG_SIM_CHECK(sim, !engine->rx.latches && !engine->rx.halted);
	RDG_SIM_CHECK(sim, !rdg_rx_is_hoarding(&engine->rx));
	/* The first call only forgot what had happened before. */
	RDG_SIM_CHECK(sim, !rdg_rx_is_hoarding(&engine->rx));
}

/* No room may be left reserved. */
static void settle_check_node(struct rdg_sim *sim, const struct rdg_fake_node *node)
{
	u32 port;

	for (port = 0; port < RDG_FAKE_PORTS; port++) {
		const struct rdg_fake_socket *socket = node->sockets[port];

		RDG_SIM_CHECK(sim, !socket || socket->rcvbuf.used == socket->held);
	}
}

/* Only datagrams for a stalled reader may remain. */
void rdg_sim_settle(struct rdg_sim *sim)
{
	u32 i, rounds = 0;

	sim->calm = true;
	sim->world.busy_odds = 0;
	for (i = 0; i < RDG_SIM_ENDS; i++)
		rdg_sim_connect(&sim->ends[i]);

	while (!sim->world.failure && (settle_move(sim) || settle_timers(sim)))
		RDG_SIM_CHECK(sim, ++rounds < RDG_SIM_MAX_ROUNDS);

	for (i = 0; i < RDG_SIM_ENDS; i++)
		settle_check_end(&sim->ends[i]);
	for (i = 0; i < RDG_SIM_NODES; i++)
		settle_check_node(sim, &sim->nodes[i].fake);
	sim->calm = false;
}
