/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_WHY_INCIDENT_H
#define RDG_WHY_INCIDENT_H

#include "why/finding.h"

/* Frames up to this long pass on any path that a handshake does. */
#define SMALL_FRAME 1024

/* What one end knows of a dropped link, or has told the other. */
struct account {
	const struct end *end;
	const struct view *view;		/* these two are NULL if the */
	const struct rdg_info_drop *drop;	/* end has left no record */
	struct rdg_fault fault;
	const struct account *other;
};

/* One dropped link. */
struct incident {
	__u32 link_id;
	bool tcp;
	struct account accounts[2];

	enum cause cause;
	const struct account *first;	/* the end that saw the cause */
	const struct end *culprit;
};

struct incidents {
	struct incident *at;
	size_t count;
};

/* The pair's dropped links, each with its one cause, the latest first. */
struct incidents incidents_of(const struct pair *pair);

bool is_completion(const struct rdg_fault *fault, __u32 status);

#endif /* RDG_WHY_INCIDENT_H */
