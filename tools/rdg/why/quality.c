// SPDX-License-Identifier: GPL-2.0
/* A path that keeps its link, but is slow or loses packets. */
#include "why/finding.h"

/* No cluster's network takes this long by itself. Behind a queue, more is normal. */
#define SLOW_US		50000
#define SLOW_BUSY_US	200000
#define BUSY_BYTES	65536

/* This many waits in a spell are no accident. */
#define MANY_WAITS	3
/* What was measured longer ago than this may have ended. */
#define RECENT_MS	10000

static bool has_load(const struct rdg_info_connection *info)
{
	return info->round_trip_recent_load >= BUSY_BYTES || info->unacked_bytes >= BUSY_BYTES;
}

/* Answers share their queue with the data that flows the other way, and with other lanes. */
static bool is_busy(const struct pair *pair, bool on_any_lane)
{
	for_both(end, pair->ends)
		if (end_view(end))
			for_each(connection, &end_view(end)->moment->snapshot.connections)
				if (has_load(&connection->info) &&
				    ip_equal(connection->info.peer, end->other->ip) &&
				    (on_any_lane || connection->info.lane == pair->lane))
					return true;
	return false;
}

static void examine_delay(struct diagnosis *diagnosis, const struct end *end)
{
	for_each(view, &end->views) {
		const struct rdg_info_connection *info = view->info;
		struct finding *finding;

		if (info->round_trip_recent_us < SLOW_US ||
		    (info->round_trip_recent_us < SLOW_BUSY_US && is_busy(end->pair, true)))
			continue;
		finding = blame(diagnosis, CAUSE_DEGRADED_PATH, end);
		finding_date(finding, view->moment, info->round_trip_age_ms,
			     info->state == RDG_STATE_UP && info->round_trip_age_ms < RECENT_MS);
		finding_over(finding, info->flags & RDG_CONN_TCP);
		retitle(finding, "%s %s: round trips take %s", cause_words[finding->cause].title,
			finding->subject, microseconds_text(info->round_trip_recent_us));
		evidence(finding,
			 "None of %s's last three round trips to %s took less than %s%s. The average is %s, and the worst was %s.",
			 end->name, end->other->name, microseconds_text(info->round_trip_recent_us),
			 where(view->moment), microseconds_text(info->round_trip_us),
			 microseconds_text(info->round_trip_worst_us));
		return;
	}
}

static enum count pair_counted(const struct pair *pair, enum sign sign)
{
	enum count most = COUNT_UNKNOWN;

	for_both(end, pair->ends) {
		const struct view *view = end_view(end);
		enum count count = view ? port_counted(view, sign) : COUNT_UNKNOWN;

		if (count > most)
			most = count;
	}
	return most;
}

/* A paused host makes its peers wait too, but only loss puts packets out of sequence. */
static bool shows_loss(const struct pair *pair, const struct rdg_info_connection *info)
{
	enum count disorder = pair_counted(pair, SIGN_OUT_OF_SEQUENCE);

	/* Only a packet that has others behind it can be missed in that way. */
	if (disorder == COUNT_NONE && is_busy(pair, false))
		return false;
	/* The ports count for all of their users, so they can only second a suspicion. */
	if (disorder == COUNT_SOME || pair_counted(pair, SIGN_RESENT) == COUNT_SOME)
		return info->spell_waits >= MANY_WAITS - 1;
	return info->spell_waits >= MANY_WAITS;
}

static const char *spell_text(const struct rdg_info_connection *info)
{
	return text("%s, for %s of %s", count_text(info->spell_waits, "time"),
		    duration_text(info->spell_wait_ms),
		    duration_text(info->spell_age_ms - info->resend_wait_age_ms));
}

/* The finding that the waits in @view are one more symptom of, or NULL. */
static struct finding *explanation(const struct pair *pair, const struct view *view)
{
	__u64 age_ms = moment_age(view->moment, view->info->resend_wait_age_ms);
	struct finding *drop = pair->last_drop;

	if (finding_covers(drop, age_ms) && age_ms <= drop->age_ms + NEAR_MS &&
	    (drop->cause == CAUSE_LOST_PACKETS || drop->cause == CAUSE_BLACK_HOLE ||
	     view->info->spell_waits < MANY_WAITS))
		return drop;
	return finding_covers(pair->owners, age_ms) ? pair->owners : NULL;
}

static void examine_waits(struct diagnosis *diagnosis, const struct end *end)
{
	const struct view *view = end_view(end);
	const struct rdg_info_connection *info = view->info;
	struct finding *finding = explanation(end->pair, view);
	const char *words;

	/* A host that is short of memory is slow to answer. */
	if (!info->spell_waits || end->pair->causes & CAUSE_BIT(CAUSE_STARVED_RING))
		return;
	words = text("%s's sends to %s waited long enough for a resend %s; the last was %s",
		     end->name, end->other->name, spell_text(info),
		     when(view->moment, info->resend_wait_age_ms));
	if (finding) {
		/* The loss that ended one link has gone on under the next. */
		if (finding->cause == CAUSE_LOST_PACKETS && info->state == RDG_STATE_UP &&
		    info->resend_wait_age_ms < info->state_ms && shows_loss(end->pair, info))
			finding_date(finding, view->moment, info->resend_wait_age_ms,
				     info->resend_wait_age_ms < RECENT_MS);
		evidence(finding, "%s.", words);
		return;
	}
	if (!shows_loss(end->pair, info)) {
		note(diagnosis, "%s. A host that was paused or overloaded would explain that.",
		     words);
		return;
	}

	finding = blame(diagnosis, CAUSE_DEGRADED_PATH, end);
	finding_date(finding, view->moment, info->resend_wait_age_ms,
		     info->state == RDG_STATE_UP && info->resend_wait_age_ms < RECENT_MS);
	finding_over(finding, info->flags & RDG_CONN_TCP);
	retitle(finding, "%s %s: sends waited %s", cause_words[finding->cause].title,
		finding->subject, spell_text(info));
	evidence(finding, "%s.", words);
	for_both(each, end->pair->ends)
		if (end_view(each))
			port_evidence(finding, each, end_view(each));
}

void find_degradation(struct diagnosis *diagnosis, struct pair *pair)
{
	for_both(end, pair->ends)
		examine_delay(diagnosis, end);
	for_both(end, pair->ends)
		if (end_view(end))
			examine_waits(diagnosis, end);
}
