// SPDX-License-Identifier: GPL-2.0
/* The tables of rdg info. */
#include <sys/param.h>
#include <unistd.h>

#include "commands/show.h"
#include "snapshot/fields.h"
#include "snapshot/paths.h"
#include "util/table.h"

static double rate(const struct snapshot *now, const struct snapshot *before,
		   __u64 new, __u64 old)
{
	__u64 ms = now->module.uptime_ms - before->module.uptime_ms;

	/* A connection that was forgotten and made again counts from zero. */
	return (new >= old ? new - old : new) * 1e3 / MAX(ms, 1);
}

void show_counters(const struct snapshot *now, const struct snapshot *before,
		   bool zeros)
{
	struct table table = {};

	table_row(&table, "COUNTER\t>VALUE\t%sMEANING", before ? ">PER SECOND\t" : "");
	for_each(counter, &now->counters) {
		const struct value *old;
		const char *speed = "";

		if (!counter->value && !zeros)
			continue;
		if (before) {
			old = values_find(&before->counters, counter->name);
			speed = text("%.1f\t", rate(now, before, counter->value,
						    old ? old->value : 0));
		}
		table_row(&table, "%s\t%llu\t%s%s", escaped(counter->name),
			  counter->value, speed, escaped(counter->meaning));
	}
	table_print(&table, "All counters are zero.");
}

static const char *traffic_text(const struct rdg_info_connection *info,
				const struct snapshot *now,
				const struct snapshot *before)
{
	const struct connection *old;

	if (!before)
		return text("%s\t%s", bytes_text(info->sent_bytes),
			    bytes_text(info->received_bytes));
	old = snapshot_connection(before, info->local, info->peer, info->lane);
	return text("%s/s\t%s/s",
		    bytes_text(rate(now, before, info->sent_bytes,
				    old ? old->info.sent_bytes : 0)),
		    bytes_text(rate(now, before, info->received_bytes,
				    old ? old->info.received_bytes : 0)));
}

static void note_link(struct table *table,
		      const struct rdg_info_connection *info)
{
	if (info->flags & RDG_CONN_TCP) {
		table_note(table, "over TCP, frames of %s, heard %s",
			   bytes_text(info->frame_size), ago_text(info->last_heard_ms));
		return;
	}
	table_note(table, "%s port %u, QP %u%s, frames of %s, heard %s",
		   escaped(info->device), info->device_port, info->qp_num,
		   info->mtu ? text(", MTU %u", info->mtu) : "",
		   bytes_text(info->frame_size), ago_text(info->last_heard_ms));
	table_note(table, "receives posted %u of %u (lowest %u), credits %u here and %u there",
		   info->recv_posted, info->ring_depth, info->recv_posted_min,
		   info->send_credits, info->peer_credits);
	if (info->send_window)
		table_note(table, "a window of %s%s", count_text(info->send_window, "frame"),
			   info->link_flags & RDG_LINK_LIGHT ? ", on a light link" : "");
}

static void note_measurements(struct table *table, const struct rdg_info_connection *info)
{
	if (info->state == RDG_STATE_UP && info->round_trip_us)
		table_note(table, "round trip %s, at worst %s",
			   microseconds_text(info->round_trip_us),
			   microseconds_text(info->round_trip_worst_us));
	if (info->resend_waits)
		table_note(table, "%s for a resend, %s in all, the last %s",
			   count_text(info->resend_waits, "wait"),
			   duration_text(info->resend_wait_ms), ago_text(info->resend_wait_age_ms));
}

static void note_transfers(struct table *table, const struct rdg_info_connection *info)
{
	const char *means = info->link_flags & RDG_LINK_KEYS ? ", now by RDMA READ and WRITE" :
			    info->state == RDG_STATE_UP ? ", now by copying" : "";

	if (info->transfers || info->served_bytes)
		table_note(table, "%s completed and %s served to the peer%s",
			   count_text(info->transfers, "transfer"),
			   bytes_text(info->served_bytes), means);
	if (info->pending_transfers || info->chunks || info->keys)
		table_note(table, "%s pending, %s without a result, %s in use",
			   count_text(info->pending_transfers, "transfer"),
			   count_text(info->chunks, "chunk"), count_text(info->keys, "key"));
}

