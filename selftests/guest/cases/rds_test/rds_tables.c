// SPDX-License-Identifier: GPL-2.0
/* The tables that rds-info reads. */
#include <stddef.h>

#include "cases/cases.h"

struct table {
	void *rows;
	int count;
};

/* Ask as rds-info does: on an unbound socket, and first for the size. */
static struct table read_table(int name, int row_size)
{
	int fd = new_socket(AF_RDS), result;
	socklen_t len = 0;
	void *rows = NULL;

	while ((result = outcome(getsockopt(fd, SOL_RDS, name, rows, &len))) ==
	       -ENOSPC)
		rows = realloc(rows, len);
	if (result != row_size || len % row_size)
		give_up("table %d gave %d, with %u bytes", name, result, len);
	close(fd);
	return (struct table){ rows, len / row_size };
}

static in_addr_t host_of(struct end end)
{
	return end.addr.v4.sin_addr.s_addr;
}

TEST(table_protocol)
{
	static const int tables[][2] = {
		{ RDS_INFO_COUNTERS, 40 }, { RDS_INFO_CONNECTIONS, 42 },
		{ RDS_INFO_SEND_MESSAGES, 26 }, { RDS_INFO_RECV_MESSAGES, 26 },
		{ RDS_INFO_RETRANS_MESSAGES, 26 }, { RDS_INFO_SOCKETS, 28 },
		{ RDS_INFO_IB_CONNECTIONS, 68 },
	};
	socklen_t len = 0, needed;
	char row[40];
	int fd;

	become(USER);
	for (int i = 0; i < ARRAY_SIZE(tables); i++)
		read_table(tables[i][0], tables[i][1]);

	fd = new_socket(AF_RDS);
	needed = sizeof(row) * read_table(RDS_INFO_COUNTERS, 40).count;
	EXPECT_EQ(-ENOPROTOOPT, outcome(getsockopt(fd, SOL_RDS,
						   RDS_INFO_TCP_SOCKETS, NULL,
						   &len)));
	len = sizeof(row);
	EXPECT_EQ(-ENOSPC, outcome(getsockopt(fd, SOL_RDS, RDS_INFO_COUNTERS,
					      row, &len)));
	EXPECT_EQ(needed, len);
	EXPECT_EQ(-EFAULT, outcome(getsockopt(fd, SOL_RDS, RDS_INFO_COUNTERS,
					      BAD_POINTER, &len)));
}

TEST(table_of_counters)
{
	struct snapshot snapshot = take_snapshot(RDG_INFO_COUNTERS);
	struct rds_info_counter *row;
	struct table table;
	__u64 sent = 0;

	pass_one(near_end(), far_end());
	table = read_table(RDS_INFO_COUNTERS, sizeof(*row));
	EXPECT_EQ(count_records(snapshot, RDG_INFO_TYPE_COUNTER), table.count);
	for (row = table.rows; table.count--; row++)
		if (!strcmp((char *)row->name, "tx_datagrams"))
			sent = row->value;
	EXPECT_EQ(counter("tx_datagrams"), sent);
}

static struct rds_info_connection connection_row(struct end near,
						 struct end far, int lane)
{
	struct rds_info_connection *row;
	struct table table = read_table(RDS_INFO_CONNECTIONS, sizeof(*row));

	for (row = table.rows; table.count--; row++)
		if (row->laddr == host_of(near) && row->faddr == host_of(far) &&
		    row->tos == lane)
			return *row;
	give_up("the table lacks a connection");
}

TEST(table_of_connections)
{
	struct end near = end_in_lane(4), far = far_end();
	struct rds_info_connection before, after;

	pass_one(near, far);
	before = connection_row(near, far, 4);
	EXPECT_EQ(RDS_INFO_CONNECTION_FLAG_CONNECTED,
		  before.flags & ~RDS_INFO_CONNECTION_FLAG_SENDING);
	send_run(near, ping_port(), 0, 3, 0);
	expect_run(near, ping_port(), 0, 3, 0);
	after = connection_row(near, far, 4);
	EXPECT_EQ(before.next_tx_seq + 3, after.next_tx_seq + 0);
	EXPECT_EQ(before.next_rx_seq + 3, after.next_rx_seq + 0);

	send_one(near, silent_host(0), 0, 10);
	WAIT_UNTIL(connection_row(near, silent_host(0), 4).flags ==
		   RDS_INFO_CONNECTION_FLAG_CONNECTING);
}

static bool lists_link(struct end near, struct end far)
{
	struct rds_info_rdma_connection *row;
	struct table table = read_table(RDS_INFO_IB_CONNECTIONS, sizeof(*row));

	for (row = table.rows; table.count--; row++)
		if (row->src_addr == host_of(near) &&
		    row->dst_addr == host_of(far))
			return true;
	return false;
}

TEST(table_of_links)
{
	struct end near = end_in_lane(8), far = far_end();
	struct in6_addr local = mapped(near), peer = mapped(far);
	struct rds_info_rdma_connection *row;
	struct table table;

	pass_one(near, far);
	table = read_table(RDS_INFO_IB_CONNECTIONS, sizeof(*row));
	for (row = table.rows; table.count && row->tos != 8; table.count--)
		row++;
	ASSERT_NE(0, table.count);
	EXPECT_EQ(host_of(near), row->src_addr);
	EXPECT_EQ(host_of(far), row->dst_addr);
	/* RoCE v2 takes its GIDs from the addresses. */
	EXPECT_EQ(0, memcmp(&local, row->src_gid, sizeof(local)));
	EXPECT_EQ(0, memcmp(&peer, row->dst_gid, sizeof(peer)));
	EXPECT_EQ(connection_of(near, far, 8).ring_depth, row->max_recv_wr);
	EXPECT_GT(row->max_send_wr, 0);
}

