// Keeps results in the user's cache folder, where nobody else can read or change them.
#pragma once

#include <glib.h>
#include <sys/stat.h>

#include "common/base/bytes.h"

// Where this build of rectrace keeps the file of @kind for @key, which it closes. The caller frees
// the path. Return: NULL if there is no private folder.
char *kept_path(const char *kind, GChecksum *key);

// Adds the size and the time of a file to @key.
void kept_key_add_file(GChecksum *key, const struct stat *status);

// Makes the file the last to be removed.
void kept_note_use(const char *path);

// Writes the file if it can, and removes the oldest ones if there are too many. @bytes must have a
// checksum of their own.
void kept_store(const char *path, struct text bytes);

// These two add a checksum, and check it. Return: NULL if the file is absent or damaged.
void kept_store_sealed(const char *path, GString *bytes);
GBytes *kept_load_sealed(const char *path);
