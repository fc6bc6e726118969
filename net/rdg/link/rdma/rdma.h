/* SPDX-License-Identifier: GPL-2.0 */
/* Links over RDMA, in the initial network namespace. */
#ifndef _RDG_RDMA_H
#define _RDG_RDMA_H

#include "link/link.h"

/**
 * struct rdg_rdma_user - who is told about the network; both functions may sleep
 * @request: offers a link that holds a peer's request. The callee either becomes
 *	the link's owner and returns true, or fills in @refusal and returns false.
 * @network_changed: links should be polled. If @hopeful, something has come back
 *	or appeared, and dials that were failing are worth repeating at once.
 */
struct rdg_rdma_user {
	bool (*request)(struct rdg_link *link, const struct rdg_key *key,
			struct rdg_hello *refusal);
	void (*network_changed)(bool hopeful);
};

int rdg_rdma_init(void);
void rdg_rdma_exit(void);
int rdg_rdma_listen(const struct rdg_rdma_user *user);
void rdg_rdma_unlisten(void);
struct rdg_link *rdg_rdma_create(void);

#endif /* _RDG_RDMA_H */
