// SPDX-License-Identifier: GPL-2.0
/* Sending, cancelling, and what becomes of unsent datagrams on close. */
#include <linux/sched/signal.h>

#include "sock.h"

/* The flags that a send accepts. Only MSG_DONTWAIT and MSG_ZEROCOPY have an effect. */
#define RDG_SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL | MSG_EOR | MSG_MORE | MSG_CONFIRM | \
			MSG_BATCH | MSG_CMSG_COMPAT | MSG_WAITALL | MSG_ZEROCOPY)

static int rdg_send_check(struct rdg_sock *rs, struct msghdr *msg, size_t len,
			  struct rdg_endpoint *to)
{
	int err;

	if (msg->msg_flags & ~RDG_SEND_FLAGS)
		return -EOPNOTSUPP;
	if (msg->msg_flags & MSG_ZEROCOPY && !rdg_msg_ubuf(msg) &&
	    !sock_flag(&rs->sk, SOCK_ZEROCOPY))
		return -EOPNOTSUPP;
	if (!rdg_sock_is_bound(rs))
		return -ENOTCONN;

	if (msg->msg_name && msg->msg_namelen) {
		err = rdg_sock_parse_peer(rs, msg->msg_name, msg->msg_namelen, to);
		if (err < 0)
			return err;
	} else if (!rdg_outbox_get_peer(rs->outbox, to)) {
		return -ENOTCONN;
	}

	if (len > RDG_MAX_DATAGRAM || len > READ_ONCE(rs->sk.sk_sndbuf) / 2)
		return -EMSGSIZE;
	return rdg_sock_check_peer(rs, to);
}

static struct rdg_dest *rdg_send_reserve(struct rdg_sock *rs, const struct rdg_endpoint *to,
					 u32 len, struct rdg_tx_dgram **cached)
{
	struct rdg_endpoint peer;
	int err = 0;

	if (READ_ONCE(rs->sk.sk_shutdown) & SEND_SHUTDOWN)
		return ERR_PTR(-EPIPE);
	/* A pending error concerns the connected peer, so it fails only a send to that peer. */
	if (READ_ONCE(rs->sk.sk_err) && rdg_outbox_get_peer(rs->outbox, &peer) &&
	    !rdg_endpoint_cmp(to, &peer))
		err = sock_error(&rs->sk);
	return err ? ERR_PTR(err) : rdg_outbox_reserve(rs->outbox, to, len, cached);
}

/* Ignores the wake-ups for arriving datagrams, which share the wait queue. */
static int rdg_send_wake(struct wait_queue_entry *wait, unsigned int mode, int sync, void *key)
{
	if (key && !(key_to_poll(key) & (EPOLLOUT | EPOLLERR)))
		return 0;
	return woken_wake_function(wait, mode, sync, key);
}

static struct rdg_dest *rdg_send_wait(struct rdg_sock *rs, const struct rdg_endpoint *to,
				      u32 len, struct rdg_tx_dgram **cached, long timeout)
{
	DEFINE_WAIT_FUNC(wait, rdg_send_wake);
	struct rdg_dest *dest;

	add_wait_queue(sk_sleep(&rs->sk), &wait);
	for (;;) {
		dest = rdg_send_reserve(rs, to, len, cached);
		if (dest != ERR_PTR(-EAGAIN) || !timeout)
			break;
		if (signal_pending(current)) {
			dest = ERR_PTR(sock_intr_errno(timeout));
			break;
		}
		timeout = wait_woken(&wait, TASK_INTERRUPTIBLE, timeout);
	}
	remove_wait_queue(sk_sleep(&rs->sk), &wait);
	return dest;
}

static bool rdg_sock_has_started(const struct rdg_sock *rs)
{
	/* Pairs with rdg_send_fix_lane(). */
	return smp_load_acquire(&rs->started);
}

/* The first send fixes the socket's lane, since only one lane keeps its datagrams in order. */
static void rdg_send_fix_lane(struct rdg_sock *rs)
{
	if (likely(rdg_sock_has_started(rs)))
		return;
	lock_sock(&rs->sk);
	/* Orders the lane's last change before any use of it. */
	smp_store_release(&rs->started, true);
	release_sock(&rs->sk);
}

/* On success the datagram has taken over @control's transfer and payload. */
static int rdg_send_datagram(struct rdg_sock *rs, struct rdg_dest *dest, struct iov_iter *from,
			     u32 len, struct rdg_tx_dgram *cached, struct rdg_control *control)
{
	struct rdg_outbox *box = rs->outbox;
	struct rdg_tx_dgram *dgram;
	struct rdg_key key;
	int err;

	if (unlikely(control->payload))
		dgram = rdg_tx_dgram_wrap(box->rn, control->payload);
	else
		dgram = rdg_tx_dgram_create(box->rn, from, len, cached);
	if (IS_ERR(dgram))
		return PTR_ERR(dgram);
	control->payload = NULL;
	if (unlikely(control->transfer))
		dgram->entry.transfer = &control->transfer->proto;
	dgram->dest = dest;
	dgram->entry.port = dest->to.port;
	dgram->entry.sport = rs->local.port;

	rdg_send_fix_lane(rs);
	rdg_sock_key(rs, &dest->to, &key);
	err = rdg_conn_send(&key, dgram);
	if (err)
		rdg_tx_dgram_free(dgram);
	return err;
}

