// SPDX-License-Identifier: GPL-2.0
/* Any private data, as a request and as a reply, must give sound terms or none. */
#include <assert.h>

#include "input.h"
#include "proto/handshake.h"

static struct rdg_hello take_limits(struct input *input)
{
	struct rdg_hello ours = { .instance = 1, .session = 1 };

	ours.version_min = 1 + take(input, 1) % 4;
	ours.version_max = ours.version_min + take(input, 1) % 4;
	ours.features = take(input, 1);
	ours.frame_size = RDG_FRAME_MIN + take(input, 2) % (RDG_FRAME_MAX - RDG_FRAME_MIN + 1);
	ours.depth = RDG_DEPTH_MIN + take(input, 2) % (RDG_DEPTH_MAX - RDG_DEPTH_MIN + 1);
	ours.mtu = take(input, 1) % 17 * 256;
	return ours;
}

static void check_terms(const struct rdg_hello *ours, const struct rdg_hello *terms)
{
	assert(terms->version_max >= ours->version_min);
	assert(terms->version_max <= ours->version_max);
	assert(!(terms->features & ~ours->features));
	assert(terms->frame_size >= RDG_FRAME_MIN && terms->frame_size <= ours->frame_size);
	assert(terms->depth >= RDG_DEPTH_MIN && terms->depth <= ours->depth);
}

static void as_request(const struct rdg_hello *ours, const struct rdg_hello *request,
		       struct rdg_session session)
{
	struct rdg_session old = session;
	struct rdg_hello terms = *ours;
	u64 fresh_id = ~old.id;

	if (rdg_handshake_check(ours, request) || rdg_session_is_stale(&session, request))
		return;
	rdg_handshake_settle(&terms, request);
	check_terms(ours, &terms);
	assert(!rdg_handshake_check_reply(request, &terms));

	if (rdg_session_accept(&session, request, fresh_id) == RDG_SESSION_RESUMED)
		assert(request->session == old.id && request->instance == old.peer_instance);
	else
		assert(session.id == fresh_id);
	assert(rdg_session_is_stale(&session, request));
}

static void as_reply(const struct rdg_hello *ours, const struct rdg_hello *reply,
		     struct rdg_session session)
{
	struct rdg_session old = session;

	if (rdg_handshake_check_reply(ours, reply))
		return;
	check_terms(ours, reply);
	if (rdg_session_join(&session, reply) == RDG_SESSION_RESUMED)
		assert(reply->session == old.id && reply->instance == old.peer_instance);
	assert(session.id && session.peer_instance);
}

int fuzz_one(const u8 *data, size_t size)
{
	struct input input = { data, size };
	struct rdg_hello ours = take_limits(&input), theirs;
	struct rdg_session session = {};
	struct rdg_wire_hello wire;

	session.id = take(&input, 1);
	if (session.id) {
		session.peer_instance = 1 + take(&input, 1);
		session.peer_attempt = take(&input, 1);
	}
	if (!rdg_hello_decode(&theirs, input.data, input.left))
		return 0;

	rdg_hello_encode(&wire, &theirs);
	/* A stand-in's frame size is scaled, and may have been too large to keep. */
	if (theirs.frame_size != U32_MAX || !(theirs.features & RDG_FEATURE_STAND_IN))
		assert(!memcmp(&wire, input.data, min(input.left, sizeof(wire))));
	as_request(&ours, &theirs, session);
	as_reply(&ours, &theirs, session);
	return 0;
}
