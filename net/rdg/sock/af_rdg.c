// SPDX-License-Identifier: GPL-2.0
/* The socket family: its registration, and creating, polling and closing sockets. */
#include <asm/ioctls.h>
#include <linux/compat.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/rds.h>
#include <linux/sockios.h>

#include "sock.h"
#include "sysctl.h"

/* Socket memory accounting serves to charge cgroups; the limits are in quota.c. */
static atomic_long_t rdg_memory_allocated;
#ifdef RDG_HAVE_PER_CPU_FW_ALLOC
static DEFINE_PER_CPU(int, rdg_memory_per_cpu);
#endif
/* Old kernels scale these up where pages are large. */
static long rdg_memory_limits[3] = { [0 ... 2] = LONG_MAX >> PAGE_SHIFT };

static struct proto rdg_proto = {
	.name = "RDG",
	.owner = THIS_MODULE,
	.obj_size = sizeof(struct rdg_sock),
	.release_cb = rdg_sock_check_sizes,
	.memory_allocated = &rdg_memory_allocated,
#ifdef RDG_HAVE_PER_CPU_FW_ALLOC
	.per_cpu_fw_alloc = &rdg_memory_per_cpu,
#endif
	.sysctl_mem = rdg_memory_limits,
};

/* Old kernels need preemption off for this. */
static void rdg_sock_count(struct net *net, int change)
{
	preempt_disable();
	sock_prot_inuse_add(net, &rdg_proto, change);
	preempt_enable();
}

/* Records the calling process as the socket's owner, and lists the socket in its namespace. */
void rdg_sock_set_owner(struct rdg_sock *rs)
{
	struct rdg_net *rn = rdg_net(sock_net(&rs->sk));

	mutex_lock(&rn->lock);
	put_pid(rs->pid);
	rs->pid = get_pid(task_tgid(current));
	get_task_comm(rs->command, current);
	if (list_empty(&rs->node))
		list_add_tail(&rs->node, &rn->sockets);
	mutex_unlock(&rn->lock);
}

/* Also undoes a creation that failed half-way. */
static int rdg_release(struct socket *sock)
{
	struct sock *sk = sock->sk;
	struct rdg_sock *rs;
	struct rdg_net *rn;

	if (!sk)
		return 0;
	rs = rdg_sk(sk);
	rn = rdg_net(sock_net(sk));

	mutex_lock(&rn->lock);
	list_del(&rs->node);
	mutex_unlock(&rn->lock);

	/* The port first: a peer that lingers may be waiting for room in it. */
	if (rs->port) {
		rdg_sock_revoke_regions(rs);
		rdg_port_close(rs->port);
	}
	if (rs->outbox)
		rdg_sock_finish_sending(rs);
	if (rs->bound)
		rdg_links_release(sock_net(sk));
	rdg_user_remove_socket(rs->user);
	put_pid(rs->pid);

	/* Some kernels allow SO_RESERVE_MEM on any socket that has accounting. */
	sk_mem_reclaim_final(sk);
	rdg_sock_count(sock_net(sk), -1);
	sock_orphan(sk);
	sock->sk = NULL;
	sock_put(sk);
	return 0;
}

static __poll_t rdg_poll(struct file *file, struct socket *sock, poll_table *wait)
{
	struct sock *sk = sock->sk;
	struct rdg_sock *rs = rdg_sk(sk);
	const struct rdg_completions *completions = &rs->outbox->completions;
	__poll_t mask = 0;
	u8 shutdown;

	sock_poll_wait(file, sock, wait);
	shutdown = READ_ONCE(sk->sk_shutdown);

	if (READ_ONCE(rs->outbox->reports.count) || READ_ONCE(sk->sk_err))
		mask |= EPOLLERR;
	if (READ_ONCE(completions->nr_unread))
		mask |= completions->readable ? EPOLLIN | EPOLLRDNORM : EPOLLERR;
	if (rdg_port_is_readable(rs->port))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (shutdown & RCV_SHUTDOWN)
		mask |= EPOLLIN | EPOLLRDNORM | EPOLLRDHUP;
	if (shutdown == SHUTDOWN_MASK)
		mask |= EPOLLHUP;
	/*
	 * Go takes a lone POLLERR for a descriptor that cannot be polled, and fails reads.
	 * Asking the outbox has side effects on POLLOUT, so ask only if the caller wants it.
	 */
	if (shutdown & SEND_SHUTDOWN || (mask & EPOLLERR && sk->sk_type == SOCK_DGRAM) ||
	    (poll_requested_events(wait) & (EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND) &&
	     rdg_outbox_is_writable(rs->outbox)))
		mask |= EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND;
	return mask;
}

