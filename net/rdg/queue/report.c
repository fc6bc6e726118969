// SPDX-License-Identifier: GPL-2.0
/*
 * The error queue. It holds notices rather than skbs because an outcome merges
 * into the latest notice for its destination, wherever in the queue that is.
 */
#include <net/sock.h>

#include "compat.h"
#include "outbox.h"
#include "sysctl.h"

static u32 rdg_notice_charge(void)
{
	return kmalloc_size_roundup(sizeof(struct rdg_notice));
}

static void rdg_report_queue(struct rdg_outbox *box, struct rdg_notice *notice)
{
	list_add_tail(&notice->node, &box->reports.queue);
	WRITE_ONCE(box->reports.count, box->reports.count + 1);
}

static void rdg_report_lose(struct rdg_outbox *box, const struct rdg_report *lost)
{
	struct rdg_report *report = &box->reports.overflow.report;

	if (list_empty(&box->reports.overflow.node)) {
		*report = (struct rdg_report){ .kind = RDG_REPORT_OVERFLOW, .first = U64_MAX };
		rdg_report_queue(box, &box->reports.overflow);
	}
	if (lost->count) {
		report->first = min(report->first, lost->first);
		report->last = max(report->last, lost->last);
	}
	report->count++;
	rdg_count(box->rn, reports_lost);
}

static struct rdg_notice *rdg_report_add(struct rdg_outbox *box, const struct rdg_endpoint *about,
					 const struct rdg_report *report)
{
	struct rdg_notice *notice = NULL;

	if (box->reports.count < rdg_sysctl(max_reports) &&
	    !rdg_account_charge(&box->account, rdg_notice_charge())) {
		notice = kzalloc(sizeof(*notice), GFP_ATOMIC | __GFP_NOWARN);
		if (!notice)
			rdg_account_uncharge(&box->account, rdg_notice_charge());
	}
	if (notice) {
		notice->about = *about;
		notice->report = *report;
		rdg_report_queue(box, notice);
	} else {
		rdg_report_lose(box, report);
	}
	return notice;
}

static bool rdg_report_merge(struct rdg_notice *notice, const struct rdg_report *report, u32 index)
{
	if (!notice || notice->next_index != index || notice->report.error != report->error ||
	    notice->report.flags != report->flags)
		return false;
	notice->report.last = report->last;
	notice->report.count++;
	notice->next_index++;
	return true;
}

static void rdg_report_datagram(struct rdg_tx_dgram *dgram, int error)
{
	struct rdg_dest *dest = dgram->dest;
	struct rdg_outbox *box = dest->box;
	struct rdg_notice *notice;
	struct rdg_report report = {
		.kind = error ? RDG_REPORT_FAILED : RDG_REPORT_DELIVERED,
		.flags = error && dgram->entry.exposed ? RDG_REPORT_MAY_HAVE_ARRIVED : 0,
		.error = error,
		.first = dgram->number,
		.last = dgram->number,
		.count = 1,
	};

	if (!rdg_report_merge(dest->notice, &report, dgram->index)) {
		notice = rdg_report_add(box, &dest->to, &report);
		if (notice) {
			if (dest->notice)
				dest->notice->dest = NULL;
			dest->notice = notice;
			notice->dest = dest;
			notice->next_index = dgram->index + 1;
		}
	}
	if (error && box->connected && !rdg_endpoint_cmp(&dest->to, &box->peer))
		WRITE_ONCE(box->sk->sk_err, error);
	sk_error_report(box->sk);
}

int rdg_verdict_errno(enum rdg_verdict verdict)
{
	static const u16 errors[] = {
		[RDG_VERDICT_REFUSED] = ECONNREFUSED,
		[RDG_VERDICT_RESET] = ECONNRESET,
		[RDG_VERDICT_EXPIRED] = ETIMEDOUT,
		[RDG_VERDICT_CANCELLED] = ECANCELED,
		[RDG_VERDICT_NO_REGION] = ENOENT,
		[RDG_VERDICT_RANGE] = ERANGE,
		[RDG_VERDICT_RIGHTS] = EACCES,
		[RDG_VERDICT_CONTENDED] = EBUSY,
		[RDG_VERDICT_UNSUPPORTED] = EOPNOTSUPP,
	};

	return errors[verdict];
}