static void note_paths(struct table *table, const struct connection *connection)
{
	const struct rdg_info_move *move = last_move(connection);

	if (has_choice(connection))
		for_each(path, &connection->paths)
			table_note(table, "path %s: %s", path_text(&path->name),
				   health_text(connection, path));
	if (move)
		table_note(table, "last move, %s: %s; %s in all", ago_text(move->age_ms),
			   move_cause_text(move), count_text(connection->info.moves, "move"));
}

static void note_trouble(struct table *table,
			 const struct connection *connection)
{
	const struct rdg_info_connection *info = &connection->info;
	__u32 flags = info->flags &
		      ~(RDG_CONN_LOCAL | RDG_CONN_DIALLED | RDG_CONN_TCP);

	if (flags)
		table_note(table, "flags: %s",
			   flags_text(&connection_flag_names, flags));
	if (info->queued_datagrams || info->unacked_datagrams)
		table_note(table, "%s queued and %llu unacknowledged, the oldest for %s",
			   count_text(info->queued_datagrams, "datagram"),
			   info->unacked_datagrams,
			   duration_text(info->oldest_ms));
	for_each(stall, &connection->stalls)
		table_note(table, "port %u is %s: %s waiting, the oldest for %s",
			   stall->port, name_of(&stall_names, stall->reason),
			   bytes_text(stall->queued_bytes),
			   duration_text(stall->oldest_ms));
	if (info->last_cause.cause && info->last_cause.cause != RDG_CAUSE_BETTER_PATH)
		table_note(table, "last drop: %s; %s, %s sent again",
			   fault_text(&info->last_cause),
			   count_text(info->reconnects, "reconnect"),
			   count_text(info->retransmits, "datagram"));
	/* Each of several paths has shown its own fault, and this one names no path. */
	if (info->last_error.cause &&
	    (!has_choice(connection) || info->state != RDG_STATE_UP))
		table_note(table, "last failed attempt, %s: %s%s",
			   ago_text(info->last_error_ms),
			   fault_text(&info->last_error), info->failed_attempts ?
			   text("; %u in a row", info->failed_attempts) : "");
}

void show_connections(const struct snapshot *now, const struct snapshot *before, bool filtered)
{
	struct table table = {};

	table_row(&table, "LOCAL\tPEER\t>LANE\tSTATE\t>FOR\t>SENT\t>RECEIVED\t>PENDING\t>DROPS");
	for_each(connection, &now->connections) {
		const struct rdg_info_connection *info = &connection->info;

		table_row(&table, "%s\t%s\t%u\t%s\t%s\t%s\t%s\t%llu",
			  ip_text(info->local), ip_text(info->peer), info->lane,
			  name_of(&state_names, info->state),
			  duration_text(info->state_ms),
			  traffic_text(info, now, before),
			  bytes_text(info->queued_bytes + info->unacked_bytes),
			  info->drops);
		if (info->flags & RDG_CONN_LOCAL)
			table_note(&table, "delivered in software");
		else if (info->state == RDG_STATE_UP)
			note_link(&table, info);
		note_measurements(&table, info);
		note_transfers(&table, info);
		note_paths(&table, connection);
		note_trouble(&table, connection);
	}
	table_print(&table, filtered ? "Connections: none match." : "No connections.");
}

static void add_drop(struct table *table, const struct rdg_info_connection *info,
		     const struct rdg_info_drop *drop)
{
	table_row(table, "%s\t%s\t%u\t%s\t%s\t%s", ip_text(info->local),
		  ip_text(info->peer), info->lane, ago_text(drop->age_ms),
		  duration_text(drop->lifetime_ms), fault_text(&drop->cause));
	if (drop->cause.cause == RDG_CAUSE_IDLE ||
	    drop->cause.cause == RDG_CAUSE_BETTER_PATH)
		return;
	if (drop->peer_cause.cause)
		table_note(table, "the peer's reason: %s",
			   fault_text(&drop->peer_cause));
	if (drop->local_fault.cause && drop->local_fault.cause != drop->cause.cause)
		table_note(table, "on this host then: %s", fault_text(&drop->local_fault));
	if (drop_is_tcp(drop)) {
		table_note(table, "over TCP, %s unacknowledged",
			   bytes_text(drop->unacked_bytes));
		return;
	}
	table_note(table,
		   "%s, QP %u, receives posted %u of %u (lowest %u), credits %u here and %u there",
		   escaped(drop->device), drop->qp_num, drop->recv_posted,
		   drop->ring_depth, drop->recv_posted_min, drop->send_credits,
		   drop->peer_credits);
	table_note(table, "%s in flight, %s unacknowledged, %u flushed afterwards",
		   count_text(drop->sends_in_flight, "frame"),
		   bytes_text(drop->unacked_bytes), drop->flushes);
}

