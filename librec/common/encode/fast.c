// Whether a record is an enter or an exit is a branch. Real programs repeat themselves enough for
// that to be predicted, and it measured faster on them than any arithmetic in its place.
#include "common/encode/fast.h"

#include "common/encode/avx2.h"
#include "common/encode/deltas.h"
#include "common/encode/nesting.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// The column of codes has left the cache since the last chunk.
#define CODES_AHEAD 128

// What a run changes. It lives in registers, so enters and exits make no call. Times and ids come
// afterwards: until then a new frame has `steps` for its time, and `marks` for its id.
struct run {
	const char *at, *end;          // no record that begins at the end or later is taken
	struct open_frame *top, *kept; // the frames above `kept` are new
	uint64_t above; // the record of `top`, which would be slow to load just after it is stored
	uint32_t *codes;
	uint32_t *stamps; // for deltas_put(), but without the first
	size_t steps, marks;
	uint64_t ticks, ticks_max; // the last stamp, and the latest that may follow
	struct encoder *encoder;
	struct stream *stream;
};

// Gives the next step the stamp of the record at hand. Return: false if that is for the general
// path.
ALWAYS_INLINE bool stamp(struct run *run)
{
	uint64_t now = load_u64(run->at + 8);

	if (unlikely(now < run->ticks) || unlikely(now > run->ticks_max))
		return false;
	run->stamps[run->steps] = (uint32_t)now;
	run->ticks = now;
	return true;
}

ALWAYS_INLINE bool step(struct run *run, uint32_t code, bool timed)
{
	if (timed && !stamp(run))
		return false;
	run->codes[run->steps++] = code;
	run->at += timed ? 16 : 8;
	return true;
}

ALWAYS_INLINE void push(struct run *run, uint64_t enter)
{
	// Volatile keeps the compiler from joining the stores, which takes longer.
	volatile struct open_frame *frame = ++run->top;

	frame->record = run->above = enter;
	frame->id = run->marks;
	frame->time = run->steps;
}

// Return: whether the frame that is now innermost is an ordinary one.
ALWAYS_INLINE bool pop(struct run *run)
{
	run->above = (--run->top)->record;
	return !(run->above & FRAME_HELD);
}

// Ends the frames that waited for the one that has just ended. Return: whether the run can go on.
ALWAYS_INLINE bool close_callers(struct run *run, bool timed)
{
	// These steps have no record, so the run is cut short to leave them room.
	while ((run->above & FRAME_STATE_MASK) == FRAME_CLOSING && run->at < run->end) {
		run->end -= timed ? 16 : 8;
		if (timed)
			run->stamps[run->steps] = (uint32_t)run->ticks;
		run->codes[run->steps++] = CODE_EXIT;
		run->kept -= run->top == run->kept;
		if (pop(run))
			return true;
	}
	return false;
}

static inline bool is_enter(uint64_t record)
{
	return !(record & RECORD_KIND_MASK & ~RECORD_FUNCTION) && likely(record_site(record));
}

// A function's tail call, and the enter of the function that it jumps to.
ALWAYS_INLINE bool take_tail(struct run *run, uint64_t tail, bool timed)
{
	struct stream *stream = run->stream;
	const char *at = run->at, *next = at + (timed ? 16 : 8);
	size_t depth = (size_t)(run->top - stream_frames(stream));

	if (next >= run->end || record_enter_of(tail) != run->above || depth >= TAIL_DEPTH_MAX)
		return false;
	uint64_t enter = load_u64(next);

	if (!is_enter(enter) || !(enter & RECORD_FUNCTION) || record_height(enter, tail))
		return false;
	run->at = next;
	if (!step(run, record_site(enter) + 1, timed)) {
		run->at = at;
		return false;
	}
	frame_set_state(stream, depth, FRAME_CLOSING);
	push(run, enter);
	return true;
}

