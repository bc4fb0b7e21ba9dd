// A record, as probes store it in a ring. The encoder matches exits to enters, and writes only the
// outcome, so the only records in a trace are the enters of open frames, in chunk heads.
//
// A slot is 8 bytes in a logical recording. In a timed one it is 16, the second half being the
// clock. A record is one slot, except for a mark, whose values fill the slots after it, and for one
// with RECORD_BARE, which is always 8 bytes.
//
//	bits 0-4    flags, or with RECORD_SPECIAL a kind
//	bits 5-30   site id                                 these 32 bits are the "word"
//	bit 31      never set in a ring: REC_OUT_OF_LINE_
//	bits 32-63  key
//
// An exit is its enter plus RECORD_EXIT, so one comparison matches them. The key tells recursive
// calls apart: for a hand-written span it is the enter's position, and for a function its stack
// pointer, which is lower in a callee, or equal if that is inlined. A portable hook cannot always
// give the same one twice: the exit's is lower after alloca(), and see RECORD_KEY_ABOVE.
#pragma once

// Assembly includes this file too.
#define RECORD_EXIT 1
#define RECORD_FUNCTION 2
// On an exit: it is no fault if nothing matches, since the enter may have been switched off.
// On an enter: the span began in the parent process, or before an attach.
#define RECORD_QUIET 4
// In a timed ring, on a function's enter, exit or jump: no clock follows. Readers take the bit off.
#define RECORD_BARE 8
#define RECORD_SPECIAL 16
#define RECORD_KIND_MASK 31
#define RECORD_SITE_SHIFT 5

// In the key of a function's exit: its frame had gone already, and the key is just above it.
#define RECORD_KEY_ABOVE 1
// In the key of a function's enter: the key is where its return address lies, so it is not inlined.
#define RECORD_KEY_RETURN 8

// The function's exit, where it goes on by jumping to a function whose enter will be recorded.
// That one becomes its child, and the two end together.
#define RECORD_TAIL (RECORD_SPECIAL | 0)
// Control has jumped (longjmp, an exception) into the frame whose stack pointer is the key:
// functions with lower keys are gone. If the site is not 0, the jump leaves that many times
// RECORD_LAND_UNIT bytes of a signal stack, up to the key, and only the functions on those are
// gone.
#define RECORD_LAND (RECORD_SPECIAL | 1)
#define RECORD_LAND_UNIT 64
// Whole calls were dropped here. The key counts enters and exits, and the site field marks.
#define RECORD_GAP (RECORD_SPECIAL | 2)
// Like RECORD_TAIL, but the jump is to code that is not recorded. The function stays open, with
// what that code calls under it, until RECORD_RETURN or the end of a function at the same stack
// pointer.
#define RECORD_AWAY (RECORD_SPECIAL | 4)
// The whole word of an exit that has no site: whatever had this stack pointer has returned.
#define RECORD_RETURN (RECORD_FUNCTION | RECORD_EXIT | RECORD_QUIET)
// The key is an enum mark_kind in 8 bits, the size of the values that follow in 12, and then their
// types. With no types they are as value_put() writes them. Else they are *numbers*, a word each,
// which is quicker for the thread; each has its type plus one, the first lowest.
#define RECORD_MARK (RECORD_SPECIAL | 3)
#define RECORD_TYPES_SHIFT 52
#define RECORD_TYPE_BITS 3
#define RECORD_NUMBERS_MAX 4

#define RECORD_VALUES_MAX 3072
// A mark about a span has this for its clock, and the span's enter in front of its values.
#define RECORD_NO_TIME 0
// In the key of a hand-written enter: it was dropped. Positions are multiples of 8.
#define RECORD_KEY_DROPPED 4

// SCHED_GAP_NS on x86-64, for a counter of 2.5 GHz. Thunks have it in their code.
#define RDTSC_GAP_TICKS 125000

#ifndef __ASSEMBLER__
#include "common/format/values.h"

// The ticks between which a bare record was stored.
struct interval {
	uint64_t from, to;
};

static inline uint32_t record_word(uint32_t site, uint32_t flags)
{
	return site << RECORD_SITE_SHIFT | flags;
}

static inline uint64_t record_make(uint32_t word, uint32_t key)
{
	return (uint64_t)key << 32 | word;
}

static inline uint32_t record_site(uint64_t record)
{
	return (uint32_t)record >> RECORD_SITE_SHIFT;
}

static inline uint32_t record_key(uint64_t record)
{
	return (uint32_t)(record >> 32);
}

