// SPDX-License-Identifier: GPL-2.0
/*
 * The tables that rds-info reads. Each entry is filled in its IPv6 form, and
 * narrowed for the IPv4 tables, which leave out what is not IPv4.
 */
#include <linux/rds.h>

#include "sock.h"

/*
 * The most datagrams listed for one connection. The listing holds the table's
 * mutex, which keeps new connections from being made, so it must not take long.
 */
#define RDG_RDS_MAX_MESSAGES 65536

struct rdg_rds_dump {
	struct rdg_dump *dump;
	u32 table;
	u32 listed;	/* datagrams of the present connection */
};

static bool rdg_rds_is_wide(const struct rdg_rds_dump *rd)
{
	return rd->table >= RDS6_INFO_CONNECTIONS;
}

static void rdg_rds_add_message(struct rdg_rds_dump *rd, const struct rds6_info_message *wide)
{
	struct in6_addr local = wide->laddr;
	struct rds_info_message narrow = {
		.seq = wide->seq,
		.len = wide->len,
		.laddr = wide->laddr.s6_addr32[3],
		.faddr = wide->faddr.s6_addr32[3],
		.lport = wide->lport,
		.fport = wide->fport,
		.tos = wide->tos,
	};

	if (rdg_rds_is_wide(rd))
		rdg_dump_add(rd->dump, wide, sizeof(*wide));
	else if (ipv6_addr_v4mapped(&local))
		rdg_dump_add(rd->dump, &narrow, sizeof(narrow));
}

/* To RDS, a datagram that awaits its ack is one for retransmission. */
static int rdg_rds_add_outgoing(struct rdg_conn *conn, void *arg)
{
	struct rdg_rds_dump *rd = arg;
	bool sent = rd->table == RDS_INFO_RETRANS_MESSAGES ||
		    rd->table == RDS6_INFO_RETRANS_MESSAGES;
	const struct rdg_tx_entry *entry;

	while (rd->listed < RDG_RDS_MAX_MESSAGES &&
	       (entry = rdg_conn_next_unresolved(conn, !rd->listed))) {
		struct rds6_info_message info = {
			.seq = entry->id,
			.len = entry->len,
			.laddr = conn->key.local,
			.faddr = conn->key.peer,
			.lport = htons(entry->sport),
			.fport = htons(entry->port),
			.tos = conn->key.lane,
		};

		if (rdg_tx_entry_awaits_ack(entry) == sent)
			rdg_rds_add_message(rd, &info);
		if (!(++rd->listed % RDG_STEP))
			return -EAGAIN;
	}
	rd->listed = 0;
	return 0;
}

/* A datagram's id is not kept once it is delivered, so seq is 0. */
static void rdg_rds_add_unread(const struct rdg_port *port, const struct rdg_rx_dgram *dgram,
			       void *rd)
{
	struct rds6_info_message info = {
		.len = dgram->len,
		.laddr = port->key.addr,
		.faddr = dgram->from,
		.lport = htons(port->key.number),
		.fport = htons(dgram->sport),
		.tos = dgram->lane,
	};

	rdg_rds_add_message(rd, &info);
}

static void rdg_rds_add_incoming(struct rdg_sock *rs, struct rdg_rds_dump *rd)
{
	rdg_port_list(rs->port, rdg_rds_add_unread, rd);
}

static void rdg_rds_add_socket(struct rdg_sock *rs, struct rdg_rds_dump *rd)
{
	struct rdg_endpoint peer, local = {};
	struct rds6_info_socket wide = {
		.sndbuf = READ_ONCE(rs->sk.sk_sndbuf) / 2,
		.rcvbuf = READ_ONCE(rs->sk.sk_rcvbuf) / 2,
		.inum = SOCK_INODE(rs->sk.sk_socket)->i_ino,
	};
	struct rds_info_socket narrow = {
		.sndbuf = wide.sndbuf, .rcvbuf = wide.rcvbuf, .inum = wide.inum
	};

	if (rdg_sock_is_bound(rs))
		local = rs->local;
	rdg_outbox_get_peer(rs->outbox, &peer);

	if (rdg_rds_is_wide(rd)) {
		wide.bound_addr = local.addr;
		wide.bound_port = htons(local.port);
		wide.connected_addr = peer.addr;
		wide.connected_port = htons(peer.port);
		rdg_dump_add(rd->dump, &wide, sizeof(wide));
	} else if (!local.port || ipv6_addr_v4mapped(&local.addr)) {
		narrow.bound_addr = local.addr.s6_addr32[3];
		narrow.bound_port = htons(local.port);
		narrow.connected_addr = peer.addr.s6_addr32[3];
		narrow.connected_port = htons(peer.port);
		rdg_dump_add(rd->dump, &narrow, sizeof(narrow));
	}
}

