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

/* A datagram can join at either end, because an eviction takes the newest first. */
static bool rdg_report_merge(struct rdg_notice *notice, const struct rdg_report *report, u32 index)
{
	if (!notice || notice->report.error != report->error ||
	    notice->report.flags != report->flags)
		return false;
	if (index == notice->next_index) {
		notice->report.last = report->last;
		notice->next_index++;
	} else if (index == (u32)(notice->next_index - notice->report.count - 1)) {
		notice->report.first = report->first;
	} else {
		return false;
	}
	notice->report.count++;
	return true;
}

/* Like UDP, a connected SOCK_DGRAM socket gets errors even if it wants no reports. */
static bool rdg_error_stands_alone(const struct rdg_outbox *box)
{
	return box->sk->sk_type == SOCK_DGRAM && !box->reports.errors;
}

/* Returns whether the socket has a pending error now, and had none before. */
static bool rdg_report_set_error(const struct rdg_dest *dest, int error)
{
	struct rdg_outbox *box = dest->box;

	/* A program that evicts a peer needs no failed call to tell it so. */
	if (error == ECANCELED || !box->connected || rdg_endpoint_cmp(&dest->to, &box->peer))
		return false;
	return !xchg(&box->sk->sk_err, error);
}

/* Returns whether the queue has grown. */
static bool rdg_report_datagram(struct rdg_tx_dgram *dgram, int error)
{
	struct rdg_dest *dest = dgram->dest;
	struct rdg_outbox *box = dest->box;
	u32 before = box->reports.count;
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
	return box->reports.count != before;
}

int rdg_verdict_errno(enum rdg_verdict verdict)
{
	static const u16 errors[] = {
		[RDG_VERDICT_REFUSED] = ECONNREFUSED,
		[RDG_VERDICT_RESET] = ECONNRESET,
		[RDG_VERDICT_EXPIRED] = ETIMEDOUT,
		[RDG_VERDICT_CANCELLED] = ECANCELED,
		[RDG_VERDICT_EVICTED] = ECANCELED,
		[RDG_VERDICT_NO_REGION] = ENOENT,
		[RDG_VERDICT_RANGE] = ERANGE,
		[RDG_VERDICT_RIGHTS] = EACCES,
		[RDG_VERDICT_CONTENDED] = EBUSY,
		[RDG_VERDICT_UNSUPPORTED] = EOPNOTSUPP,
	};

	return errors[verdict];
}

/*
 * Counts a datagram's verdict, and reports it if the socket wants to know. A wake-up visits
 * every poller of the socket, so it takes a new report or a newly pending error.
 */
void rdg_report_outcome(struct rdg_tx_dgram *dgram, enum rdg_verdict verdict)
{
	struct rdg_outbox *box = dgram->dest->box;
	int error = rdg_verdict_errno(verdict);
	bool news = false;

	lockdep_assert_held(&box->lock);
	switch (verdict) {
	case RDG_VERDICT_DELIVERED:
		rdg_count(box->rn, tx_delivered);
		if (dgram->confirm && !box->reports.closed && rdg_report_datagram(dgram, 0))
			sk_error_report(box->sk);
		return;
	case RDG_VERDICT_CANCELLED:
		rdg_count(box->rn, tx_cancelled);
		return;
	case RDG_VERDICT_EVICTED:
		rdg_count(box->rn, tx_cancelled);
		break;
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
	box->reports.failures += verdict != RDG_VERDICT_EVICTED;
	if (box->reports.closed)
		return;
	if (box->reports.errors || rdg_error_stands_alone(box))
		news = rdg_report_set_error(dgram->dest, error);
	if (box->reports.errors)
		news |= rdg_report_datagram(dgram, error);
	if (news)
		sk_error_report(box->sk);
}

/**
 * rdg_report_peer() - queue an event about a peer on a socket's error queue
 * @box: the outbox
 * @peer: the peer's address
 * @kind: the event
 * @instance: the incarnation that it is about
 *
 * If the queue is full, the event is counted in its overflow report.
 *
 * Context: The caller holds the lock of a connection that the socket watches, which
 * keeps the socket open. Takes the outbox's lock.
 */
void rdg_report_peer(struct rdg_outbox *box, const struct in6_addr *peer, enum rdg_report_kind kind,
		     struct rdg_instance instance)
{
	struct rdg_endpoint about = { .addr = *peer };
	struct rdg_report report = { .kind = kind };
	struct rdg_notice *notice;

	spin_lock_bh(&box->lock);
	notice = rdg_report_add(box, &about, &report);
	if (notice)
		notice->instance = instance;
	sk_error_report(box->sk);
	spin_unlock_bh(&box->lock);
}

/**
 * rdg_report_take() - remove the oldest report from the error queue
 * @box: the outbox of an open socket
 * @taken: gets a copy of the entry, whose pointers mean nothing
 *
 * Taking the last report also clears the socket's pending error, which stood for one of them.
 *
 * Context: Process context. Takes the outbox's lock.
 * Return: false if the queue is empty.
 */
bool rdg_report_take(struct rdg_outbox *box, struct rdg_notice *taken)
{
	struct rdg_notice *notice;

	spin_lock_bh(&box->lock);
	notice = list_first_entry_or_null(&box->reports.queue, struct rdg_notice, node);
	if (!notice) {
		spin_unlock_bh(&box->lock);
		return false;
	}
	*taken = *notice;
	taken->report.first = min(notice->report.first, notice->report.last);

	list_del_init(&notice->node);
	WRITE_ONCE(box->reports.count, box->reports.count - 1);
	if (!box->reports.count && !rdg_error_stands_alone(box))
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
