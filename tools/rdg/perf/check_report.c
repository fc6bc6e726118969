// SPDX-License-Identifier: GPL-2.0
/* rdg perf check: the verdict, as text or JSON. */
#include <stdio.h>

#include "perf/check.h"
#include "snapshot/encode.h"

static const char *const fault_names[NR_CHECK_FAULTS] = {
	[CHECK_LOST]		= "lost",
	[CHECK_DUPLICATED]	= "duplicated",
	[CHECK_REORDERED]	= "reordered",
	[CHECK_DAMAGED]		= "damaged",
};

static const struct {
	const char *id;
	const char *words;
} left_out[] = {
	[CHECK_RESETS_FORBIDDEN] = { "forbidden", "as --no-resets asks" },
	[CHECK_RESETS_UNPRIVILEGED] = {
		"unprivileged", "because they need CAP_NET_ADMIN"
	},
};

/* Without the server's result, only the client's own count is known. */
static bool way_is_known(const struct check_outcome *outcome, enum check_way way)
{
	return !outcome->stopped || way == CHECK_TO_CLIENT;
}

/* The totals must agree too, so that a pass does not rest on the audit alone. */
static bool passed(const struct check_outcome *outcome)
{
	for (int way = CHECK_TO_SERVER; way <= CHECK_TO_CLIENT; way++)
		if (!check_tally_is_clean(&outcome->tallies[way]) ||
		    outcome->tallies[way].datagrams != outcome->sent[CHECK_TO_SERVER])
			return false;
	return !outcome->stopped;
}

void check_announce(const struct perf_options *options,
		    const struct check_outcome *outcome)
{
	const struct rdg_info_connection *link = &outcome->link;

	if (options->json)
		return;
	printf("Checking %s -> %s on %s/%u, with frames of %u bytes%s.\n",
	       ip_text(link->local), ip_text(link->peer), escaped(link->device),
	       link->device_port, link->frame_size,
	       link->mtu ? text(" and MTU %u", link->mtu) : "");
	printf("%s from 0 B to %s go one at a time, then random ones for %s.\n",
	       count_text(check_sweep_length(), "size"),
	       bytes_text(RDG_MAX_DATAGRAM), duration_text(options->time_ms));
	if (outcome->may_reset == CHECK_RESETS_ALLOWED)
		puts("Meanwhile every link to that peer will be reset, again and again.");
	fflush(stdout);
}

static void print_way(const struct check_outcome *outcome, enum check_way way)
{
	const struct check_tally *tally = &outcome->tallies[way];

	printf("%s the server: ", way == CHECK_TO_SERVER ? "To" : "From");
	if (!way_is_known(outcome, way)) {
		printf("%s sent; what arrived is not known\n",
		       count_text(outcome->sent[way], "datagram"));
		return;
	}
	printf("%s, %s", count_text(tally->datagrams, "datagram"),
	       bytes_text(tally->bytes));
	for (size_t i = 0; i < NR_CHECK_FAULTS; i++)
		printf("%s %llu %s", i ? "," : ";", tally->faults[i], fault_names[i]);
	putchar('\n');
	if (!check_tally_is_clean(tally))
		printf("  first: datagram %llu of %s was due; %s came, wrong from offset %llu\n",
		       tally->first_number, count_text(tally->first_size, "byte"),
		       count_text(tally->first_length, "byte"), tally->first_offset);
}

static void print_links(const struct check_outcome *outcome)
{
	if (outcome->may_reset == CHECK_RESETS_ALLOWED)
		printf("Link resets: %llu, with %s sent again from here\n",
		       outcome->resets, count_text(outcome->retransmits, "datagram"));
	else
		printf("Link resets: left out, %s\n", left_out[outcome->may_reset].words);
	if (outcome->other_drops)
		printf("Warning: %s dropped that this check did not reset; see \"rdg why\"\n",
		       count_text(outcome->other_drops, "link"));
}

static void print_outcome(const struct check_outcome *outcome)
{
	putchar('\n');
	print_way(outcome, CHECK_TO_SERVER);
	print_way(outcome, CHECK_TO_CLIENT);
	print_links(outcome);

	if (passed(outcome))
		puts("\nPASSED: every datagram arrived once, whole and in order.");
	else
		printf("\nFAILED: %s.\n", outcome->stopped ?:
		       "not every datagram arrived once, whole and in order");
	puts("\nTo report this, attach the text above and, from both hosts, the output of:\n"
	     "  rdg snapshot    (before the module is reloaded)\n"
	     "  rdma dev        (for the adapter's firmware version)\n"
	     "  dmesg");
}

static json_object *encode_first(const struct check_tally *tally)
{
	json_object *object = new_object();

	put(object, "number", new_number(tally->first_number));
	put(object, "size", new_number(tally->first_size));
	put(object, "received_size", new_number(tally->first_length));
	put(object, "offset", new_number(tally->first_offset));
	return object;
}

static json_object *encode_way(const struct check_outcome *outcome,
			       enum check_way way)
{
	const struct check_tally *tally = &outcome->tallies[way];
	json_object *object;

	if (!way_is_known(outcome, way))
		return NULL;
	object = new_object();
	put(object, "datagrams", new_number(tally->datagrams));
	put(object, "bytes", new_number(tally->bytes));
	for (size_t i = 0; i < NR_CHECK_FAULTS; i++)
		put(object, fault_names[i], new_number(tally->faults[i]));
	put(object, "first_fault",
	    check_tally_is_clean(tally) ? NULL : encode_first(tally));
	return object;
}

static void print_outcome_json(const struct check_outcome *outcome)
{
	const char *reason = left_out[outcome->may_reset].id;
	json_object *root = new_object();

	put(root, "passed", must(json_object_new_boolean(passed(outcome))));
	put(root, "stopped", outcome->stopped ? new_string(outcome->stopped) : NULL);
	put(root, "device", new_string(outcome->link.device));
	put(root, "frame_size", new_number(outcome->link.frame_size));
	put(root, "mtu", new_number(outcome->link.mtu));
	put(root, "to_server", encode_way(outcome, CHECK_TO_SERVER));
	put(root, "from_server", encode_way(outcome, CHECK_TO_CLIENT));
	put(root, "resets", new_number(outcome->resets));
	put(root, "resets_left_out", reason ? new_string(reason) : NULL);
	put(root, "other_drops", new_number(outcome->other_drops));
	put(root, "retransmits", new_number(outcome->retransmits));
	print_json(root, false);
}

/* Returns whether the check passed. */
bool check_report(const struct perf_options *options,
		  const struct check_outcome *outcome)
{
	if (options->json)
		print_outcome_json(outcome);
	else
		print_outcome(outcome);
	return passed(outcome);
}
