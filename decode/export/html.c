// One offline page: the files under page/, with the trace as JSON between them.
#include <inttypes.h>

#include "export/export.h"
#include "export/page.h"
#include "export/timeline.h"
#include "page_files.h"
#include "query/notices.h"
#include "render/labels.h"
#include "replay/values.h"

#define PAGE_SIZE_DEFAULT 10000000
#define PAGE_SIZE_LEAST (256u << 10)
// The report and the flame graph may each take one part in this many.
#define SUMMARY_PART 6
#define WARNINGS_SIZE (16u << 10)
#define ESCAPED_TEXT_MAX (6 * PAGE_TEXT_MAX + 16)

#define STYLE_PLACE "<!-- style -->"
#define DATA_PLACE "<!-- data -->"

static void put_string(struct out *out, const char *string)
{
	out_char(out, ',');
	page_text(out, text_of(string));
}

static inline void put_number(struct out *out, uint64_t number)
{
	out_char(out, ',');
	out_uint(out, number);
}

static void put_args(struct out *out, struct args args)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < args.count; i++) {
		put_string(out, args.items[i].key);
		g_string_truncate(text, 0);
		value_append(text, args.items[i].value);
		out_char(out, ',');
		page_text(out, string_text(text));
	}
}

static void define_process(const struct timeline_target *target)
{
	g_autofree char *name = target_process_name(target);

	out_string(target->out, ",\n[\"process\"");
	put_string(target->out, name);
	put_string(target->out, trace_ending_text(target->thread->trace).text);
	out_char(target->out, ']');
}

static void define_thread(const struct timeline_target *target)
{
	out_string(target->out, target->thread->is_task ? ",\n[\"task\"" : ",\n[\"thread\"");
	put_string(target->out, target->thread->label);
	put_string(target->out, target->thread->name);
	out_char(target->out, ']');
}

static void define_site(const struct timeline_target *target, const struct site *site)
{
	out_string(target->out, ",\n[\"site\"");
	put_number(target->out, target_site_number(target, site));
	put_string(target->out, site->name->text);
	out_char(target->out, ',');
	page_source(target->out, site->file, site->line);
	out_char(target->out, ']');
}

static void begin(const struct timeline_target *target, const struct frame *frame)
{
	put_number(target->out, target_site_number(target, frame->site));
	put_number(target->out, frame->id);
	put_number(target->out, frame->start);
}

static void end(const struct timeline_target *target, const struct frame *frame, struct args args)
{
	if (args.count) {
		out_string(target->out, ",[\"values\"");
		put_args(target->out, args);
		out_char(target->out, ']');
	}
	out_string(target->out, ",-");
	out_uint(target->out, frame->end + 1);
}

static void put_marker(const struct timeline_target *target, const struct marker *marker)
{
	static const char *const kinds[] = { [MARKER_INSTANT] = "note",
					     [MARKER_STRETCH] = "note",
					     [MARKER_COUNTER] = "count",
					     [MARKER_FLOW_OUT] = "out",
					     [MARKER_FLOW_IN] = "in" };
	struct out *out = target->out;

	out_printf(out, ",[\"%s\",%" PRIu64 ",%" PRIu64 ",%d,\"%s\",\"%" PRIx64 "\",",
		   kinds[marker->kind], marker->time, marker->end - marker->time, marker->rank,
		   marker->category, marker->flow);
	page_text(out, marker->name);
	put_args(out, marker->args);
	out_char(out, ']');
}

static void put_overview(const struct query *query, struct out *out)
{
	const struct run *run = query->run;
	const struct trace *first = run->traces->pdata[0];
	g_autofree char *command = command_line_of(first);
	uint64_t to = query->selection.to ? min_u64(query->selection.to, run->end) : run->end;

	out_printf(out, "\"filtered\":%s,\"command\":",
		   selection_picks_frames(&query->selection) || query->selection.threads ? "true"
											 : "false");
	page_text(out, text_of(command));
	out_string(out, ",\"fate\":");
	page_text(out, text_of(trace_ending_text(first).text));
	out_printf(out,
		   ",\"began\":%" PRIu64 ",\"logical\":%s,\"windowed\":%s,\"from\":%" PRIu64
		   ",\"to\":%" PRIu64 ",\"duration\":%" PRIu64 ",\"events\":%" PRIu64
		   ",\"lost\":%" PRIu64 ",\"threads\":%u,\"processes\":%u",
		   run->origin_real_ns / 1000000, run->logical ? "true" : "false",
		   selection_has_window(&query->selection) ? "true" : "false",
		   min_u64(query->selection.from, to), to, run->end, run->events, run->lost,
		   run->threads->len, run->traces->len);
}

static void put_warnings(const struct query *query, struct out *out)
{
	g_autoptr(GArray) notices = query_notices(query);
	uint64_t last_start = out_size(out) + WARNINGS_SIZE - 2 * ESCAPED_TEXT_MAX;
	unsigned done = 0;

	for (; done < notices->len && out_size(out) < last_start; done++) {
		if (done)
			out_char(out, ',');
		page_text(out, text_of(g_array_index(notices, struct notice, done).text));
	}
	if (done < notices->len)
		out_printf(out, ",\"and %u more, which `rectrace info` prints\"",
			   notices->len - done);
}

// Copies @text up to @place, and returns what follows that.
static const char *copy_until(struct out *out, const char *text, const char *place)
{
	const char *found = strstr(text, place);

	out_bytes(out, text, (size_t)(found - text));
	return found + strlen(place);
}

static enum status html_write(struct query *query, struct out *out)
{
	static const struct timeline_ops ops = { .define_process = define_process,
						 .define_thread = define_thread,
						 .define_site = define_site,
						 .begin = begin,
						 .end = end,
						 .marker = put_marker };
	const char *rest = copy_until(out, (const char *)page_html, STYLE_PLACE);

	out_printf(out, "<style>\n%s</style>", page_css);
	rest = copy_until(out, rest, DATA_PLACE);
	out_string(out, "<script id=\"data\" type=\"application/json\">{");
	put_overview(query, out);
	out_string(out, ",\n\"report\":");
	page_report(query, out, export_max_size() / SUMMARY_PART);
	out_string(out, ",\n\"flame\":");
	page_flame(query, out, export_max_size() / SUMMARY_PART);
	out_string(out, ",\n\"timeline\":[[]");
	timeline_write(query, out, &ops, WARNINGS_SIZE + sizeof(page_js) + strlen(rest));
	out_string(out, "],\n\"warnings\":[");
	put_warnings(query, out);
	out_printf(out, "]}</script>\n<script>\n%s</script>%s", page_js, rest);
	return STATUS_DONE;
}

EXPORT_FORMAT(html, .suffixes = SUFFIXES(".html", ".htm"), .flags = weight_flags,
	      .default_size = PAGE_SIZE_DEFAULT, .least_size = PAGE_SIZE_LEAST,
	      .write = html_write);
