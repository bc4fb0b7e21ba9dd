#include "query/caveats.h"

#include "base/sentences.h"
#include "base/units.h"
#include "common/config/settings.h"
#include "query/extent.h"
#include "query/omissions.h"

#define CAVEATS_MAX 20
#define NO_RULES "no filter"

GHashTable *run_builds(const struct run *run)
{
	GHashTable *builds = g_hash_table_new(g_str_hash, g_str_equal);

	EACH_POINTER (const struct trace, trace, run->traces) {
		EACH_POINTER (const struct module, module, trace->modules)
			g_hash_table_add(builds, (void *)module_build(module));
	}
	return builds;
}

void caveats_add(GPtrArray *caveats, const char *format, ...)
{
	if (caveats->len < CAVEATS_MAX)
		sentences_take(caveats, FORMATTED(format));
}

// The last filter and level of @trace, in words.
static char *trace_rules(const struct trace *trace)
{
	const char *filter = trace_filter(trace);
	uint64_t level = trace_level(trace);
	g_autofree char *words =
		*filter ? g_strdup_printf("the filter '%s'", filter) : g_strdup(NO_RULES);

	return level > 1 ? g_strdup_printf("%s and the level %s", words, level_name(level))
			 : g_steal_pointer(&words);
}

static void add_muting(GPtrArray *caveats, const struct query *query, const char *who)
{
	const uint8_t *choices = query->selection.names;
	const struct name *example = NULL;
	uint64_t count = 0;

	EACH_POINTER (const struct name, name, query->run->names) {
		if (name->muted && !(choices && choices[name->index] & NAME_HIDDEN) && !count++)
			example = name;
	}
	if (example)
		caveats_add(caveats, "%s has %s muted, such as %s; record with REC_MUTE=off", who,
			    human_amount(count, "function").text, example->shown);
}

void caveats_add_extent(GPtrArray *caveats, const struct query *query, const char *who)
{
	g_autofree char *extent = run_extent(query->run);

	if (extent)
		caveats_add(caveats, "%s holds %s", who, extent);
	add_muting(caveats, query, who);
}

void caveats_add_losses(GPtrArray *caveats, const struct query *query, const char *who)
{
	g_autoptr(GArray) omissions = caveats->len < CAVEATS_MAX ? query_omissions(query) : NULL;

	EACH_ELEMENT (const struct omitted, omitted, omissions)
		if (omitted->lacks_calls && caveats->len < CAVEATS_MAX)
			sentences_take(caveats, omitted_message(omitted, who));
}

void caveats_add_rules(GPtrArray *caveats, const struct run *run, const char *who)
{
	for (unsigned i = 0; i < run->traces->len; i++) {
		g_autofree char *rules = trace_rules(run->traces->pdata[i]);

		if (strcmp(rules, NO_RULES) != 0)
			caveats_add(caveats, "%s was recorded with %s", who, rules);
	}
}

// The distinct rules of the run's processes.
static char *run_rules(const struct run *run)
{
	g_autoptr(GPtrArray) all = sentences_create();

	for (unsigned i = 0; i < run->traces->len; i++) {
		g_autofree char *rules = trace_rules(run->traces->pdata[i]);

		caveats_add(all, "%s", rules);
	}
	return g_strjoinv(", then ", (char **)all->pdata);
}

// Without symbols a function goes by its offset, which means nothing in another build.
static void add_offsets(GPtrArray *caveats, const struct query *query, const char *who)
{
	g_autoptr(GHashTable) builds = run_builds(query->other);

	EACH_POINTER (const struct trace, trace, query->run->traces) {
		EACH_POINTER (const struct site, site, trace->sites) {
			if (site->kind == SITE_FUNCTION && site->module && !site->symbol[0] &&
			    !site->module->is_idle &&
			    !g_hash_table_contains(builds, module_build(site->module)))
				caveats_add(
					caveats,
					"%s of %s has no symbols, and the other run has another "
					"build; give --debug-dir",
					site->module->path, who);
		}
	}
}

static bool has_libcalls(const struct run *run)
{
	EACH_VALUE (const struct module_plan, plan, run->plans)
		if (plan->imports)
			return true;
	return false;
}

static bool traces_functions_of(const struct run *run, const struct module *wanted)
{
	EACH_VALUE (const struct module_plan, plan, run->plans)
		if (plan->functions && plan->module &&
		    !strcmp(file_name(plan->module->path), file_name(wanted->path)))
			return true;
	return false;
}

static bool instruments_more(const struct run *run, const struct run *other)
{
	EACH_VALUE (const struct module_plan, plan, run->plans)
		if (plan->functions && plan->module && !traces_functions_of(other, plan->module))
			return true;
	return false;
}

static bool has_rebuilt_functions(const struct run *run)
{
	EACH_POINTER (const struct trace, trace, run->traces)
		EACH_POINTER (const struct site, site, trace->sites)
			if (site->kind == SITE_FUNCTION && !site->imported && site->module &&
			    !site->module->is_planned && !site->module->is_idle)
				return true;
	return false;
}

// With one choice, another set of modules is what the programs did. A rebuilt program may stand
// against one that was instrumented instead.
static bool choices_differ(const struct run *a, const struct run *b)
{
	const struct run *without = !a->choice ? a : !b->choice ? b : NULL;

	if (!g_strcmp0(a->choice, b->choice) || !(instruments_more(a, b) || instruments_more(b, a)))
		return false;
	return !without || !has_rebuilt_functions(without) ||
	       has_rebuilt_functions(without == a ? b : a);
}

static char *choice_words(const struct run *run)
{
	return run->choice ? g_strdup_printf("--instrument '%s'", run->choice)
			   : g_strdup("no --instrument");
}

static void add_instrumenting(GPtrArray *caveats, const struct run *a, const struct run *b)
{
	g_autofree char *first = choice_words(a), *second = choice_words(b);

	if (choices_differ(a, b))
		caveats_add(caveats, "A was recorded with %s, but B with %s", first, second);
	if (has_libcalls(a) != has_libcalls(b))
		caveats_add(caveats, "%s was recorded with --libcalls, but %s without",
			    side_name(has_libcalls(b)), side_name(has_libcalls(a)));
}

void caveats_add_pair(GPtrArray *caveats, struct query *const pair[2])
{
	g_autofree char *first = run_rules(pair[0]->run), *second = run_rules(pair[1]->run);

	if (strcmp(first, second) != 0)
		caveats_add(caveats, "A was recorded with %s, but B with %s", first, second);
	add_instrumenting(caveats, pair[0]->run, pair[1]->run);
	for (int side = 0; side < 2; side++) {
		caveats_add_extent(caveats, pair[side], side_name(side));
		add_offsets(caveats, pair[side], side_name(side));
	}
}
