// SPDX-License-Identifier: GPL-2.0
/*
 * The rules of the handshake. The caller serialises all calls on a session, and
 * nothing here sleeps.
 */
#include "handshake.h"

/*
 * A peer numbers its dials from a random start, and draws a new start if it
 * forgets the connection. So only this many numbers, up to the latest known
 * one, count as stale. Any other is taken for a new dial.
 */
#define RDG_STALE_ATTEMPTS 256

static bool rdg_hello_is_sound(const struct rdg_hello *hello)
{
	return hello->instance && hello->frame_size >= RDG_FRAME_MIN &&
	       hello->depth >= RDG_DEPTH_MIN;
}

/**
 * rdg_handshake_check() - decide whether a request can be accepted
 * @ours: what this host can do on the link
 * @request: the peer's hello, which is not trusted
 *
 * Return: %RDG_REJECT_NONE, or the code with which to reject the request.
 */
enum rdg_reject rdg_handshake_check(const struct rdg_hello *ours, const struct rdg_hello *request)
{
	if (max(ours->version_min, request->version_min) >
	    min(ours->version_max, request->version_max))
		return RDG_REJECT_VERSION;
	if (request->features & RDG_FEATURE_PROBE)
		return RDG_REJECT_PROBE;
	if (!rdg_hello_is_sound(request))
		return RDG_REJECT_MALFORMED;
	/* The dialler's MTU governs both queue pairs, so it must dial again with ours. */
	if (ours->mtu && request->mtu > ours->mtu)
		return RDG_REJECT_MTU;
	return RDG_REJECT_NONE;
}

/* Turns our limits into the terms of the link, for a request that passed. */
void rdg_handshake_settle(struct rdg_hello *ours, const struct rdg_hello *request)
{
	ours->version_max = min(ours->version_max, request->version_max);
	ours->version_min = ours->version_max;
	ours->features &= request->features;
	ours->depth = min(ours->depth, request->depth);
	ours->mtu = min(ours->mtu, request->mtu);
	ours->frame_size = min(ours->frame_size, request->frame_size);
	/* A full frame then ends with a full packet. */
	if (ours->mtu && ours->frame_size >= ours->mtu + RDG_FRAME_MIN)
		ours->frame_size -= ours->frame_size % ours->mtu;
}

/* The dialler's verdict on the terms, given what it offered. */
enum rdg_reject rdg_handshake_check_reply(const struct rdg_hello *ours,
					  const struct rdg_hello *reply)
{
	if (reply->version_max < ours->version_min || reply->version_max > ours->version_max)
		return RDG_REJECT_VERSION;
	if (!rdg_hello_is_sound(reply) || !reply->session ||
	    reply->features & ~ours->features || reply->depth > ours->depth ||
	    reply->frame_size > ours->frame_size)
		return RDG_REJECT_MALFORMED;
	return RDG_REJECT_NONE;
}

/* Whether the peer had given up this attempt by its last handshake. */
bool rdg_session_is_stale(const struct rdg_session *session, const struct rdg_hello *request)
{
	return request->instance == session->peer_instance &&
	       session->peer_attempt - request->attempt < RDG_STALE_ATTEMPTS;
}

static enum rdg_continuity rdg_session_enter(struct rdg_session *session,
					     const struct rdg_hello *peer, u64 id)
{
	struct rdg_session old = *session;

	session->id = id;
	session->peer_instance = peer->instance;
	session->peer_attempt = peer->attempt;

	if (old.peer_instance && old.peer_instance != peer->instance)
		return RDG_SESSION_RESTARTED;
	return old.id == id ? RDG_SESSION_RESUMED : RDG_SESSION_NEW;
}

/*
 * Resumes the session if the request names it and comes from the same instance,
 * and otherwise begins one named @fresh_id, which is not 0. A side that has
 * lost its marks thus never goes on with the old id. Equal ids therefore mean
 * that both sides still have theirs, whichever handshake messages were lost.
 */
enum rdg_continuity rdg_session_accept(struct rdg_session *session,
				       const struct rdg_hello *request, u64 fresh_id)
{
	bool same = request->session == session->id && request->instance == session->peer_instance;

	return rdg_session_enter(session, request, same ? session->id : fresh_id);
}

enum rdg_continuity rdg_session_join(struct rdg_session *session, const struct rdg_hello *reply)
{
	return rdg_session_enter(session, reply, reply->session);
}
