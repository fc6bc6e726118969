/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Regions, transfers and zero-copy sends. An end and its area may be far, except in the
 * functions that return minus errno.
 */
#ifndef COMMON_TRANSFERS_H
#define COMMON_TRANSFERS_H

#include "areas.h"

#define BOTH_RIGHTS	(RDG_LEND_READ | RDG_LEND_WRITE)

/* Whether transfers between near and far ends should be RDMA READs and WRITEs. */
bool expects_keys(void);

int try_lend(struct end owner, __u64 address, __u64 len, int rights, __u64 *cookie);
int try_revoke(struct end owner, __u64 cookie);
/* Returns the cookie. */
__u64 lend(struct end owner, struct area area, int rights);
void take_back(struct end owner, __u64 cookie);

/* Leaves the caller without privileges, and with that RLIMIT_MEMLOCK. */
void limit_locked_memory(int bytes);

struct rdg_transfer_request reading(struct area into, __u64 cookie, __u64 offset);
struct rdg_transfer_request writing(struct area from, __u64 cookie, __u64 offset);
struct rdg_transfer_request adding(__u64 value, __u64 cookie, __u64 offset);
struct rdg_transfer_request swapping(__u64 compare, __u64 value, __u64 cookie, __u64 offset);

/* Sends @data, with one control message unless @control is NULL. Returns as try_send() does. */
long try_send_control(struct end from, struct end to, struct iovec data, int flags, int level,
		      int type, const void *control, size_t size);

/* As a length: no datagram is to be delivered. */
#define SILENT		-2

/* The transfer goes with datagram @number, which is also its token. */
long try_transfer(struct end from, struct end to, struct rdg_transfer_request request, int number,
		  int len);
void start_transfer(struct end from, struct end to, struct rdg_transfer_request request,
		    int number, int len);
/* Discards any reports that are ahead of it. Completions come in no fixed order. */
struct rdg_completion next_completion(struct end at);
/* The next completion must be like this. Returns its value. */
__u64 expect_completion(struct end at, int number, int error, int flags);
/* The next @count must be the successes of the transfers from @first on. */
void expect_successes(struct end at, int first, int count, __u64 *values);
/* A silent transfer, from its start to its success. Returns the completion's value. */
__u64 transfer(struct end from, struct end to, struct rdg_transfer_request request);

/* Receives datagram @number on an AF_RDS socket. Returns the cookie that it brought, or 0. */
__u64 receive_cookie(struct end at, int number, int len);

/* A near end that may send with MSG_ZEROCOPY. */
struct end zerocopy_end(void);
long try_send_zerocopy(struct end from, struct end to, struct area area);
/*
 * The next completions must release each of the sends from @first on exactly once. Returns how
 * many of those were copied after all.
 */
int expect_released(struct end at, int first, int count);
/* Waits until @at has nothing pinned. No completion or report may then be left. */
void expect_no_more(struct end at);

#endif /* COMMON_TRANSFERS_H */
