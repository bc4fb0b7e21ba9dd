#include "common/encode/records.h"

#include "common/encode/fast.h"
#include "common/encode/nesting.h"
#include "common/encode/stamps.h"

static void put_gap(struct encoder *encoder, struct thread_encoder *thread, uint64_t delta,
		    uint64_t events, uint64_t marks)
{
	struct match match = match_gap(stack_of(thread));
	uint8_t values[VALUE_OVERHEAD];

	if (events && match.state)
		frame_set_state(thread, match.depth, match.state);
	encoder_mark(encoder, thread, delta, MARK_GAP, 0, events,
		     values_put_uints(values, &marks, 1));
	encoder->head.lost += events;
	encoder->elapsed += encoder->timed ? 0 : events;
	thread->next_id += events / 2;
}

static void put_overrun(struct encoder *encoder, struct thread_encoder *thread,
			struct overrun overrun, uint64_t ticks)
{
	uint64_t closed = min_u64(overrun.closed, thread->depth);

	for (size_t at = thread->depth - closed; at <= thread->depth; at++) {
		uint32_t state = frame_state(&frames_of(thread)[at]);

		overrun.unsure |= state && state != FRAME_NAMELESS;
	}
	// With no idea of the stack, all that follows goes under one frame that nothing closes.
	if (overrun.unsure || overrun.opened > DEPTH_MAX - (thread->depth - closed))
		overrun = (struct overrun){ overrun.events, .opened = 1, .unsure = true,
					    .marks = overrun.marks };
	if (overrun.unsure)
		closed = thread->depth;
	if (!reserve_frames(thread, overrun.opened))
		return;

	put_gap(encoder, thread, encoder_advance(encoder, thread, ticks), overrun.events,
		overrun.marks);
	if (closed)
		encoder_mark(encoder, thread, 0, MARK_EXITS_LOST, 0, closed, text_of(""));
	thread->depth -= closed;
	if (overrun.opened)
		encoder_mark(encoder, thread, 0, MARK_ENTERS_LOST, 0, overrun.opened, text_of(""));
	encoder->nameless += overrun.opened;
	for (uint32_t i = 1; i <= overrun.opened; i++)
		push_frame(encoder, thread, overrun.unsure ? 0 : record_make(FRAME_NAMELESS, i));
}

void records_encode_overrun(struct encoder *encoder, struct thread_encoder *thread,
			    const struct overrun *overrun)
{
	if (!thread->number || !reserve_frames(thread, 0))
		return;
	nesting_settle(encoder, thread);
	put_overrun(encoder, thread, *overrun, thread->has_ticks ? thread->ticks : 0);
}

void records_encode_sample(struct encoder *encoder, struct thread_encoder *thread,
			   struct ring_sample stored, uint64_t ticks)
{
	uint8_t room[SCHED_VALUES * VALUE_OVERHEAD];

	if (encoder->split)
		encoder->split(&stored);
	encoder_mark(encoder, thread, encoder_advance(encoder, thread, ticks), MARK_SCHED, 0, 0,
		     sched_sample_put(room, &stored.sample));
}

static void begin_thread(struct encoder *encoder, struct thread_encoder *thread,
			 struct cursor *values, uint64_t ticks)
{
	if (thread->number && (thread->depth || !thread->ended || encoder->head.steps ||
			       !thread->sequence || encoder->head.ring_end)) {
		nesting_unwind(encoder, thread, 0, thread->ticks);
		thread->ended = true;
		encoder_finish(encoder, thread);
	}
	encoder->building = false;
	*thread = (struct thread_encoder){
		.ring = thread->ring,
		.pos = thread->pos,
		.next_id = 1,
		.time = encoder->timed ? thread->time : 0,
		.floor_ns = thread->floor_ns,
		.frames = thread->frames,
	};
	thread->number = value_next_uint(values);
	thread->tid = value_next_uint(values);
	text_copy(thread->name, sizeof(thread->name), value_next_text(values));
	thread->named = value_next_uint(values);
	thread->is_task = value_next_uint(values);
	encoder_prepare(encoder, thread);
	encoder_advance(encoder, thread, ticks);
}

static void take_span_mark(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
			   struct text bytes)
{
	if (bytes.size < sizeof(uint64_t))
		return;
	uint64_t enter = load_u64(bytes.data);
	size_t depth = match_span(stack_of(thread), enter);

