/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Snapshots arranged for diagnosis: by host and time, and with the two ends of
 * each connection side by side. Times are only ever compared within one host;
 * link ids join the records of two.
 */
#ifndef RDG_WHY_SCENE_H
#define RDG_WHY_SCENE_H

#include "snapshot/snapshot.h"

/* One snapshot of a machine. */
struct moment {
	struct snapshot snapshot;
	const struct machine *machine;
	struct moment *earlier;
	__u64 lag_ms;		/* before the machine's latest */
};

struct machine {
	const char *name;
	bool name_is_shared;
	struct moment *latest;
	struct moment *earliest;
};

/* One end of a connection at one moment. */
struct view {
	const struct moment *moment;
	const struct connection *connection;
	const struct rdg_info_connection *info;
};

struct end {
	const __u8 *ip;
	const char *name;
	const struct machine *machine;	/* NULL without a snapshot of it */
	DECLARE_VECTOR(views, struct view);	/* the latest first; perhaps none */
	const struct view *former;	/* from another machine, which had the address */
	struct end *other;
	struct pair *pair;
};

struct pair {
	struct end ends[2];
	unsigned int lane;
	bool local;

	/* What the diagnosis has made of it so far. */
	__u64 causes;			/* a bit for each enum cause */
	struct finding *root;		/* on a host, and keeps the pair from working */
	struct finding *owners;		/* an address has been on several hosts */
	struct finding *last_drop;
	struct finding *restart;
	struct finding *loss;		/* between its two hosts, on any lane */
};

struct scene {
	DECLARE_VECTOR(moments, struct moment);
	DECLARE_VECTOR(machines, struct machine);
	DECLARE_VECTOR(pairs, struct pair);
	DECLARE_VECTOR(views, struct view);
};

/* Fill in the rest from the moments' snapshots. */
void scene_arrange(struct scene *scene);

/* "b (198.18.0.2)", or the address alone. */
const char *end_text(const struct end *end);
const char *pair_text(const struct pair *pair, bool with_lane);
const char *moment_text(const struct moment *moment);

/* Equal for the same host, or the same two. Without a snapshot, a host is its address. */
const char *machine_key(const struct machine *machine);
const char *end_host_key(const struct end *end);
const char *pair_key(const struct pair *pair);
bool same_end_host(const struct end *a, const struct end *b);

/* The latest of each, or NULL. */
const struct view *end_view(const struct end *end);
const struct snapshot *end_snapshot(const struct end *end);

/* From an age in a snapshot to one counted from its machine's latest. */
__u64 moment_age(const struct moment *moment, __u64 age_ms);

#endif /* RDG_WHY_SCENE_H */
