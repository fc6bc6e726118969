/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sockets at both ends of a link, held by one process.
 *
 * A near end is a socket of the caller's. A far end is one that the puppet
 * holds in another guest. The environment says where they are: NEAR, NEAR6,
 * FAR and FAR6 are addresses, and FAMILY is the sockets' family.
 *
 * A datagram's contents follow from its number, which receivers check.
 * Functions that return no error fail the case instead.
 */
#ifndef COMMON_ENDS_H
#define COMMON_ENDS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>

#include <linux/rdg.h>

#include "case.h"

#define KIB		1024
#define MIB		(1024 * KIB)

/* As a length: one that follows from the datagram's number. */
#define VARIED		-1

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct end {
	int fd;			/* -1 for a mere address */
	int far;
	union address addr;
};

const char *from_environment(const char *name);
int family(void);

/* Mere addresses. */
struct end place(const char *host, int port);
struct end with_port(struct end end, int port);
struct end silent_host(int index);
struct end unbound_far_port(void);
struct end ping_port(void);

socklen_t length_of(struct end end);
int port_of(struct end end);
bool same_address(const union address *a, const union address *b);
/* The address as snapshots give it. */
struct in6_addr mapped(struct end end);

/* A socket with nothing but a backstop on blocking calls. */
int new_socket(int domain);
int try_bind(int fd, struct end where);
int try_connect(struct end end, struct end peer);

/* These discard on close, so that a case leaves nothing to the next. */
struct end bound_end(int domain, struct end where);
struct end end_at(const char *host);
struct end near_end(void);
/* A near end of type SOCK_DGRAM. */
struct end dgram_end(void);
struct end far_end_at(const char *host, int port);
struct end far_end(void);
/* One of AF_RDG, whatever FAMILY says. */
struct end native_far_end(void);
/* One whose receive buffer fills at @bytes. */
struct end small_far_end(int bytes);
void close_end(struct end end);

int try_set(int fd, int level, int name, int value);
void set_option(struct end end, int level, int name, int value);
int get_option(struct end end, int level, int name);
void set_timeout(int fd, int name, int ms);
void set_linger(struct end end, bool on, int seconds);

int unresolved_bytes(struct end end);
void wait_resolved(struct end end);
/* Which of @events, and of those that need no asking, are set. */
int poll_now(struct end end, int events);
int poll_for(struct end end, int events);

void *make_datagram(int number, int len);
bool is_datagram(const void *data, int number, int len);

/* These return a length, or minus errno. */
long try_send(struct end from, struct end to, int number, int len, int flags);
long try_receive(struct end at, int flags);

void send_run(struct end from, struct end to, int first, int count, int len);
void expect_run(struct end at, struct end from, int first, int count, int len);
/* Return @count datagrams to their senders. */
void echo(struct end at, int count);

static inline void send_one(struct end from, struct end to, int number, int len)
{
	send_run(from, to, number, 1, len);
}

static inline void expect_one(struct end at, struct end from, int number,
			      int len)
{
	expect_run(at, from, number, 1, len);
}

/* Send and receive one datagram, which proves that none was ahead of it. */
void pass_one(struct end from, struct end to);

/* Send datagrams, numbered from 0, until EAGAIN. Both return how many. */
int fill(struct end from, struct end to, int len);
/* The same, until only @to's reading can make room. */
int stall(struct end from, struct end to, int len);

#endif /* COMMON_ENDS_H */
