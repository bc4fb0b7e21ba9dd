// rectrace slowest: the longest calls of a name, and why they were.
#include "base/shell.h"
#include "cli/reading.h"
#include "cmd/slowest_verdicts.h"
#include "cmd/tree_calls.h"
#include "query/extent.h"
#include "query/span_id.h"
#include "render/causes.h"
#include "render/firings.h"
#include "render/message.h"
#include "render/results.h"
#include "render/table.h"

#define LISTED_LINES_MAX 50 // a hint at a longer list of calls gives the merged tree instead
#define LIMIT_DEFAULT 10
#define LIMIT_MAX 1000000
#define CAUSES_SHOWN 10

static bool as_json, explain;
static uint64_t limit; // 0 unless given

static const struct flag slowest_flags[] = {
	{ "limit", "N", FLAG_COUNT, &limit, "List at most N calls; 10 by default", 'n' },
	{ "explain", NULL, FLAG_SWITCH, &explain,
	  "Say why they were slow, and rank call paths by the time beyond that of typical calls" },
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print JSON" },
	{ 0 },
};

struct findings {
	const struct query *query;
	char **paths;
	const char *name; // as typed
	const struct instances *instances;
	const struct explanation *explanation; // or NULL
	struct out *out;
};

// The call that a snapshot was taken for need not be the longest in it.
static void put_firings(const struct findings *findings)
{
	const struct instance *longest = findings->instances->longest->pdata[0];

	EACH_POINTER (const struct trace, trace, findings->query->run->traces) {
		EACH_ELEMENT (const struct firing, firing, trace->firings) {
			g_autofree char *text = firing_text(trace, firing);

			out_safe(findings->out, "Fired by %s", text);
			if (firing->site->name == longest->frame.site->name && !longest->has_fired)
				out_printf(findings->out, "; --span %s selects it",
					   firing_id(trace, firing).text);
			out_string(findings->out, ".\n");
		}
	}
}

static void put_summary(const struct findings *findings)
{
	const struct tally *tally = &findings->instances->tally;
	g_autofree char *extent = query_extent(findings->query);
	bool logical = findings->query->run->logical;
	const char *star = extent ? "*" : "";
	struct out *out = findings->out;

	out_safe(out, "%s of %s", human_amount(findings->instances->count, "call").text,
		 findings->name);
	if (tally->whole)
		out_printf(out, ": p50%s %s, p99%s %s, p99.9%s %s", star,
			   human_duration(tally_measure(tally, MEASURE_P50), logical).text, star,
			   human_duration(tally_measure(tally, MEASURE_P99), logical).text, star,
			   human_duration(tally_measure(tally, MEASURE_P999), logical).text);
	out_char(out, '\n');
	put_extent(out, findings->query, "* ");
	put_firings(findings);
	out_char(out, '\n');
}

static void put_instances(const struct findings *findings)
{
	g_autoptr(table_t) table = table_create("TIME|<ID|AT|<STARTED|<THREAD|<NAME|<VALUES");
	const GPtrArray *longest = findings->instances->longest;
	bool logical = findings->query->run->logical;

	EACH_POINTER (const struct instance, instance, longest) {
		const struct name *name = instance->frame.site->name;
		g_autofree char *date = instance_date(instance);
		g_autofree char *details = instance_details(instance);

		table_add(table, human_time(instance_duration(instance), logical).text);
		table_add(table, span_id_text(instance->thread, instance->frame.id).text);
		table_add(table, human_time(instance->frame.start, logical).text);
		table_add(table, date ? date : "");
		table_add(table, instance->thread->name);
		if (strcmp(name->text, findings->name) != 0 &&
		    strcmp(name->shown, findings->name) != 0)
			table_add_name(table, name);
		else
			table_add(table, "");
		table_add(table, details);
	}
	table_print(table, findings->out);
}

static void add_cause(struct table *table, const struct explanation *explanation,
		      const struct cause *cause, uint64_t all_extra, bool logical)
{
	const struct group *slow = &explanation->slow;
	g_autofree char *path = path_text(explanation->paths, cause->path);
	g_autofree char *remarks = cause_remarks(explanation, cause);
	g_autofree char *text = g_strconcat(path, remarks, NULL);

	table_add(table, human_time(cause->extra, logical).text);
	table_add(table, human_share(cause->extra, all_extra).text);
	table_add(table, human_time(group_mean(slow, cause->slow.times.total), logical).text);
	table_add(table,
		  human_time(group_mean(&explanation->typical, cause->typical.times.total), logical)
			  .text);
	table_add(table, text);
}

