// SPDX-License-Identifier: GPL-2.0
/* Collecting findings. */
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "snapshot/network.h"
#include "why/finding.h"

/* How far back to look for a sentence that has been said already. */
#define RECENT 16

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare_numbers(a->cause, b->cause) ?: strcmp(a->key, b->key);
}

struct finding *finding_of(struct diagnosis *diagnosis, enum cause cause, const char *key)
{
	struct finding **found = tfind(&(struct finding){ .cause = cause, .key = key },
				       &diagnosis->index, compare_findings);

	return found ? *found : NULL;
}

struct finding *finding_get(struct diagnosis *diagnosis, enum cause cause, const char *key,
			    const char *subject)
{
	struct finding *finding = finding_of(diagnosis, cause, key);

	if (finding)
		return finding;
	finding = must(calloc(1, sizeof(*finding)));
	finding->cause = cause;
	finding->key = key;
	finding->subject = subject;
	finding->age_ms = RDG_NEVER;
	must(tsearch(finding, &diagnosis->index, compare_findings));
	*append(&diagnosis->findings) = finding;
	return finding;
}

void finding_involve(struct finding *finding, const struct end *end)
{
	const struct snapshot *snapshot = end_snapshot(end);
	const struct interface *interface = snapshot ? interface_with(snapshot, end->ip) : NULL;
	const struct port *port = interface ? port_under(snapshot, interface) : NULL;
	const struct view *view = end_view(end);

	*append(&finding->addresses) = ip_text(end->ip);
	if (end->machine)
		*append(&finding->hosts) = end->machine->name;
	if (interface)
		*append(&finding->interfaces) = escaped(interface->name);
	if (port)
		*append(&finding->devices) = escaped(port->device);
	else if (view && *view->info->device &&
		 !(view->info->flags & (RDG_CONN_LOCAL | RDG_CONN_TCP)))
		*append(&finding->devices) = escaped(view->info->device);
}

/* Its lanes and addresses fail together, so two hosts get one finding for all of them. */
static struct finding *blame_pair(struct diagnosis *diagnosis, enum cause cause,
				  const struct pair *pair)
{
	const char *subject = pair_text(pair, true);
	struct finding *finding = finding_get(diagnosis, cause, pair_key(pair), subject);

	if (strcmp(finding->subject, subject) && strstr(finding->subject, " on lane "))
		finding->subject = pair_text(pair, false);
	for_both(end, pair->ends)
		finding_involve(finding, end);
	return finding;
}

struct finding *blame(struct diagnosis *diagnosis, enum cause cause,
		      const struct end *end)
{
	const char *key = end_host_key(end);
	struct finding *finding;

	end->pair->causes |= CAUSE_BIT(cause);
	switch (cause) {
	case CAUSE_LOST_PACKETS:
	case CAUSE_DEGRADED_PATH:
	case CAUSE_BLACK_HOLE:
	case CAUSE_PORT_MISMATCH:
	case CAUSE_VERSION_MISMATCH:
	case CAUSE_LINK_ERROR:
	case CAUSE_UNEXPLAINED_DROP:
	case CAUSE_TCP_ERROR:
	case CAUSE_FALLBACK:
	case CAUSE_FLAPPING_PATH:
	case CAUSE_STANDBY_DOWN:
		return blame_pair(diagnosis, cause, end->pair);
	case CAUSE_DUPLICATE_ADDRESS:
	case CAUSE_ADDRESS_MOVED:
	case CAUSE_NO_DEVICE:
		key = ip_text(end->ip);
		break;
	default:
		break;
	}
	finding = finding_get(diagnosis, cause, key, end_text(end));
	finding_involve(finding, end);
	return finding;
}

struct finding *blame_machine(struct diagnosis *diagnosis, enum cause cause,
			      const struct machine *machine)
{
	struct finding *finding;

	finding = finding_get(diagnosis, cause, machine_key(machine), machine->name);
	*append(&finding->hosts) = machine->name;
	return finding;
}

static void add_all(struct sentences *to, const struct sentences *from)
{
	for (size_t i = 0; i < from->count; i++)
		*append(to) = from->at[i];
}

void finding_merge(struct finding *into, struct finding *from)
{
	add_all(&into->hosts, &from->hosts);
	add_all(&into->addresses, &from->addresses);
	add_all(&into->devices, &from->devices);
	add_all(&into->interfaces, &from->interfaces);
	add_all(&into->evidence, &from->evidence);
	into->age_ms = MIN(into->age_ms, from->age_ms);
	into->ongoing |= from->ongoing;
	into->lingers |= from->lingers;
	into->before_baseline |= from->before_baseline;
	into->after_baseline |= from->after_baseline;
	into->over_rdma |= from->over_rdma;
	into->over_tcp |= from->over_tcp;
	from->merged = true;
}

