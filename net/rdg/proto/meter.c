// SPDX-License-Identifier: GPL-2.0
/* Round trips, and waits for a resend. */
#include <linux/kernel.h>

#include "meter.h"

/**
 * rdg_meter_start() - begin to measure a new link
 * @meter: the meter, which keeps its totals
 * @resend_ms: the shortest delay that a resend could cause there, or 0 to measure nothing
 */
void rdg_meter_start(struct rdg_meter *meter, u32 resend_ms)
{
	*meter = (struct rdg_meter){
		.round_trips.count = meter->round_trips.count,
		.round_trips.at_ms = meter->round_trips.at_ms,
		.round_trips.worst_us = meter->round_trips.worst_us,
		.waits = meter->waits,
		.resend_ms = resend_ms,
	};
}

/**
 * rdg_meter_begin_sample() - time a frame that asks for an answer at once
 * @meter: the meter
 * @sent: the records of data that the link has sent, with this frame's
 * @load: the bytes that were unacknowledged before this frame
 * @now_us: the fine clock
 */
void rdg_meter_begin_sample(struct rdg_meter *meter, u64 sent, u64 load, u64 now_us)
{
	meter->timing = true;
	meter->timed_at_us = now_us;
	meter->timed_ack = sent;
	meter->timed_load = min_t(u64, load, U32_MAX);
}

/**
 * rdg_meter_best_recent() - find the shortest of the link's latest round trips
 * @meter: the meter
 *
 * Return: that one, or zeros if the link has not had %RDG_RECENT_SAMPLES yet.
 */
struct rdg_sample rdg_meter_best_recent(const struct rdg_meter *meter)
{
	const struct rdg_sample *recent = meter->round_trips.recent, *best = recent;
	unsigned int i;

	for (i = 1; i < RDG_RECENT_SAMPLES; i++)
		if (recent[i].us < best->us)
			best = &recent[i];
	return *best;
}

static void rdg_waits_add(struct rdg_waits *waits, u64 ms, u64 now_ms)
{
	if (!waits->count || now_ms - ms >= waits->at_ms + RDG_SPELL_GAP_MS) {
		waits->spell_at_ms = now_ms - ms;
		waits->spell_count = 0;
		waits->spell_total_ms = 0;
	}
	waits->count++;
	waits->total_ms += ms;
	waits->at_ms = now_ms;
	waits->spell_count++;
	waits->spell_total_ms = min_t(u64, waits->spell_total_ms + ms, U32_MAX);
}

/**
 * rdg_meter_heard() - account for a frame from the peer
 * @meter: the meter
 * @sent: the records of data that the link has sent
 * @acked: those of them that are now acknowledged
 * @asks: the frame wants an answer itself
 * @now_ms: the coarse clock
 *
 * Data is answered by its ack. A frame without data is answered by any frame, except
 * one that @asks: the two keepalives of an idle link often cross.
 *
 * Return: true if the caller must now call rdg_meter_end_sample().
 */
bool rdg_meter_heard(struct rdg_meter *meter, u64 sent, u64 acked, bool asks, u64 now_ms)
{
	u64 waited = now_ms - meter->owed_since_ms;

	/* The peer has asked for everything again, so the timed frame will get no ack. */
	if (meter->timed_ack > sent)
		meter->timing = false;
	if (!meter->owed || (acked == meter->acked && (acked != sent || asks)))
		return false;
	/* A long path is slow without resending anything. */
	if (unlikely(waited >= meter->resend_ms) && meter->resend_ms &&
	    waited >= meter->resend_ms + rdg_meter_best_recent(meter).us / 1000)
		rdg_waits_add(&meter->waits, waited, now_ms);

	meter->acked = acked;
	meter->owed = acked != sent;
	meter->owed_since_ms = now_ms;
	return meter->timing && acked >= meter->timed_ack;
}

/**
 * rdg_meter_end_sample() - record the round trip of the frame that was being timed
 * @meter: the meter
 * @now_us: the fine clock
 * @now_ms: the coarse clock
 */
void rdg_meter_end_sample(struct rdg_meter *meter, u64 now_us, u64 now_ms)
{
	u32 us = min_t(u64, now_us - meter->timed_at_us, U32_MAX) ?: 1;
	struct rdg_round_trips *trips = &meter->round_trips;

	meter->timing = false;
	trips->recent[(u32)trips->count++ % RDG_RECENT_SAMPLES] =
		(struct rdg_sample){ us, meter->timed_load };
	trips->at_ms = now_ms;
	trips->worst_us = max(trips->worst_us, us);
	trips->smoothed_us = trips->smoothed_us ? (7ULL * trips->smoothed_us + us) / 8 : us;
}
