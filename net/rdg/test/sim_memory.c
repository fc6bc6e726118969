// SPDX-License-Identifier: GPL-2.0
/* The ledger of transfers: each access to memory and each outcome, held against the truth. */
#include "sim.h"

#define CHECK(condition) RDG_SIM_CHECK(sim, condition)

static struct rdg_sim *memory_sim(struct rdg_fake_end *fake)
{
	return container_of(fake, struct rdg_sim_end, fake)->sim;
}

static u16 memory_serial(const struct rdg_sim_datagram *datagram)
{
	return datagram - datagram->from->sim->datagrams;
}

static bool memory_region_is(const struct rdg_sim_datagram *datagram, u16 colour, u32 at, u32 end)
{
	return rdg_fake_is_painted(&datagram->from->sim->world, datagram->transfer.region.bytes,
				   at, end, colour + memory_serial(datagram));
}

/* Whether the same bytes are at both ends, in this part of a private region. */
static bool memory_ends_agree(const struct rdg_sim_transfer *transfer, u32 offset, u32 len)
{
	return !memcmp(transfer->region.bytes + offset,
		       transfer->fake.bytes + (offset - transfer->fake.proto.offset), len);
}

/* What must hold whenever the target carries out any of a transfer. */
static void memory_note_effect(struct rdg_sim *sim, struct rdg_sim_datagram *datagram, u32 len)
{
	struct rdg_sim_transfer *transfer = &datagram->transfer;

	CHECK(!transfer->flaw);
	/* The owner has been given the memory, or the initiator has been told that it may be. */
	CHECK(!datagram->arrived && !transfer->fake.complete);
	/* This also catches an effect after a verdict said that there would be none. */
	CHECK(transfer->fake.proto.exposed);
	sim->events[RDG_SIM_LATE_EFFECT] += datagram->fake.resolved;
	transfer->carried += len;
}

static void memory_touched(struct rdg_fake_end *fake, struct rdg_fake_region *region, u32 offset,
			   u32 len)
{
	struct rdg_sim_datagram *datagram = region->context;
	struct rdg_sim *sim = memory_sim(fake);
	const struct rdg_transfer *proto;

	if (!datagram)
		return;
	proto = &datagram->transfer.fake.proto;
	memory_note_effect(sim, datagram, len);
	if (CHECK(offset >= proto->offset && offset + len <= proto->offset + proto->len) &&
	    proto->op == RDG_OP_WRITE)
		CHECK(memory_ends_agree(&datagram->transfer, offset, len));
	datagram->transfer.with_keys |= fake->device.has_keys;
	datagram->transfer.in_frames |= !fake->device.has_keys;
}

static void memory_modified(struct rdg_fake_end *fake, const struct rdg_operands *operands, u64 old)
{
	struct rdg_sim_end *end = container_of(fake, struct rdg_sim_end, fake);
	struct rdg_sim_node *node = end->node;
	struct rdg_sim_transfer *transfer;
	struct rdg_sim *sim = end->sim;
	u32 serial = operands->value;
	bool swaps;

	if (!CHECK(serial < sim->accepted))
		return;
	transfer = &sim->datagrams[serial].transfer;
	swaps = transfer->fake.proto.op == RDG_OP_SWAP;
	CHECK(!memcmp(operands, &transfer->fake.proto.operands, sizeof(*operands)));
	CHECK(!transfer->carried && old == node->true_words[swaps]);
	memory_note_effect(sim, &sim->datagrams[serial], sizeof(old));
	transfer->found = old;
	transfer->found_on = end->link;

	if (!swaps)
		node->true_words[0] += operands->value;
	else if (old == operands->compare)
		node->true_words[1] = operands->value;
	CHECK(!memcmp(node->words, node->true_words, sizeof(node->words)));
}

static void memory_atomic_completed(struct rdg_sim *sim, struct rdg_sim_datagram *datagram)
{
	const struct rdg_sim_transfer *transfer = &datagram->transfer;
	const struct rdg_transfer *proto = &transfer->fake.proto;

	CHECK(transfer->carried && proto->result == transfer->found);
	sim->events[RDG_SIM_ATOMIC_REPEATED] += transfer->found_on != datagram->from->link;
	if (proto->op == RDG_OP_ADD)
		sim->events[RDG_SIM_ADDED]++;
	else if (proto->result == proto->operands.compare)
		sim->events[RDG_SIM_SWAPPED]++;
	else
		sim->events[RDG_SIM_NOT_SWAPPED]++;
}

