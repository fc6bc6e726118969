/* SPDX-License-Identifier: GPL-2.0 */
/* Which addresses may stand in for each other, on this host and on its peers. */
#ifndef _RDG_RAILS_H
#define _RDG_RAILS_H

#include "netns.h"

bool rdg_rails_are_set(struct net *net);

#endif /* _RDG_RAILS_H */