static void put_causes(const struct findings *findings, const GArray *causes)
{
	const struct explanation *explanation = findings->explanation;
	g_autoptr(table_t) table = table_create("EXTRA|SHARE|SLOW|TYPICAL|<CALL PATH");
	bool logical = findings->query->run->logical;
	uint64_t all_extra = 0;

	for (unsigned i = 0; i < causes->len; i++)
		all_extra += g_array_index(causes, struct cause, i).extra;
	for (unsigned i = 0; i < MIN(causes->len, CAUSES_SHOWN); i++)
		add_cause(table, explanation, &g_array_index(causes, struct cause, i), all_extra,
			  logical);
	if (causes->len)
		table_print(table, findings->out);
	else
		out_string(findings->out, "No call path took longer.\n");
	put_rows_left_out(findings->out, causes->len, CAUSES_SHOWN);
	out_char(findings->out, '\n');
}

static void put_explanation(const struct findings *findings)
{
	const struct explanation *explanation = findings->explanation;
	const struct group *slow = &explanation->slow, *typical = &explanation->typical;
	bool logical = findings->query->run->logical;

	out_printf(findings->out, "%s, %s on average, against %s, %s on average.\n",
		   human_amount(slow->calls, "slow call").text,
		   human_duration(group_mean(slow, slow->time), logical).text,
		   human_amount(typical->calls, "typical call").text,
		   human_duration(group_mean(typical, typical->time), logical).text);
	if (slow->calls > 1)
		out_printf(findings->out,
			   "EXTRA and SLOW are means over the %s; --limit 1 explains the longest "
			   "alone.\n",
			   human_count(slow->calls).text);
	if (explanation->dwarfed)
		out_printf(findings->out,
			   "Left out: %s under a tenth as long as the longest, which --limit %d "
			   "takes in.\n",
			   human_amount(explanation->dwarfed, "slow call").text, LIMIT_DEFAULT);
	out_char(findings->out, '\n');
	put_causes(findings, explanation->causes);
	if (!explanation->handed->len)
		return;
	out_string(findings->out, "Meanwhile, in the work that they handed over:\n\n");
	put_causes(findings, explanation->handed);
}

static void put_next_step(const struct findings *findings, const char *command, const char *flags,
			  const char *span)
{
	struct out *out = findings->out;

	out_style(out, STYLE_DIM);
	out_printf(out, "Next: rectrace %s ", command);
	for (char **path = findings->paths; *path; path++) {
		g_autofree char *word = shell_word(*path);

		out_safe(out, "%s ", word);
	}
	out_printf(out, "%s %s", flags, span);
	out_style(out, STYLE_PLAIN);
	out_char(out, '\n');
}

static void put_next_steps(const struct findings *findings)
{
	const struct explanation *explanation = findings->explanation;
	const struct instance *lead = explanation ? explanation->lead : NULL;
	const struct instance *worst =
		instances_find_hang(findings->instances) ?: lead ?: findings->instances->longest->pdata[0];
	const struct run *run = findings->query->run;
	struct human span = span_id_text(worst->thread, worst->frame.id);
	bool hands_over = worst == lead && explanation->lead_hands_over;
	struct human flags = human_printf(
		"%s%s--span",
		calls_fit(run, span.text, hands_over, LISTED_LINES_MAX) ? "--calls " : "",
		hands_over ? "--logical " : "");

	out_char(findings->out, '\n');
	put_next_step(findings, "tree", flags.text, span.text);
	if (!run->logical)
		put_next_step(findings, "stacks", "--during", span.text);
}

static void print_findings(const struct findings *findings)
{
	if (findings->explanation)
		verdicts_print(findings->explanation, findings->out);
	put_summary(findings);
	if (findings->explanation)
		put_explanation(findings);
	put_instances(findings);
	if (!quiet)
		put_next_steps(findings);
}

