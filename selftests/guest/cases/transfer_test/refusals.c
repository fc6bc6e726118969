// SPDX-License-Identifier: GPL-2.0
/* A transfer that its sender or the owner's host refuses touches nothing, and harms no other. */
#include "cases/cases.h"
#include "common/transfers.h"

/* Several chunks, of which only the last can be out of range. */
#define REGION_LEN	(600 * KIB)

FIXTURE(refused) {
	struct end near;
	struct end far;
	struct area local;
	struct area region;
	__u64 cookie;
	__u32 link_id;
	int sent;
};

FIXTURE_SETUP(refused)
{
	self->near = near_end();
	self->far = far_end();
	self->local = new_area(self->near, REGION_LEN + 1, 1);
	self->region = new_area(self->far, REGION_LEN, 8);
	self->cookie = lend(self->far, self->region, BOTH_RIGHTS);
	pass_one(self->near, self->far);
	self->sent = 1;
	self->link_id = connection_of(self->near, self->far, 0).link_id;
}

FIXTURE_TEARDOWN(refused)
{
	struct area part = slice(self->local, 0, 100);

	expect_no_more(self->near);
	expect_blank(self->local);
	expect_blank(self->region);

	paint(part, 1);
	start_transfer(self->near, self->far, writing(part, self->cookie, 0), 0, 10);
	expect_one(self->far, self->near, 0, 10);
	expect_only_pattern(slice(self->region, 0, 100), 1);
	EXPECT_EQ(self->link_id, connection_of(self->near, self->far, 0).link_id);
}

/* The datagrams on both sides of it arrive, and its own does not. */
static void expect_refused(FIXTURE_DATA(refused) * self, struct rdg_transfer_request request,
			   int error)
{
	int number = self->sent + 1;

	send_one(self->near, self->far, 0, 10);
	start_transfer(self->near, self->far, request, number, 20);
	send_one(self->near, self->far, 1, 10);
	self->sent += 3;

	expect_report(self->near, self->far, failure(error, 0, number, number));
	expect_completion(self->near, number, error, 0);
	expect_run(self->far, self->near, 0, 2, 10);
}

static void expect_all_refused(FIXTURE_DATA(refused) * self, __u64 cookie, __u64 offset, int error)
{
	struct area local = slice(self->local, 0, REGION_LEN);

	expect_refused(self, reading(local, cookie, offset), error);
	expect_refused(self, writing(local, cookie, offset), error);
	expect_refused(self, adding(1, cookie, offset), error);
}

TEST_F(refused, wrong_cookie)
{
	struct end closed = far_end();
	__u64 revoked = lend(self->far, self->region, BOTH_RIGHTS);
	__u64 orphaned = lend(closed, self->region, BOTH_RIGHTS);
	long before = counter("tx_failed_transfer");

	take_back(self->far, revoked);
	close_end(closed);
	expect_all_refused(self, revoked, 0, ENOENT);
	expect_refused(self, writing(self->local, orphaned, 0), ENOENT);
	expect_refused(self, writing(self->local, self->cookie ^ 1ULL << 63, 0), ENOENT);
	expect_refused(self, swapping(0, 0, 0, 0), ENOENT);
	EXPECT_EQ(before + 6, counter("tx_failed_transfer"));
}

TEST_F(refused, wrong_range)
{
	__u64 cookie = self->cookie;

	expect_refused(self, reading(self->local, cookie, 0), ERANGE);
	expect_refused(self, writing(self->local, cookie, 0), ERANGE);
	expect_refused(self, writing(slice(self->local, 0, 1), cookie, REGION_LEN), ERANGE);
	expect_refused(self, writing(slice(self->local, 0, 1), cookie, 1ULL << 32), ERANGE);
	expect_refused(self, writing(slice(self->local, 0, 1), cookie, -2), ERANGE);
	expect_refused(self, adding(1, cookie, REGION_LEN), ERANGE);
	expect_refused(self, adding(1, cookie, 4), ERANGE);
}

