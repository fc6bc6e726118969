// SPDX-License-Identifier: GPL-2.0
/* Runs the simulation of the KUnit suite, for many more seeds. */
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>

#include "test/sim.h"

static struct rdg_sim sim;
static u64 seed;

static void name_seed(void)
{
	fprintf(stderr, "seed %llu failed\n", seed);
}

static void print_counts(const char *name, const u64 *counts, int number)
{
	printf("%s:", name);
	while (number--)
		printf(" %llu", *counts++);
	printf("\n");
}

int main(int argc, char **argv)
{
	struct rdg_sim_totals totals = {};
	const char *failure = NULL;
	u64 first, count;

	if (argc != 3) {
		fprintf(stderr, "usage: %s FIRST-SEED COUNT\n", argv[0]);
		return 2;
	}
	first = strtoull(argv[1], NULL, 0);
	count = strtoull(argv[2], NULL, 0);
	__sanitizer_set_death_callback(name_seed);

	for (seed = first; seed - first < count; seed++) {
		failure = rdg_sim_run(&sim, seed, &totals);
		if (failure) {
			name_seed();
			break;
		}
	}
	print_counts("by enum rdg_verdict", totals.verdicts, RDG_NR_VERDICTS);
	print_counts("by enum rdg_note", totals.notes, RDG_NR_NOTES);
	print_counts("by enum rdg_sim_event", totals.events, RDG_SIM_NR_EVENTS);

	/* A few seeds are somebody's look at a failure, and cannot cover all. */
	if (!failure && count >= 100)
		failure = rdg_sim_missed(&totals);
	if (failure)
		fprintf(stderr, "%s\n", failure);
	return !!failure;
}
