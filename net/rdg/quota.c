// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/percpu_counter.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "quota.h"
#include "sysctl.h"

/* What a CPU may charge before it touches memory that others use. */
#define RDG_QUOTA_BATCH SZ_128K

/* Lives while it has references: one for each socket, connection and account. */
struct rdg_user {
	struct hlist_node node;
	kuid_t uid;
	unsigned int references;
	unsigned int sockets;
	unsigned int connections;
	struct percpu_counter bytes[RDG_NR_DIRECTIONS];
};

static DEFINE_HASHTABLE(rdg_users, 6);
/* Guards rdg_users and all of a user but its bytes. Nests inside everything. */
static DEFINE_SPINLOCK(rdg_users_lock);

static atomic64_t rdg_orphan_bytes;

static void rdg_user_free(struct rdg_user *user)
{
	if (!user)
		return;
	percpu_counter_destroy(&user->bytes[RDG_SENDING]);
	percpu_counter_destroy(&user->bytes[RDG_RECEIVING]);
	kfree(user);
}

static struct rdg_user *rdg_user_alloc(void)
{
	struct rdg_user *user = kzalloc(sizeof(*user), GFP_KERNEL);

	if (user && (percpu_counter_init(&user->bytes[RDG_SENDING], 0, GFP_KERNEL) ||
		     percpu_counter_init(&user->bytes[RDG_RECEIVING], 0, GFP_KERNEL))) {
		rdg_user_free(user);
		return NULL;
	}
	return user;
}

static void rdg_user_put(struct rdg_user *user)
{
	lockdep_assert_held(&rdg_users_lock);
	if (--user->references)
		return;
	hash_del(&user->node);
	rdg_user_free(user);
}

/* Takes one more of what @count counts, with a reference, if that is allowed. */
static bool rdg_user_take(struct rdg_user *user, unsigned int *count, int limit)
{
	lockdep_assert_held(&rdg_users_lock);
	if (*count >= limit)
		return false;
	WRITE_ONCE(*count, *count + 1);
	user->references++;
	return true;
}

static void rdg_user_give(struct rdg_user *user, unsigned int *count)
{
	spin_lock_bh(&rdg_users_lock);
	WRITE_ONCE(*count, *count - 1);
	rdg_user_put(user);
	spin_unlock_bh(&rdg_users_lock);
}

/**
 * rdg_user_add_socket() - count a new socket against the calling user's limit
 *
 * Context: Process context. May sleep.
 * Return: the user, for rdg_user_remove_socket(); NULL if the caller has
 * %CAP_NET_ADMIN, and so no limits; or an error pointer: -EDQUOT or -ENOMEM.
 */
struct rdg_user *rdg_user_add_socket(void)
{
	struct rdg_user *user, *fresh;
	kuid_t uid = current_uid();
	bool allowed;

	if (ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN))
		return NULL;
	fresh = rdg_user_alloc();
	if (!fresh)
		return ERR_PTR(-ENOMEM);

	spin_lock_bh(&rdg_users_lock);
	hash_for_each_possible(rdg_users, user, node, __kuid_val(uid))
		if (uid_eq(user->uid, uid))
			break;
	if (!user) {
		swap(user, fresh);
		user->uid = uid;
		hash_add(rdg_users, &user->node, __kuid_val(uid));
	}
	user->references++;
	allowed = rdg_user_take(user, &user->sockets, rdg_sysctl(max_user_sockets));
	rdg_user_put(user);
	spin_unlock_bh(&rdg_users_lock);

	rdg_user_free(fresh);
	return allowed ? user : ERR_PTR(-EDQUOT);
}

/**
 * rdg_user_remove_socket() - undo rdg_user_add_socket()
 * @user: the user, or NULL for one without limits
 *
 * Context: Process or softirq context.
 */
void rdg_user_remove_socket(struct rdg_user *user)
{
	if (user)
		rdg_user_give(user, &user->sockets);
}

/**
 * rdg_user_may_connect() - guess whether a user may have another connection
 * @user: the user, or NULL for one without limits
 *
 * This saves making a connection that rdg_user_add_connection() would refuse.
 *
 * Context: Any context.
 * Return: whether the user is below the limit at the moment.
 */
bool rdg_user_may_connect(struct rdg_user *user)
{
	return !user || READ_ONCE(user->connections) < rdg_sysctl(max_user_connections);
}

