// Makes any bytes safe for one kind of output. The result is always valid UTF-8 on one line, with
// no control character and nothing that reorders text.
#pragma once

#include <glib.h>

#include "common/base/bytes.h"

#define ELLIPSIS "..."

enum escape {
	ESCAPE_TERMINAL, // what is unsafe reads \n, \x1b or \u202e
	ESCAPE_WORD,     // the same, and in double quotes unless it is one plain word
	ESCAPE_JSON,     // a string with its quotes; a byte that is not UTF-8 becomes U+FFFD
	ESCAPE_CSV,      // a field that no spreadsheet takes for a formula
	ESCAPE_FOLDED,   // one frame of a folded stack
};

static inline struct text string_text(const GString *string)
{
	return (struct text){ string->str, string->len };
}

void escape_append(GString *to, struct text text, enum escape style);

// The caller frees the result.
char *escape(const char *string, enum escape style);

// Terminal columns that escaped @text takes.
size_t text_columns(const char *text);
size_t text_width(struct text text);

// The size of what no cut may part at @at, in escaped text: an escape, or a character with its
// accents. Adds its columns to *@columns.
size_t glyph_size(const char *at, size_t *columns);

// Shortens escaped @text to @columns, if it is wider, and ends it with "...".
void text_shorten(GString *text, size_t columns);
