/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_PATHS_H
#define RDG_PATHS_H

#include "snapshot/snapshot.h"

/* Whether it has several paths. With one, there is nothing to say about paths. */
bool has_choice(const struct connection *connection);
/* Whether it has several, and all are down. Probes show that before a dial fails. */
bool has_only_dead_paths(const struct connection *connection);
bool has_tcp_path(const struct connection *connection);

/* These return NULL if there is no such thing. */
const struct rdg_info_path *current_path(const struct connection *connection);
const struct rdg_info_path *find_path(const struct connection *connection,
				      const struct rdg_path_name *name);
const struct rdg_info_move *last_move(const struct connection *connection);

bool same_path(const struct rdg_path_name *a, const struct rdg_path_name *b);
bool path_is_tcp(const struct rdg_info_path *path);
/* Whether traffic would return from @other to @path. Some paths are equally good. */
bool path_is_better(const struct rdg_info_path *path, const struct rdg_info_path *other);
bool path_is_down(const struct rdg_info_path *path);
/* A path keeps its latest fault, so this also asks whether that is a present one. */
bool path_fails_with(const struct rdg_info_path *path, enum rdg_cause cause);
bool path_refuses_tcp(const struct rdg_info_path *path);
bool drop_is_tcp(const struct rdg_info_drop *drop);

/* Like fault_text(), but it does not blame a whole host for one of its paths. */
const char *path_fault_text(const struct rdg_path_name *name,
			    const struct rdg_fault *fault);
/* "in use", or "failed for 3.0 s (the peer refuses TCP)". */
const char *health_text(const struct connection *connection,
			const struct rdg_info_path *path);

/* The cause that says more: the peer's, if this host saw only the link end. */
const struct rdg_fault *move_cause(const struct rdg_info_move *move);
const char *move_cause_text(const struct rdg_info_move *move);
/* "from PATH to PATH after 250 ms: CAUSE", as in the kernel's log. */
const char *move_text(const struct rdg_info_move *move);

#endif /* RDG_PATHS_H */
