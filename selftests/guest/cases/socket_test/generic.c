// SPDX-License-Identifier: GPL-2.0
/* Options at SOL_SOCKET that need something from rdg: buffer sizes and timestamps. */
#include <time.h>

#include "cases/cases.h"

#include <linux/time_types.h>

TEST_F(tuned, asking_for_more_never_gives_less)
{
	struct end near = near_end(), far = far_end();
	int names[] = { SO_SNDBUF, SO_RCVBUF };

	set_setting("/proc/sys/net/core/wmem_max", 208 * KIB);
	set_setting("/proc/sys/net/core/rmem_max", 208 * KIB);
	become(USER);
	for (int i = 0; i < 2; i++) {
		int usual = get_option(near, SOL_SOCKET, names[i]);

		set_option(near, SOL_SOCKET, names[i], SMALL_BUFFER);
		EXPECT_EQ(2 * SMALL_BUFFER, get_option(near, SOL_SOCKET, names[i]));
		set_option(near, SOL_SOCKET, names[i], MIB);
		EXPECT_GE(get_option(near, SOL_SOCKET, names[i]), 2 * MIB);
		set_option(near, SOL_SOCKET, names[i], 16 * MIB);
		EXPECT_EQ(usual, get_option(near, SOL_SOCKET, names[i]));
		set_option(near, SOL_SOCKET, names[i], -1);
		EXPECT_EQ(usual, get_option(near, SOL_SOCKET, names[i]));
	}
	send_one(near, far, 0, MIB);
	expect_one(far, near, 0, MIB);
}

TEST_F(tuned, a_higher_cap_counts)
{
	struct end near = near_end();

	set_setting("/proc/sys/net/core/wmem_max", 8 * MIB);
	become(USER);
	set_option(near, SOL_SOCKET, SO_SNDBUF, 16 * MIB);
	EXPECT_EQ(16 * MIB, get_option(near, SOL_SOCKET, SO_SNDBUF));
}

static long long now_ns(void)
{
	struct timespec now;

	MUST(clock_gettime(CLOCK_REALTIME, &now));
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Receives a datagram, and returns the time that comes with it, or 0 if none does. */
static long long stamp_of(struct end at, int option, int flags)
{
	bool wide = option == SO_TIMESTAMP_NEW || option == SO_TIMESTAMPNS_NEW;
	bool ns = option == SO_TIMESTAMPNS_OLD || option == SO_TIMESTAMPNS_NEW;
	struct {
		struct cmsghdr header;
		union {
			struct __kernel_timespec new;
			struct __kernel_old_timespec old;
		};
	} control;
	struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };

	MUST(recvmsg(at.fd, &msg, flags));
	if (!msg.msg_controllen)
		return 0;
	if (control.header.cmsg_level != SOL_SOCKET || control.header.cmsg_type != option ||
	    control.header.cmsg_len != CMSG_LEN(wide ? sizeof(control.new) : sizeof(control.old)))
		give_up("option %d gave a message of type %d", option, control.header.cmsg_type);
	return (wide ? control.new.tv_sec : control.old.tv_sec) * 1000000000LL +
	       (wide ? control.new.tv_nsec : control.old.tv_nsec) * (ns ? 1 : 1000);
}

TEST(timestamps_give_the_arrival)
{
	int options[] = {
		SO_TIMESTAMP_OLD, SO_TIMESTAMPNS_OLD, SO_TIMESTAMP_NEW, SO_TIMESTAMPNS_NEW
	};
	struct end near = near_end(), far = far_end();

	for (int i = 0; i < 4; i++) {
		long long sent = now_ns() / 1000 * 1000, queued, stamp;

		set_option(near, SOL_SOCKET, options[i], 1);
		send_one(far, near, 0, i % 2 ? 100 * KIB : 10);
		poll_for(near, POLLIN);
		queued = now_ns();
		stamp = stamp_of(near, options[i], MSG_PEEK);
		EXPECT_GE(stamp, sent);
		EXPECT_LE(stamp, queued);
		EXPECT_EQ(stamp, stamp_of(near, options[i], 0));
	}

	set_option(near, SOL_SOCKET, SO_TIMESTAMP, 0);
	send_one(far, near, 0, 10);
	EXPECT_EQ(0, stamp_of(near, SO_TIMESTAMP_OLD, 0));
}
