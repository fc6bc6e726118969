// SPDX-License-Identifier: GPL-2.0
/* A path that loses long packets is found out, even if only READs or WRITEs are long. */
#include "cases/cases.h"
#include "common/transfers.h"

#define LEN	20001

static void expect_smaller_mtu(struct end near, struct end far, int lane)
{
	struct rdg_info_connection conn = connection_of(near, far, lane);

	if (!conn.drops || conn.mtu > 1024)
		give_up("the MTU is %u after %llu drops", conn.mtu, conn.drops);
}

TEST_F(tuned, black_hole_under_a_write)
{
	struct end near = end_in_lane(1), far = far_end();
	struct area source = new_area(near, LEN, 1), region = new_area(far, LEN, 2);

	paint(source, 1);
	ask_host("lose_long_packets_to_far");
	transfer(near, far, writing(source, lend(far, region, RDG_LEND_WRITE), 0));
	expect_only_pattern(region, 1);
	expect_smaller_mtu(near, far, 1);
}

TEST_F(tuned, black_hole_under_a_read)
{
	struct end near = end_in_lane(2), far = far_end();
	struct area sink = new_area(near, LEN, 1), region = new_area(far, LEN, 2);

	paint(region, 1);
	ask_host("lose_long_packets_to_near");
	transfer(near, far, reading(sink, lend(far, region, RDG_LEND_READ), 0));
	expect_only_pattern(sink, 1);
	expect_smaller_mtu(near, far, 2);
}
