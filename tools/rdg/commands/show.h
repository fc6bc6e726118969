/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_SHOW_H
#define RDG_SHOW_H

#include "snapshot/snapshot.h"

/* With @before, an earlier snapshot of the same module, these add rates. */
void show_counters(const struct snapshot *now, const struct snapshot *before,
		   bool zeros);
void show_connections(const struct snapshot *now,
		      const struct snapshot *before);
void show_history(const struct snapshot *snapshot);
void show_moves(const struct snapshot *snapshot);
void show_sockets(const struct snapshot *snapshot);

#endif /* RDG_SHOW_H */
