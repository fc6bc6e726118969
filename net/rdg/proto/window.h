/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How many long frames a link keeps in flight. Too few leave a fast or long path idle. Too
 * many only wait in a queue, and short datagrams wait behind them. So the window is twice what
 * the path itself holds, which is its rate times its round trip without a queue.
 *
 * A completion can be handled late, which the shortest round trip does not show. A link that
 * carries only one flow holds up nobody, so it keeps a reserve against that.
 *
 * One frame at a time is timed from its post to its completion. The caller serialises all
 * calls, and none of them sleeps.
 */
#ifndef _RDG_PROTO_WINDOW_H
#define _RDG_PROTO_WINDOW_H

#include <linux/types.h>

/**
 * struct rdg_window - the limit on one link's long frames
 * @size: the limit now; 1 while @probing, and otherwise from @min to @max
 * @min: what a short path gets
 * @max: what the link has room for
 * @load: the long frames that were in flight with the timed one, or 0 if none is timed
 * @bare_us: the round trip of a frame that meets no queue
 * @probe_us: the round trip that the latest probe found
 * @probe_at_ms: when to probe again
 * @probing: the frames are being let out of the queues, so that one can be timed alone
 */
struct rdg_window {
	u32 size;
	u32 min;
	u32 max;
	u32 load;
	u32 bare_us;
	u32 probe_us;
	u64 probe_at_ms;
	bool probing;
};

void rdg_window_init(struct rdg_window *window, u32 min, u32 max);
bool rdg_window_posted(struct rdg_window *window, u32 load, bool full, u64 now_ms);
void rdg_window_completed(struct rdg_window *window, u32 us, bool shared, u64 now_ms);

#endif /* _RDG_PROTO_WINDOW_H */
