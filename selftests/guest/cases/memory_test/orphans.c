// SPDX-License-Identifier: GPL-2.0
/*
 * The host's cap on the datagrams of closed sockets, which binds root too.
 * Nothing can cancel what a case leaves behind, so each needs a fresh module.
 */
#include "cases/cases.h"
#include "common/memory.h"

#define LOW_CAP		(4 * MIB)
#define SLOW_COUNT	8
#define SLOW_LEN	(16 * KIB)

static struct end orphaning_end(void)
{
	struct end end = near_end();

	set_linger(end, false, 0);
	return end;
}

/* Leave orphans for a peer that has room for only one. Returns their source. */
static struct end leave_for(struct end slow)
{
	struct end end = orphaning_end();

	send_run(end, slow, 0, SLOW_COUNT, SLOW_LEN);
	if (unresolved_bytes(end) < (SLOW_COUNT - 1) * SLOW_LEN)
		give_up("the slow peer is not slow");
	close_end(end);
	return end;
}

static void leave_for_dead_peer(int count, int len)
{
	struct end end = orphaning_end(), to = silent_host(0);
	static char data[RDG_MAX_DATAGRAM];

	while (count--)
		MUST(sendto(end.fd, data, len, MSG_DONTWAIT, &to.addr.any,
			    length_of(to)));
	close_end(end);
}

FIXTURE(orphans) {};

FIXTURE_VARIANT(orphans) {
	int sockets;
	int count;
	int len;
	/* 0 leaves the default. */
	long cap;
	long slack;
};

FIXTURE_VARIANT_ADD(orphans, large) {
	.sockets = 400, .count = 2, .len = 1000000, .slack = 8 * MIB,
};

FIXTURE_VARIANT_ADD(orphans, tiny) {
	.sockets = 20, .count = 4000, .len = 1, .cap = LOW_CAP, .slack = MIB,
};

/* Each of these also keeps what is left of its socket. */
FIXTURE_VARIANT_ADD(orphans, lone) {
	.sockets = 16000, .count = 1, .len = 1, .cap = LOW_CAP, .slack = MIB,
};

FIXTURE_SETUP(orphans)
{
	set_setting(SYSCTL("orphan_timeout_ms"), 3600000);
	if (variant->cap)
		set_setting(SYSCTL("max_orphan_kbytes"), variant->cap / KIB);
}

FIXTURE_TEARDOWN_PARENT(orphans)
{
	restore_settings();
}

TEST_F(orphans, are_capped)
{
	long cap = variant->cap ?: total_memory() / 8;
	long limit = cap + variant->slack, before, growth, shed;
	struct end slow = small_far_end(4 * KIB), near = near_end();
	struct rdg_info_connection dead;
	struct end early, late;

	pass_one(near, slow);
	early = leave_for(slow);
	before = kernel_memory();
	for (int i = 1; i <= variant->sockets; i++) {
		leave_for_dead_peer(variant->count, variant->len);
		/* Stop before a module without a cap exhausts the guest. */
		if (i % (variant->sockets / 4) == 0) {
			growth = settled_growth(before, limit);
			ASSERT_LT(growth, limit);
		}
	}
	/* These are the newest, and come when the cap is reached. */
	late = leave_for(slow);

	dead = connection_of(near, silent_host(0), 0);
	shed = counter("tx_orphans_shed");
	TH_LOG("%llu kept in %ld KiB, %ld shed", dead.queued_datagrams,
	       growth / KIB, shed);
	EXPECT_GT(shed, 0);
	/* Nor is too much given up: a lone datagram really keeps 1.2 KiB with its outbox. */
	EXPECT_GT(dead.queued_datagrams * (variant->len + 1280), cap / 4 * 3);
	EXPECT_EQ(shed, counter("tx_failed_orphaned"));
	EXPECT_EQ(variant->sockets * variant->count,
		  shed + dead.queued_datagrams);

	expect_run(slow, early, 0, SLOW_COUNT, SLOW_LEN);
	expect_run(slow, late, 0, SLOW_COUNT, SLOW_LEN);
	WAIT_UNTIL(counter("tx_delivered") + shed + dead.queued_datagrams ==
		   counter("tx_datagrams"));
}

TEST_F(tuned, delivered_orphans_make_room)
{
	struct end slow = small_far_end(4 * KIB);
	int cap = 4 * SLOW_COUNT * SLOW_LEN;

	set_setting(SYSCTL("orphan_timeout_ms"), 3600000);
	set_setting(SYSCTL("max_orphan_kbytes"), cap / KIB);
	for (int i = 0; i < 12; i++)
		expect_run(slow, leave_for(slow), 0, SLOW_COUNT, SLOW_LEN);
	EXPECT_EQ(0, counter("tx_failed_orphaned"));
}
