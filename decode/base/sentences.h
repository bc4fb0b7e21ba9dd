// A list of distinct sentences, such as warnings.
#pragma once

#include <glib.h>
#include <stdbool.h>

// An array that owns its strings, and is also terminated by NULL.
static inline GPtrArray *sentences_create(void)
{
	return g_ptr_array_new_null_terminated(1, g_free, true);
}

// Appends @text, which it takes over, unless the same text is there.
void sentences_take(GPtrArray *sentences, char *text);

#define sentences_add(sentences, ...) sentences_take(sentences, g_strdup_printf(__VA_ARGS__))
