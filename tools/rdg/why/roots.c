// SPDX-License-Identifier: GPL-2.0
/*
 * Faults that a snapshot shows on a host itself. To its links and its peers they all
 * look like lost packets, so these come first. One that explains why a pair is not
 * working becomes the pair's root, and the other detectors add their symptoms to it.
 */
#include <string.h>

#include "snapshot/network.h"
#include "why/finding.h"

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

void find_root(struct diagnosis *diagnosis, struct pair *pair)
{
	if (pair->local)
		return;
	for_both(end, pair->ends)
		pair->owners = pair->owners ?: find_owners(diagnosis, end);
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
