#include "common/ring/shed.h"

#define GAP_EVENTS_MAX (UINT32_MAX - 1)
#define GAP_MARKS_MAX ((1u << 26) - 1)

// The copy is a stack of slots, with the gap that is still growing held apart from it.
struct fold {
	uint64_t *out;
	size_t words;             // in a slot
	size_t size, room, floor; // in words; nothing below `floor` can be taken back
	uint64_t events, marks;
	uint64_t ticks; // of the last record that had a time
	bool failed;
};

static void append(struct fold *fold, uint64_t record, uint64_t ticks)
{
	if (fold->size + fold->words > fold->room) {
		fold->failed = true;
		return;
	}
	fold->out[fold->size + fold->words - 1] = ticks;
	fold->out[fold->size] = record;
	fold->size += fold->words;
}

static void close_gap(struct fold *fold)
{
	while (fold->events || fold->marks) {
		uint32_t events = (uint32_t)min_u64(fold->events, GAP_EVENTS_MAX);
		uint32_t marks = (uint32_t)min_u64(fold->marks, GAP_MARKS_MAX);

		append(fold, record_make(record_word(marks, RECORD_GAP), events), fold->ticks);
		fold->events -= events;
		fold->marks -= marks;
	}
}

static void keep(struct fold *fold, uint64_t record, uint64_t ticks)
{
	close_gap(fold);
	append(fold, record, ticks);
	fold->ticks = ticks;
}

// The last record kept, or 0. It is never a gap.
static uint64_t top(const struct fold *fold)
{
	return fold->size > fold->floor ? fold->out[fold->size - fold->words] : 0;
}

static void widen_gap(struct fold *fold, uint64_t gap)
{
	fold->events += record_key(gap);
	fold->marks += record_site(gap);
}

static void take_back(struct fold *fold)
{
	for (fold->size -= fold->words; record_kind(top(fold)) == RECORD_GAP;
	     fold->size -= fold->words)
		widen_gap(fold, top(fold));
}

static bool top_is_function(const struct fold *fold)
{
	return record_kind(top(fold)) == RECORD_FUNCTION;
}

static void fold_exit(struct fold *fold, uint64_t exit, uint64_t ticks)
{
	while (record_closes(exit, top(fold))) {
		take_back(fold);
		fold->events += 2;
		fold->ticks = ticks;
		if (record_kind(top(fold)) != RECORD_TAIL || record_height(top(fold), exit))
			return;
		// The function that jumped to this one ends with it.
		exit = record_enter_of(top(fold)) + RECORD_EXIT;
		take_back(fold);
	}
	if (!(exit & RECORD_QUIET && top_is_function(fold) && record_height(exit, top(fold)) < 0))
		keep(fold, exit, ticks);
}

static void fold_landing(struct fold *fold, uint64_t landing, uint64_t ticks)
{
	while (top_is_function(fold) && record_height(top(fold), landing) < 0) {
		take_back(fold);
		fold->events++;
		fold->ticks = ticks;
	}
	if (!top_is_function(fold) && top(fold) != landing)
		keep(fold, landing, ticks);
}

static void fold_mark(struct fold *fold, const uint64_t *mark, size_t words, uint64_t ticks)
{
	if (record_mark_kind(*mark) < MARK_THREAD_BEGIN) {
		fold->marks += record_is_programs_mark(*mark);
		fold->ticks = ticks == RECORD_NO_TIME ? fold->ticks : ticks;
		return;
	}
	close_gap(fold);
	for (size_t at = 0; at < words; at += fold->words)
		append(fold, mark[at], mark[at + fold->words - 1]);
	fold->floor = fold->size;
}

size_t fold_records(struct text records, void *out, size_t room, size_t slot_size)
{
	struct fold fold = { .out = out, .words = slot_size / 8, .room = room / 8 };
	const uint64_t *at = (const void *)records.data, *end = at + records.size / 8;

	for (size_t words; at < end && !fold.failed; at += words) {
		uint64_t record = *at, ticks = at[fold.words - 1];
		uint32_t kind = record_kind(record);

		words = record_size(record, slot_size) / 8;
		if (kind < RECORD_SPECIAL && kind & RECORD_EXIT) {
			fold_exit(&fold, record, ticks);
		} else if (kind == RECORD_MARK) {
			fold_mark(&fold, at, words, ticks);
		} else if (kind == RECORD_LAND && !record_site(record)) {
			fold_landing(&fold, record, ticks);
		} else if (kind == RECORD_GAP) {
			widen_gap(&fold, record);
			fold.ticks = ticks;
		} else {
			keep(&fold, record, ticks);
		}
	}
	close_gap(&fold);
	return fold.failed ? FOLD_FAILED : fold.size * 8;
}
