#include "base/escape.h"

// Controls, line and paragraph separators, and whatever changes the direction of text.
static bool is_unsafe(gunichar c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static void append_unsafe(GString *to, gunichar c, enum escape style)
{
	if (c == '\n')
		g_string_append(to, "\\n");
	else if (c == '\r')
		g_string_append(to, "\\r");
	else if (c == '\t')
		g_string_append(to, "\\t");
	else if (c < 0x80 && style != ESCAPE_JSON)
		g_string_append_printf(to, "\\x%02x", c);
	else
		g_string_append_printf(to, "\\u%04x", c);
}

static void append_ascii(GString *to, char c, enum escape style)
{
	bool quoted = style == ESCAPE_JSON || style == ESCAPE_WORD;
	bool closes_tag = style == ESCAPE_JSON && c == '/' && to->str[to->len - 1] == '<';

	if (closes_tag || (quoted && (c == '"' || c == '\\')))
		g_string_append_c(to, '\\');
	else if (style == ESCAPE_CSV && c == '"')
		g_string_append_c(to, '"');
	g_string_append_c(to, style == ESCAPE_FOLDED && c == ';' ? ':' : c);
}

static void append_characters(GString *to, struct text text, enum escape style)
{
	for (size_t at = 0, size; at < text.size; at += size) {
		const char *start = text.data + at;
		gunichar c = (uint8_t)*start;

		if (c >= 0x80)
			c = g_utf8_get_char_validated(start, (gssize)(text.size - at));
		bool valid = g_unichar_validate(c);

		size = valid ? (size_t)g_unichar_to_utf8(c, NULL) : 1;
		if (!valid && style == ESCAPE_JSON)
			g_string_append(to, "\\ufffd");
		else if (!valid)
			g_string_append_printf(to, "\\x%02x", (uint8_t)*start);
		else if (is_unsafe(c))
			append_unsafe(to, c, style);
		else if (c < 0x80)
			append_ascii(to, (char)c, style);
		else
			g_string_append_len(to, start, (gssize)size);
	}
}

// Readers of folded stacks take a number after the last space for a second weight, and skip an
// empty frame.
static void guard_frame(GString *to, size_t start)
{
	char *space = strrchr(to->str + start, ' ');

	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	if (to->len == start)
		g_string_append_c(to, '_');
}

void escape_append(GString *to, struct text text, enum escape style)
{
	size_t start = to->len;

	if (style == ESCAPE_JSON)
		g_string_append_c(to, '"');
	if (style == ESCAPE_CSV && text.size && strchr("=+-@", text.data[0]))
		g_string_append_c(to, '\'');
	append_characters(to, text, style);
	if (style == ESCAPE_FOLDED)
		guard_frame(to, start);

	bool quote = (style == ESCAPE_WORD && (!text.size || strpbrk(to->str + start, " \\'"))) ||
		     (style == ESCAPE_CSV && strpbrk(to->str + start, ",;\""));

	if (quote)
		g_string_insert_c(to, (gssize)start, '"');
	if (quote || style == ESCAPE_JSON)
		g_string_append_c(to, '"');
}

char *escape(const char *string, enum escape style)
{
	GString *result = g_string_new(NULL);

	escape_append(result, text_of(string), style);
	return g_string_free(result, false);
}

static size_t character_columns(const char *at)
{
	gunichar c = g_utf8_get_char(at);

	if (c < 0x80)
		return 1;
	return g_unichar_iszerowidth(c) ? 0 : 1 + !!g_unichar_iswide(c);
}

size_t text_width(struct text text)
{
	size_t columns = 0;

	for (size_t at = 0; at < text.size; at += (size_t)g_utf8_skip[(uint8_t)text.data[at]])
		columns += character_columns(text.data + at);
	return columns;
}

size_t text_columns(const char *text)
{
	return text_width(text_of(text));
}

static size_t escape_size(const char *at)
{
	size_t digits = at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : 0;

	for (size_t i = 0; i < digits; i++)
		if (!g_ascii_isxdigit(at[2 + i]))
			return 0;
	return at[1] && strchr("xunrt", at[1]) ? 2 + digits : 0;
}

size_t glyph_size(const char *at, size_t *columns)
{
	size_t size = *at == '\\' ? escape_size(at) : 0;
	const char *end = size ? at + size : g_utf8_next_char(at);

	*columns += size ?: character_columns(at);
	while (*end && !character_columns(end))
		end = g_utf8_next_char(end);
	return (size_t)(end - at);
}

void text_shorten(GString *text, size_t columns)
{
	size_t kept = 0;

	if (text_columns(text->str) <= columns)
		return;
	for (size_t used = strlen(ELLIPSIS), next;
	     next = kept + glyph_size(text->str + kept, &used), used <= columns;)
		kept = next;
	g_string_append(g_string_truncate(text, kept), ELLIPSIS);
}
