#include "common/encode/encoder.h"

#include "common/encode/avx2.h"
#include "common/encode/stamps.h"
#include "common/format/block.h"

// A key chunk comes once the steps since the last outnumber the open frames by this much.
#define KEY_RATIO 32

#define STAMPS_SIZE (CHUNK_STEPS_MAX * sizeof(struct stamp))

#define FLOOD_NS_PER_BYTE 10
#define FLOOD_SIZE_MIN 4096
#define FLOOD_BYTES_PER_STEP 24

// An unfenced counter read may come a little early, and processors agree only so far.
#define JITTER_NS 5000

bool encoder_init(struct encoder *encoder, enum timing timing)
{
	bool timed = timing != TIMING_NONE;

	*encoder = (struct encoder){ .timed = timed,
				     .sparse = timing == TIMING_SPARSE,
				     .vectors = avx2_is_usable(),
				     .slot_size = timed ? 16 : 8 };
	encoder->codes = pages_alloc(CHUNK_STEPS_MAX * sizeof(uint32_t));
	encoder->deltas = pages_alloc(CHUNK_STEPS_MAX);
	if (encoder->sparse && !(encoder->stamps = pages_alloc(STAMPS_SIZE)))
		return false;
	return encoder->codes && encoder->deltas && packer_init(&encoder->packer);
}

void encoder_deinit(struct encoder *encoder)
{
	struct buffer *buffers[] = { &encoder->out,          &encoder->skips,
				     &encoder->long_deltas,  &encoder->extras,
				     &encoder->base,         &encoder->opened,
				     &encoder->body,         &encoder->palette.halves,
				     &encoder->palette.longs };

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		buffer_deinit(buffers[i]);
	pages_free(encoder->codes, CHUNK_STEPS_MAX * sizeof(uint32_t));
	pages_free(encoder->deltas, CHUNK_STEPS_MAX);
	pages_free(encoder->stamps, STAMPS_SIZE);
	packer_deinit(&encoder->packer);
	*encoder = (struct encoder){ 0 };
}

void thread_encoder_init(struct thread_encoder *thread, uint64_t ring)
{
	*thread = (struct thread_encoder){ .ring = ring };
}

void thread_encoder_deinit(struct thread_encoder *thread)
{
	buffer_deinit(&thread->frames);
}

void encoder_put_log(struct encoder *encoder, struct text entries, uint64_t end)
{
	struct cursor cur = cursor_of(entries);

	while (cur.left) {
		struct text piece = { (const char *)cur.at, 0 };

		// No entry comes near half the limit.
		while (cur.left && piece.size < LOG_BLOCK_MAX / 2) {
			cursor_varint(&cur);
			cursor_text(&cur);
			piece.size = (size_t)((const char *)cur.at - piece.data);
		}
		struct log_head head = { .end = end ? end - cur.left : 0, .size = piece.size };

		encoder->body.size = 0;
		packer_put(&encoder->packer, &encoder->body, piece, PACK_REPEATS);
		block_put(&encoder->out, BLOCK_LOG, &log_head_schema, &head,
			  buffer_text(&encoder->body));
	}
	encoder->out.failed |= encoder->body.failed;
}

static void chunk_begin(struct encoder *encoder, struct thread_encoder *thread)
{
	encoder->building = true;
	encoder->head = (struct chunk_head){ .first_id = thread->next_id,
					     .start = thread->time,
					     .depth = thread->depth };
	encoder->elapsed = encoder->nameless = encoder->stamp_count = 0;
	encoder->stamped = true;
	encoder->skips.size = encoder->long_deltas.size = encoder->extras.size =
		encoder->base.size = 0;
	memset(encoder->recent.records, 0, sizeof(encoder->recent.records));
	if (encoder->timed)
		encoder->scale = timescale_steer(&encoder->timescale, thread->ticks, thread->time);
	if (encoder->all_key || thread->steps_since_key >= KEY_RATIO * thread->depth) {
		encoder->head.flags = CHUNK_KEY;
		thread->steps_since_key = 0;
		if (thread->depth)
			frames_put(&encoder->base, frames_of(thread) + 1, thread->depth);
	}
}

static void list_opened_frames(struct encoder *encoder, struct thread_encoder *thread)
{
	struct open_frame *frames = frames_of(thread);
	size_t kept = thread->depth;

	while (kept && frames[kept].id >= encoder->head.first_id)
		kept--;
	encoder->opened.size = 0;
	if (kept < thread->depth)
		frames_put(&encoder->opened, frames + kept + 1, thread->depth - kept);
	size_t listed = encoder->opened.size;

	// An older frame may have had its exit in this chunk, and be waiting for a callee's.
	for (size_t at = thread->restated; at && at <= kept; at++)
		buffer_put(&encoder->opened, &(uint8_t){ frames[at].record & RECORD_KIND_MASK }, 1);
	thread->restated = 0;

	struct cursor both = cursor_of(buffer_text(&encoder->opened));

	encoder->head.kept = kept;
	encoder->head.opened = cursor_take(&both, listed);
	encoder->head.held = cursor_take(&both, both.left);
}

