// SPDX-License-Identifier: GPL-2.0
/* Checked transfers and zero-copy sends go on in a thread, while a case takes links from them. */
#include "cases/cases.h"
#include "common/transfers.h"

/* Three chunks on a link with keys. */
#define LEN		(512 * KIB + 1001)
#define ADDITIONS	4
/* A write, a read and the additions. */
#define PER_ROUND	(2 + ADDITIONS)

/* The transfers in one direction. */
struct stream {
	struct end initiator;
	struct end owner;
	struct area source;
	struct area sink;
	struct area written;
	struct area read;
	struct area word;
	struct rdg_transfer_request requests[PER_ROUND];
};

struct load {
	struct stream streams[2];
	struct end sender;
	struct end receiver;
	struct area payload;
	pthread_t thread;
	atomic_int rounds;
	atomic_bool stop;
};

static struct stream open_stream(struct end initiator, struct end owner)
{
	struct stream stream = {
		initiator, owner, new_area(initiator, LEN, 1), new_area(initiator, LEN, 4095),
		new_area(owner, LEN, 2001), new_area(owner, LEN, 3), new_area(owner, 8, 0),
	};
	struct rdg_transfer_request *request = stream.requests;
	__u64 cookie = lend(owner, stream.word, BOTH_RIGHTS);

	set_word(stream.word, 0);
	*request++ = writing(stream.source, lend(owner, stream.written, RDG_LEND_WRITE), 0);
	for (int i = 0; i < ADDITIONS; i++)
		*request++ = adding(1, cookie, 0);
	*request = reading(stream.sink, lend(owner, stream.read, RDG_LEND_READ), 0);
	return stream;
}

static void begin_round(struct stream *stream, int round)
{
	paint(stream->source, 2 * round);
	paint(stream->read, 2 * round + 1);
	for (int i = 0; i < PER_ROUND; i++)
		start_transfer(stream->initiator, stream->owner, stream->requests[i],
			       round * PER_ROUND + i, 10);
}

/* The owner wipes what a datagram has given back, so a transfer that came again would show. */
static void end_round(struct stream *stream, int round)
{
	int first = round * PER_ROUND;
	__u64 values[PER_ROUND];

	expect_one(stream->owner, stream->initiator, first, 10);
	expect_only_pattern(stream->written, 2 * round);
	wipe(stream->written);
	expect_run(stream->owner, stream->initiator, first + 1, PER_ROUND - 1, 10);
	wipe(stream->read);

	expect_successes(stream->initiator, first, PER_ROUND, values);
	expect_only_pattern(stream->sink, 2 * round + 1);
	for (int i = 0; i < ADDITIONS; i++)
		if (values[1 + i] != round * ADDITIONS + i)
			give_up("addition %d found %llu", round * ADDITIONS + i, values[1 + i]);
	expect_blank(stream->written);
}

static void *run_rounds(void *argument)
{
	struct load *load = argument;

	for (int round = 0; !load->stop; round = ++load->rounds) {
		begin_round(&load->streams[0], round);
		begin_round(&load->streams[1], round);
		paint(load->payload, round);
		MUST(try_send_zerocopy(load->sender, load->receiver, load->payload));
		expect_released(load->sender, round, 1);
		wipe(load->payload);
		expect_one(load->receiver, load->sender, round, load->payload.len);
		end_round(&load->streams[0], round);
		end_round(&load->streams[1], round);
	}
	return NULL;
}

/* Waits for a whole round that begins after the call. */
static void advance(struct load *load)
{
	int goal = load->rounds + 2;

	WAIT_UNTIL(load->rounds >= goal);
}

static struct rdg_info_connection link_of(struct load *load)
{
	return connection_of(load->sender, load->receiver, 0);
}

static struct load *start_load(void)
{
	struct load *load = calloc(1, sizeof(*load));

