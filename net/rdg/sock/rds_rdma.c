// SPDX-License-Identifier: GPL-2.0
/* RDS's names for regions, transfers, zero-copy sends and their completions. */
#include <linux/rds.h>

#include "queue/region.h"
#include "sock.h"

/* A region of RDS's can always be both read and written. */
static int rdg_rds_lend(struct rdg_sock *rs, const struct rds_iovec *vec, u64 cookie_addr,
			u64 flags, u64 *cookie)
{
	struct rdg_lend_request request = {
		.rights = RDG_LEND_READ | RDG_LEND_WRITE,
		.address = vec->addr,
		.length = vec->bytes,
	};

	return rdg_sock_lend(rs, &request, flags & RDS_RDMA_USE_ONCE, u64_to_user_ptr(cookie_addr),
			     cookie);
}

static int rdg_rds_get_args(void *args, size_t size, sockptr_t value, unsigned int len)
{
	if (len != size)
		return -EINVAL;
	return copy_from_sockptr(args, value, size) ? -EFAULT : 0;
}

/* For RDS_GET_MR, RDS_GET_MR_FOR_DEST and RDS_FREE_MR. */
int rdg_rds_set_region(struct rdg_sock *rs, int name, sockptr_t value, unsigned int len)
{
	struct rds_get_mr_for_dest_args dest;
	struct rds_free_mr_args free;
	struct rds_get_mr_args get;
	u64 cookie;
	int err;

	if (name == RDS_GET_MR)
		return rdg_rds_get_args(&get, sizeof(get), value, len) ?:
		       rdg_rds_lend(rs, &get.vec, get.cookie_addr, get.flags, &cookie);
	if (name == RDS_GET_MR_FOR_DEST)
		return rdg_rds_get_args(&dest, sizeof(dest), value, len) ?:
		       rdg_rds_lend(rs, &dest.vec, dest.cookie_addr, dest.flags, &cookie);

	err = rdg_rds_get_args(&free, sizeof(free), value, len);
	if (err)
		return err;
	/* Cookie 0 asks that freed regions become unreachable, which here they already are. */
	if (!rdg_sock_is_bound(rs) || (free.cookie && !rdg_sock_revoke(rs, free.cookie)))
		return -EINVAL;
	return 0;
}

static int rdg_rds_give_cookie(struct rdg_sock *rs, struct rdg_control *control, u64 cookie)
{
	return rdg_sock_make_transfer(rs, control, &(struct rdg_transfer){ .cookie = cookie }, NULL,
				      0);
}

static int rdg_rds_map(struct rdg_sock *rs, struct rdg_control *control,
		       const struct rds_get_mr_args *args)
{
	if (control->transfer)
		return -EINVAL;
	return rdg_rds_lend(rs, &args->vec, args->cookie_addr, args->flags, &control->lent) ?:
	       rdg_rds_give_cookie(rs, control, control->lent);
}

static void rdg_rds_set_notify(struct rdg_sock *rs, struct rdg_control *control, u64 flags,
			       u64 token)
{
	struct rdg_tx_buffer *local = control->transfer->local;

	local->outcome.token = token;
	if (flags & RDS_RDMA_NOTIFY_ME)
		local->notify = RDG_NOTIFY_ALWAYS;
	else if (READ_ONCE(rs->outbox->reports.errors))
		local->notify = RDG_NOTIFY_FAILURE;
}

/* Fills in @iov from the program's array, and returns the sum of the lengths or an error. */
static int rdg_rds_get_segments(struct iovec *iov, const struct rds_rdma_args *args)
{
	const struct rds_iovec __user *from = u64_to_user_ptr(args->local_vec_addr);
	struct rds_iovec vec;
	u32 i, len = 0;

	for (i = 0; i < args->nr_local; i++) {
		if (copy_from_user(&vec, from + i, sizeof(vec)) ||
		    vec.addr != (unsigned long)vec.addr)
			return -EFAULT;
		if (vec.addr + vec.bytes <= vec.addr)
			return -EINVAL;
		if (vec.bytes > RDG_MAX_TRANSFER - len)
			return -EMSGSIZE;
		iov[i] = (struct iovec){ u64_to_user_ptr(vec.addr), vec.bytes };
		len += vec.bytes;
	}
	return len > args->remote_vec.bytes ? -EINVAL : len;
}

/* Every read is complete before its datagram, so RDS_RDMA_FENCE changes nothing. */
static int rdg_rds_transfer(struct rdg_sock *rs, struct rdg_control *control,
			    const struct rds_rdma_args *args, size_t payload)
{
	struct rdg_transfer transfer = {
		.cookie = args->cookie,
		.offset = args->remote_vec.addr,
		.op = args->flags & RDS_RDMA_READWRITE ? RDG_OP_WRITE : RDG_OP_READ,
		.silent = args->flags & RDS_RDMA_SILENT && !payload,
	};
	struct iovec *iov;
	int ret;

	if (!args->nr_local)
		return -EINVAL;
	if (args->nr_local > UIO_MAXIOV)
		return -EMSGSIZE;
	iov = kmalloc_array(args->nr_local, sizeof(*iov), GFP_KERNEL_ACCOUNT);
	if (!iov)
		return -ENOMEM;
	ret = rdg_rds_get_segments(iov, args);
	if (ret > 0) {
		transfer.len = ret;
		ret = rdg_sock_make_transfer(rs, control, &transfer, iov, args->nr_local);
	}
	if (!ret)
		rdg_rds_set_notify(rs, control, args->flags, args->user_token);
	kfree(iov);
	return ret;
}

