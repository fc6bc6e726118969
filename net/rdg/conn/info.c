// SPDX-License-Identifier: GPL-2.0
/* Describing connections, for the info ioctl and for the tables of RDS. */
#include "internal.h"

static u64 rdg_age_ms(u64 when)
{
	return when ? jiffies64_to_msecs(get_jiffies_64() - when) : RDG_NEVER;
}

static void rdg_attempt_describe(const struct rdg_attempt *attempt,
				 struct rdg_info_connection *info)
{
	const struct rdg_history *history = &attempt->conn->history;
	const struct rdg_link_place *place = &history->place;
	const struct rdg_link *link = attempt->link;

	info->state = attempt->dial.state;
	info->state_ms = rdg_age_ms(attempt->since);
	memcpy(info->device, place->device, sizeof(info->device));
	info->device_port = place->port;
	info->qp_num = place->qp_num;
	info->link_id = attempt->dial.link_id;
	info->protocol = attempt->dial.terms.version_max;
	info->mtu = attempt->dial.terms.mtu;
	info->frame_size = attempt->dial.terms.frame_size;
	info->ring_depth = attempt->dial.terms.depth;
	info->send_credits = attempt->channel.credits.ours;
	info->peer_credits = attempt->channel.credits.theirs;
	if (link) {
		info->flags |= link->starved ? RDG_CONN_STARVED : 0;
		info->recv_posted = link->posted;
		info->sends_in_flight = link->in_flight;
		info->keys = link->keys;
	}
	if (link && attempt->dial.state == RDG_STATE_UP) {
		info->send_window = link->window;
		info->link_flags = link->light ? RDG_LINK_LIGHT : 0;
		if (attempt->dial.terms.features & RDG_FEATURE_KEYS)
			info->link_flags |= RDG_LINK_KEYS;
	}
	/* 0 would say that a ring had run empty. */
	if (link && attempt->dial.state == RDG_STATE_UP)
		info->recv_posted_min = link->posted_min;
	else if (history->links)
		info->recv_posted_min = history->dropping.info.recv_posted_min;
	else
		info->recv_posted_min = info->ring_depth ?: rdg_sysctl(ring_depth);
}

static void rdg_meter_describe(const struct rdg_meter *meter, struct rdg_info_connection *info)
{
	const struct rdg_round_trips *trips = &meter->round_trips;
	struct rdg_sample recent = rdg_meter_best_recent(meter);
	const struct rdg_waits *waits = &meter->waits;
	u64 now = rdg_now_ms();

	info->round_trips = trips->count;
	info->round_trip_age_ms = trips->count ? now - trips->at_ms : RDG_NEVER;
	info->round_trip_us = trips->smoothed_us;
	info->round_trip_worst_us = trips->worst_us;
	info->round_trip_recent_us = recent.us;
	info->round_trip_recent_load = recent.load;
	info->resend_waits = waits->count;
	info->resend_wait_ms = waits->total_ms;
	info->resend_wait_age_ms = waits->count ? now - waits->at_ms : RDG_NEVER;
	info->spell_age_ms = waits->count ? now - waits->spell_at_ms : RDG_NEVER;
	info->spell_waits = waits->spell_count;
	info->spell_wait_ms = waits->spell_total_ms;
}

static void rdg_history_describe(const struct rdg_history *history,
				 struct rdg_info_connection *info)
{
	info->last_heard_ms = rdg_age_ms(history->heard_at);
	info->reconnects = history->links ? history->links - 1 : 0;
	info->peer_restarts = history->restarts.count;
	info->peer_restart_ms = rdg_age_ms(history->restarts.when);
	info->starvations = history->starvations.count;
	info->starvation_ms = rdg_age_ms(history->starvations.when);
	info->unbound_sent = history->unbound_sent.count;
	info->unbound_sent_ms = rdg_age_ms(history->unbound_sent.when);
	info->unbound_received = history->unbound_received.count;
	info->unbound_received_ms = rdg_age_ms(history->unbound_received.when);
	info->last_error_ms = rdg_age_ms(history->last_error_at);
}