// Sites are numbered as they are first used, so most programs' codes fit a byte or two, and zstd
// is faster on fewer bytes. Works in place, in runs that the compiler turns into vector code.
#define RUN 32
#define NARROW(type, codes, count)                                             \
	for (size_t at = 0; at < (count); at += RUN) {                         \
		type run[RUN];                                                 \
		for (size_t i = 0; i < RUN; i++)                               \
			run[i] = (type)(codes)[at + i];                        \
		memcpy((char *)(codes) + at * sizeof(type), run, sizeof(run)); \
	}

static size_t narrow_codes(const struct encoder *encoder)
{
	uint32_t *codes = encoder->codes;
	size_t count = encoder->head.steps, padded = round_up(count, RUN);
	uint32_t bits[RUN] = { 0 }, all = 0;

	memset(codes + count, 0, (padded - count) * sizeof(*codes));
	if (encoder->vectors)
		return avx2_narrow(codes, padded);
	for (size_t at = 0; at < padded; at += RUN)
		for (size_t i = 0; i < RUN; i++)
			bits[i] |= codes[at + i];
	for (size_t i = 0; i < RUN; i++)
		all |= bits[i];
	if (all > UINT16_MAX)
		return sizeof(uint32_t);
	if (all > UINT8_MAX) {
		NARROW(uint16_t, codes, padded)
		return sizeof(uint16_t);
	}
	NARROW(uint8_t, codes, padded)
	return sizeof(uint8_t);
}

// In a flood of small marks, repeats are so short that finding them takes longer than the marks
// took to record. The file grows instead, so that the flusher keeps up.
static bool marks_flood(const struct encoder *encoder)
{
	size_t size = encoder->extras.size;

	return encoder->timed && size > encoder->elapsed / FLOOD_NS_PER_BYTE &&
	       size > FLOOD_SIZE_MIN && size < encoder->head.steps * FLOOD_BYTES_PER_STEP;
}

static void pack_columns(struct encoder *encoder)
{
	// Times hardly repeat, so looking for repeats in them costs much and saves little.
	const enum packing packings[COLUMN_COUNT] = {
		[COLUMN_DELTAS] = PACK_BYTES,
		[COLUMN_LONG_DELTAS] = PACK_BYTES,
		[COLUMN_SKIPS] = PACK_REPEATS,
		[COLUMN_EXTRAS] = marks_flood(encoder) ? PACK_BYTES : PACK_REPEATS,
	};
	struct chunk_head *head = &encoder->head;
	size_t delta_count = encoder->sparse ? head->stamps : encoder->timed ? head->steps : 0;

	head->code_size = narrow_codes(encoder);

	struct text columns[COLUMN_COUNT] = {
		[COLUMN_CODES] = { (char *)encoder->codes, head->steps * head->code_size },
		[COLUMN_DELTAS] = { (char *)encoder->deltas, delta_count },
		[COLUMN_LONG_DELTAS] = buffer_text(&encoder->long_deltas),
		[COLUMN_EXTRAS] = buffer_text(&encoder->extras),
		[COLUMN_SKIPS] = buffer_text(&encoder->skips),
	};

	if (encoder->timed && palette_apply(&encoder->palette, columns[COLUMN_DELTAS],
					    columns[COLUMN_LONG_DELTAS], encoder->vectors)) {
		head->palette = (struct text){ (char *)encoder->palette.deltas, HALF_LONG };
		columns[COLUMN_DELTAS] = buffer_text(&encoder->palette.halves);
		columns[COLUMN_LONG_DELTAS] = buffer_text(&encoder->palette.longs);
	}
	encoder->body.size = 0;
	for (int i = 0; i < COLUMN_COUNT; i++) {
		head->size[i] = columns[i].size;
		head->stored[i] =
			packer_put(&encoder->packer, &encoder->body, columns[i], packings[i]);
	}
}

