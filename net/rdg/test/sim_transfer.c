// SPDX-License-Identifier: GPL-2.0
/* The transfers that the simulation's programs make, and the memory that they lend for them. */
#include "sim.h"

/* A little more than one chunk with a key. */
#define RDG_SIM_LONGEST (RDG_MAX_CHUNK + 5000)

static u32 transfer_below(struct rdg_sim *sim, u32 limit)
{
	return rdg_fake_below(&sim->world, limit);
}

static u8 *transfer_alloc(struct rdg_sim *sim, u32 len, u16 colour)
{
	u8 *bytes = sim->arena + sim->arena_used;

	sim->arena_used += len;
	rdg_fake_paint(&sim->world, bytes, len, colour);
	return bytes;
}

static void transfer_lend(struct rdg_sim *sim, struct rdg_sim_node *node,
			  struct rdg_fake_region *region, void *bytes, u32 len)
{
	*region = (struct rdg_fake_region){
		.cookie = ++sim->world.now * 0x9e3779b97f4a7c15ULL,
		.bytes = bytes,
		.len = len,
		.rights = RDG_LEND_READ | RDG_LEND_WRITE,
	};
	rdg_fake_lend(&node->fake, region);
}

/* These stay lent through restarts, so that a repetition in a new session would show. */
void rdg_sim_transfers_init(struct rdg_sim *sim)
{
	u32 i, port;

	for (i = 0; i < RDG_SIM_NODES; i++)
		transfer_lend(sim, &sim->nodes[i], &sim->nodes[i].region, sim->nodes[i].words,
			      sizeof(sim->nodes[i].words));
	for (i = 0; i < RDG_SIM_ENDS; i++) {
		for (port = 0; port < RDG_FAKE_PORTS; port++) {
			struct rdg_sim_slate *slate = &sim->ends[i].slates[port];

			transfer_lend(sim, sim->ends[i].peer->node, &slate->region, slate->bytes,
				      sizeof(slate->bytes));
		}
	}
}

static u32 transfer_size(struct rdg_sim *sim)
{
	switch (transfer_below(sim, 6)) {
	case 0:
		/* Around what just fills a frame. */
		return sim->frame_size - transfer_below(sim, 100);
	case 1:
		return 1 + min_t(u32, transfer_below(sim, 12 * sim->frame_size), RDG_SIM_LONGEST);
	case 2 ... 3:
		return 1 + transfer_below(sim, 3 * sim->frame_size);
	default:
		return 1 + transfer_below(sim, 100);
	}
}

/* It has a region to itself, with a few bytes to spare on either side. */
static void transfer_plan_private(struct rdg_sim *sim, struct rdg_sim_datagram *datagram)
{
	struct rdg_sim_transfer *transfer = &datagram->transfer;
	struct rdg_transfer *proto = &transfer->fake.proto;
	u16 serial = datagram - sim->datagrams;
	u32 len;

	proto->len = transfer_size(sim);
	proto->offset = transfer_below(sim, 4);
	len = proto->offset + proto->len + transfer_below(sim, 4);
	transfer_lend(sim, datagram->from->peer->node, &transfer->region,
		      transfer_alloc(sim, len, RDG_SIM_LENT + serial), len);
	transfer->region.context = datagram;
	transfer->region.rights = rdg_fake_rights(proto->op);
	proto->cookie = transfer->region.cookie;
}

static void transfer_plan_shared(struct rdg_sim_datagram *datagram, u16 port)
{
	struct rdg_sim_transfer *transfer = &datagram->transfer;

	transfer->slate = &datagram->from->slates[port];
	transfer->fake.proto.cookie = transfer->slate->region.cookie;
	transfer->fake.proto.len = RDG_SIM_SLATE;
}

