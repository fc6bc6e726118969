/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_PERNET_H
#define _RDG_PERNET_H

int rdg_pernet_init(void);
void rdg_pernet_exit(void);

#endif /* _RDG_PERNET_H */
