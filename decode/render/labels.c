#include "render/labels.h"

#include <inttypes.h>

const char *const frame_flag_words[FRAME_FLAG_COUNT] = {
	"earlier", "inherited", "unknown", "open", "later", "unwound", "exit-lost", "clock-jump",
};
_Static_assert(FRAME_CLOCK_JUMP == 1 << (FRAME_FLAG_COUNT - 1), "each flag needs a word");

struct labels *labels_create(const struct run *run, enum escape style)
{
	struct labels *labels = g_new(struct labels, 1);

	*labels = (struct labels){
		.style = style,
		.names = g_new0(struct text, run->names->len),
		.sources = g_new0(struct text, run->names->len),
		.threads = g_new0(struct text, run->threads->len),
		.callers = g_hash_table_new(NULL, NULL),
		.strings = g_string_chunk_new(1 << 16),
	};
	return labels;
}

void labels_destroy(struct labels *labels)
{
	g_free(labels->names);
	g_free(labels->sources);
	g_free(labels->threads);
	g_hash_table_destroy(labels->callers);
	g_string_chunk_free(labels->strings);
	g_free(labels);
}

struct text labels_fill(struct labels *labels, struct text *slot, const char *string)
{
	g_autofree char *escaped = escape(string, labels->style);
	size_t size = strlen(escaped);

	escaped = g_realloc(escaped, size + LABEL_BLOCK);
	memset(escaped + size, 0, LABEL_BLOCK);
	*slot = (struct text){ g_string_chunk_insert_len(labels->strings, escaped,
							 (gssize)(size + LABEL_BLOCK)),
			       size };
	return *slot;
}

struct text label_source(struct labels *labels, const struct name *name)
{
	struct text *slot = &labels->sources[name->index];

	if (!name->file)
		return text_of("");
	if (slot->data)
		return *slot;
	g_autofree char *place = g_strdup_printf("%s:%u", name->file, name->line);

	return labels_fill(labels, slot, place);
}

struct text label_caller(struct labels *labels, const struct site *site)
{
	char *label = g_hash_table_lookup(labels->callers, site);
	g_autofree char *place = NULL;

	if (label)
		return text_of(label);
	if (site->caller_file)
		place = g_strdup_printf("%s:%u", site->caller_file, site->caller_line);
	else if (site->caller_module)
		place = g_strdup_printf("%s+0x%" PRIx64, site->caller_module->path,
					site->caller_address);
	g_autofree char *escaped = place ? escape(place, labels->style) : g_strdup("");

	label = g_string_chunk_insert_const(labels->strings, escaped);
	g_hash_table_insert(labels->callers, (void *)site, label);
	return text_of(label);
}

static void put_place(struct out *out, const char *prefix, struct text place)
{
	if (!place.size)
		return;
	out_style(out, STYLE_DIM);
	out_string(out, prefix);
	out_text(out, place);
	out_style(out, STYLE_PLAIN);
}

void put_origin(struct out *out, struct labels *labels, const struct site *site, bool source,
		bool caller)
{
	if (source)
		put_place(out, "  ", label_source(labels, site->name));
	if (caller)
		put_place(out, "  from ", label_caller(labels, site));
}

void json_origin(struct json *json, struct labels *labels, const struct site *site, bool source,
		 bool caller)
{
	if (source && site->name->file) {
		json_string(json, "file", site->name->file);
		json_uint(json, "line", site->name->line);
	}
	if (caller && label_caller(labels, site).size)
		json_escaped(json, "caller", label_caller(labels, site));
}

static void put_flag_words(struct out *out, uint32_t flags, const char *first, const char *between)
{
	for (unsigned bit = 0; bit < FRAME_FLAG_COUNT; bit++) {
		if (flags >> bit & 1) {
			out_string(out, first);
			out_string(out, frame_flag_words[bit]);
			first = between;
		}
	}
}

void put_frame_flags(struct out *out, uint32_t flags)
{
	put_flag_words(out, flags, " ", " ");
}

void put_frame_note(struct out *out, uint32_t flags)
{
	if (!flags)
		return;
	out_style(out, STYLE_YELLOW);
	put_flag_words(out, flags, "  (", ", ");
	out_char(out, ')');
	out_style(out, STYLE_PLAIN);
}

void json_frame_flags(struct json *json, uint32_t flags)
{
	if (!flags)
		return;
	json_open(json, "flags", '[');
	for (unsigned bit = 0; bit < FRAME_FLAG_COUNT; bit++)
		if (flags >> bit & 1)
			json_string(json, NULL, frame_flag_words[bit]);
	json_close(json, ']');
}

void put_thread_title(struct out *out, const struct thread *thread)
{
	out_style(out, STYLE_BOLD);
	out_printf(out, "%s %s", thread->is_task ? "task" : "thread", thread->label);
	if (thread->name && *thread->name) {
		out_string(out, " (");
		out_escaped(out, thread->name, ESCAPE_TERMINAL);
		out_char(out, ')');
	}
	out_style(out, STYLE_PLAIN);
}

uint64_t count_tasks(const GPtrArray *threads)
{
	uint64_t tasks = 0;

	EACH_POINTER (const struct thread, thread, threads)
		tasks += thread->is_task;
	return tasks;
}

struct human human_threads(const GPtrArray *threads)
{
	uint64_t tasks = count_tasks(threads);
	struct human human = human_amount(threads->len - tasks, "thread");

	if (tasks)
		g_snprintf(human.text + human.size, sizeof(human.text) - human.size, " and %s",
			   human_amount(tasks, "task").text);
	human.size = strlen(human.text);
	return human;
}

char *trace_ending_text(const struct trace *trace)
{
	uint64_t status = trace->ending.status;

	if (trace->state == TRACE_RUNNING)
		return g_strdup("still running");
	switch (trace->ending.kind) {
	case ENDING_STOPPED:
		return g_strdup("stopped recording with rec_stop()");
	case ENDING_EXITED:
		return status ? g_strdup_printf("exited with status %" PRIu64, status - 1)
			      : g_strdup("exited");
	case ENDING_SIGNALED:
		if (status < NSIG && sigabbrev_np((int)status))
			return g_strdup_printf("killed by SIG%s (signal %" PRIu64 ")",
					       sigabbrev_np((int)status), status);
		return g_strdup_printf("killed by signal %" PRIu64, status);
	case ENDING_SNAPSHOT:
		return g_strdup_printf("went on after snapshot %" PRIu64, status);
	case ENDING_EXECUTED:
		return g_strdup("went on as another program (exec)");
	default:
		return g_strdup(trace->state == TRACE_CUT
					? "the trace stops short; the rest is not known"
					: "ended; how is not known");
	}
}

const char *clock_name(const struct trace *trace)
{
	static const char *const names[] = {
		[CLOCK_KIND_LOGICAL] = "logical", [CLOCK_KIND_MONOTONIC] = "monotonic",
		[CLOCK_KIND_RDTSC] = "rdtsc",     [CLOCK_KIND_CNTVCT] = "cntvct",
		[CLOCK_KIND_RDTIME] = "rdtime",
	};

	return trace->info.clock < ARRAY_SIZE(names) ? names[trace->info.clock] : "unknown";
}
