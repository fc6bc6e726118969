/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of rdg perf share. */
#ifndef RDG_PERF_H
#define RDG_PERF_H

#include <pthread.h>
#include <stdatomic.h>

#include "util/socket.h"

/* A server echoes at its port, and reads streams at the next. */
#define PERF_PORT		4100
#define PERF_VERSION		1
#define PERF_MAX_SOCKETS	1024
#define PERF_MAX_MS		3600000
/* How long a peer may be silent before it is given up. */
#define PERF_PATIENCE_MS	30000
#define NS_PER_MS		1000000ULL
#define NS_PER_SECOND		1000000000ULL

enum perf_kind {
	PERF_NONE,
	PERF_ECHO,
	PERF_START,
	PERF_READY,
	PERF_DATA,
	PERF_RESULT,
	PERF_CHECK,		/* check.h explains this and the next three */
	PERF_CHECK_ANSWER,
	PERF_CHECK_END,
	PERF_CHECK_RESULT,
	PERF_MOVED,
};

/*
 * This starts every datagram but the numbered ones of a check. All that goes
 * over the wire is big-endian.
 */
struct perf_header {
	__u8 version;
	__u8 kind;
	__be16 sender;
	__be32 run;		/* tells this run from leftovers of the last */
};

/* Returns PERF_NONE for a datagram that has no header of this version. */
static inline enum perf_kind perf_kind_of(const struct perf_header *header,
					  size_t length)
{
	if (length < sizeof(*header) || header->version != PERF_VERSION)
		return PERF_NONE;
	return header->kind;
}

struct perf_start {
	struct perf_header header;
	__be32 warm_up_ms;
	__be32 time_ms;
	__be32 read_rate;	/* datagrams a second, or 0 for no limit */
	__be32 region_size;	/* how much to lend for the run, or 0 */
};

/* If the start asked for no region, or the server is too old to know, this is only a header. */
struct perf_ready {
	struct perf_header header;
	__be64 cookie;		/* 0 if the server could not lend the region */
};

/* The datagram of a transfer, which counts in place of the data. */
struct perf_moved {
	struct perf_header header;
	__be32 size;
};

struct perf_result {
	struct perf_header header;
	__be64 ns;
	__be64 datagrams;
	__be64 bytes[PERF_MAX_SOCKETS];
};

struct perf_sizes {
	__u32 *at;
	size_t count;
};

struct perf_options {
	DECLARE_VECTOR(peers, union endpoint);
	union endpoint local;
	struct perf_sizes sizes;
	struct perf_sizes background;
	unsigned int sockets;
	unsigned int lanes;
	unsigned int idle;
	unsigned int read_rate;
	int warm_up_ms;
	int time_ms;
	int patience_ms;
	int buffer;
	int transfer;		/* RDG_TRANSFER_READ, RDG_TRANSFER_WRITE or 0 */
	bool zerocopy;
	bool no_resets;
	bool rds;
	bool json;
};

/* Each power of two has this many buckets, so a value is within 1%. */
#define PERF_STEP_BITS	7
#define PERF_BUCKETS	((64 - PERF_STEP_BITS + 1) << PERF_STEP_BITS)

struct perf_histogram {
	__u64 count;
	__u64 total;
	__u64 max;
	__u64 buckets[PERF_BUCKETS];
};

/* What the servers read, each divided by the time for which it counted. */
struct perf_stream {
	unsigned int senders;
	__u64 datagrams;
	double datagram_rate;
	double byte_rates[PERF_MAX_SOCKETS];
	/* These two are the senders' own counts, and include the warm-up. */
	__u64 completed;
	__u64 copied;
};

/* One socket's zero-copy sends or transfers. The main thread reads the last two at the end. */
struct perf_window {
	int fd;
	unsigned int size;
	unsigned int pending;
	atomic_ullong completed;
	atomic_ullong copied;
};

/* socket.c. These exit if they fail. */
int perf_socket(const struct perf_options *options, union endpoint *local,
		int lane);
void perf_open_idle(const struct perf_options *options);
void perf_send(int fd, const void *data, size_t size, const union endpoint *to);
size_t perf_await(int fd, void *data, size_t size, int timeout_ms);
pthread_t perf_thread(void *(*run)(void *), void *argument);
/* A server's send, which only complains if it fails. */
void perf_answer(int fd, const void *data, size_t size, const union endpoint *to);
/* Call before die() in a thread: it lets only one of them through. */
void perf_last_words(void);
void perf_sleep_until(__u64 ns);
/* Memory for bulk data, for free(). It begins at a page, and every page has been written. */
void *perf_pages(size_t size);

/* pinned.c. The sends wait for room in the window, and exit if they or earlier ones fail. */
void perf_window_open(struct perf_window *window, int fd, size_t largest);
void perf_send_zerocopy(struct perf_window *window, void *data, size_t size,
			const union endpoint *to);
void perf_send_transfer(struct perf_window *window, const struct rdg_transfer_request *request,
			struct perf_moved *notice, const union endpoint *to);

/* server.c, client.c and check_client.c */
__noreturn void perf_serve(const struct perf_options *options);
void perf_latency(const struct perf_options *options);
void perf_stream(const struct perf_options *options);
bool perf_check(const struct perf_options *options);

/* report.c. Either of @trips and @stream may be NULL. */
void perf_record(struct perf_histogram *histogram, __u64 ns);
void perf_merge(struct perf_histogram *sum, const struct perf_histogram *part);
void perf_report(const struct perf_options *options,
		 const struct perf_histogram *trips,
		 const struct perf_stream *stream);

#endif /* RDG_PERF_H */
