/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the rest of the module use the newest kernel's names. See probes.c. */
#ifndef _RDG_COMPAT_H
#define _RDG_COMPAT_H

#include <linux/socket.h>
#include <linux/sysctl.h>
#include <linux/timer.h>
#include <net/net_namespace.h>
#include <net/tcp.h>

#ifndef RDG_HAVE_SOCKADDR_UNSIZED
#define sockaddr_unsized sockaddr
#endif

/* Older kernels look for an empty entry instead, so the table has one. */
#ifndef RDG_HAVE_REGISTER_NET_SYSCTL_SZ
static inline struct ctl_table_header *
register_net_sysctl_sz(struct net *net, const char *path, struct ctl_table *table, size_t size)
{
	return register_net_sysctl(net, path, table);
}
#endif

/* What a sysctl's handler is given. */
#ifdef RDG_HAVE_CONST_CTL_TABLE
#define rdg_ctl_table const struct ctl_table
#else
#define rdg_ctl_table struct ctl_table
#endif

#ifndef RDG_HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync del_timer_sync
#endif

#ifndef timer_container_of
#define timer_container_of from_timer
#endif

#ifndef ITER_SOURCE
#define ITER_SOURCE WRITE
#endif

#ifndef RDG_HAVE_SK_ERROR_REPORT
static inline void sk_error_report(struct sock *sk)
{
	sk->sk_error_report(sk);
}
#endif

#ifndef RDG_HAVE_SK_MEM_RECLAIM_FINAL
#define sk_mem_reclaim_final sk_mem_reclaim
#endif

/* io_uring's zero-copy sends. An older io_uring refuses them by itself. */
#ifdef RDG_HAVE_SOCK_SUPPORT_ZC
#define rdg_allow_uring_zerocopy(sock)	set_bit(SOCK_SUPPORT_ZC, &(sock)->flags)
#define rdg_msg_ubuf(msg)		((msg)->msg_ubuf)
#else
#define rdg_allow_uring_zerocopy(sock)	((void)(sock))
#define rdg_msg_ubuf(msg)		((void)(msg), (struct ubuf_info *)NULL)
#define net_zcopy_get(ubuf)		((void)(ubuf))
#define net_zcopy_put(ubuf)		((void)(ubuf))
#endif

/* Has the options at level SOL_SOCKET come to the socket's own setsockopt(), if they can. */
static inline void rdg_take_socket_options(struct socket *sock)
{
#ifdef RDG_HAVE_SOCK_CUSTOM_SOCKOPT
	set_bit(SOCK_CUSTOM_SOCKOPT, &sock->flags);
#endif
}

/*
 * Adds parts of pages, @len bytes in all, to a locked TCP socket by reference. Returns as
 * sendmsg() does.
 */
static inline int rdg_tcp_splice(struct sock *sk, const struct bio_vec *vecs, u32 count, u32 len,
				 int flags)
{
#ifdef RDG_HAVE_TCP_SENDPAGE_LOCKED
	int n, written = 0;

	for (; count--; vecs++) {
		n = tcp_sendpage_locked(sk, vecs->bv_page, vecs->bv_offset, vecs->bv_len,
					flags | (count ? MSG_MORE | MSG_SENDPAGE_NOTLAST : 0));
		if (n < 0)
			return written ?: n;
		written += n;
		if (n < vecs->bv_len)
			break;
	}
	return written;
#else
	struct msghdr msg = { .msg_flags = flags | MSG_SPLICE_PAGES };

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, vecs, count, len);
	return tcp_sendmsg_locked(sk, &msg, len);
#endif
}

#endif /* _RDG_COMPAT_H */
