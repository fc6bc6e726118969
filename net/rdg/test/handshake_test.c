// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../proto/handshake.h"

static const struct rdg_hello usual = {
	.version_min = 2, .version_max = 4, .features = 0xc, .frame_size = 32768,
	.depth = 32, .mtu = 2048, .instance = 7, .session = 9,
};

/* The verdicts on a message that differs from ours in one field. */
#define REQUEST_WITH(field, value) ({					\
	struct rdg_hello request = usual;				\
	request.field = value;						\
	(int)rdg_handshake_check(&usual, &request);			\
})

#define REPLY_WITH(field, value) ({					\
	struct rdg_hello reply = usual;					\
	reply.field = value;						\
	(int)rdg_handshake_check_reply(&usual, &reply);			\
})

static void requests_are_checked(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(version_max, 2), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(version_max, 1), RDG_REJECT_VERSION);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(version_min, 4), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(version_min, 5), RDG_REJECT_VERSION);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(instance, 0), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(frame_size, 1024), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(frame_size, 1023), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(frame_size, U32_MAX), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(depth, 4), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(depth, 3), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(mtu, 1024), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(mtu, 4096), RDG_REJECT_MTU);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(features, ~RDG_FEATURE_PROBE), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(features, RDG_FEATURE_PROBE), RDG_REJECT_PROBE);
	KUNIT_EXPECT_EQ(test, REQUEST_WITH(session, 0), RDG_REJECT_NONE);
}

/* Another version may have moved every other field. */
static void version_is_judged_first(struct kunit *test)
{
	struct rdg_hello request = { .version_min = 9, .version_max = 9, .mtu = U16_MAX };

	KUNIT_EXPECT_EQ(test, rdg_handshake_check(&usual, &request), RDG_REJECT_VERSION);
}

static void replies_stay_within_the_offer(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, REPLY_WITH(version_max, 2), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(version_max, 1), RDG_REJECT_VERSION);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(version_max, 5), RDG_REJECT_VERSION);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(instance, 0), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(session, 0), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(features, 0x4), RDG_REJECT_NONE);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(features, 0x1), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(depth, 3), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(depth, 33), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(frame_size, 1023), RDG_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, REPLY_WITH(frame_size, 32769), RDG_REJECT_MALFORMED);
}

static void terms_are_the_lesser_of_each(struct kunit *test)
{
	struct rdg_hello terms = usual, request = {
		.version_min = 1, .version_max = 3, .features = 0x5, .frame_size = 65536,
		.depth = 5, .mtu = 1024, .instance = 8,
	};

	rdg_handshake_settle(&terms, &request);
	KUNIT_EXPECT_EQ(test, terms.version_min, 3);
	KUNIT_EXPECT_EQ(test, terms.version_max, 3);
	KUNIT_EXPECT_EQ(test, terms.features, 0x4);
	KUNIT_EXPECT_EQ(test, terms.frame_size, 32768);
	KUNIT_EXPECT_EQ(test, terms.depth, 5);
	KUNIT_EXPECT_EQ(test, terms.mtu, 1024);
	KUNIT_EXPECT_EQ(test, rdg_handshake_check_reply(&request, &terms), RDG_REJECT_NONE);
}

static u32 settled_frame_size(u32 frame_size, u16 mtu)
{
	struct rdg_hello terms = usual, request = usual;

	request.frame_size = frame_size;
	request.mtu = mtu;
	rdg_handshake_settle(&terms, &request);
	return terms.frame_size;
}

static void frames_are_whole_packets(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, settled_frame_size(10000, 2048), 8192);
	KUNIT_EXPECT_EQ(test, settled_frame_size(10000, 0), 10000);
	KUNIT_EXPECT_EQ(test, settled_frame_size(1024, 2048), 1024);
	KUNIT_EXPECT_EQ(test, settled_frame_size(1100, 1000), 1100);
}

struct side {
	struct rdg_session session;
	u64 instance;
	u32 attempt;
};

static struct rdg_hello hello_of(const struct side *side)
{
	return (struct rdg_hello){
		.instance = side->instance, .attempt = side->attempt,
		.session = side->session.id,
	};
}

