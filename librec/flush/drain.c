#include "flush/drain.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/clock/clock.h"

static struct ring *ring_of(const struct drain *drain, const struct mapping *mapping)
{
	return &mapping->rings[drain->thread.ring];
}

static uint64_t peek(const struct drain *drain, const struct mapping *mapping)
{
	// ORDER(ring_peek:A), pairs with ring_commit:A.
	return atomic_load_explicit(&ring_of(drain, mapping)->write_pos, memory_order_acquire);
}

bool drain_find(struct drain *drain, const struct mapping *mapping, size_t index, uint64_t floor_ns)
{
	if (drain->segment)
		return true;
	// ORDER(ring_find:A), pairs with ring_begin:A.
	uint64_t first = atomic_load(&mapping->rings[index].read_segment);

	if (!first)
		return false;
	thread_encoder_init(&drain->thread, index);
	drain->thread.floor_ns = floor_ns;
	drain->segment = mapping_segment(mapping, first);
	return true;
}

uint64_t drain_aim(struct drain *drain, const struct mapping *mapping)
{
	drain->goal = max_u64(peek(drain, mapping), drain->thread.pos);
	return drain->goal - drain->thread.pos;
}

static bool is_sealed(const struct mapping *mapping, uint64_t offset)
{
	return atomic_load(&mapping_segment(mapping, offset)->next);
}

/*
 * A fold moves records past the goal, so a segment is always taken as far as it goes, by a
 * write_pos that is loaded after the segment was claimed.
 */
bool drain_take(struct drain *drain, const struct mapping *mapping, struct encoder *encoder,
		size_t most)
{
	struct thread_encoder *thread = &drain->thread;
	bool sound = true;

	encoder->spans_predate = mapping->header->spans_predate;
	for (size_t taken = 0; thread->pos < drain->goal;) {
		uint64_t pos = thread->pos, next;
		struct text records = { 0 };

		sound &= segment_records(drain->segment, peek(drain, mapping), &pos, &records,
					 &next);
		if (taken && taken + records.size > most)
			break;
		encoder->ceiling_ns = clock_now_ns();
		encoder->rules_changed = mapping->header->rules_changed;
		sound &= records_encode(encoder, thread, pos, records);
		thread->pos = pos + records.size;
		taken += records.size;
		if (!next && thread->pos < drain->goal) {
			sound = false;
			thread->pos = drain->goal;
		}
		// While older segments are held, the open one is left for its thread to fold.
		if (!next || (taken && !is_sealed(mapping, next)))
			break;
		// ORDER(ring_claim:A), pairs with ring_shed:A.
		next = atomic_fetch_or(&drain->segment->next, SEGMENT_CLAIMED);
		drain->segment = mapping_segment(mapping, next);
	}
	encoder_finish(encoder, thread);
	return sound;
}

void drain_release(const struct drain *drain, const struct mapping *mapping)
{
	struct ring *ring = ring_of(drain, mapping);

	// ORDER(ring_release:A), pairs with ring_reclaim:A.
	atomic_store(&ring->read_segment, mapping_offset(mapping, drain->segment));
	atomic_store(&ring->read_pos, drain->thread.pos);
}

void drain_take_overrun(struct drain *drain, const struct mapping *mapping, struct encoder *encoder)
{
	const struct overrun *overrun = ring_pending_overrun(ring_of(drain, mapping));

	if (!overrun)
		return;
	drain->thread.pos++; // tells a recovery that the overrun is in the file
	records_encode_overrun(encoder, &drain->thread, overrun);
	encoder_finish(encoder, &drain->thread);
}

void drain_restate(struct drain *drain, struct encoder *encoder)
{
	encoder_prepare(encoder, &drain->thread);
	encoder_finish(encoder, &drain->thread);
}

bool drain_check_name(struct drain *drain)
{
	AUTO_BUFFER struct buffer name = { 0 };
	struct thread_encoder *thread = &drain->thread;
	char path[64];

	drain->name_checked = thread->number;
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
