// SPDX-License-Identifier: GPL-2.0
/* The simulation's handshakes, whose messages may cross, come late or be lost. */
#include "sim.h"

static struct rdg_hello dial_limits(const struct rdg_sim_end *end)
{
	struct rdg_hello hello = end->node->limits;

	hello.attempt = end->attempt;
	hello.session = end->session.id;
	return hello;
}

static void dial_request(struct rdg_sim_end *end)
{
	struct rdg_sim *sim = end->sim;

	end->link = ++sim->world.now;
	end->attempt++;
	end->offer = dial_limits(end);
	end->offer.mtu = end->mtu;

	/* Otherwise it is lost, and an older one is still on its way. */
	if (sim->calm || !end->request.link || rdg_fake_one_in(&sim->world, 2)) {
		rdg_hello_encode(&end->request.wire, &end->offer);
		end->request.link = end->link;
	}
}

/* Delivers the request of @dialler. */
static void dial_accept(struct rdg_sim_end *dialler)
{
	struct rdg_sim_end *end = dialler->peer;
	struct rdg_hello request, terms = dial_limits(end);
	u64 link = dialler->request.link;
	enum rdg_continuity continuity;
	struct rdg_sim *sim = end->sim;
	enum rdg_reject reject;

	dialler->request.link = 0;
	if (!RDG_SIM_CHECK(sim, rdg_hello_decode(&request, &dialler->request.wire,
						 sizeof(dialler->request.wire))))
		return;

	reject = rdg_handshake_check(&terms, &request);
	if (reject) {
		RDG_SIM_CHECK(sim, reject == RDG_REJECT_MTU);
		sim->events[RDG_SIM_MTU]++;
		dialler->mtu = terms.mtu;
		return;
	}
	if (rdg_session_is_stale(&end->session, &request)) {
		RDG_SIM_CHECK(sim, link != dialler->link);
		sim->events[RDG_SIM_STALE]++;
		return;
	}
	/* Nothing tells a request of an earlier life from the loss of this one. */
	if (link < dialler->lost_at)
		dialler->lost_at = ++sim->world.now;
	else if (end->up && end->link == dialler->link)
		RDG_SIM_CHECK(sim, !"a late request replaced a sound link");

	rdg_sim_link_drop(end);
	rdg_handshake_settle(&terms, &request);
	continuity = rdg_session_accept(&end->session, &request, ++sim->world.now);
	terms.session = end->session.id;
	end->link = link;
	rdg_sim_link_start(end, &terms, RDG_ROLE_ACCEPTOR, continuity);

	rdg_hello_encode(&dialler->reply.wire, &terms);
	dialler->reply.link = link;
}

static void dial_join(struct rdg_sim_end *end)
{
	struct rdg_sim *sim = end->sim;
	u64 link = end->reply.link;
	struct rdg_hello reply;

	end->reply.link = 0;
	if (link != end->link || (!sim->calm && rdg_fake_one_in(&sim->world, 6))) {
		sim->events[RDG_SIM_REPLY_LOST]++;
		return;
	}
	if (!RDG_SIM_CHECK(sim, rdg_hello_decode(&reply, &end->reply.wire,
						 sizeof(end->reply.wire))))
		return;
	RDG_SIM_CHECK(sim, !rdg_handshake_check_reply(&end->offer, &reply));
	rdg_sim_link_start(end, &reply, RDG_ROLE_DIALLER,
			   rdg_session_join(&end->session, &reply));
}

static void dial_self(struct rdg_sim_end *end)
{
	end->link = ++end->sim->world.now;
	rdg_sim_link_start(end, &end->node->limits, RDG_ROLE_SELF, RDG_SESSION_RESUMED);
}

static bool dial_is_sound(const struct rdg_sim_end *end)
{
	return end->up && end->peer->up && end->link == end->peer->link;
}

/* Takes one step towards a link, or notices that the last has broken. */
void rdg_sim_dial(struct rdg_sim_end *end)
{
	struct rdg_fake_world *world = &end->sim->world;

	if (end->reply.link)
		dial_join(end);
	else if (end->request.link && rdg_fake_one_in(world, 2))
		dial_accept(end);
	else if (!end->link && end->peer == end)
		dial_self(end);
	else if (!end->link)
		dial_request(end);
	else if (!dial_is_sound(end) && rdg_fake_one_in(world, 6))
		rdg_sim_link_drop(end);
}

/* Makes a link at once. A sound one stays, so that a deadlock on it shows. */
void rdg_sim_connect(struct rdg_sim_end *end)
{
	int attempts;

	/* The first may be rejected for its MTU. */
	for (attempts = 0; attempts < 2 && !dial_is_sound(end); attempts++) {
		rdg_sim_link_drop(end);
		if (end->peer == end) {
			dial_self(end);
			break;
		}
		dial_request(end);
		dial_accept(end);
		if (end->reply.link)
			dial_join(end);
	}
	RDG_SIM_CHECK(end->sim, dial_is_sound(end));
}
