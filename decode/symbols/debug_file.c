#include "symbols/debug_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

#include "base/text.h"
#include "common/base/now.h"
#include "symbols/debuginfod.h"
#include "symbols/unpacked.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
// A file's times may lag by a tick of the kernel.
#define FILE_TIME_STEP_NS 10000000

struct debug_file {
	char *path;
	GMappedFile *mapped;
	struct elf_file elf;
	// Read on first use:
	struct symtab symtab;
	struct dwarf_lines *lines;
};

struct debug_files {
	const char *const *folders;
	GHashTable *opened;    // from build id and path to struct debug_file, or NULL
	GHashTable *by_module; // the same, by the address of a struct module
	GHashTable *searched;  // from build id to a path in `folders`
	bool has_searched;
	struct fetch_failure failure;
};

void debug_file_close(void *pointer)
{
	struct debug_file *file = pointer;

	if (!file)
		return;
	g_clear_pointer(&file->lines, dwarf_lines_close);
	g_free(file->path);
	symtab_deinit(&file->symtab);
	g_mapped_file_unref(file->mapped);
	g_free(file);
}

struct debug_file *debug_file_open(const char *path)
{
	// A trace may name any path, and opening a pipe or a device could block.
	GMappedFile *mapped = g_file_test(path, G_FILE_TEST_IS_REGULAR)
				      ? g_mapped_file_new(path, false, NULL)
				      : NULL;

	if (!mapped)
		return NULL;

	struct debug_file *file = g_new0(struct debug_file, 1);

	file->mapped = mapped;
	elf_file_init(&file->elf, (struct text){ g_mapped_file_get_contents(mapped),
						 g_mapped_file_get_length(mapped) });
	file->path = g_strdup(path);
	return file;
}

enum worth {
	WORTH_NOTHING,
	WORTH_SYMBOLS,
	WORTH_LINES,
};

static enum worth worth_of(const struct debug_file *file)
{
	uint32_t linked = UINT32_MAX; // is set for a compressed section too

	if (!file)
		return WORTH_NOTHING;
	elf_file_section(&file->elf, ".debug_line", &linked);
	if (linked != UINT32_MAX)
		return WORTH_LINES;
	return elf_file_section(&file->elf, ".symtab", NULL).size ? WORTH_SYMBOLS : WORTH_NOTHING;
}

// Replaces *@best with the file at @path, if that is better and has the build id @wanted.
static void consider(struct debug_file **best, const char *path, const char *wanted)
{
	struct debug_file *file = worth_of(*best) < WORTH_LINES ? debug_file_open(path) : NULL;
	g_autofree char *id = file ? text_to_hex(elf_file_build_id(&file->elf)) : NULL;

	if (id && !strcmp(id, wanted) && (!*best || worth_of(file) > worth_of(*best))) {
		debug_file_close(*best);
		*best = file;
	} else {
		debug_file_close(file);
	}
}

static void consider_by_id(struct debug_file **best, const char *folder, const char *id)
{
	g_autofree char *path = g_strdup_printf("%s/.build-id/%.2s/%s.debug", folder, id, id + 2);

	consider(best, path, id);
}

// The places that .gnu_debuglink stands for.
static void consider_link(struct debug_file **best, const struct module *module)
{
	struct text link = string_at(elf_file_section(&(*best)->elf, ".gnu_debuglink", NULL), 0);
	g_autofree char *name = g_strndup(link.data, link.size);
	g_autofree char *folder = g_path_get_dirname(module->path);
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug" },
						 { SYSTEM_DEBUG_FOLDER, "" } };

	for (size_t i = 0; i < G_N_ELEMENTS(places) && link.size; i++) {
		g_autofree char *path =
			g_build_filename(places[i][0], folder, places[i][1], name, NULL);

		consider(best, path, module->build_id);
	}
}

static void index_file(GHashTable *searched, const char *path)
{
	struct debug_file *file = debug_file_open(path);

	if (worth_of(file) != WORTH_NOTHING) {
		char *id = text_to_hex(elf_file_build_id(&file->elf));

		if (worth_of(file) == WORTH_LINES || !g_hash_table_contains(searched, id))
			g_hash_table_insert(searched, id, g_strdup(path));
		else
			g_free(id);
	}
	debug_file_close(file);
}

