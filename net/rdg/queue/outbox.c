// SPDX-License-Identifier: GPL-2.0
/* The sending side of a socket: reserving room for datagrams, and waking senders. */
#include <net/sock.h>

#include "outbox.h"
#include "proto/rcvbuf.h"

/* Enough for the datagrams that one ack resolves, and quick to free. */
#define RDG_MAX_CACHED_BYTES SZ_4M

/**
 * rdg_outbox_create() - make the sending side of a new socket
 * @sk: the socket
 * @user: the user, or NULL for one without limits
 *
 * Context: Process context. May sleep.
 * Return: the outbox, to be passed to rdg_outbox_close(), or NULL.
 */
struct rdg_outbox *rdg_outbox_create(struct sock *sk, struct rdg_user *user)
{
	struct rdg_outbox *box = kzalloc(sizeof(*box), GFP_KERNEL_ACCOUNT);

	if (!box)
		return NULL;
	spin_lock_init(&box->lock);
	seqcount_spinlock_init(&box->peer_changes, &box->lock);
	box->sk = sk;
	box->rn = rdg_net(sock_net(sk));
	rdg_account_open(&box->account, user, RDG_SENDING);
	INIT_LIST_HEAD(&box->cache.shorts);
	INIT_LIST_HEAD(&box->cache.paged);
	INIT_LIST_HEAD(&box->reports.queue);
	INIT_LIST_HEAD(&box->reports.overflow.node);
	INIT_LIST_HEAD(&box->completions.pinned);
	INIT_LIST_HEAD(&box->completions.unread[RDG_TX_PAYLOAD]);
	INIT_LIST_HEAD(&box->completions.unread[RDG_TX_TRANSFER]);
	INIT_LIST_HEAD(&box->watches);
	return box;
}

/* Unlocks the outbox, and frees it if its socket has closed and nothing refers to it. */
void rdg_outbox_unlock(struct rdg_outbox *box) __releases(&box->lock)
{
	bool done = !box->sk && RB_EMPTY_ROOT(&box->dests) && !box->completions.nr_pinned;

	spin_unlock_bh(&box->lock);
	if (!done)
		return;
	rdg_account_close(&box->account);
	kfree(box);
}

static void rdg_outbox_set_recent(struct rdg_outbox *box, struct rdg_dest *dest)
{
	swap(box->recent, dest);
	if (dest)
		rdg_dest_tidy(dest);
}

/**
 * rdg_outbox_close() - detach an outbox from its socket
 * @box: an outbox with no watches left
 *
 * Unread reports are discarded. Unresolved datagrams stay on their connections, and
 * count against the host's limit on orphans. The outbox is freed with the last of
 * them, or now if there are none, so the caller must not use it again.
 *
 * Context: Process context. Takes the outbox's lock. May sleep.
 */
void rdg_outbox_close(struct rdg_outbox *box)
{
	struct rdg_notice unread;

	spin_lock_bh(&box->lock);
	box->reports.closed = true;
	spin_unlock_bh(&box->lock);
	while (rdg_report_take(box, &unread))
		cond_resched();
	rdg_completions_discard(box);

	spin_lock_bh(&box->lock);
	rdg_outbox_set_recent(box, NULL);
	rdg_tx_cache_trim(&box->cache, 0);
	box->sk = NULL;
	rdg_account_close_socket(&box->account, kmalloc_size_roundup(sizeof(*box)));
	rdg_outbox_unlock(box);
}

/**
 * rdg_outbox_connect() - set or clear the default destination
 * @box: the outbox
 * @peer: the destination, or NULL to disconnect
 *
 * This also clears a pending socket error, which was about the previous
 * destination.
 *
 * Context: Process context. Takes the outbox's lock.
 */
