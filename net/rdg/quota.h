/* SPDX-License-Identifier: GPL-2.0 */
/* Limits for each user. A NULL user is privileged and has none. */
#ifndef _RDG_QUOTA_H
#define _RDG_QUOTA_H

#include <linux/atomic.h>
#include <linux/sizes.h>
#include <linux/types.h>

struct rdg_user;
struct sock;

/* Accounts charge in steps, so that most datagrams touch nothing shared. */
#define RDG_ACCOUNT_STEP SZ_16K

/**
 * struct rdg_account - the memory of one queue; guarded by that queue's lock
 * @user: whose quota it counts against; a reference
 * @total: that user's bytes in this direction
 * @sk: for a receive queue, the socket whose cgroup pays
 * @used: the cost of what the queue holds
 * @charged: what has been charged for it
 * @slack: how much more than @used may stay charged
 */
struct rdg_account {
	struct rdg_user *user;
	atomic64_t *total;
	struct sock *sk;
	u64 used;
	u64 charged;
	u32 slack;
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