TEST_F(refused, missing_right)
{
	__u64 readable = lend(self->far, self->region, RDG_LEND_READ);
	__u64 writable = lend(self->far, self->region, RDG_LEND_WRITE);
	struct area local = slice(self->local, 0, REGION_LEN);

	expect_refused(self, writing(local, readable, 0), EACCES);
	expect_refused(self, reading(local, writable, 0), EACCES);
	expect_refused(self, adding(1, readable, 0), EACCES);
	expect_refused(self, swapping(word_in(self->region), 0, writable, 0), EACCES);
}

TEST_F(refused, bad_requests)
{
	struct area local = slice(self->local, 0, 100);
	const struct rdg_transfer_request good = writing(local, self->cookie, 0);
	struct {
		struct rdg_transfer_request request;
		__u64 later;
	} longer = { good, 1 };
	struct end near = self->near, far = self->far;
	struct rdg_transfer_request bad;

	bad = good;
	bad.op = 0;
	EXPECT_EQ(-EINVAL, try_transfer(near, far, bad, 0, 10));
	bad.op = RDG_TRANSFER_SWAP + 1;
	EXPECT_EQ(-EINVAL, try_transfer(near, far, bad, 0, 10));
	bad.op = RDG_TRANSFER_ADD;
	EXPECT_EQ(-EINVAL, try_transfer(near, far, bad, 0, 10));

	bad = good;
	bad.flags = RDG_TRANSFER_SILENT;
	EXPECT_EQ(-EINVAL, try_transfer(near, far, bad, 0, 10));
	bad.flags = 0x8000;
	EXPECT_EQ(-EINVAL, try_transfer(near, far, bad, 0, 10));

	bad = good;
	bad.length = 0;
	EXPECT_EQ(-EINVAL, try_transfer(near, far, bad, 0, 10));
	bad.length = RDG_MAX_TRANSFER + 1;
	EXPECT_EQ(-EMSGSIZE, try_transfer(near, far, bad, 0, 10));
	EXPECT_EQ(-EINVAL, try_transfer(near, far, writing(local, self->cookie, -1), 0, 10));

	EXPECT_EQ(-EINVAL, try_send_control(near, far, (struct iovec){}, 0, SOL_RDG,
					    RDG_CMSG_TRANSFER, &good, sizeof(good) - 8));
	EXPECT_EQ(-EINVAL, try_send_control(near, far, (struct iovec){}, 0, SOL_RDG,
					    RDG_CMSG_TRANSFER, &longer, sizeof(longer)));
}

TEST_F(refused, bad_memory)
{
	struct end near = self->near, far = self->far;
	struct area area = new_area(near, 3 * getpagesize(), 0);
	struct rdg_transfer_request request = writing(area, self->cookie, 0);

	/* The transfer is fine, and the payload is not. */
	EXPECT_EQ(-EFAULT, try_send_control(near, far, (struct iovec){ BAD_POINTER, 10 }, 0,
					    SOL_RDG, RDG_CMSG_TRANSFER, &request, sizeof(request)));

	MUST(mprotect(bytes_in(area) + getpagesize(), getpagesize(), PROT_READ));
	EXPECT_EQ(-EFAULT, try_transfer(near, far, reading(area, self->cookie, 0), 0, 10));
	MUST(munmap(bytes_in(area) + getpagesize(), getpagesize()));
	EXPECT_EQ(-EFAULT, try_transfer(near, far, request, 0, 10));
	request.address = -4096;
	EXPECT_EQ(-EFAULT, try_transfer(near, far, request, 0, 10));
}

/* Nothing of these has left the host, and their completions say so. */
TEST(given_up_before_it_began)
{
	struct end near = near_end(), silent = silent_host(0);
	struct area local = new_area(near, 5000, 1);

	start_transfer(near, silent, reading(local, 1, 0), 0, 10);
	EXPECT_EQ(1, socket_of(near).pinned_sends);
	EXPECT_EQ(1, connection_of(near, silent, 0).pending_transfers);
	ASSERT_EQ(0, try_cancel(near, NULL));
	expect_completion(near, 0, ECANCELED, 0);

	set_option(near, SOL_RDG, RDG_DEADLINE, 50);
	start_transfer(near, silent, adding(1, 1, 0), 1, SILENT);
	expect_report(near, silent, failure(ETIMEDOUT, 0, 1, 1));
	expect_completion(near, 1, ETIMEDOUT, 0);
	expect_no_more(near);
}
