// SPDX-License-Identifier: GPL-2.0
/*
 * These settings guard the host's memory, so only the initial namespace has them.
 * pernet.c has those of each namespace.
 */
#include <linux/mm.h>
#include <linux/sysctl.h>

#include "lanes.h"
#include "proto/wire.h"
#include "sysctl.h"

int rdg_sysctls[RDG_NR_SYSCTLS] __read_mostly;
DECLARE_BITMAP(rdg_sysctls_set, RDG_NR_SYSCTLS);

static struct {
	const char *name;
	int initial;
	int min;
	int max;
} rdg_settings[RDG_NR_SYSCTLS] = {
#define RDG_SYSCTL(name, ...) { #name, __VA_ARGS__ },
#include "sysctl_list.h"
#undef RDG_SYSCTL
};

/* The numbers, then lane_tos, then an empty entry. */
static struct ctl_table rdg_table[RDG_NR_SYSCTLS + 2];
static struct ctl_table_header *rdg_header;

static int rdg_sysctl_number(rdg_ctl_table *table, int write, void *buffer, size_t *len,
			     loff_t *pos)
{
	int err = proc_dointvec_minmax(table, write, buffer, len, pos);

	if (write && !err)
		set_bit(table - rdg_table, rdg_sysctls_set);
	return err;
}

int rdg_sysctl_init(void)
{
	u64 kbytes = (u64)totalram_pages() << (PAGE_SHIFT - 10);
	unsigned int i;

	for (i = 0; i < RDG_NR_SYSCTLS; i++) {
		rdg_sysctls[i] = rdg_settings[i].initial;
		rdg_table[i] = (struct ctl_table){
			.procname = rdg_settings[i].name,
			.data = &rdg_sysctls[i],
			.maxlen = sizeof(int),
			.mode = 0644,
			.proc_handler = rdg_sysctl_number,
			.extra1 = &rdg_settings[i].min,
			.extra2 = &rdg_settings[i].max,
		};
	}
	rdg_table[RDG_NR_SYSCTLS] = (struct ctl_table){
		.procname = "lane_tos", .mode = 0644, .proc_handler = rdg_lanes_sysctl
	};
	rdg_sysctls[rdg_sysctl_max_orphan_kbytes] = min_t(u64, kbytes / 8, INT_MAX);
	rdg_sysctls[rdg_sysctl_max_ring_kbytes] = min_t(u64, kbytes / 16, INT_MAX);
	rdg_sysctls[rdg_sysctl_max_user_kbytes] = min_t(u64, kbytes / 16, INT_MAX);

	rdg_header = register_net_sysctl_sz(&init_net, "net/rdg", rdg_table, RDG_NR_SYSCTLS + 1);
	return rdg_header ? 0 : -ENOMEM;
}

void rdg_sysctl_exit(void)
{
	unregister_net_sysctl_table(rdg_header);
}
