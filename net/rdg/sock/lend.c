// SPDX-License-Identifier: GPL-2.0
/* Lending a socket's memory to peers, and getting it back. */
#include "queue/region.h"
#include "sock.h"

/* How long chunks that are under way get to finish, before their links are dropped. */
#define RDG_REVOKE_GRACE (HZ / 2)

static void rdg_region_destroy(struct rdg_sock *rs, struct rdg_region *region,
			       unsigned long deadline)
{
	rdg_conns_revoke(sock_net(&rs->sk), &region->buffer, deadline);
	rdg_buffer_unpin(&region->buffer);
	rdg_buffer_put(&region->buffer);
}

/**
 * rdg_sock_revoke() - end the lending of a region
 * @rs: its socket
 * @cookie: its cookie
 *
 * When this returns, no peer can reach the memory and it no longer counts as locked.
 *
 * Context: Process context. May sleep.
 * Return: false if the socket has no such region.
 */
bool rdg_sock_revoke(struct rdg_sock *rs, u64 cookie)
{
	struct rdg_region *region = rdg_region_take(rs->port, cookie);

	if (region)
		rdg_region_destroy(rs, region, jiffies + RDG_REVOKE_GRACE);
	return region;
}

/* Lends a range as rdg_region_create() does, and stores the cookie at @to unless that is NULL. */
int rdg_sock_lend(struct rdg_sock *rs, const struct rdg_lend_request *request, bool once,
		  void __user *to, u64 *cookie)
{
	int err;

	if (!rdg_sock_is_bound(rs))
		return -ENOTCONN;
	err = rdg_region_create(rs->port, request->address, request->length, request->rights, once,
				cookie);
	if (err || !to || !copy_to_user(to, cookie, sizeof(*cookie)))
		return err;
	rdg_sock_revoke(rs, *cookie);
	return -EFAULT;
}

int rdg_ioctl_lend(struct rdg_sock *rs, struct rdg_lend_request __user *arg)
{
	struct rdg_lend_request request;
	u64 cookie;

	return rdg_request_read(&request, sizeof(request), arg) ?:
	       rdg_sock_lend(rs, &request, false, &arg->cookie, &cookie);
}

int rdg_ioctl_revoke(struct rdg_sock *rs, const void __user *arg)
{
	u64 cookie;

	if (copy_from_user(&cookie, arg, sizeof(cookie)))
		return -EFAULT;
	return rdg_sock_revoke(rs, cookie) ? 0 : -ENOENT;
}

/* For a closing socket. All are revoked before any is waited for, so one grace serves for all. */
void rdg_sock_revoke_regions(struct rdg_sock *rs)
{
	struct rdg_region *region, *next;
	unsigned long deadline;
	LIST_HEAD(regions);

	while ((region = rdg_region_take_any(rs->port))) {
		list_add_tail(&region->in_port, &regions);
		cond_resched();
	}
	deadline = jiffies + RDG_REVOKE_GRACE;
	list_for_each_entry_safe(region, next, &regions, in_port) {
		rdg_region_destroy(rs, region, deadline);
		cond_resched();
	}
}

/*
 * A program that has closed its socket gets no more completions, so nothing may be written to
 * its memory afterwards. Its reads go on without storing anything, and their datagrams still
 * follow. Its writes go on reading, as zero-copy sends do on a closed TCP socket.
 */
void rdg_sock_revoke_reads(struct rdg_sock *rs)
{
	u32 left, count = READ_ONCE(rs->outbox->completions.nr_pinned);
	struct rdg_tx_buffer *txb;
	unsigned long deadline;

	for (left = count; (txb = rdg_completions_next_written(rs->outbox, &left));) {
		rdg_buffer_revoke(&txb->buffer);
		rdg_buffer_put(&txb->buffer);
	}
	deadline = jiffies + RDG_REVOKE_GRACE;
	for (left = count; (txb = rdg_completions_next_written(rs->outbox, &left));) {
		rdg_conns_revoke(sock_net(&rs->sk), &txb->buffer, deadline);
		rdg_buffer_put(&txb->buffer);
	}
}
