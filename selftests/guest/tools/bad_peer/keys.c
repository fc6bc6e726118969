// SPDX-License-Identifier: GPL-2.0
/*
 * Being the target of one of rdg's transfers. Each deed first uses the key as it was meant,
 * which shows that it works, and then tries what the key must not allow. Proper writes store
 * the letter p, and the others x.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "peer.h"

struct offer await_offer(struct peer *peer)
{
	struct offer offer;

	puts("waiting");
	while (!peer->offer.op) {
		/* This answers any keepalive. */
		start_frame(peer)->flags = 0;
		if (!send_frame(peer) || !receive_frame(peer))
			errx(1, "the link failed before a chunk came");
	}
	offer = peer->offer;
	peer->offer.op = RDG_OP_NONE;
	if (offer.length > sizeof(peer->link->memory))
		errx(1, "a chunk has %u bytes", offer.length);
	return offer;
}

/* How many bytes of this side's memory now hold @letter. */
static unsigned int count_letter(const struct peer *peer, char letter)
{
	unsigned int count = 0;
	size_t i;

	for (i = 0; i < sizeof(peer->link->memory); i++)
		count += peer->link->memory[i] == letter;
	return count;
}

/* The initiator's read is this side's RDMA WRITE, and its write this side's READ. */
static enum ibv_wc_status use(struct peer *peer, const struct offer *offer, char letter)
{
	memset(peer->link->memory, letter, sizeof(peer->link->memory));
	return raw_link_move(peer->link, offer->op == RDG_OP_READ, offer->key, offer->address,
			     offer->length);
}

static struct offer use_properly(struct peer *peer)
{
	struct offer offer = await_offer(peer);
	enum ibv_wc_status status = use(peer, &offer, 'p');

	if (status)
		errx(1, "an offered key gave \"%s\"", ibv_wc_status_str(status));
	/* one_transfer's memory holds the letter o. */
	printf("fetched %u\n", count_letter(peer, 'o'));
	return offer;
}

/* Returns the result, and acknowledges the datagram that follows it. */
static void finish(struct peer *peer)
{
	__u32 seen = peer->seen;

	start_frame(peer);
	add_record(peer, RDG_RECORD_RESULT, "");
	if (!send_frame(peer))
		errx(1, "the link failed before the result");
	while (peer->seen == seen)
		if (!receive_frame(peer))
			errx(1, "the link failed before the transfer's datagram");
	start_frame(peer)->flags = 0;
	if (!send_frame(peer))
		errx(1, "the link failed before the ack");
	puts("finished");
}

/* On iWARP a WRITE succeeds once it is sent, so only the end of the link shows its refusal. */
static void misuse(struct peer *peer, const struct offer *offer)
{
	enum ibv_wc_status status = use(peer, offer, 'x');

	if (count_letter(peer, 'x') != sizeof(peer->link->memory))
		errx(1, "a forbidden READ fetched something");
	if (!status && send_datagram(peer, "allowed\n"))
		errx(1, "a forbidden access was allowed");
	printf("refused: %s\n", ibv_wc_status_str(status));
	await_drop(peer);
}

void key_proper(struct peer *peer)
{
	use_properly(peer);
	finish(peer);
}

/* A line of input says that the initiator's program has had its completion. */
void key_stale(struct peer *peer)
{
	struct offer offer = use_properly(peer);

	finish(peer);
	getchar();
	misuse(peer, &offer);
}

/* rdg uses a registration again for its next chunk, and the old key must not open that. */
void key_replaced(struct peer *peer)
{
	struct offer old = use_properly(peer), offer;

	finish(peer);
	offer = await_offer(peer);
	/* All but a key's last byte name the registration. */
	if (offer.key >> 8 != old.key >> 8)
		errx(1, "the keys %#x and %#x are of different registrations", old.key, offer.key);
	offer.key = old.key;
	misuse(peer, &offer);
}

/* The other link is between the same two addresses, in another lane. */
void key_foreign(struct peer *peer)
{
	struct peer other = *peer;
	struct offer offer;

	other.hello.lane++;
	if (!dial(&other))
		errx(1, "the second link was rejected");
	offer = use_properly(peer);
	misuse(&other, &offer);
	finish(peer);
}

/* The chunk begins and ends within pages, so an adapter could reach these two bytes. */
void key_before(struct peer *peer)
{
	struct offer offer = use_properly(peer);

	offer.address--;
	offer.length = 1;
	misuse(peer, &offer);
}

void key_after(struct peer *peer)
{
	struct offer offer = use_properly(peer);

	offer.address += offer.length;
	offer.length = 1;
	misuse(peer, &offer);
}

void key_reversed(struct peer *peer)
{
	struct offer offer = use_properly(peer);

	offer.op = offer.op == RDG_OP_READ ? RDG_OP_WRITE : RDG_OP_READ;
	misuse(peer, &offer);
}
