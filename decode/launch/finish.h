// Making a run's files whole, so that they can travel without their rings or the binaries.
#pragma once

#include "read/run.h"

// How a process ended, as the one that waited for it knows.
struct known_ending {
	uint64_t pid;
	struct ending ending;
	const char *choice;     // of --instrument, or NULL
	const GArray *children; // struct child_entry that no trace could be told of; or NULL
};

// As run_open(), for finish_run(). It first gathers the files that are in the refuge.
struct run *finish_open(const char *const *paths, GError **error);

/**
 * finish_run() - Append the rings of each trace of @run to its file, and add what is known since.
 * @known: goes to the newest trace of that process; or NULL.
 * @report: is told each trace's enum recovery; or NULL.
 *
 * @run then shows the files as they were: open them again to see the result.
 * Return: false if a file could not be written, which has been reported.
 */
bool finish_run(const struct run *run, const struct known_ending *known,
		void (*report)(const struct trace *trace, int recovery));