void show_history(const struct snapshot *snapshot, bool filtered)
{
	struct table table = {};

	table_row(&table, "LOCAL\tPEER\t>LANE\t>DROPPED\t>UP FOR\tCAUSE");
	for_each(connection, &snapshot->connections)
		for_each(drop, &connection->history)
			add_drop(&table, &connection->info, drop);
	table_print(&table, filtered ? "Dropped links: none match." : "No link has dropped.");
}

static void add_move(struct table *table, const struct rdg_info_connection *info,
		     const struct rdg_info_move *move)
{
	table_row(table, "%s\t%s\t%u\t%s\t%s\t%s", ip_text(info->local),
		  ip_text(info->peer), info->lane, ago_text(move->age_ms),
		  duration_text(move->gap_ms), move_cause_text(move));
	table_note(table, "from %s to %s", path_text(&move->from), path_text(&move->to));
}

void show_moves(const struct snapshot *snapshot, bool filtered)
{
	struct table table = {};

	table_row(&table, "LOCAL\tPEER\t>LANE\t>MOVED\t>GAP\tCAUSE");
	for_each(connection, &snapshot->connections)
		for_each(move, &connection->moves)
			add_move(&table, &connection->info, move);
	table_print(&table, filtered ? "Moves: none match." :
				       "No connection has changed its path.");
}

static void add_socket(struct table *table, const struct snapshot *snapshot,
		       const struct rdg_info_socket *socket)
{
	table_row(table, "%s\t%s\t%u\t%s\t%s\t%u\t%llu\t%s%s",
		  socket->flags & RDG_SOCK_BOUND ?
		  ip_port_text(socket->local, socket->port) : "-",
		  socket->flags & RDG_SOCK_CONNECTED ?
		  ip_port_text(socket->peer, socket->peer_port) : "-",
		  socket->lane, bytes_text(socket->recv_bytes),
		  bytes_text(socket->send_bytes), socket->uid, socket->inode,
		  process_text(snapshot, socket),
		  socket->flags & RDG_SOCK_RDS ? ", AF_RDS" :
		  socket->flags & RDG_SOCK_DGRAM ? ", SOCK_DGRAM" : "");
	if (socket->waiters)
		table_note(table, "full: %s waiting, last read %s",
			   count_text(socket->waiters, "connection"),
			   ago_text(socket->unread_ms));
	else if (socket->recv_datagrams)
		table_note(table, "%s unread for %s",
			   count_text(socket->recv_datagrams, "datagram"),
			   duration_text(socket->unread_ms));
	if (socket->regions)
		table_note(table, "lends %s in %s", bytes_text(socket->region_bytes),
			   count_text(socket->regions, "region"));
	if (socket->pinned_sends || socket->completions)
		table_note(table, "%s with pinned memory, %s unread",
			   count_text(socket->pinned_sends, "send"),
			   count_text(socket->completions, "completion"));
	if (process_is_stopped(snapshot, socket))
		table_note(table, "the process is stopped");
	if (socket->failures)
		table_note(table, "%s failed, %s unread",
			   count_text(socket->failures, "datagram"),
			   count_text(socket->reports, "report"));
}

/* The socket that asked is of no interest. */
bool is_shown(const struct snapshot *snapshot, const struct rdg_info_socket *socket)
{
	return snapshot->file || socket->pid != (__u32)getpid();
}

void show_sockets(const struct snapshot *snapshot, bool filtered)
{
	struct table table = {};

	table_row(&table, "SOCKET\tPEER\t>LANE\t>RECV-Q\t>SEND-Q\t>UID\t>INODE\tPROCESS");
	for_each(socket, &snapshot->sockets)
		if (is_shown(snapshot, socket))
			add_socket(&table, snapshot, socket);
	table_print(&table, filtered ? "Sockets: none match." : "No sockets.");
}
