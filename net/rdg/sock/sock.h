/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_SOCK_H
#define _RDG_SOCK_H

#include <net/sock.h>

#include "compat.h"
#include "conn/conn.h"
#include "queue/port.h"

/**
 * struct rdg_sock - a socket. Sending and receiving do not take its socket lock.
 * @sk: the socket
 * @node: in its namespace's list
 * @port: its receiving side
 * @outbox: its sending side
 * @user: whose limits apply
 * @local: its address; fixed once @bound
 * @scope: the interface of a link-local address; fixed once @bound
 * @name_family: the kind of sockaddr that it was bound with; fixed once @bound
 * @lane: fixed once @started
 * @bound: set with release semantics, under the socket lock
 * @started: it has sent; set in the same way as @bound
 * @rds_transport: what %SO_RDS_TRANSPORT was set to, or %RDS_TRANS_NONE
 * @pid: the process that bound or made it; guarded by the namespace's lock
 * @command: that process's name; guarded like @pid
 */
struct rdg_sock {
	struct sock sk;
	struct list_head node;
	struct rdg_port *port;
	struct rdg_outbox *outbox;
	struct rdg_user *user;
	struct rdg_endpoint local;
	u32 scope;
	sa_family_t name_family;
	u8 lane;
	bool bound;
	bool started;
	int rds_transport;
	struct pid *pid;
	char command[TASK_COMM_LEN];
};

static inline struct rdg_sock *rdg_sk(const struct sock *sk)
{
	return container_of(sk, struct rdg_sock, sk);
}

static inline bool rdg_sock_is_bound(const struct rdg_sock *rs)
{
	/* Pairs with rdg_bind(), which sets the address first. */
	return smp_load_acquire(&rs->bound);
}

static inline bool rdg_sock_is_rds(const struct rdg_sock *rs)
{
	return rs->sk.sk_family == AF_RDS;
}

/* af_rdg.c */
int rdg_sockets_init(void);
void rdg_sockets_exit(void);
void rdg_sock_set_owner(struct rdg_sock *rs);

/* address.c */
int rdg_bind(struct socket *sock, struct sockaddr_unsized *name, int len);
int rdg_connect(struct socket *sock, struct sockaddr_unsized *name, int len, int flags);
int rdg_getname(struct socket *sock, struct sockaddr *name, int peer);
int rdg_sock_parse_peer(const struct rdg_sock *rs, const void *name, int len,
			struct rdg_endpoint *peer);
int rdg_sock_check_peer(const struct rdg_sock *rs, const struct rdg_endpoint *peer);
void rdg_sock_key(const struct rdg_sock *rs, const struct rdg_endpoint *peer, struct rdg_key *key);

/* lend.c */
int rdg_sock_lend(struct rdg_sock *rs, const struct rdg_lend_request *request, bool once,
		  void __user *to, u64 *cookie);
bool rdg_sock_revoke(struct rdg_sock *rs, u64 cookie);
void rdg_sock_revoke_regions(struct rdg_sock *rs);
void rdg_sock_revoke_reads(struct rdg_sock *rs);
int rdg_ioctl_lend(struct rdg_sock *rs, struct rdg_lend_request __user *arg);
int rdg_ioctl_revoke(struct rdg_sock *rs, const void __user *arg);

/* control.c */

/**
 * struct rdg_control - what a send's control messages and flags have made
 * @transfer: its transfer or cookie, or NULL
 * @payload: its pinned payload, or NULL
 * @lent: the cookie of a region that it has made, or 0
 * @zerocopy_cookie: RDS's name for @payload
 * @has_zerocopy_cookie: that has been given
 */
struct rdg_control {
	struct rdg_tx_transfer *transfer;
	struct rdg_tx_buffer *payload;
	u64 lent;
	u32 zerocopy_cookie;
	bool has_zerocopy_cookie;
};

int rdg_sock_make_transfer(struct rdg_sock *rs, struct rdg_control *control,
			   const struct rdg_transfer *args, const struct iovec *iov, u32 count);
int rdg_control_prepare(struct rdg_sock *rs, struct rdg_control *control, struct msghdr *msg,
			u32 len);
void rdg_control_undo(struct rdg_sock *rs, struct rdg_control *control);
int rdg_recv_completion(struct rdg_sock *rs, struct msghdr *msg);

/* send.c */
int rdg_sendmsg(struct socket *sock, struct msghdr *msg, size_t len);
void rdg_sock_cancel(struct rdg_sock *rs, const struct rdg_endpoint *peer);
void rdg_sock_evict(struct rdg_sock *rs, const struct in6_addr *host);
void rdg_sock_finish_sending(struct rdg_sock *rs);

/* recv.c */
int rdg_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags);

/* sizes.c */
int rdg_option_size(struct sock *sk, int name, sockptr_t value, unsigned int len);
void rdg_sock_check_sizes(struct sock *sk);

/* sockopt.c */
int rdg_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int len);
int rdg_getsockopt(struct socket *sock, int level, int name, char __user *value, int __user *len);
int rdg_sock_set_lane(struct rdg_sock *rs, int lane);
int rdg_option_get_int(sockptr_t value, unsigned int len, int *result);
int rdg_option_put(char __user *value, int __user *len, const void *result, int size);

/* info.c */

/* Records being gathered. @length goes on growing when @size is exceeded. */
struct rdg_dump {
	void *buffer;
	size_t size;
	size_t length;
};

typedef void (*rdg_dump_fn)(struct rdg_dump *dump, struct net *net, u32 what);

void rdg_dump_add(struct rdg_dump *dump, const void *record, size_t size);
int rdg_dump_to_user(rdg_dump_fn fn, struct net *net, u32 what, void __user *to, u64 *length);
int rdg_request_read(void *request, size_t size, void __user *arg);
int rdg_ioctl_info(struct sock *sk, void __user *arg);
int rdg_ioctl_reset(struct sock *sk, void __user *arg);

/* rds.c, rds_info.c and rds_rdma.c */
int rdg_rds_setsockopt(struct socket *sock, int name, sockptr_t value, unsigned int len);
int rdg_rds_getsockopt(struct socket *sock, int name, char __user *value, int __user *len);
int rdg_rds_ioctl(struct rdg_sock *rs, unsigned int cmd, void __user *arg);
int rdg_rds_info(struct net *net, int name, char __user *value, int __user *len);
int rdg_rds_set_region(struct rdg_sock *rs, int name, sockptr_t value, unsigned int len);
int rdg_rds_parse_control(struct rdg_sock *rs, struct rdg_control *control,
			  const struct cmsghdr *cmsg, size_t payload);
int rdg_rds_recv_notifications(struct rdg_sock *rs, struct msghdr *msg);
bool rdg_rds_recv_zerocopy(struct rdg_sock *rs, struct msghdr *msg);

#endif /* _RDG_SOCK_H */
