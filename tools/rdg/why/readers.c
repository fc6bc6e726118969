// SPDX-License-Identifier: GPL-2.0
/* Processes that have stopped reading. Each gets one finding, for all of its sockets. */
#include "why/finding.h"

/* A socket that has room holds nobody up, so its reader gets more time. */
#define FORGOTTEN_MS 10000

static bool is_unread(const struct snapshot *snapshot, const struct rdg_info_socket *socket)
{
	if (!socket || socket->unread_ms == RDG_NEVER)
		return false;
	return socket->unread_ms >= (socket->waiters || process_is_stopped(snapshot, socket) ?
				     UNREAD_MS : FORGOTTEN_MS);
}

/* The latest moment at which nobody was reading a port of @machine, and it was full if @full. */
static const struct moment *last_unread(const struct machine *machine, const __u8 *ip, __u16 port,
					bool full)
{
	for (const struct moment *at = machine->latest; at; at = at->earlier) {
		const struct rdg_info_socket *socket = snapshot_socket(&at->snapshot, ip, port);

		if (is_unread(&at->snapshot, socket) && (socket->waiters || !full))
			return at;
	}
	return NULL;
}

static const char *reader_key(const struct moment *moment, const struct rdg_info_socket *socket)
{
	const struct holder *holder = snapshot_holder(&moment->snapshot, socket);
	__u32 pid = holder ? holder->pid : socket->pid;

	return text("%s %s %llu", machine_key(moment->machine), pid ? "pid" : "inode",
		    pid ?: socket->inode);
}

struct finding *stalled_reader_at(struct diagnosis *diagnosis, const struct end *end, __u16 port)
{
	const struct moment *moment = last_unread(end->machine, end->ip, port, true);

	if (!moment)
		return NULL;
	return finding_of(diagnosis, CAUSE_STALLED_READER,
			  reader_key(moment, snapshot_socket(&moment->snapshot, end->ip, port)));
}

static void report(struct diagnosis *diagnosis, const struct moment *moment,
		   const struct rdg_info_socket *socket)
{
	const char *process = process_text(&moment->snapshot, socket);
	const char *key = reader_key(moment, socket), *name = moment->machine->name;
	const char *address = ip_port_text(socket->local, socket->port);
	struct finding *finding = finding_of(diagnosis, CAUSE_STALLED_READER, key) ?:
		finding_get(diagnosis, socket->waiters ? CAUSE_STALLED_READER : CAUSE_UNREAD_SOCKET,
			    key, address);

	*append(&finding->hosts) = name;
	*append(&finding->addresses) = ip_text(socket->local);
	*append(&finding->ports) = socket->port;
	finding->title = text("%s %s%s on %s: %s", cause_words[finding->cause].title,
			      finding->subject, finding->ports.count == 1 ? "" :
			      text(" and %s", count_text(finding->ports.count - 1, "other port")),
			      name, process);
	finding_date(finding, moment, 0, true);
	if (finding->ports.count == 1 && process_is_stopped(&moment->snapshot, socket))
		evidence(finding, "A signal or a debugger had stopped that process%s.",
			 where(moment));
	evidence(finding, "%s, of user %u, had not read port %u for %s%s. It held %s in %s%s.",
		 process, socket->uid, socket->port, duration_text(socket->unread_ms),
		 where(moment), bytes_text(socket->recv_bytes),
		 count_text(socket->recv_datagrams, "datagram"), !socket->waiters ? "" :
		 text(", with %s waiting for room", count_text(socket->waiters, "connection")));
}

static void find_sockets(struct diagnosis *diagnosis, const struct machine *machine, bool full)
{
	for (const struct moment *at = machine->latest; at; at = at->earlier)
		for_each(socket, &at->snapshot.sockets)
			if (last_unread(machine, socket->local, socket->port, full) == at &&
			    (full || !last_unread(machine, socket->local, socket->port, true)))
				report(diagnosis, at, socket);
}

void find_idle_readers(struct diagnosis *diagnosis, const struct machine *machine)
{
	/* The full sockets go first, so that a process's others join their finding. */
	find_sockets(diagnosis, machine, true);
	find_sockets(diagnosis, machine, false);
}
