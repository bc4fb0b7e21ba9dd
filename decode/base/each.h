// Loops over GLib's containers. Each declares @item as a pointer to @type. The container must not
// change meanwhile. An array may be NULL.
#pragma once

#include <glib.h>

// The elements of a GArray.
#define EACH_ELEMENT(type, item, array)                           \
	for (type *item = (array) ? (void *)(array)->data : NULL; \
	     item && item < (type *)(void *)(array)->data + (array)->len; item++)

// The pointers in a GPtrArray, except those that are NULL.
#define EACH_POINTER(type, item, array)                                                    \
	for (type * item, **item##_at = (array) ? (type **)(array)->pdata : NULL;          \
	     item##_at && item##_at < (type **)(array)->pdata + (array)->len; item##_at++) \
		if (!(item = *item##_at)) {                                                \
		} else

// The values of a GTree, in the order of their keys.
#define EACH_VALUE(type, item, tree)                                               \
	for (type * item, *item##_at = (void *)g_tree_node_first((GTree *)(tree)); \
	     item##_at && (item = g_tree_node_value((GTreeNode *)item##_at));      \
	     item##_at = (void *)g_tree_node_next((GTreeNode *)item##_at))
