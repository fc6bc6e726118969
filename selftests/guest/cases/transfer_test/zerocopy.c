// SPDX-License-Identifier: GPL-2.0
/* A zero-copy send's memory is reported free exactly once, and only when it is. */
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "cases/cases.h"
#include "common/ring.h"
#include "common/transfers.h"

/* Sends datagram @number from new memory. */
static struct area send_area(struct end from, struct end to, int number, int len)
{
	struct area area = new_area(from, len, number * 1237 % getpagesize());

	paint(area, number);
	MUST(try_send_zerocopy(from, to, area));
	return area;
}

/* Where the kernel lacks something, a case checks the refusal that install.rst lists. */
static bool kernel_is_before(const char *version)
{
	struct utsname host;

	MUST(uname(&host));
	return strverscmp(host.release, version) < 0;
}

TEST(zerocopy_needs_its_option)
{
	struct end near = near_end(), far = far_end();

	EXPECT_EQ(-EOPNOTSUPP, try_send(near, far, 0, 10, MSG_ZEROCOPY));
	if (kernel_is_before("6.2")) {
		int err = -try_set(near.fd, SOL_SOCKET, SO_ZEROCOPY, 1);

		EXPECT_TRUE(err == EOPNOTSUPP || err == 524);
		set_option(near, SOL_RDG, RDG_ZEROCOPY, 1);
	} else {
		EXPECT_EQ(-EINVAL, try_set(near.fd, SOL_SOCKET, SO_ZEROCOPY, 2));
		set_option(near, SOL_SOCKET, SO_ZEROCOPY, 1);
	}
	EXPECT_EQ(1, get_option(near, SOL_SOCKET, SO_ZEROCOPY));
	EXPECT_EQ(1, get_option(near, SOL_RDG, RDG_ZEROCOPY));

	/* As on TCP, none of these three takes a number. */
	pass_one(near, far);
	EXPECT_EQ(0, try_send(near, far, 0, 0, MSG_ZEROCOPY));
	EXPECT_EQ(-EFAULT, try_send_control(near, far, (struct iovec){ BAD_POINTER, 10 },
					    MSG_ZEROCOPY, 0, 0, NULL, 0));
	send_area(near, far, 1, 10);
	expect_released(near, 0, 1);
	expect_one(far, near, 0, 0);
	expect_one(far, near, 1, 10);

	set_option(near, SOL_RDG, RDG_ZEROCOPY, 0);
	EXPECT_EQ(-EOPNOTSUPP, try_send(near, far, 0, 10, MSG_ZEROCOPY));
	expect_no_more(near);
}

TEST(zerocopy_sizes)
{
	static const int lengths[] = { 1, 2047, 2049, 4096, 32 * KIB, 100001, RDG_MAX_DATAGRAM };
	struct end near = zerocopy_end(), far = far_end();
	long before = counter("tx_zerocopy");

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct area area = send_area(near, far, i, lengths[i]);

		expect_released(near, i, 1);
		wipe(area);
		expect_one(far, near, i, lengths[i]);
	}
	EXPECT_EQ(before + ARRAY_SIZE(lengths), counter("tx_zerocopy"));
	expect_no_more(near);
}

TEST(zerocopy_gathers_over_ipv6)
{
	struct end near = end_at(NEAR6), far = far_end_at(FAR6, 0);
	struct area area = new_area(near, 50000, 3);
	char *data = bytes_in(area);
	struct iovec pieces[] = {
		{ data, 1 }, { data + 1, 9000 }, { NULL, 0 }, { data + 9001, 40999 },
	};
	struct msghdr msg = {
		.msg_name = &far.addr, .msg_namelen = length_of(far),
		.msg_iov = pieces, .msg_iovlen = ARRAY_SIZE(pieces),
	};

	set_option(near, SOL_RDG, RDG_ZEROCOPY, 1);
	paint(area, 1);
	ASSERT_EQ(area.len, sendmsg(near.fd, &msg, MSG_ZEROCOPY));
	expect_released(near, 0, 1);
	expect_one(far, near, 1, area.len);
}

TEST(zerocopy_says_when_it_copied)
{
	struct end near = zerocopy_end(), far = far_end();

	send_area(near, far, 0, 100);
	EXPECT_EQ(1, expect_released(near, 0, 1));
	send_area(near, far, 1, 256 * KIB);
	EXPECT_EQ(!expects_keys(), expect_released(near, 1, 1));
}

TEST(zerocopy_waits_for_a_stalled_reader)
{
	struct end near = zerocopy_end(), far = small_far_end(4 * KIB);
	int count;

	set_option(near, SOL_SOCKET, SO_SNDBUF, SMALL_BUFFER);
	count = stall(near, far, 3000);
	set_option(near, SOL_SOCKET, SO_SNDBUF, 16 * SMALL_BUFFER);
	for (int i = 0; i < 20; i++)
		free_area(send_area(near, far, count + i, 3000));
	EXPECT_EQ(20, socket_of(near).pinned_sends);
	EXPECT_TRUE(no_report(near));

	expect_run(far, near, 0, count + 20, 3000);
	expect_released(near, 0, 20);
	expect_no_more(near);
}

