#include "query/query.h"

#include <fnmatch.h>

#include "base/suggest.h"
#include "base/units.h"
#include "common/config/settings.h"
#include "query/notices.h"
#include "query/where.h"
#include "read/open.h"
#include "render/message.h"

#define SUBTREE_SUFFIX "/**"

static struct {
	GPtrArray *threads, *focus, *hide, *debug_dirs, *where, *spans;
	const char *from, *to, *min;
	uint64_t depth;
	bool source, full_names, callers;
} given;

const struct flag thread_flags[] = {
	{ "thread", "THREAD", FLAG_LIST, &given.threads,
	  "Only this thread: its number, PID:NUMBER, or a glob over its name; repeatable" },
	{ 0 },
};

const struct flag selection_flags[] = {
	{ "from", "TIME", FLAG_TEXT, &given.from,
	  "Start this long into the run, as in 1.5s or 200ms; ticks with the logical clock" },
	{ "to", "TIME", FLAG_TEXT, &given.to, "End this long into the run" },
	{ "depth", "N", FLAG_COUNT, &given.depth, "Leave out calls more than N deep" },
	{ "min", "DURATION", FLAG_TEXT, &given.min, "Leave out calls shorter than this" },
	{ "focus", "GLOB", FLAG_LIST, &given.focus,
	  "Only calls of these names, as roots, with all that they call; repeatable" },
	{ "hide", "GLOB", FLAG_LIST, &given.hide,
	  "Leave out these names but keep what they call; GLOB/** leaves that out too; "
	  "repeatable" },
	{ "where", WHERE_FORM, FLAG_LIST, &given.where,
	  "Only spans with this value, as roots; also != < <= > >=; repeat it and all must hold" },
	{ "span", "ID", FLAG_LIST, &given.spans,
	  "Only this span, [PID:]THREAD:N, with all that it calls; repeatable" },
	{ 0 },
};

#define DEBUG_DIR_FLAG                                    \
	"debug-dir", "DIR", FLAG_LIST, &given.debug_dirs, \
		"Look here too for the debug files of stripped binaries; repeatable"

const struct flag naming_flags[] = {
	{ "source", NULL, FLAG_SWITCH, &given.source, "Show the file and line of each name" },
	{ "full-names", NULL, FLAG_SWITCH, &given.full_names,
	  "Show C++ names with their parameters and template arguments" },
	{ DEBUG_DIR_FLAG },
	{ 0 },
};

const struct flag debug_flags[] = {
	{ DEBUG_DIR_FLAG },
	{ 0 },
};

const struct flag caller_flags[] = {
	{ "callers", NULL, FLAG_SWITCH, &given.callers,
	  "Show where each call came from, in a trace recorded with --callers" },
	{ 0 },
};

static bool glob_matches(const char *glob, const char *text)
{
	// A name such as operator[] is also taken as it is.
	return text && (!strcmp(glob, text) || !fnmatch(glob, text, 0));
}

bool name_matches(const struct name *name, const char *glob)
{
	return glob_matches(glob, name->text) || glob_matches(glob, name->brief) ||
	       glob_matches(glob, name->symbol);
}

// Marks what @pattern matches in @marks, and returns whether anything did.
typedef bool matcher(const struct run *run, const char *pattern, void *marks);

static bool match_threads(const struct run *run, const char *pattern, void *marks)
{
	uint64_t number = 0;
	bool is_number = g_ascii_string_to_unsigned(pattern, 10, 0, UINT64_MAX, &number, NULL);
	bool found = false;

	EACH_POINTER (const struct thread, thread, run->threads) {
		g_autofree char *full = g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT,
							thread->trace->info.pid, thread->number);

		if (is_number ? thread->number == number
			      : glob_matches(pattern, full) || glob_matches(pattern, thread->name))
			found = ((bool *)marks)[thread->index] = true;
	}
	return found;
}

static bool match_names(const struct run *run, const char *pattern, uint8_t *marks,
			enum name_choice alone, enum name_choice subtree)
{
	bool below = g_str_has_suffix(pattern, SUBTREE_SUFFIX), found = false;
	g_autofree char *glob =
		g_strndup(pattern, strlen(pattern) - (below ? strlen(SUBTREE_SUFFIX) : 0));

	EACH_POINTER (const struct name, name, run->names) {
		if (name_matches(name, glob)) {
			marks[name->index] |= below ? subtree : alone;
			found = true;
		}
	}
	return found;
}

