#include "model/source_text.h"

#include <glib/gstdio.h>

#include "base/nanoseconds.h"

#define FILE_SIZE_MAX (256 << 20)
#define LINE_SIZE_MAX 200

struct source_texts {
	GHashTable *files; // from a path to struct source_file
};

struct source_file {
	char *bytes;
	GArray *lines; // struct text
};

static void source_file_destroy(void *data)
{
	struct source_file *file = data;

	g_free(file->bytes);
	g_array_unref(file->lines);
	g_free(file);
}

struct source_texts *source_texts_create(void)
{
	struct source_texts *texts = g_new(struct source_texts, 1);

	texts->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_file_destroy);
	return texts;
}

void source_texts_destroy(struct source_texts *texts)
{
	g_hash_table_unref(texts->files);
	g_free(texts);
}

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

static struct source_file *source_file_read(const struct query *query, const struct trace *trace,
					    const char *path)
{
	struct source_file *file = g_new0(struct source_file, 1);
	GStatBuf status;
	size_t size;

	file->lines = g_array_new(false, false, sizeof(struct text));
	// A trace may name any path, and opening a pipe or a device could block.
	if (g_stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
	    status.st_size > FILE_SIZE_MAX || !g_file_get_contents(path, &file->bytes, &size, NULL))
		return file;
	if (timespec_ns(status.st_mtim) > trace->info.start_real_ns)
		query_warn(query, "%s is newer than the trace, so its lines may have moved", path);
	for (char *line = file->bytes, *end; line < file->bytes + size; line = end + 1) {
		end = memchr(line, '\n', (size_t)(file->bytes + size - line));
		end = end ? end : file->bytes + size;
		*end = '\0';

		struct text text = tidy(line);

		g_array_append_val(file->lines, text);
	}
	return file;
}

struct text source_text(struct source_texts *texts, const struct query *query,
			const struct trace *trace, const char *file, uint32_t line)
{
	if (!file || !line)
		return text_of("");

	struct source_file *found = g_hash_table_lookup(texts->files, file);

	if (!found) {
		found = source_file_read(query, trace, file);
		g_hash_table_insert(texts->files, g_strdup(file), found);
	}
	return line <= found->lines->len ? g_array_index(found->lines, struct text, line - 1)
					 : text_of("");
}

const char *source_path_shown(const char *path)
{
	g_autofree char *folder = g_get_current_dir();
	size_t size = strlen(folder);

	return !strncmp(path, folder, size) && path[size] == '/' ? path + size + 1 : path;
}