/* Counts a datagram's verdict, and reports it if the socket wants to know. */
void rdg_report_outcome(struct rdg_tx_dgram *dgram, enum rdg_verdict verdict)
{
	struct rdg_outbox *box = dgram->dest->box;

	lockdep_assert_held(&box->lock);
	switch (verdict) {
	case RDG_VERDICT_DELIVERED:
		rdg_count(box->rn, tx_delivered);
		if (dgram->confirm && !box->reports.closed)
			rdg_report_datagram(dgram, 0);
		return;
	case RDG_VERDICT_CANCELLED:
		rdg_count(box->rn, tx_cancelled);
		return;
	case RDG_VERDICT_REFUSED:
		rdg_count(box->rn, tx_failed_refused);
		break;
	case RDG_VERDICT_RESET:
		rdg_count(box->rn, tx_failed_reset);
		break;
	case RDG_VERDICT_EXPIRED:
		if (!dgram->orphan)
			rdg_count(box->rn, tx_failed_deadline);
		else
			rdg_count(box->rn, tx_failed_orphaned);
		break;
	case RDG_VERDICT_NO_REGION ... RDG_VERDICT_UNSUPPORTED:
		rdg_count(box->rn, tx_failed_transfer);
		break;
	}
	box->reports.failures++;
	if (box->reports.errors && !box->reports.closed)
		rdg_report_datagram(dgram, rdg_verdict_errno(verdict));
}

/**
 * rdg_report_peer() - queue an event about a peer on a socket's error queue
 * @box: the outbox
 * @peer: the peer's address
 * @kind: the event
 *
 * If the queue is full, the event is counted in its overflow report.
 *
 * Context: The caller holds the lock of a connection that the socket watches, which
 * keeps the socket open. Takes the outbox's lock.
 */
void rdg_report_peer(struct rdg_outbox *box, const struct in6_addr *peer, enum rdg_report_kind kind)
{
	struct rdg_endpoint about = { .addr = *peer };
	struct rdg_report report = { .kind = kind };

	spin_lock_bh(&box->lock);
	rdg_report_add(box, &about, &report);
	sk_error_report(box->sk);
	spin_unlock_bh(&box->lock);
}

/**
 * rdg_report_take() - remove the oldest report from the error queue
 * @box: the outbox of an open socket
 * @about: gets the destination or peer that the report is about
 * @report: gets the report
 *
 * Taking the last report also clears the socket's pending error.
 *
 * Context: Process context. Takes the outbox's lock.
 * Return: false if the queue is empty.
 */
bool rdg_report_take(struct rdg_outbox *box, struct rdg_endpoint *about, struct rdg_report *report)
{
	struct rdg_notice *notice;

	spin_lock_bh(&box->lock);
	notice = list_first_entry_or_null(&box->reports.queue, struct rdg_notice, node);
	if (!notice) {
		spin_unlock_bh(&box->lock);
		return false;
	}
	*about = notice->about;
	*report = notice->report;
	report->first = min(report->first, report->last);

	list_del_init(&notice->node);
	WRITE_ONCE(box->reports.count, box->reports.count - 1);
	if (!box->reports.count)
		WRITE_ONCE(box->sk->sk_err, 0);
	if (notice->dest) {
		notice->dest->notice = NULL;
		rdg_dest_tidy(notice->dest);
	}
	if (notice != &box->reports.overflow) {
		rdg_account_uncharge(&box->account, rdg_notice_charge());
		kfree(notice);
	}
	spin_unlock_bh(&box->lock);
	return true;
}
