// SPDX-License-Identifier: GPL-2.0
/* Lending memory and taking it back, and what that costs. */
#include "cases/cases.h"
#include "common/transfers.h"

#define LIMIT		MIB
/* Only one of these fits the limit. */
#define MOST		(3 * LIMIT / 4)

TEST(bad_lending)
{
	struct end near = near_end(), unbound = { .fd = new_socket(family()) };
	struct area area = new_area(near, 3 * getpagesize(), 0);
	__u64 address = address_of(area), cookie;
	struct {
		struct rdg_lend_request request;
		__u64 later;
	} longer = { { sizeof(longer), BOTH_RIGHTS, address, 1 }, 1 };

	EXPECT_EQ(-ENOTCONN, try_lend(unbound, address, 1, BOTH_RIGHTS, &cookie));
	EXPECT_EQ(-EINVAL, try_lend(near, address, 0, BOTH_RIGHTS, &cookie));
	EXPECT_EQ(-EINVAL, try_lend(near, address, -1, BOTH_RIGHTS, &cookie));
	EXPECT_EQ(-EINVAL, try_lend(near, address, 1, 0, &cookie));
	EXPECT_EQ(-EINVAL, try_lend(near, address, 1, BOTH_RIGHTS | 0x100, &cookie));
	EXPECT_EQ(-EMSGSIZE, try_lend(near, address, RDG_MAX_REGION + 1, BOTH_RIGHTS, &cookie));
	EXPECT_EQ(-EFAULT, try_lend(near, -2 * 4096, 1, RDG_LEND_READ, &cookie));
	EXPECT_EQ(-EFAULT, outcome(ioctl(near.fd, RDG_IOC_LEND, BAD_POINTER)));
	EXPECT_EQ(-E2BIG, outcome(ioctl(near.fd, RDG_IOC_LEND, &longer)));

	/* The region is made before its cookie turns out to have no place. */
	longer.later = 0;
	longer.request.rights = RDG_LEND_READ;
	memcpy(bytes_in(area), &longer, sizeof(longer));
	MUST(mprotect(bytes_in(area), getpagesize(), PROT_READ));
	EXPECT_EQ(-EFAULT, outcome(ioctl(near.fd, RDG_IOC_LEND, bytes_in(area))));

	MUST(munmap(bytes_in(area) + 2 * getpagesize(), getpagesize()));
	EXPECT_EQ(-EFAULT, try_lend(near, address + getpagesize(), getpagesize() + 1,
				    RDG_LEND_READ, &cookie));
	EXPECT_EQ(0, socket_of(near).regions);
}

TEST(only_its_socket_revokes_a_region)
{
	struct end near = near_end(), other = near_end(), unbound = { .fd = new_socket(family()) };
	struct area area = new_area(near, 5000, 7);
	__u64 first = lend(near, area, BOTH_RIGHTS);
	__u64 second = lend(near, slice(area, 1, 9), RDG_LEND_READ);

	EXPECT_TRUE(first && second && first != second);
	EXPECT_EQ(2, socket_of(near).regions);
	EXPECT_EQ(5009, socket_of(near).region_bytes);

	EXPECT_EQ(-ENOENT, try_revoke(other, first));
	EXPECT_EQ(-ENOENT, try_revoke(unbound, first));
	EXPECT_EQ(-ENOENT, try_revoke(near, 0));
	EXPECT_EQ(-EFAULT, outcome(ioctl(near.fd, RDG_IOC_REVOKE, BAD_POINTER)));
	EXPECT_EQ(0, try_revoke(near, first));
	EXPECT_EQ(-ENOENT, try_revoke(near, first));
	EXPECT_EQ(1, socket_of(near).regions);
	EXPECT_EQ(9, socket_of(near).region_bytes);
}

TEST(read_only_memory)
{
	struct end near = near_end(), far = far_end();
	struct area area = new_area(near, 5000, 0), sink = new_area(far, 5000, 1);
	__u64 cookie;

	paint(area, 1);
	MUST(mprotect(bytes_in(area), area.len, PROT_READ));
	EXPECT_EQ(-EFAULT, try_lend(near, address_of(area), area.len, RDG_LEND_WRITE, &cookie));
	transfer(far, near, reading(sink, lend(near, area, RDG_LEND_READ), 0));
	expect_only_pattern(sink, 1);

	wipe(sink);
	transfer(near, far, writing(area, lend(far, sink, RDG_LEND_WRITE), 0));
	expect_only_pattern(sink, 1);
}

