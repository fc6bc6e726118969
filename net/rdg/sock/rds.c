// SPDX-License-Identifier: GPL-2.0
/* What an AF_RDS socket has beyond an AF_RDG one: RDS's options and ioctls. */
#include <linux/rds.h>

#include "sock.h"

/* Any transport that the namespace allows is taken. It does not choose a connection's path. */
static int rdg_rds_set_transport(struct rdg_sock *rs, sockptr_t value, unsigned int len)
{
	int transport, err = rdg_option_get_int(value, len, &transport);
	bool tcp = READ_ONCE(rdg_net(sock_net(&rs->sk))->tcp);

	if (err)
		return err;
	if (transport < 0 || transport >= RDS_TRANS_COUNT)
		return -EINVAL;
	if (transport != RDS_TRANS_IB && !(transport == RDS_TRANS_TCP && tcp))
		return -ENOPROTOOPT;

	lock_sock(&rs->sk);
	if (rs->bound || rs->rds_transport != RDS_TRANS_NONE)
		err = -EOPNOTSUPP;
	else
		WRITE_ONCE(rs->rds_transport, transport);
	release_sock(&rs->sk);
	return err;
}

int rdg_rds_setsockopt(struct socket *sock, int name, sockptr_t value, unsigned int len)
{
	int ignored;

	switch (name) {
	case RDS_CANCEL_SENT_TO:
		return rdg_setsockopt(sock, SOL_RDG, RDG_CANCEL_SENT_TO, value, len);
	case RDS_RECVERR:
		return rdg_setsockopt(sock, SOL_RDG, RDG_RECVERR, value, len);
	case RDS_CONG_MONITOR:
		/* RDS's updates end an ENOBUFS for congestion, which rdg never returns. */
		return rdg_option_get_int(value, len, &ignored);
	case SO_RDS_TRANSPORT:
		return rdg_rds_set_transport(rdg_sk(sock->sk), value, len);
	case RDS_GET_MR:
	case RDS_GET_MR_FOR_DEST:
	case RDS_FREE_MR:
		return rdg_rds_set_region(rdg_sk(sock->sk), name, value, len);
	default:
		return -ENOPROTOOPT;
	}
}

int rdg_rds_getsockopt(struct socket *sock, int name, char __user *value, int __user *len)
{
	struct rdg_sock *rs = rdg_sk(sock->sk);
	int transport = READ_ONCE(rs->rds_transport);

	switch (name) {
	case RDS_RECVERR:
		return rdg_getsockopt(sock, SOL_RDG, RDG_RECVERR, value, len);
	case SO_RDS_TRANSPORT:
		if (transport == RDS_TRANS_NONE && rdg_sock_is_bound(rs))
			transport = RDS_TRANS_IB;
		return rdg_option_put(value, len, &transport, sizeof(transport));
	default:
		return rdg_rds_info(sock_net(&rs->sk), name, value, len);
	}
}

int rdg_rds_ioctl(struct rdg_sock *rs, unsigned int cmd, void __user *arg)
{
	rds_tos_t __user *tos = arg;
	rds_tos_t lane;

	if (!rdg_sock_is_rds(rs))
		return -ENOIOCTLCMD;

	switch (cmd) {
	case SIOCRDSSETTOS:
		return get_user(lane, tos) ?: rdg_sock_set_lane(rs, lane);
	case SIOCRDSGETTOS:
		return put_user(READ_ONCE(rs->lane), tos);
	default:
		return -ENOIOCTLCMD;
	}
}
