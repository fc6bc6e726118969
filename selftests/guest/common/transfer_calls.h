/* SPDX-License-Identifier: GPL-2.0 */
/* Transfers for programs that the host drives. Any error ends the program. */
#ifndef TRANSFER_CALLS_H
#define TRANSFER_CALLS_H

#include "endpoint.h"

union transfer_entry {
	struct rdg_completion completion;
	struct rdg_report report;
};

/* Sends @length bytes of @data as a datagram that carries @request. */
void transfer_send(int fd, const union endpoint *to, const struct rdg_transfer_request *request,
		   const void *data, size_t length);
/* Takes an entry from the error queue. Returns its RDG_CMSG_* type, or 0 if there is none. */
int transfer_take(int fd, union transfer_entry *entry);

#endif
