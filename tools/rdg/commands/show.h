/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_SHOW_H
#define RDG_SHOW_H

#include "snapshot/snapshot.h"

/* With @before, an earlier snapshot of the same module, these add rates. */
void show_counters(const struct snapshot *now, const struct snapshot *before,
		   bool zeros);
/* @filtered says that a filter has taken some of the table's rows away. */
void show_connections(const struct snapshot *now, const struct snapshot *before, bool filtered);
void show_history(const struct snapshot *snapshot, bool filtered);
void show_moves(const struct snapshot *snapshot, bool filtered);
void show_sockets(const struct snapshot *snapshot, bool filtered);

bool is_shown(const struct snapshot *snapshot, const struct rdg_info_socket *socket);

#endif /* RDG_SHOW_H */
