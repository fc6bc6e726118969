/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_WHY_FINDING_H
#define RDG_WHY_FINDING_H

#include <assert.h>

#include "util/names.h"
#include "why/scene.h"

enum cause {
	CAUSE_NONE,
	CAUSE_LOST_PACKETS,
	CAUSE_BLACK_HOLE,
	CAUSE_STARVED_RING,
	CAUSE_STALLED_READER,
	CAUSE_UNBOUND_PORT,
	CAUSE_PEER_RESTARTED,
	CAUSE_PEER_WITHOUT_RDG,
	CAUSE_VERSION_MISMATCH,
	CAUSE_DEVICE_REMOVED,
	CAUSE_NO_DEVICE,
	CAUSE_ADDRESS_MOVED,
	CAUSE_PORT_DOWN,
	CAUSE_PATH_CHANGED,
	CAUSE_OPERATOR_RESET,
	CAUSE_PROTOCOL_ERROR,
	CAUSE_LINK_ERROR,
	CAUSE_OUT_OF_RESOURCES,
	CAUSE_UNEXPLAINED_DROP,
	CAUSE_TCP_ERROR,
	CAUSE_TCP_REFUSED,
	CAUSE_PATH_NOT_ALLOWED,
	CAUSE_FALLBACK,
	CAUSE_FLAPPING_PATH,
	CAUSE_UNKNOWN_RAIL,
	CAUSE_STANDBY_DOWN,
	CAUSE_TCP_ONLY,
	NR_CAUSES
};

#define CAUSE_BIT(cause) (1U << (cause))
static_assert(NR_CAUSES <= 32, "a set of causes is an unsigned int");

struct cause_words {
	const char *id;		/* stable: scripts match it */
	const char *title;	/* followed by the subject */
	const char *meaning;
	const char *next;
	const char *next_for_tcp;	/* if @next suits only RDMA */
};

extern const struct cause_words cause_words[NR_CAUSES];

/* Whether the receiver had buffers posted. */
enum posted {
	POSTED_UNKNOWN,
	POSTED_YES,
	POSTED_NO,
};

struct sentences {
	const char **at;
	size_t count;
};

/* One cause, at one path, host or port. */
struct finding {
	enum cause cause;
	const char *subject;
	struct sentences evidence;
	enum posted posted;
	const char *posted_words;
	__u64 age_ms;		/* of the latest sign, in its own host's time */
	bool ongoing;
	bool before_baseline;	/* a sign is older than a host's first of several */
	bool after_baseline;
	bool over_rdma;		/* where its signs were seen, if that is known */
	bool over_tcp;
};

struct diagnosis {
	struct scene scene;
	void *index;
	DECLARE_VECTOR(findings, struct finding *);
	struct sentences notes;
	DECLARE_VECTOR(missing, const char *);	/* addresses that have no snapshot */
};

/* The finding of @cause about @subject, which is made if need be. */
struct finding *finding_get(struct diagnosis *diagnosis, enum cause cause,
			    const char *subject);
/* The same, about @end, or about its path if that is what @cause afflicts. */
struct finding *blame(struct diagnosis *diagnosis, enum cause cause,
		      const struct end *end);
/* A sign of it was @age_ms old at @moment; or was still there, if @present. */
void finding_date(struct finding *finding, const struct moment *moment,
		  __u64 age_ms, bool present);
bool finding_is_old(const struct finding *finding);
/* A sign of it was on a TCP path, or on an RDMA path. The advice follows that. */
void finding_over(struct finding *finding, bool tcp);
const char *finding_advice(const struct finding *finding);

__printf(2, 3) void evidence(struct finding *finding, const char *format, ...);
/* Something worth knowing that is not a fault. */
__printf(2, 3) void note(struct diagnosis *diagnosis, const char *format, ...);
/* "3.0 s ago", counted from the machine's latest snapshot. */
const char *when(const struct moment *moment, __u64 age_ms);
/* " in FILE" for an earlier snapshot, and otherwise nothing. */
const char *where(const struct moment *moment);

/* Answer for the receiver's buffers. The first answer that is sure stays. */
__printf(3, 4) void posted(struct finding *finding, enum posted answer,
			   const char *format, ...);
void posted_now(struct finding *finding, const struct end *receiver);

/* The detectors, in the order in which they build on each other. */
void find_restarts(struct diagnosis *diagnosis, struct pair *pair);
void find_starvation(struct diagnosis *diagnosis, struct pair *pair);
void find_drops(struct diagnosis *diagnosis, struct pair *pair);
void find_failed_attempts(struct diagnosis *diagnosis, struct pair *pair);
void find_unbound_ports(struct diagnosis *diagnosis, struct pair *pair);
void find_stalls(struct diagnosis *diagnosis, struct pair *pair);
void find_path_faults(struct diagnosis *diagnosis, struct pair *pair);
void find_full_sockets(struct diagnosis *diagnosis, const struct machine *machine);

/* What the RDMA port under @view has counted; see counters.c. */
void port_evidence(struct finding *finding, const struct end *end,
		   const struct view *view);
/* The same for the port that had the link of @drop, which may be another. */
void drop_port_evidence(struct finding *finding, const struct end *end,
			const struct view *view, const struct rdg_info_drop *drop);
/* The health of each path in @view, and the setting net.rdg.rails at both ends. */
void paths_evidence(struct finding *finding, const struct end *end,
		    const struct view *view);
void rails_evidence(struct finding *finding, const struct pair *pair);

void print_diagnosis(const struct diagnosis *diagnosis);
void print_diagnosis_json(const struct diagnosis *diagnosis);

#endif /* RDG_WHY_FINDING_H */
