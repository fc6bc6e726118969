/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine joins the sending and receiving halves of a connection. It acts on
 * the frames that arrive, and builds those to send.
 *
 * Any call may leave work for rdg_engine_tidy(). An engine is "at rest" when it
 * has no link and that work is done. It begins at rest. After
 * rdg_engine_stop(), rdg_engine_forget() or rdg_engine_abandon(), the owner
 * brings it to rest again by calling rdg_engine_tidy() until that returns
 * false.
 */
#ifndef _RDG_PROTO_ENGINE_H
#define _RDG_PROTO_ENGINE_H

#include "rx.h"
#include "tx.h"

/* The protocol state that belongs to a connection. One link at a time feeds it. */
struct rdg_engine {
	struct rdg_tx tx;
	struct rdg_rx rx;
	struct rdg_target target;
};

/**
 * struct rdg_channel - the protocol state that belongs to one link; zeros without one
 * @credits: both directions' credits
 * @frame_size: the agreed size of the largest frame
 * @ack_now: a frame is owed. The owner sets this when an ack has waited enough.
 * @asked: the peer's latest frame asked for one in return
 * @probe: set by the owner to ask the peer for a frame
 * @bye: set by the owner to ask the peer to close an idle link
 * @peer_bye: the peer has asked for that
 * @tell_rails: set by the owner to send @rails
 * @heard_rails: @peer_rails has come; the owner clears this
 * @rails: this host's, for the peer
 * @peer_rails: the peer's, as it last told them
 */
struct rdg_channel {
	struct rdg_credits credits;
	u32 frame_size;
	bool ack_now;
	bool asked;
	bool probe;
	bool bye;
	bool peer_bye;
	bool tell_rails;
	bool heard_rails;
	struct rdg_rails_record rails;
	struct rdg_rails_record peer_rails;
};

void rdg_engine_init(struct rdg_engine *engine, struct rdg_engine_owner *owner);
void rdg_engine_abandon(struct rdg_engine *engine);
void rdg_engine_destroy(struct rdg_engine *engine);
void rdg_engine_forget(struct rdg_engine *engine);
bool rdg_engine_tidy(struct rdg_engine *engine);
void rdg_engine_start(struct rdg_engine *engine, struct rdg_channel *channel,
		      const struct rdg_hello *terms, enum rdg_role role);
void rdg_engine_stop(struct rdg_engine *engine, struct rdg_channel *channel);
enum rdg_violation rdg_engine_input(struct rdg_engine *engine, struct rdg_channel *channel,
				    struct rdg_inframe *frame);
bool rdg_engine_due(const struct rdg_engine *engine, const struct rdg_channel *channel,
		    bool batching);
void rdg_engine_output(struct rdg_engine *engine, struct rdg_channel *channel,
		       struct rdg_outframe *frame);

#endif /* _RDG_PROTO_ENGINE_H */
