// Chrome's trace-event JSON. A span is a begin and an end, not one "X" event: the order of the file
// then gives the nesting where times are equal, and a span's values need not be known at its start.
#include <inttypes.h>

#include "export/export.h"
#include "export/timeline.h"
#include "render/labels.h"
#include "replay/values.h"

#define HEAD "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
#define TAIL "\n]}\n"

static struct labels *labels;

// Leaves the object open.
static inline void event_open(const struct timeline_target *target, char phase)
{
	struct out *out = target->out;

	// Only the first event of the file has no comma before it.
	if (likely(out_size(out) != strlen(HEAD) || out_is_counter(out)))
		out_char(out, ',');
	out_string(out, "\n{\"ph\":\"");
	out_char(out, phase);
	out_string(out, "\",\"pid\":");
	out_uint(out, target->pid);
	out_string(out, ",\"tid\":");
	out_uint(out, target->tid);
}

// Times are microseconds, with three decimals.
static inline void timed_event_open(const struct timeline_target *target, char phase, uint64_t time)
{
	unsigned ns = (unsigned)(time % 1000);
	const char decimals[] = { '.', (char)('0' + ns / 100), (char)('0' + ns / 10 % 10),
				  (char)('0' + ns % 10) };

	event_open(target, phase);
	out_string(target->out, ",\"ts\":");
	out_uint(target->out, time / 1000);
	out_bytes(target->out, decimals, sizeof(decimals));
}

static void put_args(struct out *out, struct args args)
{
	struct json json = { .out = out, .follows = true, .depth = 1 };

	if (args.count)
		json_fields(&json, "args", args.items, args.count);
}

static void put_metadata(const struct timeline_target *target, const char *name, const char *key,
			 const char *text)
{
	const struct field arg = { key, value_string(text_of(text)) };

	event_open(target, 'M');
	out_printf(target->out, ",\"name\":\"%s\"", name);
	put_args(target->out, (struct args){ &arg, 1 });
	out_char(target->out, '}');
}

static void define_process(const struct timeline_target *target)
{
	g_autofree char *name = target_process_name(target);

	put_metadata(target, "process_name", "name", name);
	if (target->partial)
		put_metadata(target, "process_labels", "labels", PARTIAL_LABEL);
}

static void define_thread(const struct timeline_target *target)
{
	put_metadata(target, "thread_name", "name", target->thread->name);
}

static void begin(const struct timeline_target *target, const struct frame *frame)
{
	const struct name *name = frame->site->name;
	struct out *out = target->out;

	timed_event_open(target, 'B', frame->start);
	out_string(out, ",\"name\":");
	out_text(out, label_name(labels, name));
	if (name->file) {
		out_string(out, ",\"args\":{\"rec.source\":");
		out_text(out, label_source(labels, name));
		out_char(out, '}');
	}
	out_char(out, '}');
}

static void end(const struct timeline_target *target, const struct frame *frame, struct args args)
{
	timed_event_open(target, 'E', frame->end);
	put_args(target->out, args);
	out_char(target->out, '}');
}

// An arrow needs a slice at each end, so the marker of a flow is one without length.
static void put_marker(const struct timeline_target *target, const struct marker *marker)
{
	static const char phases[] = { [MARKER_INSTANT] = 'i',
				       [MARKER_STRETCH] = 'B',
				       [MARKER_COUNTER] = 'C',
				       [MARKER_FLOW_OUT] = 'B',
				       [MARKER_FLOW_IN] = 'B' };
	struct out *out = target->out;
	struct json json = { .out = out, .follows = true, .depth = 1 };

	timed_event_open(target, phases[marker->kind], marker->time);
	json_string(&json, "cat", marker->category);
	json_text(&json, "name", marker->name);
	if (marker->kind == MARKER_INSTANT)
		json_string(&json, "s", "t");
	if (marker->kind == MARKER_FLOW_OUT || marker->kind == MARKER_FLOW_IN)
		out_printf(out, ",\"bind_id\":\"0x%" PRIx64 "\",\"flow_out\":true", marker->flow);
	if (marker->kind == MARKER_FLOW_IN)
		json_bool(&json, "flow_in", true);
	put_args(out, marker->args);
	out_char(out, '}');
	if (phases[marker->kind] == 'B') {
		timed_event_open(target, 'E', marker->end);
		out_char(out, '}');
	}
}

static enum status chrome_write(struct query *query, struct out *out)
{
	static const struct timeline_ops ops = { .define_process = define_process,
						 .define_thread = define_thread,
						 .begin = begin,
						 .end = end,
						 .marker = put_marker };

	labels = labels_create(query->run, ESCAPE_JSON);
	out_string(out, HEAD);
	timeline_write(query, out, &ops, strlen(TAIL));
	out_string(out, TAIL);
	labels_destroy(labels);
	return STATUS_DONE;
}

EXPORT_FORMAT(chrome, .suffixes = SUFFIXES(".json"), .default_size = VIEWER_SIZE_MAX,
	      .least_size = VIEWER_SIZE_MIN, .write = chrome_write);
