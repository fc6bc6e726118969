/* SPDX-License-Identifier: GPL-2.0 */
/* Sockets for programs that the host drives. Any error ends the program. */
#ifndef ENDPOINT_H
#define ENDPOINT_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>

#include <linux/rdg.h>

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

union endpoint endpoint_parse(const char *address, const char *port);
socklen_t endpoint_length(const union endpoint *end);
bool endpoint_equal(const union endpoint *a, const union endpoint *b);
/* The text lasts until the next call. */
const char *endpoint_text(const union endpoint *end);

int endpoint_socket(void);
int endpoint_bind(const union endpoint *end);
void endpoint_option(int fd, int level, int name, int value);

/* Call @visit for each record of a snapshot that has the given type, or any if 0. */
void endpoint_info(int fd, unsigned int what, enum rdg_info_type type,
		   void (*visit)(const void *record, void *context),
		   void *context);

#endif
