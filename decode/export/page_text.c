// A user's text as a string in the page's script.
#include "export/page.h"

void page_text(struct out *out, struct text text)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	g_autoptr(GString) quoted = g_string_new(NULL);
	struct text kept = text_clip(text, PAGE_TEXT_MAX);

	escape_append(shown, kept, ESCAPE_TERMINAL);
	if (kept.size < text.size)
		g_string_append(shown, "…");
	escape_append(quoted, string_text(shown), ESCAPE_JSON);
	// Not only "</script>" matters to an HTML parser: "<!--<script>" hides the real end tag.
	g_string_replace(quoted, "<", "\\u003c", 0);
	out_text(out, string_text(quoted));
}

void page_source(struct out *out, const char *file, uint32_t line)
{
	g_autofree char *place = file ? place_text(file, line) : NULL;

	page_text(out, text_of(place));
}
