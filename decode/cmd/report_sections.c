#include "cmd/report_sections.h"

#include <float.h>
#include <math.h>

#include "query/span_id.h"
#include "render/results.h"
#include "render/table.h"

#define SECTION_ROWS_MAX 20 // of a table by call path; JSON has them all
#define MEAN_DIGITS 6

static const char *const figure_keys[FIGURE_COUNT] = { "min", "mean", "max", "last" };

// Ends with ": ", for a summary to follow.
static void put_section_title(struct out *out, const char *title)
{
	out_styled(out, STYLE_BOLD, "%s", title);
	out_string(out, ": ");
}

static struct human peak_text(const struct memory *memory, const struct memory_usage *usage)
{
	return memory->unordered ? (struct human){ "unknown" } : human_size(usage->peak);
}

static void memory_print(const void *section, struct out *out)
{
	const struct memory *memory = section;
	const struct memory_usage *all = &memory->all;
	g_autoptr(table_t) table = table_create("BYTES|ALLOCS|PEAK|NEVER FREED|BLOCKS|<CALL PATH");

	put_section_title(out, "Memory");
	out_printf(out, "%s in %s, peak %s, never freed %s in %s\n", human_size(all->bytes).text,
		   human_amount(all->allocations, "allocation").text, peak_text(memory, all).text,
		   human_size(all->live).text, human_amount(all->live_count, "block").text);
	for (unsigned i = 0; i < MIN(memory->rows->len, SECTION_ROWS_MAX); i++) {
		const struct memory_usage *usage = memory->rows->pdata[i];
		g_autofree char *path = path_text(memory->paths, (uint32_t)usage->key.id);

		table_add(table, human_size(usage->bytes).text);
		table_add(table, human_count(usage->allocations).text);
		table_add(table, peak_text(memory, usage).text);
		table_add(table, human_size(usage->live).text);
		table_add(table, human_count(usage->live_count).text);
		table_add(table, path);
	}
	table_print(table, out);
	put_rows_left_out(out, memory->rows->len, SECTION_ROWS_MAX);
	if (memory->unordered)
		out_styled(out, STYLE_DIM, "A peak across threads needs a real clock.\n");
	if (all->live_count && memory->may_miss_frees)
		out_styled(
			out, STYLE_YELLOW,
			"Some of NEVER FREED may be freed later, or in what was not recorded.\n");
}

static void write_usage(const struct memory *memory, const struct memory_usage *usage,
			struct json *json)
{
	json_uint(json, "allocations", usage->allocations);
	json_uint(json, "bytes", usage->bytes);
	json_optional(json, "peak_bytes", usage->peak, !memory->unordered);
	json_uint(json, "never_freed_bytes", usage->live);
	json_uint(json, "never_freed_blocks", usage->live_count);
}

static void memory_write(const void *section, struct json *json, const char *key)
{
	const struct memory *memory = section;

	json_open(json, key, '{');
	write_usage(memory, &memory->all, json);
	json_bool(json, "all_frees_seen", !memory->may_miss_frees);
	json_open(json, "paths", '[');
	EACH_POINTER (const struct memory_usage, usage, memory->rows) {
		json_open(json, NULL, '{');
		json_path(json, "path", memory->paths, (uint32_t)usage->key.id);
		write_usage(memory, usage, json);
		json_close(json, '}');
	}
	json_close_list(json);
}

static void add_durations(struct table *table, const struct durations *durations, bool logical)
{
	table_add(table, durations->count ? human_time(durations->total, logical).text : "-");
	table_add(table, durations->count ? human_time(durations->max, logical).text : "-");
}

static void add_lock(struct table *table, const struct lock_row *row, bool logical)
{
	g_autoptr(GString) name = g_string_new(row->name->text);

	if (row->still_held)
		g_string_append_printf(name, "  (%s never released)",
				       human_count(row->still_held).text);
	if (row->still_waiting)
		g_string_append_printf(name, "  (%s never acquired)",
				       human_amount(row->still_waiting, "wait").text);
	table_add(table, human_count(row->acquired).text);
	add_durations(table, &row->waits, logical);
	add_durations(table, &row->holds, logical);
	table_add(table, name->str);
}

