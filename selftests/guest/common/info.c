// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "info.h"

int try_info(int fd, int what, void *buffer, __u64 *len)
{
	struct rdg_info_request request = {
		.size = sizeof(request),
		.what = what,
		.buffer = (uintptr_t)buffer,
		.length = *len,
	};
	int result = outcome(ioctl(fd, RDG_IOC_INFO, &request));

	*len = request.length;
	return result;
}

struct snapshot take_snapshot(int what)
{
	int fd = MUST(socket(family(), SOCK_SEQPACKET, 0));
	__u64 len = 16 * KIB;
	void *data = NULL;
	int result;

	do {
		data = realloc(data, len);
		result = try_info(fd, what, data, &len);
	} while (result == -ENOSPC);
	MUST(result);
	close(fd);
	return (struct snapshot){ data, len };
}

const struct rdg_info_header *next_record(struct snapshot snapshot,
					  const void *record)
{
	const struct rdg_info_header *header = record;
	const void *next = header ? record + header->length : snapshot.data;
	size_t left = snapshot.data + snapshot.len - next;

	if (!left)
		return NULL;
	header = next;
	if (left < sizeof(*header) || header->length < sizeof(*header) ||
	    header->length > left || header->length % 8)
		give_up("a record has a bad length");
	return header;
}

static const void *next_of(struct snapshot snapshot, const void *record,
			   int type)
{
	const struct rdg_info_header *header = record;

	do
		header = next_record(snapshot, header);
	while (header && header->type != type);
	return header;
}

int count_records(struct snapshot snapshot, int type)
{
	const void *record = NULL;
	int count = 0;

	while ((record = next_of(snapshot, record, type)))
		count++;
	return count;
}

const struct rdg_info_connection *
find_connection(struct snapshot snapshot, struct end near, struct end far,
		int lane)
{
	struct in6_addr local = mapped(near), peer = mapped(far);
	const struct rdg_info_connection *conn = NULL;

	while ((conn = next_of(snapshot, conn, RDG_INFO_TYPE_CONNECTION)))
		if (!memcmp(conn->local, &local, sizeof(local)) &&
		    !memcmp(conn->peer, &peer, sizeof(peer)) &&
		    conn->lane == lane)
			break;
	return conn;
}

const struct rdg_info_stall *
find_stall(struct snapshot snapshot, const struct rdg_info_connection *conn,
	   int port)
{
	const void *end = next_of(snapshot, conn, RDG_INFO_TYPE_CONNECTION);
	const struct rdg_info_stall *stall = (const void *)conn;

	while ((stall = next_of(snapshot, stall, RDG_INFO_TYPE_STALL)))
		if (stall->port == port)
			break;
	return end && (const void *)stall > end ? NULL : stall;
}

struct rdg_info_connection connection_of(struct end near, struct end far,
					 int lane)
{
	struct snapshot snapshot = take_snapshot(RDG_INFO_CONNECTIONS);
	const struct rdg_info_connection *found;
	struct rdg_info_connection conn;

	found = find_connection(snapshot, near, far, lane);
	if (!found)
		give_up("the snapshot lacks a connection in lane %d", lane);
	conn = *found;
	free(snapshot.data);
	return conn;
}

struct rdg_info_socket socket_of(struct end end)
{
	struct snapshot snapshot = take_snapshot(RDG_INFO_SOCKETS);
	const struct rdg_info_socket *found = NULL;
	struct rdg_info_socket sock;
	struct stat status;

	MUST(fstat(end.fd, &status));
	do
		found = next_of(snapshot, found, RDG_INFO_TYPE_SOCKET);
	while (found && found->inode != status.st_ino);
	if (!found)
		give_up("the snapshot lacks the socket at port %d",
			port_of(end));
	sock = *found;
	free(snapshot.data);
	return sock;
}

long counter(const char *name)
{
	struct snapshot snapshot = take_snapshot(RDG_INFO_COUNTERS);
	const struct rdg_info_counter *found = NULL;
	long value;

	do
		found = next_of(snapshot, found, RDG_INFO_TYPE_COUNTER);
	while (found && strcmp(found->name, name));
	if (!found)
		give_up("the snapshot lacks %s", name);
	value = found->value;
	free(snapshot.data);
	return value;
}

int reset_links(struct end peer)
{
	struct rdg_reset_request request = { .size = sizeof(request) };
	int fd = MUST(socket(family(), SOCK_SEQPACKET, 0)), count;
	struct in6_addr host = mapped(peer);

	memcpy(request.peer, &host, sizeof(host));
	count = MUST(ioctl(fd, RDG_IOC_RESET, &request));
	close(fd);
	return count;
}

int try_report(struct end at, struct report *report)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(report->body))];
	} control;
	struct msghdr msg = {
		.msg_name = &report->about.addr,
		.msg_namelen = sizeof(report->about.addr),
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	long got;

	memset(report, 0, sizeof(*report));
	got = outcome(recvmsg(at.fd, &msg, MSG_ERRQUEUE));
	if (got < 0)
		return got;
	/* The socket layer tells 32-bit callers that they are. */
	if (got || (msg.msg_flags & 0xffff) != MSG_ERRQUEUE ||
	    msg.msg_controllen < sizeof(control.header) ||
	    control.header.cmsg_level != SOL_RDG ||
	    control.header.cmsg_type != RDG_CMSG_REPORT ||
	    control.header.cmsg_len != CMSG_LEN(sizeof(report->body)))
		give_up("a report is malformed; its flags are %#x",
			msg.msg_flags);
	memcpy(&report->body, CMSG_DATA(&control.header), sizeof(report->body));
	return 0;
}

struct report next_report(struct end at)
{
	struct report report;

	if (!(poll_for(at, 0) & POLLERR))
		give_up("POLLERR is not set");
	MUST(try_report(at, &report));
	return report;
}

static void compare_report(struct report got, struct end about,
			   struct rdg_report expected)
{
	const struct rdg_report *r = &got.body, *e = &expected;

	if (memcmp(r, e, sizeof(*r)))
		give_up("report {%d %d %d %llu-%llu #%llu}, not {%d %d %d %llu-%llu #%llu}",
			r->kind, r->flags, r->error, r->first, r->last,
			r->count, e->kind, e->flags, e->error, e->first,
			e->last, e->count);
	if (!same_address(&got.about.addr, &about.addr))
		give_up("a report of kind %d names the wrong place (port %d)",
			r->kind, port_of(got.about));
}

void expect_report(struct end at, struct end about, struct rdg_report expected)
{
	compare_report(next_report(at), about, expected);
}

void expect_reports(struct end at, struct end about, struct rdg_report expected)
{
	while (expected.first <= expected.last) {
		struct report got = next_report(at);
		struct rdg_report part = expected;

		if (got.body.last >= part.first && got.body.last < part.last)
			part.last = got.body.last;
		part.count = part.last - part.first + 1;
		compare_report(got, about, part);
		expected.first = part.last + 1;
	}
}
