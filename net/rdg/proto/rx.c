// SPDX-License-Identifier: GPL-2.0
/*
 * Delivering each datagram once, or refusing it. The owner serialises all calls
 * on an engine, and none of them sleeps.
 */
#include "rx.h"

void rdg_rx_init(struct rdg_rx *rx, struct rdg_engine_owner *owner)
{
	*rx = (struct rdg_rx){ .owner = owner, .flows = RB_ROOT, .floor = 1 };
	INIT_LIST_HEAD(&rx->waiting);
	INIT_LIST_HEAD(&rx->holding);
	INIT_LIST_HEAD(&rx->control);
	INIT_LIST_HEAD(&rx->marks.unacked);
	INIT_LIST_HEAD(&rx->marks.acked);
	INIT_LIST_HEAD(&rx->marks.old);
	INIT_LIST_HEAD(&rx->marks.obsolete);
}

/*
 * A port cannot be refused without a flow to hold its latch, so ask the peer to
 * send everything again from here. The REFUSEs that are already owed go out
 * first. Otherwise the peer would repeat the same records, and be halted at the
 * same place for ever.
 */
static void rdg_rx_halt(struct rdg_rx *rx)
{
	rx->halted = true;
	rx->halt_due = true;
	rdg_rx_flows_clear(rx);
	rx->owner->ops->note(rx->owner, RDG_NOTE_HALT, 1);
}

static void rdg_rx_refuse(struct rdg_rx *rx, struct rdg_rx_flow *flow, enum rdg_refusal refusal)
{
	static const enum rdg_note notes[] = {
		[RDG_REFUSE_FULL] = RDG_NOTE_REFUSED_FULL,
		[RDG_REFUSE_UNBOUND] = RDG_NOTE_REFUSED_UNBOUND,
		[RDG_REFUSE_BUSY] = RDG_NOTE_REFUSED_BUSY,
	};

	rdg_rx_flow_abandon(rx, flow);
	if (refusal == RDG_REFUSE_FULL) {
		flow->claim = RDG_CLAIM_WAITING;
	} else {
		rdg_rx_flow_unclaim(rx, flow);
		rx->latches++;
	}
	flow->latch = refusal;
	flow->refuse_due = true;
	rx->owner->ops->note(rx->owner, notes[refusal], flow->port);
}

static enum rdg_violation rdg_rx_more(struct rdg_rx *rx, struct rdg_rx_flow *flow,
				      struct rdg_inframe *frame, u32 payload, u32 len)
{
	enum rdg_refusal refusal = RDG_REFUSE_NONE;
	struct rdg_engine_owner *owner = rx->owner;

	if (len > flow->missing)
		return RDG_VIOLATION_LENGTH;
	flow->missing -= len;
	rdg_rx_flow_note_progress(rx, flow, len);
	if (!flow->dgram)
		return RDG_VIOLATION_NONE;

	if (len)
		refusal = owner->ops->append(owner, flow, frame, payload, len);
	if (!refusal && !flow->missing) {
		refusal = owner->ops->deliver(owner, flow);
		if (!refusal)
			flow->mark = flow->id;
	}
	if (refusal)
		rdg_rx_refuse(rx, flow, refusal);
	return RDG_VIOLATION_NONE;
}

static enum rdg_violation rdg_rx_data(struct rdg_rx *rx, struct rdg_rx_flow *flow,
				      const struct rdg_record *record,
				      struct rdg_inframe *frame, u32 payload)
{
	struct rdg_engine_owner *owner = rx->owner;
	enum rdg_refusal refusal;

	if (record->size > RDG_MAX_DATAGRAM || record->len > record->size)
		return RDG_VIOLATION_LENGTH;
	if (record->id < rx->floor || record->id == U64_MAX)
		return RDG_VIOLATION_ID;

	flow->id = record->id;
	flow->missing = record->size;
	flow->caught_up = record->id >= flow->mark;
	if (record->id <= flow->mark) {
		owner->ops->note(owner, RDG_NOTE_DUPLICATE, 1);
	} else {
		refusal = owner->ops->admit(owner, flow, record->sport, record->size);
		if (refusal) {
			rdg_rx_refuse(rx, flow, refusal);
			return RDG_VIOLATION_NONE;
		}
	}
	return rdg_rx_more(rx, flow, frame, payload, record->len);
}

