/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_WHY_FINDING_H
#define RDG_WHY_FINDING_H

#include <assert.h>

#include "util/names.h"
#include "why/scene.h"

/* Findings are printed in this order, so a cause comes before those that it can bring about. */
enum cause {
	CAUSE_NONE,
	CAUSE_ISOLATED,
	CAUSE_DUPLICATE_ADDRESS,
	CAUSE_PORT_DOWN,
	CAUSE_DEVICE_REMOVED,
	CAUSE_ADDRESS_MOVED,
	CAUSE_NO_ROUTE,
	CAUSE_DEAD_DEVICE,
	CAUSE_NO_DEVICE,
	CAUSE_PORT_MISMATCH,
	CAUSE_VERSION_MISMATCH,
	CAUSE_PEER_WITHOUT_RDG,
	CAUSE_PEER_RESTARTED,
	CAUSE_BLACK_HOLE,
	CAUSE_MTU_CHANGED,
	CAUSE_STARVED_RING,
	CAUSE_OUT_OF_RESOURCES,
	CAUSE_PROTOCOL_ERROR,
	CAUSE_LINK_ERROR,
	CAUSE_TCP_ERROR,
	CAUSE_LOST_PACKETS,
	CAUSE_DEGRADED_PATH,
	CAUSE_TCP_REFUSED,
	CAUSE_UNKNOWN_RAIL,
	CAUSE_PATH_CHANGED,
	CAUSE_PATH_NOT_ALLOWED,
	CAUSE_OPERATOR_RESET,
	CAUSE_MEMORY_REVOKED,
	CAUSE_STALLED_READER,
	CAUSE_UNREAD_SOCKET,
	CAUSE_UNBOUND_PORT,
	CAUSE_UNEXPLAINED_DROP,
	CAUSE_FLAPPING_PATH,
	CAUSE_FALLBACK,
	CAUSE_STANDBY_DOWN,
	CAUSE_TCP_ONLY,
	NR_CAUSES
};

#define CAUSE_BIT(cause) (1ULL << (cause))
static_assert(NR_CAUSES <= 64, "a set of causes is a __u64");

/* Signs that are this close together are taken for one outage. */
#define NEAR_MS 30000
/* A full socket that was read more recently than this is only back-pressure. */
#define UNREAD_MS 3000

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

/* One cause, at one pair of hosts, host, address, process or port. */
struct finding {
	enum cause cause;
	const char *key;	/* tells it from the cause's other findings */
	const char *subject;
	const char *title;	/* these two replace the cause's own words, if set */
	const char *next;
	struct sentences hosts;	/* what it concerns; these may hold repeats */
	struct sentences addresses;
	struct sentences devices;
	struct sentences interfaces;
	DECLARE_VECTOR(ports, __u16);
	struct sentences evidence;
	enum posted posted;
	const char *posted_words;
	__u64 age_ms;		/* of the latest sign, in its own host's time */
	bool ongoing;
	bool lingers;		/* it is over, but one of its consequences is not */
	bool merged;		/* into another, so it is not shown */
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
	struct sentences missing;	/* addresses that have no snapshot */
};

/* Fills in the rest from the snapshots in the scene's moments. */
void diagnose(struct diagnosis *diagnosis);

/* The finding with that cause and key, or NULL. */
struct finding *finding_of(struct diagnosis *diagnosis, enum cause cause, const char *key);
/* The same, but it is made if need be. */
struct finding *finding_get(struct diagnosis *diagnosis, enum cause cause, const char *key,
			    const char *subject);
/* Likewise, about @end's host or address, or about both hosts: whichever @cause afflicts. */
struct finding *blame(struct diagnosis *diagnosis, enum cause cause,
		      const struct end *end);
struct finding *blame_machine(struct diagnosis *diagnosis, enum cause cause,
			      const struct machine *machine);
/* Names @end's host, address and device in the finding's fields. */
void finding_involve(struct finding *finding, const struct end *end);
void finding_merge(struct finding *into, struct finding *from);
/* The first title stays. */
__printf(2, 3) void retitle(struct finding *finding, const char *format, ...);
/* A sign of it was @age_ms old at @moment; or was still there, if @present. */
void finding_date(struct finding *finding, const struct moment *moment,
		  __u64 age_ms, bool present);
/* Whether something at @age_ms could come of it: it goes on, or had not long been over. */
bool finding_covers(const struct finding *finding, __u64 age_ms);
bool finding_is_old(const struct finding *finding);
/* A sign of it was on a TCP path, or on an RDMA path. The advice follows that. */
void finding_over(struct finding *finding, bool tcp);
const char *finding_advice(const struct finding *finding);

void sort_unique(struct sentences *sentences);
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
void find_host_faults(struct diagnosis *diagnosis, const struct machine *machine);
void find_idle_readers(struct diagnosis *diagnosis, const struct machine *machine);
void note_refused_transfers(struct diagnosis *diagnosis, const struct machine *machine);
void find_root(struct diagnosis *diagnosis, struct pair *pair);
void find_restarts(struct diagnosis *diagnosis, struct pair *pair);
void find_starvation(struct diagnosis *diagnosis, struct pair *pair);
void find_drops(struct diagnosis *diagnosis, struct pair *pair);
void find_failed_attempts(struct diagnosis *diagnosis, struct pair *pair);
void find_degradation(struct diagnosis *diagnosis, struct pair *pair);
void find_unbound_ports(struct diagnosis *diagnosis, struct pair *pair);
void find_stalls(struct diagnosis *diagnosis, struct pair *pair);
void find_path_faults(struct diagnosis *diagnosis, struct pair *pair);

/* The finding, if @end's address has moved between hosts or is on two; or NULL. */
struct finding *find_owners(struct diagnosis *diagnosis, const struct end *end);
/* What find_idle_readers() has found at a full port of @end's machine, or NULL. */
struct finding *stalled_reader_at(struct diagnosis *diagnosis, const struct end *end, __u16 port);

/* Kinds of thing that RDMA ports count. */
enum sign {
	SIGN_GAVE_UP,
	SIGN_RESENT,
	SIGN_OUT_OF_SEQUENCE,
	SIGN_NO_RECEIVE,
	SIGN_DISCARDED,
	SIGN_CONGESTED,
	SIGN_LINK_FAILED,
	SIGN_REQUEST_FAILED,
	SIGN_TCP_RESET,
	NR_SIGNS
};

enum count {
	COUNT_UNKNOWN,
	COUNT_NONE,
	COUNT_SOME,
};

/* Whether the port under @view has counted @sign; with several snapshots, since the first. */
enum count port_counted(const struct view *view, enum sign sign);

/* What the RDMA port under @view has counted; see counters.c. */
void port_evidence(struct finding *finding, const struct end *end,
		   const struct view *view);
/* The same for the port that had the link of @drop, which may be another. */
void drop_port_evidence(struct finding *finding, const struct end *end,
			const struct view *view, const struct rdg_info_drop *drop);
/* These say nothing if the snapshot does not know. The second returns whether it does. */
void interface_evidence(struct finding *finding, const char *name, const struct moment *moment,
			const __u8 *ip);
bool route_evidence(struct finding *finding, const struct end *end, const struct moment *moment);
/* The health of each path in @view, and the setting net.rdg.rails at both ends. */
void paths_evidence(struct finding *finding, const struct end *end,
		    const struct view *view);
void rails_evidence(struct finding *finding, const struct pair *pair);

void print_diagnosis(const struct diagnosis *diagnosis);
void print_diagnosis_json(const struct diagnosis *diagnosis);

#endif /* RDG_WHY_FINDING_H */
