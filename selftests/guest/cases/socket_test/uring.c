// SPDX-License-Identifier: GPL-2.0
/* Sending and receiving through io_uring. */
#include "cases/cases.h"
#include "common/ring.h"

TEST(io_uring_receive)
{
	struct end near = near_end(), far = far_end();
	struct ring ring = open_ring();
	union address source;
	struct iovec piece = { calloc(1, 100 * KIB), 100 * KIB };
	struct msghdr msg = {
		.msg_name = &source, .msg_namelen = sizeof(source),
		.msg_iov = &piece, .msg_iovlen = 1,
	};

	submit(&ring, IORING_OP_RECVMSG, near, &msg, 1);
	EXPECT_FALSE(completed(&ring));
	send_run(far, near, 0, 2, 50000);
	ASSERT_EQ(50000, complete(&ring).res);
	EXPECT_TRUE(is_datagram(piece.iov_base, 0, 50000));
	EXPECT_TRUE(same_address(&far.addr, &source));

	submit(&ring, IORING_OP_RECV, near, piece.iov_base, piece.iov_len);
	ASSERT_EQ(50000, complete(&ring).res);
	EXPECT_TRUE(is_datagram(piece.iov_base, 1, 50000));
}

TEST(io_uring_send)
{
	struct end near = small_near_end(), far = small_far_end(SMALL_BUFFER);
	int count = stall(near, far, 3000);
	struct ring ring = open_ring();
	struct iovec piece = { make_datagram(count, 3000), 3000 };
	struct msghdr msg = {
		.msg_name = &far.addr, .msg_namelen = length_of(far),
		.msg_iov = &piece, .msg_iovlen = 1,
	};

	submit(&ring, IORING_OP_SENDMSG, near, &msg, 1);
	EXPECT_FALSE(completed(&ring));
	expect_run(far, near, 0, count, 3000);
	ASSERT_EQ(3000, complete(&ring).res);
	expect_one(far, near, count, 3000);

	ASSERT_EQ(0, try_connect(near, far));
	submit(&ring, IORING_OP_SEND, near, make_datagram(0, 100), 100);
	ASSERT_EQ(100, complete(&ring).res);
	expect_one(far, near, 0, 100);
}
