/* SPDX-License-Identifier: GPL-2.0 */
/* The limits on each user, and the host's limit on orphans. A NULL user has no limits. */
#ifndef _RDG_QUOTA_H
#define _RDG_QUOTA_H

#include <linux/types.h>

struct rdg_user;

/*
 * Each direction has a quota of its own. With a shared one, a user whose sends had
 * filled it could not receive, and so could never drain datagrams sent between its
 * own sockets.
 */
enum rdg_direction {
	RDG_SENDING,
	RDG_RECEIVING,
	RDG_NR_DIRECTIONS
};

/**
 * struct rdg_account - the memory of one queue; guarded by that queue's lock
 * @user: whose quota it counts against; a reference
 * @used: the bytes that the queue holds
 * @direction: an &enum rdg_direction
 * @orphaned: it sends, and its socket has closed
 */
struct rdg_account {
	struct rdg_user *user;
	u64 used;
	u8 direction;
	bool orphaned;
};

struct rdg_user *rdg_user_add_socket(void);
void rdg_user_remove_socket(struct rdg_user *user);
bool rdg_user_may_connect(struct rdg_user *user);
bool rdg_user_add_connection(struct rdg_user *user, bool force);
void rdg_user_remove_connection(struct rdg_user *user);

void rdg_account_open(struct rdg_account *account, struct rdg_user *user,
		      enum rdg_direction direction);
void rdg_account_close_socket(struct rdg_account *account, u32 remains);
void rdg_account_close(struct rdg_account *account);
int rdg_account_charge(struct rdg_account *account, u32 bytes);
void rdg_account_uncharge(struct rdg_account *account, u32 bytes);
bool rdg_orphans_exceed_limit(void);

#endif /* _RDG_QUOTA_H */
