#include "flush/rounds.h"

#include <errno.h>

#include "control/adapt.h"
#include "control/mute.h"
#include "sched/delays.h"

// Quiet rings share a write. Once this many bytes of records are taken, their segments go back.
#define RELEASE_BYTES 8192
#define QUIET_BYTES 2048
// A thread that records flat out needs about a third of a core to compress for it.
#define CORES_PER_FLUSHER 3
// Rings that become busy during a round wait for the next, so one lasts no longer than this.
#define ROUND_NS 5000000

static void observe(void *context, const struct encoder *encoder,
		    const struct thread_encoder *thread)
{
	struct rounds *rounds = context;

	if (triggers_may_fire(&rounds->triggers, encoder)) {
		mutex_lock(&rounds->observing);
		triggers_scan(&rounds->triggers, encoder);
		mutex_unlock(&rounds->observing);
	}
	// These go by a sample.
	if (mutex_trylock(&rounds->observing)) {
		adapt_observe(encoder, thread);
		mute_observe(encoder, thread);
		mutex_unlock(&rounds->observing);
	}
}

static void write_and_release(struct rounds *rounds, struct encoder *encoder, struct consumer *list)
{
	output_put(&rounds->output, encoder);
	for (struct consumer *next; list; list = next) {
		next = list->next;
		ring_release(&list->reader);
		// ORDER(consumer_free:A), pairs with consumer_hold:A.
		atomic_store(&list->is_held, false);
	}
}

// A worker's encoder gets its memory when it is first needed.
static bool prepare_encoder(struct rounds *rounds, struct encoder *encoder)
{
	const struct rings *rings = &rounds->recording->rings;
	struct timescale timescale = encoder->timescale;

	if (encoder->observe)
		return true;
	if (!encoder_init(encoder, timing_of(rings->clock, rings->is_adaptive))) {
		encoder_deinit(encoder);
		return false;
	}
	encoder->timescale = timescale;
	encoder->all_key = rounds->recording->keeps;
	encoder->split = delays_split;
	encoder->observe = observe;
	encoder->observer = rounds;
	return true;
}

// Whether a ring that has reached its goal is given another.
static bool goes_on(struct rounds *rounds)
{
	if (rounds->goes_on &&
	    (clock_now_ns() >= rounds->ends_ns || rounds->recording->rings.doorbell & BELL_REQUEST))
		rounds->goes_on = false;
	return rounds->goes_on;
}

// Return: the next ring that has a batch to give and that no other worker holds, or NULL.
static struct consumer *hold_next(struct rounds *rounds)
{
	for (size_t tries = rounds->due_count; tries-- && !output_file_is_full(&rounds->output);) {
		// Relaxed: it only shares the rings out.
		size_t turn = atomic_fetch_add_explicit(&rounds->turn, 1, memory_order_relaxed);
		struct consumer *consumer = rounds->due[(rounds->first + turn) % rounds->due_count];

		// A flight recorder's store must be tended before much of it is replaced.
		if (turn >= rounds->due_count &&
		    output_store(&rounds->output)->head >= rounds->store_limit)
			break;
		// ORDER(consumer_hold:A), pairs with consumer_free:A.
		if (atomic_exchange(&consumer->is_held, true))
			continue;
		if (consumer->thread.pos < consumer->reader.goal ||
		    (goes_on(rounds) && ring_unread(&consumer->reader) >= rounds->least &&
		     ring_aim(&consumer->reader)))
			return consumer;
		atomic_store(&consumer->is_held, false);
	}
	// With work to spare no longer, the flusher can look after other things at no cost.
	rounds->goes_on = false;
	return NULL;
}

static void take_batches(void *argument, uint32_t worker)
{
	struct rounds *rounds = argument;
	struct encoder *encoder = &rounds->encoders[worker];
	struct consumer *unreleased = NULL;
	uint64_t taken = 0;

	if (!prepare_encoder(rounds, encoder))
		return;
	for (struct consumer *consumer; (consumer = hold_next(rounds));) {
		uint64_t before = consumer->thread.pos;
		uint64_t head = output_store(&rounds->output)->head;

		if (!consumer_take(consumer, encoder, rounds->batch_size))
			output_fail(&rounds->output, -EBADMSG);
		if (consumer->thread.pos != before)
			consumer->stored_at = head;
		consumer->next = unreleased;
		unreleased = consumer;
		taken += consumer->thread.pos - before;
		if (taken >= RELEASE_BYTES) {
			write_and_release(rounds, encoder, unreleased);
			unreleased = NULL;
			taken = 0;
		}
	}
	if (unreleased)
		write_and_release(rounds, encoder, unreleased);
}

static uint32_t count_workers(const struct settings *settings)
{
	uint64_t needed = (count_cores() + CORES_PER_FLUSHER - 1) / CORES_PER_FLUSHER;

	return (uint32_t)(settings->flushers ? settings->flushers : min_u64(needed, FLUSHERS_MAX));
}

