/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers of the kernel's library that the oldest supported kernels lack. Kbuild includes this
 * before every source, so none of them has to know. compat.h has what depends on the network stack.
 */
#ifndef _RDG_BACKPORTS_H
#define _RDG_BACKPORTS_H

#include "rdg_features.h"

#ifndef RDG_HAVE_RB_ADD
#include "proto/search.h"

static inline struct rb_node *rb_find(const void *key, const struct rb_root *tree,
				      int (*cmp)(const void *key, const struct rb_node *node))
{
	struct rb_node *node = rdg_rb_lower_bound(key, tree, cmp);

	return node && !cmp(key, node) ? node : NULL;
}

static inline void rb_add(struct rb_node *node, struct rb_root *tree,
			  bool (*less)(struct rb_node *a, const struct rb_node *b))
{
	struct rb_node **at, *above = NULL;

	for (at = &tree->rb_node; *at; at = less(node, above) ? &above->rb_left : &above->rb_right)
		above = *at;
	rb_link_node(node, above, at);
	rb_insert_color(node, tree);
}

static inline void rb_add_cached(struct rb_node *node, struct rb_root_cached *tree,
				 bool (*less)(struct rb_node *a, const struct rb_node *b))
{
	rb_add(node, &tree->rb_root, less);
	tree->rb_leftmost = rb_first(&tree->rb_root);
}
#endif

#ifndef RDG_HAVE_KMALLOC_SIZE_ROUNDUP
#include <linux/log2.h>

/* The caches have powers of two, and two sizes in between. */
static inline size_t kmalloc_size_roundup(size_t size)
{
	return size > 64 && size <= 96 ? 96 : size > 128 && size <= 192 ? 192 :
	       roundup_pow_of_two(size);
}
#endif

/* rdg never sleeps while it has a page mapped. */
#ifndef RDG_HAVE_KMAP_LOCAL_PAGE
#include <linux/highmem.h>

#define kmap_local_page kmap_atomic
#define kunmap_local kunmap_atomic
#endif

#ifndef RDG_HAVE_BVEC_KMAP_LOCAL
#include <linux/bvec.h>
#include <linux/highmem.h>

static inline void *bvec_kmap_local(struct bio_vec *part)
{
	return kmap_local_page(part->bv_page) + part->bv_offset;
}

static inline void memcpy_from_bvec(char *to, struct bio_vec *part)
{
	void *mapped = bvec_kmap_local(part);

	memcpy(to, mapped, part->bv_len);
	kunmap_local(mapped);
}

static inline void memcpy_to_bvec(struct bio_vec *part, const char *from)
{
	void *mapped = bvec_kmap_local(part);

	memcpy(mapped, from, part->bv_len);
	kunmap_local(mapped);
	flush_dcache_page(part->bv_page);
}
#endif

#ifndef RDG_HAVE_IOV_ITER_GET_PAGES2
#include <linux/uio.h>

static inline ssize_t iov_iter_get_pages2(struct iov_iter *from, struct page **pages, size_t len,
					  unsigned int count, size_t *offset)
{
	ssize_t n = iov_iter_get_pages(from, pages, len, count, offset);

	if (n > 0)
		iov_iter_advance(from, n);
	return n;
}
#endif

#endif /* _RDG_BACKPORTS_H */
