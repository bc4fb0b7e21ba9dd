#include "flush/idle_threads.h"

#include "common/encode/records.h"
#include "sched/delays.h"

// A thread that has recorded within this time is not silent.
#define SILENT_NS 1000000
// The rings are not read meanwhile, so only the culprit is sampled after this long.
#define SAMPLING_NS 30000000

// The consumer of the thread that runs the task of @consumer, or @consumer itself; or NULL.
static const struct consumer *find_runner(struct rounds *rounds, const struct consumer *consumer)
{
	if (!consumer->thread.is_task)
		return consumer;
	for (size_t i = 0; i < rounds->consumer_count; i++)
		if (rounds_consumer(rounds, i)->thread.number == consumer->thread.runs_on)
			return rounds_consumer(rounds, i);
	return NULL;
}

static bool sample_silence(struct rounds *rounds, const struct consumer *consumer,
			   const struct moment *moment, struct sched_sample *sample)
{
	const struct thread_encoder *thread = &consumer->thread;

	if (!moment || !rounds->recording->rings.gap_ticks || !thread->depth || thread->suspended ||
	    consumer->has_overrun || thread->time + SILENT_NS > moment->ns)
		return false;

	uint64_t now = clock_now_ns(), deadline = moment->ns + SAMPLING_NS;

	if (thread->number == moment->culprit)
		deadline = now + SAMPLING_NS;

	const struct consumer *runner = now < deadline ? find_runner(rounds, consumer) : NULL;

	return runner && delays_sample_silent(
				 (uint32_t)runner->thread.ring,
				 (struct silence){ runner->thread.tid, thread->time, moment->ns },
				 deadline, sample);
}

// Return: the state chunk, which lasts until the encoder's next use, or an empty text.
static struct text make_state_chunk(struct rounds *rounds, struct consumer *consumer,
				    const struct moment *moment)
{
	struct encoder *encoder = rounds_encoder(rounds);
	size_t from = encoder->out.size;

	// After a failure the store has stopped, and a state chunk would not join up with it.
	if (!consumer->thread.number || consumer->thread.ended || rounds->mapping->header->error)
		return (struct text){ 0 };

	// The chunk is no part of the thread's own series.
	struct thread_encoder thread = consumer->thread;
	struct ring_sample stored = { .account = RING_MAX };

	encoder_prepare(encoder, &thread);
	if (sample_silence(rounds, consumer, moment, &stored.sample)) {
		encoder->ceiling_ns = clock_now_ns();
		records_encode_sample(encoder, &thread, stored, moment->ticks);
	}
	encoder_finish(encoder, &thread);

	struct text state_chunk =
		text_slice(buffer_text(&encoder->out), from, encoder->out.size - from);

	encoder->out.size = from;
	return encoder_failed(encoder) ? (struct text){ 0 } : state_chunk;
}

// The one that it replaces is out of date, so a death in between loses nothing, unless the thread
// has only been renamed.
static void file_state_chunk(struct mapping *mapping, struct consumer *consumer,
			     struct text state_chunk)
{
	struct ring *ring = consumer->reader.ring;

	if (state_chunk.size > consumer->state_chunk_room) {
		// The pool takes nothing back, so the room at least doubles.
		size_t room = max_u64(round_up(state_chunk.size, CACHE_LINE),
				      2 * consumer->state_chunk_room);
		uint64_t offset = mapping_take(mapping, room, NEED_TO_BEGIN);

		if (!offset)
			return;
		consumer->state_chunk = offset;
		consumer->state_chunk_room = room;
	}
	memcpy(mapping_at(mapping, consumer->state_chunk), state_chunk.data, state_chunk.size);
	// ORDER(state_chunk_file:A), pairs with state_chunk_read:A.
	atomic_store(&ring->state_chunk, consumer->state_chunk);
	consumer->stored_at = UINT64_MAX;
}

void idle_threads_restate(struct rounds *rounds, struct consumer *consumer)
{
	if (!output_is_flight(&rounds->output)) {
		consumer_restate(consumer, rounds_encoder(rounds));
		return;
	}
	struct text state_chunk = make_state_chunk(rounds, consumer, NULL);

	if (state_chunk.size)
		file_state_chunk(rounds->mapping, consumer, state_chunk);
}

void idle_threads_restate_before(struct rounds *rounds, uint64_t pos)
{
	for (size_t i = 0; output_is_flight(&rounds->output) && i < rounds->consumer_count; i++)
		if (rounds_consumer(rounds, i)->stored_at < pos)
			idle_threads_restate(rounds, rounds_consumer(rounds, i));
}

void idle_threads_list(struct rounds *rounds, struct buffer *state_chunks,
		       const struct moment *moment)
{
	state_chunks->size = 0;
	for (size_t i = 0; i < rounds->consumer_count; i++) {
		struct text state_chunk =
			make_state_chunk(rounds, rounds_consumer(rounds, i), moment);

		buffer_put(state_chunks, state_chunk.data, state_chunk.size);
	}
}

void idle_threads_repeat(struct rounds *rounds, struct buffer *out)
{
	struct encoder *encoder = rounds_encoder(rounds);
	bool all_key = encoder->all_key;

	encoder->all_key = true;
	for (size_t i = 0; i < rounds->consumer_count; i++) {
		struct consumer *consumer = rounds_consumer(rounds, i);

		consumer->thread.sequence--;

		struct text state_chunk = make_state_chunk(rounds, consumer, NULL);

		buffer_put(out, state_chunk.data, state_chunk.size);
		consumer->thread.sequence++;
	}
	encoder->all_key = all_key;
}
