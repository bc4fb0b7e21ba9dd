// One call: where it lies and who made it, which is quick, and what only a replay of it can tell.
#include <inttypes.h>

#include "model/source_text.h"
#include "view/call.h"

#define CALLERS_MAX 200
#define SOURCE_LINES 6

const GArray *request_call(struct request *request, const struct thread **thread)
{
	struct walker *walker = &request->query->walker;
	uint64_t id = request_number(request, "id", REQUIRED);

	*thread = request_thread(request, "thread");
	if (!request_is_sound(request))
		return NULL;

	const struct selection selection = {
		.from = thread_time_before(&walker->unpacker, *thread, id), .lookahead = true
	};
	struct walk *walk = walk_create(walker, *thread, &selection);
	GArray *frames = pool_array(request->query->pool, struct frame);
	const struct event *event;

	while ((event = walk_next(walk)))
		if (event->kind == EVENT_ENTER && event_frame(event)->id >= id)
			break;
	if (event && id && event_frame(event)->id == id)
		for (uint32_t depth = event->depth; depth--;)
			g_array_append_val(frames, event->stack[depth]);
	else
		request_refuse(request, "the trace holds no such call");
	walk_destroy(walk);
	return frames->len ? frames : NULL;
}

static void put_lines(struct request *request, GHashTable *texts, const struct trace *trace,
		      const char *file, uint32_t first, uint32_t count)
{
	out_printf(request->out, "[%u", first);
	for (uint32_t i = 0; first && i < count; i++) {
		out_char(request->out, ',');
		page_text(request->out, source_text(texts, request->query, trace, file, first + i));
	}
	out_char(request->out, ']');
}

static void put_frame(struct out *out, const struct thread *thread, const struct frame *frame)
{
	g_autofree char *caller = site_caller(frame->site);

	out_printf(out, "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%u,%u", frame->id,
		   CLAMP(frame->begun, thread->first, frame->start), frame->end, frame->depth - 1,
		   frame_shown_flags(frame));
	page_item(out, page_name(frame->site->name));
	out_char(out, ',');
	page_source(out, frame->site->file, frame->site->line);
	page_item(out, caller);
	out_char(out, ']');
}

void answer_call(struct request *request)
{
	const struct thread *thread;
	const GArray *frames = request_call(request, &thread);
	struct out *out = request->out;

	if (!frames)
		return;

	const struct site *site = g_array_index(frames, struct frame, 0).site;
	GHashTable *texts = source_texts_create(request->query);

	out_string(out, "{\"frames\":[");
	for (unsigned i = 0; i < MIN(frames->len, CALLERS_MAX + 1); i++) {
		out_string(out, i ? "," : "");
		put_frame(out, thread, &g_array_index(frames, struct frame, i));
	}
	out_string(out, "],\"lines\":");
	put_lines(request, texts, thread->trace, site->file, site->line, SOURCE_LINES);
	out_string(out, ",\"callerLines\":");
	put_lines(request, texts, thread->trace, site->caller_file, site->caller_line, 1);
	out_string(out, ",\"warnings\":[\"\"");
	EACH_POINTER (const char, warning, request->query->walker.warnings)
		page_item(out, warning);
	out_string(out, "]}");
}

const struct instance *call_instance(struct request *request, const struct thread *thread,
				     const struct frame *frame)
{
	struct query *query = request->query;
	GArray **spans = pool_new(query->pool, GArray *, query->run->threads->len);

	spans[thread->index] = pool_array(query->pool, uint64_t);
	g_array_append_val(spans[thread->index], frame->id);
	query->selection.spans = spans;

	const GPtrArray *longest = instances_create(query, NULL, 1)->longest;

	query->selection.spans = NULL;
	if (!longest->len)
		request_refuse(request, "the call cannot be replayed");
	return longest->len ? longest->pdata[0] : NULL;
}

void answer_values(struct request *request)
{
	const struct thread *thread;
	const GArray *frames = request_call(request, &thread);
	const struct instance *instance =
		frames ? call_instance(request, thread, (void *)frames->data) : NULL;
	struct out *out = request->out;

	if (!instance)
		return;

	GArray *values = instance->values;

	values_set(values, (struct field){ "rec.self", value_uint(instance->frame.times.self) },
		   SIZE_MAX);
	values_add_inferred(values, &instance->frame, request->source->run);
	out_string(out, "{\"values\":[\"\"");
	page_args(out, (struct args){ (void *)values->data, values->len });
	out_string(out, "]}");
}
