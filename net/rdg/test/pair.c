// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "pair.h"

static void pair_arrived(struct rdg_fake_end *end, const struct rdg_fake_arrival *arrival)
{
	struct rdg_pair *pair = container_of(end, struct rdg_pair, b);

	pair->arrivals++;
	pair->last_arrival = arrival->sport;
	/* Forged datagrams come from port U16_MAX. */
	KUNIT_EXPECT_TRUE(pair->test, arrival->intact || arrival->sport == U16_MAX);
}

int rdg_pair_init(struct kunit *test)
{
	struct rdg_pair *pair = kvzalloc(sizeof(*pair), GFP_KERNEL);
	u16 port;

	if (!pair)
		return -ENOMEM;
	test->priv = pair;
	pair->test = test;
	rdg_fake_world_init(&pair->world, 0);
	pair->a_node.world = &pair->world;
	pair->b_node.world = &pair->world;
	rdg_fake_end_init(&pair->a, &pair->a_node);
	rdg_fake_end_init(&pair->b, &pair->b_node);
	pair->b.arrived = pair_arrived;

	for (port = 0; port < RDG_FAKE_PORTS; port++)
		rdg_fake_bind(&pair->b_node, port, RDG_PAIR_ROOMY);
	rdg_pair_relink(pair, RDG_FRAME_MIN, false);
	return 0;
}

void rdg_pair_exit(struct kunit *test)
{
	struct rdg_pair *pair = test->priv;

	if (!pair)
		return;
	rdg_fake_audit(&pair->a);
	rdg_fake_audit(&pair->b);
	rdg_fake_end_destroy(&pair->a);
	rdg_fake_end_destroy(&pair->b);
	rdg_fake_unbind_all(&pair->b_node);

	KUNIT_EXPECT_EQ(test, pair->world.objects, 0);
	if (pair->world.failure)
		KUNIT_FAIL(test, "%s", pair->world.failure);
	kvfree(pair);
}

void rdg_pair_relink(struct rdg_pair *pair, u32 frame_size, bool resumed)
{
	struct rdg_hello terms = {
		.features = pair->features, .frame_size = frame_size, .depth = RDG_PAIR_DEPTH
	};

	rdg_fake_stop(&pair->a);
	rdg_fake_stop(&pair->b);
	/* That role needs no first frame to hand over credits. */
	rdg_fake_start(&pair->a, &terms, RDG_ROLE_SELF, resumed);
	rdg_fake_start(&pair->b, &terms, RDG_ROLE_SELF, resumed);
}

struct rdg_fake_dgram *rdg_pair_queue_with(struct rdg_pair *pair, u16 port, u32 len,
					   struct rdg_fake_transfer *transfer)
{
	struct rdg_fake_dgram *out = &pair->outs[pair->queued];
	int err;

	KUNIT_ASSERT_LT(pair->test, pair->queued, RDG_PAIR_OUTS);
	err = rdg_fake_queue(&pair->a, out, port, pair->queued++, len, transfer);
	KUNIT_ASSERT_EQ(pair->test, err, 0);
	return out;
}

struct rdg_fake_dgram *rdg_pair_queue(struct rdg_pair *pair, u16 port, u32 len)
{
	return rdg_pair_queue_with(pair, port, len, NULL);
}

void rdg_pair_deliver(struct rdg_pair *pair, struct rdg_fake_end *to,
		      struct rdg_fake_frame *frame)
{
	KUNIT_ASSERT_EQ(pair->test, rdg_fake_input(to, frame), RDG_VIOLATION_NONE);
	rdg_credits_repost(&to->channel.credits, 1);
	rdg_fake_tidy(to);
}

/* Moves the frame that is due from a to b. */
void rdg_pair_send(struct rdg_pair *pair)
{
	KUNIT_ASSERT_TRUE(pair->test, rdg_fake_due(&pair->a, false));
	rdg_pair_deliver(pair, &pair->b, rdg_fake_output(&pair->a));
}

/* Moves a frame from b to a, as if its ack had waited long enough. */
void rdg_pair_answer(struct rdg_pair *pair)
{
	rdg_fake_collect(&pair->b);
	KUNIT_ASSERT_TRUE(pair->test, rdg_credits_allow(&pair->b.channel.credits));
	rdg_pair_deliver(pair, &pair->a, rdg_fake_output(&pair->b));
	rdg_fake_tidy(&pair->b);
}

/* Each side in turn sends all it can, until neither can. Nothing is retried. */
void rdg_pair_settle(struct rdg_pair *pair)
{
	struct rdg_fake_end *a = &pair->a, *b = &pair->b;
	u32 frames = 0, before;

	do {
		before = frames;
		rdg_fake_tidy(&pair->a);
		for (; rdg_fake_due(a, false); frames++)
			rdg_pair_send(pair);
		rdg_fake_collect(&pair->b);
		b->channel.ack_now |= rdg_rx_owes_ack(&b->engine.rx);
		for (; rdg_fake_due(b, false); frames++)
			rdg_pair_answer(pair);
		KUNIT_ASSERT_LT(pair->test, frames, 10000);
	} while (frames != before);
}

/* Gives an end a frame with these records, and a header that changes nothing. */
enum rdg_violation rdg_pair_forge(struct rdg_fake_end *to, const struct rdg_record *records,
				  u32 count)
{
	struct rdg_header header = { .ack = to->engine.tx.acked, .floor = to->engine.rx.floor };

	return rdg_fake_input(to, rdg_fake_frame_craft(to->world, &header, records, count));
}