TEST(zerocopy_that_fails_is_released)
{
	struct end near = zerocopy_end(), silent = silent_host(0);

	send_area(near, silent, 0, 9000);
	send_area(near, silent, 1, 9000);
	ASSERT_EQ(0, try_cancel(near, &silent));
	expect_released(near, 0, 2);

	send_area(near, unbound_far_port(), 2, 9000);
	wait_resolved(near);
	expect_report(near, unbound_far_port(), refusal(2, 2));
	expect_released(near, 2, 1);

	set_option(near, SOL_RDG, RDG_DEADLINE, 50);
	send_area(near, silent, 3, 9000);
	wait_resolved(near);
	expect_report(near, silent, failure(ETIMEDOUT, 0, 3, 3));
	expect_released(near, 3, 1);
	expect_no_more(near);
}

TEST(zerocopy_outlives_its_socket)
{
	struct end near = zerocopy_end(), far = small_far_end(4 * KIB);

	set_linger(near, false, 0);
	for (int i = 0; i < 5; i++)
		free_area(send_area(near, far, i, 9000));
	EXPECT_GE(socket_of(near).pinned_sends, 4);
	close_end(near);
	expect_run(far, near, 0, 5, 9000);
}

TEST(zerocopy_with_a_transfer)
{
	struct end near = zerocopy_end(), far = far_end();
	struct area area = new_area(near, 9000, 1), region = new_area(far, 9000, 2);
	struct rdg_transfer_request write = writing(area, lend(far, region, BOTH_RIGHTS), 0);

	paint(area, 1);
	ASSERT_EQ(area.len, try_send_control(near, far, (struct iovec){ bytes_in(area), area.len },
					     MSG_ZEROCOPY, SOL_RDG, RDG_CMSG_TRANSFER, &write,
					     sizeof(write)));
	expect_one(far, near, 1, area.len);
	expect_only_pattern(region, 1);
	WAIT_UNTIL(socket_of(near).completions == 2);
	expect_completion(near, 0, 0, 0);
	expect_released(near, 0, 1);
}

static void expect_ring_sent(struct ring *ring, int len)
{
	struct ring_completion sent = complete(ring);

	if (sent.res != len || sent.flags != IORING_CQE_F_MORE)
		give_up("a send of %d bytes gave %d, with flags %#x", len, sent.res, sent.flags);
}

/* These need no option, and leave the error queue alone. */
TEST(io_uring_zerocopy)
{
	struct end near = near_end(), far = far_end();
	struct area area = new_area(near, 70001, 5);
	struct iovec piece = { bytes_in(area), area.len };
	struct msghdr msg = { .msg_iov = &piece, .msg_iovlen = 1 };
	const struct io_uring_sqe requests[] = {
		{ .opcode = IORING_OP_SEND_ZC, .fd = near.fd, .addr = address_of(area),
		  .len = area.len },
		{ .opcode = IORING_OP_SEND_ZC, .fd = near.fd, .addr = address_of(area),
		  .len = area.len, .ioprio = IORING_RECVSEND_FIXED_BUF },
		{ .opcode = IORING_OP_SENDMSG_ZC, .fd = near.fd, .addr = (uintptr_t)&msg },
	};
	struct ring ring = open_ring();
	long before = counter("tx_zerocopy");

	MUST(syscall(__NR_io_uring_register, ring.fd, IORING_REGISTER_BUFFERS, &piece, 1));
	ASSERT_EQ(0, try_connect(near, far));
	if (kernel_is_before("6.0")) {
		submit_request(&ring, requests[0]);
		EXPECT_EQ(-EINVAL, complete(&ring).res);
		pass_one(near, far);
		return;
	}
	for (int i = 0; i < ARRAY_SIZE(requests); i++) {
		paint(area, i);
		submit_request(&ring, requests[i]);
		expect_ring_sent(&ring, area.len);
		EXPECT_EQ(IORING_CQE_F_NOTIF, complete(&ring).flags);
		wipe(area);
		expect_one(far, near, i, area.len);
	}
	EXPECT_EQ(before + ARRAY_SIZE(requests), counter("tx_zerocopy"));
	expect_no_more(near);
	EXPECT_FALSE(completed(&ring));
}

TEST(io_uring_zerocopy_is_held_until_close)
{
	struct end near = near_end();
	struct area area = new_area(near, 9000, 5);
	struct ring ring = open_ring();

	ASSERT_EQ(0, try_connect(near, silent_host(0)));
	submit(&ring, IORING_OP_SEND_ZC, near, bytes_in(area), area.len);
	if (kernel_is_before("6.0")) {
		EXPECT_EQ(-EINVAL, complete(&ring).res);
		EXPECT_EQ(0, socket_of(near).pinned_sends);
		return;
	}
	expect_ring_sent(&ring, area.len);
	EXPECT_EQ(1, socket_of(near).pinned_sends);
	EXPECT_FALSE(completed(&ring));
	close_end(near);
	EXPECT_EQ(IORING_CQE_F_NOTIF, complete(&ring).flags);
}
