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
static inline void event_open(const struct canvas *canvas, char phase)
{
	struct out *out = canvas->out;

	// Only the first event of the file has no comma before it.
	if (likely(out_size(out) != strlen(HEAD) || out_is_counter(out)))
		out_char(out, ',');
	out_string(out, "\n{\"ph\":\"");
	out_char(out, phase);
	out_string(out, "\",\"pid\":");
	out_uint(out, canvas->pid);
	out_string(out, ",\"tid\":");
	out_uint(out, canvas->tid);
}

// Times are microseconds, with three decimals.
static inline void timed_event_open(const struct canvas *canvas, char phase, uint64_t time)
{
	unsigned ns = (unsigned)(time % 1000);
	const char decimals[] = { '.', (char)('0' + ns / 100), (char)('0' + ns / 10 % 10),
				  (char)('0' + ns % 10) };

	event_open(canvas, phase);
	out_string(canvas->out, ",\"ts\":");
	out_uint(canvas->out, time / 1000);
	out_bytes(canvas->out, decimals, sizeof(decimals));
}

static void put_args(struct out *out, struct args args)
{
	struct json json = { .out = out, .follows = true, .depth = 1 };

	if (!args.count)
		return;
	json_open(&json, "args", '{');
	for (size_t i = 0; i < args.count; i++) {
		json_key(&json, args.items[i].key);
		json_value(&json, NULL, args.items[i].value);
	}
	json_close(&json, '}');
}

static void put_metadata(const struct canvas *canvas, const char *name, const char *key,
			 const char *text)
{
	const struct arg arg = { key, value_string(text_of(text)) };

	event_open(canvas, 'M');
	out_printf(canvas->out, ",\"name\":\"%s\"", name);
	put_args(canvas->out, (struct args){ &arg, 1 });
	out_char(canvas->out, '}');
}

static void define_process(const struct canvas *canvas)
{
	g_autofree char *name = canvas_process_name(canvas);

	put_metadata(canvas, "process_name", "name", name);
	if (canvas->partial)
		put_metadata(canvas, "process_labels", "labels", PARTIAL_LABEL);
}

static void define_thread(const struct canvas *canvas)
{
	put_metadata(canvas, "thread_name", "name", canvas->thread->name);
}

static void begin(const struct canvas *canvas, const struct frame *frame)
{
	const struct name *name = frame->site->name;
	struct out *out = canvas->out;

	timed_event_open(canvas, 'B', frame->start);
	out_string(out, ",\"name\":");
	out_text(out, label_name(labels, name));
	if (name->file) {
		out_string(out, ",\"args\":{\"rec.source\":");
		out_text(out, label_source(labels, name));
		out_char(out, '}');
	}
	out_char(out, '}');
}

static void end(const struct canvas *canvas, const struct frame *frame, struct args args)
{
	timed_event_open(canvas, 'E', frame->end);
	put_args(canvas->out, args);
	out_char(canvas->out, '}');
}

// An arrow needs a slice at each end, so the note of a flow is one without length.
static void put_note(const struct canvas *canvas, const struct note *note)
{
	static const char phases[] = { [NOTE_INSTANT] = 'i',
				       [NOTE_STRETCH] = 'B',
				       [NOTE_COUNTER] = 'C',
				       [NOTE_FLOW_OUT] = 'B',
				       [NOTE_FLOW_IN] = 'B' };
	struct out *out = canvas->out;
	struct json json = { .out = out, .follows = true, .depth = 1 };

	timed_event_open(canvas, phases[note->kind], note->time);
	json_string(&json, "cat", note->category);
	json_text(&json, "name", note->name);
	if (note->kind == NOTE_INSTANT)
		json_string(&json, "s", "t");
	if (note->kind == NOTE_FLOW_OUT || note->kind == NOTE_FLOW_IN)
		out_printf(out, ",\"bind_id\":\"0x%" PRIx64 "\",\"flow_out\":true", note->flow);
	if (note->kind == NOTE_FLOW_IN)
		json_bool(&json, "flow_in", true);
	put_args(out, (struct args){ note->args, note->arg_count });
	out_char(out, '}');
	if (phases[note->kind] == 'B') {
		timed_event_open(canvas, 'E', note->end);
		out_char(out, '}');
	}
}

static enum status chrome_write(struct query *query, struct out *out)
{
	static const struct painter painter = { .define_process = define_process,
						.define_thread = define_thread,
						.begin = begin,
						.end = end,
						.note = put_note };

	labels = labels_create(query->run, ESCAPE_JSON);
	out_string(out, HEAD);
	timeline_write(query, out, &painter, strlen(TAIL));
	out_string(out, TAIL);
	labels_destroy(labels);
	return STATUS_DONE;
}

EXPORT_FORMAT(chrome, .suffixes = SUFFIXES(".json"), .default_size = VIEWER_SIZE_MAX,
	      .least_size = VIEWER_SIZE_MIN, .write = chrome_write);
