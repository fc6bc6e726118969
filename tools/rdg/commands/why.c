// SPDX-License-Identifier: GPL-2.0
/* rdg why: from snapshots to causes. */
#include <string.h>
#include <unistd.h>

#include "commands/commands.h"
#include "util/socket.h"
#include "why/finding.h"

static int compare_strings(const void *left, const void *right)
{
	return strcmp(*(const char **)left, *(const char **)right);
}

static void list_missing(struct diagnosis *diagnosis)
{
	DECLARE_VECTOR(addresses, const char *) = {};

	for_each(pair, &diagnosis->scene.pairs)
		for_both(end, pair->ends)
			if (!end->machine)
				*append(&addresses) = ip_text(end->ip);
	sort(&addresses, compare_strings);
	for_each(address, &addresses)
		if (address == addresses.at || strcmp(address[-1], *address))
			*append(&diagnosis->missing) = *address;
	free(addresses.at);
}

/* Whether the paths that lost packets are those of @suspect, and several. */
static bool is_common_end(const struct scene *scene, const struct end *suspect)
{
	bool several = false;

	for_each(pair, &scene->pairs) {
		bool lost = pair->causes & CAUSE_BIT(CAUSE_LOST_PACKETS);
		const struct end *own = NULL;

		for_both(end, pair->ends)
			if (ip_equal(end->ip, suspect->ip))
				own = end;
		if (!pair->local && pair->lane == suspect->pair->lane &&
		    lost != !!own)
			return false;
		several |= lost && own &&
			   !ip_equal(own->other->ip, suspect->other->ip);
	}
	return several;
}

static void note_common_end(struct diagnosis *diagnosis)
{
	for_each(pair, &diagnosis->scene.pairs) {
		if (!(pair->causes & CAUSE_BIT(CAUSE_LOST_PACKETS)))
			continue;
		for_both(end, pair->ends)
			if (is_common_end(&diagnosis->scene, end))
				note(diagnosis,
				     "Every path of %s lost packets, and no other did: start with that host, its cable and its switch port.",
				     end_text(end));
		return;
	}
}

static void diagnose(struct diagnosis *diagnosis)
{
	scene_arrange(&diagnosis->scene);
	for_each(machine, &diagnosis->scene.machines) {
		if (!machine->latest->snapshot.loaded)
			note(diagnosis, "rdg is not loaded on %s.", machine->name);
		find_full_sockets(diagnosis, machine);
	}
	for_each(pair, &diagnosis->scene.pairs) {
		find_restarts(diagnosis, pair);
		find_starvation(diagnosis, pair);
		find_drops(diagnosis, pair);
		find_failed_attempts(diagnosis, pair);
		find_unbound_ports(diagnosis, pair);
		find_stalls(diagnosis, pair);
		find_path_faults(diagnosis, pair);
	}
	note_common_end(diagnosis);
	list_missing(diagnosis);
}

/* What still goes on comes first, and old news last. */
static int compare_urgency(const void *left, const void *right)
{
	const struct finding *a = *(struct finding **)left;
	const struct finding *b = *(struct finding **)right;

	return b->ongoing - a->ongoing ?: finding_is_old(a) - finding_is_old(b) ?:
	       compare_numbers(a->cause, b->cause) ?:
	       strcmp(a->subject, b->subject);
}

static void select_findings(struct diagnosis *diagnosis, __u64 max_age_ms)
{
	size_t kept = 0;

	for_each(finding, &diagnosis->findings)
		if ((*finding)->age_ms <= max_age_ms)
			diagnosis->findings.at[kept++] = *finding;
	if (kept < diagnosis->findings.count)
		note(diagnosis, "--since leaves out %s.",
		     count_text(diagnosis->findings.count - kept, "older finding"));
	diagnosis->findings.count = kept;
	sort(&diagnosis->findings, compare_urgency);
}

static int why_run(int argc, char **argv)
{
	static struct diagnosis diagnosis;
	struct scene *scene = &diagnosis.scene;
	__u64 max_age_ms = RDG_NEVER;
	bool json = false;
	int option;

	while ((option = next_option(argc, argv))) {
		if (option == 'j')
			json = true;
		else if (option == 's')
			max_age_ms = parse_seconds(optarg, "--since");
	}
	for (int i = optind; i < argc; i++)
		snapshot_read(&append(&scene->moments)->snapshot, argv[i]);
	if (optind == argc) {
		/* Without the module, this exits with advice. */
		close(socket_open());
		snapshot_take(&append(&scene->moments)->snapshot);
	}

	diagnose(&diagnosis);
	select_findings(&diagnosis, max_age_ms);
	if (json)
		print_diagnosis_json(&diagnosis);
	else
		print_diagnosis(&diagnosis);
	return diagnosis.findings.count ? EXIT_FAULT : EXIT_OK;
}

const struct command why_command = {
	.name = "why",
	.operands = "[FILE...]",
	.summary = "explain what went wrong, from this host or from snapshots",
	.description =
		"Say what happened, what shows it, whether the receiver had buffers posted, and\n"
		"what to check next. Each FILE is from \"rdg snapshot\", of any host, at any time\n"
		"and in any order; without one, look at this host. Exits with 1 if there is a\n"
		"finding. Times count back from each host's own latest snapshot.",
	.options = {
		{ 's', "since", "SECONDS", "leave out what ended longer ago than this" },
		{ 'j', "json", NULL, "print JSON, with a stable id for each finding" },
	},
	.run = why_run,
};
