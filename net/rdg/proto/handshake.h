/* SPDX-License-Identifier: GPL-2.0 */
/* Agreeing on terms, and on whether both sides still share an id space. */
#ifndef _RDG_PROTO_HANDSHAKE_H
#define _RDG_PROTO_HANDSHAKE_H

#include <uapi/linux/rdg.h>

#include "codec.h"

/* What a connection remembers of its last handshake; all 0 before the first. */
struct rdg_session {
	u64 id;
	u64 peer_instance;
	u32 peer_attempt;
};

enum rdg_continuity {
	RDG_SESSION_RESUMED,
	RDG_SESSION_NEW,	/* one side had no record of the other */
	RDG_SESSION_RESTARTED,	/* new, because the peer's module was loaded again */
};

enum rdg_reject rdg_handshake_check(const struct rdg_hello *ours, const struct rdg_hello *request);
void rdg_handshake_settle(struct rdg_hello *ours, const struct rdg_hello *request);
enum rdg_reject rdg_handshake_check_reply(const struct rdg_hello *ours,
					  const struct rdg_hello *reply);

bool rdg_session_is_stale(const struct rdg_session *session, const struct rdg_hello *request);
enum rdg_continuity rdg_session_accept(struct rdg_session *session,
				       const struct rdg_hello *request, u64 fresh_id);
enum rdg_continuity rdg_session_join(struct rdg_session *session, const struct rdg_hello *reply);

#endif /* _RDG_PROTO_HANDSHAKE_H */
