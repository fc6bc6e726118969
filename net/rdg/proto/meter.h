/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measuring a connection's path from the frames that it carries anyway. The caller
 * serialises all calls, and none of them sleeps. Calls for every frame take a coarse
 * clock in milliseconds; only the few frames that are timed need a fine one.
 */
#ifndef _RDG_PROTO_METER_H
#define _RDG_PROTO_METER_H

#include <linux/types.h>

/* At most one frame in this time is timed. */
#define RDG_SAMPLE_GAP_MS	250
/* One slow answer says little, so the path is judged by the best of this many. */
#define RDG_RECENT_SAMPLES	3
/* Waits that are closer together than this belong to one spell. */
#define RDG_SPELL_GAP_MS	30000

/* A round trip, and the bytes that were unacknowledged when it began. */
struct rdg_sample {
	u32 us;
	u32 load;
};

/**
 * struct rdg_round_trips - from sending a frame to the peer's answer
 * @count: how many were timed, on all links
 * @at_ms: when the latest ended
 * @smoothed_us: their moving average on this link
 * @worst_us: the longest, on all links
 * @recent: the latest on this link, as a ring; zeros where there are none yet
 */
struct rdg_round_trips {
	u64 count;
	u64 at_ms;
	u32 smoothed_us;
	u32 worst_us;
	struct rdg_sample recent[RDG_RECENT_SAMPLES];
};

/**
 * struct rdg_waits - the times that an answer came only after the link's resend timeout
 * @count: how many
 * @total_ms: their length
 * @at_ms: when the latest ended
 * @spell_at_ms: when the first of the latest spell began
 * @spell_count: how many that spell has
 * @spell_total_ms: their length
 *
 * Adapters do not say when they resend for a queue pair, so this is inferred. A peer
 * that was paused for as long looks the same.
 */
struct rdg_waits {
	u64 count;
	u64 total_ms;
	u64 at_ms;
	u64 spell_at_ms;
	u32 spell_count;
	u32 spell_total_ms;
};

/**
 * struct rdg_meter - what a connection knows of its path
 * @round_trips: results
 * @waits: results
 * @resend_ms: the shortest delay that a resend could cause; 0 if nothing is measured
 * @acked: the peer's latest ack
 * @owed_since_ms: when the peer last acknowledged anything, or began to owe an answer
 * @sample_at_ms: when the next frame may be timed
 * @timed_at_us: when the frame that is being timed was sent
 * @timed_ack: the ack that answers that frame
 * @timed_load: for its &struct rdg_sample
 * @timing: there is such a frame
 * @owed: the peer owes an answer
 */
struct rdg_meter {
	struct rdg_round_trips round_trips;
	struct rdg_waits waits;
	u32 resend_ms;
	u64 acked;
	u64 owed_since_ms;
	u64 sample_at_ms;
	u64 timed_at_us;
	u64 timed_ack;
	u32 timed_load;
	bool timing;
	bool owed;
};

/* Whether the next frame should be timed, if it is one that the peer must answer. */
static inline bool rdg_meter_wants_sample(const struct rdg_meter *meter, u64 now_ms)
{
	return now_ms >= meter->sample_at_ms && meter->resend_ms && !meter->timing;
}

/* Records that a frame has been sent which the peer must answer. */
static inline void rdg_meter_sent(struct rdg_meter *meter, u64 now_ms)
{
	if (!meter->owed)
		meter->owed_since_ms = now_ms;
	meter->owed = true;
}

static inline void rdg_meter_forget_question(struct rdg_meter *meter)
{
	meter->owed = false;
	meter->timing = false;
}

void rdg_meter_start(struct rdg_meter *meter, u32 resend_ms);
void rdg_meter_begin_sample(struct rdg_meter *meter, u64 sent, u64 load, u64 now_us);
bool rdg_meter_heard(struct rdg_meter *meter, u64 sent, u64 acked, bool asks, u64 now_ms);
void rdg_meter_end_sample(struct rdg_meter *meter, u64 now_us, u64 now_ms);
struct rdg_sample rdg_meter_best_recent(const struct rdg_meter *meter);

#endif /* _RDG_PROTO_METER_H */