static void add_holder(const struct contention *contention, struct table *table,
		       const struct lock_holder *holder)
{
	g_autofree char *path = path_text(contention->paths, (uint32_t)holder->key.id);
	const struct thread *thread = holder->thread;
	bool logical = contention->query->run->logical;

	table_add(table, logical ? "" : human_time(holder->blocked, false).text);
	table_add(table, human_count(holder->holds.count).text);
	table_add(table, human_time(holder->holds.total, logical).text);
	table_add(table, human_time(holder->longest, logical).text);
	table_addf(table, "%s (%s)",
		   holder->span ? span_id_text(thread, holder->span).text : thread->label,
		   thread->name);
	table_add(table, holder->name->text);
	table_add(table, path);
}

static void contention_print(const void *section, struct out *out)
{
	const struct contention *contention = section;
	g_autoptr(table_t) locks = table_create("ACQUIRED|WAIT|MAX WAIT|HOLD|MAX HOLD|<LOCK");
	g_autoptr(table_t) holders =
		table_create("OTHERS WAITED|HOLDS|HOLD|LONGEST|<IN SPAN|<LOCK|<HELD BY");
	const GPtrArray *all = contention->ranked;
	uint64_t waited = 0;

	EACH_POINTER (const struct lock_row, row, contention->rows) {
		add_lock(locks, row, contention->query->run->logical);
		waited += row->waits.total;
	}
	for (unsigned i = 0; i < MIN(all->len, SECTION_ROWS_MAX); i++)
		add_holder(contention, holders, all->pdata[i]);
	put_section_title(out, "Locks");
	out_printf(out, "%s of waiting\n",
		   human_duration(waited, contention->query->run->logical).text);
	table_print(locks, out);
	if (!all->len)
		return;
	out_char(out, '\n');
	table_print(holders, out);
	put_rows_left_out(out, all->len, SECTION_ROWS_MAX);
}

static void write_holder(const struct contention *contention, const struct lock_holder *holder,
			 struct json *json)
{
	json_open(json, NULL, '{');
	json_path(json, "path", contention->paths, (uint32_t)holder->key.id);
	json_time(json, "others_waited", holder->blocked, !json->logical);
	json_uint(json, "holds", holder->holds.count);
	json_time(json, "hold", holder->holds.total, true);
	json_time(json, "max_hold", holder->longest, true);
	json_span_id(json, holder->thread, holder->span);
	json_string(json, "thread_name", holder->thread->name);
	json_close(json, '}');
}

static void contention_write(const void *section, struct json *json, const char *key)
{
	const struct contention *contention = section;

	json_open(json, key, '[');
	EACH_POINTER (const struct lock_row, row, contention->rows) {
		json_open(json, NULL, '{');
		json_string(json, "name", row->name->text);
		json_uint(json, "acquired", row->acquired);
		json_uint(json, "waits", row->waits.count);
		json_time(json, "wait", row->waits.total, true);
		json_time(json, "max_wait", row->waits.max, row->waits.count);
		json_time(json, "hold", row->holds.total, true);
		json_time(json, "max_hold", row->holds.max, row->holds.count);
		json_uint(json, "never_released", row->still_held);
		json_uint(json, "never_acquired", row->still_waiting);
		json_open(json, "holders", '[');
		for (unsigned h = 0; h < row->holders->len; h++)
			write_holder(contention, row->holders->pdata[h], json);
		json_close_list(json);
	}
	json_close(json, ']');
}

