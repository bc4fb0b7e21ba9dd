#include "flush/consumer.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/clock/clock.h"
#include "common/encode/records.h"
#include "sched/delays.h"

bool consumer_find(struct consumer *consumer, const struct rings *rings, size_t index,
		   uint64_t floor_ns)
{
	if (consumer->reader.ring)
		return true;
	if (!ring_find(&consumer->reader, rings, index))
		return false;
	thread_encoder_init(&consumer->thread, index);
	consumer->thread.floor_ns = floor_ns;
	return true;
}

bool consumer_take(struct consumer *consumer, struct encoder *encoder, size_t most)
{
	struct ring_reader *reader = &consumer->reader;
	const struct ring_file_header *header = reader->rings->mapping->header;
	bool sound = true, more = reader->pos < reader->goal;

	encoder->spans_predate = header->spans_predate;
	for (size_t taken = 0; more;) {
		struct ring_piece piece = ring_peek(reader);

		if (taken && taken + piece.records.size > most)
			break;
		encoder->ceiling_ns = clock_now_ns();
		encoder->rules_changed = header->rules_changed;
		sound &= records_encode(encoder, &consumer->thread, &piece);
		taken += piece.records.size;
		more = ring_move_past(reader, &piece, taken);
		consumer->thread.pos = reader->pos;
	}
	encoder_finish(encoder, &consumer->thread);
	return sound && !reader->damaged;
}

void consumer_take_last_sample(struct consumer *consumer, struct encoder *encoder)
{
	struct thread_encoder *thread = &consumer->thread;
	struct ring_sample stored;

	if (!thread->depth || thread->is_task || thread->ended ||
	    ring_pending_overrun(consumer->reader.ring) ||
	    !delays_sample_sleeper((uint32_t)thread->ring, &stored))
		return;

	uint64_t ticks = clock_ticks(consumer->reader.rings->clock);

	encoder->ceiling_ns = clock_now_ns();
	encoder_prepare(encoder, thread);
	records_encode_sample(encoder, thread, stored, ticks);
	encoder_finish(encoder, thread);
}

void consumer_take_overrun(struct consumer *consumer, struct encoder *encoder)
{
	const struct overrun *overrun = ring_pending_overrun(consumer->reader.ring);

	if (!overrun)
		return;
	consumer->thread.pos++; // tells a recovery that the overrun is in the file
	records_encode_overrun(encoder, &consumer->thread, overrun);
	encoder_finish(encoder, &consumer->thread);
}

void consumer_restate(struct consumer *consumer, struct encoder *encoder)
{
	encoder_prepare(encoder, &consumer->thread);
	encoder_finish(encoder, &consumer->thread);
}

bool consumer_check_name(struct consumer *consumer)
{
	AUTO_BUFFER struct buffer name = { 0 };
	struct thread_encoder *thread = &consumer->thread;
	char path[64];

	consumer->name_checked = thread->number;
	if (!thread->number || thread->named || thread->ended)
		return false;
	snprintf(path, sizeof(path), "/proc/self/task/%" PRIu64 "/comm", thread->tid);
	if (file_slurp(path, &name) || !name.size)
		return false;
	name.size--;
	if (text_equal(buffer_text(&name), text_of(thread->name)))
		return false;
	text_copy(thread->name, sizeof(thread->name), buffer_text(&name));
	return true;
}
