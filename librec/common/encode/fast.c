// Whether a record is an enter or an exit is a branch. Real programs repeat themselves enough for
// that to be predicted, and it measured faster on them than any arithmetic in its place.
#include "common/encode/fast.h"

#include "common/encode/avx2.h"
#include "common/encode/deltas.h"
#include "common/encode/nesting.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// The column of codes has left the cache since the last chunk.
#define CODES_AHEAD 128

// What a batch changes. It lives in registers, so enters and exits make no call. Times and ids come
// afterwards: until then a new frame has `steps` for its time, and `marks` for its id.
struct batch {
	const char *at, *end;          // no record that begins at the end or later is taken
	struct open_frame *top, *kept; // the frames above `kept` are new
	uint64_t above; // the record of `top`, which would be slow to load just after it is stored
	uint32_t *codes;
	uint32_t *stamps; // for deltas_put(), but without the first
	size_t steps, marks;
	uint64_t ticks, ticks_max; // the last stamp, and the latest that may follow
	struct encoder *encoder;
	struct thread_encoder *thread;
};

// Gives the next step the stamp of the record at hand. Return: false if that is for the general
// path.
ALWAYS_INLINE bool stamp(struct batch *batch)
{
	uint64_t now = load_u64(batch->at + 8);

	if (unlikely(now < batch->ticks) || unlikely(now > batch->ticks_max))
		return false;
	batch->stamps[batch->steps] = (uint32_t)now;
	batch->ticks = now;
	return true;
}

ALWAYS_INLINE bool step(struct batch *batch, uint32_t code, bool timed)
{
	if (timed && !stamp(batch))
		return false;
	batch->codes[batch->steps++] = code;
	batch->at += timed ? 16 : 8;
	return true;
}

ALWAYS_INLINE void push(struct batch *batch, uint64_t enter)
{
	// Volatile keeps the compiler from joining the stores, which takes longer.
	volatile struct open_frame *frame = ++batch->top;

	frame->record = batch->above = enter;
	frame->id = batch->marks;
	frame->time = batch->steps;
}

// Whether calls simply nest inside the frame of @record.
static inline bool is_ordinary(uint64_t record)
{
	return likely(!(record & FRAME_HELD)) || (record & FRAME_STATE_MASK) == FRAME_AWAY;
}

// Return: whether the frame that is now innermost is an ordinary one.
ALWAYS_INLINE bool pop(struct batch *batch)
{
	batch->above = (--batch->top)->record;
	return is_ordinary(batch->above);
}

// Ends the frames that waited for the one that has just ended. Return: whether the batch can go on.
ALWAYS_INLINE bool close_callers(struct batch *batch, bool timed)
{
	// These steps have no record, so the batch is cut short to leave them room.
	while (frame_is_closing(batch->above) && batch->at < batch->end) {
		batch->end -= timed ? 16 : 8;
		if (timed)
			batch->stamps[batch->steps] = (uint32_t)batch->ticks;
		batch->codes[batch->steps++] = CODE_EXIT;
		batch->kept -= batch->top == batch->kept;
		if (pop(batch))
			return true;
	}
	return false;
}

static inline bool is_enter(uint64_t record)
{
	return !(record & RECORD_KIND_MASK & ~RECORD_FUNCTION) && likely(record_site(record));
}

// A function's tail call, and the enter of the function that it jumps to.
ALWAYS_INLINE bool take_tail(struct batch *batch, uint64_t tail, bool timed)
{
	struct thread_encoder *thread = batch->thread;
	const char *at = batch->at, *next = at + (timed ? 16 : 8);
	size_t depth = (size_t)(batch->top - frames_of(thread));

	if (next >= batch->end || record_enter_of(tail) != batch->above || depth >= TAIL_DEPTH_MAX)
		return false;
	uint64_t enter = load_u64(next);

	if (!is_enter(enter) || !(enter & RECORD_FUNCTION) || record_height(enter, tail))
		return false;
	batch->at = next;
	if (!step(batch, record_site(enter) + 1, timed)) {
		batch->at = at;
		return false;
	}
	frame_set_state(thread, depth, FRAME_JUMPED);
	push(batch, enter);
	return true;
}

ALWAYS_INLINE bool take_away(struct batch *batch, uint64_t away, bool timed)
{
	size_t depth = (size_t)(batch->top - frames_of(batch->thread));

	if (record_enter_of(away) != batch->above || depth >= TAIL_DEPTH_MAX)
		return false;
	frame_set_state(batch->thread, depth, FRAME_AWAY);
	batch->above = batch->top->record;
	batch->at += timed ? 16 : 8;
	return true;
}

