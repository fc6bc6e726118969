/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding one's place in a tree again, after a break in a long walk. The caller
 * keeps the tree from changing during a call.
 */
#ifndef _RDG_PROTO_SEARCH_H
#define _RDG_PROTO_SEARCH_H

#include <linux/rbtree.h>

/**
 * rdg_rb_lower_bound() - find the first node that does not sort before a key
 * @key: the key
 * @tree: the tree
 * @cmp: compares @key with a node, as for rb_find()
 *
 * Return: the node, or NULL if all sort before @key.
 */
static inline struct rb_node *
rdg_rb_lower_bound(const void *key, const struct rb_root *tree,
		   int (*cmp)(const void *key, const struct rb_node *node))
{
	struct rb_node *node = tree->rb_node, *found = NULL;

	while (node) {
		if (cmp(key, node) <= 0) {
			found = node;
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return found;
}

#endif /* _RDG_PROTO_SEARCH_H */
