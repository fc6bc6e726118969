// SPDX-License-Identifier: GPL-2.0
/* Why links ended: the records, and the lines in the kernel's log. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "internal.h"

static const char *const rdg_cause_words[] = {
	[RDG_CAUSE_DISCONNECTED] = "the peer closed it",
	[RDG_CAUSE_KEEPALIVE] = "the peer did not answer a keepalive",
	[RDG_CAUSE_PROTOCOL] = "the peer broke the protocol",
	[RDG_CAUSE_RESET] = "an operator reset it",
	[RDG_CAUSE_REPLACED] = "the peer dialled again",
	[RDG_CAUSE_DEVICE_REMOVED] = "the RDMA device was removed",
	[RDG_CAUSE_ADDRESS_MOVED] = "the address moved",
	[RDG_CAUSE_LOCAL_ERROR] = "this host could not post to it",
	[RDG_CAUSE_QP_STOPPED] = "this host's device stopped the queue pair, and gave no reason",
	[RDG_CAUSE_PORT_DOWN] = "this host's port went down",
	[RDG_CAUSE_MTU_CHANGED] = "the path's MTU changed",
	[RDG_CAUSE_NEIGHBOUR_CHANGED] = "the next hop's hardware address changed",
};

/* Explains the fault of a link that has failed. It always finds words. */
struct rdg_diagnosis rdg_link_diagnose(const struct rdg_link *link)
{
	const struct rdg_fault *fault = &link->status.fault;
	struct rdg_diagnosis diagnosis = {};

	if (link->ops->diagnose)
		diagnosis = link->ops->diagnose(fault);
	if (!diagnosis.words && fault->cause < ARRAY_SIZE(rdg_cause_words))
		diagnosis.words = rdg_cause_words[fault->cause];
	if (!diagnosis.words)
		diagnosis.words = "the connection manager ended it";
	return diagnosis;
}

/* Counts a failure to allocate a receive buffer or an arriving datagram. */
void rdg_history_starved(struct rdg_conn *conn)
{
	rdg_tally_add(&conn->history.starvations);
	rdg_count(conn->rn, rx_starved);
}

/* Notes the rings as they are at the first sign of failure. */
void rdg_history_freeze(const struct rdg_attempt *attempt)
{
	struct rdg_conn *conn = attempt->conn;
	struct rdg_drop *drop = &conn->history.dropping;
	const struct rdg_engine *engine = &conn->engine;
	const struct rdg_link *link = attempt->link;

	drop->when = get_jiffies_64();
	drop->info = (struct rdg_info_drop){
		.lifetime_ms = jiffies64_to_msecs(drop->when - attempt->since),
		.link_id = attempt->dial.link_id,
		.qp_num = link->place.qp_num,
		.mtu = attempt->dial.terms.mtu,
		.ring_depth = attempt->dial.terms.depth,
		.recv_posted = link->posted,
		.recv_posted_min = link->posted_min,
		.send_credits = attempt->channel.credits.ours,
		.peer_credits = attempt->channel.credits.theirs,
		.sends_in_flight = link->in_flight,
		.largest_in_flight = link->largest_in_flight,
		.largest_completed = link->largest_completed,
		.unacked_datagrams = engine->tx.unacked_count,
		.unacked_bytes = engine->tx.unacked_bytes,
	};
	memcpy(drop->info.device, link->place.device, sizeof(drop->info.device));
}

void rdg_history_link_up(struct rdg_conn *conn, const struct rdg_link *link)
{
	struct rdg_history *history = &conn->history;

	lockdep_assert_held(&conn->lock);
	history->place = link->place;
	history->totals.flags = link->place.flags |
				(rdg_link_is_dialled(link) ? RDG_CONN_DIALLED : 0);
	history->links++;
	history->totals.failed_attempts = 0;
	rdg_count(conn->rn, links_up);

	if (history->announced)
		pr_info("%s: link up after %llu ms\n", conn->name,
			jiffies64_to_msecs(get_jiffies_64() - history->dropping.when));
	history->announced = false;
}

