#include "query/name_text.h"

#include <string.h>

#define TYPE_WORDS "int|long|short|char|double|unsigned|const|volatile|__int128|namespace"
#define NESTING_MAX 8

static bool follows(const char *text, const char *at, const char *word)
{
	size_t size = strlen(word);

	return (size_t)(at - text) >= size && !memcmp(at - size, word, size);
}

// Return: the next character after @at, past the whole sign of an operator such as <<.
static const char *step(const char *text, const char *at)
{
	size_t sign = follows(text, at + 1, "operator") ? strspn(at + 1, "<>=-") : 0;

	return at + 1 + sign;
}

// Return: the bracket that closes one at @at, or else @at.
static const char *closing(const char *text, const char *at)
{
	size_t depth = 0;

	for (const char *next = at; *next && (*at == '(' || *at == '<'); next = step(text, next)) {
		depth += *next == '(' || *next == '<';
		if ((*next == ')' || *next == '>') && !--depth)
			return next;
	}
	return at;
}

char **name_text_split(const char *list)
{
	GPtrArray *parts = g_ptr_array_new_null_terminated(1, NULL, true);

	for (const char *start = list, *at = list;; at = step(list, closing(list, at))) {
		if (*at && *at != ',')
			continue;
		g_ptr_array_add(parts, g_strstrip(g_strndup(start, (size_t)(at - start))));
		if (!*at)
			return (char **)g_ptr_array_free(parts, false);
		start = at + 1;
	}
}

bool name_text_has_listed_star(const char *text)
{
	for (const char *at = text; *at; at = step(text, at))
		if (memchr(at, '*', (size_t)(closing(text, at) - at)))
			return true;
	return false;
}

char *name_text_escape_stars(const char *text, bool all)
{
	GString *escaped = g_string_new(NULL);
	const char *list_end = text;

	for (const char *at = text; *at; at++) {
		if (at >= list_end)
			list_end = closing(text, at);

		bool is_pointer = at < list_end && *at == '*' && strchr(",)>*& ", at[1]) &&
				  (g_ascii_isalnum(at[-1]) || strchr("_>*", at[-1]));

		if (*at == '*' && !follows(text, at, "\\") &&
		    (all || is_pointer || follows(text, at, "operator") ||
		     follows(text, at, "operator->")))
			g_string_append_c(escaped, '\\');
		g_string_append_c(escaped, *at);
	}
	return g_string_free(escaped, false);
}

static void rewrite(char **text, const char *pattern, const char *replacement)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	char *result = g_regex_replace(regex, *text, -1, 0, replacement, 0, NULL);

	if (!result)
		return;
	g_free(*text);
	*text = result;
}

char *name_text_respell(const char *text)
{
	char *result = g_strdup(text);

	if (!strpbrk(text, "(<"))
		return result;
	rewrite(&result, " *, *", ", ");
	rewrite(&result, "(?<=[(<]) +(?!<)| +(?=[)>*&])", "");
	// The names of parameters.
	rewrite(&result,
		"(?:(?<=[\\w>])(?<!const) +|(?<=[*&]) *)(?!(?:" TYPE_WORDS ")\\b)"
		"[A-Za-z_]\\w*(?=[,)])",
		"");
	for (int i = 0; i < NESTING_MAX && strstr(result, "const "); i++)
		rewrite(&result, "([(<]|, )const ((?:[\\w: ]|(<(?:[^<>]|(?3))*+>))++)",
			"\\1\\2 const");
	rewrite(&result, "\\bunsigned(?=[,)>*&]| const)", "unsigned int");
	rewrite(&result, "\\(void\\)", "()");
	return result;
}
