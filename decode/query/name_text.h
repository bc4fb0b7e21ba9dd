// The text of names as users type them, before any is looked for. The caller frees each result.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Splits @list at its commas, but not at those between brackets that close. Strips the parts.
char **name_text_split(const char *list);

// Whether @text has a star between parentheses or angle brackets.
bool name_text_has_listed_star(const char *text);

// @text with a backslash before each star that reads as a pointer or an operator, or before @all.
char *name_text_escape_stars(const char *text, bool all);

// @text with its lists as the demangler spells them: f(const char *s,int) is f(char const*, int).
char *name_text_respell(const char *text);
