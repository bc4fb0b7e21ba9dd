// Whether a record is an enter or an exit is a branch. Real programs repeat themselves enough for
// that to be predicted, and it measured faster on them than any arithmetic in its place.
#include "format/plain.h"

#include "format/nesting.h"
#include "format/vector.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Records come from another core's cache.
#define PREFETCH_BYTES 1024

// What a run changes. It lives in registers.
struct run {
	const char *at, *end; // no record that begins at the end or later is taken
	struct open_frame *top;
	uint64_t above; // its record, which would be slow to load just after it is stored
	uint32_t *code;
	uint8_t *delta;
	uint64_t id, time;
	uint64_t ticks;
	int64_t carry;
	uint64_t scale, short_ticks; // fewer ticks than this make a delta that fits its byte
};

// Return: the delta, or UINT64_MAX if the counter has gone back or jumped. Sets stream->carry.
static __attribute__((noinline, cold)) uint64_t take_odd_delta(struct encoder *encoder,
							       struct stream *stream,
							       uint64_t ticks, int64_t carry,
							       uint64_t time)
{
	u128 delta = round_delta(ticks, encoder->scale, &carry);

	if ((int64_t)ticks < 0 || !encoder_believes(encoder, stream, time + delta))
		return UINT64_MAX;
	if (delta >= DELTA_LONG)
		buffer_put_varint(&encoder->long_deltas, (uint64_t)delta - DELTA_LONG);
	stream->carry = carry;
	return (uint64_t)delta;
}

// Gives the next step the time of the record at @at. Return: false if that is for the general path.
ALWAYS_INLINE bool stamp(struct run *run, struct encoder *encoder, struct stream *stream,
			 const char *at)
{
	uint64_t now = load_u64(at + 8), ticks = now - run->ticks, exact = ticks * run->scale;
	// round_delta(), for as long as it has nothing to pay back.
	uint64_t delta = (exact - (uint64_t)(int32_t)exact) >> CARRY_SHIFT;
	int64_t carry = run->carry + (int32_t)exact;

	*run->delta = (uint8_t)delta;
	if (unlikely(ticks >= run->short_ticks) || unlikely((uint64_t)carry >= CARRY_RANGE)) {
		delta = take_odd_delta(encoder, stream, ticks, run->carry, run->time);
		if (delta == UINT64_MAX)
			return false;
		carry = stream->carry;
		*run->delta = (uint8_t)min_u64(delta, DELTA_LONG);
	}
	run->delta++;
	run->ticks = now;
	run->carry = carry;
	run->time += delta;
	return true;
}

ALWAYS_INLINE bool step(struct run *run, struct encoder *encoder, struct stream *stream,
			uint32_t code, bool timed)
{
	if (timed && !stamp(run, encoder, stream, run->at))
		return false;
	run->time += !timed;
	*run->code++ = code;
	run->at += timed ? 16 : 8;
	return true;
}