static u8 rdg_rds_flags(const struct rdg_info_connection *info)
{
	bool sending = info->queued_datagrams || info->unacked_datagrams;

	if (info->state == RDG_STATE_UP)
		return RDS_INFO_CONNECTION_FLAG_CONNECTED |
		       (sending ? RDS_INFO_CONNECTION_FLAG_SENDING : 0);
	return info->state == RDG_STATE_IDLE ? 0 : RDS_INFO_CONNECTION_FLAG_CONNECTING;
}

static const char *rdg_rds_transport(const struct rdg_info_connection *info)
{
	if (info->flags & RDG_CONN_LOCAL)
		return "loopback";
	return info->flags & RDG_CONN_TCP ? "tcp" : "infiniband";
}

static int rdg_rds_add_connection(struct rdg_conn *conn, void *arg)
{
	struct rdg_info_connection info;
	struct rdg_rds_dump *rd = arg;
	struct rds6_info_connection wide = {
		.next_tx_seq = rdg_conn_next_id(conn),
		.next_rx_seq = conn->history.totals.received_datagrams + 1,
		.laddr = conn->key.local,
		.faddr = conn->key.peer,
	};
	struct rds_info_connection narrow = {
		.next_tx_seq = wide.next_tx_seq,
		.next_rx_seq = wide.next_rx_seq,
		.laddr = conn->key.local.s6_addr32[3],
		.faddr = conn->key.peer.s6_addr32[3],
		.tos = conn->key.lane,
	};

	rdg_conn_describe(conn, &info);
	wide.flags = rdg_rds_flags(&info);
	narrow.flags = wide.flags;
	strscpy(wide.transport, rdg_rds_transport(&info), sizeof(wide.transport));
	memcpy(narrow.transport, wide.transport, sizeof(narrow.transport));
	if (rdg_rds_is_wide(rd))
		rdg_dump_add(rd->dump, &wide, sizeof(wide));
	else if (ipv6_addr_v4mapped(&conn->key.local))
		rdg_dump_add(rd->dump, &narrow, sizeof(narrow));
	return 0;
}

/* The two forms differ only before src_gid, and both have padding. */
static int rdg_rds_add_link(struct rdg_conn *conn, void *arg)
{
	const struct rdg_link_place *place = &conn->history.place;
	const size_t tail = offsetof(struct rds_info_rdma_connection, src_gid);
	struct rdg_info_connection ours;
	struct rds_info_rdma_connection info;
	struct rdg_rds_dump *rd = arg;

	static_assert(sizeof(info) - offsetof(typeof(info), src_gid) ==
		      sizeof(struct rds6_info_rdma_connection) - 2 * sizeof(struct in6_addr));
	rdg_conn_describe(conn, &ours);
	if (ours.flags & (RDG_CONN_LOCAL | RDG_CONN_TCP))
		return 0;

	memset(&info, 0, sizeof(info));
	info.src_addr = conn->key.local.s6_addr32[3];
	info.dst_addr = conn->key.peer.s6_addr32[3];
	info.tos = conn->key.lane;
	if (ours.state == RDG_STATE_UP) {
		memcpy(info.src_gid, place->local_gid, sizeof(info.src_gid));
		memcpy(info.dst_gid, place->peer_gid, sizeof(info.dst_gid));
		info.max_send_wr = place->send_depth;
		info.max_recv_wr = ours.ring_depth;
		info.max_send_sge = place->send_sges;
		info.sl = place->service_level;
	}

	if (rdg_rds_is_wide(rd)) {
		rdg_dump_add(rd->dump, &conn->key.local, sizeof(conn->key.local));
		rdg_dump_add(rd->dump, &conn->key.peer, sizeof(conn->key.peer));
		rdg_dump_add(rd->dump, (u8 *)&info + tail, sizeof(info) - tail);
	} else if (ipv6_addr_v4mapped(&conn->key.local)) {
		rdg_dump_add(rd->dump, &info, sizeof(info));
	}
	return 0;
}

