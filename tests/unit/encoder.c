#include <criterion/criterion.h>

#include "common/base/file.h"
#include "common/encode/records.h"
#include "common/format/block.h"
#include "random.h"

#define RECORDS 20000
#define SEEDS 24
#define FIRST_TICKS 1000000

struct recording {
	struct buffer records;
	bool timed, coarse;
	uint64_t random, ticks;
	uint32_t sites;
};

static uint32_t draw(struct recording *recording, uint32_t below)
{
	return random_below(&recording->random, below);
}

static void put(struct recording *recording, uint64_t record)
{
	if (recording->coarse && draw(recording, 200))
		recording->ticks += 24 + draw(recording, 2);
	else if (draw(recording, 2000))
		recording->ticks += draw(recording, draw(recording, 50) ? 100 : 100000);
	else
		recording->ticks -= draw(recording, 100); // as between processors
	buffer_put(&recording->records, &record, sizeof(record));
	buffer_put(&recording->records, &recording->ticks, recording->timed ? 8 : 0);
}

static void put_mark(struct recording *recording, enum mark_kind kind, const uint64_t values[2])
{
	put(recording, record_make_mark(kind, SITE_FIRST, 16));
	buffer_put(&recording->records, values, 16);
}

static void put_numbers(struct recording *recording, uint32_t site)
{
	put(recording, record_make_mark(MARK_LOG, site, 16) | (uint64_t)021 << RECORD_TYPES_SHIFT);
	buffer_put(&recording->records, (uint64_t[]){ recording->random, recording->ticks }, 16);
}

// Calls, runs of leaves, tail calls and marks, and now and then a jump or a missing exit.
// NOLINTNEXTLINE(misc-no-recursion)
static void put_call(struct recording *recording, uint32_t sp, uint32_t depth)
{
	uint32_t word = record_word(SITE_FIRST + draw(recording, recording->sites),
				    draw(recording, 4) ? RECORD_FUNCTION : 0);
	uint64_t enter =
		record_make(word, word & RECORD_FUNCTION ? sp : (uint32_t)recording->records.size);
	bool leaves = !draw(recording, 8);

	put(recording, enter);
	for (uint32_t calls = depth ? draw(recording, leaves ? 40 : 4) : 0; calls; calls--)
		put_call(recording, draw(recording, 200) ? sp - 64 : sp + 16,
			 leaves ? 0 : depth - 1);
	if (depth && !draw(recording, 10))
		put_mark(recording, draw(recording, 2) ? MARK_ATTR : MARK_LOG,
			 (uint64_t[]){ enter, recording->random });
	if (depth && !draw(recording, 10))
		put_numbers(recording, SITE_FIRST + draw(recording, 40));
	if (depth && word & RECORD_FUNCTION && !draw(recording, 10)) {
		put(recording, (enter & ~(uint64_t)RECORD_KIND_MASK) | RECORD_TAIL);
		put_call(recording, sp, depth - 1);
	} else if (draw(recording, 300)) {
		put(recording, enter + RECORD_EXIT);
	}
}

static struct recording invent(uint64_t seed)
{
	static const uint32_t sites[] = { 200, 60000, 1000000 };
	struct recording recording = { .timed = seed % 2,
				       .coarse = seed % 4 == 3,
				       .random = seed,
				       .ticks = FIRST_TICKS,
				       .sites = sites[seed % 3] };

	put_mark(&recording, MARK_THREAD_BEGIN, (uint64_t[]){ 1 << 8, 0 });
	while (recording.records.size < (size_t)RECORDS * 8)
		put_call(&recording, 1 << 20, 6);
	return recording;
}

// Gives the encoder at least @piece bytes at a time.
static void feed(struct encoder *encoder, const struct buffer *records, size_t piece)
{
	struct thread_encoder thread;

	encoder->ceiling_ns = 1ull << 60;
	timescale_init(&encoder->timescale, (struct anchor){ 0 });
	timescale_add(&encoder->timescale, (struct anchor){ 2445412000, 1000000000 });
	thread_encoder_init(&thread, 0);
	for (size_t at = 0, next = 0; at < records->size; at = next) {
		for (uint64_t record; next < records->size && next - at < piece;
		     next += record_size(record, encoder->slot_size))
			memcpy(&record, records->data + next, sizeof(record));
		cr_assert(records_encode(
			encoder, &thread,
			&(struct ring_piece){ at, { (char *)records->data + at, next - at } }));
	}
	encoder_finish(encoder, &thread);
	thread_encoder_deinit(&thread);
}

// Return: the blocks.
static struct buffer encode(const struct recording *recording, bool vectors, size_t piece)
{
	struct encoder encoder;

