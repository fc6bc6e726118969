/* SPDX-License-Identifier: GPL-2.0 */
/* Links over RDMA, in the initial network namespace. */
#ifndef _RDG_RDMA_H
#define _RDG_RDMA_H

#include "link/link.h"

/*
 * Offers a link that holds a peer's request. The callee either becomes the
 * link's owner and returns true, or fills in @refusal and returns false. It
 * runs in rdma_cm's handler, and may sleep.
 */
typedef bool (*rdg_request_fn)(struct rdg_link *link, const struct rdg_key *key,
			       struct rdg_hello *refusal);

int rdg_rdma_init(void);
void rdg_rdma_exit(void);
int rdg_rdma_listen(rdg_request_fn request);
void rdg_rdma_unlisten(void);
struct rdg_link *rdg_rdma_create(void);

#endif /* _RDG_RDMA_H */
