// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <net/sock.h>

#include "quota.h"
#include "sysctl.h"

/* Lives while it has references: one for each socket, connection and account. */
struct rdg_user {
	struct hlist_node node;
	kuid_t uid;
	unsigned int references;
	unsigned int sockets;
	unsigned int connections;
	/* Apart, or a full send quota would stop the deliveries that empty it. */
	atomic64_t send_bytes;
	atomic64_t recv_bytes;
};

static DEFINE_HASHTABLE(rdg_users, 6);
/* Guards rdg_users and all of a user but its bytes. Nests inside everything. */
static DEFINE_SPINLOCK(rdg_users_lock);

static void rdg_user_put(struct rdg_user *user)
{
	lockdep_assert_held(&rdg_users_lock);
	if (--user->references)
		return;
	hash_del(&user->node);
	kfree(user);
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

/* Counts a socket for the calling user, and returns that user or an error. */
struct rdg_user *rdg_user_add_socket(void)
{
	struct rdg_user *user, *fresh;
	kuid_t uid = current_uid();
	bool allowed;

	if (ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN))
		return NULL;
	fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);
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

	kfree(fresh);
	return allowed ? user : ERR_PTR(-EDQUOT);
}

void rdg_user_remove_socket(struct rdg_user *user)
{
	if (user)
		rdg_user_give(user, &user->sockets);
}

/* A hint, to save making a connection that would then be refused. */
bool rdg_user_may_connect(struct rdg_user *user)
{
	return !user || READ_ONCE(user->connections) < rdg_sysctl(max_user_connections);
}

bool rdg_user_add_connection(struct rdg_user *user)
{
	bool allowed;

	if (!user)
		return true;
	spin_lock_bh(&rdg_users_lock);
	allowed = rdg_user_take(user, &user->connections,
				rdg_sysctl(max_user_connections));
	spin_unlock_bh(&rdg_users_lock);
	return allowed;
}

void rdg_user_remove_connection(struct rdg_user *user)
{
	if (user)
		rdg_user_give(user, &user->connections);
}

void rdg_account_open(struct rdg_account *account, struct rdg_user *user, struct sock *sk)
{
	*account = (struct rdg_account){ .user = user, .sk = sk, .slack = RDG_ACCOUNT_STEP };
	if (!user)
		return;
	account->total = sk ? &user->recv_bytes : &user->send_bytes;
	spin_lock_bh(&rdg_users_lock);
	user->references++;
	spin_unlock_bh(&rdg_users_lock);
}

/* The charge is kept out of sk_forward_alloc, where others could reclaim it. */
static bool rdg_cgroup_charge(struct sock *sk, int amount)
{
	if (!__sk_mem_schedule(sk, amount, SK_MEM_RECV))
		return false;
	sk_mem_charge(sk, amount);
	return true;
}

static void rdg_cgroup_uncharge(struct sock *sk, int amount)
{
	sk_mem_charge(sk, -amount);
	__sk_mem_reclaim(sk, amount);
}

/* The socket is going away; the user pays only for what is still arriving. */
void rdg_account_orphan(struct rdg_account *account)
{
	account->slack = 0;
	rdg_account_uncharge(account, 0);
	if (account->charged)
		rdg_cgroup_uncharge(account->sk, account->charged);
	account->sk = NULL;
}

void rdg_account_close(struct rdg_account *account)
{
	if (!account->user)
		return;
	atomic64_sub(account->charged, account->total);
	spin_lock_bh(&rdg_users_lock);
	rdg_user_put(account->user);
	spin_unlock_bh(&rdg_users_lock);
}

static int rdg_account_raise(struct rdg_account *account, u32 amount)
{
	s64 limit = (s64)rdg_sysctl(max_user_kbytes) << 10;
	int err = 0;

	if (account->total && atomic64_add_return(amount, account->total) > limit)
		err = -EDQUOT;
	else if (account->sk && !rdg_cgroup_charge(account->sk, amount))
		err = -ENOMEM;

	if (!err)
		account->charged += amount;
	else if (account->total)
		atomic64_sub(amount, account->total);
	return err;
}

static u64 rdg_account_round(u64 bytes)
{
	return round_up(bytes, max_t(u64, RDG_ACCOUNT_STEP, PAGE_SIZE));
}

int rdg_account_charge(struct rdg_account *account, u32 cost)
{
	u64 used = account->used + cost;
	int err;

	if (used > account->charged) {
		err = rdg_account_raise(account, rdg_account_round(used) - account->charged);
		if (err)
			return err;
	}
	account->used = used;
	return 0;
}

void rdg_account_uncharge(struct rdg_account *account, u32 cost)
{
	u64 keep;

	account->used -= cost;
	keep = rdg_account_round(account->used + account->slack);
	if (account->charged <= keep)
		return;

	if (account->total)
		atomic64_sub(account->charged - keep, account->total);
	if (account->sk)
		rdg_cgroup_uncharge(account->sk, account->charged - keep);
	account->charged = keep;
}
