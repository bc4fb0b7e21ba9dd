#include "query/select.h"

#include <inttypes.h>

#include "common/config/settings.h"
#include "query/name_text.h"
#include "query/skipped.h"
#include "query/span_id.h"
#include "query/where.h"

#define SUBTREE_SUFFIX "/**"

// The least that query_select_around() shows on each side of a span.
#define MARGIN_NS 10000
#define MARGIN_TICKS 10

// Sets the elements of @chosen, if it is given. Return: whether @pattern matches any.
static bool match_threads(const struct run *run, const char *pattern, bool *chosen)
{
	uint64_t number = 0;
	bool is_number = g_ascii_string_to_unsigned(pattern, 10, 0, UINT64_MAX, &number, NULL);
	bool found = false;

	EACH_POINTER (const struct thread, thread, run->threads) {
		struct human full = human_printf("%" PRIu64 ":%" PRIu64, thread->trace->info.pid,
						 thread->number);

		bool matches = is_number ? thread->number == number
					 : glob_matches(pattern, full.text) ||
						   glob_matches(pattern, thread->name);

		found |= matches;
		if (matches && chosen)
			chosen[thread->index] = true;
	}
	return found;
}

static bool choose_threads(const struct query *query, const char *pattern, bool *chosen)
{
	return match_threads(query->run, pattern, chosen) ||
	       (query->other && match_threads(query->other, pattern, NULL));
}

// A value is one pattern or, if it matches nothing as such, several with commas between them.
static char **split_value(const char *value)
{
	char **parts = g_strsplit(*value ? value : " ", ",", -1);

	for (char **part = parts; *part; part++)
		g_strstrip(*part);
	return parts;
}

static bool select_threads(struct query *query, const GPtrArray *values, bool *chosen)
{
	bool found = query->run->followed;

	EACH_POINTER (const char, value, values) {
		g_auto(GStrv) parts = split_value(value);

		if (choose_threads(query, value, chosen)) {
			found = true;
			continue;
		}
		for (char **part = parts; *part; part++)
			if (choose_threads(query, *part, chosen))
				found = true;
			else if (!query->run->followed)
				query_hint(query,
					   "--thread '%s' matches no thread; `rectrace info` lists "
					   "them",
					   *part);
	}
	return found;
}

// Says what @pattern, typed as @text, stands for, where that is not plain. Return: whether it
// matches in either run. `diff` speaks of skipped functions by itself.
static bool hint_at_pattern(struct query *query, const char *flag, const char *text,
			    const struct name_pattern *pattern)
{
	bool found = pattern->reading != AS_NOTHING;
	g_autofree char *why = query->other && found
				       ? NULL
				       : skipped_explain_pattern(query_skipped(query), pattern);

	query_hint_at_choice(query, flag, pattern);
	if (why)
		sentences_add(query->hints, "%s '%s' %s; it shows under its callers", flag, text,
			      why);
	if (why || found || query->run->followed)
		return found;

	g_autofree char *question =
		names_suggest(query->run->names, pattern->glob, SITE_FUNCTION, false);

	query_hint(query, "%s '%s' matches no name; %s", flag, text,
		   question ?: "`rectrace report` lists them");
	return false;
}

static const struct name_pattern *pattern_of(const struct query *query, const char *text)
{
	bool below = g_str_has_suffix(text, SUBTREE_SUFFIX);
	g_autofree char *glob =
		g_strndup(text, strlen(text) - (below ? strlen(SUBTREE_SUFFIX) : 0));

	return query_pattern(query, glob, SITE_BLOCK);
}

// Whether @value is one name, though it may hold commas.
static bool is_one_name(struct query *query, const char *value, char **parts)
{
	const struct name_pattern *whole = pattern_of(query, value);
	g_autofree char *why = skipped_explain_pattern(query_skipped(query), whole);
	const char *first = parts[0] ?: "";

	if (whole->reading <= AS_SHORTENED || why)
		return true;
	// A piece of a list, such as "Q<char*", is no glob that was meant.
	if (whole->reading != AS_NOTHING && whole->has_listed_star)
		return true;
	for (; *parts; parts++)
		if (pattern_of(query, *parts)->reading <= AS_WRITTEN)
			return false;
	// If its first comma is inside brackets, a hint about its parts would not help.
	return whole->reading != AS_NOTHING ||
	       (strpbrk(first, "<(") && !strpbrk(first, ">)") && !strstr(first, "operator"));
}

static bool choose_names(struct query *query, const char *text, bool hides, uint8_t *chosen)
{
	const struct name_pattern *pattern = pattern_of(query, text);
	bool below = g_str_has_suffix(text, SUBTREE_SUFFIX);

	EACH_POINTER (const struct name, name, query->run->names)
		if (name_pattern_matches(pattern, name))
			chosen[name->index] |= !hides  ? NAME_FOCUSED
					       : below ? NAME_HIDDEN_BELOW
						       : NAME_HIDDEN;
	return hint_at_pattern(query, hides ? "--hide" : "--focus", text, pattern);
}

// Brackets may also belong to different names, as in 'a<1,b>2'.
static bool choose_listed(struct query *query, const char *value, bool hides, uint8_t *chosen)
{
	g_auto(GStrv) parts = split_value(value);
	bool found = false;

	if ((!parts[1] && !strcmp(parts[0], value)) || is_one_name(query, value, parts))
		return choose_names(query, value, hides, chosen);
	for (char **part = parts; *part; part++)
		found |= choose_names(query, *part, hides, chosen);
	return found;
}

