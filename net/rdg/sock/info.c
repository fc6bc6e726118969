// SPDX-License-Identifier: GPL-2.0
/*
 * The operator's ioctls. A snapshot is gathered in one pass, each connection and
 * queue under its lock, and only then copied out.
 */
#include "rails/rails.h"
#include "sock.h"
#include "version.h"

void rdg_dump_add(struct rdg_dump *dump, const void *record, size_t size)
{
	if (dump->length + size <= dump->size)
		memcpy(dump->buffer + dump->length, record, size);
	dump->length += size;
}

/*
 * Gathers records with @fn and copies them out. *@length is the room at @to. It
 * becomes the bytes stored, or with -ENOSPC the bytes needed. The kernel's buffer
 * is sized by what @fn produces, so a caller cannot make it large just by claiming
 * much room.
 */
int rdg_dump_to_user(rdg_dump_fn fn, struct net *net, u32 what, void __user *to, u64 *length)
{
	struct rdg_dump dump = {};
	u64 room = min_t(u64, *length, INT_MAX);
	int err = 0;

	for (;;) {
		dump.length = 0;
		fn(&dump, net, what);
		if (dump.length <= dump.size || dump.length > room)
			break;
		kvfree(dump.buffer);
		dump.size = min_t(u64, dump.length + dump.length / 4 + PAGE_SIZE, room);
		dump.buffer = kvmalloc(dump.size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!dump.buffer)
			return -ENOMEM;
	}

	*length = dump.length;
	if (dump.length > room)
		err = -ENOSPC;
	else if (dump.length && copy_to_user(to, dump.buffer, dump.length))
		err = -EFAULT;
	kvfree(dump.buffer);
	return err;
}

/* Records have no padding, so an initialiser leaves none of the stack in them. */
static void rdg_info_add(struct rdg_dump *dump, void *record, size_t size, enum rdg_info_type type)
{
	struct rdg_info_header *header = record;

	header->type = type;
	header->length = size;
	rdg_dump_add(dump, record, size);
}

static void rdg_info_add_module(struct rdg_dump *dump, struct net *net)
{
	struct rdg_info_module info = {
		.instance = rdg_instance,
		.uptime_ms = jiffies64_to_msecs(get_jiffies_64() - rdg_loaded_at),
		.protocol_min = RDG_PROTOCOL_MIN,
		.protocol_max = RDG_PROTOCOL_MAX,
		.family = rdg_family,
		.service_port = rdg_service_port,
		.version = RDG_VERSION,
		.tcp_port = rdg_tcp_port,
		.netns = net->ns.inum,
	};

	if (READ_ONCE(rdg_net(net)->tcp))
		info.flags |= RDG_MODULE_TCP;
	if (rdg_rails_are_set(net))
		info.flags |= RDG_MODULE_RAILS;
	if (!rdg_links_can_leave(net))
		info.flags |= RDG_MODULE_ISOLATED;
	rdg_info_add(dump, &info, sizeof(info), RDG_INFO_TYPE_MODULE);
}

static void rdg_info_add_counters(struct rdg_dump *dump, struct rdg_net *rn)
{
	unsigned int i;

	for (i = 0; i < RDG_NR_COUNTERS; i++) {
		struct rdg_info_counter info = {};

		rdg_counter_read(rn, i, &info);
		rdg_info_add(dump, &info, sizeof(info), RDG_INFO_TYPE_COUNTER);
	}
}

/* A walk of the connections. @port is 0 until the present one's stalls have begun. */
struct rdg_info_walk {
	struct rdg_dump *dump;
	u32 port;
};

/* A connection and its few drops, paths and moves, all in one hold of its lock. */
static void rdg_info_add_summary(struct rdg_dump *dump, const struct rdg_conn *conn)
{
	union {
		struct rdg_info_connection conn;
		struct rdg_info_drop drop;
		struct rdg_info_path path;
		struct rdg_info_move move;
	} info;
	u32 i;

	rdg_conn_describe(conn, &info.conn);
	rdg_info_add(dump, &info, sizeof(info.conn), RDG_INFO_TYPE_CONNECTION);
	for (i = 0; rdg_conn_describe_drop(conn, i, &info.drop); i++)
		rdg_info_add(dump, &info, sizeof(info.drop), RDG_INFO_TYPE_DROP);
	for (i = 0; rdg_conn_describe_path(conn, i, &info.path); i++)
		rdg_info_add(dump, &info, sizeof(info.path), RDG_INFO_TYPE_PATH);
	for (i = 0; rdg_conn_describe_move(conn, i, &info.move); i++)
		rdg_info_add(dump, &info, sizeof(info.move), RDG_INFO_TYPE_MOVE);
}

static int rdg_info_add_connection(struct rdg_conn *conn, void *arg)
{
	struct rdg_info_walk *walk = arg;
	u32 i;

	if (!walk->port)
		rdg_info_add_summary(walk->dump, conn);

	for (i = 0; i < RDG_STEP; i++) {
		struct rdg_info_stall stall = {};

		if (!rdg_conn_describe_stall(conn, &walk->port, &stall)) {
			walk->port = 0;
			return 0;
		}
		if (stall.reason)
			rdg_info_add(walk->dump, &stall, sizeof(stall), RDG_INFO_TYPE_STALL);
	}
	return -EAGAIN;
}

