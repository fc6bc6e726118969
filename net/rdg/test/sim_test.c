// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "sim.h"

static unsigned int first_seed = 1;
module_param(first_seed, uint, 0444);
MODULE_PARM_DESC(first_seed, "The seed of the first simulation");

static unsigned int seeds = 30;
module_param(seeds, uint, 0444);
MODULE_PARM_DESC(seeds, "How many simulations to run");

static void promises_hold_under_faults(struct kunit *test)
{
	struct rdg_sim *sim = kvmalloc(sizeof(*sim), GFP_KERNEL);
	struct rdg_sim_totals totals = {};
	const char *failure;
	unsigned int seed;

	KUNIT_ASSERT_NOT_NULL(test, sim);
	for (seed = first_seed; seed - first_seed < seeds; seed++) {
		/* For a crash, which would not get as far as a failure. */
		pr_info("rdg_sim: seed %u\n", seed);
		failure = rdg_sim_run(sim, seed, &totals);
		if (failure)
			KUNIT_FAIL(test, "seed %u: %s", seed, failure);
		cond_resched();
	}
	kvfree(sim);

	failure = rdg_sim_missed(&totals);
	if (failure)
		KUNIT_FAIL(test, "%s", failure);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(promises_hold_under_faults),
	{}
};

static struct kunit_suite sim_suite = {
	.name = "rdg_sim",
	.test_cases = cases,
};

kunit_test_suite(sim_suite);

MODULE_DESCRIPTION("KUnit tests of rdg's protocol layer");
MODULE_LICENSE("GPL");