static bool select_names(struct query *query, const GPtrArray *values, bool hides, uint8_t *chosen)
{
	bool found = values && query->run->followed;

	EACH_POINTER (const char, value, values) {
		g_auto(GStrv) parts = name_text_split(value);

		if (!parts[1] || is_one_name(query, value, parts)) {
			found |= choose_listed(query, value, hides, chosen);
			continue;
		}
		for (char **part = parts; *part; part++)
			found |= choose_listed(query, *part, hides, chosen);
	}
	return found;
}

static bool select_threads_and_names(struct query *query, const struct query_options *options,
				     GError **error)
{
	struct selection *selection = &query->selection;

	if (options->threads) {
		bool *threads = g_new0(bool, query->run->threads->len + 1);

		g_free((void *)selection->threads);
		selection->threads = threads;
		if (!select_threads(query, options->threads, threads))
			return set_error(error, "--thread selects nothing");
	}
	if (options->focus || options->hide) {
		uint8_t *names = g_new0(uint8_t, query->run->names->len + 1);

		g_free((void *)selection->names);
		selection->names = names;
		selection->focus = select_names(query, options->focus, false, names);
		if (options->focus && !selection->focus)
			return set_error(error, "--focus selects nothing");
		select_names(query, options->hide, true, names);
	}
	return true;
}

bool query_parse_time(const struct query *query, const char *flag, const char *value,
		      uint64_t *time, GError **error)
{
	if (!value)
		return true;
	if (!query->run->logical && !parse_duration(value, time))
		return set_error(
			error,
			"%s: expected a duration with its unit, such as 250us or 1.5s, not '%s'",
			flag, value);
	if (query->run->logical &&
	    !g_ascii_string_to_unsigned(value, 10, 0, UINT64_MAX, time, NULL))
		return set_error(error,
				 "%s: this trace has the logical clock, which knows no durations; "
				 "give a plain number of ticks, not '%s'",
				 flag, value);
	return true;
}

static bool select_times(struct query *query, const struct query_options *options, GError **error)
{
	const struct run *run = query->run;
	struct selection *selection = &query->selection;

	if (!query_parse_time(query, "--from", options->from, &selection->from, error) ||
	    !query_parse_time(query, "--to", options->to, &selection->to, error) ||
	    !query_parse_time(query, "--min", options->min, &selection->min, error))
		return false;
	if (options->to && (!selection->to || selection->to < selection->from))
		return set_error(error, "--to %s is not after %s", options->to,
				 options->from ? "--from" : "the start");
	if (selection->from > run->end && !run->followed)
		query_hint(query, "--from %s is past the end: the run lasts %s", options->from,
			   human_duration(run->end, run->logical).text);
	return true;
}

static bool knows_callers(const struct run *run)
{
	EACH_POINTER (const struct trace, trace, run->traces)
		EACH_POINTER (const struct site, site, trace->sites)
			if (site->caller_address)
				return true;
	return false;
}

// One function with a line shows that its module's debug information was read.
static void warn_of_missing_lines(const struct query *query)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

	EACH_POINTER (const struct name, name, query->run->names)
		if (name->module && name->line)
			g_hash_table_add(known, (char *)name->module);
	EACH_POINTER (const struct name, name, query->run->names)
		if (name->module && name->kind == SITE_FUNCTION &&
		    g_hash_table_add(known, (char *)name->module))
			query_warn(query,
				   "found no line numbers for %s; build it with -g, or give "
				   "--debug-dir",
				   name->module);
}

bool query_select(struct query *query, const struct query_options *options, GError **error)
{
	query->source = options->source;
	query->callers = options->callers;
	query->selection.depth = (uint32_t)min_u64(options->depth, UINT32_MAX);
	query->selection.less_probes = options->less_probes;
	if (options->less_probes && query->run->events && !run_probe_cost(query->run).stamped_ps)
		return set_error(error, "--less-probes needs times, and the trace has the logical "
					"clock or no measured cost");
	if (!select_times(query, options, error) ||
	    !select_threads_and_names(query, options, error) ||
	    (options->spans && !select_by_ids(query, options->spans, error)) ||
	    (options->where && !select_by_values(query, options->where, error)))
		return false;
	if (options->source)
		warn_of_missing_lines(query);
	if (options->callers && !knows_callers(query->run))
		query_hint(query,
			   "the trace holds no callers; record traced functions with --callers");
	return true;
}

void query_refresh(struct query *query, const struct query_options *options)
{
	// This cannot fail: in a followed run, a pattern may match what is yet to come.
	select_threads_and_names(query, options, NULL);
}

bool query_select_around(struct query *query, const char *text, GError **error)
{
	struct selection *selection = &query->selection;
	const struct run *run = query->run;
	struct found_span span;

	if (selection_has_window(selection))
		return set_error(
			error,
			"--around chooses the window, and so do --from and --to; give only one");
	if (!span_id_resolve(query, "--around", text, &span, error))
		return false;

	uint64_t margin = max_u64(span.end - span.start, run->logical ? MARGIN_TICKS : MARGIN_NS);

	selection->from = span.start - min_u64(span.start, margin);
	selection->to = span.end + margin;
	// With the logical clock, no other thread has anything at the same time.
	if (run->logical && !selection->threads) {
		bool *threads = g_new0(bool, run->threads->len);

		threads[span.thread->index] = true;
		selection->threads = threads;
	}
	return true;
}

bool *query_match_spans(struct query *query, const char *flag, const char *glob)
{
	bool *wanted = pool_new(query->pool, bool, query->run->names->len + 1);
	const struct name_pattern *pattern = query_pattern(query, glob, SITE_FUNCTION);

	EACH_POINTER (const struct name, name, query->run->names)
		wanted[name->index] = name_pattern_matches(pattern, name);
	return hint_at_pattern(query, flag, glob, pattern) ? wanted : NULL;
}