void rdg_outbox_connect(struct rdg_outbox *box, const struct rdg_endpoint *peer)
{
	spin_lock_bh(&box->lock);
	write_seqcount_begin(&box->peer_changes);
	box->connected = peer;
	box->peer = peer ? *peer : (struct rdg_endpoint){};
	write_seqcount_end(&box->peer_changes);
	WRITE_ONCE(box->sk->sk_err, 0);
	spin_unlock_bh(&box->lock);
}

/**
 * rdg_outbox_get_peer() - get the default destination
 * @box: the outbox
 * @peer: gets the destination, or zeros
 *
 * Context: Process context. Takes no lock.
 * Return: whether there is one.
 */
bool rdg_outbox_get_peer(struct rdg_outbox *box, struct rdg_endpoint *peer)
{
	unsigned int changes;
	bool connected;

	do {
		changes = read_seqcount_begin(&box->peer_changes);
		connected = box->connected;
		*peer = box->peer;
	} while (read_seqcount_retry(&box->peer_changes, changes));
	return connected;
}

/* The send buffer's accounts, with its present size. The socket is open. */
static struct rdg_sndbuf *rdg_outbox_sndbuf(struct rdg_outbox *box)
{
	box->sndbuf.pool = READ_ONCE(box->sk->sk_sndbuf);
	return &box->sndbuf;
}

/* If there is no room for @dest, which may be NULL, arranges a wake-up for when there is. */
static bool rdg_outbox_has_room(struct rdg_outbox *box, struct rdg_dest *dest,
				const struct in6_addr *addr)
{
	struct rdg_peer *peer = dest ? rdg_dest_peer(dest) : rdg_peer_find(box, addr);

	if (rdg_sndbuf_has_room(rdg_outbox_sndbuf(box), peer ? &peer->share : NULL,
				dest ? &dest->share : NULL))
		return true;
	sk_set_bit(SOCKWQ_ASYNC_NOSPACE, box->sk);
	return false;
}

/**
 * rdg_outbox_is_writable() - tell poll() whether to report POLLOUT
 * @box: the outbox
 *
 * After a refused send the answer is no, until a refused destination has room again
 * or SO_SNDBUF changes. pollout.h explains why. If the answer is no, the socket is
 * woken when it may have changed.
 *
 * Context: Process context. Takes the outbox's lock.
 * Return: whether the socket is writable.
 */
bool rdg_outbox_is_writable(struct rdg_outbox *box)
{
	bool writable;

	spin_lock_bh(&box->lock);
	/* Without a default destination this is all zeros, which names no host. */
	writable = rdg_outbox_has_room(box, rdg_dest_find(box, &box->peer), &box->peer.addr) &&
		   rdg_pollout_poll(&box->pollout, box->sndbuf.pool);
	spin_unlock_bh(&box->lock);
	return writable;
}

/**
 * rdg_outbox_linger() - ask for a wake-up when the last datagram is resolved
 * @box: the outbox
 *
 * Context: Process context. Takes the outbox's lock.
 * Return: whether any datagram is still unresolved.
 */
bool rdg_outbox_linger(struct rdg_outbox *box)
{
	bool remain;

	spin_lock_bh(&box->lock);
	box->pollout.lingering = true;
	remain = box->count;
	spin_unlock_bh(&box->lock);
	return remain;
}

static void rdg_outbox_announce_room(struct rdg_outbox *box)
{
	box->pollout.refused_at = 0;
	box->sk->sk_write_space(box->sk);
}

/* Returns whether a send to @to may go ahead. @dest is its destination, or NULL. */
static bool rdg_outbox_admits(struct rdg_outbox *box, struct rdg_dest *dest,
			      const struct rdg_endpoint *to)
{
	rdg_pollout_try(&box->pollout, to);
	if (rdg_outbox_has_room(box, dest, &to->addr))
		return true;
	rdg_pollout_refuse(&box->pollout, box->sndbuf.pool);
	return false;
}

