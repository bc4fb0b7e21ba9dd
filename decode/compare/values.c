#include "compare/values.h"

#include "replay/walk.h"

static void want(GHashTable *wanted, const GHashTable *texts, const GArray *tokens)
{
	EACH_ELEMENT (struct nested_token, nested, tokens)
		if (key_is_value(nested->token.key) &&
		    !g_hash_table_contains((GHashTable *)texts, &nested->token.id))
			g_hash_table_add(wanted, &nested->token.id);
}

static void find_in(struct comparison *comparison, int side, const struct thread *thread)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GString) text = g_string_new(NULL);
	struct query *query = comparison->pair[side];

	EACH_POINTER (const struct difference, difference, comparison->differences) {
		if (difference->threads.of[side] != thread)
			continue;
		want(wanted, comparison->texts, difference->next[side]);
		want(wanted, comparison->texts, side ? NULL : difference->before);
	}
	if (!g_hash_table_size(wanted))
		return;

	struct anomalies counted = query->walker.anomalies;
	struct walk *walk = walk_create(&query->walker, thread, &query->selection);

	for (const struct event *event; g_hash_table_size(wanted) && (event = walk_next(walk));) {
		if (event->kind != EVENT_MARK || event->mark.kind != MARK_ATTR)
			continue;

		uint64_t hash = value_token(event, text).id;

		if (g_hash_table_remove(wanted, &hash))
			g_hash_table_insert(comparison->texts, g_memdup2(&hash, sizeof(hash)),
					    g_string_new_len(text->str, (gssize)text->len));
	}
	walk_destroy(walk);
	query->walker.anomalies = counted;
}

static void text_destroy(void *text)
{
	g_string_free(text, true);
}

void values_find_texts(struct comparison *comparison)
{
	comparison->texts = pool_table(
		comparison->pair[0]->pool,
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, text_destroy));
	EACH_POINTER (const struct difference, difference, comparison->differences)
		for (int side = 0; side < 2; side++)
			find_in(comparison, side, difference->threads.of[side]);
}

const GString *value_text(const struct comparison *comparison, const struct token *token)
{
	static const GString gone = { (char *)"?", 1 }; // the file has changed meanwhile

	return g_hash_table_lookup(comparison->texts, &token->id) ?: &gone;
}
