// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers and zero-copy sends that are stuck half way, on a link that is muted in one
 * direction. The host has set the timers so that only a case ends such a link.
 */
#include <sys/syscall.h>

#include "cases/cases.h"
#include "common/transfers.h"

/* More than can be in flight, so that it cannot end while one direction is mute. */
#define LEN	(2 * MIB + 256 * KIB + 1)

struct pair {
	struct end near;
	struct end far;
	struct area here;
	struct area there;
};

static struct pair open_pair(void)
{
	struct pair pair = { zerocopy_end(), far_end() };
	struct end opener = near_end();

	/* A new TCP connection's windows can be too small for one frame. */
	send_one(opener, pair.far, 0, 256 * KIB);
	expect_one(pair.far, opener, 0, 256 * KIB);
	send_one(pair.far, opener, 0, 256 * KIB);
	expect_one(opener, pair.far, 0, 256 * KIB);
	close_end(opener);

	pair.here = new_area(pair.near, LEN, 1);
	pair.there = new_area(pair.far, LEN, 2);
	/* Afterwards neither side has a frame in flight that later ones would wait for. */
	transfer(pair.far, pair.near, adding(0, lend(pair.near, pair.here, BOTH_RIGHTS), 7));
	transfer(pair.near, pair.far, adding(0, lend(pair.far, pair.there, BOTH_RIGHTS), 6));
	return pair;
}

static struct rdg_info_connection link_of(struct pair *pair)
{
	return connection_of(pair->near, pair->far, 0);
}

static void drop_link(struct pair *pair)
{
	__u64 drops = link_of(pair).drops;

	if (!reset_links(pair->far))
		give_up("the link had ended by itself");
	WAIT_UNTIL(link_of(pair).drops > drops);
}

/* The ping makes this side dial, since the peer may not have heard that the old link ended. */
static void recover(struct pair *pair)
{
	struct end pinger = near_end();

	reset_links(pair->far);
	ask_host("heal");
	send_one(pinger, ping_port(), 0, 0);
	expect_one(pinger, ping_port(), 0, 0);
	close_end(pinger);
}

/* The peer's transfer 1 begins on a near region, and hears nothing of that. */
static void stick_inward(struct pair *pair, struct rdg_transfer_request request)
{
	__u64 served = link_of(pair).served_bytes;

	ask_host("mute_near");
	start_transfer(pair->far, pair->near, request, 1, 10);
	WAIT_UNTIL(link_of(pair).served_bytes > served);
}

/* Transfer @number leaves this host, and never arrives. */
static void stick_outward(struct pair *pair, struct rdg_transfer_request request, int number)
{
	long frames = counter("tx_frames");

	start_transfer(pair->near, pair->far, request, number, 10);
	WAIT_UNTIL(link_of(pair).chunks && counter("tx_frames") > frames);
}

/* Only a device that may still touch the memory costs the link. */
static void expect_let_go(struct pair *pair, __u64 drops)
{
	if (expects_keys())
		WAIT_UNTIL(link_of(pair).drops > drops);
	if (link_of(pair).drops != drops + expects_keys() || link_of(pair).keys ||
	    (expects_keys() && link_of(pair).last_cause.cause != RDG_CAUSE_REVOKED))
		give_up("%llu drops, the last for cause %u, have left %u keys",
			link_of(pair).drops - drops, link_of(pair).last_cause.cause,
			link_of(pair).keys);
}

FIXTURE(stuck) {
	struct pair pair;
	__u64 drops;
};

FIXTURE_SETUP(stuck)
{
	self->pair = open_pair();
	self->drops = link_of(&self->pair).drops;
}

FIXTURE_TEARDOWN_PARENT(stuck)
{
	restore_settings();
	ask_host("heal");
}

TEST_F(stuck, lost_result_of_an_addition)
{
	struct pair *pair = &self->pair;
	struct area word = new_area(pair->near, 8, 0);

	set_word(word, 100);
	stick_inward(pair, adding(5, lend(pair->near, word, BOTH_RIGHTS), 0));
	EXPECT_EQ(105, word_in(word));
	set_word(word, 200);
	drop_link(pair);
	recover(pair);
	EXPECT_EQ(100, expect_completion(pair->far, 1, 0, 0));
	expect_one(pair->near, pair->far, 1, 10);
	EXPECT_EQ(200, word_in(word));
}

