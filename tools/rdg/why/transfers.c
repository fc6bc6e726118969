// SPDX-License-Identifier: GPL-2.0
/*
 * Refused transfers. They give notes and not findings: a peer that uses a cookie after its
 * region was revoked is refused in normal work, and the counters tell neither when nor with whom.
 */
#include "why/finding.h"

/* As in "3 since rdg was loaded, 1 of them since a.json", or NULL for none. */
static const char *tally_text(const struct machine *machine, const char *counter)
{
	const struct snapshot *now = &machine->latest->snapshot;
	const struct snapshot *first = &machine->earliest->snapshot;
	const struct value *new = values_find(&now->counters, counter);
	const struct value *old = values_find(&first->counters, counter);
	const char *words;

	if (!new || !new->value)
		return NULL;
	words = text("%llu since rdg was loaded", new->value);
	if (first == now || !same_instance(first, now) || !old || old->value > new->value)
		return words;
	return text("%s, %llu of them since %s", words, new->value - old->value,
		    moment_text(machine->earliest));
}

void note_refused_transfers(struct diagnosis *diagnosis, const struct machine *machine)
{
	const char *failed = tally_text(machine, "tx_failed_transfer");
	const char *refused = tally_text(machine, "rx_chunks_refused");

	if (failed)
		note(diagnosis,
		     "Transfers that %s asked for were refused: %s. The network is not at fault. The program was told why: ENOENT for a wrong or revoked cookie, ERANGE for a wrong range or alignment, EACCES for a missing right, EBUSY for a value that kept changing, or EOPNOTSUPP for a peer whose rdg has no transfers. The tracepoint rdg_failure shows the peer and the reason.",
		     machine->name, failed);
	if (refused)
		note(diagnosis,
		     "%s has refused chunks of its peers' transfers for their cookie, range or rights: %s. That failed only those transfers' datagrams. \"rdg info sockets\" there shows who lends memory now.",
		     machine->name, refused);
}
