// A list of distinct sentences, such as warnings: a GPtrArray that frees them with g_free().
#pragma once

#include <glib.h>

// Appends the formatted text, unless the same is there.
void sentences_add(GPtrArray *sentences, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sentences_vadd(GPtrArray *sentences, const char *format, va_list arguments)
	G_GNUC_PRINTF(2, 0);
