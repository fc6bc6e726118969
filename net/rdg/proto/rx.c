// SPDX-License-Identifier: GPL-2.0
/* Delivering each datagram once, or refusing it. */
#include "rx.h"

void rdg_rx_init(struct rdg_rx *rx, struct rdg_host *host)
{
	*rx = (struct rdg_rx){ .host = host, .inlets = RB_ROOT, .floor = 1 };
	INIT_LIST_HEAD(&rx->waiting);
	INIT_LIST_HEAD(&rx->holding);
	INIT_LIST_HEAD(&rx->control);
	INIT_LIST_HEAD(&rx->marks.unacked);
	INIT_LIST_HEAD(&rx->marks.acked);
	INIT_LIST_HEAD(&rx->marks.old);
	INIT_LIST_HEAD(&rx->marks.obsolete);
}

/*
 * Without an inlet we cannot even refuse, so have the peer send all again from
 * here. What came before is still answered, or the same would happen for ever.
 */
static void rdg_rx_halt(struct rdg_rx *rx)
{
	rx->halted = true;
	rx->halt_due = true;
	rdg_inlets_clear(rx);
	rx->host->ops->note(rx->host, RDG_NOTE_HALT, 1);
}

static void rdg_rx_refuse(struct rdg_rx *rx, struct rdg_inlet *inlet,
			  enum rdg_refusal refusal)
{
	static const enum rdg_note notes[] = {
		[RDG_REFUSE_FULL] = RDG_NOTE_REFUSED_FULL,
		[RDG_REFUSE_UNBOUND] = RDG_NOTE_REFUSED_UNBOUND,
		[RDG_REFUSE_BUSY] = RDG_NOTE_REFUSED_BUSY,
	};

	rdg_inlet_abandon(rx, inlet);
	if (refusal == RDG_REFUSE_FULL) {
		inlet->claim = RDG_CLAIM_WAITING;
	} else {
		rdg_inlet_unclaim(rx, inlet);
		rx->latches++;
	}
	inlet->latch = refusal;
	inlet->refuse_due = true;
	rx->host->ops->note(rx->host, notes[refusal], inlet->port);
}

static enum rdg_violation rdg_rx_more(struct rdg_rx *rx, struct rdg_inlet *inlet,
				      struct rdg_inframe *frame, u32 payload, u32 len)
{
	enum rdg_refusal refusal = RDG_REFUSE_NONE;
	struct rdg_host *host = rx->host;

	if (len > inlet->missing)
		return RDG_VIOLATION_LENGTH;
	inlet->missing -= len;
	rdg_inlet_note_progress(rx, inlet, len);
	if (!inlet->dgram)
		return RDG_VIOLATION_NONE;

	if (len)
		refusal = host->ops->append(host, inlet, frame, payload, len);
	if (!refusal && !inlet->missing) {
		refusal = host->ops->deliver(host, inlet);
		if (!refusal)
			inlet->mark = inlet->id;
	}
	if (refusal)
		rdg_rx_refuse(rx, inlet, refusal);
	return RDG_VIOLATION_NONE;
}

static enum rdg_violation rdg_rx_data(struct rdg_rx *rx, struct rdg_inlet *inlet,
				      const struct rdg_record *record,
				      struct rdg_inframe *frame, u32 payload)
{
	struct rdg_host *host = rx->host;
	enum rdg_refusal refusal;

	if (record->size > RDG_MAX_DATAGRAM || record->len > record->size)
		return RDG_VIOLATION_LENGTH;
	if (record->id < rx->floor || record->id == U64_MAX)
		return RDG_VIOLATION_ID;

	inlet->id = record->id;
	inlet->missing = record->size;
	inlet->caught_up = record->id >= inlet->mark;
	if (record->id <= inlet->mark) {
		host->ops->note(host, RDG_NOTE_DUPLICATE, 1);
	} else {
		refusal = host->ops->admit(host, inlet, record->sport, record->size);
		if (refusal) {
			rdg_rx_refuse(rx, inlet, refusal);
			return RDG_VIOLATION_NONE;
		}
	}
	return rdg_rx_more(rx, inlet, frame, payload, record->len);
}

static void rdg_rx_grant(struct rdg_rx *rx, struct rdg_inlet *inlet, u32 grant)
{
	if (grant == RDG_GRANT_OPEN) {
		rdg_inlet_unclaim(rx, inlet);
		inlet->grant = 0;
	} else {
		inlet->claim = RDG_CLAIM_GRANTED;
		inlet->grant = grant;
		rx->host->ops->note(rx->host, RDG_NOTE_GRANT, 1);
	}
	inlet->grant_due = true;
}

static enum rdg_violation rdg_rx_yield(struct rdg_rx *rx, struct rdg_inlet *inlet,
				       u32 need)
{
	if (inlet->claim != RDG_CLAIM_GRANTED)
		return RDG_VIOLATION_SEQUENCE;
	if (need > rdg_cost(RDG_MAX_DATAGRAM))
		return RDG_VIOLATION_LENGTH;

	if (!need)
		rdg_inlet_unclaim(rx, inlet);
	else if (rx->host->ops->wait(rx->host, inlet, need))
		inlet->claim = RDG_CLAIM_WAITING;
	else
		rdg_rx_grant(rx, inlet, RDG_GRANT_OPEN);
	return RDG_VIOLATION_NONE;
}

static enum rdg_violation rdg_inlet_input(struct rdg_rx *rx, struct rdg_inlet *inlet,
					  const struct rdg_record *record,
					  struct rdg_inframe *frame, u32 payload)
{
	bool continues = record->type == RDG_RECORD_MORE ||
			 record->type == RDG_RECORD_ABORT;

