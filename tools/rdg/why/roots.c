// SPDX-License-Identifier: GPL-2.0
/*
 * Faults that a snapshot shows on a host itself. To its links and its peers they all
 * look like lost packets, so these come first. One that explains why a pair is not
 * working becomes the pair's root, and the other detectors add their symptoms to it.
 */
#include <netinet/in.h>
#include <string.h>

#include "snapshot/network.h"
#include "why/finding.h"

/* Hosts that were both running for this long cannot be one before and after a restart. */
#define OVERLAP_MS 1000

/* Of a snapshot that was taken without the module, this is not known. */
static bool is_isolated(const struct snapshot *snapshot)
{
	/* Release 0.1.0 had settings, and RDMA, only in the initial namespace. */
	return snapshot->loaded &&
	       (snapshot->module.flags & RDG_MODULE_ISOLATED || !snapshot->settings.count);
}

/* The module looks for devices only once a socket is bound, so it may be wrong until then. */
static bool may_find_device(const struct snapshot *snapshot)
{
	static const char *const virtual_kinds[] = { "loopback", "veth", "bridge", "dummy", "tun" };

	for_each(interface, &snapshot->interfaces) {
		bool is_virtual = false;

		for (size_t i = 0; i < ARRAY_SIZE(virtual_kinds); i++)
			is_virtual |= !strcmp(interface->kind, virtual_kinds[i]);
		if (interface->addresses.count && (!is_virtual || port_under(snapshot, interface)))
			return true;
	}
	return false;
}

static void find_isolation(struct diagnosis *diagnosis, const struct machine *machine)
{
	const struct snapshot *snapshot = &machine->latest->snapshot;
	const struct value *refused = values_find(&snapshot->counters, "tx_isolated");
	struct finding *finding;

	if (!is_isolated(snapshot))
		return;
	/* Sockets that talk only to each other need no way out. */
	if (!(refused && refused->value) &&
	    (snapshot->connections.count || may_find_device(snapshot))) {
		note(diagnosis, "%s is a network namespace that has not reached other hosts.",
		     machine->name);
		return;
	}
	finding = blame_machine(diagnosis, CAUSE_ISOLATED, machine);
	finding_date(finding, machine->latest, 0, true);
	if (snapshot->settings.count)
		evidence(finding, "There, net.rdg.tcp is 0, and no address has an RDMA device.");
	else
		evidence(finding, "Its rdg (%s) reaches other hosts only from the initial one.",
			 escaped(snapshot->module.version));
	if (refused && refused->value)
		evidence(finding, "%s to other hosts failed with ENETUNREACH.",
			 count_text(refused->value, "call"));
}

static bool has_dead_qp(const struct port *port)
{
	return port && !strcmp(port->management_qp, "ERR");
}

static struct finding *blame_dead_device(struct diagnosis *diagnosis, const struct moment *moment,
					 const struct port *port)
{
	const char *device = escaped(port->device);
	struct finding *finding = blame_machine(diagnosis, CAUSE_DEAD_DEVICE, moment->machine);

	retitle(finding, "%s on %s can make no connection", device, moment->machine->name);
	finding_date(finding, moment, 0, true);
	*append(&finding->devices) = device;
	evidence(finding, "Queue pair 1 of %s/%u is in the error state%s.", device, port->port,
		 where(moment));
	if (!strncmp(device, "rxe", 3) && *port->interface)
		evidence(finding,
			 "To cure it: rdma link delete %s; rdma link add %s type rxe netdev %s",
			 device, device, escaped(port->interface));
	return finding;
}

/* Faults that need no connection to show. */
void find_host_faults(struct diagnosis *diagnosis, const struct machine *machine)
{
	find_isolation(diagnosis, machine);
	/* While the port is down, making the device again would not help. */
	for_each(port, &machine->latest->snapshot.ports)
		if (has_dead_qp(port) && !strcmp(port->state, "ACTIVE"))
			blame_dead_device(diagnosis, machine->latest, port);
}

/* The checks below return the finding, if @end has that fault at @moment. */

static struct finding *check_isolation(struct diagnosis *diagnosis, const struct end *end,
				       const struct moment *moment)
{
	if (!is_isolated(&moment->snapshot))
		return NULL;
	return finding_of(diagnosis, CAUSE_ISOLATED, machine_key(moment->machine));
}

