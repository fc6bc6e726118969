// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>

#include <linux/errqueue.h>
#include <linux/rds.h>

#include "info.h"
#include "puppet.h"
#include "transfers.h"

/* No other case acts as this user, so nothing else counts against its limit. */
#define LOCKING_USER	1010

union control {
	struct cmsghdr header;
	char room[256];
};

bool expects_keys(void)
{
	return atoi(from_environment("KEYS"));
}

int try_lend(struct end owner, __u64 address, __u64 len, int rights, __u64 *cookie)
{
	struct rdg_lend_request request = {
		.size = sizeof(request), .rights = rights, .address = address, .length = len,
	};
	int result = outcome(ioctl(owner.fd, RDG_IOC_LEND, &request));

	*cookie = request.cookie;
	return result;
}

int try_revoke(struct end owner, __u64 cookie)
{
	return outcome(ioctl(owner.fd, RDG_IOC_REVOKE, &cookie));
}

__u64 lend(struct end owner, struct area area, int rights)
{
	__u64 cookie;

	if (owner.far)
		return order_puppet((struct puppet_order){
			.verb = PUPPET_LEND, .end = owner, .area = area, .value = rights,
		}).value;
	MUST(try_lend(owner, address_of(area), area.len, rights, &cookie));
	return cookie;
}

void take_back(struct end owner, __u64 cookie)
{
	struct puppet_order order = { .verb = PUPPET_REVOKE, .end = owner, .value = cookie };

	if (owner.far)
		order_puppet(order);
	else
		MUST(try_revoke(owner, cookie));
}

void limit_locked_memory(int bytes)
{
	struct rlimit limit = { bytes, bytes };

	MUST(setrlimit(RLIMIT_MEMLOCK, &limit));
	become(LOCKING_USER);
}

struct rdg_transfer_request reading(struct area into, __u64 cookie, __u64 offset)
{
	return (struct rdg_transfer_request){
		.op = RDG_TRANSFER_READ, .address = address_of(into), .length = into.len,
		.cookie = cookie, .offset = offset,
	};
}

struct rdg_transfer_request writing(struct area from, __u64 cookie, __u64 offset)
{
	struct rdg_transfer_request request = reading(from, cookie, offset);

	request.op = RDG_TRANSFER_WRITE;
	return request;
}

struct rdg_transfer_request adding(__u64 value, __u64 cookie, __u64 offset)
{
	return (struct rdg_transfer_request){
		.op = RDG_TRANSFER_ADD, .value = value, .cookie = cookie, .offset = offset,
	};
}

struct rdg_transfer_request swapping(__u64 compare, __u64 value, __u64 cookie, __u64 offset)
{
	return (struct rdg_transfer_request){
		.op = RDG_TRANSFER_SWAP, .compare = compare, .value = value,
		.cookie = cookie, .offset = offset,
	};
}

long try_send_control(struct end from, struct end to, struct iovec data, int flags, int level,
		      int type, const void *control, size_t size)
{
	union control buffer = { .header = { CMSG_LEN(size), level, type } };
	struct msghdr msg = {
		.msg_name = &to.addr, .msg_namelen = length_of(to),
		.msg_iov = &data, .msg_iovlen = 1,
	};

	if (control) {
		memcpy(CMSG_DATA(&buffer.header), control, size);
		msg.msg_control = &buffer;
		msg.msg_controllen = CMSG_SPACE(size);
	}
	return outcome(sendmsg(from.fd, &msg, flags));
}

long try_transfer(struct end from, struct end to, struct rdg_transfer_request request, int number,
		  int len)
{
	struct iovec data = {};
	long sent;

	request.token = number;
	if (len == SILENT)
		request.flags |= RDG_TRANSFER_SILENT;
	else
		data = (struct iovec){ make_datagram(number, len), len };
	sent = try_send_control(from, to, data, 0, SOL_RDG, RDG_CMSG_TRANSFER, &request,
				sizeof(request));
	free(data.iov_base);
	return sent;
}

void start_transfer(struct end from, struct end to, struct rdg_transfer_request request,
		    int number, int len)
{
	struct puppet_order order = {
		.verb = PUPPET_TRANSFER, .end = from, .other = to, .request = request,
		.first = number, .len = len,
	};

	if (from.far)
		order_puppet(order);
	else
		MUST(try_transfer(from, to, request, number, len));
}

static bool is_control(const union control *control, int level, int type, size_t size)
{
	return control->header.cmsg_level == level && control->header.cmsg_type == type &&
	       control->header.cmsg_len >= CMSG_LEN(size);
}

