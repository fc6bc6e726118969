// SPDX-License-Identifier: GPL-2.0
/*
 * A peer that breaks rdg's protocol in a chosen way, to test that another guest
 * refuses it. Once connected, it first has one proper datagram acknowledged,
 * which shows that nothing else about it is wrong.
 */
#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "peer.h"

#define SERVICE_PORT	"18640"
#define LANES		32
#define KEYS		(RDG_FEATURE_TRANSFERS | RDG_FEATURE_KEYS)

static void hello_version(struct peer *peer)
{
	peer->hello.version_min = 200;
	peer->hello.version_max = 201;
}

static void hello_magic(struct peer *peer)
{
	peer->hello.magic = ~peer->hello.magic;
}

static void hello_terms(struct peer *peer)
{
	peer->hello.frame_size = htobe32(1);
	peer->hello.depth = 0;
}

static void frame_runt(struct peer *peer)
{
	start_frame(peer);
	peer->length--;
}

/* Believing this would deliver whatever the receive buffer held before. */
static void frame_short(struct peer *peer)
{
	struct rdg_wire_record *record;

	start_frame(peer);
	record = add_record(peer, RDG_RECORD_DATA, "stale");
	record->len = htobe16(500);
	record->size = htobe32(500);
}

static void frame_huge(struct peer *peer)
{
	start_frame(peer);
	add_record(peer, RDG_RECORD_DATA, "huge")->size = htobe32(~0U);
}

static void frame_type(struct peer *peer)
{
	start_frame(peer);
	add_record(peer, RDG_RECORD_OPTIONAL - 1, "");
}

static void frame_credits(struct peer *peer)
{
	start_frame(peer)->credits = htobe16(10 * RAW_DEPTH);
}

static void frame_ack(struct peer *peer)
{
	start_frame(peer)->ack = htobe32(1000);
}

static void frame_floor(struct peer *peer)
{
	start_frame(peer)->floor = htobe64(FIRST_ID - 1);
}

static void frame_sequence(struct peer *peer)
{
	start_frame(peer);
	add_record(peer, RDG_RECORD_MORE, "of nothing");
}

static void frame_unfinished(struct peer *peer)
{
	start_frame(peer);
	add_record(peer, RDG_RECORD_DATA, "start")->size =
		htobe32(RDG_MAX_DATAGRAM);
}

static void break_hello(struct peer *peer, deed spoil)
{
	spoil(peer);
	if (dial(peer))
		errx(1, "that handshake should have been rejected");
}

/* Keepalives are answered, so that silence is not the reason for the drop. */
static void break_frame(struct peer *peer, deed spoil)
{
	if (!dial(peer))
		exit(1);
	spoil(peer);
	while (send_frame(peer) && receive_frame(peer))
		start_frame(peer)->flags = 0;
	await_drop(peer);
}

static void be_target(struct peer *peer, deed use_key)
{
	if (!dial(peer))
		exit(1);
	use_key(peer);
	await_end_of_input();
}

/* Start a datagram for each of 10,000 ports, and finish none. */
static void start_many(struct peer *peer, deed unused)
{
	int frames, i;

	if (!dial(peer))
		exit(1);
	for (frames = 0; frames < 100; frames++) {
		start_frame(peer);
		for (i = 0; i < 100; i++, peer->port++)
			add_record(peer, RDG_RECORD_DATA, "start")->size =
				htobe32(RDG_MAX_DATAGRAM);
		if (!send_frame(peer) || !await_ack(peer, 0))
			errx(1, "the link failed after %d frames", frames);
	}
}

static void open_many(struct peer *peer, deed unused)
{
	for (peer->hello.lane = 0; peer->hello.lane < LANES; peer->hello.lane++)
		dial(peer);
	puts("holding");
	await_end_of_input();
}

/* Draw frames from rdg, and return no credit for them, until it has none. */
static void keep_credits(struct peer *peer, deed unused)
{
	int depth, kept, pokes;

	if (!dial(peer))
		exit(1);
	depth = be16toh(peer->link->answer.depth);
	for (kept = peer->reposted; kept < depth; kept++) {
		/* It spends its last only to return some, which it may put off for half a ring. */
		for (pokes = kept < depth - 1 ? 1 : depth / 2; pokes; pokes--) {
			start_frame(peer)->credits = 0;
			if (!send_frame(peer))
				errx(1, "a poke failed after %d frames", kept);
		}
		if (!receive_frame(peer))
			errx(1, "the link failed after %d frames", kept);
	}
	puts("holding");
	await_end_of_input();
}

