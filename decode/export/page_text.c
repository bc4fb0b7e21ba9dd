// A user's text as a string in the page's script.
#include <inttypes.h>

#include "export/page.h"

void page_shown(GString *to, struct text text)
{
	struct text kept = text_clip(text, PAGE_TEXT_MAX);

	escape_append(to, kept, ESCAPE_TERMINAL);
	if (kept.size < text.size)
		g_string_append(to, "…");
}

void page_text(struct out *out, struct text text)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	g_autoptr(GString) quoted = g_string_new(NULL);

	page_shown(shown, text);
	escape_append(quoted, string_text(shown), ESCAPE_JSON);
	// Not only "</script>" matters to an HTML parser: "<!--<script>" hides the real end tag.
	g_string_replace(quoted, "<", "\\u003c", 0);
	out_text(out, string_text(quoted));
}

void page_source(struct out *out, const char *file, uint32_t line)
{
	g_autofree char *place = file ? place_text(file, line) : NULL;

	page_text(out, text_of(place));
}

void page_item(struct out *out, const char *string)
{
	out_char(out, ',');
	page_text(out, text_of(string));
}

void page_args(struct out *out, struct args args)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < args.count; i++) {
		page_item(out, args.items[i].key);
		g_string_truncate(text, 0);
		value_append(text, args.items[i].value);
		out_char(out, ',');
		page_text(out, string_text(text));
	}
}

static void put_runner(struct out *out, const struct trace *trace, uint64_t number)
{
	const struct thread *runner = trace_find_thread(trace, number);
	const char *name = runner ? runner->name : "";
	g_autofree char *title =
		g_strdup_printf(*name ? "%s (%s)" : "%s", thread_label(trace, number).text, name);

	page_item(out, "thread");
	page_item(out, title);
}

void page_marker(struct out *out, const struct thread *thread, const struct marker *marker)
{
	static const char *const kinds[] = { [MARKER_INSTANT] = "note",
					     [MARKER_STRETCH] = "note",
					     [MARKER_COUNTER] = "count",
					     [MARKER_FLOW_OUT] = "out",
					     [MARKER_FLOW_IN] = "in" };

	out_printf(out, "[\"%s\",%" PRIu64 ",%" PRIu64 ",%d,\"%s\",\"%" PRIx64 "\",",
		   kinds[marker->kind], marker->time, marker->end - marker->time, marker->rank,
		   marker->category, marker->flow);
	page_text(out, marker->name);
	// The one value that a task's marker can have is the number of the thread that resumed it.
	if (!strcmp(marker->category, "task") && marker->args.count)
		put_runner(out, thread->trace, marker->args.items->value.uint);
	else
		page_args(out, marker->args);
	out_char(out, ']');
}
