/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_SOCKET_H
#define RDG_SOCKET_H

#include "util/address.h"

#include <linux/rdg.h>

/* Whether the module is loaded. The others exit, with advice, if they fail. */
bool module_loaded(void);
int socket_open(void);
/* These fill in the port if it was 0. */
int socket_bind(union endpoint *local);
void socket_bind_to(int fd, union endpoint *local);
/* The local address that routes to @peer, with port 0. */
union endpoint socket_source_for(const union endpoint *peer);
/* Bound to @from, or if that is NULL to the address that routes to @peer. */
int socket_connect(const union endpoint *peer, const char *from, int lane);
void socket_set(int fd, int option, int value);
void socket_cancel_all(int fd);
__noreturn void socket_send_failed(const union endpoint *peer);

/* Take an entry from the error queue; false if there is none. */
bool socket_report(int fd, struct rdg_report *report);
const char *report_text(const struct rdg_report *report);

#endif /* RDG_SOCKET_H */
