/* SPDX-License-Identifier: GPL-2.0 */
/* Measuring memory. All figures are in bytes. */
#ifndef COMMON_MEMORY_H
#define COMMON_MEMORY_H

/* The sum of the numbers after @key, wherever that starts a line's text. */
long read_field(const char *path, const char *key);

long total_memory(void);
/* What is neither free, nor page cache, nor a process's own. */
long kernel_memory(void);
/*
 * How far kernel_memory() is above @before. Frees can be deferred, so this
 * waits, up to the backstop, for a figure below @limit.
 */
long settled_growth(long before, long limit);

#endif /* COMMON_MEMORY_H */