// @limit is where the records end.
ALWAYS_INLINE bool take_note(struct run *run, uint64_t mark, const char *limit, bool timed)
{
	struct encoder *encoder = run->encoder;
	size_t slot = timed ? 16 : 8, whole = record_size(mark, slot),
	       size = record_values_size(mark);
	enum mark_kind kind = record_mark_kind(mark);
	bool about_span = mark_is_about_span(kind);
	const char *values = run->at + slot;

	// One that repeats an earlier mark has passed the other tests.
	if (whole > (size_t)(limit - run->at) ||
	    (!mark_is_recent(&encoder->recent, mark) &&
	     (kind < MARK_FIRST_NOTE || kind >= MARK_RESUME || size > RECORD_VALUES_MAX ||
	      !record_has_its_numbers(mark))))
		return false;
	if (about_span) {
		if (size < sizeof(mark) || load_u64(values) != run->above || !run->above)
			return false;
		values += sizeof(mark);
		size -= sizeof(mark);
		if (timed)
			run->stamps[run->steps] = (uint32_t)run->ticks;
	} else if (timed && !stamp(run)) {
		return false;
	}

	uint8_t *to = encoder->extras.data + encoder->extras.size;

	if (record_types(mark)) {
		to = mark_put_numbers(&encoder->recent, to, mark, about_span, values);
	} else {
		to = mark_put_head(&encoder->recent, to, kind, record_site(mark), about_span, size);
		// A record is whole words, and the column has room to spare.
		for (size_t at = 0; at < size; at += 8)
			memcpy(to + at, values + at, 8);
		to += size;
	}
	encoder->extras.size = (size_t)(to - encoder->extras.data);
	run->codes[run->steps++] = CODE_MARK;
	run->at += whole;
	run->marks++;
	return true;
}

ALWAYS_INLINE bool take_enter(struct run *run, uint64_t enter, bool timed)
{
	// Words are below 2^31, so this difference shows whether the key is lower.
	if (enter & RECORD_FUNCTION && unlikely((int64_t)(enter - run->above) >= INT32_MIN) &&
	    looks_like_jump(enter, run->above))
		return false;
	if (!step(run, record_site(enter) + 1, timed))
		return false;
	// Most calls are leaves, which need no frame.
	if (unlikely(run->at >= run->end) || load_u64(run->at) != enter + RECORD_EXIT ||
	    !step(run, CODE_EXIT, timed))
		push(run, enter);
	return true;
}

ALWAYS_INLINE bool take_exit(struct run *run, bool timed)
{
	if (likely(run->top != run->kept)) {
		if (!step(run, CODE_EXIT, timed))
			return false;
	} else {
		if (run->top == stream_frames(run->stream) || !step(run, CODE_EXIT, timed))
			return false;
		run->kept--;
	}
	return likely(pop(run)) || close_callers(run, timed);
}

// Of a callee whose enter was not recorded. It makes no step.
static inline bool is_muted_exit(uint64_t record, uint64_t top)
{
	return record_kind(record) == (RECORD_FUNCTION | RECORD_EXIT | RECORD_QUIET) &&
	       top & RECORD_FUNCTION && record_height(record, top) < 0;
}

// Return: whether the run can go on.
ALWAYS_INLINE bool take_one(struct run *run, const char *limit, bool timed)
{
	uint64_t record = load_u64(run->at);

	__builtin_prefetch(run->at + PREFETCH_BYTES);
	__builtin_prefetch(run->codes + run->steps + CODES_AHEAD);
	if (is_enter(record))
		return take_enter(run, record, timed);
	if (unlikely(record != run->above + RECORD_EXIT)) {
		if (is_muted_exit(record, run->above)) {
			run->at += timed ? 16 : 8;
			return true;
		}
		if (record_kind(record) == RECORD_TAIL)
			return take_tail(run, record, timed);
		if (record_kind(record) == RECORD_MARK)
			return take_note(run, record, limit, timed);
		if ((record & (RECORD_SPECIAL | RECORD_EXIT)) != RECORD_EXIT ||
		    !record_closes(record, run->above))
			return false;
	}
	return take_exit(run, timed);
}

// How far the times and ids of a run have been worked out.
struct reckoning {
	const uint32_t *stamps;
	size_t depth; // at its start
	size_t steps, events;
};

// Moves the chunk's time on to the place of @frame. Return: how many spans have begun by then.
static uint64_t reckon(struct encoder *encoder, struct stream *stream, struct reckoning *done,
		       struct open_frame frame, size_t depth)
{
	size_t events = frame.time - frame.id;

