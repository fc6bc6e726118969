/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_LANES_H
#define _RDG_LANES_H

#include "compat.h"

int rdg_lane_tos(u8 lane);
int rdg_lanes_sysctl(rdg_ctl_table *table, int write, void *buffer, size_t *len, loff_t *pos);

#endif /* _RDG_LANES_H */
