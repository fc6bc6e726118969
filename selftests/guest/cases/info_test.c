// SPDX-License-Identifier: GPL-2.0
/* The info and reset ioctls. */
#include <stddef.h>
#include <sys/prctl.h>

#include "cases/cases.h"

#define POISON		0xa5
#define ROOM		(256 * KIB)

/* These are the interface, and this program is built for both word sizes. */
static const int record_sizes[] = {
	[RDG_INFO_TYPE_MODULE] = 64,
	[RDG_INFO_TYPE_COUNTER] = 144,
	[RDG_INFO_TYPE_CONNECTION] = 544,
	[RDG_INFO_TYPE_DROP] = 200,
	[RDG_INFO_TYPE_STALL] = 32,
	[RDG_INFO_TYPE_SOCKET] = 176,
	[RDG_INFO_TYPE_PATH] = 96,
	[RDG_INFO_TYPE_MOVE] = 136,
};

static bool over_tcp(void)
{
	return !strcmp(from_environment("DEVICE"), "tcp");
}

static int try_reset(struct end asker, struct end peer)
{
	struct rdg_reset_request request = { .size = sizeof(request) };
	struct in6_addr host = mapped(peer);

	memcpy(request.peer, &host, sizeof(host));
	return outcome(ioctl(asker.fd, RDG_IOC_RESET, &request));
}

/*
 * A snapshot with records of every type, taken into a poisoned buffer. It has a
 * move only over TCP, which is a fallback.
 */
static struct snapshot varied_snapshot(void)
{
	struct end near = small_near_end(), far = small_far_end(4 * KIB);
	void *buffer = memset(malloc(ROOM), POISON, ROOM);
	__u64 len = ROOM;

	pass_one(near, far);
	pass_one(near, near);
	MUST(try_reset(near, far));
	stall(near, far, 3000);
	send_one(near_end(), silent_host(0), 0, 10);
	MUST(try_info(near.fd, RDG_INFO_ALL, buffer, &len));
	return (struct snapshot){ buffer, len };
}

TEST(layout)
{
	struct snapshot snapshot = varied_snapshot();
	const struct rdg_info_header *record = NULL;
	const int compiled[] = {
		0,
		sizeof(struct rdg_info_module),
		sizeof(struct rdg_info_counter),
		sizeof(struct rdg_info_connection),
		sizeof(struct rdg_info_drop),
		sizeof(struct rdg_info_stall),
		sizeof(struct rdg_info_socket),
		sizeof(struct rdg_info_path),
		sizeof(struct rdg_info_move),
	};

	EXPECT_EQ(24, sizeof(struct rdg_info_request));
	EXPECT_EQ(24, sizeof(struct rdg_reset_request));
	EXPECT_EQ(32, sizeof(struct rdg_report));
	for (int type = 1; type < ARRAY_SIZE(record_sizes); type++) {
		EXPECT_EQ(record_sizes[type], compiled[type]);
		EXPECT_EQ(type != RDG_INFO_TYPE_MOVE || over_tcp(),
			  count_records(snapshot, type) > 0);
	}
	while ((record = next_record(snapshot, record))) {
		ASSERT_LT(record->type, ARRAY_SIZE(record_sizes));
		EXPECT_EQ(record_sizes[record->type], record->length);
	}
}

static bool filled_with(const void *data, size_t len, unsigned char value)
{
	const unsigned char *byte = data;

	return !len || (*byte == value && !memcmp(byte, byte + 1, len - 1));
}

static bool padded(const char *text, size_t size)
{
	size_t len = strnlen(text, size);

	return len < size && filled_with(text + len, size - len, 0);
}

static bool padding_is_zero(const struct rdg_info_header *header)
{
	const union {
		struct rdg_info_module module;
		struct rdg_info_counter counter;
		struct rdg_info_connection conn;
		struct rdg_info_drop drop;
		struct rdg_info_stall stall;
		struct rdg_info_socket sock;
		struct rdg_info_path path;
		struct rdg_info_move move;
	} *r = (const void *)header;

	switch (header->type) {
	case RDG_INFO_TYPE_MODULE:
		return padded(r->module.version, sizeof(r->module.version)) &&
		       !r->module.reserved;
	case RDG_INFO_TYPE_COUNTER:
		return padded(r->counter.name, sizeof(r->counter.name)) &&
		       padded(r->counter.meaning, sizeof(r->counter.meaning));
	case RDG_INFO_TYPE_CONNECTION:
		return padded(r->conn.device, sizeof(r->conn.device)) &&
		       !r->conn.reserved && !r->conn.last_cause.reserved &&
		       !r->conn.last_error.reserved;
	case RDG_INFO_TYPE_DROP:
		return padded(r->drop.device, sizeof(r->drop.device)) &&
		       !r->drop.cause.reserved && !r->drop.peer_cause.reserved;
	case RDG_INFO_TYPE_STALL:
		return !r->stall.reserved;
	case RDG_INFO_TYPE_PATH:
		return !r->path.name.reserved && !r->path.fault.reserved;
	case RDG_INFO_TYPE_MOVE:
		return !r->move.from.reserved && !r->move.to.reserved &&
		       !r->move.cause.reserved && !r->move.peer_cause.reserved;
	default:
		return padded(r->sock.command, sizeof(r->sock.command));
	}
}

