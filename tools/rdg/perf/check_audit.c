// SPDX-License-Identifier: GPL-2.0
/* rdg perf check: comparing what arrives with what was sent. */
#include <endian.h>
#include <string.h>

#include "perf/check.h"

static bool is_datagram(const struct check_audit *audit, __u64 number,
			const void *data, size_t length)
{
	return check_size(&audit->plan, number) == length &&
	       check_compare(&audit->plan, number, data, length) == length;
}

/*
 * Finds the number of an intact datagram. The shortest have no room for their
 * numbers, so this tries each within reach, the nearest to the expected first.
 */
static bool identify(const struct check_audit *audit, const void *data,
		     size_t length, __u64 *number)
{
	for (__u64 distance = 0; distance < CHECK_REACH; distance++) {
		*number = audit->next + distance;
		if (is_datagram(audit, *number, data, length))
			return true;
		*number = audit->next - distance - 1;
		if (distance < audit->next &&
		    is_datagram(audit, *number, data, length))
			return true;
	}
	return false;
}

bool check_tally_is_clean(const struct check_tally *tally)
{
	for (size_t i = 0; i < NR_CHECK_FAULTS; i++)
		if (tally->faults[i])
			return false;
	return true;
}

static void remember_first(struct check_audit *audit, const void *data,
			   size_t length)
{
	struct check_tally *tally = &audit->tally;

	if (!check_tally_is_clean(tally))
		return;
	tally->first_number = audit->next;
	tally->first_size = check_size(&audit->plan, audit->next);
	tally->first_length = length;
	tally->first_offset = check_compare(&audit->plan, audit->next, data,
					    length);
}

/* Counts one arrival, and advances @audit->next by at most CHECK_REACH. */
void check_audit_datagram(struct check_audit *audit, const void *data,
			  size_t length)
{
	__u64 number, *faults = audit->tally.faults;
	bool intact = identify(audit, data, length, &number);

	if (!intact || number != audit->next)
		remember_first(audit, data, length);
	audit->tally.datagrams++;
	audit->tally.bytes += length;

	/* A damaged datagram's number cannot be trusted, so it takes the next. */
	if (!intact) {
		faults[CHECK_DAMAGED]++;
		number = audit->next;
	}
	if (number >= audit->next) {
		faults[CHECK_LOST] += number - audit->next;
		while (audit->next < number)
			audit->missing[audit->next++ % CHECK_REACH] = true;
		audit->next++;
	} else if (audit->missing[number % CHECK_REACH]) {
		faults[CHECK_LOST]--;
		faults[CHECK_REORDERED]++;
	} else {
		faults[CHECK_DUPLICATED]++;
	}
	audit->missing[number % CHECK_REACH] = false;
}

/* The other end says that it sent @sent datagrams, and no more will come. */
void check_audit_finish(struct check_audit *audit, __u64 sent)
{
	if (sent <= audit->next)
		return;
	remember_first(audit, "", 0);
	audit->tally.faults[CHECK_LOST] += sent - audit->next;
}

void check_tally_encode(const struct check_tally *tally, __be64 *words)
{
	memcpy(words, tally, sizeof(*tally));
	for (size_t i = 0; i < CHECK_TALLY_WORDS; i++)
		words[i] = htobe64(words[i]);
}

void check_tally_decode(struct check_tally *tally, const __be64 *words)
{
	__u64 values[CHECK_TALLY_WORDS];

	for (size_t i = 0; i < CHECK_TALLY_WORDS; i++)
		values[i] = be64toh(words[i]);
	memcpy(tally, values, sizeof(*tally));
}
