// SPDX-License-Identifier: GPL-2.0
/* Findings about ports: nobody is bound there, or nobody reads. */
#include "why/finding.h"

/* A full socket that was read more recently than this is only back-pressure. */
#define UNREAD_MS	3000
/* A sender cannot see reads, so its word alone counts only after this long. */
#define WAITING_MS	10000
/* Programs need about this long to bind their ports again after a restart. */
#define REBINDING_MS	30000

static const char *port_subject(const char *name, const __u8 *ip, __u16 port)
{
	const char *address = ip_port_text(ip, port);

	return name ? text("%s on %s", address, name) : address;
}

static struct finding *blame_port(struct diagnosis *diagnosis, enum cause cause,
				  const struct end *end, __u16 port)
{
	struct finding *finding;

	finding = finding_get(diagnosis, cause,
			      port_subject(end->machine ? end->machine->name : NULL,
					   end->ip, port));
	posted_now(finding, end);
	return finding;
}

/* A restart unbinds every port, which is no second fault. */
static bool follows_restart(const struct end *sender)
{
	const struct view *view = end_view(sender);

	return view && view->info->peer_restarts &&
	       view->info->unbound_sent_ms <= view->info->peer_restart_ms &&
	       view->info->peer_restart_ms - view->info->unbound_sent_ms <
	       REBINDING_MS;
}

static struct finding *blame_unbound(struct diagnosis *diagnosis,
				     const struct end *receiver, __u16 port)
{
	if (follows_restart(receiver->other))
		return blame(diagnosis, CAUSE_PEER_RESTARTED, receiver);
	return blame_port(diagnosis, CAUSE_UNBOUND_PORT, receiver, port);
}

static void unbound_at_sender(struct diagnosis *diagnosis, const struct end *end,
			      const struct view *view)
{
	const struct rdg_info_connection *info = view->info;
	struct finding *finding;

	finding = blame_unbound(diagnosis, end->other, info->unbound_sent_port);
	finding_date(finding, view->moment, info->unbound_sent_ms, false);
	evidence(finding, "%s had %s to %s refused, the last for port %u, %s.",
		 end->name, count_text(info->unbound_sent, "datagram"),
		 end->other->name, info->unbound_sent_port,
		 when(view->moment, info->unbound_sent_ms));
}

static void unbound_at_receiver(struct diagnosis *diagnosis,
				const struct end *end, const struct view *view)
{
	const struct rdg_info_connection *info = view->info;
	__u16 port = info->unbound_received_port;
	struct finding *finding = blame_unbound(diagnosis, end, port);
	const struct rdg_info_socket *socket;

	socket = snapshot_socket(end_snapshot(end), end->ip, port);
	finding_date(finding, view->moment, info->unbound_received_ms, false);
	evidence(finding, "%s refused a datagram from %s for port %u %s; %s.",
		 end->name, end->other->name, port,
		 when(view->moment, info->unbound_received_ms),
		 socket ? text("%s has bound it since", process_text(socket)) :
		 "it is still unbound");
}

/* Only the latest port is kept, so earlier snapshots can know of others. */
void find_unbound_ports(struct diagnosis *diagnosis, struct pair *pair)
{
	for_both(end, pair->ends) {
		int sent_port = -1, received_port = -1;

		for_each(view, &end->views) {
			const struct rdg_info_connection *info = view->info;

			if (info->unbound_sent &&
			    info->unbound_sent_port != sent_port)
				unbound_at_sender(diagnosis, end, view);
			if (info->unbound_received &&
			    info->unbound_received_port != received_port)
				unbound_at_receiver(diagnosis, end, view);
			sent_port = info->unbound_sent_port;
			received_port = info->unbound_received_port;
		}
	}
}

static bool is_stalled(const struct rdg_info_socket *socket)
{
	return socket && socket->waiters && socket->unread_ms != RDG_NEVER &&
	       socket->unread_ms >= UNREAD_MS;
}

