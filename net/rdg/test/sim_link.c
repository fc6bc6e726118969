// SPDX-License-Identifier: GPL-2.0
/*
 * The simulation's links. Like a queue pair, one carries frames in order until
 * it breaks, and each end finds that out in its own time.
 */
#include "sim.h"

void rdg_sim_link_start(struct rdg_sim_end *end, const struct rdg_hello *terms,
			enum rdg_role role, enum rdg_continuity continuity)
{
	struct rdg_sim *sim = end->sim;

	sim->events[RDG_SIM_RESUMED] += continuity == RDG_SESSION_RESUMED;
	sim->events[RDG_SIM_RESTARTED] += continuity == RDG_SESSION_RESTARTED;
	rdg_fake_start(&end->fake, terms, role, continuity == RDG_SESSION_RESUMED);
	end->link = end->attempt->id;
	end->started_session = end->peering.session.id;
	end->fake.max_pieces = 1 + rdg_fake_below(&sim->world, RDG_FRAME_PIECES);
	end->fake.device.gap = rdg_fake_below(&sim->world, 4) * (sim->frame_size / 3);
	end->posted = terms->depth;
	end->post_odds = rdg_fake_below(&sim->world, 4);
}

static void link_lose(struct rdg_sim *sim, struct rdg_fake_frame *frame)
{
	sim->events[RDG_SIM_FRAME_LOST]++;
	rdg_fake_frame_free(&sim->world, frame);
}

static void link_lose_last(struct rdg_sim_end *end)
{
	struct rdg_fake_frame *frame;

	frame = list_last_entry(&end->inbox, struct rdg_fake_frame, node);
	list_del(&frame->node);
	link_lose(end->sim, frame);
}

static void link_count_losses(struct rdg_sim_end *end)
{
	const struct rdg_fake_device *device = &end->fake.device;
	u64 *events = end->sim->events;

	events[RDG_SIM_KEY_LOST] += device->keyed - device->withdrawn;
	events[RDG_SIM_MOVE_TORN] += device->moved != device->posted &&
				     device->moves[device->moved % RDG_MAX_CHUNKS].done;
	events[RDG_SIM_ALL_SLOTS] += end->fake.engine.tx.initiator.slots + 1 == 1 << RDG_MAX_CHUNKS;
}

/* Ends a link or a dial. Some of what it sent may still reach the peer. */
void rdg_sim_link_drop(struct rdg_sim_end *end)
{
	struct rdg_sim_end *peer = end->peer;

	while (!list_empty(&end->inbox))
		link_lose_last(end);
	while (end->link && peer->link == end->link && !list_empty(&peer->inbox) &&
	       !rdg_fake_one_in(&end->sim->world, 3))
		link_lose_last(peer);

	link_count_losses(end);
	rdg_fake_stop(&end->fake);
	if (end->link)
		end->dropped_at = ++end->sim->world.now;
	end->link = 0;
	end->posted = 0;
	end->held = 0;
	end->nr_batching = 0;
}

/* Sends a frame, if one is due. */
bool rdg_sim_link_transmit(struct rdg_sim_end *end)
{
	struct rdg_sim_end *peer = end->peer;
	struct rdg_sim *sim = end->sim;
	struct rdg_fake_frame *frame;

	if (!rdg_sim_is_up(end))
		return false;
	if (!rdg_fake_due(&end->fake, end->nr_batching)) {
		sim->events[RDG_SIM_BATCHED] += rdg_fake_due(&end->fake, false);
		return false;
	}
	frame = rdg_fake_output(&end->fake);
	end->nr_batching += frame->batching;
	sim->events[RDG_SIM_FRAME]++;
	sim->events[RDG_SIM_LAST_CREDIT] += !end->fake.channel.credits.ours;

	if (peer->link == end->link && RDG_SIM_CHECK(sim, peer->posted)) {
		peer->posted--;
		list_add_tail(&frame->node, &peer->inbox);
	} else {
		link_lose(sim, frame);
	}
	return true;
}

/* Holds back as many receives as credit.h allows, unless chance posts them. */
static void link_repost(struct rdg_sim_end *end)
{
	struct rdg_credits *credits = &end->fake.channel.credits;
	u32 count = 2 * end->held >= credits->depth;

	if (rdg_fake_one_in(&end->sim->world, end->post_odds))
		count = end->held;
	end->held -= count;
	end->posted += count;
	rdg_credits_repost(credits, count);
}

static bool link_confirmed_a_mark(const struct rdg_rx *rx)
{
	return !list_empty(&rx->marks.obsolete) &&
	       list_last_entry(&rx->marks.obsolete, struct rdg_rx_flow, node)->mark >= rx->floor;
}

/* Takes a frame, if one has arrived. */
bool rdg_sim_link_receive(struct rdg_sim_end *end)
{
	const struct rdg_initiator *initiator = &end->fake.engine.tx.initiator;
	const struct rdg_conduct *conduct = &end->fake.engine.rx.conduct;
	u32 withdrawn = end->fake.device.withdrawn;
	struct rdg_sim *sim = end->sim;
	enum rdg_violation violation;
	struct rdg_fake_frame *frame;

	frame = list_first_entry_or_null(&end->inbox, struct rdg_fake_frame, node);
	if (!frame || end->attempt->status.fault.cause || end->cut[end->attempt->path])
		return false;
	list_del(&frame->node);

	end->fake.starved = !sim->calm && rdg_fake_one_in(&sim->world, sim->odds.starve);
	sim->events[RDG_SIM_ALL_CHUNKS] += initiator->unsent - initiator->oldest == RDG_MAX_CHUNKS;
	violation = rdg_fake_input(&end->fake, frame);
	RDG_SIM_CHECK(sim, violation == RDG_VIOLATION_NONE);
	/* The hoarding check would hold that against an honest peer. */
	RDG_SIM_CHECK(sim, !conduct->backlog || !conduct->had_room);
	sim->events[RDG_SIM_KEY_WITHDRAWN] += end->fake.device.withdrawn - withdrawn;
	sim->events[RDG_SIM_CONFIRMED] += link_confirmed_a_mark(&end->fake.engine.rx);
	end->attempt->status.established = true;
	end->held++;
	link_repost(end);
	return true;
}

/*
 * Makes a key, or moves some of a chunk's data. The device goes on with that after the link
 * has failed, until either end has drained it.
 */
bool rdg_sim_link_access(struct rdg_sim_end *end)
{
	struct rdg_sim *sim = end->sim;
	u32 most = U32_MAX;

	if (!end->fake.device.has_keys)
		return false;
	sim->events[RDG_SIM_NO_ROOM] += end->fake.device.full;
	if (rdg_sim_is_up(end) && rdg_fake_register(&end->fake))
		return true;
	if (end->peer->link != end->link || !rdg_sim_path_works(end, end->attempt->path))
		return false;
	if (!sim->calm && rdg_fake_one_in(&sim->world, 2))
		most = 1 + rdg_fake_below(&sim->world, sim->frame_size / 2);
	return rdg_fake_move(&end->fake, &end->peer->fake, most);
}

/* Completes a send that keeps the link batching, if there is one. */
bool rdg_sim_link_complete(struct rdg_sim_end *end)
{
	if (!end->nr_batching)
		return false;
	end->nr_batching--;
	return true;
}