/* The low bits of the value tell the ledger whose it is. */
static void transfer_plan_atomic(struct rdg_sim *sim, struct rdg_sim_datagram *datagram)
{
	struct rdg_transfer *proto = &datagram->transfer.fake.proto;
	struct rdg_sim_node *node = datagram->from->peer->node;

	proto->cookie = node->region.cookie;
	proto->len = sizeof(u64);
	proto->operands.value = (u64)transfer_below(sim, U32_MAX) << 32;
	proto->operands.value |= datagram - sim->datagrams;
	if (proto->op == RDG_OP_ADD)
		return;
	proto->offset = sizeof(u64);
	proto->operands.mask = U64_MAX;
	proto->operands.compare = node->words[1];
	proto->operands.compare_mask = U64_MAX;
}

static void transfer_spoil(struct rdg_sim *sim, struct rdg_sim_transfer *transfer)
{
	struct rdg_transfer *proto = &transfer->fake.proto;
	struct rdg_fake_region *region = &transfer->region;

	if (!transfer_below(sim, 3)) {
		transfer->flaw = RDG_VERDICT_NO_REGION;
		proto->cookie++;
	} else if (region->bytes && transfer_below(sim, 2)) {
		transfer->flaw = RDG_VERDICT_RIGHTS;
		region->rights ^= RDG_LEND_READ | RDG_LEND_WRITE;
	} else {
		/* Only the last byte is outside, or an atomic operation is not aligned. */
		transfer->flaw = RDG_VERDICT_RANGE;
		proto->offset = region->bytes ? region->len - proto->len + 1 : 1;
	}
}

/* Makes up a datagram's transfer, or returns NULL if it is to have none. */
struct rdg_fake_transfer *rdg_sim_plan(struct rdg_sim_datagram *datagram, u16 port)
{
	struct rdg_sim_transfer *transfer = &datagram->transfer;
	struct rdg_transfer *proto = &transfer->fake.proto;
	struct rdg_sim *sim = datagram->from->sim;

	if (!rdg_fake_one_in(&sim->world, sim->odds.transfer) ||
	    sizeof(sim->arena) - sim->arena_used < 3 * RDG_SIM_LONGEST)
		return NULL;

	proto->op = transfer_below(sim, 2) ? sim->usual_op : transfer_below(sim, RDG_OP_SWAP + 1);
	if (proto->op == RDG_OP_NONE) {
		proto->cookie = ++sim->world.now << 32 | 1;
		return &transfer->fake;
	}
	proto->silent = !transfer_below(sim, 3);

	if (rdg_op_is_atomic(proto->op))
		transfer_plan_atomic(sim, datagram);
	else if (transfer_below(sim, 3))
		transfer_plan_private(sim, datagram);
	else
		transfer_plan_shared(datagram, port);
	transfer->fake.bytes = transfer_alloc(sim, proto->len, datagram - sim->datagrams);
	if (!transfer_below(sim, 6))
		transfer_spoil(sim, transfer);
	return &transfer->fake;
}

/* A program takes back the memory at one end or the other of some pending transfer. */
void rdg_sim_revoke(struct rdg_sim_end *end)
{
	struct rdg_sim *sim = end->sim;
	struct rdg_tx_entry *entry;

	list_for_each_entry(entry, &end->fake.engine.tx.order, order) {
		struct rdg_sim_transfer *transfer = &sim->datagrams[entry->sport].transfer;

		if (!transfer->region.bytes || transfer->fake.complete || !transfer_below(sim, 3))
			continue;
		if (entry->transfer->op == RDG_OP_READ && transfer_below(sim, 2))
			transfer->fake.unwanted = true;
		else
			transfer->region.revoked = true;
		return;
	}
}

/* Whether one of its transfers has had an effect, and is not complete. */
bool rdg_sim_is_midway(const struct rdg_sim_end *end)
{
	const struct rdg_tx_entry *entry;

	list_for_each_entry(entry, &end->fake.engine.tx.order, order) {
		const struct rdg_sim_datagram *datagram = &end->sim->datagrams[entry->sport];

		if (datagram->transfer.carried && !datagram->transfer.fake.complete)
			return true;
	}
	return false;
}
