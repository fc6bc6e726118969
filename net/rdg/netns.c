// SPDX-License-Identifier: GPL-2.0
#include "netns.h"

unsigned int rdg_net_id __read_mostly;

static const struct {
	const char *name;
	const char *meaning;
} rdg_counter_words[RDG_NR_COUNTERS] = {
#define RDG_COUNTER(name, meaning) { #name, meaning },
#include "counter_list.h"
#undef RDG_COUNTER
};

/**
 * rdg_counter_read() - read one of a namespace's counters
 * @rn: the namespace's state
 * @index: below %RDG_NR_COUNTERS
 * @info: starts as zeros, and gets the counter's name, meaning and sum over all
 *	CPUs
 *
 * Context: Any context.
 */
void rdg_counter_read(struct rdg_net *rn, unsigned int index, struct rdg_info_counter *info)
{
	int cpu;

	for_each_possible_cpu(cpu)
		info->value += READ_ONCE(per_cpu_ptr(rn->counters, cpu)->values[index]);
	strscpy(info->name, rdg_counter_words[index].name, sizeof(info->name));
	strscpy(info->meaning, rdg_counter_words[index].meaning, sizeof(info->meaning));
}
