// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <string.h>

#include "transfer_calls.h"

void transfer_send(int fd, const union endpoint *to, const struct rdg_transfer_request *request,
		   const void *data, size_t length)
{
	struct iovec payload = { (void *)data, length };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(*request))];
	} control = { .header = { CMSG_LEN(sizeof(*request)), SOL_RDG, RDG_CMSG_TRANSFER } };
	struct msghdr message = {
		.msg_name = (void *)to,
		.msg_namelen = endpoint_length(to),
		.msg_iov = &payload,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), request, sizeof(*request));
	if (sendmsg(fd, &message, MSG_DONTWAIT) != (ssize_t)length)
		err(1, "sending a transfer to %s", endpoint_text(to));
}

int transfer_take(int fd, union transfer_entry *entry)
{
	union {
		char bytes[CMSG_SPACE(sizeof(*entry))];
		struct cmsghdr header;
	} control = {};
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };

	if (recvmsg(fd, &message, MSG_ERRQUEUE) < 0) {
		if (errno != EAGAIN)
			err(1, "reading the error queue");
		return 0;
	}
	if (control.header.cmsg_level != SOL_RDG)
		errx(1, "the error queue holds something else");
	memcpy(entry, CMSG_DATA(&control.header), sizeof(*entry));
	return control.header.cmsg_type;
}
