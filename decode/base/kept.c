#include "base/kept.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/text.h"
#include "common/base/crc.h"
#include "common/base/file.h"

// Beyond this, the files of a kind that have gone unused for longest are removed.
#define CACHE_SIZE_MAX (512u << 20)

// Return: NULL if it cannot be made, or is not private.
static char *open_folder(const char *kind)
{
	g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "librec", kind, NULL);
	struct stat status;

	// Under sudo, the home may be another user's.
	if ((!stat(g_get_user_cache_dir(), &status) || !stat(g_get_home_dir(), &status)) &&
	    status.st_uid != geteuid())
		return NULL;
	if (g_mkdir_with_parents(folder, S_IRWXU) || lstat(folder, &status) ||
	    !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
	    status.st_mode & (S_IRWXG | S_IRWXO))
		return NULL;
	return g_steal_pointer(&folder);
}

char *kept_path(const char *kind, GChecksum *key)
{
	g_autofree char *folder = open_folder(kind);
	struct stat self = { 0 };

	stat("/proc/self/exe", &self);
	kept_key_add_file(key, &self);
	return folder ? g_build_filename(folder, g_checksum_get_string(key), NULL) : NULL;
}

void kept_key_add_file(GChecksum *key, const struct stat *status)
{
	const int64_t words[] = { status->st_size, status->st_mtim.tv_sec,
				  status->st_mtim.tv_nsec };

	g_checksum_update(key, (const guchar *)words, sizeof(words));
}

struct kept {
	char name[NAME_MAX + 1];
	time_t used;
	uint64_t size;
};

static int newest_first(const void *a, const void *b)
{
	time_t first = ((const struct kept *)a)->used, second = ((const struct kept *)b)->used;

	return (first < second) - (first > second);
}

static void prune(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct kept));
	AUTO_CLOSE int at = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	uint64_t total = 0;
	struct stat status;

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW))
			continue;

		struct kept kept = { .used = status.st_mtime, .size = (uint64_t)status.st_size };

		g_strlcpy(kept.name, name, sizeof(kept.name));
		g_array_append_val(all, kept);
	}
	g_array_sort(all, newest_first);
	for (unsigned i = 0; i < all->len; i++) {
		const struct kept *kept = &g_array_index(all, struct kept, i);

		if ((total += kept->size) > CACHE_SIZE_MAX)
			unlinkat(at, kept->name, 0);
	}
}

void kept_note_use(const char *path)
{
	utimensat(AT_FDCWD, path, NULL, 0);
}

void kept_store(const char *path, struct text bytes)
{
	g_autofree char *folder = g_path_get_dirname(path);

	// A file that is cut short fails its checksum, so there is no need to wait for the disk.
	unlink(path);
	g_file_set_contents_full(path, bytes.data, (gssize)bytes.size,
				 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
				 S_IRUSR | S_IWUSR, NULL);
	prune(folder);
}

// The checksum takes in the path, so that no file passes for another.
static uint32_t seal_of(const char *path, struct text bytes)
{
	return crc_of(bytes) ^ crc_of(text_of(file_name(path)));
}

void kept_store_sealed(const char *path, GString *bytes)
{
	uint32_t seal = seal_of(path, string_text(bytes));

	g_string_append_len(bytes, (const char *)&seal, sizeof(seal));
	kept_store(path, string_text(bytes));
	g_string_truncate(bytes, bytes->len - sizeof(seal));
}

GBytes *kept_load_sealed(const char *path)
{
	g_autofree char *bytes = NULL;
	uint32_t seal;
	size_t size;

	if (!g_file_get_contents(path, &bytes, &size, NULL) || size < sizeof(seal))
		return NULL;
	size -= sizeof(seal);
	memcpy(&seal, bytes + size, sizeof(seal));
	if (seal != seal_of(path, (struct text){ bytes, size }))
		return NULL;
	kept_note_use(path);
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}
