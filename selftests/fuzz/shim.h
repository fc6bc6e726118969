/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel as the protocol needs to build in user space. It comes
 * before every source file, and the kernel headers that it replaces are empty.
 */
#ifndef RDG_FUZZ_SHIM_H
#define RDG_FUZZ_SHIM_H

#include <asm/byteorder.h>
#include <linux/const.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define u8			__u8
#define u16			__u16
#define u32			__u32
#define u64			__u64
#define s32			__s32
#define U32_MAX			UINT32_MAX
#define U64_MAX			UINT64_MAX
#define PAGE_SIZE		4096UL

#define likely(x)		(x)
#define unlikely(x)		(x)
#define READ_ONCE(x)		(x)
#define WRITE_ONCE(x, value)	((x) = (value))
#define __stringify_1(x)	#x
#define __stringify(x)		__stringify_1(x)

#define cpu_to_be16		__cpu_to_be16
#define cpu_to_be32		__cpu_to_be32
#define cpu_to_be64		__cpu_to_be64
#define be16_to_cpu		__be16_to_cpu
#define be32_to_cpu		__be32_to_cpu
#define be64_to_cpu		__be64_to_cpu

#define min(a, b)		__builtin_elementwise_min((a) + 0, (b) + 0)
#define max(a, b)		__builtin_elementwise_max((a) + 0, (b) + 0)
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define clamp(n, low, high)	min(max(n, low), high)
#define div_u64(n, d)		((n) / (d))
#define is_power_of_2(n)	(__builtin_popcountll(n) == 1)
#define ffz(word)		__builtin_ctzl(~(word))
#define __set_bit(n, word)	(*(word) |= 1UL << (n))
#define __clear_bit(n, word)	(*(word) &= ~(1UL << (n)))
#define DIV_ROUND_UP		__KERNEL_DIV_ROUND_UP
#define container_of(pointer, type, member) \
	((type *)((uintptr_t)(pointer) - offsetof(type, member)))

#define LIST_POISON1		((void *)0x100)
#define LIST_POISON2		((void *)0x200)

struct list_head {
	struct list_head *next, *prev;
};

struct hlist_node {
	struct hlist_node *next, **pprev;
};

struct hlist_head {
	struct hlist_node *first;
};

#define GFP_KERNEL		0
#define GFP_ATOMIC		1
#define __GFP_NOWARN		2
#define __GFP_NOFAIL		4

/* The lowest bit says whether the next atomic allocation fails, and so on. */
extern unsigned int shim_failures;

void *kmalloc(size_t size, int flags);
void *kzalloc(size_t size, int flags);
void kfree(void *object);

#endif /* RDG_FUZZ_SHIM_H */
