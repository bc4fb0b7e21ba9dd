// Writes JSON. @key is a plain word, or NULL for an element of an array and for a whole document.
#pragma once

#include "render/out.h"

struct json {
	struct out *out;
	bool logical; // times are ticks
	bool follows; // a value precedes the next one, so a comma is due
	size_t depth;
};

// @bracket is one of {}[]. An object in an array starts a line, and a document ends one.
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_uint(struct json *json, const char *key, uint64_t value);
void json_optional(struct json *json, const char *key, uint64_t value, bool known); // or null
void json_bool(struct json *json, const char *key, bool value);
void json_string(struct json *json, const char *key, const char *string); // null for NULL
void json_text(struct json *json, const char *key, struct text text);
void json_escaped(struct json *json, const char *key, struct text string); // by ESCAPE_JSON

// Writes a key of any bytes. Its value must follow, with NULL for a key.
void json_key(struct json *json, const char *key);

// Writes STEM_ns, null unless @known. In a logical run that is null, and STEM_ticks follows.
void json_time(struct json *json, const char *stem, uint64_t time, bool known);
