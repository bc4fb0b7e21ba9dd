#include "query/select.h"

#include <inttypes.h>

#include "base/suggest.h"
#include "common/config/settings.h"
#include "query/skipped.h"
#include "query/span_id.h"
#include "query/where.h"

#define SUBTREE_SUFFIX "/**"

// The least that query_select_around() shows on each side of a span.
#define MARGIN_NS 10000
#define MARGIN_TICKS 10

// Sets the elements of @chosen that @pattern matches. Return: whether there were any.
typedef bool matcher(const struct run *run, const char *pattern, void *chosen);

static bool match_threads(const struct run *run, const char *pattern, void *chosen)
{
	uint64_t number = 0;
	bool is_number = g_ascii_string_to_unsigned(pattern, 10, 0, UINT64_MAX, &number, NULL);
	bool found = false;

	EACH_POINTER (const struct thread, thread, run->threads) {
		struct human full = human_printf("%" PRIu64 ":%" PRIu64, thread->trace->info.pid,
						 thread->number);

		if (is_number ? thread->number == number
			      : glob_matches(pattern, full.text) ||
					glob_matches(pattern, thread->name))
			found = ((bool *)chosen)[thread->index] = true;
	}
	return found;
}

// The caller frees it.
static char *glob_of(const char *pattern)
{
	bool below = g_str_has_suffix(pattern, SUBTREE_SUFFIX);

	return g_strndup(pattern, strlen(pattern) - (below ? strlen(SUBTREE_SUFFIX) : 0));
}

static bool match_names(const struct run *run, const char *pattern, uint8_t *chosen,
			enum name_choice alone, enum name_choice subtree)
{
	bool below = g_str_has_suffix(pattern, SUBTREE_SUFFIX), found = false;
	g_autofree char *glob = glob_of(pattern);

	EACH_POINTER (const struct name, name, run->names) {
		if (name_matches(name, glob)) {
			chosen[name->index] |= below ? subtree : alone;
			found = true;
		}
	}
	return found;
}

static bool match_focused(const struct run *run, const char *pattern, void *chosen)
{
	return match_names(run, pattern, chosen, NAME_FOCUSED, NAME_FOCUSED);
}

static bool match_hidden(const struct run *run, const char *pattern, void *chosen)
{
	return match_names(run, pattern, chosen, NAME_HIDDEN, NAME_HIDDEN_BELOW);
}

static bool matches_in(const struct run *run, const char *pattern, matcher *match)
{
	void *chosen = g_malloc0(run ? MAX(run->names->len, run->threads->len) + 1 : 0);
	bool found = run && match(run, pattern, chosen);

	g_free(chosen);
	return found;
}

static void hint_at_name(const struct query *query, const char *flag, const char *pattern)
{
	struct suggestion nearest = { .typed = pattern };

	EACH_POINTER (const struct name, name, query->run->names)
		if (name->kind <= SITE_FUNCTION)
			suggestion_offer(&nearest, name->text);
	if (nearest.best)
		query_hint(query, "%s '%s' matches no name; did you mean '%s'?", flag, pattern,
			   nearest.best);
	else
		query_hint(query, "%s '%s' matches no name; `rectrace report` lists them", flag,
			   pattern);
}

// Return: whether @pattern matches a skipped function. `diff` speaks of those by itself.
static bool hint_at_skipped(struct query *query, const char *flag, const char *pattern,
			    bool matches_others)
{
	g_autofree char *glob = glob_of(pattern);
	g_autofree char *why =
		query->other && matches_others ? NULL : skipped_explain(query_skipped(query), glob);

	if (why)
		sentences_add(query->hints, "%s '%s' %s; it shows under its callers", flag, pattern,
			      why);
	return why;
}

// Return: whether @pattern matches in either run. Sets *@is_known if it does, or if a hint says why
// not.
static bool match_one(struct query *query, const char *flag, const char *pattern, matcher *match,
		      void *chosen, bool *is_known)
{
	bool found = match(query->run, pattern, chosen) || matches_in(query->other, pattern, match);

	*is_known =
		(match != match_threads && hint_at_skipped(query, flag, pattern, found)) || found;
	return found;
}

// A value is one pattern or, if it matches nothing as such, several with commas between them.
static bool match_all(struct query *query, const char *flag, const GPtrArray *values,
		      matcher *match, void *chosen)
{
	const struct run *run = query->run;
	bool found = false, is_known;

	EACH_POINTER (const char, value, values) {
		g_auto(GStrv) parts = g_strsplit(*value ? value : " ", ",", -1);

		found |= match_one(query, flag, value, match, chosen, &is_known);
		if (is_known)
			continue;
		for (char **part = parts; *part; part++) {
			found |=
				match_one(query, flag, g_strstrip(*part), match, chosen, &is_known);
			if (is_known || run->followed)
				continue;
			if (match == match_threads)
				query_hint(query,
					   "%s '%s' matches no thread; `rectrace info` lists them",
					   flag, *part);
			else
				hint_at_name(query, flag, *part);
		}
	}
	return found || (values && run->followed);
}

static bool select_threads_and_names(struct query *query, const struct query_options *options,
				     GError **error)
{
	struct selection *selection = &query->selection;

	if (options->threads) {
		bool *threads = g_new0(bool, query->run->threads->len + 1);

		g_free((void *)selection->threads);
		selection->threads = threads;
		if (!match_all(query, "--thread", options->threads, match_threads, threads))
			return set_error(error, "--thread selects nothing");
	}
	if (options->focus || options->hide) {
		uint8_t *names = g_new0(uint8_t, query->run->names->len + 1);

		g_free((void *)selection->names);
		selection->names = names;
		selection->focus =
			match_all(query, "--focus", options->focus, match_focused, names);
		if (options->focus && !selection->focus)
			return set_error(error, "--focus selects nothing");
		match_all(query, "--hide", options->hide, match_hidden, names);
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
	bool found = false;

	EACH_POINTER (const struct name, name, query->run->names)
		if (name->kind <= SITE_FUNCTION && name_matches(name, glob))
			found = wanted[name->index] = true;
	if (!hint_at_skipped(query, flag, glob, found) && !found)
		hint_at_name(query, flag, glob);
	return found ? wanted : NULL;
}
