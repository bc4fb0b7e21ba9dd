// Opens what a user names as a trace: a file, a pipe or standard input.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static inline bool input_is_standard(const char *path)
{
	return !strcmp(path, "-");
}

// What messages call @path.
// Fails if more than one of @paths, which end with NULL, stands for standard input.
bool input_check_paths(const char *const *paths, GError **error);

static inline const char *input_name(const char *path)
{
	return input_is_standard(path) ? "standard input" : path;
}

// Return: a descriptor that can seek, or -1 with @error.
int input_open(const char *path, GError **error);

// Writes all that is left to read of @from to @to. Return: 0, or a negative errno.
int input_copy(int from, int to);

// The program that has compressed the file @fd, such as "gzip", or NULL.
const char *input_compressor(int fd);