static inline uint32_t record_kind(uint64_t record)
{
	return record & RECORD_KIND_MASK;
}

static inline bool record_is_jump(uint64_t record)
{
	return record_kind(record) == RECORD_TAIL || record_kind(record) == RECORD_AWAY;
}

// Whether it counts as an enter or an exit.
static inline bool record_is_event(uint64_t record)
{
	return record & RECORD_SPECIAL ? record_is_jump(record) : (uint32_t)record != RECORD_RETURN;
}

// How far the stack pointer of @record lies above that of @other. Keys are its low 32 bits.
static inline int32_t record_height(uint64_t record, uint64_t other)
{
	return (int32_t)(record_key(record) - record_key(other));
}

// The enter that an exit or a jump closes.
static inline uint64_t record_enter_of(uint64_t exit)
{
	uint64_t flags = exit & RECORD_SPECIAL ? RECORD_FUNCTION : exit & RECORD_FUNCTION;

	return (exit & ~(uint64_t)RECORD_KIND_MASK) | flags;
}

// Whether @exit, or a jump, is that of @enter, given that no call inside it is open.
static inline bool record_closes(uint64_t exit, uint64_t enter)
{
	uint64_t wanted = record_enter_of(exit);

	if (record_key(exit) & RECORD_KEY_ABOVE)
		return (uint32_t)wanted == (uint32_t)enter && record_height(exit, enter) > 0;
	return wanted == enter;
}

static inline uint64_t record_make_mark(enum mark_kind kind, uint32_t site, size_t values_size)
{
	return record_make(record_word(site, RECORD_MARK), kind | (uint32_t)values_size << 8);
}

static inline enum mark_kind record_mark_kind(uint64_t mark)
{
	return (enum mark_kind)(record_key(mark) & 255);
}

// Whether it counts as a lost mark if it is dropped. The recorder's own marks do not, so that the
// marks decoded and lost add up to those that the program made.
static inline bool record_is_programs_mark(uint64_t record)
{
	return record_kind(record) == RECORD_MARK && record_mark_kind(record) != MARK_WAIT &&
	       record_mark_kind(record) != MARK_SWITCH &&
	       record_mark_kind(record) < MARK_THREAD_BEGIN;
}

// A mark about a span takes no time of its own.
static inline bool record_has_time(uint64_t record)
{
	return record_kind(record) != RECORD_MARK || !mark_is_about_span(record_mark_kind(record));
}

// Gives a hand-written enter its @key. Every other record has its own.
static inline uint64_t record_with_key(uint64_t record, uint64_t key)
{
	return record_kind(record) ? record : record_make((uint32_t)record, (uint32_t)key);
}

static inline size_t record_values_size(uint64_t record)
{
	return record_kind(record) == RECORD_MARK ? record_key(record) >> 8 & 4095 : 0;
}

static inline uint32_t record_types(uint64_t mark)
{
	return (uint32_t)(mark >> RECORD_TYPES_SHIFT);
}

static inline enum value_type record_first_type(uint32_t types)
{
	return (enum value_type)((types - 1) & VALUE_BOOL); // whatever the ring holds, a number's
}

static inline size_t record_number_count(uint64_t mark)
{
	return (size_t)(31 - __builtin_clz(record_types(mark) << RECORD_TYPE_BITS | 1)) /
	       RECORD_TYPE_BITS;
}

static inline bool record_has_its_numbers(uint64_t mark)
{
	size_t words = record_number_count(mark) + mark_is_about_span(record_mark_kind(mark));

	return !record_types(mark) || record_values_size(mark) == 8 * words;
}

// The bytes of a record with @values_size bytes of values. @slot_size is a power of two.
static inline size_t slots_size(size_t values_size, size_t slot_size)
{
	return values_size ? (values_size + 2 * slot_size - 1) & ~(slot_size - 1) : slot_size;
}

// Return: the record at @at without RECORD_BARE. @ticks gets its clock, or RECORD_NO_TIME.
static inline uint64_t record_load(const char *at, size_t slot_size, uint64_t *ticks)
{
	uint64_t record = load_u64(at);

	*ticks = slot_size == 8 || record & RECORD_BARE ? RECORD_NO_TIME : load_u64(at + 8);
	return record & ~(uint64_t)RECORD_BARE;
}

static inline size_t record_size(uint64_t record, size_t slot_size)
{
	return record & RECORD_BARE ? 8 : slots_size(record_values_size(record), slot_size);
}
#endif