	load->streams[0] = open_stream(near_end(), far_end());
	load->streams[1] = open_stream(far_end(), near_end());
	load->sender = zerocopy_end();
	load->receiver = far_end();
	load->payload = new_area(load->sender, 200 * KIB + 1, 7);
	pass_one(load->sender, load->receiver);
	MUST(-pthread_create(&load->thread, NULL, run_rounds, load));
	return load;
}

static void finish_load(struct load *load)
{
	advance(load);
	load->stop = true;
	pthread_join(load->thread, NULL);
	for (int i = 0; i < ARRAY_SIZE(load->streams); i++) {
		struct stream *stream = &load->streams[i];

		if (word_in(stream->word) != load->rounds * ADDITIONS)
			give_up("%d additions made %llu", load->rounds * ADDITIONS,
				word_in(stream->word));
		expect_blank(stream->written);
	}
	expect_no_more(load->streams[0].initiator);
	expect_no_more(load->sender);
}

/* The host loses, repeats and reorders packets meanwhile. */
TEST(damaged_packets_cost_no_link)
{
	struct load *load = start_load();
	__u32 link_id = link_of(load).link_id;

	for (int i = 0; i < 3; i++)
		advance(load);
	finish_load(load);
	EXPECT_EQ(link_id, link_of(load).link_id);
}

/* For links that notice a cut soon, and have no other path. */
FIXTURE(streams) {};

FIXTURE_SETUP(streams)
{
}

FIXTURE_TEARDOWN_PARENT(streams)
{
	ask_host("heal");
}

/* It goes on until this host has served more than the peer can have asked for. */
TEST_F(streams, resets)
{
	const long per_round = 2 * LEN + ADDITIONS * sizeof(__u64);
	long before = counter("rx_chunk_bytes");
	struct load *load = start_load();
	int resets = 0;

	for (;;) {
		long served = counter("rx_chunk_bytes") - before;
		int round = load->rounds;

		if (resets >= 3 && served > (round + 1) * per_round)
			break;
		if (served > round * per_round)
			resets += reset_links(load->receiver);
		/* Each link gets the time to carry something. */
		WAIT_UNTIL(counter("rx_chunk_bytes") - before > served);
	}
	finish_load(load);
}

static void cut_until_noticed(struct load *load, const char *how)
{
	__u32 link_id;

	advance(load);
	link_id = link_of(load).link_id;
	ask_host(how);
	WAIT_UNTIL(link_of(load).state != RDG_STATE_UP || link_of(load).link_id != link_id);
	ask_host("heal");
}

TEST_F(streams, cuts)
{
	struct load *load = start_load();

	cut_until_noticed(load, "mute_far");
	cut_until_noticed(load, "mute_near");
	cut_until_noticed(load, "mute_both");
	finish_load(load);
}

/* For RDMA links that TCP may stand in for. */
FIXTURE(moves) {};

FIXTURE_SETUP(moves)
{
}

FIXTURE_TEARDOWN_PARENT(moves)
{
	ask_host("heal");
}

enum { ON_RDMA, ON_TCP };

static bool link_is_up(struct load *load, bool tcp)
{
	struct rdg_info_connection conn = link_of(load);

	return conn.state == RDG_STATE_UP && !!(conn.flags & RDG_CONN_TCP) == tcp &&
	       !(conn.link_flags & RDG_LINK_KEYS) == tcp;
}

TEST_F(moves, to_tcp_and_back)
{
	struct load *load = start_load();
	long copied;

	WAIT_UNTIL(link_is_up(load, ON_RDMA));
	copied = counter("transfer_copied_bytes");
	ask_host("mute_far");
	WAIT_UNTIL(link_is_up(load, ON_TCP));
	advance(load);
	EXPECT_GE(counter("transfer_copied_bytes"), copied + 4 * LEN);

	ask_host("heal");
	WAIT_UNTIL(link_is_up(load, ON_RDMA));
	finish_load(load);
}