/* Random values could look like anything. */
static bool is_random(const struct rdg_info_header *record, size_t offset)
{
	if (record->type == RDG_INFO_TYPE_MODULE)
		return offset == offsetof(struct rdg_info_module, instance);
	if (record->type != RDG_INFO_TYPE_CONNECTION)
		return false;
	return offset == offsetof(struct rdg_info_connection, peer_instance) ||
	       offset == offsetof(struct rdg_info_connection, flags);
}

/* The direct map and vmalloc space, or else text and modules. */
static bool is_kernel_address(__u64 word)
{
	return (word >= 0xffff800000000000 && word < 0xfffffc0000000000) ||
	       (word >= 0xffffffff80000000 && word < 0xffffffffff000000);
}

TEST(leaky_snapshot)
{
	const struct rdg_info_header *record = NULL;
	struct snapshot snapshot;

	/* The kernel's copy of a name may keep the tail of a longer one. */
	prctl(PR_SET_NAME, "a_longer_name");
	prctl(PR_SET_NAME, "short");
	snapshot = varied_snapshot();
	EXPECT_TRUE(filled_with(snapshot.data + snapshot.len,
				ROOM - snapshot.len, POISON));
	while ((record = next_record(snapshot, record))) {
		EXPECT_TRUE(padding_is_zero(record))
			TH_LOG("in type %u", record->type);
		for (size_t at = 0; at < record->length; at += 8) {
			const __u32 *half = (const void *)record + at;
			__u64 word = (__u64)half[1] << 32 | half[0];

			if (is_random(record, at))
				continue;
			EXPECT_FALSE(filled_with(half, 4, POISON) ||
				     filled_with(half + 1, 4, POISON) ||
				     is_kernel_address(word))
				TH_LOG("type %u has %#llx at %zu", record->type,
				       word, at);
		}
	}
}

TEST(module_record)
{
	struct snapshot snapshot = take_snapshot(0);
	const struct rdg_info_module *module = snapshot.data;

	ASSERT_EQ(sizeof(*module), snapshot.len);
	EXPECT_EQ(RDG_INFO_TYPE_MODULE, module->header.type);
	EXPECT_NE(0, module->instance);
	EXPECT_EQ(family(), module->family);
	EXPECT_EQ(read_number("/sys/module/rdg/parameters/port"),
		  module->service_port);
	EXPECT_EQ(read_number("/sys/module/rdg/parameters/tcp_port"),
		  module->tcp_port);
	EXPECT_EQ(over_tcp() ? RDG_MODULE_TCP : 0, module->flags);
	EXPECT_LE(module->protocol_min, module->protocol_max);
}

TEST(only_what_was_asked)
{
	static const int types[][2] = {
		{ RDG_INFO_COUNTERS, RDG_INFO_TYPE_COUNTER },
		{ RDG_INFO_CONNECTIONS, RDG_INFO_TYPE_CONNECTION },
		{ RDG_INFO_SOCKETS, RDG_INFO_TYPE_SOCKET },
	};

	pass_one(near_end(), far_end());
	become(USER);
	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		struct snapshot snapshot = take_snapshot(types[i][0]);

		for (int j = 0; j < ARRAY_SIZE(types); j++)
			EXPECT_EQ(i == j,
				  count_records(snapshot, types[j][1]) > 0);
	}
}

