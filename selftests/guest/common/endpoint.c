// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "endpoint.h"

union endpoint endpoint_parse(const char *address, const char *port)
{
	union endpoint end;

	memset(&end, 0, sizeof(end));
	if (inet_pton(AF_INET, address, &end.v4.sin_addr) == 1)
		end.any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, address, &end.v6.sin6_addr) == 1)
		end.any.sa_family = AF_INET6;
	else
		errx(2, "%s is not an address", address);
	/* The port is in the same place for both families. */
	end.v4.sin_port = htons(atoi(port));
	return end;
}

socklen_t endpoint_length(const union endpoint *end)
{
	return end->any.sa_family == AF_INET ? sizeof(end->v4) :
					       sizeof(end->v6);
}

bool endpoint_equal(const union endpoint *a, const union endpoint *b)
{
	if (a->any.sa_family != b->any.sa_family ||
	    a->v4.sin_port != b->v4.sin_port)
		return false;
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

const char *endpoint_text(const union endpoint *end)
{
	static char text[INET6_ADDRSTRLEN + sizeof(" 65535")];
	const void *address = &end->v6.sin6_addr;

	if (end->any.sa_family == AF_INET)
		address = &end->v4.sin_addr;
	if (!inet_ntop(end->any.sa_family, address, text, INET6_ADDRSTRLEN))
		errx(1, "an address has family %d", end->any.sa_family);
	sprintf(text + strlen(text), " %u", ntohs(end->v4.sin_port));
	return text;
}

int endpoint_socket(void)
{
	int fd = socket(AF_RDG, SOCK_SEQPACKET, 0);

	if (fd < 0)
		err(1, "socket");
	return fd;
}

int endpoint_bind(const union endpoint *end)
{
	int fd = endpoint_socket();

	if (bind(fd, &end->any, endpoint_length(end)))
		err(1, "bind to %s", endpoint_text(end));
	return fd;
}

void endpoint_option(int fd, int level, int name, int value)
{
	if (setsockopt(fd, level, name, &value, sizeof(value)))
		err(1, "option %d of level %d", name, level);
}

void endpoint_info(int fd, unsigned int what, enum rdg_info_type type,
		   void (*visit)(const void *record, void *context),
		   void *context)
{
	struct rdg_info_request request = { sizeof(request), what };
	const struct rdg_info_header *header;
	static char *buffer;
	static size_t room;
	size_t offset;

	for (;;) {
		request.buffer = (uintptr_t)buffer;
		request.length = room;
		if (!ioctl(fd, RDG_IOC_INFO, &request))
			break;
		if (errno != ENOSPC)
			err(1, "RDG_IOC_INFO");
		room = request.length;
		buffer = realloc(buffer, room);
		if (!buffer)
			err(1, "realloc");
	}
	for (offset = 0; offset < request.length; offset += header->length) {
		header = (const void *)(buffer + offset);
		if (!type || header->type == type)
			visit(header, context);
	}
}
