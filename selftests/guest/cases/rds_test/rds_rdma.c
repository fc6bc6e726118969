// SPDX-License-Identifier: GPL-2.0
/* RDS's regions, transfers and zero-copy sends. Where the far end acts, it does so as AF_RDG. */
#include "cases/cases.h"
#include "common/transfers.h"

#define LEN	70001

FIXTURE(one_sided) {
	struct end near;
	struct end far;
	struct area here;
	struct area there;
	__u64 cookie;		/* of there */
};

FIXTURE_SETUP(one_sided)
{
	self->near = near_end();
	self->far = native_far_end();
	self->here = new_area(self->near, LEN, 8);
	self->there = new_area(self->far, LEN, 16);
	self->cookie = lend(self->far, self->there, BOTH_RIGHTS);
}

FIXTURE_TEARDOWN(one_sided)
{
	expect_no_more(self->near);
}

static int try_option(struct end end, int name, const void *args, size_t size)
{
	return outcome(setsockopt(end.fd, SOL_RDS, name, args, size));
}

static struct rds_iovec vector_of(struct area area)
{
	return (struct rds_iovec){ address_of(area), area.len };
}

static __u64 get_mr(struct end owner, struct area region, int flags)
{
	__u64 cookie = 0;
	struct rds_get_mr_args args = { vector_of(region), (uintptr_t)&cookie, flags };

	MUST(try_option(owner, RDS_GET_MR, &args, sizeof(args)));
	return cookie;
}

static int try_free_mr(struct end end, __u64 cookie)
{
	struct rds_free_mr_args args = { cookie, RDS_RDMA_INVALIDATE };

	return try_option(end, RDS_FREE_MR, &args, sizeof(args));
}

/* Sends datagram 1, of @len bytes, with a control message. */
static long try_send_with(struct end from, struct end to, int len, int type, const void *args,
			  size_t size)
{
	struct iovec data = { make_datagram(1, len), len };
	long sent = try_send_control(from, to, data, 0, SOL_RDS, type, args, size);

	free(data.iov_base);
	return sent;
}

static struct rds_rdma_args rdma_args(const struct rds_iovec *local, int count, __u64 cookie,
				      int offset, int flags)
{
	return (struct rds_rdma_args){
		.cookie = cookie, .remote_vec = { offset, LEN },
		.local_vec_addr = (uintptr_t)local, .nr_local = count,
		.flags = flags, .user_token = 0x1122334455667788,
	};
}

static long try_rdma(struct end from, struct end to, struct rds_rdma_args args, int len)
{
	return try_send_with(from, to, len, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
}

/* Receives 0 bytes, and up to @room control messages of @type. Returns how many. */
static int receive_notices(struct end at, int flags, int type, void *notices, size_t size, int room)
{
	struct cmsghdr control[16];
	struct msghdr msg = { .msg_control = control, .msg_controllen = room * CMSG_SPACE(size) };
	int count = 0;

	if (MUST(recvmsg(at.fd, &msg, flags | MSG_TRUNC)))
		give_up("a datagram came in place of a notification");
	for (struct cmsghdr *cmsg = CMSG_FIRSTHDR(&msg); cmsg; cmsg = CMSG_NXTHDR(&msg, cmsg)) {
		if (cmsg->cmsg_level != SOL_RDS || cmsg->cmsg_type != type ||
		    cmsg->cmsg_len != CMSG_LEN(size))
			give_up("control message %d/%d", cmsg->cmsg_level, cmsg->cmsg_type);
		memcpy(notices + size * count++, CMSG_DATA(cmsg), size);
	}
	return count;
}

/* This blocks in recvmsg(), which a notification must wake. */
static void expect_status(struct end at, int status)
{
	struct rds_rdma_notify notify = {};

	if (!receive_notices(at, 0, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify), 1) ||
	    notify.user_token != 0x1122334455667788 || notify.status != status)
		give_up("token %#llx has status %d, not %d", notify.user_token, notify.status,
			status);
}

