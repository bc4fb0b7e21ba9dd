#include "replay/values.h"

#include <inttypes.h>
#include <math.h>

static bool is_string(struct value value)
{
	return value.type == VALUE_STRING || value.type == VALUE_STRING_CUT;
}

static void append_double(GString *to, double real)
{
	static const char *const formats[] = { "%.15g", "%.16g", "%.17g" };
	char text[G_ASCII_DTOSTR_BUF_SIZE] = "nan";

	for (size_t i = 0; !isnan(real) && i < ARRAY_SIZE(formats); i++)
		if (g_ascii_strtod(g_ascii_formatd(text, sizeof(text), formats[i], real), NULL) ==
		    real)
			break;
	g_string_append(to, text);
	if (!strpbrk(text, ".en"))
		g_string_append(to, ".0");
}

void value_append(GString *to, struct value value)
{
	char digits[DIGITS_MAX];

	if (is_string(value)) {
		g_string_append_len(to, value.text.data, (gssize)value.text.size);
		if (value.type == VALUE_STRING_CUT)
			g_string_append(to, VALUE_CUT_MARK);
	} else if (value.type == VALUE_DOUBLE) {
		append_double(to, value.real);
	} else if (value.type == VALUE_BOOL) {
		g_string_append(to, value.uint ? "true" : "false");
	} else {
		bool negative = value.type == VALUE_INT && value.sint < 0;
		const char *end = digits_put(digits, negative ? 0 - value.uint : value.uint);

		if (negative)
			g_string_append_c(to, '-');
		g_string_append_len(to, digits, end - digits);
	}
}

void log_append(GString *to, const char *format, struct text values)
{
	struct cursor cur = cursor_of(values);
	struct value value;
	bool more = value_next(&cur, &value);

	for (const char *at = format; *at; at++) {
		if (at[0] == '{' && at[1] == '}' && more) {
			value_append(to, value);
			more = value_next(&cur, &value);
			at++;
		} else if (at[0] == '{' && at[1] == '}') {
			g_string_append_len(to, at++, 2);
		} else {
			g_string_append_c(to, *at);
			at += (at[0] == '{' || at[0] == '}') && at[1] == at[0];
		}
	}
	for (; more; more = value_next(&cur, &value)) {
		g_string_append_c(to, ' ');
		value_append(to, value);
	}
}

void trace_id_append(GString *to, struct cursor *values)
{
	for (int half = 0; half < 2; half++)
		g_string_append_printf(to, "%016" PRIx64, value_next_uint(values));
}

void put_value(struct out *out, struct value value, enum escape style)
{
	g_autoptr(GString) text = g_string_new(NULL);

	value_append(text, value);
	out_escaped_text(out, string_text(text), style);
}

void json_value(struct json *json, const char *key, struct value value)
{
	g_autoptr(GString) text = g_string_new(NULL);

	value_append(text, value);
	if (is_string(value) || (value.type == VALUE_DOUBLE && !isfinite(value.real)))
		json_text(json, key, string_text(text));
	else
		json_escaped(json, key, string_text(text));
}

struct value mark_value(const struct mark *mark)
{
	struct cursor cur = cursor_of(mark->values);
	struct value value;

	return value_next(&cur, &value) ? value : value_string(text_of(""));
}

const char *span_value(const struct mark *mark, struct value *value, GString **made)
{
	struct cursor values = cursor_of(mark->values);

	*value = mark_value(mark);
	if (mark->kind == MARK_ATTR)
		return mark->site->name->text;
	if (mark->kind == MARK_ERROR)
		return "error";
	if (mark->kind != MARK_REMOTE && mark->kind != MARK_GIVEN)
		return NULL;
	*made = g_string_new(NULL);
	trace_id_append(*made, &values);
	*value = value_string(string_text(*made));
	return "trace_id";
}

bool value_number(struct value value, long double *number)
{
	if (is_string(value))
		return false;
	if (value.type == VALUE_DOUBLE)
		*number = value.real;
	else if (value.type == VALUE_INT)
		*number = value.sint;
	else
		*number = value.uint;
	return true;
}
