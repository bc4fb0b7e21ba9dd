// Names, gathered by a text that they have in common.
#pragma once

#include "read/run.h"

typedef struct name_groups {
	GPtrArray *all; // each group is a GPtrArray of struct name
	GHashTable *by_text;
} name_groups_t; // g_autoptr() needs a name of one word

static inline struct name_groups *name_groups_create(void)
{
	struct name_groups *groups = g_new(struct name_groups, 1);

	groups->all = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	groups->by_text = text_table_create(NULL);
	return groups;
}

static inline void name_groups_destroy(struct name_groups *groups)
{
	g_hash_table_unref(groups->by_text);
	g_ptr_array_unref(groups->all);
	g_free(groups);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_groups_t, name_groups_destroy)

static inline void name_groups_add(struct name_groups *groups, struct text text, struct name *name)
{
	g_autofree char *key = text_to_string(text);
	GPtrArray *group = g_hash_table_lookup(groups->by_text, key);

	if (!group) {
		g_ptr_array_add(groups->all, group = g_ptr_array_new());
		g_hash_table_insert(groups->by_text, g_steal_pointer(&key), group);
	}
	g_ptr_array_add(group, name);
}
