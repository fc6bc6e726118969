/* SPDX-License-Identifier: GPL-2.0 */
/* Links over RDMA. */
#ifndef _RDG_RDMA_H
#define _RDG_RDMA_H

#include "link/link.h"

int rdg_rdma_init(void);
void rdg_rdma_exit(void);
int rdg_rdma_net_init(struct net *net);
void rdg_rdma_net_stop(struct net *net);
void rdg_rdma_net_exit(struct net *net);
int rdg_rdma_listen(void);
void rdg_rdma_unlisten(void);
void rdg_rdma_hold(struct net *net);
void rdg_rdma_release(struct net *net);
bool rdg_rdma_serves(struct net *net);
struct rdg_link *rdg_rdma_create(void);

#endif /* _RDG_RDMA_H */