static void rdg_info_describe_queues(struct rdg_sock *rs, struct rdg_info_socket *info)
{
	struct rdg_outbox *box = rs->outbox;
	struct rdg_port *port = rs->port;

	spin_lock_bh(&box->lock);
	if (box->connected)
		info->flags |= RDG_SOCK_CONNECTED;
	memcpy(info->peer, &box->peer.addr, sizeof(info->peer));
	info->peer_port = box->peer.port;
	info->reports = box->reports.count;
	info->send_datagrams = box->count;
	info->send_bytes = box->bytes;
	info->failures = box->reports.failures;
	info->pinned_sends = box->completions.nr_pinned;
	info->completions = box->completions.nr_unread;
	spin_unlock_bh(&box->lock);

	spin_lock_bh(&port->lock);
	info->regions = port->nr_regions;
	info->region_bytes = port->region_bytes;
	info->waiters = port->rcvbuf.nr_waiters;
	info->recv_datagrams = port->count;
	info->recv_bytes = port->bytes;
	info->unread_ms = port->count ? jiffies64_to_msecs(jiffies - port->unread_since) :
					RDG_NEVER;
	spin_unlock_bh(&port->lock);
}

static void rdg_info_add_socket(struct rdg_dump *dump, struct rdg_sock *rs, bool admin)
{
	struct inode *inode = SOCK_INODE(rs->sk.sk_socket);
	struct rdg_info_socket info = {
		.flags = (rdg_sock_is_rds(rs) ? RDG_SOCK_RDS : 0) |
			 (rs->sk.sk_type == SOCK_DGRAM ? RDG_SOCK_DGRAM : 0),
		.lane = READ_ONCE(rs->lane),
		.uid = from_kuid_munged(current_user_ns(), inode->i_uid),
		.inode = inode->i_ino,
		.sndbuf = READ_ONCE(rs->sk.sk_sndbuf),
		.rcvbuf = READ_ONCE(rs->sk.sk_rcvbuf),
	};

	if (rdg_sock_is_bound(rs)) {
		info.flags |= RDG_SOCK_BOUND;
		memcpy(info.local, &rs->local.addr, sizeof(info.local));
		info.port = rs->local.port;
		info.scope_id = rs->scope;
	}
	if (admin || uid_eq(inode->i_uid, current_fsuid())) {
		info.pid = pid_vnr(rs->pid);
		strscpy_pad(info.command, rs->command, sizeof(info.command));
	}
	rdg_info_describe_queues(rs, &info);
	rdg_info_add(dump, &info, sizeof(info), RDG_INFO_TYPE_SOCKET);
}

static void rdg_info_dump(struct rdg_dump *dump, struct net *net, u32 what)
{
	struct rdg_net *rn = rdg_net(net);
	struct rdg_sock *rs;

	rdg_info_add_module(dump, net);
	if (what & RDG_INFO_COUNTERS)
		rdg_info_add_counters(dump, rn);
	if (what & RDG_INFO_CONNECTIONS)
		rdg_conns_walk(net, rdg_info_add_connection, &(struct rdg_info_walk){ dump });
	if (what & RDG_INFO_SOCKETS) {
		bool admin = ns_capable_noaudit(net->user_ns, CAP_NET_ADMIN);

		mutex_lock(&rn->lock);
		list_for_each_entry(rs, &rn->sockets, node) {
			rdg_info_add_socket(dump, rs, admin);
			cond_resched();
		}
		mutex_unlock(&rn->lock);
	}
}

static void rdg_info_dump_all(struct rdg_dump *dump, struct net *own, u32 what)
{
	struct net *net;

	rdg_info_dump(dump, own, what);
	rcu_read_lock();
	for_each_net_rcu(net) {
		/* The reference keeps the namespace in the list, so the walk can go on from it. */
		if (net_eq(net, own) || !maybe_get_net(net))
			continue;
		rcu_read_unlock();
		rdg_info_dump(dump, net, what);
		cond_resched();
		rcu_read_lock();
		put_net(net);
	}
	rcu_read_unlock();
}

/* Reads a request that starts with its size; a longer one must end in zeros. */
int rdg_request_read(void *request, size_t size, void __user *arg)
{
	u32 user_size;

	if (get_user(user_size, (u32 __user *)arg))
		return -EFAULT;
	if (user_size < size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	return copy_struct_from_user(request, size, arg, user_size);
}

int rdg_ioctl_info(struct sock *sk, void __user *arg)
{
	struct rdg_info_request __user *user_request = arg;
	struct rdg_info_request request;
	rdg_dump_fn fn = rdg_info_dump;
	int err;

	err = rdg_request_read(&request, sizeof(request), arg);
	if (err)
		return err;
	if (request.what & ~(RDG_INFO_ALL | RDG_INFO_NAMESPACES))
		return -EINVAL;
	if (request.what & RDG_INFO_NAMESPACES) {
		if (!capable(CAP_NET_ADMIN))
			return -EPERM;
		fn = rdg_info_dump_all;
	}

	err = rdg_dump_to_user(fn, sock_net(sk), request.what, u64_to_user_ptr(request.buffer),
			       &request.length);
	if ((!err || err == -ENOSPC) && put_user(request.length, &user_request->length))
		return -EFAULT;
	return err;
}

int rdg_ioctl_reset(struct sock *sk, void __user *arg)
{
	struct rdg_reset_request request;
	struct in6_addr peer;
	int err;

	if (!ns_capable(sock_net(sk)->user_ns, CAP_NET_ADMIN))
		return -EPERM;
	err = rdg_request_read(&request, sizeof(request), arg);
	if (err)
		return err;
	if (request.flags)
		return -EINVAL;
	memcpy(&peer, request.peer, sizeof(peer));
	return rdg_conns_reset(sock_net(sk), &peer);
}
