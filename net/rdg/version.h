/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_VERSION_H
#define _RDG_VERSION_H

#define RDG_VERSION "0.2.0"

#endif /* _RDG_VERSION_H */