TEST(socket_record)
{
	struct end far = far_end(), near;
	struct in6_addr local, peer = mapped(far);
	struct rdg_info_socket sock;

	prctl(PR_SET_NAME, "owner");
	become(USER);
	near = end_in_lane(7);
	local = mapped(near);
	ASSERT_EQ(0, try_connect(near, far));
	send_one(near, unbound_far_port(), 0, 10);
	poll_for(near, 0);
	send_run(near, silent_host(0), 0, 3, 1000);
	send_run(far, near, 0, 2, 500);
	WAIT_UNTIL(socket_of(near).recv_datagrams == 2);

	sock = socket_of(near);
	EXPECT_EQ(0, memcmp(&local, sock.local, sizeof(local)));
	EXPECT_EQ(0, memcmp(&peer, sock.peer, sizeof(peer)));
	EXPECT_EQ(port_of(near), sock.port);
	EXPECT_EQ(port_of(far), sock.peer_port);
	EXPECT_EQ(RDG_SOCK_BOUND | RDG_SOCK_CONNECTED, sock.flags);
	EXPECT_EQ(7, sock.lane);
	EXPECT_EQ(USER, sock.uid);
	EXPECT_EQ(getpid(), sock.pid);
	EXPECT_STREQ("owner", sock.command);
	EXPECT_EQ(get_option(near, SOL_SOCKET, SO_SNDBUF), sock.sndbuf);
	EXPECT_EQ(get_option(near, SOL_SOCKET, SO_RCVBUF), sock.rcvbuf);
	EXPECT_EQ(3, sock.send_datagrams);
	EXPECT_EQ(3000, sock.send_bytes);
	EXPECT_EQ(1000, sock.recv_bytes);
	EXPECT_EQ(1, sock.reports);
	EXPECT_EQ(1, sock.failures);
}

TEST(owner_hidden_from_other_users)
{
	struct end near;

	become(USER);
	near = near_end();
	become(OTHER_USER);
	EXPECT_EQ(0, socket_of(near).pid);
	EXPECT_EQ(0, socket_of(near).command[0]);
	become(0);
	EXPECT_EQ(getpid(), socket_of(near).pid);
}

TEST(connection_record)
{
	int lane = 8;
	struct end near = end_in_lane(lane), far = small_far_end(4 * KIB);
	const struct rdg_info_connection *conn;
	const struct rdg_info_stall *waiting;
	struct snapshot snapshot;
	int count;

	set_option(near, SOL_SOCKET, SO_SNDBUF, SMALL_BUFFER);
	count = stall(near, far, 3000);
	snapshot = take_snapshot(RDG_INFO_CONNECTIONS);
	conn = find_connection(snapshot, near, far, lane);
	ASSERT_NE(NULL, conn);
	EXPECT_EQ(RDG_STATE_UP, conn->state);
	EXPECT_EQ(over_tcp() ? RDG_CONN_DIALLED | RDG_CONN_TCP | RDG_CONN_FALLBACK :
			       RDG_CONN_DIALLED, conn->flags);
	EXPECT_STREQ(from_environment("DEVICE"), conn->device);
	EXPECT_EQ(read_number(SYSCTL("ring_depth")), conn->ring_depth);
	EXPECT_GT(conn->recv_posted_min, 0);
	EXPECT_LE(conn->recv_posted_min, conn->recv_posted);
	EXPECT_NE(0, conn->peer_instance);
	EXPECT_EQ(1, conn->sent_datagrams);
	EXPECT_EQ(3000, conn->sent_bytes);
	EXPECT_EQ(count - 1, conn->queued_datagrams);
	EXPECT_EQ((count - 1) * 3000, conn->queued_bytes);
	EXPECT_EQ(RDG_NEVER, conn->peer_restart_ms);

	waiting = find_stall(snapshot, conn, port_of(far));
	ASSERT_NE(NULL, waiting);
	EXPECT_EQ(RDG_STALL_FULL, waiting->reason);
	EXPECT_EQ(conn->queued_bytes, waiting->queued_bytes);
}

TEST(path_records)
{
	struct end near = end_in_lane(16), far = far_end();
	struct in6_addr local = mapped(near), peer = mapped(far);
	const struct rdg_info_path *path;
	struct snapshot snapshot;

	pass_one(near, far);
	snapshot = take_snapshot(RDG_INFO_CONNECTIONS);
	path = (const void *)find_connection(snapshot, near, far, 16);
	ASSERT_NE(NULL, path);

	/* They come best first, and the last is the one in use. */
	for (int i = 0; i <= over_tcp(); i++) {
		path = (const void *)next_record(snapshot, path);
		ASSERT_NE(NULL, path);
		ASSERT_EQ(RDG_INFO_TYPE_PATH, path->header.type);
		EXPECT_EQ(0, memcmp(&local, path->name.local, sizeof(local)));
		EXPECT_EQ(0, memcmp(&peer, path->name.peer, sizeof(peer)));
		EXPECT_EQ(i ? RDG_TRANSPORT_TCP : RDG_TRANSPORT_RDMA,
			  path->name.transport);
		EXPECT_EQ(i == over_tcp() ? RDG_PATH_CURRENT : 0, path->flags);
	}
	EXPECT_EQ(RDG_PATH_GOOD, path->health);
}

