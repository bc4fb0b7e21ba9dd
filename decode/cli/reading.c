#include "cli/reading.h"

#include "base/shell.h"
#include "common/config/settings.h"
#include "query/where.h"
#include "read/input.h"
#include "read/names.h"
#include "read/open.h"
#include "render/message.h"
#include "render/results.h"

static struct query_options given;
static GPtrArray *debug_dirs;
static bool full_names;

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

#define DEBUG_DIR_FLAG                              \
	"debug-dir", "DIR", FLAG_LIST, &debug_dirs, \
		"Look here too for the debug files of stripped binaries; repeatable"

#define FULL_NAMES_FLAG                               \
	"full-names", NULL, FLAG_SWITCH, &full_names, \
		"Show names whole, with their parameters and template arguments"

const struct flag naming_flags[] = {
	{ "source", NULL, FLAG_SWITCH, &given.source, "Show the file and line of each name" },
	{ FULL_NAMES_FLAG },
	{ DEBUG_DIR_FLAG },
	{ 0 },
};

const struct flag full_name_flags[] = {
	{ FULL_NAMES_FLAG },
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

const struct flag probe_flags[] = {
	{ "less-probes", NULL, FLAG_SWITCH, &given.less_probes,
	  "Take the measured cost of the probes off every time" },
	{ 0 },
};

const char *const *paths_or_default(char **paths)
{
	static const char *const fallback[] = { DEFAULT_TRACE, NULL };

	return *paths ? (const char *const *)paths : fallback;
}

static void add_given(GPtrArray *words, const struct flag *flag, const char *value)
{
	g_autofree char *word = value ? shell_word(value) : NULL;

	g_ptr_array_add(words, g_strconcat("--", flag->name, word ? "=" : NULL, word, NULL));
}

GPtrArray *query_flags_given(void)
{
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) flags = g_array_new(false, false, sizeof(struct flag));

	for (const struct flag *const *table = FLAG_TABLES(QUERY_FLAGS); *table; table++)
		flags_append(flags, *table);
	EACH_ELEMENT (const struct flag, flag, flags) {
		const void *target = flag->target;

		if (target == &given.from || target == &given.to)
			continue;
		if (flag->type == FLAG_SWITCH && *(const bool *)target)
			add_given(words, flag, NULL);
		if (flag->type == FLAG_TEXT && *(const char *const *)target)
			add_given(words, flag, *(const char *const *)target);
		if (flag->type == FLAG_COUNT && *(const uint64_t *)target)
			add_given(
				words, flag,
				human_printf("%" G_GUINT64_FORMAT, *(const uint64_t *)target).text);
		if (flag->type != FLAG_LIST)
			continue;
		EACH_POINTER (const char, value, *(GPtrArray *const *)target)
			add_given(words, flag, value);
	}
	return words;
}

struct run_options run_options_given(void)
{
	return (struct run_options){
		.full_names = full_names,
		.columns = out_terminal_columns(),
		.lines = given.source || given.callers,
		.debug_dirs = debug_dirs ? (const char **)debug_dirs->pdata : NULL,
	};
}

void query_check(const struct query *query, const GError *error)
{
	EACH_POINTER (const char, hint, query->hints)
		warn_user("%s", hint);
	g_ptr_array_set_size(query->hints, 0);
	if (error)
		fail("%s", error->message);
}

static struct query *query_read(char **paths, bool follow, bool lines)
{
	struct run_options options = run_options_given();
	GError *error = NULL;

	options.lines |= lines;
	options.follow = follow;

	struct run *run = run_open(paths_or_default(paths), &options, &error);

	if (!run)
		fail("%s", error->message);

	struct query *query = query_create(run);

	query->walker.progress = progress_show;
	query->walker.jobs = g_getenv("RECTRACE_JOBS");
	return query;
}

static struct query *apply_flags(struct query *query)
{
	OR_FAIL(query_select, query, &given);
	return query;
}

static void refuse_names(char **paths)
{
	for (; *paths; paths++) {
		g_autofree char *word = shell_word(*paths);

		if (!strpbrk(*paths, "./") && !input_is_standard(*paths) &&
		    !g_file_test(*paths, G_FILE_TEST_EXISTS) && command_takes("focus"))
			fail("there is no trace at %s. For a name, write --focus %s; "
			     "`rectrace record` makes a trace",
			     *paths, word);
	}
}

struct query *query_open(char **paths)
{
	refuse_names(paths);
	messages_name_traces(paths_or_default(paths));
	return apply_flags(query_read(paths, false, false));
}

struct query *query_open_followed(char **paths)
{
	if (given.to)
		fail("--follow goes on until the program ends, so it takes no --to");
	if (given.where || given.spans)
		fail("--follow cannot know a span before it has ended, so it takes no --where or "
		     "--span");
	messages_name_traces(paths_or_default(paths));
	return apply_flags(query_read(paths, true, false));
}

// A command opens a run for its one query, so it may change the run and close it.
static struct run *own_run(const struct query *query)
{
	return (struct run *)query->run;
}

void query_open_pair(char *const paths[2], struct query *pair[2])
{
	GError *error = NULL;

	if (!input_check_paths((const char *[]){ paths[0], paths[1], NULL }, &error))
		fail("%s", error->message);
	messages_name_traces((const char *[]){ paths[0], paths[1], NULL });
	for (int i = 0; i < 2; i++)
		pair[i] = query_read((char *[]){ paths[i], NULL }, false, true);
	names_align(own_run(pair[0]), own_run(pair[1]));
	for (int i = 0; i < 2; i++) {
		pair[i]->other = pair[!i]->run;
		apply_flags(pair[i]);
	}
}

bool query_update(struct query *query)
{
	struct run *run = own_run(query);
	unsigned names = run->names->len, threads = run->threads->len;
	bool followed = run_update(run);

	if (run->names->len != names || run->threads->len != threads)
		query_refresh(query, &given);
	replay_resume(query->replay);
	return followed;
}

void query_close(struct query *query)
{
	struct run *run = own_run(query);

	progress_end();
	notices_print(query);
	query_destroy(query);
	run_close(run);
}

void query_require_sched(const struct query *query, const char *what)
{
	if (!query->run->sched)
		fail("%s needs a run that was recorded with --sched (REC_SCHED=on), and not "
		     "with "
		     "the logical clock",
		     what);
}
