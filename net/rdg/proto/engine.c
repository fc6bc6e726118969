// SPDX-License-Identifier: GPL-2.0
/*
 * The protocol's entry points for frames and links. The owner serialises all
 * calls on an engine, and none of them sleeps.
 */
#include <linux/slab.h>

#include "engine.h"

/**
 * rdg_engine_init() - set up an engine, at rest and with nothing queued
 * @engine: the engine
 * @owner: receives its callbacks, and must outlive it
 */
void rdg_engine_init(struct rdg_engine *engine, struct rdg_engine_owner *owner)
{
	rdg_tx_init(&engine->tx, owner);
	rdg_rx_init(&engine->rx, owner);
	engine->target = (struct rdg_target){ .owner = owner };
}

/**
 * rdg_engine_abandon() - give up all datagrams and marks, before destruction
 * @engine: an engine at rest
 *
 * rdg_engine_tidy() then resolves every queued datagram as expired.
 */
void rdg_engine_abandon(struct rdg_engine *engine)
{
	rdg_tx_sweep(&engine->tx, RDG_SWEEP_EXPIRE);
	rdg_marks_forget(&engine->rx);
}

/**
 * rdg_engine_destroy() - free the engine's remaining memory
 * @engine: an engine that has come to rest after rdg_engine_abandon()
 */
void rdg_engine_destroy(struct rdg_engine *engine)
{
	kfree(engine->tx.spare);
	engine->tx.spare = NULL;
}

/**
 * rdg_engine_forget() - drop the state of a session that has ended
 * @engine: an engine at rest
 *
 * The owner must call this at every change of session, and bring the engine to
 * rest again before rdg_engine_start(). Both sides have lost their marks, so a
 * datagram that may have arrived cannot be sent again, nor can one whose transfer
 * has begun. rdg_engine_tidy() resolves those, and any before them in their flows,
 * with %RDG_VERDICT_RESET. The others stay queued.
 */
void rdg_engine_forget(struct rdg_engine *engine)
{
	rdg_tx_sweep(&engine->tx, RDG_SWEEP_RESET);
	rdg_marks_forget(&engine->rx);
	memset(engine->target.slots, 0, sizeof(engine->target.slots));
}

/**
 * rdg_engine_start() - put the engine on a new link
 * @engine: an engine at rest
 * @channel: the link's state, all zeros; it gets its frame size and credits
 * @terms: what the handshake agreed
 * @role: our part in that handshake
 */
void rdg_engine_start(struct rdg_engine *engine, struct rdg_channel *channel,
		      const struct rdg_hello *terms, enum rdg_role role)
{
	channel->frame_size = terms->frame_size;
	rdg_credits_start(&channel->credits, terms->depth, role);
	engine->tx.initiator.features = terms->features;
	engine->tx.initiator.frame_size = terms->frame_size;
	engine->target.features = terms->features;
	engine->target.frame_size = terms->frame_size;
	/*
	 * When a GRANT goes out, the peer may already have a full ring of frames on
	 * its way to another port. That port's next turn is less than a second
	 * ring, so a peer that takes turns never sends it more than two.
	 */
	engine->rx.conduct = (struct rdg_conduct){ .round = 2 * terms->depth * terms->frame_size };
}

/**
 * rdg_engine_stop() - take the engine off a link that has failed
 * @engine: the engine, which need not have been started
 * @channel: the link's state, which is zeroed
 *
 * Only the unresolved datagrams and the marks are kept. rdg_engine_tidy() then
 * returns unacknowledged datagrams to their flows, and gives back the room that
 * partial datagrams and grants hold in sockets.
 */
void rdg_engine_stop(struct rdg_engine *engine, struct rdg_channel *channel)
{
	rdg_tx_stop(&engine->tx);
	rdg_rx_stop(&engine->rx);
	rdg_initiator_stop(&engine->tx);
	rdg_target_stop(&engine->target);
	*channel = (struct rdg_channel){};
}

/**
 * rdg_engine_tidy() - take one short step of the work that other calls put off
 * @engine: the engine
 *
 * A step may resolve a datagram, or make a frame due.
 *
 * Return: false if there was nothing to do.
 */
bool rdg_engine_tidy(struct rdg_engine *engine)
{
	if (!rdg_rx_tidy(&engine->rx) && !rdg_tx_tidy(&engine->tx) &&
	    !rdg_target_tidy(&engine->target) && !rdg_initiator_tidy(&engine->tx))
		return false;
	engine->tx.owner->effort++;
	return true;
}

static enum rdg_violation rdg_engine_dispatch(struct rdg_engine *engine,
					      struct rdg_channel *channel,
					      const struct rdg_record *record,
					      struct rdg_inframe *frame, u32 payload, u32 ack)
{
	enum rdg_violation violation;

