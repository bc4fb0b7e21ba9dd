// Finds the calls of functions that are in other modules.
#pragma once

#include "plan/survey.h"

// Whether `rectrace cc` built the file, which then has hooks of its own.
bool imports_show_hooks(const struct binary *binary);
// Gives ROLE_IMPORT to each jump and call through the slot of an import that can be traced.
// Return: the set of those slots' addresses, which the caller frees.
GHashTable *imports_mark(struct survey *survey);
