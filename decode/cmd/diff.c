// rectrace diff: where two runs part.
#include "cli/reading.h"
#include "cmd/diff_output.h"
#include "compare/common_ground.h"
#include "compare/values.h"
#include "query/caveats.h"
#include "query/threshold.h"
#include "render/message.h"

#define LIMIT_DEFAULT 20
#define LIMIT_MAX 1000000
#define CONTEXT_DEFAULT 5
#define CONTEXT_MAX 10000

static bool show_all, as_json, calls_only, by_line, with_values, as_stats;
static uint64_t limit = LIMIT_DEFAULT, context = CONTEXT_DEFAULT;
static int grouping = -1, sort_key = -1;
static GPtrArray *thresholds;

static const struct flag diff_flags[] = {
	{ "all", NULL, FLAG_SWITCH, &show_all,
	  "Find where the runs rejoin, and list the later differences" },
	{ "limit", "N", FLAG_COUNT, &limit,
	  "List at most N differences, or rows with --stats; 20 by default" },
	{ "context", "N", FLAG_COUNT, &context,
	  "Show N calls before and after a difference; 5 by default" },
	{ "calls", NULL, FLAG_SWITCH, &calls_only, "Compare calls only, not basic blocks" },
	{ "lines", NULL, FLAG_SWITCH, &by_line,
	  "Compare the blocks of different builds too, by their line in the function" },
	{ "values", NULL, FLAG_SWITCH, &with_values,
	  "Compare attributes too, such as the arguments and results that --args records" },
	{ "stats", NULL, FLAG_SWITCH, &as_stats, "Compare calls, self and total time instead" },
	{ "by", "name|path", FLAG_CHOICE, &grouping, "What --stats has a row for" },
	{ "sort", "self|total|calls", FLAG_CHOICE, &sort_key,
	  "Order those rows by the change in this; self by default" },
	{ "fail-if", THRESHOLD_FORM, FLAG_LIST, &thresholds,
	  "With --stats, exit with 1 if B exceeds A by this, as in 'parse.total>10%'; repeatable" },
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print JSON" },
	{ 0 },
};

static void check_flags(char **paths)
{
	if (g_strv_length(paths) != 2)
		fail("diff takes two traces, as in `rectrace diff good.rtrace bad.rtrace`");
	if (!as_stats && (thresholds || grouping >= 0 || sort_key >= 0))
		fail("--by, --sort and --fail-if go with --stats");
	if (as_stats && (show_all || calls_only || by_line))
		fail("--all, --calls and --lines do not go with --stats");
	if (as_stats && with_values)
		fail("--values does not go with --stats");
	if (calls_only && by_line)
		fail("--calls and --lines exclude each other");
	if (limit > LIMIT_MAX || context > CONTEXT_MAX)
		fail("--limit is at most %d, and --context %d", LIMIT_MAX, CONTEXT_MAX);
}

static enum block_matching block_matching(void)
{
	if (calls_only)
		return BLOCKS_NEVER;
	return by_line ? BLOCKS_BY_LINE : BLOCKS_BY_ADDRESS;
}

static void explain_blocks(const struct keys keys[2])
{
	if (by_line && !(keys[0].has_blocks && keys[1].has_blocks))
		fail("--lines needs blocks with their lines in both runs; build with `rectrace cc "
		     "--lines` and -g");
	if (keys[0].skips_blocks && keys[1].skips_blocks)
		say("the runs are of different builds, whose blocks are not compared; --lines "
		    "matches them by line");
	else if (keys[0].skips_blocks || keys[1].skips_blocks)
		say("only %s has blocks of a build that the other lacks, and they are not compared",
		    side_name(keys[1].skips_blocks));
}

static enum status compare_order(struct query *const pair[2], uint64_t skipped)
{
	if (selection_has_window(&pair[0]->selection) || pair[0]->selection.min)
		fail("times differ from run to run, so --from, --to and --min go only with "
		     "--stats; use --focus or --hide");

	g_autoptr(GPtrArray) differences = g_ptr_array_new_with_free_func(difference_destroy);
	g_autoptr(GPtrArray) caveats = sentences_create();
	struct codes *codes = codes_create(pair[0]->pool, pair[0]->run->options.debug_dirs);
	struct comparison comparison = {
		.pair = { pair[0], pair[1] },
		.all = show_all,
		.limit = show_all ? limit : 1,
		.context = context,
		.differences = differences,
		.caveats = caveats,
	};

	keys_init(comparison.keys, pair, block_matching());
	comparison.keys[0].has_values = comparison.keys[1].has_values = with_values;
	explain_blocks(comparison.keys);
	caveats_add_pair(caveats, pair);
	if (!caveats->len)
		comparison_run(&comparison);
	values_find_texts(&comparison);

	g_autoptr(out_t) out = out_open(NULL);

	if (as_json)
		diff_write_json(out, &comparison, codes, skipped);
	else
		diff_print(out, &comparison, codes);
	return comparison_status(&comparison);
}

static enum status compare_stats(struct query *const pair[2], uint64_t skipped)
{
	static const enum measure orders[] = { MEASURE_SELF, MEASURE_TOTAL, MEASURE_CALLS };
	const struct stats_options options = { grouping > 0, orders[MAX(sort_key, 0)], thresholds };
	GError *error = NULL;
	struct stats *stats = stats_create(pair, &options, &error);

	query_check(pair[0], error);

	struct out *out = out_open(NULL);

	if (as_json)
		stats_write_json(out, stats, skipped);
	else
		stats_print(out, stats, limit);
	out_close(out);
	EACH_POINTER (const char, failure, stats->failures)
		say_always("failed %s", failure);
	if (thresholds && stats->caveats->len) {
		say_always("cannot tell whether --fail-if holds: %s",
			   (char *)stats->caveats->pdata[0]);
		return STATUS_ERROR;
	}
	EACH_POINTER (const char, doubt, stats->undecided)
		say_always("cannot tell: %s", doubt);
	if (stats->failures->len)
		return STATUS_DIFFERENT;
	return stats->undecided->len ? STATUS_ERROR : STATUS_DONE;
}

// Return: how many functions are left out.
static uint64_t leave_out_skipped(struct query *const pair[2])
{
	GError *error = NULL;
	uint64_t count;

	if (!common_ground_select(pair, &count, &error))
		fail("%s", error->message);
	if (count)
		say("left out of both runs: %s that --instrument skipped; see `rectrace info "
		    "--skipped`",
		    human_amount(count, "function").text);
	return count;
}

static enum status diff_run(char **paths)
{
	struct query *pair[2];

	check_flags(paths);
	query_open_pair(paths, pair);

	uint64_t skipped = leave_out_skipped(pair);
	enum status status = (as_stats ? compare_stats : compare_order)(pair, skipped);

	query_close(pair[0]);
	query_close(pair[1]);
	return status;
}

COMMAND(diff, .operands = "A B", .summary = "Find where two runs first differ",
	.details = "Calls match by name, so two builds compare. Threads pair by name and then in "
		   "order of creation, processes by command. With `rectrace cc --lines` it names "
		   "the branch. Exit status: 0 the same, 1 different, 2 cannot tell.",
	.flags = FLAG_TABLES(diff_flags, QUERY_FLAGS),
	.examples = EXAMPLES({ "diff good.rtrace bad.rtrace",
			       "See where the failing run first went another way." },
			     { "diff --all --hide 'hash_*/**' good.rtrace bad.rtrace",
			       "List the differences outside a hash table." },
			     { "diff --stats --fail-if 'parse.total>10%' old.rtrace new.rtrace",
			       "Fail if parsing has become a tenth slower." }),
	.run = diff_run);
