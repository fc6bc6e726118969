// SPDX-License-Identifier: GPL-2.0
/* io_uring, without liburing so that the 32-bit build needs no library. */
#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "cases/cases.h"

/* One request at a time, so every index is 0. */
struct ring {
	int fd;
	struct io_uring_params params;
	char *queues;
	struct io_uring_sqe *request;
};

static void *map_ring(struct ring *ring, off_t offset)
{
	void *area = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, ring->fd, offset);

	if (area == MAP_FAILED)
		give_up("mapping the ring: %m");
	return area;
}

static struct ring open_ring(void)
{
	struct ring ring = {
		.params = { .flags = IORING_SETUP_CQSIZE, .cq_entries = 1 },
	};

	ring.fd = MUST(syscall(__NR_io_uring_setup, 1, &ring.params));
	ring.queues = map_ring(&ring, IORING_OFF_SQ_RING);
	ring.request = map_ring(&ring, IORING_OFF_SQES);
	return ring;
}

static atomic_uint *ring_word(struct ring *ring, int offset)
{
	return (atomic_uint *)(ring->queues + offset);
}

static void submit(struct ring *ring, int opcode, struct end end, void *what,
		   int len)
{
	*ring->request = (struct io_uring_sqe){
		.opcode = opcode, .fd = end.fd,
		.addr = (uintptr_t)what, .len = len,
	};
	++*ring_word(ring, ring->params.sq_off.tail);
	MUST(syscall(__NR_io_uring_enter, ring->fd, 1, 0, 0, NULL, 0));
}

static bool completed(struct ring *ring)
{
	return *ring_word(ring, ring->params.cq_off.head) !=
	       *ring_word(ring, ring->params.cq_off.tail);
}

static int complete(struct ring *ring)
{
	struct io_uring_cqe *completion;
	int result;

	WAIT_UNTIL(completed(ring));
	completion = (void *)ring->queues + ring->params.cq_off.cqes;
	result = completion->res;
	++*ring_word(ring, ring->params.cq_off.head);
	return result;
}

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
	ASSERT_EQ(50000, complete(&ring));
	EXPECT_TRUE(is_datagram(piece.iov_base, 0, 50000));
	EXPECT_TRUE(same_address(&far.addr, &source));

	submit(&ring, IORING_OP_RECV, near, piece.iov_base, piece.iov_len);
	ASSERT_EQ(50000, complete(&ring));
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
	ASSERT_EQ(3000, complete(&ring));
	expect_one(far, near, count, 3000);

	ASSERT_EQ(0, try_connect(near, far));
	submit(&ring, IORING_OP_SEND, near, make_datagram(0, 100), 100);
	ASSERT_EQ(100, complete(&ring));
	expect_one(far, near, 0, 100);
}