static void rdg_rx_grant(struct rdg_rx *rx, struct rdg_rx_flow *flow, u32 grant)
{
	if (grant == RDG_GRANT_OPEN) {
		rdg_rx_flow_unclaim(rx, flow);
		flow->grant = 0;
	} else {
		flow->claim = RDG_CLAIM_GRANTED;
		flow->grant = grant;
		rx->owner->ops->note(rx->owner, RDG_NOTE_GRANT, 1);
	}
	flow->grant_due = true;
}

static enum rdg_violation rdg_rx_yield(struct rdg_rx *rx, struct rdg_rx_flow *flow, u32 need)
{
	if (flow->claim != RDG_CLAIM_GRANTED)
		return RDG_VIOLATION_SEQUENCE;
	if (need > rdg_cost(RDG_MAX_DATAGRAM))
		return RDG_VIOLATION_LENGTH;

	if (!need)
		rdg_rx_flow_unclaim(rx, flow);
	else if (rx->owner->ops->wait(rx->owner, flow, need))
		flow->claim = RDG_CLAIM_WAITING;
	else
		rdg_rx_grant(rx, flow, RDG_GRANT_OPEN);
	return RDG_VIOLATION_NONE;
}

static enum rdg_violation rdg_rx_flow_input(struct rdg_rx *rx, struct rdg_rx_flow *flow,
					    const struct rdg_record *record,
					    struct rdg_inframe *frame, u32 payload)
{
	bool continues = record->type == RDG_RECORD_MORE || record->type == RDG_RECORD_ABORT;

	/* The peer may go on only after a REFUSE or GRANT that we have yet to send. */
	if (flow->refuse_due || flow->grant_due || flow->claim == RDG_CLAIM_WAITING)
		return RDG_VIOLATION_SEQUENCE;
	if (continues != !!flow->missing)
		return RDG_VIOLATION_SEQUENCE;

	switch (record->type) {
	case RDG_RECORD_DATA:
		return rdg_rx_data(rx, flow, record, frame, payload);
	case RDG_RECORD_MORE:
		if (!record->len)
			return RDG_VIOLATION_LENGTH;
		return rdg_rx_more(rx, flow, frame, payload, record->len);
	case RDG_RECORD_ABORT:
		rdg_rx_flow_abandon(rx, flow);
		return RDG_VIOLATION_NONE;
	case RDG_RECORD_YIELD:
		return rdg_rx_yield(rx, flow, record->size);
	default:
		if (!flow->latch)
			return RDG_VIOLATION_SEQUENCE;
		if (flow->latch != RDG_REFUSE_FULL)
			rx->latches--;
		flow->latch = RDG_REFUSE_NONE;
		return RDG_VIOLATION_NONE;
	}
}

/* Takes a record from the peer's sending half; its payload starts at @payload. */
enum rdg_violation rdg_rx_input(struct rdg_rx *rx, const struct rdg_record *record,
				struct rdg_inframe *frame, u32 payload)
{
	enum rdg_violation violation;
	struct rdg_rx_flow *flow;

	if (record->type == RDG_RECORD_REWIND) {
		if (!rx->halted || rx->halt_due)
			return RDG_VIOLATION_SEQUENCE;
		rx->halted = false;
		return RDG_VIOLATION_NONE;
	}
	if (rx->halted)
		return RDG_VIOLATION_NONE;

	flow = rdg_rx_flow_find(rx, record->port);
	if (!flow) {
		if (record->type != RDG_RECORD_DATA)
			return RDG_VIOLATION_SEQUENCE;
		if (rx->latches < RDG_MAX_LATCHES)
			flow = rdg_rx_flow_create(rx, record->port);
		if (!flow) {
			rdg_rx_halt(rx);
			return RDG_VIOLATION_NONE;
		}
	}

