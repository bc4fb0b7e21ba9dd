// Records to steps. A stream keeps its thread's open frames, so that the steps it gives always
// nest: an exit closes the innermost frame, and all else that can happen to a stack is a mark.
#include "common/encode/fast.h"
#include "common/encode/nesting.h"

void stream_init(struct stream *stream, uint64_t ring)
{
	*stream = (struct stream){ .ring = ring };
}

void stream_deinit(struct stream *stream)
{
	buffer_deinit(&stream->frames);
}

static void put_gap(struct encoder *encoder, struct stream *stream, uint64_t delta, uint64_t events,
		    uint64_t marks)
{
	uint8_t values[VALUE_OVERHEAD];
	size_t size = (size_t)(value_put(values, value_uint(marks)) - values);

	// The function that it jumped to is among those lost, and has ended.
	if (events && frame_state(top_frame(stream)) == FRAME_TAIL_CALLING)
		frame_set_state(stream, stream->depth, FRAME_CLOSING);
	encoder_mark(encoder, delta, MARK_GAP, 0, events, (struct text){ (char *)values, size });
	encoder->head.lost += events;
	encoder->elapsed += encoder->timed ? 0 : events;
	stream->next_id += events / 2;
}

static void put_overrun(struct encoder *encoder, struct stream *stream, struct overrun overrun,
			uint64_t ticks)
{
	uint64_t closed = min_u64(overrun.closed, stream->depth);

	for (size_t at = stream->depth - closed; at <= stream->depth; at++) {
		uint32_t state = frame_state(&stream_frames(stream)[at]);

		overrun.unsure |= state && state != FRAME_NAMELESS;
	}
	// With no idea of the stack, all that follows goes under one frame that nothing closes.
	if (overrun.unsure || overrun.opened > DEPTH_MAX - (stream->depth - closed))
		overrun = (struct overrun){ overrun.events, .opened = 1, .unsure = true,
					    .marks = overrun.marks };
	if (overrun.unsure)
		closed = stream->depth;
	if (!reserve_frames(stream, overrun.opened))
		return;

	put_gap(encoder, stream, encoder_advance(encoder, stream, ticks), overrun.events,
		overrun.marks);
	if (closed)
		encoder_mark(encoder, 0, MARK_EXITS_LOST, 0, closed, text_of(""));
	stream->depth -= closed;
	if (overrun.opened)
		encoder_mark(encoder, 0, MARK_ENTERS_LOST, 0, overrun.opened, text_of(""));
	encoder->nameless += overrun.opened;
	for (uint32_t i = 1; i <= overrun.opened; i++)
		push_frame(encoder, stream, overrun.unsure ? 0 : record_make(FRAME_NAMELESS, i));
}

void stream_overrun(struct encoder *encoder, struct stream *stream, const struct overrun *overrun)
{
	if (!stream->thread || !reserve_frames(stream, 0))
		return;
	nesting_settle(encoder, stream);
	put_overrun(encoder, stream, *overrun, stream->has_ticks ? stream->ticks : 0);
}

static void begin_thread(struct encoder *encoder, struct stream *stream, struct cursor *values,
			 uint64_t ticks)
{
	if (stream->thread && (stream->depth || !stream->ended || encoder->head.steps ||
			       !stream->sequence || encoder->head.ring_end)) {
		nesting_unwind(encoder, stream, 0, stream->ticks);
		stream->ended = true;
		encoder_finish(encoder, stream);
	}
	encoder->building = false;
	*stream = (struct stream){
		.ring = stream->ring,
		.pos = stream->pos,
		.next_id = 1,
		.time = encoder->timed ? stream->time : 0,
		.floor_ns = stream->floor_ns,
		.frames = stream->frames,
	};
	stream->thread = value_next_uint(values);
	stream->tid = value_next_uint(values);
	text_copy(stream->name, sizeof(stream->name), value_next_text(values));
	stream->named = value_next_uint(values);
	stream->is_task = value_next_uint(values);
	encoder_prepare(encoder, stream);
	encoder_advance(encoder, stream, ticks);
}

static void take_span_mark(struct encoder *encoder, struct stream *stream, uint64_t record,
			   struct text bytes)
{
	if (bytes.size < sizeof(uint64_t))
		return;
	uint64_t enter = load_u64(bytes.data);
	const struct open_frame *frames = stream_frames(stream);
	size_t depth = stream->depth;

	while (depth && (frames[depth].record & ~(uint64_t)FRAME_STATE_MASK) != enter)
		depth--;
	if (!depth && record_key(enter) & RECORD_KEY_DROPPED)
		put_gap(encoder, stream, 0, 0, 1);
	else if (depth || !encoder->spans_predate)
		encoder_mark(
			encoder, 0, record_mark_kind(record), record_site(record),
			depth ? stream->depth - depth + 1 : 0,
			(struct text){ bytes.data + sizeof(enter), bytes.size - sizeof(enter) });
}

