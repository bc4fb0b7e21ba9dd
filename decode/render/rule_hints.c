#include "render/rule_hints.h"

#include "common/base/file.h"
#include "common/config/filter.h"
#include "query/skipped.h"
#include "read/names.h"
#include "read/open.h"
#include "render/message.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"

#define RULES_EXAMINED 20

// A function that no rule let through is not in the trace, so the symbols are asked too.
static const GPtrArray *all_names(struct rule_hints *hints)
{
	const struct query *query = hints->query;

	if (hints->names)
		return hints->names;

	const struct trace *first = query->run->traces->pdata[0];
	struct debug_files *files = debug_files_create(query->pool, NULL);
	GPtrArray *names = pool_pointers(query->pool, g_ptr_array_new());

	g_ptr_array_extend(names, query->run->names, NULL, NULL);
	EACH_POINTER (const struct module, module, first->modules) {
		struct debug_file *file = debug_files_find(files, module);

		if (file)
			names_add_symbols(names, debug_file_symtab(file), query->pool);
	}
	return hints->names = names;
}

static bool any_matches(const GPtrArray *names, const char *glob)
{
	EACH_POINTER (const struct name, name, names)
		if (name->kind <= SITE_FUNCTION && name_matches(name, glob))
			return true;
	return false;
}

// The recorder also knows each function with its template arguments, and with its parameters.
static bool any_matches_in_full(const GPtrArray *names, const char *glob)
{
	EACH_POINTER (const struct name, name, names) {
		g_autofree char *instance = demangle_to_instance(name->symbol);
		g_autofree char *full = demangle_to_full(name->symbol);

		if (glob_matches(glob, instance) || glob_matches(glob, full))
			return true;
	}
	return false;
}

// A span that a rule has hidden is known nowhere. So a rule that @hides is not taken for a slip.
static void hint_at_rule(struct rule_hints *hints, const char *what, const char *glob, bool hides)
{
	if (!*glob || any_matches(hints->query->run->names, glob))
		return;

	const GPtrArray *names = all_names(hints);

	if (any_matches(names, glob) || any_matches_in_full(names, glob))
		return;

	g_autoptr(GPtrArray) meant = names_meant(names, glob);
	g_autofree char *question = names_suggest(meant, glob, SITE_FUNCTION, true);

	if (question)
		warn_user("%s '%s' is not a whole name, as the recorder needs; %s", what, glob,
			  question);
	else if (!hides && (question = names_suggest(names, glob, SITE_FUNCTION, true)))
		warn_user("%s '%s' matches no name; %s", what, glob, question);
}

void hint_at_setting(struct rule_hints *hints, const char *setting, const char *glob)
{
	hint_at_rule(hints, setting, glob, false);
}

static void hint_at_trigger(struct rule_hints *hints, const char *glob, const char *when)
{
	const GPtrArray *recorded = hints->query->run->names;

	if (any_matches(recorded, glob) || any_matches_in_full(recorded, glob))
		return;

	const GPtrArray *names = all_names(hints);
	g_autoptr(GPtrArray) meant = names_meant(names, glob);
	g_autofree char *why = skipped_explain(query_skipped(hints->query), glob);
	// A function that has not been called is no slip.
	g_autofree char *question =
		any_matches(names, glob) || any_matches_in_full(names, glob)
			? NULL
			: names_suggest(meant->len ? meant : names, glob, SITE_FUNCTION, true);

	if (why)
		warn_user("the trigger '%s' %s", glob, why);
	else
		warn_user("the trigger '%s' matches no name recorded%s%s%s", glob, when,
			  question ? "; " : "", question ?: "");
}

void hint_at_live_triggers(const char *path, const struct trigger_list *list)
{
	g_autoptr(GError) error = NULL;
	struct run *run = run_open((const char *[]){ path, NULL },
				   &(struct run_options){ .offline = true }, &error);

	// The trace may lie in another container.
	if (!run)
		return;

	struct rule_hints hints = { query_create(run) };

	for (size_t i = 0; i < list->count; i++)
		hint_at_trigger(&hints, list->items[i].name, " so far");
	query_destroy(hints.query);
	run_close(run);
}

static void add_trigger_names(GPtrArray *globs, const char *text)
{
	g_autofree struct trigger_list *list = g_new(struct trigger_list, 1);

	if (triggers_parse(list, text))
		return;
	for (size_t i = 0; i < list->count && globs->len < TRIGGERS_MAX; i++)
		sentences_add(globs, "%s", list->items[i].name);
}

void hint_at_past_triggers(struct rule_hints *hints)
{
	g_autoptr(GPtrArray) globs = sentences_create();

	EACH_POINTER (const struct trace, trace, hints->query->run->traces)
		EACH_ELEMENT (const struct change, change, trace->changes)
			if (change->kind == CHANGE_TRIGGERS)
				add_trigger_names(globs, change->text);
	EACH_POINTER (const char, glob, globs)
		hint_at_trigger(hints, glob, "");
}

void hint_at_filter(struct rule_hints *hints)
{
	AUTO_BUFFER struct buffer rules = { 0 };
	// The comma keeps a filter that begins with "@" from being taken for a path.
	g_autofree char *value =
		g_strconcat(",", trace_filter(hints->query->run->traces->pdata[0]), NULL);
	struct rule rule = { 0 };

	if (filter_parse(&rules, value))
		return;
	for (unsigned i = 0; i < RULES_EXAMINED && filter_next(buffer_text(&rules), &rule); i++) {
		g_autofree char *glob = text_to_string(rule.glob);

		if (rule.field == RULE_NAME)
			hint_at_rule(hints, "the filter rule", glob, !(rule.rank & 1));
	}
}
