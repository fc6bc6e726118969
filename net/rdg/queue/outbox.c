// SPDX-License-Identifier: GPL-2.0
/*
 * Sharing a send buffer among destinations.
 *
 * A destination may add to its share while that is less than what is still
 * free, so one alone gets half of sk_sndbuf, the value given to SO_SNDBUF, and
 * dead ones leave room for the rest. One with nothing queued may always send a
 * datagram, up to a hard total of twice sk_sndbuf.
 */
#include <net/sock.h>

#include "outbox.h"
#include "proto/gate.h"

struct rdg_outbox *rdg_outbox_create(struct sock *sk, struct rdg_user *user)
{
	struct rdg_outbox *box = kzalloc(sizeof(*box), GFP_KERNEL_ACCOUNT);

	if (!box)
		return NULL;
	spin_lock_init(&box->lock);
	box->sk = sk;
	box->rn = rdg_net(sock_net(sk));
	rdg_account_open(&box->account, user, NULL);
	INIT_LIST_HEAD(&box->notices);
	INIT_LIST_HEAD(&box->overflow.node);
	INIT_LIST_HEAD(&box->watches);
	return box;
}

/* Frees an outbox that has neither socket nor datagrams. */
static void rdg_outbox_unlock(struct rdg_outbox *box) __releases(&box->lock)
{
	bool done = !box->sk && !box->account.used;

	spin_unlock_bh(&box->lock);
	if (!done)
		return;
	rdg_account_close(&box->account);
	kfree(box);
}

static int rdg_dest_cmp(const void *to, const struct rb_node *node)
{
	return rdg_endpoint_cmp(to, &rb_entry(node, struct rdg_dest, node)->to);
}

static bool rdg_dest_less(struct rb_node *a, const struct rb_node *b)
{
	return rdg_dest_cmp(&rb_entry(a, struct rdg_dest, node)->to, b) < 0;
}

static struct rdg_dest *rdg_dest_find(struct rdg_outbox *box, const struct rdg_endpoint *to)
{
	struct rb_node *node;

	if (box->recent && !rdg_endpoint_cmp(to, &box->recent->to))
		return box->recent;
	node = rb_find(to, &box->dests, rdg_dest_cmp);
	return node ? rb_entry(node, struct rdg_dest, node) : NULL;
}

/* Frees a destination that nothing needs any more. */
void rdg_dest_tidy(struct rdg_dest *dest)
{
	lockdep_assert_held(&dest->box->lock);
	if (dest->used || dest->notice || dest == dest->box->recent)
		return;
	rb_erase(&dest->node, &dest->box->dests);
	kfree(dest);
}

static void rdg_outbox_set_recent(struct rdg_outbox *box, struct rdg_dest *dest)
{
	swap(box->recent, dest);
	if (dest)
		rdg_dest_tidy(dest);
}

/* What was accepted stays on its way. */
void rdg_outbox_close(struct rdg_outbox *box)
{
	struct rdg_endpoint about;
	struct rdg_report report;

	spin_lock_bh(&box->lock);
	box->report_errors = false;
	box->confirm = false;
	spin_unlock_bh(&box->lock);
	while (rdg_report_take(box, &about, &report))
		cond_resched();

	spin_lock_bh(&box->lock);
	rdg_outbox_set_recent(box, NULL);
	box->sk = NULL;
	rdg_outbox_unlock(box);
}

/* A NULL @peer disconnects. An error from the old peer is not the new one's. */
void rdg_outbox_connect(struct rdg_outbox *box, const struct rdg_endpoint *peer)
{
	spin_lock_bh(&box->lock);
	box->connected = peer;
	box->peer = peer ? *peer : (struct rdg_endpoint){};
	WRITE_ONCE(box->sk->sk_err, 0);
	spin_unlock_bh(&box->lock);
}

bool rdg_outbox_get_peer(struct rdg_outbox *box, struct rdg_endpoint *peer)
{
	bool connected;

	spin_lock_bh(&box->lock);
	connected = box->connected;
	*peer = box->peer;
	spin_unlock_bh(&box->lock);
	return connected;
}

static u32 rdg_outbox_free_space(const struct rdg_outbox *box)
{
	u64 size = READ_ONCE(box->sk->sk_sndbuf);

	return size - min(size, box->account.used);
}

static bool rdg_outbox_is_crowded(const struct rdg_outbox *box)
{
	return box->account.used >= 2ULL * READ_ONCE(box->sk->sk_sndbuf);
}

static bool rdg_dest_is_full(const struct rdg_dest *dest)
{
	return dest->used && dest->used >= rdg_outbox_free_space(dest->box);
}

/* If there is no room, arranges a wake-up for when there is. @dest may be NULL. */
static bool rdg_outbox_has_room(struct rdg_outbox *box, struct rdg_dest *dest)
{
	if (dest && rdg_dest_is_full(dest))
		dest->refused = true;
	else if (rdg_outbox_is_crowded(box))
		box->crowded = true;
	else
		return true;
	return false;
}

