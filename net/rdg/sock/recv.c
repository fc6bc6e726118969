// SPDX-License-Identifier: GPL-2.0
/* Receiving datagrams and reports. */
#include <linux/rds.h>
#include <linux/sched/signal.h>
#include <net/busy_poll.h>

#include "sock.h"

static void rdg_recv_name(struct rdg_sock *rs, struct msghdr *msg, const struct rdg_endpoint *from)
{
	if (msg->msg_name)
		msg->msg_namelen = rdg_addr_build(msg->msg_name, READ_ONCE(rs->name_family),
						  from, READ_ONCE(rs->scope));
}

static bool rdg_report_is_event(const struct rdg_report *report)
{
	return report->kind >= RDG_REPORT_PEER_UNREACHABLE &&
	       report->kind <= RDG_REPORT_PEER_RESTARTED;
}

static int rdg_recv_report(struct rdg_sock *rs, struct msghdr *msg)
{
	struct rdg_notice notice;
	int err;

	if (!rdg_report_take(rs->outbox, &notice))
		return rdg_sock_is_rds(rs) ? -EAGAIN : rdg_recv_completion(rs, msg);
	if (notice.report.kind != RDG_REPORT_OVERFLOW)
		rdg_recv_name(rs, msg, &notice.about);
	msg->msg_flags |= MSG_ERRQUEUE;
	err = put_cmsg(msg, SOL_RDG, RDG_CMSG_REPORT, sizeof(notice.report), &notice.report);
	if (err || !rdg_report_is_event(&notice.report) ||
	    !READ_ONCE(rs->outbox->reports.instances))
		return err;
	return put_cmsg(msg, SOL_RDG, RDG_CMSG_INSTANCE, sizeof(notice.instance), &notice.instance);
}

/*
 * The kernel's own code for this needs an skb. As there, a datagram that came before the
 * option was set gets the time of reading.
 */
static void rdg_recv_timestamp(const struct sock *sk, struct msghdr *msg, ktime_t arrival)
{
	struct timespec64 at = ktime_to_timespec64(arrival ?: ktime_get_real());
	bool ns = sock_flag(sk, SOCK_RCVTSTAMPNS);
	long fraction = ns ? at.tv_nsec : at.tv_nsec / NSEC_PER_USEC;
	/* In each pair of options, the timeval is laid out like the timespec. */
	struct __kernel_old_timespec old = { at.tv_sec, fraction };
	struct __kernel_timespec new = { at.tv_sec, fraction };

	if (sock_flag(sk, SOCK_TSTAMP_NEW))
		put_cmsg(msg, SOL_SOCKET, ns ? SO_TIMESTAMPNS_NEW : SO_TIMESTAMP_NEW, sizeof(new),
			 &new);
	else
		put_cmsg(msg, SOL_SOCKET, ns ? SO_TIMESTAMPNS_OLD : SO_TIMESTAMP_OLD, sizeof(old),
			 &old);
}

/* A datagram that cannot be copied goes back to the queue, so a fault loses nothing. */
static int rdg_recv_datagram(struct rdg_sock *rs, struct msghdr *msg, size_t size, int flags)
{
	struct rdg_rx_dgram *dgram = rdg_port_take(rs->port, flags & MSG_PEEK);
	u32 len;

	if (!dgram)
		return -EAGAIN;

	len = min_t(size_t, size, dgram->len);
	if (!rdg_rx_dgram_copy_out(dgram, &msg->msg_iter, len)) {
		if (flags & MSG_PEEK)
			rdg_port_consume(rs->port, dgram);
		else
			rdg_port_put_back(rs->port, dgram, &rs->sk);
		return -EFAULT;
	}
	if (len < dgram->len)
		msg->msg_flags |= MSG_TRUNC;
	if (flags & MSG_TRUNC)
		len = dgram->len;
	rdg_recv_name(rs, msg, &(struct rdg_endpoint){ dgram->from, dgram->sport });
	if (unlikely(dgram->cookie) && rdg_sock_is_rds(rs))
		put_cmsg(msg, SOL_RDS, RDS_CMSG_RDMA_DEST, sizeof(dgram->cookie), &dgram->cookie);
	if (sock_flag(&rs->sk, SOCK_RCVTSTAMP))
		rdg_recv_timestamp(&rs->sk, msg, dgram->arrival);

	rdg_port_consume(rs->port, dgram);
	return len;
}

