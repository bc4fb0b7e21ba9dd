// Opens a run. That reads its names and chunk heads, but none of its events.
#pragma once

#include "read/run.h"

/**
 * run_open() - Read the traces at @paths, a NULL-terminated list of one or more, and their
 * descendants. Return: the run, or NULL with a message in @error that names the cause and the next
 * step.
 */
struct run *run_open(const char *const *paths, const struct run_options *options, GError **error);
void run_close(struct run *run);

// No query may run meanwhile. Takes in what followed traces have gained, and new descendants.
// Traces, threads and names are appended, and keep their addresses. Return: whether any trace is
// still followed.
bool run_update(struct run *run);
