// Whether a record is an enter or an exit is a branch. Real programs repeat themselves enough for
// that to be predicted, and it measured faster on them than any arithmetic in its place.
#include "common/encode/fast.h"

#include "common/encode/avx2.h"
#include "common/encode/deltas.h"
#include "common/encode/nesting.h"
#include "common/encode/stamps.h"

// The column of codes has left the cache since the last chunk.
#define CODES_AHEAD 128

// What a batch changes. It lives in registers, so enters and exits make no call. Times and ids come
// afterwards: until then a new frame has `steps` for its time, and `marks` for its id.
struct batch {
	const char *at, *end;          // no record that begins at the end or later is taken
	struct open_frame *top, *kept; // the frames above `kept` are new
	uint64_t above; // the record of `top`, which would be slow to load just after it is stored
	uint32_t *codes;
	uint32_t *stamps;                    // for deltas_put(), but without the first
	struct stamp *first_sparse, *sparse; // until the end, with ticks for `elapsed`
	size_t steps, marks;
	uint64_t ticks, ticks_max; // the last stamp, and the latest that may follow
	struct encoder *encoder;
	struct thread_encoder *thread;
};

// Each function here is compiled once for each enum timing.

static ALWAYS_INLINE bool has_time(uint64_t raw, enum timing timing)
{
	return timing == TIMING_ALL || (timing == TIMING_SPARSE && unlikely(!(raw & RECORD_BARE)));
}

// Of an enter, an exit or a jump.
static ALWAYS_INLINE size_t size_of(uint64_t raw, enum timing timing)
{
	return has_time(raw, timing) ? 16 : 8;
}

static ALWAYS_INLINE uint64_t record_of(uint64_t raw, enum timing timing)
{
	return timing == TIMING_SPARSE ? raw & ~(uint64_t)RECORD_BARE : raw;
}

// Gives the next step the batch's latest time. @above is the record of the innermost frame.
static ALWAYS_INLINE void put_time(struct batch *batch, uint64_t above, size_t more,
				   enum timing timing)
{
	if (timing == TIMING_ALL)
		batch->stamps[batch->steps] = (uint32_t)batch->ticks;
	else if (timing == TIMING_SPARSE)
		*batch->sparse++ = (struct stamp){
			batch->ticks, (uint32_t)batch->steps,
			(uint32_t)((size_t)(batch->top - frames_of(batch->thread)) + more),
			record_site(above)
		};
}

// For a step with no time of its own: it has that of the step before, if that has one.
static ALWAYS_INLINE void repeat_time(struct batch *batch, enum timing timing)
{
	if (timing != TIMING_SPARSE ||
	    (batch->steps ? batch->sparse > batch->first_sparse &&
				    batch->sparse[-1].step + 1 == batch->steps
			  : batch->encoder->stamped))
		put_time(batch, batch->above, 0, timing);
}

// Takes the time of the record at hand. Return: false if that is for the general path.
static ALWAYS_INLINE bool take_time(struct batch *batch)
{
	uint64_t now = load_u64(batch->at + 8);

	if (unlikely(now < batch->ticks) || unlikely(now > batch->ticks_max))
		return false;
	batch->ticks = now;
	return true;
}

// Takes the record at hand, which is @raw. @leaf: the enter of a frame that has not been pushed.
static ALWAYS_INLINE bool step(struct batch *batch, uint64_t raw, uint32_t code, uint64_t leaf,
			       enum timing timing)
{
	if (has_time(raw, timing)) {
		if (!take_time(batch))
			return false;
		put_time(batch, leaf ? leaf : batch->above, !!leaf, timing);
		batch->at += 8;
	}
	batch->codes[batch->steps++] = code;
	batch->at += 8;
	return true;
}

static ALWAYS_INLINE void push(struct batch *batch, uint64_t enter)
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
static ALWAYS_INLINE bool pop(struct batch *batch)
{
	batch->above = (--batch->top)->record;
	return is_ordinary(batch->above);
}

