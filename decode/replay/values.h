// The values that marks carry, for people and as JSON.
#pragma once

#include "common/config/settings.h"
#include "render/json.h"
#include "replay/event.h"

// Follows a string of which the trace holds only the start.
#define VALUE_CUT_MARK "...[cut]"

// These three append the program's own bytes: escape the result before printing it.

// A double gets the fewest digits that read back the same, and never looks like an integer.
void value_append(GString *to, struct value value);

// Each {} in @format takes the next of @values, or stays if none is left. {{ and }} stand for one
// brace. Values left over follow, with a space before each.
void log_append(GString *to, const char *format, struct text values);

// The 32 hexadecimal digits of a W3C trace id, which is the next two of @values.
void trace_id_append(GString *to, struct cursor *values);

void put_value(struct out *out, struct value value, enum escape style);

// A number, a bool or a string. A double that is not finite is "nan", "inf" or "-inf".
void json_value(struct json *json, const char *key, struct value value);

// The first value of @mark, or an empty string if it has none.
struct value mark_value(const struct mark *mark);

// What @mark says about its span: an attribute, or one of the keys "error" and "trace_id". Returns
// the key, or NULL if it says none of these. The caller frees @made, if that is set.
const char *span_value(const struct mark *mark, struct value *value, GString **made);

// Returns false for a string. A long double holds every integer exactly.
bool value_number(struct value value, long double *number);
