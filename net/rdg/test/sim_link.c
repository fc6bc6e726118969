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

/* Ends a link or a dial. Some of what it sent may still reach the peer. */
void rdg_sim_link_drop(struct rdg_sim_end *end)
{
	struct rdg_sim_end *peer = end->peer;

	while (!list_empty(&end->inbox))
		link_lose_last(end);
	while (end->link && peer->link == end->link && !list_empty(&peer->inbox) &&
	       !rdg_fake_one_in(&end->sim->world, 3))
		link_lose_last(peer);

	rdg_fake_stop(&end->fake);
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
	struct rdg_sim *sim = end->sim;
	enum rdg_violation violation;
	struct rdg_fake_frame *frame;

	frame = list_first_entry_or_null(&end->inbox, struct rdg_fake_frame, node);
	if (!frame || end->attempt->status.fault.cause || end->cut[end->attempt->path])
		return false;
	list_del(&frame->node);

	end->fake.starved = !sim->calm && rdg_fake_one_in(&sim->world, sim->odds.starve);
	violation = rdg_fake_input(&end->fake, frame);
	RDG_SIM_CHECK(sim, violation == RDG_VIOLATION_NONE);
	sim->events[RDG_SIM_CONFIRMED] += link_confirmed_a_mark(&end->fake.engine.rx);
	end->attempt->status.established = true;
	end->held++;
	link_repost(end);
	return true;
}

/* Completes a send that keeps the link batching, if there is one. */
bool rdg_sim_link_complete(struct rdg_sim_end *end)
{
	if (!end->nr_batching)
		return false;
	end->nr_batching--;
	return true;
}