/* A read must find what the last write before it in its flow has left, and no later one. */
static void memory_shared_completed(struct rdg_sim *sim, struct rdg_sim_datagram *datagram)
{
	const struct rdg_sim_transfer *transfer = &datagram->transfer;
	struct rdg_sim_slate *slate = transfer->slate;

	if (transfer->fake.proto.op == RDG_OP_WRITE) {
		slate->written = memory_serial(datagram) + 1;
	} else if (slate->written > slate->smudged) {
		CHECK(rdg_fake_is_painted(&sim->world, transfer->fake.bytes, 0, RDG_SIM_SLATE,
					  slate->written - 1));
		sim->events[RDG_SIM_READ_BACK]++;
	}
}

static void memory_private_completed(struct rdg_sim *sim, const struct rdg_sim_transfer *transfer)
{
	const struct rdg_transfer *proto = &transfer->fake.proto;
	bool writes = proto->op == RDG_OP_WRITE;
	bool repeated = transfer->carried > proto->len;

	CHECK(transfer->carried >= proto->len);
	CHECK(transfer->flaw || memory_ends_agree(transfer, proto->offset, proto->len));
	sim->events[writes ? RDG_SIM_KEYED_WRITE : RDG_SIM_KEYED_READ] += transfer->with_keys;
	sim->events[writes ? RDG_SIM_FRAMED_WRITE : RDG_SIM_FRAMED_READ] += transfer->in_frames;
	sim->events[writes ? RDG_SIM_WRITE_REPEATED : RDG_SIM_READ_REPEATED] += repeated;
	sim->events[RDG_SIM_BOTH_WAYS] += transfer->with_keys && transfer->in_frames;
}

static void memory_completed(struct rdg_fake_end *fake, struct rdg_fake_transfer *completed)
{
	struct rdg_sim_datagram *datagram =
		container_of(completed, struct rdg_sim_datagram, transfer.fake);
	u32 *last = &datagram->from->completed[datagram->fake.entry.port];
	struct rdg_sim_transfer *transfer = &datagram->transfer;
	struct rdg_sim *sim = memory_sim(fake);

	CHECK(!datagram->fake.resolved && memory_serial(datagram) >= *last);
	*last = memory_serial(datagram) + 1;
	if (completed->unwanted) {
		sim->events[RDG_SIM_UNWANTED] += transfer->carried < completed->proto.len;
		return;
	}

	CHECK(!transfer->flaw);
	if (rdg_op_is_atomic(completed->proto.op))
		memory_atomic_completed(sim, datagram);
	else if (transfer->slate)
		memory_shared_completed(sim, datagram);
	else
		memory_private_completed(sim, transfer);
}

/* A private region may differ from how it was lent only where a write may have begun. */
static void memory_check_region(struct rdg_sim *sim, const struct rdg_sim_datagram *datagram)
{
	const struct rdg_transfer *proto = &datagram->transfer.fake.proto;
	u32 len = datagram->transfer.region.len;

	if (proto->op == RDG_OP_WRITE && proto->exposed && !datagram->transfer.flaw) {
		CHECK(memory_region_is(datagram, RDG_SIM_LENT, 0, proto->offset));
		CHECK(memory_region_is(datagram, RDG_SIM_LENT, proto->offset + proto->len, len));
	} else {
		CHECK(memory_region_is(datagram, RDG_SIM_LENT, 0, len));
	}
}

/* The owner checks what it was given, and at once uses the memory for something else. */
void rdg_sim_memory_arrived(struct rdg_sim_datagram *datagram,
			    const struct rdg_fake_arrival *arrival)
{
	const struct rdg_transfer *proto = datagram->fake.entry.transfer;
	struct rdg_sim_transfer *transfer = &datagram->transfer;
	struct rdg_sim *sim = datagram->from->sim;

	if (!proto) {
		CHECK(arrival->cookie_use == RDG_COOKIE_NONE);
		return;
	}
	CHECK(arrival->cookie == proto->cookie);
	if (proto->op == RDG_OP_NONE) {
		CHECK(arrival->cookie_use == RDG_COOKIE_GIVEN);
		sim->events[RDG_SIM_COOKIE_GIVEN]++;
		return;
	}
	CHECK(arrival->cookie_use == RDG_COOKIE_USED);
	if (!CHECK(transfer->fake.complete && !proto->silent) || !transfer->region.bytes)
		return;

	if (proto->op == RDG_OP_WRITE)
		CHECK(memory_ends_agree(transfer, proto->offset, proto->len));
	memory_check_region(sim, datagram);
	rdg_fake_paint(&sim->world, transfer->region.bytes, transfer->region.len,
		       RDG_SIM_REUSED + memory_serial(datagram));
	sim->events[RDG_SIM_REUSE]++;
}

