/* SPDX-License-Identifier: GPL-2.0 */
/* What each network namespace has of its own. */
#ifndef _RDG_NETNS_H
#define _RDG_NETNS_H

#include <linux/mutex.h>
#include <linux/percpu.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>
#include <uapi/linux/rdg.h>

enum {
#define RDG_COUNTER(name, ...) rdg_counter_##name,
#include "counter_list.h"
#undef RDG_COUNTER
	RDG_NR_COUNTERS
};

struct rdg_counters {
	u64 values[RDG_NR_COUNTERS];
};

/**
 * struct rdg_net - a namespace
 * @net: the kernel's; this holds no reference to it
 * @counters: see counter_list.h
 * @lock: guards @sockets
 * @sockets: all of them
 * @sysctls: the settings that it has of its own
 * @rails: net.rdg.rails and net.rdg.peer_rails, which are private to rails/
 * @rdma: its listeners, which are private to link/rdma/
 * @tcp_listener: private to link/tcp/
 * @probes_paid_at: when the debt for its probes runs out; private to conn/probe.c
 * @tcp: net.rdg.tcp
 */
struct rdg_net {
	struct net *net;
	struct rdg_counters __percpu *counters;
	struct mutex lock; /* a connection's lock nests inside it */
	struct list_head sockets;
	struct ctl_table_header *sysctls;
	struct rdg_rails_net *rails;
	struct rdg_rdma_net *rdma;
	struct rdg_tcp_listener *tcp_listener;
	atomic64_t probes_paid_at;
	bool tcp;
};

extern unsigned int rdg_net_id;

static inline struct rdg_net *rdg_net(const struct net *net)
{
	return net_generic(net, rdg_net_id);
}

#define rdg_count_at(rn, index, n)	this_cpu_add((rn)->counters->values[index], n)
#define rdg_count_add(rn, name, n)	rdg_count_at(rn, rdg_counter_##name, n)
#define rdg_count(rn, name)		rdg_count_add(rn, name, 1)

void rdg_counter_read(struct rdg_net *rn, unsigned int index, struct rdg_info_counter *info);

#endif /* _RDG_NETNS_H */
