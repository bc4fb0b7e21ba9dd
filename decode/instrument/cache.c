#include "instrument/cache.h"

#include <fcntl.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

#include "common/base/crc.h"
#include "common/base/file.h"
#include "common/elf/elf.h"
#include "plan/planner.h"

// Beyond this, the plans that have gone unused for longest are removed.
#define CACHE_SIZE_MAX (512u << 20)

// Return: NULL if it cannot be made, or is not private.
static char *open_folder(void)
{
	g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "librec", "plans", NULL);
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

static char *name_for(struct text file, unsigned wishes)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	struct stat planner = { 0 };
	struct elf_file elf;

	stat("/proc/self/exe", &planner);
	elf_file_init(&elf, file);

	struct text id = elf_file_build_id(&elf);
	uint64_t key[] = { wishes,
			   file.size,
			   crc_of(file),
			   (uint64_t)planner.st_size,
			   (uint64_t)planner.st_mtim.tv_sec,
			   (uint64_t)planner.st_mtim.tv_nsec };

	g_checksum_update(sum, (const guchar *)key, sizeof(key));
	g_checksum_update(sum, (const guchar *)id.data, (gssize)id.size);
	return g_strdup(g_checksum_get_string(sum));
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

void cache_get_plan(struct buffer *out, struct text file, unsigned wishes)
{
	g_autofree char *folder = open_folder();
	g_autofree char *name = folder ? name_for(file, wishes) : NULL;
	g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
	struct plan plan;

	if (path && !file_slurp(path, out) && plan_open(&plan, buffer_text(out))) {
		g_utime(path, NULL);
		return;
	}
	buffer_deinit(out);
	planner_run(out, file, wishes);
	if (!path || out->failed)
		return;
	// A plan that is cut short fails its checksum, so there is no need to wait for the disk.
	unlink(path);
	g_file_set_contents_full(path, (const char *)out->data, (gssize)out->size,
				 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
				 S_IRUSR | S_IWUSR, NULL);
	prune(folder);
}