TEST_F(one_sided, get_and_free_mr)
{
	struct end near = self->near, unbound = { .fd = new_socket(AF_RDS) };
	__u64 cookie = 0;
	struct rds_get_mr_args get = { vector_of(self->here), (uintptr_t)&cookie };
	struct rds_get_mr_for_dest_args dest = { .vec = get.vec, .cookie_addr = get.cookie_addr };

	EXPECT_EQ(-ENOTCONN, try_option(unbound, RDS_GET_MR, &get, sizeof(get)));
	EXPECT_EQ(-EINVAL, try_option(near, RDS_GET_MR, &get, sizeof(get) - 1));
	EXPECT_EQ(-EFAULT, try_option(near, RDS_GET_MR, BAD_POINTER, sizeof(get)));
	get.cookie_addr = (uintptr_t)BAD_POINTER;
	EXPECT_EQ(-EFAULT, try_option(near, RDS_GET_MR, &get, sizeof(get)));
	EXPECT_EQ(0, socket_of(near).regions);

	paint(self->there, 1);
	ASSERT_EQ(0, try_option(near, RDS_GET_MR_FOR_DEST, &dest, sizeof(dest)));
	transfer(self->far, near, writing(self->there, cookie, 0));
	expect_only_pattern(self->here, 1);
	EXPECT_EQ(0, try_free_mr(near, cookie));
	EXPECT_EQ(-EINVAL, try_free_mr(near, cookie));
	start_transfer(self->far, near, writing(self->there, cookie, 0), 1, 10);
	expect_completion(self->far, 1, ENOENT, 0);

	/* rds-stress frees cookie 0 to learn whether the kernel has RDMA. */
	EXPECT_EQ(0, try_free_mr(near, 0));
	EXPECT_EQ(-EINVAL, try_free_mr(unbound, 0));
}

TEST_F(one_sided, cookies_travel_with_datagrams)
{
	struct end near = self->near, peer = far_end();
	__u64 mapped = 0, cookie = get_mr(near, self->here, 0);
	struct rds_get_mr_args map = { vector_of(self->here), (uintptr_t)&mapped };

	ASSERT_EQ(10, try_send_with(near, peer, 10, RDS_CMSG_RDMA_MAP, &map, sizeof(map)));
	send_one(near, peer, 2, 10);
	ASSERT_EQ(0, try_send_with(near, peer, 0, RDS_CMSG_RDMA_DEST, &cookie, sizeof(cookie)));
	EXPECT_TRUE(mapped && mapped != cookie);
	EXPECT_EQ(mapped, receive_cookie(peer, 1, 10));
	EXPECT_EQ(0, receive_cookie(peer, 2, 10));
	EXPECT_EQ(cookie, receive_cookie(peer, 1, 0));

	paint(self->here, 1);
	transfer(self->far, near, reading(self->there, mapped, 0));
	expect_only_pattern(self->there, 1);

	/* Only a socket's own cookies can go, and a send that fails leaves no region. */
	EXPECT_EQ(-EINVAL, try_send_with(near, peer, 10, RDS_CMSG_RDMA_DEST, &self->cookie,
					 sizeof(self->cookie)));
	EXPECT_EQ(-EFAULT, try_send_control(near, peer, (struct iovec){ BAD_POINTER, 10 }, 0,
					    SOL_RDS, RDS_CMSG_RDMA_MAP, &map, sizeof(map)));
	EXPECT_EQ(2, socket_of(near).regions);
}

