/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the rest of the module use the newest kernel's names. See probes.c. */
#ifndef _RDG_COMPAT_H
#define _RDG_COMPAT_H

#include <linux/socket.h>
#include <linux/sysctl.h>
#include <linux/timer.h>
#include <net/net_namespace.h>
#include <net/tcp.h>

#include "rdg_features.h"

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

/* Adds part of a page to a locked TCP socket by reference. Returns as sendmsg() does. */
static inline int rdg_tcp_splice_page(struct sock *sk, struct page *page, u32 offset, u32 len,
				      int flags)
{
#ifdef RDG_HAVE_TCP_SENDPAGE_LOCKED
	return tcp_sendpage_locked(sk, page, offset, len, flags);
#else
	struct msghdr msg = { .msg_flags = flags | MSG_SPLICE_PAGES };
	struct bio_vec vec;

	bvec_set_page(&vec, page, len, offset);
	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, &vec, 1, len);
	return tcp_sendmsg_locked(sk, &msg, len);
#endif
}

#endif /* _RDG_COMPAT_H */