static bool rdg_send_is_plain(const struct msghdr *msg)
{
	return !msg->msg_controllen && !(msg->msg_flags & MSG_ZEROCOPY);
}

/* Only a plain send has @cached. */
static int rdg_send_reserved(struct rdg_sock *rs, struct rdg_dest *dest, struct msghdr *msg,
			     u32 len, struct rdg_tx_dgram *cached)
{
	struct rdg_control control = {};
	bool zerocopy;
	int err = 0;

	if (unlikely(!rdg_send_is_plain(msg)))
		err = rdg_control_prepare(rs, &control, msg, len);
	zerocopy = control.payload;
	err = err ?: rdg_send_datagram(rs, dest, &msg->msg_iter, len, cached, &control);
	if (unlikely(err)) {
		rdg_dest_unreserve(dest, len);
		rdg_control_undo(rs, &control);
	} else if (unlikely(zerocopy)) {
		rdg_count(rs->outbox->rn, tx_zerocopy);
	}
	return err;
}

int rdg_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	struct rdg_sock *rs = rdg_sk(sock->sk);
	struct rdg_tx_dgram *cached = NULL, **take = rdg_send_is_plain(msg) ? &cached : NULL;
	struct rdg_net *rn = rs->outbox->rn;
	struct rdg_endpoint to;
	struct rdg_dest *dest;
	long timeout;
	int err;

	err = rdg_send_check(rs, msg, len, &to);
	if (err)
		return err;

	dest = rdg_send_reserve(rs, &to, len, take);
	if (dest == ERR_PTR(-EAGAIN)) {
		rdg_count(rn, tx_buffer_full);
		timeout = sock_sndtimeo(&rs->sk, msg->msg_flags & MSG_DONTWAIT);
		if (timeout)
			dest = rdg_send_wait(rs, &to, len, take, timeout);
	}

	err = PTR_ERR_OR_ZERO(dest) ?: rdg_send_reserved(rs, dest, msg, len, cached);
	if (err == -EDQUOT || err == -ENOSPC)
		rdg_count(rn, limit_hits);
	if (err)
		return err;

	rdg_count(rn, tx_datagrams);
	rdg_count_add(rn, tx_bytes, len);
	return len;
}

typedef void (*rdg_dest_fn)(const struct rdg_key *key, struct rdg_outbox *box, u16 port);

static void rdg_sock_for_dest(struct rdg_sock *rs, const struct rdg_endpoint *peer, rdg_dest_fn fn)
{
	struct rdg_key key;

	rdg_sock_key(rs, peer, &key);
	fn(&key, rs->outbox, peer->port);
}

static void rdg_sock_walk_dests(struct rdg_sock *rs, rdg_dest_fn fn)
{
	struct rdg_endpoint peer = {};

	while (rdg_outbox_next_dest(rs->outbox, &peer)) {
		rdg_sock_for_dest(rs, &peer, fn);
		cond_resched();
	}
}

/* Cancels the unresolved datagrams for @peer, or all of them if @peer is NULL. */
void rdg_sock_cancel(struct rdg_sock *rs, const struct rdg_endpoint *peer)
{
	/* Until the first send nothing is queued, and the lane may still change. */
	if (!rdg_sock_has_started(rs))
		return;
	if (peer)
		rdg_sock_for_dest(rs, peer, rdg_conn_cancel);
	else
		rdg_sock_walk_dests(rs, rdg_conn_cancel);
}

/* Ends the watch of a host, and cancels and reports the datagrams for all its ports. */
void rdg_sock_evict(struct rdg_sock *rs, const struct in6_addr *host)
{
	struct rdg_endpoint peer = { .addr = *host };

	if (!rdg_sock_has_started(rs))
		return;
	lock_sock(&rs->sk);
	rdg_conn_unwatch(rs->outbox, host);
	release_sock(&rs->sk);
	do {
		rdg_sock_for_dest(rs, &peer, rdg_conn_evict);
		cond_resched();
	} while (rdg_outbox_next_dest(rs->outbox, &peer) && ipv6_addr_equal(&peer.addr, host));
}

static void rdg_sock_linger(struct rdg_sock *rs, long timeout)
{
	DEFINE_WAIT_FUNC(wait, rdg_send_wake);

	add_wait_queue(sk_sleep(&rs->sk), &wait);
	while (rdg_outbox_linger(rs->outbox) && timeout && !signal_pending(current))
		timeout = wait_woken(&wait, TASK_INTERRUPTIBLE, timeout);
	remove_wait_queue(sk_sleep(&rs->sk), &wait);
}

/* SO_LINGER means what it does for TCP: wait that long, or with 0 discard. */
void rdg_sock_finish_sending(struct rdg_sock *rs)
{
	struct sock *sk = &rs->sk;

	rdg_conn_unwatch_all(rs->outbox);
	if (sock_flag(sk, SOCK_LINGER) && !sk->sk_lingertime)
		rdg_sock_cancel(rs, NULL);
	else if (sock_flag(sk, SOCK_LINGER) && !(current->flags & PF_EXITING))
		rdg_sock_linger(rs, min_t(unsigned long, sk->sk_lingertime, MAX_SCHEDULE_TIMEOUT));

	rdg_sock_revoke_reads(rs);
	rdg_sock_walk_dests(rs, rdg_conn_orphan);
	rdg_outbox_close(rs->outbox);
	rdg_conns_shed_orphans();
}