TEST_F(one_sided, use_once)
{
	struct end near = self->near, far = self->far;

	for (int op = RDG_TRANSFER_READ; op <= RDG_TRANSFER_WRITE; op++) {
		__u64 cookie = get_mr(near, self->here, RDS_RDMA_USE_ONCE);
		struct rdg_transfer_request request = reading(self->there, cookie, 0);

		request.op = op;
		paint(op == RDG_TRANSFER_READ ? self->here : self->there, op);
		/* Without a datagram, the region stays. */
		transfer(far, near, request);
		EXPECT_EQ(1, socket_of(near).regions);
		start_transfer(far, near, request, 1, 10);
		EXPECT_EQ(0, receive_cookie(near, 1, 10));
		EXPECT_EQ(-EINVAL, try_free_mr(near, cookie));
		expect_completion(far, 1, 0, 0);
		expect_only_pattern(self->here, op);
		expect_only_pattern(self->there, op);

		start_transfer(far, near, request, 2, 10);
		expect_completion(far, 2, ENOENT, 0);
	}
}

/* The segments have gaps between them, and begin and end inside pages. */
TEST_F(one_sided, scattered_segments)
{
	static const int lengths[] = { 1, 4095, 9000, 2, 4096, 3, 17, 20000, 5, 6, 7, 8 };
	const int count = ARRAY_SIZE(lengths), offset = 333;
	struct area parts[count], target = slice(self->there, offset, 0);
	struct rds_iovec vectors[count];
	char *whole = make_datagram(1, LEN), *at = whole;

	for (int i = 0; i < count; at += lengths[i++]) {
		parts[i] = new_area(self->near, lengths[i], i * 1021 % 4096);
		vectors[i] = vector_of(parts[i]);
		memcpy(bytes_in(parts[i]), at, lengths[i]);
		target.len += lengths[i];
	}
	ASSERT_EQ(10, try_rdma(self->near, self->far,
			       rdma_args(vectors, count, self->cookie, offset,
					 RDS_RDMA_READWRITE | RDS_RDMA_NOTIFY_ME), 10));
	expect_one(self->far, self->near, 1, 10);
	expect_only_pattern(target, 1);
	expect_status(self->near, RDS_RDMA_SUCCESS);

	for (int i = 0; i < count; i++)
		wipe(parts[i]);
	ASSERT_EQ(0, try_rdma(self->near, self->far,
			      rdma_args(vectors, count, self->cookie, offset,
					RDS_RDMA_SILENT | RDS_RDMA_NOTIFY_ME), 0));
	expect_status(self->near, RDS_RDMA_SUCCESS);
	at = whole;
	for (int i = 0; i < count; at += lengths[i++]) {
		EXPECT_EQ(0, memcmp(bytes_in(parts[i]), at, lengths[i]));
		memset(bytes_in(parts[i]), parts[i].blank, lengths[i]);
		expect_blank(parts[i]);
	}
	pass_one(self->near, self->far);
}

TEST_F(one_sided, bad_rdma_args)
{
	struct rds_iovec local = vector_of(self->here);
	struct rds_rdma_args good = rdma_args(&local, 1, self->cookie, 0, RDS_RDMA_READWRITE), bad;
	struct end near = self->near, far = self->far;

	EXPECT_EQ(-EINVAL, try_send_with(near, far, 10, RDS_CMSG_RDMA_ARGS, &good, 8));
	EXPECT_EQ(-EINVAL, try_send_with(near, far, 10, 99, &good, sizeof(good)));
	EXPECT_EQ(-EINVAL, try_rdma(near, far, rdma_args(&local, 0, self->cookie, 0, 0), 10));
	EXPECT_EQ(-EMSGSIZE, try_rdma(near, far, rdma_args(&local, 1025, self->cookie, 0, 0), 10));
	EXPECT_EQ(-EFAULT, try_rdma(near, far, rdma_args(BAD_POINTER, 1, self->cookie, 0, 0), 10));
	bad = good;
	bad.remote_vec.bytes = LEN - 1;
	EXPECT_EQ(-EINVAL, try_rdma(near, far, bad, 10));

	local.bytes = 0;
	EXPECT_EQ(-EINVAL, try_rdma(near, far, good, 10));
	local.bytes = RDG_MAX_TRANSFER + 1;
	EXPECT_EQ(-EMSGSIZE, try_rdma(near, far, good, 10));
	local = (struct rds_iovec){ (uintptr_t)BAD_POINTER, 10 };
	EXPECT_EQ(-EFAULT, try_rdma(near, far, good, 10));
	pass_one(near, far);
	expect_blank(self->there);
}

