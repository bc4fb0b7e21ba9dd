// rectrace report: a row of figures for each name.
#include "base/units.h"
#include "cli/reading.h"
#include "cmd/report_sections.h"
#include "model/checks.h"
#include "query/extent.h"
#include "query/threshold.h"
#include "read/shorten.h"
#include "render/labels.h"
#include "render/message.h"
#include "render/results.h"
#include "render/split.h"

#define SORT_BY_NAME MEASURE_COUNT
#define SORT_BY_SPLIT (SORT_BY_NAME + 1) // plus an enum split_part

// The columns of the table are the measures and these.
enum {
	COLUMN_SPLIT = MEASURE_COUNT,
	COLUMN_PROBE,
	TABLE_COLUMNS,
};

static bool as_json, as_csv;
static int sort_key;
static GPtrArray *limits;

static const struct flag report_flags[] = {
	{ "sort", MEASURE_NAMES "|name|cpu|sleeping|runnable", FLAG_CHOICE, &sort_key,
	  "Order the rows by this, largest first; total by default" },
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print JSON" },
	{ "csv", NULL, FLAG_SWITCH, &as_csv, "Print CSV" },
	{ "fail-if", THRESHOLD_FORM, FLAG_LIST, &limits,
	  "Exit with 1 if this holds, as in 'request.p99>2ms'; repeatable" },
	{ 0 },
};

// A star marks the percentiles of what is not all traffic.
static const char *const titles[2][MEASURE_COUNT] = {
	{ "TOTAL", "SELF", "CALLS", "MIN", "MEAN", "P50", "P99", "P99.9", "MAX" },
	{ "TOTAL", "SELF", "CALLS", "MIN", "MEAN", "P50*", "P99*", "P99.9*", "MAX" },
};

struct row {
	const struct name *name;
	const struct tally *tally;
	uint64_t rank; // the measure that rows are sorted by
};

struct report {
	const struct query *query;
	const struct profile *profile;
	const struct row *rows, *end;
	struct out *out;
	const struct sections *sections;
	const char *extent; // NULL if the figures are those of all traffic
};

static int compare_rows(const void *a, const void *b)
{
	const struct row *first = a, *second = b;

	return compare_u64(second->rank, first->rank)
		       ?: strcmp(first->name->text, second->name->text);
}

static GArray *sorted_rows(const struct profile *profile)
{
	GArray *rows = g_array_sized_new(false, false, sizeof(struct row), 1);

	for (unsigned i = 0; i < profile->run->names->len; i++) {
		struct row row = { profile->run->names->pdata[i], &profile->tallies[i] };

		if (!tally_is_used(row.tally))
			continue;
		if (sort_key >= SORT_BY_SPLIT)
			row.rank = split_value(row.tally->times,
					       (enum split_part)(sort_key - SORT_BY_SPLIT));
		else if (sort_key != SORT_BY_NAME)
			row.rank = tally_measure(row.tally, (enum measure)sort_key);
		g_array_append_val(rows, row);
	}
	g_array_sort(rows, compare_rows);
	return rows;
}

static uint32_t row_estimates(const struct row *row)
{
	return estimate_flags(row->name, row->tally->flags);
}

static void json_row(struct json *json, const struct profile *profile, const struct row *row)
{
	const struct tally *tally = row->tally;

	json_open(json, NULL, '{');
	json_string(json, "name", row->name->text);
	json_uint(json, "calls", tally_measure(tally, MEASURE_CALLS));
	for (enum measure m = 0; m < MEASURE_COUNT; m++)
		if (m != MEASURE_CALLS)
			json_time(json, measure_key(m), tally_measure(tally, m),
				  tally_knows(tally, m));
	json_time(json, "probe_total", tally_probe_time(tally, MEASURE_TOTAL), profile->has_probes);
	json_time(json, "probe_self", tally_probe_time(tally, MEASURE_SELF), profile->has_probes);
	json_uint(json, "partial", tally->partial);
	json_uint(json, "open", tally->open);
	json_uint(json, "unwound", tally->unwound);
	json_uint(json, "errors", tally->errors);
	json_time(json, "suspended", tally->times.suspended, true);
	json_split(json, profile->run, tally->times);
	json_bool(json, "muted", row->name->muted);
	json_bool(json, "estimated", row->name->estimated);
	json_bool(json, "self_estimated", row_estimates(row));
	json_string(json, "file", row->name->file);
	json_optional(json, "line", row->name->line, row->name->line);
	json_close(json, '}');
}

