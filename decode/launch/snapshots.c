#include "launch/snapshots.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/order.h"
#include "base/shell.h"
#include "common/base/now.h"
#include "common/output/names.h"
#include "common/output/occupant.h"
#include "read/open.h"
#include "render/message.h"

#define SNAPSHOTS_NAMED 3

struct snapshot {
	char *path;
	uint64_t written, number;
};

static void snapshot_deinit(void *snapshot)
{
	g_free(((struct snapshot *)snapshot)->path);
}

static int by_age(const void *a, const void *b)
{
	const struct snapshot *first = a, *second = b;

	return compare_u64(first->written, second->written)
		       ?: compare_u64(first->number, second->number);
}

// Oldest first. Those of earlier runs may lie there too.
static GArray *find_snapshots(const char *path, uint64_t run)
{
	GArray *found = g_array_new(false, false, sizeof(struct snapshot));
	g_autofree char *folder = g_path_get_dirname(path);
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	const char *first = base_name(path);

	g_array_set_clear_func(found, snapshot_deinit);
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *beside =
			g_strdup_printf("%.*s%s", (int)(first - path), path, name);
		struct name_parts parts;
		struct occupant occupant;
		struct stat status;

		if (!name_parts_read(&parts, first, name) || !parts.snapshot || parts.is_aside ||
		    stat(beside, &status))
			continue;
		occupant_inspect(AT_FDCWD, beside, &occupant);
		if (occupant.kind != OCCUPANT_TRACE || occupant.info.run != run)
			continue;

		struct snapshot snapshot = { g_steal_pointer(&beside),
					     (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND +
						     (uint64_t)status.st_mtim.tv_nsec,
					     parts.snapshot };

		g_array_append_val(found, snapshot);
	}
	g_array_sort(found, by_age);
	return found;
}

static char *command_for(const char *path, const struct firing *firing)
{
	const char *name = firing->site->name->shown;
	g_autofree char *file = shell_word(path), *word = shell_word(name);

	if (firing->open)
		return g_strdup_printf("stacks %s", file);
	return name[0] == '-' ? g_strdup_printf("slowest %s --explain -- %s", file, word)
			      : g_strdup_printf("slowest %s %s --explain", file, word);
}

static char *lead_into(const char *path)
{
	g_autoptr(GError) error = NULL;
	struct run *run =
		run_open((const char *[]){ path, NULL }, &(struct run_options){ 0 }, &error);

	if (!run)
		return NULL;

	const GArray *firings = ((const struct trace *)run->traces->pdata[0])->firings;
	char *command = firings->len ? command_for(path, (const void *)firings->data) : NULL;

	run_close(run);
	return command;
}

char *snapshots_tell(const char *path, uint64_t run, bool expected)
{
	g_autoptr(GArray) found = find_snapshots(path, run);
	const struct snapshot *all = (const void *)found->data;
	g_autoptr(GString) names = g_string_new(NULL);

	if (!found->len) {
		if (expected)
			say("took no snapshot");
		return NULL;
	}
	g_string_append(names, all[0].path);
	if (found->len > SNAPSHOTS_NAMED)
		g_string_append_printf(names, " to %s", all[found->len - 1].path);
	for (unsigned i = 1; found->len <= SNAPSHOTS_NAMED && i < found->len; i++)
		g_string_append_printf(names, ", %s", all[i].path);
	say("took %s: %s", human_amount(found->len, "snapshot").text, names->str);
	return lead_into(all[found->len - 1].path);
}