static __u64 atomic(FIXTURE_DATA(one_sided) * self, int type, struct rds_atomic_args args)
{
	args.cookie = self->cookie;
	args.local_addr = address_of(self->here);
	args.flags = RDS_RDMA_NOTIFY_ME | RDS_RDMA_SILENT;
	args.user_token = 0x1122334455667788;
	MUST(try_send_with(self->near, self->far, 0, type, &args, sizeof(args)));
	expect_status(self->near, RDS_RDMA_SUCCESS);
	return word_in(self->here);
}

TEST_F(one_sided, atomics)
{
	struct rds_atomic_args args = { .fadd = { 0xff } };

	set_word(self->there, 0x0100);
	EXPECT_EQ(0x0100, atomic(self, RDS_CMSG_ATOMIC_FADD, args));
	/* No carry leaves the lowest byte. */
	args.m_fadd.add = 0x0102;
	args.m_fadd.nocarry_mask = 0x80;
	EXPECT_EQ(0x01ff, atomic(self, RDS_CMSG_MASKED_ATOMIC_FADD, args));

	args.cswp.compare = 0x0200;
	args.cswp.swap = 0xabcd;
	EXPECT_EQ(0x0201, atomic(self, RDS_CMSG_ATOMIC_CSWP, args));
	args.cswp.compare = 0x0201;
	EXPECT_EQ(0x0201, atomic(self, RDS_CMSG_ATOMIC_CSWP, args));

	args = (struct rds_atomic_args){ .m_cswp = { 0xab00, 0x1234, 0xff0f, 0x00f0 } };
	EXPECT_EQ(0xabcd, atomic(self, RDS_CMSG_MASKED_ATOMIC_CSWP, args));
	args.m_cswp.compare_mask = 0xff00;
	EXPECT_EQ(0xabcd, atomic(self, RDS_CMSG_MASKED_ATOMIC_CSWP, args));
	EXPECT_EQ(0xab3d, word_in(self->there));

	args.local_addr = address_of(self->here) + 4;
	EXPECT_EQ(-EFAULT, try_send_with(self->near, self->far, 0, RDS_CMSG_ATOMIC_FADD, &args,
					 sizeof(args)));
}

TEST_F(one_sided, statuses)
{
	struct end near = self->near, far = self->far, silent = silent_host(0);
	struct rds_iovec local = vector_of(self->here);
	struct rds_rdma_args good = rdma_args(&local, 1, self->cookie, 0, 0);
	struct rds_rdma_args bad = rdma_args(&local, 1, self->cookie, 1, 0);

	/* Unasked, nothing is told. */
	MUST(try_rdma(near, far, good, 10));
	MUST(try_rdma(near, far, bad, 10));
	wait_resolved(near);
	expect_no_more(near);

	bad.flags = RDS_RDMA_NOTIFY_ME;
	MUST(try_rdma(near, far, bad, 10));
	expect_status(near, RDS_RDMA_REMOTE_ERROR);
	MUST(try_rdma(near, silent, bad, 10));
	ASSERT_EQ(0, try_cancel(near, &silent));
	expect_status(near, RDS_RDMA_CANCELED);

	/* RDS_RECVERR asks for the failures alone. */
	set_option(near, SOL_RDS, RDS_RECVERR, 1);
	MUST(try_rdma(near, far, good, 10));
	set_option(near, SOL_RDG, RDG_DEADLINE, 50);
	MUST(try_rdma(near, silent, good, 10));
	expect_status(near, RDS_RDMA_DROPPED);
	expect_report(near, silent, failure(ETIMEDOUT, 0, 5, 5));
	wait_resolved(near);
}

