// SPDX-License-Identifier: GPL-2.0
/* What is sent and received, through each of the calls that can. */
#include "cases/cases.h"

TEST(boundaries)
{
	struct end near = near_end(), far = far_end();

	send_run(far, near, 0, 200, VARIED);
	WAIT_UNTIL(socket_of(near).recv_datagrams == 200);
	expect_run(near, far, 0, 200, VARIED);
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_DONTWAIT));
}

TEST(zero_length)
{
	struct end near = near_end(), far = far_end();

	for (int i = 0; i < 6; i++)
		send_one(near, far, i, i % 3 ? 0 : 10);
	echo(far, 6);
	for (int i = 0; i < 6; i++)
		expect_one(near, far, i, i % 3 ? 0 : 10);
}

TEST(sizes)
{
	struct end near = near_end(), far = far_end();

	for (int power = KIB; power <= MIB; power *= 2) {
		for (int len = power - 1; len <= power + 1 && len <= MIB;
		     len++) {
			send_one(near, far, len, len);
			expect_one(far, near, len, len);
		}
	}
	send_one(far, near, 0, MIB);
	expect_one(near, far, 0, MIB);
}

/* Cut @data into UIO_MAXIOV pieces, some empty, and return their total. */
static int scatter(struct iovec *pieces, char *data, int stride)
{
	int len = 0;

	for (int i = 0; i < UIO_MAXIOV; i++) {
		pieces[i] = (struct iovec){ data + len, i * stride % 128 };
		len += pieces[i].iov_len;
	}
	return len;
}

TEST(iovecs)
{
	struct end near = near_end(), far = far_end();
	struct iovec pieces[UIO_MAXIOV];
	struct msghdr msg = {
		.msg_name = &far.addr, .msg_namelen = length_of(far),
		.msg_iov = pieces, .msg_iovlen = UIO_MAXIOV,
	};
	char *copy = calloc(1, 64 * KIB);
	int len = scatter(pieces, make_datagram(0, 64 * KIB), 3);

	ASSERT_EQ(len, sendmsg(near.fd, &msg, 0));
	expect_one(far, near, 0, len);

	len = scatter(pieces, copy, 5);
	send_one(far, near, 1, len);
	ASSERT_EQ(len, readv(near.fd, pieces, UIO_MAXIOV));
	EXPECT_TRUE(is_datagram(copy, 1, len));
}

/* Small and large datagrams are stored differently. */
static const int both_sizes[] = { 200, 100 * KIB };

TEST(peek)
{
	struct end near = near_end(), far = far_end();

	for (int i = 0; i < ARRAY_SIZE(both_sizes); i++) {
		int len = both_sizes[i];
		char *data = calloc(1, len);

		send_one(far, near, i, len);
		EXPECT_EQ(len, try_receive(near, MSG_PEEK));
		EXPECT_EQ(10, recv(near.fd, data, 10, MSG_PEEK));
		EXPECT_EQ(len, recv(near.fd, data, len, MSG_PEEK));
		EXPECT_TRUE(is_datagram(data, i, len));
		expect_one(near, far, i, len);
	}
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_PEEK | MSG_DONTWAIT));
}

TEST(truncated)
{
	struct end near = near_end(), far = far_end();
	char data[100];
	struct iovec piece = { data, sizeof(data) };
	struct msghdr msg = { .msg_iov = &piece, .msg_iovlen = 1 };

	for (int i = 0; i < ARRAY_SIZE(both_sizes); i++) {
		send_run(far, near, 0, 2, both_sizes[i]);
		send_one(far, near, 2, sizeof(data));

		EXPECT_EQ(sizeof(data), recvmsg(near.fd, &msg, 0));
		EXPECT_TRUE(msg.msg_flags & MSG_TRUNC);
		EXPECT_TRUE(is_datagram(data, 0, sizeof(data)));

		EXPECT_EQ(both_sizes[i], recvmsg(near.fd, &msg, MSG_TRUNC));
		EXPECT_TRUE(is_datagram(data, 1, sizeof(data)));

		EXPECT_EQ(sizeof(data), recvmsg(near.fd, &msg, 0));
		EXPECT_FALSE(msg.msg_flags & MSG_TRUNC);
		EXPECT_TRUE(is_datagram(data, 2, sizeof(data)));
	}
}

