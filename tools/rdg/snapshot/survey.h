/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of snapshot_take(). Those that ask about rdg's own need the module's part first. */
#ifndef RDG_SURVEY_H
#define RDG_SURVEY_H

#include <stdio.h>

#include "snapshot/snapshot.h"

#define set_text(array, string) snprintf(array, sizeof(typeof(array)), "%s", string)

/* netlink.c */
void survey_network(struct snapshot *snapshot);
void survey_management_qps(struct snapshot *snapshot);

/* holders.c */
void survey_holders(struct snapshot *snapshot);

#endif /* RDG_SURVEY_H */
