// SPDX-License-Identifier: GPL-2.0
/* A diagnosis in words, or in JSON. */
#include <stdio.h>
#include <string.h>

#include "snapshot/encode.h"
#include "why/finding.h"

#define WIDTH		78
/* Longer lists are cut short in words, but not in JSON. */
#define MAX_LISTED	12

static const char *const posted_names[] = {
	[POSTED_UNKNOWN]	= "unknown",
	[POSTED_YES]		= "yes",
	[POSTED_NO]		= "no",
};

/* Wrapped, with the later lines indented by @indent. */
static void paragraph(const char *lead, int indent, const char *words)
{
	int column = printf("%s", lead);
	bool fresh = true;

	while (*words) {
		int length = strcspn(words, " ");

		if (!fresh && column + 1 + length > WIDTH) {
			column = printf("\n%*s", indent, "") - 1;
			fresh = true;
		}
		column += printf("%s%.*s", fresh ? "" : " ", length, words);
		fresh = false;
		words += length + strspn(words + length, " ");
	}
	putchar('\n');
}

static void print_list(const char *lead, const char **items, size_t count)
{
	for (size_t i = 0; i < count && i < MAX_LISTED; i++)
		paragraph(lead, strlen(lead), items[i]);
	if (count > MAX_LISTED)
		printf("%sand %zu more; see --json.\n", lead, count - MAX_LISTED);
}

static const char *title_of(const struct finding *finding)
{
	return finding->title ?: text("%s %s", cause_words[finding->cause].title, finding->subject);
}

static const char *time_of(const struct finding *finding)
{
	if (finding->ongoing)
		return "It is still going on.";
	return text("It was last seen %s%s.", ago_text(finding->age_ms),
		    finding_is_old(finding) ?
		    ", and not since the earliest snapshot" : "");
}

static void print_finding(size_t number, const struct finding *finding)
{
	const struct cause_words *words = &cause_words[finding->cause];

	putchar('\n');
	paragraph(text("%zu. ", number), 3, title_of(finding));
	paragraph("   ", 3, text("%s %s", words->meaning, time_of(finding)));
	puts("\n   Evidence:");
	print_list("   - ", finding->evidence.at, finding->evidence.count);
	putchar('\n');
	if (finding->posted_words)
		paragraph("   Buffers posted: ", 3,
			  text("%s. %s", posted_names[finding->posted],
			       finding->posted_words));
	paragraph("   Check next: ", 3, finding_advice(finding));
}

/* These are not wrapped, so that each finding is one line. */
static void print_summary(const struct diagnosis *diagnosis)
{
	size_t number = 0;

	putchar('\n');
	for_each(finding, &diagnosis->findings)
		printf("%zu. [%s] %s\n", ++number, (*finding)->ongoing ? "now" :
		       (*finding)->age_ms == RDG_NEVER ? "over" : ago_text((*finding)->age_ms),
		       title_of(*finding));
	puts("\nIn detail:");
}

static const char *machine_text(const struct machine *machine)
{
	const char *files = moment_text(machine->latest);

	for (const struct moment *at = machine->latest->earlier; at; at = at->earlier)
		files = text("%s, then %s", moment_text(at), files);
	return text("%s (%s)", machine->name, files);
}

static void print_missing(const struct diagnosis *diagnosis)
{
	size_t count = diagnosis->missing.count;
	const char *list = *diagnosis->missing.at;

	for (size_t i = 1; i < count && i < MAX_LISTED; i++)
		list = text("%s, %s", list, diagnosis->missing.at[i]);
	if (count > MAX_LISTED)
		list = text("%s and %zu more", list, count - MAX_LISTED);
	putchar('\n');
	paragraph("", 0, text("There is no snapshot of %s.", list));
	puts("Run \"rdg snapshot >FILE\" on each host, and give all the files to \"rdg why\".");
}

void print_diagnosis(const struct diagnosis *diagnosis)
{
	const struct scene *scene = &diagnosis->scene;
	const char *machines = NULL;
	size_t number = 0;

	for_each(machine, &scene->machines)
		machines = machines ? text("%s, %s", machines, machine_text(machine))
				    : machine_text(machine);
	paragraph("", 0, text("Looked at %s of %s.",
			      count_text(scene->pairs.count, "connection"),
			      machines));
	if (!diagnosis->findings.count)
		puts("\nAll is well: no sign of a fault.");
	else
		print_summary(diagnosis);
	for_each(finding, &diagnosis->findings)
		print_finding(++number, *finding);

	if (diagnosis->notes.count) {
		puts("\nNotes:");
		print_list("- ", diagnosis->notes.at, diagnosis->notes.count);
	}
	if (diagnosis->missing.count)
		print_missing(diagnosis);
}

static void put_strings(json_object *object, const char *key,
			const char **strings, size_t count)
{
	json_object *array = put_array(object, key);

	for (size_t i = 0; i < count; i++)
		push(array, new_string(strings[i]));
}

static void put_set(json_object *object, const char *key, struct sentences *names)
{
	sort_unique(names);
	put_strings(object, key, names->at, names->count);
}

static int compare_ports(const void *left, const void *right)
{
	return *(const __u16 *)left - *(const __u16 *)right;
}

static void put_ports(json_object *object, struct finding *finding)
{
	json_object *array = put_array(object, "ports");

	sort(&finding->ports, compare_ports);
	for_each(port, &finding->ports)
		if (port == finding->ports.at || port[-1] != *port)
			push(array, new_number(*port));
}

static json_object *encode_finding(struct finding *finding)
{
	const struct cause_words *words = &cause_words[finding->cause];
	json_object *object = new_object();

	put(object, "id", new_string(words->id));
	put(object, "title", new_string(title_of(finding)));
	put(object, "meaning", new_string(words->meaning));
	put_set(object, "hosts", &finding->hosts);
	put_set(object, "addresses", &finding->addresses);
	put_ports(object, finding);
	put_set(object, "devices", &finding->devices);
	put_set(object, "interfaces", &finding->interfaces);
	put(object, "age_ms", finding->age_ms == RDG_NEVER ? NULL :
	    new_number(finding->age_ms));
	put(object, "ongoing", must(json_object_new_boolean(finding->ongoing)));
	put(object, "old", must(json_object_new_boolean(finding_is_old(finding))));
	put_strings(object, "evidence", finding->evidence.at,
		    finding->evidence.count);
	put(object, "buffers_posted", new_string(posted_names[finding->posted]));
	put(object, "buffers", finding->posted_words ?
	    new_string(finding->posted_words) : NULL);
	put(object, "next", new_string(finding_advice(finding)));
	return object;
}

void print_diagnosis_json(const struct diagnosis *diagnosis)
{
	json_object *root = new_object();
	json_object *hosts = put_array(root, "hosts");
	json_object *findings = put_array(root, "findings");

	for_each(machine, &diagnosis->scene.machines)
		push(hosts, new_string(machine->name));
	for_each(finding, &diagnosis->findings)
		push(findings, encode_finding(*finding));
	put_strings(root, "notes", diagnosis->notes.at, diagnosis->notes.count);
	put_strings(root, "missing", diagnosis->missing.at,
		    diagnosis->missing.count);
	print_json(root, false);
}
