/* SPDX-License-Identifier: GPL-2.0 */
/* What is fixed when the module is built or loaded. */
#ifndef _RDG_PARAMS_H
#define _RDG_PARAMS_H

#include <linux/mm.h>
#include <linux/sizes.h>

/* Datagrams, ports or sockets to handle in one hold of a lock, in a walk of any length. */
#define RDG_STEP 256

/* The most datagrams that a socket is given, or given back, in one hold of its lock. */
#define RDG_BATCH 32

/*
 * A payload up to this long is copied to and from frames, and a longer one has pages.
 * With 64 KiB pages, half of one would be too much to copy under a lock.
 */
#define RDG_DGRAM_SHORT min_t(u32, PAGE_SIZE / 2, SZ_8K)

extern unsigned short rdg_family;
extern unsigned short rdg_service_port;
extern unsigned short rdg_tcp_port;
extern bool rdg_rds_compat;

/* Random and never 0: tells a peer that we have restarted. */
extern u64 rdg_instance;
extern u64 rdg_loaded_at;

#endif /* _RDG_PARAMS_H */