/* A refusal must name the real reason, and raise no doubt unless a link has ended meanwhile. */
static void memory_refused(struct rdg_sim *sim, const struct rdg_sim_datagram *datagram)
{
	const struct rdg_sim_transfer *transfer = &datagram->transfer;
	enum rdg_verdict verdict = datagram->fake.verdict;
	const struct rdg_sim_end *end = datagram->from;

	CHECK(!transfer->fake.complete && !datagram->fake.entry.exposed);
	if (verdict == RDG_VERDICT_NO_REGION && transfer->region.revoked) {
		sim->events[RDG_SIM_REVOKED_MIDWAY] += !!transfer->carried;
		return;
	}
	if (verdict == RDG_VERDICT_UNSUPPORTED)
		CHECK(!(end->dial.terms.features & RDG_FEATURE_TRANSFERS));
	else if (verdict == RDG_VERDICT_CONTENDED)
		CHECK(transfer->fake.proto.op == RDG_OP_SWAP && !transfer->flaw);
	else
		CHECK(verdict == transfer->flaw);
	CHECK(!transfer->carried);
	CHECK(!transfer->fake.proto.exposed || end->dropped_at > datagram->accepted_at);
}

void rdg_sim_memory_resolved(struct rdg_sim_datagram *datagram)
{
	const struct rdg_sim_transfer *transfer = &datagram->transfer;
	const struct rdg_transfer *proto = &transfer->fake.proto;
	enum rdg_verdict verdict = datagram->fake.verdict;
	struct rdg_sim *sim = datagram->from->sim;

	if (verdict >= RDG_VERDICT_NO_REGION && CHECK(proto->op != RDG_OP_NONE))
		memory_refused(sim, datagram);
	if (proto->op == RDG_OP_NONE)
		return;
	if (transfer->fake.complete) {
		CHECK(!proto->silent || verdict == RDG_VERDICT_DELIVERED);
		sim->events[RDG_SIM_SILENT] += proto->silent;
		return;
	}

	CHECK(verdict != RDG_VERDICT_DELIVERED && !datagram->fake.entry.exposed);
	CHECK(proto->exposed || !transfer->carried);
	sim->events[proto->exposed ? RDG_SIM_MAY_HAVE_BEGUN : RDG_SIM_NOT_BEGUN]++;
	if (transfer->carried) {
		sim->events[RDG_SIM_CANCELLED_MIDWAY] += verdict == RDG_VERDICT_CANCELLED;
		sim->events[RDG_SIM_EXPIRED_MIDWAY] += verdict == RDG_VERDICT_EXPIRED;
		sim->events[RDG_SIM_RESET_MIDWAY] += verdict == RDG_VERDICT_RESET;
	}
	if (transfer->slate && proto->op == RDG_OP_WRITE && proto->exposed)
		transfer->slate->smudged = max(transfer->slate->smudged,
					       memory_serial(datagram) + 1U);
}

/* At the end of a run, nothing may have changed since the programs last looked. */
void rdg_sim_memory_finish(const struct rdg_sim_datagram *datagram)
{
	const struct rdg_sim_transfer *transfer = &datagram->transfer;
	const struct rdg_transfer *proto = &transfer->fake.proto;
	struct rdg_sim *sim = datagram->from->sim;

	if (proto->op != RDG_OP_READ || !proto->exposed)
		CHECK(rdg_fake_is_painted(&sim->world, transfer->fake.bytes, 0, proto->len,
					  memory_serial(datagram)));
	if (datagram->arrived)
		CHECK(memory_region_is(datagram, RDG_SIM_REUSED, 0, transfer->region.len));
	else if (transfer->region.bytes)
		memory_check_region(sim, datagram);
}

void rdg_sim_memory_watch(struct rdg_sim_end *end)
{
	end->fake.touched = memory_touched;
	end->fake.modified = memory_modified;
	end->fake.completed = memory_completed;
}
