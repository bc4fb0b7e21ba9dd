#include "emit/write.h"

#include <errno.h>

#include "backend/backend.h"
#include "common/clock/clock.h"
#include "common/ring/commit.h"
#include "common/ring/writer.h"
#include "emit/thread.h"
#include "lifecycle/lifecycle.h"
#include "thread/guard.h"
#include "thread/self.h"

#define WAIT_SLICE_NS 50000000
// Hold-ups other than a full ring show in the trace from this length.
#define NOTABLE_WAIT_NS 1000000
#define WORDS(values_size) (((values_size) + 15) / 8 + 2)

static uint64_t with_key(uint64_t record, uint64_t pos)
{
	return record_kind(record) ? record : record_make((uint32_t)record, (uint32_t)pos);
}

#ifdef __x86_64__
#define NO_VECTORS __attribute__((target("general-regs-only")))
#else
#define NO_VECTORS
#endif

// The lane, if a record may be committed to it outside a guard.
NO_VECTORS static inline struct lane *open_lane(void)
{
	struct lane *lane = self.lane;

	if (!lane || !lane->ring || self.inside || self.vforking || self.switching)
		return NULL;
	return rec_thread_.rseq_cs == &no_rseq_cs ? NULL : lane;
}

NO_VECTORS uint64_t probe_try(uint64_t record)
{
	struct lane *lane = open_lane();

	if (!lane)
		return 0;
	// Read before the clock: if a handler records in between, the commit fails.
	uint64_t *write_pos = (uint64_t *)&lane->ring->write_pos;
	uint64_t pos = __atomic_load_n(write_pos, __ATOMIC_ACQUIRE);
	uint64_t slot[2] = { record_kind(record) ? record : (uint32_t)record | pos << 32 };

	if (lane->clock > CLOCK_KIND_MONOTONIC)
		slot[1] = counter_read();
	else if (lane->clock == CLOCK_KIND_MONOTONIC)
		slot[1] = clock_now_ns();
	return commit(lane, write_pos, rec_thread_.rseq_cs, pos, slot, lane->slot_size) ? slot[0]
											: 0;
}

// Stores a record for which room has been made. Its values go first, unseen until it commits.
static uint64_t store(struct lane *lane, uint64_t record, struct text values)
{
	uint64_t *write_pos = (uint64_t *)&lane->ring->write_pos, pos = *write_pos;
	uint64_t *slots = (void *)(lane->current->records + (pos - lane->current->start));
	uint64_t no_rseq;

	slots[lane->slot_size / 8 - 1] = clock_ticks(lane->clock);
	slots[0] = record = with_key(record, pos);
	if (values.size)
		memcpy((char *)slots + lane->slot_size, values.data, values.size);
	// Changes nothing. ThreadSanitizer cannot see the release in the assembly, and takes this
	// one.
	atomic_store_explicit(&lane->ring->write_pos, pos, memory_order_release);
	// The sequence copies the record onto itself. That way it runs, and is tested, everywhere.
	commit(lane, write_pos, &no_rseq, pos, slots, record_size(record, lane->slot_size));
	return record;
}

static void store_mark(struct lane *lane, enum mark_kind kind, const uint8_t *values, size_t size)
{
	store(lane, record_make_mark(kind, 0, size), (struct text){ (const char *)values, size });
}

static enum room room_for_mark(struct lane *lane, struct recording *recording, size_t values_size)
{
	return ring_make_room(lane, recording, WORDS(values_size) * 8);
}

static enum room put_overrun(struct lane *lane, struct recording *recording,
			     const struct overrun *overrun)
{
	uint8_t values[5 * VALUE_OVERHEAD], *end = values;

	if (!overrun)
		return ROOM_MADE;
	// Asks for more than a segment that has just overrun can have left.
	enum room room = ring_make_room(lane, recording, RECORD_VALUES_MAX + 128);

	if (room != ROOM_MADE)
		return room;
	end = value_put(end, value_uint(overrun->events));
	end = value_put(end, value_uint(overrun->closed));
	end = value_put(end, value_uint(overrun->opened));
	end = value_put(end, value_uint(overrun->unsure));
	end = value_put(end, value_uint(overrun->marks));
	store_mark(lane, MARK_OVERRUN, values, (size_t)(end - values));
	return ROOM_MADE;
}

static enum room introduce(struct lane *lane, struct recording *recording)
{
	uint8_t values[THREAD_BEGIN_SIZE];

	if (lane->begun)
		return ROOM_MADE;
	enum room room = room_for_mark(lane, recording, sizeof(values));

	if (room != ROOM_MADE)
		return room;
	store_mark(lane, MARK_THREAD_BEGIN, values,
		   thread_describe(atomic_fetch_add(&recording->threads, 1) + 1, values));
	lane->begun = true;
	return ROOM_MADE;
}

// Enters, in a forked child's trace, the frames that were open at the fork.
static enum room inherit(struct lane *lane, struct recording *recording)
{
	for (; self.inherited.size; self.inherited.size -= sizeof(uint64_t)) {
		enum room room = ring_make_room(lane, recording, lane->slot_size);
		uint64_t enter;

		if (room != ROOM_MADE)
			return room;
		memcpy(&enter, self.inherited.data + self.inherited.size - sizeof(enter),
		       sizeof(enter));
		store(lane, enter | RECORD_QUIET, text_of(""));
	}
	buffer_deinit(&self.inherited);
	return ROOM_MADE;
}