static bool match_focused(const struct run *run, const char *pattern, void *marks)
{
	return match_names(run, pattern, marks, NAME_FOCUSED, NAME_FOCUSED);
}

static bool match_hidden(const struct run *run, const char *pattern, void *marks)
{
	return match_names(run, pattern, marks, NAME_HIDDEN, NAME_HIDDEN_BELOW);
}

void warn_unmatched_name(const struct run *run, const char *flag, const char *pattern)
{
	struct suggestion nearest = { .typed = pattern };

	EACH_POINTER (const struct name, name, run->names)
		if (name->kind <= SITE_FUNCTION)
			suggestion_offer(&nearest, name->text);
	if (nearest.best)
		warn_user("%s '%s' matches no name; did you mean '%s'?", flag, pattern,
			  nearest.best);
	else
		warn_user("%s '%s' matches no name; `rectrace report` lists them", flag, pattern);
}

static bool matches_in(const struct run *run, const char *pattern, matcher *match)
{
	void *marks = g_malloc0(run ? MAX(run->names->len, run->threads->len) + 1 : 0);
	bool found = run && match(run, pattern, marks);

	g_free(marks);
	return found;
}

static void warn_unmatched(const struct run *run, const char *flag, const char *pattern,
			   matcher *match)
{
	if (match == match_threads)
		warn_user("%s '%s' matches no thread; `rectrace info` lists them", flag, pattern);
	else
		warn_unmatched_name(run, flag, pattern);
}

// A value is one pattern or, if it matches nothing as such, several with commas between them.
static bool match_all(const struct query *query, const char *flag, const GPtrArray *values,
		      matcher *match, void *marks)
{
	const struct run *run = query->run;
	bool found = false;

	for (unsigned i = 0; values && i < values->len; i++) {
		const char *value = values->pdata[i];
		g_auto(GStrv) parts = g_strsplit(*value ? value : " ", ",", -1);

		if (match(run, value, marks) || matches_in(query->other, value, match)) {
			found = true;
			continue;
		}
		for (char **part = parts; *part; part++) {
			if (match(run, g_strstrip(*part), marks) ||
			    matches_in(query->other, *part, match))
				found = true;
			else if (!run->followed)
				warn_unmatched(run, flag, *part, match);
		}
	}
	return found || (values && run->followed);
}

static void select_threads_and_names(struct query *query)
{
	const struct run *run = query->run;
	struct selection *selection = &query->selection;

	if (given.threads) {
		bool *threads = g_new0(bool, run->threads->len + 1);

		selection->threads = threads;
		if (!match_all(query, "--thread", given.threads, match_threads, threads))
			fail("--thread selects nothing");
	}
	if (given.focus || given.hide) {
		uint8_t *names = g_new0(uint8_t, run->names->len + 1);

		selection->names = names;
		selection->focus = match_all(query, "--focus", given.focus, match_focused, names);
		if (given.focus && !selection->focus)
			fail("--focus selects nothing");
		match_all(query, "--hide", given.hide, match_hidden, names);
	}
}

uint64_t query_parse_time(const struct query *query, const char *flag, const char *value)
{
	uint64_t time = 0;

	if (!value)
		return 0;
	if (!query->run->logical && !parse_duration(value, &time))
		fail("%s: expected a duration with its unit, such as 250us or 1.5s, not '%s'", flag,
		     value);
	if (query->run->logical &&
	    !g_ascii_string_to_unsigned(value, 10, 0, UINT64_MAX, &time, NULL))
		fail("%s: this trace has the logical clock, which knows no durations; give a plain "
		     "number of ticks, not '%s'",
		     flag, value);
	return time;
}

static void select_times(struct query *query)
{
	const struct run *run = query->run;
	struct selection *selection = &query->selection;

	selection->from = query_parse_time(query, "--from", given.from);
	selection->to = query_parse_time(query, "--to", given.to);
	selection->min = query_parse_time(query, "--min", given.min);
	if (given.to && (!selection->to || selection->to < selection->from))
		fail("--to %s is not after %s", given.to, given.from ? "--from" : "the start");
	if (selection->from > run->end && !run->followed)
		warn_user("--from %s is past the end: the run lasts %s", given.from,
			  human_duration(run->end, run->logical).text);
}

