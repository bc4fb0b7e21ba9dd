// Small helpers for names and bytes.
#pragma once

#include <glib.h>

#include "common/base/bytes.h"

// What follows the last slash of @path, which may be NULL.
static inline const char *file_name(const char *path)
{
	return path && strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

// "FILE:LINE", or "FILE" if the line is not known. The caller frees it.
static inline char *place_text(const char *file, uint32_t line)
{
	return line ? g_strdup_printf("%s:%u", file, line) : g_strdup(file);
}

// "FILE+0xADDRESS", by which a function of the module at @path goes if it has no symbol. The caller
// frees it.
static inline char *offset_text(const char *path, uint64_t address)
{
	return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", file_name(path), address);
}

// A terminated copy of @text, with any zero byte replaced. The caller frees it.
static inline char *text_to_string(struct text text)
{
	char *string = g_malloc0(text.size + 1);

	for (size_t i = 0; i < text.size; i++)
		string[i] = (char)(text.data[i] ?: '?');
	return string;
}

// @bytes in hexadecimal. The caller frees the result.
static inline char *text_to_hex(struct text bytes)
{
	GString *hex = g_string_new(NULL);

	for (size_t i = 0; i < bytes.size; i++)
		g_string_append_printf(hex, "%02x", (uint8_t)bytes.data[i]);
	return g_string_free(hex, false);
}

// A hash table that owns its keys, which are strings. @destroy frees a value, and may be NULL.
static inline GHashTable *text_table_create(GDestroyNotify destroy)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy);
}
