// Fetches debug files from the servers in DEBUGINFOD_URLS. Nothing else here uses the network.
#pragma once

#include <stdbool.h>

bool debuginfod_is_set_up(void);

/**
 * debuginfod_fetch() - Bring the debug file of @build_id, in hexadecimal, into the user's cache.
 * @path: gets its place there, to free().
 * Return: 0, -ENOENT if no server has it, -ELIBACC without libdebuginfod, or another errno.
 */
int debuginfod_fetch(const char *build_id, char **path);

// Why debuginfod_fetch() gave @error, in words.
const char *debuginfod_explain(int error);
