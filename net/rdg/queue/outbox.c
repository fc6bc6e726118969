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

/* What a user's quota pays, where a buffer's share counts little but payload. */
#define RDG_DEST_CHARGE (sizeof(struct rdg_dest) + sizeof(struct rdg_flow))

static u32 rdg_msg_charge(u32 len)
{
	return sizeof(struct rdg_msg) + len;
}

struct rdg_outbox *rdg_outbox_create(struct sock *sk, struct rdg_user *user)
{
	struct rdg_outbox *box = kzalloc(sizeof(*box), GFP_KERNEL_ACCOUNT);

	if (!box)
		return NULL;
	spin_lock_init(&box->lock);
	box->sk = sk;
	box->rn = rdg_net(sock_net(sk));
	rdg_account_open(&box->account, user, NULL);
	INIT_LIST_HEAD(&box->spares.msgs);
	INIT_LIST_HEAD(&box->refused);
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
	list_del(&dest->refused);
	rb_erase(&dest->node, &dest->box->dests);
	rdg_account_uncharge(&dest->box->account, RDG_DEST_CHARGE);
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
	box->closing = true;
	spin_unlock_bh(&box->lock);
	while (rdg_report_take(box, &about, &report))
		cond_resched();

	spin_lock_bh(&box->lock);
	rdg_outbox_set_recent(box, NULL);
	rdg_spares_trim(&box->spares, 0);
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

	return size - min(size, box->used);
}

static bool rdg_outbox_is_crowded(const struct rdg_outbox *box)
{
	return box->used >= 2ULL * READ_ONCE(box->sk->sk_sndbuf);
}

static bool rdg_dest_is_full(const struct rdg_dest *dest)
{
	return dest->used && dest->used >= rdg_outbox_free_space(dest->box);
}

