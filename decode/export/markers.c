#include "export/markers.h"

#include <math.h>

#include "render/labels.h"
#include "render/split.h"

// A thread that is off its core for this long shows it even where details are left out.
#define LONG_SWITCH_NS 10000000

// No viewer can plot a value that is not finite, so such a value is an instant.
static void finish_counter(struct marker *marker, const struct mark *mark, struct value *value)
{
	long double number;

	if (value->type == VALUE_BOOL)
		value->type = VALUE_UINT;
	if (value_number(*value, &number) && isfinite(number))
		marker->site = mark->site;
	else
		marker->kind = MARKER_INSTANT;
}

static void finish_flow(struct marker *marker, const struct event *event)
{
	struct cursor values = cursor_of(event->mark.values);

	marker->flow = mark_number(&event->mark) ^ event->thread->trace->info.id;
	// A traceparent's arrow goes by its third value, the span that it names.
	for (int i = 0; i < 3 && mark_is_about_span(event->mark.kind); i++)
		marker->flow = value_next_uint(&values);
	// With the logical clock each thread has its own time, so an arrow would mean nothing.
	if (event->thread->trace->run->logical)
		marker->kind = MARKER_INSTANT;
}

static bool finish_switch(struct marker *marker, const struct event *event)
{
	struct time_off off = switch_read(event);

	if (off.preempted)
		marker->name = text_of("preempted");
	marker->time = off.from;
	marker->end = off.to;
	if (off.to - off.from >= LONG_SWITCH_NS)
		marker->rank = RANK_USUAL;
	return off.from < event->time;
}

bool marker_of_mark(struct marker *marker, const struct event *event, struct fields *fields)
{
	const struct mark *mark = &event->mark;
	const struct mark_type *type = mark_type(mark);
	const char *title = type->marker.title;

	if (!mark_has_marker(mark))
		return false;
	fields_read(fields, type->marker.fields, event);
	*marker = (struct marker){
		.kind = type->marker.kind,
		.rank = marker_rank(mark->kind, mark->site ? mark->site->level : 0),
		.category = type->marker.category,
		.name = title ? text_of(title) : fields->items[0].value.text,
		.time = event->time,
		.end = event->time,
		.args = { fields->items + !title, fields->count - !title },
	};
	if (marker->kind == MARKER_COUNTER)
		finish_counter(marker, mark, &fields->items[1].value);
	else if (marker->kind == MARKER_FLOW_OUT || marker->kind == MARKER_FLOW_IN)
		finish_flow(marker, event);
	else if (mark->kind == MARK_SWITCH)
		return finish_switch(marker, event);
	return true;
}

void values_add_inferred(GArray *values, const struct frame *frame, const struct run *run)
{
	static const char *const split_keys[SPLIT_PARTS] = {
		"rec.cpu_ns",     "rec.sleeping_ns", "rec.runnable_ns",
		"rec.unknown_ns", "rec.page_faults", "rec.major_faults"
	};
	const char *key = run->logical ? "rec.suspended_ticks" : "rec.suspended_ns";
	struct human words = frame_flags_join(frame_shown_flags(frame), " ");

	if (frame->times.suspended)
		values_set(values, (struct field){ key, value_uint(frame->times.suspended) },
			   SIZE_MAX);
	for (enum split_part part = 0; shares_are_any(frame->times.sched) && part < SPLIT_PARTS;
	     part++)
		if (part == SPLIT_CPU || split_value(frame->times, part))
			values_set(values,
				   (struct field){ split_keys[part],
						   value_uint(split_value(frame->times, part)) },
				   SIZE_MAX);
	if (frame_shown_flags(frame))
		values_set(values, (struct field){ "rec.flags", value_string(text_of(words.text)) },
			   SIZE_MAX);
}