TEST(tables_name_the_transport)
{
	bool tcp = !strcmp(from_environment("DEVICE"), "tcp");
	struct end near = near_end(), far = far_end();
	struct rds_info_connection row;

	pass_one(near, far);
	row = connection_row(near, far, 0);
	EXPECT_STREQ(tcp ? "tcp" : "infiniband", (char *)row.transport);
	EXPECT_EQ(!tcp, lists_link(near, far));

	pass_one(near, near);
	row = connection_row(near, near, 0);
	EXPECT_STREQ("loopback", (char *)row.transport);
	EXPECT_FALSE(lists_link(near, near));
}

TEST(table_of_sockets)
{
	struct end near = small_near_end(), far = far_end();
	struct rds_info_socket *row;
	struct table table;

	set_option(near, SOL_SOCKET, SO_RCVBUF, 20000);
	ASSERT_EQ(0, try_connect(near, far));
	table = read_table(RDS_INFO_SOCKETS, sizeof(*row));
	for (row = table.rows; table.count && !row->bound_port; table.count--)
		row++;
	ASSERT_NE(0, table.count);
	EXPECT_EQ(host_of(near), row->bound_addr + 0);
	EXPECT_EQ(port_of(near), ntohs(row->bound_port));
	EXPECT_EQ(host_of(far), row->connected_addr + 0);
	EXPECT_EQ(port_of(far), ntohs(row->connected_port));
	EXPECT_EQ(SMALL_BUFFER, row->sndbuf + 0);
	EXPECT_EQ(20000, row->rcvbuf + 0);
	EXPECT_EQ(socket_of(near).inode, row->inum + 0);
}

/* How many datagrams of @len bytes a table lists between two ends. */
static int count_messages(int name, struct end near, struct end far, int len)
{
	struct rds_info_message *row;
	struct table table = read_table(name, sizeof(*row));
	int count = 0;

	for (row = table.rows; table.count--; row++)
		count += row->len == len &&
			 row->laddr == host_of(near) &&
			 row->faddr == host_of(far) &&
			 ntohs(row->lport) == port_of(near) &&
			 ntohs(row->fport) == port_of(far);
	free(table.rows);
	return count;
}

TEST_F(tuned, tables_of_messages)
{
	struct end near = end_in_lane(12), far = far_end();
	struct end silent = silent_host(0);

	/* A slow timeout keeps a muted link up. */
	set_setting(SYSCTL("ack_timeout"), 20);
	send_run(far, near, 0, 2, 222);
	WAIT_UNTIL(socket_of(near).recv_datagrams == 2);
	EXPECT_EQ(2, count_messages(RDS_INFO_RECV_MESSAGES, near, far, 222));

	send_run(near, silent, 0, 3, 333);
	EXPECT_EQ(3, count_messages(RDS_INFO_SEND_MESSAGES, near, silent, 333));
	EXPECT_EQ(0, count_messages(RDS_INFO_RETRANS_MESSAGES, near, silent,
				    333));

	pass_one(near, far);
	ask_host("mute_far");
	send_one(near, far, 0, 444);
	expect_one(far, near, 0, 444);
	EXPECT_EQ(1, count_messages(RDS_INFO_RETRANS_MESSAGES, near, far, 444));
	EXPECT_EQ(0, count_messages(RDS_INFO_SEND_MESSAGES, near, far, 444));
}

/* Whether a row of the table has these two addresses at @offset. */
static bool lists_pair(int name, int row_size, int offset, struct end near,
		       struct end far)
{
	struct in6_addr pair[] = { mapped(near), mapped(far) };
	struct table table = read_table(name, row_size);

	for (int i = 0; i < table.count; i++)
		if (!memcmp(table.rows + i * row_size + offset, pair,
			    sizeof(pair)))
			return true;
	return false;
}

TEST(tables_for_ipv6)
{
	struct end near = end_at(NEAR6), far = far_end_at(FAR6, 0);
	struct end silent = place("2001:db8::99", 4000);
	int size = sizeof(struct rds6_info_message);
	int offset = offsetof(struct rds6_info_message, laddr);

	ASSERT_EQ(0, try_connect(near, far));
	send_one(near, silent, 0, 10);
	send_one(far, near, 0, 10);
	poll_for(near, POLLIN);

	EXPECT_TRUE(lists_pair(RDS6_INFO_SEND_MESSAGES, size, offset, near,
			       silent));
	EXPECT_TRUE(lists_pair(RDS6_INFO_RECV_MESSAGES, size, offset, near,
			       far));
	EXPECT_TRUE(lists_pair(RDS6_INFO_CONNECTIONS,
			       sizeof(struct rds6_info_connection),
			       offsetof(struct rds6_info_connection, laddr),
			       near, far));
	EXPECT_TRUE(lists_pair(RDS6_INFO_SOCKETS,
			       sizeof(struct rds6_info_socket),
			       offsetof(struct rds6_info_socket, bound_addr),
			       near, far));
	EXPECT_TRUE(lists_pair(RDS6_INFO_IB_CONNECTIONS,
			       sizeof(struct rds6_info_rdma_connection), 0,
			       near, far));
	EXPECT_EQ(0, read_table(RDS_INFO_RECV_MESSAGES, 26).count);
}
