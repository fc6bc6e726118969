// SPDX-License-Identifier: GPL-2.0
/* The module's part of a snapshot, from RDG_IOC_INFO. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "snapshot/fields.h"
#include "snapshot/snapshot.h"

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
		if (errno == EPERM && what & RDG_INFO_NAMESPACES)
			die("seeing other namespaces needs CAP_NET_ADMIN on the host");
		if (errno == EINVAL && what & RDG_INFO_NAMESPACES)
			die("the loaded module is too old to show other namespaces");
		if (errno != ENOSPC)
			die("cannot query the module: %m");
		free(buffer);
		/* The tables may grow before the next call. */
		room = request.length + request.length / 4;
	}
}

/*
 * Fill the zeroed structure at @to. A newer module's record has a tail that is
 * ignored, and an older one's lacks optional members.
 */
static void copy_record(void *to, const struct field *fields,
			const struct rdg_info_header *record)
{
	for (const struct field *field = fields; field->name; field++) {
		if (field->offset + field->size <= record->length)
			memcpy((char *)to + field->offset, field_at(field, record),
			       field->size);
		else if (field_optional(field))
			field_forget(fields, field, to);
		else
			die("the module returned a record without %s", field->name);
	}
}

static void add_counter(struct values *counters,
			const struct rdg_info_header *record)
{
	const struct rdg_info_counter *counter = (const void *)record;

	if (record->length < offsetof(struct rdg_info_counter, meaning) +
			     sizeof(counter->meaning))
		die("the module returned an incomplete counter");
	values_add(counters, counter->name, counter->meaning, counter->value);
}

static void add_to_connection(struct connection *connection,
			      const struct rdg_info_header *record)
{
	switch (record->type) {
	case RDG_INFO_TYPE_DROP:
		copy_record(append(&connection->history), drop_fields, record);
		break;
	case RDG_INFO_TYPE_STALL:
		copy_record(append(&connection->stalls), stall_fields, record);
		break;
	case RDG_INFO_TYPE_PATH:
		/* A module that knows of paths gives at least one. */
		connection->knows_paths = true;
		copy_record(append(&connection->paths), path_fields, record);
		break;
	case RDG_INFO_TYPE_MOVE:
		copy_record(append(&connection->moves), move_fields, record);
		break;
	}
}

static void add_record(struct snapshot *snapshot,
		       const struct rdg_info_header *record)
{
	size_t connections = snapshot->connections.count;

	switch (record->type) {
	case RDG_INFO_TYPE_MODULE:
		copy_record(&snapshot->module, module_fields, record);
		snapshot->loaded = true;
		break;
	case RDG_INFO_TYPE_COUNTER:
		add_counter(&snapshot->counters, record);
		break;
	case RDG_INFO_TYPE_CONNECTION:
		copy_record(&append(&snapshot->connections)->info,
			    connection_fields, record);
		break;
	case RDG_INFO_TYPE_DROP:
	case RDG_INFO_TYPE_STALL:
	case RDG_INFO_TYPE_PATH:
	case RDG_INFO_TYPE_MOVE:
		if (!connections)
			die("the module returned a record out of turn");
		add_to_connection(&snapshot->connections.at[connections - 1],
				  record);
		break;
	case RDG_INFO_TYPE_SOCKET:
		copy_record(append(&snapshot->sockets), socket_fields, record);
		break;
	}
}

static struct snapshots query(int fd, unsigned int what)
{
	struct snapshots all = {};
	size_t length, offset = 0;
	char *buffer = fetch(fd, what, &length);

	while (offset < length) {
		const struct rdg_info_header *record = (void *)(buffer + offset);

		if (length - offset < sizeof(*record) || !record->length ||
		    record->length % 8 || record->length > length - offset)
			die("the module returned a record of impossible length");
		if (record->type == RDG_INFO_TYPE_MODULE)
			(void)append(&all);
		if (!all.count)
			die("the module returned a record out of turn");
		add_record(&all.at[all.count - 1], record);
		offset += record->length;
	}
	free(buffer);
	if (!all.count)
		die("the module returned no record");
	for_each(snapshot, &all)
		snapshot_sort(snapshot);
	return all;
}

void snapshot_query(struct snapshot *snapshot, int fd, unsigned int what)
{
	struct snapshots all = query(fd, what);

	*snapshot = *all.at;
	free(all.at);
}

struct snapshots snapshot_query_all(int fd, unsigned int what)
{
	return query(fd, what | RDG_INFO_NAMESPACES);
}