TEST_F(one_sided, notifications_overtake_datagrams)
{
	struct rds_iovec local = { address_of(self->here), 100 };
	struct rds_rdma_args args = rdma_args(&local, 1, self->cookie, 0, RDS_RDMA_NOTIFY_ME);
	struct rds_rdma_notify got[2];
	struct end near = self->near;
	int tokens = 0;

	send_one(self->far, near, 0, 10);
	for (args.user_token = 1; args.user_token <= 4; args.user_token *= 2)
		MUST(try_rdma(near, self->far, args, 10));
	WAIT_UNTIL(socket_of(near).completions == 3 && socket_of(near).recv_datagrams);
	EXPECT_EQ(10, try_receive(near, MSG_PEEK));

	for (int count = 2; count; count--) {
		EXPECT_EQ(POLLIN, poll_now(near, POLLIN));
		ASSERT_EQ(count, receive_notices(near, 0, RDS_CMSG_RDMA_STATUS, got,
						 sizeof(*got), 2));
		for (int i = 0; i < count; i++)
			tokens += got[i].user_token;
	}
	EXPECT_EQ(1 + 2 + 4, tokens);
	expect_one(near, self->far, 0, 10);
	EXPECT_EQ(0, poll_now(near, POLLIN));
}

static long try_zerocopy(struct end from, struct end to, struct area payload, int flags,
			 const __u32 *cookie)
{
	struct iovec data = { bytes_in(payload), payload.len };

	return try_send_control(from, to, data, flags, SOL_RDS, RDS_CMSG_ZCOPY_COOKIE, cookie,
				sizeof(*cookie));
}

TEST_F(one_sided, zerocopy_cookies)
{
	struct end near = self->near, far = self->far;
	struct area area = slice(self->here, 0, 9000);
	struct rds_zcopy_cookies done;
	__u32 cookie = 1, seen = 0;

	set_option(near, SOL_SOCKET, SO_ZEROCOPY, 1);
	EXPECT_EQ(-EINVAL, try_zerocopy(near, far, area, MSG_ZEROCOPY, NULL));
	EXPECT_EQ(-EINVAL, try_zerocopy(near, far, area, 0, &cookie));
	EXPECT_EQ(-EINVAL, try_zerocopy(near, far, slice(area, 0, 0), MSG_ZEROCOPY, &cookie));

	paint(area, 1);
	for (int i = 0; i < RDS_MAX_ZCOOKIES + 2; i++, cookie *= 2)
		ASSERT_EQ(area.len, try_zerocopy(near, far, area, MSG_ZEROCOPY, &cookie));
	EXPECT_EQ(POLLIN, poll_for(near, POLLIN));
	WAIT_UNTIL(socket_of(near).completions == RDS_MAX_ZCOOKIES + 2);
	wipe(area);
	EXPECT_EQ(-EAGAIN, try_receive(near, MSG_ERRQUEUE));

	/* The first come alone, and the rest with an empty datagram. */
	for (int round = 0; round < 2; round++) {
		ASSERT_EQ(1, receive_notices(near, round ? 0 : MSG_DONTWAIT,
					     RDS_CMSG_ZCOPY_COMPLETION, &done, sizeof(done), 1));
		ASSERT_EQ(round ? 2 : RDS_MAX_ZCOOKIES, done.num);
		for (int i = 0; i < done.num; i++)
			seen += done.cookies[i];
		if (!round)
			send_one(far, near, 0, 0);
	}
	EXPECT_EQ(cookie - 1, seen);
	for (int i = 0; i < RDS_MAX_ZCOOKIES + 2; i++)
		expect_one(far, near, 1, area.len);

	limit_locked_memory(32 * KIB);
	EXPECT_EQ(-ENOMEM, try_zerocopy(near, far, self->here, MSG_ZEROCOPY, &cookie));
}