/* The port for the end's own address; without interfaces, the one that it last used. */
static const struct port *port_of(const struct end *end, const struct snapshot *snapshot)
{
	const struct interface *interface = interface_with(snapshot, end->ip);

	if (interface)
		return port_under(snapshot, interface);
	for_each(view, &end->views)
		if (*view->info->device && !view->connection->moves.count)
			return snapshot_port(snapshot, view->info->device, view->info->device_port);
	if (snapshot->ports.count == 1 && !snapshot->knows_interfaces)
		return snapshot->ports.at;
	return NULL;
}

/* An interface loses its IPv6 addresses when it is set down, but the link has left a trace. */
static const struct interface *former_interface(const struct end *end,
						const struct snapshot *snapshot)
{
	const struct port *port = port_of(end, snapshot);

	if (!port || ip_is_v4(end->ip))
		return NULL;
	return interface_named(snapshot, port->interface);
}

static struct finding *check_interface(struct diagnosis *diagnosis, const struct end *end,
				       const struct moment *moment)
{
	const struct snapshot *snapshot = &moment->snapshot;
	const struct interface *own = interface_with(snapshot, end->ip) ?:
				      former_interface(end, snapshot);
	const struct interface *broken = broken_under(snapshot, own);
	const struct port *port = port_of(end, snapshot);
	struct finding *finding;
	const char *name;

	/* A bond's traffic does not need the port that was found first. */
	if (port && (!strcmp(port->state, "ACTIVE") ||
		     (own && strcmp(carrier_of(snapshot, own)->name, port->interface))))
		port = NULL;
	if (!broken && !port)
		return NULL;

	finding = blame(diagnosis, CAUSE_PORT_DOWN, end);
	name = escaped(broken ? broken->name : *port->interface ? port->interface : port->device);
	retitle(finding, "%s %s on %s", name,
		broken && strcmp(broken->state, "down") ? "has no carrier" : "is down",
		end_text(end));
	if (broken || *port->interface)
		*append(&finding->interfaces) = name;
	if (interface_with(snapshot, end->ip))
		interface_evidence(finding, end->name, moment, end->ip);
	if (port)
		evidence(finding, "%s's RDMA port %s/%u is %s (%s)%s.", end->name,
			 escaped(port->device), port->port, escaped(port->state),
			 escaped(port->physical_state), where(moment));
	if (has_dead_qp(port_of(end, snapshot)))
		evidence(finding,
			 "The device's queue pair 1 is in error too, so once the port is back, delete the device and add it again.");
	return finding;
}

static struct finding *check_address(struct diagnosis *diagnosis, const struct end *end,
				     const struct moment *moment)
{
	struct finding *finding;

	if (snapshot_owns(&moment->snapshot, end->ip) || !end->views.count)
		return NULL;
	finding = blame(diagnosis, CAUSE_ADDRESS_MOVED, end);
	retitle(finding, "The address %s left %s", ip_text(end->ip), end->machine->name);
	evidence(finding, "No interface of %s has %s%s.", end->machine->name, ip_text(end->ip),
		 where(moment));
	return finding;
}

static struct finding *check_route(struct diagnosis *diagnosis, const struct end *end,
				   const struct moment *moment)
{
	struct finding *finding;

	if (!snapshot_owns(&moment->snapshot, end->ip) ||
	    !lacks_route(&moment->snapshot, end->ip, end->other->ip))
		return NULL;
	finding = blame(diagnosis, CAUSE_NO_ROUTE, end);
	retitle(finding, "No route on %s to %s", end_text(end), end_text(end->other));
	*append(&finding->addresses) = ip_text(end->other->ip);
	if (!route_evidence(finding, end, moment))
		evidence(finding, "No route of %s covers %s, so it cannot answer%s.", end->name,
			 ip_text(end->other->ip), where(moment));
	return finding;
}

static struct finding *check_management_qp(struct diagnosis *diagnosis, const struct end *end,
					   const struct moment *moment)
{
	const struct port *port = port_of(end, &moment->snapshot);

	return has_dead_qp(port) ? blame_dead_device(diagnosis, moment, port) : NULL;
}