ALWAYS_INLINE void push(struct run *run, uint64_t enter)
{
	// Volatile keeps the compiler from joining the stores, which takes longer.
	volatile struct open_frame *frame = ++run->top;

	frame->record = run->above = enter;
	frame->id = run->id++;
	frame->time = run->time;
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
		*run->code++ = CODE_EXIT;
		if (timed)
			*run->delta++ = 0;
		run->time += !timed;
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
ALWAYS_INLINE bool take_tail(struct run *run, struct encoder *encoder, struct stream *stream,
			     uint64_t tail, bool timed)
{
	const char *at = run->at, *next = at + (timed ? 16 : 8);
	size_t depth = (size_t)(run->top - stream_frames(stream));

	if (next >= run->end || record_enter_of(tail) != run->above || depth >= TAIL_DEPTH_MAX)
		return false;
	uint64_t enter = load_u64(next);

	if (!is_enter(enter) || !(enter & RECORD_FUNCTION) || record_height(enter, tail))
		return false;
	run->at = next;
	if (!step(run, encoder, stream, record_site(enter) + 1, timed)) {
		run->at = at;
		return false;
	}
	frame_set_state(stream, depth, FRAME_CLOSING);
	push(run, enter);
	return true;
}

// @limit is where the records end.
ALWAYS_INLINE bool take_note(struct run *run, struct encoder *encoder, struct stream *stream,
			     uint64_t mark, const char *limit, bool timed)
{
	size_t slot = timed ? 16 : 8, whole = record_size(mark, slot),
	       size = record_values_size(mark);
	enum mark_kind kind = record_mark_kind(mark);
	bool about_span = mark_is_about_span(kind);
	const char *values = run->at + slot;

	if (kind < MARK_FIRST_NOTE || kind >= MARK_RESUME || size > RECORD_VALUES_MAX ||
	    whole > (size_t)(limit - run->at))
		return false;
	if (about_span) {
		if (size < sizeof(mark) || load_u64(values) != run->above || !run->above)
			return false;
		values += sizeof(mark);
		size -= sizeof(mark);
		if (timed)
			*run->delta++ = 0;
	} else if (timed && !stamp(run, encoder, stream, run->at)) {
		return false;
	}

	uint8_t *to = mark_head_put(encoder->extras.data + encoder->extras.size, kind,
				    record_site(mark), about_span, size);

	encoder->extras.size = (size_t)(to + size - encoder->extras.data);
	// A record is whole words, and the column has room to spare.
	for (size_t at = 0; at < size; at += 8)
		memcpy(to + at, values + at, 8);
	*run->code++ = CODE_MARK;
	run->at += whole;
	encoder->head.events--; // every step is counted as one afterwards
	return true;
}

ALWAYS_INLINE bool take_enter(struct run *run, struct encoder *encoder, struct stream *stream,
			      uint64_t enter, bool timed)
{
	if (enter & RECORD_FUNCTION && unlikely(record_height(enter, run->above) >= 0) &&
	    looks_like_jump(enter, run->above))
		return false;
	if (!step(run, encoder, stream, record_site(enter) + 1, timed))
		return false;
	// Most calls are leaves, which need no frame.
	if (likely(run->at < run->end) && load_u64(run->at) == enter + RECORD_EXIT &&
	    step(run, encoder, stream, CODE_EXIT, timed))
		run->id++;
	else
		push(run, enter);
	return true;
}

ALWAYS_INLINE bool take_exit(struct run *run, struct encoder *encoder, struct stream *stream,
			     const struct open_frame *bottom, bool timed)
{
	if (unlikely(run->top == bottom) || !step(run, encoder, stream, CODE_EXIT, timed))
		return false;
	return likely(pop(run)) || close_callers(run, timed);
}

// Return: whether the run can go on.
ALWAYS_INLINE bool take_one(struct run *run, struct encoder *encoder, struct stream *stream,
			    const struct open_frame *bottom, const char *limit, bool timed)
{
	uint64_t record = load_u64(run->at);

	__builtin_prefetch(run->at + PREFETCH_BYTES);
	if (is_enter(record))
		return take_enter(run, encoder, stream, record, timed);
	if (unlikely(record != run->above + RECORD_EXIT)) {
		if (record_kind(record) == RECORD_TAIL)
			return take_tail(run, encoder, stream, record, timed);
		if (record_kind(record) == RECORD_MARK)
			return take_note(run, encoder, stream, record, limit, timed);
		if ((record & (RECORD_SPECIAL | RECORD_EXIT)) != RECORD_EXIT ||
		    !record_closes(record, run->above))
			return false;
	}
	return take_exit(run, encoder, stream, bottom, timed);
}

ALWAYS_INLINE size_t take_run(struct encoder *encoder, struct stream *stream, struct text records,
			      size_t count, bool timed)
{
	struct open_frame *bottom = stream_frames(stream);
	struct run run = {
		.at = records.data,
		.end = records.data + count * (timed ? 16 : 8),
		.top = top_frame(stream),
		.above = top_frame(stream)->record,
		.code = encoder->codes + encoder->head.steps,
		.delta = encoder->deltas + encoder->head.steps,
		.id = stream->next_id,
		.time = encoder->head.start + encoder->elapsed,
		.ticks = stream->ticks,
		.carry = stream->carry,
		.scale = encoder->scale >> (SCALE_SHIFT - CARRY_SHIFT),
		.short_ticks =
			timed ? min_u64(((DELTA_LONG - 1ull) << SCALE_SHIFT) / encoder->scale + 1,
					FEW_TICKS)
			      : 0,
	};

	const char *limit = records.data + records.size;
	bool goes_on = run.at < run.end;

	// A run may begin in the middle of a leaf.
	if (!timed && encoder->vectors && goes_on && load_u64(run.at) == run.above + RECORD_EXIT)
		goes_on = take_exit(&run, encoder, stream, bottom, false);
	if (!timed && encoder->vectors && goes_on && run.at < run.end) {
		size_t taken = vector_take_leaves(run.at, (size_t)(run.end - run.at) / 8, run.above,
						  run.code);

		run.at += taken * 8;
		run.code += taken;
		run.id += taken / 2;
		run.time += taken;
	}
	while (goes_on && run.at < run.end)
		goes_on = take_one(&run, encoder, stream, bottom, limit, timed);

	size_t steps = (size_t)(run.code - encoder->codes);

	stream->depth = (size_t)(run.top - bottom);
	stream->next_id = run.id;
	stream->ticks = run.ticks;
	stream->carry = run.carry;
	encoder->elapsed = run.time - encoder->head.start;
	encoder->head.events += steps - encoder->head.steps;
	encoder->head.steps = steps;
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
