#include "compare/common_ground.h"

#include "query/caveats.h"
#include "query/skipped.h"

// @skipped leads from a name's key to a bit for each side that skipped it.
static bool hide_skipped(struct query *query, int side, GHashTable *skipped, GError **error)
{
	EACH_POINTER (const struct name, name, query->run->names) {
		unsigned sides = GPOINTER_TO_UINT(g_hash_table_lookup(skipped, name->key));

		if (name->kind != SITE_FUNCTION || !sides)
			continue;
		if (!query->selection.names)
			query->selection.names = g_new0(uint8_t, query->run->names->len + 1);

		uint8_t *choice = (uint8_t *)&query->selection.names[name->index];

		if (*choice & (NAME_FOCUSED | NAME_HIDDEN_BELOW) && !(sides & 1u << side))
			return set_error(error,
					 "%s needs the calls of %s, which --instrument skipped in "
					 "%s; name its callers or callees instead",
					 *choice & NAME_FOCUSED ? "--focus" : "--hide with /**",
					 name->shown, side_name(!side));
		*choice |= NAME_HIDDEN;
	}
	return true;
}

bool common_ground_select(struct query *const pair[2], uint64_t *count, GError **error)
{
	g_autoptr(GHashTable) skipped = g_hash_table_new(g_str_hash, g_str_equal);

	for (int side = 0; side < 2; side++) {
		const GArray *list = query_skipped(pair[side]);

		EACH_ELEMENT (const struct skipped, function, list) {
			void *key = (void *)function->name.key;
			unsigned sides = GPOINTER_TO_UINT(g_hash_table_lookup(skipped, key));

			g_hash_table_insert(skipped, key, GUINT_TO_POINTER(sides | 1u << side));
		}
	}
	*count = g_hash_table_size(skipped);
	return hide_skipped(pair[0], 0, skipped, error) && hide_skipped(pair[1], 1, skipped, error);
}
