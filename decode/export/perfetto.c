// Perfetto's track events. The file is a stream of packets, all of one sequence, with absolute
// times. Readers sort by time and keep the file's order among equals, which gives the nesting.
#include "export/export.h"
#include "export/proto.h"
#include "export/timeline.h"
#include "replay/values.h"

// Field numbers, by message.
enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK = 60,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,

	PROCESS_PID = 1,
	PROCESS_COMMAND = 2,
	PROCESS_NAME = 6,
	PROCESS_LABEL = 8,

	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,

	TRACK_EVENT_ANNOTATION = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_NAME_IID = 10,
	TRACK_EVENT_TRACK = 11,
	TRACK_EVENT_CATEGORY = 22,
	TRACK_EVENT_NAME = 23,
	TRACK_EVENT_COUNTER = 30,
	TRACK_EVENT_SOURCE_IID = 34,
	TRACK_EVENT_DOUBLE_COUNTER = 44,
	TRACK_EVENT_FLOW = 47,

	ANNOTATION_BOOL = 2,
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_STRING = 6,
	ANNOTATION_NAME = 10,

	INTERNED_NAME = 2,
	INTERNED_SOURCE = 4,
	ENTRY_IID = 1,
	ENTRY_TEXT = 2, // a name, or a source's file
	SOURCE_FUNCTION = 3,
	SOURCE_LINE = 4,
};

enum event_type {
	TYPE_BEGIN = 1,
	TYPE_END,
	TYPE_INSTANT,
	TYPE_COUNTER,
};

#define SEQUENCE 1
#define STATE_CLEARED 1
#define STATE_NEEDED 2
#define BARE_PACKET_MAX 64

static struct proto packet;

// Threads get the smallest track ids, since every event carries one.
static uint64_t thread_uuid(const struct timeline_target *target)
{
	return (uint64_t)target->thread->index + 1;
}

static uint64_t process_uuid(const struct timeline_target *target)
{
	return (uint64_t)(target->process + 1) << 32;
}

static uint64_t counter_uuid(const struct timeline_target *target, const struct site *site)
{
	return process_uuid(target) + site->name->index + 1;
}

static uint64_t site_iid(const struct timeline_target *target, const struct site *site)
{
	return target_site_number(target, site) + 1;
}

static size_t packet_open(void)
{
	packet.size = 0;

	size_t start = proto_open(&packet, TRACE_PACKET);

	proto_uint(&packet, PACKET_SEQUENCE, SEQUENCE);
	return start;
}

static void packet_close(struct out *out, size_t start)
{
	proto_close(&packet, start);
	out_text(out, proto_text(&packet));
}

// A packet that holds one message.
struct nest {
	size_t outer, inner;
};

static void nest_close(const struct timeline_target *target, struct nest nest)
{
	proto_close(&packet, nest.inner);
	packet_close(target->out, nest.outer);
}

static struct nest track_open(uint64_t uuid)
{
	struct nest nest = { .outer = packet_open() };

	nest.inner = proto_open(&packet, PACKET_TRACK);
	proto_uint(&packet, TRACK_UUID, uuid);
	return nest;
}

static struct nest event_open(enum event_type type, uint64_t track, uint64_t time)
{
	struct nest nest = { .outer = packet_open() };

	proto_uint(&packet, PACKET_TIMESTAMP, time);
	nest.inner = proto_open(&packet, PACKET_EVENT);
	proto_uint(&packet, TRACK_EVENT_TYPE, type);
	proto_uint(&packet, TRACK_EVENT_TRACK, track);
	return nest;
}

static void define_process(const struct timeline_target *target)
{
	g_autofree char *name = target_process_name(target);
	g_autofree char *command = command_line_of(target->thread->trace);
	struct nest track = track_open(process_uuid(target));
	size_t process = proto_open(&packet, TRACK_PROCESS);

	proto_uint(&packet, PROCESS_PID, target->pid);
	proto_string(&packet, PROCESS_COMMAND, text_of(command));
	proto_string(&packet, PROCESS_NAME, text_of(name));
	if (target->partial)
		proto_string(&packet, PROCESS_LABEL, text_of(PARTIAL_LABEL));
	proto_close(&packet, process);
	nest_close(target, track);
}