TEST(too_big)
{
	struct end near = near_end(), far = far_end();

	EXPECT_EQ(-EMSGSIZE, try_send(near, far, 0, MIB + 1, 0));
	set_option(near, SOL_SOCKET, SO_SNDBUF, SMALL_BUFFER);
	EXPECT_EQ(2 * SMALL_BUFFER, get_option(near, SOL_SOCKET, SO_SNDBUF));
	EXPECT_EQ(-EMSGSIZE, try_send(near, far, 0, SMALL_BUFFER + 1, 0));
	send_one(near, far, 1, SMALL_BUFFER);
	expect_one(far, near, 1, SMALL_BUFFER);
}

TEST(larger_than_receive_buffer)
{
	struct end near = near_end(), far = small_far_end(4 * KIB);

	send_run(near, far, 0, 3, 64 * KIB);
	expect_run(far, near, 0, 3, 64 * KIB);
}

TEST(fault)
{
	struct end near = near_end(), far = far_end();
	char *room = mmap(NULL, MIB, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *edge = room + MIB / 2;

	ASSERT_EQ(0, mprotect(edge, MIB / 2, PROT_NONE));
	ASSERT_EQ(0, try_connect(near, far));
	for (int i = 0; i < ARRAY_SIZE(both_sizes); i++) {
		int len = both_sizes[i];
		/* Only the last byte is out of reach. */
		char *data = edge - len + 1;

		EXPECT_EQ(-EFAULT, outcome(send(near.fd, edge, len, 0)));
		EXPECT_EQ(-EFAULT, outcome(send(near.fd, data, len, 0)));
		pass_one(near, far);

		send_run(far, near, 0, 2, len);
		EXPECT_EQ(-EFAULT, outcome(recv(near.fd, edge, len, 0)));
		EXPECT_EQ(-EFAULT, outcome(recv(near.fd, data, len, 0)));
		expect_run(near, far, 0, 2, len);
	}
	wait_resolved(near);
}

TEST(nosignal)
{
	struct end near = near_end(), far = far_end();

	ASSERT_EQ(10, try_send(near, far, 0, 10, MSG_NOSIGNAL));
	expect_one(far, near, 0, 10);
}

/* None of them joins or holds back datagrams. */
TEST(harmless_flags)
{
	static const int flags[] = { MSG_EOR, MSG_CONFIRM, MSG_MORE, MSG_MORE };
	struct end near = near_end(), far = far_end();

	for (int i = 0; i < ARRAY_SIZE(flags); i++)
		ASSERT_EQ(10, try_send(near, far, i, 10, flags[i]));
	expect_run(far, near, 0, ARRAY_SIZE(flags), 10);
}

TEST(read_write)
{
	struct end near = near_end(), far = far_end();
	char *data = make_datagram(1, 100), copy[200];
	struct iovec pieces[] = { { data, 30 }, { data + 30, 70 } };

	ASSERT_EQ(0, try_connect(near, far));
	ASSERT_EQ(100, write(near.fd, make_datagram(0, 100), 100));
	ASSERT_EQ(100, writev(near.fd, pieces, 2));
	expect_run(far, near, 0, 2, 100);

	send_run(far, near, 2, 2, 100);
	ASSERT_EQ(100, read(near.fd, copy, sizeof(copy)));
	EXPECT_TRUE(is_datagram(copy, 2, 100));
}

#define BATCH	8

struct batch {
	struct mmsghdr messages[BATCH];
	struct iovec pieces[BATCH];
};

static void make_batch(struct batch *batch, int first, int len)
{
	for (int i = 0; i < BATCH; i++) {
		batch->pieces[i].iov_base = make_datagram(first + i, len);
		batch->pieces[i].iov_len = len;
		batch->messages[i].msg_hdr = (struct msghdr){
			.msg_iov = &batch->pieces[i], .msg_iovlen = 1,
		};
	}
}

TEST(send_batch)
{
	struct end near = near_end(), far = far_end();
	struct batch batch;

	ASSERT_EQ(0, try_connect(near, far));
	make_batch(&batch, 0, 100);
	ASSERT_EQ(BATCH, sendmmsg(near.fd, batch.messages, BATCH, 0));
	expect_run(far, near, 0, BATCH, 100);
}

/* The last one that is accepted was announced as having successors. */
TEST(send_batch_cut_short)
{
	struct end near = near_end(), far = far_end();
	struct batch batch;

	ASSERT_EQ(0, try_connect(near, far));
	make_batch(&batch, 0, 100);
	batch.pieces[3].iov_base = BAD_POINTER;
	ASSERT_EQ(3, sendmmsg(near.fd, batch.messages, BATCH, 0));
	expect_run(far, near, 0, 3, 100);
	pass_one(near, far);
}

TEST(recv_batch)
{
	struct end near = near_end(), far = far_end();
	struct batch batch;

	make_batch(&batch, 1000, 200);
	send_run(far, near, 0, BATCH + 3, 100);
	ASSERT_EQ(BATCH, recvmmsg(near.fd, batch.messages, BATCH, 0, NULL));
	for (int i = 0; i < BATCH; i++) {
		EXPECT_EQ(100, batch.messages[i].msg_len);
		EXPECT_TRUE(is_datagram(batch.pieces[i].iov_base, i, 100));
	}

	WAIT_UNTIL(socket_of(near).recv_datagrams == 3);
	ASSERT_EQ(3, recvmmsg(near.fd, batch.messages, BATCH, MSG_WAITFORONE,
			      NULL));
	EXPECT_TRUE(is_datagram(batch.pieces[2].iov_base, BATCH + 2, 100));
}

static int next_length(struct end end)
{
	int len = -1;

	MUST(ioctl(end.fd, FIONREAD, &len));
	return len;
}

TEST(fionread)
{
	struct end near = near_end(), far = far_end();

	EXPECT_EQ(0, next_length(near));
	send_one(far, near, 0, 123);
	send_one(far, near, 1, 50000);
	WAIT_UNTIL(socket_of(near).recv_datagrams == 2);
	EXPECT_EQ(123, next_length(near));
	expect_one(near, far, 0, 123);
	EXPECT_EQ(50000, next_length(near));
	expect_one(near, far, 1, 50000);
	EXPECT_EQ(0, next_length(near));
}

TEST(siocoutq)
{
	struct end near = near_end(), far = small_far_end(4 * KIB);

	EXPECT_EQ(0, unresolved_bytes(near));
	/* The far end has room for one. */
	send_run(near, far, 0, 4, 5000);
	WAIT_UNTIL(unresolved_bytes(near) == 3 * 5000);
	expect_run(far, near, 0, 4, 5000);
	wait_resolved(near);
}

#define THREADS		4
#define PER_THREAD	100
#define THREAD_LEN	1000

struct crowd {
	struct end near;
	struct end far;
	atomic_int started;
	atomic_int seen[THREADS * PER_THREAD];
};

static void *send_and_receive(void *argument)
{
	struct crowd *crowd = argument;
	int first = crowd->started++ * PER_THREAD;
	int data[THREAD_LEN], latest[THREADS] = {};

	send_run(crowd->near, crowd->far, first, PER_THREAD, THREAD_LEN);
	for (int i = 0; i < PER_THREAD; i++) {
		long len = MUST(recv(crowd->near.fd, data, sizeof(data), 0));
		unsigned int number = data[0];

		if (len != THREAD_LEN || number >= THREADS * PER_THREAD ||
		    !is_datagram(data, number, len))
			give_up("datagram %u is damaged", number);
		if (number < latest[number / PER_THREAD])
			give_up("datagram %u was overtaken", number);
		latest[number / PER_THREAD] = number;
		crowd->seen[number]++;
	}
	return NULL;
}

TEST(threads)
{
	/* A small buffer makes the threads take turns even on one CPU. */
	struct crowd crowd = { .near = small_near_end(), .far = far_end() };
	pthread_t thread[THREADS];

	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&thread[i], NULL, send_and_receive,
					    &crowd));
	echo(crowd.far, THREADS * PER_THREAD);
	for (int i = 0; i < THREADS; i++)
		pthread_join(thread[i], NULL);
	for (int i = 0; i < THREADS * PER_THREAD; i++)
		ASSERT_EQ(1, (int)crowd.seen[i]);
	pass_one(crowd.far, crowd.near);
}