static int rdg_shutdown(struct socket *sock, int how)
{
	struct sock *sk = sock->sk;
	u8 shutdown = how + 1;

	if (how < SHUT_RD || how > SHUT_RDWR)
		return -EINVAL;

	lock_sock(sk);
	if (shutdown & RCV_SHUTDOWN)
		rdg_port_shutdown(rdg_sk(sk)->port);
	/* Pairs with rdg_recv_try(). */
	smp_store_release(&sk->sk_shutdown, sk->sk_shutdown | shutdown);
	sk->sk_state_change(sk);
	release_sock(sk);
	return 0;
}

static int rdg_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg)
{
	struct rdg_sock *rs = rdg_sk(sock->sk);
	int __user *result = (int __user *)arg;

	switch (cmd) {
	case SIOCINQ:
		return put_user(rdg_port_next_len(rs->port), result);
	case SIOCOUTQ:
		return put_user(min_t(u64, READ_ONCE(rs->outbox->bytes), INT_MAX), result);
	case RDG_IOC_INFO:
		return rdg_ioctl_info(sock->sk, result);
	case RDG_IOC_RESET:
		return rdg_ioctl_reset(sock->sk, result);
	case RDG_IOC_LEND:
		return rdg_ioctl_lend(rs, (void __user *)arg);
	case RDG_IOC_REVOKE:
		return rdg_ioctl_revoke(rs, result);
	default:
		return rdg_rds_ioctl(rs, cmd, result);
	}
}

#ifdef CONFIG_COMPAT
static int rdg_compat_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg)
{
	return rdg_ioctl(sock, cmd, (unsigned long)compat_ptr(arg));
}
#endif

/* The family can be changed at load time, or be AF_RDS, so only sk_family is reliable. */
static const struct proto_ops rdg_ops = {
	.family = PF_RDG,
	.owner = THIS_MODULE,
	.release = rdg_release,
	.bind = rdg_bind,
	.connect = rdg_connect,
	.socketpair = sock_no_socketpair,
	.accept = sock_no_accept,
	.getname = rdg_getname,
	.poll = rdg_poll,
	.ioctl = rdg_ioctl,
#ifdef CONFIG_COMPAT
	.compat_ioctl = rdg_compat_ioctl,
#endif
	.listen = sock_no_listen,
	.shutdown = rdg_shutdown,
	.setsockopt = rdg_setsockopt,
	.getsockopt = rdg_getsockopt,
	.sendmsg = rdg_sendmsg,
	.recvmsg = rdg_recvmsg,
	.mmap = sock_no_mmap,
};

/* Set once loading can no longer fail, so that a failed load leaves no sockets behind. */
static bool rdg_open_for_business;

