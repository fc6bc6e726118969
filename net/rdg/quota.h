/* SPDX-License-Identifier: GPL-2.0 */
/* Limits for each user. A NULL user is privileged and has none. */
#ifndef _RDG_QUOTA_H
#define _RDG_QUOTA_H

#include <linux/sizes.h>
#include <linux/types.h>

struct rdg_user;
struct sock;

/* Accounts charge in steps, so that most datagrams touch nothing shared. */
#define RDG_ACCOUNT_STEP SZ_16K

/**
 * struct rdg_account - the memory of one queue; guarded by that queue's lock
 * @user: whose quota it counts against; a reference
 * @sk: the socket whose cgroup pays, where the allocations cannot say so
 * @used: the cost of what the queue holds
 * @charged: what has been charged for it
 */
struct rdg_account {
	struct rdg_user *user;
	struct sock *sk;
	u64 used;
	u64 charged;
};

struct rdg_user *rdg_user_add_socket(void);
void rdg_user_remove_socket(struct rdg_user *user);
bool rdg_user_may_connect(struct rdg_user *user);
bool rdg_user_add_connection(struct rdg_user *user);
void rdg_user_remove_connection(struct rdg_user *user);

void rdg_account_open(struct rdg_account *account, struct rdg_user *user, struct sock *sk);
void rdg_account_orphan(struct rdg_account *account);
void rdg_account_close(struct rdg_account *account);
int rdg_account_charge(struct rdg_account *account, u32 cost);
void rdg_account_uncharge(struct rdg_account *account, u32 cost);

#endif /* _RDG_QUOTA_H */
