// SPDX-License-Identifier: GPL-2.0
/* Fitting a link's window to its path; see window.h. */
#include <linux/kernel.h>
#include <linux/math64.h>

#include "window.h"

/* A probe and the growth after it cost a few round trips, so probes are this far apart. */
#define RDG_PROBE_GAP_MS	1000U
#define RDG_PROBE_GAP_TRIPS	200
/* One frame that had to be resent must not put off the next probe for minutes. */
#define RDG_PROBE_GAP_MAX_MS	10000U

/* The smallest window of a link with one flow, in multiples of a shared link's. */
#define RDG_LONE_FACTOR		3

/* With @min equal to @max, the window is fixed and nothing is timed. */
void rdg_window_init(struct rdg_window *window, u32 min, u32 max)
{
	*window = (struct rdg_window){ .size = min, .min = min, .max = max, .probe_us = U32_MAX };
}

/**
 * rdg_window_posted() - account for a long frame
 * @window: the window
 * @load: the long frames in flight, with this one
 * @full: the link has no room for another, whatever the window
 * @now_ms: a coarse clock
 *
 * A link that does not use its window says nothing about the path's rate, and is left alone.
 *
 * Return: true if the caller must time this frame, and then call rdg_window_completed().
 */
bool rdg_window_posted(struct rdg_window *window, u32 load, bool full, u64 now_ms)
{
	if (window->load || window->min == window->max)
		return false;
	if (!window->probing && now_ms >= window->probe_at_ms && (full || load >= window->min)) {
		window->probing = true;
		window->size = 1;
	}
	if (window->probing ? load > 1 : !full && load < window->size)
		return false;
	window->load = load;
	return true;
}

/* One probe can be slow by chance, so it takes two to show that the path has become longer. */
static void rdg_window_end_probe(struct rdg_window *window, u32 us, u64 now_ms)
{
	window->bare_us = min(us, window->probe_us);
	window->probe_us = us;
	window->probe_at_ms = now_ms + clamp(us / 1000 * RDG_PROBE_GAP_TRIPS, RDG_PROBE_GAP_MS,
					     RDG_PROBE_GAP_MAX_MS);
	window->probing = false;
}

/**
 * rdg_window_completed() - resize the window when the timed frame has completed
 * @window: the window
 * @us: how long that took
 * @shared: the link has lately had more than one flow
 * @now_ms: the coarse clock
 *
 * The path carried @window->load frames in @us, so it holds as many as it carries in a bare
 * round trip. While frames meet no queue, the window thus doubles in each round trip.
 */
void rdg_window_completed(struct rdg_window *window, u32 us, bool shared, u64 now_ms)
{
	u32 least = window->min * (shared ? 1 : RDG_LONE_FACTOR), fitting = 0;

	us = us ?: 1;
	if (window->probing) {
		rdg_window_end_probe(window, us, now_ms);
	} else {
		window->bare_us = min(window->bare_us, us);
		fitting = div_u64(2ULL * window->load * window->bare_us, us);
		/* A completion that was only polled late must not throw the window away. */
		fitting = max(fitting, window->size * 3 / 4);
	}
	window->size = min(max(fitting, least), window->max);
	window->load = 0;
}
