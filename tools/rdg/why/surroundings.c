// SPDX-License-Identifier: GPL-2.0
/* What a host's interfaces and routes say about a fault. */
#include "snapshot/network.h"
#include "why/finding.h"

void interface_evidence(struct finding *finding, const char *name, const struct moment *moment,
			const __u8 *ip)
{
	const struct interface *interface = interface_with(&moment->snapshot, ip);

	if (interface)
		evidence(finding, "%s has %s on %s%s.", name, ip_text(ip),
			 stack_text(&moment->snapshot, interface), where(moment));
}

bool route_evidence(struct finding *finding, const struct end *end, const struct moment *moment)
{
	const struct route *route = snapshot_route(&moment->snapshot, end->ip, end->other->ip);

	if (route)
		evidence(finding, "%s's route to %s %s%s.", end->name, end->other->name,
			 route_text(route), where(moment));
	return route;
}
