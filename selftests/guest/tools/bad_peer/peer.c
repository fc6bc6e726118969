// SPDX-License-Identifier: GPL-2.0
/* As much of the protocol as it takes to pass for a proper peer. */
#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "peer.h"

struct rdg_wire_frame *start_frame(struct peer *peer)
{
	struct rdg_wire_frame *frame = (void *)peer->link->outgoing;

	*frame = (struct rdg_wire_frame) {
		.flags = RDG_FRAME_ACK_NOW,
		.credits = htobe16(peer->reposted),
		.ack = htobe32(peer->seen),
		.floor = htobe64(FIRST_ID),
	};
	peer->reposted = 0;
	peer->length = sizeof(*frame);
	return frame;
}

/* Add a record with that payload, as all of a datagram if it is DATA. */
struct rdg_wire_record *add_bytes(struct peer *peer, __u8 type, const void *data, size_t length)
{
	char *end = peer->link->outgoing + peer->length;
	struct rdg_wire_record *record = (void *)end;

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
	memcpy(end + sizeof(*record), data, length);
	peer->length += sizeof(*record) + length;
	return record;
}

struct rdg_wire_record *add_record(struct peer *peer, __u8 type, const char *text)
{
	return add_bytes(peer, type, text, strlen(text));
}

bool send_frame(struct peer *peer)
{
	return raw_link_send(peer->link, peer->length);
}

static void take_record(struct peer *peer, const struct rdg_wire_record *record)
{
	const struct rdg_wire_chunk *chunk = (const void *)(record + 1);

	if (record->type == RDG_RECORD_DATA)
		peer->seen++;
	if (record->type == RDG_RECORD_CHUNK)
		peer->offer = (struct offer){
			.op = record->code,
			.key = be32toh(chunk->key),
			.length = be32toh(record->size),
			.address = be64toh(chunk->address),
		};
}

bool receive_frame(struct peer *peer)
{
	const struct rdg_wire_record *record;
	const struct rdg_wire_frame *header;
	char frame[RAW_FRAME];
	size_t at, length = raw_link_receive(peer->link, frame);

	if (!length)
		return false;
	header = (const void *)frame;
	peer->acked = be32toh(header->ack);
	peer->reposted++;
	for (at = sizeof(*header); at < length; at += sizeof(*record) + be16toh(record->len)) {
		record = (const void *)(frame + at);
		take_record(peer, record);
	}
	return true;
}

/* Takes at least one frame. */
bool await_ack(struct peer *peer, __u32 records)
{
	do {
		if (!receive_frame(peer))
			return false;
	} while (peer->acked < records);
	return true;
}

/* Returns once rdg has acknowledged it. */
bool send_datagram(struct peer *peer, const char *text)
{
	start_frame(peer);
	add_record(peer, RDG_RECORD_DATA, text);
	return send_frame(peer) && await_ack(peer, peer->next_id - FIRST_ID);
}

bool dial(struct peer *peer)
{
	char greeting[32];

	peer->link = raw_link_dial(peer->local, peer->remote, peer->hello);
	if (!peer->link)
		return false;
	if (peer->link->answer.features != peer->hello.features)
		errx(1, "rdg agreed to the features %#x", be32toh(peer->link->answer.features));
	/* The acceptor has no credits until the first frame brings them. */
	peer->reposted = be16toh(peer->link->answer.depth);
	peer->next_id = FIRST_ID;
	peer->seen = 0;
	snprintf(greeting, sizeof(greeting), "%s\n", peer->mode);
	if (!send_datagram(peer, greeting))
		errx(1, "a proper datagram was not acknowledged");
	puts("accepted");
	return true;
}

void await_drop(struct peer *peer)
{
	raw_link_await_drop(peer->link);
	puts("dropped");
}

void await_end_of_input(void)
{
	while (getchar() != EOF)
		;
}