static int rdg_dest_reserve(struct rdg_dest *dest, u32 len)
{
	struct rdg_outbox *box = dest->box;

	if (!rdg_outbox_admits(box, dest, &dest->to))
		return -EAGAIN;
	if (rdg_account_charge(&box->account, rdg_tx_dgram_truesize(len)))
		return -EDQUOT;
	rdg_sndbuf_take(&box->sndbuf, &dest->share, rdg_cost(len));
	if (box->pollout.refused_at)
		rdg_outbox_announce_room(box);
	rdg_outbox_set_recent(box, dest);
	return 0;
}

/**
 * rdg_outbox_reserve() - reserve room in the send buffer for one datagram
 * @box: the outbox
 * @to: the address and port
 * @len: the datagram's length
 * @cached: NULL, or where to put the memory of a resolved datagram that suits, on success and
 *	if there is any. The caller must pass that to rdg_tx_dgram_create(), or free it.
 *
 * The room is held until rdg_dest_unreserve() or rdg_dest_resolve().
 *
 * Context: Process context. Takes the outbox's lock. May sleep.
 * Return: the destination, which the reservation keeps alive, or an error pointer:
 * -EAGAIN if there is no room, in which case the socket is woken when there is;
 * -EDQUOT at the user's limit; or -ENOMEM.
 */
struct rdg_dest *rdg_outbox_reserve(struct rdg_outbox *box, const struct rdg_endpoint *to, u32 len,
				    struct rdg_tx_dgram **cached)
{
	struct rdg_dest *dest;
	int err;

	spin_lock_bh(&box->lock);
	dest = rdg_dest_find(box, to);
	if (!dest)
		dest = rdg_outbox_admits(box, NULL, to) ? rdg_dest_create(box, to) :
							  ERR_PTR(-EAGAIN);
	err = PTR_ERR_OR_ZERO(dest);
	if (!err) {
		err = rdg_dest_reserve(dest, len);
		if (err)
			rdg_dest_tidy(dest);
		else if (cached)
			*cached = rdg_tx_cache_take(&box->cache, len);
	}
	spin_unlock_bh(&box->lock);
	return err ? ERR_PTR(err) : dest;
}

static void rdg_outbox_note_relief(struct rdg_outbox *box, enum rdg_relief relief,
				   struct rdg_port_share *share)
{
	if (relief == RDG_RELIEF_ONE)
		rdg_pollout_relieve(&box->pollout,
				    &container_of(share, struct rdg_dest, share)->to);
	else if (relief)
		rdg_pollout_relieve(&box->pollout, NULL);
	if (relief || (box->pollout.lingering && !box->count))
		rdg_outbox_announce_room(box);
}

/* Gives room back, and wakes senders if any refused destination now has room. */
static void rdg_dest_release(struct rdg_dest *dest, u32 cost)
{
	struct rdg_outbox *box = dest->box;
	struct rdg_sndbuf *buf = box->sk ? rdg_outbox_sndbuf(box) : &box->sndbuf;
	struct rdg_port_share *relieved;
	enum rdg_relief relief;
	u64 room;

	relief = rdg_sndbuf_give(buf, &dest->share, cost, &relieved);
	/* The cache must fit in the buffer and not exceed what is in use, so it empties too. */
	room = min3(buf->used, buf->pool - min(buf->pool, buf->used), (u64)RDG_MAX_CACHED_BYTES);
	rdg_tx_cache_trim(&box->cache, box->sk ? room : 0);
	if (box->sk)
		rdg_outbox_note_relief(box, relief, relieved);
	rdg_dest_tidy(dest);
}

/**
 * rdg_dest_unreserve() - give back the room of a datagram that was not queued
 * @dest: from rdg_outbox_reserve(); this may free it
 * @len: the length that was reserved
 *
 * Context: Process context. Takes the outbox's lock.
 */
void rdg_dest_unreserve(struct rdg_dest *dest, u32 len)
{
	struct rdg_outbox *box = dest->box;

	spin_lock_bh(&box->lock);
	rdg_account_uncharge(&box->account, rdg_tx_dgram_truesize(len));
	rdg_dest_release(dest, rdg_cost(len));
	spin_unlock_bh(&box->lock);
}