void encoder_finish(struct encoder *encoder, struct thread_encoder *thread)
{
	struct chunk_head *head = &encoder->head;

	if (!encoder->building)
		return;
	encoder->building = false;
	if (!thread->number)
		return;
	head->flags |= thread->ended ? CHUNK_THREAD_ENDED : 0;
	head->flags |=
		(thread->is_task ? CHUNK_TASK : 0) | (thread->suspended ? CHUNK_SUSPENDED : 0);
	head->thread = thread->number;
	head->sequence = ++thread->sequence;
	head->tid = thread->tid;
	head->name = text_of(thread->name);
	head->ring = thread->ring;
	head->ring_end = thread->pos;
	head->next_id = thread->next_id;
	head->inherited_below = thread->inherited_below;
	head->jumped_below = thread->jumped_below;
	head->ordinal = thread->ordinal;
	head->end = thread->time = head->start + encoder->elapsed;
	head->real_offset = encoder->timescale.latest.real_offset;
	head->base = buffer_text(&encoder->base);
	if (encoder->sparse)
		stamps_finish(encoder, thread);
	list_opened_frames(encoder, thread);
	if (encoder->observe)
		encoder->observe(encoder->observer, encoder, thread);
	pack_columns(encoder);
	block_put(&encoder->out, BLOCK_CHUNK, &chunk_head_schema, head,
		  buffer_text(&encoder->body));

	thread->ordinal += head->events + head->lost;
	thread->steps_since_key += head->steps;
	encoder->events += head->events;
	encoder->lost += head->lost;
	encoder->latest = max_u64(encoder->latest, head->end);
	encoder->out.failed |= encoder->skips.failed || encoder->long_deltas.failed ||
			       encoder->extras.failed || encoder->base.failed ||
			       encoder->opened.failed || encoder->body.failed;
}

void encoder_prepare(struct encoder *encoder, struct thread_encoder *thread)
{
	if (encoder->head.steps > CHUNK_STEPS_MAX - RECORD_STEPS_MAX ||
	    encoder->extras.size > CHUNK_EXTRAS_MAX - RECORD_EXTRAS_MAX ||
	    encoder->nameless > CHUNK_UNLISTED_MAX)
		encoder_finish(encoder, thread);
	if (!encoder->building)
		chunk_begin(encoder, thread);
}

// Ties @ticks to a time afresh: by the latest anchor if that gives a possible one, else by the
// earliest that is possible. A new chunk begins, since each has one straight time scale.
static void rebase(struct encoder *encoder, struct thread_encoder *thread, uint64_t ticks)
{
	bool jumped = thread->has_ticks;

	if (encoder->head.steps)
		encoder_finish(encoder, thread);

	int64_t guess = timescale_guess(&encoder->timescale, ticks);

	if (guess > (int64_t)thread->time && encoder_believes(encoder, thread, (uint64_t)guess))
		thread->time = (uint64_t)guess;
	else
		thread->time = max_u64(thread->time, thread->floor_ns);
	thread->ticks = ticks;
	thread->carry = CARRY_RANGE / 2;
	thread->has_ticks = true;
	if (encoder->building && encoder->head.flags & CHUNK_KEY)
		thread->steps_since_key = (uint64_t)KEY_RATIO * DEPTH_MAX;
	chunk_begin(encoder, thread);
	if (jumped) {
		encoder->head.flags |= CHUNK_CLOCK_JUMP;
		thread->jumped_below = thread->next_id;
	}
}

uint64_t encoder_advance(struct encoder *encoder, struct thread_encoder *thread, uint64_t ticks)
{
	uint64_t delta = ticks - thread->ticks;

	if (!encoder->timed)
		return 0;
	if (encoder->sparse && !(encoder->stamped = ticks != RECORD_NO_TIME))
		return 0;
	// Steps with no record of their own repeat the last stamp, which may be old by now.
	if (thread->has_ticks && (int64_t)delta <= 0) {
		if ((u128)(0 - delta) * encoder->scale >> SCALE_SHIFT <= JITTER_NS)
			return 0;
	} else if (thread->has_ticks) {
		int64_t carry = thread->carry;
		u128 ns = round_delta(delta, encoder->scale, &carry);

		if (encoder_believes(encoder, thread,
				     encoder->head.start + encoder->elapsed + ns)) {
			thread->ticks = ticks;
			thread->carry = carry;
			encoder->elapsed += (uint64_t)ns;
			return (uint64_t)ns;
		}
	}
	rebase(encoder, thread, ticks);
	return 0;
}

void encoder_step(struct encoder *encoder, const struct thread_encoder *thread, uint32_t code,
		  uint64_t delta)
{
	uint32_t step = (uint32_t)encoder->head.steps++;

	encoder->codes[step] = code;
	if (!encoder->sparse)
		encoder_put_delta(encoder, &encoder->deltas[step], delta);
	else if (encoder->stamped)
		encoder->stamps[encoder->stamp_count++] =
			(struct stamp){ encoder->elapsed, step, (uint32_t)thread->depth,
					record_site(frames_of(thread)[thread->depth].record) };
}

void encoder_mark(struct encoder *encoder, const struct thread_encoder *thread, uint64_t delta,
		  enum mark_kind kind, uint32_t site, uint64_t count, struct text values)
{
	encoder_step(encoder, thread, CODE_MARK, delta);
	uint8_t *to = buffer_reserve(&encoder->extras, 4 * VARINT_MAX + values.size);

	if (!to)
		return;
	to = mark_put_head(&encoder->recent, to, kind, site, count, values.size);
	memcpy(to, values.data, values.size);
	encoder->extras.size = (size_t)(to + values.size - encoder->extras.data);
}
