#include "render/labels.h"

#include <inttypes.h>

#include "read/shorten.h"

// By the number of the bit.
static const char *const frame_flag_words[] = {
	"earlier", "inherited", "unknown",    "open",      "later",
	"unwound", "exit-lost", "clock-jump", "estimated", "self-estimated",
};
_Static_assert(FRAME_SELF_ESTIMATED == 1 << (ARRAY_SIZE(frame_flag_words) - 1),
	       "each flag needs a word");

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
	g_autofree char *place = place_text(name->file, name->line);

	return labels_fill(labels, slot, place);
}

struct text label_caller(struct labels *labels, const struct site *site)
{
	char *label = g_hash_table_lookup(labels->callers, site);

	if (label)
		return text_of(label);
	g_autofree char *place = site_caller(site),
			*escaped = *place ? escape(place, labels->style) : g_strdup("");

	label = g_string_chunk_insert_const(labels->strings, escaped);
	g_hash_table_insert(labels->callers, (void *)site, label);
	return text_of(label);
}

void put_name(struct out *out, const struct name *name, size_t used)
{
	g_autofree char *text = name_fit_if_any(name, out_columns_left(out, used));

	out_string(out, text);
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
		json_optional(json, "line", site->name->line, site->name->line);
	}
	if (caller && label_caller(labels, site).size)
		json_escaped(json, "caller", label_caller(labels, site));
}

struct human frame_flags_join(uint32_t flags, const char *separator)
{
	struct human words = { 0 };

	for (unsigned bit = 0; bit < ARRAY_SIZE(frame_flag_words); bit++)
		if (flags >> bit & 1)
			words = human_printf("%s%s%s", words.text, words.size ? separator : "",
					     frame_flag_words[bit]);
	return words;
}

void put_frame_note(struct out *out, uint32_t flags)
{
	if (flags)
		out_styled(out, STYLE_YELLOW, "  (%s)", frame_flags_join(flags, ", ").text);
}

void json_frame_flags(struct json *json, uint32_t flags)
{
	if (!flags)
		return;
	json_open(json, "flags", '[');
	for (unsigned bit = 0; bit < ARRAY_SIZE(frame_flag_words); bit++)
		if (flags >> bit & 1)
			json_string(json, NULL, frame_flag_words[bit]);
	json_close(json, ']');
}

void put_thread_title(struct out *out, const struct thread *thread)
{
	out_safe_styled(out, STYLE_BOLD, *thread->name ? "%s %s (%s)" : "%s %s%s",
			thread->is_task ? "task" : "thread", thread->label, thread->name);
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
	struct human others = human_amount(threads->len - tasks, "thread");

	return tasks ? human_printf("%s and %s", others.text, human_amount(tasks, "task").text)
		     : others;
}

struct human trace_ending_text(const struct trace *trace)
{
	uint64_t status = trace->ending.status;

	if (trace->state == TRACE_RUNNING)
		return human_printf("still running");
	switch (trace->ending.kind) {
	case ENDING_STOPPED:
		return trace->info.attached ? human_printf("went on after rectrace detached")
					    : human_printf("stopped recording with rec_stop()");
	case ENDING_EXITED:
		return status ? human_printf("exited with status %" PRIu64, status - 1)
			      : human_printf("exited");
	case ENDING_SIGNALED:
		if (status < NSIG && sigabbrev_np((int)status))
			return human_printf("killed by SIG%s (signal %" PRIu64 ")",
					    sigabbrev_np((int)status), status);
		return human_printf("killed by signal %" PRIu64, status);
	case ENDING_SNAPSHOT:
		return human_printf("went on after snapshot %" PRIu64, status);
	case ENDING_ROTATED:
		return human_printf("went on in file %" PRIu64, trace->info.file + 1);
	case ENDING_EXECUTED:
		return human_printf("went on as another program (exec)");
	default:
		return human_printf("%s", trace->state == TRACE_CUT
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