/**
 * rdg_conn_describe() - fill in a connection's info record
 * @conn: the connection
 * @info: overwritten, with a header of zeros
 *
 * Context: The caller holds @conn->lock.
 */
void rdg_conn_describe(const struct rdg_conn *conn, struct rdg_info_connection *info)
{
	const struct rdg_tx *tx = &conn->engine.tx;
	const struct rdg_tx_entry *oldest = rdg_tx_oldest(tx);

	lockdep_assert_held(&conn->lock);
	*info = conn->history.totals;
	memcpy(info->local, &conn->key.local, sizeof(info->local));
	memcpy(info->peer, &conn->key.peer, sizeof(info->peer));
	info->scope_id = conn->key.scope;
	info->lane = conn->key.lane;
	info->flags |= (conn->watchers.unreachable ? RDG_CONN_UNREACHABLE : 0) |
		       (rdg_conn_path(conn)->mtu.cap ? RDG_CONN_BLACK_HOLE : 0);
	info->peer_instance = conn->peering.session.peer_instance;
	info->oldest_ms = oldest ? rdg_tx_dgram_age_ms(to_tx_dgram(oldest)) : RDG_NEVER;
	info->queued_datagrams = tx->count - tx->unacked_count;
	info->queued_bytes = tx->bytes - tx->unacked_bytes;
	info->unacked_datagrams = tx->unacked_count;
	info->unacked_bytes = tx->unacked_bytes;
	info->pending_transfers = tx->initiator.count;
	info->chunks = tx->initiator.end - tx->initiator.oldest;
	rdg_attempt_describe(&conn->attempt, info);
	rdg_meter_describe(&conn->meter, info);
	rdg_history_describe(&conn->history, info);
}

/**
 * rdg_conn_describe_drop() - describe one of the links in a connection's history
 * @conn: the connection
 * @nth: which link, where 0 is the oldest that is kept
 * @info: filled in
 *
 * Context: The caller holds @conn->lock.
 * Return: false if there are not that many.
 */
bool rdg_conn_describe_drop(const struct rdg_conn *conn, u32 nth, struct rdg_info_drop *info)
{
	const struct rdg_history *history = &conn->history;
	u32 kept = min_t(u64, history->nr_drops, RDG_HISTORY);
	const struct rdg_drop *drop;

	lockdep_assert_held(&conn->lock);
	if (nth >= kept)
		return false;
	drop = &history->drops[(history->nr_drops - kept + nth) % RDG_HISTORY];
	*info = drop->info;
	info->age_ms = rdg_age_ms(drop->when);
	return true;
}

static void rdg_path_describe(const struct rdg_path *path, bool active, struct rdg_info_path *info)
{
	u64 now = rdg_now_ms();

	*info = (struct rdg_info_path){
		.name = path->name,
		.flags = (active ? RDG_PATH_CURRENT : 0) |
			 (path->rank & RDG_RANK_STAND_IN ? RDG_PATH_STAND_IN : 0),
		.health = path->health,
		.round_trip_ms = path->round_trip_ms,
		.hold_ms = rdg_path_hold_ms(path),
		.health_ms = path->since ? now - path->since : RDG_NEVER,
		.tried_ms = path->asked_at ? now - path->asked_at : RDG_NEVER,
		.fault = path->fault,
	};
}

/**
 * rdg_conn_describe_path() - describe one of a connection's paths
 * @conn: the connection
 * @nth: which path, where 0 is the best
 * @info: filled in
 *
 * Context: The caller holds @conn->lock.
 * Return: false if there are not that many.
 */
