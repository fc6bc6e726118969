// SPDX-License-Identifier: GPL-2.0
/* Kbuild compiles each part alone, and defines RDG_HAVE_* for those that work. */

#ifdef PROBE_SOCKADDR_UNSIZED
#include <linux/socket.h>
const size_t rdg_probe = sizeof(struct sockaddr_unsized);
#endif

#ifdef PROBE_REGISTER_NET_SYSCTL_SZ
#include <net/net_namespace.h>
const void *rdg_probe = register_net_sysctl_sz;
#endif

#ifdef PROBE_TIMER_DELETE_SYNC
#include <linux/timer.h>
const void *rdg_probe = timer_delete_sync;
#endif

#ifdef PROBE_CONST_CTL_TABLE
#include <linux/sysctl.h>
#include <linux/build_bug.h>
int (*rdg_probe)(const struct ctl_table *table, int write, void *buffer, size_t *len, loff_t *pos);
static_assert(__same_type(proc_dointvec, *rdg_probe));
#endif

#ifdef PROBE_TCP_SENDPAGE_LOCKED
#include <net/tcp.h>
const void *rdg_probe = tcp_sendpage_locked;
#endif

/* rxe gained namespaces together with the hook that closes its sockets in them. */
#ifdef PROBE_RXE_NETNS
#include <rdma/ib_verbs.h>
#include <rdma/rdma_netlink.h>
const size_t rdg_probe = offsetof(struct rdma_link_ops, dellink);
#endif

#ifdef PROBE_SOCK_CUSTOM_SOCKOPT
#include <linux/net.h>
const int rdg_probe = SOCK_CUSTOM_SOCKOPT;
#endif

#ifdef PROBE_RB_ADD
#include <linux/rbtree.h>
const void *rdg_probe = rb_add;
#endif

#ifdef PROBE_KMALLOC_SIZE_ROUNDUP
#include <linux/slab.h>
const void *rdg_probe = kmalloc_size_roundup;
#endif

#ifdef PROBE_KMAP_LOCAL_PAGE
#include <linux/highmem.h>
const void *rdg_probe = kmap_local_page;
#endif

#ifdef PROBE_BVEC_KMAP_LOCAL
#include <linux/bvec.h>
const void *rdg_probe = bvec_kmap_local;
#endif

#ifdef PROBE_IOV_ITER_GET_PAGES2
#include <linux/uio.h>
const void *rdg_probe = iov_iter_get_pages2;
#endif

#ifdef PROBE_SK_ERROR_REPORT
#include <net/sock.h>
const void *rdg_probe = sk_error_report;
#endif

#ifdef PROBE_SK_MEM_RECLAIM_FINAL
#include <net/sock.h>
const void *rdg_probe = sk_mem_reclaim_final;
#endif

#ifdef PROBE_PER_CPU_FW_ALLOC
#include <net/sock.h>
const size_t rdg_probe = offsetof(struct proto, per_cpu_fw_alloc);
#endif

#ifdef PROBE_SOCK_SUPPORT_ZC
#include <linux/net.h>
const int rdg_probe = SOCK_SUPPORT_ZC;
#endif
