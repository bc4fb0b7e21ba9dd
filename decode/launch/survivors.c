#include "launch/survivors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "common/output/path.h"
#include "common/ringfile/layout.h"
#include "render/message.h"

// Of /proc/PID/stat, counted from the one after the name.
#define START_TIME_FIELD 20

static char *read_of(const char *process, const char *file)
{
	g_autofree char *path = g_build_filename("/proc", process, file, NULL);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static uint64_t start_time(const char *process)
{
	g_autofree char *stat = read_of(process, "stat");
	const char *at = stat ? strrchr(stat, ')') : NULL;

	for (int field = 0; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

// A forked child has no trace before its first probe, but it keeps a page of an ancestor's rings.
static bool maps_rings_of(const struct run *run, const char *process)
{
	g_autofree char *maps = read_of(process, "maps");

	for (char *at = maps; at && (at = strstr(at, RING_FILE_SUFFIX)); at++) {
		const char *id = memrchr(maps, '-', (size_t)(at - maps));

		if (id && run_find_trace(run, strtoull(id + 1, NULL, 16)))
			return true;
	}
	return false;
}

// One that REC_CHILDREN=off leaves out has only the environment that the program was given.
static bool was_started_in(const struct run *run, const char *process)
{
	const struct trace *first = run->traces->pdata[0];
	g_autofree char *path = g_build_filename("/proc", process, "environ", NULL);
	g_autofree char *entry = g_strdup_printf(RUN_VARIABLE "=%" PRIx64 ":", first->info.run);
	g_autofree char *all = NULL;
	size_t size;

	return first->info.pid != strtoull(process, NULL, 10) &&
	       g_file_get_contents(path, &all, &size, NULL) &&
	       memmem(all, size, entry, strlen(entry));
}

void survivors_tell(const struct run *run, bool children)
{
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	uint64_t own_start = start_time("self"), count = 0, first = 0;

	for (const char *name; processes && (name = g_dir_read_name(processes));) {
		uint64_t pid = strtoull(name, NULL, 10);

		if (pid && pid != (uint64_t)getpid() && start_time(name) >= own_start &&
		    (children ? maps_rings_of(run, name) : was_started_in(run, name)) && !count++)
			first = pid;
	}
	if (count)
		say("process %" PRIu64 "%s%s outlived the program and %s %s", first,
		    count > 1 ? " and " : "",
		    count > 1 ? human_amount(count - 1, "other").text : "",
		    count > 1 ? "are" : "is",
		    children ? "still being recorded, so the run may grow"
			     : "not recorded, since REC_CHILDREN is off");
}
