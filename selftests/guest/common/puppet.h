/* SPDX-License-Identifier: GPL-2.0 */
/* What cases ask of the puppet over TCP. The same for 32 and 64 bits. */
#ifndef COMMON_PUPPET_H
#define COMMON_PUPPET_H

#include "ends.h"

#define PUPPET_PORT	7000

enum puppet_verb {
	PUPPET_OPEN,		/* at other; len is the receive buffer, or 0 */
	PUPPET_CLOSE,
	PUPPET_SEND,
	PUPPET_EXPECT,
	PUPPET_ECHO,
};

/* The answer is a struct end: the one that was opened or used. */
struct puppet_order {
	int verb;
	int family;
	struct end end;
	struct end other;
	int first;
	int count;
	int len;
};

struct end order_puppet(struct puppet_order order);

#endif /* COMMON_PUPPET_H */
