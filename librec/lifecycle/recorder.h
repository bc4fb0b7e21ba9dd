// A recorder is one recording from start to stop: its files, its mapping and its flusher.
#pragma once

#include <pthread.h>

#include "common/output/path.h"
#include "flush/flusher.h"

struct recorder {
	const struct settings *settings;
	struct output_path target;
	struct family *family; // its parent's, while it starts
	uint64_t id;
	pid_t pid;

	pthread_t thread;
	_Atomic uint32_t ready;   // the thread has opened the files, or failed to
	_Atomic uint32_t done;    // it has closed them
	_Atomic uint32_t counted; // among the process's threads again, so it may end
	uint64_t progress_seen;   // by the last wait for `done`
	int error;
	char problem[PROBLEM_MAX], ring_problem[PROBLEM_MAX]; // for the starter to print
	struct ending ending;
	bool finished; // the thread has been joined

	struct sink sink;
	int ring_fd; // holds the lock that says we live
	char ring_dir[PATH_MAX], ring_path[PATH_MAX];
	struct mapping mapping;
	struct flusher flusher;
};

// All of these run inside a guard, and one at a time.

// Opens the files and starts the flusher. The recording is not yet open. @settings must stay.
// @family: where a forked child tells its parent how that went, or NULL.
// Return: 0, or a negative errno, which has been explained.
int recorder_create(struct recorder **created, const struct settings *settings,
		    const struct output_path *target, struct family *family);

/**
 * recorder_finish() - Write out the rest of a closed recording, and say what went wrong in it.
 * Return: 0 or a negative errno. After -ETIMEDOUT the flusher is stuck, and still uses @recorder;
 * a later call may find it done.
 */
int recorder_finish(struct recorder *recorder, enum ending_kind how);

void recorder_destroy(struct recorder *recorder);

// In a forked child, where the flusher does not exist.
void recorder_forget(struct recorder *recorder);
