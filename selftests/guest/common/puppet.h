/* SPDX-License-Identifier: GPL-2.0 */
/* What cases ask of the puppet over TCP. The same for 32 and 64 bits. */
#ifndef COMMON_PUPPET_H
#define COMMON_PUPPET_H

#include "areas.h"

#define PUPPET_PORT	7000

enum puppet_verb {
	PUPPET_OPEN,		/* at other; len is the receive buffer, or 0 */
	PUPPET_CLOSE,
	PUPPET_SEND,
	PUPPET_EXPECT,
	PUPPET_ECHO,
	/* The functions of areas.h. */
	PUPPET_MAP,
	PUPPET_UNMAP,
	PUPPET_PAINT,
	PUPPET_EXPECT_PATTERN,
	PUPPET_EXPECT_ONLY_PATTERN,
	PUPPET_WIPE,
	PUPPET_EXPECT_BLANK,
	PUPPET_GET_WORD,
	PUPPET_SET_WORD,
	/* Those of transfers.h. */
	PUPPET_LEND,
	PUPPET_REVOKE,
	PUPPET_TRANSFER,
	PUPPET_COMPLETE,
	PUPPET_RECEIVE_COOKIE,
};

/* The answer is the same order, with its results filled in. */
struct puppet_order {
	int verb;
	int family;
	struct end end;
	struct end other;
	int first;
	int count;
	int len;
	__aligned_u64 value;
	struct area area;
	struct rdg_transfer_request request;
	struct rdg_completion completion;
};

struct puppet_order order_puppet(struct puppet_order order);

/* Gives an area that has all else its mapping, in this process. */
struct area map_area(struct area area);

#endif /* COMMON_PUPPET_H */