/* Idle closes in a row share one entry, so that they do not push out a fault. */
static void rdg_history_file(struct rdg_history *history)
{
	const struct rdg_drop *latest = &history->drops[(history->nr_drops - 1) % RDG_HISTORY];

	if (latest->info.cause.cause != RDG_CAUSE_IDLE ||
	    history->dropping.info.cause.cause != RDG_CAUSE_IDLE)
		history->nr_drops++;
	history->drops[(history->nr_drops - 1) % RDG_HISTORY] = history->dropping;
}

/* The link has drained, so its cause and its flushes are final. */
void rdg_history_link_down(struct rdg_conn *conn, const struct rdg_link *link)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);
	struct rdg_history *history = &conn->history;
	struct rdg_info_drop *drop = &history->dropping.info;
	struct rdg_diagnosis diagnosis = rdg_link_diagnose(link);
	const struct rdg_fault *fault = &link->status.fault;

	lockdep_assert_held(&conn->lock);
	drop->cause = *fault;
	drop->flushes = link->flushes;
	rdg_history_file(history);
	history->totals.last_cause = *fault;
	history->totals.flushes += link->flushes;
	rdg_count_add(conn->rn, flushes, link->flushes);

	if (fault->cause == RDG_CAUSE_IDLE)
		rdg_count(conn->rn, links_idled);
	if (fault->cause == RDG_CAUSE_IDLE || fault->cause == RDG_CAUSE_SHUTDOWN)
		return;

	history->totals.drops++;
	rdg_count(conn->rn, links_dropped);
	if (diagnosis.packets_lost)
		rdg_count(conn->rn, retry_exceeded);
	if (diagnosis.no_receive)
		rdg_count(conn->rn, receiver_not_ready);

	history->announced = __ratelimit(&limit);
	if (history->announced)
		pr_info("%s: link down: %s; %u of %u receives posted, %llu datagrams unacknowledged\n",
			conn->name, diagnosis.words, drop->recv_posted,
			drop->ring_depth, drop->unacked_datagrams);
}

void rdg_history_attempt_failed(struct rdg_conn *conn, const struct rdg_fault *fault)
{
	struct rdg_history *history = &conn->history;
	bool refusal = fault->cause == RDG_CAUSE_REJECTED_HERE ||
		       fault->cause == RDG_CAUSE_REJECTED_BY_PEER;

	lockdep_assert_held(&conn->lock);
	if (refusal && fault->detail == RDG_REJECT_VERSION &&
	    memcmp(fault, &history->totals.last_error, sizeof(*fault)))
		pr_warn_ratelimited("%s: refused: the peer speaks protocol %u to %u, this host %u to %u\n",
				    conn->name, fault->extra >> 8, fault->extra & 0xff,
				    RDG_PROTOCOL_MIN, RDG_PROTOCOL_MAX);

	history->totals.last_error = *fault;
	history->last_error_at = get_jiffies_64();
	history->totals.failed_attempts++;
	rdg_count(conn->rn, attempts_failed);
}

/* Puts the cause of our latest drop into a hello, so that the peer can record it too. */
void rdg_history_tell(const struct rdg_conn *conn, struct rdg_hello *hello)
{
	const struct rdg_info_drop *drop = &conn->history.dropping.info;

	lockdep_assert_held(&conn->lock);
	hello->last_link = drop->link_id;
	hello->last_cause = drop->cause.cause;
	hello->last_detail = drop->cause.detail;
}

/* Records the cause that the peer's hello gives for its latest drop, beside our own. */
void rdg_history_hear(struct rdg_conn *conn, const struct rdg_hello *hello)
{
	unsigned int i;

	lockdep_assert_held(&conn->lock);
	conn->history.heard_at = get_jiffies_64();
	if (!hello->last_cause)
		return;
	for (i = 0; i < RDG_HISTORY; i++) {
		struct rdg_info_drop *drop = &conn->history.drops[i].info;

		if (drop->link_id == hello->last_link) {
			drop->peer_cause.cause = hello->last_cause;
			drop->peer_cause.detail = hello->last_detail;
		}
	}
}
