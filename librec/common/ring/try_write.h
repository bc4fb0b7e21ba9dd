// Storing a record outside a guard, if it fits as things are.
// Context: the owning thread or its signal handlers, with signals free to come.
#pragma once

#include "common/ring/commit.h"
#include "common/ring/state.h"

// Atomic for this thread's signal handlers, which is all that is needed.
// ORDER(ring_commit:A), pairs with ring_peek:A.
static ALWAYS_INLINE bool move_if_unmoved(uint64_t *write_pos, uint64_t pos, uint64_t end)
{
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
	bool moved;

	__asm__ __volatile__("cmpxchgq %3, %1"
			     : "=@ccz"(moved), "+m"(*write_pos), "+a"(pos)
			     : "r"(end)
			     : "memory");
	return moved;
#else
	return __atomic_compare_exchange_n(write_pos, &pos, end, false, __ATOMIC_RELEASE,
					   __ATOMIC_RELAXED);
#endif
}

// Relaxed: recording_quiesce() reads it from another thread, after a membarrier.
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin stores through it
static ALWAYS_INLINE void set_reservation(volatile uint64_t *word, uint64_t reservation)
{
	__atomic_store_n(word, reservation, __ATOMIC_RELAXED);
}

/*
 * commit(), for a thread without restartable sequences. The probe *reserves* its position before it
 * stores there. A signal handler that finds the reservation goes on in another segment, and *pins*
 * the old one. So the probe's late store lands where nobody reads, and its commit fails.
 */
static ALWAYS_INLINE bool commit_by_reservation(struct ring_writer *writer, uint64_t *write_pos,
						uint64_t pos, const uint64_t *record, uint64_t size)
{
	volatile struct ring_writer *shared = writer; // with handlers
	uint64_t reservation = pos + 1;

	// A reservation is never for a later position, so this one is the probe's that was
	// interrupted.
	if (unlikely(shared->reservation >= reservation))
		return false;
	// Or it has become a pin since, and the position has moved. A pin is known only by its
	// position, so failing further down would clear it.
	if (unlikely(*(volatile uint64_t *)write_pos != pos))
		return false;
	set_reservation(&shared->reservation, reservation);

	volatile uint64_t *to = (uint64_t *)(shared->lane.bias + pos);

	// Relaxed: another thread may close the ring, and the commit needs no order with that.
	if (likely(pos + size <= __atomic_load_n(&shared->limit, __ATOMIC_RELAXED) &&
		   *(volatile uint64_t *)write_pos == pos)) {
		for (uint64_t i = 0; i < size / 8; i++)
			// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): padding
			to[i] = record[i];
		if (likely(move_if_unmoved(write_pos, pos, pos + size)))
			return true;
	}
	set_reservation(&shared->reservation, 0);
	for (size_t i = 0; i < PINS_MAX; i++)
		if (shared->pins[i].reservation == reservation)
			set_reservation(&shared->pins[i].reservation, 0);
	return false;
}

// Return: false if the record must take the slow path, for a sample.
static ALWAYS_INLINE bool note_stamp(struct ring_writer *writer, struct ring *ring, uint64_t ticks)
{
	if (unlikely(ring_has_gap(writer, ring, ticks))) {
		ring_close(writer);
		return false;
	}
	ring_set_stamp(ring, ticks);
	return true;
}

/**
 * ring_try_write() - Stamp and store @record.
 * @thread: the caller's, aimed at this ring. A fork may wipe @writer, but not its pointers.
 * @draft: two words of room, followed by the record's @values_size bytes of values.
 * Return: the record with its key, or 0.
 */
static ALWAYS_INLINE uint64_t ring_try_write(struct ring_writer *writer,
					     const struct rec_thread_ *thread, bool has_rseq,
					     uint64_t record, uint64_t *draft, size_t values_size)
{
	// Relaxed: the commit tests it again.
	if (!__atomic_load_n(&writer->limit, __ATOMIC_RELAXED))
		return 0;

	// Read before the clock: if a handler records in between, the commit fails.
	uint64_t pos = __atomic_load_n(thread->write_pos, __ATOMIC_ACQUIRE);
	bool is_bare = writer->clock == CLOCK_KIND_LOGICAL || record & RECORD_BARE;
	uint64_t *slot = draft + is_bare, size = slots_size(values_size, is_bare ? 8 : 16);

	if (!is_bare && record & RECORD_FUNCTION && !values_size)
		((struct ring *)thread->write_pos)->stamped++;
	if (!is_bare && (!values_size || record_has_time(record))) {
		draft[1] = clock_ticks(writer->clock);
		if (unlikely(writer->gap_ticks) &&
		    !note_stamp(writer, (struct ring *)thread->write_pos, draft[1]))
			return 0;
	} else if (!is_bare) {
		draft[1] = RECORD_NO_TIME;
	}
	*slot = record = record_with_key(record, pos);
	if (likely(has_rseq) ? commit(&writer->lane.bias, &writer->limit, thread->write_pos,
				      thread->rseq_cs, pos, slot, size)
			     : commit_by_reservation(writer, thread->write_pos, pos, slot, size))
		return record;
	return 0;
}
