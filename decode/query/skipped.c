#include "query/skipped.h"

#include "common/base/file.h"
#include "common/config/filter.h"
#include "query/name_pattern.h"
#include "read/names.h"
#include "read/spelling.h"
#include "symbols/debug_file.h"

#define RULES_EXPLAINED 5

// Takes over @string.
static const char *keep(GStringChunk *strings, char *string)
{
	const char *kept = g_string_chunk_insert_const(strings, string);

	g_free(string);
	return kept;
}

static char *symbol_of(struct debug_files *files, const struct module *module,
		       struct skipped_function function)
{
	if (function.name.size)
		return text_to_string(function.name);

	struct debug_file *file = debug_files_find(files, module);
	char *symbol = file ? debug_file_function(file, &function.address, true) : NULL;

	return symbol ?: offset_text(module ? module->path : "", function.address);
}

GArray *skipped_list(struct pool *pool, const struct run *run)
{
	GArray *list = pool_array(pool, struct skipped);
	GStringChunk *strings = pool_strings(pool);
	struct pool *scratch = pool_create();
	struct debug_files *files = debug_files_create(scratch, run->options.debug_dirs);

	EACH_VALUE (const struct module_plan, plan, run->plans) {
		struct cursor cur = cursor_of(plan->list);

		for (struct skipped_function function; skipped_take(&cur, &function);) {
			g_autofree char *symbol = symbol_of(files, plan->module, function);
			struct skipped skipped = { plan, function.address,
						   keep(strings, text_to_string(function.reason)),
						   name_of_symbol(symbol, run->options.full_names,
								  strings) };

			g_array_append_val(list, skipped);
		}
	}

	GPtrArray *names = pool_pointers(scratch, g_ptr_array_new());

	EACH_ELEMENT (struct skipped, skipped, list)
		g_ptr_array_add(names, &skipped->name);
	spellings_assign(names, &run->options, strings);
	pool_destroy(scratch);
	return list;
}

const GArray *query_skipped(struct query *query)
{
	if (!query->skipped)
		query->skipped = skipped_list(query->pool, query->run);
	return query->skipped;
}

static char *explain(const GArray *list, const struct name_pattern *pattern)
{
	const struct skipped *first = NULL;
	uint64_t count = 0;

	EACH_ELEMENT (const struct skipped, skipped, list)
		if (name_pattern_matches(pattern, &skipped->name) && !count++)
			first = skipped;
	if (count > 1)
		return g_strdup_printf("matches %s that --instrument skipped, such as %s",
				       human_amount(count, "function").text, first->name.shown);
	return first ? g_strdup_printf("matches %s, which --instrument skipped (%s)",
				       first->name.shown, first->reason)
		     : NULL;
}

char *skipped_explain(const GArray *list, const char *glob)
{
	return explain(list, &(struct name_pattern){ glob, AS_WRITTEN, SITE_FUNCTION });
}

char *skipped_explain_pattern(const GArray *list, const struct name_pattern *pattern)
{
	struct name_pattern wider = *pattern;
	char *why = NULL;

	for (wider.reading = AS_EXACT; !why && wider.reading <= pattern->reading; wider.reading++)
		why = explain(list, &wider);
	return why;
}

// A rule that only hides a skipped function has its wish.
static void explain_filter(GPtrArray *sentences, const GArray *list, const char *filter)
{
	AUTO_BUFFER struct buffer rules = { 0 };
	// The comma keeps a filter that begins with "@" from being taken for a path.
	g_autofree char *value = g_strconcat(",", filter, NULL);

	if (filter_parse(&rules, value))
		return;
	for (struct rule rule = { 0 };
	     sentences->len < RULES_EXPLAINED && filter_next(buffer_text(&rules), &rule);) {
		g_autofree char *glob = text_to_string(rule.glob);
		g_autofree char *why = rule.field == RULE_NAME && (rule.rank & 1 || rule.subtree)
					       ? skipped_explain(list, glob)
					       : NULL;

		if (why)
			sentences_add(sentences, "the filter rule '%.*s' %s", (int)rule.text.size,
				      rule.text.data, why);
	}
}

void skipped_explain_filters(GPtrArray *sentences, const GArray *list, const struct run *run)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	EACH_POINTER (const struct trace, trace, run->traces)
		if (list->len && *trace_filter(trace) &&
		    g_hash_table_add(seen, (void *)trace_filter(trace)))
			explain_filter(sentences, list, trace_filter(trace));
}
