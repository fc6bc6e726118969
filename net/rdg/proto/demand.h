/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a connection needs more than a light link. It is judged from the frames of both
 * directions, so both ends come to the same answer without telling each other. The caller
 * serialises all calls. Times are in milliseconds.
 */
#ifndef _RDG_PROTO_DEMAND_H
#define _RDG_PROTO_DEMAND_H

#include <linux/minmax.h>

#include "wire.h"

/* The frame size and ring depth of a light link. */
#define RDG_LIGHT_FRAME		4096
#define RDG_LIGHT_DEPTH		8

/* A connection is busy once this many bytes have gone in long frames within a period, */
#define RDG_BUSY_BYTES		65536
#define RDG_BUSY_PERIOD_MS	1000
/* and for this long afterwards. */
#define RDG_BUSY_HOLD_MS	10000

/**
 * struct rdg_demand - how hard a connection has been working; zeros at first
 * @busy_until: when it stops being busy
 * @period_end: when @bytes is forgotten
 * @bytes: those of the long frames in this period
 */
struct rdg_demand {
	u64 busy_until;
	u64 period_end;
	u32 bytes;
};

/* A frame is long if a light link would have had to fill one for it. */
static inline bool rdg_demand_counts(u32 len, u32 frame_size)
{
	return len + 2 * RDG_SPLIT_MIN >= min_t(u32, frame_size, RDG_LIGHT_FRAME);
}

static inline bool rdg_demand_is_high(const struct rdg_demand *demand, u64 now)
{
	return now < demand->busy_until;
}

/* Counts @bytes that a light link would be slow to carry. Returns true if that renews the hold. */
static inline bool rdg_demand_add(struct rdg_demand *demand, u32 bytes, u64 now)
{
	if (now >= demand->period_end) {
		demand->period_end = now + RDG_BUSY_PERIOD_MS;
		demand->bytes = 0;
	}
	demand->bytes += bytes;
	if (demand->bytes < RDG_BUSY_BYTES)
		return false;
	demand->bytes = 0;
	demand->busy_until = now + RDG_BUSY_HOLD_MS;
	return true;
}

#endif /* _RDG_PROTO_DEMAND_H */
