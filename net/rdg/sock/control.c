// SPDX-License-Identifier: GPL-2.0
/* What a send carries beside a copied payload: a transfer, or the program's own pages. */
#include <linux/errqueue.h>

#include "sock.h"

/**
 * rdg_sock_make_transfer() - give a send its transfer, and pin this side's memory for it
 * @rs: the socket
 * @control: what the send has so far. It frees the transfer, even after an error.
 * @args: the members of a transfer that its owner sets
 * @iov: the memory, as long as the transfer; for an atomic's result, or nothing
 * @count: entries in @iov
 *
 * Context: Process context. May sleep.
 * Return: 0 or a negative errno.
 */
int rdg_sock_make_transfer(struct rdg_sock *rs, struct rdg_control *control,
			   const struct rdg_transfer *args, const struct iovec *iov, u32 count)
{
	struct rdg_tx_buffer *local;

	if (control->transfer || args->offset + args->len < args->offset)
		return -EINVAL;
	control->transfer = kzalloc(sizeof(*control->transfer), GFP_KERNEL_ACCOUNT);
	if (!control->transfer)
		return -ENOMEM;
	control->transfer->proto = *args;
	if (args->op == RDG_OP_NONE)
		return 0;

	local = rdg_tx_buffer_create(rs->outbox, RDG_TX_TRANSFER);
	if (IS_ERR(local))
		return PTR_ERR(local);
	control->transfer->local = local;
	return count ? rdg_buffer_pin(&local->buffer, iov, count, args->op != RDG_OP_WRITE) : 0;
}

static int rdg_control_transfer(struct rdg_sock *rs, struct rdg_control *control,
				const struct rdg_transfer_request *request, size_t payload)
{
	struct iovec iov = { u64_to_user_ptr(request->address), request->length };
	bool atomic = rdg_op_is_atomic(request->op);
	struct rdg_transfer args = {
		.cookie = request->cookie,
		.offset = request->offset,
		.operands = { .value = request->value },
		.len = atomic ? sizeof(u64) : request->length,
		.op = request->op,
		.silent = request->flags & RDG_TRANSFER_SILENT,
	};
	int err;

	static_assert(RDG_TRANSFER_READ == RDG_OP_READ && RDG_TRANSFER_WRITE == RDG_OP_WRITE &&
		      RDG_TRANSFER_ADD == RDG_OP_ADD && RDG_TRANSFER_SWAP == RDG_OP_SWAP);
	if (request->op < RDG_TRANSFER_READ || request->op > RDG_TRANSFER_SWAP ||
	    request->flags & ~RDG_TRANSFER_SILENT || (args.silent && payload) ||
	    (atomic ? request->length || request->address : !request->length))
		return -EINVAL;
	if (request->length > RDG_MAX_TRANSFER)
		return -EMSGSIZE;
	if (request->address != (unsigned long)request->address)
		return -EFAULT;
	if (request->op == RDG_TRANSFER_SWAP)
		args.operands = (struct rdg_operands){
			request->value, U64_MAX, request->compare, U64_MAX
		};

	err = rdg_sock_make_transfer(rs, control, &args, &iov, !atomic);
	if (err)
		return err;
	control->transfer->local->notify = RDG_NOTIFY_ALWAYS;
	control->transfer->local->outcome.token = request->token;
	return 0;
}

/* A request from a later header may be longer, but must not use what is unknown here. */
static int rdg_control_parse_one(struct rdg_sock *rs, struct rdg_control *control,
				 const struct cmsghdr *cmsg, size_t payload)
{
	const struct rdg_transfer_request *request = CMSG_DATA(cmsg);

	if (cmsg->cmsg_level != SOL_RDG || cmsg->cmsg_type != RDG_CMSG_TRANSFER ||
	    cmsg->cmsg_len < CMSG_LEN(sizeof(*request)) ||
	    memchr_inv(request + 1, 0, cmsg->cmsg_len - CMSG_LEN(sizeof(*request))))
		return -EINVAL;
	return rdg_control_transfer(rs, control, request, payload);
}

static int rdg_control_parse(struct rdg_sock *rs, struct rdg_control *control, struct msghdr *msg,
			     size_t payload)
{
	struct cmsghdr *cmsg;
	int err = -EINVAL;

	for_each_cmsghdr(cmsg, msg) {
		if (!CMSG_OK(msg, cmsg))
			return -EINVAL;
		err = rdg_sock_is_rds(rs) ? rdg_rds_parse_control(rs, control, cmsg, payload) :
					    rdg_control_parse_one(rs, control, cmsg, payload);
		if (err)
			break;
	}
	return err;
}

