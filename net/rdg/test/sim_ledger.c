// SPDX-License-Identifier: GPL-2.0
/* The simulation's datagrams: each arrival and verdict, held against the truth. */
#include "sim.h"

static u32 ledger_size(struct rdg_sim *sim)
{
	struct rdg_fake_world *world = &sim->world;

	switch (rdg_fake_below(world, 8)) {
	case 0:
		return 0;
	case 1:
		/* Around what just fills a frame. */
		return sim->frame_size - rdg_fake_below(world, 80);
	case 2:
		return rdg_fake_below(world, sim->frame_size);
	case 3:
		return rdg_fake_below(world, 5 * sim->frame_size);
	default:
		return rdg_fake_below(world, 100);
	}
}

void rdg_sim_send(struct rdg_sim_end *end)
{
	struct rdg_sim *sim = end->sim;
	struct rdg_fake_transfer *transfer;
	struct rdg_sim_datagram *datagram;
	u16 port, serial = sim->accepted;
	int err;

	if (sim->calm || serial == RDG_SIM_DATAGRAMS)
		return;
	datagram = &sim->datagrams[sim->accepted++];
	datagram->from = end;
	datagram->accepted_at = ++sim->world.now;
	datagram->arrived = false;

	port = rdg_fake_below(&sim->world, RDG_FAKE_PORTS);
	transfer = rdg_sim_plan(datagram, port);
	err = rdg_fake_queue(&end->fake, &datagram->fake, port, serial,
			     transfer && transfer->proto.silent ? 0 : ledger_size(sim), transfer);
	RDG_SIM_CHECK(sim, !err);
	datagram->fake.entry.urgent = rdg_fake_one_in(&sim->world, 8);
}

/* Cancels or expires a datagram, by preference one that is half sent. */
void rdg_sim_cancel(struct rdg_sim_end *end)
{
	struct rdg_fake_world *world = &end->sim->world;
	struct rdg_tx *tx = &end->fake.engine.tx;
	u32 skip = rdg_fake_below(world, tx->count);
	bool halfway = rdg_fake_one_in(world, 2);
	struct rdg_tx_entry *out;

	list_for_each_entry(out, &tx->order, order) {
		bool begun = out == out->flow->next && out->flow->offset;

		if (halfway ? !begun : skip--)
			continue;
		end->sim->events[RDG_SIM_ABORT] += begun;
		rdg_tx_resolve(tx, out, !rdg_fake_one_in(world, 2) ? RDG_VERDICT_EXPIRED :
			       out->id % 4 ? RDG_VERDICT_CANCELLED : RDG_VERDICT_EVICTED);
		return;
	}
}

static void ledger_arrived(struct rdg_fake_end *fake, const struct rdg_fake_arrival *arrival)
{
	struct rdg_sim_end *end = container_of(fake, struct rdg_sim_end, fake);
	struct rdg_sim *sim = end->sim;
	struct rdg_sim_datagram *datagram;
	const struct rdg_tx_entry *out;

	if (!RDG_SIM_CHECK(sim, arrival->sport < sim->accepted))
		return;
	datagram = &sim->datagrams[arrival->sport];
	out = &datagram->fake.entry;

	RDG_SIM_CHECK(sim, datagram->from == end->peer && arrival->port == out->port);
	RDG_SIM_CHECK(sim, arrival->size == out->len && arrival->intact);
	RDG_SIM_CHECK(sim, !datagram->arrived);
	RDG_SIM_CHECK(sim, arrival->sport >= end->arrived[out->port]);
	/* This also catches one that arrives after a verdict said it never would. */
	RDG_SIM_CHECK(sim, datagram->fake.resolved ? out->exposed : rdg_tx_entry_is_exposed(out));
	rdg_sim_memory_arrived(datagram, arrival);
	datagram->arrived = true;
	end->arrived[out->port] = arrival->sport + 1;

	/* As a ping is answered, from within the protocol's call. */
	if (rdg_fake_one_in(&sim->world, 8))
		rdg_sim_send(end);
}

/* Whether this datagram, or a later one in its flow, had a transfer that was sent. */
static bool ledger_transfer_went_ahead(const struct rdg_sim_datagram *datagram)
{
	const struct rdg_sim *sim = datagram->from->sim;
	const struct rdg_sim_datagram *other;

	for (other = datagram; other < sim->datagrams + sim->accepted; other++) {
		const struct rdg_transfer *proto = &other->transfer.fake.proto;

		/* A refusal takes the exposure back, but only after the transfer was sent. */
		if (other->from == datagram->from &&
		    other->fake.entry.port == datagram->fake.entry.port &&
		    (proto->exposed || other->fake.verdict >= RDG_VERDICT_NO_REGION))
			return true;
	}
	return false;
}

static void ledger_resolved(struct rdg_fake_end *fake, struct rdg_fake_dgram *out)
{
	struct rdg_sim_datagram *datagram = container_of(out, struct rdg_sim_datagram, fake);
	struct rdg_sim_end *end = datagram->from;
	struct rdg_fake_node *target = end->peer->fake.node;
	struct rdg_sim *sim = end->sim;
	u16 port = out->entry.port;

	RDG_SIM_CHECK(sim, out->entry.exposed || !datagram->arrived);
	rdg_sim_memory_resolved(datagram);
	switch (out->verdict) {
	case RDG_VERDICT_DELIVERED:
		RDG_SIM_CHECK(sim, datagram->arrived != datagram->transfer.fake.proto.silent);
		break;
	case RDG_VERDICT_REFUSED:
		RDG_SIM_CHECK(sim, !out->entry.exposed);
		RDG_SIM_CHECK(sim, !target->sockets[port] ||
			      target->bound_at[port] > datagram->accepted_at);
		break;
	case RDG_VERDICT_RESET:
		RDG_SIM_CHECK(sim, out->entry.exposed || ledger_transfer_went_ahead(datagram));
		/* A session's id is the time when it began. */
		RDG_SIM_CHECK(sim, end->peer->lost_at > end->started_session ||
			      end->lost_at > end->started_session);
		break;
	default:
		break;
	}
}

void rdg_sim_watch(struct rdg_sim_end *end)
{
	end->fake.arrived = ledger_arrived;
	end->fake.resolved = ledger_resolved;
}
