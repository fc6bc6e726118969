/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_LOOP_H
#define _RDG_LOOP_H

#include "link.h"

bool rdg_loop_serves(const struct rdg_key *key);
struct rdg_link *rdg_loop_create(void);

#endif /* _RDG_LOOP_H */
