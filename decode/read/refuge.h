// The refuge is the folder where a descendant writes if it may not write beside the run's first
// trace. Anyone can put a file there, under any name.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

// The paths of all files there that are named like traces. The caller frees the array.
GPtrArray *refuge_list(void);

// The run that the name of @path claims. @suffix is the rest of the name, such as ".12.rtrace".
uint64_t refuge_run(const char *path, const char **suffix);

// Opens @path, if a descendant of a process of @owner can have written it and no other user can
// have changed it. Return: the descriptor, or -1 with @error.
int refuge_open(const char *path, uid_t owner, GError **error);
