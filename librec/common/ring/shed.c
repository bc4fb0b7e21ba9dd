#include "common/ring/shed.h"

#define GAP_EVENTS_MAX (UINT32_MAX - 1)
#define GAP_MARKS_MAX ((1u << 26) - 1)

// The copy is a stack of slots, with the gap that is still growing held apart from it.
struct copy {
	uint64_t *out;
	size_t words;             // in a slot
	size_t size, room, floor; // in words; nothing below `floor` can be taken back
	uint64_t events, marks;
	uint64_t ticks; // of the last record that had a time
	bool failed;
};

static void note_time(struct copy *copy, uint64_t ticks)
{
	if (ticks != RECORD_NO_TIME)
		copy->ticks = ticks;
}

// A bare record takes a whole slot here, with no time in it.
static void append(struct copy *copy, uint64_t record, uint64_t ticks)
{
	if (copy->size + copy->words > copy->room) {
		copy->failed = true;
		return;
	}
	copy->out[copy->size + copy->words - 1] = ticks;
	copy->out[copy->size] = record;
	copy->size += copy->words;
}

static void close_gap(struct copy *copy)
{
	while (copy->events || copy->marks) {
		uint32_t events = (uint32_t)min_u64(copy->events, GAP_EVENTS_MAX);
		uint32_t marks = (uint32_t)min_u64(copy->marks, GAP_MARKS_MAX);

		append(copy, record_make(record_word(marks, RECORD_GAP), events), copy->ticks);
		copy->events -= events;
		copy->marks -= marks;
	}
}

static void keep(struct copy *copy, uint64_t record, uint64_t ticks)
{
	close_gap(copy);
	append(copy, record, ticks);
	note_time(copy, ticks);
}

// The last record kept, or 0. It is never a gap.
static uint64_t top(const struct copy *copy)
{
	return copy->size > copy->floor ? copy->out[copy->size - copy->words] : 0;
}

static void widen_gap(struct copy *copy, uint64_t gap)
{
	copy->events += record_key(gap);
	copy->marks += record_site(gap);
}

static void take_back(struct copy *copy)
{
	for (copy->size -= copy->words; record_kind(top(copy)) == RECORD_GAP;
	     copy->size -= copy->words)
		widen_gap(copy, top(copy));
}

static bool top_is_function(const struct copy *copy)
{
	return record_kind(top(copy)) == RECORD_FUNCTION;
}

// If the last record kept is the jump of a function at the stack pointer of @exit, that function
// ends now. Return: its exit, with the jump taken back; or 0. Like the jump, the exit is quiet: the
// enter may be in another flow.
static uint64_t take_back_jump(struct copy *copy, uint64_t exit)
{
	uint64_t jump = top(copy);

	if (!record_is_jump(jump) || record_height(jump, exit))
		return 0;
	take_back(copy);
	return record_enter_of(jump) + RECORD_EXIT + RECORD_QUIET;
}

static void shed_exit(struct copy *copy, uint64_t exit, uint64_t ticks)
{
	uint64_t jumper = (uint32_t)exit == RECORD_RETURN ? take_back_jump(copy, exit) : 0;

	exit = jumper ? jumper : exit;
	while (record_closes(exit, top(copy))) {
		take_back(copy);
		copy->events += 2;
		note_time(copy, ticks);
		if (!(exit = take_back_jump(copy, exit)))
			return;
	}
	if (!(exit & RECORD_QUIET && top_is_function(copy) && record_height(exit, top(copy)) < 0) &&
	    !((uint32_t)exit == RECORD_RETURN && top(copy) == exit))
		keep(copy, exit, ticks);
}

// Whether the last record kept is the first event here. A jump to it may lie in an earlier segment.
static bool top_is_first(const struct copy *copy)
{
	size_t at = copy->size - copy->words;

	while (at > copy->floor && record_kind(copy->out[at - copy->words]) == RECORD_GAP &&
	       !record_key(copy->out[at - copy->words]))
		at -= copy->words;
	return at == copy->floor;
}

// A gap after a jump says that the target has returned, so the jump must go with its target. It
// counts for nothing, since a call that is unwound has no exit.
static void shed_landing(struct copy *copy, uint64_t landing, uint64_t ticks)
{
	while ((top_is_function(copy) || record_is_jump(top(copy))) &&
	       record_height(top(copy), landing) < 0) {
		if (top_is_function(copy) && top_is_first(copy)) {
			keep(copy, landing, ticks);
			return;
		}
		copy->events += top_is_function(copy);
		take_back(copy);
		note_time(copy, ticks);
	}
	if (!top_is_function(copy) && top(copy) != landing)
		keep(copy, landing, ticks);
}

static void shed_mark(struct copy *copy, const uint64_t *mark, size_t words, uint64_t ticks)
{
	if (record_mark_kind(*mark) < MARK_THREAD_BEGIN ||
	    record_mark_kind(*mark) >= MARK_NOTHING) {
		copy->marks += record_is_programs_mark(*mark);
		note_time(copy, ticks);
		return;
	}
	close_gap(copy);
	for (size_t at = 0; at < words; at += copy->words)
		append(copy, mark[at], mark[at + copy->words - 1]);
	copy->floor = copy->size;
}

size_t shed_records(struct text records, void *out, size_t room, size_t slot_size)
{
	struct copy copy = { .out = out, .words = slot_size / 8, .room = room / 8 };
	const uint64_t *at = (const void *)records.data, *end = at + records.size / 8;

	for (size_t words; at < end && !copy.failed; at += words) {
		uint64_t ticks, record = record_load((const char *)at, slot_size, &ticks);
		uint32_t kind = record_kind(record);

		words = record_size(*at, slot_size) / 8;
		if (kind < RECORD_SPECIAL && kind & RECORD_EXIT) {
			shed_exit(&copy, record, ticks);
		} else if (kind == RECORD_MARK) {
			shed_mark(&copy, at, words, ticks);
		} else if (kind == RECORD_LAND && !record_site(record)) {
			shed_landing(&copy, record, ticks);
		} else if (kind == RECORD_GAP) {
			widen_gap(&copy, record);
			note_time(&copy, ticks);
		} else {
			keep(&copy, record, ticks);
		}
	}
	close_gap(&copy);
	return copy.failed ? SHED_FAILED : copy.size * 8;
}
