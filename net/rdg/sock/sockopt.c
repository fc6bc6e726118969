// SPDX-License-Identifier: GPL-2.0
/* The options at level SOL_RDG. */
#include "sock.h"

int rdg_option_get_int(sockptr_t value, unsigned int len, int *result)
{
	if (len < sizeof(*result))
		return -EINVAL;
	return copy_from_sockptr(result, value, sizeof(*result)) ? -EFAULT : 0;
}

int rdg_option_put(char __user *value, int __user *len, const void *result, int size)
{
	int room;

	if (get_user(room, len))
		return -EFAULT;
	if (room < size)
		return -EINVAL;
	return put_user(size, len) || copy_to_user(value, result, size) ? -EFAULT : 0;
}

/* For %RDG_CANCEL_SENT_TO and %RDG_EVICT. */
static int rdg_option_cancel(struct rdg_sock *rs, int name, sockptr_t value, unsigned int len)
{
	union rdg_sockaddr address;
	struct rdg_endpoint peer;
	int err;

	if (!len && name == RDG_CANCEL_SENT_TO) {
		rdg_sock_cancel(rs, NULL);
		return 0;
	}
	len = min_t(size_t, len, sizeof(address));
	if (copy_from_sockptr(&address, value, len))
		return -EFAULT;
	err = rdg_sock_parse_peer(rs, &address, len, &peer);
	if (err < 0)
		return err;
	if (name == RDG_EVICT)
		rdg_sock_evict(rs, &peer.addr);
	else
		rdg_sock_cancel(rs, &peer);
	return 0;
}

int rdg_sock_set_lane(struct rdg_sock *rs, int lane)
{
	int err = 0;

	if (lane < 0 || lane > U8_MAX)
		return -EINVAL;
	lock_sock(&rs->sk);
	if (rs->started)
		err = -EINVAL;
	else
		WRITE_ONCE(rs->lane, lane);
	release_sock(&rs->sk);
	return err;
}

static void rdg_option_set_outbox(struct rdg_outbox *box, int name, int number)
{
	spin_lock_bh(&box->lock);
	if (name == RDG_RECVERR)
		box->reports.errors = number;
	else if (name == RDG_DEADLINE)
		WRITE_ONCE(box->deadline_ms, number);
	else if (name == RDG_CONFIRM)
		box->confirm = number;
	else if (name == RDG_RECVINSTANCE)
		WRITE_ONCE(box->reports.instances, number);
	else
		WRITE_ONCE(box->peer_events, number);
	spin_unlock_bh(&box->lock);
}

/* The kernel allows SO_ZEROCOPY only for the families that it knows. */
static int rdg_option_zerocopy(struct sock *sk, sockptr_t value, unsigned int len)
{
	int on, err = rdg_option_get_int(value, len, &on);

	if (err)
		return err;
	if (on < 0 || on > 1)
		return -EINVAL;
	lock_sock(sk);
	sock_valbool_flag(sk, SOCK_ZEROCOPY, on);
	release_sock(sk);
	return 0;
}

int rdg_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int len)
{
	struct rdg_sock *rs = rdg_sk(sock->sk);
	int number, err;

	if ((level == SOL_SOCKET && name == SO_ZEROCOPY) ||
	    (level == SOL_RDG && name == RDG_ZEROCOPY))
		return rdg_option_zerocopy(&rs->sk, value, len);
	if (level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_RCVBUF))
		return rdg_option_size(&rs->sk, name, value, len);
	if (level == SOL_SOCKET)
		return sock_setsockopt(sock, level, name, value, len);
	if (level == SOL_RDS && rdg_sock_is_rds(rs))
		return rdg_rds_setsockopt(sock, name, value, len);
	if (level != SOL_RDG)
		return -ENOPROTOOPT;
	if (name == RDG_CANCEL_SENT_TO || name == RDG_EVICT)
		return rdg_option_cancel(rs, name, value, len);
	if ((name < RDG_RECVERR || name > RDG_LANE) && name != RDG_RECVINSTANCE)
		return -ENOPROTOOPT;

	err = rdg_option_get_int(value, len, &number);
	if (err)
		return err;
	if (name == RDG_LANE)
		return rdg_sock_set_lane(rs, number);
	if (name == RDG_DEADLINE && number < 0)
		return -EINVAL;

	lock_sock(&rs->sk);
	rdg_option_set_outbox(rs->outbox, name, number);
	if (name == RDG_PEER_EVENTS && !number)
		rdg_conn_unwatch_all(rs->outbox);
	release_sock(&rs->sk);
	return 0;
}

int rdg_getsockopt(struct socket *sock, int level, int name, char __user *value, int __user *len)
{
	struct rdg_sock *rs = rdg_sk(sock->sk);
	struct rdg_outbox *box = rs->outbox;
	int number;
	u64 next;

	if (level == SOL_RDS && rdg_sock_is_rds(rs))
		return rdg_rds_getsockopt(sock, name, value, len);
	if (level != SOL_RDG)
		return -ENOPROTOOPT;

	switch (name) {
	case RDG_RECVERR:
		number = READ_ONCE(box->reports.errors);
		break;
	case RDG_DEADLINE:
		number = READ_ONCE(box->deadline_ms);
		break;
	case RDG_CONFIRM:
		number = READ_ONCE(box->confirm);
		break;
	case RDG_PEER_EVENTS:
		number = READ_ONCE(box->peer_events);
		break;
	case RDG_LANE:
		number = READ_ONCE(rs->lane);
		break;
	case RDG_ZEROCOPY:
		number = sock_flag(&rs->sk, SOCK_ZEROCOPY);
		break;
	case RDG_RECVINSTANCE:
		number = READ_ONCE(box->reports.instances);
		break;
	case RDG_INSTANCE:
		return rdg_option_put(value, len, &rdg_instance, sizeof(rdg_instance));
	case RDG_NEXT_NUMBER:
		spin_lock_bh(&box->lock);
		next = box->next_number;
		spin_unlock_bh(&box->lock);
		return rdg_option_put(value, len, &next, sizeof(next));
	default:
		return -ENOPROTOOPT;
	}
	return rdg_option_put(value, len, &number, sizeof(number));
}
