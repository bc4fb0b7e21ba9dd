// Formatted text, and lists of distinct sentences such as warnings.
#pragma once

#include <glib.h>
#include <stdbool.h>

// An array that owns its strings, and is also terminated by NULL.
static inline GPtrArray *sentences_create(void)
{
	return g_ptr_array_new_null_terminated(1, g_free, true);
}

// Appends @text, which it takes over, unless the same text is there. After 200, one last sentence
// stands for the rest.
void sentences_take(GPtrArray *sentences, char *text);

#define sentences_add(sentences, ...) sentences_take(sentences, g_strdup_printf(__VA_ARGS__))

// In a function whose last named parameter is @format: its text, which the caller frees.
#define FORMATTED(format)                                           \
	({                                                          \
		va_list arguments_;                                 \
		va_start(arguments_, format);                       \
		char *text_ = g_strdup_vprintf(format, arguments_); \
		va_end(arguments_);                                 \
		text_;                                              \
	})
