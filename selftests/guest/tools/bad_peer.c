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

#include "common/raw_link.h"

#define SERVICE_PORT	"18640"
#define FIRST_ID	100
#define LANES		32

struct peer {
	union endpoint local;
	union endpoint remote;
	const char *mode;
	__u16 port;
	struct rdg_wire_hello hello;
	struct raw_link *link;
	unsigned int reposted;
	__u64 next_id;
	size_t length;			/* of the frame being built */
};

static struct rdg_wire_frame *start_frame(struct peer *peer)
{
	struct rdg_wire_frame *frame = (void *)peer->link->outgoing;

	*frame = (struct rdg_wire_frame) {
		.flags = RDG_FRAME_ACK_NOW,
		.credits = htobe16(peer->reposted),
		.floor = htobe64(FIRST_ID),
	};
	peer->reposted = 0;
	peer->length = sizeof(*frame);
	return frame;
}

/* Add a record whose payload is @text, as all of a datagram if it is DATA. */
static struct rdg_wire_record *add_record(struct peer *peer, __u8 type,
					  const char *text)
{
	char *end = peer->link->outgoing + peer->length;
	struct rdg_wire_record *record = (void *)end;
	size_t length = strlen(text);

	*record = (struct rdg_wire_record) {
		.type = type,
		.len = htobe16(length),
		.port = htobe16(peer->port),
	};
	if (type == RDG_RECORD_DATA) {
		record->sport = htobe16(peer->port);
		record->size = htobe32(length);
		record->id = htobe64(peer->next_id++);
	}
	memcpy(end + sizeof(*record), text, length);
	peer->length += sizeof(*record) + length;
	return record;
}

static bool send_frame(struct peer *peer)
{
	return raw_link_send(peer->link, peer->length);
}

static bool await_ack(struct peer *peer, __u32 records)
{
	struct rdg_wire_frame frame;

	do {
		if (!raw_link_receive(peer->link, &frame))
			return false;
		peer->reposted++;
	} while (be32toh(frame.ack) < records);
	return true;
}

static bool dial(struct peer *peer)
{
	char greeting[32];

	peer->link = raw_link_dial(peer->local, peer->remote, peer->hello);
	if (!peer->link)
		return false;
	/* The acceptor has no credits until the first frame brings them. */
	peer->reposted = be16toh(peer->link->answer.depth);
	peer->next_id = FIRST_ID;
	snprintf(greeting, sizeof(greeting), "%s\n", peer->mode);
	start_frame(peer);
	add_record(peer, RDG_RECORD_DATA, greeting);
	if (!send_frame(peer) || !await_ack(peer, 1))
		errx(1, "a proper datagram was not acknowledged");
	puts("accepted");
	return true;
}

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

static void break_hello(struct peer *peer, void (*spoil)(struct peer *peer))
{
	spoil(peer);
	if (dial(peer))
		errx(1, "that handshake should have been rejected");
}

/* Keepalives are answered, so that silence is not the reason for the drop. */
static void break_frame(struct peer *peer, void (*spoil)(struct peer *peer))
{
	struct rdg_wire_frame frame;

	if (!dial(peer))
		exit(1);
	spoil(peer);
	while (send_frame(peer) && raw_link_receive(peer->link, &frame)) {
		peer->reposted++;
		start_frame(peer)->flags = 0;
	}
	raw_link_await_drop(peer->link);
	puts("dropped");
}

/* Start a datagram for each of 10,000 ports, and finish none. */
static void start_many(struct peer *peer, void (*unused)(struct peer *peer))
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

static void open_many(struct peer *peer, void (*unused)(struct peer *peer))
{
	for (peer->hello.lane = 0; peer->hello.lane < LANES; peer->hello.lane++)
		dial(peer);
	puts("holding");
	while (getchar() != EOF)
		;
}

static const struct mode {
	const char *name;
	void (*run)(struct peer *peer, void (*spoil)(struct peer *peer));
	void (*spoil)(struct peer *peer);
	const char *help;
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
	{}
};

static int explain(int status)
{
	const struct mode *mode;

	puts("usage: bad_peer MODE ADDRESS PEER [PORT]\n"
	     "Dials rdg at PEER from ADDRESS, and prints how it is treated.\n"
	     "Its datagrams go to PORT, by default 4000.");
	for (mode = modes; mode->name; mode++)
		printf("  %-12s%s\n", mode->name, mode->help);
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
	peer.mode = mode->name;
	peer.local = endpoint_parse(argv[2], "0");
	peer.remote = endpoint_parse(argv[3], SERVICE_PORT);
	peer.port = argc == 5 ? atoi(argv[4]) : 4000;
	mode->run(&peer, mode->spoil);
	return 0;
}