void retitle(struct finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	finding->title = finding->title ?: vtext(format, args);
	va_end(args);
}

void finding_date(struct finding *finding, const struct moment *moment,
		  __u64 age_ms, bool present)
{
	const struct machine *machine = moment->machine;

	age_ms = moment_age(moment, present ? 0 : age_ms);
	finding->age_ms = MIN(finding->age_ms, age_ms);
	finding->ongoing |= present && moment == machine->latest;
	if (!machine->earliest->lag_ms)
		return;
	if (age_ms < machine->earliest->lag_ms)
		finding->after_baseline = true;
	else
		finding->before_baseline = true;
}

bool finding_covers(const struct finding *finding, __u64 age_ms)
{
	return finding && (finding->ongoing || age_ms >= finding->age_ms ||
			   finding->age_ms - age_ms <= NEAR_MS);
}

/*
 * Such a finding is set apart but never hidden: nothing says that the first
 * snapshot was taken before the trouble began.
 */
bool finding_is_old(const struct finding *finding)
{
	return finding->before_baseline && !finding->after_baseline &&
	       !finding->ongoing;
}

void finding_over(struct finding *finding, bool tcp)
{
	finding->over_tcp |= tcp;
	finding->over_rdma |= !tcp;
}

const char *finding_advice(const struct finding *finding)
{
	const struct cause_words *words = &cause_words[finding->cause];

	if (finding->next)
		return finding->next;
	if (!finding->over_tcp || !words->next_for_tcp)
		return words->next;
	if (!finding->over_rdma)
		return words->next_for_tcp;
	return text("%s For TCP, %s", words->next, words->next_for_tcp);
}

static int compare_strings(const void *left, const void *right)
{
	return strcmp(*(const char **)left, *(const char **)right);
}

void sort_unique(struct sentences *sentences)
{
	size_t kept = 0;

	sort(sentences, compare_strings);
	for_each(words, sentences)
		if (!kept || strcmp(sentences->at[kept - 1], *words))
			sentences->at[kept++] = *words;
	sentences->count = kept;
}

/* Several paths or lanes can give the same words. They come close together. */
static void add_once(struct sentences *sentences, const char *words)
{
	for (size_t i = sentences->count; i > 0 && sentences->count - i < RECENT; i--)
		if (!strcmp(sentences->at[i - 1], words))
			return;
	*append(sentences) = words;
}

void evidence(struct finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_once(&finding->evidence, vtext(format, args));
	va_end(args);
}

void note(struct diagnosis *diagnosis, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_once(&diagnosis->notes, vtext(format, args));
	va_end(args);
}

const char *when(const struct moment *moment, __u64 age_ms)
{
	return ago_text(moment_age(moment, age_ms));
}

const char *where(const struct moment *moment)
{
	if (moment == moment->machine->latest)
		return "";
	return text(" in %s", moment_text(moment));
}

void posted(struct finding *finding, enum posted answer, const char *format, ...)
{
	va_list args;

	if (finding->posted != POSTED_UNKNOWN)
		return;
	finding->posted = answer;
	va_start(args, format);
	finding->posted_words = vtext(format, args);
	va_end(args);
}

void posted_now(struct finding *finding, const struct end *receiver)
{
	const struct view *here = end_view(receiver);
	const struct view *there = end_view(receiver->other);

	/* Only an adapter needs buffers posted. */
	if (receiver->pair->local || (here && here->info->flags & RDG_CONN_TCP) ||
	    (there && there->info->flags & RDG_CONN_TCP))
		return;
	if (here && here->info->state == RDG_STATE_UP)
		posted(finding, here->info->recv_posted ? POSTED_YES : POSTED_NO,
		       "%s has %u of %u receives posted, and never had fewer than %u on this link.",
		       receiver->name, here->info->recv_posted,
		       here->info->ring_depth, here->info->recv_posted_min);
	else if (there && there->info->state == RDG_STATE_UP &&
		 there->info->send_credits)
		posted(finding, POSTED_YES,
		       "%s holds %s, and each stands for a receive that %s has posted.",
		       receiver->other->name,
		       count_text(there->info->send_credits, "credit"),
		       receiver->name);
}