// @limit is where the records end.
ALWAYS_INLINE bool take_mark(struct batch *batch, uint64_t mark, const char *limit, bool timed)
{
	struct encoder *encoder = batch->encoder;
	size_t slot = timed ? 16 : 8, whole = record_size(mark, slot),
	       size = record_values_size(mark);
	enum mark_kind kind = record_mark_kind(mark);
	bool about_span = mark_is_about_span(kind);
	const char *values = batch->at + slot;

	// One that repeats an earlier mark has passed the other tests.
	if (whole > (size_t)(limit - batch->at) ||
	    (!mark_is_recent(&encoder->recent, mark) &&
	     (kind < MARK_FIRST_OPTIONAL || kind >= MARK_RESUME || size > RECORD_VALUES_MAX ||
	      !record_has_its_numbers(mark))))
		return false;
	if (about_span) {
		if (size < sizeof(mark) || load_u64(values) != batch->above || !batch->above)
			return false;
		values += sizeof(mark);
		size -= sizeof(mark);
		if (timed)
			batch->stamps[batch->steps] = (uint32_t)batch->ticks;
	} else if (timed && !stamp(batch)) {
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
	batch->codes[batch->steps++] = CODE_MARK;
	batch->at += whole;
	batch->marks++;
	return true;
}

ALWAYS_INLINE bool take_enter(struct batch *batch, uint64_t enter, bool timed)
{
	// Words are below 2^31, so this difference shows whether the key is lower.
	if (enter & RECORD_FUNCTION && unlikely((int64_t)(enter - batch->above) >= INT32_MIN) &&
	    looks_like_jump(enter, batch->above))
		return false;
	if (!step(batch, record_site(enter) + 1, timed))
		return false;
	// Most calls are leaves, which need no frame.
	if (unlikely(batch->at >= batch->end) || load_u64(batch->at) != enter + RECORD_EXIT ||
	    !step(batch, CODE_EXIT, timed))
		push(batch, enter);
	return true;
}

ALWAYS_INLINE bool take_exit(struct batch *batch, bool timed)
{
	if (likely(batch->top != batch->kept)) {
		if (!step(batch, CODE_EXIT, timed))
			return false;
	} else {
		if (batch->top == frames_of(batch->thread) || !step(batch, CODE_EXIT, timed))
			return false;
		batch->kept--;
	}
	return likely(pop(batch)) || close_callers(batch, timed);
}

// Of a callee whose enter was not recorded. It makes no step.
static inline bool is_muted_exit(uint64_t record, uint64_t top)
{
	return record_kind(record) == (RECORD_FUNCTION | RECORD_EXIT | RECORD_QUIET) &&
	       top & RECORD_FUNCTION && record_height(record, top) < 0;
}

// Return: whether the batch can go on.
ALWAYS_INLINE bool take_one(struct batch *batch, const char *limit, bool timed)
{
	uint64_t record = load_u64(batch->at);

	__builtin_prefetch(batch->at + PREFETCH_BYTES);
	__builtin_prefetch(batch->codes + batch->steps + CODES_AHEAD);
	if (is_enter(record))
		return take_enter(batch, record, timed);
	if (unlikely(record != batch->above + RECORD_EXIT)) {
		if (is_muted_exit(record, batch->above)) {
			batch->at += timed ? 16 : 8;
			return true;
		}
		if (record_kind(record) == RECORD_TAIL)
			return take_tail(batch, record, timed);
		if (record_kind(record) == RECORD_AWAY)
			return take_away(batch, record, timed);
		if ((batch->above & FRAME_STATE_MASK) == FRAME_AWAY &&
		    record == record_make(RECORD_RETURN, record_key(batch->above)))
			return take_exit(batch, timed);
		if (record_kind(record) == RECORD_MARK)
			return take_mark(batch, record, limit, timed);
		if ((record & (RECORD_SPECIAL | RECORD_EXIT)) != RECORD_EXIT ||
		    !record_closes(record, batch->above))
			return false;
	}
	return take_exit(batch, timed);
}

// How far the times and ids of a batch have been worked out.
struct progress {
	const uint32_t *stamps;
	size_t depth; // at its start
	size_t steps, events;
};

// Moves the chunk's time on to the place of @frame. Return: how many spans have begun by then.
static uint64_t advance_to(struct encoder *encoder, struct thread_encoder *thread,
			   struct progress *done, struct open_frame frame, size_t depth)
{
	size_t events = frame.time - frame.id;

	if (encoder->timed)
		deltas_put(encoder, thread, done->stamps + done->steps, frame.time - done->steps,
			   encoder->deltas + encoder->head.steps + done->steps);
	else
		encoder->elapsed += events - done->events;
	done->steps = frame.time;
	done->events = events;
	return (events + depth - done->depth) / 2;
}

// Gives a batch's steps their deltas, and the frames that it has left open their times and ids.
// @end: what a frame would get at its end.
static void finish_batch(struct encoder *encoder, struct thread_encoder *thread,
			 const uint32_t *stamps, size_t kept, size_t depth, struct open_frame end)
{
	struct progress done = { stamps, thread->depth };
	struct open_frame *frames = frames_of(thread);

	while (++kept <= depth) {
		frames[kept].id = thread->next_id +
				  advance_to(encoder, thread, &done, frames[kept], kept) - 1;
		frames[kept].time = encoder->head.start + encoder->elapsed;
	}
	thread->next_id += advance_to(encoder, thread, &done, end, depth);
	thread->depth = depth;
	encoder->head.events += done.events;
	encoder->head.steps += done.steps;
}

ALWAYS_INLINE void take_leaves(struct batch *batch, bool timed)
{
	size_t slot = timed ? 16 : 8;

	// A batch may begin in the middle of a leaf.
	if (load_u64(batch->at) == batch->above + RECORD_EXIT && !take_exit(batch, timed))
		batch->end = batch->at;
	if (batch->at >= batch->end)
		return;

	size_t count = (size_t)(batch->end - batch->at) / slot;

	if (timed) {
		count = avx2_take_timed_leaves(
			batch->at, count, batch->above, batch->codes + batch->steps,
			batch->stamps + batch->steps, batch->ticks, batch->ticks_max);
		batch->ticks = count ? load_u64(batch->at + count * slot - 8) : batch->ticks;
	} else {
		count = avx2_take_leaves(batch->at, count, batch->above,
					 batch->codes + batch->steps);
	}
	batch->at += count * slot;
	batch->steps += count;
}

ALWAYS_INLINE size_t take_batch(struct encoder *encoder, struct thread_encoder *thread,
				struct text records, size_t count, bool timed)
{
	int64_t span = timed ? deltas_span(encoder, thread) : 0;
	struct open_frame *bottom = frames_of(thread);
	uint32_t stamps[FAST_BATCH_MAX + 1];
	struct batch batch = {
		.at = records.data,
		.end = records.data + (span < 0 ? 0 : count * (timed ? 16 : 8)),
		.top = top_frame(thread),
		.kept = top_frame(thread),
		.above = top_frame(thread)->record,
		.codes = encoder->codes + encoder->head.steps,
		.stamps = stamps + 1,

		.ticks = thread->ticks,
		.ticks_max = thread->ticks + (uint64_t)span,
		.encoder = encoder,
		.thread = thread,
	};
	const char *limit = records.data + records.size;

	stamps[0] = (uint32_t)batch.ticks;
	if (encoder->vectors && batch.at < batch.end)
		take_leaves(&batch, timed);
	while (batch.at < batch.end && take_one(&batch, limit, timed))
		;
	thread->ticks = batch.ticks;
	finish_batch(encoder, thread, stamps, (size_t)(batch.kept - bottom),
		     (size_t)(batch.top - bottom),
		     (struct open_frame){ .id = batch.marks, .time = batch.steps });
	return (size_t)(batch.at - records.data);
}

size_t fast_take(struct encoder *encoder, struct thread_encoder *thread, struct text records)
{
	// A mark takes under twice its record's room, and the last may reach past the batch.
	size_t extras_room = CHUNK_EXTRAS_MAX - RECORD_EXTRAS_MAX - encoder->extras.size;
	size_t count = min_u64(min_u64(records.size, extras_room / 2) / encoder->slot_size,
			       FAST_BATCH_MAX);

	count = min_u64(count, CHUNK_STEPS_MAX - encoder->head.steps);
	count = min_u64(count, DEPTH_MAX - thread->depth);
	if (!thread->number || !is_ordinary(top_frame(thread)->record) ||
	    !buffer_reserve(&encoder->extras, 2 * count * encoder->slot_size + RECORD_EXTRAS_MAX))
		return 0;
	if (!encoder->timed)
		return take_batch(encoder, thread, records, count, false);
	return thread->has_ticks ? take_batch(encoder, thread, records, count, true) : 0;
}
