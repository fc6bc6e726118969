// SPDX-License-Identifier: GPL-2.0
/* Collecting findings. */
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "why/finding.h"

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

void evidence(struct finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*append(&finding->evidence) = vtext(format, args);
	va_end(args);
}

void note(struct diagnosis *diagnosis, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*append(&diagnosis->notes) = vtext(format, args);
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

	if (receiver->pair->local)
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

/* What rxe, mlx5, bnxt_re and InfiniBand ports call loss and missing buffers. */
static const char *const telling_counters[] = {
	"retry_exceeded_err", "local_ack_timeout_err", "max_retry_exceeded",
	"packet_seq_err", "port_rcv_errors", "port_xmit_discards", "link_downed",
	"rcvd_rnr_err", "send_rnr_err", "rnr_nak_retry_err", "rnr_naks_rcvd",
	"out_of_buffer",
};

static const char *counter_text(const struct value *counter,
				const struct port *baseline)
{
	const struct value *old = NULL;

	if (baseline)
		old = values_find(&baseline->counters, counter->name);
	if (!old || old->value > counter->value || !counter->value)
		return text("%s %llu", counter->name, counter->value);
	return text("%s %llu (+%llu)", counter->name, counter->value,
		    counter->value - old->value);
}

void port_evidence(struct finding *finding, const struct end *end,
		   const struct view *view)
{
	const struct moment *earliest = view->moment->machine->earliest;
	const struct rdg_info_connection *info = view->info;
	const struct port *port, *baseline = NULL;
	const char *counters = "";

	port = snapshot_port(&view->moment->snapshot, info->device,
			     info->device_port);
	if (!port)
		return;
	if (earliest != view->moment)
		baseline = snapshot_port(&earliest->snapshot, port->device,
					 port->port);
	for (size_t i = 0; i < ARRAY_SIZE(telling_counters); i++) {
		const struct value *counter = values_find(&port->counters,
							  telling_counters[i]);

		if (counter)
			counters = text("%s%s%s", counters, *counters ? ", " : ": ",
					counter_text(counter, baseline));
	}
	evidence(finding, "%s's port %s/%u is %s%s%s.", end->name,
		 escaped(port->device), port->port, escaped(port->state),
		 port->mtu ? text(", on %s with MTU %u",
				  escaped(port->interface), port->mtu) : "",
		 counters);
}
