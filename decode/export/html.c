// One offline page: the files under page/, with the trace as JSON between them.
#include "base/shell.h"
#include "export/export.h"
#include "export/left_out.h"
#include "export/page.h"
#include "export/timeline.h"
#include "render/labels.h"

#define PAGE_SIZE_DEFAULT 10000000
#define PAGE_SIZE_LEAST (256u << 10)
// The report and the flame graph may each take one part in this many.
#define SUMMARY_PART 6
// And so may the list of what the timeline leaves out.
#define LEFT_OUT_PART 32

static struct left_out *left_out;

static inline void put_number(struct out *out, uint64_t number)
{
	out_char(out, ',');
	out_uint(out, number);
}

static void define_process(const struct timeline_target *target)
{
	g_autofree char *name = target_process_name(target);

	out_string(target->out, ",\n[\"process\"");
	page_item(target->out, name);
	page_item(target->out, trace_ending_text(target->thread->trace).text);
	put_number(target->out, target->thread->trace->index);
	out_char(target->out, ']');
}

static void define_thread(const struct timeline_target *target)
{
	out_string(target->out, target->thread->is_task ? ",\n[\"task\"" : ",\n[\"thread\"");
	page_item(target->out, target->thread->label);
	page_item(target->out, target->thread->name);
	out_char(target->out, ']');
}

static void define_site(const struct timeline_target *target, const struct site *site)
{
	out_string(target->out, ",\n[\"site\"");
	put_number(target->out, target_site_number(target, site));
	page_item(target->out, page_name(site->name));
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
		page_args(target->out, args);
		out_char(target->out, ']');
	}
	out_string(target->out, ",-");
	out_uint(target->out, frame->end + 1);
}

static void put_marker(const struct timeline_target *target, const struct marker *marker)
{
	out_char(target->out, ',');
	page_marker(target->out, target->thread, marker);
}

static void leave_out(const struct timeline_target *target, const struct frame *frame)
{
	left_out_add(left_out, target->thread, frame);
}

// The words with which the page makes the command for any other window.
static void put_words(const struct query *query, struct out *out)
{
	g_autoptr(GPtrArray) flags = query_flags_given();

	out_string(out, ",\n\"paths\":[\"\"");
	EACH_POINTER (const struct trace, trace, query->run->roots) {
		g_autofree char *word = shell_word(trace->home ? trace->path : "TRACE");

		page_item(out, word);
	}
	out_string(out, "],\"flags\":[\"\"");
	EACH_POINTER (const char, word, flags)
		page_item(out, word);
	out_char(out, ']');
}

static enum status html_write(struct query *query, struct out *out)
{
	static const struct timeline_ops ops = { .define_process = define_process,
						 .define_thread = define_thread,
						 .define_site = define_site,
						 .begin = begin,
						 .end = end,
						 .marker = put_marker,
						 .leave_out = leave_out };
	uint64_t room = min_u64(export_max_size(), PAGE_SIZE_DEFAULT) / LEFT_OUT_PART;

	page_open(out, false);
	out_char(out, '{');
	page_overview(query, out);
	put_words(query, out);
	out_string(out, ",\n\"report\":");
	page_report(query, out, export_max_size() / SUMMARY_PART);
	out_string(out, ",\n\"flame\":");
	OR_FAIL(page_flame, query, out, export_max_size() / SUMMARY_PART);
	out_string(out, ",\n\"timeline\":[[]");
	left_out = left_out_create(query, room);
	timeline_write(query, out, &ops, room + PAGE_WARNINGS_SIZE + page_close_size());
	out_string(out, "],\n\"leftOut\":");
	left_out_write(left_out, out);
	out_string(out, ",\n\"warnings\":");
	page_warnings(query, out);
	out_char(out, '}');
	page_close(out);
	return STATUS_DONE;
}

EXPORT_FORMAT(html, .suffixes = SUFFIXES(".html", ".htm"), .flags = weight_flags,
	      .default_size = PAGE_SIZE_DEFAULT, .least_size = PAGE_SIZE_LEAST,
	      .write = html_write);
