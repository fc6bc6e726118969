// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../proto/dial.h"

static const char state_letters[] = {
	[RDG_STATE_IDLE] = 'I', [RDG_STATE_RESOLVING] = 'R', [RDG_STATE_CONNECTING] = 'C',
	[RDG_STATE_ACCEPTING] = 'A', [RDG_STATE_UP] = 'U', [RDG_STATE_DRAINING] = 'D',
	[RDG_STATE_BACKOFF] = 'B',
};

static const char *const action_names[] = {
	[RDG_ACTION_IGNORE] = "-", [RDG_ACTION_DIAL] = "dial",
	[RDG_ACTION_CONNECT] = "connect", [RDG_ACTION_ACCEPT] = "accept",
	[RDG_ACTION_DECLINE] = "decline", [RDG_ACTION_START] = "start",
	[RDG_ACTION_DRAIN] = "drain", [RDG_ACTION_WAIT] = "wait", [RDG_ACTION_REST] = "rest",
};

/* By event, where state.c goes by state. Each cell is "from action to". */
static const char *const expected[RDG_NR_EVENTS][RDG_NR_STATES] = {
	[RDG_EVENT_DEMAND] = {
		"I dial R", "R - R", "C - C", "A - A", "U - U", "D - D", "B - B" },
	[RDG_EVENT_QUIET] = {
		"I - I", "R - R", "C - C", "A - A", "U - U", "D - D", "B rest I" },
	[RDG_EVENT_ROUTED] = {
		"I - I", "R connect C", "C - C", "A - A", "U - U", "D - D", "B - B" },
	[RDG_EVENT_ESTABLISHED] = {
		"I - I", "R - R", "C start U", "A start U", "U - U", "D - D", "B - B" },
	[RDG_EVENT_REQUEST] = {
		"I accept A", "R drain D", "C drain D", "A drain D", "U drain D",
		"D - D", "B accept A" },
	[RDG_EVENT_RIVAL] = {
		"I accept A", "R drain D", "C decline C", "A drain D", "U drain D",
		"D - D", "B accept A" },
	[RDG_EVENT_FAILED] = {
		"I - I", "R drain D", "C drain D", "A drain D", "U drain D", "D - D", "B - B" },
	[RDG_EVENT_DRAINED] = {
		"I - I", "R - R", "C - C", "A - A", "U - U", "D wait B", "B - B" },
	[RDG_EVENT_TIMER] = {
		"I - I", "R - R", "C - C", "A - A", "U - U", "D - D", "B dial R" },
};

static void every_state_and_event(struct kunit *test)
{
	int state, event;

	for (event = 0; event < RDG_NR_EVENTS; event++) {
		for (state = 0; state < RDG_NR_STATES; state++) {
			struct rdg_transition step = rdg_state_step(state, event);
			char cell[16];

			snprintf(cell, sizeof(cell), "%c %s %c", state_letters[state],
				 action_names[step.action], state_letters[step.next]);
			KUNIT_ASSERT_NOT_NULL(test, expected[event][state]);
			KUNIT_EXPECT_STREQ_MSG(test, &cell[0], expected[event][state],
					       "event %d", event);
		}
	}
}

static void backoff_doubles_up_to_its_limit(struct kunit *test)
{
	static const unsigned int wanted[] = {
		10, 10, 20, 20, 40, 40, 80, 80, 160, 160, 320, 320, 640, 640, 1000, 1000
	};
	unsigned int failures;

	for (failures = 0; failures < ARRAY_SIZE(wanted); failures++)
		KUNIT_EXPECT_EQ(test, rdg_backoff_ms(failures, 1000, 0), wanted[failures]);
	KUNIT_EXPECT_EQ(test, rdg_backoff_ms(64, 60000, 0), 60000);
	KUNIT_EXPECT_EQ(test, rdg_backoff_ms(UINT_MAX, 60000, 0), 60000);
}

static void backoff_is_jittered_over_its_upper_half(struct kunit *test)
{
	unsigned int least = UINT_MAX, most = 0;
	u32 random;

	for (random = U32_MAX - 1000; random; random++) {
		least = min(least, rdg_backoff_ms(20, 1000, random));
		most = max(most, rdg_backoff_ms(20, 1000, random));
	}
	KUNIT_EXPECT_EQ(test, least, 500);
	KUNIT_EXPECT_EQ(test, most, 1000);
}

static void some_late_attempts_are_long(struct kunit *test)
{
	unsigned int failures;

	for (failures = 0; failures < 20; failures++) {
		bool is_long = failures == 8 || failures == 12 || failures == 16;

		KUNIT_EXPECT_EQ(test, rdg_attempt_ms(failures, 750),
				is_long ? 3000 : failures == 4 ? 1500 : 750);
	}
}

static void a_slow_path_gets_longer_attempts(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, rdg_dial_timeout_ms(&(struct rdg_dial){ .handshake_ms = 10 }, 750),
			750);
	KUNIT_EXPECT_EQ(test, rdg_dial_timeout_ms(&(struct rdg_dial){ .handshake_ms = 1100 }, 750),
			2200);
	KUNIT_EXPECT_EQ(test, rdg_dial_timeout_ms(&(struct rdg_dial){ .handshake_ms = ~0 }, 750),
			10000);
}

static void lingering_links_stop_dials_but_not_answers(struct kunit *test)
{
	struct rdg_dial_facts facts = { .lingering = 1, .wanted = true, .may_dial = true };
	struct rdg_peering peering = { .requests = LIST_HEAD_INIT(peering.requests) };
	struct rdg_link_status request = { .peer.instance = 1 };
	struct rdg_dial dial = { .state = RDG_STATE_BACKOFF };
	struct rdg_decision decision;

	KUNIT_ASSERT_TRUE(test, rdg_dial_decide(&peering, &dial, &facts, &decision));
	KUNIT_EXPECT_EQ(test, decision.step.action, RDG_ACTION_DIAL);

	facts.lingering = 2;
	KUNIT_EXPECT_FALSE(test, rdg_dial_decide(&peering, &dial, &facts, &decision));
	rdg_dial_hold(&peering, &request);
	KUNIT_ASSERT_TRUE(test, rdg_dial_decide(&peering, &dial, &facts, &decision));
	KUNIT_EXPECT_EQ(test, decision.step.action, RDG_ACTION_ACCEPT);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_state_and_event),
	KUNIT_CASE(backoff_doubles_up_to_its_limit),
	KUNIT_CASE(backoff_is_jittered_over_its_upper_half),
	KUNIT_CASE(some_late_attempts_are_long),
	KUNIT_CASE(a_slow_path_gets_longer_attempts),
	KUNIT_CASE(lingering_links_stop_dials_but_not_answers),
	{}
};

static struct kunit_suite state_suite = {
	.name = "rdg_state",
	.test_cases = cases,
};

kunit_test_suite(state_suite);