	/* The peer cannot have heard yet that it may go on. */
	if (inlet->refuse_due || inlet->grant_due || inlet->claim == RDG_CLAIM_WAITING)
		return RDG_VIOLATION_SEQUENCE;
	if (continues != !!inlet->missing)
		return RDG_VIOLATION_SEQUENCE;

	switch (record->type) {
	case RDG_RECORD_DATA:
		return rdg_rx_data(rx, inlet, record, frame, payload);
	case RDG_RECORD_MORE:
		if (!record->len)
			return RDG_VIOLATION_LENGTH;
		return rdg_rx_more(rx, inlet, frame, payload, record->len);
	case RDG_RECORD_ABORT:
		rdg_inlet_abandon(rx, inlet);
		return RDG_VIOLATION_NONE;
	case RDG_RECORD_YIELD:
		return rdg_rx_yield(rx, inlet, record->size);
	default:
		if (!inlet->latch)
			return RDG_VIOLATION_SEQUENCE;
		if (inlet->latch != RDG_REFUSE_FULL)
			rx->latches--;
		inlet->latch = RDG_REFUSE_NONE;
		return RDG_VIOLATION_NONE;
	}
}

/* Takes a record from the peer's sending half; its payload starts at @payload. */
enum rdg_violation rdg_rx_input(struct rdg_rx *rx, const struct rdg_record *record,
				struct rdg_inframe *frame, u32 payload)
{
	enum rdg_violation violation;
	struct rdg_inlet *inlet;

	if (record->type == RDG_RECORD_REWIND) {
		if (!rx->halted || rx->halt_due)
			return RDG_VIOLATION_SEQUENCE;
		rx->halted = false;
		return RDG_VIOLATION_NONE;
	}
	if (rx->halted)
		return RDG_VIOLATION_NONE;

	inlet = rdg_inlet_find(rx, record->port);
	if (!inlet) {
		if (record->type != RDG_RECORD_DATA)
			return RDG_VIOLATION_SEQUENCE;
		if (rx->latches < RDG_MAX_LATCHES)
			inlet = rdg_inlet_create(rx, record->port);
		if (!inlet) {
			rdg_rx_halt(rx);
			return RDG_VIOLATION_NONE;
		}
	}

	if (record->type == RDG_RECORD_DATA || record->type == RDG_RECORD_MORE) {
		rx->seen++;
		rx->conduct.records++;
	}
	if (inlet->latch && record->type != RDG_RECORD_RESUME)
		return RDG_VIOLATION_NONE;
	violation = rdg_inlet_input(rx, inlet, record, frame, payload);
	rdg_inlet_update(rx, inlet);
	return violation;
}

/* From here on, both sides are as if the link had dropped. */
static void rdg_rx_pack_halt(struct rdg_rx *rx, struct rdg_outframe *frame)
{
	rdg_record_encode(frame, &(struct rdg_record){ .type = RDG_RECORD_HALT });
	rx->halt_due = false;
}

/* Adds the records that are owed to a new frame, and returns its ack. */
u32 rdg_rx_pack(struct rdg_rx *rx, struct rdg_outframe *frame, u32 frame_size)
{
	while (rdg_rx_due(rx)) {
		struct rdg_record record = {};
		struct rdg_inlet *inlet;

		/* An ack must not overtake a REFUSE. */
		if (frame_size - frame->len < RDG_RECORD_LEN)
			return rx->acked;
		if (list_empty(&rx->control)) {
			rdg_rx_pack_halt(rx, frame);
			break;
		}

		inlet = list_first_entry(&rx->control, struct rdg_inlet, control);
		record.port = inlet->port;
		if (inlet->refuse_due) {
			record.type = RDG_RECORD_REFUSE;
			record.code = inlet->latch;
			record.id = inlet->id;
			inlet->refuse_due = false;
		} else {
			record.type = RDG_RECORD_GRANT;
			record.size = inlet->grant;
			inlet->grant_due = false;
		}
		rdg_record_encode(frame, &record);
		rdg_inlet_update(rx, inlet);
		rx->host->effort++;
	}
	rx->acked = rx->seen;
	return rx->acked;
}

/* Picks up the grant that the host's wake() announced, if the inlet still waits for it. */
void rdg_rx_collect(struct rdg_rx *rx, struct rdg_inlet *inlet)
{
	u32 grant = READ_ONCE(inlet->ticket.grant);

	if (inlet->claim != RDG_CLAIM_WAITING || !grant)
		return;
	rdg_rx_grant(rx, inlet, grant);
	rdg_inlet_update(rx, inlet);
}

/*
 * Whether the peer has sat on part of a socket's buffer since the last call.
 *
 * A port that made no progress proves nothing yet: on a slow link with many
 * ports, one round of turns can take any time. So the peer must also have shown
 * that it could have served the port.
 */
bool rdg_rx_is_hoarding(struct rdg_rx *rx)
{
	struct rdg_inlet *inlet = list_first_entry_or_null(&rx->holding, struct rdg_inlet, link);
	struct rdg_conduct *conduct = &rx->conduct;
	/* Only a full window makes a sender with a backlog leave room in a frame. */
	bool waits_for_ack = conduct->backlog && conduct->records >= RDG_MAX_UNACKED / 2;
	bool could_have = !conduct->records || conduct->lapped ||
			  (conduct->had_room && !waits_for_ack);
	bool stuck = inlet && inlet->period != rx->period;

	rx->period++;
	conduct->records = 0;
	conduct->lapped = false;
	return stuck && could_have && !rx->halted;
}

/* The link has gone. */
void rdg_rx_stop(struct rdg_rx *rx)
{
	rdg_inlets_clear(rx);
	rx->seen = 0;
	rx->acked = 0;
	rx->halted = false;
	rx->halt_due = false;
}