/* A dial as far as its acceptance. */
static int dial(struct side *from, struct side *to, u64 fresh_id)
{
	struct rdg_hello request;

	from->attempt++;
	request = hello_of(from);
	return rdg_session_accept(&to->session, &request, fresh_id);
}

static int join(struct side *dialler, const struct side *acceptor)
{
	struct rdg_hello reply = hello_of(acceptor);

	return rdg_session_join(&dialler->session, &reply);
}

static void session_resumes_whoever_dials(struct kunit *test)
{
	struct side a = { .instance = 1 }, b = { .instance = 2 };

	KUNIT_EXPECT_EQ(test, dial(&a, &b, 10), RDG_SESSION_NEW);
	KUNIT_EXPECT_EQ(test, join(&a, &b), RDG_SESSION_NEW);
	KUNIT_EXPECT_EQ(test, dial(&a, &b, 11), RDG_SESSION_RESUMED);
	/* That reply is lost. */
	KUNIT_EXPECT_EQ(test, dial(&b, &a, 12), RDG_SESSION_RESUMED);
	KUNIT_EXPECT_EQ(test, join(&b, &a), RDG_SESSION_RESUMED);
	KUNIT_EXPECT_EQ(test, b.session.id, 10);
}

static void forgetting_is_no_restart(struct kunit *test)
{
	struct side a = { .instance = 1 }, b = { .instance = 2 };

	dial(&a, &b, 10);
	join(&a, &b);
	b.session = (struct rdg_session){};
	KUNIT_EXPECT_EQ(test, dial(&a, &b, 11), RDG_SESSION_NEW);
	/* That reply is lost, and b must not take the old id for the new. */
	KUNIT_EXPECT_EQ(test, dial(&a, &b, 12), RDG_SESSION_NEW);
	KUNIT_EXPECT_EQ(test, join(&a, &b), RDG_SESSION_NEW);
	KUNIT_EXPECT_EQ(test, a.session.id, 12);
}

static void restart_is_seen_whoever_dials(struct kunit *test)
{
	struct side a = { .instance = 1 }, b = { .instance = 2 };

	dial(&a, &b, 10);
	join(&a, &b);
	b = (struct side){ .instance = 3 };
	KUNIT_EXPECT_EQ(test, dial(&a, &b, 11), RDG_SESSION_NEW);
	KUNIT_EXPECT_EQ(test, join(&a, &b), RDG_SESSION_RESTARTED);

	/* Even if it claims the old session. */
	b.instance = 4;
	KUNIT_EXPECT_EQ(test, dial(&b, &a, 12), RDG_SESSION_RESTARTED);
	KUNIT_EXPECT_EQ(test, a.session.id, 12);
}

static bool is_stale(const struct side *side, u64 instance, u32 attempt)
{
	struct rdg_hello request = { .instance = instance, .attempt = attempt };

	return rdg_session_is_stale(&side->session, &request);
}

static void loser_of_a_crossing_is_stale(struct kunit *test)
{
	struct side a = { .instance = 1 }, b = { .instance = 2, .attempt = 5 };

	KUNIT_EXPECT_FALSE(test, is_stale(&a, 2, 0));
	dial(&a, &b, 10);
	join(&a, &b);
	KUNIT_EXPECT_TRUE(test, is_stale(&a, 2, 5));
	KUNIT_EXPECT_TRUE(test, is_stale(&a, 2, 5 - 255));
	KUNIT_EXPECT_FALSE(test, is_stale(&a, 2, 5 - 256));
	KUNIT_EXPECT_FALSE(test, is_stale(&a, 2, 6));
	KUNIT_EXPECT_FALSE(test, is_stale(&a, 3, 5));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(requests_are_checked),
	KUNIT_CASE(version_is_judged_first),
	KUNIT_CASE(replies_stay_within_the_offer),
	KUNIT_CASE(terms_are_the_lesser_of_each),
	KUNIT_CASE(frames_are_whole_packets),
	KUNIT_CASE(session_resumes_whoever_dials),
	KUNIT_CASE(forgetting_is_no_restart),
	KUNIT_CASE(restart_is_seen_whoever_dials),
	KUNIT_CASE(loser_of_a_crossing_is_stale),
	{}
};

static struct kunit_suite handshake_suite = {
	.name = "rdg_handshake",
	.test_cases = cases,
};

kunit_test_suite(handshake_suite);
