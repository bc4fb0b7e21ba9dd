// A recording that `rectrace attach` asks for. It starts in two steps, so that only the second
// holds the program up, and it does not pass to a forked child. Context: a thread of the library's
// own, and one at a time.
#pragma once

#include "common/output/path.h"

// Whether this process can record at all. Context: any thread.
bool attached_is_possible(void);

/**
 * attached_begin() - Open the files of a recording. No fork, start or stop happens until
 * attached_go_on(), which is due unless this fails.
 * @settings: which this takes over.
 * @undo: runs in each forked child until attached_end(), under the registry's lock; or NULL.
 * Return: 0 or a negative errno, which has been explained.
 */
int attached_begin(struct settings *settings, const struct output_path *target, void (*undo)(void));
// Opens the recording. Context: under the registry's lock.
void attached_open(void);
void attached_go_on(void);
// Stops the recording, unless the program has. Then runs @finish, if any, before any fork.
void attached_end(void (*finish)(void));
