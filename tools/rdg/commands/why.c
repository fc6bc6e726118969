// SPDX-License-Identifier: GPL-2.0
/* rdg why: from snapshots to causes. */
#include <string.h>
#include <unistd.h>

#include "commands/commands.h"
#include "util/socket.h"
#include "why/finding.h"

static bool is_current(const struct finding *finding)
{
	return finding->ongoing || finding->lingers;
}

/* What still goes on comes first, and old news last. Within those, causes precede effects. */
static int compare_urgency(const void *left, const void *right)
{
	const struct finding *a = *(struct finding **)left;
	const struct finding *b = *(struct finding **)right;

	return is_current(b) - is_current(a) ?:
	       (is_current(a) ? 0 : finding_is_old(a) - finding_is_old(b)) ?:
	       compare_numbers(a->cause, b->cause) ?:
	       strcmp(a->subject, b->subject);
}

static void select_findings(struct diagnosis *diagnosis, __u64 max_age_ms)
{
	size_t kept = 0, older = 0;

	for_each(each, &diagnosis->findings) {
		struct finding *finding = *each;

		if (finding->merged)
			continue;
		if (finding->age_ms <= max_age_ms)
			diagnosis->findings.at[kept++] = finding;
		else
			older++;
	}
	if (older)
		note(diagnosis, "--since leaves out %s.", count_text(older, "older finding"));
	diagnosis->findings.count = kept;
	sort(&diagnosis->findings, compare_urgency);
}

static int why_run(int argc, char **argv)
{
	static struct diagnosis diagnosis;
	struct scene *scene = &diagnosis.scene;
	__u64 max_age_ms = RDG_NEVER;
	bool json = false, only_current = false;
	int option;

	while ((option = next_option(argc, argv))) {
		if (option == 'j')
			json = true;
		else if (option == 'c')
			only_current = true;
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
	for_each(finding, &diagnosis.findings)
		if (!only_current || (*finding)->ongoing)
			return EXIT_FAULT;
	return EXIT_OK;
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
		{ 'c', "current", NULL, "exit with 0 if every finding is over" },
		{ 'j', "json", NULL, "print JSON, with a stable id for each finding" },
	},
	.run = why_run,
};
