#include "render/json.h"

#include <math.h>

static void put_key(struct json *json, const char *key, const char *suffix)
{
	if (json->follows)
		out_char(json->out, ',');
	json->follows = true;
	if (!key)
		return;
	out_char(json->out, '"');
	out_string(json->out, key);
	out_string(json->out, suffix);
	out_string(json->out, "\":");
}

void json_open(struct json *json, const char *key, char bracket)
{
	put_key(json, key, "");
	if (!key && json->depth)
		out_char(json->out, '\n');
	out_char(json->out, bracket);
	json->depth++;
	json->follows = false;
}

void json_close(struct json *json, char bracket)
{
	out_char(json->out, bracket);
	json->follows = --json->depth;
	if (!json->depth)
		out_char(json->out, '\n');
}

void json_close_list(struct json *json)
{
	json_close(json, ']');
	json_close(json, '}');
}

static void put_number(struct json *json, const char *key, const char *suffix, uint64_t value,
		       bool known)
{
	put_key(json, key, suffix);
	if (known)
		out_uint(json->out, value);
	else
		out_string(json->out, "null");
}

void json_optional(struct json *json, const char *key, uint64_t value, bool known)
{
	put_number(json, key, "", value, known);
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_escaped(json, key, text_of(value ? "true" : "false"));
}

void json_string(struct json *json, const char *key, const char *string)
{
	if (string)
		json_text(json, key, text_of(string));
	else
		json_escaped(json, key, text_of("null"));
}

void json_text(struct json *json, const char *key, struct text text)
{
	put_key(json, key, "");
	out_escaped_text(json->out, text, ESCAPE_JSON);
}

void json_escaped(struct json *json, const char *key, struct text string)
{
	put_key(json, key, "");
	out_text(json->out, string);
}

void json_time(struct json *json, const char *stem, uint64_t time, bool known)
{
	put_number(json, stem, "_ns", time, known && !json->logical);
	if (json->logical)
		put_number(json, stem, "_ticks", time, known);
}

void json_value(struct json *json, const char *key, struct value value)
{
	g_autoptr(GString) text = g_string_new(NULL);

	value_append(text, value);
	if (value_is_string(value) || (value.type == VALUE_DOUBLE && !isfinite(value.real)))
		json_text(json, key, string_text(text));
	else
		json_escaped(json, key, string_text(text));
}

void json_fields(struct json *json, const char *key, const struct field *fields, size_t count)
{
	json_open(json, key, '{');
	for (size_t i = 0; i < count; i++) {
		json_string(json, NULL, fields[i].key);
		out_char(json->out, ':');
		json->follows = false;
		json_value(json, NULL, fields[i].value);
	}
	json_close(json, '}');
}

void json_strings(struct json *json, const char *key, const void *strings, size_t count)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < count; i++)
		json_string(json, NULL, ((const char *const *)strings)[i]);
	json_close(json, ']');
}
