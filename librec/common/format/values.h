// Marks are the events that are neither an enter nor an exit. Each carries a list of typed values.
#pragma once

#include "common/base/bytes.h"

enum mark_kind {
	// Steps that change the frames or the ordinal. A reader must know them all.
	MARK_UNWOUND = 1, // `count` frames ended without an exit
	MARK_STRAY,       // an exit of `site` that matches no open frame
	MARK_GAP,         // `count` enters and exits were dropped; value: the marks dropped
	MARK_EXITS_LOST,  // `count` frames ended within the gap just before
	MARK_ENTERS_LOST, // `count` frames began within the gap just before
	MARK_INHERITED,   // a frame of `site` was open when the process was forked

	// A reader may skip these.
	MARK_FIRST_OPTIONAL = 16,
	MARK_WAIT = MARK_FIRST_OPTIONAL, // the recorder held the thread up; value: nanoseconds
	MARK_BLOCK,                      // the basic block `site` began
	MARK_MISUSE, // a call that made no sense was ignored; value: what was wrong

	// About one open span: `count` is 1 for the innermost, 2 for its parent, 0 if it had ended.
	MARK_ATTR,   // `site` is the key; value: any. A later one with the same key replaces it
	MARK_ERROR,  // value: a message
	MARK_COLOR,  // value: 0xRRGGBB
	MARK_REMOTE, // it begins or joins a W3C trace; values: trace id high, low, parent id or 0
	MARK_GIVEN,  // it was named in a traceparent; values: trace id high, low, its own id

	MARK_LOG,       // `site` is the format, with {} for each of the values
	MARK_COUNTER,   // `site` is the name; value: a number
	MARK_FRAME,     // a frame of the kind `site` ends, and the next begins
	MARK_ALLOC,     // values: address, size
	MARK_FREE,      // value: address
	MARK_LOCK_WAIT, // for these three `site` is the lock's name; values: its address, lock_mode
	MARK_LOCK_ACQUIRE,
	MARK_LOCK_RELEASE,

	// Value: an id that is unique in the trace. Spans entered between a link and its unlink,
	// directly under the frame that was innermost at the link, are logically children of the
	// span that was innermost where the id was made. Links nest. A task's link has no unlink.
	MARK_LINK_MADE,
	MARK_LINK,
	MARK_UNLINK,
	MARK_RESUME, // this task runs; value: the number of the thread that it runs on
	MARK_SUSPEND,
	MARK_LOCK_GIVE_UP, // a wait has ended without the lock; as the other three

	MARK_SCHED,  // values: struct sched_sample
	MARK_SWITCH, // values: when the thread left the processor, for how long, and if preempted

	// In rings only.
	MARK_THREAD_BEGIN =
		240,      // values: number, tid, name, whether the program gave it, is a task
	MARK_THREAD_NAME, // value: name
	MARK_THREAD_END,
	MARK_OVERRUN, // values: the members of struct overrun
	MARK_NOTHING, // only makes the thread begin
	MARK_STILL,  // the thread has stood still; values: the struct interval of the record before
	MARK_SAMPLE, // becomes a MARK_SCHED; values: a struct ring_sample, as it is in memory
	// An exception is about to land. The frames that this ends get an attribute with the key
	// `site`. Values: the landing's record, and the attribute's.
	MARK_THROWN,
};

// The `function` of the sites at which --locks marks an acquire.
#define LOCK_SITE_ACQUIRE "lock acquire"

// How a lock is held or wanted. A hand-written mark does not say.
enum lock_mode {
	LOCK_BY_HAND,
	LOCK_EXCLUSIVE,
	LOCK_SHARED,
};

static inline bool mark_is_about_span(enum mark_kind kind)
{
	return kind >= MARK_ATTR && kind <= MARK_GIVEN;
}

enum value_type {
	VALUE_UINT,
	VALUE_INT, // zigzag
	VALUE_DOUBLE,
	VALUE_BOOL,
	VALUE_STRING,
	VALUE_STRING_CUT, // the start of a longer string
};

struct value {
	enum value_type type;
	union {
		uint64_t uint; // also a bool
		int64_t sint;
		double real;
		struct text text;
	};
};

#define VALUE_OVERHEAD (1 + VARINT_MAX)

// Needs VALUE_OVERHEAD bytes, and those of a string.
static inline uint8_t *value_put(uint8_t *to, struct value value)
{
	*to++ = (uint8_t)value.type;
	switch (value.type) {
	case VALUE_INT:
		return varint_put(to, zigzag(value.uint));
	case VALUE_DOUBLE:
		memcpy(to, &value.real, sizeof(value.real));
		return to + sizeof(value.real);
	case VALUE_STRING:
	case VALUE_STRING_CUT:
		to = varint_put(to, value.text.size);
		if (value.text.size)
			memcpy(to, value.text.data, value.text.size);
		return to + value.text.size;
	default:
		return varint_put(to, value.uint);
	}
}

static inline struct value value_uint(uint64_t number)
{
	return (struct value){ .type = VALUE_UINT, .uint = number };
}

static inline struct value value_string(struct text text)
{
	return (struct value){ .type = VALUE_STRING, .text = text };
}

// Writes @count numbers to @room, which has VALUE_OVERHEAD bytes for each. Return: what it wrote.
static inline struct text values_put_uints(uint8_t *room, const uint64_t *numbers, size_t count)
{
	uint8_t *end = room;

	for (size_t i = 0; i < count; i++)
		end = value_put(end, value_uint(numbers[i]));
	return (struct text){ (const char *)room, (size_t)(end - room) };
}

// Returns false at the end of the list, or at a value that is cut short or of an unknown type.
static inline bool value_next(struct cursor *cur, struct value *value)
{
	if (!cur->left)
		return false;
	uint64_t type = cursor_varint(cur);

	*value = (struct value){ .type = (enum value_type)type };
	if (type == VALUE_STRING || type == VALUE_STRING_CUT) {
		value->text = cursor_text(cur);
	} else if (type == VALUE_DOUBLE) {
		struct text bytes = cursor_take(cur, sizeof(value->real));

		if (bytes.size)
			memcpy(&value->real, bytes.data, bytes.size);
	} else {
		value->uint = cursor_varint(cur);
		if (type == VALUE_INT)
			value->uint = unzigzag(value->uint);
	}
	return !cur->failed && type <= VALUE_STRING_CUT;
}

// The next value if it is an unsigned number, else 0.
static inline uint64_t value_next_uint(struct cursor *cur)
{
	struct value value;

	return value_next(cur, &value) && value.type == VALUE_UINT ? value.uint : 0;
}

// The next value if it is a string, else an empty text.
static inline struct text value_next_text(struct cursor *cur)
{
	struct value value;

	if (value_next(cur, &value) && value.type >= VALUE_STRING)
		return value.text;
	return (struct text){ "", 0 };
}
