#include "model/sections.h"

#include "base/order.h"
#include "base/units.h"

static const struct section_type *const types[] = { &memory_section, &lock_section, &frame_section,
						    &counter_section };

struct sections {
	struct paths *paths;
	void *states[ARRAY_SIZE(types)]; // NULL where there is nothing to show
};

static void replay_marks(struct sections *sections, struct query *query)
{
	struct anomalies counted = query->walker.anomalies;
	struct replay *replay = query_replay_in_context(query, false);

	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind != EVENT_MARK)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(types); i++)
			if (sections->states[i])
				types[i]->take(sections->states[i], event,
					       query_selects(query, event));
	}
	query->walker.anomalies = counted;
}

struct sections *sections_create(struct query *query)
{
	struct sections *sections = g_new0(struct sections, 1);

	sections->paths = paths_create_empty(0);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (query->walker.anomalies.marks_seen & types[i]->marks)
			sections->states[i] = types[i]->create(query, sections->paths);
	if (!sections_are_empty(sections))
		replay_marks(sections, query);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (sections->states[i] && !types[i]->finish(sections->states[i]))
			types[i]->destroy(g_steal_pointer(&sections->states[i]));
	return sections;
}

void sections_destroy(struct sections *sections)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (sections->states[i])
			types[i]->destroy(sections->states[i]);
	paths_destroy(sections->paths);
	g_free(sections);
}

bool sections_are_empty(const struct sections *sections)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (sections->states[i])
			return false;
	return true;
}

void sections_print(const struct sections *sections, struct out *out, bool leads)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!sections->states[i])
			continue;
		if (!leads)
			out_char(out, '\n');
		leads = false;
		types[i]->print(sections->states[i], out);
	}
}

void sections_write(const struct sections *sections, struct json *json)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (sections->states[i])
			types[i]->write(sections->states[i], json, types[i]->key);
}

GTree *section_rows_create(GDestroyNotify destroy_row)
{
	return g_tree_new_full(compare_strings, NULL, NULL, destroy_row);
}

void *section_row(GTree *rows, const struct name *name, size_t size)
{
	void *row = g_tree_lookup(rows, name->text);

	if (!row) {
		row = g_malloc0(size);
		g_tree_insert(rows, (void *)name->text, row);
	}
	return row;
}

void put_section_title(struct out *out, const char *title, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *summary = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	out_styled(out, STYLE_BOLD, "%s", title);
	out_printf(out, ": %s\n", summary);
}

void put_rows_left_out(struct out *out, size_t rows)
{
	if (rows > SECTION_ROWS_MAX)
		out_styled(out, STYLE_DIM, "and %s more, which --json lists\n",
			   human_count(rows - SECTION_ROWS_MAX).text);
}
