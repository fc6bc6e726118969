// SPDX-License-Identifier: GPL-2.0
/* The decisions about dials, with any hello from the peer and any order of events. */
#include <assert.h>

#include "input.h"
#include "proto/dial.h"

/* Enough to decline every request that can wait, end one link and begin another. */
#define MAX_DECISIONS 12

static const struct rdg_hello limits = {
	.version_min = 1, .version_max = 1, .frame_size = 4096, .depth = 16, .mtu = 2048,
	.instance = 1,
};

static struct rdg_peering peering;
static struct rdg_dial dial;
static struct rdg_dial_facts facts;
static struct rdg_link_status *link;
static u64 fresh_id;

static struct rdg_hello take_hello(struct input *input)
{
	struct rdg_hello hello = { .version_min = 1 };
	u8 shape = take(input, 1);

	hello.version_max = shape & 0x01 ? take(input, 1) : 1;
	hello.frame_size = shape & 0x02 ? take_small(input) : RDG_FRAME_MIN;
	hello.depth = shape & 0x04 ? take_small(input) : RDG_DEPTH_MIN;
	hello.mtu = shape & 0x08 ? take(input, 2) : 1024;
	hello.instance = shape & 0x10 ? take(input, 1) : 2;
	hello.session = shape & 0x20 ? take(input, 1) : peering.session.id;
	hello.attempt = peering.session.peer_attempt + take_small(input);
	return hello;
}

static void check_terms(void)
{
	assert(dial.terms.frame_size >= RDG_FRAME_MIN &&
	       dial.terms.frame_size <= limits.frame_size);
	assert(dial.terms.depth >= RDG_DEPTH_MIN && dial.terms.depth <= limits.depth);
	assert(peering.session.id && peering.session.peer_instance);
}

static void act(const struct rdg_decision *decision, bool was_up)
{
	switch (decision->step.action) {
	case RDG_ACTION_DIAL:
		assert(!link);
		assert(rdg_dial_timeout_ms(&dial, 750) >= 750);
		link = calloc(1, sizeof(*link));
		break;
	case RDG_ACTION_CONNECT:
		rdg_dial_offer(&peering, &dial, &limits);
		assert(dial.terms.mtu >= 256 && dial.terms.mtu <= limits.mtu);
		break;
	case RDG_ACTION_ACCEPT:
		assert(!link && !facts.dying);
		link = rdg_dial_take_request(&peering);
		rdg_dial_answer(&peering, &dial, &limits, &link->peer, ++fresh_id);
		check_terms();
		break;
	case RDG_ACTION_DECLINE:
		assert(decision->reject == RDG_REJECT_STALE || !peering.peer_is_lower);
		free(rdg_dial_take_request(&peering));
		break;
	case RDG_ACTION_START:
		if (link->role == RDG_ROLE_DIALLER)
			rdg_dial_join(&peering, &dial, link, ++fresh_id);
		check_terms();
		break;
	case RDG_ACTION_DRAIN:
		if (!link->fault.cause)
			link->fault = decision->fault;
		if (was_up)
			rdg_dial_end_link(&dial, link->fault.cause, fresh_id % 2 * 1000);
		else
			rdg_dial_end_attempt(&dial, link);
		free(link);
		link = NULL;
		break;
	case RDG_ACTION_WAIT:
		facts.may_dial = false;
		break;
	}
}

/* The worker must come to rest, and leave no request unanswered. */
static void work(void)
{
	struct rdg_decision decision;
	int count = 0;

	for (facts.link = link; rdg_dial_decide(&peering, &dial, &facts, &decision);
	     facts.link = link) {
		bool was_up = dial.state == RDG_STATE_UP;

		assert(++count <= MAX_DECISIONS);
		dial.state = decision.step.next;
		act(&decision, was_up);
	}
	assert(list_empty(&peering.requests));
	assert(!link == (dial.state == RDG_STATE_IDLE || dial.state == RDG_STATE_BACKOFF));
}

static void on_request(struct input *input)
{
	struct rdg_link_status *request = calloc(1, sizeof(*request));

	request->role = RDG_ROLE_ACCEPTOR;
	request->peer = take_hello(input);
	if (rdg_handshake_check(&limits, &request->peer) || !rdg_dial_hold(&peering, request))
		free(request);
}

static void on_answer(struct input *input, u8 reject)
{
	if (dial.state != RDG_STATE_CONNECTING && dial.state != RDG_STATE_ACCEPTING)
		return;
	if (link->role == RDG_ROLE_DIALLER)
		link->peer = take_hello(input);
	if (reject)
		link->fault = (struct rdg_fault){ RDG_CAUSE_REJECTED_BY_PEER, reject };
	else
		link->established = true;
}

int fuzz_one(const u8 *data, size_t size)
{
	struct input input = { data, size };

	peering = (struct rdg_peering){ .peer_is_lower = take(&input, 1) & 1 };
	INIT_LIST_HEAD(&peering.requests);
	dial = (struct rdg_dial){};
	facts = (struct rdg_dial_facts){};
	fresh_id = 0;

	while (input.left) {
		u8 choice = take(&input, 1);

		facts.wanted = choice & 0x80;
		facts.may_dial |= choice & 0x40;
		if (choice % 4 == 0)
			on_request(&input);
		else if (choice % 4 == 1)
			on_answer(&input, choice & 0x04 ? take(&input, 1) % 8 : 0);
		else if (link && choice % 4 == 2)
			link->routed = true;
		else if (link)
			link->fault.cause = RDG_CAUSE_COMPLETION;
		if (choice & 0x30)
			work();
	}

	facts = (struct rdg_dial_facts){ .dying = true };
	work();
	assert(dial.state == RDG_STATE_IDLE);
	return 0;
}
