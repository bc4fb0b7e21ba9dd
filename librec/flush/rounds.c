#include "flush/rounds.h"

#include <errno.h>
#include <sched.h>

#include "control/mute.h"

// Quiet rings share a write. Once this many bytes of records are taken, their segments go back.
#define RELEASE_BYTES 8192
// A thread that records flat out needs about a third of a core to compress for it.
#define CORES_PER_FLUSHER 3

static void observe(void *context, const struct encoder *encoder,
		    const struct thread_encoder *thread)
{
	struct rounds *rounds = context;

	if (trigger_may_fire(&rounds->trigger, encoder)) {
		mutex_lock(&rounds->observing);
		trigger_scan(&rounds->trigger, encoder);
		mutex_unlock(&rounds->observing);
	}
	// Muting goes by a sample.
	if (mutex_trylock(&rounds->observing)) {
		mute_observe(encoder, thread);
		mutex_unlock(&rounds->observing);
	}
}

static void write_and_release(struct rounds *rounds, struct encoder *encoder,
			      const struct consumer *list)
{
	output_put(&rounds->output, encoder);
	for (; list; list = list->next)
		ring_release(&list->reader);
	rings_wake_writers(&rounds->recording->rings);
}

// A worker's encoder gets its memory when it is first needed.
static bool prepare_encoder(struct rounds *rounds, struct encoder *encoder)
{
	struct timescale timescale = encoder->timescale;

	if (encoder->observe)
		return true;
	if (!encoder_init(encoder, rounds->recording->rings.clock != CLOCK_KIND_LOGICAL)) {
		encoder_deinit(encoder);
		return false;
	}
	encoder->timescale = timescale;
	encoder->all_key = rounds->recording->keeps;
	encoder->observe = observe;
	encoder->observer = rounds;
	return true;
}

static void take_batches(void *argument, uint32_t worker)
{
	struct rounds *rounds = argument;
	struct encoder *encoder = &rounds->encoders[worker];
	struct consumer *unreleased = NULL;
	uint64_t taken = 0;

	if (!prepare_encoder(rounds, encoder))
		return;
	// Relaxed: the workers orders the list, and this only shares it out.
	for (size_t i; (i = atomic_fetch_add_explicit(&rounds->due_taken, 1,
						      memory_order_relaxed)) < rounds->due_count;) {
		struct consumer *consumer = rounds->due[i];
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
	cpu_set_t cores;

	if (settings->flushers)
		return (uint32_t)settings->flushers;
	if (sched_getaffinity(0, sizeof(cores), &cores))
		return FLUSHERS_MAX;
	return (uint32_t)min_u64(((uint64_t)CPU_COUNT(&cores) + CORES_PER_FLUSHER - 1) /
					 CORES_PER_FLUSHER,
				 FLUSHERS_MAX);
}

bool rounds_init(struct rounds *rounds, struct recording *recording, struct sink *sink,
		 const struct settings *settings)
{
	uint32_t count = count_workers(settings);

	rounds->recording = recording;
	rounds->mapping = rounds->output.mapping = recording->rings.mapping;
	rounds->output.sink = sink;
	rounds->trigger.settings = settings->trigger;
	if (!prepare_encoder(rounds, rounds_encoder(rounds)))
		return false;
	rounds->batch_size = (CHUNK_STEPS_MAX - 64) * rounds_encoder(rounds)->slot_size;
	if (settings->keep) {
		rounds->output.circle = rounds->mapping->circle;
		rounds->batch_size = min_u64(rounds->batch_size, settings->keep / 4);
	}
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
	chunk_calls_deinit(&rounds->trigger.calls);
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
	for (size_t i = 0; i < rounds->consumer_count; i++) {
		struct consumer *consumer = rounds_consumer(rounds, i);

		if (!consumer_find(consumer, &rounds->recording->rings, i, floor_ns))
			continue;
		uint64_t left = ring_aim(&consumer->reader);

		if (!left)
			consumer->thread.floor_ns = timescale->latest.ns;
		else if (left >= least)
			rounds->due[rounds->due_count++] = consumer;
	}
}

bool rounds_run(struct rounds *rounds)
{
	size_t busy = 0, left = 0;

	for (size_t i = 0; i < rounds->due_count; i++)
		busy += rounds->due[i]->reader.goal - rounds->due[i]->thread.pos >=
			rounds->recording->rings.backlog / 2;
	atomic_store_explicit(&rounds->due_taken, 0, memory_order_relaxed);
	workers_run(&rounds->workers, busy ? busy - 1 : 0);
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