/* The link is reset while this host delays its ack. A frame may carry that early, so it loops. */
TEST_F(stuck, lost_ack_of_a_write)
{
	struct pair *pair = &self->pair;
	struct area source = slice(pair->there, 0, 5000), region = slice(pair->here, 0, 5000);
	__u64 cookie = lend(pair->near, region, BOTH_RIGHTS);
	__u64 duplicates = link_of(pair).duplicates;

	set_setting(SYSCTL("ack_delay_ms"), 1000);
	paint(source, 1);
	for (int i = 0; link_of(pair).duplicates == duplicates; i++) {
		ASSERT_LT(i, 20);
		start_transfer(pair->far, pair->near, writing(source, cookie, 0), i, 10);
		expect_one(pair->near, pair->far, i, 10);
		expect_only_pattern(region, 1);
		wipe(region);
		reset_links(pair->far);

		pass_one(pair->far, pair->near);
		expect_completion(pair->far, i, 0, 0);
		expect_blank(region);
	}
}

/* After the region has ended, the rest of a write must not land. */
static void expect_write_cut_short(struct pair *pair)
{
	wipe(pair->here);
	recover(pair);
	expect_completion(pair->far, 1, ENOENT, RDG_COMPLETION_MAY_HAVE_BEGUN);
	expect_blank(pair->here);
}

TEST_F(stuck, revoke_under_a_write)
{
	struct pair *pair = &self->pair;
	__u64 cookie = lend(pair->near, pair->here, RDG_LEND_WRITE);

	stick_inward(pair, writing(pair->there, cookie, 0));
	take_back(pair->near, cookie);
	expect_let_go(pair, self->drops);
	expect_write_cut_short(pair);
	pass_one(pair->far, pair->near);
}

TEST_F(stuck, revoke_under_a_read)
{
	struct pair *pair = &self->pair;
	__u64 cookie = lend(pair->near, pair->here, RDG_LEND_READ);

	/* Whatever the peer reads in time then leaves its memory blank. */
	memset(bytes_in(pair->here), pair->there.blank, LEN);
	stick_inward(pair, reading(pair->there, cookie, 0));
	take_back(pair->near, cookie);
	paint(pair->here, 1);
	recover(pair);
	expect_completion(pair->far, 1, ENOENT, RDG_COMPLETION_MAY_HAVE_BEGUN);
	expect_blank(pair->there);
}

TEST_F(stuck, revoking_an_idle_region_spares_the_link)
{
	struct pair *pair = &self->pair;
	__u64 idle = lend(pair->near, pair->here, BOTH_RIGHTS);

	paint(pair->there, 1);
	stick_inward(pair, writing(pair->there, lend(pair->near, pair->here, BOTH_RIGHTS), 0));
	take_back(pair->near, idle);
	EXPECT_EQ(self->drops, link_of(pair).drops);
	drop_link(pair);
	recover(pair);
	expect_one(pair->near, pair->far, 1, 10);
	expect_only_pattern(pair->here, 1);
}

TEST_F(stuck, close_under_a_write)
{
	struct pair *pair = &self->pair;

	stick_inward(pair, writing(pair->there, lend(pair->near, pair->here, BOTH_RIGHTS), 0));
	close_end(pair->near);
	expect_let_go(pair, self->drops);
	expect_write_cut_short(pair);
}

/* The child has the only socket, and its own pages, for a region and for a read. */
TEST_F(stuck, exit_in_both_roles)
{
	struct pair *pair = &self->pair;
	struct rdg_transfer_request read = reading(pair->here, 1, 0);
	int channel[2];
	__u64 cookie;
	pid_t child;

	MUST(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, channel));
	child = MUST(fork());
	if (!child) {
		cookie = lend(pair->near, pair->here, BOTH_RIGHTS);
		MUST(send(channel[1], &cookie, sizeof(cookie), 0));
		MUST(recv(channel[1], &cookie, sizeof(cookie), 0));
		start_transfer(pair->near, pair->far, read, 1, 10);
		pause();
	}
	close_end(pair->near);
	MUST(recv(channel[0], &cookie, sizeof(cookie), 0));
	stick_inward(pair, writing(pair->there, cookie, 0));
	MUST(send(channel[0], &cookie, sizeof(cookie), 0));
	WAIT_UNTIL(link_of(pair).chunks);

	MUST(kill(child, SIGKILL));
	MUST(waitpid(child, NULL, 0));
	expect_let_go(pair, self->drops);
	expect_write_cut_short(pair);
}