static bool knows_callers(const struct run *run)
{
	EACH_POINTER (const struct trace, trace, run->traces) {
		EACH_POINTER (const struct site, site, trace->sites)
			if (site->caller_address)
				return true;
	}
	return false;
}

const char *const *paths_or_default(char **paths)
{
	static const char *const fallback[] = { DEFAULT_TRACE, NULL };

	return *paths ? (const char *const *)paths : fallback;
}

static struct query *query_read(char **paths, bool follow, bool lines)
{
	struct query *query = g_new0(struct query, 1);
	const struct run_options options = {
		.full_names = given.full_names,
		.lines = lines || given.source || given.callers,
		.debug_dirs = given.debug_dirs ? (const char **)given.debug_dirs->pdata : NULL,
		.follow = follow,
	};
	GError *error = NULL;

	query->run = run_open(paths_or_default(paths), &options, &error);
	if (!query->run)
		fail("%s", error->message);
	query->walker = (struct walker){ .warnings = g_ptr_array_new_with_free_func(g_free),
					 .progress = progress_show,
					 .jobs = g_getenv("RECTRACE_JOBS") };
	return query;
}

static struct query *query_select(struct query *query)
{
	query->source = given.source;
	query->callers = given.callers;
	query->selection.depth = (uint32_t)min_u64(given.depth, UINT32_MAX);
	select_times(query);
	select_threads_and_names(query);
	where_select(query, given.where, given.spans);
	if (given.callers && !knows_callers(query->run))
		warn_user("the trace holds no callers; record traced functions with --callers");
	return query;
}

struct query *query_open(char **paths)
{
	return query_select(query_read(paths, false, false));
}

void query_open_pair(char *const paths[2], struct query *pair[2])
{
	for (int i = 0; i < 2; i++)
		pair[i] = query_read((char *[]){ paths[i], NULL }, false, true);
	for (int i = 0; i < 2; i++) {
		pair[i]->other = pair[!i]->run;
		query_select(pair[i]);
	}
}

struct query *query_open_followed(char **paths)
{
	if (given.to)
		fail("--follow goes on until the program ends, so it takes no --to");
	if (given.where || given.spans)
		fail("--follow cannot know a span before it has ended, so it takes no --where or "
		     "--span");
	return query_select(query_read(paths, true, false));
}

bool query_update(struct query *query)
{
	struct run *run = (struct run *)query->run;
	unsigned names = run->names->len, threads = run->threads->len;
	bool followed = run_update(run);

	if (run->names->len != names || run->threads->len != threads) {
		g_free((void *)query->selection.names);
		g_free((void *)query->selection.threads);
		select_threads_and_names(query);
	}
	replay_resume(query->replay);
	return followed;
}

void query_close(struct query *query)
{
	progress_end();
	if (query->replay)
		replay_destroy(query->replay);
	notices_print(query->run, &query->walker);
	where_clear(query);
	run_close((struct run *)query->run);
	unpacker_deinit(&query->walker.unpacker);
	g_ptr_array_unref(query->walker.warnings);
	g_free((void *)query->selection.names);
	g_free((void *)query->selection.threads);
	g_free(query);
}

static struct replay *start_replay(struct query *query, const struct selection *selection,
				   enum replay_order order)
{
	if (query->replay)
		replay_destroy(query->replay);
	query->replay = replay_create(&query->walker, query->run, selection, order);
	return query->replay;
}

struct replay *query_replay(struct query *query, enum replay_order order)
{
	return start_replay(query, &query->selection, order);
}

struct replay *query_replay_in_context(struct query *query, bool lookahead)
{
	query->context = query->selection;
	query->context.context = true;
	query->context.depth = 0;
	query->context.threads = NULL;
	query->context.lookahead = lookahead;
	return start_replay(query, &query->context, REPLAY_BY_TIME);
}

bool query_selects(const struct query *query, const struct event *event)
{
	return !event->outside && query_has_thread(query, event->thread);
}

bool query_has_thread(const struct query *query, const struct thread *thread)
{
	return selection_has_thread(&query->selection, thread);
}

bool query_has_window(const struct query *query)
{
	return selection_has_window(&query->selection);
}

void query_found_nothing(const struct query *query)
{
	if (query->run->events)
		query_warn(query, "the flags select none of the trace's %s",
			   human_amount(query->run->events, "event").text);
}