	cr_assert(encoder_init(&encoder, recording->timed ? TIMING_ALL : TIMING_NONE));
	encoder.vectors &= vectors;
	feed(&encoder, &recording->records, piece);

	struct buffer out = encoder.out;

	encoder.out = (struct buffer){ 0 };
	encoder_deinit(&encoder);
	return out;
}

Test(encoder, vector_code_gives_the_bytes_of_the_portable_code)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct recording recording = invent(seed);
		AUTO_BUFFER struct buffer portable = encode(&recording, false, SIZE_MAX);

		// One record at a time, tail calls take the general path. Runs of leaves begin
		// anywhere.
		for (size_t piece = 1; piece < 1 << 20; piece *= 16) {
			AUTO_BUFFER struct buffer vector = encode(&recording, true, piece);

			cr_assert(portable.size > 1000 &&
					  text_equal(buffer_text(&portable), buffer_text(&vector)),
				  "seed %d, pieces of %zu", (int)seed, piece);
		}
		buffer_deinit(&recording.records);
	}
}

// Takes the times off two thirds of the functions' records, as adaptive timing does.
static struct buffer make_sparse(const struct buffer *timed)
{
	struct buffer sparse = { 0 };

	for (size_t at = 0; at < timed->size;) {
		uint64_t record = load_u64((char *)timed->data + at);
		size_t size = record_size(record, 16);

		if (record_kind(record) != RECORD_MARK && record_site(record) % 3 &&
		    record & (RECORD_FUNCTION | RECORD_SPECIAL))
			buffer_put(&sparse, &(uint64_t){ record | RECORD_BARE }, 8);
		else
			buffer_put(&sparse, timed->data + at, size);
		at += size;
	}
	return sparse;
}

static void keep_codes(void *codes, const struct encoder *encoder,
		       const struct thread_encoder *unused)
{
	(void)unused;
	buffer_put(codes, encoder->codes, encoder->head.steps * sizeof(*encoder->codes));
	for (size_t i = 1; i < encoder->stamp_count; i++)
		if (encoder->stamps[i].step <= encoder->stamps[i - 1].step ||
		    encoder->stamps[i].elapsed < encoder->stamps[i - 1].elapsed)
			cr_assert_fail("stamp %zu is out of order", i);
}

static struct buffer codes_of(const struct buffer *records, enum timing timing, size_t piece)
{
	struct buffer codes = { 0 };
	struct encoder encoder;

	cr_assert(encoder_init(&encoder, timing));
	encoder.observe = keep_codes;
	encoder.observer = &codes;
	feed(&encoder, records, piece);
	encoder_deinit(&encoder);
	return codes;
}

Test(encoder, records_make_the_same_steps_with_their_times_and_without)
{
	for (uint64_t seed = 1; seed < SEEDS; seed += 2) {
		AUTO_BUFFER struct buffer timed = invent(seed).records;
		AUTO_BUFFER struct buffer sparse = make_sparse(&timed);
		AUTO_BUFFER struct buffer wanted = codes_of(&timed, TIMING_ALL, SIZE_MAX);

		cr_assert(sparse.size < timed.size * 0.9 && wanted.size > RECORDS);
		for (size_t piece = 1; piece < 1 << 20; piece *= 16) {
			AUTO_BUFFER struct buffer codes = codes_of(&sparse, TIMING_SPARSE, piece);

			cr_assert(text_equal(buffer_text(&wanted), buffer_text(&codes)),
				  "seed %d, pieces of %zu", (int)seed, piece);
		}
	}
}

Test(encoder, rounding_never_takes_a_time_more_than_2_ns_off)
{
	struct recording recording = { .random = 1 };
	uint64_t scale = (uint64_t)(SCALE_ONE / 2.445412), ticks = 0, ns = 0;
	int64_t carry = CARRY_RANGE / 2;

	for (int i = 0; i < 100000; i++) {
		uint64_t delta = i < 50000 ? draw(&recording, 4) : 24 + draw(&recording, 2);

		ticks += delta;
		ns += (uint64_t)round_delta(delta, scale, &carry);
		if (ns > ticks_to_ns(ticks, scale) + 2 || ns + 2 < ticks_to_ns(ticks, scale))
			cr_assert_fail("step %d is at %zu ns, not %zu", i, (size_t)ns,
				       (size_t)ticks_to_ns(ticks, scale));
	}
	cr_assert_gt(ns, 500000);
}

