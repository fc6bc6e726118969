// SPDX-License-Identifier: GPL-2.0
/* Reads and writes move exactly their bytes, and are complete before their datagrams. */
#include "cases/cases.h"
#include "common/transfers.h"

#define PAGE	4096
/* The protocol's longest chunk. */
#define CHUNK	(256 * KIB)

struct range {
	int len;
	int skew;		/* of the initiator's memory, in its page */
	int region_skew;
	int before;		/* bytes of the region on each side of the range */
	int after;
};

/* Writes a pattern to the range, and reads another one back. */
static void write_and_read(struct end initiator, struct end owner, struct range range)
{
	struct area region = new_area(owner, range.before + range.len + range.after,
				      range.region_skew);
	struct area target = slice(region, range.before, range.len);
	struct area local = new_area(initiator, range.len, range.skew);
	__u64 cookie = lend(owner, region, BOTH_RIGHTS);

	paint(local, 1);
	start_transfer(initiator, owner, writing(local, cookie, range.before), 1, 10);
	expect_one(owner, initiator, 1, 10);
	expect_only_pattern(target, 1);
	expect_completion(initiator, 1, 0, 0);

	paint(target, 2);
	start_transfer(initiator, owner, reading(local, cookie, range.before), 2, 10);
	expect_one(owner, initiator, 2, 10);
	/* The datagram has told the owner that it may use the memory again. */
	wipe(region);
	expect_completion(initiator, 2, 0, 0);
	expect_only_pattern(local, 2);

	take_back(owner, cookie);
	free_area(region);
	free_area(local);
}

TEST(odd_ranges)
{
	static const struct range ranges[] = {
		{ 1, 0, 0, 0, 0 },
		{ 1, PAGE - 1, PAGE - 1, 1, 1 },
		{ 2, PAGE - 1, 1, PAGE - 2, 5 },
		{ 777, 3, 5, 7, 11 },
		{ PAGE, 0, 0, 0, 0 },
		{ PAGE + 1, PAGE - 1, 2, 3 * PAGE, 0 },
		{ 32 * KIB - 1, 1, 4001, 0, 9 },
		{ CHUNK, 0, 1, 0, 1 },
		{ CHUNK + 1, PAGE - 1, 0, PAGE - 1, 1 },
	};
	struct end near = near_end(), far = far_end();

	for (int i = 0; i < ARRAY_SIZE(ranges); i++)
		write_and_read(near, far, ranges[i]);
	expect_no_more(near);
}

/* Here the owner looks at its memory as soon as it has the datagram. */
TEST(more_chunks_than_fit_in_flight)
{
	write_and_read(far_end(), near_end(), (struct range){ 9 * CHUNK + 3, 1234, 77, 4321, 13 });
}

/* In a frame, a chunk's data follows headers. Some of these lengths just fill one. */
TEST(around_a_frame)
{
	struct end near = near_end(), far = far_end();
	int frame;

	pass_one(near, far);
	frame = connection_of(near, far, 0).frame_size;
	for (int len = frame - 97; len <= frame + 1; len += len % 8 == 1 ? 6 : 1)
		write_and_read(near, far, (struct range){ len, 9, 17, 1, 1 });
}

TEST(longest_transfer)
{
	write_and_read(near_end(), far_end(), (struct range){ RDG_MAX_TRANSFER, 1, 2, 3, 4 });
}

TEST(over_ipv6)
{
	write_and_read(end_at(NEAR6), far_end_at(FAR6, 0), (struct range){ 70001, 1, 2, 3, 4 });
}

TEST(only_keys_save_the_copy)
{
	const int len = CHUNK + 100;
	struct end near = near_end(), far = far_end();
	long copied = counter("transfer_copied_bytes"), moved = counter("tx_transfer_bytes");
	struct rdg_info_connection before, after;

	pass_one(near, far);
	before = connection_of(near, far, 0);
	write_and_read(near, far, (struct range){ len });
	write_and_read(far, near, (struct range){ len });
	after = connection_of(near, far, 0);
	copied = counter("transfer_copied_bytes") - copied;

	EXPECT_EQ(expects_keys(), !!(after.link_flags & RDG_LINK_KEYS));
	EXPECT_EQ(before.transfers + 2, after.transfers);
	EXPECT_EQ(before.served_bytes + 2 * len, after.served_bytes);
	EXPECT_EQ(0, after.pending_transfers + after.chunks);
	/* Within a host, the counters have both ends' shares. */
	EXPECT_EQ((*from_environment("DEVICE") ? 2 : 4) * len,
		  counter("tx_transfer_bytes") - moved);
	EXPECT_TRUE(expects_keys() ? !copied : copied >= 4 * len);
	WAIT_UNTIL(!connection_of(near, far, 0).keys);
}

