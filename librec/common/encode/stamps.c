#include "common/encode/stamps.h"

// No step is quicker, so an estimate by this never passes the next true time.
#define STEP_NS_MIN 1
#define FEW_STEPS 256
#define TINY_STEP_NS 50

// The first step after the last stamp.
static uint32_t first_bare(const struct encoder *encoder)
{
	return encoder->stamp_count ? encoder->stamps[encoder->stamp_count - 1].step + 1 : 0;
}

// Gives it the chunk's time.
static void stamp_last_step(struct encoder *encoder)
{
	encoder->stamps[encoder->stamp_count++] =
		(struct stamp){ encoder->elapsed, (uint32_t)encoder->head.steps - 1, 0,
				STAMP_ESTIMATED };
	encoder->stamped = true;
}

// An estimate is never taken for a jump of the clock.
static void move_on(struct encoder *encoder, struct thread_encoder *thread, uint64_t ticks)
{
	int64_t carry = thread->carry;

	if (!thread->has_ticks || (int64_t)(ticks - thread->ticks) <= 0)
		return;

	u128 ns = round_delta(ticks - thread->ticks, encoder->scale, &carry);

	if (!encoder_believes(encoder, thread, encoder->head.start + encoder->elapsed + ns))
		return;
	thread->ticks = ticks;
	thread->carry = carry;
	encoder->elapsed += (uint64_t)ns;
}

static uint64_t count_bare(const struct encoder *encoder)
{
	return encoder->sparse && encoder->building ? encoder->head.steps - first_bare(encoder) : 0;
}

void stamps_take(struct encoder *encoder, struct thread_encoder *thread, size_t count, size_t steps)
{
	struct stamp *stamp = encoder->stamps + encoder->stamp_count;
	// Copies, since the compiler must assume that storing a stamp changes the originals.
	uint64_t elapsed = encoder->elapsed, ticks = thread->ticks, scale = encoder->scale;
	uint32_t first = (uint32_t)encoder->head.steps;
	int64_t carry = thread->carry;

	for (encoder->stamp_count += count; count--; stamp++) {
		elapsed += (uint64_t)round_delta(stamp->elapsed - ticks, scale, &carry);
		ticks = stamp->elapsed;
		stamp->elapsed = elapsed;
		stamp->step += first;
	}
	encoder->elapsed = elapsed;
	thread->ticks = ticks;
	thread->carry = carry;
	if (steps)
		encoder->stamped = first_bare(encoder) == encoder->head.steps + steps;
}

void stamps_settle(struct encoder *encoder, struct thread_encoder *thread, struct interval interval)
{
	uint64_t count = count_bare(encoder);

	if (!count)
		return;

	uint64_t least =
		(uint64_t)(((u128)count * STEP_NS_MIN << SCALE_SHIFT) / (encoder->scale + 1));

	move_on(encoder, thread,
		min_u64(max_u64(thread->ticks + least, interval.from), interval.to));
	stamp_last_step(encoder);
}

void stamps_end_chain(struct encoder *encoder, struct thread_encoder *thread, uint64_t ticks)
{
	uint64_t step = encoder->head.steps, first = step - count_bare(encoder);

	while (step > first && encoder->codes[step - 1] == CODE_EXIT)
		step--;
	if (step == encoder->head.steps || ticks == RECORD_NO_TIME)
		return;
	move_on(encoder, thread, ticks);

	struct stamp last = { encoder->elapsed, (uint32_t)encoder->head.steps - 1,
			      (uint32_t)thread->depth + 1 };

	stamps_put_chain(encoder->stamps + encoder->stamp_count, last,
			 frames_of(thread) + last.depth, (uint32_t)(encoder->head.steps - step));
	encoder->stamp_count += encoder->head.steps - step;
	encoder->stamped = true;
}

// How far the columns have been filled.
struct filling {
	uint64_t elapsed;
	uint32_t step; // the one after the last with a time
	uint8_t *skips, *deltas;
};

static ALWAYS_INLINE void put_stamp(struct encoder *encoder, struct filling *done, uint32_t step,
				    uint64_t elapsed)
{
	done->skips = varint_put(done->skips, step - done->step);
	encoder_put_delta(encoder, done->deltas++, elapsed - done->elapsed);
	done->elapsed = elapsed;
	done->step = step + 1;
}

// In proportion to the steps. But the frame may be a tiny call at the end of a long wait.
static inline uint64_t guess_time(const struct filling *done, uint32_t step,
				  const struct stamp *next)
{
	uint64_t after = next->step - step;
	uint64_t each = (next->elapsed - done->elapsed) / (next->step + 1 - done->step);

	return next->elapsed - after * (next->step + 1 - done->step > FEW_STEPS
						? each
						: min_u64(each, TINY_STEP_NS));
}

void stamps_finish(struct encoder *encoder, struct thread_encoder *thread)
{
	struct open_frame *end = frames_of(thread) + thread->depth + 1, *frame = end;
	struct filling done = { .deltas = encoder->deltas };

	if (encoder->head.steps > first_bare(encoder))
		stamp_last_step(encoder);
	if (!encoder->head.steps ||
	    !(done.skips = buffer_reserve(&encoder->skips, encoder->head.steps)))
		return;
	encoder->head.flags |= CHUNK_SPARSE;
	while (frame > frames_of(thread) + 1 && frame[-1].id >= encoder->head.first_id)
		frame--;
	for (size_t i = 0; i < encoder->stamp_count; i++) {
		const struct stamp *stamp = &encoder->stamps[i];

		for (; frame < end && frame->time <= stamp->step; frame++) {
			uint32_t step = (uint32_t)frame->time;

			if (step >= done.step && step < stamp->step)
				put_stamp(encoder, &done, step, guess_time(&done, step, stamp));
			frame->time = encoder->head.start +
				      (step == stamp->step ? stamp->elapsed : done.elapsed);
		}
		put_stamp(encoder, &done, stamp->step, stamp->elapsed);
	}
	encoder->head.stamps = (size_t)(done.deltas - encoder->deltas);
	encoder->skips.size = (size_t)(done.skips - encoder->skips.data);
}