	if (encoder->timed)
		deltas_put(encoder, stream, done->stamps + done->steps, frame.time - done->steps,
			   encoder->deltas + encoder->head.steps + done->steps);
	else
		encoder->elapsed += events - done->events;
	done->steps = frame.time;
	done->events = events;
	return (events + depth - done->depth) / 2;
}

// Gives a run's steps their deltas, and the frames that it has left open their times and ids.
// @end: what a frame would get at its end.
static void finish_run(struct encoder *encoder, struct stream *stream, const uint32_t *stamps,
		       size_t kept, size_t depth, struct open_frame end)
{
	struct reckoning done = { stamps, stream->depth };
	struct open_frame *frames = stream_frames(stream);

	while (++kept <= depth) {
		frames[kept].id =
			stream->next_id + reckon(encoder, stream, &done, frames[kept], kept) - 1;
		frames[kept].time = encoder->head.start + encoder->elapsed;
	}
	stream->next_id += reckon(encoder, stream, &done, end, depth);
	stream->depth = depth;
	encoder->head.events += done.events;
	encoder->head.steps += done.steps;
}

ALWAYS_INLINE void take_leaves(struct run *run, bool timed)
{
	size_t slot = timed ? 16 : 8;

	// A run may begin in the middle of a leaf.
	if (load_u64(run->at) == run->above + RECORD_EXIT && !take_exit(run, timed))
		run->end = run->at;
	if (run->at >= run->end)
		return;

	size_t count = (size_t)(run->end - run->at) / slot;

	if (timed) {
		count = vector_take_timed_leaves(run->at, count, run->above,
						 run->codes + run->steps, run->stamps + run->steps,
						 run->ticks, run->ticks_max);
		run->ticks = count ? load_u64(run->at + count * slot - 8) : run->ticks;
	} else {
		count = vector_take_leaves(run->at, count, run->above, run->codes + run->steps);
	}
	run->at += count * slot;
	run->steps += count;
}

ALWAYS_INLINE size_t take_run(struct encoder *encoder, struct stream *stream, struct text records,
			      size_t count, bool timed)
{
	int64_t span = timed ? deltas_span(encoder, stream) : 0;
	struct open_frame *bottom = stream_frames(stream);
	uint32_t stamps[PLAIN_RUN_MAX + 1];
	struct run run = {
		.at = records.data,
		.end = records.data + (span < 0 ? 0 : count * (timed ? 16 : 8)),
		.top = top_frame(stream),
		.kept = top_frame(stream),
		.above = top_frame(stream)->record,
		.codes = encoder->codes + encoder->head.steps,
		.stamps = stamps + 1,

		.ticks = stream->ticks,
		.ticks_max = stream->ticks + (uint64_t)span,
		.encoder = encoder,
		.stream = stream,
	};
	const char *limit = records.data + records.size;

	stamps[0] = (uint32_t)run.ticks;
	if (encoder->vectors && run.at < run.end)
		take_leaves(&run, timed);
	while (run.at < run.end && take_one(&run, limit, timed))
		;
	stream->ticks = run.ticks;
	finish_run(encoder, stream, stamps, (size_t)(run.kept - bottom), (size_t)(run.top - bottom),
		   (struct open_frame){ .id = run.marks, .time = run.steps });
	return (size_t)(run.at - records.data);
}

size_t plain_take(struct encoder *encoder, struct stream *stream, struct text records)
{
	// A mark takes under twice its record's room, and the last may reach past the run.
	size_t extras_room = CHUNK_EXTRAS_MAX - RECORD_EXTRAS_MAX - encoder->extras.size;
	size_t count =
		min_u64(min_u64(records.size, extras_room / 2) / encoder->slot_size, PLAIN_RUN_MAX);

	count = min_u64(count, CHUNK_STEPS_MAX - encoder->head.steps);
	count = min_u64(count, DEPTH_MAX - stream->depth);
	if (!stream->thread || top_frame(stream)->record & FRAME_HELD ||
	    !buffer_reserve(&encoder->extras, 2 * count * encoder->slot_size + RECORD_EXTRAS_MAX))
		return 0;
	if (!encoder->timed)
		return take_run(encoder, stream, records, count, false);
	return stream->has_ticks ? take_run(encoder, stream, records, count, true) : 0;
}