TEST(buffer_too_small)
{
	unsigned char *buffer = memset(malloc(ROOM), POISON, ROOM);
	int fd = new_socket(family());
	__u64 needed = 0, len;

	ASSERT_EQ(-ENOSPC, try_info(fd, RDG_INFO_COUNTERS, NULL, &needed));
	len = needed - 1;
	EXPECT_EQ(-ENOSPC, try_info(fd, RDG_INFO_COUNTERS, buffer, &len));
	EXPECT_EQ(needed, len);
	EXPECT_TRUE(filled_with(buffer + needed - 1, ROOM - needed, POISON));
	EXPECT_EQ(0, try_info(fd, RDG_INFO_COUNTERS, buffer, &len));
	EXPECT_EQ(needed, len);

	/* The kernel does not allocate what a caller merely offers. */
	len = 1ULL << 62;
	EXPECT_EQ(0, try_info(fd, RDG_INFO_COUNTERS, buffer, &len));
	EXPECT_EQ(needed, len);
}

TEST(bad_requests)
{
	struct rdg_info_request info = { .size = sizeof(info) - 1 };
	struct rdg_reset_request reset = { .size = sizeof(reset) - 1 };
	int fd = new_socket(family());
	__u64 len = ROOM;

	EXPECT_EQ(-EINVAL, try_info(fd, RDG_INFO_ALL + 1, malloc(ROOM), &len));
	EXPECT_EQ(-EFAULT, try_info(fd, RDG_INFO_ALL, BAD_POINTER, &len));
	EXPECT_EQ(-EFAULT, outcome(ioctl(fd, RDG_IOC_INFO, BAD_POINTER)));
	EXPECT_EQ(-EINVAL, outcome(ioctl(fd, RDG_IOC_INFO, &info)));

	EXPECT_EQ(-EFAULT, outcome(ioctl(fd, RDG_IOC_RESET, BAD_POINTER)));
	EXPECT_EQ(-EINVAL, outcome(ioctl(fd, RDG_IOC_RESET, &reset)));
	reset.size = sizeof(reset);
	reset.flags = 1;
	EXPECT_EQ(-EINVAL, outcome(ioctl(fd, RDG_IOC_RESET, &reset)));
}

TEST(thousands_of_sockets)
{
	const struct rdg_info_header *record = NULL;
	struct snapshot snapshot;
	char seen[2000] = {};

	allow_files(sizeof(seen) + 100);
	for (int i = 0; i < sizeof(seen); i++)
		ASSERT_EQ(0, try_bind(socket(family(), SOCK_SEQPACKET, 0),
				      place("127.0.0.1", 2000 + i)));
	snapshot = take_snapshot(RDG_INFO_SOCKETS);
	while ((record = next_record(snapshot, record))) {
		const struct rdg_info_socket *sock = (const void *)record;

		if (record->type != RDG_INFO_TYPE_SOCKET || !sock->port)
			continue;
		ASSERT_LT(sock->port - 2000u, sizeof(seen));
		seen[sock->port - 2000]++;
	}
	EXPECT_TRUE(filled_with(seen, sizeof(seen), 1));
}

TEST(reset)
{
	struct end near = near_end(), far = far_end();
	struct rdg_info_connection before, after;

	pass_one(near, far);
	before = connection_of(near, far, 0);
	/* Not even on a socket that root made. */
	become(USER);
	EXPECT_EQ(-EPERM, try_reset(near, far));
	pass_one(near, far);
	EXPECT_EQ(before.link_id, connection_of(near, far, 0).link_id);

	become(0);
	EXPECT_EQ(-ENOENT, try_reset(near, silent_host(1)));
	EXPECT_GE(try_reset(near, far), 1);
	WAIT_UNTIL(connection_of(near, far, 0).drops == before.drops + 1);
	pass_one(near, far);
	after = connection_of(near, far, 0);
	EXPECT_NE(before.link_id, after.link_id);
	EXPECT_EQ(RDG_CAUSE_RESET, after.last_cause.cause);
}

TEST_HARNESS_MAIN