// Ends the frames that waited for the one that has just ended. Return: whether the batch can go on.
static ALWAYS_INLINE bool close_callers(struct batch *batch, enum timing timing)
{
	// These steps have no record, so the batch is cut short to leave them room.
	while (frame_is_closing(batch->above) && batch->at < batch->end) {
		batch->end -= timing == TIMING_ALL ? 16 : 8;
		repeat_time(batch, timing);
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
static ALWAYS_INLINE bool take_tail(struct batch *batch, uint64_t tail, enum timing timing)
{
	struct thread_encoder *thread = batch->thread;
	const char *at = batch->at, *next = at + size_of(load_u64(at), timing);
	size_t depth = (size_t)(batch->top - frames_of(thread));

	if (next >= batch->end || record_enter_of(tail) != batch->above || depth >= TAIL_DEPTH_MAX)
		return false;
	uint64_t raw = load_u64(next), enter = record_of(raw, timing);

	if (!is_enter(enter) || !(enter & RECORD_FUNCTION) || record_height(enter, tail))
		return false;
	batch->at = next;
	if (!step(batch, raw, record_site(enter) + 1, 0, timing)) {
		batch->at = at;
		return false;
	}
	frame_set_state(thread, depth, FRAME_JUMPED);
	push(batch, enter);
	return true;
}

static ALWAYS_INLINE bool take_away(struct batch *batch, uint64_t away, enum timing timing)
{
	size_t depth = (size_t)(batch->top - frames_of(batch->thread));

	if (record_enter_of(away) != batch->above || depth >= TAIL_DEPTH_MAX)
		return false;
	frame_set_state(batch->thread, depth, FRAME_AWAY);
	batch->above = batch->top->record;
	batch->at += size_of(load_u64(batch->at), timing);
	return true;
}

// @limit is where the records end.
static ALWAYS_INLINE bool take_mark(struct batch *batch, uint64_t mark, const char *limit,
				    enum timing timing)
{
	struct encoder *encoder = batch->encoder;
	size_t slot = timing == TIMING_NONE ? 8 : 16, whole = record_size(mark, slot),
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
		repeat_time(batch, timing);
	} else if (timing != TIMING_NONE) {
		if (!take_time(batch))
			return false;
		put_time(batch, batch->above, 0, timing);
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

static ALWAYS_INLINE bool take_enter(struct batch *batch, uint64_t raw, enum timing timing)
{
	uint64_t enter = record_of(raw, timing);

	// Words are below 2^31, so this difference shows whether the key is lower.
	if (enter & RECORD_FUNCTION && unlikely((int64_t)(enter - batch->above) >= INT32_MIN) &&
	    looks_like_jump(enter, batch->above))
		return false;
	if (!step(batch, raw, record_site(enter) + 1, 0, timing))
		return false;
	// Most calls are leaves, which need no frame.
	if (unlikely(batch->at >= batch->end) || load_u64(batch->at) != raw + RECORD_EXIT ||
	    !step(batch, raw, CODE_EXIT, enter, timing))
		push(batch, enter);
	return true;
}

static ALWAYS_INLINE bool take_exit(struct batch *batch, uint64_t raw, enum timing timing)
{
	if (likely(batch->top != batch->kept)) {
		if (!step(batch, raw, CODE_EXIT, 0, timing))
			return false;
	} else {
		if (batch->top == frames_of(batch->thread) ||
		    !step(batch, raw, CODE_EXIT, 0, timing))
			return false;
		batch->kept--;
	}
	return likely(pop(batch)) || close_callers(batch, timing);
}

// Of a callee whose enter was not recorded. It makes no step.
static inline bool is_muted_exit(uint64_t record, uint64_t top)
{
	return record_kind(record) == (RECORD_FUNCTION | RECORD_EXIT | RECORD_QUIET) &&
	       top & RECORD_FUNCTION && record_height(record, top) < 0;
}

// As stamps_end_chain() would. Return: false if the chain may have begun to end before the batch.
static ALWAYS_INLINE bool end_chain(struct batch *batch)
{
	size_t first = batch->sparse > batch->first_sparse ? batch->sparse[-1].step + 1 : 0;
	size_t step = batch->steps;

	while (step > first && batch->codes[step - 1] == CODE_EXIT)
		step--;
	if (step == batch->steps)
		return step;
	if (!step || !take_time(batch))
		return false;

	struct stamp last = { batch->ticks, (uint32_t)batch->steps - 1,
			      (uint32_t)(batch->top - frames_of(batch->thread)) + 1 };

	batch->sparse = stamps_put_chain(batch->sparse, last, batch->top + 1,
					 (uint32_t)(batch->steps - step));
	return true;
}

// Return: whether the batch can go on.
static ALWAYS_INLINE bool take_one(struct batch *batch, const char *limit, enum timing timing)
{
	uint64_t raw = load_u64(batch->at), record = record_of(raw, timing);

	__builtin_prefetch(batch->at + PREFETCH_BYTES);
	__builtin_prefetch(batch->codes + batch->steps + CODES_AHEAD);
	if (is_enter(record))
		return take_enter(batch, raw, timing);
	if (unlikely(record != batch->above + RECORD_EXIT)) {
		if (is_muted_exit(record, batch->above)) {
			if (timing == TIMING_SPARSE && (uint32_t)raw == RECORD_RETURN &&
			    !end_chain(batch))
				return false;
			batch->at += size_of(raw, timing);
			return true;
		}
		if (record_kind(record) == RECORD_TAIL)
			return take_tail(batch, record, timing);
		if (record_kind(record) == RECORD_AWAY)
			return take_away(batch, record, timing);
		if ((batch->above & FRAME_STATE_MASK) == FRAME_AWAY &&
		    record == record_make(RECORD_RETURN, record_key(batch->above)))
			return take_exit(batch, raw, timing);
		if (record_kind(raw) == RECORD_MARK)
			return take_mark(batch, record, limit, timing);
		if ((record & (RECORD_SPECIAL | RECORD_EXIT)) != RECORD_EXIT ||
		    !record_closes(record, batch->above))
			return false;
	}
	return take_exit(batch, raw, timing);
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

	if (encoder->timed && !encoder->sparse)
		deltas_put(encoder, thread, done->stamps + done->steps, frame.time - done->steps,
			   encoder->deltas + encoder->head.steps + done->steps);
	else if (!encoder->timed)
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
		frames[kept].time = encoder->sparse ? encoder->head.steps + frames[kept].time - 1
						    : encoder->head.start + encoder->elapsed;
	}
	thread->next_id += advance_to(encoder, thread, &done, end, depth);
	thread->depth = depth;
	encoder->head.events += done.events;
	encoder->head.steps += done.steps;
}

static ALWAYS_INLINE void take_leaves(struct batch *batch, enum timing timing)
{
	bool timed = timing == TIMING_ALL;
	size_t slot = timed ? 16 : 8;

	// A batch may begin in the middle of a leaf.
	if (load_u64(batch->at) == batch->above + RECORD_EXIT && !take_exit(batch, 0, timing))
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

static ALWAYS_INLINE size_t take_batch(struct encoder *encoder, struct thread_encoder *thread,
				       struct text records, size_t count, enum timing timing)
{
	int64_t span = timing != TIMING_NONE ? deltas_span(encoder, thread) : 0;
	struct open_frame *bottom = frames_of(thread);
	uint32_t stamps[FAST_BATCH_MAX + 1];
	struct batch batch = {
		.at = records.data,
		.end = records.data + (span < 0 ? 0 : count * (timing == TIMING_ALL ? 16 : 8)),
		.top = top_frame(thread),
		.kept = top_frame(thread),
		.above = top_frame(thread)->record,
		.codes = encoder->codes + encoder->head.steps,
		.stamps = stamps + 1,
		.first_sparse =
			timing == TIMING_SPARSE ? encoder->stamps + encoder->stamp_count : NULL,
		.ticks = thread->ticks,
		.ticks_max = thread->ticks + (uint64_t)span,
		.encoder = encoder,
		.thread = thread,
	};
	const char *limit = records.data + records.size;

	stamps[0] = (uint32_t)batch.ticks;
	batch.sparse = batch.first_sparse;
	if (timing != TIMING_SPARSE && encoder->vectors && batch.at < batch.end)
		take_leaves(&batch, timing);
	while (batch.at < batch.end && take_one(&batch, limit, timing))
		;
	if (timing == TIMING_SPARSE)
		stamps_take(encoder, thread, (size_t)(batch.sparse - batch.first_sparse),
			    batch.steps);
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
	// A record of a sparse ring that begins in the last word may be cut short.
	size_t slot_size = encoder->sparse ? 8 : encoder->slot_size,
	       size = records.size - (encoder->sparse ? 8 : 0);
	size_t count = min_u64(min_u64(size, extras_room / 2) / slot_size, FAST_BATCH_MAX);

	count = min_u64(count, CHUNK_STEPS_MAX - encoder->head.steps);
	count = min_u64(count, DEPTH_MAX - thread->depth);
	if (!thread->number || !is_ordinary(top_frame(thread)->record) ||
	    !buffer_reserve(&encoder->extras, 2 * count * slot_size + RECORD_EXTRAS_MAX))
		return 0;
	if (!encoder->timed)
		return take_batch(encoder, thread, records, count, TIMING_NONE);
	if (!thread->has_ticks)
		return 0;
	return encoder->sparse ? take_batch(encoder, thread, records, count, TIMING_SPARSE)
			       : take_batch(encoder, thread, records, count, TIMING_ALL);
}
