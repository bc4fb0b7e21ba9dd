// The values that marks carry, as text and as numbers, and the lists that a span's values make.
#pragma once

#include "base/escape.h"
#include "replay/event.h"

// Follows a string of which the trace holds only the start.
#define VALUE_CUT_MARK "...[cut]"

#define SPAN_VALUES_MAX 1024 // distinct keys that are kept of one span

struct field {
	const char *key;
	struct value value;
};

static inline bool value_is_string(struct value value)
{
	return value.type >= VALUE_STRING;
}

// The next of @values, or an empty string if there is none.
static inline struct value value_next_or_empty(struct cursor *values)
{
	struct value value;

	return value_next(values, &value) ? value : value_string(text_of(""));
}

// The first value of @mark, or an empty string if it has none.
static inline struct value mark_value(const struct mark *mark)
{
	struct cursor values = cursor_of(mark->values);

	return value_next_or_empty(&values);
}

// Return: false for a string. A long double holds every integer exactly.
bool value_number(struct value value, long double *number);

// These two append the program's own bytes: escape the result before printing it.

// A double gets the fewest digits that read back the same, and never looks like an integer.
void value_append(GString *to, struct value value);

// Each {} in @format takes the next of @values, or stays if none is left. {{ and }} stand for one
// brace. Values left over follow, with a space before each.
void log_append(GString *to, const char *format, struct text values);

// Appends @value with escape_append().
void value_escape(GString *to, struct value value, enum escape style);

// An array of struct field, in the order in which the keys were first set. It owns the strings of
// its values, but not its keys.
GArray *values_create(void);

// Return: the field with @key in the array @values, or NULL.
struct field *values_find(const GArray *values, const char *key);

// Sets a copy of @field. Return: false if its key is new, and there are @limit keys already.
bool values_set(GArray *values, struct field field, size_t limit);