static void rdg_rds_add_counters(struct rdg_dump *dump, struct rdg_net *rn)
{
	unsigned int i;

	for (i = 0; i < RDG_NR_COUNTERS; i++) {
		struct rdg_info_counter counter = {};
		struct rds_info_counter info;

		rdg_counter_read(rn, i, &counter);
		memcpy(info.name, counter.name, sizeof(info.name));
		info.value = counter.value;
		rdg_dump_add(dump, &info, sizeof(info));
	}
}

#define RDG_RDS_TABLE(name, entry, for_conn, for_sock) \
	[(name) - RDS_INFO_FIRST] = { sizeof(struct entry), for_conn, for_sock }

/* A table lists connections or sockets. The one with neither function lists the counters. */
static const struct rdg_rds_table {
	int size;
	rdg_conn_fn for_conn;
	void (*for_sock)(struct rdg_sock *rs, struct rdg_rds_dump *rd);
} rdg_rds_tables[RDS_INFO_LAST - RDS_INFO_FIRST + 1] = {
	RDG_RDS_TABLE(RDS_INFO_COUNTERS, rds_info_counter, NULL, NULL),
	RDG_RDS_TABLE(RDS_INFO_CONNECTIONS, rds_info_connection, rdg_rds_add_connection, NULL),
	RDG_RDS_TABLE(RDS_INFO_SEND_MESSAGES, rds_info_message, rdg_rds_add_outgoing, NULL),
	RDG_RDS_TABLE(RDS_INFO_RETRANS_MESSAGES, rds_info_message, rdg_rds_add_outgoing, NULL),
	RDG_RDS_TABLE(RDS_INFO_RECV_MESSAGES, rds_info_message, NULL, rdg_rds_add_incoming),
	RDG_RDS_TABLE(RDS_INFO_SOCKETS, rds_info_socket, NULL, rdg_rds_add_socket),
	RDG_RDS_TABLE(RDS_INFO_IB_CONNECTIONS, rds_info_rdma_connection, rdg_rds_add_link, NULL),
	RDG_RDS_TABLE(RDS6_INFO_CONNECTIONS, rds6_info_connection, rdg_rds_add_connection, NULL),
	RDG_RDS_TABLE(RDS6_INFO_SEND_MESSAGES, rds6_info_message, rdg_rds_add_outgoing, NULL),
	RDG_RDS_TABLE(RDS6_INFO_RETRANS_MESSAGES, rds6_info_message, rdg_rds_add_outgoing, NULL),
	RDG_RDS_TABLE(RDS6_INFO_RECV_MESSAGES, rds6_info_message, NULL, rdg_rds_add_incoming),
	RDG_RDS_TABLE(RDS6_INFO_SOCKETS, rds6_info_socket, NULL, rdg_rds_add_socket),
	RDG_RDS_TABLE(RDS6_INFO_IB_CONNECTIONS, rds6_info_rdma_connection, rdg_rds_add_link, NULL),
};

static void rdg_rds_dump_table(struct rdg_dump *dump, struct net *net, u32 name)
{
	const struct rdg_rds_table *table = &rdg_rds_tables[name - RDS_INFO_FIRST];
	struct rdg_rds_dump rd = { .dump = dump, .table = name };
	struct rdg_net *rn = rdg_net(net);
	struct rdg_sock *rs;

	if (table->for_conn) {
		rdg_conns_walk(net, table->for_conn, &rd);
	} else if (table->for_sock) {
		mutex_lock(&rn->lock);
		list_for_each_entry(rs, &rn->sockets, node) {
			table->for_sock(rs, &rd);
			cond_resched();
		}
		mutex_unlock(&rn->lock);
	} else {
		rdg_rds_add_counters(dump, rn);
	}
}

/* Unlike any other getsockopt(), this returns the size of an entry. */
int rdg_rds_info(struct net *net, int name, char __user *value, int __user *len)
{
	int room, size, err;
	u64 length;

	if (name < RDS_INFO_FIRST || name > RDS_INFO_LAST)
		return -ENOPROTOOPT;
	size = rdg_rds_tables[name - RDS_INFO_FIRST].size;
	if (!size)
		return -ENOPROTOOPT;
	if (get_user(room, len))
		return -EFAULT;
	if (room < 0)
		return -EINVAL;

	length = room;
	err = rdg_dump_to_user(rdg_rds_dump_table, net, name, value, &length);
	if ((!err || err == -ENOSPC) && put_user(min_t(u64, length, INT_MAX), len))
		return -EFAULT;
	return err ?: size;
}