/* From now on the sender is owed a completion for each of the datagram's buffers. */
static void rdg_outbox_accept_buffers(struct rdg_outbox *box, struct rdg_tx_dgram *dgram)
{
	struct rdg_tx_transfer *transfer = rdg_tx_dgram_transfer(dgram);
	struct rdg_tx_buffer *payload = rdg_tx_dgram_zerocopy(dgram);

	if (transfer && transfer->local)
		transfer->local->accepted = true;
	if (!payload)
		return;
	payload->accepted = true;
	if (payload->numbered)
		payload->first = box->completions.next_number++;
	/* The completion waits for the ack, so that must not wait for a frame to ride on. */
	dgram->entry.urgent = true;
}

/**
 * rdg_dest_accept() - record that a connection has queued a datagram
 * @dest: the destination, with room reserved
 * @dgram: the datagram
 *
 * This gives the datagram its number, and decides whether it asks for a prompt ack.
 *
 * Context: The caller holds the connection's lock, which guards @dest's list of
 * datagrams and keeps their numbers in the order of their ids. Takes the outbox's
 * lock.
 */
void rdg_dest_accept(struct rdg_dest *dest, struct rdg_tx_dgram *dgram)
{
	struct rdg_outbox *box = dest->box;

	spin_lock(&box->lock);
	list_add_tail(&dgram->in_dest, &dest->dgrams);
	dgram->number = box->next_number++;
	dgram->index = dest->next_index++;
	dgram->confirm = box->confirm;
	box->count++;
	box->bytes += dgram->entry.len;
	if (unlikely(dgram->zerocopy || dgram->entry.transfer))
		rdg_outbox_accept_buffers(box, dgram);

	/* Ask for acks often enough that the buffer never waits for a delayed one. */
	dest->unurged += rdg_cost(dgram->entry.len);
	if (dgram->confirm ||
	    dest->unurged >= rdg_sndbuf_free(rdg_outbox_sndbuf(box), dest->share.host) / 4) {
		dgram->entry.urgent = true;
		dest->unurged = 0;
	}
	spin_unlock(&box->lock);
}

/**
 * rdg_dest_resolve() - take datagrams back from their connection
 * @dgrams: the datagrams, which have the same destination
 * @count: how many; from 1 to %RDG_BATCH
 * @verdict: what became of them
 *
 * This reports the outcomes if the socket wants that, gives the room back and wakes
 * senders. It frees or caches @dgrams, and may free the destination and the outbox.
 *
 * Context: The caller holds the connection's lock. Takes the outbox's lock.
 */
void rdg_dest_resolve(struct rdg_tx_dgram *const *dgrams, u32 count, enum rdg_verdict verdict)
{
	struct rdg_dest *dest = dgrams[0]->dest;
	struct rdg_outbox *box = dest->box;
	u32 i, bytes = 0, truesize = 0;

	for (i = 0; i < count; i++) {
		bytes += dgrams[i]->entry.len;
		truesize += rdg_tx_dgram_truesize(dgrams[i]->entry.len);
	}

	spin_lock_bh(&box->lock);
	box->count -= count;
	box->bytes -= bytes;
	/* First, so that a full quota has room for the reports. */
	rdg_account_uncharge(&box->account, truesize);
	for (i = 0; i < count; i++) {
		list_del(&dgrams[i]->in_dest);
		rdg_report_outcome(dgrams[i], verdict);
		if (unlikely(dgrams[i]->entry.transfer))
			rdg_tx_dgram_end_transfer(dgrams[i], rdg_verdict_errno(verdict));
		rdg_tx_cache_add(&box->cache, dgrams[i]);
	}
	rdg_dest_release(dest, bytes + count * rdg_cost(0));
	rdg_outbox_unlock(box);
}
