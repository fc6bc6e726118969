// SPDX-License-Identifier: GPL-2.0
/* A bad argument gets the usual errno, and harms nothing that is queued. */
#include "cases/cases.h"

FIXTURE(queued) {
	struct end near;
	struct end far;
	int sent;
};

FIXTURE_SETUP(queued)
{
	self->near = small_near_end();
	self->far = small_far_end(4 * KIB);
	self->sent = 4;
	send_run(self->near, self->far, 0, self->sent, 3000);
	send_run(self->far, self->near, 0, 2, 100);
	WAIT_UNTIL(socket_of(self->near).recv_datagrams == 2);
}

FIXTURE_TEARDOWN(queued)
{
	__u64 next;
	socklen_t len = sizeof(next);

	MUST(getsockopt(self->near.fd, SOL_RDG, RDG_NEXT_NUMBER, &next, &len));
	EXPECT_EQ(self->sent, next);
	expect_run(self->near, self->far, 0, 2, 100);
	expect_run(self->far, self->near, 0, self->sent, 3000);
	pass_one(self->near, self->far);
	wait_resolved(self->near);
}

TEST_F(queued, bad_destinations)
{
	struct end near = self->near, to = self->far;

	EXPECT_EQ(-EINVAL, try_send(near, place("0.0.0.0", 4000), 0, 1, 0));
	EXPECT_EQ(-EINVAL, try_send(near, place("224.0.0.1", 4000), 0, 1, 0));
	EXPECT_EQ(-EAFNOSUPPORT, try_send(near, place(FAR6, 4000), 0, 1, 0));
	EXPECT_EQ(-EINVAL, try_connect(near, place("0.0.0.0", 4000)));
	EXPECT_EQ(-EINVAL, outcome(connect(near.fd, &to.addr.any, 1)));
	EXPECT_EQ(-EINVAL, outcome(sendto(near.fd, "x", 1, 0, &to.addr.any,
					  length_of(to) - 1)));
	to.addr.any.sa_family = AF_UNIX;
	EXPECT_EQ(-EAFNOSUPPORT, try_send(near, to, 0, 1, 0));
	EXPECT_EQ(-EAFNOSUPPORT, try_connect(near, to));
}

TEST_F(queued, bad_flags)
{
	struct end near = self->near, far = self->far;
	struct cmsghdr control = {
		.cmsg_len = sizeof(control),
		.cmsg_level = SOL_RDG,
		.cmsg_type = 99,
	};
	struct msghdr msg = {
		.msg_name = &far.addr, .msg_namelen = length_of(far),
		.msg_control = &control, .msg_controllen = sizeof(control),
	};

	EXPECT_EQ(-EOPNOTSUPP, try_send(near, far, 0, 1, MSG_OOB));
	EXPECT_EQ(-EOPNOTSUPP, try_send(near, far, 0, 1, MSG_FASTOPEN));
	EXPECT_EQ(-EOPNOTSUPP, try_receive(near, MSG_OOB));
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_ERRQUEUE));
	EXPECT_EQ(-EINVAL, outcome(sendmsg(near.fd, &msg, 0)));
	EXPECT_EQ(-EINVAL, outcome(shutdown(near.fd, 3)));
	EXPECT_EQ(-EINVAL, outcome(shutdown(near.fd, -1)));
}

TEST_F(queued, bad_options)
{
	int fd = self->near.fd, value = 0;
	socklen_t len = sizeof(value), negative = -1;

	EXPECT_EQ(-ENOPROTOOPT, try_set(fd, SOL_RDG, 99, 1));
	EXPECT_EQ(-ENOPROTOOPT, try_set(fd, SOL_RDG, RDG_NEXT_NUMBER, 1));
	EXPECT_EQ(-ENOPROTOOPT, try_set(fd, SOL_IP, RDG_CANCEL_SENT_TO, 1));
	EXPECT_EQ(-EINVAL, try_set(fd, SOL_RDG, RDG_DEADLINE, -1));
	EXPECT_EQ(-EINVAL, try_set(fd, SOL_RDG, RDG_CANCEL_SENT_TO, AF_INET));
	EXPECT_EQ(-EINVAL,
		  outcome(setsockopt(fd, SOL_RDG, RDG_DEADLINE, &value, 1)));
	EXPECT_EQ(-EFAULT, outcome(setsockopt(fd, SOL_RDG, RDG_DEADLINE,
					      BAD_POINTER, len)));
	EXPECT_EQ(-EFAULT, outcome(setsockopt(fd, SOL_RDG, RDG_CANCEL_SENT_TO,
					      BAD_POINTER,
					      length_of(self->far))));

	EXPECT_EQ(-ENOPROTOOPT,
		  outcome(getsockopt(fd, SOL_RDG, 99, &value, &len)));
	EXPECT_EQ(-EINVAL, outcome(getsockopt(fd, SOL_RDG, RDG_DEADLINE, &value,
					      &negative)));
	EXPECT_EQ(-EFAULT, outcome(getsockopt(fd, SOL_RDG, RDG_DEADLINE,
					      BAD_POINTER, &len)));
	EXPECT_EQ(-EFAULT, outcome(getsockopt(fd, SOL_RDG, RDG_DEADLINE, &value,
					      BAD_POINTER)));

	EXPECT_EQ(-EFAULT, outcome(ioctl(fd, FIONREAD, BAD_POINTER)));
	EXPECT_EQ(-EFAULT, outcome(ioctl(fd, SIOCOUTQ, BAD_POINTER)));
	EXPECT_EQ(-ENOTTY, outcome(ioctl(fd, SIOCPROTOPRIVATE + 15, &value)));
}

TEST(options_read_back)
{
	static const struct {
		int name;
		int value;
	} options[] = {
		{ RDG_DEADLINE, 1500 }, { RDG_CONFIRM, 1 },
		{ RDG_PEER_EVENTS, 1 }, { RDG_LANE, 255 },
	};
	struct end near = near_end();

	EXPECT_EQ(family() != AF_RDS, get_option(near, SOL_RDG, RDG_RECVERR));
	for (int i = 0; i < ARRAY_SIZE(options); i++) {
		EXPECT_EQ(0, get_option(near, SOL_RDG, options[i].name));
		set_option(near, SOL_RDG, options[i].name, options[i].value);
		EXPECT_EQ(options[i].value,
			  get_option(near, SOL_RDG, options[i].name));
	}
}
