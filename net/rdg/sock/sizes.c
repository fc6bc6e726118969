// SPDX-License-Identifier: GPL-2.0
/*
 * SO_SNDBUF and SO_RCVBUF. The kernel caps them at net.core.wmem_max and rmem_max, which are
 * usually far below rdg's defaults. Anyone gets a default without asking, so the cap here is
 * whichever is higher.
 */
#include "sock.h"
#include "sysctl.h"

/* The caller owns the socket. */
static void rdg_sock_set_sndbuf(struct sock *sk, u32 asked)
{
	u32 cap = max_t(u32, READ_ONCE(sysctl_wmem_max), rdg_sysctl(wmem_default));

	sk->sk_userlocks |= SOCK_SNDBUF_LOCK;
	WRITE_ONCE(sk->sk_sndbuf, clamp_t(u64, 2ULL * min(asked, cap), SOCK_MIN_SNDBUF, INT_MAX));
	sk->sk_write_space(sk);
}

static void rdg_sock_set_rcvbuf(struct sock *sk, u32 asked)
{
	u32 cap = max_t(u32, READ_ONCE(sysctl_rmem_max), rdg_sysctl(rmem_default));

	sk->sk_userlocks |= SOCK_RCVBUF_LOCK;
	WRITE_ONCE(sk->sk_rcvbuf, clamp_t(u64, 2ULL * min(asked, cap), SOCK_MIN_RCVBUF, INT_MAX));
}

int rdg_option_size(struct sock *sk, int name, sockptr_t value, unsigned int len)
{
	int asked, err = rdg_option_get_int(value, len, &asked);

	if (err)
		return err;
	lock_sock(sk);
	if (name == SO_SNDBUF)
		rdg_sock_set_sndbuf(sk, asked);
	else
		rdg_sock_set_rcvbuf(sk, asked);
	release_sock(sk);
	return 0;
}

/*
 * An older kernel keeps these options to itself, but it does call this when it unlocks the
 * socket. What was asked for is lost by then, so a size at the cap stands for any larger one.
 */
void rdg_sock_check_sizes(struct sock *sk)
{
#ifndef RDG_HAVE_SOCK_CUSTOM_SOCKOPT
	if (sk->sk_userlocks & SOCK_SNDBUF_LOCK && sk->sk_sndbuf / 2 == READ_ONCE(sysctl_wmem_max))
		rdg_sock_set_sndbuf(sk, U32_MAX);
	if (sk->sk_userlocks & SOCK_RCVBUF_LOCK && sk->sk_rcvbuf / 2 == READ_ONCE(sysctl_rmem_max))
		rdg_sock_set_rcvbuf(sk, U32_MAX);
#endif
}
