/* SPDX-License-Identifier: GPL-2.0 */
/* A socket's error queue, which is part of its outbox and guarded by the outbox's lock. */
#ifndef _RDG_REPORT_H
#define _RDG_REPORT_H

#include "addr.h"
#include "tx_dgram.h"

struct rdg_outbox;

/**
 * struct rdg_notice - an entry of the error queue
 * @node: in &rdg_reports.queue
 * @dest: set while further datagrams can merge into it
 * @next_index: the &rdg_tx_dgram.index after that of its last datagram
 * @about: the destination or peer
 * @report: what the user gets
 * @instance: and with a peer event, if the user asks
 */
struct rdg_notice {
	struct list_head node;
	struct rdg_dest *dest;
	u32 next_index;
	struct rdg_endpoint about;
	struct rdg_report report;
	struct rdg_instance instance;
};

/**
 * struct rdg_reports - the error queue
 * @queue: the unread entries, oldest first
 * @count: how many; may be read without the lock
 * @overflow: stands in the queue for whatever did not fit
 * @failures: datagrams that failed, whether or not they were reported
 * @errors: %RDG_RECVERR
 * @instances: %RDG_RECVINSTANCE
 * @closed: nobody is left to read reports
 */
struct rdg_reports {
	struct list_head queue;
	u32 count;
	struct rdg_notice overflow;
	u64 failures;
	bool errors;
	bool instances;
	bool closed;
};

int rdg_verdict_errno(enum rdg_verdict verdict);
void rdg_report_outcome(struct rdg_tx_dgram *dgram, enum rdg_verdict verdict);
void rdg_report_peer(struct rdg_outbox *box, const struct in6_addr *peer, enum rdg_report_kind kind,
		     struct rdg_instance instance);
bool rdg_report_take(struct rdg_outbox *box, struct rdg_notice *taken);

#endif /* _RDG_REPORT_H */
