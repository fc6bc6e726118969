/* SPDX-License-Identifier: GPL-2.0 */
/* Charging receive queues to their sockets' memory cgroups, short of the limit. */
#ifndef _RDG_CGROUP_H
#define _RDG_CGROUP_H

#include <linux/types.h>

struct rdg_cgroup;
struct sock;

/**
 * struct rdg_cgroup_account - one queue's charge; guarded by that queue's lock
 * @sk: the socket, or NULL if no cgroup is charged
 * @cgroup: rdg's record of the socket's cgroup; a reference
 * @pages: what is charged
 * @reserved: how much of that came from a cgroup's reserve
 */
struct rdg_cgroup_account {
	struct sock *sk;
	struct rdg_cgroup *cgroup;
	unsigned long pages;
	unsigned long reserved;
};

/* What a queue wants to add. Near the limit, each kind is refused before the next. */
enum rdg_charge {
	RDG_CHARGE_BACKLOG,	/* a datagram behind others */
	RDG_CHARGE_FLOW,
	RDG_CHARGE_FIRST,	/* its only datagram */
};

#ifdef CONFIG_MEMCG
int rdg_cgroup_account_open(struct rdg_cgroup_account *account, struct sock *sk);
void rdg_cgroup_account_close(struct rdg_cgroup_account *account);
bool rdg_cgroup_account_raise(struct rdg_cgroup_account *account, u64 to, enum rdg_charge kind);
void rdg_cgroup_account_lower(struct rdg_cgroup_account *account, u64 to);
#else
static inline int rdg_cgroup_account_open(struct rdg_cgroup_account *account, struct sock *sk)
{
	return 0;
}

static inline void rdg_cgroup_account_close(struct rdg_cgroup_account *account)
{
}

static inline bool rdg_cgroup_account_raise(struct rdg_cgroup_account *account, u64 to,
					    enum rdg_charge kind)
{
	return true;
}

static inline void rdg_cgroup_account_lower(struct rdg_cgroup_account *account, u64 to)
{
}
#endif

#endif /* _RDG_CGROUP_H */
