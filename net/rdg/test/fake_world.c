// SPDX-License-Identifier: GPL-2.0
/* Seeded chance, and counted memory. */
#include <linux/slab.h>

#include "fake.h"

void rdg_fake_world_init(struct rdg_fake_world *world, u64 seed)
{
	u32 i;

	memset(world, 0, offsetof(struct rdg_fake_world, pattern));
	for (i = 0; i < RDG_FAKE_PERIOD; i++)
		world->pattern[i] = rdg_fake_below(world, 256);
	memcpy(world->pattern + RDG_FAKE_PERIOD, world->pattern, RDG_FAKE_PERIOD);
	world->random = seed * 0x9e3779b97f4a7c15ULL;
}

/* Our own generator, so that a seed means the same on every kernel and host. */
u32 rdg_fake_below(struct rdg_fake_world *world, u32 limit)
{
	world->random = world->random * 6364136223846793005ULL + 1;
	return ((world->random >> 32) * limit) >> 32;
}

/* Never, if @odds is 0. */
bool rdg_fake_one_in(struct rdg_fake_world *world, u32 odds)
{
	return odds && !rdg_fake_below(world, odds);
}

/* At most a page. */
void *rdg_fake_alloc(struct rdg_fake_world *world, size_t size)
{
	world->objects++;
	return kzalloc(size, GFP_KERNEL | __GFP_NOFAIL);
}

void rdg_fake_free(struct rdg_fake_world *world, void *object)
{
	world->objects--;
	kfree(object);
}
