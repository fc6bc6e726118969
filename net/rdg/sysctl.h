/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_SYSCTL_H
#define _RDG_SYSCTL_H

#include <linux/bitops.h>
#include <linux/jiffies.h>

#define RDG_SEND_DEPTH_MAX	64
#define RDG_ACK_TIMEOUT_MAX	24

enum {
#define RDG_SYSCTL(name, ...) rdg_sysctl_##name,
#include "sysctl_list.h"
#undef RDG_SYSCTL
	RDG_NR_SYSCTLS
};

extern int rdg_sysctls[RDG_NR_SYSCTLS];
extern unsigned long rdg_sysctls_set[];

#define rdg_sysctl(name)		READ_ONCE(rdg_sysctls[rdg_sysctl_##name])
#define rdg_sysctl_jiffies(name)	msecs_to_jiffies(rdg_sysctl(name))
/* Whether an administrator has chosen its value, even if that is the default. */
#define rdg_sysctl_was_set(name)	test_bit(rdg_sysctl_##name, rdg_sysctls_set)

int rdg_sysctl_init(void);
void rdg_sysctl_exit(void);

#endif /* _RDG_SYSCTL_H */
