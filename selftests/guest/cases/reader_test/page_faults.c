// SPDX-License-Identifier: GPL-2.0
/* A reader that is held up in a page fault, with a datagram half copied. */
#include "cases/cases.h"
#include "common/reader.h"

FIXTURE(faulting) {
	struct end near;
	struct end far;
};

FIXTURE_VARIANT(faulting) {
	int len;
};

FIXTURE_VARIANT_ADD(faulting, small) { .len = 100 };
FIXTURE_VARIANT_ADD(faulting, paged) { .len = 10000 };

FIXTURE_SETUP(faulting)
{
	self->near = near_end();
	self->far = far_end();
}

FIXTURE_TEARDOWN(faulting)
{
}

static void queue_up(struct end from, struct end at, int count, int len)
{
	send_run(from, at, 0, count, len);
	WAIT_UNTIL(socket_of(at).recv_datagrams == count);
}

static struct reader *catch_reader(struct end at, struct page_trap trap, int len,
				   int flags)
{
	struct reader *reader = start_reader(at, trap.buffer, len, flags);

	WAIT_UNTIL(trap_has_caught(trap));
	return reader;
}

/* Returns whether it got datagram @number; the only other outcome is EAGAIN. */
static bool read_at_once(struct end at, int number, int len, int flags)
{
	struct reader *reader = start_reader(at, NULL, len, flags | MSG_DONTWAIT);

	if (!reader->done)
		give_up("MSG_DONTWAIT sleeps behind another reader's fault");
	if (reader->result != -EAGAIN && !reader_got(reader, number))
		give_up("got %ld bytes that are not datagram %d", reader->result,
			number);
	return reader->result != -EAGAIN;
}

TEST_F(faulting, dontwait_returns)
{
	struct page_trap trap = new_trap(variant->len);
	struct reader *stuck;
	int next = 1;

	queue_up(self->far, self->near, 3, variant->len);
	stuck = catch_reader(self->near, trap, variant->len, 0);
	next += read_at_once(self->near, next, variant->len, 0);
	ASSERT_TRUE(trap_has_caught(trap));

	trap_release(trap);
	EXPECT_TRUE(reader_got(stuck, 0));
	expect_run(self->near, self->far, next, 3 - next, variant->len);
	EXPECT_EQ(-EAGAIN, try_receive(self->near, MSG_DONTWAIT));
}

TEST_F(faulting, peek_returns)
{
	struct page_trap trap = new_trap(variant->len);
	struct reader *stuck;

	queue_up(self->far, self->near, 3, variant->len);
	stuck = catch_reader(self->near, trap, variant->len, 0);
	read_at_once(self->near, 1, variant->len, MSG_PEEK);
	ASSERT_TRUE(trap_has_caught(trap));

	trap_release(trap);
	EXPECT_TRUE(reader_got(stuck, 0));
	expect_run(self->near, self->far, 1, 2, variant->len);
}

/* The peeker's datagram must stay whole even if another reader takes it. */
TEST_F(faulting, dontwait_passes_peeker)
{
	struct page_trap trap = new_trap(variant->len);
	struct reader *stuck;
	int next;

	queue_up(self->far, self->near, 1, variant->len);
	stuck = catch_reader(self->near, trap, variant->len, MSG_PEEK);
	read_at_once(self->near, 0, variant->len, MSG_PEEK);
	next = read_at_once(self->near, 0, variant->len, 0);
	/* This would reuse its memory. */
	send_one(self->far, self->near, 1, variant->len);
	WAIT_UNTIL(socket_of(self->near).recv_datagrams == 2 - next);

	trap_release(trap);
	EXPECT_TRUE(reader_got(stuck, 0));
	expect_run(self->near, self->far, next, 2 - next, variant->len);
}

TEST_F(faulting, efault_passes_datagram_on)
{
	struct page_trap trap = new_trap(variant->len);
	struct reader *stuck, *second;

	queue_up(self->far, self->near, 1, variant->len);
	stuck = catch_reader(self->near, trap, variant->len, 0);
	second = start_reader(self->near, NULL, variant->len, 0);
	ASSERT_FALSE(second->done);

	trap_fail(trap);
	EXPECT_EQ(-EFAULT, reader_result(stuck));
	EXPECT_TRUE(reader_got(second, 0));
	EXPECT_EQ(-EAGAIN, try_receive(self->near, MSG_DONTWAIT));
}

TEST_F(faulting, efault_survives_shutdown)
{
	struct page_trap trap = new_trap(variant->len);
	struct reader *stuck;

	queue_up(self->far, self->near, 2, variant->len);
	stuck = catch_reader(self->near, trap, variant->len, 0);
	MUST(shutdown(self->near.fd, SHUT_RD));
	trap_fail(trap);
	EXPECT_EQ(-EFAULT, reader_result(stuck));
	expect_run(self->near, self->far, 0, 2, variant->len);
}

TEST_F(faulting, two_efaults_keep_order)
{
	for (int first = 0; first < 2; first++) {
		struct page_trap traps[] = {
			new_trap(variant->len), new_trap(variant->len),
		};
		struct reader *readers[2];
		bool both;

		queue_up(self->far, self->near, 4, variant->len);
		readers[0] = catch_reader(self->near, traps[0], variant->len, 0);
		/* A blocking call may wait for its turn, and fault only then. */
		readers[1] = start_reader(self->near, traps[1].buffer, variant->len, 0);
		both = trap_has_caught(traps[1]);

		trap_fail(traps[first]);
		if (both)
			reader_result(readers[first]);
		trap_fail(traps[!first]);
		EXPECT_EQ(-EFAULT, reader_result(readers[0]));
		EXPECT_EQ(-EFAULT, reader_result(readers[1]));
		ASSERT_EQ(4, socket_of(self->near).recv_datagrams);
		expect_run(self->near, self->far, 0, 4, variant->len);
	}
}
