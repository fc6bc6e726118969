// SPDX-License-Identifier: GPL-2.0
/* What connections show of ports: nobody is bound there, or datagrams wait for room. */
#include "why/finding.h"

/* A sender cannot see reads, so its word alone counts only after this long. */
#define WAITING_MS	10000
/* Programs close their ports about this long before a restart, and bind them this long after. */
#define REBINDING_MS	30000

static struct finding *blame_port(struct diagnosis *diagnosis, enum cause cause,
				  const struct end *end, __u16 port)
{
	const char *address = ip_port_text(end->ip, port);
	const char *subject = end->machine ? text("%s on %s", address, end->machine->name) :
					     address;
	struct finding *finding = finding_get(diagnosis, cause, subject, subject);

	finding_involve(finding, end);
	*append(&finding->ports) = port;
	posted_now(finding, end);
	return finding;
}

/* When the sender lost the last link to an instance of rdg that has gone, or RDG_NEVER. */
static __u64 parting_ms(const struct view *view, __u64 return_ms)
{
	__u64 age_ms = view->info->peer_restarts ? return_ms : RDG_NEVER;

	for_each(drop, &view->connection->history)
		if (drop->age_ms >= return_ms)
			age_ms = drop->age_ms;
	return age_ms;
}

/* Whether the sender's latest refusal came shortly before its peer went, or after it came back. */
static bool refused_near_absence(const struct view *view)
{
	__u64 return_ms = view->info->peer_restarts ? view->info->peer_restart_ms : 0;
	__u64 age_ms = view->info->unbound_sent_ms, went_ms = parting_ms(view, return_ms);

	return view->info->unbound_sent && went_ms != RDG_NEVER &&
	       age_ms + REBINDING_MS > return_ms && age_ms < went_ms + REBINDING_MS;
}

static bool refused_after_loading(const struct view *view)
{
	return view->info->unbound_received &&
	       view->moment->snapshot.module.uptime_ms <
	       view->info->unbound_received_ms + REBINDING_MS;
}

/* A host that restarts, or hands its address on, unbinds every port. That is no second fault. */
static struct finding *blame_unbound(struct diagnosis *diagnosis,
				     const struct end *receiver, __u16 port)
{
	const struct view *here = end_view(receiver), *there = end_view(receiver->other);
	const char *host = end_host_key(receiver);
	struct finding *absence = receiver->pair->owners ?:
				  finding_of(diagnosis, CAUSE_PEER_RESTARTED, host) ?:
				  finding_of(diagnosis, CAUSE_PEER_WITHOUT_RDG, host);

	if (absence && (absence->cause == CAUSE_DUPLICATE_ADDRESS ||
			(there && refused_near_absence(there)) ||
			(here && refused_after_loading(here)))) {
		*append(&absence->ports) = port;
		return absence;
	}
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
		 socket ? text("%s has bound it since", process_text(end_snapshot(end), socket)) :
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
	} else if (receiver->machine) {
		struct finding *finding = stalled_reader_at(diagnosis, receiver, stall->port);

		if (finding)
			posted_now(finding, receiver);
		return finding;
	} else if (lasting) {
		return blame_port(diagnosis, CAUSE_STALLED_READER, receiver, stall->port);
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
