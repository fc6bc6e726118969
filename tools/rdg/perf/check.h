/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the parts of rdg perf check share.
 *
 * A check runs between one socket of the client and the server's echo port:
 *
 *   client                             server
 *   PERF_CHECK, struct check_request   PERF_CHECK_ANSWER, struct check_answer
 *   datagrams 0, 1, 2 ...              for each, its own of the same number
 *   PERF_CHECK_END, struct check_end   PERF_CHECK_RESULT, struct check_result
 *
 * The size and the bytes of a datagram follow from the request, its direction
 * and its number, so each end knows exactly what should arrive. A datagram of
 * eight bytes or more starts with its number. The top byte of that is 0, which
 * tells it from a struct perf_header.
 */
#ifndef RDG_PERF_CHECK_H
#define RDG_PERF_CHECK_H

#include "perf/perf.h"

/* The client is never more than this many datagrams ahead of the answers. */
#define CHECK_WINDOW	128
/* A number that is this far from the expected one is taken for damage. */
#define CHECK_REACH	(2 * CHECK_WINDOW)
/* A server runs this many checks at once. */
#define CHECK_CLIENTS	8

#define CHECK_FRAME_MIN	256
#define CHECK_FRAME_MAX	(RDG_MAX_DATAGRAM / 4)

enum check_way { CHECK_TO_SERVER, CHECK_TO_CLIENT };

enum check_fault {
	CHECK_LOST,
	CHECK_DUPLICATED,
	CHECK_REORDERED,
	CHECK_DAMAGED,
	NR_CHECK_FAULTS
};

enum check_refusal {
	CHECK_ACCEPTED,
	CHECK_MALFORMED,
	CHECK_BUSY,
	CHECK_SMALL_BUFFER,
};

/* The header's run is the seed. */
struct check_request {
	struct perf_header header;
	__be32 frame_size;
	__be32 reserved;
};

struct check_answer {
	struct perf_header header;
	__be32 refusal;
	__be32 reserved;
};

struct check_end {
	struct perf_header header;
	__be64 sent;
};

/* What one end received. Every member is a __u64, and is sent as a __be64. */
struct check_tally {
	__u64 datagrams;
	__u64 bytes;
	__u64 faults[NR_CHECK_FAULTS];

	/* These describe the first datagram that was not the one expected. */
	__u64 first_number;	/* the number that was expected */
	__u64 first_size;	/* the size that was expected */
	__u64 first_length;	/* the size that arrived */
	__u64 first_offset;	/* the first byte that differed */
};

#define CHECK_TALLY_WORDS (sizeof(struct check_tally) / sizeof(__u64))

struct check_result {
	struct perf_header header;
	__be64 sent;
	__be64 tally[CHECK_TALLY_WORDS];
};

/* The datagrams of one direction. */
struct check_plan {
	__u32 seed;
	__u32 frame_size;
	enum check_way way;
};

struct check_audit {
	struct check_plan plan;
	struct check_tally tally;
	__u64 next;			/* one more than the highest number seen */
	bool missing[CHECK_REACH];	/* for the numbers just below @next */
};

enum check_resets {
	CHECK_RESETS_ALLOWED,
	CHECK_RESETS_FORBIDDEN,
	CHECK_RESETS_UNPRIVILEGED,
};

/* All that the client has learnt. The arrays are indexed by enum check_way. */
struct check_outcome {
	struct rdg_info_connection link;	/* as it was at the start */
	enum check_resets may_reset;
	__u64 resets;
	__u64 other_drops;
	__u64 retransmits;
	const char *stopped;	/* why the server's result is missing, or NULL */
	__u64 sent[2];
	struct check_tally tallies[2];
};

/* check_plan.c */
__u64 check_sweep_length(void);
size_t check_size(const struct check_plan *plan, __u64 number);
size_t check_compare(const struct check_plan *plan, __u64 number,
		     const void *data, size_t length);
bool check_send(int fd, const struct check_plan *plan, __u64 number,
		const union endpoint *to, int flags);
bool check_buffer_suffices(int fd);

/* check_audit.c */
void check_audit_datagram(struct check_audit *audit, const void *data,
			  size_t length);
void check_audit_finish(struct check_audit *audit, __u64 sent);
bool check_tally_is_clean(const struct check_tally *tally);
void check_tally_encode(const struct check_tally *tally, __be64 *words);
void check_tally_decode(struct check_tally *tally, const __be64 *words);

/* check_server.c */
void check_serve(int fd, const void *data, size_t length,
		 const union endpoint *from);

/* check_link.c */
void check_link_open(struct check_outcome *outcome, int fd,
		     const struct perf_options *options);
void check_link_reset(struct check_outcome *outcome, int fd);
void check_link_close(struct check_outcome *outcome, int fd);

/* check_report.c */
void check_announce(const struct perf_options *options,
		    const struct check_outcome *outcome);
bool check_report(const struct perf_options *options,
		  const struct check_outcome *outcome);

#endif /* RDG_PERF_CHECK_H */
