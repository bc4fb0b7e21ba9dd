#include "flush/chores.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "control/cost.h"
#include "recording/registry.h"

// Of /proc/self/stat, counted from the one after the name.
#define EXIT_CODE_FIELD 50

void chores_tend_ring_file(struct rounds *rounds, int ring_fd)
{
	if (!registry_trylock())
		return;
	if (ring_fd >= 0 && rounds->mapping->header->private_pages)
		mapping_heal(rounds->mapping, ring_fd);
	if (recording_get())
		cost_update(&rounds->recording->rings);
	registry_unlock();
}

bool chores_find_program_gone(uint32_t own_threads, int *status)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat tasks;

	// The folder has two links, and one for each thread. The main one stays listed once it
	// ends.
	if (!access("/proc/self/exe", F_OK) || stat("/proc/self/task", &tasks) ||
	    tasks.st_nlink != 2 + 1 + own_threads || file_slurp("/proc/self/stat", &text) ||
	    !buffer_reserve(&text, 1))
		return false;

	const char *at = strrchr((const char *)text.data, ')');

	if (!at || at[2] != 'Z')
		return false;
	for (int field = 0; at && field < EXIT_CODE_FIELD; field++)
		at = strchr(at + 1, ' ');
	*status = at ? (int)strtol(at, NULL, 10) >> 8 : 0;
	// It may have made a thread between the count and its end.
	return !stat("/proc/self/task", &tasks) && tasks.st_nlink == 2 + 1 + own_threads;
}