static void write_json(const struct report *report)
{
	const struct run *run = report->query->run;
	struct json json = { report->out, run->logical };

	json_open(&json, NULL, '{');
	json_uint(&json, "lost", run->lost);
	json_extent(&json, report->query);
	json_bool(&json, "less_probes", report->query->selection.less_probes);
	json_open(&json, "spans", '[');
	for (const struct row *row = report->rows; row < report->end; row++)
		json_row(&json, report->profile, row);
	json_close(&json, ']');
	sections_write(report->sections, &json);
	json_close(&json, '}');
}

static void csv_number(struct out *out, uint64_t value, bool known)
{
	out_char(out, ',');
	if (known)
		out_uint(out, value);
}

static void write_csv(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct out *out = report->out;

	out_string(out, "name,calls");
	for (enum measure m = 0; m < MEASURE_COUNT; m++)
		if (m != MEASURE_CALLS)
			out_printf(out, ",%s_%s", measure_key(m),
				   profile->run->logical ? "ticks" : "ns");
	out_printf(out,
		   ",probe_total_ns,probe_self_ns,partial,open,unwound,muted,file,line,errors,"
		   "suspended_%s,extent,estimated,self_estimated",
		   profile->run->logical ? "ticks" : "ns");
	for (enum split_part part = 0; profile->run->sched && part < SPLIT_PARTS; part++)
		out_printf(out, ",%s", split_key(part));
	out_char(out, '\n');
	for (const struct row *row = report->rows; row < report->end; row++) {
		const struct tally *tally = row->tally;

		out_escaped(out, row->name->text, ESCAPE_CSV);
		csv_number(out, tally_measure(tally, MEASURE_CALLS), true);
		for (enum measure m = 0; m < MEASURE_COUNT; m++)
			if (m != MEASURE_CALLS)
				csv_number(out, tally_measure(tally, m), tally_knows(tally, m));
		for (enum measure m = MEASURE_TOTAL; m <= MEASURE_SELF; m++)
			csv_number(out, tally_probe_time(tally, m), profile->has_probes);
		csv_number(out, tally->partial, true);
		csv_number(out, tally->open, true);
		csv_number(out, tally->unwound, true);
		out_string(out, row->name->muted ? ",true," : ",false,");
		out_escaped(out, row->name->file, ESCAPE_CSV);
		csv_number(out, row->name->line, row->name->line);
		csv_number(out, tally->errors, true);
		csv_number(out, tally->times.suspended, true);
		out_char(out, ',');
		out_escaped(out, report->extent, ESCAPE_CSV);
		out_string(out, row->name->estimated ? ",true" : ",false");
		out_string(out, row_estimates(row) ? ",true" : ",false");
		for (enum split_part part = 0; profile->run->sched && part < SPLIT_PARTS; part++)
			csv_number(out, split_value(tally->times, part), true);
		out_char(out, '\n');
	}
}

static struct human cell(const struct report *report, const struct row *row, enum measure measure)
{
	uint64_t value = tally_measure(row->tally, measure);

	if (measure == MEASURE_CALLS)
		return human_printf("%s%s", row->name->muted ? "at least " : "",
				    human_count(value).text);
	if (!tally_knows(row->tally, measure))
		return human_printf("-");
	return human_time(value, report->query->run->logical);
}

