// Writes JSON. @key is a plain word, or NULL for an element of an array and for a whole document.
#pragma once

#include "render/out.h"
#include "replay/values.h"

struct json {
	struct out *out;
	bool logical; // times are ticks
	bool follows; // a value precedes the next one, so a comma is due
	size_t depth;
};

// @bracket is one of {}[]. An object in an array starts a line, and a document ends one.
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

// Closes an array, and then the object whose last member it is.
void json_close_list(struct json *json);

#define json_uint(json, key, value) json_optional(json, key, value, true)
void json_optional(struct json *json, const char *key, uint64_t value, bool known); // or null
void json_bool(struct json *json, const char *key, bool value);
void json_string(struct json *json, const char *key, const char *string); // null for NULL
void json_text(struct json *json, const char *key, struct text text);
void json_escaped(struct json *json, const char *key, struct text string); // by ESCAPE_JSON

// A number, a bool or a string. A double that is not finite is "nan", "inf" or "-inf".
void json_value(struct json *json, const char *key, struct value value);

// An object with a member for each of @count fields.
void json_fields(struct json *json, const char *key, const struct field *fields, size_t count);

// An array of @count strings.
void json_strings(struct json *json, const char *key, const void *strings, size_t count);

// Writes STEM_ns, null unless @known. In a logical run that is null, and STEM_ticks follows.
void json_time(struct json *json, const char *stem, uint64_t time, bool known);
