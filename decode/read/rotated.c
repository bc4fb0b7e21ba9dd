#include "read/rotated.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/output/names.h"
#include "read/refuge.h"

static struct trace_file *newest(const struct trace *trace)
{
	return trace_file(trace, trace->files->len - 1);
}

// Where a file with this @number belongs in the list.
static unsigned find_place(const struct trace *trace, uint64_t number)
{
	unsigned at = trace->files->len;

	while (at && trace_file(trace, at - 1)->number >= number)
		at--;
	return at;
}

bool rotated_add(struct trace *trace, const char *path, uint64_t number,
		 const struct block_input *source)
{
	unsigned at = find_place(trace, number);

	if (at < trace->files->len && trace_file(trace, at)->number == number) {
		close(source->fd);
		return false;
	}
	struct trace_file file = { run_string(trace->run, text_of(path)), number, source->size,
				   g_memdup2(source, sizeof(*source)) };

	g_ptr_array_insert(trace->files, (int)at, g_memdup2(&file, sizeof(file)));
	trace->source = newest(trace)->source;
	trace->info.file = newest(trace)->number;
	return true;
}

void rotated_file_destroy(void *data)
{
	struct trace_file *file = data;

	fd_cleanup(&file->source->fd);
	g_free((void *)file->source->tail.data);
	g_free(file->source);
	g_free(file);
}

void rotated_merge(struct trace *trace, const struct trace *other)
{
	// In the middle of a rotation, the newest file has both names.
	if (other->info.file > trace->info.file ||
	    (other->info.file == trace->info.file && trace->is_excerpt)) {
		trace->path = other->path;
		trace->home = other->home;
		trace->is_excerpt = other->is_excerpt;
	}
	rotated_add(trace, other->path, other->info.file, other->source);
	other->source->fd = -1;
}

bool rotated_is_excerpt(const struct trace *trace)
{
	struct block_input source;
	struct stat opened, named;
	struct ending ending;

	if (!trace->info.file || (trace->home && rotated_number(trace->home)))
		return trace->info.file;
	// A file gets this ending only once the next has taken its path.
	return !block_input_init(&source, trace->source->fd) &&
	       block_read_ending(&source, &ending) && ending.kind == ENDING_ROTATED &&
	       (!trace->home || stat(trace->home, &named) || fstat(source.fd, &opened) ||
		(named.st_dev == opened.st_dev && named.st_ino == opened.st_ino));
}

// Return: NULL if the trace's other files are not to be looked for.
static const char *own_path(const struct trace *trace)
{
	if (!trace->info.file || trace->is_excerpt)
		return NULL;
	return trace->root == trace ? trace->home : trace->path;
}

// Adds @path if it is a file of @trace, with a number between @after and @before.
static bool consider(struct trace *trace, const char *path, uint64_t after, uint64_t before)
{
	int fd = trace->in_refuge ? refuge_open(path, trace->root->owner, NULL)
				  : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct process_info info;
	struct block_input source;

	if (fd >= 0 && !block_input_init(&source, fd) &&
	    block_read_start(&source, &scratch, &info, &(uint64_t){ 0 }) == START_OK &&
	    info.id == trace->info.id && info.file > after && info.file < before)
		return rotated_add(trace, path, info.file, &source);
	fd_cleanup(&fd);
	return false;
}

static int newest_first(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

void rotated_find_earlier(struct trace *trace, uint64_t after)
{
	const char *own = own_path(trace);

	if (!own || trace->info.file <= after + 1)
		return;
	g_autofree char *folder = g_path_get_dirname(own);
	g_autoptr(GDir) list = g_dir_open(folder, 0, NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; list && (name = g_dir_read_name(list));)
		if (rotated_number(name) > after)
			g_ptr_array_add(
				paths,
				g_strdup_printf("%.*s%s", (int)(base_name(own) - own), own, name));
	// The recorder removes the oldest first, so in this order it cannot leave a hole.
	g_ptr_array_sort(paths, newest_first);
	EACH_POINTER (const char, path, paths)
		consider(trace, path, after, trace->info.file);
}

bool rotated_find_later(struct trace *trace)
{
	const char *own = own_path(trace);
	struct trace_file *last = newest(trace);
	char path[PATH_MAX];

	if (!own || !consider(trace, own, last->number, UINT64_MAX))
		return false;
	if (rotated_path(path, own, last->number))
		last->path = run_string(trace->run, text_of(path));
	rotated_find_earlier(trace, last->number);
	return true;
}

void rotated_release(struct trace *trace, unsigned count)
{
	struct stat status;

	// The oldest are closed first, so the rest is closed already.
	while (count-- && trace_file(trace, count)->source->fd >= 0) {
		struct block_input *source = trace_file(trace, count)->source;

		if (!fstat(source->fd, &status) && !status.st_nlink) {
			close(source->fd);
			source->fd = -1;
		}
	}
}
