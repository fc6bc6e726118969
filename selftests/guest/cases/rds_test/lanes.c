// SPDX-License-Identifier: GPL-2.0
/* Lanes, in both families. A lane's number is its packets' traffic class. */
#include "cases/cases.h"

static int try_set_tos(struct end end, rds_tos_t tos)
{
	return outcome(ioctl(end.fd, SIOCRDSSETTOS, &tos));
}

TEST(lane_fixed_by_first_send)
{
	struct end near = near_end(), far = far_end();
	rds_tos_t tos = 0;

	EXPECT_EQ(-EINVAL, try_set(near.fd, SOL_RDG, RDG_LANE, 256));
	EXPECT_EQ(-EINVAL, try_set(near.fd, SOL_RDG, RDG_LANE, -1));
	EXPECT_EQ(0, try_set_tos(near, 16));
	EXPECT_EQ(16, get_option(near, SOL_RDG, RDG_LANE));
	EXPECT_EQ(0, ioctl(near.fd, SIOCRDSGETTOS, &tos));
	EXPECT_EQ(16, tos);

	pass_one(near, far);
	EXPECT_EQ(-EINVAL, try_set_tos(near, 20));
	EXPECT_EQ(-EINVAL, try_set(near.fd, SOL_RDG, RDG_LANE, 20));
	EXPECT_EQ(16, get_option(near, SOL_RDG, RDG_LANE));
}

TEST(lanes_have_own_connections)
{
	struct end native = bound_end(AF_RDG, place(NEAR, 0));
	struct end rds = near_end(), far = far_end();

	set_option(native, SOL_RDG, RDG_LANE, 24);
	ASSERT_EQ(0, try_set_tos(rds, 28));
	pass_one(native, far);
	pass_one(rds, far);
	EXPECT_NE(connection_of(native, far, 24).qp_num,
		  connection_of(rds, far, 28).qp_num);

	/* The answers come in lane 0. */
	pass_one(far, native);
	pass_one(far, rds);
	EXPECT_EQ(0, connection_of(native, far, 24).received_datagrams);
}

TEST_F(tuned, blocked_lane_delays_no_other)
{
	struct end bulk = end_in_lane(32), urgent = end_in_lane(64);
	struct end far = far_end();

	pass_one(bulk, far);
	ask_host("block_class 32");
	send_run(bulk, far, 0, 8, 64 * KIB);
	WAIT_UNTIL(ask_host("count_blocked"));

	/* Even to the same port, these arrive first. */
	send_run(urgent, far, 0, 10, 100);
	expect_run(far, urgent, 0, 10, 100);
	EXPECT_GE(unresolved_bytes(bulk), 8 * 64 * KIB);

	ask_host("heal");
	expect_run(far, bulk, 0, 8, 64 * KIB);
}
