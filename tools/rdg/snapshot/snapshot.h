/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_SNAPSHOT_H
#define RDG_SNAPSHOT_H

#include "util/address.h"

#include <linux/rdg.h>

#define SNAPSHOT_FORMAT		"rdg-snapshot"
#define SNAPSHOT_VERSION	1
#define SNAPSHOT_TIME		"%Y-%m-%dT%H:%M:%SZ"

/* A host with more routes than this leaves its networks out. */
#define MAX_NETWORKS		1024

/* A counter or a setting. */
struct value {
	char name[64];
	char meaning[96];
	__u64 value;
};

struct values {
	struct value *at;
	size_t count;
};

struct connection {
	struct rdg_info_connection info;
	DECLARE_VECTOR(history, struct rdg_info_drop);
	DECLARE_VECTOR(stalls, struct rdg_info_stall);
	/* An older module or file knows neither of these. */
	bool knows_paths;
	DECLARE_VECTOR(paths, struct rdg_info_path);
	DECLARE_VECTOR(moves, struct rdg_info_move);
};

struct host {
	__u64 lacking;		/* see field_known() */
	char name[72];
	char kernel[72];
	char time[32];
	char rails[72];		/* net.rdg.rails; the settings are only numbers */
	char boot_id[40];
	__u64 boot_ms;		/* since the boot; nobody can set this clock */
	__u64 netns;
};

struct host_address {
	__u8 ip[IP_SIZE];
};

/* snapshot.rst explains the members of the next five. Those after a gap are not saved. */
struct interface {
	__u64 lacking;		/* see field_known() */
	char name[16];
	char kind[16];
	char state[16];
	__u32 mtu;
	char lower[16];
	char master[16];
	char carrier[16];
	DECLARE_VECTOR(addresses, struct host_address);

	__u32 index;
};

struct route {
	__u64 lacking;
	__u8 local[IP_SIZE];
	__u8 peer[IP_SIZE];
	__u32 error;
	char interface[16];
	__u32 mtu;
	__u8 next_hop[IP_SIZE];
	char neighbour[16];
	char hardware_address[96];

	__u32 scope_id;
};

struct network {
	__u64 lacking;
	__u8 address[IP_SIZE];
	__u8 length;
};

struct holder {
	__u64 lacking;
	__u64 inode;
	__u32 pid;
	char command[16];
	char state[4];

	__u32 binder;
};

/* A port of an RDMA device. */
struct port {
	__u64 lacking;		/* see field_known() */
	char device[64];
	__u32 port;
	char state[16];
	char physical_state[32];
	char link_layer[16];
	char interface[16];
	__u32 mtu;
	char management_qp[8];
	struct values counters;
	struct values device_counters;	/* of all its device's ports together */

	__u32 device_id;		/* its index plus 1 */
};

/* One host at one moment, whether it came from the kernel or from a file. */
struct snapshot {
	const char *file;	/* escaped; NULL for the live host */
	bool loaded;		/* whether the next four mean anything */
	struct rdg_info_module module;
	struct values counters;
	DECLARE_VECTOR(connections, struct connection);
	DECLARE_VECTOR(sockets, struct rdg_info_socket);

	struct host host;
	DECLARE_VECTOR(addresses, struct host_address);
	struct values settings;
	DECLARE_VECTOR(ports, struct port);
	/* An older file has none of the rest. */
	DECLARE_VECTOR(holders, struct holder);
	bool knows_interfaces;	/* and routes */
	DECLARE_VECTOR(interfaces, struct interface);
	DECLARE_VECTOR(routes, struct route);
	bool knows_networks;
	DECLARE_VECTOR(networks, struct network);
};

struct snapshots {
	struct snapshot *at;
	size_t count;
};

/* These fill a zeroed snapshot, or exit. @what holds RDG_INFO_* bits. */
void snapshot_query(struct snapshot *snapshot, int fd, unsigned int what);
/* One for each network namespace, and the caller's first. */
struct snapshots snapshot_query_all(int fd, unsigned int what);
void snapshot_take(struct snapshot *snapshot);
void snapshot_read(struct snapshot *snapshot, const char *path);

void snapshot_sort(struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);
void connection_free(struct connection *connection);

/* These need a sorted snapshot, and return NULL if there is no such thing. */
const struct connection *snapshot_connection(const struct snapshot *snapshot,
					     const __u8 *local,
					     const __u8 *peer, int lane);
const struct rdg_info_socket *snapshot_socket(const struct snapshot *snapshot,
					      const __u8 *local,
					      unsigned int port);
const struct port *snapshot_port(const struct snapshot *snapshot,
				 const char *device, unsigned int number);
const struct holder *snapshot_holder(const struct snapshot *snapshot,
				     const struct rdg_info_socket *socket);
bool snapshot_has_address(const struct snapshot *snapshot, const __u8 *ip);

bool same_host(const struct snapshot *a, const struct snapshot *b);
bool same_instance(const struct snapshot *a, const struct snapshot *b);
/* From one snapshot of a host to another; negative if @to is the earlier. */
__s64 elapsed_ms(const struct snapshot *from, const struct snapshot *to);
/* Whether that comes from a clock that nobody can set. */
bool order_is_certain(const struct snapshot *a, const struct snapshot *b);

void values_add(struct values *values, const char *name, const char *meaning,
		__u64 value);
const struct value *values_find(const struct values *values, const char *name);

const char *connection_text(const struct rdg_info_connection *info);
const char *process_text(const struct snapshot *snapshot, const struct rdg_info_socket *socket);
/* Whether a signal or a debugger has stopped the process that holds @socket. */
bool process_is_stopped(const struct snapshot *snapshot, const struct rdg_info_socket *socket);

int compare_holders(const void *left, const void *right);

#endif /* RDG_SNAPSHOT_H */