static struct rdg_operands rdg_rds_operands(int type, const struct rds_atomic_args *args)
{
	switch (type) {
	case RDS_CMSG_ATOMIC_FADD:
		return (struct rdg_operands){ args->fadd.add };
	case RDS_CMSG_MASKED_ATOMIC_FADD:
		return (struct rdg_operands){ args->m_fadd.add, args->m_fadd.nocarry_mask };
	case RDS_CMSG_ATOMIC_CSWP:
		return (struct rdg_operands){ args->cswp.swap, U64_MAX, args->cswp.compare,
					      U64_MAX };
	default:
		return (struct rdg_operands){ args->m_cswp.swap, args->m_cswp.swap_mask,
					      args->m_cswp.compare, args->m_cswp.compare_mask };
	}
}

static int rdg_rds_atomic(struct rdg_sock *rs, struct rdg_control *control, int type,
			  const struct rds_atomic_args *args, size_t payload)
{
	struct iovec result = { u64_to_user_ptr(args->local_addr), sizeof(u64) };
	bool adds = type == RDS_CMSG_ATOMIC_FADD || type == RDS_CMSG_MASKED_ATOMIC_FADD;
	struct rdg_transfer transfer = {
		.cookie = args->cookie,
		.offset = args->remote_addr,
		.operands = rdg_rds_operands(type, args),
		.len = sizeof(u64),
		.op = adds ? RDG_OP_ADD : RDG_OP_SWAP,
		.silent = args->flags & RDS_RDMA_SILENT && !payload,
	};
	int err;

	if (!IS_ALIGNED(args->local_addr, sizeof(u64)) ||
	    args->local_addr != (unsigned long)args->local_addr)
		return -EFAULT;
	err = rdg_sock_make_transfer(rs, control, &transfer, &result, 1);
	if (!err)
		rdg_rds_set_notify(rs, control, args->flags, args->user_token);
	return err;
}

/* Adds one control message of a send with @payload bytes to @control. Returns 0 or an error. */
int rdg_rds_parse_control(struct rdg_sock *rs, struct rdg_control *control,
			  const struct cmsghdr *cmsg, size_t payload)
{
	size_t len = cmsg->cmsg_len - CMSG_LEN(0);
	const void *data = CMSG_DATA(cmsg);

	if (cmsg->cmsg_level != SOL_RDS)
		return -EINVAL;

	switch (cmsg->cmsg_type) {
	case RDS_CMSG_RDMA_ARGS:
		if (len < sizeof(struct rds_rdma_args))
			return -EINVAL;
		return rdg_rds_transfer(rs, control, data, payload);
	case RDS_CMSG_RDMA_DEST:
		if (len < sizeof(u64) || !rdg_region_is_own(rs->port, *(const u64 *)data))
			return -EINVAL;
		return rdg_rds_give_cookie(rs, control, *(const u64 *)data);
	case RDS_CMSG_RDMA_MAP:
		return len < sizeof(struct rds_get_mr_args) ? -EINVAL :
							      rdg_rds_map(rs, control, data);
	case RDS_CMSG_ATOMIC_FADD ... RDS_CMSG_MASKED_ATOMIC_CSWP:
		if (len < sizeof(struct rds_atomic_args))
			return -EINVAL;
		return rdg_rds_atomic(rs, control, cmsg->cmsg_type, data, payload);
	case RDS_CMSG_ZCOPY_COOKIE:
		if (len < sizeof(u32) || control->has_zerocopy_cookie)
			return -EINVAL;
		control->zerocopy_cookie = *(const u32 *)data;
		control->has_zerocopy_cookie = true;
		return 0;
	default:
		return -EINVAL;
	}
}

static int rdg_rds_status(u32 error)
{
	switch (error) {
	case 0:
		return RDS_RDMA_SUCCESS;
	case ENOENT:
	case ERANGE:
	case EACCES:
		return RDS_RDMA_REMOTE_ERROR;
	case ECANCELED:
		return RDS_RDMA_CANCELED;
	case ECONNREFUSED:
	case ECONNRESET:
	case ETIMEDOUT:
		return RDS_RDMA_DROPPED;
	default:
		return RDS_RDMA_OTHER_ERROR;
	}
}

/*
 * Gives a reader as many notifications of transfers as it has room for. Like any control
 * message, the first is lost with MSG_CTRUNC if there is room for none. Returns 0, -EAGAIN if
 * there are none, or -EFAULT.
 */
int rdg_rds_recv_notifications(struct rdg_sock *rs, struct msghdr *msg)
{
	struct rds_rdma_notify notify;
	struct rdg_tx_buffer *txb;
	int err = -EAGAIN;

	/* It has padding. */
	memset(&notify, 0, sizeof(notify));
	do {
		txb = rdg_completion_take(rs->outbox, RDG_TX_TRANSFER);
		if (!txb)
			break;
		notify.user_token = txb->outcome.token;
		notify.status = rdg_rds_status(txb->outcome.error);
		kfree(txb);
		err = put_cmsg(msg, SOL_RDS, RDS_CMSG_RDMA_STATUS, sizeof(notify), &notify);
	} while (!err && msg->msg_controllen >= CMSG_LEN(sizeof(notify)));
	return err;
}

/* Adds the cookies of finished zero-copy sends, if there is room. Returns whether it did. */
bool rdg_rds_recv_zerocopy(struct rdg_sock *rs, struct msghdr *msg)
{
	struct rds_zcopy_cookies done = {};
	struct rdg_tx_buffer *txb;

	if (msg->msg_controllen < CMSG_LEN(sizeof(done)))
		return false;
	while (done.num < RDS_MAX_ZCOOKIES &&
	       (txb = rdg_completion_take(rs->outbox, RDG_TX_PAYLOAD))) {
		done.cookies[done.num++] = txb->first;
		kfree(txb);
	}
	return done.num && !put_cmsg(msg, SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION, sizeof(done), &done);
}
