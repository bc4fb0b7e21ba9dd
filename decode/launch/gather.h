// Brings a run's files from the refuge to the folder of its first trace.
#pragma once

#include "read/run.h"

// Moves those that are no longer being written, and warns if that fails. Return: whether any
// moved. @run then shows the files as they were.
bool gather_run(const struct run *run);