static void write_causes(const struct explanation *explanation, struct json *json, const char *key,
			 const GArray *causes)
{
	const struct group *slow = &explanation->slow, *typical = &explanation->typical;

	json_open(json, key, '[');
	EACH_ELEMENT (const struct cause, cause, causes) {
		json_open(json, NULL, '{');
		json_path(json, "path", explanation->paths, cause->path);
		json_time(json, "extra", cause->extra, true);
		json_time(json, "slow", group_mean(slow, cause->slow.times.total), true);
		json_time(json, "typical", group_mean(typical, cause->typical.times.total), true);
		json_time(json, "blocked", group_mean(slow, cause->slow.blocked), true);
		json_time(json, "suspended", group_mean(slow, cause->slow.times.suspended), true);
		json_string(json, "lock", cause->slow.blocked ? cause->lock->text : NULL);
		json_string(json, "held_lock", cause->slow.blocked ? cause->held->text : NULL);
		json_bool(json, "estimated", cause_is_estimated(explanation, cause));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_explanation(const struct explanation *explanation, struct json *json)
{
	const struct group *slow = &explanation->slow, *typical = &explanation->typical;

	verdicts_write(explanation, json);
	json_uint(json, "slow_calls", slow->calls);
	json_time(json, "slow_mean", group_mean(slow, slow->time), true);
	json_uint(json, "typical_calls", typical->calls);
	json_time(json, "typical_mean", group_mean(typical, typical->time), true);
	write_causes(explanation, json, "paths", explanation->causes);
	write_causes(explanation, json, "handed_paths", explanation->handed);
}

static void write_findings(const struct findings *findings)
{
	const struct instances *instances = findings->instances;
	struct json json = { findings->out, findings->query->run->logical };

	json_open(&json, NULL, '{');
	json_string(&json, "name", findings->name);
	json_uint(&json, "calls", instances->count);
	for (enum measure m = MEASURE_P50; m <= MEASURE_P999; m++)
		json_time(&json, measure_key(m), tally_measure(&instances->tally, m),
			  instances->tally.whole);
	json_extent(&json, findings->query);
	if (findings->explanation)
		write_explanation(findings->explanation, &json);
	json_open(&json, "instances", '[');
	for (unsigned i = 0; i < instances->longest->len; i++)
		json_instance(&json, NULL, instances->longest->pdata[i]);
	json_close_list(&json);
}

static _Noreturn void ask_for_name(const char *trace)
{
	g_autofree char *word = shell_word(trace);

	fail("slowest needs a span's name, after any traces, as in `rectrace slowest %s%s "
	     "request`; `rectrace report` lists the names",
	     explain ? "--explain " : "", word);
}

// Takes the name off the end of @operands. Return: NULL if they are all traces.
static const char *take_name(char **operands)
{
	size_t count = g_strv_length(operands);

	if (!count)
		ask_for_name("trace.rtrace");
	if (limit > LIMIT_MAX)
		fail("--limit is at most %s", human_count(LIMIT_MAX).text);
	if (g_str_has_suffix(operands[count - 1], ".rtrace") &&
	    g_file_test(operands[count - 1], G_FILE_TEST_EXISTS))
		return NULL;
	return g_steal_pointer(&operands[count - 1]);
}

// Return: by name index, that of the span which set off the snapshot. Its text goes in *@name.
static bool *match_fired(struct query *query, const char *path, const char **name)
{
	bool *wanted = pool_new(query->pool, bool, query->run->names->len + 1);

	EACH_POINTER (const struct trace, trace, query->run->traces) {
		if (!trace->firings->len)
			continue;
		const struct name *fired =
			g_array_index(trace->firings, struct firing, 0).site->name;

		wanted[fired->index] = true;
		*name = fired->text;
		return wanted;
	}
	ask_for_name(path);
}

// By name index.
static bool *match_spans(struct query *query, const char *glob)
{
	bool *wanted = query_match_spans(query, "slowest", glob);

	query_check(query, NULL);
	if (!wanted)
		fail("there is no call to list");
	return wanted;
}

static enum status slowest_run(char **operands)
{
	const char *name = take_name(operands);
	g_autoptr(query_t) query = query_open(operands);
	const bool *wanted = name ? match_spans(query, name) : match_fired(query, *operands, &name);
	struct instances *instances =
		instances_create(query, wanted, limit ? limit : LIMIT_DEFAULT);
	struct explanation *explanation =
		explain && instances->count
			? OR_FAIL(explanation_create, query, wanted, instances, !limit)
			: NULL;
	g_autoptr(out_t) out = out_open(NULL);
	const struct findings findings = { query, operands, name, instances, explanation, out };

	if (!instances->count)
		warn_user("no call of '%s' is in what the trace holds and the flags select", name);
	if (explanation && !explanation->typical.calls)
		warn_user("there is no typical call to compare with, so all of the time counts as "
			  "extra");
	if (as_json)
		write_findings(&findings);
	else if (instances->count)
		print_findings(&findings);
	return STATUS_DONE;
}

COMMAND(slowest, .operands = "[TRACE...] NAME",
	.summary = "List the longest calls of a name, and explain them",
	.details = "Each has its ID, its wall-clock time and its values. NAME may be a glob. For a "
		   "snapshot that a trigger took, it may be left out. With "
		   "--explain, time spent waiting for a lock goes to the call path that held it, "
		   "and work that was handed over by a link is ranked too.",
	.flags = FLAG_TABLES(slowest_flags, QUERY_FLAGS),
	.examples = EXAMPLES({ "slowest request --explain",
			       "See why the worst requests were slow." },
			     { "slowest request --where 'status>=500' --limit 3",
			       "List the three longest of those that failed." }),
	.run = slowest_run);
