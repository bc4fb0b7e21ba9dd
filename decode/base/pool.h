// A pool owns memory and containers, and frees them all together, the newest first.
#pragma once

#include <glib.h>

struct pool *pool_create(void);
void pool_destroy(struct pool *pool);

void *pool_take(struct pool *pool, void *thing, GDestroyNotify destroy);

// Each of these returns what it hands over to @pool. New memory and new elements are zeroed.
#define pool_keep(pool, thing, destroy) pool_take(pool, thing, (GDestroyNotify)(destroy))
#define pool_new(pool, type, count) ((type *)pool_take(pool, g_new0(type, count), g_free))
#define pool_array(pool, type) pool_keep(pool, g_array_new(0, 1, sizeof(type)), g_array_unref)
#define pool_pointers(pool, array) pool_keep(pool, array, g_ptr_array_unref)
#define pool_table(pool, table) pool_keep(pool, table, g_hash_table_unref)
#define pool_tree(pool, order) pool_keep(pool, g_tree_new(order), g_tree_unref)
#define pool_strings(pool) pool_keep(pool, g_string_chunk_new(1 << 16), g_string_chunk_free)
