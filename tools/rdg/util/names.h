/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDG_NAMES_H
#define RDG_NAMES_H

#include <linux/rdg.h>

#include "util/util.h"

/* The values of enum ibv_wc_status that get special treatment. */
#define WC_WR_FLUSH_ERR		5
#define WC_RETRY_EXC_ERR	12
#define WC_RNR_RETRY_EXC_ERR	13

/* Names by value, or for flags by bit number. */
struct names {
	const char *const *at;
	size_t count;
};

extern const struct names state_names, cause_names, stall_names;
extern const struct names transport_names, health_names;
extern const struct names module_flag_names, connection_flag_names, link_flag_names;
extern const struct names socket_flag_names;

/* What name_value() makes of a name from a later release. */
#define NAME_UNKNOWN 255

/* A value without a name goes by its number. */
const char *name_of(const struct names *names, __u64 value);
__u64 name_value(const struct names *names, const char *name);

const char *fault_text(const struct rdg_fault *fault);
/* "RDMA 198.18.0.1 -> 198.18.0.2", as in the kernel's log. */
const char *path_text(const struct rdg_path_name *name);
const char *versions_text(unsigned int lowest, unsigned int highest);

#endif /* RDG_NAMES_H */