static struct finding *check_service_port(struct diagnosis *diagnosis, const struct end *end,
					  const struct moment *moment)
{
	const struct snapshot *ours = &moment->snapshot, *theirs = end_snapshot(end->other);
	struct finding *finding;

	if (!ours->loaded || !theirs || !theirs->loaded || !ours->ports.count ||
	    !theirs->ports.count || ours->module.service_port == theirs->module.service_port)
		return NULL;
	finding = blame(diagnosis, CAUSE_PORT_MISMATCH, end);
	retitle(finding, "Different service ports: %u on %s, and %u on %s",
		ours->module.service_port, end_text(end), theirs->module.service_port,
		end_text(end->other));
	*append(&finding->ports) = ours->module.service_port;
	*append(&finding->ports) = theirs->module.service_port;
	evidence(finding, "%s dials and listens on service port %u, but %s on %u.", end->name,
		 ours->module.service_port, end->other->name, theirs->module.service_port);
	return finding;
}

/* Each of these can bring about those after it. */
static struct finding *(*const checks[])(struct diagnosis *diagnosis, const struct end *end,
					 const struct moment *moment) = {
	check_isolation, check_interface, check_address, check_route, check_management_qp,
	check_service_port,
};

/* Whether the connection wanted its best path, or lost it, and has not had it since. */
static bool is_in_trouble(const struct view *view)
{
	const struct rdg_info_connection *info = view->info;

	if (info->state == RDG_STATE_UP)
		return info->flags & RDG_CONN_FALLBACK;
	return info->failed_attempts || info->flags & RDG_CONN_UNREACHABLE ||
	       (info->last_cause.cause && info->last_cause.cause != RDG_CAUSE_IDLE);
}

static bool pair_is_in_trouble(const struct pair *pair, bool latest)
{
	for_both(end, pair->ends)
		for_each(view, &end->views)
			if ((!latest || view->moment == end->machine->latest) &&
			    is_in_trouble(view))
				return true;
	return false;
}

/* Looks at the hosts' latest snapshots, or else at all the earlier ones. */
static struct finding *run_checks(struct diagnosis *diagnosis, const struct pair *pair, bool latest)
{
	struct finding *root = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(checks) && !root; i++) {
		for_both(end, pair->ends) {
			const struct moment *at = end->machine ? end->machine->latest : NULL;
			struct finding *finding = NULL;

			if (at && latest)
				finding = checks[i](diagnosis, end, at);
			while (at && !latest && !finding && (at = at->earlier))
				finding = checks[i](diagnosis, end, at);
			if (finding)
				finding_date(finding, at, 0, true);
			root = root ?: finding;
			if (root && root->cause == CAUSE_PORT_MISMATCH)
				break;
		}
	}
	return root;
}

/* A cold standby may have the address ready, on an interface that is down. */
static bool answers_for(const struct snapshot *snapshot, const __u8 *ip)
{
	return snapshot_has_address(snapshot, ip) &&
	       !broken_under(snapshot, interface_with(snapshot, ip));
}

/* Another machine than @end's whose latest snapshot has the address, or NULL. */
static const struct machine *other_owner(const struct diagnosis *diagnosis, const struct end *end)
{
	/* Such an address need only be unique on its own link. */
	if (IN6_IS_ADDR_LINKLOCAL((const struct in6_addr *)end->ip))
		return NULL;
	for_each(machine, &diagnosis->scene.machines)
		if (machine != end->machine && answers_for(&machine->latest->snapshot, end->ip))
			return machine;
	return NULL;
}

static struct finding *blame_duplicate(struct diagnosis *diagnosis, const struct end *end,
				       const struct machine *rival)
{
	struct finding *finding = blame(diagnosis, CAUSE_DUPLICATE_ADDRESS, end);

	retitle(finding, "Both %s and %s have the address %s", end->machine->name, rival->name,
		ip_text(end->ip));
	*append(&finding->hosts) = rival->name;
	finding_date(finding, rival->latest, 0, true);
	interface_evidence(finding, end->machine->name, end->machine->latest, end->ip);
	interface_evidence(finding, rival->name, rival->latest, end->ip);
	evidence(finding, "It is in both %s and %s. If it moved between the two, take them again.",
		 moment_text(end->machine->latest), moment_text(rival->latest));
	return finding;
}

