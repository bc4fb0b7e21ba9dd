// What is said of a run's snapshots once it has been recorded.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Says which snapshots of @run lie beside the trace at @path, or that there are none if some were
// @expected. Return: the arguments of a command that looks into the newest, if a trigger took that,
// or NULL. The caller frees them.
char *snapshots_tell(const char *path, uint64_t run, bool expected);