bool rounds_init(struct rounds *rounds, struct recording *recording, struct sink *sink,
		 const struct settings *settings)
{
	uint32_t count = count_workers(settings);

	rounds->recording = recording;
	rounds->mapping = rounds->output.mapping = recording->rings.mapping;
	rounds->output.sink = sink;
	rounds->triggers.is_attached = settings->attached;
	if (!prepare_encoder(rounds, rounds_encoder(rounds)))
		return false;
	rounds->batch_size = (CHUNK_STEPS_MAX - 64) *
			     (recording->rings.is_adaptive ? 8 : rounds_encoder(rounds)->slot_size);
	rounds->batch_size = min_u64(rounds->batch_size, settings_chunk_room(settings) / 4);
	rounds->output.file_limit = settings->rotate_size;
	if (settings->keep)
		rounds->output.circle = rounds->mapping->circle;
	workers_start(&rounds->workers, count - 1, take_batches, rounds);
	return true;
}

void rounds_deinit(struct rounds *rounds)
{
	for (size_t i = 0; i < rounds->consumer_count; i++)
		thread_encoder_deinit(&rounds_consumer(rounds, i)->thread);
	sparse_deinit(&rounds->consumers, sizeof(struct consumer));
	buffer_deinit(&rounds->due_room);
	buffer_deinit(&rounds->output.entries);
	triggers_deinit(&rounds->triggers);
	for (size_t worker = 0; worker < FLUSHERS_MAX; worker++)
		encoder_deinit(&rounds->encoders[worker]);
}

static void add_consumers(struct rounds *rounds)
{
	size_t count = min_u64(atomic_load(&rounds->mapping->header->ring_count), RING_MAX);

	if (!buffer_reserve(&rounds->due_room, count * sizeof(struct consumer *)))
		return;
	rounds->due = (void *)rounds->due_room.data;
	while (rounds->consumer_count < count &&
	       sparse_get(&rounds->consumers, (uint32_t)rounds->consumer_count,
			  sizeof(struct consumer)))
		rounds->consumer_count++;
}

void rounds_aim(struct rounds *rounds, uint64_t least, uint64_t floor_ns)
{
	const struct timescale *timescale = &rounds_encoder(rounds)->timescale;

	for (uint32_t worker = 1; worker <= rounds->workers.count; worker++)
		rounds->encoders[worker].timescale = *timescale;
	add_consumers(rounds);
	rounds->due_count = 0;
	rounds->least = least;
	for (size_t i = 0; i < rounds->consumer_count; i++) {
		struct consumer *consumer = rounds_consumer(rounds, i);

		if (!consumer_find(consumer, &rounds->recording->rings, i, floor_ns))
			continue;
		uint64_t left = ring_aim(&consumer->reader);
		// ORDER(overrun_look:A), pairs with overrun_begin:A.
		uint64_t overrun_pos = atomic_load(&consumer->reader.ring->overrun_pos);

		consumer->has_overrun = overrun_pos && overrun_pos >= consumer->reader.goal;
		if (!left)
			consumer->thread.floor_ns = timescale->latest.ns;
		else if (left >= least)
			rounds->due[rounds->due_count++] = consumer;
	}
	// After the aim, so that no record of this pass is newer than the triggers.
	triggers_update(&rounds->triggers);
}

bool rounds_run(struct rounds *rounds)
{
	const struct store *store = output_store(&rounds->output);
	size_t busy = 0, left = 0;

	for (size_t i = 0; i < rounds->due_count; i++)
		busy += rounds->due[i]->reader.goal - rounds->due[i]->thread.pos >=
			rounds->recording->rings.backlog / 2;
	rounds->turn = 0;
	rounds->goes_on = rounds->least > 1 && busy > 1 && rounds->workers.count;
	rounds->ends_ns = rounds_encoder(rounds)->timescale.latest.ns + ROUND_NS;
	rounds->store_limit = !rounds->output.circle    ? UINT64_MAX
			      : rounds->output.snapshot ? 0
							: store->head + store->size / 16;
	workers_run(&rounds->workers, busy ? busy - 1 : 0);
	// Rings that a full file has kept waiting come first next time.
	if (output_file_is_full(&rounds->output))
		rounds->first += rounds->turn;
	for (size_t i = 0; i < rounds->due_count; i++) {
		struct consumer *consumer = rounds->due[i];

		if (consumer->thread.pos < consumer->reader.goal)
			rounds->due[left++] = consumer;
		else
			consumer->thread.floor_ns = rounds_encoder(rounds)->timescale.latest.ns;
	}
	rounds->due_count = left;
	return left;
}

void rounds_take_quiet(struct rounds *rounds, uint64_t size_limit)
{
	for (size_t i = 0; i < rounds->consumer_count && rounds->output.file_size < size_limit;
	     i++) {
		struct consumer *consumer = rounds_consumer(rounds, i);

		if (!consumer->reader.ring || ring_unread(&consumer->reader) > QUIET_BYTES ||
		    !ring_aim(&consumer->reader))
			continue;
		if (!consumer_take(consumer, rounds_encoder(rounds), QUIET_BYTES))
			output_fail(&rounds->output, -EBADMSG);
		consumer->next = NULL;
		write_and_release(rounds, rounds_encoder(rounds), consumer);
	}
}
