// REC_RETAIN: a cap on the files of a run's ended descendants, and of the earlier runs at its path.
// Nothing here calls malloc.
#pragma once

#include "common/output/path.h"

/**
 * retain_at_most() - Remove the oldest of those files until the rest take @size or less.
 * @entries: gets a log entry for each process of target->run whose trace is removed.
 *
 * A file counts only if the ids in it are those that its name was made from. The last two files of
 * the latest crash go last.
 */
void retain_at_most(const struct output_path *target, uint64_t size, struct buffer *entries);