// Until a thread has a ring, its events are counted for the whole process. What they did to its
// stack waits here, so that nothing later appears under a false parent.
static enum room settle_unseen(struct lane *lane, struct recording *recording)
{
	struct overrun unseen = self.unseen;

	unseen.events = 0;
	if (!unseen.opened && overrun_is_empty(&unseen))
		return ROOM_MADE;
	enum room room = put_overrun(lane, recording, &unseen);

	if (room == ROOM_MADE)
		self.unseen = (struct overrun){ 0 };
	return room;
}

static void drop_unseen(struct recording *recording, uint64_t record)
{
	atomic_fetch_add(&recording->mapping->header->lost, record_is_event(record));
	overrun_add(&self.unseen, record);
}

// One try, inside a guard. Return: false to wait and try again.
static bool attempt(uint64_t *record, struct text values)
{
	struct lane *lane = lane_enter(record_is_event(*record));

	if (!lane) {
		*record = recording_get() ? with_key(*record, RECORD_KEY_DROPPED) : 0;
		if (*record)
			overrun_add(&self.unseen, *record);
		return true;
	}
	struct recording *recording = &lanes->recording;

	if (!lane->begun)
		thread_attach();

	enum room room = put_overrun(lane, recording, ring_pending_overrun(lane->ring));

	if (room == ROOM_MADE)
		room = introduce(lane, recording);
	if (room == ROOM_MADE)
		room = inherit(lane, recording);
	if (room == ROOM_MADE)
		room = settle_unseen(lane, recording);
	if (room == ROOM_MADE)
		room = ring_make_room(lane, recording, record_size(*record, lane->slot_size));
	if (room == ROOM_MADE)
		*record = store(lane, *record, values);
	else if (room == ROOM_NONE && lane->begun)
		ring_overrun(lane, *record = with_key(*record, lane->ring->overrun.events * 8 +
								       RECORD_KEY_DROPPED));
	else if (room == ROOM_NONE)
		drop_unseen(recording, *record);
	lane_exit(lane);
	return room != ROOM_WAIT;
}

// Outside the guard, so that a stalled disk does not keep signals from the program.
static void wait_for_room(struct recording *recording, uint32_t releases)
{
	int saved_errno = errno;

	// ORDER(room_wait:A), pairs with room_wake:A.
	atomic_fetch_add(&recording->waiters, 1);
	futex_wait(&recording->releases, releases, WAIT_SLICE_NS);
	atomic_fetch_sub(&recording->waiters, 1);
	errno = saved_errno;
}

static void mark_wait(uint64_t ns);

// NOLINTNEXTLINE(misc-no-recursion): a wait is recorded once, and its own wait is not
static uint64_t put(uint64_t record, struct text values)
{
	struct recording *recording;
	struct guard guard;
	uint64_t since = 0;
	bool done = false, waited = false;

	lifecycle_settle();
	while (!done) {
		if (!(recording = recording_get()) || !guard_enter(&guard))
			return 0;
		uint32_t releases = atomic_load(&recording->releases);

		since = since ? since : clock_now_ns();
		done = attempt(&record, values);
		guard_exit(&guard);
		if (!done)
			wait_for_room(recording, releases);
		waited |= !done;
	}
	uint64_t took = clock_now_ns() - since;

	if ((waited || took >= NOTABLE_WAIT_NS) &&
	    !(record_kind(record) == RECORD_MARK && record_mark_kind(record) == MARK_WAIT))
		mark_wait(took);
	return record;
}

// A logical trace is the same on every run, so it says nothing of waits.
// NOLINTNEXTLINE(misc-no-recursion): see put()
static void mark_wait(uint64_t ns)
{
	uint8_t values[VALUE_OVERHEAD];
	size_t size = (size_t)(value_put(values, value_uint(ns)) - values);

	if (self.lane && self.lane->clock != CLOCK_KIND_LOGICAL)
		put(record_make_mark(MARK_WAIT, 0, size), (struct text){ (char *)values, size });
}

uint64_t probe_record(uint64_t record)
{
	uint64_t stored = probe_try(record);

	if (stored)
		return stored;
	return backend_is_on() ? backend_record(record) : put(record, text_of(""));
}

void probe_commit_mark(struct mark_draft *draft, enum mark_kind kind, uint32_t site, size_t size)
{
	uint64_t record = record_make_mark(kind, site, size);
	struct lane *lane = open_lane();

	if (likely(lane)) {
		uint64_t *write_pos = (uint64_t *)&lane->ring->write_pos;
		uint64_t pos = __atomic_load_n(write_pos, __ATOMIC_ACQUIRE);
		uint64_t *slot = draft->slot + (lane->clock == CLOCK_KIND_LOGICAL);

		draft->slot[1] =
			mark_is_about_span(kind) ? RECORD_NO_TIME : clock_ticks(lane->clock);
		slot[0] = record;
		if (likely(commit(lane, write_pos, rec_thread_.rseq_cs, pos, slot,
				  record_size(record, lane->slot_size))))
			return;
	}
	put(record, (struct text){ (const char *)draft->values, size });
}

void probe_mark(enum mark_kind kind, uint32_t site, struct text values)
{
	struct mark_draft draft;

	if (values.size)
		memcpy(draft.values, values.data, values.size);
	probe_commit_mark(&draft, kind, site, values.size);
}

void probe_note_wait(uint64_t since)
{
	uint64_t took = clock_now_ns() - since;

	if (took >= NOTABLE_WAIT_NS)
		mark_wait(took);
}
