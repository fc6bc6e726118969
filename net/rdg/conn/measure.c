// SPDX-License-Identifier: GPL-2.0
/* Feeding the connection's meter with its frames, and with the clocks. */
#include "internal.h"

/* A pause that is shorter than this could be the scheduler's. */
#define RDG_WAIT_MIN_MS 30

/* The attempt's link has come up. */
void rdg_attempt_start_meter(struct rdg_attempt *attempt)
{
	u32 ms = attempt->link->resend_ms;

	lockdep_assert_held(&attempt->conn->lock);
	/*
	 * The adapter's timer starts before the last ack reaches us, so allow a little less.
	 * The peer probably delays its acks as long as we do.
	 */
	if (ms)
		ms = max_t(u32, ms - ms / 8, RDG_WAIT_MIN_MS + rdg_sysctl(ack_delay_ms));
	rdg_meter_start(&attempt->conn->meter, ms);
}

/* Builds the next frame. Now and then it asks for an answer at once, and times that. */
void rdg_attempt_build_frame(struct rdg_attempt *attempt, struct rdg_outframe *frame)
{
	struct rdg_channel *channel = &attempt->channel;
	struct rdg_conn *conn = attempt->conn;
	const struct rdg_tx *tx = &conn->engine.tx;
	struct rdg_meter *meter = &conn->meter;
	u64 now = rdg_now_ms(), load = tx->unacked_bytes;
	bool keepalive = channel->probe, timed;

	lockdep_assert_held(&conn->lock);
	/* The last keepalive has had its answer, even if the meter could not tell it for one. */
	if (unlikely(keepalive) && tx->sent == tx->acked)
		rdg_meter_forget_question(meter);
	timed = rdg_meter_wants_sample(meter, now) &&
		(keepalive || rdg_tx_due(tx, channel->frame_size, false));
	if (unlikely(timed)) {
		meter->sample_at_ms = now + RDG_SAMPLE_GAP_MS;
		channel->probe = true;
	}
	rdg_engine_output(&conn->engine, channel, frame);
	if (!frame->has_data && !keepalive)
		return;

	rdg_meter_sent(meter, now);
	/* Without data, the answer could not be told from an ack of earlier frames. */
	if (unlikely(timed) && (frame->has_data || tx->sent == tx->acked))
		rdg_meter_begin_sample(meter, tx->sent, load, ktime_to_us(ktime_get()));
}

/* The engine has accepted a frame from the peer. */
void rdg_attempt_measure_frame(struct rdg_attempt *attempt)
{
	struct rdg_conn *conn = attempt->conn;
	const struct rdg_tx *tx = &conn->engine.tx;
	u64 now = rdg_now_ms();

	lockdep_assert_held(&conn->lock);
	if (rdg_meter_heard(&conn->meter, tx->sent, tx->acked, attempt->channel.asked, now))
		rdg_meter_end_sample(&conn->meter, ktime_to_us(ktime_get()), now);
}
