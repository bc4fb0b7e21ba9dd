#include "query/caveats.h"

#include "base/sentences.h"
#include "base/units.h"
#include "query/extent.h"
#include "query/notices.h"
#include "replay/values.h"

#define DOUBTS_MAX 20
#define NO_RULES "no filter"

GHashTable *run_builds(const struct run *run)
{
	GHashTable *builds = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned t = 0; t < run->traces->len; t++) {
		const struct trace *trace = run->traces->pdata[t];

		for (unsigned i = 0; i < trace->modules->len; i++)
			if (trace->modules->pdata[i])
				g_hash_table_add(builds,
						 (void *)module_build(trace->modules->pdata[i]));
	}
	return builds;
}

GPtrArray *doubts_create(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

void doubts_add(GPtrArray *doubts, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (doubts->len < DOUBTS_MAX)
		sentences_vadd(doubts, format, arguments);
	va_end(arguments);
}

bool trace_is_whole(const struct trace *trace)
{
	return (trace->state == TRACE_CLOSED || trace->state == TRACE_DEAD) && !trace->damaged &&
	       !trace->ending.lost && !trace->ending.error;
}

// The last filter and level of @trace, in words.
static char *trace_rules(const struct trace *trace)
{
	const struct change *filtered = trace_last_change(trace, CHANGE_FILTER);
	const struct change *leveled = trace_last_change(trace, CHANGE_LEVEL);
	const char *filter = filtered ? filtered->text : "";
	uint64_t level = leveled ? leveled->value : 1;
	g_autofree char *words =
		*filter ? g_strdup_printf("the filter '%s'", filter) : g_strdup(NO_RULES);

	return level > 1 ? g_strdup_printf("%s and the level %s", words, level_name(level))
			 : g_steal_pointer(&words);
}

static void doubt_muting(GPtrArray *doubts, const struct query *query, const char *who)
{
	const uint8_t *choices = query->selection.names;
	const struct name *example = NULL;
	uint64_t count = 0;

	for (unsigned i = 0; i < query->run->names->len; i++) {
		const struct name *name = query->run->names->pdata[i];

		if (name->muted && !(choices && choices[i] & NAME_HIDDEN) && !count++)
			example = name;
	}
	if (example)
		doubts_add(doubts, "%s has %s muted, such as %s; record with REC_MUTE=off", who,
			   human_amount(count, "function").text, example->text);
}

void doubt_omissions(GPtrArray *doubts, const struct query *query, const char *who)
{
	g_autofree char *extent = run_extent(query->run);

	if (extent)
		doubts_add(doubts, "%s holds %s", who, extent);
	doubt_muting(doubts, query, who);
}

void doubt_losses(GPtrArray *doubts, const struct run *run, const char *who)
{
	if (run->lost || run->oddities.marks_lost)
		doubts_add(doubts, "%s has gaps, with %s lost; record with REC_FULL=wait", who,
			   human_amount(run->lost + run->oddities.marks_lost, "event").text);
	if (run->oddities.damaged)
		doubts_add(doubts, "%s is damaged", who);
	if (run->oddities.overflowed)
		doubts_add(doubts, "%s has more names than the recorder could keep", who);
	for (unsigned i = 0; i < run->traces->len; i++) {
		const struct trace *trace = run->traces->pdata[i];

		if (trace->damaged)
			doubts_add(doubts, "%s is damaged", who);
		else if (trace->state == TRACE_RUNNING)
			doubts_add(doubts, "%s is still being recorded", who);
		else if (!trace_is_whole(trace) && !trace->ending.lost)
			doubts_add(doubts, "%s is cut short", who);
	}
}

void doubt_rules(GPtrArray *doubts, const struct run *run, const char *who)
{
	for (unsigned i = 0; i < run->traces->len; i++) {
		g_autofree char *rules = trace_rules(run->traces->pdata[i]);

		if (strcmp(rules, NO_RULES) != 0)
			doubts_add(doubts, "%s was recorded with %s", who, rules);
	}
}

// The distinct rules of the run's processes.
static char *run_rules(const struct run *run)
{
	g_autoptr(GPtrArray) all = doubts_create();

	for (unsigned i = 0; i < run->traces->len; i++) {
		g_autofree char *rules = trace_rules(run->traces->pdata[i]);

		doubts_add(all, "%s", rules);
	}
	g_ptr_array_add(all, NULL);
	return g_strjoinv(", then ", (char **)all->pdata);
}

// Without symbols a function goes by its offset, which means nothing in another build.
static void doubt_offsets(GPtrArray *doubts, const struct query *query, const char *who)
{
	g_autoptr(GHashTable) builds = run_builds(query->other);

	for (unsigned t = 0; t < query->run->traces->len; t++) {
		const struct trace *trace = query->run->traces->pdata[t];

		for (unsigned i = 0; i < trace->sites->len; i++) {
			const struct site *site = trace->sites->pdata[i];

			if (site && site->kind == SITE_FUNCTION && site->module &&
			    !site->symbol[0] &&
			    !g_hash_table_contains(builds, module_build(site->module)))
				doubts_add(doubts,
					   "%s of %s has no symbols, and the other run has another "
					   "build; give --debug-dir",
					   site->module->path, who);
		}
	}
}

void doubt_pair(GPtrArray *doubts, struct query *const pair[2])
{
	g_autofree char *first = run_rules(pair[0]->run), *second = run_rules(pair[1]->run);

	if (strcmp(first, second) != 0)
		doubts_add(doubts, "A was recorded with %s, but B with %s", first, second);
	for (int side = 0; side < 2; side++) {
		doubt_omissions(doubts, pair[side], side_name(side));
		doubt_offsets(doubts, pair[side], side_name(side));
	}
}

void put_doubts(struct out *out, const GPtrArray *doubts)
{
	for (unsigned i = 0; i < doubts->len; i++) {
		out_string(out, "  ");
		out_escaped(out, doubts->pdata[i], ESCAPE_TERMINAL);
		out_char(out, '\n');
	}
}

void json_doubts(struct json *json, const GPtrArray *doubts)
{
	json_open(json, "doubts", '[');
	for (unsigned i = 0; i < doubts->len; i++)
		json_string(json, NULL, doubts->pdata[i]);
	json_close(json, ']');
}
