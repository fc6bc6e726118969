/* SPDX-License-Identifier: GPL-2.0 */
/* Links over TCP. */
#ifndef _RDG_TCP_H
#define _RDG_TCP_H

#include "link/link.h"

int rdg_tcp_init(void);
void rdg_tcp_exit(void);
int rdg_tcp_listen(struct net *net);
void rdg_tcp_unlisten(struct net *net);
struct rdg_link *rdg_tcp_create(void);

#endif /* _RDG_TCP_H */
