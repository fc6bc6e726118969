// SPDX-License-Identifier: GPL-2.0
#include "engine.h"

void rdg_engine_init(struct rdg_engine *engine, struct rdg_engine_owner *owner)
{
	rdg_tx_init(&engine->tx, owner);
	rdg_rx_init(&engine->rx, owner);
}

/* Makes whatever is still queued expire, and forgets the marks. The engine is at rest. */
void rdg_engine_abandon(struct rdg_engine *engine)
{
	rdg_tx_sweep(&engine->tx, RDG_SWEEP_EXPIRE);
	rdg_marks_forget(&engine->rx);
}

/* The engine has come to rest after rdg_engine_abandon(). */
void rdg_engine_destroy(struct rdg_engine *engine)
{
	rdg_tx_destroy(&engine->tx);
}

/*
 * Must follow every change of session, with the engine at rest. Both sides have
 * lost their marks, so a datagram that may have arrived cannot be sent again.
 */
void rdg_engine_forget(struct rdg_engine *engine)
{
	rdg_tx_sweep(&engine->tx, RDG_SWEEP_RESET);
	rdg_marks_forget(&engine->rx);
}

/* A handshake has settled @terms. The engine is at rest. */
void rdg_engine_start(struct rdg_engine *engine, struct rdg_channel *channel,
		      const struct rdg_hello *terms, enum rdg_role role)
{
	channel->frame_size = terms->frame_size;
	rdg_credits_start(&channel->credits, terms->depth, role);
	/* A ring's worth may be under way when a grant goes out; a turn is less than that. */
	engine->rx.conduct = (struct rdg_conduct){ .round = 2 * terms->depth * terms->frame_size };
}

/* The link has gone: keep only the unresolved datagrams and the marks. */
void rdg_engine_stop(struct rdg_engine *engine, struct rdg_channel *channel)
{
	rdg_tx_stop(&engine->tx);
	rdg_rx_stop(&engine->rx);
	*channel = (struct rdg_channel){};
}

/* Takes one short step of the work that other calls have left. False if none is left. */
bool rdg_engine_tidy(struct rdg_engine *engine)
{
	if (!rdg_rx_tidy(&engine->rx) && !rdg_tx_tidy(&engine->tx))
		return false;
	engine->tx.owner->effort++;
	return true;
}

static enum rdg_violation rdg_engine_dispatch(struct rdg_engine *engine,
					      struct rdg_channel *channel,
					      const struct rdg_record *record,
					      struct rdg_inframe *frame, u32 payload,
					      u32 ack)
{
	switch (record->type) {
	case RDG_RECORD_DATA ... RDG_RECORD_REWIND:
		return rdg_rx_input(&engine->rx, record, frame, payload);
	case RDG_RECORD_REFUSE ... RDG_RECORD_HALT:
		return rdg_tx_input(&engine->tx, record, ack);
	case RDG_RECORD_BYE:
		channel->peer_bye = true;
		return RDG_VIOLATION_NONE;
	default:
		return record->type & RDG_RECORD_OPTIONAL ?
		       RDG_VIOLATION_NONE : RDG_VIOLATION_TYPE;
	}
}

/* After a violation the owner must drop the link, and pass in no more frames. */
enum rdg_violation rdg_engine_input(struct rdg_engine *engine, struct rdg_channel *channel,
				    struct rdg_inframe *frame)
{
	enum rdg_violation violation;
	struct rdg_header header;
	struct rdg_record record;
	u32 at;

	if (frame->len > channel->frame_size || !rdg_header_decode(&header, frame))
		return RDG_VIOLATION_LENGTH;
	if (!rdg_credits_receive(&channel->credits, header.credits))
		return RDG_VIOLATION_CREDITS;
	if (!rdg_tx_ack_is_sound(&engine->tx, header.ack))
		return RDG_VIOLATION_ACK;
	if (header.floor < engine->rx.floor)
		return RDG_VIOLATION_ID;
	engine->rx.floor = header.floor;

	for (at = RDG_HEADER_LEN; at < frame->len; at += record.len) {
		if (!rdg_record_decode(&record, frame, at))
			return RDG_VIOLATION_LENGTH;
		at += RDG_RECORD_LEN;
		engine->rx.owner->effort++;
		violation = rdg_engine_dispatch(engine, channel, &record, frame, at, header.ack);
		if (violation)
			return violation;
	}

	/* Only now, so that a port in steady use keeps its flow. */
	rdg_marks_confirm(&engine->rx, &channel->credits);
	engine->rx.conduct.backlog = header.flags & RDG_FRAME_BACKLOG;
	engine->rx.conduct.had_room =
		frame->len + RDG_RECORD_LEN + RDG_SPLIT_MIN <= channel->frame_size;
	if (header.flags & RDG_FRAME_ACK_NOW)
		channel->ack_now = true;
	rdg_tx_ack(&engine->tx, header.ack);
	return RDG_VIOLATION_NONE;
}

/* Whether to send a frame now. @batching: a frame marked as a plug is in flight. */
bool rdg_engine_due(const struct rdg_engine *engine, const struct rdg_channel *channel,
		    bool batching)
{
	if (!rdg_credits_allow(&channel->credits))
		return false;
	return rdg_tx_due(&engine->tx, channel->frame_size, batching) ||
	       rdg_rx_due(&engine->rx) || rdg_credits_due(&channel->credits) ||
	       channel->ack_now || channel->probe || channel->bye;
}

/* Builds the frame that rdg_engine_due() asked for. */
void rdg_engine_output(struct rdg_engine *engine, struct rdg_channel *channel,
		       struct rdg_outframe *frame)
{
	/*
	 * Only data that follows unacknowledged data starts a batch. A reply carries
	 * the ack for its request, so requests and replies are never held back.
	 */
	bool busy = engine->tx.sent != engine->tx.acked;
	struct rdg_header header = {};
	struct rdg_wire_frame *wire;

	rdg_outframe_reset(frame);
	wire = rdg_outframe_stage(frame, sizeof(*wire));
	if (channel->bye)
		rdg_record_encode(frame, &(struct rdg_record){ .type = RDG_RECORD_BYE });

	header.ack = rdg_rx_pack(&engine->rx, frame, channel->frame_size);
	header.flags = rdg_tx_pack(&engine->tx, frame, channel->frame_size);
	if (channel->probe)
		header.flags |= RDG_FRAME_ACK_NOW;
	header.credits = rdg_credits_spend(&channel->credits);
	header.floor = rdg_tx_floor(&engine->tx);
	rdg_header_encode(wire, &header);
	rdg_marks_note_frame(&engine->rx, &channel->credits);

	frame->batching = frame->has_data && busy;
	channel->ack_now = false;
	channel->probe = false;
	channel->bye = false;
}
