/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the info ioctl and the error queue. */
#ifndef COMMON_INFO_H
#define COMMON_INFO_H

#include "ends.h"

/* The caller frees data. */
struct snapshot {
	void *data;
	size_t len;
};

/* Returns 0 or minus errno; @len is the room, then what the ioctl stored. */
int try_info(int fd, int what, void *buffer, __u64 *len);
struct snapshot take_snapshot(int what);

/* The record after @record, or the first for NULL; NULL at the end. */
const struct rdg_info_header *next_record(struct snapshot snapshot,
					  const void *record);
int count_records(struct snapshot snapshot, int type);

/* These give NULL if there is none. */
const struct rdg_info_connection *
find_connection(struct snapshot snapshot, struct end near, struct end far,
		int lane);
const struct rdg_info_stall *
find_stall(struct snapshot snapshot, const struct rdg_info_connection *conn,
	   int port);

/* These take a snapshot, in which what they look for must be. */
struct rdg_info_connection connection_of(struct end near, struct end far,
					 int lane);
struct rdg_info_socket socket_of(struct end end);
long counter(const char *name);

/* Drops the links to @peer's host, as "rdg reset" does. Returns how many. */
int reset_links(struct end peer);

struct report {
	struct rdg_report body;
	struct end about;	/* of family 0 if it names nobody */
};

/* Returns 0 or minus errno. */
int try_report(struct end at, struct report *report);
struct report next_report(struct end at);
/* The next report, which must be @expected and name @about. */
void expect_report(struct end at, struct end about, struct rdg_report expected);
/* Reports that together cover @expected's datagrams, however they merged. */
void expect_reports(struct end at, struct end about,
		    struct rdg_report expected);

#endif /* COMMON_INFO_H */
