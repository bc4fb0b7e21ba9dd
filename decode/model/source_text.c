#include "model/source_text.h"

#include <glib/gstdio.h>

#include "common/base/now.h"

#define FILE_SIZE_MAX (256 << 20)
#define LINE_SIZE_MAX 200

// Changes @line, which is terminated.
static struct text tidy(char *line)
{
	struct text text = text_of(g_strdelimit(g_strstrip(line), "\t", ' '));

	if (text.size > LINE_SIZE_MAX) {
		char *cut = g_utf8_find_prev_char(line, line + LINE_SIZE_MAX - 3);

		text.size = (size_t)(g_stpcpy(cut ? cut : line, "...") - line);
	}
	return text;
}

// Return: a struct text for each line of the file, or none if it cannot be read.
static GArray *read_lines(const struct query *query, const struct trace *trace, const char *path)
{
	GArray *lines = pool_array(query->pool, struct text);
	GStatBuf status;
	char *bytes;
	size_t size;

	// A trace may name any path, and opening a pipe or a device could block.
	if (g_stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
	    status.st_size > FILE_SIZE_MAX || !g_file_get_contents(path, &bytes, &size, NULL))
		return lines;
	pool_take(query->pool, bytes, g_free);
	if (timespec_ns(status.st_mtim) > trace->info.start_real_ns)
		query_warn(query, "%s is newer than the trace, so its lines may have moved", path);
	for (char *line = bytes, *end; line < bytes + size; line = end + 1) {
		end = memchr(line, '\n', (size_t)(bytes + size - line)) ?: bytes + size;
		*end = '\0';

		struct text text = tidy(line);

		g_array_append_val(lines, text);
	}
	return lines;
}

GHashTable *source_texts_create(const struct query *query)
{
	return pool_table(query->pool, text_table_create(NULL));
}

struct text source_text(GHashTable *texts, const struct query *query, const struct trace *trace,
			const char *file, uint32_t line)
{
	if (!file || !line)
		return text_of("");

	GArray *lines = g_hash_table_lookup(texts, file);

	if (!lines)
		g_hash_table_insert(texts, g_strdup(file), lines = read_lines(query, trace, file));
	return line <= lines->len ? g_array_index(lines, struct text, line - 1) : text_of("");
}

const char *source_path_shown(const char *path)
{
	g_autofree char *folder = g_get_current_dir();
	size_t size = strlen(folder);

	return !strncmp(path, folder, size) && path[size] == '/' ? path + size + 1 : path;
}
