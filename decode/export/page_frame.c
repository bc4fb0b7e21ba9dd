// What a page has around its data, and the part of the data that every page has.
#include <inttypes.h>

#include "export/page.h"
#include "page_files.h"
#include "query/notices.h"
#include "render/labels.h"
#include "render/message.h"

#define ESCAPED_TEXT_MAX (6 * PAGE_TEXT_MAX + 16)

#define POLICY_PLACE "; img-src"
#define STYLE_PLACE "<!-- style -->"
#define DATA_PLACE "<!-- data -->"
#define CLOSING "</script>\n<script>\n%s</script>%s"

// Copies @text up to @place, and returns what follows that.
static const char *copy_until(struct out *out, const char *text, const char *place)
{
	const char *found = strstr(text, place);

	out_bytes(out, text, (size_t)(found - text));
	return found + strlen(place);
}

static const char *after_data(void)
{
	return strstr((const char *)page_html, DATA_PLACE) + strlen(DATA_PLACE);
}

void page_open(struct out *out, bool served)
{
	const char *rest = copy_until(out, (const char *)page_html, POLICY_PLACE);

	out_string(out, served ? "; connect-src 'self'" POLICY_PLACE : POLICY_PLACE);
	rest = copy_until(out, rest, STYLE_PLACE);
	out_printf(out, "<style>\n%s</style>", page_css);
	copy_until(out, rest, DATA_PLACE);
	out_string(out, "<script id=\"data\" type=\"application/json\">");
}

void page_close(struct out *out)
{
	out_printf(out, CLOSING, page_js, after_data());
}

size_t page_close_size(void)
{
	return sizeof(CLOSING) + sizeof(page_js) + strlen(after_data());
}

void page_overview(const struct query *query, struct out *out)
{
	const struct run *run = query->run;
	const struct trace *first = run->traces->pdata[0];
	g_autofree char *command = command_line_of(first);
	uint64_t to = query->selection.to ? min_u64(query->selection.to, run->end) : run->end;
	uint64_t tasks = count_tasks(run->threads);

	out_printf(out, "\"filtered\":%s,\"command\":",
		   selection_picks_frames(&query->selection) || query->selection.threads ? "true"
											 : "false");
	page_text(out, text_of(command));
	out_string(out, ",\"fate\":");
	page_text(out, text_of(trace_ending_text(first).text));
	out_printf(out,
		   ",\"began\":%" PRIu64 ",\"logical\":%s,\"windowed\":%s,\"from\":%" PRIu64
		   ",\"to\":%" PRIu64 ",\"duration\":%" PRIu64 ",\"events\":%" PRIu64
		   ",\"lost\":%" PRIu64 ",\"threads\":%" PRIu64 ",\"tasks\":%" PRIu64
		   ",\"processes\":%u,\"probeCost\":%" PRIu64,
		   run->origin_real_ns / 1000000, run->logical ? "true" : "false",
		   selection_has_window(&query->selection) ? "true" : "false",
		   min_u64(query->selection.from, to), to, run->end, run->events, run->lost,
		   run->threads->len - tasks, tasks, run->traces->len,
		   run_probe_cost(run).stamped_ps);
}

void page_warnings(const struct query *query, struct out *out)
{
	g_autoptr(GArray) notices = query_notices(query);
	uint64_t last_start = out_size(out) + PAGE_WARNINGS_SIZE - 2 * ESCAPED_TEXT_MAX;
	unsigned done = 0;

	out_char(out, '[');
	for (; done < notices->len && out_size(out) < last_start; done++) {
		g_autofree char *text =
			with_traces_named(g_array_index(notices, struct notice, done).text);

		if (done)
			out_char(out, ',');
		page_text(out, text_of(text));
	}
	if (done < notices->len)
		out_printf(out, ",\"and %u more, which `rectrace info` prints\"",
			   notices->len - done);
	out_char(out, ']');
}