bool rdg_conn_describe_path(const struct rdg_conn *conn, u32 nth, struct rdg_info_path *info)
{
	const struct rdg_failover *fo = &conn->paths.failover;
	const struct rdg_path *path;
	unsigned int rank;

	lockdep_assert_held(&conn->lock);
	for (rank = 0; rank < RDG_NR_RANKS; rank++) {
		rdg_for_each_path(path, fo) {
			if ((path->listed || path == fo->active) && path->rank == rank && !nth--) {
				rdg_path_describe(path, path == fo->active, info);
				return true;
			}
		}
	}
	return false;
}

/**
 * rdg_conn_describe_move() - describe one of a connection's changes of path
 * @conn: the connection
 * @nth: which one, where 0 is the oldest that is kept
 * @info: filled in
 *
 * Context: The caller holds @conn->lock.
 * Return: false if there are not that many.
 */
bool rdg_conn_describe_move(const struct rdg_conn *conn, u32 nth, struct rdg_info_move *info)
{
	const struct rdg_history *history = &conn->history;
	u32 kept = min_t(u64, history->totals.moves, RDG_HISTORY);
	const struct rdg_move *move;

	lockdep_assert_held(&conn->lock);
	if (nth >= kept)
		return false;
	move = &history->moves[(history->totals.moves - kept + nth) % RDG_HISTORY];
	*info = move->info;
	info->age_ms = rdg_age_ms(move->when);
	return true;
}

/**
 * rdg_conn_describe_stall() - look at the next port that has datagrams
 * @conn: the connection
 * @port: a cursor, which starts at 0 and stays valid without the lock
 * @info: starts as zeros, and is filled in only if the peer's refusal holds up
 *	datagrams for that port
 *
 * Context: The caller holds @conn->lock.
 * Return: false after the last port.
 */
bool rdg_conn_describe_stall(const struct rdg_conn *conn, u32 *port, struct rdg_info_stall *info)
{
	const struct rdg_tx_flow *flow = rdg_tx_flow_from(&conn->engine.tx, *port);
	const struct rdg_tx_entry *entry;
	u64 waiting;

	lockdep_assert_held(&conn->lock);
	if (!flow)
		return false;
	*port = flow->port + 1;
	entry = flow->next;
	if (!entry || (flow->mode != RDG_FLOW_PARKED && flow->mode != RDG_FLOW_DELAYED))
		return true;

	info->port = flow->port;
	info->reason = flow->mode == RDG_FLOW_PARKED ? RDG_STALL_FULL : RDG_STALL_BUSY;
	info->oldest_ms = rdg_tx_dgram_age_ms(to_tx_dgram(entry));
	/* Count the few that are in flight, not the many that may be waiting. */
	waiting = flow->count;
	list_for_each_entry_continue_reverse(entry, &flow->queue, in_flow)
		waiting--;
	info->queued_bytes = flow->unsent - waiting * RDG_RECORD_LEN;
	return true;
}

/**
 * rdg_conn_next_id() - get the id that a connection's next datagram will have
 * @conn: the connection
 *
 * Context: The caller holds @conn->lock.
 * Return: the id.
 */
u64 rdg_conn_next_id(const struct rdg_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	return conn->engine.tx.next_id;
}

/**
 * rdg_conn_next_unresolved() - step through a connection's datagrams
 * @conn: the connection
 * @first: begin with the oldest, instead of going on from the last call
 *
 * Context: In a function that rdg_conns_walk() calls. The lock may be dropped
 * between calls, but the walk's mutex keeps other listings from moving the cursor.
 * Return: a datagram that is valid while the lock is held, or NULL after the last.
 */
const struct rdg_tx_entry *rdg_conn_next_unresolved(struct rdg_conn *conn, bool first)
{
	struct rdg_tx *tx = &conn->engine.tx;
	struct rdg_tx_entry *entry = first ? rdg_tx_oldest(tx) : tx->bookmark;

	lockdep_assert_held(&conn->lock);
	if (entry)
		tx->bookmark = rdg_tx_entry_next(tx, entry);
	return entry;
}