static void frame_times_print(const void *section, struct out *out)
{
	const struct frame_times *times = section;
	g_autoptr(table_t) table =
		table_create("FRAMES|MIN|MEAN|P50|P99|P99.9|MAX|SLOWEST AT|<NAME");
	bool logical = times->query->run->logical;

	EACH_VALUE (const struct frame_row, row, times->rows) {
		table_add(table, human_count(row->tally.whole).text);
		for (enum measure m = MEASURE_MIN; m <= MEASURE_MAX; m++)
			table_add(table, human_time(tally_measure(&row->tally, m), logical).text);
		table_add(table, human_time(row->slowest_at, logical).text);
		table_add(table, row->name->text);
	}
	put_section_title(out, "Frames");
	out_printf(out, "from each mark to the next\n");
	table_print(table, out);
}

static void frame_times_write(const void *section, struct json *json, const char *key)
{
	const struct frame_times *times = section;

	json_open(json, key, '[');
	EACH_VALUE (const struct frame_row, row, times->rows) {
		json_open(json, NULL, '{');
		json_string(json, "name", row->name->text);
		json_uint(json, "frames", row->tally.whole);
		for (enum measure m = MEASURE_MIN; m <= MEASURE_MAX; m++)
			json_time(json, measure_key(m), tally_measure(&row->tally, m), true);
		json_time(json, "slowest_at", row->slowest_at, true);
		json_close(json, '}');
	}
	json_close(json, ']');
}

// The mean gets an extra digit for each leading digit that the samples share. Its whole part is
// never rounded, if a double can hold it.
static void append_mean(GString *to, const struct counter_row *row)
{
	double mean = row->figures[FIGURE_MEAN].real;
	long double reach = 10 * MIN(row->most - row->least, ABS(mean) < 1e15 ? 1e5 : INFINITY);
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	int digits = MEAN_DIGITS;

	for (; digits < DBL_DIG && reach <= ABS(mean); digits++)
		reach *= 10;
	g_string_append(
		to, g_ascii_formatd(text, sizeof(text), human_printf("%%.%dg", digits).text, mean));
}

static void counters_print(const void *rows, struct out *out)
{
	g_autoptr(table_t) table = table_create("SAMPLES|MIN|MEAN|MAX|LAST|<NAME");
	g_autoptr(GString) text = g_string_new(NULL);

	EACH_VALUE (const struct counter_row, row, rows) {
		table_add(table, human_count(row->samples).text);
		for (size_t i = 0; i < FIGURE_COUNT; i++) {
			g_string_truncate(text, 0);
			if (i == FIGURE_MEAN && isfinite(row->figures[i].real))
				append_mean(text, row);
			else
				value_append(text, row->figures[i]);
			table_add(table, text->str);
		}
		table_add(table, row->name->text);
	}
	put_section_title(out, "Counters");
	out_printf(out, "each sample counts the same, however long it held\n");
	table_print(table, out);
}

static void counters_write(const void *rows, struct json *json, const char *key)
{
	json_open(json, key, '[');
	EACH_VALUE (const struct counter_row, row, rows) {
		json_open(json, NULL, '{');
		json_string(json, "name", row->name->text);
		json_uint(json, "samples", row->samples);
		for (size_t i = 0; i < FIGURE_COUNT; i++)
			json_value(json, figure_keys[i], row->figures[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static const struct {
	const char *key; // in JSON
	void (*print)(const void *section, struct out *out);
	void (*write)(const void *section, struct json *json, const char *key);
} views[SECTION_COUNT] = {
	[SECTION_MEMORY] = { "memory", memory_print, memory_write },
	[SECTION_LOCKS] = { "locks", contention_print, contention_write },
	[SECTION_FRAMES] = { "frames", frame_times_print, frame_times_write },
	[SECTION_COUNTERS] = { "counters", counters_print, counters_write },
};

void sections_print(const struct sections *sections, struct out *out, bool leads)
{
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (!sections->states[i])
			continue;
		out_string(out, leads ? "" : "\n");
		leads = false;
		views[i].print(sections->states[i], out);
	}
}

void sections_write(const struct sections *sections, struct json *json)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (sections->states[i])
			views[i].write(sections->states[i], json, views[i].key);
}