static int rdg_create(struct net *net, struct socket *sock, int protocol, int kern, int family)
{
	struct rdg_user *user;
	struct rdg_sock *rs;
	struct sock *sk;

	if (!READ_ONCE(rdg_open_for_business))
		return -EAFNOSUPPORT;
	if (sock->type != SOCK_SEQPACKET && (sock->type != SOCK_DGRAM || family == PF_RDS))
		return -ESOCKTNOSUPPORT;
	if (protocol)
		return -EPROTONOSUPPORT;

	user = rdg_user_add_socket();
	if (user == ERR_PTR(-EDQUOT))
		rdg_count(rdg_net(net), limit_hits);
	if (IS_ERR(user))
		return PTR_ERR(user);
	sk = sk_alloc(net, family, GFP_KERNEL_ACCOUNT, &rdg_proto, kern);
	if (!sk) {
		rdg_user_remove_socket(user);
		return -ENOMEM;
	}

	sock->ops = &rdg_ops;
	rdg_allow_uring_zerocopy(sock);
	rdg_take_socket_options(sock);
	sock_init_data(sock, sk);
	rdg_sock_count(net, 1);
	sk->sk_sndbuf = 2 * rdg_sysctl(wmem_default);
	sk->sk_rcvbuf = 2 * rdg_sysctl(rmem_default);

	rs = rdg_sk(sk);
	INIT_LIST_HEAD(&rs->node);
	rs->user = user;
	rs->name_family = AF_INET;
	rs->rds_transport = RDS_TRANS_NONE;
	rs->port = rdg_port_create(sk, user);
	rs->outbox = rdg_outbox_create(sk, user);
	if (!rs->port || !rs->outbox) {
		rdg_release(sock);
		sock->ops = NULL;
		return -ENOMEM;
	}
	/* Programs for RDS and for UDP do not expect reports, and would never read them. */
	rs->outbox->reports.errors = !rdg_sock_is_rds(rs) && sock->type == SOCK_SEQPACKET;
	rs->outbox->completions.readable = rdg_sock_is_rds(rs);
	rdg_sock_set_owner(rs);
	return 0;
}

static int rdg_create_native(struct net *net, struct socket *sock, int protocol, int kern)
{
	return rdg_create(net, sock, protocol, kern, rdg_family);
}

static int rdg_create_rds(struct net *net, struct socket *sock, int protocol, int kern)
{
	return rdg_create(net, sock, protocol, kern, PF_RDS);
}

static struct net_proto_family rdg_native __ro_after_init = {
	.create = rdg_create_native,
	.owner = THIS_MODULE,
};

static const struct net_proto_family rdg_rds = {
	.family = PF_RDS,
	.create = rdg_create_rds,
	.owner = THIS_MODULE,
};

/**
 * rdg_sockets_init() - register the address family, and AF_RDS if that is asked for
 *
 * Programs can create sockets once this succeeds, so it must be the last step of
 * loading.
 *
 * Context: Process context. May sleep.
 * Return: 0 or a negative errno.
 */
int rdg_sockets_init(void)
{
	int err;

	if (rdg_family == AF_UNSPEC || rdg_family == AF_RDS || rdg_family >= NPROTO) {
		pr_err("family=%u is not usable: choose a free number from 1 to %u, and use rds_compat=1 for AF_RDS\n",
		       rdg_family, NPROTO - 1);
		return -EINVAL;
	}
	err = proto_register(&rdg_proto, 0);
	if (err)
		return err;

	rdg_native.family = rdg_family;
	err = sock_register(&rdg_native);
	if (err) {
		pr_err("address family %u is taken: choose a free number with family=N\n",
		       rdg_family);
		goto unregister_proto;
	}
	if (rdg_rds_compat) {
		err = sock_register(&rdg_rds);
		if (err) {
			pr_err("AF_RDS is taken, probably by rds.ko: unload that, or leave out rds_compat=1\n");
			goto unregister_native;
		}
	}
	WRITE_ONCE(rdg_open_for_business, true);
	return 0;

unregister_native:
	sock_unregister(rdg_family);
unregister_proto:
	proto_unregister(&rdg_proto);
	return err;
}

/**
 * rdg_sockets_exit() - undo rdg_sockets_init()
 *
 * Context: Process context. No socket is left, since each holds the module.
 */
void rdg_sockets_exit(void)
{
	if (rdg_rds_compat)
		sock_unregister(AF_RDS);
	sock_unregister(rdg_family);
	proto_unregister(&rdg_proto);
}
