/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDG_PROTO_EXPORT_H
#define _RDG_PROTO_EXPORT_H

#ifdef CONFIG_RDG_KUNIT_TEST
#include <linux/export.h>
#define RDG_EXPORT_FOR_KUNIT(symbol) EXPORT_SYMBOL_GPL(symbol)
#else
#define RDG_EXPORT_FOR_KUNIT(...)
#endif

#endif /* _RDG_PROTO_EXPORT_H */