static void define_thread(const struct timeline_target *target)
{
	struct nest track = track_open(thread_uuid(target));

	// A viewer packs the tracks of tasks that have the same name into a few rows.
	if (target->thread->is_task) {
		proto_uint(&packet, TRACK_PARENT, process_uuid(target));
		proto_string(&packet, TRACK_NAME, text_of(target->thread->name));
	} else {
		size_t thread = proto_open(&packet, TRACK_THREAD);

		proto_uint(&packet, THREAD_PID, target->pid);
		proto_uint(&packet, THREAD_TID, target->tid);
		proto_string(&packet, THREAD_NAME, text_of(target->thread->name));
		proto_close(&packet, thread);
	}
	nest_close(target, track);
}

static void define_site(const struct timeline_target *target, const struct site *site)
{
	struct nest nest = { .outer = packet_open() };

	proto_uint(&packet, PACKET_SEQUENCE_FLAGS, STATE_NEEDED);
	nest.inner = proto_open(&packet, PACKET_INTERNED);

	size_t entry = proto_open(&packet, INTERNED_NAME);

	proto_uint(&packet, ENTRY_IID, site_iid(target, site));
	proto_string(&packet, ENTRY_TEXT, text_of(site->name->text));
	proto_close(&packet, entry);
	if (site->file) {
		entry = proto_open(&packet, INTERNED_SOURCE);
		proto_uint(&packet, ENTRY_IID, site_iid(target, site));
		proto_string(&packet, ENTRY_TEXT, text_of(site->file));
		proto_string(&packet, SOURCE_FUNCTION,
			     text_of(site->function ? site->function : site->name->text));
		proto_uint(&packet, SOURCE_LINE, site->line);
		proto_close(&packet, entry);
	}
	nest_close(target, nest);
}

static void define_counter(const struct timeline_target *target, const struct site *site)
{
	struct nest track = track_open(counter_uuid(target, site));

	proto_uint(&packet, TRACK_PARENT, process_uuid(target));
	proto_string(&packet, TRACK_NAME, text_of(site->name->text));
	proto_bytes(&packet, TRACK_COUNTER, text_of(""));
	nest_close(target, track);
}

static void put_annotation(const struct field *arg)
{
	size_t start = proto_open(&packet, TRACK_EVENT_ANNOTATION);
	struct value value = arg->value;

	proto_string(&packet, ANNOTATION_NAME, text_of(arg->key));
	if (value.type == VALUE_DOUBLE) {
		proto_double(&packet, ANNOTATION_DOUBLE, value.real);
	} else if (value.type >= VALUE_STRING) {
		g_autoptr(GString) text = g_string_new(NULL);

		value_append(text, value);
		proto_string(&packet, ANNOTATION_STRING, string_text(text));
	} else {
		proto_uint(&packet,
			   value.type == VALUE_BOOL  ? ANNOTATION_BOOL
			   : value.type == VALUE_INT ? ANNOTATION_INT
						     : ANNOTATION_UINT,
			   value.uint);
	}
	proto_close(&packet, start);
}

static inline uint8_t *uint_put(uint8_t *to, unsigned field, uint64_t value)
{
	return varint_put(proto_key_put(to, field, WIRE_VARINT), value);
}

