/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_SNAPSHOT_H
#define RDG_SNAPSHOT_H

#include "util/address.h"

#include <linux/rdg.h>

#define SNAPSHOT_FORMAT		"rdg-snapshot"
#define SNAPSHOT_VERSION	1
#define SNAPSHOT_TIME		"%Y-%m-%dT%H:%M:%SZ"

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
};

struct host_address {
	__u8 ip[IP_SIZE];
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
	struct values counters;
	struct values device_counters;	/* of all its device's ports together */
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
};

/* These fill a zeroed snapshot, or exit. @what holds RDG_INFO_* bits. */
void snapshot_query(struct snapshot *snapshot, int fd, unsigned int what);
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
bool snapshot_has_address(const struct snapshot *snapshot, const __u8 *ip);

bool same_host(const struct snapshot *a, const struct snapshot *b);
bool same_instance(const struct snapshot *a, const struct snapshot *b);
/* From one snapshot of a host to another; negative if @to is the earlier. */
__s64 elapsed_ms(const struct snapshot *from, const struct snapshot *to);

void values_add(struct values *values, const char *name, const char *meaning,
		__u64 value);
const struct value *values_find(const struct values *values, const char *name);

const char *connection_text(const struct rdg_info_connection *info);
const char *process_text(const struct rdg_info_socket *socket);

#endif /* RDG_SNAPSHOT_H */