/* Waits for the next entry of the error queue that is not a report, and copies it to @body. */
static void receive_completion(struct end at, int level, int type, void *body, size_t size)
{
	union control control;

	do {
		struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };

		poll_for(at, 0);
		if (MUST(recvmsg(at.fd, &msg, MSG_ERRQUEUE)) || !msg.msg_controllen ||
		    (msg.msg_flags & 0xffff) != MSG_ERRQUEUE)
			give_up("a completion is malformed; its flags are %#x", msg.msg_flags);
	} while (is_control(&control, SOL_RDG, RDG_CMSG_REPORT, 0));

	if (!is_control(&control, level, type, size))
		give_up("the error queue has %d/%d, not %d/%d", control.header.cmsg_level,
			control.header.cmsg_type, level, type);
	memcpy(body, CMSG_DATA(&control.header), size);
}

struct rdg_completion next_completion(struct end at)
{
	struct puppet_order order = { .verb = PUPPET_COMPLETE, .end = at };
	struct rdg_completion completion;

	if (at.far)
		return order_puppet(order).completion;
	receive_completion(at, SOL_RDG, RDG_CMSG_COMPLETION, &completion, sizeof(completion));
	return completion;
}

__u64 expect_completion(struct end at, int number, int error, int flags)
{
	struct rdg_completion got = next_completion(at);

	if (got.token != number || got.error != error || got.flags != flags)
		give_up("transfer %llu ended with error %u and flags %u, not %d with %d and %d",
			got.token, got.error, got.flags, number, error, flags);
	return got.value;
}

/* Fails the case unless @index is below @count, and is seen for the first time. */
static void see_once(bool *seen, __u64 index, int first, int count)
{
	if (index >= count || seen[index])
		give_up("completion %lld is repeated, or not one of the %d from %d",
			first + index, count, first);
	seen[index] = true;
}

void expect_successes(struct end at, int first, int count, __u64 *values)
{
	bool *seen = calloc(count, sizeof(*seen));

	for (int i = 0; i < count; i++) {
		struct rdg_completion got = next_completion(at);

		if (got.error || got.flags)
			give_up("transfer %llu ended with error %u and flags %u", got.token,
				got.error, got.flags);
		see_once(seen, got.token - first, first, count);
		if (values)
			values[got.token - first] = got.value;
	}
	free(seen);
}

__u64 transfer(struct end from, struct end to, struct rdg_transfer_request request)
{
	start_transfer(from, to, request, 424242, SILENT);
	return expect_completion(from, 424242, 0, 0);
}

__u64 receive_cookie(struct end at, int number, int len)
{
	struct puppet_order order = {
		.verb = PUPPET_RECEIVE_COOKIE, .end = at, .first = number, .len = len,
	};
	union control control = {};
	char data[KIB];
	struct iovec piece = { data, sizeof(data) };
	struct msghdr msg = {
		.msg_iov = &piece, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	__u64 cookie = 0;

	if (at.far)
		return order_puppet(order).value;
	if (MUST(recvmsg(at.fd, &msg, 0)) != len || !is_datagram(data, number, len))
		give_up("expected datagram %d of %d bytes", number, len);
	if (is_control(&control, SOL_RDS, RDS_CMSG_RDMA_DEST, sizeof(cookie)))
		memcpy(&cookie, CMSG_DATA(&control.header), sizeof(cookie));
	return cookie;
}

struct end zerocopy_end(void)
{
	struct end end = near_end();

	set_option(end, SOL_RDG, RDG_ZEROCOPY, 1);
	return end;
}

long try_send_zerocopy(struct end from, struct end to, struct area area)
{
	return outcome(sendto(from.fd, bytes_in(area), area.len, MSG_ZEROCOPY, &to.addr.any,
			      length_of(to)));
}

int expect_released(struct end at, int first, int count)
{
	bool *seen = calloc(count, sizeof(*seen));
	bool v6 = at.addr.any.sa_family == AF_INET6;
	struct sock_extended_err got;
	int copied = 0;

	for (int left = count; left;) {
		receive_completion(at, v6 ? SOL_IPV6 : SOL_IP, v6 ? IPV6_RECVERR : IP_RECVERR,
				   &got, sizeof(got));
		if (got.ee_errno || got.ee_origin != SO_EE_ORIGIN_ZEROCOPY ||
		    got.ee_data < got.ee_info)
			give_up("a completion has error %u, origin %d and range %u-%u",
				got.ee_errno, got.ee_origin, got.ee_info, got.ee_data);
		for (__u64 number = got.ee_info; number <= got.ee_data; number++, left--) {
			see_once(seen, number - first, first, count);
			copied += got.ee_code == SO_EE_CODE_ZEROCOPY_COPIED;
		}
	}
	free(seen);
	return copied;
}

void expect_no_more(struct end at)
{
	WAIT_UNTIL(!socket_of(at).pinned_sends);
	if (socket_of(at).completions || poll_now(at, 0) & POLLERR)
		give_up("a completion or a report is left over");
}
