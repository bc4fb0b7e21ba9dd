#include "instrument/args_names.h"

#include "query/name_pattern.h"
#include "render/message.h"

char **wanted_names_split(const char *list)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	const char *start = list;
	int depth = 0;

	for (const char *at = list;; at++) {
		depth += (*at == '<' || *at == '(') - (depth && (*at == '>' || *at == ')'));
		if (*at && (*at != ',' || (depth && at[1] == ' ' && strpbrk(at, ">)"))))
			continue;
		g_autofree char *word = g_strndup(start, (size_t)(at - start));

		g_strv_builder_add(words, word);
		if (!*at)
			return g_strv_builder_end(words);
		start = at + 1;
		depth = 0;
	}
}

bool wanted_name_matches(struct wanted_name *wanted, const GPtrArray *spellings)
{
	EACH_POINTER (const char, spelling, spellings) {
		if (glob_matches(wanted->glob, spelling))
			return wanted->matched_as_written = true;
		if (wanted->symbols && g_hash_table_contains(wanted->symbols, spelling))
			return true;
	}
	return false;
}

bool wanted_name_widen(struct wanted_name *wanted, const GPtrArray *names)
{
	g_autoptr(GPtrArray) meant = names_meant(names, wanted->glob);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) distinct = g_ptr_array_new();

	if (!meant->len && !wanted->question)
		wanted->question = names_suggest(names, wanted->glob, SITE_FUNCTION, false);
	if (!wanted->symbols)
		wanted->symbols = text_table_create(NULL);
	EACH_POINTER (struct name, name, meant)
		if (g_hash_table_add(wanted->symbols, g_strdup(name->symbol)) &&
		    g_hash_table_add(seen, (char *)name->shown))
			g_ptr_array_add(distinct, name);

	g_autofree char *list = names_list(distinct);

	if (distinct->len > 1 && !strpbrk(wanted->glob, "*?"))
		warn_user("--args '%s' stands for %s", wanted->glob, list);
	return meant->len;
}
