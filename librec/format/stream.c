// Records to steps. A stream keeps its thread's open frames, so that the steps it gives always
// nest: an exit closes the innermost frame, and all else that can happen to a stack is a mark.
#include "format/encoder.h"

// In a frame's record, these take the place of a kind. They keep it off the fast path.
#define FRAME_HELD RECORD_SPECIAL
#define FRAME_TAIL_CALLING (FRAME_HELD | 1) // waits for the enter of the function that it jumped to
#define FRAME_NAMELESS (FRAME_HELD | 4)     // its enter was lost, so any exit may be its own
#define FRAME_CLOSING (FRAME_HELD | 8)      // has had its exit, and ends once it is innermost
#define FRAME_STATE_MASK (RECORD_KIND_MASK & ~RECORD_FUNCTION)

#define RUN_MAX 1024
// A stack pointer this little above a landing belongs to the same stack.
#define LANDING_NEAR 2048
// Less than the kernel's frame on a signal stack.
#define JUMP_NEAR 1024
// Tail calls take no stack in the program. Past this depth they take none here either.
#define TAIL_DEPTH_MAX 10000

static uint64_t load_u64(const char *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

void stream_init(struct stream *stream, uint64_t ring)
{
	*stream = (struct stream){ .ring = ring };
}

void stream_deinit(struct stream *stream)
{
	buffer_deinit(&stream->frames);
}

static bool reserve_frames(struct stream *stream, size_t more)
{
	stream->frames.size =
		stream->frames.data ? (stream->depth + 1) * sizeof(struct open_frame) : 0;
	return buffer_reserve(&stream->frames, (more + 1) * sizeof(struct open_frame));
}

static struct open_frame *top_frame(const struct stream *stream)
{
	return &stream_frames(stream)[stream->depth];
}

static uint32_t frame_state(const struct open_frame *frame)
{
	return frame->record & FRAME_STATE_MASK;
}

bool frame_is_tail_calling(const struct open_frame *frame)
{
	return frame_state(frame) == FRAME_TAIL_CALLING;
}

static void frame_set_state(struct stream *stream, size_t depth, uint32_t state)
{
	struct open_frame *frame = &stream_frames(stream)[depth];

	stream->restated = stream->restated ? min_u64(stream->restated, depth) : depth;
	frame->record = (frame->record & ~(uint64_t)FRAME_STATE_MASK) | state;
}

static void push_frame(struct encoder *encoder, struct stream *stream, uint64_t record)
{
	stream_frames(stream)[++stream->depth] =
		(struct open_frame){ record, stream->next_id++, encoder->elapsed };
}

static void count_event(struct encoder *encoder)
{
	encoder->head.events++;
	encoder->elapsed += !encoder->timed;
}

static void put_mark(struct encoder *encoder, uint64_t delta, enum mark_kind kind, uint32_t site,
		     uint64_t count, struct text values)
{
	encoder_step(encoder, CODE_MARK, delta);
	uint8_t *to = buffer_reserve(&encoder->extras, 4 * VARINT_MAX + values.size);

	if (!to)
		return;
	to = varint_put(varint_put(varint_put(varint_put(to, kind), site), count), values.size);
	memcpy(to, values.data, values.size);
	encoder->extras.size = (size_t)(to + values.size - encoder->extras.data);
}

static void put_exit(struct encoder *encoder, struct stream *stream, uint64_t delta)
{
	encoder_step(encoder, CODE_EXIT, delta);
	count_event(encoder);
	stream->depth--;
}

static void put_gap(struct encoder *encoder, struct stream *stream, uint64_t delta, uint64_t events,
		    uint64_t marks)
{
	uint8_t values[VALUE_OVERHEAD];
	size_t size = (size_t)(value_put(values, value_uint(marks)) - values);

	// The function that it jumped to is among those lost, and has ended.
	if (events && frame_state(top_frame(stream)) == FRAME_TAIL_CALLING)
		frame_set_state(stream, stream->depth, FRAME_CLOSING);
	put_mark(encoder, delta, MARK_GAP, 0, events, (struct text){ (char *)values, size });
	encoder->head.lost += events;
	encoder->elapsed += encoder->timed ? 0 : events;
	stream->next_id += events / 2;
}

// Ends the frames that have had their exit and are now innermost.
static void settle(struct encoder *encoder, struct stream *stream)
{
	encoder_prepare(encoder, stream);
	while (frame_state(top_frame(stream)) == FRAME_CLOSING) {
		put_exit(encoder, stream, 0);
		encoder_prepare(encoder, stream);
	}
}

// Ends the frames above @depth at @ticks: those that had an exit as such, the others as unwound.
static void unwind_to(struct encoder *encoder, struct stream *stream, size_t depth, uint64_t ticks)
{
	while (stream->depth > depth) {
		uint64_t delta = encoder_advance(encoder, stream, ticks);
		size_t count = 0;

		while (stream->depth - count > depth &&
		       (!(top_frame(stream)[-(ptrdiff_t)count].record & FRAME_HELD) ||
			frame_state(top_frame(stream) - count) == FRAME_NAMELESS))
			count++;
		if (count) {
			put_mark(encoder, delta, MARK_UNWOUND, 0, count, text_of(""));
			stream->depth -= count;
		} else {
			put_exit(encoder, stream, delta);
		}
		encoder_prepare(encoder, stream);
	}
}

// The depth of the innermost open frame that @exit closes, or 0.
static size_t find_frame(const struct stream *stream, uint64_t exit)
{
	const struct open_frame *frames = stream_frames(stream);
	size_t depth = stream->depth;

	while (depth && !record_closes(exit, frames[depth].record)) {
		// A nameless frame's key counts the nameless ones from it downwards.
		bool run = frame_state(&frames[depth]) == FRAME_NAMELESS;

		depth -= run ? min_u64(max_u64(record_key(frames[depth].record), 1), depth) : 1;
	}
	return depth;
}

// Like find_frame(), for a function, whose exit need not repeat its enter.
static size_t find_call(const struct stream *stream, uint64_t exit, bool quiet)
{
	const struct open_frame *frames = stream_frames(stream);
	uint32_t word = (uint32_t)record_enter_of(exit);
	uint64_t top = top_frame(stream)->record;
	int32_t height = record_height(exit, top);

	if (top & RECORD_FUNCTION && !height &&
	    frame_state(top_frame(stream)) == FRAME_TAIL_CALLING)
		return stream->depth; // the function that it jumped to was switched off meanwhile
	if (top & RECORD_FUNCTION && height < 0 && (quiet || (uint32_t)top == word))
		return quiet ? 0 : stream->depth; // a muted callee, or alloca()

	size_t depth = find_frame(stream, exit);

	// Without symbols, a part of a function has a site of its own. And the function that it
	// jumped to may have been switched on meanwhile.
	if (!depth && record_kind(top) == RECORD_FUNCTION && !height &&
	    record_key(exit) & RECORD_KEY_RETURN)
		return stream->depth;
	if (depth || quiet)
		return depth;
	for (depth = stream->depth; depth && (uint32_t)frames[depth].record != word; depth--)
		if (frame_state(&frames[depth]) == FRAME_NAMELESS)
			return 0;
	return depth;
}

// Whether the function of @enter cannot be running inside that of @frame, since its stack pointer
// is just above. One that is far above may be on a signal stack, and an equal one inlined.
static bool displaces(uint64_t enter, uint64_t frame)
{
	int32_t height = record_height(enter, frame);

	if (!(enter & frame & RECORD_FUNCTION) || height < 0 || height >= JUMP_NEAR)
		return false;
	return height || record_key(enter) & RECORD_KEY_RETURN;
}

// Without a landing on record, an enter may still prove that frames are gone.
static void infer_jump(struct encoder *encoder, struct stream *stream, uint64_t enter,
		       uint64_t ticks)
{
	const struct open_frame *frames = stream_frames(stream);
	size_t keep = stream->depth;

	for (size_t at = stream->depth; at; at--) {
		if (displaces(enter, frames[at].record) || frames[at].record == enter)
			keep = at - 1;
		else if (keep < stream->depth && frames[at].record & RECORD_FUNCTION)
			break;
	}
	unwind_to(encoder, stream, keep, ticks);
}

// Has the bit of RECORD_FUNCTION if both are functions, and the key of @record does not lie below
// that of @top as a callee's would.
static inline uint64_t looks_like_jump(uint64_t record, uint64_t top)
{
	uint64_t not_inlined = record >> 3 & ~record << 32 & 1ull << 32;
	int64_t room = (int64_t)((top | UINT32_MAX) - record - not_inlined);

	return (uint64_t)(room >> 63) & record & top & RECORD_FUNCTION;
}

static void take_enter(struct encoder *encoder, struct stream *stream, uint64_t record,
		       uint64_t ticks)
{
	struct open_frame *top = top_frame(stream);

	if (frame_state(top) == FRAME_TAIL_CALLING && record & RECORD_FUNCTION &&
	    !record_height(record, top->record))
		frame_set_state(stream, stream->depth, FRAME_CLOSING);
	else if (looks_like_jump(record, top->record))
		infer_jump(encoder, stream, record, ticks);
	unwind_to(encoder, stream, DEPTH_MAX - 1, ticks);

	uint64_t delta = encoder_advance(encoder, stream, ticks);

	if (record & RECORD_QUIET) {
		put_mark(encoder, delta, MARK_INHERITED, record_site(record), 0, text_of(""));
		stream->inherited_below = stream->next_id + 1;
	} else {
		encoder_step(encoder, record_site(record) + 1, delta);
		count_event(encoder);
	}
	push_frame(encoder, stream, record & ~(uint64_t)RECORD_QUIET);
}

static bool has_open_function(const struct stream *stream)
{
	size_t at = stream->depth;

	while (at && !(stream_frames(stream)[at].record & RECORD_FUNCTION))
		at--;
	return at;
}

static bool only_functions_above(const struct stream *stream, size_t depth)
{
	for (size_t at = stream->depth; at > depth; at--)
		if (!(stream_frames(stream)[at].record & RECORD_FUNCTION))
			return false;
	return depth < stream->depth;
}

// Whether the last thing that the function at @depth did, itself or in a callee, was to enter a
// span.
static bool has_just_begun_span(const struct stream *stream, size_t depth)
{
	const struct open_frame *top = top_frame(stream);

	if (top->record & RECORD_KIND_MASK || top->id + 1 != stream->next_id)
		return false;
	while (++depth < stream->depth)
		if (frame_state(&stream_frames(stream)[depth]) != FRAME_CLOSING)
			return false;
	return true;
}

static void take_exit(struct encoder *encoder, struct stream *stream, uint64_t record,
		      uint64_t ticks)
{
	bool is_tail = record_kind(record) == RECORD_TAIL;
	bool is_function = is_tail || record & RECORD_FUNCTION;
	bool quiet = !is_tail && record & RECORD_QUIET;
	size_t depth = is_function ? find_call(stream, record, quiet || is_tail)
				   : find_frame(stream, record);

	// A function may have been entered before the recording began, or after it was muted.
	if (!depth && is_function && frame_state(top_frame(stream)) != FRAME_NAMELESS)
		quiet |= is_tail || encoder->rules_changed || !has_open_function(stream);
	quiet |= !stream->depth && encoder->spans_predate;
	if (!depth && !quiet && frame_state(top_frame(stream)) == FRAME_NAMELESS) {
		put_exit(encoder, stream, encoder_advance(encoder, stream, ticks));
	} else if (!depth && !quiet) {
		put_mark(encoder, encoder_advance(encoder, stream, ticks), MARK_STRAY,
			 record_site(record), 0, text_of(""));
		count_event(encoder);
	} else if (depth && (is_function ? has_just_begun_span(stream, depth)
					 : only_functions_above(stream, depth))) {
		// A traced function wraps span_enter() or span_exit(): the outer of the two waits.
		frame_set_state(stream, depth, FRAME_CLOSING);
	} else if (depth) {
		unwind_to(encoder, stream, depth, ticks);
		if (is_tail && depth < TAIL_DEPTH_MAX)
			frame_set_state(stream, stream->depth, FRAME_TAIL_CALLING);
		else
			put_exit(encoder, stream, encoder_advance(encoder, stream, ticks));
	}
}

// The depth that is left without the functions on the signal stack that @landing leaves.
static size_t below_signal_stack(const struct stream *stream, uint64_t landing)
{
	const struct open_frame *frames = stream_frames(stream);
	size_t keep = stream->depth;

	for (size_t at = stream->depth; at; at--) {
		if (!(frames[at].record & RECORD_FUNCTION))
			continue;
		if ((uint32_t)record_height(landing, frames[at].record) >
		    record_site(landing) * RECORD_LAND_UNIT)
			break;
		keep = at - 1;
	}
	return keep;
}

// The catcher is the function whose stack pointer is closest above the landing. Frames on other
// stacks are arbitrarily far, in either direction. Spans that the catcher opened itself stay open.
static void take_landing(struct encoder *encoder, struct stream *stream, uint64_t record,
			 uint64_t ticks)
{
	const struct open_frame *frames = stream_frames(stream);
	uint32_t best = INT32_MAX;
	size_t keep = 0;

	for (size_t at = stream->depth; at && best >= LANDING_NEAR; at--) {
		uint32_t height = (uint32_t)record_height(frames[at].record, record);

		if (frames[at].record & RECORD_FUNCTION && height < best) {
			best = height;
			keep = at;
		}
	}
	for (size_t at = keep + 1; at <= stream->depth; at++) {
		if (!(frames[at].record & RECORD_FUNCTION))
			keep = at;
		else if (frame_state(&frames[at]) != FRAME_CLOSING)
			break;
	}
	unwind_to(encoder, stream, keep, ticks);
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
		put_mark(encoder, 0, MARK_EXITS_LOST, 0, closed, text_of(""));
	stream->depth -= closed;
	if (overrun.opened)
		put_mark(encoder, 0, MARK_ENTERS_LOST, 0, overrun.opened, text_of(""));
	for (uint32_t i = 1; i <= overrun.opened; i++)
		push_frame(encoder, stream, overrun.unsure ? 0 : record_make(FRAME_NAMELESS, i));
}

void stream_overrun(struct encoder *encoder, struct stream *stream, const struct overrun *overrun)
{
	if (!stream->thread || !reserve_frames(stream, 0))
		return;
	settle(encoder, stream);
	put_overrun(encoder, stream, *overrun, stream->has_ticks ? stream->ticks : 0);
}

static void begin_thread(struct encoder *encoder, struct stream *stream, struct cursor *values,
			 uint64_t ticks)
{
	if (stream->thread && (stream->depth || !stream->ended || encoder->head.steps ||
			       !stream->sequence || encoder->head.ring_end)) {
		unwind_to(encoder, stream, 0, stream->ticks);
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
		put_mark(encoder, 0, record_mark_kind(record), record_site(record),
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
		unwind_to(encoder, stream, 0, ticks);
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
		else if (kind >= MARK_FIRST_NOTE && kind < MARK_THREAD_BEGIN)
			put_mark(encoder, encoder_advance(encoder, stream, ticks), kind,
				 record_site(record), 0, bytes);
		if (kind == MARK_SUSPEND || kind == MARK_RESUME)
			stream->suspended = kind == MARK_SUSPEND;
	}
}

// Any record. Return: its size, or 0 if it is impossible.
static size_t take_record(struct encoder *encoder, struct stream *stream, struct text rest)
{
	uint64_t record = load_u64(rest.data);
	uint64_t ticks = encoder->timed ? load_u64(rest.data + 8) : 0;
	size_t size = record_size(record, encoder->slot_size);
	struct text values = { rest.data + encoder->slot_size, record_values_size(record) };
	uint32_t kind = record_kind(record);

	if (size > rest.size || values.size > RECORD_VALUES_MAX)
		return 0;
	if (!stream->thread &&
	    (kind != RECORD_MARK || record_mark_kind(record) != MARK_THREAD_BEGIN))
		return 0;
	if (kind == RECORD_MARK)
		take_mark(encoder, stream, record, ticks, values);
	else if (kind == RECORD_GAP)
		put_gap(encoder, stream,
			ticks == RECORD_NO_TIME ? 0 : encoder_advance(encoder, stream, ticks),
			record_key(record), record_site(record));
	else if (kind == RECORD_LAND && record_site(record))
		unwind_to(encoder, stream, below_signal_stack(stream, record), ticks);
	else if (kind == RECORD_LAND)
		take_landing(encoder, stream, record, ticks);
	else if (kind == RECORD_TAIL || (kind < RECORD_SPECIAL && kind & RECORD_EXIT))
		take_exit(encoder, stream, record, ticks);
	else if (kind < 8 && record_site(record))
		take_enter(encoder, stream, record, ticks);
	else
		return 0;
	return size;
}

/*
 * The fast path: up to @count plain enters and matching exits. Whether a record is the one or the
 * other cannot be predicted, so nothing branches on it: every record is written above the top
 * frame, and the top then moves up or down. Return: how many were taken.
 */
static inline __attribute__((always_inline)) size_t
take_plain(struct encoder *encoder, struct stream *stream, const char *at, size_t count, bool timed)
{
	struct open_frame *top = top_frame(stream);
	uint32_t *codes = encoder->codes + encoder->head.steps;
	uint8_t *deltas = encoder->deltas + encoder->head.steps;
	uint64_t id = stream->next_id, ticks = stream->ticks;
	uint64_t origin = timed ? ticks - encoder->elapsed : encoder->elapsed + 1;
	size_t i = 0;

	for (; i < count; i++, at += timed ? 16 : 8) {
		uint64_t record = load_u64(at), above = top->record;
		uint64_t is_exit = record & RECORD_EXIT;
		uint64_t mismatch = (record - RECORD_EXIT - above) & (0 - is_exit);

		if (unlikely(mismatch | ((record | above) & (RECORD_SPECIAL | RECORD_QUIET)) |
			     looks_like_jump(record, above))) {
			if ((record | above) & RECORD_SPECIAL || !is_exit ||
			    !record_closes(record, above))
				break;
		}
		if (timed) {
			uint64_t delta = load_u64(at + 8) - ticks;

			if (unlikely(delta >= DELTA_LONG))
				break;
			ticks += delta;
			deltas[i] = (uint8_t)delta;
		}
		codes[i] = (record_site(record) + 1) & (uint32_t)(is_exit - 1);
		top[1] = (struct open_frame){ record, id, timed ? ticks - origin : origin + i };
		id += 1 - is_exit;
		top += 1 - 2 * (ptrdiff_t)is_exit;
	}
	stream->depth = (size_t)(top - stream_frames(stream));
	stream->next_id = id;
	stream->ticks = ticks;
	encoder->elapsed = timed ? ticks - origin : encoder->elapsed + i;
	encoder->head.steps += i;
	encoder->head.events += i;
	return i;
}

bool stream_encode(struct encoder *encoder, struct stream *stream, uint64_t pos,
		   struct text records)
{
	size_t slot = encoder->slot_size, done = 0;

	stream->pos = pos;
	while (done < records.size) {
		size_t count = min_u64((records.size - done) / slot, RUN_MAX), size = 0;

		if (records.size - done < slot || !reserve_frames(stream, count + 1))
			return false;
		encoder_prepare(encoder, stream);
		count = min_u64(count, CHUNK_STEPS_MAX - encoder->head.steps);
		count = min_u64(count, DEPTH_MAX - stream->depth);
		if (encoder->timed && stream->has_ticks)
			size = slot * take_plain(encoder, stream, records.data + done, count, true);
		else if (!encoder->timed && stream->thread)
			size = slot *
			       take_plain(encoder, stream, records.data + done, count, false);
		done += size;
		stream->pos = pos + done;
		if (!count || size < count * slot) {
			settle(encoder, stream);
			size = take_record(
				encoder, stream,
				(struct text){ records.data + done, records.size - done });
			if (!size)
				return false;
			done += size;
			stream->pos = pos + done;
			encoder->head.ring_end = stream->pos; // the chunk has something to say
		}
	}
	if (done)
		settle(encoder, stream);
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