// Nearly every packet is one of these. Both of its lengths fit in a byte, so it is built in place.
static inline __attribute__((always_inline)) void
put_bare_event(const struct timeline_target *target, uint64_t time, const struct site *begun)
{
	uint8_t *start = (uint8_t *)out_room(target->out, BARE_PACKET_MAX);
	uint8_t *outer = proto_key_put(start, TRACE_PACKET, WIRE_BYTES);
	uint8_t *at = uint_put(outer + 1, PACKET_SEQUENCE, SEQUENCE);

	at = uint_put(at, PACKET_TIMESTAMP, time);
	if (begun)
		at = uint_put(at, PACKET_SEQUENCE_FLAGS, STATE_NEEDED);

	uint8_t *inner = proto_key_put(at, PACKET_EVENT, WIRE_BYTES);

	at = uint_put(inner + 1, TRACK_EVENT_TYPE, begun ? TYPE_BEGIN : TYPE_END);
	at = uint_put(at, TRACK_EVENT_TRACK, thread_uuid(target));
	if (begun) {
		uint64_t iid = site_iid(target, begun);

		at = uint_put(at, TRACK_EVENT_NAME_IID, iid);
		if (begun->file)
			at = uint_put(at, TRACK_EVENT_SOURCE_IID, iid);
	}
	*inner = (uint8_t)(at - inner - 1);
	*outer = (uint8_t)(at - outer - 1);
	target->out->at = (char *)at;
}

static void begin(const struct timeline_target *target, const struct frame *frame)
{
	put_bare_event(target, frame->start, frame->site);
}

static __attribute__((noinline)) void end_annotated(const struct timeline_target *target,
						    uint64_t time, struct args args)
{
	struct nest event = event_open(TYPE_END, thread_uuid(target), time);

	for (size_t i = 0; i < args.count; i++)
		put_annotation(&args.items[i]);
	nest_close(target, event);
}

static void end(const struct timeline_target *target, const struct frame *frame, struct args args)
{
	if (likely(!args.count))
		put_bare_event(target, frame->end, NULL);
	else
		end_annotated(target, frame->end, args);
}

static void put_counter(const struct timeline_target *target, const struct marker *marker)
{
	struct nest event =
		event_open(TYPE_COUNTER, counter_uuid(target, marker->site), marker->time);
	struct value value = marker->args.items[0].value;

	if (value.type == VALUE_DOUBLE)
		proto_double(&packet, TRACK_EVENT_DOUBLE_COUNTER, value.real);
	else if (value.type == VALUE_UINT && value.uint > INT64_MAX)
		proto_double(&packet, TRACK_EVENT_DOUBLE_COUNTER, (double)value.uint);
	else
		proto_uint(&packet, TRACK_EVENT_COUNTER, value.uint);
	nest_close(target, event);
}

static void put_marker(const struct timeline_target *target, const struct marker *marker)
{
	if (marker->kind == MARKER_COUNTER) {
		put_counter(target, marker);
		return;
	}
	struct nest event = event_open(marker->kind == MARKER_STRETCH ? TYPE_BEGIN : TYPE_INSTANT,
				       thread_uuid(target), marker->time);

	proto_string(&packet, TRACK_EVENT_CATEGORY, text_of(marker->category));
	proto_string(&packet, TRACK_EVENT_NAME, marker->name);
	for (size_t i = 0; i < marker->args.count; i++)
		put_annotation(&marker->args.items[i]);
	// A link may be followed more than once, so no event ends its flow.
	if (marker->kind == MARKER_FLOW_OUT || marker->kind == MARKER_FLOW_IN)
		proto_fixed64(&packet, TRACK_EVENT_FLOW, marker->flow);
	nest_close(target, event);
	if (marker->kind == MARKER_STRETCH)
		put_bare_event(target, marker->end, NULL);
}

static enum status perfetto_write(struct query *query, struct out *out)
{
	static const struct timeline_ops ops = { define_process, define_thread, define_site,
						 define_counter, begin,         end,
						 put_marker };
	size_t first = packet_open();

	proto_uint(&packet, PACKET_SEQUENCE_FLAGS, STATE_CLEARED);
	packet_close(out, first);
	timeline_write(query, out, &ops, 0);
	proto_deinit(&packet);
	return STATUS_DONE;
}

EXPORT_FORMAT(perfetto, .suffixes = SUFFIXES(".pftrace", ".perfetto-trace", ".perfetto"),
	      .binary = true, .default_size = VIEWER_SIZE_MAX, .least_size = VIEWER_SIZE_MIN,
	      .write = perfetto_write);
