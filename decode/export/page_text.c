#include "export/page.h"

static bool continues_character(char byte)
{
	return ((uint8_t)byte & 0xc0) == 0x80;
}

void page_text(struct out *out, struct text text)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	g_autoptr(GString) quoted = g_string_new(NULL);
	size_t size = min_u64(text.size, PAGE_TEXT_MAX);

	for (int back = 0; back < 3 && size < text.size && continues_character(text.data[size]);
	     back++)
		size--;
	escape_append(shown, (struct text){ text.data, size }, ESCAPE_TERMINAL);
	if (size < text.size)
		g_string_append(shown, "…");
	escape_append(quoted, string_text(shown), ESCAPE_JSON);
	// Not only "</script>" matters to an HTML parser: "<!--<script>" hides the real end tag.
	g_string_replace(quoted, "<", "\\u003c", 0);
	out_text(out, string_text(quoted));
}

void page_source(struct out *out, const char *file, uint32_t line)
{
	g_autofree char *place = file ? g_strdup_printf("%s:%u", file, line) : NULL;

	page_text(out, text_of(place));
}