	// A value of a call that is not on record, or no longer.
	if (!depth && enter & RECORD_FUNCTION)
		return;
	if (!depth && record_key(enter) & RECORD_KEY_DROPPED)
		put_gap(encoder, thread, 0, 0, 1);
	else if (depth || !encoder->spans_predate)
		encoder_mark(
			encoder, thread, 0, record_mark_kind(record), record_site(record),
			depth ? thread->depth - depth + 1 : 0,
			(struct text){ bytes.data + sizeof(enter), bytes.size - sizeof(enter) });
}

static void take_thrown(struct encoder *encoder, struct thread_encoder *thread, uint32_t key,
			struct cursor *values)
{
	size_t keep = match_landing(stack_of(thread), value_next_uint(values));
	struct text type = cursor_take(values, values->left);

	for (size_t at = thread->depth; at > keep; at--) {
		if (frame_state(&frames_of(thread)[at]) == FRAME_CLOSING)
			continue;
		encoder_prepare(encoder, thread);
		encoder_mark(encoder, thread, 0, MARK_ATTR, key, thread->depth - at + 1, type);
	}
}

static void take_mark(struct encoder *encoder, struct thread_encoder *thread, uint64_t record,
		      uint64_t ticks, struct text bytes)
{
	enum mark_kind kind = record_mark_kind(record);
	struct cursor values = cursor_of(bytes);
	struct ring_sample stored;
	struct overrun overrun;

	switch (kind) {
	case MARK_THREAD_BEGIN:
		begin_thread(encoder, thread, &values, ticks);
		break;
	case MARK_THREAD_NAME:
		text_copy(thread->name, sizeof(thread->name), value_next_text(&values));
		thread->named = true;
		break;
	case MARK_THREAD_END:
		nesting_unwind(encoder, thread, 0, ticks);
		thread->ended = true;
		break;
	case MARK_STILL:
		if (bytes.size == sizeof(struct interval))
			stamps_settle(encoder, thread,
				      (struct interval){ load_u64(bytes.data),
							 load_u64(bytes.data + 8) });
		break;
	case MARK_SAMPLE:
		if (bytes.size != sizeof(stored))
			break;
		memcpy(&stored, bytes.data, sizeof(stored));
		records_encode_sample(encoder, thread, stored, ticks);
		break;
	case MARK_THROWN:
		take_thrown(encoder, thread, record_site(record), &values);
		break;
	case MARK_OVERRUN:
		overrun.events = value_next_uint(&values);
		overrun.closed = value_next_uint(&values);
		overrun.opened = value_next_uint(&values);
		overrun.unsure = value_next_uint(&values);
		overrun.marks = value_next_uint(&values);
		put_overrun(encoder, thread, overrun, ticks);
		break;
	default:
		if (mark_is_about_span(kind))
			take_span_mark(encoder, thread, record, bytes);
		else if (kind >= MARK_FIRST_OPTIONAL && kind < MARK_REPEAT)
			encoder_mark(encoder, thread, encoder_advance(encoder, thread, ticks), kind,
				     record_site(record), 0, bytes);
		if (kind == MARK_SUSPEND || kind == MARK_RESUME)
			thread->suspended = kind == MARK_SUSPEND;
		if (kind == MARK_RESUME)
			thread->runs_on = value_next_uint(&values);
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

static bool is_mark(uint64_t record, enum mark_kind kind)
{
	return record_kind(record) == RECORD_MARK && record_mark_kind(record) == kind;
}

// The ring itself writes these as it makes room, also for the first record of its next thread. A
// flight recorder may have forgotten the one before.
static bool is_between_threads(uint64_t record)
{
	return is_mark(record, MARK_STILL) || is_mark(record, MARK_NOTHING);
}

// Any record. Return: its size, or 0 if it is impossible.
static size_t take_record(struct encoder *encoder, struct thread_encoder *thread, struct text rest)
{
	size_t size = record_size(load_u64(rest.data), encoder->slot_size);

	if (size > rest.size)
		return 0;

	uint64_t ticks, record = record_load(rest.data, encoder->slot_size, &ticks);
	struct text values = { rest.data + encoder->slot_size, record_values_size(record) };
	uint32_t kind = record_kind(record);
	uint8_t room[sizeof(record) + RECORD_NUMBERS_MAX * VALUE_OVERHEAD];

	if ((size < encoder->slot_size && (!encoder->sparse || kind == RECORD_MARK)) ||
	    size < values.size || values.size > RECORD_VALUES_MAX ||
	    (kind == RECORD_MARK && !record_has_its_numbers(record)))
		return 0;
	if (!thread->number && !is_mark(record, MARK_THREAD_BEGIN))
		return is_between_threads(record) ? size : 0;
	if (kind == RECORD_MARK)
		take_mark(encoder, thread, record, ticks,
			  record_types(record) ? write_out(record, values, room) : values);
	else if (kind == RECORD_GAP)
		put_gap(encoder, thread,
			ticks == RECORD_NO_TIME ? 0 : encoder_advance(encoder, thread, ticks),
			record_key(record), record_site(record));
	else if (kind == RECORD_LAND)
		nesting_land(encoder, thread, record, ticks);
	else if (record_is_jump(record) || (kind < RECORD_SPECIAL && kind & RECORD_EXIT))
		nesting_exit(encoder, thread, record, ticks);
	else if (kind < 8 && record_site(record))
		nesting_enter(encoder, thread, record, ticks);
	else
		return 0;
	return size;
}

bool records_encode(struct encoder *encoder, struct thread_encoder *thread,
		    const struct ring_piece *piece)
{
	struct cursor cur = cursor_of(piece->records);

	// A sparse chunk should end where a time is known.
	if (encoder->sparse &&
	    encoder->head.steps + cur.left / 8 > CHUNK_STEPS_MAX - RECORD_STEPS_MAX)
		encoder_finish(encoder, thread);
	thread->pos = piece->pos;
	while (cur.left) {
		struct text rest = { (const char *)cur.at, cur.left };

		if (cur.left < sizeof(uint64_t) || !reserve_frames(thread, FAST_BATCH_MAX + 1))
			return false;
		nesting_settle(encoder, thread);

		size_t size = fast_take(encoder, thread, rest);

		if (!size && !(size = take_record(encoder, thread, rest)))
			return false;
		cursor_take(&cur, size);
		thread->pos += size;
		encoder->head.ring_end = thread->pos; // the chunk has something to say
	}
	if (piece->records.size)
		nesting_settle(encoder, thread);
	stamps_settle(encoder, thread, piece->last);
	return true;
}

static void resume_frames(struct thread_encoder *thread, struct text list)
{
	struct cursor cur = cursor_of(list);
	struct open_frame frame = { 0 };

	while (thread->depth < DEPTH_MAX && frames_next(&cur, &frame) && reserve_frames(thread, 1))
		frames_of(thread)[++thread->depth] = frame;
}

void thread_encoder_resume(struct thread_encoder *thread, const struct chunk_head *head)
{
	bool follows = head->thread == thread->number && head->sequence == thread->sequence + 1;

	if (head->flags & CHUNK_KEY || !follows) {
		thread->depth = 0;
		resume_frames(thread, head->base);
	}
	// After damage, frames that are missing here get a stand-in that nothing closes.
	while (thread->depth < head->kept && reserve_frames(thread, 1))
		frames_of(thread)[++thread->depth] = (struct open_frame){ 0 };
	thread->depth = min_u64(thread->depth, head->kept);
	for (size_t i = 0; i < min_u64(head->held.size, thread->depth); i++)
		frame_set_state(thread, thread->depth - i,
				(uint32_t)head->held.data[head->held.size - 1 - i] &
					FRAME_STATE_MASK);
	thread->restated = 0;
	resume_frames(thread, head->opened);

	thread->pos = head->ring_end;
	thread->number = head->thread;
	thread->tid = head->tid;
	text_copy(thread->name, sizeof(thread->name), head->name);
	thread->ended = head->flags & CHUNK_THREAD_ENDED;
	thread->is_task = head->flags & CHUNK_TASK;
	thread->suspended = head->flags & CHUNK_SUSPENDED;
	thread->sequence = head->sequence;
	thread->next_id = head->next_id;
	thread->ordinal = head->ordinal + head->events + head->lost;
	thread->inherited_below = head->inherited_below;
	thread->jumped_below = head->jumped_below;
	thread->time = head->end;
}