/* On RDS, completions come with the datagrams. One who only peeks does not get them. */
static bool rdg_recv_has_completion(const struct rdg_sock *rs, enum rdg_tx_buffer_kind kind,
				    int flags)
{
	return rdg_sock_is_rds(rs) && !(flags & MSG_PEEK) &&
	       !list_empty(&rs->outbox->completions.unread[kind]);
}

static int rdg_recv_try(struct rdg_sock *rs, struct msghdr *msg, size_t size, int flags)
{
	/* Pairs with rdg_shutdown(). Once this is set, no more datagrams are queued. */
	bool shut = smp_load_acquire(&rs->sk.sk_shutdown) & RCV_SHUTDOWN;
	int ret = sock_error(&rs->sk);

	if (ret)
		return ret;
	if (unlikely(rdg_recv_has_completion(rs, RDG_TX_TRANSFER, flags))) {
		ret = rdg_rds_recv_notifications(rs, msg);
		if (ret != -EAGAIN)
			return ret;
	}
	ret = rdg_port_is_readable(rs->port) ? rdg_recv_datagram(rs, msg, size, flags) : -EAGAIN;
	/* These go with a datagram, or alone to a reader who would not wait for one. */
	if (unlikely(rdg_recv_has_completion(rs, RDG_TX_PAYLOAD, flags)) &&
	    (ret >= 0 || (ret == -EAGAIN && flags & MSG_DONTWAIT)) &&
	    rdg_rds_recv_zerocopy(rs, msg))
		return max(ret, 0);
	return ret == -EAGAIN && shut ? 0 : ret;
}

/* Ignores the wake-ups for room to send. Returning 0 passes them on to other waiters. */
static int rdg_recv_wake(struct wait_queue_entry *wait, unsigned int mode, int sync, void *key)
{
	if (key && !(key_to_poll(key) & (EPOLLIN | EPOLLERR)))
		return 0;
	return autoremove_wake_function(wait, mode, sync, key);
}

static bool rdg_recv_has_news(struct rdg_sock *rs, int flags)
{
	return rdg_port_is_readable(rs->port) || READ_ONCE(rs->sk.sk_err) ||
	       rdg_recv_has_completion(rs, RDG_TX_TRANSFER, flags) ||
	       READ_ONCE(rs->sk.sk_shutdown) & RCV_SHUTDOWN;
}

/*
 * Spins for as long as SO_BUSY_POLL says, and returns what is left of @timeout. Completions
 * still come by interrupt, so this saves the reader's sleep and wake-up.
 */
static long rdg_recv_spin(struct rdg_sock *rs, long timeout, int flags)
{
	unsigned long start = busy_loop_current_time(), began = jiffies;
	long spent = 0;

	while (!rdg_recv_has_news(rs, flags) && spent < timeout && !signal_pending(current) &&
	       !sk_busy_loop_timeout(&rs->sk, start)) {
		cond_resched();
		cpu_relax();
		spent = jiffies - began;
	}
	if (rdg_recv_has_news(rs, flags))
		rdg_count(rs->outbox->rn, rx_busy_polls);
	return timeout == MAX_SCHEDULE_TIMEOUT ? timeout : max(timeout - spent, 0L);
}

/*
 * A datagram wakes one reader, which tries to take it before it heeds a signal or
 * its timeout. Those who only peek would leave it there, so they are all woken.
 */
static long rdg_recv_wait(struct rdg_sock *rs, long timeout, int flags)
{
	DEFINE_WAIT_FUNC(wait, rdg_recv_wake);

	if (sk_can_busy_loop(&rs->sk))
		timeout = rdg_recv_spin(rs, timeout, flags);
	if (flags & MSG_PEEK)
		prepare_to_wait(sk_sleep(&rs->sk), &wait, TASK_INTERRUPTIBLE);
	else
		prepare_to_wait_exclusive(sk_sleep(&rs->sk), &wait, TASK_INTERRUPTIBLE);
	if (!rdg_recv_has_news(rs, flags))
		timeout = schedule_timeout(timeout);
	finish_wait(sk_sleep(&rs->sk), &wait);
	return timeout;
}

int rdg_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags)
{
	struct rdg_sock *rs = rdg_sk(sock->sk);
	long timeout = sock_rcvtimeo(&rs->sk, flags & MSG_DONTWAIT);
	int ret;

	if (flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (flags & MSG_ERRQUEUE)
		return rdg_recv_report(rs, msg);

	for (;;) {
		ret = rdg_recv_try(rs, msg, len, flags);
		if (ret != -EAGAIN || !timeout)
			return ret;
		if (signal_pending(current))
			return sock_intr_errno(timeout);
		timeout = rdg_recv_wait(rs, timeout, flags);
	}
}