static const struct mode {
	const char *name;
	void (*run)(struct peer *peer, deed spoil);
	deed spoil;
	const char *help;
	__u32 features;
} modes[] = {
	{ "version", break_hello, hello_version, "offer versions 200 to 201" },
	{ "magic", break_hello, hello_magic, "offer no handshake" },
	{ "terms", break_hello, hello_terms, "offer a ring that holds nothing" },
	{ "runt", break_frame, frame_runt, "send less than a frame's header" },
	{ "short", break_frame, frame_short, "send less than a record claims" },
	{ "huge", break_frame, frame_huge, "start a datagram of 4 GiB" },
	{ "type", break_frame, frame_type, "send an unknown record" },
	{ "credits", break_frame, frame_credits, "grant more than a ring" },
	{ "ack", break_frame, frame_ack, "acknowledge what was not sent" },
	{ "floor", break_frame, frame_floor, "lower the floor" },
	{ "sequence", break_frame, frame_sequence, "continue no datagram" },
	{ "unfinished", break_frame, frame_unfinished, "never end a datagram" },
	{ "starts", start_many, NULL, "start 10,000 datagrams, and end none" },
	{ "lanes", open_many, NULL, "hold 32 connections until input ends" },
	{ "miser", keep_credits, NULL, "leave rdg without credits until input ends" },
	{ "chunk-unagreed", break_frame, chunk_sound, "send a chunk without the feature" },
	{ "chunk-op", break_frame, chunk_op, "ask for an unknown operation", KEYS },
	{ "chunk-short", break_frame, chunk_short, "send less than a chunk", KEYS },
	{ "chunk-empty", break_frame, chunk_empty, "read no bytes", KEYS },
	{ "chunk-huge", break_frame, chunk_huge, "read more than a chunk may", KEYS },
	{ "chunk-no-data", break_frame, chunk_without_data, "write with neither key nor data",
	  RDG_FEATURE_TRANSFERS },
	{ "chunk-slot", break_frame, chunk_slot, "add in a slot that does not exist", KEYS },
	{ "chunk-many", break_frame, chunk_many, "have too many chunks under way", KEYS },
	{ "chunk-key", break_frame, chunk_key, "write to the input's cookie, with a bad key",
	  KEYS },
	{ "result-unasked", break_frame, result_unasked, "answer no chunk", KEYS },
	{ "result-status", break_frame, result_status, "answer with an unknown status", KEYS },
	{ "result-data", break_frame, result_data, "answer with data, despite keys", KEYS },
	{ "key-proper", be_target, key_proper, "carry out a transfer properly", KEYS },
	{ "key-stale", be_target, key_stale, "use a key after its result and a line of input",
	  KEYS },
	{ "key-replaced", be_target, key_replaced, "use a key for the next transfer", KEYS },
	{ "key-foreign", be_target, key_foreign, "use a key on another link", KEYS },
	{ "key-before", be_target, key_before, "go for the byte before a chunk", KEYS },
	{ "key-after", be_target, key_after, "go for the byte after it", KEYS },
	{ "key-reversed", be_target, key_reversed, "use a key in the wrong direction", KEYS },
	{}
};

static int explain(int status)
{
	const struct mode *mode;

	puts("usage: bad_peer MODE ADDRESS PEER [PORT]\n"
	     "Dials rdg at PEER from ADDRESS, and prints how it is treated.\n"
	     "Its datagrams go to PORT, by default 4000. A mode that needs a\n"
	     "transfer prints \"waiting\"; run one_transfer at PEER then.");
	for (mode = modes; mode->name; mode++)
		printf("  %-16s%s\n", mode->name, mode->help);
	return status;
}

int main(int argc, char **argv)
{
	struct peer peer = {
		.hello = {
			.magic = htobe32(RDG_MAGIC),
			.version_min = RDG_PROTOCOL_MIN,
			.version_max = RDG_PROTOCOL_MAX,
			.frame_size = htobe32(RAW_FRAME),
			.depth = htobe16(RAW_DEPTH),
			.attempt = htobe32(1),
		},
	};
	const struct mode *mode = modes;
	__u64 instance;

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return explain(0);
	if (argc != 4 && argc != 5)
		return explain(2);
	while (mode->name && strcmp(mode->name, argv[1]))
		mode++;
	if (!mode->name)
		return explain(2);

	setlinebuf(stdout);
	if (getrandom(&instance, sizeof(instance), 0) < 0)
		err(1, "getrandom");
	peer.hello.instance = instance | 1;
	peer.hello.features = htobe32(mode->features);
	peer.mode = mode->name;
	peer.local = endpoint_parse(argv[2], "0");
	peer.remote = endpoint_parse(argv[3], SERVICE_PORT);
	peer.port = argc == 5 ? atoi(argv[4]) : 4000;
	mode->run(&peer, mode->spoil);
	return 0;
}