	if (record->type == RDG_RECORD_DATA || record->type == RDG_RECORD_MORE) {
		rx->seen++;
		rx->conduct.records++;
	}
	if (flow->latch && record->type != RDG_RECORD_RESUME)
		return RDG_VIOLATION_NONE;
	violation = rdg_rx_flow_input(rx, flow, record, frame, payload);
	rdg_rx_flow_update(rx, flow);
	return violation;
}

/* Adds the records that are owed to a new frame, and returns its ack. */
u32 rdg_rx_pack(struct rdg_rx *rx, struct rdg_outframe *frame, u32 frame_size)
{
	while (rdg_rx_due(rx)) {
		struct rdg_record record = {};
		struct rdg_rx_flow *flow;

		/*
		 * Repeat the old ack, since a newer one could cover a datagram
		 * whose REFUSE did not fit.
		 */
		if (frame_size - frame->len < RDG_RECORD_LEN)
			return rx->acked;
		if (list_empty(&rx->control)) {
			/* Both sides then treat this direction as if the link had dropped. */
			rdg_record_encode(frame, &(struct rdg_record){ .type = RDG_RECORD_HALT });
			rx->halt_due = false;
			break;
		}

		flow = list_first_entry(&rx->control, struct rdg_rx_flow, control);
		record.port = flow->port;
		if (flow->refuse_due) {
			record.type = RDG_RECORD_REFUSE;
			record.code = flow->latch;
			record.id = flow->id;
			flow->refuse_due = false;
		} else {
			record.type = RDG_RECORD_GRANT;
			record.size = flow->grant;
			flow->grant_due = false;
		}
		rdg_record_encode(frame, &record);
		rdg_rx_flow_update(rx, flow);
		rx->owner->effort++;
	}
	rx->acked = rx->seen;
	return rx->acked;
}

/**
 * rdg_rx_collect() - pick up the grant that the owner's wake() announced
 * @rx: the receiving half
 * @flow: the flow whose waiter was woken
 *
 * If the flow still waits for that grant, a GRANT record becomes due. Otherwise
 * nothing happens.
 */
void rdg_rx_collect(struct rdg_rx *rx, struct rdg_rx_flow *flow)
{
	u32 grant = READ_ONCE(flow->waiter.grant);

	if (flow->claim != RDG_CLAIM_WAITING || !grant)
		return;
	rdg_rx_grant(rx, flow, grant);
	rdg_rx_flow_update(rx, flow);
}

/**
 * rdg_rx_is_hoarding() - check whether the peer holds room that it does not use
 * @rx: the receiving half
 *
 * Each call ends one period of observation and begins the next, so the owner
 * must leave the peer time to act between two calls.
 *
 * A port that made no progress proves nothing yet: on a slow link with many
 * ports, one round of turns can take any time. So the peer must also have shown
 * that it could have served the port.
 *
 * Return: true if a partial datagram or a grant made no progress in the whole
 *	period, although the peer could have served it.
 */
bool rdg_rx_is_hoarding(struct rdg_rx *rx)
{
	struct rdg_rx_flow *flow = list_first_entry_or_null(&rx->holding, struct rdg_rx_flow, node);
	struct rdg_conduct *conduct = &rx->conduct;
	/* Only a full window makes a sender with a backlog leave room in a frame. */
	bool waits_for_ack = conduct->backlog && conduct->records >= RDG_MAX_UNACKED / 2;
	bool could_have = !conduct->records || conduct->lapped ||
			  (conduct->had_room && !waits_for_ack);
	bool stuck = flow && flow->period != rx->period;

	rx->period++;
	conduct->records = 0;
	conduct->lapped = false;
	return stuck && could_have && !rx->halted;
}

/* The link has gone, so have rdg_rx_tidy() drop everything but the marks. */
void rdg_rx_stop(struct rdg_rx *rx)
{
	rdg_rx_flows_clear(rx);
	rx->cookie_use = RDG_COOKIE_NONE;
	rx->seen = 0;
	rx->acked = 0;
	rx->halted = false;
	rx->halt_due = false;
}
