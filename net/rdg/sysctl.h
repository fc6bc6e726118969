/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_SYSCTL_H
#define _RDG_SYSCTL_H

#include <linux/compiler.h>
#include <linux/jiffies.h>

enum {
#define RDG_SYSCTL(name, ...) rdg_sysctl_##name,
#include "sysctl_list.h"
#undef RDG_SYSCTL
	RDG_NR_SYSCTLS
};

extern int rdg_sysctls[RDG_NR_SYSCTLS];

#define rdg_sysctl(name)		READ_ONCE(rdg_sysctls[rdg_sysctl_##name])
#define rdg_sysctl_jiffies(name)	msecs_to_jiffies(rdg_sysctl(name))

int rdg_sysctl_init(void);
void rdg_sysctl_exit(void);

#endif /* _RDG_SYSCTL_H */