/* The latest moment at which @machine had a stalled reader at a port. */
static const struct moment *last_stalled(const struct machine *machine,
					 const __u8 *ip, __u16 port)
{
	for (const struct moment *at = machine->latest; at; at = at->earlier)
		if (is_stalled(snapshot_socket(&at->snapshot, ip, port)))
			return at;
	return NULL;
}

static void report_socket(struct diagnosis *diagnosis, const struct moment *moment,
			  const struct rdg_info_socket *socket)
{
	struct finding *finding;

	finding = finding_get(diagnosis, CAUSE_STALLED_READER,
			      port_subject(moment->machine->name, socket->local,
					   socket->port));
	finding_date(finding, moment, 0, true);
	evidence(finding, "%s, of user %u, had not read port %u for %s%s.",
		 process_text(socket), socket->uid, socket->port,
		 duration_text(socket->unread_ms), where(moment));
	evidence(finding, "The socket held %s in %s, with %s waiting for room.",
		 bytes_text(socket->recv_bytes),
		 count_text(socket->recv_datagrams, "datagram"),
		 count_text(socket->waiters, "connection"));
}

void find_full_sockets(struct diagnosis *diagnosis, const struct machine *machine)
{
	for (const struct moment *at = machine->latest; at; at = at->earlier)
		for_each(socket, &at->snapshot.sockets)
			if (is_stalled(socket) &&
			    last_stalled(machine, socket->local, socket->port) == at)
				report_socket(diagnosis, at, socket);
}

static const struct rdg_info_stall *find_stall(const struct view *view, __u16 port)
{
	for_each(stall, &view->connection->stalls)
		if (stall->port == port)
			return stall;
	return NULL;
}

/* Whether the datagram that was the oldest in the snapshot before has gone. */
static bool is_moving(const struct end *end, const struct view *view,
		      const struct rdg_info_stall *stall)
{
	const struct view *before = view + 1;
	const struct rdg_info_stall *old;

	if (before == end->views.at + end->views.count)
		return false;
	old = find_stall(before, stall->port);
	return old && moment_age(view->moment, stall->oldest_ms) + 100 <
		      moment_age(before->moment, old->oldest_ms);
}

static struct finding *blame_stall(struct diagnosis *diagnosis,
				   const struct end *sender,
				   const struct view *view,
				   const struct rdg_info_stall *stall)
{
	const struct end *receiver = sender->other;
	bool lasting = stall->oldest_ms != RDG_NEVER &&
		       stall->oldest_ms >= WAITING_MS &&
		       !is_moving(sender, view, stall);

	if (stall->reason == RDG_STALL_BUSY) {
		if (sender->pair->causes & CAUSE_BIT(CAUSE_STARVED_RING))
			return blame(diagnosis, CAUSE_STARVED_RING, receiver);
		if (lasting)
			return blame(diagnosis, CAUSE_OUT_OF_RESOURCES, receiver);
	} else if (receiver->machine ?
		   !!last_stalled(receiver->machine, receiver->ip, stall->port) :
		   lasting) {
		return blame_port(diagnosis, CAUSE_STALLED_READER, receiver,
				  stall->port);
	}
	return NULL;
}

static void examine_stall(struct diagnosis *diagnosis, const struct end *end,
			  const struct view *view,
			  const struct rdg_info_stall *stall)
{
	struct finding *finding = blame_stall(diagnosis, end, view, stall);
	const char *words;

	words = text("%s had %s waiting for %s, which was %s, the oldest for %s%s",
		     end->name, bytes_text(stall->queued_bytes),
		     ip_port_text(end->other->ip, stall->port),
		     name_of(&stall_names, stall->reason),
		     duration_text(stall->oldest_ms), where(view->moment));
	if (finding) {
		finding_date(finding, view->moment, 0, true);
		evidence(finding, "%s.", words);
	} else if (view == end_view(end) && stall->oldest_ms >= UNREAD_MS) {
		note(diagnosis, "%s. Nothing shows that the receiver has stopped.",
		     words);
	}
}

void find_stalls(struct diagnosis *diagnosis, struct pair *pair)
{
	for_both(end, pair->ends)
		for_each(view, &end->views)
			for_each(stall, &view->connection->stalls)
				examine_stall(diagnosis, end, view, stall);
}
