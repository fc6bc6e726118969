/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Choosing a link's MTU, which is fixed once it is connected. A link is replaced
 * when its MTU has become too large for the path, or needlessly small. The caller
 * serialises all calls, and none of them sleeps.
 */
#ifndef _RDG_PROTO_MTU_H
#define _RDG_PROTO_MTU_H

#include <linux/types.h>

/**
 * struct rdg_mtu - what a connection has learnt about the size of its packets
 * @offered: our own limit when the latest link was negotiated
 * @cap: set while the path is taken for a black hole, which silently drops packets
 *	that are larger than this allows
 * @last_cap: a @cap that has been lifted on trial; 0 once a larger MTU has worked
 * @strikes: links in a row that lost long frames and completed none
 */
struct rdg_mtu {
	u16 offered;
	u16 cap;
	u16 last_cap;
	u8 strikes;
};

/**
 * struct rdg_mtu_evidence - what became of a link's frames
 * @mtu: the link's; 0 if its transport has none
 * @largest_completed: the longest frame that got through
 * @largest_lost: the longest in flight when the device gave up resending, or 0
 */
struct rdg_mtu_evidence {
	u16 mtu;
	u32 largest_completed;
	u32 largest_lost;
};

u16 rdg_mtu_limit(const struct rdg_mtu *mtu, u16 path);
bool rdg_mtu_is_outdated(const struct rdg_mtu *mtu, u16 path, u16 in_use);
bool rdg_mtu_end_link(struct rdg_mtu *mtu, const struct rdg_mtu_evidence *link);
void rdg_mtu_lift_cap(struct rdg_mtu *mtu);

#endif /* _RDG_PROTO_MTU_H */