/* A first write, and a write after a fork, could each move the owner to another page. */
TEST(peers_see_what_the_owner_writes_later)
{
	struct end near = near_end(), far = far_end();
	struct area area = new_area(near, 2 * getpagesize(), 0), sink = new_area(far, area.len, 1);
	struct rdg_transfer_request read;
	pid_t child;

	MUST(madvise(bytes_in(area), area.len, MADV_DONTNEED));
	read = reading(sink, lend(near, area, RDG_LEND_READ), 0);
	child = MUST(fork());
	if (!child) {
		pause();
		_exit(0);
	}
	paint(area, 1);
	MUST(kill(child, SIGKILL));
	MUST(waitpid(child, NULL, 0));
	transfer(far, near, read);
	expect_only_pattern(sink, 1);
}

TEST(region_keeps_its_pages_and_not_its_address)
{
	struct end near = near_end(), far = far_end();
	struct area area = new_area(near, 2 * getpagesize(), 0);
	struct area source = new_area(far, area.len, 1), sink = new_area(far, area.len, 2);
	__u64 cookie = lend(near, area, BOTH_RIGHTS);

	ASSERT_EQ(bytes_in(area), mmap(bytes_in(area), area.len, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	wipe(area);
	paint(source, 1);
	transfer(far, near, writing(source, cookie, 0));
	transfer(far, near, reading(sink, cookie, 0));
	expect_only_pattern(sink, 1);
	expect_blank(area);
}

static int try_lend_area(struct end owner, struct area area)
{
	__u64 cookie;

	return try_lend(owner, address_of(area), area.len, BOTH_RIGHTS, &cookie);
}

TEST(regions_count_as_locked_memory)
{
	struct end near = near_end(), other = near_end();
	struct area area = new_area(near, MOST, 1);
	__u64 cookie;

	limit_locked_memory(LIMIT);
	cookie = lend(near, area, BOTH_RIGHTS);
	EXPECT_EQ(-ENOMEM, try_lend_area(other, area));
	take_back(near, cookie);
	EXPECT_EQ(0, try_lend_area(other, area));
	EXPECT_EQ(-ENOMEM, try_lend_area(near, area));
	close_end(other);

	/* A failure gives back what it had taken. */
	EXPECT_EQ(-EFAULT, try_lend(near, (uintptr_t)BAD_POINTER, MOST, BOTH_RIGHTS, &cookie));
	EXPECT_EQ(0, try_lend_area(near, area));
}

TEST(sends_count_as_locked_memory)
{
	struct end near = zerocopy_end(), silent = silent_host(0);
	struct area area = new_area(near, MOST, 1);

	limit_locked_memory(LIMIT);
	start_transfer(near, silent, writing(area, 1, 0), 0, 10);
	EXPECT_EQ(-ENOMEM, try_transfer(near, silent, reading(area, 1, 0), 1, 10));
	/* As on TCP. */
	EXPECT_EQ(-ENOBUFS, try_send_zerocopy(near, silent, area));
	ASSERT_EQ(0, try_cancel(near, NULL));
	expect_completion(near, 0, ECANCELED, 0);

	ASSERT_EQ(MOST, try_send_zerocopy(near, silent, area));
	EXPECT_EQ(-ENOMEM, try_lend_area(near, area));
	close_end(near);
	near = near_end();
	WAIT_UNTIL(!try_lend_area(near, area));
}

TEST_F(tuned, unread_completions_are_limited)
{
	struct end near = zerocopy_end(), far = far_end();
	struct area word = new_area(far, 8, 0);
	struct rdg_transfer_request add = adding(1, lend(far, word, BOTH_RIGHTS), 0);

	set_setting(SYSCTL("max_reports"), 2);
	start_transfer(near, far, add, 0, SILENT);
	start_transfer(near, far, add, 1, SILENT);
	WAIT_UNTIL(socket_of(near).completions == 2);
	EXPECT_EQ(-ENOBUFS, try_transfer(near, far, add, 2, SILENT));
	EXPECT_EQ(-ENOBUFS, try_send_zerocopy(near, far, new_area(near, 10, 0)));
	pass_one(near, far);
	expect_successes(near, 0, 2, NULL);

	/* Closing frees this one. */
	start_transfer(near, far, add, 2, SILENT);
	EXPECT_EQ(POLLERR, poll_for(near, 0));
}
