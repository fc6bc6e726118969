// SPDX-License-Identifier: GPL-2.0
/* A reader with SO_BUSY_POLL spins before it sleeps, and is otherwise like any other. */
#include "cases/cases.h"

/* Far beyond any backstop, so only a datagram or a timeout ends the spin. */
#define FOR_EVER_US	2000000000
#define LEN		8

/* An answer can be there before the reader looks, and then there is no wait at all. */
TEST(busy_poll_saves_the_sleep)
{
	struct end near = near_end(), far = far_end();
	long before = counter("rx_busy_polls");

	for (int i = 0; i < 20; i++)
		pass_one(far, near);
	EXPECT_EQ(before, counter("rx_busy_polls"));

	set_option(near, SOL_SOCKET, SO_BUSY_POLL, FOR_EVER_US);
	for (int i = 0; i < 1000 && counter("rx_busy_polls") == before; i++) {
		send_one(near, ping_port(), 0, 0);
		ASSERT_EQ(0, try_receive(near, 0));
	}
	EXPECT_GT(counter("rx_busy_polls"), before);
}

TEST(busy_poll_keeps_timeouts)
{
	struct end near = near_end();

	set_option(near, SOL_SOCKET, SO_BUSY_POLL, FOR_EVER_US);
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_DONTWAIT));
	set_timeout(near.fd, SO_RCVTIMEO, 20);
	EXPECT_EQ(-EAGAIN, try_receive(near, 0));
}

TEST(busy_poll_ends_in_sleep)
{
	struct end near = near_end(), far = far_end();
	struct blocked *reader;

	set_option(near, SOL_SOCKET, SO_BUSY_POLL, 1000);
	reader = block_in_receive(near);
	send_one(far, near, 0, LEN);
	EXPECT_EQ(LEN, result_of(reader));
}