/* io_uring has a notification and accounts of its own. */
static int rdg_control_zerocopy(struct rdg_sock *rs, struct rdg_control *control,
				struct msghdr *msg, u32 len)
{
	struct rdg_tx_buffer *payload = rdg_tx_buffer_create(rs->outbox, RDG_TX_PAYLOAD);
	int err;

	if (IS_ERR(payload))
		return PTR_ERR(payload);
	control->payload = payload;
	payload->ubuf = rdg_msg_ubuf(msg);
	if (payload->ubuf) {
		net_zcopy_get(payload->ubuf);
	} else {
		payload->notify = RDG_NOTIFY_ALWAYS;
		payload->numbered = !rdg_sock_is_rds(rs);
		payload->first = control->zerocopy_cookie;
	}
	err = rdg_buffer_take_pages(&payload->buffer, &msg->msg_iter, len, !payload->ubuf);
	return err == -ENOBUFS && rdg_sock_is_rds(rs) ? -ENOMEM : err;
}

/**
 * rdg_control_prepare() - act on a send's control messages, and on MSG_ZEROCOPY
 * @rs: the socket
 * @control: all zeros; filled in
 * @msg: the send
 * @len: the length of its payload
 *
 * Whatever this returns, either a datagram takes over @control's transfer and payload, or
 * rdg_control_undo() must follow.
 *
 * Context: Process context. May sleep.
 * Return: 0 or a negative errno.
 */
int rdg_control_prepare(struct rdg_sock *rs, struct rdg_control *control, struct msghdr *msg,
			u32 len)
{
	bool zerocopy = msg->msg_flags & MSG_ZEROCOPY && len;
	int err = msg->msg_controllen ? rdg_control_parse(rs, control, msg, len) : 0;

	if (err)
		return err;
	/* RDS names each zero-copy send with a cookie. */
	if (rdg_sock_is_rds(rs) && !rdg_msg_ubuf(msg) &&
	    (control->has_zerocopy_cookie ? !zerocopy : msg->msg_flags & MSG_ZEROCOPY))
		return -EINVAL;
	return zerocopy ? rdg_control_zerocopy(rs, control, msg, len) : 0;
}

void rdg_control_undo(struct rdg_sock *rs, struct rdg_control *control)
{
	rdg_tx_transfer_free(control->transfer);
	if (control->payload)
		rdg_buffer_put(&control->payload->buffer);
	if (control->lent)
		rdg_sock_revoke(rs, control->lent);
}

/* In the form that TCP's have, at the level of the socket's kind of address. */
static int rdg_put_zerocopy(struct rdg_sock *rs, struct msghdr *msg,
			    const struct rdg_tx_buffer *txb)
{
	struct sock_extended_err error = {
		.ee_origin = SO_EE_ORIGIN_ZEROCOPY,
		.ee_code = rdg_tx_buffer_was_copied(txb) ? SO_EE_CODE_ZEROCOPY_COPIED : 0,
		.ee_info = txb->first,
		.ee_data = txb->last,
	};

	if (READ_ONCE(rs->name_family) == AF_INET6)
		return put_cmsg(msg, SOL_IPV6, IPV6_RECVERR, sizeof(error), &error);
	return put_cmsg(msg, SOL_IP, IP_RECVERR, sizeof(error), &error);
}

/* Gives an AF_RDG socket's reader of the error queue one completion, or returns -EAGAIN. */
int rdg_recv_completion(struct rdg_sock *rs, struct msghdr *msg)
{
	struct rdg_tx_buffer *txb = rdg_completion_take(rs->outbox, RDG_TX_TRANSFER) ?:
				    rdg_completion_take(rs->outbox, RDG_TX_PAYLOAD);
	int err;

	if (!txb)
		return -EAGAIN;
	msg->msg_flags |= MSG_ERRQUEUE;
	if (txb->kind == RDG_TX_PAYLOAD)
		err = rdg_put_zerocopy(rs, msg, txb);
	else
		err = put_cmsg(msg, SOL_RDG, RDG_CMSG_COMPLETION, sizeof(txb->outcome),
			       &txb->outcome);
	kfree(txb);
	return err;
}