/**
 * rdg_user_add_connection() - count an active connection against a user's limit
 * @user: the user, or NULL for one without limits
 * @force: count it even beyond the limit, because it is active already
 *
 * Context: Process or softirq context.
 * Return: whether it was counted. If so, it holds a reference to @user.
 */
bool rdg_user_add_connection(struct rdg_user *user, bool force)
{
	bool allowed;

	if (!user)
		return true;
	spin_lock_bh(&rdg_users_lock);
	allowed = rdg_user_take(user, &user->connections,
				force ? INT_MAX : rdg_sysctl(max_user_connections));
	spin_unlock_bh(&rdg_users_lock);
	return allowed;
}

/**
 * rdg_user_remove_connection() - undo rdg_user_add_connection()
 * @user: the user, or NULL for one without limits
 *
 * Context: Process or softirq context.
 */
void rdg_user_remove_connection(struct rdg_user *user)
{
	if (user)
		rdg_user_give(user, &user->connections);
}

/**
 * rdg_account_open() - begin accounting for a queue's memory
 * @account: the account
 * @user: the user, or NULL for one without limits
 * @direction: which of the user's quotas applies
 *
 * The account holds a reference to @user until rdg_account_close().
 *
 * Context: Process or softirq context.
 */
void rdg_account_open(struct rdg_account *account, struct rdg_user *user,
		      enum rdg_direction direction)
{
	*account = (struct rdg_account){ .user = user, .direction = direction };
	if (!user)
		return;
	spin_lock_bh(&rdg_users_lock);
	user->references++;
	spin_unlock_bh(&rdg_users_lock);
}

static void rdg_account_add(struct rdg_account *account, s64 bytes)
{
	account->used += bytes;
	if (account->user)
		percpu_counter_add_batch(&account->user->bytes[account->direction], bytes,
					 RDG_QUOTA_BATCH);
	if (unlikely(account->orphaned))
		atomic64_add(bytes, &rdg_orphan_bytes);
}

/**
 * rdg_account_close_socket() - let a queue outlive its socket
 * @account: the account
 * @remains: the size of the queue itself, which the cap on sockets no longer bounds
 *
 * From now on a sending queue also counts against the host's limit on orphans.
 *
 * Context: The caller holds the lock of the account's queue.
 */
void rdg_account_close_socket(struct rdg_account *account, u32 remains)
{
	rdg_account_add(account, remains);
	account->orphaned = account->direction == RDG_SENDING;
	if (account->orphaned)
		atomic64_add(account->used, &rdg_orphan_bytes);
}

/**
 * rdg_account_close() - give back all that an account holds
 * @account: the account
 *
 * Context: Process or softirq context. Nothing else may be using the queue.
 */
void rdg_account_close(struct rdg_account *account)
{
	rdg_account_add(account, -account->used);
	if (!account->user)
		return;
	spin_lock_bh(&rdg_users_lock);
	rdg_user_put(account->user);
	spin_unlock_bh(&rdg_users_lock);
}

/**
 * rdg_account_charge() - count memory against the user's quota
 * @account: the account
 * @bytes: how much
 *
 * Context: The caller holds the lock of the account's queue.
 * Return: 0, or -EDQUOT with nothing charged.
 */
int rdg_account_charge(struct rdg_account *account, u32 bytes)
{
	s64 limit = (s64)rdg_sysctl(max_user_kbytes) << 10;

	rdg_account_add(account, bytes);
	if (!account->user || __percpu_counter_compare(&account->user->bytes[account->direction],
						       limit, RDG_QUOTA_BATCH) <= 0)
		return 0;
	rdg_account_uncharge(account, bytes);
	return -EDQUOT;
}

/**
 * rdg_account_uncharge() - undo rdg_account_charge()
 * @account: the account
 * @bytes: how much
 *
 * Context: The caller holds the lock of the account's queue.
 */
void rdg_account_uncharge(struct rdg_account *account, u32 bytes)
{
	WARN_ON_ONCE(bytes > account->used);
	rdg_account_add(account, -(s64)bytes);
}

/**
 * rdg_orphans_exceed_limit() - compare the host's orphans with max_orphan_kbytes
 *
 * Context: Any context.
 * Return: whether they take more memory than that.
 */
bool rdg_orphans_exceed_limit(void)
{
	return atomic64_read(&rdg_orphan_bytes) > (s64)rdg_sysctl(max_orphan_kbytes) << 10;
}
