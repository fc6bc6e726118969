/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Times the work of a guest with one CPU, and how long that keeps a real-time
 * thread waiting. Idle time never counts, so where the clock counts
 * instructions, neither figure depends on the host.
 */
#ifndef COMMON_STOPWATCH_H
#define COMMON_STOPWATCH_H

/* If HOPELESS_MS is set, a longer wait fails the case at once. */
void start_stopwatch(void);
/* Prints the figures "@name wait_ms" and "@name busy_ms". */
void stop_stopwatch(const char *name);

/* Give the host a figure. */
void print_figure(const char *name, const char *unit, long value);

#endif /* COMMON_STOPWATCH_H */
