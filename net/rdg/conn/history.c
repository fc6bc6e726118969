// SPDX-License-Identifier: GPL-2.0
/* Why links ended: the records, and the lines in the kernel's log. */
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
	[RDG_CAUSE_SILENT] = "it went silent",
	[RDG_CAUSE_BETTER_PATH] = "a better path works",
	[RDG_CAUSE_NOT_ALLOWED] = "the settings no longer allow its path",
	[RDG_CAUSE_TCP_ERROR] = "its TCP connection failed",
	[RDG_CAUSE_REVOKED] = "a program took back memory while a transfer was stuck on it",
	[RDG_CAUSE_SHUTDOWN] = "its namespace had no socket left",
	[RDG_CAUSE_NO_DEVICE] = "this host has no RDMA device there",
	[RDG_CAUSE_NO_ROUTE] = "there was no route or neighbour",
	[RDG_CAUSE_CONNECT_TIMEOUT] = "the peer did not answer",
	[RDG_CAUSE_NO_LISTENER] = "the peer was not listening there",
	[RDG_CAUSE_REJECTED_BY_PEER] = "the peer refused",
	[RDG_CAUSE_CONNECT_RESET] = "the dial was reset",
};

static const char *rdg_cause_in_words(u32 cause)
{
	return cause < ARRAY_SIZE(rdg_cause_words) ? rdg_cause_words[cause] : NULL;
}

/* Explains the fault of a link that has failed. It always finds words. */
struct rdg_diagnosis rdg_link_diagnose(const struct rdg_link *link)
{
	const struct rdg_fault *fault = &link->status.fault;
	struct rdg_diagnosis diagnosis = {};

	if (link->ops->diagnose)
		diagnosis = link->ops->diagnose(link);
	if (!diagnosis.words)
		diagnosis.words = rdg_cause_in_words(fault->cause);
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

/* Counts a handshake that found another instance of rdg than @before at the peer's address. */
void rdg_history_restart(struct rdg_conn *conn, u64 before)
{
	struct rdg_history *history = &conn->history;

	lockdep_assert_held(&conn->lock);
	/* No restart brings an instance back, so two hosts have had the address. */
	if (conn->peering.session.peer_instance == history->former_instance)
		history->totals.peer_returns++;
	history->former_instance = before;
	rdg_tally_add(&history->restarts);
	rdg_count(conn->rn, peer_restarts);
}

/* Notes the rings and the route as they are at the first sign of failure. */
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
	if (link->ops->inspect && link->status.fault.cause != RDG_CAUSE_SHUTDOWN)
		drop->info.local_fault = link->ops->inspect(link, attempt->dial.terms.mtu);
}

void rdg_history_link_up(struct rdg_conn *conn, const struct rdg_link *link)
{
	struct rdg_history *history = &conn->history;

	lockdep_assert_held(&conn->lock);
	history->place = link->place;
	history->totals.flags = link->place.flags | (link->path->rank ? RDG_CONN_FALLBACK : 0) |
				(rdg_link_is_dialled(link) ? RDG_CONN_DIALLED : 0);
	history->links++;
	history->totals.failed_attempts = 0;
	rdg_count(conn->rn, links_up);
	if (link->place.flags & RDG_CONN_TCP)
		rdg_count(conn->rn, tcp_links);

	if (history->announced)
		pr_info("%s: link up after %llu ms\n", conn->name,
			jiffies64_to_msecs(get_jiffies_64() - history->dropping.when));
	history->announced = false;
}

static void rdg_path_format(char text[RDG_NAME_LEN], const struct rdg_path_name *name)
{
	const char *transport = name->transport == RDG_TRANSPORT_TCP ? "TCP" : "RDMA";

	if (ipv6_addr_v4mapped((const struct in6_addr *)name->local))
		snprintf(text, RDG_NAME_LEN, "%s %pI4 -> %pI4", transport, name->local + 12,
			 name->peer + 12);
	else
		snprintf(text, RDG_NAME_LEN, "%s %pI6c -> %pI6c", transport, name->local,
			 name->peer);
}

static void rdg_history_announce_move(const struct rdg_conn *conn, const struct rdg_info_move *move)
{
	bool theirs = move->peer_cause.cause && (move->cause.cause == RDG_CAUSE_REPLACED ||
						 move->cause.cause == RDG_CAUSE_DISCONNECTED);
	const char *words = rdg_cause_in_words(theirs ? move->peer_cause.cause : move->cause.cause);
	char from[RDG_NAME_LEN], to[RDG_NAME_LEN];

	rdg_path_format(from, &move->from);
	rdg_path_format(to, &move->to);
	pr_info_ratelimited("%s: moved from %s to %s after %llu ms: %s%s\n", conn->name, from, to,
			    move->gap_ms, theirs ? "the peer says that " : "",
			    words ?: "the link failed");
}

/* Records a change of path, if @link is one. It is up, and the failover has yet to be told. */
void rdg_history_note_move(struct rdg_conn *conn, const struct rdg_link *link)
{
	const struct rdg_failover *fo = &conn->paths.failover;
	const struct rdg_path *from = fo->carrier ?: fo->paths;
	const struct rdg_hello *hello = &link->status.peer;
	struct rdg_history *history = &conn->history;
	const struct rdg_info_drop *drop = &history->dropping.info;
	struct rdg_move *move;

	lockdep_assert_held(&conn->lock);
	if (from == link->path)
		return;
	move = &history->moves[history->totals.moves++ % RDG_HISTORY];
	move->when = get_jiffies_64();
	move->info = (struct rdg_info_move){
		.gap_ms = jiffies_to_msecs(jiffies - conn->watchers.down_since),
		.from = from->name,
		.to = link->path->name,
		.cause = drop->cause,
	};
	/* If no link has failed on that path, then a dial has, or else the peer chose this one. */
	if (rdg_path_is_down(from) && (!fo->carrier || drop->cause.cause == RDG_CAUSE_IDLE ||
				       drop->cause.cause == RDG_CAUSE_RESET))
		move->info.cause = from->fault;
	if (!move->info.cause.cause)
		move->info.cause.cause = RDG_CAUSE_REPLACED;
	if (fo->carrier && hello->last_link == drop->link_id)
		move->info.peer_cause = (struct rdg_fault){ hello->last_cause, hello->last_detail };
	rdg_count(conn->rn, path_moves);
	rdg_history_announce_move(conn, &move->info);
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

/* The link has drained, so its cause and its flushes are final; or the wait for that is over. */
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
	if (fault->cause == RDG_CAUSE_IDLE || fault->cause == RDG_CAUSE_SHUTDOWN ||
	    fault->cause == RDG_CAUSE_BETTER_PATH)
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