Test(encoder, many_lost_enters_end_the_chunk_and_so_are_listed)
{
	const uint8_t opens[16] = { 0, 100, 0, 0, 0, 100 }, closes[16] = { 0, 100, 0, 100 };
	struct recording recording = { 0 };
	uint64_t values[2];

	put_mark(&recording, MARK_THREAD_BEGIN, (uint64_t[]){ 1 << 8, 0 });
	for (int i = 0; i < 200; i++) {
		memcpy(values, i % 2 ? closes : opens, sizeof(values));
		put_mark(&recording, MARK_OVERRUN, values);
	}
	AUTO_BUFFER struct buffer out = encode(&recording, false, SIZE_MAX);
	struct cursor cur = cursor_of(buffer_text(&out));
	struct chunk_head head;
	struct block block;
	uint64_t lost = 0;

	for (; block_peek((struct text){ (const char *)cur.at, cur.left }, &block);
	     cursor_take(&cur, block.next)) {
		cr_assert(schema_get(block.head, &chunk_head_schema, &head));
		// Each gap of 100 events also takes 50 ids.
		cr_assert_leq(head.next_id - head.first_id - head.lost / 2,
			      head.opened.size / LISTED_FRAME_MIN + CHUNK_UNLISTED_MAX);
		lost += head.lost;
	}
	cr_assert_eq(lost, 20000);
}

// Only a damaged ring has such a kind. In the column it would spoil the marks around it.
Test(encoder, no_kind_of_mark_passes_for_a_repeat)
{
	for (unsigned kind = MARK_REPEAT; kind < MARK_THREAD_BEGIN; kind++) {
		struct recording recording = { 0 };
		struct stored_mark mark;
		struct encoder encoder;
		struct thread_encoder thread;

		put_mark(&recording, MARK_THREAD_BEGIN, (uint64_t[]){ 1 << 8, 0 });
		put_numbers(&recording, SITE_FIRST);
		put_mark(&recording, (enum mark_kind)kind, (uint64_t[]){ 0, 0 });
		cr_assert(encoder_init(&encoder, TIMING_NONE));
		thread_encoder_init(&thread, 0);
		records_encode(&encoder, &thread,
			       &(struct ring_piece){ 0, buffer_text(&recording.records) });

		struct cursor column = cursor_of(buffer_text(&encoder.extras));

		cr_assert(mark_next(&column, &mark) && !column.left && encoder.head.steps == 1,
			  "kind %u", kind);
		encoder_deinit(&encoder);
		thread_encoder_deinit(&thread);
		buffer_deinit(&recording.records);
	}
}

// What a thread left behind is settled at its last stamp, however long ago that was.
Test(encoder, an_overrun_that_is_taken_late_is_no_jump_of_the_clock)
{
	struct recording recording = { .timed = true, .random = 1, .ticks = FIRST_TICKS };
	struct encoder encoder;
	struct thread_encoder thread;

	put_mark(&recording, MARK_THREAD_BEGIN, (uint64_t[]){ 1 << 8, 0 });
	put(&recording, record_word(SITE_FIRST, 0));
	cr_assert(encoder_init(&encoder, TIMING_ALL));
	encoder.ceiling_ns = 1ull << 60;
	timescale_init(&encoder.timescale, (struct anchor){ 0 });
	thread_encoder_init(&thread, 0);
	cr_assert(records_encode(&encoder, &thread,
				 &(struct ring_piece){ 0, buffer_text(&recording.records) }));
	encoder_finish(&encoder, &thread);

	thread.floor_ns = thread.time + 2 * FLOOR_SLACK_NS;
	records_encode_overrun(&encoder, &thread, &(struct overrun){ .events = 2 });
	encoder_finish(&encoder, &thread);
	cr_assert(encoder.lost == 2 && !(encoder.head.flags & CHUNK_CLOCK_JUMP));
	encoder_deinit(&encoder);
	thread_encoder_deinit(&thread);
	buffer_deinit(&recording.records);
}

// As in a recovery, when a flight recorder has forgotten the ring's last thread.
Test(encoder, only_the_rings_own_marks_may_come_before_a_thread_begins)
{
	static const enum mark_kind kinds[] = { MARK_STILL, MARK_NOTHING, MARK_LOG };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct recording recording = { 0 };
		struct encoder encoder;
		struct thread_encoder thread;

		put_mark(&recording, kinds[i], (uint64_t[]){ 0, 0 });
		put_mark(&recording, MARK_THREAD_BEGIN, (uint64_t[]){ 1 << 8, 0 });
		put(&recording, record_word(SITE_FIRST, 0));
		cr_assert(encoder_init(&encoder, TIMING_NONE));
		thread_encoder_init(&thread, 0);

		struct ring_piece piece = { 0, buffer_text(&recording.records) };
		bool sound = records_encode(&encoder, &thread, &piece);

		cr_assert(kinds[i] == MARK_LOG ? !sound : sound && thread.depth == 1, "kind %u",
			  kinds[i]);
		encoder_deinit(&encoder);
		thread_encoder_deinit(&thread);
		buffer_deinit(&recording.records);
	}
}