/* If there is no room, arranges a wake-up for when there is. @dest may be NULL. */
static bool rdg_outbox_has_room(struct rdg_outbox *box, struct rdg_dest *dest)
{
	if (dest && rdg_dest_is_full(dest)) {
		list_move(&dest->refused, &box->refused);
		box->least_refused = min_not_zero(box->least_refused, dest->used);
	} else if (rdg_outbox_is_crowded(box)) {
		box->crowded = true;
	} else {
		return true;
	}
	sk_set_bit(SOCKWQ_ASYNC_NOSPACE, box->sk);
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
	if (writable)
		box->news = RDG_NEWS_NONE;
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

/* Called under the lock of the connection to @to, which keeps the result. */
struct rdg_msg *rdg_outbox_first_msg(struct rdg_outbox *box, const struct rdg_endpoint *to)
{
	struct rdg_msg *msg = NULL;
	struct rdg_dest *dest;

	spin_lock(&box->lock);
	dest = rdg_dest_find(box, to);
	if (dest)
		msg = list_first_entry_or_null(&dest->msgs, struct rdg_msg, in_dest);
	spin_unlock(&box->lock);
	return msg;
}

static void rdg_outbox_announce_room(struct rdg_outbox *box)
{
	box->refused_at = 0;
	box->sk->sk_write_space(box->sk);
}

/* Uses *@fresh if the destination is new; without that, fails with -ENOENT. */
static struct rdg_dest *rdg_outbox_try_reserve(struct rdg_outbox *box,
					       const struct rdg_endpoint *to, u32 len,
					       struct rdg_dest **fresh)
{
	struct rdg_dest *dest = rdg_dest_find(box, to);

	if (box->news == RDG_NEWS_OF_ONE && !rdg_endpoint_cmp(to, &box->news_of))
		box->news = RDG_NEWS_NONE;
	if (!rdg_outbox_has_room(box, dest)) {
		if (!box->news)
			box->refused_at = READ_ONCE(box->sk->sk_sndbuf);
		return ERR_PTR(-EAGAIN);
	}
	if (!dest && !*fresh)
		return ERR_PTR(-ENOENT);
	if (rdg_account_charge(&box->account, rdg_msg_charge(len) + (dest ? 0 : RDG_DEST_CHARGE)))
		return ERR_PTR(-EDQUOT);

	if (!dest) {
		swap(dest, *fresh);
		dest->box = box;
		dest->to = *to;
		INIT_LIST_HEAD(&dest->msgs);
		INIT_LIST_HEAD(&dest->refused);
		rb_add(&dest->node, &box->dests, rdg_dest_less);
	}
	dest->used += rdg_cost(len);
	box->used += rdg_cost(len);
	if (box->refused_at)
		rdg_outbox_announce_room(box);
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
		dest = rdg_outbox_try_reserve(box, to, len, &fresh);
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

struct rdg_msg *rdg_outbox_take_spare(struct rdg_outbox *box, u32 len)
{
	struct rdg_msg *msg;

	if (len <= RDG_MSG_SHORT || !READ_ONCE(box->spares.bytes))
		return NULL;
	spin_lock_bh(&box->lock);
	msg = rdg_spares_take(&box->spares, len);
	spin_unlock_bh(&box->lock);
	return msg;
}

/* Spares fit in the buffer and never exceed what is in use, so an idle one has none. */
static u64 rdg_outbox_spare_room(const struct rdg_outbox *box)
{
	return box->sk ? min_t(u64, box->used, rdg_outbox_free_space(box)) : 0;
}

/* Returns whether any refused destination has room now. */
static bool rdg_outbox_review(struct rdg_outbox *box)
{
	struct rdg_dest *dest, *next;
	bool room = false;

	box->least_refused = 0;
	list_for_each_entry_safe(dest, next, &box->refused, refused) {
		if (rdg_dest_is_full(dest)) {
			box->least_refused = min_not_zero(box->least_refused, dest->used);
			continue;
		}
		list_del_init(&dest->refused);
		box->news = box->news ? RDG_NEWS_OF_MANY : RDG_NEWS_OF_ONE;
		box->news_of = dest->to;
		room = true;
	}
	return room;
}

/* What one destination gives back can make room for another. */
static void rdg_outbox_wake(struct rdg_outbox *box, struct rdg_dest *dest)
{
	bool refused = !list_empty(&dest->refused);
	bool room = false;

	if (refused)
		box->least_refused = min_not_zero(box->least_refused, dest->used);
	if ((box->least_refused && box->least_refused < rdg_outbox_free_space(box)) ||
	    (refused && !dest->used))
		room = rdg_outbox_review(box);
	if (box->crowded && !rdg_outbox_is_crowded(box)) {
		box->crowded = false;
		box->news = RDG_NEWS_OF_MANY;
		room = true;
	}
	if (room || (box->lingering && !box->count))
		rdg_outbox_announce_room(box);
}

static void rdg_dest_release(struct rdg_dest *dest, u32 len)
{
	struct rdg_outbox *box = dest->box;

	dest->used -= rdg_cost(len);
	box->used -= rdg_cost(len);
	rdg_spares_trim(&box->spares, rdg_outbox_spare_room(box));
	if (box->sk)
		rdg_outbox_wake(box, dest);
	rdg_dest_tidy(dest);
}

void rdg_dest_unreserve(struct rdg_dest *dest, u32 len)
{
	struct rdg_outbox *box = dest->box;

	spin_lock_bh(&box->lock);
	rdg_account_uncharge(&box->account, rdg_msg_charge(len));
	rdg_dest_release(dest, len);
	spin_unlock_bh(&box->lock);
}

/* Called under the connection's lock, so that numbers follow the order of ids. */
void rdg_dest_accept(struct rdg_dest *dest, struct rdg_msg *msg)
{
	struct rdg_outbox *box = dest->box;

	spin_lock(&box->lock);
	list_add_tail(&msg->in_dest, &dest->msgs);
	msg->number = box->next_number++;
	msg->index = dest->next_index++;
	msg->confirm = box->confirm;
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

/* Takes @msg back from its connection. */
void rdg_dest_resolve(struct rdg_msg *msg, enum rdg_verdict verdict)
{
	struct rdg_dest *dest = msg->dest;
	struct rdg_outbox *box = dest->box;
	u32 len = msg->out.len;

	spin_lock_bh(&box->lock);
	list_del(&msg->in_dest);
	box->count--;
	box->bytes -= len;
	/* First, so that a full quota has room for the report. */
	rdg_account_uncharge(&box->account, rdg_msg_charge(len));
	rdg_report_outcome(msg, verdict);
	rdg_spares_add(&box->spares, msg);
	rdg_dest_release(dest, len);
	rdg_outbox_unlock(box);
}