/* Not after a refused send, until there is news or SO_SNDBUF has changed. */
bool rdg_outbox_is_writable(struct rdg_outbox *box)
{
	bool writable;

	spin_lock_bh(&box->lock);
	writable = rdg_outbox_has_room(box, box->connected ?
					    rdg_dest_find(box, &box->peer) : NULL) &&
		   box->refused_at != READ_ONCE(box->sk->sk_sndbuf);
	spin_unlock_bh(&box->lock);
	return writable;
}

/* Returns whether datagrams remain, and arranges a wake-up for when none do. */
bool rdg_outbox_linger(struct rdg_outbox *box)
{
	bool remain;

	spin_lock_bh(&box->lock);
	box->lingering = true;
	remain = box->count;
	spin_unlock_bh(&box->lock);
	return remain;
}

/* Moves @cursor, which starts as zeros, to the next destination. */
bool rdg_outbox_next_dest(struct rdg_outbox *box, struct rdg_endpoint *cursor)
{
	struct rb_node *node, *next = NULL;

	spin_lock_bh(&box->lock);
	for (node = box->dests.rb_node; node;) {
		if (rdg_dest_cmp(cursor, node) < 0) {
			next = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	if (next)
		*cursor = rb_entry(next, struct rdg_dest, node)->to;
	spin_unlock_bh(&box->lock);
	return next;
}

/* Uses *@fresh if the destination is new; without that, fails with -ENOENT. */
static struct rdg_dest *rdg_outbox_try_reserve(struct rdg_outbox *box,
					       const struct rdg_endpoint *to, u32 cost,
					       struct rdg_dest **fresh)
{
	struct rdg_dest *dest = rdg_dest_find(box, to);

	if (!rdg_outbox_has_room(box, dest)) {
		box->refused_at = READ_ONCE(box->sk->sk_sndbuf);
		return ERR_PTR(-EAGAIN);
	}
	if (!dest && !*fresh)
		return ERR_PTR(-ENOENT);
	if (rdg_account_charge(&box->account, cost))
		return ERR_PTR(-EDQUOT);

	if (!dest) {
		swap(dest, *fresh);
		dest->box = box;
		dest->to = *to;
		rb_add(&dest->node, &box->dests, rdg_dest_less);
	}
	dest->used += cost;
	box->refused_at = 0;
	rdg_outbox_set_recent(box, dest);
	return dest;
}

/* The room is held until rdg_dest_unreserve() or rdg_dest_resolve(). */
struct rdg_dest *rdg_outbox_reserve(struct rdg_outbox *box, const struct rdg_endpoint *to,
				    u32 len)
{
	struct rdg_dest *dest, *fresh = NULL;

	for (;;) {
		spin_lock_bh(&box->lock);
		dest = rdg_outbox_try_reserve(box, to, rdg_cost(len), &fresh);
		spin_unlock_bh(&box->lock);
		if (dest != ERR_PTR(-ENOENT))
			break;
		fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
		if (!fresh)
			return ERR_PTR(-ENOMEM);
	}
	kfree(fresh);
	return dest;
}

static void rdg_outbox_wake(struct rdg_outbox *box, struct rdg_dest *dest)
{
	bool room = false;

	if (dest->refused && !rdg_dest_is_full(dest)) {
		dest->refused = false;
		room = true;
	}
	if (box->crowded && !rdg_outbox_is_crowded(box)) {
		box->crowded = false;
		room = true;
	}
	if (room)
		box->refused_at = 0;
	if (room || (box->lingering && !box->count))
		box->sk->sk_write_space(box->sk);
}

static void rdg_dest_release(struct rdg_dest *dest, u32 len)
{
	struct rdg_outbox *box = dest->box;

	dest->used -= rdg_cost(len);
	rdg_account_uncharge(&box->account, rdg_cost(len));
	if (box->sk)
		rdg_outbox_wake(box, dest);
	rdg_dest_tidy(dest);
}

void rdg_dest_unreserve(struct rdg_dest *dest, u32 len)
{
	struct rdg_outbox *box = dest->box;

	spin_lock_bh(&box->lock);
	rdg_dest_release(dest, len);
	spin_unlock_bh(&box->lock);
}

/* Called under the connection's lock, so that numbers follow the order of ids. */
void rdg_dest_accept(struct rdg_dest *dest, struct rdg_msg *msg)
{
	struct rdg_outbox *box = dest->box;

	spin_lock(&box->lock);
	msg->number = box->next_number++;
	msg->index = dest->next_index++;
	msg->confirm = box->confirm;
	if (box->deadline_ms)
		rdg_msg_limit(msg, msecs_to_jiffies(box->deadline_ms));
	box->count++;
	box->bytes += msg->out.len;

	/* Ask for acks often enough that the buffer never waits for a delayed one. */
	dest->unurged += rdg_cost(msg->out.len);
	if (msg->confirm || dest->unurged >= rdg_outbox_free_space(box) / 4) {
		msg->out.urgent = true;
		dest->unurged = 0;
	}
	spin_unlock(&box->lock);
}

void rdg_dest_resolve(struct rdg_msg *msg, enum rdg_verdict verdict)
{
	struct rdg_outbox *box = msg->dest->box;

	spin_lock_bh(&box->lock);
	box->count--;
	box->bytes -= msg->out.len;
	rdg_report_outcome(msg, verdict);
	rdg_dest_release(msg->dest, msg->out.len);
	rdg_outbox_unlock(box);
}
