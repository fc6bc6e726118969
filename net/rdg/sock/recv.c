// SPDX-License-Identifier: GPL-2.0
/* Receiving datagrams and reports. */
#include <linux/sched/signal.h>

#include "sock.h"

static void rdg_recv_name(struct rdg_sock *rs, struct msghdr *msg,
			  const struct rdg_endpoint *from)
{
	if (msg->msg_name)
		msg->msg_namelen = rdg_addr_build(msg->msg_name, READ_ONCE(rs->name_family),
						  from, READ_ONCE(rs->scope));
}

static int rdg_recv_report(struct rdg_sock *rs, struct msghdr *msg)
{
	struct rdg_endpoint about;
	struct rdg_report report;

	if (!rdg_report_take(rs->outbox, &about, &report))
		return -EAGAIN;
	if (report.kind != RDG_REPORT_OVERFLOW)
		rdg_recv_name(rs, msg, &about);
	msg->msg_flags |= MSG_ERRQUEUE;
	return put_cmsg(msg, SOL_RDG, RDG_CMSG_REPORT, sizeof(report), &report);
}

/* The datagram stays queued until it has been copied, so a fault loses nothing. */
static int rdg_recv_datagram(struct rdg_sock *rs, struct msghdr *msg, size_t size, int flags)
{
	struct rdg_dgram *dgram = rdg_port_peek(rs->port);
	struct rdg_endpoint from;
	u32 len;

	lockdep_assert_held(&rs->read_lock);
	if (!dgram)
		return -EAGAIN;

	len = min_t(size_t, size, dgram->len);
	if (!rdg_dgram_copy_out(dgram, &msg->msg_iter, len))
		return -EFAULT;
	if (len < dgram->len)
		msg->msg_flags |= MSG_TRUNC;
	if (flags & MSG_TRUNC)
		len = dgram->len;
	from.addr = dgram->from;
	from.port = dgram->sport;
	rdg_recv_name(rs, msg, &from);

	if (!(flags & MSG_PEEK))
		rdg_port_consume(rs->port, dgram);
	return len;
}

static int rdg_recv_try(struct rdg_sock *rs, struct msghdr *msg, size_t size, int flags)
{
	/* Read first: nothing is queued after it is set. */
	bool shut = smp_load_acquire(&rs->sk.sk_shutdown) & RCV_SHUTDOWN;
	int ret = sock_error(&rs->sk);

	if (ret)
		return ret;
	ret = -EAGAIN;
	if (rdg_port_is_readable(rs->port)) {
		if (mutex_lock_interruptible(&rs->read_lock))
			return -ERESTARTSYS;
		ret = rdg_recv_datagram(rs, msg, size, flags);
		mutex_unlock(&rs->read_lock);
	}
	return ret == -EAGAIN && shut ? 0 : ret;
}

static bool rdg_recv_has_news(struct rdg_sock *rs)
{
	return rdg_port_is_readable(rs->port) || READ_ONCE(rs->sk.sk_err) ||
	       READ_ONCE(rs->sk.sk_shutdown) & RCV_SHUTDOWN;
}

static long rdg_recv_wait(struct rdg_sock *rs, long timeout)
{
	DEFINE_WAIT(wait);

	prepare_to_wait(sk_sleep(&rs->sk), &wait, TASK_INTERRUPTIBLE);
	if (!rdg_recv_has_news(rs))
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
		timeout = rdg_recv_wait(rs, timeout);
	}
}
