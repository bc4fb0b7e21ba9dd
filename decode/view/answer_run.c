// What the page knows of the run as a whole: its threads, its report and its flame graph.
#include <inttypes.h>

#include "base/kept.h"
#include "index/store.h"
#include "render/labels.h"
#include "view/request.h"

// Of the report, and of the flame graph.
#define SUMMARY_BYTES (2u << 20)

struct survey {
	uint64_t depth;
	bool has_marks;
	GArray *cells;
	struct grid counters; // with a single step
};

static void survey_node(struct survey *survey, const struct node *node)
{
	survey->depth = max_u64(survey->depth, node->depth);
	node_cells(node, survey->cells, 1u << CELL_MARKS | 1u << CELL_COUNTER);
	EACH_ELEMENT (const struct cell, cell, survey->cells) {
		if (cell->kind == CELL_COUNTER)
			grid_add(&survey->counters, cell);
		else
			survey->has_marks = true;
	}
}

static void put_lane(struct out *out, const struct node *root, GArray *cells)
{
	const struct thread *thread = root->thread;
	struct survey survey = { .cells = cells };

	grid_init(&survey.counters, grain_for(UINT64_MAX, 1), 0);
	for (const struct node *node = root; node;) {
		bool is_ready = node_is_ready(node);

		if (is_ready)
			survey_node(&survey, node);
		node = !is_ready && node->children ? node->children : node_after(node);
	}
	out_printf(out, "[\"%s\",%u,\"%s\"", thread_key(thread).text, thread->trace->index,
		   thread->is_task ? "task" : "thread");
	page_item(out, thread->label);
	page_item(out, thread->name);
	out_printf(out, ",%" PRIu64 ",%d,[", survey.depth, survey.has_marks);

	const GArray *counters = grid_finish(&survey.counters);

	EACH_ELEMENT (const struct cell, cell, counters) {
		out_string(out, (void *)cell == counters->data ? "[" : ",[");
		page_text(out, text_of(page_name(trace_site(thread->trace, cell->site)->name)));
		out_printf(out, ",%.17g,%.17g]", cell->low, cell->high);
	}
	out_string(out, "]]");
	grid_deinit(&survey.counters);
}

static void put_process(struct out *out, const struct trace *trace)
{
	g_auto(GStrv) arguments = trace_arguments(trace);

	out_string(out, trace->index ? ",[" : "[");
	page_text(out, text_of(file_name(arguments[0])));
	page_item(out, trace_ending_text(trace).text);
	out_char(out, ']');
}

static void put_run(struct request *request)
{
	const struct source *source = request->source;
	g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct cell));
	// Asked first, so that lanes which claim to be complete are.
	bool is_indexed = index_is_complete(source->index);
	struct out *out = request->out;

	out_char(out, '{');
	page_overview(request->query, out);
	out_printf(out, ",\"serial\":%" PRIu64 ",\"live\":%s,\"indexed\":%d,\"processList\":[",
		   source->serial, source->may_change ? "true" : "false",
		   is_indexed ? 100 : (int)(99 * index_progress(source->index)));
	EACH_POINTER (const struct trace, trace, source->run->traces)
		put_process(out, trace);
	out_string(out, "],\"lanes\":[");
	for (unsigned i = 0; i < source->run->threads->len; i++) {
		out_string(out, i ? ",\n" : "\n");
		put_lane(out, source->index->roots[i], cells);
	}
	out_string(out, "],\"warnings\":");
	page_warnings(request->query, out);
	out_char(out, '}');
}

void answer_run(struct request *request)
{
	if (request_is_sound(request))
		put_run(request);
}

void answer_page(struct request *request)
{
	if (!request_is_sound(request))
		return;
	page_open(request->out, true);
	put_run(request);
	page_close(request->out);
}

static void put_summary(struct request *request, GString *to)
{
	g_autoptr(out_t) out = out_open_memory(to);

	out_string(out, "{\"report\":");
	page_report(request->query, out, SUMMARY_BYTES);
	out_string(out, ",\"flame\":");
	page_flame(request->query, out, SUMMARY_BYTES, &request->error);
	out_string(out, ",\"warnings\":");
	page_warnings(request->query, out);
	out_char(out, '}');
}

// Names and lines change when debug files come or go, and warnings hold the paths of traces.
static char *summary_path(const struct index *index)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

	EACH_POINTER (const struct name, name, index->run->names) {
		g_checksum_update(sum, (const guchar *)name->text, (gssize)strlen(name->text) + 1);
		g_checksum_update(sum, (const guchar *)&name->line, sizeof(name->line));
	}
	EACH_POINTER (const struct trace, trace, index->run->traces)
		g_checksum_update(sum, (const guchar *)trace->path, -1);
	return index_kept_path(index, g_checksum_get_string(sum));
}

void answer_summary(struct request *request)
{
	struct selection *selection = &request->query->selection;

	selection->from = request_number(request, "from", 0);
	selection->to = request_number(request, "to", 0);
	if (selection->to < selection->from)
		request_refuse(request, "the range ends before it begins");
	if (!request_is_sound(request))
		return;

	g_autofree char *path =
		selection_has_window(selection) ? NULL : summary_path(request->source->index);
	g_autoptr(GBytes) kept = path ? kept_load_sealed(path) : NULL;
	g_autoptr(GString) summary = g_string_new(NULL);

	if (kept) {
		out_bytes(request->out, g_bytes_get_data(kept, NULL), g_bytes_get_size(kept));
		return;
	}
	put_summary(request, summary);
	if (path && !request->error && !walker_is_cancelled(&request->query->walker))
		kept_store_sealed(path, summary);
	out_text(request->out, string_text(summary));
}
