// SPDX-License-Identifier: GPL-2.0
/* The module's part of a snapshot, from RDG_IOC_INFO. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "snapshot.h"

static char *fetch(int fd, unsigned int what, size_t *length)
{
	size_t room = 32768;

	for (;;) {
		char *buffer = must(malloc(room));
		struct rdg_info_request request = {
			.size = sizeof(request),
			.what = what,
			.buffer = (uintptr_t)buffer,
			.length = room,
		};

		if (!ioctl(fd, RDG_IOC_INFO, &request)) {
			*length = request.length;
			return buffer;
		}
		if (errno != ENOSPC)
			die("cannot query the module: %m");
		free(buffer);
		/* The tables may grow before the next call. */
		room = request.length + request.length / 4;
	}
}

/* The module may be older or newer than this program. */
static void copy_record(void *to, size_t size,
			const struct rdg_info_header *record)
{
	memcpy(to, record, MIN(size, record->length));
}

static void add_to_connection(struct connection *connection,
			      const struct rdg_info_header *record)
{
	if (record->type == RDG_INFO_TYPE_DROP)
		copy_record(append(&connection->history),
			    sizeof(struct rdg_info_drop), record);
	else
		copy_record(append(&connection->stalls),
			    sizeof(struct rdg_info_stall), record);
}

static void add_record(struct snapshot *snapshot,
		       const struct rdg_info_header *record)
{
	size_t connections = snapshot->connections.count;
	struct rdg_info_counter counter = {};

	switch (record->type) {
	case RDG_INFO_TYPE_MODULE:
		copy_record(&snapshot->module, sizeof(snapshot->module), record);
		snapshot->loaded = true;
		break;
	case RDG_INFO_TYPE_COUNTER:
		copy_record(&counter, sizeof(counter), record);
		values_add(&snapshot->counters, counter.name, counter.meaning,
			   counter.value);
		break;
	case RDG_INFO_TYPE_CONNECTION:
		copy_record(&append(&snapshot->connections)->info,
			    sizeof(struct rdg_info_connection), record);
		break;
	case RDG_INFO_TYPE_DROP:
	case RDG_INFO_TYPE_STALL:
		if (!connections)
			die("the module returned a record out of turn");
		add_to_connection(&snapshot->connections.at[connections - 1],
				  record);
		break;
	case RDG_INFO_TYPE_SOCKET:
		copy_record(append(&snapshot->sockets),
			    sizeof(struct rdg_info_socket), record);
		break;
	}
}

void snapshot_query(struct snapshot *snapshot, int fd, unsigned int what)
{
	size_t length, offset = 0;
	char *buffer = fetch(fd, what, &length);

	while (offset < length) {
		const struct rdg_info_header *record = (void *)(buffer + offset);

		if (length - offset < sizeof(*record) || !record->length ||
		    record->length % 8 || record->length > length - offset)
			die("the module returned a record of impossible length");
		add_record(snapshot, record);
		offset += record->length;
	}
	free(buffer);
	snapshot_sort(snapshot);
}
