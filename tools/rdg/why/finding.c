// SPDX-License-Identifier: GPL-2.0
/* Collecting findings. */
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "why/finding.h"

/* How far back to look for a sentence that has been said already. */
#define RECENT 16

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare_numbers(a->cause, b->cause) ?:
	       strcmp(a->subject, b->subject);
}

struct finding *finding_get(struct diagnosis *diagnosis, enum cause cause,
			    const char *subject)
{
	struct finding *new = must(calloc(1, sizeof(*new)));
	struct finding **found;

	new->cause = cause;
	new->subject = subject;
	new->age_ms = RDG_NEVER;
	found = must(tsearch(new, &diagnosis->index, compare_findings));
	if (*found == new)
		*append(&diagnosis->findings) = new;
	else
		free(new);
	return *found;
}

struct finding *blame(struct diagnosis *diagnosis, enum cause cause,
		      const struct end *end)
{
	end->pair->causes |= CAUSE_BIT(cause);
	switch (cause) {
	case CAUSE_LOST_PACKETS:
	case CAUSE_BLACK_HOLE:
	case CAUSE_VERSION_MISMATCH:
	case CAUSE_LINK_ERROR:
	case CAUSE_UNEXPLAINED_DROP:
	case CAUSE_TCP_ERROR:
	case CAUSE_FALLBACK:
	case CAUSE_FLAPPING_PATH:
	case CAUSE_STANDBY_DOWN:
		return finding_get(diagnosis, cause, pair_text(end->pair));
	default:
		return finding_get(diagnosis, cause, end_text(end));
	}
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

	if (!finding->over_tcp || !words->next_for_tcp)
		return words->next;
	if (!finding->over_rdma)
		return words->next_for_tcp;
	return text("%s For TCP, %s", words->next, words->next_for_tcp);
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