static void take_mark(struct encoder *encoder, struct stream *stream, uint64_t record,
		      uint64_t ticks, struct text bytes)
{
	enum mark_kind kind = record_mark_kind(record);
	struct cursor values = cursor_of(bytes);
	struct overrun overrun;

	switch (kind) {
	case MARK_THREAD_BEGIN:
		begin_thread(encoder, stream, &values, ticks);
		break;
	case MARK_THREAD_NAME:
		text_copy(stream->name, sizeof(stream->name), value_next_text(&values));
		stream->named = true;
		break;
	case MARK_THREAD_END:
		nesting_unwind(encoder, stream, 0, ticks);
		stream->ended = true;
		break;
	case MARK_OVERRUN:
		overrun.events = value_next_uint(&values);
		overrun.closed = value_next_uint(&values);
		overrun.opened = value_next_uint(&values);
		overrun.unsure = value_next_uint(&values);
		overrun.marks = value_next_uint(&values);
		put_overrun(encoder, stream, overrun, ticks);
		break;
	default:
		if (mark_is_about_span(kind))
			take_span_mark(encoder, stream, record, bytes);
		else if (kind >= MARK_FIRST_NOTE && kind < MARK_REPEAT)
			encoder_mark(encoder, encoder_advance(encoder, stream, ticks), kind,
				     record_site(record), 0, bytes);
		if (kind == MARK_SUSPEND || kind == MARK_RESUME)
			stream->suspended = kind == MARK_SUSPEND;
	}
}

// Return: the values of @mark, which has numbers in @bytes, as value_put() writes them.
static struct text write_out(uint64_t mark, struct text bytes, uint8_t *room)
{
	size_t enter_size = bytes.size - 8 * record_number_count(mark);

	memcpy(room, bytes.data, enter_size);

	uint8_t *end = mark_put_values(room + enter_size, mark, bytes.data + enter_size);

	return (struct text){ (char *)room, (size_t)(end - room) };
}

// Any record. Return: its size, or 0 if it is impossible.
static size_t take_record(struct encoder *encoder, struct stream *stream, struct text rest)
{
	uint64_t record = load_u64(rest.data);
	uint64_t ticks = encoder->timed ? load_u64(rest.data + 8) : 0;
	size_t size = record_size(record, encoder->slot_size);
	struct text values = { rest.data + encoder->slot_size, record_values_size(record) };
	uint32_t kind = record_kind(record);
	uint8_t room[sizeof(record) + RECORD_NUMBERS_MAX * VALUE_OVERHEAD];

	if (size > rest.size || values.size > RECORD_VALUES_MAX ||
	    (kind == RECORD_MARK && !record_has_its_numbers(record)))
		return 0;
	if (!stream->thread &&
	    (kind != RECORD_MARK || record_mark_kind(record) != MARK_THREAD_BEGIN))
		return 0;
	if (kind == RECORD_MARK)
		take_mark(encoder, stream, record, ticks,
			  record_types(record) ? write_out(record, values, room) : values);
	else if (kind == RECORD_GAP)
		put_gap(encoder, stream,
			ticks == RECORD_NO_TIME ? 0 : encoder_advance(encoder, stream, ticks),
			record_key(record), record_site(record));
	else if (kind == RECORD_LAND)
		nesting_land(encoder, stream, record, ticks);
	else if (kind == RECORD_TAIL || (kind < RECORD_SPECIAL && kind & RECORD_EXIT))
		nesting_exit(encoder, stream, record, ticks);
	else if (kind < 8 && record_site(record))
		nesting_enter(encoder, stream, record, ticks);
	else
		return 0;
	return size;
}

bool stream_encode(struct encoder *encoder, struct stream *stream, uint64_t pos,
		   struct text records)
{
	struct cursor cur = cursor_of(records);

	stream->pos = pos;
	while (cur.left) {
		struct text rest = { (const char *)cur.at, cur.left };

		if (cur.left < encoder->slot_size || !reserve_frames(stream, PLAIN_RUN_MAX + 1))
			return false;
		nesting_settle(encoder, stream);

		size_t size = plain_take(encoder, stream, rest);

		if (!size && !(size = take_record(encoder, stream, rest)))
			return false;
		cursor_take(&cur, size);
		stream->pos += size;
		encoder->head.ring_end = stream->pos; // the chunk has something to say
	}
	if (records.size)
		nesting_settle(encoder, stream);
	return true;
}

static void resume_frames(struct stream *stream, struct text list)
{
	struct cursor cur = cursor_of(list);
	struct open_frame frame = { 0 };

	while (stream->depth < DEPTH_MAX && frames_next(&cur, &frame) && reserve_frames(stream, 1))
		stream_frames(stream)[++stream->depth] = frame;
}

void stream_resume(struct stream *stream, const struct chunk_head *head)
{
	bool follows = head->thread == stream->thread && head->sequence == stream->sequence + 1;

	if (head->flags & CHUNK_KEY || !follows) {
		stream->depth = 0;
		resume_frames(stream, head->base);
	}
	// After damage, frames that are missing here get a stand-in that nothing closes.
	while (stream->depth < head->kept && reserve_frames(stream, 1))
		stream_frames(stream)[++stream->depth] = (struct open_frame){ 0 };
	stream->depth = min_u64(stream->depth, head->kept);
	for (size_t i = 0; i < min_u64(head->held.size, stream->depth); i++)
		frame_set_state(stream, stream->depth - i,
				(uint32_t)head->held.data[head->held.size - 1 - i] &
					FRAME_STATE_MASK);
	stream->restated = 0;
	resume_frames(stream, head->opened);

	stream->pos = head->ring_end;
	stream->thread = head->thread;
	stream->tid = head->tid;
	text_copy(stream->name, sizeof(stream->name), head->name);
	stream->ended = head->flags & CHUNK_THREAD_ENDED;
	stream->is_task = head->flags & CHUNK_TASK;
	stream->suspended = head->flags & CHUNK_SUSPENDED;
	stream->sequence = head->sequence;
	stream->next_id = head->next_id;
	stream->ordinal = head->ordinal + head->events + head->lost;
	stream->inherited_below = head->inherited_below;
	stream->jumped_below = head->jumped_below;
	stream->time = head->end;
}