static void put_remarks(struct out *out, const struct row *row)
{
	const struct tally *tally = row->tally;
	const struct {
		uint64_t count;
		const char *word;
	} remarks[] = {
		{ tally->open, "open" },
		{ tally->earlier, "earlier" },
		{ tally->partial - min_u64(tally->partial, tally->open + tally->earlier),
		  "partial" },
		{ tally->unwound, "unwound" },
		{ tally->errors, "failed" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(remarks); i++)
		if (remarks[i].count)
			out_styled(out, STYLE_YELLOW, "  (%s %s)",
				   human_count(remarks[i].count).text, remarks[i].word);
	if (tally->times.suspended)
		out_styled(out, STYLE_CYAN, "  (%s suspended)",
			   human_time(tally->times.suspended, false).text);
	put_frame_note(out, (tally->flags & FRAME_CLOCK_JUMP) | row_estimates(row));
	if (row->name->muted)
		out_styled(out, STYLE_YELLOW, "  (muted)");
}

static size_t remarks_width(const struct row *row)
{
	g_autoptr(out_t) counter = out_open_counter();

	put_remarks(counter, row);
	return out_size(counter);
}

// A width is 0 for a column that is left out, and includes the gap after it.
static size_t figures_width(const size_t *widths)
{
	size_t used = 0;

	for (size_t i = 0; i < TABLE_COLUMNS; i++)
		used += widths[i];
	return used;
}

static void put_row(const struct report *report, const struct row *row, const size_t *widths,
		    struct labels *labels)
{
	struct out *out = report->out;

	for (enum measure m = 0; m < MEASURE_COUNT; m++) {
		struct human human = cell(report, row, m);

		if (!widths[m])
			continue;
		out_spaces(out, widths[m] - 2 - human.size);
		out_bytes(out, human.text, human.size);
		out_spaces(out, 2);
	}
	if (widths[COLUMN_SPLIT])
		put_split_cells(out, report->query->run, row->tally->times);
	if (widths[COLUMN_PROBE])
		out_styled(out, STYLE_DIM, "%5s  ",
			   human_share(tally_probe_time(row->tally, MEASURE_TOTAL),
				       row->tally->times.total)
				   .text);
	put_name(out, row->name, figures_width(widths) + (out->columns ? remarks_width(row) : 0));
	put_remarks(out, row);
	put_origin(out, labels, &(struct site){ .name = (struct name *)row->name },
		   report->query->source, false);
	out_char(out, '\n');
}

static void put_footer(const struct report *report, bool partial, bool has_probes,
		       const char *left_out)
{
	g_autoptr(GString) notes = g_string_new(NULL);
	bool earlier = false;

	if (report->query->run->logical)
		g_string_append(notes, "Times are ticks of the logical clock.\n");
	for (const struct row *row = report->rows; row < report->end; row++)
		earlier |= row->tally->earlier > 0;
	if (partial)
		g_string_append_printf(notes,
				       "Open%s and partial calls are left out of MIN to MAX.\n",
				       earlier ? ", earlier" : "");
	if (*left_out)
		g_string_append_printf(notes, "Too narrow for %s; a pipe gets all.\n", left_out);
	if (has_probes)
		g_string_append_printf(notes,
				       "PROBE estimates the probes' share of TOTAL, at %s.\n",
				       human_probe_cost(report->profile->cost).text);
	if (notes->len || report->extent || report->query->selection.less_probes)
		out_char(report->out, '\n');
	put_extent(report->out, report->query, "* ");
	if (notes->len)
		out_styled(report->out, STYLE_DIM, "%s", notes->str);
	put_probes_taken_off(report->out, report->query);
}

// Whether each row fits the terminal: as it is or, if @squeezed, with its name shortened.
static bool rows_fit(const struct report *report, const size_t *widths, bool squeezed)
{
	for (const struct row *row = report->rows; row < report->end; row++)
		if (figures_width(widths) + name_columns_wanted(row->name, squeezed) +
			    remarks_width(row) >
		    report->out->columns)
			return false;
	return true;
}

// On a narrow terminal, the least needed columns give way to the names, and go into @left_out.
static void make_room(const struct report *report, size_t *widths, GString *left_out)
{
	static const struct {
		int column;
		bool is_dear; // names are shortened first
	} order[] = { { MEASURE_P999 },      { MEASURE_MIN },       { COLUMN_PROBE },
		      { MEASURE_MEAN },      { MEASURE_MAX, true }, { MEASURE_P50, true },
		      { MEASURE_P99, true }, { COLUMN_SPLIT, true } };
	int sorted_by = sort_key >= SORT_BY_SPLIT  ? COLUMN_SPLIT
			: sort_key == SORT_BY_NAME ? -1
						   : sort_key;

	for (size_t i = 0; i < ARRAY_SIZE(order) && !rows_fit(report, widths, order[i].is_dear);
	     i++) {
		int column = order[i].column;

		if (column == sorted_by || !widths[column])
			continue;
		widths[column] = 0;
		g_string_append_printf(left_out, "%s%s", left_out->len ? ", " : "",
				       column == COLUMN_SPLIT   ? "the split"
				       : column == COLUMN_PROBE ? "PROBE"
								: titles[0][column]);
	}
}

static void write_table(const struct report *report)
{
	g_autoptr(labels_t) labels = labels_create(report->query->run, ESCAPE_TERMINAL);
	g_autoptr(out_t) counter = out_open_counter();
	g_autoptr(GString) left_out = g_string_new(NULL);
	const char *const *title = titles[!!report->extent];
	size_t widths[TABLE_COLUMNS] = {
		[COLUMN_SPLIT] = put_split_titles(counter, report->query->run),
		[COLUMN_PROBE] = report->profile->has_probes ? strlen("PROBE  ") : 0,
	};
	bool partial = false;

	for (enum measure m = 0; m < MEASURE_COUNT; m++) {
		widths[m] = strlen(title[m]) + 2;
		for (const struct row *row = report->rows; row < report->end; row++)
			widths[m] = max_u64(widths[m], cell(report, row, m).size + 2);
	}
	if (report->out->columns)
		make_room(report, widths, left_out);
	for (enum measure m = 0; m < MEASURE_COUNT; m++)
		if (widths[m])
			out_styled(report->out, STYLE_BOLD, "%*s  ", (int)widths[m] - 2, title[m]);
	if (widths[COLUMN_SPLIT])
		put_split_titles(report->out, report->query->run);
	out_styled(report->out, STYLE_BOLD, "%sNAME", widths[COLUMN_PROBE] ? "PROBE  " : "");
	out_char(report->out, '\n');
	for (const struct row *row = report->rows; row < report->end; row++) {
		put_row(report, row, widths, labels);
		partial |= row->tally->partial > 0;
	}
	put_footer(report, partial, widths[COLUMN_PROBE], left_out->str);
}

static enum status judge(const struct query *query, const GArray *checks,
			 const struct profile *profile)
{
	g_autoptr(GPtrArray) verdicts = sentences_create();
	GError *error = NULL;
	enum status status = checks_judge(query, checks, profile, verdicts, &error);

	EACH_POINTER (const char, verdict, verdicts)
		say_always("%s", verdict);
	query_check(query, error);
	return status;
}

static enum status report_run(char **paths)
{
	if (as_json && as_csv)
		fail("--json and --csv exclude each other");
	g_autoptr(query_t) query = query_open(paths);
	g_autoptr(GArray) checks = OR_FAIL(checks_parse, query, limits);

	if (sort_key >= SORT_BY_SPLIT)
		query_require_sched(query, "this --sort");

	struct profile *profile = profile_create(query);
	struct sections *sections = as_csv ? NULL : OR_FAIL(sections_create, query);
	g_autofree char *extent = query_extent(query);
	g_autoptr(GArray) rows = sorted_rows(profile);
	g_autoptr(out_t) out = out_open(NULL);
	const struct row *first = (void *)rows->data;
	const struct report report = { query, profile,  first, first + rows->len,
				       out,   sections, extent };

	if (as_json)
		write_json(&report);
	else if (as_csv)
		write_csv(&report);
	else if (rows->len)
		write_table(&report);
	if (!as_json && !as_csv)
		sections_print(sections, out, !rows->len);
	if (!as_json && !as_csv && !rows->len && !sections_are_empty(sections))
		put_extent(out, query, "\n");
	out_flush(out);
	return judge(query, checks, profile);
}

COMMAND(report, .operands = "[TRACE...]",
	.summary = "Show calls, times and percentiles for each name",
	.details = "TOTAL includes what a name calls, and counts recursion once. SELF does not. "
		   "Percentiles are within 1%; every other figure is exact, unless its row says "
		   "that it is estimated. Sections on memory, "
		   "locks, frames and counters follow, if the program recorded any.",
	.flags = FLAG_TABLES(report_flags, QUERY_FLAGS, probe_flags),
	.examples = EXAMPLES(
		{ "report --sort self | head", "Find the code that itself takes longest." },
		{ "report --fail-if 'request.p99>2ms'", "Fail a CI job when requests get slow." },
		{ "report --csv --from 10s --to 20s > steady.csv",
		  "Save the figures of ten seconds, without the start-up." }),
	.run = report_run);
