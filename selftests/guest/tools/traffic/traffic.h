/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of the traffic program. A stream is a series of datagrams from one
 * socket to one destination. Their lengths and contents follow from the
 * stream's id and their place in it, so a receiver needs no instructions.
 */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include <stdatomic.h>
#include <stdint.h>

#include "common/transfer_calls.h"

/*
 * Starts each datagram that has room for it, as a stream's first always has. A
 * shorter one counts as the next of its source's latest stream, so a stream
 * that may lose datagrams must not have any.
 */
struct label {
	__u32 stream;
	__u32 index;
	__u32 shortest;
	__u32 longest;
};

struct port {
	int fd;
	union endpoint local;
	unsigned int deadline_ms;
	bool paused;
	bool watching;
	__u32 next_number;
	unsigned int peer_events;
	struct stream *streams;
	struct arrivals *arrivals;
	/* A socket that lends or borrows has no streams. */
	struct loan *loans;
	struct borrower *borrower;
};

/*
 * A stream keeps @most datagrams unresolved. With @gap_us it goes in rounds
 * instead: @fewest to @most datagrams, all their reports, then a silence of up
 * to @gap_us.
 */
struct pace {
	__u32 count;
	__u32 fewest;
	__u32 most;
	__u32 gap_us;
};

/*
 * What a socket lends. Without @data it is a counter, and its borrowers add 1 to @word.
 * Otherwise its one borrower goes through rounds, which a label numbers:
 *
 * 1. The borrower writes a range, with the label as the datagram.
 * 2. The lender checks all of @data, fills it anew, and puts the next number in @word.
 * 3. The borrower swaps that number for 0, trying until it is there.
 * 4. The borrower reads another range, and checks it.
 */
struct region {
	atomic_ullong word;
	char data[];
};

/* Within a region's data. */
struct range {
	__u32 offset;
	__u32 length;
};

#define TRAFFIC_NEVER	UINT64_MAX

/* data.c */
__u32 traffic_hash(__u32 a, __u32 b);
size_t traffic_length(const struct label *label);
const void *traffic_filler(const struct label *label);
void *traffic_resize(void *array, size_t count, size_t size);
void traffic_comma(bool *first);

/* send.c */
void stream_start(struct port *port, const union endpoint *to,
		  const struct label *label, const struct pace *pace);
void streams_stop(struct port *port);
__u64 streams_send(struct port *port, __u64 now_us, bool *blocked);
bool streams_await_reports(const struct port *port);
void streams_unblock(struct port *port);
void streams_read_reports(struct port *port);
void streams_print(const struct port *port, bool *first);

/* receive.c */
bool arrivals_read(struct port *port);
void arrivals_print(const struct port *port, bool *first);

/* lend.c. In these labels, stream is the region's id and longest the size of its data. */
struct range loan_range(const struct label *label, bool reading);
const char *loan_pattern(const struct label *label, bool written);
__u64 loan_start(struct port *port, __u32 id, __u32 size);
__u64 loan_revoke(struct port *port, __u32 id);
void loan_check(struct port *port, const char *data, size_t length);

/* borrow.c */
void borrower_start(struct port *port, const union endpoint *to, const struct label *label,
		    __u64 cookie, __u32 gap_us);
void borrower_stop(struct port *port);
__u64 borrower_send(struct port *port, __u64 now_us);
void borrower_read_completions(struct port *port);
void borrower_print(const struct port *port, bool in_full);

#endif
