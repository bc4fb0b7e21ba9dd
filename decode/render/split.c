#include "render/split.h"

#include "base/units.h"

#define CELL_WIDTH 8

static const struct {
	const char *key, *title, *word;
} parts[SPLIT_PARTS] = {
	{ "cpu_ns", "CPU", "cpu" },
	{ "sleeping_ns", "SLEEPING", "sleeping" },
	{ "runnable_ns", "RUNNABLE", "runnable" },
	{ "unknown_ns", "UNKNOWN", "unknown" },
	{ "page_faults", "FAULTS", "page fault" },
	{ "major_faults", NULL, "major fault" },
};

uint64_t split_value(struct times times, enum split_part part)
{
	const struct shares *sched = &times.sched;
	const uint64_t values[SPLIT_PARTS] = { times_cpu(times), sched->sleeping,
					       sched->runnable,  sched->unknown,
					       sched->faults,    sched->major_faults };

	return values[part];
}

const char *split_key(enum split_part part)
{
	return parts[part].key;
}

void json_split(struct json *json, const struct run *run, struct times times)
{
	for (enum split_part part = 0; run->sched && part < SPLIT_PARTS; part++)
		json_uint(json, parts[part].key, split_value(times, part));
}

void split_append(GString *text, const struct run *run, struct times times)
{
	const char *before = "(";

	for (enum split_part part = 0; run->sched && part < SPLIT_PARTS; part++) {
		uint64_t value = split_value(times, part);

		if (!value || (part < SPLIT_FAULTS && value < times.total / 100))
			continue;
		g_string_append(text, before);
		if (part < SPLIT_FAULTS)
			g_string_append_printf(text, "%s %s", human_time(value, false).text,
					       parts[part].word);
		else
			g_string_append(text, human_amount(value, parts[part].word).text);
		before = ", ";
	}
	if (*before == ',')
		g_string_append_c(text, ')');
}

void put_split_note(struct out *out, const struct run *run, struct times times)
{
	if (!run->sched)
		return;

	g_autoptr(GString) text = g_string_new(NULL);

	split_append(text, run, times);
	if (text->len)
		out_styled(out, STYLE_CYAN, "  %s", text->str);
}

static size_t width_of(const struct run *run)
{
	return run->sched ? (SPLIT_FAULTS + 1) * (CELL_WIDTH + 2) : 0;
}

size_t put_split_titles(struct out *out, const struct run *run)
{
	for (enum split_part part = 0; run->sched && part <= SPLIT_FAULTS; part++)
		out_styled(out, STYLE_BOLD, "%*s  ", CELL_WIDTH, parts[part].title);
	return width_of(run);
}

size_t put_split_cells(struct out *out, const struct run *run, struct times times)
{
	for (enum split_part part = 0; run->sched && part <= SPLIT_FAULTS; part++) {
		uint64_t value = split_value(times, part);
		struct human cell =
			part < SPLIT_FAULTS ? human_time(value, false) : human_count(value);

		out_printf(out, "%*s  ", CELL_WIDTH, value ? cell.text : "-");
	}
	return width_of(run);
}