/* The program has its memory back, so the read stores nothing. Its datagram is still owed. */
TEST_F(stuck, close_under_its_own_read)
{
	struct pair *pair = &self->pair;

	set_linger(pair->near, false, 0);
	paint(pair->there, 1);
	ask_host("mute_near");
	stick_outward(pair, reading(pair->here, lend(pair->far, pair->there, BOTH_RIGHTS), 0), 1);
	close_end(pair->near);
	expect_let_go(pair, self->drops);
	recover(pair);
	expect_one(pair->far, pair->near, 1, 10);
	expect_blank(pair->here);
}

/* The peer has keys to the memory, so that is not free until they have ended. */
static void expect_held_by_keys(struct pair *pair, int number, int error)
{
	if (expects_keys()) {
		if (socket_of(pair->near).pinned_sends != 1 || !link_of(pair).keys)
			give_up("memory was given back while the peer could reach it");
		drop_link(pair);
	}
	expect_completion(pair->near, number, error, RDG_COMPLETION_MAY_HAVE_BEGUN);
	wipe(pair->here);
	recover(pair);
	pass_one(pair->near, pair->far);
	expect_blank(pair->here);
	expect_no_more(pair->near);
}

TEST_F(stuck, cancelled_read)
{
	struct pair *pair = &self->pair;

	ask_host("mute_far");
	stick_outward(pair, reading(pair->here, lend(pair->far, pair->there, BOTH_RIGHTS), 0), 1);
	ASSERT_EQ(0, try_cancel(pair->near, NULL));
	expect_held_by_keys(pair, 1, ECANCELED);
}

TEST_F(stuck, write_past_its_deadline)
{
	struct pair *pair = &self->pair;

	ask_host("mute_far");
	set_option(pair->near, SOL_RDG, RDG_DEADLINE, 2000);
	stick_outward(pair, writing(pair->here, lend(pair->far, pair->there, BOTH_RIGHTS), 0), 1);
	set_option(pair->near, SOL_RDG, RDG_DEADLINE, 0);
	wait_resolved(pair->near);
	expect_report(pair->near, pair->far, failure(ETIMEDOUT, 0, 1, 1));
	expect_held_by_keys(pair, 1, ETIMEDOUT);
}

static struct area stick_zerocopy(struct pair *pair)
{
	struct area payload = slice(pair->here, 0, RDG_MAX_DATAGRAM);
	long frames = counter("tx_frames");

	paint(payload, 1);
	ask_host("mute_near");
	MUST(try_send_zerocopy(pair->near, pair->far, payload));
	WAIT_UNTIL(counter("tx_frames") > frames);
	return payload;
}

TEST_F(stuck, zerocopy_is_kept_for_the_next_link)
{
	struct pair *pair = &self->pair;
	struct area payload = stick_zerocopy(pair);

	drop_link(pair);
	EXPECT_EQ(1, socket_of(pair->near).pinned_sends);
	recover(pair);
	expect_released(pair->near, 0, 1);
	wipe(payload);
	expect_one(pair->far, pair->near, 1, payload.len);
	expect_no_more(pair->near);
}

TEST_F(stuck, cancelled_zerocopy)
{
	struct pair *pair = &self->pair;

	stick_zerocopy(pair);
	ASSERT_EQ(0, try_cancel(pair->near, NULL));
	/* A RoCE device reads a frame again each time that it resends it. */
	if (expects_keys() && !strncmp(from_environment("DEVICE"), "rxe", 3))
		EXPECT_EQ(1, socket_of(pair->near).pinned_sends);
	drop_link(pair);
	expect_released(pair->near, 0, 1);
	recover(pair);
	pass_one(pair->near, pair->far);
	expect_no_more(pair->near);
}