// Links to folders are followed only where the user has named them, so the search ends.
static void index_folders(struct debug_files *files)
{
	GQueue pending = G_QUEUE_INIT;

	files->has_searched = true;
	for (const char *const *folder = files->folders; *folder; folder++)
		g_queue_push_tail(&pending, g_build_filename(*folder, NULL));
	for (char *path; (path = g_queue_pop_head(&pending)); g_free(path)) {
		g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

		if (!folder)
			index_file(files->searched, path);
		for (const char *name; folder && (name = g_dir_read_name(folder));) {
			char *inner = g_build_filename(path, name, NULL);

			if (g_file_test(inner, G_FILE_TEST_IS_SYMLINK) &&
			    g_file_test(inner, G_FILE_TEST_IS_DIR))
				g_free(inner);
			else
				g_queue_push_tail(&pending, inner);
		}
	}
}

// After any error but "not found", the servers are not asked again: each try may take long.
static void consider_servers(struct debug_file **best, struct fetch_failure *failure,
			     const struct module *module)
{
	bool gave_up = failure->count && failure->error != -ENOENT;
	char *path = NULL;
	int error = gave_up ? failure->error : debuginfod_fetch(module->build_id, &path);

	if (!error)
		consider(best, path, module->build_id);
	free(path);
	if (worth_of(*best) != WORTH_NOTHING)
		return;
	if (!failure->count++)
		failure->path = module->path;
	failure->error = error ?: -ENOENT;
}

static struct debug_file *search(struct debug_files *files, const struct module *module)
{
	const char *id = module->build_id;
	struct debug_file *best = NULL;
	GStatBuf status;

	if (strlen(id) < 2) {
		if (!g_stat(module->path, &status) &&
		    timespec_ns(status.st_ctim) + FILE_TIME_STEP_NS <= module->recorded_real_ns)
			consider(&best, module->path, id);
		return best;
	}
	consider(&best, module->path, id);
	if (best)
		consider_link(&best, module);
	for (const char *const *folder = files->folders; *folder; folder++)
		consider_by_id(&best, *folder, id);
	consider_by_id(&best, SYSTEM_DEBUG_FOLDER, id);
	if (worth_of(best) == WORTH_LINES)
		return best;
	if (!files->has_searched)
		index_folders(files);

	const char *path = g_hash_table_lookup(files->searched, id);

	if (path)
		consider(&best, path, id);
	if (worth_of(best) == WORTH_NOTHING && debuginfod_is_set_up())
		consider_servers(&best, &files->failure, module);
	return best;
}

struct debug_files *debug_files_create(struct pool *pool, const char *const *folders)
{
	static const char *const none[] = { NULL };
	struct debug_files *files = pool_new(pool, struct debug_files, 1);

	files->folders = folders ? folders : none;
	files->opened = pool_table(pool, text_table_create(debug_file_close));
	files->by_module = pool_table(pool, g_hash_table_new(NULL, NULL));
	files->searched = pool_table(pool, text_table_create(g_free));
	return files;
}

struct debug_file *debug_files_find(struct debug_files *files, const struct module *module)
{
	void *file = NULL;

	if (!module || g_hash_table_lookup_extended(files->by_module, module, NULL, &file))
		return file;

	g_autofree char *key =
		g_strdup_printf("%s %" G_GUINT64_FORMAT " %s", module->build_id,
				module->build_id[0] ? 0 : module->recorded_real_ns, module->path);

	if (!g_hash_table_lookup_extended(files->opened, key, NULL, &file)) {
		file = search(files, module);
		g_hash_table_insert(files->opened, g_steal_pointer(&key), file);
	}
	g_hash_table_insert(files->by_module, (void *)module, file);
	return file;
}

struct fetch_failure debug_files_failure(const struct debug_files *files)
{
	return files->failure;
}

const struct elf_file *debug_file_elf(const struct debug_file *file)
{
	return &file->elf;
}

struct symtab *debug_file_symtab(struct debug_file *file)
{
	if (!file->symtab.symbols)
		symtab_init(&file->symtab, &file->elf);
	return &file->symtab;
}

char *debug_file_function(struct debug_file *file, uint64_t *address, bool parts_apart)
{
	const struct symbol *symbol = symtab_find(debug_file_symtab(file), *address);

	if (!symbol)
		return NULL;

	struct text name = symtab_part_name(&file->symtab, symbol);

	if (!parts_apart || !name.size) {
		symbol = symtab_origin(&file->symtab, symbol);
		name = symtab_name(&file->symtab, symbol);
	}
	*address = symbol->address;
	return g_strndup(name.data, name.size);
}

struct dwarf_lines *debug_file_lines(struct debug_file *file)
{
	if (file->lines)
		return file->lines;

	int unpacked = elf_open_unpacked(&file->elf);

	file->lines =
		dwarf_lines_open(unpacked >= 0 ? unpacked : open(file->path, O_RDONLY | O_CLOEXEC));
	return file->lines;
}
