// rectrace cover: which functions and lines ran, and which never did.
#include "cli/reading.h"
#include "cmd/cover_output.h"
#include "render/message.h"

#define LISTED_DEFAULT 40

static bool show_all, as_json;
static const char *lcov_path;
static uint64_t lcov_version;
static GPtrArray *wanted, *skipped;

static const struct flag cover_flags[] = {
	{ "all", NULL, FLAG_SWITCH, &show_all, "List all that never ran, not just a screenful" },
	{ "file", "GLOB", FLAG_LIST, &wanted,
	  "Only source files with this path or name; repeatable" },
	{ "skip", "GLOB", FLAG_LIST, &skipped, "Leave these source files out; repeatable" },
	{ "lcov", "FILE", FLAG_TEXT, &lcov_path,
	  "Also write a tracefile for genhtml; - for standard output, in place of the summary" },
	{ "lcov-version", "N", FLAG_COUNT, &lcov_version,
	  "Write that file for lcov 1 or 2 (default: that of the genhtml on PATH, or 1)" },
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print JSON" },
	{ 0 },
};

static enum status cover_run(char **paths)
{
	bool only_lcov = !g_strcmp0(lcov_path, "-");

	if (only_lcov && as_json)
		fail("--json and --lcov - both write to standard output");

	g_autoptr(query_t) query = query_open(paths);
	struct coverage *coverage = coverage_create(query, wanted, skipped);

	if (!g_tree_nnodes(coverage->files) && (wanted || skipped))
		fail("--file and --skip leave no source file; `rectrace cover` lists them");
	if (!g_tree_nnodes(coverage->files))
		fail("the trace has no traced function, and spans cover no code; record with "
		     "--instrument, or build the program with `rectrace cc`, or `rectrace cc "
		     "--lines` "
		     "for line coverage");
	if (lcov_path && coverage->lacks_binary)
		fail("without the recorded binary, an lcov file would show all code as covered; "
		     "record again, or give --debug-dir");
	if (lcov_path) {
		g_autoptr(out_t) out = out_open(lcov_path);

		lcov_write(out, coverage, lcov_version ?: lcov_installed_version());
	}
	for (unsigned i = 0; only_lcov && i < coverage->caveats->len; i++)
		warn_user("a count of 0 proves nothing: %s", (char *)coverage->caveats->pdata[i]);
	if (only_lcov && coverage->unknown)
		say("cannot tell about %s that --instrument skipped",
		    human_amount(coverage->unknown, "function").text);
	if (only_lcov)
		return STATUS_DONE;

	g_autoptr(out_t) out = out_open(NULL);

	if (as_json)
		summary_write_json(out, coverage);
	else
		summary_write(out, coverage, query, show_all ? SIZE_MAX : LISTED_DEFAULT);
	return STATUS_DONE;
}

COMMAND(cover, .operands = "[TRACE...]",
	.summary = "Show which functions and lines ran, and which never did",
	.details =
		"Any trace of a program built with `rectrace cc`, or recorded with --instrument, "
		"gives function coverage, and one "
		"built with `rectrace cc --lines` and -g gives lines too. Traces are merged. What "
		"never ran is read from the binary, so that must be the one that was recorded.",
	.flags = FLAG_TABLES(cover_flags, full_name_flags, debug_flags),
	.examples = EXAMPLES({ "cover", "See what ./trace.rtrace never reached." },
			     { "cover --lcov all.info --skip '/usr/*' tests/*.rtrace",
			       "Merge a test suite's traces for genhtml." }),
	.run = cover_run);
