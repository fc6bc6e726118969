// SPDX-License-Identifier: GPL-2.0
/* Evicting a host in one call, and which incarnation of it an event is about. */
#include "cases/cases.h"

#define MANY 20000

static int try_evict(struct end end, struct end host)
{
	return outcome(setsockopt(end.fd, SOL_RDG, RDG_EVICT, &host.addr, length_of(host)));
}

static struct rdg_report eviction(int flags, int first, int last)
{
	return failure(ECANCELED, flags, first, last);
}

/* Takes the next report, which must be that event and say nothing else. */
static struct rdg_instance expect_instance(struct end at, int kind)
{
	struct {
		struct cmsghdr first;
		struct rdg_report report;
		struct cmsghdr second;
		struct rdg_instance instance;
	} control;
	struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };

	poll_for(at, 0);
	MUST(recvmsg(at.fd, &msg, MSG_ERRQUEUE));
	if (msg.msg_controllen != sizeof(control) || control.report.kind != kind ||
	    control.second.cmsg_level != SOL_RDG || control.second.cmsg_type != RDG_CMSG_INSTANCE)
		give_up("a report of kind %d in %zu bytes", control.report.kind,
			msg.msg_controllen);
	return control.instance;
}

TEST(eviction_takes_every_port_of_one_host)
{
	struct end near = near_end(), gone = silent_host(7);
	struct end below = silent_host(6), above = silent_host(8);
	long cancelled = counter("tx_cancelled");

	ASSERT_EQ(0, try_connect(near, gone));
	send_one(near, below, 0, 1);
	send_one(near, above, 0, 2);
	send_one(near, with_port(gone, 0), 0, 0);
	send_run(near, gone, 0, MANY, 8);
	send_one(near, with_port(gone, 65535), 0, 100);

	ASSERT_EQ(0, try_evict(near, with_port(gone, 77)));
	EXPECT_EQ(3, unresolved_bytes(near));
	EXPECT_EQ(cancelled + MANY + 2, counter("tx_cancelled"));
	EXPECT_EQ(0, get_option(near, SOL_SOCKET, SO_ERROR));
	expect_report(near, with_port(gone, 0), eviction(0, 2, 2));
	expect_report(near, gone, eviction(0, 3, MANY + 2));
	expect_report(near, with_port(gone, 65535), eviction(0, MANY + 3, MANY + 3));
	EXPECT_TRUE(no_report(near));
}

TEST_F(tuned, eviction_says_what_may_have_arrived)
{
	struct end near = end_in_lane(11), far = far_end();

	pass_one(near, far);
	wait_resolved(near);
	ask_host("mute_far");
	send_one(near, far, 1, 100);
	expect_one(far, near, 1, 100);
	ask_host("end_muted_link");
	WAIT_UNTIL(connection_of(near, far, 11).state != RDG_STATE_UP);
	send_run(near, far, 2, 3, 100);

	ASSERT_EQ(0, try_evict(near, far));
	expect_report(near, far, eviction(0, 2, 4));
	expect_report(near, far, eviction(RDG_REPORT_MAY_HAVE_ARRIVED, 1, 1));
	ask_host("heal");
	pass_one(near, far);
}

TEST_F(tuned, eviction_ends_one_watch)
{
	struct rdg_report event = { .kind = RDG_REPORT_PEER_UNREACHABLE };
	struct end near = near_end(), gone = silent_host(9), kept = silent_host(10);

	set_setting(SYSCTL("unreachable_ms"), 100);
	set_option(near, SOL_RDG, RDG_PEER_EVENTS, 1);
	send_one(near, gone, 0, 0);
	expect_report(near, with_port(gone, 0), event);
	send_one(near, kept, 0, 0);
	expect_report(near, with_port(kept, 0), event);
	ASSERT_EQ(0, try_cancel(near, NULL));

	/* Only its watch keeps each connection dialling now. */
	ASSERT_EQ(0, try_evict(near, gone));
	WAIT_UNTIL(connection_of(near, gone, 0).state == RDG_STATE_IDLE);
	EXPECT_NE(RDG_STATE_IDLE, connection_of(near, kept, 0).state);
	EXPECT_EQ(1, get_option(near, SOL_RDG, RDG_PEER_EVENTS));
	EXPECT_EQ(0, try_evict(near, gone));
	EXPECT_TRUE(no_report(near));
}

TEST(eviction_needs_a_host)
{
	struct end near = near_end(), silent = silent_host(6);

	send_one(near, silent, 0, 5);
	EXPECT_EQ(-EINVAL, outcome(setsockopt(near.fd, SOL_RDG, RDG_EVICT, NULL, 0)));
	EXPECT_EQ(-EINVAL, outcome(setsockopt(near.fd, SOL_RDG, RDG_EVICT, &silent.addr, 4)));
	EXPECT_EQ(-EFAULT, outcome(setsockopt(near.fd, SOL_RDG, RDG_EVICT, BAD_POINTER, 16)));
	EXPECT_EQ(-EINVAL, try_evict(near, place("0.0.0.0", 1)));
	EXPECT_EQ(5, unresolved_bytes(near));
	EXPECT_EQ(0, try_evict((struct end){ .fd = new_socket(family()) }, silent));
}

TEST_F(tuned, events_name_the_instance)
{
	struct end near = end_in_lane(12), ping = ping_port();
	struct rdg_instance about;
	__u64 old, new;

	set_setting(SYSCTL("unreachable_ms"), 10 * BACKSTOP * 1000);
	set_option(near, SOL_RDG, RDG_PEER_EVENTS, 1);
	set_option(near, SOL_RDG, RDG_RECVINSTANCE, 1);
	send_one(near, ping, 0, 0);
	expect_one(near, ping, 0, 0);
	wait_resolved(near);
	old = connection_of(near, ping, 12).peer_instance;

	ask_host("mute_far");
	set_setting(SYSCTL("unreachable_ms"), 100);
	reset_links(ping);
	about = expect_instance(near, RDG_REPORT_PEER_UNREACHABLE);
	EXPECT_EQ(old, about.latest);
	EXPECT_EQ(0, about.former);

	ask_host("reload_far");
	ask_host("heal");
	about = expect_instance(near, RDG_REPORT_PEER_RESTARTED);
	new = connection_of(near, ping, 12).peer_instance;
	ASSERT_NE(old, new);
	EXPECT_EQ(new, about.latest);
	EXPECT_EQ(old, about.former);
	EXPECT_EQ(new, expect_instance(near, RDG_REPORT_PEER_BACK).latest);

	/* This would fail if a report about datagrams had one too. */
	send_one(near, unbound_far_port(), 0, 0);
	expect_report(near, unbound_far_port(), refusal(1, 1));
}

TEST(own_instance)
{
	const struct rdg_info_module *module = take_snapshot(RDG_INFO_COUNTERS).data;
	socklen_t len = sizeof(__u64);
	__u64 instance;

	MUST(getsockopt(new_socket(family()), SOL_RDG, RDG_INSTANCE, &instance, &len));
	EXPECT_EQ(module->instance, instance);
}