/* Each transfer finds what those before it have left, and datagrams stay in order. */
TEST(transfers_keep_their_order)
{
	const int len = CHUNK + 5, count = 3;
	struct end near = near_end(), far = far_end();
	struct area region = new_area(far, len, 3), sources[count], sinks[count];
	__u64 cookie = lend(far, region, BOTH_RIGHTS);

	for (int i = 0; i < count; i++) {
		sources[i] = new_area(near, len, i);
		sinks[i] = new_area(near, len, 2 * i);
		paint(sources[i], i);
	}
	for (int i = 0; i < count; i++) {
		start_transfer(near, far, writing(sources[i], cookie, 0), 2 * i, 50);
		send_one(near, far, 100 + i, 50);
		start_transfer(near, far, reading(sinks[i], cookie, 0), 2 * i + 1, 50);
	}
	expect_successes(near, 0, 2 * count, NULL);
	for (int i = 0; i < count; i++) {
		expect_only_pattern(sinks[i], i);
		expect_one(far, near, 2 * i, 50);
		expect_one(far, near, 100 + i, 50);
		expect_one(far, near, 2 * i + 1, 50);
	}
}

TEST(many_at_once_both_ways)
{
	const int len = 5003, count = 24;
	struct end ends[] = { near_end(), far_end() };
	struct area sources[2], regions[2];
	__u64 cookies[2];

	for (int side = 0; side < 2; side++) {
		sources[side] = new_area(ends[side], count * len, 1);
		regions[side] = new_area(ends[side], count * len, 2);
		paint(sources[side], side);
		cookies[side] = lend(ends[side], regions[side], RDG_LEND_WRITE);
	}
	for (int i = 0; i < count; i++)
		for (int side = 0; side < 2; side++)
			start_transfer(ends[side], ends[!side],
				       writing(slice(sources[side], i * len, len), cookies[!side],
					       i * len), i, 20);
	for (int side = 0; side < 2; side++) {
		expect_run(ends[!side], ends[side], 0, count, 20);
		expect_only_pattern(regions[!side], side);
		expect_successes(ends[side], 0, count, NULL);
	}
}

TEST(silent_transfer_delivers_nothing)
{
	struct end near = near_end(), far = far_end();
	struct area region = new_area(far, 1000, 1), source = new_area(near, 1000, 2);

	paint(source, 1);
	transfer(near, far, writing(source, lend(far, region, RDG_LEND_WRITE), 0));
	expect_only_pattern(region, 1);
	pass_one(near, far);
}

/* Its datagram may be as long as any, or empty, and may go to any port of the owner's host. */
TEST(datagram_is_an_ordinary_one)
{
	static const int lengths[] = { 0, 100 * KIB };
	struct end near = near_end(), owner = far_end(), other = far_end();
	struct area region = new_area(owner, 1000, 1), source = new_area(near, 1000, 2);
	struct rdg_transfer_request write = writing(source, lend(owner, region, BOTH_RIGHTS), 0);

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		paint(source, i);
		start_transfer(near, other, write, i, lengths[i]);
		expect_one(other, near, i, lengths[i]);
		expect_only_pattern(region, i);
		expect_completion(near, i, 0, 0);
	}

	/* The completion is about the transfer, and the report about the datagram. */
	start_transfer(near, unbound_far_port(), write, 2, 10);
	wait_resolved(near);
	expect_report(near, unbound_far_port(), refusal(2, 2));
	expect_completion(near, 2, 0, 0);
}

TEST(full_receive_buffer_holds_only_the_datagram)
{
	struct end near = small_near_end(), far = small_far_end(4 * KIB);
	struct area region = new_area(far, 9000, 1), source = new_area(near, 9000, 2);
	int count = stall(near, far, 3000);

	set_option(near, SOL_SOCKET, SO_SNDBUF, 4 * SMALL_BUFFER);
	paint(source, 1);
	start_transfer(near, far, writing(source, lend(far, region, BOTH_RIGHTS), 0), count, 3000);
	expect_completion(near, count, 0, 0);
	wipe(source);
	expect_run(far, near, 0, count + 1, 3000);
	expect_only_pattern(region, 1);
}