	switch (record->type) {
	case RDG_RECORD_DATA ... RDG_RECORD_REWIND:
		violation = rdg_rx_input(&engine->rx, record, frame, payload);
		engine->rx.cookie_use = RDG_COOKIE_NONE;
		return violation;
	case RDG_RECORD_REFUSE ... RDG_RECORD_HALT:
		return rdg_tx_input(&engine->tx, record, ack);
	case RDG_RECORD_BYE:
		channel->peer_bye = true;
		return RDG_VIOLATION_NONE;
	case RDG_RECORD_CHUNK:
		return rdg_target_input(&engine->target, record, frame, payload);
	case RDG_RECORD_RESULT:
		return rdg_initiator_input(&engine->tx, record, frame, payload);
	case RDG_RECORD_COOKIE:
		engine->rx.cookie = record->id;
		engine->rx.cookie_use = record->code;
		return RDG_VIOLATION_NONE;
	case RDG_RECORD_RAILS:
		rdg_rails_decode(&channel->peer_rails, record, frame, payload);
		channel->heard_rails = true;
		return RDG_VIOLATION_NONE;
	default:
		return record->type & RDG_RECORD_OPTIONAL ? RDG_VIOLATION_NONE : RDG_VIOLATION_TYPE;
	}
}

/**
 * rdg_engine_input() - act on a frame from the peer
 * @engine: the engine
 * @channel: the state of the link that the frame came on
 * @frame: the frame, whose contents are not trusted
 *
 * Datagrams are delivered and resolved through the owner's callbacks before
 * this returns. The owner should then ask rdg_engine_due().
 *
 * Return: %RDG_VIOLATION_NONE, or the rule that the peer broke. After a violation
 *	the owner must drop the link, and pass in no more of its frames.
 */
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

	/*
	 * This comes after the records, which take the flows that they use off the
	 * list of acknowledged marks. A port in steady use thus keeps its flow.
	 */
	rdg_marks_confirm(&engine->rx, &channel->credits);
	engine->rx.conduct.backlog = header.flags & RDG_FRAME_BACKLOG;
	engine->rx.conduct.had_room =
		frame->len + RDG_RECORD_LEN + RDG_SPLIT_MIN <= channel->frame_size;
	channel->asked = header.flags & RDG_FRAME_ACK_NOW;
	channel->ack_now |= channel->asked;
	rdg_tx_ack(&engine->tx, header.ack);
	return RDG_VIOLATION_NONE;
}

static bool rdg_engine_transfers_due(const struct rdg_engine *engine)
{
	return rdg_initiator_due(&engine->tx.initiator) || rdg_target_due(&engine->target);
}

/**
 * rdg_engine_due() - decide whether to send a frame now
 * @engine: the engine
 * @channel: the link's state
 * @batching: a frame with &rdg_outframe.batching set is still in flight. Its
 *	completion makes the owner ask again, so datagrams may wait to fill a
 *	frame.
 *
 * Return: true if there is a reason to send a frame, and a credit for it.
 */
bool rdg_engine_due(const struct rdg_engine *engine, const struct rdg_channel *channel,
		    bool batching)
{
	if (!rdg_credits_allow(&channel->credits))
		return false;
	return rdg_tx_due(&engine->tx, channel->frame_size, batching) ||
	       rdg_rx_due(&engine->rx) || rdg_credits_due(&channel->credits) ||
	       channel->ack_now || channel->probe || channel->bye || channel->tell_rails ||
	       rdg_engine_transfers_due(engine);
}

/*
 * Datagrams, chunks and results can each fill every frame, so they take turns to be first.
 * Returns the flags that the header needs.
 */
static u8 rdg_engine_pack(struct rdg_engine *engine, const struct rdg_channel *channel,
			  struct rdg_outframe *frame)
{
	u32 i, first = channel->credits.spent % 3;
	u8 flags = 0;

	if (likely(!rdg_engine_transfers_due(engine)))
		return rdg_tx_pack(&engine->tx, frame, channel->frame_size);

	for (i = first; i < first + 3; i++) {
		if (i % 3 == 0)
			flags = rdg_tx_pack(&engine->tx, frame, channel->frame_size);
		else if (i % 3 == 1)
			rdg_initiator_pack(&engine->tx, frame);
		else
			rdg_target_pack(&engine->target, frame);
	}
	return flags;
}

/**
 * rdg_engine_output() - build the next frame
 * @engine: an engine for which rdg_engine_due() has just returned true
 * @channel: the link's state, which pays a credit
 * @frame: filled in; the link has set its buffer and @frame->max_pieces
 *
 * The frame counts as sent, so the owner must send it or drop the link.
 */
void rdg_engine_output(struct rdg_engine *engine, struct rdg_channel *channel,
		       struct rdg_outframe *frame)
{
	/*
	 * Only data that follows unacknowledged data starts a batch. A reply
	 * carries the ack for its request, so an exchange of single requests and
	 * replies never starts one and is never delayed.
	 */
	bool busy = engine->tx.sent != engine->tx.acked;
	struct rdg_header header = {};
	struct rdg_wire_frame *wire;

	rdg_outframe_reset(frame);
	wire = rdg_outframe_stage(frame, sizeof(*wire));
	if (channel->bye)
		rdg_record_encode(frame, &(struct rdg_record){ .type = RDG_RECORD_BYE });
	if (channel->tell_rails)
		rdg_rails_encode(frame, &channel->rails);

	header.ack = rdg_rx_pack(&engine->rx, frame, channel->frame_size);
	header.flags = rdg_engine_pack(engine, channel, frame);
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
	channel->tell_rails = false;
}