TEST_F(stuck, device_removed_in_both_roles)
{
	struct pair *pair = &self->pair;
	struct area sink = new_area(pair->near, LEN, 3);

	paint(pair->there, 1);
	stick_inward(pair, writing(pair->there, lend(pair->near, pair->here, BOTH_RIGHTS), 0));
	stick_outward(pair, reading(sink, lend(pair->far, pair->there, BOTH_RIGHTS), 0), 2);
	ask_host("replace_near_device");
	EXPECT_EQ(RDG_CAUSE_DEVICE_REMOVED, link_of(pair).last_cause.cause);
	EXPECT_EQ(0, link_of(pair).keys);
	recover(pair);

	expect_one(pair->near, pair->far, 1, 10);
	expect_only_pattern(pair->here, 1);
	expect_completion(pair->near, 2, 0, 0);
	expect_only_pattern(sink, 1);
	expect_one(pair->far, pair->near, 2, 10);
}

/* These load the module again, which loses its settings. So each needs a test of its own. */
TEST_F(tuned, unload_with_orphans_in_flight)
{
	struct pair pair = open_pair();

	set_linger(pair.near, false, 0);
	stick_zerocopy(&pair);
	start_transfer(pair.near, with_port(pair.far, 9), writing(pair.here, 1, 0), 2, 10);
	WAIT_UNTIL(link_of(&pair).chunks);
	close_end(pair.near);
	ASSERT_EQ(2, link_of(&pair).queued_datagrams + link_of(&pair).unacked_datagrams);

	ASSERT_EQ(0, outcome(syscall(__NR_delete_module, "rdg", O_NONBLOCK)));
	ask_host("load_near");
	ask_host("heal");
	open_pair();
}

TEST_F(tuned, owner_restarts)
{
	struct pair pair = open_pair();
	struct area word = new_area(pair.far, 8, 0);
	struct rdg_transfer_request add = adding(1, lend(pair.far, word, BOTH_RIGHTS), 0);

	set_word(word, 0);
	ask_host("mute_far");
	start_transfer(pair.near, pair.far, add, 1, 10);
	WAIT_UNTIL(word_in(word));
	drop_link(&pair);
	start_transfer(pair.near, pair.far, add, 2, 10);
	send_one(pair.near, pair.far, 3, 10);

	close_end(pair.far);
	ask_host("reload_far");
	pair.far = far_end_at(FAR, port_of(pair.far));
	ask_host("heal");

	/* The first has happened, and the second meets a host that never gave that cookie. */
	expect_one(pair.far, pair.near, 3, 10);
	expect_report(pair.near, pair.far, failure(ECONNRESET, 0, 1, 1));
	expect_report(pair.near, pair.far, failure(ENOENT, 0, 2, 2));
	for (int i = 0, seen = 0; i < 2; i++) {
		struct rdg_completion got = next_completion(pair.near);

		EXPECT_EQ(got.token == 1 ? ECONNRESET : ENOENT, got.error);
		EXPECT_EQ(got.token == 1 ? RDG_COMPLETION_MAY_HAVE_BEGUN : 0, got.flags);
		EXPECT_NE(seen, got.token);
		seen = got.token;
	}
	EXPECT_EQ(1, word_in(word));
	add.cookie = lend(pair.far, word, BOTH_RIGHTS);
	EXPECT_EQ(1, transfer(pair.near, pair.far, add));
}

/* The new host numbers its datagrams afresh, and must not get the old one's results. */
TEST_F(tuned, initiator_restarts)
{
	struct end near = near_end();
	struct area word = new_area(near, 8, 0);
	__u64 cookie = lend(near, word, BOTH_RIGHTS);

	set_word(word, 0);
	for (int i = 0; i < 2; i++) {
		struct end far;

		ask_host("reload_far");
		far = far_end();
		EXPECT_EQ(i, transfer(far, near, adding(1, cookie, 0)));
		close_end(far);
	}
	EXPECT_EQ(2, word_in(word));
}
