#include "replay/values.h"

#include <math.h>

#include "base/digits.h"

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

	if (value_is_string(value)) {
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

bool value_number(struct value value, long double *number)
{
	if (value_is_string(value))
		return false;
	if (value.type == VALUE_DOUBLE)
		*number = value.real;
	else if (value.type == VALUE_INT)
		*number = value.sint;
	else
		*number = value.uint;
	return true;
}

void value_escape(GString *to, struct value value, enum escape style)
{
	g_autoptr(GString) text = g_string_new(NULL);

	value_append(text, value);
	escape_append(to, string_text(text), style);
}

static void field_deinit(void *data)
{
	const struct field *field = data;

	if (value_is_string(field->value))
		g_free((void *)field->value.text.data);
}

GArray *values_create(void)
{
	GArray *values = g_array_new(false, false, sizeof(struct field));

	g_array_set_clear_func(values, field_deinit);
	return values;
}

struct field *values_find(const GArray *values, const char *key)
{
	EACH_ELEMENT (struct field, field, values)
		if (!strcmp(field->key, key))
			return field;
	return NULL;
}

bool values_set(GArray *values, struct field field, size_t limit)
{
	struct field *earlier = values_find(values, field.key);

	if (!earlier && values->len >= limit)
		return false;
	if (value_is_string(field.value))
		field.value.text.data = g_memdup2(field.value.text.data, field.value.text.size);
	if (earlier) {
		field_deinit(earlier);
		*earlier = field;
	} else {
		g_array_append_val(values, field);
	}
	return true;
}