/* @from is NULL if there is no snapshot of the host that had the address. */
static struct finding *blame_move(struct diagnosis *diagnosis, const struct end *end,
				  const struct machine *from, const struct machine *to)
{
	struct finding *finding = blame(diagnosis, CAUSE_ADDRESS_MOVED, end);

	retitle(finding, "The address %s moved from %s to %s", ip_text(end->ip),
		from ? from->name : "another host", to->name);
	*append(&finding->hosts) = to->name;
	if (from) {
		*append(&finding->hosts) = from->name;
		evidence(finding, "%s has a connection from that address, but no longer has it.",
			 from->name);
	}
	interface_evidence(finding, to->name, to->latest, end->ip);
	return finding;
}

/* Whether the rdg that @end's peer took for a restart was running beside the one before. */
static bool ran_beside_its_predecessor(const struct end *end)
{
	const struct view *own = end_view(end), *witness = end_view(end->other);
	const struct rdg_info_drop *last = NULL;

	if (!own || !witness || !witness->info->peer_restarts ||
	    own->info->state != RDG_STATE_UP || witness->info->state != RDG_STATE_UP ||
	    own->info->link_id != witness->info->link_id)
		return false;
	for_each(drop, &witness->connection->history)
		if (drop->age_ms >= witness->info->peer_restart_ms)
			last = drop;
	/* Each host counts back from the start of the link that they share. */
	return last && own->moment->snapshot.module.uptime_ms + witness->info->state_ms >
		       last->age_ms + last->lifetime_ms + own->info->state_ms + OVERLAP_MS;
}

/* Without the owners' snapshots, the peer can still tell that they took turns. */
static struct finding *check_returns(struct diagnosis *diagnosis, const struct end *end)
{
	const struct view *witness = end_view(end->other);
	struct finding *finding;

	if (!witness || !witness->info->peer_returns)
		return NULL;
	finding = blame(diagnosis, witness->info->peer_returns > 1 ? CAUSE_DUPLICATE_ADDRESS :
			CAUSE_ADDRESS_MOVED, end);
	evidence(finding,
		 "%s met two instances of rdg there in turn (%s to the one before), which no restart can cause.",
		 end->other->name, count_text(witness->info->peer_returns, "return"));
	return finding;
}

/* To a peer, a change of the host behind an address looks like a restart. */
static struct finding *check_owners(struct diagnosis *diagnosis, const struct end *end)
{
	const struct machine *rival = other_owner(diagnosis, end);
	const struct view *witness = end_view(end->other);
	struct finding *finding;

	if (rival && answers_for(end_snapshot(end), end->ip))
		finding = blame_duplicate(diagnosis, end, rival);
	else if (rival)
		finding = blame_move(diagnosis, end, end->machine, rival);
	else if (witness && witness->info->peer_returns > 1)
		finding = check_returns(diagnosis, end);
	else if (end->former)
		finding = blame_move(diagnosis, end, end->former->moment->machine, end->machine);
	else if (ran_beside_its_predecessor(end))
		finding = blame_move(diagnosis, end, NULL, end->machine);
	else
		finding = check_returns(diagnosis, end);
	if (!finding)
		return NULL;

	if (witness && witness->info->peer_restarts) {
		finding_date(finding, witness->moment, witness->info->peer_restart_ms, false);
		evidence(finding, "%s took that for %s of its peer, the last %s.", end->other->name,
			 count_text(witness->info->peer_restarts, "restart"),
			 when(witness->moment, witness->info->peer_restart_ms));
	}
	/* The peer has not found the new owner yet. */
	if (rival && witness && witness->info->state != RDG_STATE_UP &&
	    witness->info->failed_attempts)
		finding_date(finding, witness->moment, 0, true);
	return finding;
}

void find_root(struct diagnosis *diagnosis, struct pair *pair)
{
	if (pair->local)
		return;
	for_both(end, pair->ends)
		pair->owners = pair->owners ?: check_owners(diagnosis, end);
	if (pair->owners && pair->owners->ongoing)
		pair->root = pair->owners;
	else if (pair_is_in_trouble(pair, true))
		pair->root = run_checks(diagnosis, pair, true);
	else if (!pair->owners && pair_is_in_trouble(pair, false))
		pair->root = run_checks(diagnosis, pair, false);
	pair->root = pair->root ?: pair->owners;
	if (pair->root)
		pair->causes |= CAUSE_BIT(pair->root->cause);
}
